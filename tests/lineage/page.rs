//! A package as one HTML page.

use std::collections::HashSet;

use flumen::engine::{self, Plan, Session};
use flumen::package::Document;
use proptest::prelude::*;
use regex::Regex;

use super::{derived, with_mapplet};
use crate::support::*;

fn page_of(plan: &Plan) -> String {
    flumen::lineage::page(plan, &engine::check(plan, &Session::default()))
}

fn found(pattern: &str, page: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(page).map(|own| own[1].to_owned()).collect()
}

/// Every tag, with its attributes.
fn markup(page: &str) -> Vec<String> {
    found("(<[^>]*>)", page)
}

fn assert_links_hold(page: &str) {
    let ids = found(" id=\"([^\"]*)\"", page);
    let known: HashSet<String> = ids.iter().map(|id| format!("#{id}")).collect();
    assert_eq!(known.len(), ids.len());
    for link in found(" (?:href|src)=\"([^\"]*)\"", page) {
        assert!(link == "#" || known.contains(&link), "{link} leads nowhere");
    }
    assert!(!page.contains("<script") && !page.contains("url(") && !page.contains("@import"));
}

#[test]
fn every_example_makes_a_page_whose_links_stay_in_it() {
    let files = std::fs::read_dir(project().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|own| own == "flumen")) {
        let plan = Plan::new(Document::load(&file).unwrap().package().clone(), file, &[]);
        let page = page_of(&plan);
        assert_links_hold(&page);
        assert_eq!(found("(class=\"node )", &page).len(), plan.nodes.len());
    }
}

#[test]
fn a_column_has_a_panel_with_its_path_and_lights_its_nodes() {
    let plan = with_mapplet().plan();
    let page = page_of(&plan);
    let (id, panel) = Regex::new("id=\"(c\\d+)\">.*?<h2>sale/cut.net (.*)")
        .unwrap()
        .captures(&page)
        .map(|own| (own[1].to_owned(), own[2].to_owned()))
        .unwrap();
    assert_mentions(&panel, &["computed from", ">t.gross<", ">@rate<", "Is written as", ">end.net<"]);
    assert!(!panel.contains("note"));
    let lit = found(&format!("#{id}\\b[^~\\n]*\\)~main #n(\\d+)"), &page);
    let is_lit = |name: &str| lit.contains(&plan.nodes.get_index_of(name).unwrap().to_string());
    assert_eq!(["t", "sale", "sale/cut", "end", "aside"].map(is_lit), [true, true, true, true, false]);
}

#[test]
fn nodes_lie_where_the_layout_has_them_and_never_on_each_other() {
    let later = ["b", "c", "d"].map(|name| node(name, "multicast", "input = 'a'")).concat();
    let circle = node("x", "multicast", "input = 'y'") + &*node("y", "multicast", "input = 'x'");
    let page = page_of(&Folder::with(&[table("a", "k\n1"), later, circle, "[layout]\nb = [700, -30]\n".into()]).plan());
    let places = found("translate\\(([^)]*)", &page);
    assert_eq!((&*places[1], HashSet::<&String>::from_iter(&places).len()), ("700 -30", 6));
    assert_links_hold(&page);
}

#[test]
fn a_wire_joins_the_sides_that_face_each_other() {
    for (place, wire) in [("[300, 0]", "168 25 300 25"), ("[0, 100]", "84 50 84 100"), ("[0, -100]", "84 0 84 -50")] {
        let parts =
            [table("a", "k\n1"), node("b", "multicast", "input = 'a'"), format!("[layout]\na = [0, 0]\nb = {place}\n")];
        let page = page_of(&Folder::with(&parts).plan());
        let ends = [found("d=\"M([^\"C]*)C", &page), found("C[^\"<]* (\\S+ \\S+)\"/><circle", &page)];
        assert_eq!(ends.concat().join(" "), wire);
    }
}

#[test]
fn no_secret_is_shown() {
    let folder = Folder::with(&[
        "[parameters]\napi_key = 'SECRET1'\ndb_pass = 'SECRET10'\nplace = 'plain'\n".into(),
        "[connections.db]\nkind = 'odbc'\nconnection_string = 'DSN=sales;PWD={SECRET;2};UID=ana'\npassword = 'SECRET3'\n".into(),
        node("web", "read_http", "url = 'https://ana:SECRET4@example.org/a?access_token=SECRET5&page=1'; headers = [{ name = 'Authorization', value = 'SECRET6' }, { name = 'X-Auth', value = 'SECRET11' }]"),
        node("run", "run_program", "program = 'tool'; arguments = ['--password', 'SECRET7', '--token=SECRET8', 'Bearer SECRET9', '-u', 'ana:SECRET12']"),
        node("sql", "execute_sql", "connection = 'db'; statement = \"alter user ana password 'SECRET13'\""),
        node("in", "read_csv", "expressions = { path = '@place' }"),
    ]);
    let package = Document::load(&folder.path(PACKAGE)).unwrap().package().clone();
    let page = page_of(&Plan::new(package, folder.path(PACKAGE), &[("place".into(), "SECRET0".into())]));
    assert_eq!(found("(.{0,30}SECRET.{0,9})", &page), [""; 0]);
    assert_mentions(
        &page,
        &["DSN=sales;PWD=(hidden);UID=ana", "ana:(hidden)@example.org/a?access_token=(hidden)&amp;page=1"],
    );
}

#[test]
fn the_page_of_a_long_chain_does_not_grow_with_its_square() {
    let size = |count: usize| {
        let chain = (0..count).map(|at| derived(&format!("n{}", at + 1), &format!("n{at}"), &[("a", "a + 1")]));
        let page = page_of(&Folder::with(&[table("n0", "a\n1"), chain.collect()]).plan());
        assert_mentions(&page, &["step by step"]);
        page.len()
    };
    assert!(size(1200) < size(600) * 3 / 2);
}

/// A package that has this text wherever a user can put any.
fn with_text_everywhere(text: &str) -> String {
    let quoted = |own: &str| serde_json::to_string(own).unwrap();
    let [plain, name, other, column] = ["", "n", "o", "c"].map(|start| quoted(&format!("{start}{text}")));
    let wire = quoted(&format!("n{text}.o{text}"));
    page_of(
        &Folder::with(&[
            format!("name = {plain}\ndescription = {plain}\n[parameters]\n{name} = {plain}\n[connections.{name}]\n{other} = {plain}\n"),
            table("t", "a\n1"),
            node("s", "select", &format!("input = 't'\nrename.a = {column}\ndescription = {plain}")),
            format!("[nodes.{name}]\nkind = 'conditional_split'\ninput = 's'\noutputs = [{{ name = {other}, condition = 'TRUE' }}]\n"),
            format!("[nodes.end]\nkind = 'write_csv'\ninput = {wire}\npath = 'out.csv'\n"),
            format!("[nodes.{other}]\nkind = {plain}\n{other} = [{{ {other} = {plain} }}]\n"),
        ])
        .plan(),
    )
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn names_and_values_stay_text(text in "(</script>|</style>|</title>|<img src=x onerror=alert\\(1\\)>|<!--|]]>|&amp;|[\"'<>&{}\\\\é]){1,6}") {
        let page = with_text_everywhere(&text);
        prop_assert_eq!(markup(&page), markup(&with_text_everywhere("x")));
        let escaped = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("'", "&apos;"), ("\"", "&quot;")];
        let escaped = escaped.iter().fold(text, |text, (sign, entity)| text.replace(sign, entity));
        let last = format!(">end.c{escaped}<");
        prop_assert!(page.contains(&last));
    }
}
