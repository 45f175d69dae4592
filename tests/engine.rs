//! Checks, stages, error outputs and all-or-nothing runs.

use flumen::engine::{self, Control, Session, Status};

use crate::support::*;

fn writer(name: &str, input: &str, path: &str) -> String {
    node(name, "write_csv", &format!("input = '{input}'; path = '{path}'"))
}

fn ratios(handling: &str) -> Vec<String> {
    let columns = "columns = [{ name = 'q', expression = 'a / b' }, { name = 'tag', expression = '(DT_WSTR,2)tag' }]";
    vec![
        table("pairs", "a,b,tag\n6,3,ok\n1,0,ok\n2,1,long\n5,0,long"),
        node("ratio", "derived_column", &format!("input = 'pairs'; {columns}; {handling}")),
    ]
}

#[test]
fn one_check_finds_every_problem_with_its_line() {
    let problems = Folder::with(&[
        table("people", "name,salary\nAna,10"),
        node("rich", "filter", "input = 'people'; condition = 'salery > 5'; on_error = 'redirct'"),
        node(
            "sorted",
            "sort",
            "input = 'rich'; by = [\n'name',\n{ column = 'nmae', decending = true },\n]; EliminateDuplicates = true",
        ),
        node("lost", "filter", "input = 'peple'; condition = 'a +'"),
        node("odd", "Merge Join", "after = ['nobody']"),
        node(
            "typed",
            "join",
            "left = 'people'; right = 'people'; on = [{ left = 'name', right = 'salary' }]; nulls_equal = 'yes'",
        ),
    ])
    .problems();
    assert_mentions(
        &problems,
        &[
            "test.flumen:11, node \"rich\", property condition\n    There is no column \"salery\". Did you mean \"salary\"?",
            "Did you mean \"redirect\"?",
            "test.flumen:18, node \"sorted\", property by[1].column\n    There is no column \"nmae\". Did you mean \"name\"?",
            "Did you mean \"descending\"?",
            "Did you mean \"remove_duplicates\"?",
            "Did you mean \"people\"?",
            "A value is missing",
            "Did you mean \"join\"?",
            "no node \"nobody\"",
            "\"name\" is text and \"salary\" is integer",
            "takes true or false",
        ],
    );
}

#[test]
fn a_circle_is_named_and_blocks_what_follows_it() {
    let folder = Folder::with(&[
        node("tail", "multicast", "input = 'b'"),
        node("a", "multicast", "input = 'b'"),
        node("b", "multicast", "input = 'rows'; after = ['a']"),
        table("rows", "n\n1"),
    ]);
    assert_mentions(&folder.problems(), &["b → a → b"]);
    assert_mentions(&folder.preview("tail").unwrap_err(), &["circle"]);
    assert_eq!(folder.rows("rows"), "n\n1");
}

#[test]
fn errors_and_truncations_are_handled_apart() {
    assert_mentions(
        &Folder::with(&ratios("")).failure(),
        &["Row 2, column \"q\"", "division by zero", "a = 1, b = 0", "on_error"],
    );
    assert_mentions(
        &Folder::with(&ratios("on_error = 'ignore'")).failure(),
        &["Row 3, column \"tag\"", "\"long\"", "on_truncation"],
    );

    let ignored = Folder::with(&ratios("on_error = 'ignore'; on_truncation = 'ignore'"));
    assert_eq!(ignored.rows("ratio"), "a,b,tag,q\n6,3,ok,2\n1,0,ok,\n2,1,lo,2\n5,0,lo,");
    assert_mentions(&shown(&ignored.run().messages), &["2 rows had an error", "2 rows had a value cut"]);

    let redirected = Folder::with(&ratios("on_error = 'redirect'; on_truncation = 'ignore'"));
    assert_eq!(redirected.rows("ratio"), "a,b,tag,q\n6,3,ok,2\n2,1,lo,2");
    assert_eq!(
        redirected.rows("ratio.errors"),
        "a,b,tag,ErrorCode,ErrorColumn,ErrorMessage\n1,0,ok,-1073442768,q,division by zero in 1 / 0\n5,0,long,-1073442768,q,division by zero in 5 / 0"
    );
    let report = redirected.run();
    assert_eq!((report.rows("ratio"), report.rows("ratio.errors")), (Some(2), Some(2)));
    assert_mentions(&shown(&report.messages), &["2 rows went to ratio.errors, which is wired to nothing"]);
}

#[test]
fn an_error_counts_even_if_nothing_uses_its_row_or_column() {
    let later = [
        node("few", "filter", "input = 'ratio'; condition = 'a == 6'"),
        node("plain", "select", "input = 'few'; keep = ['a']"),
    ];
    let folder = Folder::with(&[ratios(""), later.into(), vec![writer("out", "plain", "out.csv")]].concat());
    assert_mentions(&folder.failure(), &["division by zero"]);
}

#[test]
fn a_failed_run_leaves_no_trace_in_any_stage() {
    let mut parts = ratios("after = ['first']");
    parts.extend([writer("first", "pairs", "kept.csv"), writer("second", "pairs", "new/deep/out.csv")]);
    let folder = Folder::with(&parts).file("kept.csv", "old");
    assert_mentions(&folder.failure(), &["division by zero"]);
    assert_eq!(folder.read("kept.csv"), "old");
    assert_eq!(folder.names(), ["kept.csv", PACKAGE]);
}

#[test]
fn a_commit_that_fails_halfway_is_undone() {
    // The last file's folder cannot be made, because the one before it is a file of that name.
    let targets = ["kept.csv", "made/new.csv", "clash", "clash/inside.csv"].iter().enumerate();
    let mut parts: Vec<String> = targets.map(|(at, path)| writer(&format!("out_{at}"), "rows", path)).collect();
    parts.push(table("rows", "n\n1"));
    let folder = Folder::with(&parts).file("kept.csv", "old");
    assert_mentions(&folder.failure(), &["out_3", "Cannot write clash/inside.csv"]);
    assert_eq!(folder.read("kept.csv"), "old");
    assert_eq!(folder.names(), ["kept.csv", PACKAGE]);
}

#[test]
fn a_stopped_run_changes_nothing() {
    let (folder, control) =
        (Folder::with(&[table("rows", "n\n1"), writer("out", "rows", "out.csv")]), Control::default());
    assert!(control.stop());
    assert_eq!(engine::run(&folder.plan(), &control).status, Status::Stopped);
    assert_eq!(folder.names(), [PACKAGE]);
}

#[test]
fn a_node_after_a_target_reads_what_it_is_about_to_write() {
    let folder = Folder::with(&[
        table("rows", "n\n1\n2"),
        writer("first", "rows", "between.csv"),
        node("again", "read_csv", "path = './between.csv'; after = ['first']"),
        node("twice", "derived_column", "input = 'again'; columns = [{ name = 'n', expression = 'n * 2' }]"),
        node("both", "union_all", "inputs = ['rows', 'twice']"),
        writer("last", "both", "between.csv"),
    ]);
    assert_eq!(folder.problems(), "");
    assert_eq!(folder.rows("last"), "n\n1\n2\n2\n4");
    assert_eq!(folder.names(), [PACKAGE]);
    folder.run();
    assert_eq!(folder.read("between.csv"), "n\n1\n2\n2\n4\n");
}

#[test]
fn an_open_schema_is_checked_when_its_stage_starts() {
    let folder = Folder::with(&[
        table("rows", "name\nAna"),
        writer("first", "rows", "made.csv"),
        node("again", "read_csv", "path = 'made.csv'; after = ['first']"),
        node("kept", "select", "input = 'again'; keep = ['nmae']"),
    ]);
    assert_eq!(folder.problems(), "");
    assert_mentions(&folder.failure(), &["node \"kept\"", "Did you mean \"name\"?"]);
    assert_eq!(folder.names(), [PACKAGE]);
}

#[test]
fn a_package_can_replace_the_file_that_it_reads() {
    let double = node("double", "derived_column", "input = 'in'; columns = [{ name = 'n', expression = 'n * 2' }]");
    let folder = Folder::with(&[node("in", "read_csv", "path = 'n.csv'"), double, writer("out", "double", "n.csv")])
        .file("n.csv", "n\n3\n");
    folder.run();
    folder.run();
    assert_eq!(folder.read("n.csv"), "n\n12\n");
}

#[test]
fn two_targets_on_one_file_need_an_order() {
    let folder =
        Folder::with(&[table("rows", "n\n1"), writer("a", "rows", "out.csv"), writer("b", "rows", "sub/../out.csv")]);
    assert_mentions(&folder.problems(), &["node \"b\"", "\"a\" writes"]);
    assert_mentions(
        &Folder::with(&[table("rows", "n\n1"), writer("a", "rows", PACKAGE)]).problems(),
        &["a package's name"],
    );
}

#[test]
fn forks_that_rejoin_are_counted_once_and_planned_quickly() {
    let mut parts = vec![table("step_0", "n\n1\n2\n3"), table("others", "n\n1")];
    for step in 1..=30 {
        parts.push(node(
            &format!("fork_{step}"),
            "filter",
            &format!("input = 'step_{}'; condition = 'n < 2'", step - 1),
        ));
        parts.push(node(
            &format!("both_{step}"),
            "union_all",
            &format!("inputs = ['fork_{step}', 'fork_{step}.rejected']"),
        ));
        parts.push(node(
            &format!("step_{step}"),
            "join",
            &format!("left = 'both_{step}'; right = 'others'; on = ['n']; how = 'full'"),
        ));
    }
    let folder = Folder::with(&parts);
    let report = folder.run();
    assert_eq!(
        [report.rows("step_0"), report.rows("fork_17.rejected"), report.rows("step_30")],
        [Some(3), Some(2), Some(3)]
    );
    assert_eq!(folder.rows("step_30"), "n\n1\n2\n3");
}

#[test]
fn property_expressions_reach_any_property() {
    let expressions = r#"expressions = { "by[0].descending" = "@down", remove_duplicates = "1 < 2" }"#;
    let folder = Folder::with(&[
        "[parameters]\ndown = true\ncolumns = \"['n']\"\nsince = 2024-01-02\n".to_owned(),
        table("rows", "n,day\n1,2024-01-01\n2,2024-01-02\n2,2024-01-03\n3,2024-01-04"),
        node("recent", "filter", "input = 'rows'; condition = 'day >= @since'"),
        node("sorted", "sort", &format!("input = 'recent'; by = ['n']; {expressions}")),
        node("kept", "select", "input = 'sorted'; expressions = { keep = '@columns' }"),
        node("wrong", "sort", "input = 'rows'; by = ['n']; expressions = { remove_duplicate = 'TRUE', by = '@dwon' }"),
    ]);
    assert_eq!(folder.rows("kept"), "n\n3\n2");
    assert_mentions(&folder.problems(), &["Did you mean \"remove_duplicates\"?", "Did you mean \"down\"?"]);
}

#[test]
fn a_preview_recomputes_only_what_an_edit_touched() {
    let package = |least: u8| {
        format!(
            "format = 1\n{}{}",
            node("in", "read_csv", "path = 'in.csv'"),
            node("large", "filter", &format!("input = 'in'; condition = 'n > {least}'"))
        )
    };
    let (folder, session) = (Folder::new().file("in.csv", "n\n1\n2\n3\n"), Session::default());
    let preview = |least| {
        folder.write(PACKAGE, package(least));
        let control = Control::default();
        let rows = csv(&folder.preview_in(&session, "large", Some(100), &control).unwrap().table);
        (rows, control.counts().keys().any(|port| port.node == "in"))
    };
    assert_eq!(preview(1), ("n\n2\n3".to_owned(), true));
    assert_eq!(preview(2), ("n\n3".to_owned(), false));
    folder.write("in.csv", "n\n1\n2\n3\n4\n");
    assert_eq!(preview(2), ("n\n3\n4".to_owned(), true));
}

#[test]
fn a_sample_shows_no_false_misses() {
    let folder = Folder::with(&[
        node("facts", "read_csv", "path = 'facts.csv'"),
        node("names", "read_csv", "path = 'names.csv'"),
        node("named", "lookup", "input = 'facts'; reference = 'names'; on = ['id']"),
        node("joined", "join", "left = 'facts'; right = 'names'; on = ['id']"),
    ])
    .file("facts.csv", "id\n3\n2\n1\n")
    .file("names.csv", "id,name\n1,a\n2,b\n3,c\n");
    let sample = |port| folder.preview_in(&Session::default(), port, Some(1), &Control::default()).unwrap();
    assert_eq!((csv(&sample("named").table), sample("named").sampled), ("id,name\n3,c".to_owned(), true));
    assert_eq!((sample("joined.right_only").total_rows, sample("joined.right_only").sampled), (0, false));
}

#[test]
fn a_network_path_waits_for_trust() {
    let folder = Folder::with(&[node("in", "read_csv", r"path = '\\server\share\in.csv'")]);
    assert_eq!(folder.problems(), "");
    assert_mentions(&folder.preview_in(&Session::default(), "in", None, &Control::default()).unwrap_err(), &["trust"]);
}
