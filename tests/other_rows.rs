//! What a Derived Column can do beyond one row and one column: windows, variables, macros and kept parameters.

use proptest::prelude::*;

use crate::support::*;

/// `columns` has a line for each: its name, ` = `, and its expression.
fn listed(lines: &str) -> String {
    let entry = |line: &str| {
        line.trim().split_once(" = ").map(|(name, text)| format!("{{ name = '{name}', expression = \"{text}\" }}"))
    };
    format!("[{}]", lines.lines().filter_map(entry).collect::<Vec<_>>().join(", "))
}

fn derive(rows: &str, columns: &str, settings: &str) -> Folder {
    Folder::with(&[
        table("rows", rows),
        node("out", "derived_column", &format!("input = 'rows'; columns = {}; {settings}", listed(columns))),
    ])
}

fn carry(rows: &str, variables: &str, columns: &str, settings: &str) -> Folder {
    derive(rows, columns, &format!("variables = {}; {settings}", listed(variables)))
}

#[test]
fn windows_follow_partitions_and_order_and_keep_the_input_order() {
    let rows = "k,t,x\na,Zoe,1\n,b,2\nA,émile,4\n,a,8\na,émile,16";
    let window =
        "partition_by = [{ column = 'k', ignore_case = true }]; order_by = [{ column = 't', descending = true }]";
    assert_eq!(
        derive(rows, "c = CUME(x)\nr = RANK()\nl = LAG(c, 1, -1)\ns = x / SUM(x) * 21", window)
            .rows("out")
            .replace(".000000000000000", "."),
        "k,t,x,c,r,l,s\na,Zoe,1,1,1,-1,0.999999999999999999\n,b,2,2,1,-1,4.2\nA,émile,4,5,2,1,3.999999999999999996\n,a,8,10,2,2,16.8\na,émile,16,21,2,5,16.005"
    );
    assert_eq!(
        derive("x\n10\n20\n30", "s = SUM(x)", "frame_start = -1; frame_end = 0").rows("out"),
        "x,s\n10,10\n20,30\n30,50"
    );
    assert_eq!(derive("n,x\n1,\n2,b\n3,\n4,c", "x = LAST(x)", "frame_end = 0").rows("out"), "n,x\n1,\n2,b\n3,b\n4,c");
    assert_eq!(derive("x\n1e20\n1.5e0\n2.5e0", "x = MOVINGSUM(x, 2)", "").rows("out"), "x\n\n1e+20\n4");
    assert_eq!(derive("x", "c = CUME(x) + LAG(x) + RANK()", "order_by = ['x']").rows("out"), "x,c");
}

#[test]
fn a_window_fault_stays_with_its_row() {
    let folder =
        derive("n,x\n3,4\n1,2\n2,0", "c = IF(n = 2, 0, CUME(4 / x))", "order_by = ['n']; on_error = 'redirect'");
    assert_eq!(folder.rows("out"), "n,x,c\n3,4,3\n1,2,2");
    assert_mentions(&folder.rows("out.errors"), &["2,0,-1073442768,c,division by zero"]);
    assert_mentions(&derive("n,x\n3,0\n1,0", "c = CUME(4 / x)", "order_by = ['n']").failure(), &["Row 1,", "x = 0"]);
}

#[test]
fn window_settings_that_cannot_work_are_reported() {
    assert_mentions(&derive("x\n1", "y = x", "order_by = ['x']").problems(), &["order_by", "no effect"]);
    assert_mentions(&derive("x\n1", "y = CUME(x)", "frame_start = -1").problems(), &["frame_start", "no effect"]);
    assert_mentions(
        &derive("x\n1", "y = SUM(x)", "frame_start = 2; frame_end = 0").problems(),
        &["ends before it starts"],
    );
    assert_mentions(&derive("x\n1", "y = LAG(x, x)", "").problems(), &["fixed number"]);
}

#[test]
fn variables_read_the_row_before() {
    let counted = carry("k\na\na\nb", "n = IIF(k = prev, n + 1, 1)\nprev = k", "n = n", "");
    assert_eq!(counted.rows("out"), "k,n\na,1\na,2\nb,1");
    let rows = "k,t,x\na,2,1.50\nb,1,2.25\na,1,999.99";
    let totals = carry(
        rows,
        "twice = x * 2\ntotal = total + twice\nseen = seen + k",
        "total = total\nseen = seen\nlag = LAG(total)",
        "partition_by = ['k']; order_by = ['t']",
    );
    assert_eq!(
        totals.rows("out"),
        "k,t,x,total,seen,lag\na,2,1.50,2002.98,aa,1999.98\nb,1,2.25,4.50,b,\na,1,999.99,1999.98,a,"
    );
    let dated = carry("d\n2024-01-01\n2024-01-05", "before = last\nlast = d", "before = before", "");
    assert_eq!(dated.rows("out"), "d,before\n2024-01-01,0001-01-01\n2024-01-05,2024-01-01");
    let expected = carry("d\n2024-01-01\n2024-01-05", "next = last + 1\nlast = d", "d = next", "");
    assert_eq!(expected.rows("out"), "d\n0001-01-02\n2024-01-02");
    let started =
        "variables = [{ name = 'debt', expression = 'debt * 1.105 - x', start = '100', type = 'decimal(9,2)' }]";
    assert_eq!(derive("x\n10\n10", "x = debt", started).rows("out"), "x\n100.50\n101.05");
    assert_eq!(
        carry("x\n10\n20", "smooth = ROUND(smooth * 0.5 + x * 0.5, 2)", "x = smooth", "").rows("out"),
        "x\n5.00\n12.50"
    );
}

#[test]
fn a_variable_that_fails_is_null_in_that_row_only() {
    let folder = carry("x\n2\n0\n4", "total = total + 4 / x", "t = total", "on_error = 'ignore'");
    assert_eq!(folder.rows("out"), "x,t\n2,2\n0,\n4,3");
    let in_window = carry("x\n1\n0\n2", "a = a + SUM(2 / x)\nb = a", "x = b", "on_error = 'ignore'");
    assert_eq!(in_window.rows("out"), "x\n3\n\n6");
    assert_mentions(
        &carry("x\n2\n0", "total = total + 4 / x", "t = total", "").failure(),
        &["variables[0].expression", "Row 2, column \"total\""],
    );
    assert_mentions(&carry(&"x\n".repeat(40), "all = all + all + x", "t = 1", "").failure(), &["32,767"]);
}

#[test]
fn variables_that_cannot_work_are_reported() {
    assert_mentions(&carry("x\n1", "v = v * 1.05 + x", "y = v", "").problems(), &["gains decimal places"]);
    assert_mentions(&carry("x\n1", "x = 1", "y = 1", "").problems(), &["called \"x\" already"]);
    assert_mentions(&carry("x\n1", "v = LAG(v)", "y = v", "").problems(), &["still being carried"]);
    let clash = "variables = [{ name = 'v', expression = 'x', start = '\"a\"' }]";
    assert_mentions(&derive("x\n1", "y = v", clash).problems(), &["starts as text"]);
}

#[test]
fn macros_make_many_columns_or_fold_them_into_one() {
    let rows = "id,first name,last,q1,q2\n1, a , b,1,\n2,c,d ,1,3";
    let macros = "macros = [{ name = 't', of_type = 'text' }, { name = 'q', pattern = 'q\\d' }, { name = 'w', values = ['10', '0.5'] }]";
    let only = |columns: &str| {
        let rows = derive(rows, columns, macros).rows("out");
        rows.lines().map(|line| line.splitn(6, ',').last().unwrap()).collect::<Vec<_>>().join(" / ")
    };
    assert_eq!(only("%t%_out = TRIM(%t%)"), "first name_out,last_out / a,b / c,d");
    assert_eq!(only("gaps = %OPR_SUM[IIF(ISNULL(%q%),1,0)]%"), "gaps / 1 / 0");
    assert_eq!(
        only("%t% = TRIM(%t%)\nall = %OPR_CONCAT[%t%]% + '|' + %OPR_CONCATDELIM[%q%]%"),
        "all / \"ab|1,\" / \"cd|1,3\""
    );
    assert_eq!(only("big = %OPR_IIF[%q% > 2, %w%, -1]%"), "big / -1.0 / 0.5");
    assert_eq!(only("times_%w% = %OPR_SUM[%w% * COALESCE(%q%, 0) * [id]]%"), "times_10,times_0.5 / 10,0.5 / 80,4.0");
    let shares = derive("q1,q2\n1,3", "%q% = %q% / %OPR_SUM[%q%]%", "macros = [{ name = 'q' }]");
    assert_eq!(shares.rows("out"), "q1,q2\n0.25,0.75");
    let chosen = "macros = [{ name = 'm', columns = ['c_x', 'a_x', 'b', 'd_x'], suffix = '_x', except = ['d_x'] }]";
    assert_eq!(
        derive("a_x,b,c_x,d_x\n1,2,3,4", "b = %OPR_CONCAT[%m%]%", chosen).rows("out"),
        "a_x,b,c_x,d_x\n1,31,3,4"
    );
}

#[test]
fn macros_that_cannot_work_are_reported() {
    let problems = |columns: &str| {
        derive("a,b\n1,x", columns, "macros = [{ name = 'm' }, { name = 'one', values = ['1'] }]").problems()
    };
    assert_mentions(&problems("y = %m%"), &["in the column's name"]);
    assert_mentions(&problems("%m% = %n%"), &["no macro \"n\""]);
    assert_mentions(&problems("%m% = ABS(%m%)"), &["That is for \"b\""]);
    assert_mentions(&problems("%m%%one% = 1"), &["as many members each"]);
    assert_mentions(
        &problems(&format!("y = {}1{}", "%OPR_SUM[a + LEN(CONCAT(%m%)) + ".repeat(30), "]%".repeat(30))),
        &["250,000 parts"],
    );
    let wide: Vec<String> = (0..1500).map(|number| format!("c{number}")).collect();
    let folder = derive(
        &format!("{}\n{}", wide.join(","), ["2"; 1500].join(",")),
        "c0 = %OPR_SUM[%m%]%",
        "macros = [{ name = 'm' }]",
    );
    assert!(folder.rows("out").lines().nth(1).unwrap().starts_with("3000,2,"));
}

fn incremental_load() -> Folder {
    Folder::with(&[
        "[parameters]\nlast = 2024-01-01\nloaded = 0\n".into(),
        node("source", "read_csv", "path = 'in.csv'"),
        node("new", "filter", "input = 'source'; condition = 'day > @last'"),
        node(
            "marked",
            "derived_column",
            &format!(
                "input = 'new'; columns = {}",
                listed("day = IF(SETMAXVARIABLE(@last, day) >= day, day)\nid = SETCOUNTVARIABLE(@loaded)")
            ),
        ),
        node("later", "derived_column", &format!("input = 'marked'; columns = {}", listed("x = 6 / x"))),
        node("target", "write_csv", "input = 'later'; path = 'out.csv'"),
    ])
}

#[test]
fn a_kept_parameter_advances_only_when_a_run_succeeds() {
    let folder = incremental_load().file("in.csv", "day,x\n2024-01-01,1\n2024-01-03,2\n2024-01-02,3\n");
    folder.rows("target");
    assert_eq!(folder.names(), ["in.csv", PACKAGE]);
    assert_eq!(folder.run().files.len(), 1);
    assert_eq!(folder.read("out.csv"), "day,x,id\n2024-01-03,3,1\n2024-01-02,2,2\n");
    let state = "format = 1\n\n[parameters]\nlast = \"2024-01-03\"\nloaded = \"2\"\n";
    assert_eq!(folder.read("test.flumen.state"), state);

    assert_eq!(folder.flumen(&["run", PACKAGE, "--report", "test.flumen.state"]).code, 1);
    folder.write("in.csv", "day,x\n2024-01-03,2\n2024-01-04,0\n");
    folder.failure();
    assert_eq!(folder.read("test.flumen.state"), state);
    folder.write("in.csv", "day,x\n2024-01-03,2\n2024-01-04,6\n");
    assert_mentions(
        &shown(&folder.run().messages),
        &["@last starts as 2024-01-03", "next run starts with @last = 2024-01-04"],
    );
    assert_eq!(folder.read("out.csv"), "day,x,id\n2024-01-04,1,3\n");
    folder.run();
    assert_eq!(folder.read("out.csv"), "day,x,id\n");
    assert_eq!(folder.flumen(&["run", PACKAGE, "--set", "last=2024-01-03"]).code, 0);
    assert_eq!(folder.read("out.csv"), "day,x,id\n2024-01-04,1,4\n");
}

#[test]
fn a_kept_parameter_takes_no_failed_value_and_no_lost_update() {
    let setter = listed("m = SETMAXVARIABLE((@p), COALESCE(TO_INTEGER(t), 999))");
    let folder = Folder::with(&[
        "[parameters]\np = 0\n".into(),
        table("rows", "t\n1\nbad"),
        node("out", "derived_column", &format!("input = 'rows'; on_error = 'ignore'; columns = {setter}")),
    ]);
    let overtaken = folder.plan();
    folder.run();
    assert_mentions(&folder.read("test.flumen.state"), &["p = \"1\""]);
    assert_mentions(
        &shown(&flumen::engine::run(&overtaken, &Default::default()).messages),
        &["changed during this run"],
    );
}

#[test]
fn state_that_cannot_be_trusted_stops_the_run() {
    let folder = incremental_load().file("in.csv", "day,x\n2024-01-03,2\n");
    for (state, reason) in [
        ("", "format = 1"),
        ("format = 2", "newer Flumen"),
        ("format = 1\n[parameters]\nlast = 'x'", "not a valid date"),
    ] {
        folder.write("test.flumen.state", state);
        assert_mentions(&folder.failure(), &["test.flumen.state", reason]);
    }
    folder.write("test.flumen.state", "format = 1\n[parameters]\nold = '7'\n");
    assert_mentions(&shown(&folder.run().messages), &["\"old\", which nothing sets now"]);
    assert_mentions(&folder.read("test.flumen.state"), &["old = '7'", "loaded = \"1\""]);
    folder.write(PACKAGE, folder.read(PACKAGE).replace("6 / x", "SETCOUNTVARIABLE(@loaded)"));
    assert_mentions(&folder.problems(), &["only one place"]);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn frames_match_a_plain_loop(
        rows in prop::collection::vec((0..3_u8, 0..4_u8, prop::option::of(-9..9_i64)), 1..25),
        start in prop::option::of(-4..3_i64),
        length in prop::option::of(0..4_i64),
    ) {
        let end = length.map(|length| start.unwrap_or(-2) + length);
        let text = |value: Option<i64>| value.map(|value| value.to_string()).unwrap_or_default();
        let line = |(k, t, x): &(u8, u8, Option<i64>)| format!("{k},{t},{}", text(*x));
        let mut wanted = vec!["k,t,x,s,n,low,first,lead,running".to_owned()];
        for (at, row) in rows.iter().enumerate() {
            let mut partition: Vec<usize> = (0..rows.len()).filter(|other| rows[*other].0 == row.0).collect();
            partition.sort_by_key(|other| rows[*other].1);
            let place = partition.iter().position(|other| *other == at).unwrap() as i64;
            let within = |start: Option<i64>, end: Option<i64>| -> Vec<i64> {
                let is_in = |offset: i64| start.is_none_or(|start| start <= offset) && end.is_none_or(|end| offset <= end);
                partition.iter().zip(0..).filter(|(_, other)| is_in(other - place)).filter_map(|(other, _)| rows[*other].2).collect()
            };
            let frame = within(start, end);
            let results = [
                frame.iter().copied().reduce(|a, b| a + b),
                Some(frame.len() as i64),
                frame.iter().copied().min(),
                frame.first().copied(),
                within(Some(2), Some(2)).pop(),
                Some(within(None, Some(0)).iter().sum()),
            ];
            wanted.push(format!("{},{}", line(row), results.map(text).join(",")));
        }
        let frame: String = [("start", start), ("end", end)].iter().filter_map(|(side, at)| Some(format!("; frame_{side} = {}", (*at)?))).collect();
        let folder = carry(
            &format!("k,t,x\n{}", rows.iter().map(line).collect::<Vec<_>>().join("\n")),
            "total = total + COALESCE(x, 0)",
            "s = SUM(x)\nn = COUNT(x)\nlow = MIN(x)\nfirst = FIRST(x)\nlead = LEAD(x, 2)\nrunning = total",
            &format!("partition_by = ['k']; order_by = ['t']{frame}"),
        );
        prop_assert_eq!(folder.rows("out"), wanted.join("\n"));
    }
}

#[test]
fn a_variance_sees_small_differences_between_large_numbers() {
    let columns = "columns = [{ name = 'x', expression = 'VARIANCE(x)' }]";
    let rows = table("rows", "x\n1700000000000000001\n1700000000000000002\n1700000000000000003");
    let folder = Folder::with(&[rows, node("it", "derived_column", &format!("input = 'rows'; {columns}"))]);
    assert_eq!(folder.rows("it"), "x\n1\n1\n1");
}
