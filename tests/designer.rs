//! The designer, driven by pointer and keyboard.

use egui::{Key, Modifiers, vec2};
use flumen::examples;
use flumen::nodes::catalogue;

use crate::support::*;
use crate::window::Window;

fn split_package() -> Folder {
    Folder::with(&[
        table("rows", "n\n5\n50"),
        node(
            "split",
            "conditional_split",
            "input = 'rows' # keep me; outputs = [{ name = 'big', condition = 'n > 10' }]",
        ),
        node("out", "write_csv", "input = 'split.big'; path = 'out.csv'"),
    ])
}

#[test]
fn a_package_is_drawn_previewed_run_saved_and_reopened() {
    let folder = Folder::new().file("in.csv", "city,spent\nOslo,10.50\nLima,7.00\nOslo,20.25\n");
    let mut window = Window::open(&folder, None);
    window.click("New package");
    window.click("Add Read CSV");
    window.click("Browse…");
    window.wait_until("the file's rows", |window| window.shows("20.25"));

    window.key(Modifiers::COMMAND, Key::K);
    window.write("group by");
    window.key(Modifiers::NONE, Key::Enter);
    window.choose("Add to Group by", "cit");
    window.click("Add to Compute");
    window.choose("Compute 1: Of", "spent");
    assert!(window.shows("Column sum_spent") && window.shows("30.75"));

    window.drag(window.centre("Add Write CSV"), window.centre("Node aggregate") + vec2(200.0, 150.0));
    window.drag(window.centre("Output aggregate") + vec2(3.0, 0.0), window.centre("Input write_csv.input"));
    window.fill("File", "totals.csv");
    window.key(Modifiers::COMMAND, Key::S);
    window.pick(folder.path("drawn").to_str().unwrap());
    let saved = folder.read("drawn.flumen");
    assert_eq!(saved, window.text());
    assert_mentions(
        &saved,
        &[
            "path = \"in.csv\"",
            "group_by = [\"city\"]",
            "[{ operation = \"sum\", column = \"spent\" }]",
            "input = \"aggregate\"",
        ],
    );

    let mut window = Window::open(&folder, Some("drawn.flumen"));
    window.click("Node write_csv");
    assert!(window.shows("30.75") && !folder.path("totals.csv").exists());
    window.click("Run");
    assert!(window.shows("3 on read_csv") && window.shows("2 on aggregate"));
    assert_eq!(folder.read("totals.csv"), "city,sum_spent\nOslo,30.75\nLima,7.00\n");
    assert_eq!(window.text(), saved);
}

#[test]
fn each_gesture_is_one_undo_step() {
    let folder = split_package();
    let mut window = Window::open(&folder, Some(PACKAGE));
    let mut states = vec![window.text()];
    window.drag(window.centre("Node split"), window.centre("Node split") + vec2(10.0, 120.0));
    states.push(window.text());
    window.fill("Outputs 1: Condition", "n > ");
    window.write("1");
    assert!(window.shows("5") && window.shows("50"));
    states.push(window.text());
    window.fill("Outputs 1: Name", "large");
    window.fill("Node name", "by size");
    states.push(window.text());
    window.click("Node rows");
    assert_mentions(&window.text(), &["input = \"by size.large\"", "# keep me", "\"n > 1\""]);
    states.push(window.text());
    window.key(Modifiers::NONE, Key::Delete);
    let last = window.text();
    assert!(!last.contains("rows") && window.mentions("Problems (1)"), "{last}");
    for state in states.iter().rev() {
        window.key(Modifiers::COMMAND, Key::Z);
        assert_eq!(window.text(), *state);
    }
    states.iter().for_each(|_| window.key(Modifiers::COMMAND, Key::Y));
    assert_eq!(window.text(), last);
}

#[test]
fn a_wire_can_be_previewed_and_cut_but_makes_no_circle() {
    let folder = Folder::with(&[
        table("rows", "n\n41"),
        node("a", "multicast", "input = 'rows'"),
        node("b", "multicast", "input = 'a'"),
    ]);
    let mut window = Window::open(&folder, Some(PACKAGE));
    let before = window.text();
    window.drag(window.centre("Output b") + vec2(3.0, 0.0), window.centre("Node a"));
    assert!(window.mentions("circle") && window.text() == before);
    window.click_at(window.centre("Output a").lerp(window.centre("Input b.input"), 0.5));
    assert!(window.shows("41"));
    window.key(Modifiers::NONE, Key::Delete);
    assert_eq!(window.text(), before.replace("input = 'a'\n", ""));
}

#[test]
fn unsaved_work_is_not_lost_without_a_question() {
    let folder = split_package();
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Add Sort");
    window.key(Modifiers::COMMAND, Key::N);
    window.click("Cancel");
    assert!(window.text().contains("[nodes.sort]"));

    folder.write(PACKAGE, "format = 1 # changed elsewhere\n");
    window.key(Modifiers::COMMAND, Key::W);
    window.key(Modifiers::NONE, Key::Enter);
    assert!(window.mentions("changed by another program"));
    window.click("Replace");
    assert!(window.0.state().document().is_none() && folder.read(PACKAGE).contains("[nodes.sort]"));

    window.click(PACKAGE);
    window.click("Add Filter");
    window.key(Modifiers::COMMAND, Key::W);
    window.click("Don't save");
    assert!(window.0.state().document().is_none() && !folder.read(PACKAGE).contains("filter"));
}

#[test]
fn saving_elsewhere_keeps_sources_on_their_files() {
    let folder = Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'"),
        node("out", "write_csv", "input = 'in'; path = 'out.csv'"),
    ])
    .file("in.csv", "n\n1\n");
    Window::open(&folder, Some(PACKAGE)).save_as(&folder.path("copy/moved.flumen"));
    assert_mentions(&folder.read("copy/moved.flumen"), &["path = \"../in.csv\"", "path = 'out.csv'"]);
}

#[test]
fn the_advanced_editor_sets_order_expressions_and_errors_per_column() {
    let folder = Folder::with(&[table("first", "n\n1"), node("in", "read_csv", "path = 'in.csv'; mystery = 1")])
        .file("in.csv", "n\n1\nx\n");
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Add a parameter");
    window.fill("Value of parameter_1", "in.csv");
    window.fill("Name of parameter_1", "file");
    window.click("Node in");
    window.click("Remove mystery");
    window.choose("Add to Pinned types", "n");
    window.choose("Pinned types: n", "integer");
    assert!(window.mentions("in.csv, line 3"));
    window.click("Advanced");
    assert!(window.mentions("ColumnNamesInFirstDataRow"));
    window.0.set_size(vec2(1600.0, 6400.0));
    window.settle();
    window.choose("Add to Errors per column", "n");
    window.choose("Errors per column: n: If it fails", "send");
    window.choose("Add to After", "first");
    window.choose("Add a property expression", "path");
    window.fill("Expression for path", "@file");
    window.click("Show errors");
    assert!(window.shows("\"x\" is not a whole number"));
    let wanted = [
        "file = \"in.csv\"",
        "column_errors = { n = { on_error = \"redirect\" } }",
        "after = [\"first\"]",
        "expressions = { path = \"@file\" }",
    ];
    assert_mentions(&window.text(), &wanted);
    assert!(!window.text().contains("mystery"));
}

#[test]
fn expressions_follow_a_renamed_parameter() {
    let uses = r#"input = 'rows'; condition = 'n > @[User::least] + @least_2 AND "@least" != ""'; expressions = { on_error = '@least > 0 ? "fail" : "ignore"' }"#;
    let folder = Folder::with(&[
        "[parameters]\nleast = 1\nleast_2 = 2\n".to_owned(),
        table("rows", "n\n5"),
        node("large", "filter", uses),
    ]);
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.fill("Name of least", "lower limit");
    window.key(Modifiers::NONE, Key::Enter);
    assert_mentions(
        &window.text(),
        &["\"lower limit\" = 1", r#"n > @[lower limit] + @least_2 AND "@least""#, "@[lower limit] > 0"],
    );
    assert!(window.shows("Problems"));
}

#[test]
fn work_in_the_editor_takes_no_node_or_wire_by_surprise() {
    let mut window = Window::open(&split_package(), Some(PACKAGE));
    window.click("Node split");
    window.click("Send a row to every match");
    window.key(Modifiers::NONE, Key::Backspace);
    assert!(window.text().contains("all_matches = true"));
    window.fill("Outputs 1: Name", "huge");
    window.click("Remove Outputs 1");
    assert!(!window.text().contains("split."), "{}", window.text());
}

#[test]
fn closing_the_window_asks_about_a_name_that_is_being_typed() {
    let mut window = Window::open(&split_package(), Some(PACKAGE));
    window.click("Node out");
    window.fill("Node name", "report");
    window.0.input_mut().viewports.entry(egui::ViewportId::ROOT).or_default().events.push(egui::ViewportEvent::Close);
    window.settle();
    assert!(window.shows("Don't save") && window.text().contains("[nodes.report]"));
}

#[test]
fn a_mistyped_kind_can_be_put_right() {
    let mut window = Window::open(
        &Folder::with(&[table("rows", "n\n41"), node("it", "Multicast", "input = 'rows'")]),
        Some(PACKAGE),
    );
    window.click("Node it");
    window.choose("Kind", "multi");
    assert!(window.text().contains("kind = \"multicast\"") && window.shows("41") && window.shows("Problems"));
}

#[test]
fn a_failed_run_leads_to_its_node() {
    let ratio = node("ratio", "derived_column", "input = 'rows'; columns = [{ name = 'q', expression = '1 / n' }]");
    let mut window = Window::open(&Folder::with(&[table("rows", "n\n0"), ratio]), Some(PACKAGE));
    window.key(Modifiers::NONE, Key::F5);
    assert!(window.mentions("division by zero") && window.mentions("Problems (1)"));
    window.expect(&["Columns 1: Expression", "Failed row 1"]);
    window.click("Node rows");
    window.key(Modifiers::NONE, Key::F9);
    window.click("Go to ratio");
    window.expect(&["Columns 1: Expression"]);
}

#[test]
fn both_editors_of_every_kind_open_and_change_nothing() {
    for kind in catalogue() {
        let text = kind.example_package(&kind.examples[0]);
        let folder =
            Folder::new().file(PACKAGE, &text).file(kind.examples[0].file(), kind.examples[0].given.concat() + "\n");
        let mut window = Window::open(&folder, Some(PACKAGE));
        if window.shows("Trust this package") && !NEED_PROGRAMS.contains(&kind.name) {
            window.click("Trust this package");
        }
        window.click("Node example");
        assert!(window.mentions(" column") || NEED_PROGRAMS.contains(&kind.name), "{}", kind.name);
        window.0.set_size(vec2(1600.0, 9000.0));
        window.click("Advanced");
        for property in kind.properties().iter().filter(|property| !property.shape.properties().is_empty()) {
            window.click(&format!("About the fields of {}", property.title));
        }
        for (name, property) in flumen::cli::manual::flattened(kind.properties()) {
            let mut wanted = vec![format!("In the file: {}", property.name), property.help.replace('`', "")];
            wanted.extend(property.vendor_names.iter().cloned());
            assert!(wanted.iter().all(|text| window.mentions(text)), "{} {name}", kind.name);
        }
        assert_eq!(window.text(), text);
    }
}

#[test]
fn the_start_page_offers_every_example() {
    let mut built_in: Vec<&str> = examples::FILES.iter().map(|(name, _)| *name).collect();
    built_in.sort();
    assert_eq!(built_in, crate::catalogue::example_files());
    let folder = Folder::new();
    let mut window = Window::open(&folder, None);
    window.click("Revenue by region");
    window.click("Node ranked");
    assert!(window.shows("1421.97"));
}
