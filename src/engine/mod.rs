//! Checks, previews and runs a package. It knows kinds only through their trait, and nothing of the window.

mod check;
mod control;
mod drafts;
mod execute;
mod parameters;
mod plan;
mod preview;
mod report;
mod stages;

pub use check::{Checked, Columns, check};
pub use control::Control;
pub use plan::{Plan, Planned, Wire};
pub use preview::{Preview, PreviewRequest, preview};
pub use report::{FileReport, NodeReport, OutputReport, Report, Status, run};

use crate::nodes::support::memory::Memory;
use crate::package::{Diagnostic, Document, Edit};

/// What outlives one check, preview or run.
#[derive(Default)]
pub struct Session {
    pub memory: Memory,
    /// The user has agreed that the package may reach network paths.
    pub trusted: bool,
}

impl Session {
    /// For a command that is itself the user's consent.
    pub fn trusted() -> Self {
        Self { trusted: true, ..Self::default() }
    }
}

/// Starts a thread with the stack that planning a large package takes.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).expect("the system starts a thread");
}

/// A package that reads one data file, and the name of its node. `path` is as the package should spell it.
pub fn package_for_data(path: &str) -> Result<(Document, String), String> {
    let name = name_for_file(path);
    let mut edits = vec![
        Edit::AddNode { name: name.clone(), kind: "read_csv".to_owned() },
        Edit::set(&name, "path", Some(path.into())),
    ];
    if path.to_lowercase().ends_with(".tsv") {
        edits.push(Edit::set(&name, "delimiter", Some("\\t".into())));
    }
    Ok((Document::default().edited(&edits)?, name))
}

fn name_for_file(path: &str) -> String {
    let stem = std::path::Path::new(path).file_stem().unwrap_or_default().to_string_lossy().replace(['.', ' '], "_");
    if stem.is_empty() { "data".to_owned() } else { stem }
}

/// Runs `work`, and turns a panic in it into a message.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(internal(text.unwrap_or("no details")))
    })
}

/// For what should never happen.
pub fn internal(details: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("This is a fault in Flumen, not in your package. Please report it: {details}"))
}
