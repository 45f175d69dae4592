//! Files in the formats that cannot be typed.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{Chart, ChartType, Format, Formula, Workbook};

/// A workbook with a sheet for each table, which has commas between its cells. A number is a number unless it starts
/// with an apostrophe, and `^` and `<` merge a cell with the one above it or on its left.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut book = Workbook::new();
    for (name, rows) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        let rows: Vec<Vec<&str>> = rows.lines().map(|row| row.split(',').collect()).collect();
        for (cells, row) in rows.iter().zip(0..) {
            for (cell, column) in cells.iter().zip(0..).filter(|(cell, _)| !["", "^", "<"].contains(cell)) {
                let down = rows[row as usize + 1..]
                    .iter()
                    .take_while(|below| below.get(column as usize) == Some(&"^"))
                    .count();
                let across = cells[column as usize + 1..].iter().take_while(|beside| **beside == "<").count();
                if down + across > 0 {
                    sheet
                        .merge_range(row, column, row + down as u32, column + across as u16, "", &Default::default())
                        .unwrap();
                }
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(row, column, number),
                    Err(_) => sheet.write(row, column, cell.trim_start_matches('\'')),
                }
                .unwrap();
            }
        }
    }
    book.save_to_buffer().unwrap()
}

/// `Data` is to be replaced, and `Report` has a formula on it, a format and a chart.
pub fn report_workbook() -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Data").unwrap().set_tab_color("FF0000").write_column(0, 0, [1, 2, 3, 4]).unwrap();
    let mut chart = Chart::new(ChartType::Column);
    chart.add_series().set_values("Data!$A$2:$A$3");
    let sum = Formula::new("=SUM(Data!A2:A9)").set_result("9");
    let sheet = book.add_worksheet().set_name("Report").unwrap().write(0, 0, "sum").unwrap();
    sheet
        .write_with_format(1, 0, sum, &Format::new().set_num_format("0.000"))
        .unwrap()
        .insert_chart(3, 0, &chart)
        .unwrap();
    book.save_to_buffer().unwrap()
}

/// An xlsb file with a header, a text and a number. No library here writes this format.
pub fn binary_workbook() -> Vec<u8> {
    let record = |kind: u16, body: &[u8]| {
        let kind = if kind < 128 { vec![kind as u8] } else { vec![kind as u8 | 128, (kind >> 7) as u8] };
        [&kind[..], &[body.len() as u8], body].concat()
    };
    let text = |text: &str| {
        [&(text.len() as u32).to_le_bytes()[..], &text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
            .concat()
    };
    let cell = |kind, column: u8, value: &[u8]| record(kind, &[&[column, 0, 0, 0, 0, 0, 0, 0], value].concat());
    let row = |row: u8| record(0, &[&[row][..], &[0; 16]].concat());
    let bundle = record(156, &[&[0, 0, 0, 0, 1, 0, 0, 0][..], &text("rId1"), &text("Data")].concat());
    let workbook =
        [record(131, &[]), record(143, &[]), bundle, record(144, &[]), record(157, &[0; 26]), record(132, &[])]
            .concat();
    let cells = [
        row(0),
        cell(6, 0, &text("code")),
        cell(6, 1, &text("net")),
        row(1),
        cell(6, 0, &text("007")),
        cell(5, 1, &(0.1_f64 + 0.2).to_le_bytes()),
    ];
    let sheet = [
        record(129, &[]),
        record(148, &[0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]),
        record(145, &[]),
        cells.concat(),
        record(146, &[]),
        record(130, &[]),
    ]
    .concat();
    let package = "http://schemas.openxmlformats.org/package/2006";
    let link = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        let link = format!(r#"<Relationship Id="rId1" Type="{kind}" Target="{target}"/>"#);
        format!(r#"<Relationships xmlns="{package}/relationships">{link}</Relationships>"#)
    };
    let binary = r#"<Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>"#;
    zipped(&[
        ("[Content_Types].xml", format!(r#"<Types xmlns="{package}/content-types">{binary}</Types>"#).as_bytes()),
        ("_rels/.rels", link("officeDocument", "xl/workbook.bin").as_bytes()),
        ("xl/_rels/workbook.bin.rels", link("worksheet", "worksheets/sheet1.bin").as_bytes()),
        ("xl/workbook.bin", &workbook),
        ("xl/worksheets/sheet1.bin", &sheet),
    ])
}

pub const TWO_PAGES: [&str; 2] = ["BT /T 12 Tf 50 700 Td (First page) Tj ET", "BT /T 12 Tf 50 700 Td (Second) Tj ET"];

/// A PDF with a page for each content, which can draw itself as the form `F`.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    use pdf_extract::{Document, Object, Stream, dictionary};
    let mut document = Document::with_version("1.5");
    let tree = document.new_object_id();
    let page = |content: &&str| {
        let content = document.add_object(Stream::new(dictionary! {}, content.as_bytes().to_vec()));
        let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier" };
        let resources =
            dictionary! { "Font" => dictionary! { "T" => font }, "XObject" => dictionary! { "F" => content } };
        let mut page =
            dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content, "Resources" => resources };
        page.set("MediaBox", Vec::from([0, 0, 600, 800].map(Object::from)));
        Object::from(document.add_object(page))
    };
    let kids: Vec<Object> = pages.iter().map(page).collect();
    document
        .objects
        .insert(tree, dictionary! { "Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids }.into());
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    document.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn unzipped(bytes: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let files = (0..zip.len()).map(|at| {
        let (mut file, mut content) = (zip.by_index(at).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        (file.name().unwrap().into_owned(), content)
    });
    files.collect()
}

/// A zip file with its parts changed.
pub fn rezipped(bytes: &[u8], change: impl FnOnce(&mut BTreeMap<String, Vec<u8>>)) -> Vec<u8> {
    let mut parts = unzipped(bytes);
    change(&mut parts);
    zipped(&parts.iter().map(|(name, content)| (&**name, &**content)).collect::<Vec<_>>())
}

pub fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(content).unwrap();
    packed.finish().unwrap()
}
