//! A run in a child `flumen run`, so that Stop is immediate and a crash takes no unsaved work with it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use super::app::Host;
use super::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::{self, Plan, Report, Status};
use crate::flow::DEFAULT_BUDGET;
use crate::package::Port;
use crate::paths::HOME_VARIABLE;

pub struct Run {
    /// How far it has come, or how it ended.
    pub report: Report,
    /// The report's rows by port, and its seconds by node, for the level in view.
    pub rows: HashMap<Port, u64>,
    pub seconds: HashMap<String, f64>,
    /// The ports that rows have left in the last second or so, and when.
    pub last_flow: HashMap<Port, f64>,
    /// In milliseconds since 1970.
    pub started: i64,
    /// The revision of the package that it ran.
    pub revision: u64,
    inbox: mpsc::Receiver<Report>,
    /// The child's input stays open as long as this does, and the child stops when that closes.
    keep_going: Option<mpsc::Sender<()>>,
}

impl Run {
    /// Runs the package as if it were saved.
    pub fn start(host: &Host, workspace: &Workspace, context: &egui::Context) -> Self {
        let ((reports, inbox), (keep_going, going)) = (mpsc::channel(), mpsc::channel());
        let mut command = Command::new(&host.program);
        command
            .args(["run", "--attached", &format!("--memory={}MB", budget(context) >> 20)])
            .args(workspace.values().iter().map(|(name, text)| format!("--set={name}={text}")));
        let package = workspace.plan.file.clone();
        command.arg("--").arg(&package);
        command.env(HOME_VARIABLE, &host.home).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (text, context) =
            (serde_json::json!([workspace.document().text(), workspace.worker.session.passwords]), context.clone());
        let (started, (rows, seconds, last_flow)) = (chrono::Utc::now().timestamp_millis(), Default::default());
        std::thread::spawn(move || {
            let send = |report| {
                let _ = reports.send(report);
                context.request_repaint();
            };
            if let Err(error) = follow(command, text, going, &send) {
                let mut report = Report::failed(Diagnostic::error(format!("The run ended unexpectedly: {error}.")));
                report.messages.extend(engine::recover(&package));
                report.is_partial = report.messages[1..].iter().any(|message| message.severity != Severity::Note);
                send(report);
            }
        });
        let (report, revision, keep_going) = (Report::new(Status::Running), workspace.revision(), Some(keep_going));
        Self { report, rows, seconds, last_flow, started, revision, inbox, keep_going }
    }

    /// Takes in the latest news. Returns true in the frame in which the run ends.
    pub fn receive(&mut self, level: &Plan) -> bool {
        let Some(latest) = self.inbox.try_iter().last() else { return false };
        self.report = latest;
        self.take_counts(level);
        self.keep_going.take_if(|_| self.report.status != Status::Running);
        !self.is_running()
    }

    fn take_counts(&mut self, level: &Plan) {
        let report = &self.report;
        for output in report.outputs() {
            let whole = Port::parse(&output.port);
            let Some(port) = level.own_name(&whole.node).map(|node| Port::new(node, &whole.output)) else { continue };
            if self.rows.insert(port.clone(), output.rows).unwrap_or(0) != output.rows {
                self.last_flow.insert(port, report.seconds);
            }
        }
        self.last_flow.retain(|_, at| report.status == Status::Running && report.seconds - *at < 1.5);
        // A node's time is also that of the nodes in it.
        self.seconds.clear();
        for node in &report.nodes {
            let mut holders = node.name.match_indices('/').map(|(at, _)| &node.name[..at]).chain([&*node.name]);
            holders
                .find_map(|name| level.own_name(name))
                .into_iter()
                .for_each(|own| *self.seconds.entry(own.to_owned()).or_default() += node.seconds);
        }
    }

    pub fn show_level(&mut self, level: &Plan) {
        (self.rows, self.last_flow) = Default::default();
        self.take_counts(level);
    }

    pub fn is_running(&self) -> bool {
        self.report.status == Status::Running
    }

    pub fn stop(&mut self) {
        self.keep_going = None;
    }
}

/// The memory that runs from the window may take for their rows. egui stores it, since it is the computer's own.
pub fn budget(context: &egui::Context) -> usize {
    context.data_mut(|data| data.get_persisted(egui::Id::new("budget"))).unwrap_or(DEFAULT_BUDGET)
}

pub fn set_budget(context: &egui::Context, bytes: usize) {
    context.data_mut(|data| data.insert_persisted(egui::Id::new("budget"), bytes));
}

fn follow(
    mut command: Command,
    text: serde_json::Value,
    going: mpsc::Receiver<()>,
    send: &dyn Fn(Report),
) -> io::Result<()> {
    let mut child = command.spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    std::thread::spawn(move || input.write_all(format!("{text}\n").as_bytes()).map(|()| going.recv()));
    let mut ended = false;
    for report in BufReader::new(output)
        .lines()
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_str::<Report>(&line).ok())
    {
        ended = report.status != Status::Running;
        send(report);
    }
    let status = child.wait()?;
    if ended { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}
