//! Rows that do not fit in the memory budget, and packages of many nodes.

use flumen::engine::{self, Control, Session, Status};

use crate::support::*;

/// Ten rows share a key, but one key has a tenth of all rows.
fn with_rows(last: u32, more: &[String]) -> Folder {
    let columns = "{ name = 'key', expression = 'IIF(n % 10 = 0, 7, IIF(n % 91 = 0, NULL, n * 7919 % 300))' }, \
                   { name = 'word', expression = \"CONCAT(CHOOSE(n % 3 + 1, 'é', 'E', 'e'), n * 31 % 500)\" }, \
                   { name = 'size', expression = '(DT_R8)(n * 104729 % 1000) / 7' }";
    // Each part is a batch of its own.
    let part = |at| {
        node(
            &format!("part_{at}"),
            "number_range",
            &format!("from = {}; to = {}; name = 'n'", last / 10 * at + 1, last / 10 * (at + 1)),
        )
    };
    let rows = [
        (0..10).map(part).collect(),
        node("numbers", "union_all", &format!("inputs = {:?}", Vec::from_iter((0..10).map(|at| format!("part_{at}"))))),
        node("rows", "derived_column", &format!("input = 'numbers'; columns = [{columns}]")),
        node("some", "filter", "input = 'rows'; condition = 'n % 4 = 1 OR n = 10'"),
    ];
    Folder::with(&[&rows, more].concat())
}

#[test]
fn large_files_of_spilled_rows_give_what_rows_in_memory_give() {
    let totals = ["sum", "average", "median", "count_distinct", "first", "last", "minimum"]
        .map(|operation| format!("{{ operation = '{operation}', column = 'size' }}"))
        .join(", ");
    let pair = "left = 'rows'; right = 'some'";
    let mut steps = vec![
        ("sort", "input = 'rows'; by = ['key']".to_owned()),
        ("sort", "input = 'rows'; by = [{ column = 'word', descending = true }, 'size']".to_owned()),
        ("sort", "input = 'rows'; by = [{ column = 'word', ignore_case = true }]; remove_duplicates = true".to_owned()),
        ("distinct", "input = 'rows'; columns = ['word', 'key']".to_owned()),
        ("distinct", "input = 'rows'; columns = ['word']; keep = 'last'".to_owned()),
        ("aggregate", format!("input = 'rows'; group_by = ['key']; columns = [{totals}]")),
        (
            "aggregate",
            "input = 'rows'; group_by = ['word', 'size']; columns = [{ operation = 'count_all' }]".to_owned(),
        ),
        ("compare", format!("{pair}; on = ['n']")),
        ("lookup", "input = 'rows'; reference = 'some'; on = ['n']; no_match = 'redirect'".to_owned()),
    ];
    steps
        .extend(["inner", "left", "right", "full"].map(|how| ("join", format!("{pair}; on = ['key']; how = '{how}'"))));
    for (kind, settings) in steps {
        let folder = with_rows(3000, &[node("step", kind, &settings)]);
        let plan = folder.plan();
        let outputs =
            plan.nodes["step"].outputs.iter().filter(|output| !["errors", "cache"].contains(&output.name.as_str()));
        let writer = |name| {
            node(
                &format!("to_{name}"),
                "write_csv",
                &format!("input = '{}'; path = 'out_{name}.csv'", flumen::package::Port::new("step", name)),
            )
        };
        let writers: String = outputs.map(|output| writer(&output.name)).collect();
        folder.write(PACKAGE, folder.read(PACKAGE) + &*writers);
        let written = |control: Control| {
            let report = engine::run(&folder.plan(), &control);
            assert_eq!(report.status, Status::Succeeded, "{}", shown(&report.messages));
            let files: Vec<String> = report.files.iter().map(|file| folder.read(&file.path)).collect();
            assert!(files.concat().lines().count() > 250, "{settings}");
            (files, report.bytes_spilled > 0)
        };
        let (roomy, has_spilled) = written(Control::default());
        for budget in [2_000, 12_000] {
            assert!(!has_spilled && written(Control::with_budget(budget)) == (roomy.clone(), true), "{settings}");
        }
    }
}

#[test]
fn large_files_spill_without_a_name_and_the_run_says_so() {
    let folder = with_rows(400_000, &[node("sorted", "sort", "input = 'rows'; by = ['key']")]).file("temp/own", "");
    let run = |temp: &str| {
        let mut command = folder.command(&["run", PACKAGE, "--memory", "16MB"]);
        String::from_utf8(
            command.envs(["TMPDIR", "TMP"].map(|name| (name, folder.path(temp)))).output().unwrap().stderr,
        )
    };
    assert_mentions(&run("temp").unwrap(), &["The run succeeded", "MB went through temporary files"]);
    assert_eq!(std::fs::read_dir(folder.path("temp")).unwrap().count(), 1);
    assert_mentions(&run("missing").unwrap(), &["sorted", "temporary file", "missing", "Make room"]);
    assert_mentions(&folder.flumen(&["run", PACKAGE, "--memory", "1MB"]).err, &["16"]);
}

#[test]
fn large_files_count_their_distinct_values_a_few_batches_at_a_time() {
    let count = "{ name = 'n', operation = 'count_distinct', column = 'key' }";
    let folder = Folder::with(&[
        node("numbers", "number_range", "to = 600000; name = 'n'"),
        node("rows", "derived_column", "input = 'numbers'; columns = [{ name = 'key', expression = 'n % 70001' }]"),
        node("total", "aggregate", &format!("input = 'rows'; columns = [{count}]")),
    ]);
    let preview = folder.preview_in(&Session::default(), "total", None, &Control::with_budget(100_000));
    assert_eq!(csv(&preview.unwrap().table), "n\n70001");
}

#[test]
fn large_files_hold_a_text_that_their_rows_share_only_once() {
    let folder = Folder::with(&[
        node("numbers", "number_range", "to = 20000; name = 'n'"),
        table("long", &format!("text\n{}", "x".repeat(20_000))),
        node("pairs", "cross_join", "left = 'numbers'; right = 'long'"),
        node("sorted", "sort", "input = 'pairs'; by = ['n']"),
        node("last", "aggregate", "input = 'sorted'; columns = [{ operation = 'last', column = 'text' }]"),
    ]);
    let report = engine::run(&folder.plan(), &Control::with_budget(16 << 20));
    assert_eq!((report.status, report.bytes_spilled), (Status::Succeeded, 0));
}

#[test]
fn large_files_as_workbooks_are_the_same_if_their_rows_have_waited_on_disk() {
    let book = "input = 'rows'; path = 'out.xlsx'; sheet_by = 'key'; totals = ['n', 'size']";
    let written = |control: Control| {
        let folder = with_rows(400, &[node("out", "write_excel", book)]);
        let spilled = engine::run(&folder.plan(), &control).bytes_spilled;
        (unzipped(&std::fs::read(folder.path("out.xlsx")).unwrap()), spilled > 0)
    };
    let (parts, has_spilled) = written(Control::default());
    assert!(!has_spilled && parts.len() > 100 && written(Control::with_budget(2_000)) == (parts, true));
}

#[test]
fn large_files_of_one_target_share_their_room_in_memory() {
    let split = node("out", "write_parquet", "input = 'rows'; path = 'out/{}.parquet'; split_by = 'key'");
    let read = node("in", "read_parquet", "path = 'out/7.parquet'; after = ['out']");
    let wanted = node("sevens", "filter", "input = 'rows'; condition = 'key = 7'");
    let writers = ["in", "sevens"]
        .map(|from| node(&format!("to_{from}"), "write_csv", &format!("input = '{from}'; path = '{from}.csv'")));
    let folder = with_rows(400_000, &[split, read, wanted, writers.concat()]);
    assert!(folder.run().bytes_spilled > 0);
    assert!(folder.read("in.csv").lines().count() > 40_000 && folder.read("in.csv") == folder.read("sevens.csv"));
}

#[test]
fn a_sum_of_floats_is_exact_in_any_order() {
    let sum = node("sum", "aggregate", "input = 'rows'; columns = [{ name = 'x', operation = 'sum', column = 'x' }]");
    for rows in ["1e16\n1e0\n-1e16\n1e-1", "1e0\n1e-1\n1e16\n-1e16"] {
        assert_eq!(Folder::with(&[table("rows", &format!("x\n{rows}")), sum.clone()]).rows("sum"), "x\n1.1");
    }
}

#[test]
fn a_check_tells_which_inputs_a_node_waits_for() {
    let folder = with_rows(
        10,
        &[
            node("sorted", "sort", "input = 'rows'; by = ['key']"),
            node("totals", "aggregate", "input = 'sorted'; group_by = ['key']"),
            node("looked_up", "lookup", "input = 'totals'; reference = 'some'; on = ['key']"),
            node("both", "union_all", "inputs = ['rows', 'some']"),
            node("out", "write_csv", "input = 'looked_up'; path = 'out.csv'"),
        ],
    );
    let checked = engine::check(&folder.plan(), &Session::default());
    let wanted = [("sorted", "input"), ("totals", "input"), ("looked_up", "reference")];
    assert_eq!(checked.waits, wanted.map(|(node, input)| (node.to_owned(), vec![input])).into());
}

fn add_one(name: &str, input: &str) -> String {
    node(name, "derived_column", &format!("input = '{input}'; columns = [{{ name = 'a', expression = 'a + 1' }}]"))
}

#[test]
fn two_thousand_nodes_run_in_a_chain_and_in_forks_and_joins() {
    let chain = |at: usize| add_one(&format!("n{at}"), &format!("n{}", at - 1));
    let diamond = |at: usize| {
        node(&format!("fork{at}"), "filter", &format!("input = 'n{}'; condition = 'id = 1'", at - 1))
            + &*node(&format!("both{at}"), "union_all", &format!("inputs = ['fork{at}', 'fork{at}.rejected']"))
            + &*node(&format!("keys{at}"), "select", &format!("input = 'both{at}'; keep = ['id']"))
            + &*node(&format!("met{at}"), "join", &format!("left = 'both{at}'; right = 'keys{at}'; on = ['id']"))
            + &*add_one(&format!("n{at}"), &format!("met{at}"))
    };
    for (steps, count) in [((1..=2000).map(chain).collect::<String>(), 2000), ((1..=400).map(diamond).collect(), 400)] {
        let last = format!("n{count}");
        let out = node("out", "write_csv", &format!("input = '{last}'; path = 'out.csv'"));
        let (folder, wanted) =
            (Folder::with(&[table("n0", "id,a\n1,0\n2,0"), steps, out]), format!("id,a\n1,{count}\n2,{count}\n"));
        assert_eq!((folder.flumen(&["run", PACKAGE]).code, folder.read("out.csv")), (0, wanted.clone()));
        assert_eq!(folder.flumen(&["preview", PACKAGE, &last, "--format", "csv"]).out, wanted);
    }
}

#[test]
fn a_chain_can_go_through_one_file_again_and_again() {
    let step = |at: usize| {
        add_one(&format!("more{at}"), &format!("n{}", at - 1))
            + &*node(&format!("out{at}"), "write_csv", &format!("input = 'more{at}'; path = 'out.csv'"))
            + &*node(&format!("n{at}"), "read_csv", &format!("path = 'out.csv'; after = ['out{at}']"))
    };
    let late = node("late", "read_csv", "path = 'out.csv'; after = ['out3']");
    let copy = node("copy", "write_csv", "input = 'late'; path = 'third.csv'");
    let folder = Folder::with(&[table("n0", "a\n0"), (1..=100).map(step).collect(), late, copy]);
    folder.run();
    assert_eq!(["out.csv", "third.csv"].map(|file| folder.read(file)), ["a\n100\n", "a\n3\n"]);
}

#[test]
fn a_package_past_the_limit_of_nodes_is_refused() {
    let folder = Folder::with(&(0..=10_000).map(|at| table(&format!("n{at}"), "a\n1")).collect::<Vec<_>>());
    assert_mentions(&folder.flumen(&["run", PACKAGE]).err, &["10001 nodes", "the limit is 10000"]);
}
