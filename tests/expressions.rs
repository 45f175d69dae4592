//! The expression language, in both dialects.

use flumen::expression::{Dialect, Formula, Scope, spell_column};
use flumen::values::format::Cells;
use flumen::values::{Field, Schema, Type};
use proptest::prelude::*;

use crate::support::*;

/// The value, followed by " (cut)" after a truncation, or else "error: …".
pub fn eval(dialect: Dialect, text: &str) -> String {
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
pub fn assert_values(dialect: Dialect, lines: &str) {
    for (text, wanted) in lines.trim().lines().map(|line| line.trim().rsplit_once(" => ").unwrap()) {
        let got = eval(dialect, text);
        match wanted.strip_prefix("error ") {
            Some(words) => assert!(got.starts_with("error") && got.contains(words), "{text} gave {got}"),
            None => assert_eq!(got, wanted, "{text}"),
        }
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
        "a" + 1 => error CAST(… AS text)
        "a" || "b" => error use + or CONCAT
        100 * 15% - 1 => error divide by 100
        7%2 + 7 % -2 => 2
        EXTRACT(year FROM DATE '2024-01-01') = 2024 AND 'Ab' ILIKE 'a%' AND TRUE() => true
        DATE '2024-01-01' + TIME '10:00' => 2024-01-01 10:00:00
        SUM(1) OVER () => error partition_by
        ISNUMBER(1) => error SEARCH(…) > 0
        =+1 + 1 => 2
        TRY_CAST('x' AS int) => NULL
        CAST(1.25 AS numeric(3,1)) => 1.3
        2 IN (NULL, 3, 2e0) AND 'b' IN ('c', 'b', 'a') AND 1 NOT IN (3, 2) => true
        NULL BETWEEN 1 AND 2 => NULL
        5 BETWEEN NULL AND 2 => false
        IF(TRUE, DATE(2024, 1, 1), '2024-02-02') => 2024-01-01
        "a" & 1 + 2 & NULL => a3
        "a" & "b" = "ab" => error put it in brackets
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
        ROUND(1.5) => error ROUND(number, places)
        ROUND(15, -1) => error at least 0
        +1 => error missing
        YEAR("2024-01-31") => error (DT_DBDATE)
        (DT_DBDATE)"2024-01-31" - (DT_DBDATE)"2024-01-01" => error DATEDIFF
        (DT_STR,5,1250)(DT_STR,5,1252)"a" => error DT_WSTR first
        (DT_STR,5,1250)(DT_WSTR,5)(DT_STR,5,1252)"a" => a
        (DT_WSTR,30)(0.1L + 0.2L) => 0.3
        LEN("a😀") + FINDSTRING("😀b", "b", 1) => 6
        LEFT("a😀", 2) + RIGHT("😀b", 2) => ab
        LEN((DT_IMAGE)"ab" + (DT_IMAGE)"c") => 6
        FALSE ? 1 / 0 : 2 => 2
        IIF(NULL(DT_BOOL), 1, 2) => 2
        LEN(@[System::ExecutionInstanceGUID]) == 38 && @[System::StartTime] == GETDATE() => true
        @[System::StarTime] => error Did you mean "StartTime"
        LEN((DT_NTEXT)"ab" + (DT_NTEXT)"c") * 10 + LEN((DT_TEXT,65001)"é") => 62
        (DT_NTEXT)"a" < (DT_NTEXT)"b" => error no order
        "\xD83D\xDE00" => 😀
        TRUE ? 1UL : 2 => error DT_UI8
        (DT_WSTR,30)(DT_FILETIME)"2024-01-31 10:00:00:123" => 2024-01-31 10:00:00:123
        #12 + 1 => error lineage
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
    assert_mentions(&eval(Dialect::Default, &"é".repeat(100_001)), &["at most 200,000 bytes"]);
    assert_mentions(&eval(Dialect::Default, &"CASE WHEN TRUE THEN ".repeat(5000)), &["at most 100 levels"]);
    assert_mentions(&eval(Dialect::Default, &"%OPR_SUM[".repeat(5000)), &["at most 100 levels"]);
    assert_mentions(&eval(Dialect::Default, "LPAD('a', 999999999999)"), &["64 MB"]);
    assert_mentions(&eval(Dialect::Default, "REG_REPLACE(REPT('a', 9000), '', REPT('b', 9000))"), &["64 MB"]);
    assert_mentions(&eval(Dialect::Default, "REPLICATE(\"ab\", 999999999999)"), &["64 MB"]);
    let longest = format!("input = 'rows'; columns = [{{ name = 'n', expression = '{}' }}]", ["n"; 500].join("+"));
    assert_eq!(Folder::with(&[table("rows", "n\n2"), node("sum", "derived_column", &longest)]).rows("sum"), "n\n1000");
}

#[test]
fn the_deepest_expressions_run_on_a_small_stack() {
    let deepest = format!("{}{}{}", "IF(TRUE, ".repeat(98), ["RAND()"; 400].join(" + "), ", 0)".repeat(98));
    let work = move || {
        let syntax = flumen::expression::parse(&deepest, Dialect::Default).unwrap();
        assert_eq!(flumen::expression::print(&syntax, Dialect::Default), deepest);
        assert_eq!(eval(Dialect::Default, &format!("{deepest} < 400")), "true");
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn errors_point_at_the_cause_and_offer_a_fix() {
    let columns = [
        ("unit price", "decimal(5,2)"),
        ("Amount (EUR)", "integer"),
        ("a-b", "integer"),
        ("count", "integer"),
        ("code", "text"),
        ("day", "date"),
    ];
    let schema: Schema = columns.iter().map(|(name, kind)| Field::new(*name, Type::parse(kind).unwrap())).collect();
    let mut scope = Scope::new(Dialect::Default);
    scope.parameters.push(("rate".into(), flumen::values::convert::single("2", Type::INTEGER).unwrap()));
    let cases = r#"
        2 * Unit Price => Unit Price => 2 * [unit price]
        Amount (EUR) + 1 => Amount (EUR) => [Amount (EUR)] + 1
        a-b * 2 => a-b => [a-b] * 2
        "unit price" * 2 => "unit price" => [unit price] * 2
        cuont + 1 => cuont => count + 1
        count * rate => rate => count * @rate
        @rte => @rte => @rate
        $$rate => $$ => @rate
        uper(code) => uper => UPPER(code)
        (LEFTé(code, 1)) => LEFTé => (LEFT(code, 1))
        today => today => TODAY()
        LEN(count + 1) => count + 1 => LEN(CAST(count + 1 AS text))
        code * 2 => code * 2 => TO_DECIMAL(code) * 2
        "No. " + count => "No. " + count => "No. " + CAST(count AS text)
        "On " + day => "On " + day => "On " + CAST(day AS text)
        YEAR(code) => code => YEAR(CAST(code AS date))
        code = 7 => 7 => code = CAST(7 AS text)
        IF(TRUE, count, "") => "" => IF(TRUE, count, NULL)
        (count > 1) * 2 => (count > 1) * 2 => ((count > 1 ? 1 : 0)) * 2
        ABS(count =>  => ABS(count)
        LEFT(code; 2) => ; => LEFT(code, 2)
        count / 15% => 15% => count / (15 / 100)
        REG_MATCH(code, "\d+") => \d => REG_MATCH(code, "\\d+")
    "#;
    for line in cases.trim().lines() {
        let [text, pointed, fixed] = line.trim().split(" => ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let error = Formula::compile(text, &schema, &scope).err().unwrap();
        assert_eq!(&text[error.span], pointed, "{}", error.message);
        assert_eq!(error.fix.unwrap().applied(text), fixed);
        assert!(Formula::compile(fixed, &schema, &scope).is_ok(), "{fixed}");
    }
}

#[test]
fn what_a_spreadsheet_means_otherwise_is_a_warning() {
    let derive =
        "input = 'rows'; columns = [{ name = 'a', expression = 'n ^ 2' }, { name = 'b', expression = 'n = NULL' }]";
    let folder = Folder::with(&[table("rows", "n\n3"), node("out", "derived_column", derive)]);
    assert_mentions(&folder.problems(), &["warning", "use POWER", "IS NULL"]);
    assert_eq!(folder.rows("out"), "n,a,b\n3,1,");
}

#[test]
fn ssis_results_have_lengths_and_certain_failures_are_found_by_the_check() {
    let package = |expressions: &[&str]| {
        let columns: Vec<String> = expressions
            .iter()
            .enumerate()
            .map(|(at, text)| format!("{{ name = 'c{at}', expression = '{text}' }}"))
            .collect();
        let nodes = [
            table("rows", "s,n\nabc,1") + "types = { s = 'DT_STR,10,1252' }\n",
            node("out", "derived_column", &format!("input = 'rows'; columns = [{}]", columns.join(", "))),
        ];
        Folder::new().file(PACKAGE, format!("format = 1\ndialect = 'ssis'\n{}", nodes.concat()))
    };
    let typed = [
        r#"s + "xy""#,
        r#"n > 0 ? "four" : "no""#,
        "LEFT(s, 3)",
        "UPPER(s)",
        "CODEPOINT(s)",
        "#{Flow\\In.Outputs[Out].Columns[n]}",
        "(DT_STR,5,1252)s",
    ];
    assert_eq!(
        package(&typed).types("out"),
        "DT_STR,10,1252 integer text(12) text(4) text(3) text(10) DT_UI2 integer DT_STR,5,1252"
    );
    assert_mentions(&package(&["(DT_WSTR,4)s"]).problems(), &["warning", "may be cut"]);
    assert_mentions(&package(&["n / 0"]).problems(), &["always fails: division by zero"]);
    assert_mentions(&package(&["n + (DT_I4)\"x\""]).problems(), &["always fails"]);
    assert_eq!(package(&["n > 5 ? n / 0 : 7"]).rows("out"), "s,n,c0\nabc,1,7");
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

proptest! {
    #![proptest_config(seeded(4000))]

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
