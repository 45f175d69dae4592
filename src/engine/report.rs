//! The account of a run.

use std::time::Instant;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::commit::Written;
use super::{Control, Plan};
use crate::diagnostic::Diagnostic;
use crate::nodes::{MAIN, Usage};
use crate::package::Port;
use crate::values::format::{counted, grouped, some_quoted};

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
    /// The files that it has written, moved or removed. After a failure, they are those of a loop or a failure branch.
    #[serde(default)]
    pub files_changed: u64,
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
    /// Those that a loop has finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes: Option<u64>,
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
        let (seconds, nodes, files, messages, bytes_spilled, is_partial, files_changed, databases) = Default::default();
        Self { status, seconds, nodes, files, messages, bytes_spilled, is_partial, files_changed, databases }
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
            let names = used
                .map(|output| output.name.as_str())
                .chain((planned.outputs.is_empty() && planned.body.is_none()).then_some(MAIN));
            let output = |name| {
                let port = Port::new(planned.name(), name);
                let connected = plan.is_wired(&port) || planned.outputs.is_empty();
                Some(OutputReport { rows: *counts.get(&plan.resolved(&port))?, port: port.to_string(), connected })
            };
            let outputs: Vec<OutputReport> = names.filter_map(output).collect();
            let rows_in = planned.live_wires().filter_map(|wire| counts.get(&wire.from)).sum();
            let passes = control.passes().get(planned.name()).copied();
            if !outputs.is_empty() || passes.is_some() {
                nodes.push(NodeReport {
                    name: planned.name().to_owned(),
                    kind: planned.node.kind.clone(),
                    rows_in,
                    seconds: seconds.get(planned.name()).map_or(0.0, |seconds| (seconds * 1000.0).round() / 1000.0),
                    outputs,
                    passes,
                });
            }
        }
        let seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let mut links = IndexMap::<String, bool>::new();
        control.links().iter().for_each(|link| *links.entry(link.name.clone()).or_default() |= link.has_committed());
        let databases =
            links.into_iter().map(|(connection, committed)| DatabaseReport { connection, committed }).collect();
        let mut report = Self {
            seconds,
            nodes,
            databases,
            bytes_spilled: control.space().bytes_spilled() as u64,
            ..Self::new(status)
        };
        let written = control.written();
        let file = |Written { node, path, rows }| FileReport {
            rows: rows.or_else(|| report.rows(&node)).unwrap_or(0),
            node,
            path,
        };
        let is_target = |written: &&Written| plan.nodes[&written.node].has_path(|usage| usage == Usage::Write);
        report.files = written.iter().filter(is_target).cloned().map(file).collect();
        report.files_changed =
            written.iter().map(|own| &own.path).collect::<std::collections::HashSet<_>>().len() as u64;
        report
    }

    /// What has become of the targets of a run that did not succeed.
    pub fn aftermath(&self) -> String {
        let files = match self.files_changed {
            _ if self.is_partial => "Some files may have changed.".to_owned(),
            0 => "No file was changed.".to_owned(),
            count => format!("What it committed to {} stays.", counted(count, "file")),
        };
        let changed: Vec<_> = self.databases.iter().filter(|own| own.committed).map(|own| &own.connection).collect();
        match changed[..] {
            [] if self.databases.is_empty() || self.is_partial || self.files_changed > 0 => files,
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
