//! Reads large files to their ends while their first rows are in view, and says which guesses that has corrected.

use std::sync::Arc;

use super::job::Job;
use crate::diagnostic::Diagnostic;
use crate::engine::{self, Checked, Plan, Session};
use crate::nodes::MAIN;
use crate::nodes::support::memory::fingerprint;
use crate::package::Port;
use crate::values::Schema;

#[derive(Default)]
pub struct Settling {
    /// The source that is being read. An edit elsewhere does not start it again.
    current: Option<(String, u64)>,
    job: Job<Option<Diagnostic>>,
    /// Those that have been, each with what was corrected.
    done: Vec<(u64, Option<Diagnostic>)>,
    /// What has been corrected in the sources as they are now.
    pub corrections: Vec<Diagnostic>,
}

/// A number for a source's settings and files.
fn fingerprint_of(plan: &Plan, checked: &Checked, source: &str) -> Option<u64> {
    Some(fingerprint((source, plan.nodes.get(source)?.settings.to_string(), checked.inspections.get(source)?.print)))
}

impl Settling {
    /// Returns whether a source has just been settled, so that the rows in view may be out of date.
    pub fn keep_up(
        &mut self,
        plan: &Arc<Plan>,
        checked: &Checked,
        session: &Arc<Session>,
        context: &egui::Context,
    ) -> bool {
        let finished = self.job.answers().pop().and_then(|correction| Some((self.current.take()?.1, correction)));
        let is_news = finished.is_some();
        self.done.extend(finished);
        let is_current = |(then, correction): &(u64, Option<Diagnostic>)| {
            correction
                .clone()
                .filter(|own| own.node.as_ref().and_then(|node| fingerprint_of(plan, checked, node)) == Some(*then))
        };
        self.corrections = self.done.iter().filter_map(is_current).collect();
        let mut open = checked
            .unsettled
            .iter()
            .filter_map(|source| Some((source.clone(), fingerprint_of(plan, checked, source)?)));
        let wanted = open.find(|(_, now)| self.done.iter().all(|(known, _)| known != now));
        if wanted != self.current {
            self.job =
                wanted.as_ref().map_or_else(Job::default, |(source, _)| start(plan, source, checked, session, context));
            self.current = wanted;
        }
        is_news
    }

    pub fn source(&self) -> Option<&str> {
        self.current.as_ref().map(|(source, _)| source.as_str())
    }
}

fn start(
    plan: &Arc<Plan>,
    source: &str,
    checked: &Checked,
    session: &Arc<Session>,
    context: &egui::Context,
) -> Job<Option<Diagnostic>> {
    let (plan, source, session) = (plan.clone(), source.to_owned(), session.clone());
    let guessed =
        checked.columns.get(&Port::new(&source, MAIN)).map(|columns| columns.schema.clone()).unwrap_or_default();
    Job::start(context, move |answer, control| {
        let planned = &plan.nodes[&source];
        let said = match engine::settle(plan.informed(session.trusted), &plan.whole_name(&source), &session, control) {
            Ok(settled) => correction(&guessed, &settled),
            Err(problem) => Some(problem),
        };
        answer(said.map(|said| planned.node.locate(said)));
    })
}

fn correction(guessed: &Schema, settled: &Schema) -> Option<Diagnostic> {
    const NAMED: usize = 3;
    let changes = settled.fields().filter_map(|field| match guessed.get(&field.name) {
        Some(old) if old.kind == field.kind => None,
        Some(old) => Some(format!("\"{}\" is {}, not {}", field.name, field.kind, old.kind)),
        None => Some(format!("there is \"{}\" too", field.name)),
    });
    let changes: Vec<String> = changes.collect();
    let more = if changes.len() > NAMED { format!("; and {} more", changes.len() - NAMED) } else { String::new() };
    let first = changes[..changes.len().min(NAMED)].join("; ");
    (!changes.is_empty())
        .then(|| Diagnostic::note(format!("Later rows have corrected the first guess: {first}{more}.")))
}
