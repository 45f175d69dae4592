//! The system's file dialogs, behind a trait so that tests can stand in for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::job::Job;
use crate::nodes::Usage;
use crate::package::Pick;
use crate::paths::EXTENSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub to_write: bool,
    pub package: bool,
    pub is_folder: bool,
}

impl From<Pick> for Wanted {
    fn from(pick: Pick) -> Self {
        Self { to_write: pick == Pick::NewFile, package: false, is_folder: pick == Pick::Folder }
    }
}

impl From<Usage> for Wanted {
    fn from(usage: Usage) -> Self {
        Self { to_write: matches!(usage, Usage::Write | Usage::Keep), package: false, is_folder: usage.is_folder() }
    }
}

pub trait Picker: Send + Sync {
    /// Waits for the user's choice. It is never called on the drawing thread.
    fn pick(&self, wanted: Wanted, folder: &Path) -> Option<PathBuf>;
}

pub struct SystemPicker;

impl Picker for SystemPicker {
    fn pick(&self, wanted: Wanted, folder: &Path) -> Option<PathBuf> {
        let dialog = rfd::AsyncFileDialog::new().set_directory(folder);
        let dialog = match wanted {
            Wanted { package: false, .. } => dialog,
            Wanted { to_write: true, .. } => dialog.add_filter("Flumen packages", &[EXTENSION]),
            _ => dialog.add_filter("Flumen and SSIS packages", &[EXTENSION, "dtsx", "dtproj", "ispac"]),
        };
        let file = if wanted.is_folder {
            pollster::block_on(dialog.pick_folder())
        } else if wanted.to_write {
            pollster::block_on(dialog.save_file())
        } else {
            pollster::block_on(dialog.pick_file())
        };
        file.map(|file| file.path().to_owned())
    }
}

/// A dialog that is open. It answers once, when it closes.
pub type Picking = Job<Option<PathBuf>>;

pub fn ask(picker: &Arc<dyn Picker>, wanted: Wanted, folder: &Path, context: &egui::Context) -> Picking {
    let (picker, folder) = (picker.clone(), folder.to_owned());
    Job::start(context, move |answer, _| answer(picker.pick(wanted, &folder)))
}
