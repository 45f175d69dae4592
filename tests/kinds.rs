//! What each kind's settings do, beyond its example.

use crate::support::*;

fn on(rows: &str, kind: &str, settings: &str) -> Folder {
    Folder::with(&[table("rows", rows), node("it", kind, &format!("input = 'rows'; {settings}"))])
}

fn lookup(settings: &str) -> Folder {
    let reference = table("prices", "code,price,line\nA,1.00,x\nB,2.00,x\nA,1.00,x\nB,2.50,x\n,9.00,x");
    let settings =
        format!("input = 'rows'; reference = 'prices'; on = [{{ left = 'sku', right = 'code' }}]; {settings}");
    Folder::with(&[table("rows", "line,sku\n1,A\n2,Z\n3,B\n4,"), reference, node("it", "lookup", &settings)])
}

#[test]
fn select_drops_and_swaps() {
    assert_eq!(on("a,b,c\n1,2,3", "select", "drop = ['c']; rename = { a = 'b', b = 'a' }").rows("it"), "b,a\n1,2");
    assert_mentions(&on("a,b\n1,2", "select", "rename = { a = 'b' }").problems(), &["Two columns"]);
    assert_mentions(&on("a,b\n1,2", "select", "keep = ['b']; rename = { a = 'c' }").problems(), &["not kept"]);
    assert_mentions(&on("a\n1", "select", "drop = ['a']").problems(), &["No column is left"]);
}

#[test]
fn derived_columns_follow_their_dialect() {
    let columns = "input = 'rows'; columns = [{ name = 'a', expression = 'a * 0.5' }, { name = 'b', expression = 'a', type = 'decimal(5,2)' }]";
    let rows = |header: &str| {
        Folder::with(&[header.to_owned(), table("rows", "a\n7"), node("it", "derived_column", columns)]).rows("it")
    };
    assert_eq!(rows(""), "a,b\n3.5,3.50");
    assert_eq!(rows("dialect = 'ssis'\n"), "a,b\n4,7.00");
    let own = "columns = [{ name = 'p', expression = '1 / a', on_error = 'ignore' }, { name = 'q', expression = '1 / (a - 1)' }]; on_error = 'redirect'";
    assert_eq!(on("a\n0\n1", "derived_column", own).rows("it"), "a,p,q\n0,,-1");
}

#[test]
fn a_split_asks_later_conditions_only_of_rows_that_are_left() {
    let outputs = "outputs = [{ name = 'zero', condition = 'n == 0' }, { name = 'small', condition = '10 / n > 1' }]";
    let split = on("n\n0\n5\n20\n", "conditional_split", outputs);
    assert_eq!(["it.zero", "it.small", "it.default"].map(|port| split.rows(port)), ["n\n0", "n\n5", "n\n20\n"]);
    assert_mentions(&split.preview("it").unwrap_err(), &["no main output", "it.zero"]);
    assert_mentions(
        &on("n\n0", "conditional_split", &format!("{outputs}; all_matches = true")).failure(),
        &["division by zero"],
    );
    let ssis = [
        "dialect = 'ssis'\n".to_owned(),
        table("rows", "n\n1\n"),
        node("it", "conditional_split", &format!("input = 'rows'; {outputs}")),
    ];
    assert_mentions(&Folder::with(&ssis).failure(), &["Row 2", "the condition is NULL"]);
    assert_mentions(
        &on("n\n0", "conditional_split", "outputs = [{ name = 'default', condition = 'TRUE' }]").problems(),
        &["Another output"],
    );
}

#[test]
fn sort_flags_decide_order_and_sameness() {
    let sort = |key: &str, rest: &str| {
        on("n,s\n1,b\n2,B\n3,\n4, b\n5,a", "sort", &format!("by = [{{ column = 's', {key} }}]; {rest}"))
    };
    let order = |folder: &Folder, port| folder.rows(port).lines().skip(1).map(|line| &line[..1]).collect::<String>();
    assert_eq!(order(&sort("ordinal = false", ""), "it"), "34512");
    assert_eq!(order(&sort("ordinal = true", ""), "it"), "34251");
    assert_eq!(order(&sort("descending = true, ignore_case = true, trim = true", ""), "it"), "12453");
    let distinct = sort("ignore_case = true", "remove_duplicates = true");
    assert_eq!([order(&distinct, "it"), order(&distinct, "it.duplicates")], ["3451", "2"]);
}

#[test]
fn a_lookup_follows_its_policies() {
    assert_mentions(&lookup("").failure(), &["Row 3", "2 reference rows", "sku = \"B\"", "multiple_matches"]);
    assert_eq!(
        lookup("multiple_matches = 'first'").rows("it"),
        "line,sku,price,line_2\n1,A,1.00,x\n2,Z,,\n3,B,2.00,x\n4,,,"
    );
    let named = "columns = [{ column = 'price', name = 'p' }]";
    assert_eq!(
        lookup(&format!("{named}; multiple_matches = 'last'; nulls_equal = true")).rows("it"),
        "line,sku,p\n1,A,1.00\n2,Z,\n3,B,2.50\n4,,9.00"
    );
    assert_eq!(lookup(&format!("{named}; on_error = 'ignore'")).rows("it"), "line,sku,p\n1,A,1.00\n2,Z,\n3,B,\n4,,");
    assert_mentions(&lookup("multiple_matches = 'all'; no_match = 'error'").failure(), &["Row 2:", "sku = \"Z\""]);
    let strict = lookup("columns = []; no_match = 'error'; on_error = 'redirect'");
    assert_eq!(strict.rows("it"), "line,sku\n1,A\n3,B");
    assert_mentions(&strict.rows("it.errors"), &["2,Z,-1071607778,,no reference row matches"]);
    assert_mentions(&shown(&lookup("multiple_matches = 'all'").run().messages), &["2 rows had no match"]);
}

#[test]
fn keys_match_by_value_across_types() {
    for (left, right, flags, matched) in [
        ("1\n2", "1.0\n2.5", "", "1"),
        ("0.1\n9007199254740993", "1.0e-1\n9.007199254740992e15", "", "0.1"),
        ("2024-01-31\n2024-02-01", "2024-01-31 00:00:00\n2024-02-01 00:00:01", "", "2024-01-31"),
        ("2024-01-31 10:00:00+01:00", "2024-01-31 09:00:00Z", "", "2024-01-31 10:00:00+01:00"),
        ("Straße\nx", " STRASSE\ny", ", ignore_case = true, trim = true", "Straße"),
    ] {
        let join = node("it", "join", &format!("left = 'l'; right = 'r'; on = [{{ left = 'k', right = 'k'{flags} }}]"));
        assert_eq!(
            Folder::with(&[table("l", &format!("k\n{left}")), table("r", &format!("k\n{right}")), join]).rows("it"),
            format!("k\n{matched}")
        );
    }
}

#[test]
fn a_joined_key_that_fits_no_common_type_fails_the_run() {
    let join = |right: &str| {
        Folder::with(&[
            table("l", "k\n1.5e0"),
            table("r", right),
            node("it", "join", "left = 'l'; right = 'r'; on = ['k']; how = 'full'"),
        ])
    };
    assert_eq!(join("k\n2").rows("it"), "k\n1.5\n2");
    assert_mentions(&join("k\n9007199254740993").failure(), &["9007199254740993", "float"]);
}

#[test]
fn a_split_can_have_a_thousand_outputs() {
    let outputs: Vec<String> = (0..1000).map(|n| format!("{{ name = 'is_{n}', condition = 'n == {n}' }}")).collect();
    let report = on("n\n999", "conditional_split", &format!("outputs = [{}]", outputs.join(","))).run();
    assert_eq!((report.rows("it.is_999"), report.rows("it.default")), (Some(1), Some(0)));
}

#[test]
fn a_union_widens_without_changing_a_value() {
    let union = |a: &str, b: &str| {
        Folder::with(&[table("a", a), table("b", b), node("it", "union_all", "inputs = ['a', 'b']")])
    };
    let mixed = union("zip,ok\n12345,true", "zip,ok\n01234,maybe");
    assert_eq!(mixed.rows("it"), "zip,ok\n12345,true\n01234,maybe");
    assert_mentions(&mixed.problems(), &["warning", "\"zip\" is integer in one input and text in another"]);
    assert_mentions(&union("n\n9007199254740993", "n\n1.5e3").failure(), &["9007199254740993", "float"]);
}

#[test]
fn aggregates_are_exact_for_every_type() {
    let of = |values: &str, operation: &str| {
        let rows = format!("g,x\n1,{}\n1,", values.replace('|', "\n1,"));
        let result = |group: &str| {
            let folder =
                on(&rows, "aggregate", &format!("{group}; columns = [{{ operation = '{operation}', column = 'x' }}]"));
            folder.preview("it").map(|preview| csv(&preview.table).rsplit(['\n', ',']).next().unwrap().to_owned())
        };
        assert_eq!(result("").ok(), result("group_by = ['g']").ok(), "{values} {operation}");
        result("").unwrap_or_else(|error| error)
    };
    assert_eq!(of("9223372036854775807|9223372036854775807", "sum"), "18446744073709551614");
    let huge = "9999999999999999999999999999999999999.9";
    assert_eq!(of(&format!("{huge}|{huge}|-{huge}"), "sum"), huge);
    assert_mentions(&of(&[huge; 4].join("|"), "sum"), &["does not fit"]);
    assert_eq!(of("1|1|2", "average"), "1.333333333333333333");
    assert_eq!(of("1e+20|1.5e0|-1e+20", "sum"), "1.5");
    assert_eq!(of("1.0e0|2", "average"), "1.5");
    assert_eq!([of("", "sum"), of("", "count"), of("", "count_distinct"), of("", "maximum")], ["", "0", "0", ""]);
    assert_eq!([of("b|Zoe|émile|Ana", "minimum"), of("b|Zoe|émile|Ana", "maximum")], ["Ana", "Zoe"]);
    assert_eq!(
        [of("true|false", "minimum"), of("10:00:00|09:00:00", "minimum"), of("1.5|-2.5", "minimum")],
        ["false", "09:00:00", "-2.5"]
    );
    let instants = "2024-01-31 10:00:00+01:00|2024-01-31 09:00:00Z|2024-01-31 09:30:00+00:00";
    assert_eq!([of(instants, "count_distinct"), of(instants, "maximum")], ["2", "2024-01-31 09:30:00+00:00"]);
    assert_mentions(&of("a", "sum"), &["needs numbers"]);
}

#[test]
fn groups_keep_their_first_spelling_and_no_rows_make_one_total() {
    let count = "columns = [{ operation = 'count_all' }]";
    assert_eq!(
        on(
            "s\nOslo\nLima\n OSLO",
            "aggregate",
            &format!("group_by = [{{ column = 's', ignore_case = true, trim = true }}]; {count}")
        )
        .rows("it"),
        "s,count\nOslo,2\nLima,1"
    );
    assert_eq!(on("s", "aggregate", count).rows("it"), "count\n0");
    assert_eq!(on("s\nb\na\nb", "aggregate", "group_by = ['s']").rows("it"), "s\nb\na");
}

#[test]
fn write_csv_spells_the_file_as_told() {
    let written = |settings: &str| {
        let folder = on("n,s\n1.5,a\n2.5,", "write_csv", &format!("path = 'out.csv'; {settings}"));
        folder.run();
        folder.read("out.csv")
    };
    assert_eq!(written("header = false; delimiter = '.'"), "\"1.5\".a\n\"2.5\".\n");
    assert_eq!(
        written("line_end = 'crlf'; quote_text = true; byte_order_mark = true"),
        "\u{feff}\"n\",\"s\"\r\n1.5,\"a\"\r\n2.5,\r\n"
    );
}

#[test]
fn text_that_a_spreadsheet_would_run_is_reported_or_escaped() {
    let rows = "s,n\n=1+1,-1\n+4915,-2\n-cmd|x,-3";
    let (plain, escaped) =
        (on(rows, "write_csv", "path = 'o.csv'"), on(rows, "write_csv", "path = 'o.csv'; escape_formulas = true"));
    assert_mentions(&shown(&plain.run().messages), &["2 values could run as a formula"]);
    assert_mentions(&shown(&escaped.run().messages), &["2 values got an apostrophe"]);
    assert_eq!(plain.read("o.csv"), format!("{rows}\n"));
    assert_eq!(escaped.read("o.csv"), "s,n\n'=1+1,-1\n+4915,-2\n'-cmd|x,-3\n");
}

#[test]
fn a_table_reads_dates_in_the_order_given() {
    assert_eq!(Folder::with(&[table("it", "day\n03/04/2024") + "date_order = 'mdy'\n"]).rows("it"), "day\n2024-03-04");
}
