//! Reading and writing Excel.

use rust_xlsxwriter::{Format, Formula, Table, TableColumn, Workbook, Worksheet, XlsxError};

use crate::support::*;

fn book(fill: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut book = Workbook::new();
    fill(book.add_worksheet()).unwrap();
    book.save_to_buffer().unwrap()
}

fn one_cell(number: f64, code: &str) -> Vec<u8> {
    book(|sheet| sheet.write(0, 0, "x")?.write_with_format(1, 0, number, &Format::new().set_num_format(code)))
}

fn edited(book: &[u8], part: &str, old: &str, new: &str) -> Vec<u8> {
    rezipped(book, |parts| {
        let text = String::from_utf8(parts[part].clone()).unwrap();
        assert_mentions(&text, &[old]);
        parts.insert(part.to_owned(), text.replace(old, new).into());
    })
}

fn part(folder: &Folder, name: &str) -> String {
    String::from_utf8(unzipped(&std::fs::read(folder.path("o.xlsx")).unwrap())[name].clone()).unwrap()
}

#[test]
fn a_report_gives_its_table() {
    let sheet = ",Budget 2024,<,<,<\n\n,Region,Shop,Q1,<\n,^,^,Jan,Feb\n,North,a,1,2\n,^,b,3,4\n\n,South,c,5,<\n,Total,<,9,6\n\n,Source: finance";
    let folder = source_of("in.xlsx", "line_column = 'row'; title_column = 'title'", workbook(&[("Plan", sheet)]));
    let rows = "Region,Shop,Q1 Jan,Q1 Feb,title,row\nNorth,a,1,2,Budget 2024,5\nNorth,b,3,4,Budget 2024,6\nSouth,c,5,,Budget 2024,8";
    assert_eq!(folder.rows("in"), rows);
    assert_mentions(
        &folder.said("in"),
        &["1 row above the table", "2 rows below the table", "1 empty row", "Filled in 1 row", "header of 2 rows"],
    );
}

#[test]
fn a_cell_has_the_value_that_excel_shows() {
    for (number, code, shown, kind) in [
        (0.1 + 0.2, "General", "0.3", "decimal(18,1)"),
        (19.9, "#,##0.00", "19.90", "decimal(18,2)"),
        (1.2345, "0.0", "1.2345", "decimal(18,4)"),
        (0.25, "0.00%", "0.25", "decimal(18,2)"),
        (123.0, "00000", "00123", "text"),
        (123.0, "00\\-000", "00123", "text"),
        (1234567890123456789.0, "0", "1234567890123460000", "integer"),
        (1e-20 / 3.0, "General", "3.33333333333333e-21", "float"),
        (45322.0, "dd.mm.yyyy", "2024-01-31", "date"),
        (45322.4375000001, "dd.mm.yyyy", "2024-01-31 10:30:00", "datetime"),
        (5.0, "dd.mm.yyyy", "1900-01-05", "date"),
        (0.5, "hh:mm", "12:00:00", "time"),
        (1.0625, "[h]:mm", "25:30:00", "text"),
    ] {
        let folder = source_of("in.xlsx", "", one_cell(number, code));
        assert_eq!((folder.rows("in"), &*folder.types("in")), (format!("x\n{shown}"), kind));
    }
    let from_1904 =
        edited(&one_cell(43860.0, "dd.mm.yyyy"), "xl/workbook.xml", "<workbookPr ", "<workbookPr date1904=\"1\" ");
    assert_eq!(source_of("in.xlsx", "", &from_1904).rows("in"), "x\n2024-01-31");
    let folder = writing("x\n2024-01-31", "").file("o.xlsx", from_1904);
    folder.run();
    assert_mentions(&part(&folder, "xl/worksheets/sheet1.xml"), &["<v>43860</v>"]);
}

#[test]
fn text_stays_text_and_a_mixed_column_widens() {
    let folder = source_of(
        "in.xlsx",
        "",
        workbook(&[("S", "code,day,mixed,gaps\n'12,2024-01-31,1.5,1\n'34,2024-02-01,word,N/A")]),
    );
    assert_eq!(folder.types("in"), "text text text integer");
    assert_eq!(folder.rows("in"), "code,day,mixed,gaps\n12,2024-01-31,1.5,1\n34,2024-02-01,word,");
    assert_mentions(&folder.said("in"), &["\"day\" stays text: \"2024-01-31\" is saved as text", "pin it"]);
}

#[test]
fn a_formula_gives_its_result_and_an_error_is_a_row_error() {
    let results = ["6", "#DIV/0!", "#N/A", "4711"].map(|result| Formula::new("=2*3").set_result(result));
    let formulas =
        book(|sheet| sheet.write_row(0, 0, ["id", "x"])?.write_column(1, 0, [1, 2, 3, 4])?.write_column(1, 1, results));
    let formulas = edited(&formulas, "xl/worksheets/sheet1.xml", "<v>4711</v>", "<v></v>");
    assert_mentions(
        &source_of("in.xlsx", "", &formulas).failure(),
        &["in.xlsx, sheet \"Sheet1\", row 3, column \"x\": the cell shows #DIV/0!"],
    );
    let folder = source_of("in.xlsx", "on_error = 'redirect'", &formulas);
    assert_eq!((&*folder.rows("in"), &*folder.types("in")), ("id,x\n1,6", "integer integer"));
    assert_mentions(
        &folder.rows("in.errors"),
        &["in.xlsx,4,\"3,#N/A\"", "in.xlsx,5,\"4,\"", "a formula but no result"],
    );
}

#[test]
fn sheets_and_areas_are_chosen_by_name() {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Empty").unwrap();
    for (name, value) in [("Jan", 1), ("Hidden", 9), ("Feb 24", 2)] {
        let sheet = book.add_worksheet().set_name(name).unwrap().set_hidden(name == "Hidden");
        sheet.write(0, 0, "n").unwrap().write(1, 0, value).unwrap();
    }
    let columns = [TableColumn::new().set_header("k").set_total_label("All"), TableColumn::new().set_header("v")];
    let sheet = book.add_worksheet().set_name("Other").unwrap().set_hidden(true).write(0, 0, "beside").unwrap();
    sheet.add_table(2, 1, 4, 2, &Table::new().set_name("Rates").set_total_row(true).set_columns(&columns)).unwrap();
    sheet.write(3, 1, "a").unwrap().write(3, 2, 5).unwrap();
    book.define_name("Second", "='Feb 24'!$A$1:$A$2").unwrap();
    let bytes = book.save_to_buffer().unwrap();
    let read = |settings: &str| source_of("in.xlsx", settings, &bytes);
    for (settings, rows) in [
        ("", "n\n1"),
        ("sheet = 3", "n\n9"),
        ("sheet = ['feb 24', 'Jan']", "n\n2\n1"),
        ("sheet = '*'; sheet_name_column = 's'", "n,s\n1,Jan\n2,Feb 24"),
        ("sheet = 'Feb*'", "n\n2"),
        ("range = 'rates'", "k,v\na,5"),
        ("range = 'Second'", "n\n2"),
        ("range = 'Other!B3:C4'", "k,v\na,5"),
    ] {
        assert_eq!(read(settings).rows("in"), rows, "{settings}");
    }
    assert_mentions(&read("").problems(), &["\"Jan\", which may be a cover", "\"Feb 24\"", "set sheet"]);
    let first_of_two = |name| source_of("in.xlsx", "", workbook(&[(name, "a,b\n1,2"), ("Other", "n\n1")])).said("in");
    assert_mentions(&first_of_two("Data"), &["note", "Read the first sheet, and not \"Other\""]);
    assert_mentions(&first_of_two("Read me first"), &["warning", "may be a cover"]);
    assert_mentions(&read("sheet = 'Jann'").problems(), &["no sheet \"Jann\". Did you mean \"Jan\"?"]);
    assert_mentions(&read("range = 'Ratse'").problems(), &["no table or range", "Did you mean \"Rates\"?"]);
}

#[test]
fn a_workbook_is_known_by_its_content() {
    assert_eq!(source_of("in.xlsb", "", binary_workbook()).rows("in"), "code,net\n007,0.3");
    assert_eq!(source_of("in.xls", "", workbook(&[("S", "n\n1")])).rows("in"), "n\n1");
    assert_mentions(&source_of("in.xls", "", "a\tb\n").problems(), &["not a workbook", "read_csv"]);
    assert_mentions(&source_of("in.xls", "", "<html>").problems(), &["web page"]);
    assert_mentions(&source_of("in.csv", "", workbook(&[("S", "n")])).problems(), &["read_excel"]);
}

fn writing(rows: &str, settings: &str) -> Folder {
    Folder::with(&[
        table("rows", rows),
        node("out", "write_excel", &format!("input = 'rows'; path = 'o.xlsx'; {settings}")),
    ])
}

#[test]
fn cells_are_typed_and_text_is_never_a_formula() {
    let folder = writing("a rather long name,net,day,flag\n=1+1,19.90,2024-01-31,true", "totals = ['net']");
    folder.run();
    let sheet = part(&folder, "xl/worksheets/sheet1.xml");
    assert_mentions(
        &sheet,
        &[
            "state=\"frozen\"",
            "width=\"21\"",
            ">=1+1</t>",
            "<v>19.90</v>",
            "<v>45322</v>",
            "t=\"b\"",
            "<f>SUM(B2:B2)</f><v>19.90</v>",
        ],
    );
    assert_eq!(sheet.matches("<f>").count(), 1);
}

#[test]
fn what_excel_cannot_hold_is_text_or_an_error() {
    let folder =
        writing("n,day,at\n1234567890123456,1899-12-31,2024-01-31 10:00:00.000001\n1,2024-01-31,", "totals = ['n']");
    assert_mentions(&shown(&folder.run().messages), &["4 values went in as text"]);
    let sheet = part(&folder, "xl/worksheets/sheet1.xml");
    assert_mentions(&sheet, &[">1234567890123456</t>", ">1899-12-31</t>", "00.000001</t>", ">1234567890123457</t>"]);
    assert_mentions(
        &writing(&format!("a\nx\n{}", "y".repeat(32_768)), "").failure(),
        &["row 3", "column \"a\"", "32,767"],
    );
    assert_mentions(&writing("a", "sheet = 'a/b'").problems(), &["cannot hold"]);
    assert_mentions(&writing("a", "formats.a = '\"0'").problems(), &["not a number format"]);
}

#[test]
fn large_files_do_not_fit_on_a_sheet() {
    let many = node("rows", "number_range", "from = 1; to = 1048576");
    let folder = Folder::with(&[many, node("out", "write_excel", "input = 'rows'; path = 'o.xlsx'")]);
    assert_mentions(&folder.failure(), &["1,048,577 rows", "1,048,576"]);
    assert_eq!(folder.names(), [PACKAGE]);
}

#[test]
fn in_an_existing_workbook_only_its_own_sheets_change() {
    let second = node("more", "write_excel", "input = 'rows'; path = 'o.xlsx'; sheet = 'New & more'");
    let folder = Folder::with(&[
        table("rows", "n\n7.50"),
        node("out", "write_excel", "input = 'rows'; path = 'o.xlsx'; sheet = 'data'"),
        second,
    ]);
    let original = report_workbook();
    let folder = folder.file("o.xlsx", &original);
    assert_mentions(&shown(&folder.run().messages), &["out of date"]);
    let written = std::fs::read(folder.path("o.xlsx")).unwrap();
    let (old, new) = (unzipped(&original), unzipped(&written));
    let changed: Vec<&String> = old.keys().filter(|name| old[*name] != new[*name]).collect();
    assert_eq!(
        changed,
        [
            "[Content_Types].xml",
            "xl/_rels/workbook.xml.rels",
            "xl/styles.xml",
            "xl/workbook.xml",
            "xl/worksheets/sheet1.xml"
        ]
    );
    assert_mentions(&part(&folder, "xl/worksheets/sheet1.xml"), &["tabColor"]);
    let rows = |sheet: &str| source_of("in.xlsx", &format!("sheet = '{sheet}'"), &written).rows("in");
    assert_eq!(["Data", "Report", "New & more"].map(rows), ["n\n7.50", "sum\n9.000", "n\n7.50"]);
    folder.run();
    assert_eq!(part(&folder, "xl/styles.xml").as_bytes(), new["xl/styles.xml"]);
}

#[test]
fn a_workbook_that_cannot_be_kept_intact_is_refused() {
    for (content, settings, words) in [
        (report_workbook(), "sheet = 'Report'", "has a chart or a picture, which would be lost"),
        (book(|sheet| sheet.add_table(0, 0, 2, 1, &Table::new())), "", "has a table"),
        (book(|sheet| sheet.write(2, 2, Formula::new("=SUM(A3:B3)"))), "", "has formulas"),
        (book(|sheet| Ok(sheet.protect())), "", "has protection"),
        (b"a,b\n".to_vec(), "", "cannot be kept intact"),
        (binary_workbook(), "", "cannot be kept intact"),
    ] {
        let folder = writing("n\n1", settings).file("o.xlsx", &content);
        assert_mentions(&folder.failure(), &[words]);
        assert!(std::fs::read(folder.path("o.xlsx")).unwrap() == content && folder.names().len() == 2);
    }
    let twice = ["a", "b"].map(|name| node(name, "write_excel", "input = 'rows'; path = 'o.xlsx'"));
    assert_mentions(&Folder::with(&[table("rows", "n"), twice.concat()]).problems(), &["Choose another sheet"]);
}

#[test]
fn its_own_totals_are_replaced_and_formulas_on_a_named_range_are_called_stale() {
    let mut book = Workbook::new();
    book.add_worksheet();
    book.add_worksheet().write(0, 0, Formula::new("=SUM(amounts)")).unwrap();
    book.define_name("amounts", "=Sheet1!$A$2:$A$9").unwrap();
    let folder = writing("n\n1\n2", "totals = ['n']").file("o.xlsx", book.save_to_buffer().unwrap());
    folder.run();
    assert_mentions(&shown(&folder.run().messages), &["out of date"]);
}

#[test]
fn no_rows_make_no_sheet_in_a_workbook_that_has_some() {
    let folder = writing("k", "sheet_by = 'k'").file("o.xlsx", workbook(&[("Sheet1", "n\n1")]));
    folder.run();
    assert_eq!(source_of("in.xlsx", "", std::fs::read(folder.path("o.xlsx")).unwrap()).rows("in"), "n\n1");
}

#[test]
fn a_word_in_a_number_format_needs_quotes() {
    assert_mentions(&writing("n\n1", "formats.n = '0.00 EUR'").problems(), &["in quotes"]);
    for code in [r#"0.00 "EUR""#, "0.0E+00", "[Red]0_)", "General", "dd.mm.yyyy hh:mm:ss.000"] {
        assert_eq!(writing("n\n1", &format!("formats.n = '{code}'")).problems(), "", "{code}");
    }
}

#[test]
fn a_header_can_have_three_rows() {
    let sheet = "Dept,Sales,<,<,<\n^,Q1,<,Q2,<\n^,Plan,Act,Plan,Act\nNorth,1,2,3,4\nSouth,5,6,7,8";
    let rows = source_of("in.xlsx", "", workbook(&[("S", sheet)])).rows("in");
    assert_eq!(rows, "Dept,Sales Q1 Plan,Sales Q1 Act,Sales Q2 Plan,Sales Q2 Act\nNorth,1,2,3,4\nSouth,5,6,7,8");
}

#[test]
fn large_files_that_are_one_far_cell_are_refused() {
    let far = book(|sheet| sheet.write_column(0, 0, ["n", "x"])?.write(99_999, 16_383, "stray"));
    assert_mentions(&source_of("in.xlsx", "", &far).problems(), &["XFD100000", "Set range"]);
    assert_eq!(source_of("in.xlsx", "range = 'A1:A9'", &far).rows("in"), "n\nx");
}
