//! LibreOffice opens what Flumen writes, and Flumen reads what it writes. These need `soffice`, so they run only with
//! `cargo test office -- --ignored`.

use std::process::Command;

use crate::round_trips::{assert_survives, changes};
use crate::support::*;

/// Converts a file of the folder into its `converted`.
fn convert(folder: &Folder, file: &str, to: &str) {
    let profile = format!("-env:UserInstallation=file://{}", folder.path("profile").display());
    let arguments = [&*profile, "--headless", "--convert-to", to, "--outdir", "converted", file];
    let output = Command::new("soffice").args(arguments).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success() && folder.path("converted").exists(), "{output:?}");
}

/// Every sheet as it is shown, in UTF-8.
const AS_SHOWN: &str = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,false,false,-1";

fn converted(folder: &Folder, file: &str) -> Vec<u8> {
    std::fs::read(folder.path("converted").join(file)).unwrap()
}

fn rows_of(folder: &Folder, file: &str) -> String {
    source_of(file, "", converted(folder, file)).rows("in")
}

const ROWS: &str = "code,name,n,net,day,at,time,flag\n\
                    007,=1+1,1234567890123,1234.55,2024-01-31,2024-01-31 10:30:00,13:05:09,true\n\
                    012,\"a <b> & é\nc\",-2,0.45,1900-03-01,2024-02-01 00:00:01,00:00:01,false";

#[test]
#[ignore = "needs LibreOffice"]
fn it_opens_a_new_workbook_and_saves_it_in_each_format() {
    let settings = "input = 'rows'; path = 'o.xlsx'; sheet = 'Rows'; formats = { net = '#,##0.0' }; totals = ['net']";
    let folder = Folder::with(&[table("rows", ROWS), node("out", "write_excel", settings)]);
    folder.run();
    convert(&folder, "o.xlsx", AS_SHOWN);
    let shown =
        ROWS.replace("1234.55", "\"1,234.6\"").replace("0.45", "0.5").replace("true", "TRUE").replace("false", "FALSE");
    assert_eq!(folder.read("converted/o-Rows.csv"), shown + "\nTotal,,,\"1,235.0\",,,,\n");
    for format in ["xlsx", "xlsm", "xls", "ods"] {
        convert(&folder, "o.xlsx", format);
        assert_eq!(rows_of(&folder, &format!("o.{format}")), ROWS, "{format}");
    }
    proptest::proptest!(seeded(100), |(changes in changes())| {
        ["o.xls", "o.ods"].into_iter().for_each(|file| assert_survives(file, &converted(&folder, file), &changes));
    });
}

#[test]
#[ignore = "needs LibreOffice"]
fn it_opens_a_workbook_of_its_own_after_a_sheet_was_replaced() {
    let out = node("out", "write_excel", "input = 'rows'; path = 'converted/o.xlsx'; sheet = 'Data'");
    let more = node("more", "write_excel", "input = 'rows'; path = 'converted/o.xlsx'; sheet = 'More'");
    let folder = Folder::with(&[table("rows", "n\n7.50"), out, more]).file("o.xlsx", report_workbook());
    convert(&folder, "o.xlsx", "xlsx");
    folder.run();
    convert(&folder, "converted/o.xlsx", AS_SHOWN);
    assert_eq!(["Data", "More"].map(|sheet| folder.read(&format!("converted/o-{sheet}.csv"))), ["n\n7.50\n"; 2]);
    assert!(folder.read("converted/o-Report.csv").starts_with("sum\n"));
}

#[test]
#[ignore = "needs LibreOffice"]
fn its_merged_cells_and_its_documents_are_read() {
    let sheet = "Budget 2024,<,<\n\nRegion,Q1,<\n^,Jan,Feb\nNorth,1,2\n^,3,4\nTotal,4,6";
    let folder = Folder::new().file("b.xlsx", workbook(&[("Plan", sheet)])).file("b.xlsb", binary_workbook());
    for format in ["xls", "ods"] {
        convert(&folder, "b.xlsx", format);
        assert_eq!(rows_of(&folder, &format!("b.{format}")), "Region,Q1 Jan,Q1 Feb\nNorth,1,2\nNorth,3,4", "{format}");
    }
    // This shows that the binary workbook of the other tests is a real one.
    convert(&folder, "b.xlsb", "xlsx");
    assert_eq!(rows_of(&folder, "b.xlsx"), "code,net\n007,0.3");
    folder.write("d.txt", "\u{feff}Dear Müller\nthank you");
    for format in ["pdf", "docx", "odt"] {
        convert(&folder, "d.txt", format);
        assert_eq!(
            rows_of(&folder, &format!("d.{format}")),
            format!("text,file\n\"Dear Müller\nthank you\",d.{format}")
        );
    }
}
