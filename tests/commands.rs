//! The command line: what goes to which stream, and the exit codes.

use serde_json::{Value, json};

use crate::support::*;

fn sales() -> Folder {
    Folder::with(&[
        "[parameters]\nleast = 2\nrate = 0.10\nfolder = 'out'\n".to_owned(),
        table("sales", "day,amount\n2024-01-31,1\n2024-02-01,2\n2024-02-02,"),
        node("large", "filter", "input = 'sales'; condition = 'amount >= @least'"),
        node(
            "taxed",
            "derived_column",
            "input = 'large'; columns = [{ name = 'tax', expression = 'amount * @[User::rate]' }]",
        ),
        node("out", "write_csv", "input = 'taxed'; expressions = { path = '@[$Package::folder] + \"/tax.csv\"' }"),
    ])
}

#[test]
fn run_takes_parameters_and_reports_every_wire() {
    let folder = sales();
    let outcome = folder.flumen(&[
        "run",
        PACKAGE,
        "--set",
        "least=1",
        "--set",
        "rate=0.125",
        "--set",
        "folder=a=b",
        "--report",
        "r.json",
    ]);
    assert_eq!((outcome.code, outcome.out.as_str()), (0, ""), "{}", outcome.err);
    assert_mentions(&outcome.err, &["large.rejected", "written to a=b/tax.csv", "NULL for 1 row"]);
    assert_eq!(folder.read("a=b/tax.csv"), "day,amount,tax\n2024-01-31,1,0.125\n2024-02-01,2,0.250\n");
    let report: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    assert_eq!(report["status"], "succeeded");
    assert_eq!(report["nodes"][1]["rows_in"], 3);
    assert_eq!(report["nodes"][1]["outputs"][1], json!({ "port": "large.rejected", "rows": 1, "connected": false }));
    assert_eq!(report["files"], json!([{ "node": "out", "path": "a=b/tax.csv", "rows": 2 }]));
}

#[test]
fn a_wrong_parameter_fails_with_a_report() {
    let folder = sales();
    for (setting, words) in
        [("laest=1", ["laest", "\"least\"?"]), ("least=1.5", ["least", "1.5"]), ("rate=high", ["rate", "high"])]
    {
        let outcome = folder.flumen(&["run", PACKAGE, "--set", setting, "--report", "r.json"]);
        assert_eq!(outcome.code, 1);
        assert_mentions(&outcome.err, &words);
        assert_mentions(&folder.read("r.json"), &["\"failed\"", words[0]]);
    }
    assert_eq!(folder.names(), ["r.json", PACKAGE]);
}

#[test]
fn a_report_that_cannot_be_written_stops_the_run_first() {
    let folder = sales();
    for report in [".", PACKAGE, "out/tax.csv"] {
        assert_eq!(folder.flumen(&["run", PACKAGE, "--report", report]).code, 1);
    }
    assert_eq!(folder.names(), [PACKAGE]);
    assert!(folder.read(PACKAGE).starts_with("format"));
}

#[test]
fn wrong_usage_exits_with_two() {
    for arguments in [
        &["run"][..],
        &["run", PACKAGE, "--set", "least"],
        &["preview", PACKAGE],
        &["preview", "a.csv", "--all", "--rows", "1"],
    ] {
        assert_eq!(sales().flumen(arguments).code, 2, "{arguments:?}");
    }
}

#[test]
fn preview_prints_each_format() {
    let folder =
        sales().file("a [1].csv", "n,when,say\n12345678901234567890.10,2024-01-31 13:05:09,\"a\"\"b\"\n,,\"\"\n");
    let print = |format| folder.flumen(&["preview", "a [1].csv", "--format", format]).out;
    assert_eq!(print("csv"), folder.read("a [1].csv"));
    assert_mentions(
        &print("json"),
        &[
            r#"{"n": 12345678901234567890.10, "when": "2024-01-31T13:05:09", "say": "a\"b"}"#,
            r#"{"n": null, "when": null, "say": ""}"#,
        ],
    );
    assert_mentions(&print("table"), &["decimal(22,2)", "NULL", "\"\""]);
    let first = folder.flumen(&["preview", PACKAGE, "sales", "--rows", "1", "--format", "csv"]);
    assert_eq!(first.out, "day,amount\n2024-01-31,1\n");
    assert_mentions(&first.err, &["1 of 3 rows"]);
    assert_mentions(&folder.flumen(&["preview", PACKAGE, "large.rejcted"]).err, &["\"rejected\"?"]);
}

#[test]
fn eval_prints_values_warns_of_cuts_and_points_at_errors() {
    let eval = |arguments: &[&str]| Folder::new().flumen(&[&["eval"], arguments].concat());
    assert_eq!(eval(&["-7 / 2"]).out, "-3.5\n");
    assert_eq!(eval(&["--dialect", "ssis", "-7 / 2"]).out, "-3\n");
    assert_eq!(eval(&["NULL + 1"]).out, "NULL\n");
    let cut = eval(&["(DT_WSTR,2)\"abc\""]);
    assert_eq!((cut.code, cut.out.as_str()), (0, "ab\n"));
    assert_mentions(&cut.err, &["warning", "too long"]);
    let wrong = eval(&["1 + LENN(\"a\")"]);
    assert_eq!((wrong.code, wrong.out.as_str()), (1, ""));
    assert_mentions(&wrong.err, &["Did you mean LEN?", "\n          ^^^^"]);
}

#[test]
fn nodes_describes_the_catalogue() {
    let folder = Folder::new();
    let kinds: Vec<Value> = serde_json::from_str(&folder.flumen(&["nodes", "--json"]).out).unwrap();
    let sort = kinds.iter().find(|kind| kind["kind"] == "sort").unwrap();
    assert_eq!(sort["aliases"], json!(["Sort", "Sorter"]));
    assert!(sort["properties"].as_array().unwrap().iter().any(|property| property["name"] == "by.descending"));
    assert_eq!(sort["not_needed"][0]["vendor_name"], "MaximumThreads");
    assert_mentions(&folder.flumen(&["nodes", "merge join"]).out, &["`join`", "TreatNullsAsEqual", "Example"]);
    assert_mentions(&folder.flumen(&["nodes", "srot"]).err, &["\"sort\"?"]);
}

#[test]
fn an_unreadable_package_is_named() {
    let folder = Folder::new()
        .file("broken.flumen", "format = 1\n\nname = \"open")
        .file("later.flumen", "format = 2")
        .file("none.flumen", "");
    for (file, words) in [
        ("gone.flumen", ["gone.flumen", "no such file"]),
        ("broken.flumen", ["broken.flumen:3", "TOML"]),
        ("later.flumen", ["format 2", "newer"]),
        ("none.flumen", ["none.flumen:1", "format = 1"]),
    ] {
        let outcome = folder.flumen(&["check", file]);
        assert_eq!(outcome.code, 1);
        assert_mentions(&outcome.err, &words);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_the_message_names_the_run_command() {
    let outcome = Folder::new().flumen(&[]);
    assert_eq!(outcome.code, 1);
    assert_mentions(&outcome.err, &["flumen run"]);
}
