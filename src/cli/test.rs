//! `flumen test`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{Messages, conclude, print, tables};
use crate::diagnostic::Diagnostic;
use crate::engine::testing::{self, Diff, Mismatch, Row, RowDiff, Verdict};
use crate::engine::{Control, Plan, Session};
use crate::package::Document;
use crate::spelling::suggest;
use crate::values::format::{counted, one_line, quoted};

/// Of the rows that differ at one port.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    package: PathBuf,
    /// Run only the tests of these names
    #[arg(value_name = "TEST")]
    names: Vec<String>,
    /// Where other rows come than a test expects, write those into the package
    #[arg(long)]
    update: bool,
}

pub fn test(arguments: &Arguments) -> ExitCode {
    match run_all(arguments) {
        Ok(have_passed) => ExitCode::from(u8::from(!have_passed)),
        Err(problems) => conclude(&arguments.package, problems),
    }
}

fn run_all(Arguments { package: file, names, update }: &Arguments) -> Result<bool, Messages> {
    let one = |problem| vec![problem];
    let mut document = Document::load(file).map_err(one)?;
    let (names, shown_file) = (chosen(&document, names)?, file.display().to_string());
    let run = |document: &Document, name: &str| {
        let plan = Plan::sketch(document.package().clone(), file.clone(), &[]);
        testing::run(&plan, name, &Session::trusted(), &Control::default())
    };
    let (original, mut failed) = (document.clone(), 0);
    for name in &names {
        let mut verdict = run(&document, name);
        let mut text = described(&verdict, &shown_file);
        if let edits @ [_, ..] = &verdict.accepting()[..]
            && *update
        {
            document = document.edited(edits).map_err(|why| one(Diagnostic::error(why)))?;
            verdict = run(&document, name);
            text += "    The test now expects the rows that came.\n";
        }
        failed += u64::from(!verdict.has_passed());
        print(&text).map_err(one)?;
    }
    if document != original {
        let unsaved = |error| one(Diagnostic::error(crate::paths::cannot_write(&shown_file, &error)));
        document.save(file).map_err(unsaved)?;
    }
    let passed = names.len() as u64 - failed;
    print(&format!("{}: {passed} passed, {failed} failed\n", counted(names.len() as u64, "test"))).map_err(one)?;
    Ok(failed == 0)
}

fn chosen(document: &Document, names: &[String]) -> Result<Vec<String>, Messages> {
    let package = document.package();
    let mut problems: Messages = package.problems.iter().filter(|problem| problem.is_error()).cloned().collect();
    if package.tests.is_empty() {
        let advice = "Add a [tests.NAME] with given and expect, or keep a preview as a test in the designer.";
        problems.push(Diagnostic::error(format!("The package has no tests. {advice}")));
    }
    for name in names.iter().filter(|name| !package.tests.is_empty() && !package.tests.contains_key(*name)) {
        let advice = suggest(name, package.tests.keys().map(String::as_str));
        problems.push(Diagnostic::error(format!("There is no test \"{name}\".{advice}")));
    }
    let all = package.tests.keys().filter(|name| names.is_empty() || names.contains(name));
    if problems.is_empty() { Ok(all.cloned().collect()) } else { Err(problems) }
}

fn described(verdict: &Verdict, file: &str) -> String {
    let messages = |all: &[Diagnostic]| all.iter().map(|message| message.in_file(file) + "\n").collect::<String>();
    let indented = |text: &str| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let mut details = messages(&verdict.problems);
    for (finding, mismatch) in verdict.findings.iter().filter_map(|own| Some((own, own.mismatch.as_ref()?))) {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        details += &format!("{file}{line}, at {}: {}\n", finding.port, mismatch.summary());
        details += &indented(&match mismatch {
            Mismatch::Failed(errors) | Mismatch::OtherFailure { errors, .. } => messages(errors),
            Mismatch::Columns(_) => String::new(),
            Mismatch::Rows(diff) => row_diff(diff),
        });
    }
    format!("{}  {}\n{}", if verdict.has_passed() { "passed" } else { "FAILED" }, verdict.name, indented(&details))
}

/// `-` is a row that the test expects, `+` one that came, and `^` marks the cells in which such a pair differs.
fn row_diff(diff: &Diff) -> String {
    let line = |sign: &str, row: &Row| -> Vec<String> {
        let cells = row.cells.iter().map(|cell| match cell.as_deref() {
            Some(text) if text.trim() != text => quoted(text),
            other => tables::cell(other),
        });
        [sign.to_owned(), row.number.to_string()].into_iter().chain(cells).collect()
    };
    let names = diff.columns.iter().map(|name| one_line(name, tables::WIDEST_CELL));
    let (mut lines, mut notes) =
        (vec![["", "row"].map(str::to_owned).into_iter().chain(names).collect()], String::new());
    for row in diff.rows.iter().take(MOST_SHOWN) {
        match row {
            RowDiff::Missing(row) => lines.push(line("- missing", row)),
            RowDiff::Unexpected(row) => lines.push(line("+ unexpected", row)),
            RowDiff::Changed { expected, actual, columns } => {
                let (old, new) = (line("- expected", expected), line("+ actual", actual));
                let mut marks = vec![String::new(); old.len()];
                for (at, place) in columns.iter().map(|at| (*at, at + 2)) {
                    marks[place] = "^".repeat(old[place].chars().count().max(new[place].chars().count()));
                    // Long texts can differ only past where they are cut.
                    if old[place] == new[place] {
                        let [old, new] = [expected, actual].map(|row| row.cells[at].clone().unwrap_or_default());
                        notes += &format!("In row {}, {}: {old:?} became {new:?}\n", expected.number, diff.columns[at]);
                    }
                }
                lines.extend([old, new, marks]);
            }
        }
    }
    let more = diff.rows.len().saturating_sub(MOST_SHOWN);
    notes.extend((more > 0).then(|| format!("… and {}\n", counted(more as u64, "more row"))));
    let to_the_right: Vec<bool> = (0..diff.columns.len() + 2).map(|at| at == 1).collect();
    tables::aligned(&lines, &to_the_right) + &*notes
}
