//! What shows only in a file of several chunks and more rows than a sample.

use flumen::engine::{Control, Session};

use crate::support::*;

const ROWS: usize = 60_000;

/// About 5 MB, in which each row takes two lines.
fn file(value: impl Fn(usize) -> String) -> String {
    let rows: String = (1..=ROWS).map(|row| format!("{row},{},\"{}\n,\"\"\"\n", value(row), "x".repeat(70))).collect();
    format!("id,value,note\n{rows}")
}

fn ending_in(last: &str) -> String {
    file(|row| if row == ROWS { last.to_owned() } else { "1".to_owned() })
}

fn source(settings: &str) -> String {
    node("in", "read_csv", &format!("path = 'in.csv'; {settings}"))
}

#[test]
fn the_last_row_widens_a_type_and_the_file_comes_back_unchanged() {
    for last in ["0.5", "007", "word"] {
        let folder = Folder::with(&[source(""), node("out", "write_csv", "input = 'in'; path = 'out.csv'")])
            .file("in.csv", ending_in(last));
        assert_eq!(folder.run().rows("out"), Some(ROWS as u64));
        assert!(folder.read("out.csv") == folder.read("in.csv"));
    }
}

#[test]
fn the_last_row_of_a_sheet_widens_a_type_too() {
    let rows: String = (1..20_000).map(|row| format!("{row},1,1,1\n")).collect();
    let folder = source_of("in.xlsx", "", workbook(&[("Rows", &format!("id,a,b,c\n{rows}20000,word,0.5,'007"))]));
    assert_eq!(folder.types("in"), "integer text decimal(18,1) text");
    assert!(folder.rows("in") == format!("id,a,b,c\n{rows}20000,word,0.5,007"));
}

#[test]
fn the_totals_of_a_large_file_are_checked_against_all_its_rows() {
    let folder = Folder::with(&[source("")]).file("in.csv", ending_in("1") + "Total,60000,\n\nSource: the ledger\n");
    assert_eq!((folder.run().rows("in"), &*folder.types("in")), (Some(ROWS as u64), "integer integer text"));
    folder.write("in.csv", ending_in("2") + "Total,60000,\n");
    assert_eq!(folder.run().rows("in"), Some(ROWS as u64 + 1));
}

#[test]
fn a_provisional_type_gives_a_warning_and_the_run_decides() {
    let upper =
        node("upper", "derived_column", "input = 'in'; columns = [{ name = 'value', expression = 'UPPER(value)' }]");
    let folder = Folder::with(&[source(""), upper]).file("in.csv", ending_in("word"));
    assert_mentions(&folder.problems(), &["warning", "guessed from the first rows"]);
    assert_mentions(&shown(&folder.run().messages), &["note", "\"word\" is unlike the values above it"]);
    assert_eq!(folder.flumen(&["preview", PACKAGE, "upper"]).code, 0);
    folder.write("in.csv", ending_in("2"));
    assert_mentions(&folder.failure(), &["error", "needs text here"]);
}

#[test]
fn a_sample_says_so_and_takes_the_settled_types_once_they_are_known() {
    let (folder, session) = (Folder::with(&[source("")]).file("in.csv", ending_in("0.5")), Session::default());
    let preview = |sample| {
        let preview = folder.preview_in(&session, "in", sample, &Control::default()).unwrap();
        (preview.total_rows, preview.sampled, preview.table.schema.get("value").unwrap().kind.to_string())
    };
    assert_eq!(preview(Some(100)), (100, true, "integer".to_owned()));
    assert_eq!(preview(None), (ROWS as u64, false, "decimal(18,1)".to_owned()));
    assert_eq!(preview(Some(100)), (100, true, "decimal(18,1)".to_owned()));
    assert_mentions(&folder.flumen(&["preview", PACKAGE, "in"]).err, &["This is a sample", "--all"]);
}

#[test]
fn the_first_bad_row_is_the_one_reported() {
    let content = |bad: &'static str| file(move |row| if row >= 23_000 { bad } else { "1" }.to_owned());
    let pinned = Folder::with(&[source("types.value = 'integer'")]).file("in.csv", content("x"));
    assert_mentions(&pinned.failure(), &["line 46000,"]);
    let ratio = node("ratio", "derived_column", "input = 'in'; columns = [{ name = 'q', expression = 'id % value' }]");
    assert_mentions(&Folder::with(&[source(""), ratio]).file("in.csv", content("0")).failure(), &["Row 23,000,"]);
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let folder = Folder::with(&[source("")]).file("in.csv", format!("a\n{}\nb\n", "x".repeat(65 << 20)));
    assert_mentions(&folder.problems(), &["line 2", "64 MB"]);
}

#[test]
fn a_run_that_is_stopped_midway_leaves_nothing() {
    use std::io::Write;
    use std::process::Stdio;
    // The first stage writes a draft; the second has far too many rows to end by itself.
    let folder = Folder::with(&[
        table("few", "n\n1"),
        node("first", "write_csv", "input = 'few'; path = 'out.csv'"),
        source("after = ['first']"),
        node("all_pairs", "join", "left = 'in'; right = 'in'; on = ['value']"),
    ])
    .file("in.csv", ending_in("1"));
    let mut child =
        folder.command(&["run", "--attached", PACKAGE]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "{}", serde_json::json!([folder.read(PACKAGE), {}])).unwrap();
    while folder.names().len() == 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let output = child.wait_with_output().unwrap();
    assert_mentions(String::from_utf8_lossy(&output.stdout).lines().last().unwrap(), &["\"status\":\"stopped\""]);
    assert_eq!(folder.names(), ["in.csv", PACKAGE]);
}

#[test]
fn a_sample_reads_only_the_start_of_a_file_in_any_text_format() {
    let lines = |line: fn(usize) -> String| (1..=ROWS).map(line).collect::<String>();
    let object = |row| format!("{{\"id\": {row}, \"note\": \"{row:090}x\"}}\n");
    let element = |row| format!("<row><id>{row}</id><note>{row:090}x</note></row>\n");
    let csv = format!("id,note\n{}0.5,x\n", lines(|row| format!("{row},{row:090}x\n")));
    let files = [
        ("in.csv.gz", gzipped(csv.as_bytes())),
        ("in.csv", [0xFF, 0xFE].into_iter().chain(csv.encode_utf16().flat_map(u16::to_le_bytes)).collect()),
        ("in.jsonl", (lines(object) + "{\"id\": 0.5}").into()),
        ("in.json", format!("{{\"rows\": [{}{{\"id\": 0.5}}]}}", lines(object).replace('\n', ",\n")).into()),
        ("in.xml", format!("<rows>{}<row><id>0.5</id></row></rows>", lines(element)).into()),
    ];
    for (name, content) in files {
        let (folder, session) = (source_of(name, "", content), Session::default());
        let preview = |sample| {
            let preview = folder.preview_in(&session, "in", sample, &Control::default()).unwrap();
            (preview.total_rows, preview.sampled, preview.table.schema.get("id").unwrap().kind.to_string())
        };
        assert_eq!(preview(Some(100)), (100, true, "integer".to_owned()), "{name}");
        assert_eq!(preview(Some(ROWS - 5)).0, ROWS as u64 - 5, "{name}");
        assert_eq!(preview(None), (ROWS as u64 + 1, false, "decimal(18,1)".to_owned()), "{name}");
    }
}

#[test]
fn a_field_that_only_late_rows_have_can_be_used() {
    let rows: String = (1..=ROWS).map(|row| format!("{{\"id\": {row}, \"note\": \"{row:090}x\"}}\n")).collect();
    let folder = source_of("in.jsonl", "", rows + "{\"id\": 0, \"late\": 7}");
    folder.write(PACKAGE, folder.read(PACKAGE) + &*node("kept", "filter", "input = 'in'; condition = 'late = 7'"));
    assert_eq!((folder.flumen(&["check", PACKAGE]).code, folder.flumen(&["preview", PACKAGE, "kept"]).code), (0, 0));
    assert_eq!(folder.run().rows("kept"), Some(1));
}

#[test]
fn a_sample_says_that_a_later_list_could_be_the_rows() {
    let list = |field: &str, count| vec![format!("{{\"{field}\": \"{}\"}}", "x".repeat(60)); count].join(",");
    let folder = source_of("in.json", "", format!("{{\"a\": [{}], \"b\": [{}]}}", list("a", 30_000), list("b", ROWS)));
    assert_mentions(&folder.flumen(&["preview", PACKAGE, "in"]).err, &["the rows seem to be \"a\"", "set rows"]);
    assert!(!shown(&folder.run().messages).contains("seem"));
}

#[test]
fn a_sample_has_all_its_rows_though_each_takes_several_lines() {
    let folder = Folder::with(&[source("")]).file("in.csv", ending_in("1"));
    let preview = folder.preview_in(&Session::default(), "in", Some(25_000), &Control::default()).unwrap();
    assert_eq!((preview.total_rows, preview.sampled), (25_000, true));
}
