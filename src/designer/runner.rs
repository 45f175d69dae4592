//! A run in a child `flumen run`, so that Stop is immediate and a crash takes no unsaved work with it.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use crate::engine::{Report, Status};
use crate::package::{Diagnostic, Document};

pub struct Run {
    /// How far it has come, or how it ended.
    pub report: Report,
    /// The revision of the package that it ran.
    pub revision: u64,
    inbox: mpsc::Receiver<Report>,
    /// The child's input stays open as long as this does, and the child stops when that closes.
    keep_going: Option<mpsc::Sender<()>>,
}

impl Run {
    /// Runs the document as if it were saved at `path`.
    pub fn start(program: &Path, document: &Document, path: &Path, revision: u64, context: &egui::Context) -> Self {
        let ((reports, inbox), (keep_going, going)) = (mpsc::channel(), mpsc::channel());
        let mut command = Command::new(program);
        command.args(["run", "--attached", "--"]).arg(path).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (text, context) = (serde_json::Value::from(document.text()), context.clone());
        std::thread::spawn(move || {
            let send = |report| {
                let _ = reports.send(report);
                context.request_repaint();
            };
            if let Err(error) = follow(command, text, going, &send) {
                send(Report::failed(Diagnostic::error(format!("The run ended unexpectedly: {error}."))));
            }
        });
        Self { report: Report::new(Status::Running), revision, inbox, keep_going: Some(keep_going) }
    }

    /// Takes in the latest news. Returns true in the frame in which the run ends.
    pub fn receive(&mut self) -> bool {
        let Some(latest) = self.inbox.try_iter().last() else { return false };
        self.report = latest;
        self.keep_going.take_if(|_| self.report.status != Status::Running);
        !self.is_running()
    }

    pub fn is_running(&self) -> bool {
        self.report.status == Status::Running
    }

    pub fn stop(&mut self) {
        self.keep_going = None;
    }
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
