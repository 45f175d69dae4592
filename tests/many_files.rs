//! Several files as one source, one file for each value, and columns whose spelling changes.

use flumen::engine::{Control, Session};

use crate::support::*;

fn reading(path: &str, settings: &str) -> String {
    node("in", "read_csv", &format!("path = {path}; file_name_column = 'file'; {settings}"))
}

fn months(parts: &[String]) -> Folder {
    let folder = Folder::with(parts).file("in/b.CSV", "N ;shop\n2,5;south\n").file("in/a.csv", "shop,n\nnorth,1\n");
    folder
        .file("in/~$a.csv", "lock")
        .file("in/.~lock.a.csv#", "lock")
        .file("in/notes.pdf", "%PDF-")
        .file("in/old/c.csv", "shop,n\neast,3\n")
}

#[test]
fn a_folder_a_pattern_and_a_list_are_one_table() {
    for path in ["'in'", "'in/'", "'in/*.csv'", "'i?/[ab].*'", "['in/a.csv', 'in/b*', 'in/*.csv']"] {
        assert_eq!(
            months(&[reading(path, "")]).rows("in").replace("in/", ""),
            "shop,n,file\nnorth,1,a.csv\nsouth,2.5,b.CSV",
            "{path}"
        );
    }
    assert_mentions(&months(&[reading("'in'", "")]).said("in"), &["Passed over 1 file of another format: notes.pdf"]);
    assert_mentions(&months(&[reading("'in/**/*.csv'", "")]).rows("in"), &["east,3,old/c.csv"]);
}

#[test]
fn a_name_that_exists_is_no_pattern() {
    let folder = Folder::with(&[reading("'[old]/a[1].csv'", ""), node("all", "read_csv", "path = '[old]/*.csv'")]);
    let folder = folder.file("[old]/a[1].csv", "n\n1\n").file("[old]/a1.csv", "n\n2\n");
    assert_eq!((&*folder.rows("in"), &*folder.rows("all")), ("n,file\n1,a[1].csv", "n\n2\n1"));
}

#[test]
fn no_file_or_one_with_other_columns_stops_the_run_and_is_named() {
    assert_mentions(&months(&[reading("'in/*.tsv'", "")]).failure(), &["in/*.tsv", "no file fits"]);
    assert_mentions(&months(&[reading("['in/a.csv', 'in/z.csv']", "")]).failure(), &["in/z.csv", "no such file"]);
    let folder = months(&[reading("'in'", "")]).file("in/c.csv", "shop,sold\nwest,1\n");
    assert_mentions(
        &folder.failure(),
        &["in/c.csv has other columns than in/a.csv", "has \"sold\" too, and lacks \"n\"", "on_column_mismatch"],
    );
    let folder = months(&[reading("'in/*.tsv'", "on_no_files = 'allow'; types = { n = 'integer' }")]);
    assert_eq!((&*folder.rows("in"), &*folder.types("in")), ("n,file", "integer text"));
}

#[test]
fn a_type_holds_for_all_files() {
    let rows = |first: &str, second: &str| {
        let folder = Folder::with(&[node("in", "read_csv", "path = '*.csv'")]);
        folder
            .file("a.csv", format!("k;x\na;{first}\n"))
            .file("b.csv", format!("k;x\nb;{second}\n"))
            .rows("in")
            .replace('\n', " ")
    };
    assert_eq!(rows("1.50", "007"), "k,x a,1.50 b,007");
    assert_eq!(rows("01/02/2024", "13/02/2024"), "k,x a,2024-02-01 b,2024-02-13");
    assert_eq!(rows("13/02/2024", "02/14/2024"), "k,x a,2024-02-13 b,2024-02-14");
    assert_eq!(rows("1.234", "0,5"), "k,x a,1234 b,0.5");
    assert_eq!(rows("", "NA"), "k,x a, b,NA");
}

#[test]
fn a_file_from_elsewhere_does_not_settle_anothers_spelling() {
    let folder = Folder::with(&[node("in", "read_csv", "path = 'in'")])
        .file("in/a.csv", "day,n\n01/02/2024,1.234\n")
        .file("in/b.csv", "day;n\n13.01.2024;2,5\n")
        .file("in/old/c.csv", "day,n\n");
    assert_eq!(folder.rows("in"), "day,n\n01/02/2024,1.234\n13.01.2024,\"2,5\"");
    assert_mentions(&folder.said("in"), &["date_order", "decimal_mark", "the folder old", "in/**/*.csv"]);
}

#[test]
fn no_value_names_the_file_that_it_is_read_from() {
    let split = |path: &str| node("out", "write_csv", &format!("input = 'in'; path = '{path}'; split_by = 'k'"));
    let folder =
        |path| Folder::with(&[node("in", "read_csv", "path = 'b.csv'"), split(path)]).file("b.csv", "k\na\nA\nb\n");
    assert_mentions(&folder("{}.csv").failure(), &["Cannot write b.csv", "read from it"]);
    assert_mentions(&folder("{}/{}.csv").problems(), &["only one place"]);
    assert_mentions(&shown(&folder("o/{}.csv").run().messages), &["1 file got a number"]);
}

#[test]
fn rows_are_appended_only_to_a_file_that_is_like_them() {
    let folder = |content: &[u8]| {
        Folder::with(&[
            table("rows", "name,n\nJörg,3"),
            node("out", "write_csv", "input = 'rows'; path = 'o.csv'; append = true"),
        ])
        .file("o.csv", content)
    };
    assert_mentions(&folder(b"id,name,n\n1,a,2\n").failure(), &["other columns"]);
    assert_mentions(&folder(b"name,n\nM\xfcller,2\n").failure(), &["not UTF-8", "encoding"]);
    assert_mentions(&folder(b"\xff\xfen\0").failure(), &["not UTF-8", "encoding"]);
    let marked = folder("\u{feff}name,n\na,2".as_bytes());
    marked.run();
    assert_eq!(marked.read("o.csv"), "\u{feff}name,n\na,2\nJörg,3\n");
}

#[test]
fn a_bad_row_names_its_own_file() {
    let folder = months(&[reading("'in'", "types.n = 'integer'; on_error = 'redirect'")]);
    assert_mentions(&folder.rows("in.errors"), &["in/b.CSV,2,\"2,5;south\""]);
}

#[test]
fn a_preview_sees_a_new_file_and_says_when_it_has_left_some_out() {
    let (folder, session) = (months(&[reading("'in'", "")]), Session::default());
    let preview = |sample| {
        folder.preview_in(&session, "in", Some(sample), &Control::default()).map(|rows| (rows.total_rows, rows.sampled))
    };
    assert_eq!([preview(1), preview(2)], [Ok((1, true)), Ok((2, false))]);
    folder.write("in/c.csv", "shop,n\nwest,4\n");
    assert_eq!([preview(2), preview(5)], [Ok((2, true)), Ok((3, false))]);
}

#[test]
fn a_package_does_not_read_its_own_results_unless_it_comes_after_them() {
    let folder = months(&[
        reading("'in'", ""),
        node("out", "write_csv", "input = 'in'; path = 'in/all.csv'; split_by = 'shop'"),
    ]);
    folder.run();
    assert_mentions(
        &shown(&folder.run().messages),
        &["Passed over 2 files that this package writes: all_north.csv, all_south.csv"],
    );
    let split = node("out", "write_csv", "input = 'rows'; path = 'parts/{}.csv'; split_by = 'k'");
    let folder = Folder::with(&[table("rows", "k\nb\na"), split, reading("'parts'", "after = ['out']")])
        .file("parts/stale.csv", "k\nz\n");
    assert_eq!(folder.rows("in"), "k,file\na,a.csv\nb,b.csv");
}

#[test]
fn every_value_gets_a_file_of_its_own_inside_the_folder() {
    let long = "é".repeat(300);
    let values = [
        "North",
        "north",
        "../up",
        "/etc/x",
        "..",
        "a\\b:c",
        "CON",
        "NULL",
        "",
        "\"\"",
        " x.",
        "p.flumen",
        &long,
        &format!("{long}2"),
    ];
    let split = node("out", "write_csv", "input = 'rows'; path = 'out/{k}'; split_by = 'k'");
    let folder = Folder::with(&[table("rows", &format!("k,n\n{},1\nNorth,2", values.join(",1\n"))), split]);
    let files = folder.run().files;
    let names: Vec<&str> = files.iter().map(|file| file.path.strip_prefix("out/").unwrap()).collect();
    let wanted = "North north_2 %2E.%2Fup %2Fetc%2Fx %2E%2E a%5Cb%3Ac %43ON NULL NULL_2 (empty) %20x%2E p%2Eflumen";
    assert_eq!(names[..12].join(" "), wanted);
    assert_eq!(folder.names(), ["out", PACKAGE]);
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), values.len());
    assert_eq!((&*folder.read("out/North"), files[0].rows, files[1].rows), ("k,n\nNorth,1\nNorth,2\n", 2, 1));
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_a_value_out_of_the_folder() {
    let split = node("out", "write_csv", "input = 'rows'; path = 'out/{}.csv'; split_by = 'k'");
    let folder = Folder::with(&[table("rows", "k\nfine\nlinked"), split]).file("kept.csv", "old").file("out/other", "");
    std::os::unix::fs::symlink("../kept.csv", folder.path("out/linked.csv")).unwrap();
    assert_mentions(&folder.failure(), &["linked.csv", "not inside the folder"]);
    assert!(folder.read("kept.csv") == "old" && !folder.path("out/fine.csv").exists());
}

#[test]
fn a_named_column_is_found_in_another_letter_case_or_with_spaces() {
    let made = "[{ name = 'Note', expression = 'amount * 2' }, { name = 'more', expression = 'Note + qty' }]";
    let sums = "[{ operation = 'sum', column = 'more' }, { operation = 'sum', column = 'rate' }]";
    let folder = Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'; types = { id = 'text' }"),
        node("rates", "read_csv", "path = 'rates.csv'"),
        node("net", "derived_column", &format!("input = 'in'; columns = {made}")),
        node("joined", "join", "left = 'net'; right = 'rates'; on = ['city']"),
        node("sums", "aggregate", &format!("input = 'joined'; group_by = ['id', 'note']; columns = {sums}")),
    ]);
    let folder =
        folder.file("in.csv", "ID, Amount ,QTY,City,note\n7,10,1,Graz,x\n").file("rates.csv", "CITY ,Rate\nGraz,3\n");
    assert_eq!(folder.rows("sums"), "id,note,sum_more,sum_rate\n7,x,21,3");
    assert_mentions(
        &shown(&folder.run().messages),
        &["\" Amount \" is taken for \"amount\"", "\"ID\" is taken for \"id\""],
    );
    folder.write("in.csv", "ID,Amount,AMOUNT,qty,city,note\n7,10,11,1,Graz,x\n");
    assert_mentions(&folder.problems(), &["There is no column \"amount\""]);
}

#[test]
fn every_kind_finds_its_columns_in_capitals() {
    let kinds =
        flumen::nodes::catalogue().iter().filter(|kind| !kind.inputs.is_empty() && !NEED_PROGRAMS.contains(&kind.name));
    let mut faults = Vec::new();
    for (kind, example) in kinds.flat_map(|kind| kind.examples.iter().map(move |example| (kind, example))) {
        // A pattern names no column.
        if example.settings.contains("prefix") || example.settings.contains("pattern") {
            continue;
        }
        let (mut package, folder) = (kind.example_package(example), Folder::new());
        for (rows, at) in example.given.iter().zip(1..).filter(|(rows, _)| !rows.is_empty()) {
            let (header, body) = rows.split_once('\n').unwrap_or((rows, ""));
            folder.write(&format!("{at}.csv"), format!("{}\n{body}\n", header.to_uppercase()));
            let source =
                format!("kind = 'read_csv'\npath = '{at}.csv'\nheader = true\nskip_lines = 0\nkeep_all_rows = true");
            package = package.replacen(&format!("kind = \"table\"\ndata = '''\n{rows}\n'''"), &source, 1);
        }
        let folder = folder.file(PACKAGE, package);
        for (output, rows) in example.gives {
            let got =
                folder.preview(&flumen::cli::manual::example_port(output)).map(|got| csv(&got.table).to_lowercase());
            faults.extend((got != Ok(rows.to_lowercase())).then(|| format!("{}: {got:?}", kind.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_union_of_files_has_one_column_for_both_spellings() {
    let sources = ["a", "b"].map(|name| node(name, "read_csv", &format!("path = '{name}.csv'"))).concat();
    let folder = Folder::with(&[sources, node("all", "union_all", "inputs = ['a', 'b']")]);
    assert_eq!(folder.file("a.csv", "net\n1\n").file("b.csv", "NET \n2\n").rows("all"), "net\n1\n2");
}

#[test]
fn an_empty_column_without_a_name_stays_if_the_package_names_it() {
    let folder = Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'"),
        node("it", "filter", "input = 'in'; condition = 'ISNULL(column_3)'"),
    ]);
    assert_eq!(folder.file("in.csv", "a,b,,\n1,2,,\n").rows("it"), "a,b,column_3\n1,2,");
}

#[test]
fn a_folder_or_a_zip_file_is_previewed_by_the_kind_that_reads_most_of_it() {
    let (one, two) = (workbook(&[("S", "n\n1")]), workbook(&[("S", "n\n2")]));
    let folder = Folder::new().file("in/a.xlsx", &one).file("in/b.xlsx", &two).file("in/notes.txt", "x");
    folder.write("all.zip", zipped(&[("a.xlsx", &one), ("b.xlsx", &two), ("notes.txt", b"x")]));
    for path in ["in", "in/", "all.zip"] {
        assert_eq!(folder.flumen(&["preview", path, "--format", "csv"]).out, "n\n1\n2\n", "{path}");
    }
}
