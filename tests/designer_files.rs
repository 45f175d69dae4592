//! What the designer shows of a file, and pinning it.

use egui::vec2;

use crate::support::*;
use crate::window::*;

#[test]
fn what_was_found_is_shown_and_can_be_pinned() {
    let folder = Folder::new().file("in.csv", "Sales in March\n\nday;net\n14.03.2024;1.200,50\nTotal;1.200,50\n");
    let mut window = Window::open(&folder, Some("in.csv"));
    window.expect(&["Semicolon", "Lines above the header", "Day first", "1200.50"]);
    assert!(window.mentions("Set aside 1 line below the table"));
    window.click("Pin what was found: Delimiter");
    assert_eq!(window.setting("in", "delimiter"), "';'");
    window.click("Pin what was found: Pinned types");
    assert_eq!(window.setting("in", "types"), "{'day':'date','net':'decimal(18,2)'}");
    window.click("Pin all that was found");
    let pinned = ["skip_lines", "header", "decimal_mark", "date_order"].map(|name| window.setting("in", name));
    assert_eq!(pinned, ["2", "true", "','", "'dmy'"]);
    window.expect(&["1200.50", "2024-03-14"]);
    assert!(!window.shows("Pin all that was found") && window.shows("Rows in the footer"));
}

#[test]
fn messages_that_have_no_room_above_the_rows_are_counted() {
    let content = "Sales in March\n\nday,net,unit\n01/02/2024,1,5 €\n\n03/04/2024,2,6 €\nTotal,3,\n";
    let folder = Folder::new().file("in.csv", content);
    Window::open(&folder, Some("in.csv")).expect(&["and 3 more", "Choices for Date order"]);
}

#[test]
fn one_click_keeps_what_was_set_aside() {
    let folder = Folder::new().file("in.csv", "item,n\nnut,2\nbolt,3\nTotal,5\n");
    let mut window = Window::open(&folder, Some("in.csv"));
    window.click("Keep every row");
    assert_eq!(window.setting("in", "keep_all_rows"), "true");
    window.expect(&["Total"]);
}

#[test]
fn column_breaks_are_set_by_clicking() {
    let folder = source_of("in.txt", "format = 'ragged_right'; header = false", "001Ana2024\n002Bob2025\n");
    let mut window = Window::at(&folder, "in");
    for characters in [3.0, 5.0, 6.0, 5.0] {
        let lines = window.rect("First lines of the file");
        window.click_at(lines.left_center() + vec2(lines.width() / 11.0 * characters, 0.0));
    }
    assert_eq!(window.setting("in", "widths"), "[3,3,4]");
    window.expect(&["002", "Bob", "2025"]);
}

#[test]
fn a_dropped_file_gets_the_reader_for_its_format_and_its_sheets_are_offered() {
    let folder = Folder::with(&[])
        .file("a.json", r#"[{"tags": [1]}]"#)
        .file("b.xlsx", workbook(&[("One", "n\n11"), ("Two", "n\n22")]));
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.drop_files(&[folder.path("a.json"), folder.path("b.xlsx")]);
    assert_eq!(
        window.package().nodes.values().map(|node| node.kind.clone()).collect::<Vec<_>>(),
        ["read_json", "read_excel"]
    );
    window.click("Node b");
    window.expect(&["One", "11"]);
    window.choose("Sheet", "all");
    window.expect(&["11", "22"]);
}
