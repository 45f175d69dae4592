//! JSON, XML, Parquet and Arrow as other programs write them, and documents.

use polars::prelude::*;

use crate::support::*;

#[test]
fn json_has_its_rows_in_many_places() {
    for content in [
        r#"[{"a": 1, "b": "x"}, {"a": 2}]"#,
        "\u{feff}{\"a\": 1, \"b\": \"x\"}\r\n\r\n{\"b\": null, \"a\": 2}",
        "{\n \"a\": 1, \"b\": \"x\"\n}\n{\n \"a\": 2\n}",
        r#"{"ok": true, "result": {"errors": [], "items": [{"a": 1, "b": "x"}, {"a": 2}]}}"#,
    ] {
        assert_eq!(source_of("in.json", "", content).rows("in"), "a,b\n1,x\n2,", "{content}");
    }
    for content in [r#"[{"a": 1}, {"a": 2}]"#, "[\n{\"a\": 1},\n{\"a\": 2}\n]", "{\"a\": 1}\r{\"a\": 2}\r"] {
        assert_eq!(source_of("in.jsonl", "", content).rows("in"), "a\n1\n2", "{content}");
    }
    assert_eq!(source_of("in.jsonl", "on_error = 'redirect'", "{\"a\n{\"a\": 1}").rows("in"), "a\n1");
    assert_mentions(&source_of("in.jsonl", "", "a,b\n1,2").problems(), &["line 1 is not JSON"]);
    let json = |content: &str| source_of("in.json", "", content);
    assert_mentions(&json(r#"{"n": 1, "rows": [{"a": 1}]}"#).said("in"), &["Set aside", "\"n\"", "set rows to \"$\""]);
    assert_mentions(&json(r#"{"x": [{}], "y": [{}]}"#).said("in"), &["warning", "\"x\", \"y\"", "set rows"]);
    assert_mentions(&json("[{\"a\": 1},\n{\"a\": 2]").problems(), &["line 2 is not JSON"]);
    assert_mentions(&json("[\n{\"a\": 1, \"a\": 2}]").failure(), &["line 2", "\"a\" twice"]);
    assert_mentions(
        &source_of("in.json", "rows = 'itmes'", r#"{"items": [{}]}"#).problems(),
        &["Did you mean \"items\"?"],
    );
    assert_mentions(&json(r#"{"data": [], "errors": [{"message": "busy"}]}"#).problems(), &["no rows"]);
    assert_eq!(json(r#"[{"s": {"a": 1, "a": 2}}]"#).types("in"), "json");
    assert_eq!(json("[1, null]").rows("in"), "value\n1\n");
    assert_eq!(source_of("in.json", "types.a = 'integer'", "[]").rows("in"), "a");
}

#[test]
fn json_keeps_every_digit_and_its_texts() {
    let row = r#"{"big": 123456789012345678901234567890, "net": 0.10000000000000000001, "code": "12",
                  "day": "2024-01-31", "local": "31.01.2024", "any": [1, "a", {"x": 1e400}]}"#
        .replace([' ', '\n'], "");
    let folder = source_of("in.jsonl", "", &row);
    assert_eq!(folder.types("in"), "decimal(30,0) decimal(21,20) text date text list");
    assert_eq!(
        folder.flumen(&["preview", "in.jsonl", "--format", "json"]).out.replace(' ', ""),
        format!("[\n{row}\n]\n")
    );
}

#[test]
fn xml_has_its_rows_in_the_element_that_repeats() {
    for content in [
        "<r><i><a>1</a><b>x &amp; y</b></i><i><a>2</a></i></r>",
        "<?xml version='1.0'?>\n<r xmlns='urn:x'>\n <head/>\n <all>\n  <i a='1' b='x &#38; y'/>\n  <i a='2'/>\n </all>\n</r>",
        "<r xmlns:n='urn:n'><i a='1'><b>\n   <![CDATA[x & y]]>\n  </b></i><!-- c --><i a='2'><b n:nil='true'/></i></r>",
    ] {
        assert_eq!(source_of("in.xml", "", content).rows("in"), "a,b\n1,x & y\n2,", "{content}");
    }
    let xml = |content: &[u8]| source_of("in.xml", "", content);
    assert_eq!(
        xml(b"<?xml version='1.0' encoding='ISO-8859-1'?><rows><row><a>\xe9</a></row></rows>").rows("in"),
        "a\né"
    );
    assert_eq!(
        xml(b"<r><i id='1'><t>7</t><id>x</id></i><i><t>8</t><t>9</t></i></r>").rows("in"),
        "@id,t,id\n1,[7],x\n,\"[8,9]\","
    );
    let prose = b"<r><p><t>Hello <b>big</b> world</t></p><p><t>x</t></p></r>";
    assert_eq!(source_of("in.xml", "flatten = true", prose).rows("in"), "t.b,t\nbig,Hello big world\n,x");
    assert_mentions(&xml(prose).rows("in"), &["Hello big world", "#text\"\":\"\"x"]);
    assert_mentions(&xml(b"<r>\n<i><a></b></i></r>").problems(), &["line 2 is not sound XML"]);
    assert_mentions(&xml(b"<r><i><a>1</a></i>").problems(), &["cut off"]);
    for content in ["<a>1</a><b><c>2</c></b>", "<a>1</a><a>2</a>"] {
        assert_mentions(&xml(content.as_bytes()).problems(), &["more than one root element. Set rows"]);
    }
    assert_eq!(source_of("in.xml", "rows = 'a'", "<a>1</a><a>2</a>").rows("in"), "value\n1\n2");
    let folder =
        xml(b"<!DOCTYPE r [<!ENTITY e SYSTEM 'secret.txt'>]><r><i><a>&e;</a></i></r>").file("secret.txt", "hidden");
    assert_mentions(&folder.problems(), &["the entity &e;"]);
    let folder = Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'"),
        node("out", "write_xml", "input = 'in'; path = 'o.xml'"),
    ]);
    assert_mentions(&folder.file("in.csv", "a\nx\u{7}\n").failure(), &["Row 1", "U+0007"]);
}

fn parquet(columns: Vec<Series>) -> Vec<u8> {
    let (mut rows, mut bytes) =
        (DataFrame::new_infer_height(columns.into_iter().map(Column::from).collect()).unwrap(), Vec::new());
    ParquetWriter::new(&mut bytes).with_row_group_size(Some(1)).finish(&mut rows).unwrap();
    bytes
}

#[test]
fn a_long_row_group_is_read_a_few_pages_at_a_time() {
    let count = 9 * flumen::flow::rows_per_batch() + 7;
    let (ids, word) = (0..count as i64, |id: i64| (id % 7 != 0).then(|| format!("word {}", id * 31 % 11)));
    let pairs: ListChunked = ids.clone().map(|id| Series::new("".into(), [id, -id])).collect();
    let plain = [
        Column::new("id".into(), Vec::from_iter(ids.clone())),
        Column::new("word".into(), Vec::from_iter(ids.clone().map(word))),
    ];
    for (lists, page_bytes) in [(None, count / 2), (Some(pairs.with_name("pair".into())), count / 2), (None, 1 << 30)] {
        let has_lists = lists.is_some();
        let columns = plain.iter().cloned().chain(lists.map(IntoColumn::into_column)).collect();
        let (mut rows, mut bytes) = (DataFrame::new(count, columns).unwrap(), Vec::new());
        let writer = ParquetWriter::new(&mut bytes).with_row_group_size(Some(count));
        writer.with_data_page_size(Some(page_bytes)).finish(&mut rows).unwrap();
        let folder = Folder::with(&[
            node("in", "read_parquet", "path = 'in.parquet'"),
            node("out", "write_csv", "input = 'in'; path = 'out.csv'; header = false"),
        ])
        .file("in.parquet", bytes);
        folder.run();
        let line = |id: i64| {
            let pair = if has_lists { format!(",\"[{id},{}]\"", -id) } else { String::new() };
            format!("{id},{}{pair}", word(id).unwrap_or_default())
        };
        assert!(folder.read("out.csv").lines().eq(ids.clone().map(line)), "{has_lists} {page_bytes}");
    }
}

#[test]
fn parquets_types_become_flumens() {
    let zone = TimeZone::opt_try_new(Some("Europe/Berlin")).unwrap();
    let moments = Int64Chunked::new("at".into(), [1_719_828_000_000, 1_704_103_200_000]);
    let bytes = parquet(vec![
        Series::new("small".into(), [1_i8, -2]),
        Series::new("large".into(), [u64::MAX, 0]),
        moments.into_datetime(TimeUnit::Milliseconds, zone).into_series(),
        Series::new("list".into(), [Series::new("".into(), [1.5_f32]), Series::new("".into(), [0_f32; 0])]),
    ]);
    let rows = "small,large,at,list\n1,18446744073709551615,2024-07-01 12:00:00+02:00,[1.5]\n-2,0,2024-01-01 11:00:00+01:00,[]";
    assert_eq!(source_of("in.parquet", "", &bytes).rows("in"), rows);
    assert_eq!(
        source_of("in.parquet", "types.small = 'decimal(3,1)'", &bytes).rows("in"),
        rows.replace("\n1,", "\n1.0,").replace("-2,", "-2.0,")
    );
    assert_mentions(&source_of("in.parquet", "types.list = 'date'", &bytes).problems(), &["cannot become date"]);
}

/// The files were written by PyArrow, one from `time32("s")` and one with `use_deprecated_int96_timestamps`.
#[test]
fn parquets_odd_times_keep_their_values() {
    let seconds = source_of("in.parquet", "", include_bytes!("files/seconds.parquet")).rows("in");
    assert_mentions(&seconds, &["\n12:30:00,", "\n00:00:05,", "\"\"t\"\":\"\"12:30:00"]);
    let old = source_of("in.parquet", "", include_bytes!("files/int96.parquet"));
    assert_eq!(old.rows("in"), "at\n9999-12-31 00:00:00\n2024-01-31 01:02:03.456789");
    assert_mentions(&old.said("in"), &["INT96", "microsecond"]);
}

#[test]
fn an_arrow_stream_can_have_an_offset_for_its_zone() {
    use polars_arrow::io::ipc::write::{StreamWriter, WriteOptions};
    let kind = ArrowDataType::Timestamp(ArrowTimeUnit::Second, Some("+05:30".into()));
    let schema = Arc::new(ArrowSchema::from_iter([ArrowField::new("at".into(), kind.clone(), true)]));
    let moments = polars_arrow::array::Int64Array::from_slice([0]).to(kind).boxed();
    let mut writer = StreamWriter::new(Vec::new(), WriteOptions { compression: None });
    writer.start(&schema, None).unwrap();
    writer.write(&polars_arrow::record_batch::RecordBatch::new(1, schema, vec![moments]), None).unwrap();
    writer.finish().unwrap();
    assert_eq!(source_of("in.arrows", "", writer.into_inner()).rows("in"), "at\n1970-01-01 05:30:00+05:30");
}

#[test]
fn a_value_that_flumen_cannot_hold_is_a_row_error() {
    let nanos = Int64Chunked::new("at".into(), [1000, 1001]).into_datetime(TimeUnit::Nanoseconds, None).into_series();
    assert_mentions(
        &source_of("in.parquet", "", parquet(vec![nanos])).failure(),
        &["row 2", "finer than a microsecond", "on_truncation"],
    );
    let floats = parquet(vec![Series::new("x".into(), [1.5, f64::NAN])]);
    assert_mentions(&source_of("in.parquet", "", &floats).failure(), &["row 2", "NaN"]);
    assert_eq!(source_of("in.parquet", "on_error = 'ignore'", &floats).rows("in"), "x\n1.5\n");
}

#[test]
fn a_document_is_its_text_and_one_that_has_none_is_a_row_error() {
    assert_eq!(
        source_of("in.pdf", "by_page = true", pdf(&TWO_PAGES)).rows("in"),
        "page,text,file\n1,First page,in.pdf\n2,Second,in.pdf"
    );
    let word =
        "<w:document><w:p><w:t>Dear</w:t><w:tab/><w:t>Ana</w:t><w:del><w:t>gone</w:t></w:del></w:p></w:document>";
    let folder = Folder::with(&[node("in", "read_documents", "path = 'in'; on_error = 'redirect'")])
        .file("in/a.pdf", pdf(&TWO_PAGES))
        .file("in/b.docx", zipped(&[("word/document.xml", word.as_bytes())]))
        .file("in/scan.pdf", pdf(&[""]))
        .file("in/loop.pdf", pdf(&["/F Do"]));
    assert_eq!(folder.rows("in"), "text,file\n\"First page\n\nSecond\",a.pdf\nDear\tAna,b.docx");
    assert_mentions(&folder.rows("in.errors"), &["in/loop.pdf", "without end", "in/scan.pdf", "text recognition"]);
}
