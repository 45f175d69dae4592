//! The threshold, the decision table and the secret, driven as an analyst would.

use egui::vec2;

use crate::support::*;
use crate::window::Window;

#[test]
fn a_threshold_shows_the_pairs_beside_it_while_it_is_dragged() {
    let folder = Folder::with(&[
        table("typed", "name\nabcdx\nwxqq"),
        table("known", "name\nabcde\nwxyz"),
        node(
            "found",
            "fuzzy_lookup",
            "input = 'typed'; reference = 'known'; on = [{ left = 'name', right = 'name', measure = 'edit' }]",
        ),
    ]);
    let mut window = Window::at(&folder, "found");
    window.expect(&["2 of 2 have a match", "Only just a match: wxqq and wxyz"]);
    let scores = window.rect("Scores and Least similarity");
    let place = scores.left_center() + vec2(scores.width() * 0.65, 0.0);
    window.press(place, true);
    window.expect(&["1 of 2 have a match", "Only just a match: abcdx and abcde", "Only just not: wxqq and wxyz"]);
    assert!(!window.text().contains("min_similarity"));
    window.press(place, false);
    window.settle();
    assert_mentions(&window.text(), &["min_similarity = 0.6"]);
    assert!(window.mentions("1 row had no match") && window.shows("Only just not: wxqq and wxyz"));
}

#[test]
fn a_decision_table_is_filled_in_cell_by_cell() {
    let folder = Folder::with(&[table("rows", "spent,region\n1200,EU\n300,US\n5,EU")]);
    let mut window = Window::at(&folder, "rows");
    window.pick("rule specification");
    window.click("Add a decision table");
    window.choose("Table 1: add a column", "spent");
    window.enter("Table 1: rule 1, spent", "> 100");
    window.enter("Table 1: rule 1, result", "silver");
    window.click("Table 1: add a rule");
    window.choose("Table 1: add a column", "region");
    window.enter("Table 1: rule 2, region", "EU");
    window.enter("Table 1: rule 2, result", "=region + \"!\"");
    window.click("Table 1: move up rule 2");
    window.enter("Table 1: otherwise", "none");
    window.save();
    assert_eq!(folder.rows("rule_specification"), "spent,region,result\n1200,EU,EU!\n300,US,silver\n5,EU,EU!");
    window.click("Table 1: remove the column region");
    assert!(window.mentions("No row reaches rule 2") && !window.text().contains("region = "));
}

#[test]
fn a_secret_is_asked_for_and_never_saved() {
    let folder = Folder::with(&[
        table("rows", "id\n1042"),
        node("masked", "data_masking", "input = 'rows'; secret_env = 'UNSET_SECRET'; columns = ['id']"),
        node("file", "write_csv", "input = 'masked'; path = 'out.csv'"),
    ]);
    let mut window = Window::at(&folder, "masked");
    window.click("Enter the secret");
    window.enter("Secret", "correct horse battery staple");
    window.command("run");
    window.wait_until("the file is written", |_| folder.path("out.csv").exists());
    let written = folder.read("out.csv");
    assert!(written.len() == 8 && !written.contains("1042") && !window.text().contains("horse"), "{written}");
    window.click("Node masked");
    assert!(!window.shows("Enter the secret"));
}
