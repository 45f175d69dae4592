//! Sends all rows up to a port, as a preview does, until one meets a condition.

use std::sync::Arc;

use super::job::Job;
use super::trials::Trials;
use crate::diagnostic::Diagnostic;
use crate::engine::breakpoint::{self, Breakpoint, Hit};
use crate::engine::{self, Plan, Session};
use crate::expression::syntax::Form;
use crate::expression::{Dialect, parse};
use crate::package::Port;

const ROWS_BEFORE: usize = 4;

pub struct Pause {
    /// One of the level in view.
    pub port: Port,
    pub condition: String,
    pub outcome: Option<Outcome>,
    /// The package's revision and the condition that the outcome is about.
    subject: (u64, String),
    job: Job<Outcome>,
    /// The condition's live results, from a plan that has it in a Filter.
    pub trials: Trials,
    pub tried: Option<Arc<Plan>>,
    /// Counts the plans that it was tried in.
    edition: u64,
    pub wants_focus: bool,
}

pub enum Outcome {
    /// The row with this number is the last of `rows`. `read` are the positions of the condition's columns.
    At {
        row: u64,
        columns: Vec<String>,
        rows: Vec<Vec<Option<String>>>,
        read: Vec<usize>,
    },
    /// All rows have passed. `after` is the last one that it paused on, or 0.
    Ended {
        rows: u64,
        after: u64,
    },
    Failed(Vec<Diagnostic>),
}

impl Pause {
    pub fn new(port: Port, condition: String) -> Self {
        let (outcome, subject, job, trials, tried, edition) = Default::default();
        Self { port, wants_focus: condition.is_empty(), condition, outcome, subject, job, trials, tried, edition }
    }

    /// The number of the row that it has paused on.
    pub fn row(&self) -> Option<u64> {
        if let Some(Outcome::At { row, .. }) = self.outcome { Some(row) } else { None }
    }

    pub fn is_searching(&self) -> bool {
        self.job.is_busy()
    }

    /// Forgets where it was if the package or the condition has changed, and returns whether so.
    pub fn start_over(&mut self, revision: u64) -> bool {
        let is_changed = self.edition == 0 || (revision, &self.condition) != (self.subject.0, &self.subject.1);
        if is_changed {
            (self.subject, self.outcome, self.job) = ((revision, self.condition.clone()), None, Job::default());
            self.edition += 1;
        }
        is_changed
    }

    /// Looks for the first row, or for the next one.
    pub fn go_on(&mut self, plan: &Arc<Plan>, session: &Arc<Session>, context: &egui::Context) {
        let (plan, session, after) = (plan.clone(), session.clone(), self.row().unwrap_or(0));
        let wanted =
            Breakpoint { port: self.port.clone(), condition: self.condition.clone(), after, rows_before: ROWS_BEFORE };
        self.job = Job::start(context, move |answer, control| {
            let outcome = engine::guarded(|| {
                let checked = engine::check(plan.informed(session.trusted), &session);
                match breakpoint::find(&plan, &checked, &wanted, &session, control) {
                    Ok(breakpoint::Pause::At(hit)) => at(&hit, &wanted.condition, plan.scope.dialect),
                    Ok(breakpoint::Pause::Never { rows }) => Ok(Outcome::Ended { rows, after }),
                    Err(errors) => Ok(Outcome::Failed(errors)),
                }
            });
            answer(outcome.unwrap_or_else(|error| Outcome::Failed(vec![error])));
        });
    }

    pub fn receive(&mut self, session: &Arc<Session>, context: &egui::Context) {
        self.outcome = self.job.answers().pop().or(self.outcome.take());
        self.tried.iter().for_each(|plan| self.trials.keep_up(plan, self.edition, session, context));
    }
}

fn at(Hit { row, rows: table }: &Hit, condition: &str, dialect: Dialect) -> Result<Outcome, Diagnostic> {
    let cells = table.cells()?;
    let rows = (0..table.height()).map(|row| cells.iter().map(|column| column.text(row)).collect()).collect();
    let syntax = parse(condition, dialect).ok();
    let read = syntax.iter().flat_map(|syntax| syntax.walk()).filter_map(|part| match &part.form {
        Form::Column { name, .. } => table.schema.position(name),
        _ => None,
    });
    Ok(Outcome::At {
        read: read.collect(),
        row: *row,
        columns: table.schema.names().map(str::to_owned).collect(),
        rows,
    })
}
