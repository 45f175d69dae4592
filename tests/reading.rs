//! Delimited text: types, NULLs, bad rows, and writing it back.

use flumen::formats::csv::Writer;
use flumen::values::{Field, Table, Type, Values, physical_name};
use proptest::prelude::*;

use crate::support::*;

fn reader(settings: &str, content: impl AsRef<[u8]>) -> Folder {
    source_of("in.csv", settings, content)
}

#[test]
fn a_guessed_type_loses_nothing() {
    // The values, the type, and the values written back if they are spelt otherwise.
    for (values, kind, written) in [
        ("1|-20|", "integer", None),
        ("1|007", "text", None),
        ("+49|1", "text", None),
        ("9223372036854775807|1", "integer", None),
        ("9223372036854775808|1.5", "text", None),
        ("19.99|0.10", "decimal(18,2)", None),
        ("40.5|-3.25|7", "decimal(18,2)", None),
        ("1.50|2", "decimal(18,2)", Some("1.50|2.00")),
        ("1.5e-9|2", "float", None),
        ("1.2345678901234567891e5|1", "text", None),
        ("1|NA|n/a|#N/A|NULL| 2 ", "integer", Some("1|||||2")),
        ("NA|NULL", "text", None),
        ("NA|true", "text", None),
        ("TRUE|false", "boolean", Some("true|false")),
        ("yes|no", "text", None),
        ("1|\"\"", "text", None),
        ("\"1\"|\"\"", "integer", Some("1|")),
        ("2024-02-29|NA", "date", Some("2024-02-29|")),
        ("2024-02-29|2023-02-29", "text", None),
        ("0001-01-01|9999-12-31 23:59:59.999999", "datetime", Some("0001-01-01 00:00:00|9999-12-31 23:59:59.999999")),
        ("2024-01-31 10:00:00.1234567", "text", None),
        ("2024-01-31 10:00:00-03:30", "datetime_offset", None),
        ("2024-01-31 10:00:00Z|2024-01-31 10:00:00", "text", None),
        ("31.01.2024|01.02.2024", "date", Some("2024-01-31|2024-02-01")),
        ("13/01/2024|01/13/2024", "text", None),
        ("23:59:59.500", "time", None),
        ("12:30", "text", None),
        ("|", "empty", None),
        ("\"1,234.50\"|(7.25)|3.5-", "decimal(18,2)", Some("1234.50|-7.25|-3.50")),
        ("\"1,234\"|\"1,234,567\"", "integer", Some("1234|1234567")),
        ("\"0,125\"|1.000|\"-1.234,5\"", "decimal(18,3)", Some("0.125|1000|-1234.5")),
        ("\"1 234,5\"|1'000", "decimal(18,1)", Some("1234.5|1000")),
        ("\"1,5E-09\"|2", "float", Some("1.5e-9|2")),
        ("1.5|\"2,5\"", "text", None),
        ("\"007,5\"|\"1,2,3\"", "text", None),
        ("31 Jan 2024|\"February 1, 2024\"|02-MAR-2024", "date", Some("2024-01-31|2024-02-01|2024-03-02")),
        ("1.2.10|1.3.11", "text", None),
    ] {
        let folder = reader("", format!("x\n{}\n", values.replace('|', "\n")));
        assert_eq!(folder.types("in"), kind, "{values}");
        assert_eq!(folder.rows("in").replace('\n', "|"), format!("x|{}", written.unwrap_or(values)));
    }
}

#[test]
fn a_doubtful_column_stays_text_and_says_why() {
    for (settings, content, words) in [
        ("", "due\n03/04/2024\n", ["\"due\"", "03/04/2024", "date_order"]),
        ("", "n\n5\n\"1,234\"\n", ["\"n\"", "1,234", "thousands"]),
        ("delimiter = ';'", "n\n5\n1.234\n", ["\"n\"", "1.234", "thousands"]),
        ("", "part\n12E3\n", ["\"part\"", "12E3", "code"]),
        ("", "a:b\n1:x\n2:y\n", ["one column", "\":\"", "delimiter"]),
        ("", "due\n31.01.24\n", ["31.01.24", "two digits", "date_order"]),
        ("", "phone\n123 456 789\n", ["123 456 789", "code", "types"]),
        ("", "host\n192.168.100.200\n", ["192.168.100.200", "code", "types"]),
        ("", "price\n$5.00\n", ["$5.00", "unit", "pin"]),
    ] {
        let folder = reader(settings, content);
        assert_eq!(folder.types("in"), "text");
        assert_mentions(&folder.problems(), &words);
    }
    assert_eq!(reader("date_order = 'dmy'", "due\n03/04/2024\n").rows("in"), "due\n2024-04-03");
    assert_eq!(reader("date_order = 'mdy'", "due\n03/04/2024\n").rows("in"), "due\n2024-03-04");
}

#[test]
fn files_as_people_save_them_give_the_same_rows() {
    let utf16: Vec<u8> = "\u{feff}a,b\r\n1,é\r\n2,x\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (settings, content) in [
        ("", "a,b\n1,é\n2,x".as_bytes()),
        ("", "\u{feff}a,b\r\n1,é\r\n2,x\r\n".as_bytes()),
        ("", "a,b\r1,é\r2,x\r".as_bytes()),
        ("", "\n,\na,b\n\n1,é\n,\n  \n2,x,,\n\n".as_bytes()),
        ("", "\"a\",\"b\"\n\"1\",\"é\"\n\"2\",\"x\"\n".as_bytes()),
        ("", "a,b\r\r\n1,é\r\r\n2,x\r\r\n".as_bytes()),
        ("", &utf16),
        ("encoding = 'windows-1252'", b"a,b\n1,\xe9\n2,x\n"),
        (r"delimiter = '\t'", "a\tb\n1\té\n2\tx\n".as_bytes()),
        ("delimiter = '<>'; quote = \"'\"", "a<>b\n1<>'é'\n2<>x\n".as_bytes()),
        ("skip_lines = 2", "The \"big\" list\n\"as of May\na,b\n1,é\n2,x\n".as_bytes()),
    ] {
        let folder = reader(settings, content);
        assert_eq!(
            (folder.rows("in"), folder.types("in")),
            ("a,b\n1,é\n2,x".into(), "integer text".into()),
            "{content:?}"
        );
    }
}

#[test]
fn odd_but_sound_rows_are_kept() {
    assert_eq!(reader("", "size,note\n5\" pipe\n").rows("in"), "size,note\n\"5\"\" pipe\",");
    assert_eq!(reader("", "a 5\",b\r1,\"x\ny\"\r").rows("in"), "\"a 5\"\"\",b\n1,\"x\ny\"");
    assert_eq!(reader("on_error = 'ignore'", "a,b\n007,1,extra\n4,5\n").rows("in"), "a,b\n007,1\n4,5");
    assert_eq!(reader("quote = ''", "a,b\n\"x,y\n").rows("in"), "a,b\n\"\"\"x\",y");
    assert_eq!(reader("", "a,a,,a_2,a\n1,2,3,4,5\n").rows("in"), "a,a_3,column_3,a_2,a_4\n1,2,3,4,5");
    assert_eq!(reader("header = false", "1,2\n3,4\n").rows("in"), "column_1,column_2\n1,2\n3,4");
    assert_eq!(reader("keep_empty_rows = true", "a,b\n,\n1,2\n").rows("in"), "a,b\n,\n1,2");
    assert_mentions(&shown(&reader("", "a,b\n,\n\n1,2\n").run().messages), &["2 empty rows", "keep_empty_rows"]);
}

#[test]
fn bad_rows_leave_with_their_line_and_spare_their_neighbours() {
    let content = "id,note\n1,\"two\nlines\"\n2,\"never closed\n3,\"fine\"\nx,word\n5,a,b\n6";
    let folder = reader("types = { id = 'integer' }; on_error = 'redirect'", content);
    assert_eq!(folder.rows("in"), "id,note\n1,\"two\nlines\"\n3,fine");
    let errors = folder.rows("in.errors");
    assert_mentions(
        &errors,
        &[
            "in.csv,4,\"2,\"\"never closed\",3,,the quote",
            "in.csv,6,\"x,word\",-1071607681,id,",
            "in.csv,7,",
            "in.csv,8,6,3,,\"the last row",
        ],
    );
    assert_mentions(&reader("", content).failure(), &["in.csv, line 4", "quote"]);
}

#[test]
fn a_pinned_type_never_changes_a_value_unseen() {
    for (kind, value, words) in [
        ("integer", "1.5", "not a whole number"),
        ("DT_UI1", "256", "out of range"),
        ("decimal(4,2)", "1.239", "on_truncation"),
        ("decimal(4,2)", "123", "out of range"),
        ("DT_WSTR,2", "abc", "on_truncation"),
        ("date", "2024-01-31 10:00", "time of day"),
        ("date", "03/04/2024", "date_order"),
        ("datetime", "2024-01-31 10:00+01:00", "offset"),
        ("float", "9007199254740993", "more digits"),
        ("DT_R4", "16777217", "more digits"),
        ("boolean", "2", "true or false"),
    ] {
        assert_mentions(
            &reader(&format!("types.x = '{kind}'"), format!("x\n{value}\n")).failure(),
            &["line 2, column \"x\"", value, words],
        );
    }
    let own = "types = { a = 'integer', b = 'decimal(3,1)' }; column_errors = { a = { on_error = 'ignore' }, b = { on_truncation = 'ignore' } }";
    assert_eq!(reader(own, "a,b\nx,1.25\n007,NA\n").rows("in"), "a,b\n,1.3\n7,");
}

#[test]
fn a_pinned_date_column_has_one_order() {
    let folder = reader("types.x = 'date'; on_error = 'redirect'", "x\n01/02/2024\n25/12/2024\n12/25/2024\n");
    assert_eq!(folder.rows("in"), "x\n2024-02-01\n2024-12-25");
    assert_mentions(&shown(&folder.preview("in").unwrap().messages), &["1 row went to in.errors"]);
}

#[test]
fn what_cannot_be_read_is_named() {
    assert_mentions(&reader("", b"a\nfine\ncaf\xe9\n").problems(), &["line 3", "encoding"]);
    assert_mentions(&reader("encoding = 'cp437'", "a\n").problems(), &["cp437", "not supported"]);
    assert_mentions(&reader("", "").problems(), &["in.csv", "no header"]);
    assert_mentions(&reader("", b"PK\x03\x04zip").problems(), &["not text"]);
    assert_mentions(&reader("", "a,".repeat(30_000)).problems(), &["30,001 columns", "20,000"]);
    assert_mentions(&reader("types = { nmae = 'text' }", "name\n").problems(), &["Did you mean \"name\"?"]);
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn text_comes_back_as_it_was_written(
        rows in prop::collection::vec(prop::array::uniform2(prop::option::of("[a,;:\"\r\n é]{0,5}")), 0..12),
        delimiter in prop::sample::select(&[",", ";", "::"][..]),
        line_end in prop::sample::select(&["\n", "\r\n"][..]),
        quote_text: bool,
    ) {
        let column = |at: usize| {
            let values = Values::from_cells(Type::TEXT, rows.iter().map(|row| row[at].as_deref())).unwrap();
            values.into_column(physical_name(["a", "b"][at]))
        };
        let frame = polars::frame::DataFrame::new(rows.len(), vec![column(0), column(1)]).unwrap();
        let table = Table { schema: ["a", "b"].map(|name| Field::new(name, Type::TEXT)).into_iter().collect(), frame };
        let writer = Writer { delimiter: delimiter.to_owned(), line_end: line_end.to_owned(), quote_text, ..Writer::default() };
        let settings = format!("delimiter = '{delimiter}'\nkeep_empty_rows = true\ntypes = {{ a = 'text', b = 'text' }}");
        let folder = reader(&settings, writer.header(&table.schema) + &*writer.rows(&table).unwrap());
        prop_assert_eq!(folder.rows("in"), csv(&table));
    }

    #[test]
    fn floats_come_back_as_they_were_written(float in prop::num::f64::NORMAL) {
        let text = flumen::values::format::float_text(float);
        let read = reader("", format!("x\n{text}\n1e-9\n")).rows("in");
        prop_assert_eq!(read.lines().nth(1).unwrap().parse::<f64>(), Ok(float));
    }

    #[test]
    fn every_line_of_a_mangled_file_is_accounted_for(body in "[1a,\"\n.é]{0,120}") {
        let folder = reader("on_error = 'redirect'; keep_all_rows = true; skip_lines = 0; header_rows = 1; types.a = 'text'; types.b = 'text'", format!("a,b\n{body}\n"));
        let lines = |port| folder.rows(port).matches('\n').count();
        prop_assert_eq!(lines("in") + lines("in.errors"), body.matches('\n').count() + 1);
    }
}
