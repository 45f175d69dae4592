//! A whole run, and the account of it.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::commit::{Written, take_turn};
use super::execute::Execution;
use super::{Control, Plan, Session, check, state};
use crate::database::Link;
use crate::nodes::{MAIN, Shape};
use crate::package::{Diagnostic, Port};
use crate::values::format::{grouped, some_quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Succeeded,
    Failed,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    pub seconds: f64,
    /// The nodes that started, in order. Unless the run succeeded, the counts say how far it came.
    pub nodes: Vec<NodeReport>,
    /// The files that were put in place.
    pub files: Vec<FileReport>,
    pub messages: Vec<Diagnostic>,
    /// What went through temporary files.
    #[serde(default)]
    pub bytes_spilled: u64,
    /// It failed while it put its files in place, so some may be new. A message names them.
    #[serde(default)]
    pub is_partial: bool,
    /// The connections that it can change.
    #[serde(default)]
    pub databases: Vec<DatabaseReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeReport {
    pub name: String,
    pub kind: String,
    pub rows_in: u64,
    /// Its share of the run's time. It is an estimate, because nodes work at the same time.
    pub seconds: f64,
    pub outputs: Vec<OutputReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputReport {
    /// As a wire names it. For a target, the node's own name and the rows that it wrote.
    pub port: String,
    pub rows: u64,
    pub connected: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReport {
    pub node: String,
    pub path: String,
    pub rows: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatabaseReport {
    pub connection: String,
    /// It holds changes of this run, or may hold them after a commit that got no answer.
    pub committed: bool,
}

impl Report {
    pub fn new(status: Status) -> Self {
        let (seconds, nodes, files, messages, bytes_spilled, is_partial, databases) = Default::default();
        Self { status, seconds, nodes, files, messages, bytes_spilled, is_partial, databases }
    }

    pub fn failed(problem: Diagnostic) -> Self {
        Self { messages: vec![problem], ..Self::new(Status::Failed) }
    }

    /// How far a run has come.
    pub fn so_far(plan: &Plan, control: &Control, started: Instant, status: Status) -> Self {
        let (counts, seconds) = (control.counts(), control.seconds());
        let mut nodes = Vec::new();
        for planned in plan.in_order() {
            let used = planned
                .outputs
                .iter()
                .filter(|output| output.needs.is_none() || plan.is_wired(&Port::new(planned.name(), &output.name)));
            let names = used.map(|output| output.name.as_str()).chain(planned.outputs.is_empty().then_some(MAIN));
            let output = |name| {
                let port = Port::new(planned.name(), name);
                let connected = plan.is_wired(&port) || planned.outputs.is_empty();
                Some(OutputReport { rows: *counts.get(&port)?, port: port.to_string(), connected })
            };
            let outputs: Vec<OutputReport> = names.filter_map(output).collect();
            let rows_in = planned.live_wires().filter_map(|wire| counts.get(&wire.from)).sum();
            if !outputs.is_empty() {
                nodes.push(NodeReport {
                    name: planned.name().to_owned(),
                    kind: planned.node.kind.clone(),
                    rows_in,
                    seconds: seconds.get(planned.name()).map_or(0.0, |seconds| (seconds * 1000.0).round() / 1000.0),
                    outputs,
                });
            }
        }
        let seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let database =
            |link: &Arc<Link>| DatabaseReport { connection: link.name.clone(), committed: link.has_committed() };
        let databases = control.links().iter().map(database).collect();
        Self { seconds, nodes, databases, bytes_spilled: control.space().bytes_spilled() as u64, ..Self::new(status) }
    }

    /// What has become of the targets of a run that did not succeed.
    pub fn aftermath(&self) -> String {
        let files = if self.is_partial { "Some files may have changed." } else { "No file was changed." };
        let changed: Vec<_> = self.databases.iter().filter(|own| own.committed).map(|own| &own.connection).collect();
        match changed[..] {
            [] if self.databases.is_empty() || self.is_partial => files.to_owned(),
            [] => "No file or database was changed.".to_owned(),
            _ => format!("{files} What it committed to {} stays.", some_quoted(changed)),
        }
    }

    pub fn spill_note(&self) -> Option<String> {
        let megabytes = Some(self.bytes_spilled >> 20).filter(|megabytes| *megabytes > 0)?;
        Some(format!("{} MB went through temporary files.", grouped(megabytes)))
    }

    pub fn outputs(&self) -> impl Iterator<Item = &OutputReport> {
        self.nodes.iter().flat_map(|node| &node.outputs)
    }

    pub fn rows(&self, port: &str) -> Option<u64> {
        self.outputs().find(|output| output.port == port).map(|output| output.rows)
    }
}

/// Checks the package, runs all of it, and commits its databases and files if all went well.
pub fn run(plan: &Plan, control: &Control) -> Report {
    run_in(plan, &Session::trusted(), control)
}

/// As `run`, with the passwords of a session.
pub fn run_in(plan: &Plan, session: &Session, control: &Control) -> Report {
    let (started, mut checked) = (Instant::now(), check(plan, session));
    if plan.state.is_used() && !plan.file.exists() {
        checked
            .problems
            .push(Diagnostic::error("Save the package first. It keeps values for the next run beside its file."));
    }
    let discreet = |mut messages: Vec<Diagnostic>| {
        super::discretion::withhold(plan, &checked, plan.working(), &mut messages);
        messages
    };
    if checked.has_errors() {
        return Report {
            messages: discreet(checked.problems.clone()),
            ..Report::so_far(plan, control, started, Status::Failed)
        };
    }
    let mut execution = Execution::new(plan, session, control, true);
    execution.nodes = plan.working().filter(|planned| !planned.is_resting).collect();
    // Each stage checks its nodes again on settled types, and says what still holds.
    execution.messages.clone_from(&plan.problems);
    control.drafts().mean_to_commit(&plan.folder);
    let outcome = if execution.run() { commit(&mut execution) } else { Ok(None) };
    control.drafts().discard();
    execution.transactions.close();
    let status = match outcome {
        Ok(Some(_)) => Status::Succeeded,
        Ok(None) if control.is_stopped() => Status::Stopped,
        _ => Status::Failed,
    };
    let report = Report::so_far(plan, control, started, status);
    let file = |Written { node, path, rows }| FileReport {
        rows: rows.or_else(|| report.rows(&node)).unwrap_or(0),
        node,
        path,
    };
    let is_target = |written: &Written| !plan.nodes[&written.node].files(true).is_empty();
    let is_partial = matches!(outcome, Err(true));
    let files = outcome.ok().flatten().into_iter().flatten().filter(is_target).map(file).collect();
    Report { files, messages: discreet(execution.messages), is_partial, ..report }
}

/// Gives the files, or `None` if it did not come to them. An error says whether some stay changed.
fn commit(execution: &mut Execution) -> Result<Option<Vec<Written>>, bool> {
    let (plan, control) = (execution.plan, execution.control);
    let prepared = execution.prepare_commit();
    let Ok(notes) = prepared.map_err(|problem| execution.messages.extend((!control.is_stopped()).then_some(problem)))
    else {
        return Ok(None);
    };
    if !control.drafts().is_empty() || plan.state.is_used() || !execution.changes.is_empty() {
        execution.messages.extend(take_turn(&plan.folder, control));
    }
    let drafted = (!execution.messages.iter().any(Diagnostic::is_error)).then(|| state::draft(execution));
    let Some(drafted) = drafted.filter(|_| !control.is_stopped()) else { return Ok(None) };
    let Ok(drafted) = drafted.map_err(|problem| execution.messages.push(problem)) else { return Ok(None) };
    let committed = control.drafts().commit(&execution.transactions.pending(), &mut execution.messages);
    // A folder that was made for nothing can go only when it is empty.
    control.drafts().discard();
    let committed = committed.map_err(|refusal| {
        let problem = Diagnostic::error(&refusal.message);
        execution.messages.push(refusal.node.map_or(problem.clone(), |node| {
            let planned = &plan.nodes[&node];
            let property = planned.texts(|shape| matches!(shape, Shape::Path(_))).into_iter().next().map(|own| own.0);
            planned.node.locate(Diagnostic { property, ..problem })
        }));
        refusal.is_partial
    })?;
    execution.messages.extend(drafted.notes.into_iter().chain(notes).filter(|_| committed.is_some()));
    if committed.is_some() {
        execution.messages.extend(execution.transactions.clear_logs());
    }
    Ok(committed)
}
