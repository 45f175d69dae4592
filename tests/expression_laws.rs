//! What holds for every expression.

use flumen::expression::assist::{self, Names};
use flumen::expression::variables::{Declared, Variables};
use flumen::expression::window::{Frame, Start, starts_column};
use flumen::expression::{Dialect, Formula, ROW, Scope, Setting, functions, parse, print};
use flumen::values::format::Cells;
use flumen::values::{Computed, Field, Schema, Type, physical_name};
use polars::prelude::{Column, DataFrame};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

fn dialect(ssis: bool) -> Dialect {
    if ssis { Dialect::Ssis } else { Dialect::Default }
}

fn pick(words: &'static str) -> impl Strategy<Value = String> + Clone {
    select(words.split(" | ").map(str::to_owned).collect::<Vec<_>>())
}

const NUMBERS: &str = "0 | 1 | 2 | 3 | (-1) | 12 | 2.50 | (-0.125) | 1e300 | 1e-300 | 2.5e0 | 1.5f | 9223372036854775807L | \
    18446744073709551615UL | 99999999999999999999999999999999999999. | 0.00000000000000000000000000000000000001 | NULL(DT_I4)";
const TEXTS: &str = r#""" | " a b " | "é1" | "a" | "12.5" | "😀" | "(a)|b" | "a%" | "YQ==" | NULL(DT_WSTR,5)"#;
const DATES: &str = r#"(DT_DBDATE)"2024-02-29" | (DT_DBDATE)"9999-12-31" | (DT_DBTIMESTAMP)"1969-12-31 23:59:59.5" | (DT_DBTIME)"23:59:59" | (DT_DBTIMESTAMPOFFSET,0)"0001-01-01 00:00 -14:00" | NULL(DT_DBDATE)"#;
const FLAGS: &str = "TRUE | FALSE | NULL(DT_BOOL)";
const OTHERS: &str = r#"(DT_BYTES,4)"a" | NULL(DT_GUID)"#;
const TYPES: &str = "DT_I1 | DT_UI8 | DT_CY | DT_R4 | DT_NUMERIC,38,38 | DT_NUMERIC,9,1 | DT_DECIMAL,28 | DT_WSTR,3 | DT_BOOL | DT_DATE | \
    DT_DBTIME2,7 | DT_GUID | DT_IMAGE | DT_DBDATE";

/// A constant between ‹ and ›, where a column could stand just as well.
fn value(of: &'static str) -> BoxedStrategy<String> {
    pick(of).prop_map(|constant| format!("‹{constant}›")).boxed()
}

fn any_value() -> BoxedStrategy<String> {
    prop_oneof![4 => value(NUMBERS), 2 => value(TEXTS), 2 => value(DATES), 1 => value(FLAGS), 1 => value(OTHERS)]
        .boxed()
}

/// An argument that mostly suits its name in the signature.
fn argument(name: &str, inner: &BoxedStrategy<String>) -> BoxedStrategy<String> {
    let suited = match name.trim_matches(['[', ']']) {
        "unit" => return pick(r#""Y" | "MM" | "D" | "HH" | "NS" | "W""#).boxed(),
        "format" => return pick(r##""YYYY-MM-DD" | "HH24:MI" | "#,##0.0""##).boxed(),
        "type" | "decimal_mark" | "numbering" => return pick(r#""binary" | "," | 2"#).boxed(),
        "part" => return prop_oneof![pick(r#""day" | "month" | "iso_week" | "ms""#), value(TEXTS)].boxed(),
        "text" | "characters" | "separator" | "separators" | "replacement" | "pattern" | "pad" => value(TEXTS),
        "date" | "end" | "time" | "holiday" => value(DATES),
        "start" => prop_oneof![value(DATES), value(NUMBERS)].boxed(),
        "condition" | "mind_case" | "cut" | "skip_empty" | "whole" => value(FLAGS),
        "value" | "other" | "otherwise" | "match" | "result" | "..." => {
            prop_oneof![value(NUMBERS), inner.clone()].boxed()
        }
        _ => value(NUMBERS),
    };
    prop_oneof![5 => suited, 1 => inner.clone()].boxed()
}

fn any_expression() -> impl Strategy<Value = String> {
    any_value().prop_recursive(3, 10, 3, |inner| {
        let repeatable = functions::GROUPS
            .iter()
            .filter(|group| group.sight == functions::Sight::OneRow)
            .flat_map(|group| group.functions());
        let calls = repeatable.filter(|function| !["RAND", "UUID_STRING"].contains(&function.name())).map(|function| {
            let arguments: Vec<_> = function.arguments().map(|name| argument(name, &inner)).collect();
            (function.arity().0..=arguments.len(), arguments)
                .prop_map(|(count, all)| format!("{}({})", function.name(), all[..count].join(", ")))
        });
        let operator = pick("+ | - | * | / | % | & | ^ | < | >= | == | != | && | || | LIKE");
        let three = (inner.clone(), inner.clone(), inner.clone());
        prop_oneof![
            8 => prop::strategy::Union::new(calls),
            3 => (inner.clone(), operator, inner.clone()).prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
            1 => (pick(TYPES), inner.clone()).prop_map(|(kind, value)| format!("({kind}){value}")),
            1 => (pick("- | ! | ~"), inner.clone()).prop_map(|(sign, value)| format!("({sign}{value})")),
            1 => (value(FLAGS), inner.clone(), inner.clone()).prop_map(|(test, a, b)| format!("({test} ? {a} : {b})")),
            1 => three.clone().prop_map(|(a, b, c)| format!("({a} IN ({b}, {c}))")),
            1 => three.prop_map(|(a, b, c)| format!("({a} BETWEEN {b} AND {c})")),
        ]
    })
}

/// The value in one row, with the codes of its faults.
fn outcome(computed: &Computed, row: usize) -> (Option<String>, Vec<i32>) {
    let codes = computed.faults.iter().filter(|(at, _)| *at == row).map(|(_, fault)| fault.code);
    (Cells::new(&computed.values).unwrap().text(row), codes.collect())
}

/// The expression with a column in place of each constant, and three equal rows of those columns.
fn over_columns(marked: &str, scope: &Scope) -> Option<(String, Schema, DataFrame)> {
    let (mut text, mut schema) = (String::new(), Schema::default());
    let mut columns = vec![
        Column::new(ROW.into(), [0_u32, 1, 2]),
        starts_column([Start::Partition, Start::Rank, Start::Rank].into_iter()),
    ];
    for (at, piece) in marked.split(['‹', '›']).enumerate() {
        if at % 2 == 0 {
            text += piece;
            continue;
        }
        let values = Formula::compile(piece, &Schema::default(), scope).ok()?.value().unwrap().values;
        text += &format!("c{at}");
        schema.set(Field::new(format!("c{at}"), values.kind));
        columns.push(values.repeated(3).into_column(physical_name(&format!("c{at}"))));
    }
    Some((text, schema, DataFrame::new(3, columns).unwrap()))
}

/// Places are the one thing that a constant may change: it tells the type checker how many a result needs.
fn is_same(constant: &(Option<String>, Vec<i32>), varying: &(Option<String>, Vec<i32>), kind: Type) -> bool {
    let bare = |text: &Option<String>| {
        text.as_ref().map(|text| {
            if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
        })
    };
    constant == varying || kind.exact().is_some() && constant.1 == varying.1 && bare(&constant.0) == bare(&varying.0)
}

/// Text that mostly parses, with every form of the grammar and brackets at random.
fn any_text() -> impl Strategy<Value = String> {
    let leaves = pick(
        r#"1 | 0xffU | .5e-3l | a | [b c] | [x]]y] | s.[t u] | [when] | [dt_i4] | end | @p | @[User::q r] | %m% | NULL | null(DT_STR,5,1252) | true | "a\"\\\t\x0007" | 'it''s "so"' | count(*)"#,
    );
    let forms = "(A) | -A | - A | !A | ~A | +A | NOT A | (DT_NUMERIC,5,2)A | (DT_BOOL)A | cast(A AS text(3)) | TRY_CAST(A AS date) | A + B | A - B | \
        A * B | A / B | A % B | A < B | A == B | A <> B | A & B | A ^ B | A|B | A && B | A||B | A or B | A AND B | A ? B : C | (A ? B : C) | \
        A IS NOT NULL | A NOT IN (B, C) | A like B | A BETWEEN B AND C | f(A, B) | CASE WHEN A THEN B END | \
        CASE (A) WHEN B THEN C WHEN A THEN B ELSE C END | %OPR_SUM[A]% | %opr_iif[A, B, C]% | (A + B) | (A AND B) | (NOT A) | (A == B)";
    leaves.prop_recursive(4, 24, 3, move |inner| {
        (pick(forms), [inner.clone(), inner.clone(), inner]).prop_map(|(form, parts)| {
            let words = form.split_inclusive(|character: char| !character.is_alphanumeric() && character != '_');
            let fill = |word: &str| match word.as_bytes() {
                [slot @ b'A'..=b'C', rest @ ..]
                    if rest.len() <= 1 && rest.iter().all(|byte| !byte.is_ascii_alphabetic()) =>
                {
                    format!("{}{}", parts[usize::from(slot - b'A')], &word[1..])
                }
                _ => word.to_owned(),
            };
            words.map(fill).collect()
        })
    })
}

fn any_soup() -> impl Strategy<Value = String> {
    let words = "( | ) | [ | ] | ]% | %OPR_SUM[ | % | \" | ' | \\ | @ | # | #{ | } | . | , | ? | : | = | - | -- | /* | */ | $$ | \n | \0 | é | 😀 | 1 | 1e | 0x | \
        a | unit | price | CASE | WHEN | THEN | END | NOT | IN | IS | NULL | CAST( | AS | DT_WSTR | LEFT( | SUM( | “ |  ";
    prop_oneof![prop::collection::vec(pick(words), 0..14).prop_map(|words| words.concat()), ".{0,20}"]
}

/// Such a case does not count toward the number that must pass.
fn refused() -> Result<(), TestCaseError> {
    Err(TestCaseError::reject("the expression is not valid"))
}

proptest! {
    #![proptest_config(ProptestConfig { max_global_rejects: 200_000, ..seeded(2000) })]

    #[test]
    fn no_text_panics_the_parser_or_the_editor(text in any_soup(), ssis: bool) {
        let (scope, schema) = (Scope::new(dialect(ssis)), Schema::from_iter([Field::new("unit price", Type::INTEGER), Field::new("é😀", Type::TEXT)]));
        if let Err(error) = Formula::compile(&text, &schema, &scope) {
            prop_assert!(text.get(error.span).is_some() && error.message.len() > 10);
            error.fix.map(|fix| fix.applied(&text));
        }
        let names = Names { scope: &scope, schema: &schema, macros: &["m".to_owned()], sight: functions::Sight::OtherRows, lookups: &[("rate".to_owned(), "(day)".to_owned())] };
        let cursor = text.floor_char_boundary(text.len() * 2 / 3);
        assist::open_call(&text, cursor, scope.dialect);
        prop_assert!(text.get(names.complete(&text, cursor, ssis).0).is_some());
        let pieces = assist::pieces(&text, scope.dialect);
        prop_assert!(pieces.windows(2).all(|pair| pair[0].1.end <= pair[1].1.start));
    }

    #[test]
    fn printing_and_parsing_round_trip(text in any_text(), ssis: bool) {
        let Ok(syntax) = parse(&text, dialect(ssis)) else { return refused() };
        let printed = print(&syntax, dialect(ssis));
        prop_assert_eq!(parse(&printed, dialect(ssis)), Ok(syntax), "{}", printed);
    }

    #[test]
    fn a_constant_gives_what_a_column_of_it_gives(marked in any_expression(), ssis: bool) {
        let scope = Scope::new(dialect(ssis));
        let Some((text, schema, batch)) = over_columns(&marked, &scope) else { return refused() };
        let Ok(varying) = Formula::compile(&text, &schema, &scope) else { return refused() };
        let computed = varying.evaluate(&batch).unwrap();
        prop_assert_eq!((computed.values.kind, computed.values.series.dtype()), (varying.kind(), &varying.kind().polars()));
        prop_assert_eq!(varying.evaluate(&batch.clear()).unwrap().values.len(), 0);
        // The check already refuses some constants that a column can only fail on.
        let Ok(constant) = Formula::compile(&marked.replace(['‹', '›'], ""), &Schema::default(), &scope) else { return refused() };
        let wanted = outcome(&constant.value().unwrap(), 0);
        for row in 0..3 {
            prop_assert!(is_same(&wanted, &outcome(&computed, row), varying.kind()), "{:?} and {:?}", wanted, outcome(&computed, row));
        }
    }

    #[test]
    fn row_by_row_gives_what_by_column_gives(marked in any_expression(), ssis: bool) {
        let scope = Scope::new(dialect(ssis));
        let Some((text, schema, mut batch)) = over_columns(&marked, &scope) else { return refused() };
        let Ok(by_column) = Formula::compile(&text, &schema, &scope) else { return refused() };
        // Each column is read through a later variable, so from the second row on nothing can run by column.
        let names: Vec<String> = schema.names().map(|name| format!("carried_{name}")).collect();
        let carried = schema.names().fold(text.clone(), |text, name| regex::Regex::new(&format!(r"\b{name}\b")).unwrap().replace_all(&text, "carried_$0").into_owned());
        let result = Declared { name: "result", expression: &carried, kind: Some(by_column.kind()), start: None };
        let copies = names.iter().zip(schema.fields()).map(|(name, field)| Declared { name, expression: &field.name, kind: Some(field.kind), start: None });
        let declared: Vec<Declared> = [result].into_iter().chain(copies).collect();
        let (variables, problems) = Variables::compile(&declared, Setting { frame: Some(Frame::default()), ..Setting::new(&schema, &scope) });
        prop_assert!(problems.of_expressions.is_empty(), "{:?}", problems.of_expressions);
        let wanted = by_column.evaluate(&batch).unwrap();
        prop_assert_eq!(outcome(&variables.evaluate(&mut batch).unwrap()[0], 2), outcome(&wanted, 2));
    }
}
