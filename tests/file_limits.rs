//! A file past a limit is refused by name.

use std::io::Cursor;

use crate::support::*;

#[test]
fn large_files_that_unpack_too_far_are_refused() {
    // A gzip file can have any number of members, and this one has 300 of a megabyte each.
    let bomb = gzipped(&b"1,2\n".repeat(1 << 18)).repeat(300);
    assert_mentions(&source_of("in.csv.gz", "", bomb).problems(), &["unpacks to more than 256 MB"]);
    let mut part = zip::ZipArchive::new(Cursor::new(zipped(&[("part", &[b' '; 1 << 20])]))).unwrap();
    let mut book = zip::ZipWriter::new(Cursor::new(Vec::new()));
    (0..300).for_each(|at| book.raw_copy_file_rename(part.by_index_raw(0).unwrap(), format!("xl/{at}.xml")).unwrap());
    let book = book.finish().unwrap().into_inner();
    assert_mentions(&source_of("in.xlsx", "", book).problems(), &["unpacks to more than 256 MB"]);
}

#[test]
fn large_files_with_one_huge_field_are_refused() {
    let field = "x".repeat(65 << 20);
    for (name, content) in [
        ("in.csv", format!("a\n{field}\n")),
        ("in.jsonl", format!("{{\"a\":\"{field}\"}}")),
        ("in.xml", format!("<r><i>{field}</i></r>")),
    ] {
        assert_mentions(&source_of(name, "", content).problems(), &["longer than 64 MB"]);
    }
}

#[test]
fn too_many_columns_or_levels_are_refused() {
    let names = |form: &str| (0..20_001).map(|at| form.replace('#', &at.to_string())).collect::<String>();
    for (name, content, words) in [
        ("in.json", format!("[{{{}\"z\":1}}]", names("\"c#\":1,")), "limit for columns"),
        ("in.xml", format!("<rows><row>{}</row></rows>", names("<c#/>")), "limit for columns"),
        ("in.json", "[".repeat(50_000) + &*"]".repeat(50_000), "100 levels"),
        ("in.json", "{\"a\":".repeat(50_000) + "1" + &*"}".repeat(50_000), "100 levels"),
        ("in.xml", "<a>".repeat(50_000), "100 levels"),
    ] {
        assert_mentions(&source_of(name, "", content).problems(), &[words]);
    }
}

#[test]
fn a_few_bytes_cannot_stand_for_a_vast_sheet() {
    let cell =
        r#"<table:table-cell office:value-type="float" office:value="1" table:number-columns-repeated="16000"/>"#;
    let row = format!(r#"<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>"#);
    let sheet = format!(r#"<table:table table:name="S">{row}</table:table>"#);
    assert_mentions(
        &source_of("in.ods", "", zipped(&[("content.xml", sheet.as_bytes())])).problems(),
        &["20,000,000 cells"],
    );
}
