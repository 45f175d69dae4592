//! The tables and columns of the package's databases, fetched off the drawing thread.

use std::collections::HashMap;
use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::database::Address;
use crate::diagnostic::Diagnostic;
use crate::engine::browse::{Listing, Subject, browse};
use crate::engine::{Plan, Planned, Session, guarded};
use crate::values::{Field, Schema, Type};

pub type Answer = Result<Listing, Diagnostic>;

#[derive(Default)]
pub struct Entry {
    job: Job<Answer>,
    /// `None` while it is on its way.
    pub answer: Option<Answer>,
    /// The answer's columns, for pickers.
    schema: Schema,
}

#[derive(Default)]
pub struct Browser(HashMap<(Address, Subject), Entry>);

/// The connection of a node, and the table or query that it works on.
fn subject_of(planned: &Planned) -> Option<(&str, Option<Subject>)> {
    let text = |name: &str| planned.settings[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    Some((planned.database()?.connection, text("query").map(Subject::Query).or(text("table").map(Subject::Table))))
}

impl Browser {
    pub fn entry(&self, plan: &Plan, connection: &str, subject: Subject) -> Option<&Entry> {
        self.0.get(&(plan.connections.get(connection)?.address.clone(), subject))
    }

    pub fn tables(&self, plan: &Plan, planned: &Planned) -> &[String] {
        let entry = planned.database().and_then(|own| self.entry(plan, own.connection, Subject::Tables));
        entry.and_then(|entry| entry.answer.as_ref()?.as_ref().ok()).map_or(&[], |listing| &listing.tables)
    }

    pub fn columns(&self, plan: &Plan, planned: &Planned) -> Option<&Schema> {
        let (connection, subject) = subject_of(planned)?;
        Some(&self.entry(plan, connection, subject?)?.schema).filter(|schema| schema.fields().len() > 0)
    }

    /// Starts on it, unless it is known or on its way.
    pub fn ask(&mut self, plan: &Plan, name: &str, subject: Subject, session: &Arc<Session>, context: &egui::Context) {
        let Some(own) = plan.connections.get(name).filter(|own| !own.problems.iter().any(Diagnostic::is_error)) else {
            return;
        };
        let key = (own.address.clone(), subject);
        if self.0.contains_key(&key) {
            return;
        }
        // Each keystroke makes another query.
        self.0.retain(|(_, known), _| !matches!((known, &key.1), (Subject::Query(_), Subject::Query(_))));
        let (name, (address, subject), session) = (name.to_owned(), key.clone(), session.clone());
        let job = Job::start(context, move |answer, control| {
            std::thread::sleep(PAUSE);
            if !control.is_stopped() {
                answer(guarded(|| browse(&name, &address, &subject, &session, control)));
            }
        });
        self.0.insert(key, Entry { job, ..Entry::default() });
    }

    /// Takes in the answers, and asks for what the editor of the selected node offers.
    pub fn keep_up(
        &mut self,
        plan: &Plan,
        selected: Option<&Planned>,
        session: &Arc<Session>,
        context: &egui::Context,
    ) {
        for entry in self.0.values_mut() {
            let Some(answer) = entry.job.answers().pop() else { continue };
            let columns = answer.iter().flat_map(|listing| &listing.columns);
            entry.schema = columns.map(|own| Field::new(&own.name, own.kind().unwrap_or(Type::Empty))).collect();
            entry.answer = Some(answer);
        }
        if let Some((name, subject)) = selected.filter(|_| session.trusted).and_then(subject_of) {
            [Subject::Tables]
                .into_iter()
                .chain(subject)
                .for_each(|subject| self.ask(plan, name, subject, session, context));
        }
    }

    pub fn is_busy(&self) -> bool {
        self.0.values().any(|entry| entry.job.is_busy())
    }
}
