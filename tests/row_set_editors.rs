//! The editors of the row-set kinds, driven as an analyst would.

use crate::support::*;
use crate::window::Window;

#[test]
fn a_vendors_name_adds_the_kind_with_that_vendors_behaviour() {
    let folder = Folder::with(&[table("rows", "x\n1")]);
    let wanted = [
        ("Router", "kind = \"conditional_split\"\ninput = \"rows\"\nall_matches = true"),
        ("Normalizer", "keep_nulls = true"),
        ("Unconnected Lookup", "reference = \"rows\""),
        ("Merge Join", "kind = \"join\""),
        ("Merge", "kind = \"merge\""),
        ("Sorter", "kind = \"sort\""),
        ("Union", "kind = \"union_all\""),
    ];
    let mut window = Window::at(&folder, "rows");
    for (name, text) in wanted {
        window.click("Node rows");
        window.pick(name);
        assert_mentions(&window.text(), &text.lines().collect::<Vec<_>>());
    }
}

#[test]
fn a_later_node_offers_the_columns_that_a_pivot_takes_from_the_data() {
    let folder = Folder::with(&[table("rows", "shop,quarter,sold\nA,Q1,1\nA,Q1,2\nB,Q2,5")]);
    let mut window = Window::at(&folder, "rows");
    window.pick("pivot");
    window.choose("Add to One row for each", "shop");
    window.choose("One column for each", "quarter");
    window.choose("Add to Cells from", "sold");
    assert!(window.mentions("an earlier row fills this cell") && !window.shows("Percent"));
    window.choose("Combine by", "percentile");
    window.enter("Percent", "50");
    assert!(window.shows("Column Q2") && window.shows("1.5"));
    assert_mentions(&window.text(), &["percent = 50\n"]);
    window.command("add a node");
    window.pick("sort");
    window.click("Add to Sort by");
    window.click("Q2");
    window.click("More settings of Sort by 1");
    window.choose("Sort by 1: NULL goes", "last");
    assert_mentions(&window.text(), &["by = [{ column = \"Q2\", nulls = \"last\" }]"]);
}

#[test]
fn a_separator_is_chosen_by_name_or_typed() {
    let folder = Folder::with(&[table("rows", "x\na b;c--d")]);
    let mut window = Window::at(&folder, "rows");
    window.pick("split column");
    window.choose("Column", "x");
    for (typed, first_part) in [("space", "a"), (";", "a b"), ("--", "a b;c")] {
        window.choose("Split at", typed);
        assert!(window.shows(first_part), "{typed}");
    }
}

#[test]
fn a_row_count_makes_its_parameter() {
    let folder = Folder::with(&[table("rows", "x\n1")]);
    let mut window = Window::at(&folder, "rows");
    window.pick("row count");
    window.choose("Count goes to", "loaded");
    assert_mentions(&window.text(), &["[parameters]\nloaded = 0", "parameter = \"loaded\""]);
}

#[test]
fn a_renamed_node_keeps_its_counter_and_its_callers() {
    let folder = Folder::with(&[
        table("rows", "x,v\n1,a"),
        node("title", "lookup", "reference = 'rows'; on = ['x']; unconnected = true"),
        node("numbered", "sequence", "input = 'rows'"),
        node(
            "it",
            "derived_column",
            "input = 'numbered'; columns = [{ name = 'v', expression = ':LKP.title(x) + CONCAT(key)' }]",
        ),
    ]);
    folder.run();
    let mut window = Window::at(&folder, "title");
    window.enter("Node name", "the name");
    window.click("Node numbered");
    window.enter("Node name", "keyed");
    assert_mentions(&window.text(), &[":LKP.[the name](x)", "counter = \"numbered\""]);
    window.save_as(&folder.path("copy.flumen"));
    window.click("Node it");
    assert!(window.shows("a2"));
}
