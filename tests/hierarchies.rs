//! JSON and XML to rows and back.

use flumen::formats::tree::{Document, Path, Tree};
use flumen::values::Values;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::support::*;

/// A package whose node `docs` has these documents in the column `d`.
pub fn with_documents(documents: &[&str], nodes: &[String]) -> Folder {
    let rows: Vec<Json> = documents.iter().map(|text| json!({ "d": text })).collect();
    let source = node("docs", "read_json", "path = 'in.json'; types = { d = 'text' }");
    Folder::with(&[&[source][..], nodes].concat()).file("in.json", Json::from(rows).to_string())
}

fn parsing(documents: &[&str], settings: &str) -> Folder {
    with_documents(documents, &[node("it", "hierarchy_parser", &format!("input = 'docs'; column = 'd'; {settings}"))])
}

/// The last column at a port.
pub fn texts(folder: &Folder, port: &str) -> Vec<String> {
    let table = folder.preview(port).unwrap().table;
    let values: Values = table.values(table.schema.fields().last().unwrap()).unwrap();
    values.texts().unwrap().iter().map(|text| text.unwrap().to_owned()).collect()
}

/// An order with lines, which have tags.
fn order() -> impl Strategy<Value = String> {
    let text = || "x[ -~é😀\n\t]{0,6}x".prop_map(|text| Json::from(text).to_string());
    let list = |entries: Vec<String>| format!("[{}]", entries.join(","));
    let line = (text(), "-?[1-9][0-9]{0,24}\\.[0-9]{2}[1-9]", prop::collection::vec(text(), 0..3).prop_map(list))
        .prop_map(|(item, net, tags)| format!(r#"{{"item":{item},"net":{net},"tags":{tags}}}"#));
    (any::<i32>(), text(), any::<bool>(), prop::collection::vec(line, 0..4).prop_map(list)).prop_map(
        |(no, city, paid, lines)| {
            format!(r#"{{"@no":{no},"to":{{"city":{city},"since":"2024-02-29"}},"is paid":{paid},"lines":{lines}}}"#)
        },
    )
}

fn any_json() -> impl Strategy<Value = Json> {
    let plain = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<String>().prop_map(Json::from)
    ];
    plain.prop_recursive(4, 30, 4, |inner| {
        let fields = prop::collection::vec((".{0,3}", inner.clone()), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Json::from), fields.prop_map(Json::from_iter)]
    })
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn building_what_was_parsed_gives_the_same_documents(orders in prop::collection::vec(order(), 1..7)) {
        let split = |name: &str, input: &str, column: &str| {
            let outputs = "[{ name = 'lines' }, { name = 'tags', parent = 'lines' }]";
            node(name, "hierarchy_parser", &format!("input = '{input}'; column = '{column}'; outputs = {outputs}"))
        };
        let built = |name: &str, from: &str, format: &str| {
            let lists = "['lines', { name = 'tags', parent = 'lines', fields = [{ column = 'value', path = '$' }] }]";
            let wires = format!("input = '{from}'; children = ['{from}.lines', '{from}.tags']");
            node(name, "hierarchy_builder", &format!("{wires}; format = '{format}'; lists = {lists}"))
        };
        let only = node("only", "select", "input = 'xml'; keep = ['document']");
        let nodes = [split("a", "docs", "d"), built("xml", "a", "xml"), only, split("b", "only", "document"), built("json", "b", "json")];
        let folder = with_documents(&orders.iter().map(String::as_str).collect::<Vec<_>>(), &nodes);
        prop_assert_eq!(texts(&folder, "json"), orders);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_tree_is_what_serde_reads(value in any_json()) {
        prop_assert_eq!(Document::parse(&format!(" {value:#}\r\n")).unwrap().tree.json(), value.to_string());
    }

    #[test]
    fn any_names_have_a_path_and_a_column_name_that_give_them_back(names in prop::collection::vec("[a.\\[\\]'\"*$^/ \\\\é]{0,4}", 1..4)) {
        let path = Path::of_names(names.clone());
        prop_assert_eq!(Path::parse(&path.to_string()), Ok(path.clone()));
        prop_assert_eq!(Path::names_in(&path.column_name()), names);
    }

    #[test]
    fn no_text_makes_a_parser_panic(text in "[<>/a{}\\[\\]\":,.1 '&;#$*^\\\\é-]{0,14}") {
        if let Ok(path) = Path::parse(&text) {
            prop_assert_eq!(Path::parse(&path.to_string()), Ok(path));
        }
        if let Ok(Document { root: None, tree }) = Document::parse(&text) {
            prop_assert_eq!(Document::parse(&tree.json()).unwrap().tree, tree);
        }
    }
}

#[test]
fn with_no_settings_every_field_is_a_column_of_the_type_that_holds_it() {
    let folder = parsing(
        &[r#"[{"n": 1, "zip": "007", "to": {"km/h": true}}, {"n": 0.123456789012345678901, "tags": [1, 2]}]"#],
        "",
    );
    assert_eq!(folder.types("it"), "decimal(22,21) text boolean list");
    assert_eq!(folder.rows("it"), "n,zip,to['km/h'],tags\n1,007,true,\n0.123456789012345678901,,,\"[1,2]\"");
}

#[test]
fn paths_are_the_same_for_json_and_xml() {
    let json = r##"{"no": 5, "line": [{"@id": "a", "net": {"@in": "EUR", "#text": 2}}, {"@id": "b"}]}"##;
    let xml = "\u{feff}<?xml version='1.0'?>\r\n<p:o xmlns:p='urn:p'>\r\n <p:no>5</p:no>\r\n <line id='a'><net in='EUR'>2</net></line><line id='b'/></p:o>";
    let columns =
        "['$.no', 'line[0].net.#text', \"$['line'][-1]['@id']\", 'line.net.@in', 'line[2].@id', 'line[*].@id']";
    for document in [json, xml] {
        let folder = parsing(
            &[document],
            &format!("columns = {}", columns.replace("'line.net.@in'", "{ path = 'line.net.@in', type = 'text' }")),
        );
        assert_eq!(folder.rows("it").lines().nth(1), Some(r#"5,2,b,EUR,,"[""a"",""b""]""#));
        assert_mentions(&folder.said("it"), &["No row has anything at \"line[2].@id\""]);
    }
}

#[test]
fn an_object_whose_names_are_data_gives_rows() {
    let folder = parsing(
        &[r#"{"base": "EUR", "rates": {"USD": 1.1, "CHF": 0.9}}"#],
        "rows = 'rates.*'; columns = ['^.^.base', '#name', '$']",
    );
    assert_eq!(folder.rows("it"), "base,name,value\nEUR,USD,1.1\nEUR,CHF,0.9");
}

#[test]
fn a_lone_element_is_a_list_of_one_and_several_are_no_single_value() {
    let documents = ["<o><i>a</i></o>", "<o><i>b</i><i>c</i></o>", "<o/>"];
    assert_eq!(
        parsing(&documents, "outputs = [{ name = 'i' }]").rows("it.i"),
        "_id,_parent_id,_index,value\n1,1,0,a\n2,2,0,b\n3,2,1,c"
    );
    assert_eq!(parsing(&documents[..2], "").rows("it"), "i\n\"[\"\"a\"\"]\"\n\"[\"\"b\"\",\"\"c\"\"]\"");
    assert_mentions(
        &parsing(&documents, "columns = [{ path = 'i', type = 'text' }]").failure(),
        &["Row 2", "it has 2 values"],
    );
}

#[test]
fn a_bad_document_leaves_whole_and_the_keys_of_the_others_still_fit() {
    let deep = "[".repeat(200) + &*"]".repeat(200);
    let entity = "<!DOCTYPE a [<!ENTITY e SYSTEM 'in.json'>]><a>&e;</a>";
    let documents =
        [r#"{"l": [1, "x"]}"#, r#"{"l": [2]}"#, r#"{"l": 1, "l": 2}"#, &deep, entity, "<a/><b/>", "{", r#"{"l": [3]}"#];
    let folder = parsing(
        &documents,
        "on_error = 'redirect'; outputs = [{ name = 'l', columns = [{ path = '$', type = 'integer' }] }]",
    );
    assert_eq!(folder.rows("it.l"), "_id,_parent_id,_index,value\n1,1,0,2\n2,2,0,3");
    let reasons =
        ["at l[1]", "\"\"l\"\" twice", "100 levels", "the entity &e;", "more than one root", "ends too early"];
    assert_mentions(&folder.rows("it.errors"), &reasons);
    assert_eq!(folder.preview("it.errors").unwrap().total_rows, 6);
}

#[test]
fn flattening_keeps_a_parent_without_children_and_multiplies_lists_side_by_side() {
    let documents =
        [r#"{"n": 1, "phones": ["a", "b"], "orders": [{"id": 1}, {"id": 2}, {"id": 3}]}"#, r#"{"n": 2, "phones": []}"#];
    let rows = "n,phones,orders.id\n1,a,1\n1,a,2\n1,a,3\n1,b,1\n1,b,2\n1,b,3\n2,,";
    assert_eq!(parsing(&documents, "flatten = true").rows("it"), rows);
    let nested = node("it", "hierarchy_processor", "input = 'in'; flatten = true");
    let folder = Folder::with(&[node("in", "read_json", "path = 'in.json'"), nested])
        .file("in.json", format!("[{}]", documents.join(",")));
    assert_eq!(folder.rows("it"), rows);
    let list = Json::from_iter(0..200);
    assert_mentions(
        &parsing(&[&json!({ "a": list, "b": list, "c": list }).to_string()], "flatten = true").failure(),
        &["multiply"],
    );
}

#[test]
fn a_file_outside_the_folder_is_not_read() {
    let folder = parsing(&["a.xml", "../in.json"], "folder = 'files'; on_error = 'redirect'")
        .file("files/a.xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><a><b>\xe9</b></a>");
    assert_eq!(folder.rows("it"), "d,b\na.xml,é");
    assert_mentions(&folder.rows("it.errors"), &["is not inside the folder"]);
}

#[test]
fn a_processor_knows_its_types_and_its_mistakes_before_a_run() {
    let folder = |settings: &str| {
        let nest = node("nest", "hierarchy_processor", "input = 'rows'; mode = 'nest'");
        let rows = table("rows", "id,to.day,to.code,to.net\n1,2024-01-31,007,1.50");
        Folder::with(&[rows, nest, node("it", "hierarchy_processor", &format!("input = 'nest'; {settings}"))])
    };
    assert_eq!(folder("").types("nest"), "integer struct");
    assert_eq!([folder("").rows("it"), folder("").types("it")], [folder("").rows("rows"), folder("").types("rows")]);
    assert_mentions(&folder("columns = ['to.dy']").problems(), &["There is no field \"dy\". Did you mean \"day\"?"]);
}

#[test]
fn orphans_and_their_children_are_row_errors() {
    let folder = |settings: &str| {
        let lists = "lists = ['l', { name = 'm', parent = 'l' }]";
        let builder =
            node("it", "hierarchy_builder", &format!("input = 'a'; children = ['b', 'c']; {lists}; {settings}"));
        let rows =
            [table("a", "_id\n1"), table("b", "_id,_parent_id\n1,1.0\n2,9\n3,"), table("c", "_parent_id,v\n2,x\n1,y")];
        Folder::with(&[&rows[..], &[builder]].concat())
    };
    assert_mentions(&folder("").failure(), &["Row 2", "\"l\" has no parent", "\"_id\":2"]);
    let redirected = folder("on_error = 'redirect'");
    assert_eq!(texts(&redirected, "it"), [r#"{"l":[{"m":[{"v":"y"}]}]}"#]);
    assert_eq!(redirected.preview("it.errors").unwrap().total_rows, 3);
}

#[test]
fn xml_marks_null_and_refuses_what_it_cannot_hold() {
    let tree = Document::parse(r##"{"@a": "\"", "unit price": null, "b": {"@c": 1, "#text": "<"}}"##).unwrap().tree;
    let expected = "<r xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" a=\"&quot;\">\
                    <unit_x0020_price xsi:nil=\"true\"></unit_x0020_price><b c=\"1\">&lt;</b></r>";
    assert_eq!(flumen::formats::xml::written("r", &tree, None).unwrap(), expected);
    assert_eq!(Document::parse(expected).unwrap().tree.member("unit price").unwrap().1, &Tree::Null);
    let builder = node("it", "hierarchy_builder", "input = 'docs'; format = 'xml'");
    assert_mentions(&with_documents(&["a\u{1}"], &[builder]).failure(), &["Row 1", "U+0001"]);
}

#[test]
fn a_value_never_comes_from_another_namespace() {
    let feed = "<f xmlns:m='urn:m'><e m:id='1'><title>a</title><m:title>b</m:title></e><e id='2'><title>c</title></e>\
                <e><m:title>d</m:title><m:no>5</m:no></e><e><n:no xmlns:n='urn:m'>6</n:no></e></f>";
    assert_eq!(parsing(&[feed], "rows = 'e'").rows("it"), "@m:id,title,m:title,@id,no\n1,a,b,,\n,c,,2,\n,,d,,5\n,,,,6");
    let lone = "<e xmlns:m='urn:m'><title>a</title><m:no>5</m:no></e>";
    assert_eq!(parsing(&[lone], "columns = ['m:title', 'x:no', 'm:no']").rows("it"), "m:title,x:no,m:no\n,,5");
}
