//! Checks, previews and runs a package. It knows kinds only through their trait, and nothing of the window.
//!
//! Read `plan` and `planned` first. They work out a package's nodes and their order without any data, with the help of
//! `nesting`, `ordering`, `links`, `skipping` and `connections`. `check` then lowers each node on no rows. `execute` lowers
//! them on real rows, in the stages of a `schedule`: for a `run`, which ends in a `commit`, or for a `rehearsal`, which
//! changes nothing and serves `preview`, `testing` and `breakpoint`.

pub mod breakpoint;
pub mod browse;
mod caches;
mod check;
mod commit;
mod connections;
mod control;
mod discretion;
mod earlier;
mod execute;
mod failure;
mod fates;
mod fingerprints;
mod frame;
mod freezer;
pub mod history;
mod level;
mod library;
mod links;
mod loops;
mod lowering;
mod neighbours;
mod nesting;
mod ordering;
mod outlining;
mod parameters;
mod plan;
mod planned;
mod preview;
mod rehearsal;
pub mod renames;
mod report;
mod respelling;
mod run;
mod schedule;
mod skipping;
mod stage;
mod state;
mod tap;
pub mod testing;
mod transactions;
mod trial;
mod windows_paths;

pub use check::{Checked, Columns, check, settle};
pub use commit::recover;
pub use connections::Connection;
pub use control::Control;
pub use discretion::discreet_problems;
pub use level::Caller;
pub use ordering::Condition;
pub use outlining::Outliner;
pub use plan::Plan;
use plan::each_stored_text;
pub use planned::{Planned, Wire};
pub use preview::{Preview, PreviewRequest, preview};
pub use report::{DatabaseReport, FileReport, NodeReport, OutputReport, Report, Status};
pub use run::{run, run_in};
pub use trial::try_expression;

pub use crate::flow::guarded;
use crate::nodes::Memory;

/// What outlives one check, preview or run.
#[derive(Default)]
pub struct Session {
    pub memory: Memory,
    pub freezer: freezer::Freezer,
    /// The user has agreed that the package may reach network paths and databases.
    pub trusted: bool,
    /// A check goes on with the columns that a source declares, where its file or database cannot be looked at.
    pub supposes_columns: bool,
    pub passwords: crate::database::Passwords,
    /// Counts the times that databases were to be read afresh. Until the next, previews remember their rows.
    pub epoch: std::sync::atomic::AtomicU64,
    /// For checks, which nothing stops.
    pub space: crate::flow::Space,
}

impl Session {
    /// For those who edit or convert a package, and may have none of its data.
    pub fn for_designing() -> Self {
        Self { supposes_columns: true, ..Self::default() }
    }

    /// For a command that is itself the user's consent.
    pub fn trusted() -> Self {
        Self { trusted: true, ..Self::default() }
    }
}

/// Starts a thread with the stack that planning a large package takes.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).expect("the system starts a thread");
}
