//! A folder to work in, and short ways to check, preview and run the package in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flumen::diagnostic::Diagnostic;
use flumen::engine::{self, Control, Plan, Preview, PreviewRequest, Report, Session, Status};
use flumen::formats::csv::Writer;
use flumen::package::{Document, Port};
use flumen::values::Table;
use proptest::test_runner::{Config, RngSeed};

pub use crate::samples::*;

pub const PACKAGE: &str = "test.flumen";
pub const PROGRAM: &str = env!("CARGO_BIN_EXE_flumen");

/// Their examples start an interpreter, which no machine need have. `interpreters.rs` runs those.
pub const NEED_PROGRAMS: [&str; 4] = ["python", "java", "run_program", "read_program"];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A `table` node.
pub fn table(name: &str, rows: &str) -> String {
    format!("[nodes.{name}]\nkind = 'table'\ndata = '''\n{rows}\n'''\n")
}

/// A node with its settings on one line, parted by semicolons.
pub fn node(name: &str, kind: &str, settings: &str) -> String {
    format!("[nodes.{name}]\nkind = '{kind}'\n{}\n", settings.replace("; ", "\n"))
}

pub fn csv(table: &Table) -> String {
    let text = Writer::default().header(&table.schema) + &*Writer::default().rows(table).unwrap();
    text.strip_suffix('\n').unwrap().to_owned()
}

pub fn shown(messages: &[Diagnostic]) -> String {
    messages.iter().map(|message| message.in_file(PACKAGE)).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "expected {word:?} in:\n{text}");
    }
}

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

#[derive(Clone)]
pub struct Folder(std::sync::Arc<tempfile::TempDir>);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap().into())
    }

    /// A folder with a package of these parts.
    pub fn with(parts: &[String]) -> Self {
        Self::new().file(PACKAGE, format!("format = 1\n{}", parts.concat()))
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn plan(&self) -> Plan {
        Plan::new(Document::load(&self.path(PACKAGE)).unwrap().package().clone(), self.path(PACKAGE), &[])
    }

    pub fn problems(&self) -> String {
        shown(&engine::check(&self.plan(), &Session::default()).problems)
    }

    pub fn preview_in(
        &self,
        session: &Session,
        port: &str,
        sample: Option<usize>,
        control: &Control,
    ) -> Result<Preview, String> {
        let (plan, request) = (
            self.plan(),
            PreviewRequest { port: Port::parse(port), sample, most_rows: usize::MAX, remember: sample.is_some() },
        );
        engine::preview(&plan, &engine::check(&plan, session), &request, session, control)
            .map_err(|errors| shown(&errors))
    }

    pub fn preview(&self, port: &str) -> Result<Preview, String> {
        self.preview_in(&Session::trusted(), port, None, &Control::default())
    }

    /// All rows at a port, as CSV.
    #[track_caller]
    pub fn rows(&self, port: &str) -> String {
        csv(&self.preview(port).unwrap().table)
    }

    /// All that a preview of the port says, whether or not it fails.
    pub fn said(&self, port: &str) -> String {
        self.preview(port).map_or_else(|errors| errors, |preview| shown(&preview.messages))
    }

    #[track_caller]
    pub fn types(&self, port: &str) -> String {
        self.preview(port)
            .unwrap()
            .table
            .schema
            .fields()
            .map(|field| field.kind.to_string())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn run(&self) -> Report {
        let report = engine::run(&self.plan(), &Control::default());
        assert_eq!(report.status, Status::Succeeded, "{}", shown(&report.messages));
        report
    }

    /// The messages of a run that must fail.
    #[track_caller]
    pub fn failure(&self) -> String {
        let report = engine::run(&self.plan(), &Control::default());
        assert_eq!(report.status, Status::Failed);
        shown(&report.messages)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env(flumen::paths::HOME_VARIABLE, env!("CARGO_TARGET_TMPDIR"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .stdin(Stdio::null());
        command
    }

    pub fn flumen(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { code: output.status.code().unwrap(), out, err }
    }
}

/// A package with one source, `in`, of the kind that the file's name calls for.
pub fn source_of(name: &str, settings: &str, content: impl AsRef<[u8]>) -> Folder {
    Folder::with(&[node(
        "in",
        flumen::nodes::reader_of(Path::new(name), name).0,
        &format!("path = '{name}'; {settings}"),
    )])
    .file(name, content)
}
