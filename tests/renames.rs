//! A new name for a column changes the names in later results, and nothing else.

use flumen::engine::renames::{Change, Followed, follow};
use flumen::engine::{Session, check};
use flumen::nodes::catalogue;
use flumen::package::{Document, Edit, Port};
use serde_json::json;

use crate::support::*;

const NEW: &str = "a new] name";

/// Renames a column of a table in the folder's package, and all that follows.
fn rename(folder: &Folder, source: &str, old: &str) -> Result<Followed, String> {
    let (plan, port) = (folder.plan(), Port::parse(source));
    let checked = check(&plan, &Session::default());
    let known = |port: &Port| checked.columns.get(port).map(|columns| columns.schema.clone());
    let change = Change { old: known(&port), renames: [(old.to_owned(), NEW.to_owned())].into() };
    let followed = follow(&plan, [(port.clone(), change)].into(), &known)?;
    let (header, rows) = plan.nodes[source].settings["data"].as_str().unwrap().split_once('\n').unwrap();
    let header: Vec<&str> = header.split(',').map(|name| if name == old { NEW } else { name }).collect();
    let data = Edit::set(source, "data", Some(json!(format!("{}\n{rows}", header.join(",")))));
    let document = Document::load(&folder.path(PACKAGE)).unwrap().edited(&[&followed.edits[..], &[data]].concat())?;
    folder.write(PACKAGE, document.text());
    Ok(followed)
}

/// The values. Those that name a column, as in `errors`, are given its old name.
fn values(rows: &str, old: &str) -> String {
    rows.split_once('\n').unwrap_or_default().1.replace(NEW, old)
}

#[test]
fn every_example_gives_the_same_values_after_any_of_its_columns_is_renamed() {
    let mut tried = 0;
    for (kind, example) in catalogue()
        .iter()
        .filter(|kind| !kind.inputs.is_empty() && !NEED_PROGRAMS.contains(&kind.name))
        .flat_map(|kind| kind.examples.iter().map(move |example| (kind, example)))
    {
        let columns =
            example.given.iter().enumerate().flat_map(|(at, rows)| {
                rows.lines().take(1).flat_map(|line| line.split(',')).map(move |name| (at, name))
            });
        for (at, old) in columns.filter(|(_, name)| !name.is_empty()) {
            let folder = Folder::new().file(PACKAGE, kind.example_package(example));
            let ports = example
                .gives
                .iter()
                .map(|(output, _)| output.strip_prefix('/').map_or(format!("example.{output}"), str::to_owned));
            let results = || {
                ports
                    .clone()
                    .map(|port| folder.preview(&port).map(|rows| values(&csv(&rows.table), old)))
                    .collect::<Vec<_>>()
            };
            let before = results();
            if before.iter().all(Result::is_ok)
                && rename(&folder, &format!("given_{}", at + 1), old).unwrap().unsure.is_empty()
            {
                assert_eq!(results(), before, "{old} in\n{}", folder.read(PACKAGE));
                tried += 1;
            }
        }
    }
    assert!(tried > 100, "{tried}");
}

#[test]
fn names_that_nodes_make_are_followed_too() {
    let folder = Folder::with(&[
        table("a", "id,name\n1,x"),
        table("b", "id,name\n1,y"),
        node(
            "upper",
            "derived_column",
            "input = 'a'; columns = [{ name = 'name', expression = 'UPPER((name)) /* name */' }]",
        ),
        node("both", "join", "left = 'upper'; right = 'b'; on = ['id']; condition = 'name != name_right'"),
        node("last", "select", "input = 'both'; keep = ['name_right', 'name']; rename = { name = 'own' }"),
        node("after", "sort", "input = 'last'; by = ['own']"),
    ]);
    assert_eq!(rename(&folder, "a", "name").unwrap().changed, ["upper", "both", "last"]);
    assert_eq!(folder.rows("after"), "name,own\ny,X");
    assert_mentions(&folder.read(PACKAGE), &["UPPER(([a new]] name])) /* name */"]);
}

#[test]
fn a_key_that_two_inputs_share_stays_one_column() {
    let folder = Folder::with(&[
        table("a", "id,x\n1,2"),
        table("b", "id,y\n1,3\n4,5"),
        node("both", "join", "left = 'a'; right = 'b'; on = ['id']; how = 'full'"),
    ]);
    assert_eq!(rename(&folder, "a", "id").unwrap().added, ["rename"]);
    assert_eq!(folder.rows("both"), format!("{NEW},x,y\n1,2,3\n4,,5"));
}

#[test]
fn a_pattern_that_no_longer_finds_the_column_is_pointed_out() {
    let rules = "input = 'a'; rules = [{ action = 'include', prefix = 'q' }]";
    let folder = Folder::with(&[table("a", "q1,q2\n1,2"), node("quarters", "select", rules)]);
    assert_eq!(rename(&folder, "a", "q1").unwrap().unsure.as_slice(), &["quarters"]);
}

#[test]
fn a_column_that_is_computed_in_place_stays_so_after_a_pivot_and_while_off() {
    let scaled = |input: &str| {
        node(
            "scaled",
            "derived_column",
            &format!("input = '{input}'; columns = [{{ name = 'id', expression = 'id * 100' }}]"),
        )
    };
    let last = node("last", "select", "input = 'scaled'; keep = ['id']");
    let (rows, wide) = (
        table("a", "id,q,v\n9,x,1"),
        node("wide", "pivot", "input = 'a'; set_key = ['id']; pivot_key = 'q'; value = 'v'"),
    );
    for parts in
        [vec![rows.clone(), wide, scaled("wide"), last.clone()], vec![rows, scaled("a") + "disabled = true\n", last]]
    {
        let folder = Folder::with(&parts);
        rename(&folder, "a", "id").unwrap();
        folder.write(PACKAGE, folder.read(PACKAGE).replace("disabled = true", ""));
        assert_eq!(folder.rows("last"), format!("{NEW}\n900"));
    }
}

#[test]
fn a_union_with_an_input_that_cannot_be_seen_is_pointed_out() {
    let folder = Folder::with(&[
        table("a", "id\n1"),
        table("b", "id\n2") + "disabled = true\n",
        node("all", "union_all", "inputs = ['a', 'b']"),
    ]);
    assert_eq!(rename(&folder, "a", "id").unwrap().unsure.as_slice(), &["all"]);
}

#[test]
fn a_name_that_becomes_a_value_stays_and_one_that_starts_others_is_followed() {
    let folder = Folder::with(&[
        table("a", "id,q,qty,cost\n1,Q1,2,3"),
        node("long", "unpivot", "input = 'a'; except = ['id', 'q']"),
        node("only", "filter", "input = 'long'; condition = 'name = \"qty\"'"),
        node("wide", "pivot", "input = 'a'; set_key = ['id']; pivot_key = 'q'; value = ['qty', 'cost']"),
        node(
            "twice",
            "derived_column",
            "input = 'wide'; columns = [{ name = 'qty_twice', expression = 'qty_Q1 * 2' }]",
        ),
        node("last", "select", "input = 'twice'; keep = ['qty_twice']"),
        node("checked", "assert", "input = 'a'; ranges = [{ column = 'qty', max = 1 }]; on_error = 'redirect'"),
        node("why", "filter", "input = 'checked.errors'; condition = 'ErrorColumn = \"qty\"'"),
    ]);
    assert_eq!(rename(&folder, "a", "qty").unwrap().unsure.as_slice(), &["why"]);
    assert_eq!([folder.rows("only"), folder.rows("last")], ["id,q,name,value\n1,Q1,qty,2", "qty_twice\n4"]);
}

#[test]
fn a_name_that_a_join_has_freed_is_given_back_too() {
    let folder = Folder::with(&[
        table("a", "id,qty\n1,2"),
        table("b", "id,qty\n1,3"),
        node("both", "join", "left = 'a'; right = 'b'; on = ['id']"),
        node("long", "unpivot", "input = 'both'; columns = ['qty']"),
    ]);
    rename(&folder, "a", "qty").unwrap();
    assert_eq!(folder.rows("long"), "id,qty_right,name,value\n1,3,qty,2");
}
