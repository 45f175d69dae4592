//! Scripts in Rhai.

use flumen::nodes::support::code_text::Language;
use proptest::prelude::*;

use crate::support::*;

/// A node `it` on the rows, if there are any. A part is its name and its code.
pub fn scripted(kind: &str, rows: &str, parts: &[(&str, &str)], settings: &str) -> Folder {
    let parts: String = parts.iter().map(|(name, code)| format!("{name} = {}\n", serde_json::json!(code))).collect();
    let (source, input) = if rows.is_empty() { (String::new(), "") } else { (rows.to_owned(), "input = 'rows'\n") };
    let source = if source.starts_with('[') || source.is_empty() { source } else { table("rows", &source) };
    Folder::with(&[source, node("it", kind, &format!("{input}\0{settings}")).replace('\0', &parts)])
}

/// The table `rows`, with the extremes of every type and a row of NULLs.
pub fn every_type() -> String {
    let rows = "i,d,f,b,t,day,time,at,zoned,bytes,json\n\
        -9223372036854775808,-1234567890123456789012345678.0123456789,0.1,true,\"tab\t\\n \\\\t é😀\nline\u{1}\",0001-01-01,23:59:59.999999,\
        9999-12-31 23:59:59.000001,2024-02-29 00:30:00.250-09:30,00FF0A,\"{\"\"a\"\":[1.10,null,12345678901234567890]}\"\n\
        9223372036854775807,0.0000000001,-1.5e300,false,\"\",2024-02-29,00:00:00,2024-01-01 00:00:00,2024-01-01 00:00:00+00:00,0D,[]\n,,,,,,,,,,";
    format!(
        "[nodes.rows]\nkind = 'table'\ndata = {}\ntypes = {{ i = 'integer', d = 'decimal(38,10)', f = 'float', b = 'boolean', t = 'text', day = 'date', \
         time = 'time', at = 'datetime', zoned = 'datetime_offset', bytes = 'binary', json = 'json' }}\n",
        serde_json::json!(rows)
    )
}

fn script(rows: &str, row: &str, settings: &str) -> Folder {
    scripted("script", rows, &[("row", row)], settings)
}

/// What an expression of Rhai's gives as text, or else the message.
fn value(code: &str) -> String {
    let folder = script(
        "price,day,tag,none\n19.99,2024-02-28,red,",
        &format!("row.v = {{ {code} }};"),
        "columns = [{ name = 'v', type = 'text' }]",
    );
    folder.preview("it").map_or_else(|said| said, |got| got.table.cells().unwrap()[4].text(0).unwrap_or_default())
}

#[test]
fn every_type_crosses_a_script_unchanged() {
    for code in ["let copy = #{}; for name in row.keys() { copy[name] = row[name]; } emit(copy);", "kept.push(row);"] {
        let parts = [("start", "let kept = [];"), ("row", code), ("finish", "for old in kept { emit(old); }")];
        let folder = scripted("script", &every_type(), &parts, "active = true");
        assert_eq!([folder.rows("it"), folder.types("it")], [folder.rows("rows"), folder.types("rows")]);
    }
}

#[test]
fn decimals_are_exact_and_dates_are_dates() {
    let cases = [
        ("0.1 + 0.2", "0.3"),
        ("row.price * 1.19 - 1", "22.7881"),
        ("`${row.price * 0.5} of 1.50` /* /* \" */ */ + \" 2.50\" + #\" \"3.50\"#", "9.995 of 1.50 2.50 \"3.50"),
        ("let total = 0; total += row.price; total /= 3; total", "6.663333333333333333"),
        (
            "[round(2.5), round(-1.005, 2), floor(-1.5), ceiling(1.2), abs(-0.5), 7.5 % 2, 1.1 ** 2, max(1, 0.5)]",
            "[3,-1.01,-2,2,0.5,1.5,1.21,1]",
        ),
        ("4 ** 0.5 + sqrt(2.25)", "3.5"),
        ("99999999999999999999 + 1", "100000000000000000000"),
        ("1.5e0 * 0.5 == 0.75 && 2 > 1.5 && 1.0 == 1", "true"),
        ("let all = [2.5, 1, 10]; all.sort(); all", "[1,2.5,10]"),
        (
            "\"\" + (row.day + 2) + ' ' + row.day.month + ' ' + (date(\"2024-03-01\") - row.day) + ' ' + (row.day < \"2024-03-01\")",
            "2024-03-01 2 2 true",
        ),
        ("row.tag + (row.none ?? \"!\")", "red!"),
        ("evaluate(\"EOMONTH(day)\", row)", "2024-02-29"),
        ("evaluate(\"a / b\", #{ a: 1, b: 8 })", "0.125"),
        ("parse_json(`{\"a\": 0.10}`).a * 3", "0.30"),
        ("let text = \"ab\"; text.pad(4, '.'); text.replace(\"b\", \"cc\"); text", "acc.."),
        ("try { evaluate(\"1 / 0\"); } catch { return; } 1", ""),
    ];
    let wrong: Vec<_> = cases
        .iter()
        .map(|(code, wanted)| (code, value(code), wanted))
        .filter(|(_, got, wanted)| got != *wanted)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_would_wrap_round_or_run_away_is_an_error_with_its_line() {
    let cases = [
        ("9223372036854775807 + 1", "overflow"),
        ("12345678901234567890.1 * 12345678901234567890.1", "more than the 38 digits"),
        ("1.5 / 0", "division by zero"),
        ("row.none + 1", "a value is NULL"),
        ("row.day > \"soon\"", "not a date"),
        ("let name = \"prize\"; row[name]", "Did you mean \"price\"?"),
        ("throw \"no good\"", "no good"),
        ("evaluate(\"nope\")", "There is no column \"nope\""),
        ("parameters.rate", "add it to parameters"),
        ("emit(\"other\", row)", "There is no output \"other\""),
        ("emit(#{ cost: 1 })", "no column \"cost\""),
        ("set_parameter(\"n\", 1)", "add it to results"),
        ("write_line(1)", "Set path"),
        ("let text = \"x\"; loop { text += text; }", "more than 256 MB"),
        ("let list = []; loop { list = [take(list)]; }", "too deep"),
        ("let list = []; list.pad(1_000_000_000_000, 0);", "more than 256 MB"),
        ("blob(1_000_000_000_000)", "more than 256 MB"),
        ("sleep(100)", "cannot sleep"),
        ("import \"other\" as other; 1", "cannot be read"),
        ("eval(\"1\")", "cannot be read"),
    ];
    let all = cases.iter().map(|(code, words)| (code, value(&format!("\n{code}")), words));
    let wrong: Vec<_> =
        all.filter(|(_, said, words)| !said.contains(**words) || !said.contains("line 2 of \"row\"")).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_limit_or_a_call_of_fail_ends_the_run_whatever_on_error_says() {
    let parts = |row| [("start", "let n = 0;\nfn deep(n) { deep(n + 1) }"), ("row", row)];
    let cases = [
        ("try { loop {} } catch {}", "more than 5,000 steps"),
        ("deep(0)", "more than 64 deep (line 1 of \"row\")"),
        ("try { fail(\"enough\") } catch {}", "enough"),
    ];
    for (code, words) in cases {
        assert_mentions(
            &scripted("script", "a\n1", &parts(code), "on_error = 'ignore'; max_steps = 5000").failure(),
            &[words],
        );
    }
}

#[test]
fn a_check_finds_mistakes_and_runs_nothing() {
    let problems = |parts: &[(&str, &str)]| scripted("script", "amount\n1", parts, "").problems();
    assert_mentions(
        &problems(&[("start", "let a = 1;\r\n"), ("finish", "print(a);\r\nlet = 2;")]),
        &["property finish", "line 2 of \"finish\"", "let = 2;"],
    );
    assert_mentions(
        &problems(&[("start", "let total = 0;"), ("row", "\n\ntotl += 1;")]),
        &["totl", "line 3 of \"row\""],
    );
    assert_mentions(
        &problems(&[("row", "// row.old\nprint(row.amout);")]),
        &["There is no column \"amout\". Line 2", "\"amount\""],
    );
    assert_eq!(
        problems(&[
            ("start", "fail(\"ran\"); fn twice(n) { n * 2 }"),
            ("row", "print(\"row.old\" + twice(row.amount));")
        ]),
        ""
    );
}

#[test]
fn a_value_that_does_not_fit_is_a_row_error() {
    let code = "emit(row);\nrow.v = [1.5, 1.234, \"x\", 100, true][row.n];";
    let folder = script(
        "n\n0\n1\n2\n3\n4",
        code,
        "columns = [{ name = 'v', type = 'decimal(4,2)' }]; on_error = 'redirect'; on_truncation = 'redirect'",
    );
    assert_eq!(folder.rows("it"), "n,v\n0,\n0,1.50");
    let reasons = [
        "1,-1071607680,v,\"1.234 has more decimal places",
        "is not a number (line 2",
        "100 is out of range",
        "true does not fit",
    ];
    assert_mentions(&folder.rows("it.errors"), &reasons);
    assert_mentions(
        &script("n\n0\n1", code, "columns = [{ name = 'v', type = 'decimal(4,2)' }]").failure(),
        &["Row 2, column \"v\"", "n = 1", "on_truncation"],
    );
}

#[test]
fn state_and_order_hold_across_batches_and_a_large_map_stays_quick() {
    let rows = node("rows", "number_range", "from = 1; to = 70000; name = 'n'");
    let parts = [
        ("start", "let seen = #{}; let last = 0;"),
        (
            "row",
            "if row.n != last + 1 { fail(\"order\"); } last = row.n; seen[`${last}`] = true; if last % 2 == 0 { send_to(\"even\"); }",
        ),
        ("finish", "emit(#{ n: seen.len() });"),
    ];
    let folder = scripted("script", &rows, &parts, "outputs = [{ name = 'even' }]");
    let odd: Vec<String> = (1..70_000).step_by(2).map(|number| number.to_string()).collect();
    assert!(folder.rows("it") == format!("n\n{}\n70000", odd.join("\n")));
}

#[test]
fn its_file_commits_with_the_run_and_only_then() {
    let parts = [
        ("start", "write_line(\"head\");"),
        ("row", "write_line(row.n); if row.n == parameters.bad { fail(\"bad\"); }"),
    ];
    let with = |bad: u8| {
        scripted(
            "script",
            "n\n1\n2",
            &parts,
            &format!("path = 'out.txt'; parameters = ['@bad']; [parameters]; bad = {bad}"),
        )
        .file("out.txt", "old")
    };
    let (good, bad) = (with(0), with(2));
    good.rows("it");
    bad.failure();
    assert_eq!([good.read("out.txt"), bad.read("out.txt")], ["old"; 2]);
    good.run();
    assert_eq!(good.read("out.txt"), "head\n1\n2\n");
}

#[test]
fn messages_are_limited_and_come_with_a_failure() {
    let said = scripted("script", "", &[("start", "for n in 0..500 { print(n); } warn(\"careful\");")], "").said("it");
    assert_mentions(&said, &["\n    99\n", "Left out 400 more lines", "warning", "careful"]);
    assert_mentions(&script("n\n1", "log(\"so far\"); fail(\"no\");", "").failure(), &["It last said: so far"]);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_pieces_of_any_code_lie_in_order(code in "[a1.é#\"'`$/*{}\\[\\]\\\\\n -]{0,40}") {
        for language in [Language::Rhai, Language::Python, Language::Java, Language::Sql] {
            let mut at = 0;
            for (_, span) in language.pieces(&code) {
                prop_assert!(at <= span.start && code.get(span.clone()).is_some_and(|piece| !piece.is_empty()));
                at = span.end;
            }
        }
    }
}

#[test]
fn a_method_without_a_result_cannot_blank_a_value() {
    let misuses =
        ["row.tag.trim()", "row.tag.replace(\"r\", \")\").len()", "let t = trim(row.tag); t", "`${row.tag.trim()}`"];
    for code in misuses.into_iter().chain(["[\" a\"].map(|own| own.trim())", "return [2, 1].sort();"]) {
        assert_mentions(&value(code), &["changes its value in place"]);
    }
    assert_eq!(
        value("row[\"tag\"].replace(\"r\", \" é.trim()\"); /* = */ if true { row.tag.trim(); } row.tag"),
        "é.trim()ed"
    );
}

#[test]
fn a_switch_matches_what_is_equal() {
    let cases = "{ 2 => \"two\", 1.50 | -3.0 => \"listed\", 0..10 => \"low\", \"2024-02-28\" => \"day\", () => \"null\", _ => \"other\" }";
    let given = ["2.00", "1.5", "(1.0 - 4)", "0.25", "row.day", "row.none", "row[\"price\"]"];
    assert_eq!(
        given.map(|own| value(&format!("switch {own} {cases}"))).join(" "),
        "two listed listed low day null other"
    );
    assert_mentions(&value("if row.price { 1 }"), &["bool is needed here, not decimal"]);
}
