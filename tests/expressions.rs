//! The expression language, in both dialects.

use flumen::expression::{Dialect, Formula, Scope, functions, spell_column};
use flumen::values::Schema;
use flumen::values::format::Cells;
use proptest::prelude::*;

use crate::support::*;

/// The value, followed by " (cut)" after a truncation, or else "error: …".
fn eval(dialect: Dialect, text: &str) -> String {
    let computed = match Formula::compile(text, &Schema::default(), &Scope::new(dialect)) {
        Ok(formula) => formula.value().unwrap(),
        Err(error) => return format!("error: {} at {:?}", error.message, &text[error.span]),
    };
    match computed.faults.last() {
        Some((_, fault)) if !fault.is_truncation() => format!("error: {}", fault.message),
        cut => Cells::new(&computed.values).unwrap().text(0).unwrap_or("NULL".into()) + cut.map_or("", |_| " (cut)"),
    }
}

/// Each line is an expression, " => ", and its value or "error" with a part of the message.
#[track_caller]
fn assert_values(dialect: Dialect, lines: &str) {
    for (text, wanted) in lines.trim().lines().map(|line| line.trim().rsplit_once(" => ").unwrap()) {
        let got = eval(dialect, text);
        match wanted.strip_prefix("error ") {
            Some(words) => assert!(got.starts_with("error") && got.contains(words), "{text} gave {got}"),
            None => assert_eq!(got, wanted, "{text}"),
        }
    }
}

#[test]
fn every_function_gives_its_example() {
    for function in functions::all() {
        assert_eq!(eval(Dialect::Default, function.example.0), function.example.1, "{}", function.signature);
    }
}

#[test]
fn arithmetic_is_exact_or_an_error() {
    assert_values(
        Dialect::Default,
        "
        0.1 + 0.2 => 0.3
        0.05 * 0.05 => 0.0025
        2 / 3 => 0.666666666666666667
        9007199254740993 / 1 => 9007199254740993
        (201 / 2) * (701 / 2) => 35225.25
        1000000000000000000000000.5 / 2 => 500000000000000000000000.25
        9223372036854775807 / 0.01 => 922337203685477580700
        9007199254740993 > 9007199254740992e0 AND 2e0 = 2 => true
        TRUE ? 9007199254740993 : 1e0 => 9007199254740992 (cut)
        -7 % 2 => -1
        7.5 % 2 => 1.5
        49e0 / 49 => 1
        5--3 => 8
        9223372036854775807 + 1 => error does not fit
        -(-9223372036854775807 - 1) => error does not fit
        99999999999999999999999999999999999999 + 1 => error does not fit
        0.0000000000000000001 * 0.00000000000000000001 => error does not fit
        1e308 * 10 => error does not fit
        1.5 / 0 => error division by zero
        1e0 % 0 => error division by zero
        ROUND(2.675e0, 2) => 2.68
        ROUND(10 / 4, 2) => 2.50
        ROUND(-9.95, 1) => -10.0
        6 & 3 | 8 ^ 1 => 11
        ~(DT_UI1)1 => 254
        ",
    );
}

#[test]
fn sql_and_spreadsheet_spellings_work() {
    assert_values(
        Dialect::Default,
        r#"
        NOT 1 = 2 AND 'it''s' <> "its" => true
        2 IN (1, 2.0) => true
        3 NOT IN (1, NULL) => NULL
        'a.c' LIKE 'a._' AND 'abc' NOT LIKE 'a.%' => true
        5 BETWEEN 1 AND 5 AND NULL IS NULL AND 1 IS NOT NULL => true
        CASE WHEN 1 > 2 THEN 'a' WHEN NULL THEN 'b' ELSE 'c' END => c
        CASE 2 WHEN 1 THEN 1 / 0 WHEN 2 THEN 0.5 END => 0.5
        CASE 3 WHEN 1 THEN 1 END => NULL
        1 /* one */ + 2 -- and no more => 3
        CAST('1.255' AS decimal(5,2)) => 1.26
        (DT_DBDATE)"2024-01-31" < "2024-01-31 00:00:01" => true
        (DT_DBDATE)"2024-01-31" < "2024-02-30" => error 2024-02-30
        "apple" < "Banana" => true
        NULL ? 1 : 2 => 2
        FALSE && 1 / 0 > 1 => false
        NULL || TRUE => true
        COALESCE(1, 1 / 0) => 1
        REPLACENULL(1 / 0, 2) => error division by zero
        REPLACENULL(NULL(DT_I4), 0.5) => 0.5
        "a" + 1 => error Cast one side
        "a" & "b" => error To join text
        LEFT("a") => error LEFT(text, count)
        1 + (2 * unit price) => error at "price"
        "#,
    );
}

#[test]
fn the_ssis_dialect_is_ssis() {
    assert_values(
        Dialect::Ssis,
        r#"
        -7 / 2 => -3
        2.0 / 3 => 0.666666666666
        2147483647 + 1 => error DT_I4
        2147483648 => error 2147483648L
        (DT_I4)2.5 + (DT_I4)3.5 => 6
        (DT_NUMERIC,5,2)1.239 => 1.23
        ROUND(1.239, 2) => 1.240
        NULL(DT_BOOL) ? 1 : 2 => NULL
        (DT_DBDATE)"3/4/2024" => 2024-03-04
        (DT_I4)TRUE => -1
        1 = 1 => error ==
        TRUE AND TRUE => error no AND
        1UL - 1 => error DT_UI8
        "#,
    );
}

#[test]
fn casts_check_range_and_length() {
    assert_values(
        Dialect::Default,
        r#"
        (DT_I4)2.5 => 3
        (DT_I2)40000 => error out of range
        (DT_UI1)-1 => error out of range
        (DT_I8)" 1e3 " => 1000
        (DT_I8)"" => error not a whole number
        (DT_R8)"1e-999" => error out of range
        (DT_R4)0.1 => 0.1
        (DT_CY)1.23456 => 1.2346
        (DT_WSTR,2)123 => error out of range
        (DT_WSTR,3)"naïve" => naï (cut)
        (DT_STR,9,1252)"zł€" => z?€ (cut)
        (DT_STR,2,65001)"aé" => a (cut)
        (DT_BOOL)"TRUE" => true
        (DT_DBDATE)"3/4/2024" => error day or the month
        (DT_DBDATE)"13/4/2024" => error day or the month
        (DT_DBDATE)"4/13/2024" => 2024-04-13
        (DT_DBDATE)2 => 1900-01-01
        (DT_R8)(DT_DATE)"1900-01-01 06:00" => 2.25
        (DT_DBTIMESTAMP)"1700-01-01" => error out of range
        (DT_DBTIME)"10:00:00.5" => 10:00:00 (cut)
        CAST("2024-01-31 10:00:00.1234567" AS datetime) => 2024-01-31 10:00:00.123456 (cut)
        (DT_DBDATE)(DT_DBTIMESTAMPOFFSET,0)"2024-01-31 22:00:00 -05:00" => 2024-02-01
        DATEADD("day", 1, CAST("1969-12-30T23:00-03:30" AS datetime_offset)) => 1969-12-31 23:00:00-03:30
        DATEADD("year", 1, (DT_DBDATE)"9999-01-01") => error 9999
        DATEPART("week", (DT_DBDATE)"2022-01-02") => 2
        DATEDIFF("week", (DT_DBDATE)"2024-01-06", (DT_DBDATE)"2024-01-07") => 1
        (DT_GUID)(DT_BYTES,16)(DT_GUID)"{00112233-4455-6677-8899-aabbccddeeff}" => {00112233-4455-6677-8899-AABBCCDDEEFF}
        (DT_I2)(DT_BYTES,2)(DT_I2)-2 => -2
        (DT_WSTR,5)(DT_BYTES,4)"hi" => hi
        (DT_GUID)1 => error cannot be cast
        "#,
    );
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let nested = |depth: usize| format!("{}1{}", "ABS(".repeat(depth), ")".repeat(depth));
    assert_eq!(eval(Dialect::Default, &nested(99)), "1");
    assert_mentions(&eval(Dialect::Default, &nested(10_000)), &["at most 100 levels"]);
    assert_mentions(&eval(Dialect::Default, &format!("{}1", "-".repeat(10_000))), &["at most 100 levels"]);
    assert_mentions(&eval(Dialect::Default, &["1"; 10_000].join("+")), &["at most 500"]);
    assert_mentions(&eval(Dialect::Default, "REPLICATE(\"ab\", 999999999999)"), &["64 MB"]);
    let longest = format!("input = 'rows'; columns = [{{ name = 'n', expression = '{}' }}]", ["n"; 500].join("+"));
    assert_eq!(Folder::with(&[table("rows", "n\n2"), node("sum", "derived_column", &longest)]).rows("sum"), "n\n1000");
}

#[test]
fn any_column_can_be_named() {
    let names = ["*", "^a$", "end", "case", "dt_x", "a]b", "Sepal.Length", "null"];
    let sum = names.map(|name| format!("({})", spell_column(name))).join(" + ");
    let folder = Folder::with(&[
        table("rows", &format!("{}\n1,2,3,4,5,6,7,8", names.join(","))),
        node(
            "sum",
            "derived_column",
            &format!("input = 'rows'; columns = [{{ name = '#row', expression = '{sum} + Sepal.Length' }}]"),
        ),
        node("sorted", "sort", "input = 'sum'; by = ['*']"),
        node(
            "total",
            "aggregate",
            "input = 'sorted'; group_by = ['^a$']; columns = [{ operation = 'sum', column = '#row', name = '*' }]",
        ),
    ]);
    assert_eq!(folder.rows("total"), "^a$,*\n2,43");
}

fn any_expression() -> impl Strategy<Value = String> {
    let pick = |words: &'static str| prop::sample::select(words.split('|').collect::<Vec<_>>());
    let values = "0|-1|2.50|1e300|1e-300|9223372036854775807|99999999999999999999999999999999999999|0.00000000000000000000000000000000000001|\
                  18446744073709551615UL|1.5f|TRUE|NULL|NULL(DT_I4)|\"\"|\"é1\"|\"day\"|\"month\"|(DT_DBDATE)\"9999-12-31\"|(DT_DBTIME)\"23:59:59\"|\
                  (DT_DBTIMESTAMPOFFSET,0)\"0001-01-01 00:00 -14:00\"|(DT_BYTES,4)\"a\"";
    let types = "DT_I1|DT_UI8|DT_CY|DT_R4|DT_NUMERIC,38,38|DT_DECIMAL,28|DT_WSTR,3|DT_BOOL|DT_DATE|DT_DBTIME2,7|DT_GUID|DT_IMAGE|DT_DBDATE";
    let operators = prop::sample::select("+ - * / % & ^ | < == && || LIKE".split(' ').collect::<Vec<_>>());
    let names = prop::sample::select(
        functions::all()
            .map(|function| (function.name(), function.signature.matches(',').count() + 1))
            .collect::<Vec<_>>(),
    );
    pick(values).prop_map(str::to_owned).prop_recursive(3, 8, 3, move |inner| {
        prop_oneof![
            (inner.clone(), operators.clone(), inner.clone())
                .prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
            (pick(types), inner.clone()).prop_map(|(kind, value)| format!("({kind}){value}")),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("(TRUE ? {a} : {b})")),
            (names.clone(), prop::collection::vec(inner, 3))
                .prop_map(|((name, count), all)| format!("{name}({})", all[..count].join(", "))),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn any_text_gives_a_value_or_a_message(text in "[-+*/()\\[\\]\"'@.,?:<>=!&|\\\\ 0-9a-fxeLUé]{0,12}", ssis: bool) {
        let got = eval(if ssis { Dialect::Ssis } else { Dialect::Default }, &text);
        prop_assert!(!got.starts_with("error:  "), "{}", got);
    }

    #[test]
    fn extreme_values_give_the_checked_type_or_a_message(text in any_expression(), ssis: bool) {
        if let Ok(formula) = Formula::compile(&text, &Schema::default(), &Scope::new(if ssis { Dialect::Ssis } else { Dialect::Default })) {
            let values = formula.value().unwrap().values;
            prop_assert_eq!((values.kind, values.series.dtype()), (formula.kind(), &formula.kind().polars()));
            Cells::new(&values).unwrap().text(0);
        }
    }

    #[test]
    fn decimal_sums_and_products_match_whole_numbers(a: i32, b: i32) {
        let decimal = |digits: i128, scale: usize| {
            let text = format!("{:01$}", digits.abs(), scale + 1);
            format!("{}{}.{}", if digits < 0 { "-" } else { "" }, &text[..text.len() - scale], &text[text.len() - scale..])
        };
        let (x, y, a, b) = (decimal(a.into(), 2), decimal(b.into(), 3), i128::from(a), i128::from(b));
        prop_assert_eq!(eval(Dialect::Default, &format!("{x} * {y} - {x}")), decimal(a * b - a * 1000, 5));
    }
}
