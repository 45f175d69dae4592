//! Jinja, with exact numbers and escaped values.

use flumen::flow::Space;
use flumen::templates::{Format, Template, Value, record};
use proptest::prelude::*;

use crate::hierarchies::{texts, with_documents};
use crate::support::*;

const ROW: &str = "name,qty,price,big,none_here,ok,unit price,day\n<Ana & \"Bo\">,3,19.90,12345678901234567890.01,,true,0.10,2024-01-31";

fn filling(rows: &str, template: &str, settings: &str) -> Folder {
    let own = node("it", "template", &format!("input = 'rows'; {settings}"));
    Folder::with(&[
        "[parameters]\nyear = 2024\n".to_owned(),
        table("rows", rows),
        format!("{own}template = '''{template}'''\n"),
    ])
}

#[track_caller]
fn assert_gives(cases: &[(&str, &str)], settings: &str) {
    let (templates, expected): (Vec<&str>, Vec<&str>) = cases.iter().copied().unzip();
    assert_eq!(
        texts(&filling(ROW, &templates.join("\n"), settings), "it")[0].split('\n').collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn numbers_are_exact() {
    let cases = [
        ("{{ price }} {{ big }} {{ row['unit price'] }}", "19.90 12345678901234567890.01 0.10"),
        (
            "{{ qty * price + 0.1 * 3 }} {{ big + 1 }} {{ -price }} {{ 1 - -price }}",
            "60.00 12345678901234567891.01 -19.90 20.90",
        ),
        ("{{ 1 / 8 }} {{ 6 / 3 }} {{ -7 // 2 }} {{ -7 % 2 }} {{ price % 3 }} {{ 2 ** 3 }}", "0.125 2 -4 1 1.90 8"),
        (
            "{{ price > 100 }} {{ price == 19.9 }} {{ 1 < qty < 3 }} {{ price in [19.9] }} {{ price is gt 19.5 }}",
            "false true false true true",
        ),
        (
            "{{ 2.675|round(2) }} {{ qty|round(2) }} {{ price|int }} {{ -price|abs }} {{ 1250|round(-2) }}",
            "2.68 3.00 19 19.90 1300",
        ),
        ("{{ [3, price, 20]|max }} {{ [20, price, 3]|sort|join('/') }} {{ [price, 0.1]|sum }}", "20 3/19.90/20 20.00"),
        (
            "{{ '%.1f'|format(price) }} {{ price ~ ' EUR' }} {{ '2.50'|number * 2 }} {{ price|float }}",
            "19.9 19.90 EUR 5.00 19.9",
        ),
        ("{{ ok }} {{ day }} {{ parameters.year + 1 }}", "true 2024-01-31 2025"),
    ];
    assert_gives(&cases, "format = 'text'");
}

#[test]
fn null_prints_nothing_wherever_it_goes() {
    let cases = [
        ("[{{ none_here }}{{ none_here|upper }}{{ none_here + 1 }}{{ none_here ~ none_here }}{{ none }}]", "[]"),
        (
            "{{ none_here|default('-') }} {{ none_here is none }} {{ none_here == none }} {{ none_here < 5 }}",
            "- true true false",
        ),
        ("{{ [1, none_here, 2]|join(',') }}{% for x in none_here %}x{% endfor %}", "1,,2"),
    ];
    assert_gives(&cases, "");
}

#[test]
fn values_are_escaped_for_the_format() {
    let html = "&lt;Ana &amp; &quot;Bo&quot;&gt;";
    let cases = [
        ("{{ name }}", html),
        ("{{ name|safe }}", "<Ana & \"Bo\">"),
        ("{{ [name]|join }}", html),
        ("{% set b %}<b>{% endset %}{{ b ~ name }}", &format!("<b>{html}")),
        ("{% macro m(x) %}<i>{{ x }}</i>{% endmacro %}{{ m('&') }}", "<i>&amp;</i>"),
        ("{{ \"'\"|tojson }}{% raw %}{{ a + b }}{% endraw %}{# {{ ( #}", "&quot;&#39;&quot;{{ a + b }}"),
    ];
    assert_gives(&cases, "");
    let json = (
        r#"[{{ name }}, "\"{{ name }}!", {{ price }}, {{ none_here }}, {{ {'a': [big]} }}]"#,
        r#"["<Ana & \"Bo\">", "\"<Ana & \"Bo\">!", 19.90, null, {"a":[12345678901234567890.01]}]"#,
    );
    assert_gives(&[json], "format = 'json'");
    assert_mentions(&filling(ROW, "{a: {{ qty }}}", "format = 'json'").failure(), &["does not give JSON"]);
}

#[test]
fn an_unknown_name_is_found_by_a_check() {
    let cases = [
        ("{% if prize %}{% endif %}", "", "There is no column \"prize\". Did you mean \"price\"?"),
        ("{{ row['unit prize'] }}", "", "There is no column \"unit prize\""),
        ("{% for r in rows|sort(attribute='qty') if r.nam %}{% endfor %}", "per = 'all'", "There is no column \"nam\""),
        ("{{ qty }}", "per = 'all'", "Go through them"),
        ("{{ parameters.yaer }}", "", "Did you mean \"year\"?"),
        ("{{ qty|uper }}", "", "There is no filter \"uper\""),
        ("a\n{% if qty %}\n{{ qty + }}", "", "Line 3 is not sound Jinja"),
    ];
    for (template, settings, message) in cases {
        assert_mentions(&filling(ROW, template, settings).problems(), &[message]);
    }
}

#[test]
fn a_failure_shows_its_line_and_runaway_work_is_cut_off() {
    let cases = [
        (
            "a\n{{ qty\n+ 1 }}\n{{ price / (qty - 3) }}",
            "line 4 of the template, `{{ price / (qty - 3) }}`, fails: it divides by zero",
        ),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "cut off"),
        ("{% set n = namespace(s=name) %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}", "cut off"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        ("{% include 'test.flumen' %}", "not found"),
        ("{{ '5' * qty }}", "add | number"),
    ];
    for (template, message) in cases {
        assert_mentions(&filling(ROW, template, "").failure(), &["Row 1", message]);
    }
}

#[test]
fn a_document_is_a_tree_and_a_lone_element_a_list_of_one() {
    let documents =
        [r#"{"lines": [{"s": "a"}, {"s": "b"}]}"#, "<o><lines><s in='x'>c</s></lines></o>", r#"{"lines": [{}]}"#];
    let settings = "input = 'docs'; parse = ['d']; on_error = 'redirect'; template = '{% for i in d.lines %}{{ i.s }};{% endfor %}'";
    let folder = with_documents(&documents, &[node("it", "template", settings)]);
    assert_eq!(texts(&folder, "it"), ["a;b;", "c;"]);
    assert_mentions(&texts(&folder, "it.errors")[0], &["i.s", "default"]);
}

#[test]
fn the_limit_of_work_grows_with_the_rows() {
    let template = "template = '{% for r in rows %}{% for a in range(40) %}{{ a }}{% endfor %}{% endfor %}'";
    let nodes = [
        node("rows", "number_range", "from = 1; to = 8000"),
        node("it", "template", &format!("input = 'rows'; per = 'all'; {template}")),
    ];
    assert_eq!(texts(&Folder::with(&nodes), "it")[0].len(), 8000 * 70);
}

fn integers() -> impl Strategy<Value = String> {
    "a|b|[1-9]|xs\\[1\\]|xs\\|length|-a\\|abs".prop_recursive(4, 20, 3, |inner| {
        prop_oneof![
            (inner.clone(), "( ?| \n)(\\+|-|\\*) ?", inner.clone()).prop_map(|(a, sign, b)| format!("{a}{sign}{b}")),
            (inner.clone(), "( //| %) -?[1-9]").prop_map(|(a, rest)| format!("({a}{rest})")),
            (inner.clone(), " (<|>=|==|!=|and not|or|is not odd and) ", inner.clone(), inner.clone())
                .prop_map(|(a, sign, b, c)| format!("({c} if {a}{sign}{b} else {b})")),
            (inner.clone(), "( not)? in xs", inner)
                .prop_map(|(a, test, b)| format!("{{'k': [0, {b}]}}.k[1 if {a}{test} else 0]")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn integers_calculate_as_in_plain_jinja(expression in integers()) {
        let variables = record([("a", Value::from(7)), ("b", Value::from(-2)), ("xs", Value::from(vec![1, 7]))].map(|(name, value)| (name.to_owned(), value)));
        let source = format!(" {{%- set v = {expression} -%}} {{{{- v }}}}/{{{{ {expression} ~ '' if false else {expression} -}}}} ");
        let expected = minijinja::Environment::new().render_str(&source, variables.clone()).unwrap();
        let own = Template::compile(&source, Format::Html, &Space::default()).map_err(|flaw| flaw.message);
        prop_assert_eq!(own.and_then(|own| own.render(variables, 0)), Ok(expected));
    }

    #[test]
    fn no_template_makes_it_panic(source in "(\\{\\{|\\}\\}|\\{%|%\\}|\\{#|#\\}|raw|endraw|for|in|if|endif| |a|1\\.5|[-+*~|.,()\\[\\]'\"é]){0,12}") {
        let is_sound = minijinja::Environment::new().template_from_str(&source).is_ok();
        let flaw = Template::compile(&source, Format::Json, &Space::default()).err();
        prop_assert_eq!(flaw.is_none_or(|flaw| flaw.message.contains("no filter")), is_sound);
    }
}

#[test]
fn filters_of_attributes_tell_null_from_a_slip() {
    let over_all = |template: &str| filling("k,v\na,1.5\n,2.0\nb,\n,10.0", template, "per = 'all'; format = 'text'");
    let template = "{{ rows|map(attribute='v')|join('/') }} {{ ['a']|map('upper')|join }} {{ rows|selectattr('v')|list|length }} \
                    {% for k, g in rows|groupby('k') %}[{{ k }}:{{ g|length }}]{% endfor %} \
                    {{ rows|rejectattr('v', 'none')|groupby(attribute='v')|map(attribute='grouper')|join('<') }}";
    assert_eq!(texts(&over_all(template), "it")[0], "1.5/2.0//10.0 A 3 [:2][a:1][b:1] 1.5<2.0<10.0");
    for slip in ["selectattr('kk', 'eq', 'a')", "rejectattr('kk')", "map(attribute='kk')", "groupby('kk')"] {
        assert_mentions(&over_all(&format!("{{{{ rows|{slip}|list|length }}}}")).failure(), &["\"kk\""]);
    }
}
