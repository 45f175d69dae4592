//! Follows one column through the whole package, off the drawing thread.

use std::collections::HashSet;
use std::sync::Arc;

use super::job::{Job, PAUSE};
use crate::engine::{self, Plan, Session};
use crate::lineage::{Highlight, Lineage, Side, Stop};
use crate::package::Port;

pub struct Tracing {
    /// As the whole plan calls it, so that it holds on any level.
    pub port: Port,
    pub column: String,
    /// The columns that were last known at the port, which tell when this one is renamed.
    columns: Vec<String>,
    /// The way of the column, once it is known. It is empty if the column has gone.
    pub path: Option<Vec<Stop>>,
    /// What is lit on the level in view.
    highlight: Option<Highlight>,
    /// The package's revision, and what the names of that level start with.
    asked: Option<(u64, String)>,
    job: Job<Traced>,
}

struct Traced {
    column: String,
    columns: Vec<String>,
    path: Vec<Stop>,
    highlight: Highlight,
}

impl Tracing {
    pub fn new(port: Port, column: String) -> Self {
        Self { port, column, columns: Vec::new(), path: None, highlight: None, asked: None, job: Job::default() }
    }

    pub fn highlight(&self) -> Option<&Highlight> {
        self.highlight.as_ref().filter(|_| self.path.as_ref().is_some_and(|path| !path.is_empty()))
    }

    pub fn refresh(&mut self) {
        self.asked.iter_mut().for_each(|(revision, _)| *revision = u64::MAX);
    }

    /// Both names are as the whole plan has them.
    pub fn follow_node(&mut self, from: &str, to: &str) {
        if let Some(rest) = self.port.node.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            self.port.node = format!("{to}{rest}");
        }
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
            let before = self.columns.clone();
            self.job = Job::start(context, move |answer, control| {
                std::thread::sleep(PAUSE);
                if !control.is_stopped() {
                    let whole = plan.informed(session.trusted);
                    let checked = engine::check(whole, &session);
                    let known = checked.columns.get(&whole.resolved(&port));
                    let columns: Vec<String> =
                        known.map_or(before.clone(), |own| own.schema.names().map(str::to_owned).collect());
                    let (column, lineage) = (new_name(column, &before, &columns), Lineage::of(whole, &checked));
                    let (path, highlight) = (lineage.path(&port, &column), lineage.highlight(&plan, &port, &column));
                    let path = without_repeats(path);
                    answer(Traced { column, columns, path, highlight });
                }
            });
            self.asked = wanted;
        }
        if let Some(Traced { column, columns, path, highlight }) = self.job.answers().pop() {
            (self.column, self.columns) = (column, columns);
            (self.path, self.highlight) = (Some(path), Some(highlight));
            context.request_repaint();
        }
    }
}

/// A column counts as renamed if it has gone, and a new one stands in its place.
fn new_name(column: String, before: &[String], now: &[String]) -> String {
    let successor = before.iter().zip(now).find(|(old, _)| **old == column).map(|(_, new)| new);
    successor.filter(|new| !now.contains(&column) && !before.contains(new)).cloned().unwrap_or(column)
}

/// A column that leaves a node by several outputs has a stop for each, and they would read the same.
fn without_repeats(mut path: Vec<Stop>) -> Vec<Stop> {
    let mut seen = HashSet::new();
    path.retain(|Stop { side, node, column, how, .. }| {
        seen.insert((node.clone(), column.clone(), how.clone())) || *side == Side::Chosen
    });
    path
}
