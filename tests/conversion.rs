//! Data Conversion.

use flumen::values::Type;
use proptest::prelude::*;

use crate::support::*;

/// One text converted, or else the message of its error row.
fn converted(text: &str, settings: &str) -> String {
    let conversion = format!(
        "input = 'rows'; on_error = 'redirect'; on_truncation = 'redirect'; columns = [{{ column = 'x', {settings} }}]"
    );
    let rows = table("rows", &format!("x\n\"{text}\"")) + "types = { x = 'text' }\n";
    let folder = Folder::with(&[rows, node("out", "data_conversion", &conversion)]);
    let good = folder.preview("out").map(|preview| preview.table);
    match good {
        Ok(table) if table.height() == 1 => table.cells().unwrap()[0].text(0).unwrap(),
        Ok(_) => format!("error: {}", folder.preview("out.errors").unwrap().table.cells().unwrap()[3].text(0).unwrap()),
        Err(problems) => problems,
    }
}

/// Each line is a text, " => ", and its value or "error" with a part of the message.
#[track_caller]
fn assert_converts(settings: &str, lines: &str) {
    for (text, wanted) in lines.trim().lines().map(|line| line.trim().rsplit_once("=> ").unwrap()) {
        let got = converted(text.strip_suffix(' ').unwrap_or(text), settings);
        match wanted.strip_prefix("error ") {
            Some(words) => assert!(got.starts_with("error") && got.contains(words), "{text} gave {got}"),
            None => assert_eq!(got, wanted, "{text}"),
        }
    }
}

#[test]
fn amounts_are_read_as_people_write_them() {
    assert_converts(
        "type = 'decimal(12,3)'",
        "
        1,234.50 => 1234.500
        $1,234 => 1234.000
        -$12 => -12.000
        $-12 => -12.000
        (12.00) => -12.000
        $ (1,200.00) => -1200.000
        12.00- => -12.000
        −5 => -5.000
        15% => 0.150
        (1.5 %) => -0.015
        CHF 1'234.50 => 1234.500
        CHF 1250.-- => 1250.000
        -12.- => -12.000
        $ - => 0.000
        50¢ => error not a number
        CHF 12.- => 12.000
        1 234 567 EUR => 1234567.000
        ₹12,34,567 => 1234567.000
        1.5e3 => 1500.000
        1.234 => 1.234
        1,234 => error could mean thousands or decimals
        1.234 € => error could mean thousands or decimals
        12,5 => error only if the decimal_mark is \",\"
        1.234,56 => error only if the decimal_mark is \",\"
        12,34.5 => error not a number
        (-12) => error not a number
        $5% => error not a number
        12 KGS => error not a number
        1 2 => error not a number
        - => error not a number
        => error not a number
        1234567890 => error out of range
        ",
    );
    assert_converts(
        "type = 'float', decimal_mark = ','",
        "1.234 => 1234\n1,234 => 1.234\n1\u{a0}234,5 € => 1234.5\n12,- => 12\n,5- => -0.5\n1.5 => error decimal_mark is \".\"",
    );
    assert_converts("type = 'float', decimal_mark = '.'", "1,234 => 1234\n1.234 € => 1.234");
    assert_converts("type = 'integer'", "1,234 => 1234\n2.5 => 3\n1.000 => error could mean thousands");
    assert_converts("type = 'DT_UI1'", "256 => error out of range\n(1) => error out of range");
    assert_converts(
        "type = 'boolean'",
        "Yes => true\nn => false\nTRUE => true\n0 => false\nmaybe => error true or false",
    );
}

#[test]
fn dates_are_read_by_format_or_where_they_leave_no_doubt() {
    assert_converts(
        "type = 'date'",
        "
        2024-03-05 => 2024-03-05
        20240305 => 2024-03-05
        5 Mar 2024 => 2024-03-05
        05-MAR-24 => 2024-03-05
        Sept 5, 2024 => 2024-09-05
        March 5th, 2024 => 2024-03-05
        Tue, 05 Mar 2024 14:07:09 GMT => 2024-03-05
        1/31/2024, 2:07 PM => 2024-01-31
        31/01/24 => error give its format
        31.01.2024 => 2024-01-31
        1/31/2024 => 2024-01-31
        03/04/2024 => error day first or month first
        2023-02-29 => error not a valid date
        10:00 => error not a date
        ",
    );
    assert_converts(
        "type = 'date', date_order = 'dmy'",
        "03/04/2024 => 2024-04-03\n3.4.99 => 1999-04-03\n1/31/2024 => error not a valid date",
    );
    assert_converts(
        "type = 'datetime', format = 'DD.MM.RR HH24:MI', other_formats = ['MON YYYY']",
        "5.3.99 7:05 => 1999-03-05 07:05:00\nmay 2024 => 2024-05-01 00:00:00\nx => error DD.MM.RR",
    );
    assert_converts("type = 'datetime_offset'", "5 Mar 2024 10:00 +01:00 => 2024-03-05 10:00:00+01:00");
    assert_converts("type = 'time', format = 'HH24MI'", "0705 => 07:05:00\n2460 => error not a valid");
}

#[test]
fn fast_parse_reads_what_ssis_reads() {
    assert_converts(
        "type = 'DT_I4', fast_parse = true",
        "+12 => 12\n$12 => error plain whole number\n1e3 => error plain whole number",
    );
    assert_eq!(converted("  ", "type = 'integer', fast_parse = true"), "0");
    assert_converts(
        "type = 'datetime', fast_parse = true",
        "2024 => 2024-01-01 00:00:00\n2024-03 => 2024-03-01 00:00:00\n20240305T10,5+02 => 2024-03-05 10:30:00\n2024-03-05T24:00:00 => 2024-03-06 00:00:00\n5 Mar 2024 => error ISO 8601",
    );
    assert_converts("type = 'time', fast_parse = true", "1230 => 12:30:00\n12:30:60 => 12:31:00");
    assert_converts("type = 'float', fast_parse = true", "1 => error only for integers");
}

fn convert(rows: &str, columns: &str) -> Folder {
    Folder::with(&[
        table("rows", rows),
        node("out", "data_conversion", &format!("input = 'rows'; columns = [{columns}]")),
    ])
}

#[test]
fn columns_that_are_not_text_convert_too() {
    let folder = convert(
        "n,d,p\n20240305,2024-03-05,-1234.5\n45356,,",
        "{ column = 'n', type = 'date' }, { column = 'd', type = 'integer', format = 'YYYYMMDD', name = 'key' }, \
         { column = 'd', type = 'integer', name = 'n' }, { column = 'd', type = 'text', format = 'DD MON' }, \
         { column = 'p', type = 'text', format = '#,##0.00 €', decimal_mark = ',', name = 'shown' }, { column = 'p', type = 'text', decimal_mark = ',' }",
    );
    assert_eq!(
        folder.rows("out"),
        "n,d,p,key,n_2,shown\n2024-03-05,05 Mar,\"-1234,5\",20240305,45356,\"-1.234,50 €\"\n2024-03-05,,,,,"
    );
}

#[test]
fn rounding_is_counted_or_refused() {
    let rows = "x,t\n1.25,2024-03-05 10:00:00\n1.20,2024-03-05 00:00:00";
    let folder = convert(rows, "{ column = 'x', type = 'decimal(3,1)' }, { column = 't', type = 'date' }");
    assert_eq!(folder.rows("out"), "x,t\n1.3,2024-03-05\n1.2,2024-03-05");
    assert_mentions(
        &shown(&folder.run().messages),
        &["1 value of \"x\" had to be rounded", "1 value of \"t\" had to be shortened"],
    );
    assert_mentions(
        &convert(rows, "{ column = 'x', type = 'decimal(3,1)', exact = true }").failure(),
        &["Row 1", "1.25 has more decimal places"],
    );
    folder.write(PACKAGE, folder.read(PACKAGE).replace("format = 1", "format = 1\ndialect = 'ssis'"));
    assert_eq!(folder.rows("out"), "x,t\n1.2,2024-03-05\n1.2,2024-03-05");
}

#[test]
fn each_column_can_handle_its_own_errors() {
    let folder = convert(
        "a,b\nx,long\n1,no\n2,3",
        "{ column = 'a', type = 'integer', on_error = 'ignore' }, { column = 'b', type = 'text(2)', on_truncation = 'redirect' }",
    );
    assert_eq!(folder.rows("out"), "a,b\n1,no\n2,3");
    assert_mentions(&folder.rows("out.errors"), &["x,long,-1071607680,b,"]);
}

#[test]
fn settings_that_cannot_work_are_reported() {
    let problems = |columns: &str| convert("n,t\n1,10:00:00", columns).problems();
    assert_mentions(&problems("{ column = 'n', type = 'float', format = '0.0' }"), &["a format has no use"]);
    assert_mentions(
        &problems("{ column = 'n', type = 'date', format = 'DD.XX' }"),
        &["columns[0].format", "not a part of a date"],
    );
    assert_mentions(&problems("{ column = 't', type = 'boolean' }"), &["has no value as boolean"]);
    assert_mentions(
        &problems("{ column = 'n', type = 'text' }, { column = 'n', type = 'float' }"),
        &["Give this result a name"],
    );
    for spelling in ["format = 'DD/MM/YYYY'", "date_order = 'dmy'"] {
        let conversion = format!("{{ column = 'x', type = 'date', {spelling} }}");
        assert_mentions(&convert("x\n01/02/2024\n01/13/2024", &conversion).failure(), &["the other way round"]);
        assert_eq!(convert("x\n01/02/2024\n13/01/2024", &conversion).rows("out"), "x\n2024-02-01\n2024-01-13");
    }
    assert_mentions(&convert("x\n202403", "{ column = 'x', type = 'date' }").failure(), &["Give its format"]);
    let guessed = convert("x\n1.200\n12.500", "{ column = 'x', type = 'integer', decimal_mark = ',' }");
    assert_mentions(&guessed.failure(), &["read with a decimal point", "types"]);
}

#[test]
fn a_contradicted_date_order_is_found_after_rows_are_combined() {
    let combinations = [
        ("union_all", "inputs = ['day_first', 'month_first']"),
        ("join", "left = 'keys'; right = 'month_first'; on = ['k']"),
        ("lookup", "input = 'keys'; reference = 'month_first'; on = ['k']"),
        ("aggregate", "input = 'month_first'; group_by = ['x']"),
    ];
    for (kind, settings) in combinations {
        let folder = Folder::with(&[
            table("keys", "k\n1"),
            table("day_first", "k,x\n1,01/02/2024\n2,13/01/2024"),
            table("month_first", "k,x\n1,01/02/2024\n2,01/13/2024"),
            node("both", kind, settings),
            node(
                "out",
                "data_conversion",
                "input = 'both'; columns = [{ column = 'x', type = 'date', format = 'DD/MM/YYYY' }]",
            ),
        ]);
        assert_mentions(&folder.failure(), &["the other way round"]);
    }
}

#[test]
fn every_type_converts_to_every_other_or_says_why_not() {
    let samples = [
        "a",
        "45356",
        "1.50",
        "2.5",
        "true",
        "2024-03-05",
        "10:00:00",
        "2024-03-05 10:00:00",
        "2024-03-05 10:00:00+01:00",
        "4100",
    ];
    for (from, sample) in Type::EVERYDAY.into_iter().zip(samples) {
        for to in Type::EVERYDAY {
            let rows = table("rows", &format!("x\n{sample}")) + &*format!("types = {{ x = '{from}' }}\n");
            let conversion =
                format!("input = 'rows'; on_error = 'ignore'; columns = [{{ column = 'x', type = '{to}' }}]");
            match Folder::with(&[rows, node("out", "data_conversion", &conversion)]).preview("out") {
                Ok(preview) => assert_eq!(preview.table.schema.get("x").unwrap().kind.to_string(), to),
                Err(problems) => {
                    assert!(problems.contains("has no value as") && from != "text" && to != "text", "{problems}")
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn an_amount_reads_back_as_it_was_written(
        cents in -999_999_999_999..999_999_999_999_i64,
        format in prop::sample::select(&["#,##0.00", "$#,##0.00", "0.00 €", "#,##0%", "USD 0.000"][..]),
        mark in prop::sample::select(&[".", ","][..]),
    ) {
        let text = format!("VALUE(TEXT({cents} / 100, '{format}', '{mark}'), '{mark}') * 100");
        prop_assert_eq!(crate::expressions::eval(flumen::expression::Dialect::Default, &text), cents.to_string());
    }
}

#[test]
fn impossible_dates_are_replaced_only_as_asked() {
    let with = |settings: &str| {
        let settings = format!("input = 'in'; columns = [{{ column = 'd', type = 'date' }}]; {settings}");
        Folder::with(&[
            table("in", "d\n00000000\n99991399\n20230229\n20240229"),
            node("it", "data_conversion", &settings),
        ])
    };
    assert_mentions(&with("").said("it"), &["Row 1", "00000000"]);
    let replacing = with("min_date = 1970-01-01; max_date = 2099-12-31; invalid_date = 1970-01-02");
    assert_eq!(replacing.rows("it"), "d\n1970-01-01\n2099-12-31\n1970-01-02\n2024-02-29");
    assert_mentions(&replacing.said("it"), &["1 value of \"d\" became 2099-12-31."]);
}
