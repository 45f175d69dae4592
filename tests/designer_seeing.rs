//! The grid, its headers and its steps, and what runs show.

use egui::{Event, Key, Modifiers, PointerButton, vec2};

use crate::support::*;
use crate::window::Window;

const NONE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;

const SALES: &str = "city,amount,when\nOslo,10,2024-01-05\n Lima ,x,\n\"\",7,2024-01-06\n,12,2024-01-07\nOslo,,2024-01-08\nOslo,3,2024-01-09";

fn sales() -> Folder {
    Folder::with(&[table("rows", SALES), node("out", "write_csv", "input = 'rows'; path = 'out.csv'")])
}

fn numbers(last: u32, more: &[String]) -> Folder {
    Folder::with(&[&[node("rows", "number_range", &format!("to = {last}; name = 'n'"))], more].concat())
}

#[test]
fn headers_and_the_profile_describe_each_column() {
    let mut window = Window::at(&sales(), "rows");
    window.expect(&["NULL", "\"\"", "·Lima·", "city: 4 valid, 0 errors, 2 empty", "amount: 4 valid, 1 error, 1 empty"]);
    window.step("city", "profile");
    window.expect(&["Distinct: 3", "NULL: 1", "Empty or only spaces: 1", "With spaces around: 1"]);
    window.click("Column when");
    window.expect(&["Least: 2024-01-05", "Greatest: 2024-01-09", "Only once: 5"]);

    window.step("amount", "type integer");
    window.expect(&["Failed row 2"]);
    window.click("Ignore: 6 rows, 1 with NULL");
    window.expect(&["amount: 4 valid, 1 error, 1 empty"]);
    window.click("Column amount");
    window.expect(&["Mean: about 8"]);
}

#[test]
fn the_grid_reaches_the_last_of_a_million_rows() {
    let mut window = Window::at(&numbers(1_200_000, &[]), "rows");
    assert!(window.mentions("Sample: the first 10,000 rows"));
    window.click("Compute on all rows");
    assert!(window.mentions("1,200,000 rows") && !window.mentions("Sample"));
    window.key(NONE, Key::F6);
    window.key(NONE, Key::End);
    window.expect(&["1199999", "1200000", "Row 1,200,000"]);
    window.key(Modifiers::SHIFT, Key::ArrowUp);
    assert_eq!(window.copied_by(Event::Copy), "1199999\n1200000\n");
    window.click("Scroll the rows");
    window.expect(&["600000"]);
}

#[test]
fn a_view_changes_nothing_until_it_is_kept() {
    let folder = sales();
    let mut window = Window::at(&folder, "rows");
    let before = window.text();
    window.step("when", "descending");
    window.step("city", "filter the view");
    window.pick("OS");
    window.expect(&["3 of 6 rows, 3 columns"]);
    assert!(window.cell("2024-01-09").y < window.cell("2024-01-05").y);
    assert_eq!(window.text(), before);

    window.command("export the rows");
    window.enter("Path of the file", "seen.csv");
    let wanted = "city,amount,when\nOslo,3,2024-01-09\nOslo,,2024-01-08\nOslo,10,2024-01-05";
    assert_eq!(folder.read("seen.csv"), format!("\u{feff}{wanted}\n"));
    window.click("Keep as a node");
    window.save();
    assert!(folder.rows("out") == wanted && !window.shows("Keep as a node"));
    window.key(CTRL, Key::Z);
    assert_eq!(window.text(), before);
}

#[test]
fn copied_text_cannot_run_as_a_formula() {
    let mut window = Window::at(&Folder::with(&[table("rows", "a,b\n=1+1,-5")]), "rows");
    window.click("Column a");
    window.key(CTRL, Key::A);
    assert_eq!(window.copied_by(Event::Copy), "a\tb\n'=1+1\t-5\n");
    assert!(window.mentions("1 value got an apostrophe"));
}

#[test]
fn a_value_is_kept_or_excluded_in_both_dialects() {
    for dialect in ["", "dialect = 'ssis'\n"] {
        let folder = Folder::with(&[
            dialect.to_owned(),
            table("rows", SALES),
            node("out", "write_csv", "input = 'rows'; path = 'o'"),
        ]);
        for (cell, item, kept) in [
            ("Oslo", "Exclude \"Oslo\"", 3),
            ("2024-01-06", "Keep only 2024-01-06", 1),
            ("\"\"", "Exclude \"\"", 5),
            ("NULL", "Keep only NULL", 1),
        ] {
            let mut window = Window::at(&folder, "rows");
            window.click_with(window.cell(cell), PointerButton::Secondary);
            window.click(item);
            assert_eq!(window.setting("out", "input"), "'filter'");
            window.expect(&["Rule 1: Column", &format!("Row {kept}")]);
            assert!(!window.shows(&format!("Row {}", kept + 1)), "{item}");
        }
    }
}

#[test]
fn a_messy_file_is_cleaned_and_summed_without_a_formula() {
    let messy = "day;city;product;amount\n01/03/2024; porto;Tea/Green;1,50\n02/03/2024;PORTO ;Tea/Black;2,25\n03/03/2024;Test;x/y;9,00\n04/03/2024;Faro;Tea/Green;tbd\n";
    let folder = Folder::new().file("in.csv", messy);
    let mut window = Window::open(&folder, Some("in.csv"));
    window.click("Day first: 2024-03-01  ·  2024-03-02  ·  2024-03-04");
    window.step("city", "capital");
    window.click_with(window.cell("Test"), PointerButton::Secondary);
    window.click("Exclude \"Test\"");
    window.click_with(window.cell("tbd"), PointerButton::Secondary);
    window.click("Replace \"tbd\" with…");
    window.key(NONE, Key::Backspace);
    window.key(NONE, Key::Enter);
    window.step("product", "split slash");
    window.step("product_2", "remove the column");
    window.rename_column("product_1", "family");
    window.step("amount", "type decimal");
    window.click("Comma: 1.234,56: 1.50  ·  2.25");
    window.step("amount", "sum city");
    window.save_as(&folder.path(PACKAGE));
    assert_eq!(
        folder.rows("convert"),
        "day,city,family,amount\n2024-03-01,Porto,Tea,1.50\n2024-03-02,Porto,Tea,2.25\n2024-03-04,Faro,Tea,"
    );
    assert_eq!(folder.rows("aggregate"), "city,sum_amount\nPorto,3.75\nFaro,");
    window.click("Node split");
    window.step("city", "group by");
    window.expect(&["Column rows", "2"]);
}

#[test]
fn an_output_shows_its_own_rows() {
    let folder =
        Folder::with(&[table("rows", "n\n5\n50"), node("large", "filter", "input = 'rows'; condition = 'n > 9'")]);
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Output large.rejected");
    assert!(window.shows("5") && !window.shows("50"));
    window.key(NONE, Key::F4);
    assert!(window.shows("50") && !window.shows("5"));
}

#[test]
fn a_join_counts_both_sides_while_it_is_edited() {
    let folder = Folder::with(&[
        table("a", "k\nx\nY\nz"),
        table("b", "k\nx\ny\nv\nw"),
        node("both", "join", "left = 'a'; right = 'b'; on = ['k']; how = 'full'"),
    ]);
    let mut window = Window::at(&folder, "both");
    window.expect(&["1 matched", "2 left only", "3 right only"]);
    window.click("More settings of Match on 1");
    window.click("Ignore case");
    window.expect(&["2 matched", "1 left only", "2 right only"]);
}

#[test]
fn a_frozen_step_is_exact_and_not_computed_again() {
    let folder = Folder::with(&[
        node("rows", "read_csv", "path = 'in.csv'"),
        node("total", "aggregate", "input = 'rows'; columns = [{ operation = 'count_all', name = 'rows' }]"),
        node("out", "write_csv", "input = 'total'; path = 'out.csv'"),
    ])
    .file("in.csv", "n\n".to_owned() + &*"1\n".repeat(12_345));
    let mut window = Window::at(&folder, "total");
    window.expect(&["10000"]);
    window.click("Freeze or thaw");
    folder.write("in.csv", "n\n1\n1\n1\n");
    window.click("Node out");
    assert!(window.shows("12345") && window.mentions("Frozen at total") && !window.mentions("Sample"));
    window.key(NONE, Key::F5);
    assert_eq!(folder.read("out.csv"), "rows\n3\n");
    window.click("Preview");
    window.click("Thaw total");
    assert!(!window.shows("12345") && !window.mentions("Frozen"));
}

#[test]
fn a_failure_past_the_sample_selects_its_node_and_shows_its_row() {
    let ratio =
        node("ratio", "derived_column", "input = 'rows'; columns = [{ name = 'q', expression = '1 / (n - 23456)' }]");
    let mut window = Window::open(&numbers(30_000, &[ratio]), Some(PACKAGE));
    window.key(NONE, Key::F5);
    window.expect(&["Failed row 23,456", "23456", "Columns 1: Expression"]);
}

#[test]
fn runs_are_listed_with_those_of_a_scheduler() {
    let folder = Folder::with(&[
        node("rows", "read_csv", "path = 'in.csv'"),
        node("out", "write_csv", "input = 'rows'; path = 'o'"),
    ]);
    let schedule = || folder.command(&["run", PACKAGE]).env("FLUMEN_HOME", folder.path("home")).output().unwrap();
    schedule();
    folder.write("in.csv", "n\n1\n2\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.0.set_size(vec2(1600.0, 1000.0));
    window.key(NONE, Key::F5);
    window.expect(&["2 on rows", "Time of rows", "Succeeded run: This window"]);
    folder.write("in.csv", "n\n1\n2\n3\n");
    schedule();
    window.wait_until("the scheduled run", |window| window.shows("Succeeded run: Command line"));
    assert!(window.shows("3 rows left out") && !window.shows("Succeeded run: Designer"));
    window.click("Failed run: Command line");
    assert!(window.mentions("Cannot read in.csv"));
}

#[test]
fn a_frozen_count_still_reaches_its_readers() {
    let folder = Folder::with(&[
        "[parameters]\nall = 0\n".to_owned(),
        table("rows", "x\na\nb\nc"),
        node("count", "row_count", "input = 'rows'; parameter = 'all'"),
        node("it", "derived_column", "input = 'count'; columns = [{ name = 'y', expression = '@all * 111' }]"),
    ]);
    let mut window = Window::at(&folder, "count");
    window.click("Freeze or thaw");
    window.click("Node it");
    window.expect(&["333", "Thaw count"]);
}

#[test]
fn a_menu_that_the_pointer_opens_takes_the_arrow_keys() {
    let mut window = Window::at(&sales(), "rows");
    window.click_with(window.centre("Steps for amount"), PointerButton::Secondary);
    (0..2).for_each(|_| window.key(NONE, Key::ArrowDown));
    window.key(NONE, Key::Enter);
    assert_eq!(window.setting("select", "drop"), "['amount']");
}

#[test]
fn a_type_that_a_late_row_changes_is_corrected_in_view() {
    let folder = Folder::with(&[
        node("rows", "read_csv", "path = 'in.csv'"),
        node("it", "filter", "input = 'rows'; condition = 'code = 3'"),
    ])
    .file("in.csv", format!("code,pad\n{}x9,p\n", format!("3,{}\n", "p".repeat(100)).repeat(25_000)));
    let mut window = Window::at(&folder, "rows");
    assert!(window.mentions("Later rows have corrected the first guess: \"code\" is text, not integer."));
    window.click("Node it");
    assert!(window.mentions("A value of type text cannot be compared with integer"));
}

#[test]
fn the_canvas_marks_the_inputs_that_are_waited_for() {
    let steps = [
        node("sorted", "sort", "input = 'rows'; by = ['n']"),
        node("found", "lookup", "input = 'sorted'; reference = 'rows'; on = ['n']"),
    ];
    let window = Window::at(&numbers(3, &steps), "rows");
    let marks: Vec<String> = window.labels().into_iter().filter(|label| label.contains("waits for")).collect();
    assert_eq!(marks, ["sorted waits for all of input", "found waits for all of reference"]);
}
