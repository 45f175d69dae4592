//! Python and Java nodes, with the real interpreters: `cargo test interpreters -- --ignored`.

use std::time::{Duration, Instant};

use flumen::cli::manual::example_port;
use flumen::engine::{self, Control, Status};

use crate::scripts::{every_type, scripted};
use crate::support::*;

fn python(rows: &str, row: &str, settings: &str) -> Folder {
    scripted("python", rows, &[("row", row)], settings)
}

fn java(rows: &str, row: &str, settings: &str) -> Folder {
    scripted("java", rows, &[("row", row)], settings)
}

#[test]
fn a_missing_interpreter_is_a_message_of_the_check() {
    assert_mentions(
        &python("n\n1", "pass", "interpreter = 'no-such-python'").problems(),
        &["warning", "Install Python 3.9", "set interpreter"],
    );
    let folder = java("n\n1", ";", "interpreter = 'jdk/bin/java'; class_path = ['lib.jar']");
    assert_mentions(&folder.problems(), &["Install a JDK 17", "JAVA_HOME", "There is no lib.jar"]);
    assert_mentions(&folder.failure(), &["error"]);
}

#[test]
#[ignore = "needs Python and a JDK"]
fn the_examples_give_their_rows() {
    for kind in NEED_PROGRAMS.map(|name| flumen::nodes::kind(name).unwrap()) {
        for example in kind.examples {
            let folder = Folder::new().file(PACKAGE, kind.example_package(example));
            assert_eq!(folder.problems(), "");
            example.gives.iter().for_each(|(output, rows)| assert_eq!(folder.rows(&example_port(output)), *rows));
            assert!(folder.run().rows("example") > Some(0));
        }
    }
}

#[test]
#[ignore = "needs Python and a JDK"]
fn every_type_crosses_unchanged() {
    let copies = [
        ("python", "emit(dict(row))", "active = true"),
        ("python", "pass", ""),
        (
            "java",
            "Row copy = new Row();\nfor (String name : row.names()) copy.set(name, row.get(name));\nemit(copy);",
            "active = true",
        ),
    ];
    for (kind, code, settings) in copies {
        let folder = scripted(kind, &every_type(), &[("row", code)], settings);
        assert_eq!(folder.rows("it"), folder.rows("rows"), "{kind}");
    }
    let types = python(&every_type(), "print(*(type(value).__name__ for value in row.values()))", "").said("it");
    assert_mentions(&types, &["int Decimal float bool str date time datetime datetime bytes dict"]);
}

#[test]
#[ignore = "needs Python and a JDK"]
fn what_a_script_prints_becomes_messages_and_spoils_nothing() {
    let code = "import os, pickle, sys\ndef f(): pass\npickle.dumps(f)\nsys.stdout.buffer.write(b'bytes')\nprint('\\x01end')\nos.write(1, b'\\x01end\\n')\nprint('to errors', file=sys.stderr)\nprint(sys.stdin.read() or 'no input', end='')";
    let other = "System.out.print(\"\\1end é\");\nSystem.err.println(\"to errors\");\nif (System.in.read() < 0) log(\"no input\");";
    for folder in [python("n\n1\n2", code, ""), java("n\n1\n2", other, "")] {
        let preview = folder.preview("it").unwrap();
        assert_eq!(csv(&preview.table), "n\n1\n2");
        assert_mentions(&shown(&preview.messages), &["end", "to errors", "no input"]);
    }
}

#[test]
#[ignore = "needs Python and a JDK"]
fn errors_show_the_line_of_the_users_script() {
    let integer = "columns = [{ name = 'v', type = 'integer' }]";
    let helper = [("start", "import json\ndef half(n):\n    return 1 / n"), ("row", "half(row['n'])")];
    let member = [("members", "long half(long n) {\n  return 1 / n;\n}"), ("row", "half(row.getLong(\"n\"));")];
    let cases = [
        (python("n\n1", "x = 1\nif x\n  pass", ""), "SyntaxError", "line 2 of \"row\""),
        (scripted("python", "n\n1\n0", &helper, ""), "Row 2: ZeroDivisionError", "line 3 of \"start\""),
        (python("n\n1", "\nrow['v'] = 2 ** 63\npass", integer), "out of range", "line 2 of \"row\""),
        (python("n\n1", "row['v'] = float('nan')", integer), "is not a number", "line 1 of \"row\""),
        (python("n\n1", "name = 'w'\nrow[name] = 1", ""), "no column \"w\"", "line 2 of \"row\""),
        (python("n\n1", "import os\nprint('bye')\nos._exit(3)", ""), "exit code 3", "It last said: bye"),
        (python("n\n1", "\nevaluate('1 / 0')", ""), "zero", "line 2 of \"row\""),
        (java("n\n1", "int a = 1;\nb = a;", ""), "cannot find symbol; symbol: variable b", "line 2 of \"row\""),
        (
            scripted("java", "n\n1", &[("imports", "\nimport no.Such;"), ("row", ";")], ""),
            "does not exist",
            "line 2 of \"imports\"",
        ),
        (scripted("java", "n\n1\n0", &member, ""), "Row 2: ArithmeticException", "line 2 of \"members\""),
        (java("n\n1", "\nrow.set(\"v\", 1.5);", integer), "not a whole number", "line 2 of \"row\""),
    ];
    cases.iter().for_each(|(folder, what, line)| assert_mentions(&folder.failure(), &[what, line]));
}

#[test]
#[ignore = "needs Python and a JDK"]
fn many_wide_rows_in_and_more_out_block_no_pipe() {
    let rows = node("rows", "number_range", "from = 1; to = 40000; name = 'n'");
    let settings = "active = true; columns = [{ name = 't', type = 'text' }]";
    let code = "import sys\nsys.stderr.write('x' * 50 + '\\n')\nfor _ in range(2):\n    emit({'t': 'y' * 200})";
    let other = "System.err.println(\"x\".repeat(50));\nfor (int i = 0; i < 2; i++) emit(new Row().set(\"t\", \"y\".repeat(200)));";
    for folder in [python(&rows, code, settings), java(&rows, other, settings)] {
        assert_eq!(folder.run().rows("it"), Some(80_000));
    }
}

#[test]
#[ignore = "needs Python"]
fn stop_ends_the_interpreter() {
    let folder = python("n\n1", "import time\nwhile True:\n    open('alive', 'w').close()\n    time.sleep(0.01)", "");
    let (control, started) = (Control::default(), Instant::now());
    std::thread::scope(|scope| {
        let run = scope.spawn(|| engine::run(&folder.plan(), &control).status);
        while !folder.path("alive").exists() && started.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(Duration::from_millis(20));
        }
        control.stop();
        assert_ne!(run.join().unwrap(), Status::Succeeded);
    });
    std::fs::remove_file(folder.path("alive")).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert!(!folder.path("alive").exists());
}

#[test]
#[ignore = "needs a JDK"]
fn java_finds_classes_on_its_class_path() {
    let folder = java("n\n1", "row.set(\"n\", shop.Rate.of());", "class_path = ['classes']");
    folder.write("Rate.java", "package shop; public class Rate { public static long of() { return 19; } }");
    assert!(
        std::process::Command::new("javac")
            .args(["-d", "classes", "Rate.java"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.rows("it"), "n\n19");
}
