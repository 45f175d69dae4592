//! `flumen run`.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Memory, Parameters, conclude, print, tables, tell};
use crate::diagnostic::Diagnostic;
use crate::engine::history::{History, PastRun};
use crate::engine::{self, Control, Plan, Report, Session, Status};
use crate::package::{Document, Port};
use crate::paths;
use crate::values::format::{counted, grouped};

#[derive(clap::Args)]
pub struct Arguments {
    package: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
    /// Write an account of the run as JSON, whether it succeeds or fails
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    memory: Memory,
    /// For the designer: the package's text and the passwords are one JSON line on standard input, whose end stops the run.
    /// Reports go to standard output, one a line
    #[arg(long, hide = true)]
    attached: bool,
}

enum Event {
    Interrupted,
    Finished(Report),
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let path = &arguments.package;
    let mut session = Session::trusted();
    let document = if arguments.attached { receive(&mut session) } else { Document::load(path) };
    let (problems, recovered): (Vec<_>, _) = engine::recover(path).into_iter().partition(Diagnostic::is_error);
    let document = problems.into_iter().next().map_or(document, Err);
    let plan = document.map(|document| Arc::new(super::plan(&document, path, &arguments.parameters).trusted()));
    // A report that cannot be written is found out before anything changes.
    if let Some(Err(problem)) =
        arguments.report.as_deref().map(|report| check_report_path(report, path, plan.as_deref().ok()))
    {
        return conclude(path, [recovered, vec![problem]].concat());
    }
    let history = paths::home().filter(|_| path.is_file()).map(|home| History::of(path, &home));
    let started = chrono::Utc::now().timestamp_millis();
    // A scheduler's account may have no folder of its own, and its runs are no worse for that.
    let record = |report: &Report| {
        let run = PastRun { started, in_designer: arguments.attached, report: report.clone() };
        history.iter().for_each(|history| drop(history.record(&run)));
    };
    record(&Report::new(Status::Running));
    let mut report = plan
        .map_or_else(Report::failed, |plan| supervise(plan, session, arguments.memory.control(), arguments.attached));
    report.messages.splice(0..0, recovered);
    record(&report);
    if let Some(file) = &arguments.report {
        let json = serde_json::to_string_pretty(&report).unwrap_or_default() + "\n";
        // The targets are in place, and a scheduler that took this for a failure would write them again.
        let problem = crate::replacing::replace(file, json.as_bytes()).err();
        report.messages.extend(problem.map(|error| Diagnostic::warning(unwritable_report(file, &error).message)));
    }
    let code = if arguments.attached {
        send(&report);
        ExitCode::SUCCESS
    } else {
        let code = conclude(path, std::mem::take(&mut report.messages));
        tell(&summary(&report));
        code
    };
    if report.status == Status::Succeeded { code } else { ExitCode::FAILURE }
}

fn unwritable_report(file: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot write the report {}: {}.", file.display(), paths::explain(error)))
}

fn check_report_path(report: &Path, package: &Path, plan: Option<&Plan>) -> Result<(), Diagnostic> {
    let named = plan.into_iter().flat_map(|plan| {
        plan.paths().map(|path| plan.folder.join(path)).chain(plan.state_file()).chain(plan.database_files().cloned())
    });
    match paths::real(report) {
        own if named.chain([package.to_owned()]).any(|file| paths::real(&file) == own) => {
            Err(io::Error::other("it is the package, or a file that the package reads or writes"))
        }
        other => crate::replacing::check_writable(&other),
    }
    .map_err(|error| unwritable_report(report, &error))
}

fn receive(session: &mut Session) -> Result<Document, Diagnostic> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line).map_err(Diagnostic::internal)?;
    let text: String;
    (text, session.passwords) = serde_json::from_str(&line).map_err(Diagnostic::internal)?;
    Document::parse(&text)
}

fn send(report: &Report) {
    let _ = print(&(serde_json::to_string(report).unwrap_or_default() + "\n"));
    let _ = io::stdout().flush();
}

/// Runs on another thread, and shows progress on this one. An interruption does not wait for the work to notice.
fn supervise(plan: Arc<Plan>, session: Session, control: Control, attached: bool) -> Report {
    let (started, (events, inbox)) = (Instant::now(), mpsc::channel());
    let interrupt = {
        let events = events.clone();
        move || drop(events.send(Event::Interrupted))
    };
    if attached {
        let interrupt = interrupt.clone();
        std::thread::spawn(move || {
            let _ = io::stdin().read_to_end(&mut Vec::new());
            interrupt();
        });
    }
    let _ = ctrlc::set_handler(interrupt);
    engine::spawn({
        let (plan, control) = (plan.clone(), control.clone());
        move || {
            let report =
                engine::guarded(|| Ok(engine::run_in(&plan, &session, &control))).unwrap_or_else(Report::failed);
            let _ = events.send(Event::Finished(report));
        }
    });
    let bar = if attached { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    bar.set_style(
        ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner()),
    );
    let report = loop {
        match inbox.recv_timeout(Duration::from_millis(100)) {
            Ok(Event::Finished(report)) => break report,
            Ok(Event::Interrupted) if control.stop() => {
                // A server works on, and keeps its locks, until it is told.
                let deadline = Instant::now() + Duration::from_secs(plan.uses_databases().into());
                while let Ok(Event::Interrupted) =
                    inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
                {}
                break Report::so_far(&plan, &control, started, Status::Stopped);
            }
            _ if attached => send(&Report::so_far(&plan, &control, started, Status::Running)),
            _ => bar.set_message(progress(&plan, &control)),
        }
    };
    bar.finish_and_clear();
    report
}

fn progress(plan: &Plan, control: &Control) -> String {
    let counts = control.counts();
    let total = |of: fn(&engine::Planned) -> bool| {
        let is_passage =
            |planned: &engine::Planned| planned.kind.is_some_and(|kind| kind.group == crate::nodes::Group::Reuse);
        counts
            .iter()
            .filter(|(port, _)| of(&plan.nodes[&port.node]) && !is_passage(&plan.nodes[&port.node]))
            .map(|(_, rows)| rows)
            .sum::<u64>()
    };
    match total(|planned| planned.inputs.is_empty()) {
        0 => "Looking at the sources".to_owned(),
        read => {
            format!(
                "{} read, {} written",
                counted(read, "row"),
                grouped(total(|planned| planned.outputs.is_empty() || planned.writes_database()))
            )
        }
    }
}

fn summary(report: &Report) -> String {
    match report.status {
        Status::Succeeded => {}
        Status::Stopped => return format!("The run was stopped. {}", report.aftermath()),
        _ => return format!("The run failed. {}", report.aftermath()),
    }
    let mut rows = vec![["Node", "Kind", "Rows", ""].map(str::to_owned).to_vec()];
    for node in &report.nodes {
        let passes = |count| format!("{} {}", grouped(count), if count == 1 { "pass" } else { "passes" });
        rows.extend(node.passes.map(|count| vec![node.name.clone(), node.kind.clone(), String::new(), passes(count)]));
        for output in &node.outputs {
            let is_main = Port::parse(&output.port).output.is_empty();
            let mut files = report.files.iter().filter(|file| file.node == node.name);
            let remark = match files.next() {
                Some(file) => match files.filter(|other| other.path != file.path).count() as u64 {
                    0 => format!("written to {}", file.path),
                    others => format!("written to {} and {} more", file.path, grouped(others)),
                },
                None if !output.connected && !is_main => "not wired".to_owned(),
                None => String::new(),
            };
            rows.push(vec![output.port.clone(), node.kind.clone(), grouped(output.rows), remark]);
        }
    }
    let spilled = report.spill_note().map(|note| format!(" {note}")).unwrap_or_default();
    format!(
        "{}The run succeeded in {:.2} s.{spilled}",
        tables::aligned(&rows, &[false, false, true, false]),
        report.seconds
    )
}
