//! What is written reads back as the same table, and no mangled file does worse than an error.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value as Json, json};

use crate::support::*;

/// Each file with the kind that writes it.
const FILES: [(&str, &str); 9] = [
    ("o.csv", "csv"),
    ("o.csv.gz", "csv"),
    ("o.csv.zip", "csv"),
    ("o.xlsx", "excel"),
    ("o.json", "json"),
    ("o.jsonl", "json"),
    ("o.xml", "xml"),
    ("o.parquet", "parquet"),
    ("o.arrow", "parquet"),
];

/// Reads `in.json` as `rows`, writes it to each file, and reads that back in a node named after the file's position.
fn there_and_back(rows: &Json, types: &str, files: &[(&str, &str)]) -> Folder {
    let mut nodes = vec![node("rows", "read_json", &format!("path = 'in.json'; {types}"))];
    for (at, (file, kind)) in files.iter().enumerate() {
        nodes.push(node(&format!("write_{at}"), &format!("write_{kind}"), &format!("input = 'rows'; path = '{file}'")));
        // Only these keep the types themselves.
        let types = if *kind == "parquet" { "" } else { types };
        nodes.push(node(
            &format!("back_{at}"),
            &format!("read_{kind}"),
            &format!("path = '{file}'; after = ['write_{at}']; {types}"),
        ));
    }
    Folder::with(&nodes).file("in.json", rows.to_string())
}

fn cell(pattern: &'static str) -> impl Strategy<Value = Json> + Clone {
    prop::option::weighted(0.8, pattern).prop_map(|text| json!(text))
}

const TYPES: &str = "types = { id = 'integer', 'a text' = 'text', whole = 'integer', exact = 'decimal(38,10)', \
                     float = 'float', flag = 'boolean', day = 'date', time = 'time', at = 'datetime', \
                     zoned = 'datetime_offset', bytes = 'binary' }";

fn flat_row() -> impl Strategy<Value = Json> {
    let cells = [
        cell("[a=,;\"'<&\r\n\t é😀_x041]{0,8}|_x0041_|NULL"),
        cell("-?[1-8][0-9]{0,18}"),
        cell("-?[1-9][0-9]{0,27}\\.[0-9]{1,10}|0\\.5"),
        cell("-?[1-9]\\.[0-9]{1,14}e-?[12]?[0-9]"),
        cell("true|false"),
        cell("(0001|1899|1900|2024|9999)-0[1-9]-[12][0-8]"),
        cell("[01][0-9]:[0-5][0-9]:59(\\.[0-9]{3}|\\.[0-9]{6})?"),
        cell("(1800|1970|2024|9999)-12-31 23:59:59(\\.[0-9]{3}|\\.[0-9]{6})?"),
        cell("2024-02-29 00:30:00[+-]0[0-9]:[03]0"),
        cell("([0-9A-F]{2}){1,3}"),
    ];
    let names = ["a text", "whole", "exact", "float", "flag", "day", "time", "at", "zoned", "bytes"];
    cells.prop_map(move |cells| [("id", json!(1))].into_iter().chain(names.into_iter().zip(cells)).collect())
}

fn nested_row() -> impl Strategy<Value = Json> {
    let numbers = prop::collection::vec(prop::option::of(any::<i64>()), 0..3);
    let item = (cell("[a<\"é]{0,3}|12|true"), prop::collection::vec(numbers, 0..3))
        .prop_map(|(name, grid)| json!({ "a name": name, "grid": grid }));
    let items = prop::collection::vec(prop::option::of(item.clone()), 0..3);
    (prop::option::of(item), prop::option::of(items)).prop_map(|(one, all)| json!({ "id": 1, "one": one, "all": all }))
}

pub static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let rows = json!([{ "id": 1, "name": "Ana", "net": 19.9, "day": "2024-01-31", "tags": [{ "a": 1 }] }, { "id": 2, "name": "Bo" }]);
    let folder = there_and_back(&rows, "", &FILES);
    folder.run();
    let written = FILES.iter().map(|(file, _)| (*file, std::fs::read(folder.path(file)).unwrap()));
    written.chain([("o.pdf", pdf(&TWO_PAGES)), ("o.xlsb", binary_workbook())]).collect()
});

#[test]
fn the_command_line_previews_each_format() {
    for (name, content) in SAMPLES.iter() {
        let outcome = Folder::new().file(name, content).flumen(&["preview", name]);
        assert!(
            outcome.code == 0 && ["Ana", "First page", "007"].iter().any(|value| outcome.out.contains(value)),
            "{name}: {}",
            outcome.err
        );
    }
}

#[test]
fn a_plain_table_needs_no_pinned_types_to_come_back() {
    let first =
        json!({ "code": "007", "n": 1, "net": 19.95, "day": "2024-01-31", "at": "2024-01-31T10:00:00", "flag": true });
    let folder = there_and_back(&json!([first, { "code": "x", "n": -5 }]), "", &FILES);
    for back in (0..FILES.len()).map(|at| format!("back_{at}")) {
        assert_eq!((folder.rows(&back), folder.types(&back)), (folder.rows("rows"), folder.types("rows")), "{back}");
    }
}

/// Each change is a place, what to do there, and a byte.
pub type Changes = Vec<(Index, u8, u8)>;

pub fn changes() -> impl Strategy<Value = Changes> {
    prop::collection::vec(any::<(Index, u8, u8)>(), 1..4)
}

fn mangle(bytes: &mut Vec<u8>, changes: &Changes) {
    for (place, how, byte) in changes {
        let at = place.index(bytes.len() + 1);
        match how % 8 {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, *byte),
            2 => drop(bytes.drain(at..bytes.len().min(at + usize::from(*byte % 16)))),
            _ => bytes.get_mut(at).into_iter().for_each(|own| *own = *byte),
        }
    }
}

pub fn assert_survives(name: &str, content: &[u8], changes: &Changes) {
    // Damage to a zip file itself would never get as far as the parts in it.
    let inside = content.starts_with(b"PK").then(|| {
        rezipped(content, |parts| {
            let at = usize::from(changes[0].2) % parts.len();
            parts.values_mut().nth(at).into_iter().for_each(|part| mangle(part, changes));
        })
    });
    let mut outside = content.to_vec();
    mangle(&mut outside, changes);
    for bytes in inside.into_iter().chain([outside]) {
        let said = source_of(name, "", bytes).said("in");
        assert!(!said.contains("fault in Flumen"), "{name}: {said}");
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn a_table_comes_back_from_every_format(rows in prop::collection::vec(flat_row(), 1..7)) {
        let folder = there_and_back(&json!(rows), TYPES, &FILES);
        let table = |port: &str| folder.preview(port).map(|rows| (csv(&rows.table), rows.table.schema));
        for (at, (file, _)) in FILES.iter().enumerate() {
            prop_assert_eq!(table(&format!("back_{at}")), Ok(table("rows").unwrap()), "{}", file);
        }
    }

    #[test]
    fn nested_values_come_back_from_the_formats_that_have_them(rows in prop::collection::vec(nested_row(), 1..6)) {
        let folder = there_and_back(&json!(rows), "", &FILES[4..]);
        for (at, (file, _)) in FILES[4..].iter().enumerate() {
            prop_assert_eq!(folder.rows(&format!("back_{at}")), folder.rows("rows"), "{}", file);
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_mangled_file_gives_rows_or_a_message(changes in changes()) {
        SAMPLES.iter().for_each(|(name, content)| assert_survives(name, content, &changes));
    }

    #[test]
    fn no_text_is_too_odd_to_look_at(content in "([a1é,;\t|\"'\\\\ .-]{0,12}(\n|\r|\r\n|Total|sep=|  )){0,8}") {
        let settings = ["", "format = 'ragged_right'", "widths = [2, 1]; widths_in_bytes = true", "escape = '\\'; quote = 'é'",
                        "row_delimiter = '  '; trim = true; short_rows_run_on = true", "collapse_delimiters = true; keep_all_rows = true"];
        for settings in settings {
            let said = source_of("in.csv", &format!("on_error = 'redirect'; {settings}"), &content).said("in");
            prop_assert!(!said.contains("fault in Flumen"), "{settings}: {said}");
        }
    }
}
