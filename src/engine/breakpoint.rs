//! Finds the first row at a port that meets a condition, among all rows. Changes nothing.

use std::sync::{Arc, Mutex};

use super::tap::{self, Cast, Take, Tap};
use super::{Checked, Control, Plan, Session};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{Formula, Scope};
use crate::flow::{Done, locked};
use crate::package::Port;
use crate::values::format::grouped;
use crate::values::{Computed, Schema, Table};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breakpoint {
    pub port: Port,
    pub condition: String,
    /// The rows to pass over: none at first, and the row of the last hit to go on from it.
    pub after: u64,
    /// How many of the rows before a hit to bring with it.
    pub rows_before: usize,
}

#[derive(Clone, Debug)]
pub enum Pause {
    At(Hit),
    /// All these rows have passed.
    Never {
        rows: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Hit {
    /// Counted from 1, over all passes of a loop.
    pub row: u64,
    /// The rows just before it, and then the row itself.
    pub rows: Table,
}

/// `plan` can be the sketch of the port's level, and `checked` is of the whole plan. It reads no further than it must,
/// and holds nothing open afterwards. Fails with the errors that stand in the way, or with none if it was stopped.
pub fn find(
    plan: &Plan,
    checked: &Checked,
    breakpoint: &Breakpoint,
    session: &Session,
    control: &Control,
) -> Result<Pause, Vec<Diagnostic>> {
    let whole = plan.as_whole(session.trusted);
    let port = &whole.resolved(&plan.whole_port(&breakpoint.port));
    let search = Arc::new(Mutex::new(Search { breakpoint: breakpoint.clone(), seen: 0, latest: None, end: None }));
    let open = |schema: &Schema, scope: &Scope| -> Done<Take> {
        let (search, schema) = (search.clone(), schema.clone());
        let condition = compile(&breakpoint.condition, &schema, scope);
        let condition = condition.inspect_err(|problem| locked(&search).end = Some(Err(problem.clone())))?;
        Ok(Box::new(move |frame| locked(&search).take(&condition, Table { schema: schema.clone(), frame })))
    };
    let cast = Cast::of(whole, &port.node);
    let done = tap::stream(whole, checked, &cast, Tap { port, open: &open }, session, control);
    let mut search = locked(&search);
    let pause = match search.end.take() {
        Some(end) => end.map(Pause::At).map_err(|problem| vec![problem]),
        None => done.map(|()| Pause::Never { rows: search.seen }),
    };
    pause.map_err(|mut errors| {
        let nodes = whole.in_order().filter(|planned| cast.working.contains(planned.name()));
        super::discretion::withhold(whole, checked, nodes, &mut errors);
        errors.into_iter().map(|error| plan.own_message(error)).collect()
    })
}

fn compile(text: &str, schema: &Schema, scope: &Scope) -> Done<Formula> {
    let formula = Formula::compile(text, schema, scope).and_then(Formula::condition);
    let formula = formula.map_err(|error| error.diagnostic(Severity::Error, text))?;
    let refusal = "The condition can look only at its own row. Compute what needs other rows in a Derived Column.";
    if formula.needs_all_rows() { Err(Diagnostic::error(refusal)) } else { Ok(formula) }
}

struct Search {
    breakpoint: Breakpoint,
    seen: u64,
    /// The last rows that were seen.
    latest: Option<Table>,
    end: Option<Done<Hit>>,
}

impl Search {
    /// Fails once the search has ended, since that is what stops the rows.
    fn take(&mut self, condition: &Formula, batch: Table) -> Done<()> {
        if self.end.is_none() {
            self.end = self.look_at(condition, batch).transpose();
        }
        if self.end.is_some() { Err(Diagnostic::error("The search has ended.")) } else { Ok(()) }
    }

    fn look_at(&mut self, condition: &Formula, batch: Table) -> Done<Option<Hit>> {
        let passed = self.breakpoint.after.saturating_sub(self.seen).min(batch.height() as u64) as usize;
        let (rest, mut hit) = (batch.slice(passed, batch.height()), None);
        if rest.height() > 0 {
            let Computed { values, faults } = condition.evaluate(&rest.frame)?;
            hit = values.booleans()?.iter().position(|holds| holds == Some(true));
            let fault = faults.iter().filter(|(row, _)| hit.is_none_or(|hit| *row <= hit)).min_by_key(|(row, _)| *row);
            if let Some((row, fault)) = fault {
                let row = grouped(self.seen + (passed + row + 1) as u64);
                return Err(Diagnostic::error(format!("The condition fails in row {row}: {}.", fault.message)));
            }
        }
        let mut rows = batch.head(hit.map_or(batch.height(), |hit| passed + hit + 1));
        self.seen += rows.height() as u64;
        if let Some(earlier) = self.latest.take().filter(|earlier| earlier.schema == rows.schema) {
            rows.frame = earlier.frame.vstack(&rows.frame)?;
        }
        rows.frame = rows.frame.tail(Some(self.breakpoint.rows_before.saturating_add(1)));
        self.latest = Some(rows.clone());
        Ok(hit.map(|_| Hit { row: self.seen, rows }))
    }
}
