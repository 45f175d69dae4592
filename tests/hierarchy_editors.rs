//! The tree of fields and the template's editor, driven as an analyst would.

use crate::hierarchies::with_documents;
use crate::support::*;
use crate::window::Window;

const ORDER: &str = r#"{"shop": "N", "orders": [{"no": 5, "net": 1.5, "items": [{"s": "a"}, {"s": "b"}]}]}"#;

#[test]
fn ticks_in_the_tree_make_columns_and_outputs() {
    let folder = with_documents(&[ORDER], &[node("it", "hierarchy_parser", "input = 'docs'; column = 'd'")]);
    let mut window = Window::at(&folder, "it");
    for label in ["Make rows of orders", "Field orders.no", "Field shop", "Field orders.items.s"] {
        window.click(label);
    }
    window.save();
    assert_eq!(
        [folder.rows("it"), folder.rows("it.items")],
        ["_id,no,shop\n1,5,N", "_id,_parent_id,_index,s\n1,1,0,a\n2,1,1,b"]
    );
    window.click("Field orders.items.s");
    window.click("Field shop");
    window.save();
    assert_eq!(folder.rows("it"), "no\n5");
    window.click("Fold orders");
    assert!(!window.shows("Field orders.no"));
}

#[test]
fn a_field_of_an_answer_is_picked_with_its_type() {
    let settings = format!(
        "input = 'rows'; url = 'https://service.example/'; test_answer = '{}'",
        r#"{"net": 1.5, "tags": ["a"]}"#
    );
    let folder = Folder::with(&[table("rows", "id\n1"), node("it", "http_request", &settings)]);
    let mut window = Window::at(&folder, "it");
    window.click("Field net");
    window.click("Field tags");
    window.save();
    assert_eq!(folder.types("it"), "integer integer decimal(38,1) json");
}

#[test]
fn a_column_is_put_into_a_template() {
    let folder = Folder::with(&[
        table("rows", "name,unit price\nAna,2"),
        node("it", "template", "input = 'rows'; template = 'To '"),
    ]);
    let mut window = Window::at(&folder, "it");
    window.choose("Put a column into Template", "name");
    window.choose("Put a column into Template", "unit");
    window.save();
    assert_eq!(folder.rows("it"), "name,unit price,text\nAna,2,To Ana2");
}
