//! The Expression Builder, driven by pointer and keyboard.

use egui::{Key, Modifiers};

use crate::support::*;
use crate::window::Window;

const FIELD: &str = "Columns 2: Expression";

/// A Derived Column is open, whose second column has no name or expression yet.
fn open() -> (Folder, Window) {
    let folder = Folder::with(&[
        "[parameters]\nrate = 2\n".into(),
        table("rows", "unit price,count,city\n1.50,2,Porto\n2.00,0,Faro"),
        node(
            "derive",
            "derived_column",
            "input = 'rows'; columns = [{ name = 'total', expression = '[unit price] * count' }, {}]",
        ),
    ]);
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.click("Node derive");
    (folder, window)
}

fn press(window: &mut Window, key: Key) {
    window.key(Modifiers::NONE, key);
}

#[test]
fn names_are_completed_and_results_shown_while_typing() {
    let (_folder, mut window) = open();
    window.click(FIELD);
    window.write("rou");
    assert!(window.shows("Insert ROUND") && window.shows("Insert ROUNDUP"));
    press(&mut window, Key::Tab);
    assert!(window.mentions("ROUND(number, [places])"));
    window.write("tot");
    press(&mut window, Key::Enter);
    window.write(" / cou");
    press(&mut window, Key::ArrowDown);
    press(&mut window, Key::ArrowUp);
    press(&mut window, Key::Tab);
    window.write(")");
    window.write(" + @");
    press(&mut window, Key::Tab);
    window.write(" * pri");
    window.click("Insert unit price");
    assert_mentions(&window.text(), &["ROUND(total / count) + @rate * [unit price]"]);
    assert!(window.shows("Row 1: 5.00") && window.mentions("Row 2: division by zero") && window.mentions("1 failed"));

    window.write(" + ci");
    press(&mut window, Key::Escape);
    assert!(!window.shows("Insert city"));
    window.key(Modifiers::CTRL, Key::Space);
    assert!(window.shows("Insert city"));
}

#[test]
fn completion_leaves_alone_what_was_meant() {
    let (_folder, mut window) = open();
    window.click(FIELD);
    window.write("unit pr");
    press(&mut window, Key::Tab);
    window.write("]");
    window.write(" > 1 or");
    press(&mut window, Key::Enter);
    window.write("tod");
    press(&mut window, Key::Tab);
    window.write(")");
    window.key(Modifiers::COMMAND, Key::S);
    window.write(" > 2");
    assert_mentions(&window.text(), &["[unit price] > 1 or\nTODAY() > 2"]);
    window.key(Modifiers::COMMAND, Key::Z);
    window.write("!");
    assert_mentions(&window.text(), &["TODAY()!"]);

    let place = window.centre(FIELD);
    window.click("Columns 1: Expression");
    assert_eq!(window.centre(FIELD), place);
}

#[test]
fn an_error_is_put_right_with_one_click() {
    let (_folder, mut window) = open();
    window.fill(FIELD, "unit price * 2");
    assert!(window.mentions("needs brackets"));
    window.click("Change to [unit price]");
    assert!(window.shows("Row 2: 4.00") && !window.mentions("needs brackets"));
    window.key(Modifiers::COMMAND, Key::Z);
    assert_mentions(&window.text(), &["\"unit price * 2\""]);
}

#[test]
fn the_dialog_finds_functions_by_what_they_do() {
    let (_folder, mut window) = open();
    window.click(&format!("Build {FIELD}"));
    window.write("1");
    assert!(window.shows("Row 2: 1"));
    press(&mut window, Key::Backspace);
    window.fill("Search columns and functions", "sound alike");
    assert!(window.mentions("American Soundex") && !window.shows("Insert city"));
    press(&mut window, Key::Enter);
    window.fill("Search columns and functions", "city");
    window.click("Insert city");
    assert!(window.shows("Row 1: P630") && window.shows("Row 2: F600"));
    window.fill("The expression", "if( (count>0) , 'a','b' )");
    window.click("Tidy");
    assert_mentions(&window.text(), &[r#"IF(count > 0, "a", "b")"#]);
    window.0.ctx.memory_mut(|memory| memory.stop_text_input());
    press(&mut window, Key::Delete);
    window.click("Done");
    assert!(!window.shows("Tidy") && window.text().contains("[nodes.derive]"));
}

#[test]
fn a_property_expression_has_parameters_and_a_result_but_no_columns() {
    let (_folder, mut window) = open();
    window.click("Node rows");
    window.click("Advanced");
    window.choose("Add a property expression", "data");
    window.fill("Expression for data", "CONCAT('n', ra");
    assert!(window.shows("Insert @rate") && !window.shows("Insert RANK"));
    press(&mut window, Key::Tab);
    window.click("Add )");
    assert!(window.shows("Row 1: n2"));
}

#[test]
fn windows_and_conversions_are_set_in_the_basic_editor() {
    let (_folder, mut window) = open();
    window.fill("Columns 2: Name", "sum");
    window.fill(FIELD, "SUM(total)");
    window.click("Running totals and other rows");
    window.choose("Add to Order by", "count");
    window.fill("Frame end", "-1");
    press(&mut window, Key::Enter);
    assert_mentions(&window.text(), &["order_by = [\"count\"]", "frame_end = -1"]);
    assert!(window.shows("Row 1: 0.00") && window.shows("Row 2: NULL"));

    window.click("Add Data Conversion");
    window.choose("Add to Convert", "total");
    window.choose("Convert 1: To type", "text");
    window.enter("Convert 1: Format", "$0.0");
    assert!(window.shows("$3.0"), "{}", window.text());
}
