//! The tests that a package carries, keeping a preview as one, and pausing at a row.

use std::collections::HashMap;
use std::fs;

use flumen::engine::breakpoint::{self, Breakpoint, Pause};
use flumen::engine::renames::{self, Change};
use flumen::engine::testing::{self, Kept};
use flumen::engine::{self, Control, Session};
use flumen::formats::csv::Writer;
use flumen::nodes;
use flumen::package::{Document, Edit, Port, TestEdit};
use proptest::prelude::*;

use crate::support::*;

fn package(text: &str) -> Folder {
    Folder::with(&[text.to_owned()])
}

impl Folder {
    /// What `flumen test` prints, if it ends with this code.
    #[track_caller]
    fn tested(&self, code: i32, arguments: &[&str]) -> String {
        let Outcome { code: actual, out, err } = self.flumen(&[&["test", PACKAGE], arguments].concat());
        assert_eq!(actual, code, "{out}{err}\n{}", self.read(PACKAGE));
        out + &*err
    }

    fn edit_package(&self, edits: &[Edit]) {
        Document::load(&self.path(PACKAGE)).unwrap().edited(edits).unwrap().save(&self.path(PACKAGE)).unwrap();
    }

    fn keep(&self, port: &str) -> Result<Kept, String> {
        let (plan, session) = (self.plan(), Session::trusted());
        let kept =
            testing::keep(&plan, &engine::check(&plan, &session), &Port::parse(port), &session, &Control::default());
        kept.inspect(|kept| self.edit_package(std::slice::from_ref(&kept.edit))).map_err(|errors| shown(&errors))
    }

    /// Whether its tests pass where there is nothing but the package.
    fn passes_alone(&self) -> bool {
        let (plan, session) = (Folder::new().file(PACKAGE, self.read(PACKAGE)).plan(), Session::default());
        let passes = |name: &String| testing::run(&plan, name, &session, &Control::default()).has_passed();
        !plan.package.tests.is_empty() && plan.package.tests.keys().all(passes)
    }

    fn pause(&self, port: &str, condition: &str, after: u64) -> Result<String, String> {
        let (plan, session) = (self.plan(), Session::trusted());
        let breakpoint = Breakpoint { port: Port::parse(port), condition: condition.to_owned(), after, rows_before: 2 };
        match breakpoint::find(&plan, &engine::check(&plan, &session), &breakpoint, &session, &Control::default()) {
            Ok(Pause::At(hit)) => Ok(format!("{}: {}", hit.row, csv(&hit.rows).replace('\n', " "))),
            Ok(Pause::Never { rows }) => Ok(format!("none of {rows}")),
            Err(errors) => Err(shown(&errors)),
        }
    }
}

const ORDERS: &str = r#"
[parameters]
least = 1.00

[nodes.orders]
kind = "read_csv"
path = "orders.csv"
types = { code = "text", price = "decimal(6,2)" }

[nodes.each]
kind = "derived_column"
input = "orders"
columns = [{ name = "each", expression = "price / count" }]
on_error = "redirect"

[nodes.large]
kind = "filter"
input = "each"
condition = "each >= @least"

[nodes.save]
kind = "write_csv"
input = "large"
path = "out/large.csv"
"#;
const GIVEN: &str = "given.orders = '''\ncode,price,count\n1,3,2\n2,1,2\n3,4,0\n\"\",8,1\n,9,1\n'''\n";
const SAVED: &str = "code,price,count,each\n1,3.0,2,1.50\n\"\",8,1,8\n,9,1,9\n";

fn orders(test: &str) -> Folder {
    package(&format!("{ORDERS}\n[tests.one]\n{GIVEN}{test}\n"))
}

fn saves(rows: &str, settings: &str) -> Folder {
    orders(&format!("[tests.one.expect.save]\n{settings}\ndata = '''\n{rows}'''"))
}

#[test]
fn a_test_states_rows_at_targets_and_error_outputs_and_touches_no_file() {
    let errors = "expect.\"each.errors\" = { data = \"code,ErrorColumn\\n3,each\", some_columns = true }";
    let folder = orders(&format!("expect.save = '''\n{SAVED}'''\n{errors}")).file("orders.csv", b"\xff\xfe\xff");
    assert_eq!(folder.tested(0, &[]), "passed  one\n1 test: 1 passed, 0 failed\n");
    assert_eq!(folder.names(), ["orders.csv", PACKAGE]);
}

#[test]
fn a_failure_prints_the_rows_that_differ() {
    let printed = saves("code,price,count,each\n1,3,2,1.6\n7,7,7,7\n\"\",8,1,8\n", "").tested(1, &[]);
    let diff = "1 row changed, 1 row missing, 1 row unexpected.
                      row  code  price  count  each
        - expected      1  1     3.00   2      1.6
        + actual        1  1     3.00   2      1.5
                                               ^^^
        - missing       2  7     7.00   7      7
        + unexpected    3  NULL  9.00   1      9
1 test: 0 passed, 1 failed";
    assert_mentions(&printed, &["FAILED  one\n    test.flumen:", ", at save: ", diff]);
}

#[test]
fn a_difference_that_a_grid_would_hide_is_spelt_out() {
    let long = "x".repeat(90);
    let test = format!("[tests.one]\nexpect.rows = \"a,b,c,d\\nx,{long}2,1,1\"");
    let printed = Folder::with(&[table("rows", &format!("a,b,c,d\n\"x \",{long}1,1,1")), test]).tested(1, &[]);
    assert_mentions(&printed, &[" \"x \" ", &format!("b: \"{long}2\" became \"{long}1\"")]);
}

#[test]
fn null_is_not_empty_text_and_a_code_is_no_number() {
    for (old, new) in
        [("\"\",8", ",8"), ("\n,9", "\n\"\",9"), ("1,3.0,2,", "1,3.0,02,"), ("3.0", "3.001"), ("3.0", "x")]
    {
        assert_mentions(&saves(&SAVED.replace(old, new), "").tested(1, &[]), &["1 row changed."]);
    }
}

#[test]
fn order_columns_and_types_count_unless_the_test_says_otherwise() {
    let reversed = "code,price,count,each\n,9,1,9\n\"\",8,1,8\n1,3,2,1.5\n";
    assert_mentions(&saves(reversed, "").tested(1, &[]), &["another order", "any_order = true"]);
    saves(reversed, "any_order = true").tested(0, &[]);
    assert_mentions(&saves(&format!("{reversed},9,1,9\n"), "any_order = true").tested(1, &[]), &["1 row missing."]);
    let some = "each,count\n1.5,2\n8,1\n9,1\n";
    assert_mentions(&saves(some, "").tested(1, &[]), &["further columns: \"code\", \"price\"", "some_columns"]);
    saves(some, "some_columns = true").tested(0, &[]);
    saves(SAVED, "types = { code = 'text' }").tested(0, &[]);
    assert_mentions(
        &saves(SAVED, "types = { count = 'text' }").tested(1, &[]),
        &["\"count\" has type integer, not text"],
    );
}

#[test]
fn tests_have_their_own_parameters_and_clock_and_are_chosen_by_name() {
    let folder = package(&format!(
        "{ORDERS}{}[tests.high]\nparameters = {{ least = 100.00 }}\n{GIVEN}expect.save = 'code,price,count,each'\n\
         [tests.wrong]\n{GIVEN}expect.save = 'code,price,count,each'\n\
         [tests.clock]\nnow = 2020-02-29T10:00:00\ngiven.orders = \"code\\n1\"\nexpect.dated = \"code,year\\n1,2020\"\n",
        node(
            "dated",
            "derived_column",
            "input = 'orders'; columns = [{ name = 'year', expression = 'YEAR(GETDATE())' }]"
        )
    ));
    assert_mentions(&folder.tested(0, &["high", "clock"]), &["2 tests: 2 passed"]);
    assert_mentions(&folder.tested(1, &[]), &["3 tests: 2 passed, 1 failed"]);
    assert_mentions(&folder.tested(1, &["hihg"]), &["no test \"hihg\". Did you mean \"high\"?"]);
    assert_mentions(&package(ORDERS).tested(1, &[]), &["has no tests"]);
}

#[test]
fn a_test_can_expect_a_failure() {
    let failing = |test: &str| package(&format!("{}[tests.one]\n{GIVEN}{test}", ORDERS.replace("redirect", "fail")));
    failing("expect.save.fails = 'by zero'").tested(0, &[]);
    assert_mentions(&failing("expect.save.fails = 'too long'").tested(1, &[]), &["another error", "by zero"]);
    assert_mentions(&failing("expect.save = 'code'").tested(1, &[]), &["in place of the rows", "by zero"]);
    assert_mentions(&orders("expect.save.fails = 'by zero'").tested(1, &[]), &["but it gives rows"]);
}

#[test]
fn a_broken_test_is_named_by_test_and_check_but_holds_up_no_run() {
    for (test, said) in [
        ("expect.sav = 'a'", "no node \"sav\". Did you mean \"save\"?"),
        ("expect.\"each.error\" = 'a'", "Did you mean \"errors\"?"),
        ("expect.each.errors = 'a'", "write \"each.errors\" in quotes"),
        ("expect.save = 'code,prize'", "no column \"prize\". Did you mean \"price\"?"),
        ("expects.save = 'a'", "no key \"expects\". Did you mean \"expect\"?"),
        ("expect.save = { data = 'a', any_ordre = true }", "Did you mean \"any_order\"?"),
        ("expect.save = { data = 'a', any_order = 1 }", "true or false"),
        ("expect.save = ''", "names of the columns"),
        ("", "expects nothing"),
        ("expect.orders = 'a'", "nothing would be tested"),
        ("expect.orders = 'a'\n[tests.two]\nexpect.orders = 'a'", "This node reads files"),
        ("parameters.lest = 1\nexpect.save = 'a'", "Did you mean \"least\"?"),
        ("parameters.least = 'x'\nexpect.save = 'a'", "has type decimal"),
        ("now = 'noon'\nexpect.save = 'a'", "local time"),
        ("given.larg = 'a'\nexpect.save = 'a'", "Did you mean \"large\"?"),
        (
            "given.large = { data = \"a\\nx\", types.a = 'date' }\nexpect.save = 'a'",
            "in row 1, \"x\" is not a valid date",
        ),
        ("given.large = { data = 'code', types.cod = 'date' }\nexpect.save = 'a'", "Did you mean \"code\"?"),
        ("given.each = 'a'\nexpect.save = 'a'\ngiven.\"large.rejected\" = 'a'", "\"large\" is replaced. Give its rows"),
    ] {
        let folder = orders(test).file("orders.csv", "code,price,count\n1,2,1\n");
        assert_mentions(&folder.tested(1, &[]), &[said]);
        let check = folder.flumen(&["check", PACKAGE]);
        assert_eq!(check.code, 1, "{test}");
        assert_mentions(&check.err, &[said, "test.flumen:", "In the test \"one\""]);
        folder.run();
    }
}

#[test]
fn what_would_come_from_outside_must_be_given() {
    let text = r#"
[parameters]
total = 0
[connections.shop]
path = "shop.db"
[nodes.clear]
kind = "execute_sql"
connection = "shop"
statement = "delete from stock"
[nodes.sum]
kind = "execute_sql"
connection = "shop"
statement = "select 5 as total"
results = ["total"]
[nodes.stock]
kind = "read_database"
connection = "shop"
table = "stock"
after = ["clear"]
[nodes.share]
kind = "derived_column"
input = "stock"
columns = [{ name = "rest", expression = "@total - count" }]
[nodes.save]
kind = "write_database"
input = "share"
connection = "shop"
table = "shares"
[tests.one]
expect.save = "count,rest\n2,8"
"#;
    let advice =
        ["\"stock\" reads a database", "[tests.one.given], as stock = ", "\"sum\"", "parameters = { total = … }"];
    assert_mentions(&package(text).tested(1, &[]), &advice);
    let folder =
        package(&format!("{text}parameters.total = 10\ngiven.stock = \"count\\n2\"")).file("shop.db", "no database");
    folder.tested(0, &[]);
    assert_eq!((folder.names().len(), &*folder.read("shop.db")), (2, "no database"));
}

#[test]
fn a_test_starts_as_a_first_run_and_leaves_counters_and_caches_alone() {
    let folder = Folder::with(&[
        table("rows", "id\n1"),
        node("names", "read_csv", "path = 'names.csv'"),
        node("named", "lookup", "input = 'rows'; reference = 'names'; on = ['id']; cache_file = 'names.cache'"),
        node("numbered", "sequence", "input = 'named'; name = 'n'"),
        node("save", "write_csv", "input = 'numbered'; path = 'out.csv'"),
        node("later", "filter", "input = 'save_too'; condition = 'true'; after = ['save']"),
        node("save_too", "multicast", "input = 'numbered'"),
        "[tests.one]\ngiven.names = \"id,name\\n1,given\"\nexpect.later = \"id,name,n\\n1,given,1\"".to_owned(),
    ])
    .file("names.csv", "id,name\n1,real\n");
    folder.run();
    let files = || Vec::from_iter(folder.names().into_iter().map(|name| (fs::read(folder.path(&name)).ok(), name)));
    let before = files();
    assert_eq!(folder.rows("later"), "id,name,n\n1,real,2");
    folder.tested(0, &[]);
    assert_eq!(files(), before);
}

const LOOP: &str = r#"
[nodes.files]
kind = "for_each_file"
path = "in"
[nodes.files.nodes.rows]
kind = "read_csv"
expressions = { path = "@file" }
[nodes.files.nodes.marked]
kind = "derived_column"
input = "rows"
columns = [{ name = "from", expression = "@file_stem" }]
[nodes.files.nodes.all]
kind = "output"
input = "marked"
[nodes.save]
kind = "write_csv"
input = "files"
path = "out.csv"
"#;

#[test]
fn a_test_reaches_into_loops_and_sees_all_passes() {
    let test = "[tests.one]\ngiven.\"files/rows\" = \"id\\n1\"\nexpect.save = \"id,from\\n1,a\\n1,b\"\n\
                expect.\"files/marked\" = \"id,from\\n1,a\\n1,b\"\n";
    assert_mentions(&package(&format!("{LOOP}{test}")).tested(1, &[]), &["\"files\" reads files"]);
    let folder = package(&format!("{LOOP}{test}given.files = \"file_stem\\na\\nb\""));
    folder.tested(0, &[]);
    package(&format!("{LOOP}[tests.one]\ngiven.\"files.all\" = \"id\\n5\"\nexpect.save = \"id\\n5\"")).tested(0, &[]);

    let folder = package(LOOP).file("in/a.csv", "id\n1\n").file("in/b.csv", "id\n2\n");
    assert_eq!(folder.pause("files/marked", "id = 2", 0).unwrap(), "2: id,from 1,a 2,b");
    folder.keep("save").unwrap();
    assert!(folder.passes_alone());
    assert_mentions(&folder.read(PACKAGE), &["a.csv,a.csv,a\n", "id,from\n1,a\n"]);
    assert!(!folder.read(PACKAGE).contains(folder.path("").to_str().unwrap()));
}

#[test]
fn a_loop_ends_by_its_own_nodes_and_one_without_rows_meets_no_expectation() {
    let looping = |test: &str| {
        Folder::with(&[
            "[parameters]\nn = 0\n".to_owned(),
            node("w", "while_loop", "condition = '@n < 2'"),
            table("w.nodes.row", "a\n1"),
            node(
                "w.nodes.count",
                "set_parameter",
                "values = [{ parameter = 'n', expression = '@n + 1' }]; after = ['row']",
            ),
            format!("[tests.one]\n{test}"),
        ])
    };
    looping("expect.'w/row' = \"a\\n1\\n1\"").tested(0, &[]);
    looping("parameters.n = 2\nexpect.'w/row' = 'a'").tested(0, &[]);
    assert_mentions(&looping("parameters.n = 2\nexpect.'w/row' = 'b'").tested(1, &[]), &["no column \"b\""]);
    assert_mentions(&looping("expect.w = 'a'").tested(1, &[]), &["has no columns"]);
}

#[test]
fn a_condition_on_an_earlier_task_skips_in_a_test_as_in_a_run() {
    let text = [
        "[parameters]\ngo = true\n".to_owned(),
        table("rows", "id\n1"),
        node("tidy", "file_task", "operation = 'delete'; path = 'old.csv'; after = [{ node = 'rows', when = '@go' }]"),
        node("save", "write_csv", "input = 'rows'; path = 'out.csv'; after = ['tidy']"),
        "[tests.on]\nexpect.save = \"id\\n1\"\n[tests.off]\nparameters.go = false\nexpect.save.fails = 'No rows reach'"
            .into(),
    ];
    let folder = Folder::with(&text).file("old.csv", "x");
    folder.tested(0, &[]);
    assert_eq!(folder.names(), ["old.csv", PACKAGE]);
}

#[test]
fn a_script_in_another_language_starts_only_if_the_test_lets_it() {
    let python = nodes::kind("python").unwrap();
    let text = python.example_package(&python.examples[0]) + "[tests.one]\nexpect.example = 'a'\n";
    assert_mentions(&Folder::new().file(PACKAGE, &text).tested(1, &[]), &["starts a script", "run_scripts = true"]);
    let plan = Folder::new().file(PACKAGE, text + "run_scripts = true").plan();
    let verdict = testing::run(&plan, "one", &Session::default(), &Control::default());
    assert_mentions(&format!("{verdict:?}"), &["problems: []", "once you trust this package"]);
}

#[test]
fn update_writes_the_rows_that_came_and_keeps_the_rest() {
    let folder = orders("# Why.\nexpect.save = \"code\\n5\" # Ask sales.\n\n[layout]\norders = [0, 0]");
    let before = folder.read(PACKAGE);
    assert_mentions(&folder.tested(0, &["--update"]), &["now expects"]);
    let rows = "\"\"\"\ncode,price,count,each\n1,3.00,2,1.5\n\"\",8.00,1,8\n,9.00,1,9\n\"\"\"";
    assert_eq!(folder.read(PACKAGE), before.replace("\"code\\n5\"", rows));
}

#[test]
fn tests_follow_renamed_and_removed_nodes_outputs_and_parameters() {
    let document = Document::parse(&format!(
        "format = 1\n[parameters]\np = 1\n{LOOP}\n[tests.one] # One.\nparameters = {{ p = 2 }}\n\n[tests.one.given]\n\
         # Rows.\n\"files/rows\" = 'a'\nfiles_too = 'b'\n\n[tests.one.expect]\n\"files.all\" = 'c'\n\"files/marked.errors\" = 'd'\n\n\
         [tests.two.expect.save]\ndata = 'e'\n"
    ))
    .unwrap();
    let node = |from: &str, to: &str| Edit::RenameNode { from: from.into(), to: to.into() };
    let inside = |edit| Edit::Inside("files".into(), Box::new(edit));
    let output = TestEdit::Follow { from: Port::parse("marked.errors"), to: Some(Port::parse("marked.bad")) };
    let tests = |document: &Document| document.text()[document.text().find("[tests").unwrap()..].to_owned();
    for (edit, old, new) in [
        (node("save", "store"), "expect.save]", "expect.store]"),
        (inside(node("rows", "lines")), "files/rows", "files/lines"),
        (inside(node("all", "out")), "files.all", "files.out"),
        (inside(Edit::Test(output)), "marked.errors", "marked.bad"),
        (node("files", "f"), "\"files", "\"f"),
        (Edit::RenameParameter { from: "p".into(), to: "q".into() }, "{ p =", "{ q ="),
        (inside(Edit::RemoveNode { name: "marked".into() }), "\"files/marked.errors\" = 'd'\n", ""),
        (Edit::RemoveNode { name: "save".into() }, "\n[tests.two.expect.save]\ndata = 'e'\n", ""),
        (Edit::Test(TestEdit::Rename { from: "two".into(), to: Some("six".into()) }), "tests.two", "tests.six"),
    ] {
        assert_eq!(tests(&document.edited(&[edit]).unwrap()), tests(&document).replace(old, new));
    }
    let without = document.edited(&[Edit::RemoveParameter { name: "p".into() }]).unwrap();
    assert!(without.package().tests["one"].parameters.is_empty());
}

#[test]
fn tests_follow_a_renamed_column() {
    let folder = saves(SAVED, "types = { count = 'integer' }").file("orders.csv", "code,price,count\n1,2,1\n");
    let (plan, new) = (folder.plan(), "how, \"many\"");
    let checked = engine::check(&plan, &Session::default());
    let known = |port: &Port| checked.columns.get(port).map(|columns| columns.schema.clone());
    let (port, renames) = (Port::parse("orders"), HashMap::from([("count".to_owned(), new.to_owned())]));
    let change = Change { old: known(&port), renames };
    folder.edit_package(&renames::follow(&plan, [(port, change)].into(), &known).unwrap().edits);
    assert_eq!(folder.read(PACKAGE).matches("code,price,\"how, \"\"many\"\"\"").count(), 2, "{}", folder.read(PACKAGE));
    folder.tested(0, &[]);
}

#[test]
fn a_kept_preview_is_small_finds_its_matches_and_stands_before_the_layout() {
    let numbers = |count: usize, row: fn(usize) -> String| (0..count).map(row).collect::<String>();
    let folder = Folder::with(&[
        node("orders", "read_csv", "path = 'orders.csv'"),
        node("names", "read_csv", "path = 'names.csv'"),
        node("named", "lookup", "input = 'orders'; reference = 'names'; on = ['customer']"),
        "\n[layout]\norders = [0, 0]\n".to_owned(),
    ])
    .file("orders.csv", format!("id,customer\n{}", numbers(3000, |id| format!("{id},{}\n", 2999 - id))))
    .file("names.csv", format!("customer,name\n{}", numbers(3000, |id| format!("{id},n{id}\n"))));
    let kept = folder.keep("named").unwrap();
    assert_eq!(kept.summary, "The test \"named\" expects 20 rows at named, from 20 of orders and 20 of names.");
    assert_eq!(kept.caution, None);
    let text = folder.read(PACKAGE);
    assert_mentions(&text, &["[tests.named.given.orders]\ndata = \"\"\"\nid,customer\n", "\n19,2980,n2980\n"]);
    assert!(text.ends_with("\"\"\"\n\n[layout]\norders = [0, 0]\n") && folder.passes_alone(), "{text}");
    assert_eq!(folder.keep("named").unwrap().name, "named_2");
    assert_mentions(&folder.keep("orders").unwrap_err(), &["a later one"]);
}

#[test]
fn a_kept_preview_fixes_the_clock_and_leaves_out_what_varies() {
    let columns = "[{ name = 'year', expression = 'YEAR(GETDATE())' }, { name = 'key', expression = 'UUID_STRING()' }]";
    let folder = Folder::with(&[
        table("rows", "id\n1"),
        node("made", "derived_column", &format!("input = 'rows'; columns = {columns}")),
    ]);
    assert_mentions(&folder.keep("made").unwrap().summary, &["leaves out", "\"key\""]);
    assert_mentions(&folder.read(PACKAGE), &["now = ", "some_columns = true", "id,year\n"]);
    assert!(folder.passes_alone());
}

#[test]
fn a_kept_preview_starts_behind_a_mask_or_else_warns() {
    let people = || {
        Folder::with(&[
            node("people", "read_csv", "path = 'people.csv'"),
            node("clear", "filter", "input = 'people'; condition = 'id > 0'"),
            node("masked", "data_masking", "input = 'clear'; columns = [{ column = 'name', technique = 'nullify' }]"),
            node("save", "write_csv", "input = 'masked'; path = 'out.csv'"),
        ])
        .file("people.csv", "id,name\n1,Ana\n")
    };
    let folder = people();
    assert_eq!(folder.keep("save").unwrap().caution, None);
    assert!(!folder.read(PACKAGE).contains("Ana") && folder.passes_alone());
    for port in ["clear", "masked"] {
        assert_mentions(&people().keep(port).unwrap().caution.unwrap(), &["people", "before \"masked\""]);
    }
    let failed = people();
    failed.write(PACKAGE, failed.read(PACKAGE).replace("input = 'masked'", "input = 'masked.errors'"));
    assert_mentions(&failed.keep("save").unwrap().caution.unwrap(), &["before \"masked\""]);
    let secret = people().file("people.csv", "id,name,Password\n1,Ana,x\n").keep("save").unwrap();
    assert_mentions(&secret.caution.unwrap(), &["\"Password\""]);
}

#[test]
fn the_example_of_every_kind_can_be_kept_as_a_test() {
    let mut wrong = Vec::new();
    // The one example writes its own model first, and the other shows a mail, which no test makes.
    let apart = [&NEED_PROGRAMS[..], &["predict", "send_mail"]].concat();
    for kind in nodes::catalogue().iter().filter(|kind| !apart.contains(&kind.name)) {
        let example = &kind.examples[0];
        let text = kind.example_package(example);
        let folder = Folder::new().file(PACKAGE, &text).file(example.file(), example.given.concat() + "\n");
        let (output, rows) = example.gives[0];
        let port = output.strip_prefix('/').map_or(Port::new("example", output).to_string(), str::to_owned);
        let is_sound = folder.preview(&port).is_ok_and(|preview| csv(&preview.table) == rows);
        if !is_sound || folder.plan().nodes["example"].outputs.is_empty() && output != nodes::MAIN {
            continue;
        }
        let last = node("last", "multicast", &format!("input = '{port}'"));
        let is_target = folder.plan().nodes[&Port::parse(&port).node].outputs.is_empty();
        folder.write(PACKAGE, if is_target { text } else { text + "\n" + &*last });
        match folder.keep(if is_target { &port } else { "last" }) {
            Ok(_) => {
                let plan = folder.plan();
                let (name, test) = plan.package.tests.first().unwrap();
                let verdict = testing::run(&plan, name, &Session::trusted(), &Control::default());
                if !verdict.has_passed() || test.expect[0].data.trim_end() != rows.trim_end() {
                    wrong.push(format!("{}: {verdict:?}\n{}", kind.name, folder.read(PACKAGE)));
                }
            }
            Err(why) => wrong.push(format!("{}: {why}", kind.name)),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_kept_preview_holds_every_type_exactly() {
    let json = r#"[{"tags":["a","b"],"at":{"x":1.5,"y":null},"none":null,"short":1.5},{"tags":[],"at":null,"none":null,"short":2.25}]"#;
    let casts = [
        ("(DT_R8)1 / 3", "f"),
        ("(DT_R4)0.1", "r"),
        ("1 / 3", "q"),
        ("(DT_CY)1.5", "c"),
        ("(DT_BYTES,4)'a'", "b"),
        ("(DT_IMAGE)''", "e"),
        ("(DT_DBTIMESTAMPOFFSET,3)'2024-01-31 12:00:00.123+05:30'", "o"),
        ("(DT_DBTIME2,6)'01:02:03.000004'", "t"),
    ];
    let columns =
        casts.map(|(expression, name)| format!("{{ name = '{name}', expression = \"{expression}\" }}")).join(", ");
    let folder = Folder::with(&[
        node("in", "read_json", "path = 'in.json'"),
        node("cast", "derived_column", &format!("input = 'in'; columns = [{columns}]")),
        node("masked", "data_masking", "input = 'cast'; columns = [{ column = 'none', technique = 'nullify' }]"),
        node("last", "multicast", "input = 'masked'"),
    ])
    .file("in.json", json);
    folder.keep("last").unwrap();
    assert_eq!(folder.plan().package.tests["last"].expect[0].data.trim_end(), folder.rows("last"));
    assert_mentions(&folder.read(PACKAGE), &["tags = [\"text\"]", " quotient", "DT_CY", "DT_R4"]);
    assert!(folder.passes_alone());
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_text_survives_being_kept(
        rows in prop::collection::vec(prop::option::of("[a0 ,\"'\\\\\n\r\té#;]{0,5}|NA|NULL|007|Total|\"\"\"|\\PC{0,3}"), 1..6),
        width in 1..3usize,
    ) {
        let (writer, names) = (Writer::default(), &["a", "b, \"c\""][..width]);
        let lines = rows.iter().map(|cell| writer.line(std::iter::repeat_n(cell.as_deref(), width)));
        let text = writer.line(names.iter().copied().map(Some)) + &*lines.collect::<String>();
        let settings = "types = { a = 'text' }; delimiter = ','; keep_empty_rows = true";
        let folder = source_of("in.csv", settings, &text);
        folder.write(PACKAGE, folder.read(PACKAGE) + &*node("last", "multicast", "input = 'in'"));
        prop_assume!(folder.preview("last").is_ok());
        folder.keep("last").unwrap();
        prop_assert_eq!(&folder.plan().package.tests["last"].expect[0].data, &(folder.rows("last") + "\n"));
        prop_assert!(folder.passes_alone());
    }
}

#[test]
fn the_tests_of_the_examples_pass() {
    for name in ["revenue", "stock", "inbox"] {
        let file = project().join(format!("examples/{name}.flumen"));
        let Outcome { code, out, err } = Folder::new().flumen(&["test", file.to_str().unwrap()]);
        assert_eq!(code, 0, "{out}{err}");
    }
}

#[test]
fn a_breakpoint_pauses_beyond_the_sample_and_goes_on_to_the_next_hit() {
    let folder = Folder::with(&[
        node("numbers", "number_range", "name = 'n'; from = 1; to = 30000"),
        node("save", "write_csv", "input = 'numbers'; path = 'out.csv'"),
    ]);
    let pause = |after| folder.pause("save", "n % 14000 = 1", after).unwrap();
    assert_eq!(pause(0), "1: n 1");
    assert_eq!(pause(1), "14001: n 13999 14000 14001");
    assert_eq!(pause(14001), "28001: n 27999 28000 28001");
    assert_eq!(pause(28001), "none of 30000");
    assert_eq!(folder.names(), [PACKAGE]);
    for (condition, said) in [("m = 1", "\"m\""), ("10 / (n - 5) > 99", "fails in row 5"), ("n + 1", "true or false")] {
        assert_mentions(&folder.pause("save", condition, 0).unwrap_err(), &[said]);
    }
    assert_mentions(&folder.pause("sav", "true", 0).unwrap_err(), &["Did you mean \"save\"?"]);
}

#[test]
fn a_breakpoint_reads_no_further_than_its_hit_and_can_be_stopped() {
    let folder = Folder::with(&[node("endless", "number_range", "name = 'n'; from = 1; to = 1000000000")]);
    let (plan, session, control) = (folder.plan(), Session::trusted(), Control::default());
    let find = |condition: &str| {
        let breakpoint =
            Breakpoint { port: Port::parse("endless"), condition: condition.into(), after: 0, rows_before: 0 };
        breakpoint::find(&plan, &engine::check(&plan, &session), &breakpoint, &session, &control)
    };
    assert!(matches!(find("n = 7"), Ok(Pause::At(hit)) if hit.row == 7));
    assert!(control.counts()[&Port::parse("endless")] < 100_000_000);
    control.stop();
    assert_eq!(find("n < 0").unwrap_err(), []);
}
