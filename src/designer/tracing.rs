//! Follows one column through the whole package, off the drawing thread.

use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::engine::{self, Plan, Session};
use crate::lineage::{Highlight, Lineage, Stop};
use crate::package::Port;

pub struct Tracing {
    /// As the whole plan calls it, so that it holds on any level.
    pub port: Port,
    pub column: String,
    /// The way of the column, once it is known. It is empty if the column has gone.
    pub path: Option<Vec<Stop>>,
    /// What is lit on the level in view.
    highlight: Option<Highlight>,
    /// The package's revision, and what the names of that level start with.
    asked: Option<(u64, String)>,
    job: Job<(Vec<Stop>, Highlight)>,
}

impl Tracing {
    pub fn new(port: Port, column: String) -> Self {
        Self { port, column, path: None, highlight: None, asked: None, job: Job::default() }
    }

    pub fn highlight(&self) -> Option<&Highlight> {
        self.highlight.as_ref().filter(|_| self.path.as_ref().is_some_and(|path| !path.is_empty()))
    }

    pub fn refresh(&mut self) {
        self.asked.iter_mut().for_each(|(revision, _)| *revision = u64::MAX);
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_busy()
    }

    pub fn keep_up(&mut self, plan: &Arc<Plan>, revision: u64, session: &Arc<Session>, context: &egui::Context) {
        let level = plan.whole_name("");
        // The names of one level mean nothing on another.
        self.highlight.take_if(|_| self.asked.as_ref().is_some_and(|(_, asked)| *asked != level));
        let wanted = Some((revision, level));
        if self.asked != wanted {
            let (plan, session, port, column) = (plan.clone(), session.clone(), self.port.clone(), self.column.clone());
            self.job = Job::start(context, move |answer, control| {
                std::thread::sleep(PAUSE);
                if !control.is_stopped() {
                    let whole = plan.informed(session.trusted);
                    let lineage = Lineage::of(whole, &engine::check(whole, &session));
                    answer((lineage.path(&port, &column), lineage.highlight(&plan, &port, &column)));
                }
            });
            self.asked = wanted;
        }
        if let Some((path, highlight)) = self.job.answers().pop() {
            (self.path, self.highlight) = (Some(path), Some(highlight));
            context.request_repaint();
        }
    }
}
