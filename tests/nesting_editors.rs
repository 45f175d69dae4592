//! Mapplets, loops and conditions, made and entered as an analyst would.

use egui::{Key, Modifiers};

use crate::nesting::inner;
use crate::support::*;
use crate::window::Window;

fn flow() -> Folder {
    Folder::with(&[
        "[parameters]\nleast = 2\n".to_owned(),
        table("rows", "n,word\n1,one\n2,two\n3,three"),
        node("large", "filter", "input = 'rows'; condition = 'n >= @least'"),
        node("sorted", "sort", "input = 'large'; by = [{ column = 'n', descending = true }]"),
        node("out", "write_csv", "input = 'sorted'; path = 'out.csv'"),
    ])
}

fn with_middle_selected(folder: &Folder) -> Window {
    let mut window = Window::at(folder, "large");
    window.key(Modifiers::SHIFT, Key::ArrowRight);
    window
}

#[test]
fn a_selection_becomes_a_mapplet_that_is_edited_on_its_callers_rows() {
    let folder = flow();
    let mut window = with_middle_selected(&folder);
    window.key(Modifiers::COMMAND, Key::M);
    window.enter("Path of the mapplet", folder.path("parts/top.flumen").to_str().unwrap());
    assert_eq!([window.setting("top", "inputs"), window.setting("out", "input")], ["{'rows':'rows'}", "'top.result'"]);
    window.fill("Value for least", "1");
    window.click("Step into it");
    window.click("Node large");
    window.expect(&["one", "three", "Back to test.flumen"]);
    window.click("Node sorted");
    window.key(Modifiers::NONE, Key::Delete);
    window.key(Modifiers::SHIFT, Key::F11);
    window.click("Save");
    window.save();
    assert_eq!(folder.rows("out"), "n,word\n1,one\n2,two\n3,three");
    assert_mentions(&folder.read("parts/top.flumen"), &["least = 2", "columns = [\"n\"]"]);
}

#[test]
fn a_selection_with_a_gap_is_refused() {
    let folder = flow();
    folder.write(
        PACKAGE,
        folder.read(PACKAGE) + "[layout]\nrows = [0, 0]\nlarge = [240, 0]\nsorted = [0, 120]\nout = [720, 0]\n",
    );
    let mut window = Window::at(&folder, "rows");
    window.key(Modifiers::SHIFT, Key::ArrowDown);
    window.command("group node");
    assert!(window.mentions("\"large\" stands between the selected nodes"), "{:?}", window.labels());
}

#[test]
fn nodes_in_a_group_are_edited_copied_and_undone_like_any_other() {
    let folder = flow();
    let mut window = with_middle_selected(&folder);
    window.command("group node");
    window.key(Modifiers::COMMAND, Key::D);
    window.key(Modifiers::COMMAND, Key::P);
    window.enter("Name of least", "floor");
    assert_eq!(window.text().matches("n >= @floor").count(), 2);
    window.click("Node group");
    window.key(Modifiers::NONE, Key::F11);
    window.click("Node sorted");
    window.expect(&["three", "two"]);
    window.enter("Node name", "ranked");
    assert_mentions(&window.text(), &["[nodes.group.nodes.ranked]", "\"group/ranked\" = [", "\"group_2/sorted\" = ["]);
    window.key(Modifiers::COMMAND, Key::Z);
    window.expect(&["Node sorted", "Back to test.flumen"]);
    window.click("Back to test.flumen");
    window.save();
    assert_eq!(folder.rows("out"), "n,word\n3,three\n2,two");
}

#[test]
fn a_source_in_a_loop_takes_its_file_with_one_click() {
    let folder = Folder::with(&[node("each", "for_each_file", "path = 'in'"), inner("each/rows", "read_csv", "")])
        .file("in/a.csv", "word\nfirst\n");
    let mut window = Window::at(&folder, "each");
    window.expect(&["a.csv"]);
    assert!(window.mentions("In \"rows\": Fill in"), "{:?}", window.labels());
    window.click("Step into it");
    window.click("Node rows");
    window.click("Set from parameters: File");
    window.expect(&["first"]);
}

#[test]
fn a_failure_branch_is_set_in_the_editor_and_follows_a_rename() {
    let folder = flow();
    folder.write(PACKAGE, folder.read(PACKAGE) + &*node("clear", "file_task", "operation = 'delete'; path = '*.tmp'"));
    let mut window = Window::at(&folder, "clear");
    window.choose("Add to After", "large");
    window.choose("How large must end", "fails");
    window.click("A condition after large");
    window.fill("Condition after large", "@least > 1");
    window.click("Node large");
    window.enter("Node name", "big");
    assert_eq!(window.setting("clear", "after"), "[{'node':'big','on':'failure','when':'@least > 1'}]");
}

#[test]
fn a_service_deep_inside_waits_for_trust() {
    let mail =
        node("mail", "send_mail", "to = 'a@example.org'; from = 'b@example.org'; subject = 's'; server = '127.0.0.1'");
    let folder = Folder::with(&[node("child", "run_package", "package = 'child.flumen'")])
        .file("child.flumen", crate::nesting::package(&[mail]));
    assert!(Window::open(&folder, Some(PACKAGE)).mentions("None is called until you trust it"));
}
