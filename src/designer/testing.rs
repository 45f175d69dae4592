//! Runs the package's tests off the drawing thread.

use std::collections::HashMap;
use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::engine::testing::{self, Verdict};
use crate::engine::{Plan, Session};
use crate::package::{Document, Test};

const MOST_ROWS_SHOWN: usize = 100;

/// The first rows of a table that a test holds.
pub struct Held {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    pub height: usize,
}

#[derive(Default)]
pub struct Testing {
    /// Each stays until the next replaces it, so that nothing flickers.
    verdicts: HashMap<String, (Verdict, Vec<Held>)>,
    /// What they were last run on.
    tested: Option<Document>,
    job: Job<(Verdict, Vec<Held>)>,
}

impl Testing {
    pub fn verdict(&self, test: &str) -> Option<&Verdict> {
        self.verdicts.get(test).map(|(verdict, _)| verdict)
    }

    pub fn tables(&self, test: &str) -> &[Held] {
        self.verdicts.get(test).map_or(&[], |(_, tables)| tables)
    }

    /// Once there is a verdict, each edit renews it.
    pub fn has_begun(&self) -> bool {
        !self.verdicts.is_empty()
    }

    /// Whether all verdicts are in, and about this document.
    pub fn is_current(&self, document: &Document) -> bool {
        self.tested.as_ref() == Some(document) && !self.job.is_busy()
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_busy()
    }

    pub fn refresh(&mut self) {
        self.tested = None;
    }

    /// Runs them all, unless that has been begun on this document.
    pub fn run(&mut self, document: &Document, plan: &Arc<Plan>, session: &Arc<Session>, context: &egui::Context) {
        if self.tested.as_ref() == Some(document) {
            return;
        }
        self.tested = Some(document.clone());
        let (tests, plan, session) = (document.whole().tests.clone(), plan.clone(), session.clone());
        self.verdicts.retain(|name, _| tests.contains_key(name));
        self.job = Job::start(context, move |answer, control| {
            std::thread::sleep(PAUSE);
            for (name, test) in tests.iter().take_while(|_| !control.is_stopped()) {
                let verdict = crate::engine::guarded(|| Ok(testing::run(&plan, name, &session, control)));
                let broken = |problem| Verdict { name: name.clone(), problems: vec![problem], findings: Vec::new() };
                answer((verdict.unwrap_or_else(broken), tables_of(test)));
            }
        });
    }

    pub fn receive(&mut self) {
        self.verdicts.extend(self.job.answers().into_iter().map(|own| (own.0.name.clone(), own)));
    }
}

/// It leaves out those that cannot be read, which the verdict names.
fn tables_of(test: &Test) -> Vec<Held> {
    let given = test.given.iter().map(|own| (format!("Given for {}", own.port), &own.data));
    let expected = test.expect.iter().map(|own| (format!("Expected at {}", own.port), &own.data));
    let held = |(title, data): (String, &String)| {
        let [_, texts] = testing::read(data, None).ok()?;
        let rows = testing::cells(&texts.head(MOST_ROWS_SHOWN), texts.schema.names()).ok()?;
        Some(Held { title, columns: texts.schema.names().map(str::to_owned).collect(), rows, height: texts.height() })
    };
    given.chain(expected).filter_map(held).collect()
}
