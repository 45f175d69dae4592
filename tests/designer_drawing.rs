//! Drawing on the canvas, by pointer and by keyboard.

use egui::{Event, Key, Modifiers, Pos2, vec2};

use crate::support::*;
use crate::window::Window;

const NONE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;

fn chain() -> Folder {
    Folder::with(&[
        table("rows", "n\n3\n1\n2"),
        node("large", "filter", "input = 'rows'; condition = 'n > 1'"),
        node("out", "write_csv", "input = 'large'; path = 'out.csv'"),
    ])
}

impl Window {
    fn wire(&self, from: &str, to: &str) -> Pos2 {
        self.centre(&format!("Output {from}")).lerp(self.centre(&format!("Input {to}")), 0.5)
    }

    fn position(&self, node: &str) -> [f32; 2] {
        self.package().layout[node]
    }

    fn assert_nothing_overlaps(&self) {
        let package = self.package();
        for (a, b) in package.layout.iter().flat_map(|a| package.layout.iter().map(move |b| (a, b))) {
            assert!(a.0 == b.0 || (a.1[0] - b.1[0]).abs() > 172.0 || (a.1[1] - b.1[1]).abs() > 50.0, "{a:?} {b:?}");
        }
    }
}

#[test]
fn typing_adds_a_node_by_any_of_its_names() {
    let mut window = Window::at(&chain(), "rows");
    for (typed, kind) in [("vlookup", "lookup"), ("Sorter", "sort"), ("group by", "aggregate")] {
        window.click("Node rows");
        window.pick(typed);
        assert_eq!(window.setting(kind, "input"), "'rows'");
    }
    let before = window.text();
    window.write("sor");
    window.key(NONE, Key::Escape);
    assert!(window.text() == before && !window.shows("Search the list"));
    window.assert_nothing_overlaps();
}

#[test]
fn a_wire_that_is_let_go_offers_the_nodes_that_fit() {
    let mut window = Window::open(&chain(), Some(PACKAGE));
    let below = window.centre("Node large") + vec2(0.0, 220.0);
    window.drag(window.centre("Output large.rejected"), below);
    window.write("csv");
    assert!(window.shows("Write CSV") && !window.shows("Read CSV"));
    window.key(NONE, Key::Enter);
    assert_eq!(window.setting("write_csv", "input"), "'large.rejected'");

    window.click("Node rows");
    window.drag(window.centre("Input out.input"), window.centre("Node large") - vec2(0.0, 150.0));
    window.write("csv");
    assert!(window.shows("Read CSV") && !window.shows("Write CSV"));
    window.key(NONE, Key::Enter);
    assert_eq!(window.setting("out", "input"), "'read_csv'");
}

#[test]
fn a_node_is_spliced_into_a_wire_and_its_removal_heals_it() {
    let mut window = Window::open(&chain(), Some(PACKAGE));
    window.drag(window.centre("Add Distinct"), window.wire("rows", "large.input"));
    assert_eq!([window.setting("distinct", "input"), window.setting("large", "input")], ["'rows'", "'distinct'"]);
    window.assert_nothing_overlaps();

    window.key(CTRL, Key::Num1);
    window.drag(window.centre("Add Multicast"), window.centre("Node large") + vec2(0.0, 200.0));
    window.drag(window.centre("Node multicast"), window.wire("large", "out.input"));
    assert_eq!([window.setting("multicast", "input"), window.setting("out", "input")], ["'large'", "'multicast'"]);
    window.assert_nothing_overlaps();

    window.key(Modifiers::SHIFT, Key::ArrowLeft);
    window.key(NONE, Key::Delete);
    assert_eq!(window.setting("out", "input"), "'distinct'");

    window.key(CTRL, Key::Num1);
    window.click("Node out");
    window.key(Modifiers::SHIFT, Key::F4);
    window.pick("sort");
    assert_eq!([window.setting("sort", "input"), window.setting("out", "input")], ["'distinct'", "'sort'"]);
    window.key(CTRL, Key::Num1);
    window.click("Node rows");
    window.key(CTRL, Key::I);
    window.pick("audit");
    assert_eq!(window.setting("distinct", "input"), "'audit'");
}

#[test]
fn a_file_becomes_its_reader_and_cells_a_table() {
    let folder = chain().file("data/My list.tsv", "a\tb\n1\tx\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    let (before, file) = (window.text(), folder.path("data/My list.tsv"));
    window.drop_files(&[file.clone(), file.clone()]);
    assert_eq!(window.package().nodes.len(), 5);
    window.key(CTRL, Key::Z);
    assert_eq!(window.text(), before);
    window.drop_files(&[file]);
    assert_eq!(window.setting("My_list", "path"), "'data/My list.tsv'");
    window.expect(&["Column b"]);

    window.event(Event::Paste("code\tname\r\n007\t\"Big\" Al, Jr\r\n012\t\"two\nlines\"\r\n".to_owned()));
    window.save();
    assert_eq!(folder.rows("table"), "code,name\n007,\"\"\"Big\"\" Al, Jr\"\n012,\"two\nlines\"");

    window.command("add a file");
    window.enter("Path of the file", "data/My list.tsv");
    assert_eq!(window.setting("My_list_2", "path"), "'data/My list.tsv'");
    window.event(Event::Paste("a\n".repeat(600_000)));
    assert!(window.mentions("at most 1 MB"));
}

#[test]
fn nodes_are_copied_as_text_to_another_window() {
    let from = Folder::with(&[
        "[parameters]\nleast = { default = 1, choices = [1, 2] }\nunused = 2\n".to_owned(),
        node("rows", "read_csv", "path = 'in.csv'"),
        node("large", "filter", "input = 'rows'; condition = 'n > @least'"),
        node("out", "write_csv", "input = 'large'; path = 'out.csv'"),
    ])
    .file("in.csv", "n\n1\n41\n");
    let mut window = Window::open(&from, Some(PACKAGE));
    window.drag(window.centre("Node rows") - vec2(100.0, 100.0), window.centre("Node large") + vec2(0.0, 100.0));
    window.expect(&["2 nodes selected"]);
    let text = window.copied_by(Event::Copy);
    assert!(text.contains("[nodes.large]") && !text.contains("[nodes.out]") && !text.contains("unused"), "{text}");

    let to = chain();
    let mut other = Window::open(&to, Some(PACKAGE));
    other.event(Event::Paste(text));
    other.save();
    assert_eq!((to.rows("large_2"), to.rows("large")), ("n\n41".to_owned(), "n\n3\n2".to_owned()));
    assert_eq!(other.package().parameters[0].asking.choices, ["1", "2"]);
    other.assert_nothing_overlaps();

    window.click("Node large");
    window.key(CTRL, Key::D);
    assert_eq!(window.setting("large_2", "input"), "'rows'");
    assert!(window.copied_by(Event::Cut).contains("large_2") && !window.text().contains("large_2"));
}

#[test]
fn nodes_snap_line_up_and_lay_themselves_out() {
    let folder = chain();
    folder.write(PACKAGE, folder.read(PACKAGE) + "[layout]\nrows = [400, 3]\nlarge = [0, 150]\nout = [200, 300]\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.drag(window.centre("Node out"), window.centre("Node out") + vec2(-33.0, -293.0));
    assert_eq!(window.position("out"), [170.0, 3.0]);
    window.key(CTRL, Key::ArrowDown);
    assert_eq!(window.position("out"), [170.0, 23.0]);

    window.key(CTRL, Key::A);
    window.command("align in a column");
    assert!(["rows", "large", "out"].iter().all(|node| window.position(node)[0] == 400.0));
    window.assert_nothing_overlaps();
    window.key(CTRL, Key::L);
    let [rows, large, out] = ["rows", "large", "out"].map(|node| window.position(node));
    assert!(rows[0] < large[0] && large[0] < out[0] && rows[1] == out[1], "{}", window.text());
    window.assert_nothing_overlaps();
}

#[test]
fn a_node_is_found_and_brought_into_view() {
    let folder = chain();
    folder.write(PACKAGE, folder.read(PACKAGE) + "[layout]\nrows = [0, 0]\nlarge = [3000, 0]\nout = [6000, 900]\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.expect(&["Node rows", "Node out"]);
    (0..9).for_each(|_| window.key(CTRL, Key::PageUp));
    assert!(!window.shows("Node out"));
    window.key(CTRL, Key::F);
    window.pick("out.csv");
    assert!(window.shows("Node out") && !window.shows("Node rows"));
    window.key(NONE, Key::ArrowLeft);
    window.expect(&["Node large", "Condition"]);
    window.key(CTRL, Key::Num1);
    window.expect(&["Node rows", "Node out"]);
}

#[test]
fn groups_and_notes_are_drawn_moved_and_kept() {
    let folder = chain();
    let mut window = Window::at(&folder, "rows");
    window.key(Modifiers::SHIFT, Key::ArrowRight);
    window.key(CTRL, Key::G);
    window.pick("Prepare");
    window.drag(window.centre("Group Prepare"), window.centre("Group Prepare") + vec2(0.0, 200.0));
    assert_eq!(
        (window.position("rows")[1], window.position("large")[1], window.position("out")[1]),
        (200.0, 200.0, 0.0)
    );
    window.key(CTRL | Modifiers::SHIFT, Key::N);
    window.write("Ask Ana");
    window.click("Node large");
    window.key(NONE, Key::F2);
    window.pick("big");
    window.save();
    assert_mentions(
        &folder.read(PACKAGE),
        &["\"group.1\" = { title = \"Prepare\", nodes = [\"rows\", \"big\"] }", "text = \"Ask Ana\""],
    );
    assert_eq!(folder.problems(), "");

    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Note Ask Ana");
    window.key(NONE, Key::Delete);
    window.click("Group Prepare");
    window.key(CTRL | Modifiers::SHIFT, Key::G);
    assert!(window.package().marks.is_empty() && window.package().nodes.len() == 3);
}

#[test]
fn a_package_is_built_without_the_pointer() {
    let folder = Folder::new();
    let mut window = Window::open(&folder, None);
    window.command("new");
    window.event(Event::Paste("n\n2\n1".to_owned()));
    window.pick("sort");
    window.key(NONE, Key::Enter);
    window.key(NONE, Key::Enter);
    window.pick("n");
    assert_eq!(window.setting("sort", "by"), "['n']");
    window.key(NONE, Key::Escape);
    window.pick("write");
    window.key(NONE, Key::Enter);
    window.write(folder.path("out.csv").to_str().unwrap());
    window.key(NONE, Key::F5);
    assert_eq!(folder.read("out.csv"), "n\n1\n2\n");

    window.key(NONE, Key::Escape);
    window.key(NONE, Key::ArrowLeft);
    window.key(CTRL, Key::E);
    window.key(NONE, Key::F5);
    assert_eq!(folder.read("out.csv"), "n\n2\n1\n");
}

#[test]
fn a_click_in_the_palette_ends_a_renaming_first() {
    let mut window = Window::at(&chain(), "out");
    window.fill("Node name", "report");
    window.click("Add Sort");
    assert_eq!([window.setting("sort", "input"), window.setting("report", "input")], ["'large'", "'sort'"]);
}

#[test]
fn a_new_node_reads_all_that_are_selected() {
    let mut window = Window::at(&Folder::with(&[table("a", "n\n1"), table("b", "n\n1")]), "a");
    window.key(Modifiers::SHIFT, Key::ArrowDown);
    window.pick("join");
    assert_eq!([window.setting("join", "left"), window.setting("join", "right")], ["'a'", "'b'"]);
    window.key(CTRL, Key::A);
    window.pick("union");
    assert_eq!(window.setting("union_all", "inputs"), "['a','b','join']");
}
