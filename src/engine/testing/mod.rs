//! The tests that a package carries. Each runs in a plan of its own, which is sealed off from files, databases and
//! services.

mod comparison;
mod diff;
mod keeping;
mod needs;
mod seal;
mod tables;

use std::sync::Arc;

pub use diff::{Diff, Row, RowDiff};
pub use keeping::{Kept, keep};
pub(super) use seal::{Absence, Seal};
pub use tables::{cells, read};

use super::level::Origin;
use super::{Checked, Control, Plan, Session, check, tap};
use crate::diagnostic::Diagnostic;
use crate::package::{Edit, Expected, Port, Test, TestEdit};
use crate::spelling::suggest;
use crate::values::Table;
use crate::values::format::{grouped, quoted};

/// The most rows that are compared at one port.
const MOST_ROWS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Verdict {
    pub name: String,
    /// What is wrong with the test itself. With any, nothing was run.
    pub problems: Vec<Diagnostic>,
    /// One for each of its expectations.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// As the test names it.
    pub port: Port,
    pub line: Option<usize>,
    pub mismatch: Option<Mismatch>,
    /// The rows that came instead, as a test would hold them.
    actual: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Mismatch {
    /// No rows came, because of these errors. There are none if it was stopped.
    Failed(Vec<Diagnostic>),
    /// It should have failed with `wanted` in the message. Without errors, it did not fail at all.
    OtherFailure {
        wanted: String,
        errors: Vec<Diagnostic>,
    },
    Columns(String),
    Rows(Diff),
}

impl Verdict {
    pub fn has_passed(&self) -> bool {
        self.problems.is_empty() && self.findings.iter().all(|finding| finding.mismatch.is_none())
    }

    /// The edits that make the test expect the rows that came.
    pub fn accepting(&self) -> Vec<Edit> {
        let accept = |Finding { port, actual, .. }: &Finding| {
            Some(TestEdit::Expect { test: self.name.clone(), port: port.clone(), data: actual.clone()? })
        };
        self.findings.iter().filter_map(accept).map(Edit::Test).collect()
    }
}

impl Mismatch {
    pub fn summary(&self) -> String {
        match self {
            Self::Failed(_) => "An error came in place of the rows.".to_owned(),
            Self::OtherFailure { wanted, errors } => {
                let instead = if errors.is_empty() { "it gives rows" } else { "it has another error" };
                format!("It should fail with {}, but {instead}.", quoted(wanted))
            }
            Self::Columns(sentence) => sentence.clone(),
            Self::Rows(diff) => diff.summary(),
        }
    }
}

/// What is wrong with the tests of a package, as far as that needs no run.
pub fn problems(plan: &Plan, session: &Session) -> Vec<Diagnostic> {
    let session = apart_from(session);
    let of_test = |test| match Bench::sound(plan, test, &session) {
        Ok(bench) => test.expect.iter().filter_map(|expected| bench.unknown_column(expected)).collect(),
        Err(problems) => problems,
    };
    plan.origin.package.tests.values().flat_map(of_test).collect()
}

/// `plan` is any plan of the package. A test goes by the package's defaults, not by the values that the plan was given.
pub fn run(plan: &Plan, name: &str, session: &Session, control: &Control) -> Verdict {
    let (tests, session) = (&plan.origin.package.tests, apart_from(session));
    let unknown = || format!("There is no test \"{name}\".{}", suggest(name, tests.keys().map(String::as_str)));
    let test = tests.get(name).ok_or_else(|| vec![Diagnostic::error(unknown())]);
    let mut verdict = Verdict { name: name.to_owned(), problems: Vec::new(), findings: Vec::new() };
    match test.and_then(|test| Bench::sound(plan, test, &session)) {
        Ok(bench) => verdict.findings = bench.test.expect.iter().map(|own| bench.judge(own, control)).collect(),
        Err(problems) => verdict.problems = problems,
    }
    verdict
}

/// With the same trust and secrets, but none of the rows that were remembered or frozen.
fn apart_from(session: &Session) -> Session {
    Session { trusted: session.trusted, passwords: session.passwords.clone(), ..Session::default() }
}

/// A test with its sealed plan.
struct Bench<'a> {
    test: &'a Test,
    plan: Plan,
    checked: Checked,
    session: &'a Session,
}

impl<'a> Bench<'a> {
    fn new(plan: &Plan, test: &'a Test, session: &'a Session) -> Result<Self, Vec<Diagnostic>> {
        let seal = Some(Arc::new(Seal::new(test).map_err(|problem| vec![test.locate(problem)])?));
        let origin = Origin { overrides: test.parameters.clone(), prefix: String::new(), seal, ..plan.origin.clone() };
        let plan = Plan::whole(origin, session.trusted);
        Ok(Self { test, checked: check(&plan, session), plan, session })
    }

    /// Fails with all that keeps the test from running.
    fn sound(plan: &Plan, test: &'a Test, session: &'a Session) -> Result<Self, Vec<Diagnostic>> {
        let stop_at = |problems: Vec<Diagnostic>| if problems.is_empty() { Ok(()) } else { Err(problems) };
        stop_at(test.problems.clone())?;
        let wrong_values = test.parameters.iter().filter_map(|(name, text)| {
            let problem = super::parameters::misfit(&plan.origin.package, name, text)?;
            Some(test.locate(problem.at(format!("parameters.{name}"))))
        });
        stop_at(wrong_values.collect())?;
        let bench = Self::new(plan, test, session)?;
        stop_at(bench.wrong_entries())?;
        let mut lacking = indexmap::IndexMap::new();
        for expected in &test.expect {
            for need in bench.needs(&bench.plan.resolved(&expected.port)) {
                lacking.entry(need).or_insert(expected);
            }
        }
        let explain = |(need, expected): (needs::Need, &Expected)| {
            test.locate(Diagnostic::error(need.explain(&bench.plan, &test.name)).at(expected.property()))
        };
        stop_at(lacking.into_iter().map(explain).collect()).map(|()| bench)
    }

    /// The entries that name no port, or whose rows cannot be read.
    fn wrong_entries(&self) -> Vec<Diagnostic> {
        let plan = &self.plan;
        let unknown = |port: &Port| {
            let port = plan.resolved(port);
            let exists = plan.nodes.get(&port.node).is_some_and(|planned| planned.ports().any(|own| own == port));
            plan.port_problem(&port).filter(|_| !exists).map(Diagnostic::error)
        };
        let given = self.test.given.iter().filter_map(|given| {
            let misread = || plan.origin.seal.as_ref()?.problem_of(&given.port);
            Some(unknown(&given.port).or_else(misread)?.at(given.property()))
        });
        let expected = self.test.expect.iter().filter_map(|expected| {
            let own = plan.nodes.get(&plan.resolved(&expected.port).node);
            let is_absent = || Some(Diagnostic::error(needs::nothing_to_expect(own?.absence.as_ref()?)));
            let problem = unknown(&expected.port).or_else(is_absent);
            let misread = || expected.fails.is_none().then(|| comparison::read(expected).err()).flatten();
            Some(problem.or_else(misread)?.at(expected.property()))
        });
        given.chain(expected).map(|problem| self.test.locate(problem)).collect()
    }

    fn unknown_column(&self, expected: &Expected) -> Option<Diagnostic> {
        let schema = &self.checked.columns.get(&self.plan.resolved(&expected.port))?.schema;
        let problem = comparison::unknown_column(&comparison::read(expected).ok()?.schema, schema)?;
        Some(self.test.locate(Diagnostic::error(problem).at(expected.property())))
    }

    /// The rows of all passes. If its loop makes none, it has only the columns that a check knows of.
    fn rows_at(&self, port: &Port, control: &Control) -> Result<Table, Vec<Diagnostic>> {
        let (port, refusal) = (&self.plan.resolved(port), |message| Err(vec![Diagnostic::error(message)]));
        let passes =
            tap::collect(&self.plan, &self.checked, (port, &self.cast(port)), MOST_ROWS, self.session, control)?;
        let Some(passes) = passes else {
            return refusal(format!("A test compares at most {} rows.", grouped(MOST_ROWS as u64)));
        };
        if passes.iter().any(|rows| rows.schema.fields().len() == 0) {
            return refusal(format!("{port} has no columns. Expect rows at another node."));
        }
        let known = self.checked.columns.get(port).filter(|_| passes.is_empty());
        tables::stacked(known.map(|known| known.schema.clone()).unwrap_or_default(), passes)
            .map_err(|problem| vec![problem])
    }

    fn judge(&self, expected: &Expected, control: &Control) -> Finding {
        let mut actual = None;
        let mismatch = match (self.rows_at(&expected.port, control), expected.fails.clone()) {
            (Err(errors), Some(wanted)) => {
                let is_met = errors.iter().any(|error| error.is_error() && error.message.contains(&wanted));
                (!is_met).then_some(Mismatch::OtherFailure { wanted, errors })
            }
            (Ok(_), Some(wanted)) => Some(Mismatch::OtherFailure { wanted, errors: Vec::new() }),
            (Err(errors), None) => Some(Mismatch::Failed(errors)),
            (Ok(rows), None) => {
                let mismatch = comparison::mismatch(expected, &rows);
                actual = matches!(mismatch, Ok(Some(_))).then(|| comparison::accepted(expected, &rows)).flatten();
                mismatch.unwrap_or_else(|problem| Some(Mismatch::Failed(vec![problem])))
            }
        };
        let line = self.test.locate(Diagnostic::note("").at(expected.property())).line;
        Finding { port: expected.port.clone(), line, mismatch, actual }
    }
}
