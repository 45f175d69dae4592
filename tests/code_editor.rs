//! The editor for scripts and queries, driven as an analyst would.

use egui::{Key, Modifiers};

use crate::support::*;
use crate::window::Window;

#[test]
fn a_script_is_typed_with_indents_and_columns_at_hand() {
    let folder = Folder::with(&[table("rows", "unit price\n2\n-1"), node("it", "script", "input = 'rows'")]);
    let mut window = Window::at(&folder, "it");
    window.fill("For each row", "if true {");
    window.key(Modifiers::NONE, Key::Enter);
    window.key(Modifiers::NONE, Key::Tab);
    window.choose("Column for For each row", "unit");
    window.write(" *= 1.0 +;");
    assert!(window.mentions("line 2 of \"row\""));
    (0..3).for_each(|_| window.key(Modifiers::NONE, Key::Backspace));
    window.write(" + 2;");
    window.key(Modifiers::NONE, Key::Enter);
    window.key(Modifiers::SHIFT, Key::Tab);
    window.write("}");
    window.save();
    assert_eq!(folder.plan().nodes["it"].settings["row"], "if true {\n    row[\"unit price\"] *= 1.0 + 2;\n}");
    assert_eq!(folder.rows("it"), "unit price\n6\n-3");
}

#[test]
fn a_query_starts_from_a_snippet_and_goes_on_in_the_dialog() {
    let folder = Folder::with(&[table("orders", "id,order\n1,b\n2,a"), node("it", "sql_query", "inputs = ['orders']")]);
    let mut window = Window::at(&folder, "it");
    window.choose("Snippet for Query", "All rows");
    window.click("Enlarge Query");
    window.write(" ORDER BY ");
    window.click("Insert order");
    window.click("Done");
    window.save();
    assert_eq!(folder.plan().nodes["it"].settings["query"], "SELECT *\nFROM orders ORDER BY \"order\"");
    assert_eq!(folder.rows("it"), "id,order\n2,a\n1,b");
}
