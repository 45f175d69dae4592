//! A run's files, from when they are started until all of them replace their targets, or none does.
//!
//! Each is written beside its target as a hidden *draft*. A *journal* says where those lie, and then which are to be
//! renamed. So if the process is killed, the next run can clear up after it, or finish what it had begun.

mod drafter;
mod drafts;
mod folders;
mod journal;
mod state;
mod swaps;

use std::path::Path;
use std::time::Duration;

pub use drafter::{Drafter, writes_too};
pub use drafts::{Drafts, Written, are_apart};
pub(super) use state::draft_state;

use super::Control;
use crate::diagnostic::Diagnostic;
use crate::paths;

/// Waits until no other run from this folder commits, and keeps them from it until the drafts are discarded.
/// Then deals with what killed runs have left, and says what that was. A stop ends the wait.
pub(super) fn take_turn(folder: &Path, control: &Control) -> Vec<Diagnostic> {
    loop {
        if let Some(messages) = control.drafts().try_turn(folder) {
            return messages;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Finishes or undoes what killed runs from this package's folder have left half done, and removes their drafts.
/// It comes before a plan is made, since that reads what earlier runs have kept. After an error no run should start.
pub fn recover(package: &Path) -> Vec<Diagnostic> {
    let folder = paths::folder_of(package);
    if journal::any_abandoned(&folder) { take_turn(&folder, &Control::default()) } else { Vec::new() }
}
