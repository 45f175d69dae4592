//! `flumen lineage`, and `flumen export --to html`.

use serde_json::{Value as Json, json};

use super::derived;
use crate::support::*;

fn package() -> Folder {
    Folder::with(&[
        "[parameters]\nfile = 'in.csv'\n".into(),
        node("in", "read_csv", "expressions = { path = '@file' }"),
        derived("x", "in", &[("net.eur", "count * price")]),
        node("big", "filter", "input = 'x'; condition = 'count > 1'"),
        node("out", "write_csv", "input = 'big'; path = 'out.csv'; fields = ['net.eur', 'count']"),
    ])
    .file("in.csv", "count,price\n1,2\n")
    .file("other.csv", "count,price,more\n1,2,3\n")
}

#[test]
fn it_lists_the_columns_of_each_target() {
    let outcome = package().flumen(&["lineage", PACKAGE]);
    let expected = "\
out → out.csv
  net.eur  computed from  in.count, in.price
  count    copied from    in.count
  (rows)   filtered by    in.count
           set up by      @file
";
    assert_eq!((outcome.code, &*outcome.out, &*outcome.err), (0, expected, ""));
}

#[test]
fn it_follows_a_column_both_ways() {
    let expected = "\
x.count  integer

Comes from
  x.count   copied from  in.count
  in.count               read by Read CSV

Its rows are decided in
  in  set up by  @file

Feeds
  big.count  copied from  x.count
  out.count  copied from  big.count

Decides rows in
  big  filtered by  x.count

Is written as
  out.count
";
    assert_eq!(package().flumen(&["lineage", PACKAGE, "x.count"]).out, expected);
}

#[test]
fn it_breaks_long_lists_and_names_the_file() {
    let names: Vec<String> = (10..16).map(|month| format!("month_{month}")).collect();
    let parts = [node("in", "read_csv", "path = 'in.csv'"), derived("x", "in", &[("sum", &names.join(" + "))])];
    let folder = Folder::with(&parts).file("in.csv", names.join(",") + "\n1,2,3,4,5,6\n");
    let list = "in.month_10, in.month_11, in.month_12, in.month_13, in.month_14,\n";
    assert_mentions(&folder.flumen(&["lineage", PACKAGE, "x.sum"]).out, &[list, "read by Read CSV from in.csv"]);
}

#[test]
fn it_takes_outputs_dots_parameters_and_json() {
    let folder = package();
    let answer = |more: &[&str]| -> Json {
        serde_json::from_str(&folder.flumen(&[&["lineage", PACKAGE], more].concat()).out).unwrap()
    };
    let trace = answer(&["big.rejected.net.eur", "--json"]);
    assert_eq!((&trace["output"], &trace["name"]), (&json!("rejected"), &json!("net.eur")));
    let first = json!({ "how": "computed", "label": "in.count", "what": "column", "node": "in", "output": null, "name": "count" });
    assert_eq!(trace["origins"][0], first);
    assert_eq!(answer(&["x.net.eur", "--format", "json"])["targets"][0]["label"], "out.net.eur");
    assert_eq!(answer(&["@file", "--json"])["decides_rows"][0]["at"], "in");
    assert_eq!(answer(&["x", "--json", "--set", "file=other.csv"])[0]["columns"][2]["name"], "more");
}

#[test]
fn it_says_what_there_is_instead() {
    for (arguments, words) in [
        (["bug.count"], "There is no node \"bug\". Did you mean \"big\"?"),
        (["x.prize"], "x has no column \"prize\". Did you mean \"price\"?"),
        (["@fil"], "There is no parameter \"@fil\"."),
        (["--set=nothing=1"], "nothing"),
    ] {
        let outcome = package().flumen(&[&["lineage", PACKAGE], &arguments[..]].concat());
        assert_eq!((outcome.code, &*outcome.out), (1, ""));
        assert_mentions(&outcome.err, &[words]);
    }
}

#[test]
fn it_goes_on_without_the_file() {
    let outcome = package().flumen(&["lineage", PACKAGE, "--set", "file=missing.csv"]);
    assert_eq!(outcome.code, 0);
    assert_mentions(&outcome.out, &["net.eur  computed from  in.count, in.price"]);
    assert_mentions(&outcome.err, &["See flumen check."]);
}

#[test]
fn export_prints_the_page() {
    let export = |more: &[&str]| package().flumen(&[&["export", PACKAGE, "--to", "html"], more].concat());
    let outcome = export(&[]);
    assert_eq!((outcome.code, &*outcome.err), (0, ""));
    assert!(outcome.out.starts_with("<!doctype html>") && outcome.out.ends_with("</html>\n"));
    assert_mentions(&outcome.out, &["<svg", "count * price", ">out.net.eur<"]);
    assert_mentions(&export(&["--set", "file=other.csv"]).out, &[">in.more<"]);
    let outcome = export(&["--set", "file=missing.csv"]);
    assert_eq!(outcome.code, 0);
    assert_mentions(&outcome.err, &["See flumen check."]);
    let outcome = export(&["--set", "nothing=1"]);
    assert_eq!((outcome.code, &*outcome.out), (1, ""));
}

#[cfg(unix)]
#[test]
fn it_starts_no_program_and_makes_no_file() {
    let folder = Folder::with(&[
        "[connections.db]\npath = 'new.db'\n".into(),
        node("runs", "run_program", "program = 'touch'; arguments = ['ran']"),
        node("reads", "read_program", "program = 'touch'; arguments = ['read']"),
        node("sql", "execute_sql", "connection = 'db'; statement = 'create table t (a)'"),
        node("out", "write_csv", "input = 'reads'; path = 'out.csv'"),
    ]);
    assert_mentions(&folder.flumen(&["lineage", PACKAGE]).out, &["reads.*"]);
    assert_mentions(&folder.flumen(&["export", PACKAGE, "--to", "html"]).out, &["reads.*"]);
    assert_eq!(folder.names(), [PACKAGE]);
}
