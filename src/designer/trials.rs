//! Tries the expression that is being edited, off the drawing thread. Only the latest question is answered.

use std::sync::{Arc, mpsc};

use super::worker::PAUSE;
use crate::engine::{self, Control, Plan, Session};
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
    question: Option<(Control, mpsc::Receiver<Option<Findings>>)>,
}

impl Trials {
    pub fn findings(&self) -> Option<&Findings> {
        self.answer.as_ref().filter(|(subject, _)| Some(subject) == self.subject.as_ref()).map(|(_, findings)| findings)
    }

    pub fn is_busy(&self) -> bool {
        self.question.is_some()
    }

    pub fn refresh(&mut self) {
        self.asked = None;
    }

    /// Asks again if the subject or the package's `revision` has changed, and takes in the answer.
    pub fn keep_up(&mut self, plan: &Arc<Plan>, revision: u64, session: &Arc<Session>, context: &egui::Context) {
        let wanted = self.subject.clone().map(|subject| (revision, subject));
        if wanted != self.asked {
            self.question.take().map(|(control, _)| control.stop());
            self.question =
                self.subject.clone().map(|subject| ask(subject, plan.clone(), session.clone(), context.clone()));
            self.asked = wanted;
        }
        match self.question.as_ref().map(|(_, inbox)| inbox.try_recv()) {
            None | Some(Err(mpsc::TryRecvError::Empty)) => {}
            Some(answer) => {
                (self.answer, self.question) = (self.subject.clone().zip(answer.ok().flatten()), None);
                context.request_repaint();
            }
        }
    }
}

fn ask(
    subject: Subject,
    plan: Arc<Plan>,
    session: Arc<Session>,
    context: egui::Context,
) -> (Control, mpsc::Receiver<Option<Findings>>) {
    let (control, (answers, inbox)) = (Control::default(), mpsc::channel());
    let own = control.clone();
    engine::spawn(move || {
        std::thread::sleep(PAUSE);
        if !own.is_stopped() {
            let _ = answers.send(engine::try_expression(&plan, &subject.node, &subject.property, &session, &own));
            context.request_repaint();
        }
    });
    (control, inbox)
}
