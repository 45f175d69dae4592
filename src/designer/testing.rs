//! Runs the package's tests off the drawing thread.

use std::collections::HashMap;
use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::engine::testing::{self, Verdict};
use crate::engine::{Plan, Session};
use crate::package::Document;

#[derive(Default)]
pub struct Testing {
    /// Each stays until the next replaces it, so that nothing flickers.
    verdicts: HashMap<String, Verdict>,
    /// What they were last run on.
    tested: Option<Document>,
    job: Job<Verdict>,
}

impl Testing {
    pub fn verdict(&self, test: &str) -> Option<&Verdict> {
        self.verdicts.get(test)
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
            for name in tests.keys().take_while(|_| !control.is_stopped()) {
                let verdict = crate::engine::guarded(|| Ok(testing::run(&plan, name, &session, control)));
                let broken = |problem| Verdict { name: name.clone(), problems: vec![problem], findings: Vec::new() };
                answer(verdict.unwrap_or_else(broken));
            }
        });
    }

    pub fn receive(&mut self) {
        self.verdicts.extend(self.job.answers().into_iter().map(|verdict| (verdict.name.clone(), verdict)));
    }
}
