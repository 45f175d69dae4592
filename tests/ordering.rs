//! Conditions on `after`, and failure branches.

use crate::nesting::inner;
use crate::support::*;

/// A target that writes `NAME.csv`.
fn mark(name: &str, settings: &str) -> String {
    node(name, "write_csv", &format!("input = 'one'; path = '{name}.csv'; {settings}"))
}

/// `load` fails unless `--set most=9` is given.
fn loading(more: &[String]) -> Folder {
    let own = [
        "[parameters]\nmost = 0\nrows = 0\n".to_owned(),
        table("one", "x\n1"),
        node("orders", "read_csv", "path = 'orders.txt'"),
        node("count", "row_count", "input = 'orders'; parameter = 'rows'"),
        node("sound", "assert", "input = 'count'; conditions = ['n <= @most']"),
        node("load", "write_csv", "input = 'sound'; path = 'load.csv'"),
    ];
    Folder::with(&[&own, more].concat()).file("orders.txt", "n\n1\n2\n")
}

/// The exit code of a run, and the targets that it has written. They are removed again.
fn written(folder: &Folder, most: &str) -> (i32, String) {
    let code = folder.flumen(&["run", PACKAGE, "--set", &format!("most={most}")]).code;
    let names: Vec<String> =
        folder.names().into_iter().filter_map(|name| Some(name.strip_suffix(".csv")?.to_owned())).collect();
    names.iter().for_each(|name| std::fs::remove_file(folder.path(&format!("{name}.csv"))).unwrap());
    (code, names.join(" "))
}

#[test]
fn a_false_condition_skips_a_node_and_all_that_depends_on_it() {
    let folder = loading(&[
        mark("many", "after = [{ node = 'load', when = '@rows > 5' }]"),
        mark("few", "after = [{ node = 'load', when = '@rows <= 5' }]"),
        mark("next", "after = ['many']"),
        mark("ended", "after = [{ node = 'many', on = 'completion' }]"),
        mark("either", "after_any = ['many', 'few']"),
        mark("neither", "after_any = ['many', 'next']"),
    ]);
    assert_eq!(written(&folder, "9"), (0, "either few load".to_owned()));
    let said = folder.flumen(&["preview", PACKAGE, "many", "--set", "most=9"]).err;
    assert_mentions(&said, &["No rows reach many, because @rows > 5 is not true"]);
}

#[test]
fn a_failure_branch_runs_after_the_rollback_and_commits_on_its_own() {
    let folder = loading(&[
        mark("before", ""),
        mark("good", "after = ['load']"),
        mark("bad", "after = [{ node = 'load', on = 'failure' }]"),
        mark("worse", "after = ['bad']"),
        mark("always", "after = [{ node = 'load', on = 'completion' }]"),
        mark("other", "after = [{ node = 'orders', on = 'failure' }]"),
        mark("unmet", "after = [{ node = 'load', on = 'failure', when = '@most > 0' }]"),
    ]);
    assert_eq!(written(&folder, "0"), (1, "always bad worse".to_owned()));
    assert_eq!(written(&folder, "9"), (0, "always before good load".to_owned()));
    std::fs::remove_file(folder.path("orders.txt")).unwrap();
    assert_eq!(written(&folder, "0"), (1, "always bad other worse".to_owned()));
    assert_eq!(folder.rows("bad"), "x\n1");
}

#[test]
fn a_branch_can_say_what_has_failed_anywhere_in_a_group() {
    let folder = Folder::with(&[
        node("work", "group", ""),
        inner("work/rows", "table", "data = \"n\\n0\""),
        inner("work/part", "derived_column", "input = 'rows'; columns = [{ name = 'x', expression = '1 / n' }]"),
        node("one", "table", "data = \"x\\n1\"; after = [{ node = 'work', on = 'failure' }]"),
        node(
            "why",
            "derived_column",
            "input = 'one'; columns = [{ name = 'x', expression = '@[System::SourceName] + \": \" + @[System::ErrorDescription]' }]",
        ),
        node("log", "write_csv", "input = 'why'; path = 'log.csv'"),
    ]);
    assert_mentions(&folder.flumen(&["run", PACKAGE]).err, &["The run failed. What it committed to 1 file stays."]);
    assert_mentions(&folder.read("log.csv"), &["work/part: Row 1", "zero"]);
}

#[test]
fn a_branch_never_commits_what_the_failed_run_would_have_kept() {
    let folder = loading(&[
        node(
            "kept",
            "derived_column",
            "input = 'orders'; columns = [{ name = 'm', expression = 'SETMAXVARIABLE(@most, n)' }]",
        ),
        node("saved", "write_csv", "input = 'kept'; path = 'saved.csv'; after = [{ node = 'load', on = 'failure' }]"),
    ]);
    assert_mentions(&folder.failure(), &["It is skipped, because \"kept\" did not run"]);
    assert_eq!(folder.names(), ["orders.txt", PACKAGE]);
}

#[test]
fn branches_may_share_a_target_and_a_parameter_and_need_no_file_until_they_run() {
    let setting = |name: &str, when: &str, value: i32| {
        node(
            name,
            "set_parameter",
            &format!(
                "values = [{{ parameter = 'n', expression = '{value}' }}]; after = [{{ node = 'one', when = '{when}' }}]"
            ),
        )
    };
    let folder = Folder::with(&[
        "[parameters]\nn = 0\nflag = true\n".to_owned(),
        table("one", "x\n1"),
        setting("high", "@flag", 7),
        setting("low", "NOT @flag", 3),
        node("value", "derived_column", "input = 'one'; columns = [{ name = 'x', expression = '@n' }]"),
        node("first", "write_csv", "input = 'value'; path = 'out.csv'; after = ['high']"),
        node("spare", "read_csv", "path = 'absent.csv'; after = ['low']"),
        node("second", "write_csv", "input = 'spare'; path = 'out.csv'"),
    ]);
    assert_eq!(folder.problems(), "");
    folder.run();
    assert_eq!(folder.read("out.csv"), "x\n7\n");
}

#[test]
fn a_wrong_entry_is_found_by_the_check() {
    let problems = |entry: &str| loading(&[mark("next", &format!("after = [{entry}]"))]).problems();
    assert_mentions(&problems("{ node = 'loads' }"), &["no node \"loads\"", "Did you mean \"load\""]);
    assert_mentions(&problems("{ node = 'load', on = 'error' }"), &["property after[0].on", "not a choice"]);
    assert_mentions(&problems("{ node = 'load', when = '@rows + 1' }"), &["error", "property after[0].when"]);
    assert_mentions(&problems("{ on = 'failure' }"), &["Fill in \"Node\""]);
}

#[test]
fn rows_that_come_only_once_are_not_spent_on_a_skipped_target() {
    let folder = Folder::with(&[
        table("rows", "id\n1"),
        node("changes", "table_cdc", "input = 'rows'; snapshot = 'last.snapshot'; key = ['id']"),
        node("out", "write_csv", "input = 'changes'; path = 'out.csv'; after = [{ node = 'rows', when = 'FALSE' }]"),
    ]);
    assert_mentions(&folder.failure(), &["a condition has kept them from \"out\""]);
    assert_eq!(folder.names(), [PACKAGE]);
}

#[test]
fn a_query_and_a_template_wait_for_a_parameter_that_they_read() {
    let folder = loading(&[
        node("query", "sql_query", "inputs = ['one']; query = 'SELECT @rows AS n FROM one'"),
        node("text", "template", "input = 'one'; template = '{{ parameters.rows }} rows'"),
    ]);
    assert_eq!(folder.rows("query"), "n\n2");
    assert_mentions(&folder.rows("text"), &["2 rows"]);
}

#[cfg(unix)]
#[test]
fn a_program_after_a_target_sees_the_committed_file_or_a_warning_says_why_not() {
    let copying = |name: &str, from: &str, after: &str| {
        node(name, "run_program", &format!("program = 'cp'; arguments = ['{from}', '{name}.csv']; after = ['{after}']"))
    };
    let folder = loading(&[
        copying("copy", "load.csv", "load"),
        copying("broken", "absent.csv", "copy"),
        copying("never", "load.csv", "broken"),
        mark("alert", "after = [{ node = 'broken', on = 'failure' }]"),
    ]);
    assert_eq!(written(&folder, "0"), (1, String::new()));
    assert_eq!(written(&folder, "9"), (1, "alert copy load".to_owned()));
    let needed = loading(&[copying("copy", "load.csv", "load"), mark("next", "after = ['copy']")]);
    assert_mentions(&needed.problems(), &["warning", "does not see what \"load\" writes"]);
}

#[test]
fn what_is_rolled_back_has_not_succeeded() {
    let folder = loading(&[
        mark("saved", ""),
        node("later", "assert", "input = 'sound'; conditions = ['n > 0']; after = ['saved']"),
        node(
            "clear",
            "file_task",
            "operation = 'delete'; path = 'orders.txt'; after = ['saved', { node = 'later', on = 'completion' }]",
        ),
    ]);
    assert_eq!((written(&folder, "0"), folder.path("orders.txt").exists()), ((1, String::new()), true));
}

#[test]
fn a_fault_that_the_check_finds_starts_no_branch_behind_a_condition() {
    let folder = loading(&[
        node("never", "group", "after = [{ node = 'one', when = '@most > 5' }]"),
        inner("never/rows", "table", "data = \"n\\n1\""),
        inner("never/wrong", "filter", "input = 'rows'; condition = 'absent > 1'"),
        inner(
            "never/clear",
            "file_task",
            "operation = 'delete'; path = 'orders.txt'; after = [{ node = 'wrong', on = 'completion' }]",
        ),
    ]);
    assert_eq!((written(&folder, "2"), folder.path("orders.txt").exists()), ((1, String::new()), true));
}
