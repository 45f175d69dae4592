//! Tries the expression that is being edited, off the drawing thread. Only the latest question is answered.

use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::engine::{self, Plan, Session};
use crate::nodes::support::trial::Findings;

/// The expression that the analyst last worked in.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub node: String,
    pub property: String,
}

#[derive(Default)]
pub struct Trials {
    pub subject: Option<Subject>,
    asked: Option<(u64, Subject)>,
    /// It stays until the next answer replaces it, so that nothing flickers.
    answer: Option<(Subject, Findings)>,
    question: Job<Option<Findings>>,
}

impl Trials {
    pub fn findings(&self) -> Option<&Findings> {
        self.answer.as_ref().filter(|(subject, _)| Some(subject) == self.subject.as_ref()).map(|(_, findings)| findings)
    }

    pub fn is_busy(&self) -> bool {
        self.question.is_busy()
    }

    pub fn refresh(&mut self) {
        self.asked = None;
    }

    /// Asks again if the subject or the package's `revision` has changed, and takes in the answer.
    pub fn keep_up(&mut self, plan: &Arc<Plan>, revision: u64, session: &Arc<Session>, context: &egui::Context) {
        let wanted = self.subject.clone().map(|subject| (revision, subject));
        if wanted != self.asked {
            let (plan, session) = (plan.clone(), session.clone());
            self.question = self.subject.clone().map_or_else(Job::default, |Subject { node, property }| {
                Job::start(context, move |answer, control| {
                    std::thread::sleep(PAUSE);
                    if !control.is_stopped() {
                        answer(engine::try_expression(
                            plan.informed(session.trusted),
                            &plan.whole_name(&node),
                            &property,
                            &session,
                            control,
                        ));
                    }
                })
            });
            self.asked = wanted;
        }
        if let Some(findings) = self.question.answers().pop() {
            self.answer = self.subject.clone().zip(findings);
            context.request_repaint();
        }
    }
}
