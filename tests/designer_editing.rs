//! The editors, and the help that they give when something is wrong.

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::support::*;
use crate::window::Window;

const NONE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;

fn orders() -> Folder {
    Folder::with(&[
        node("rows", "read_csv", "path = 'in.csv'; types = { amount = 'decimal(9,2)' }"),
        node("taxed", "derived_column", "input = 'rows'; columns = [{ name = 'tax', expression = 'amount * 0.5' }, { name = 'gross', expression = 'amount + tax' }]"),
        node("large", "filter", "input = 'taxed'; condition = 'gross > 2 AND \"amount\" != city'"),
        node("totals", "aggregate", "input = 'large'; group_by = ['city']; columns = [{ operation = 'sum', column = 'amount' }]"),
        node("ranked", "sort", "input = 'totals'; by = ['sum_amount']"),
    ])
    .file("in.csv", "city,amount\nOslo,10\nLima,4\nOslo,1\n")
}

#[test]
fn a_renamed_source_column_is_followed_as_one_step() {
    let folder = orders();
    let mut window = Window::at(&folder, "rows");
    let before = window.text();
    window.rename_column("amount", "net price");
    assert!(window.mentions("now used in 3 nodes"));
    window.save();
    assert_eq!(folder.rows("ranked"), "city,sum_net price\nLima,4.00\nOslo,10.00");
    assert_mentions(&window.text(), &["[net price] + tax", "\"amount\" != city"]);
    window.key(CTRL, Key::Z);
    assert_eq!(window.text(), before);

    window.rename_column("city", "tax");
    assert!(
        window.mentions("\"taxed\" has a column \"tax\" already") && window.text() == before,
        "{:?}",
        window.labels()
    );
}

#[test]
fn a_name_that_is_changed_in_an_editor_is_followed() {
    let folder = orders();
    let mut window = Window::at(&folder, "taxed");
    window.enter("Columns 1: Name", "vat");
    window.rename_column("gross", "total");
    window.click("Node totals");
    window.choose("Compute 1: Operation", "max");
    assert_mentions(&window.text(), &["amount + vat", "total > 2", "maximum_amount"]);
    assert!(window.shows("Problems") && window.package().nodes.len() == 5);
}

#[test]
fn a_vanished_column_is_remapped_everywhere_in_one_click() {
    let folder = orders().file("in.csv", "town,amounts\nOslo,10\nLima,4\n");
    let mut window = Window::at(&folder, "rows");
    window.click("Use amounts");
    window.click("Node large");
    window.choose("Choose a column for city", "town");
    window.save();
    assert_eq!(folder.rows("ranked"), "town,sum_amounts\nLima,4.00\nOslo,10.00");

    folder.write("in.csv", "place,amounts\nOslo,10\n");
    window.event(egui::Event::WindowFocused(true));
    window.expect(&["Use place"]);
    window.key(CTRL, Key::Period);
    window.key(NONE, Key::Enter);
    assert_eq!(window.setting("totals", "group_by"), "['place']");
}

#[test]
fn an_encoding_is_chosen_by_what_it_makes_of_the_text() {
    let folder = Folder::new().file("in.csv", b"name\nAna\nM\xfcller\n");
    let mut window = Window::open(&folder, Some("in.csv"));
    window.expect(&["Cyrillic: Mьller"]);
    window.expect(&["Western European: Müller"]);
    window.key(CTRL, Key::Period);
    window.key(NONE, Key::Enter);
    assert!(
        window.shows("Müller")
            && window.setting("in", "encoding") == "'windows-1252'"
            && !window.shows("Choices for Encoding")
    );
}

#[test]
fn parameters_are_declared_and_asked_for_on_run() {
    let folder = Folder::with(&[
        "[parameters]\nfile = 'other.csv'\nday = 2024-03-05\n".to_owned(),
        node("rows", "read_csv", "expressions = { path = '@file' }"),
        node(
            "it",
            "derived_column",
            "input = 'rows'; columns = [{ name = 'd', expression = '@day' }, { name = 'r', expression = '@region' }]",
        ),
        node("out", "write_csv", "input = 'it'; path = 'out.csv'"),
    ])
    .file("in.csv", "n\n1\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Add a parameter");
    window.pick("region");
    window.enter("Choice 1 of region", "North");
    window.enter("Choice 2 of region", "South");
    window.enter("Help for region", "Whose rows");
    let declared = window.text();
    assert_mentions(
        &declared,
        &["region = { default = \"North\", choices = [\"North\", \"South\"], description = \"Whose rows\" }"],
    );

    window.key(NONE, Key::F5);
    window.enter("Run with day", "soon");
    assert!(window.mentions("a value like 2024-01-31") && window.mentions("Whose rows"));
    window.fill("Run with day", "2024-03-05");
    window.click("Calendar: Run with day");
    window.click("17");
    window.click("Save");
    window.choose("Run with region", "south");
    window.click("Browse for file");
    window.wait_until("the file", |window| window.0.query_all_by_value("in.csv").next().is_some());
    window.click("Start the run");
    assert_eq!(folder.read("out.csv"), "n,d,r\n1,2024-03-17,South\n");
    window.click("Node it");
    assert!(window.shows("South") && window.text() == declared);
    window.click("Back to the defaults");
    assert!(window.mentions("Cannot read other.csv"));
}

#[test]
fn a_filter_is_made_of_rules() {
    let folder = Folder::with(&[table("rows", "city,n\nOslo,5\nLima,50\n,70"), node("it", "filter", "input = 'rows'")]);
    let mut window = Window::at(&folder, "it");
    window.choose("Add a rule", "n");
    window.choose("Rule 1: Test", "above");
    window.pick("9.5");
    window.choose("Add a rule", "city");
    window.choose("Rule 2: Test", "is not");
    window.pick("Lima");
    assert!(window.shows("70") && !window.shows("50") && !window.shows("5"), "{}", window.text());
    window.enter("Rule 1: Value", "many");
    assert!(window.mentions("cannot be used") && window.text().contains("n > 9.5"));
    window.click("One is enough");
    window.expect(&["5", "50", "70"]);
    window.enter("Condition", "n * 2 > 9");
    window.key(NONE, Key::Escape);
    assert!(!window.shows("Rule 1: Test"));
}

#[test]
fn columns_are_ticked_renamed_and_ordered_in_one_list() {
    let folder = Folder::with(&[
        table("rows", "a,b,c\n1,2,3"),
        node("it", "select", "input = 'rows'"),
        node("by", "sort", "input = 'it'; by = ['c']"),
    ]);
    let mut window = Window::at(&folder, "it");
    window.click("Keep b");
    window.enter("New name of c", "z");
    assert_eq!([window.setting("it", "drop"), window.setting("by", "by")], ["['b']", "['z']"]);
    window.click("Move up c");
    window.save();
    assert_eq!(folder.rows("by"), "z,a\n3,1");
    window.click("Keep none");
    window.click("Keep c");
    window.click("Keep a");
    assert_eq!([window.setting("it", "keep"), window.setting("it", "drop")], ["['a','c']", ""]);
}

#[test]
fn a_table_is_edited_cell_by_cell() {
    let folder = Folder::with(&[table("rows", "a,b\n1,x"), node("by", "sort", "input = 'rows'; by = ['a']")]);
    let mut window = Window::at(&folder, "rows");
    window.click("Add a row");
    window.pick("0");
    window.enter("Row 2, column 2", "y, \"z\"");
    window.enter("Name of column 1", "id");
    window.save();
    assert_eq!(folder.rows("by"), "id,b\n0,\"y, \"\"z\"\"\"\n1,x");
    window.click("Remove row 1");
    window.click("Remove column 2");
    assert_eq!(window.package().nodes["rows"].properties["data"], "id\n0\n");
}

#[test]
fn keys_and_runs_of_columns_take_one_click() {
    let folder = Folder::with(&[
        table("a", "id,q1,q2\n1,2,3"),
        table("b", "id,name\n1,x"),
        node("both", "join", "left = 'a'; right = 'b'"),
        node("long", "unpivot", "input = 'both'"),
        node("all", "union_all", "inputs = ['a', 'b']"),
    ]);
    let mut window = Window::at(&folder, "both");
    window.click("Match on: id");
    window.click("Node long");
    window.click("Add to Turn into rows");
    window.write("q");
    window.click("All 2 of these");
    assert_eq!([window.setting("both", "on"), window.setting("long", "columns")], ["['id']", "['q1','q2']"]);
    window.click("Node all");
    window.expect(&["Has no name", "Has no q1, q2"]);
    window.click("Move up b");
    assert_eq!(window.setting("all", "inputs"), "['b','a']");
}

#[test]
fn a_doubtful_column_is_pinned_in_one_click() {
    let folder = Folder::with(&[node("rows", "read_csv", "path = 'in.csv'; delimiter = ';'")])
        .file("in.csv", "a;b\n1.250;25E2\n");
    let mut window = Window::at(&folder, "rows");
    window.click("b as float: 2500");
    window.click("Comma: 1.234,56: 1250");
    assert_eq!(["types", "decimal_mark"].map(|name| window.setting("rows", name)), ["{'b':'float'}", "','"]);
}

#[test]
fn the_run_form_starts_from_what_the_last_run_kept() {
    let mark = node(
        "it",
        "derived_column",
        "input = 'rows'; columns = [{ name = 'm', expression = 'SETMAXVARIABLE(@last, n)' }]",
    );
    let folder = Folder::with(&["[parameters]\nlast = 0\n".to_owned(), table("rows", "n\n4711"), mark]);
    folder.run();
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.key(NONE, Key::F5);
    assert!(window.0.query_all_by_value("4711").next().is_some(), "{:?}", window.labels());
}
