//! Where columns come from, and what they feed.

mod command;
mod every_kind;
mod page;

use flumen::engine::{self, Plan, Session};
use flumen::lineage::{Answer, Lineage, Origin, Side};
use flumen::package::{Document, Port};

use crate::support::*;

fn traced(folder: &Folder) -> (Plan, Lineage) {
    let plan = folder.plan();
    let lineage = Lineage::of(&plan, &engine::check(&plan, &Session::default()));
    (plan, lineage)
}

fn spelt(origins: &[Origin]) -> String {
    let mut each: Vec<String> = origins.iter().map(|own| format!("{:?} {}", own.how, own.of.label)).collect();
    each.sort();
    each.join(", ")
}

/// A line for each column at a port with its origins, and one for what decides about the rows.
#[track_caller]
fn assert_origins(parts: &[String], port: &str, expected: &[&str]) {
    assert_origins_in(&Folder::with(parts), port, expected);
}

#[track_caller]
fn assert_origins_in(folder: &Folder, port: &str, expected: &[&str]) {
    let (plan, lineage) = traced(folder);
    let Ok(Answer::Ports(ports)) = lineage.answer(&plan, port) else { panic!("{port} is no port") };
    let columns = ports[0].columns.iter().map(|own| format!("{}: {}", own.name, spelt(&own.origins)));
    let rows = Some(spelt(&ports[0].rows_decided_by)).filter(|own| !own.is_empty()).map(|own| format!("rows: {own}"));
    assert_eq!(Vec::from_iter(columns.chain(rows)), expected, "{}", folder.problems());
}

fn derived(name: &str, input: &str, columns: &[(&str, &str)]) -> String {
    let each = columns.iter().map(|(name, expression)| format!("{{ name = '{name}', expression = '{expression}' }}"));
    node(name, "derived_column", &format!("input = '{input}'; columns = [{}]", each.collect::<Vec<_>>().join(", ")))
}

fn in_database(name: &str) -> String {
    node(name, "read_database", &format!("connection = 'db'; table = '{name}'"))
}

fn connection() -> String {
    "[connections.db]\npath = 'none.db'\n".to_owned()
}

#[test]
fn each_formula_has_its_own_origins() {
    let formulas = [("a", "b"), ("d", "a + c"), ("d", "d * @rate"), ("e", "1"), ("f", "LAG(c)")];
    let parts = [
        "[parameters]\nrate = 2\n".into(),
        table("t", "a,b,c,k\n1,2,3,4"),
        derived("x", "t", &formulas) + "order_by = ['k']\n",
    ];
    assert_origins(
        &parts,
        "x",
        &[
            "a: Copied t.b",
            "b: Copied t.b",
            "c: Copied t.c",
            "k: Copied t.k",
            "d: Computed @rate, Computed t.b, Computed t.c",
            "e: Made x.e",
            "f: Computed t.c, Computed t.k",
        ],
    );
}

#[test]
fn variables_and_macros_are_followed() {
    let settings = "input = 't'; macros = [{ name = 'q', prefix = 'q' }]; \
        variables = [{ name = 'before', expression = 'now' }, { name = 'now', expression = 'a' }]; \
        columns = [{ name = '%q%', expression = '%q% + 1' }, { name = 'all', expression = '%OPR_SUM[%q%]%' }, { name = 'last', expression = 'before' }]";
    assert_origins(
        &[table("t", "a,q1,q2\n1,2,3"), node("x", "derived_column", settings)],
        "x",
        &[
            "a: Copied t.a",
            "q1: Computed t.q1",
            "q2: Computed t.q2",
            "all: Computed t.q1, Computed t.q2",
            "last: Computed t.a",
        ],
    );
}

#[test]
fn a_call_and_a_parameter_lead_to_the_nodes_behind_them() {
    let parts = [
        "[parameters]\nmost = 0\ncount = 0\n".into(),
        table("t", "a,b\n1,2"),
        table("r", "k,v,other\n1,5,6"),
        node("rates", "lookup", "reference = 'r'; unconnected = true; on = ['k']; columns = ['v']"),
        node("top", "aggregate", "input = 'r'; columns = [{ operation = 'maximum', column = 'other', name = 'top' }]"),
        node("set", "set_parameter", "input = 'top'; values = [{ parameter = 'most', expression = 'top' }]"),
        node("counted", "row_count", "input = 'r'; parameter = 'count'"),
        derived("x", "t", &[("a", ":LKP.rates(a)"), ("b", "@most"), ("c", "@count")]),
    ];
    assert_origins(
        &parts,
        "x",
        &["a: Computed r.v, Computed t.a", "b: Computed r.other", "c: Computed the rows of counted", "rows: Match r.k"],
    );
}

#[test]
fn names_that_clash_are_told_apart() {
    let parts = [
        table("l", "id,name,flag\n1,a,1"),
        table("r", "id,name\n1,b"),
        node("j", "join", "left = 'l'; right = 'r'; on = ['id']"),
        node("k", "lookup", "input = 'j'; reference = 'r'; on = ['id']"),
        node("f", "filter", "input = 'k'; condition = 'flag > 0'"),
        node("s", "sort", "input = 'f'; by = ['name_right']"),
        node("x", "select", "input = 's'; drop = ['flag']; rename = { name = 'own' }"),
    ];
    assert_origins(
        &parts,
        "x",
        &[
            "id: Copied l.id",
            "own: Copied l.name",
            "name_right: Copied r.name",
            "name_2: Copied r.name",
            "rows: Filter l.flag, Match l.id, Match r.id, Order r.name",
        ],
    );
}

#[test]
fn unions_totals_and_pivots_keep_their_columns_apart() {
    let parts = [
        table("a", "g,k,v,w\nx,p,1,2"),
        table("b", "g,k,v\ny,q,3"),
        node("u", "union_all", "inputs = ['a', 'b']"),
        node(
            "sum",
            "aggregate",
            "input = 'u'; group_by = ['g']; columns = [{ operation = 'sum', column = 'w' }]; formulas = [{ name = 'f', expression = 'SUM(v * 2)' }]",
        ),
        node("wide", "pivot", "input = 'a'; set_key = ['g']; pivot_key = 'k'; value = ['v']"),
        node("p", "select", "input = 'wide'; keep = ['p']"),
    ];
    assert_origins(
        &parts,
        "sum",
        &[
            "g: Copied a.g, Copied b.g",
            "sum_w: Computed a.w",
            "f: Computed a.v, Computed b.v",
            "rows: Group a.g, Group b.g",
        ],
    );
    assert_origins(&parts, "p", &["p: Computed a.k, Computed a.v", "rows: Group a.g, Group a.k"]);
}

#[test]
fn a_row_with_an_error_keeps_the_values_that_it_came_with() {
    let settings = "input = 't'; columns = [{ column = 'a', type = 'integer' }]; on_error = 'redirect'";
    let parts = [table("t", "a,b\nx,y"), node("c", "data_conversion", settings)];
    assert_origins(&parts, "c", &["a: Computed t.a", "b: Copied t.b", "rows: Filter t.a"]);
    assert_origins(
        &[&parts[..], &[node("bad", "multicast", "input = 'c.errors'")]].concat(),
        "c.errors",
        &[
            "a: Copied t.a",
            "b: Copied t.b",
            "ErrorCode: Computed t.a",
            "ErrorColumn: Computed t.a",
            "ErrorMessage: Computed t.a",
            "rows: Filter t.a",
        ],
    );
}

#[test]
fn so_does_a_row_that_a_database_rejects() {
    let rejected = |kind: &str, settings: &str| {
        let settings = format!("input = 't'; connection = 'db'; on_error = 'redirect'; {settings}");
        [
            connection(),
            table("t", "a,b\n1,2"),
            node("x", kind, &settings),
            node("bad", "multicast", "input = 'x.errors'"),
        ]
    };
    let expected = |how: &str| {
        let reason = ["ErrorCode", "ErrorColumn", "ErrorMessage"].map(|name| format!("{name}: {how} t.a"));
        [&["a: Copied t.a".to_owned(), "b: Copied t.b".to_owned()][..], &reason].concat()
    };
    for (parts, how, rows) in [
        (rejected("write_database", "table = 'x'; columns = ['a']"), "Computed", "rows: Filter t.a"),
        (
            rejected("sql_command", "statement = 'delete from x where k = ?'; parameters = ['a']"),
            "May",
            "rows: Filter t.a, May t.a",
        ),
    ] {
        assert_origins(&parts, "bad", &Vec::from_iter(expected(how).iter().map(String::as_str).chain([rows])));
    }
}

#[test]
fn where_a_target_writes_does_not_blur_its_columns() {
    for path in [r"path = 'C:\out\a.csv'", r"path = '\\server\share\a.csv'", "expressions = { path = '@file' }"] {
        let parts = [
            "dialect = 'ssis'\n[parameters]\nfile = ''\n".into(),
            table("t", "a,b\n1,2"),
            node("set", "set_parameter", "values = [{ parameter = 'file', expression = '\"a.csv\"' }]"),
            node("x", "write_csv", &format!("input = 't'; {path}")),
        ];
        let (plan, lineage) = traced(&Folder::with(&parts));
        let Ok(Answer::Column(trace)) = lineage.answer(&plan, "x.a") else { panic!("there is no column") };
        assert_eq!(spelt(&trace.origins), "Copied t.a", "{path}");
    }
}

#[test]
fn a_parameter_of_a_connection_decides_about_the_rows() {
    let connection = "[parameters]\nfile = 'a.db'\n[connections.db]\nexpressions = { path = '@file' }\n";
    assert_origins(&[connection.into(), in_database("t")], "t", &["*: Copied t.*", "rows: Setting @file"]);
}

#[test]
fn a_query_is_followed_through_its_clauses() {
    let query = "WITH big AS (SELECT id, v * @rate AS worth FROM a WHERE w > 0) \
                 SELECT name AS who, SUM(worth) AS total FROM big JOIN b USING (id) GROUP BY name ORDER BY total";
    let parts = [
        "[parameters]\nrate = 2\n".into(),
        table("a", "id,v,w,idle\n1,2,3,4"),
        table("b", "id,name\n1,x"),
        node("q", "sql_query", &format!("inputs = ['a', 'b']; query = '{query}'")),
    ];
    assert_origins(
        &parts,
        "q",
        &[
            "who: Copied b.name",
            "total: Computed @rate, Computed a.v",
            "rows: Filter a.w, Group b.name, Match a.id, Match b.id, Order @rate, Order a.v",
        ],
    );
}

#[test]
fn a_script_may_depend_on_anything() {
    let parts = [table("t", "a,b\n1,2"), node("s", "script", "input = 't'; row = 'row.a = 1;'")];
    assert_origins(&parts, "s", &["a: May t.a, May t.b", "b: May t.a, May t.b", "rows: May t.a, May t.b"]);
}

#[test]
fn an_emptied_column_comes_from_nothing() {
    let settings =
        "input = 't'; columns = [{ column = 'a', technique = 'nullify' }, { column = 'b', technique = 'phone' }]";
    assert_origins(
        &[table("t", "a,b\nx,12345"), node("m", "data_masking", settings)],
        "m",
        &["a: Made m.a", "b: Computed t.b"],
    );
}

fn with_mapplet() -> Folder {
    let mapplet = [
        "format = 1\n[parameters]\nshare = 1\n".into(),
        node("in", "input", ""),
        derived("cut", "in", &[("net", "gross * @share")]),
        node("out", "output", "input = 'cut'"),
    ];
    let parts = [
        "[parameters]\nrate = 2\n".into(),
        table("t", "gross,note\n1,x"),
        node("sale", "mapplet", "package = 'part.flumen'; inputs = { in = 't' }; parameters = { share = '@rate' }"),
        node("end", "write_csv", "input = 'sale'; path = 'out.csv'"),
        node("aside", "select", "input = 't'; keep = ['note']"),
    ];
    Folder::with(&parts).file("part.flumen", mapplet.concat())
}

#[test]
fn mapplets_and_loops_are_looked_into() {
    for port in ["end", "sale", "sale.out", "sale/cut"] {
        assert_origins_in(
            &with_mapplet(),
            port,
            &["gross: Copied t.gross", "note: Copied t.note", "net: Computed @rate, Computed t.gross"],
        );
    }
    let parts = [
        table("shops", "shop,open\nA,1"),
        node("open", "filter", "input = 'shops'; condition = 'open = 1'"),
        node("each", "for_each_row", "input = 'open'; columns = ['shop']"),
        table("each.nodes.t", "a\n1"),
        derived("each.nodes.x", "t", &[("shop", "@shop")]),
        node("each.nodes.out", "output", "input = 'x'"),
    ];
    assert_origins(&parts, "each.out", &["a: Copied each/t.a", "shop: Computed shops.shop", "rows: Filter shops.open"]);
}

#[test]
fn the_columns_that_nodes_name_are_found_where_only_a_run_knows_them() {
    let parts = [
        connection(),
        in_database("orders"),
        node("early", "write_csv", "input = 'orders'; path = 'all.csv'"),
        derived("x", "orders", &[("total", "count * price")]),
        node("k", "lookup", "input = 'x'; connection = 'db'; table = 'people'; on = ['who']; columns = ['town']"),
        node(
            "end",
            "write_database",
            "input = 'k'; connection = 'db'; table = 'facts'; columns = [{ column = 'total', to = 'sum' }, { column = 'town', to = 'city' }]",
        ),
        node("gone", "read_csv", "path = 'missing.csv'"),
        node(
            "both",
            "sql_query",
            "inputs = ['orders', 'gone']; query = 'SELECT g.own, either FROM orders o JOIN gone g ON o.who = g.who'",
        ),
    ];
    assert_origins(
        &parts,
        "end",
        &[
            "sum: Computed orders.count, Computed orders.price",
            "city: Copied k.reference.town",
            "rows: Match k.reference.who, Match orders.who",
        ],
    );
    assert_origins(
        &parts,
        "early",
        &["count: Copied orders.count", "price: Copied orders.price", "who: Copied orders.who", "*: Copied orders.*"],
    );
    assert_origins(
        &parts,
        "both",
        &["own: Copied gone.own", "either: May gone.*, May orders.*", "rows: Match gone.who, Match orders.who"],
    );
}

#[test]
fn a_union_may_get_any_column_from_an_open_input() {
    let parts =
        [connection(), in_database("open"), table("t", "a\n1"), node("u", "union_all", "inputs = ['t', 'open']")];
    assert_origins(&parts, "u", &["a: Copied t.a, May open.*", "*: Copied open.*"]);
}

#[test]
fn a_file_that_the_run_writes_leads_to_what_it_wrote() {
    let parts = [
        table("t", "k,v\n1,2"),
        node(
            "cache",
            "cache_transform",
            "input = 't'; path = 'c.cache'; key = ['k']; columns = [{ column = 'v', name = 'w' }]",
        ),
        table("u", "k\n1"),
        node("x", "lookup", "input = 'u'; cache_file = 'c.cache'; on = ['k']; columns = ['w']"),
    ];
    assert_origins(&parts, "x", &["k: Copied u.k", "w: Copied t.v", "rows: Match t.k, Match u.k"]);
    for (append, origins) in [(false, "v: Copied t.v"), (true, "v: Copied again.v, Copied t.v")] {
        let parts = [
            table("t", "k,v\n1,2"),
            node("save", "write_csv", &format!("input = 't'; path = 'a.csv'; append = {append}")),
            node("again", "read_csv", "path = 'a.csv'; after = ['save']"),
            node("x", "select", "input = 'again'; keep = ['v']"),
        ];
        assert_origins(&parts, "x", &[origins]);
    }
}

#[test]
fn a_table_that_the_run_writes_leads_to_what_it_wrote() {
    let read = |name: &str, settings: &str| node(name, "read_database", &format!("connection = 'db'; {settings}"));
    let parts = [
        connection(),
        table("t", "k,v,w\n1,2,3"),
        node("load", "write_database", "input = 't'; connection = 'db'; table = 'Stage'"),
        read("before", "table = 'stage'"),
        read("other", "table = 'more'; after = ['load']"),
        read("staged", "table = 'dbo.stage'; after = ['load']"),
        read("asked", "query = 'select v + 1 as n from stage'; after = ['load']"),
        node("x", "select", "input = 'staged'; keep = ['V', 'id']"),
        table("u", "k\n1"),
        node(
            "y",
            "lookup",
            "input = 'u'; connection = 'db'; table = 'stage'; on = ['k']; columns = ['w']; after = ['load']",
        ),
    ];
    assert_origins(&parts, "before", &["*: Copied before.*"]);
    assert_origins(&parts, "other", &["*: Copied other.*"]);
    assert_origins(&parts, "asked", &["*: Copied asked.*, May t.v"]);
    assert_origins(&parts, "x", &["V: Copied staged.V, Copied t.v", "id: Copied staged.id"]);
    assert_origins(
        &parts,
        "y",
        &["k: Copied u.k", "w: Copied t.w, Copied y.reference.w", "rows: Match t.k, Match u.k, Match y.reference.k"],
    );
}

#[test]
fn a_dimension_lists_the_columns_of_its_table() {
    let dimension = |name: &str, more: &str| {
        let settings =
            "input = 't'; connection = 'db'; table = 'd'; key = ['k']; surrogate_key = 'id'; as_of = '@night'";
        node(name, "write_dimension", &format!("{settings}; {more}"))
    };
    let parts = [
        "[parameters]\nnight = 2025-03-01\n".into(),
        connection(),
        table("t", "k,city\n1,x"),
        dimension("members", "historical = ['city']; valid_to = 'until'"),
        dimension("facts", "infer = true; inferred_flag = 'guess'; valid_from = 'since'"),
    ];
    assert_origins(
        &parts,
        "members",
        &[
            "k: Copied t.k",
            "city: Copied t.city",
            "id: Computed t.city, Computed t.k",
            "until: Computed @night",
            "rows: Match t.k",
        ],
    );
    assert_origins(
        &parts,
        "facts",
        &["k: Copied t.k", "id: Computed t.k", "since: Computed @night", "guess: Computed t.k", "rows: Match t.k"],
    );
}

#[test]
fn a_node_with_an_error_gives_no_false_answer() {
    let parts = [table("t", "a\n1"), derived("x", "t", &[("b", "a +")])];
    assert_origins(&parts, "x", &["a: May t.a", "b: May t.a", "rows: May t.a"]);
}

#[test]
fn diamonds_are_walked_once() {
    let diamond = |at: usize| {
        let (top, next) = (format!("n{at}"), at + 1);
        let sides = ["l", "r"].map(|side| derived(&format!("{side}{at}"), &top, &[("a", "a + b")]));
        sides.concat() + &*node(&format!("n{next}"), "union_all", &format!("inputs = ['l{at}', 'r{at}']"))
    };
    let folder = Folder::with(&[table("n0", "a,b\n1,2"), (0..80).map(diamond).collect()]);
    assert_origins_in(&folder, "n80", &["a: Computed n0.a, Computed n0.b", "b: Copied n0.b"]);
    assert!(folder.flumen(&["lineage", PACKAGE, "n40.a"]).out.lines().count() < 1000);
}

#[test]
fn a_path_is_lit_on_the_level_that_is_drawn() {
    let folder = with_mapplet();
    let (document, (_, lineage)) = (Document::load(&folder.path(PACKAGE)).unwrap(), traced(&folder));
    let level = Plan::sketch(document.package().clone(), folder.path(PACKAGE), &[]);
    let lit = lineage.highlight(&level, &Port::parse("sale.out"), "net");
    let nodes = [("t", Side::Upstream), ("sale", Side::Chosen), ("end", Side::Downstream)];
    assert_eq!(lit.nodes, nodes.map(|(name, side)| (name.to_owned(), side)).into());
    let wires = lit.wires.iter().map(|((to, wire), side)| ((wire.from.node.as_str(), to.as_str()), *side));
    let expected = [(("t", "sale"), Side::Upstream), (("sale", "end"), Side::Downstream)];
    assert_eq!(std::collections::HashMap::<_, _>::from_iter(wires), expected.into());
    assert_eq!(lit.columns[&Port::parse("t")], [("gross".to_owned(), Side::Upstream)].into());
    let path = lineage.path(&Port::parse("t"), "gross");
    let told: Vec<_> = path.iter().filter(|stop| !stop.how.is_empty()).map(|stop| &*stop.node).collect();
    assert_eq!(told, ["t", "sale/cut", "end", "end"]);
}
