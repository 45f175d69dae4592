//! The kinds that start a program. Their other settings have cases in `properties/programs.txt`.

use flumen::engine::{Control, Session};

use crate::support::*;

fn shell(kind: &str, command: &str, settings: &str) -> String {
    node("it", kind, &format!("program = 'sh'; arguments = ['-c', \0]; {settings}"))
        .replace('\0', &serde_json::json!(command).to_string())
}

fn with_result(step: String) -> Folder {
    Folder::with(&[step, node("result", "write_csv", "input = 'it'; path = 'result.csv'")])
}

#[test]
fn arguments_reach_the_program_as_they_stand() {
    let arguments = r#"['%s|', 'a b', '$HOME;`ls`', '*', '"', '', 'stored']"#;
    let settings = format!(
        "program = 'printf'; arguments = {arguments}; expressions = {{ 'arguments[6]' = '\"com\" + \"puted\"' }}"
    );
    let folder = with_result(node("it", "run_program", &settings));
    folder.run();
    assert_eq!(
        folder.read("result.csv"),
        "exit_code,output,error_output\n0,\"a b|$HOME;`ls`|*|\"\"||computed|\",\"\"\n"
    );
}

#[test]
fn only_a_run_starts_a_step_and_only_trust_a_source() {
    let (step, source) = (
        Folder::with(&[shell("run_program", "touch ran", "")]),
        Folder::with(&[shell("read_program", "touch ran", "")]),
    );
    assert_eq!([step.problems(), source.problems()], [""; 2]);
    assert_mentions(&step.said("it"), &["only a run starts the program"]);
    assert_mentions(
        &source.preview_in(&Session::default(), "it", None, &Control::default()).err().unwrap(),
        &["once you trust"],
    );
    assert_eq!([step.names(), source.names()], [[PACKAGE]; 2]);
    step.run();
    assert!(step.path("ran").exists());
}

#[test]
fn a_program_that_is_missing_or_would_need_a_shell_is_found_by_the_check() {
    let problems = |settings: &str| Folder::with(&[node("it", "run_program", settings)]).problems();
    assert_mentions(&problems("program = 'no-such-tool'"), &["warning", "Install it", "./no-such-tool"]);
    assert_mentions(&problems("program = 'ls -l'"), &["go in arguments"]);
    assert_mentions(
        &problems("program = './load.BAT'; arguments = ['ok', 'a & b']"),
        &["arguments[1]", "the sign '&'"],
    );
}

#[test]
fn a_secret_reaches_the_program_and_no_message() {
    let environment = "environment = [{ name = 'TOKEN', secret_env = 'SHOP_TOKEN' }]";
    for ending in ["exit 0", "exit 1"] {
        let folder = Folder::with(&[shell(
            "run_program",
            &format!("echo \"out $TOKEN\"; echo \"err $TOKEN\" >&2; {ending}"),
            environment,
        )]);
        assert_mentions(&folder.problems(), &["Set the environment variable SHOP_TOKEN"]);
        let run = folder
            .command(&["run", PACKAGE, "--report", "report.json"])
            .env("SHOP_TOKEN", "hunter2-xyz")
            .output()
            .unwrap();
        let said = String::from_utf8(run.stderr).unwrap() + &*folder.read("report.json");
        assert!(said.contains("err ***") && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_file_of_this_run_reaches_a_source_only_as_its_input() {
    let target = [table("rows", "n\n1"), node("file", "write_csv", "input = 'rows'; path = 'out.csv'")].concat();
    let fed = node("it", "read_program", "program = 'cat'; input_file = 'out.csv'; after = ['file']");
    assert_eq!(Folder::with(&[target.clone(), fed]).rows("it"), "n\n1");
    let named = node("it", "read_program", "program = 'echo'; arguments = ['out.csv']; after = ['file']");
    assert_mentions(
        &shown(&Folder::with(&[target, named]).run().messages),
        &["does not see what this run has written to out.csv"],
    );
}

#[test]
fn much_output_an_unread_input_and_a_process_left_behind_block_nothing() {
    let command = "seq 200000; seq 200000 >&2; sleep 20 &";
    let folder = Folder::with(&[shell("run_program", command, "input_file = 'big'; timeout = 15")])
        .file("big", vec![b'x'; 1 << 20]);
    assert_mentions(&shown(&folder.run().messages), &["The last was: 200000"]);
}

#[test]
fn a_source_that_fails_gives_no_rows() {
    let folder = with_result(shell("read_program", "echo a,b; echo 1,2; echo 'disk full' >&2; exit 2", ""));
    assert_mentions(&folder.failure(), &["exit code 2", "disk full"]);
    assert!(!folder.path("result.csv").exists());
}

#[test]
fn lines_stay_as_they_are_and_no_output_is_no_rows() {
    let lines = |command: &str| Folder::with(&[shell("read_program", command, "format = 'lines'")]).rows("it");
    assert_eq!(lines(r#"printf '\357\273\277 007\r\n\r\n"a,b\n12'"#), "line\n 007\n\n\"\"\"a,b\"\n12");
    assert_eq!(lines("true"), "line");
    for format in ["csv", "json"] {
        assert_eq!(
            Folder::with(&[shell(
                "read_program",
                "true",
                &format!("format = '{format}'; types = {{ n = 'integer' }}")
            )])
            .rows("it"),
            "n"
        );
    }
}
