//! What a node learns only when others have finished: a count, a lookup to call, columns that the data makes.

use flumen::engine::{Control, Session};

use crate::support::*;

#[test]
fn a_node_before_the_count_is_warned_and_one_beside_it_waits() {
    let reads = |name| node(name, "derived_column", "input = 'rows'; columns = [{ name = 'n', expression = '@n' }]");
    let count = node("count", "row_count", "input = 'early'; parameter = 'n'");
    let folder = Folder::with(&[
        "[parameters]\nn = -1\n".into(),
        reads("beside"),
        table("rows", "x\n1\n2"),
        reads("early"),
        count,
    ]);
    assert_eq!([folder.rows("early"), folder.rows("beside")], ["x,n\n1,-1\n2,-1", "x,n\n1,2\n2,2"]);
    assert_mentions(&folder.problems(), &["warning", "node \"early\"", "@n still has its starting value"]);
}

#[test]
fn a_count_of_a_sample_says_that_it_is_one() {
    let folder = Folder::with(&[
        "[parameters]\nn = 0\n".into(),
        node("many", "number_range", "to = 50"),
        node("count", "row_count", "input = 'many'; parameter = 'n'"),
        table("one", "x\n1"),
        node("it", "derived_column", "input = 'one'; columns = [{ name = 'x', expression = '@n' }]"),
    ]);
    let sample = folder.preview_in(&Session::default(), "it", Some(10), &Control::default()).unwrap();
    assert_eq!((csv(&sample.table).as_str(), sample.sampled, folder.rows("it").as_str()), ("x\n10", true, "x\n50"));
}

#[test]
fn a_sample_shows_no_false_failure_and_lacks_no_column() {
    let folder = Folder::with(&[
        node("many", "number_range", "to = 50"),
        node("enough", "assert", "input = 'many'; min_rows = 50"),
        node("wide", "pivot", "input = 'many'; pivot_key = 'number'; operation = 'count_all'"),
        node("last", "select", "input = 'wide'; keep = ['50']"),
        node("cached", "cache_transform", "input = 'many'; path = 'c'"),
        table("one", "number\n50"),
        node("found", "lookup", "input = 'one'; cache_file = 'c'; on = ['number']; no_match = 'error'"),
        node("count", "row_count", "input = 'many'; parameter = 'n'"),
        node("agrees", "assert", "input = 'one'; totals = [{ column = 'number', equals = '@n' }]"),
        "[parameters]\nn = 0\n".into(),
    ]);
    let sample = |port| folder.preview_in(&Session::default(), port, Some(10), &Control::default()).unwrap();
    assert_eq!((sample("enough").total_rows, csv(&sample("last").table).as_str()), (50, "50\n1"));
    assert_eq!([sample("found").total_rows, sample("agrees").total_rows], [1, 1]);
}

#[test]
fn a_column_that_the_data_does_not_make_fails_the_run_but_not_the_check() {
    let folder = Folder::with(&[
        table("rows", "k,v\nQ1,1"),
        node("saved", "write_csv", "input = 'rows'; path = 'out.csv'"),
        node("wide", "pivot", "input = 'rows'; pivot_key = 'k'; value = 'v'"),
        node("it", "select", "input = 'wide'; keep = ['Q2']"),
    ]);
    assert_eq!(folder.problems(), "");
    assert_mentions(&folder.failure(), &["node \"it\"", "There is no column \"Q2\""]);
    assert_eq!(folder.names(), [PACKAGE]);
}

#[test]
fn too_many_columns_are_refused() {
    for (kind, settings) in [("pivot", "pivot_key = 'number'; operation = 'count_all'"), ("transpose", "")] {
        let folder = Folder::with(&[
            node("many", "number_range", "to = 10001"),
            node("it", kind, &format!("input = 'many'; {settings}")),
        ]);
        assert_mentions(&folder.failure(), &["10,001", "a table can have 10,000 columns"]);
    }
}

#[test]
fn a_wrong_call_of_a_lookup_is_found_by_the_check() {
    let calls = [
        (":LKP.rate(x, x)", "Write it as :LKP.rate(code)."),
        (":LKP.rate(x)", "compares this with text, so it cannot be integer"),
        (":LKP.rat('a')", "Did you mean \"rate\"?"),
        (":LKP.rows('a')", "There is no lookup \"rows\" with unconnected = true"),
    ];
    for (call, message) in calls {
        let folder = Folder::with(&[
            table("rows", "x\n1"),
            table("rates", "code,v\na,2"),
            node("rate", "lookup", "reference = 'rates'; on = ['code']; unconnected = true"),
            node("it", "filter", &format!("input = 'rows'; condition = \"{call} > 0\"")),
        ]);
        assert_mentions(&folder.problems(), &[message]);
    }
}

#[test]
fn a_setting_without_effect_is_named() {
    let aggregate =
        node("it", "aggregate", "input = 'rows'; columns = [{ operation = 'sum', column = 'x', percent = 5 }]");
    assert_mentions(
        &Folder::with(&[table("rows", "x\n1"), aggregate]).problems(),
        &["columns[0].percent", "no effect unless operation is \"percentile\""],
    );
}

#[test]
fn tracing_sets_how_much_a_node_says() {
    let said = |tracing: &str| {
        let filter = node("it", "filter", &format!("input = 'rows'; condition = 'x > 0'; tracing = '{tracing}'"));
        shown(&Folder::with(&[table("rows", "x,y\n1,a\n,b"), filter]).run().messages)
    };
    assert_eq!(said("terse"), "");
    assert!(said("normal").contains("was NULL") && !said("normal").contains("(integer)"));
    assert_mentions(&said("verbose"), &["was NULL", "it has x (integer), y (text)."]);
}
