//! The system's file dialogs, behind a trait so that tests can stand in for them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use crate::paths::EXTENSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub to_write: bool,
    pub package: bool,
    pub is_folder: bool,
}

pub trait Picker: Send + Sync {
    /// Waits for the user's choice. It is never called on the drawing thread.
    fn pick(&self, wanted: Wanted, folder: &Path) -> Option<PathBuf>;
}

pub struct SystemPicker;

impl Picker for SystemPicker {
    fn pick(&self, wanted: Wanted, folder: &Path) -> Option<PathBuf> {
        let dialog = rfd::AsyncFileDialog::new().set_directory(folder);
        let dialog = if wanted.package { dialog.add_filter("Flumen packages", &[EXTENSION]) } else { dialog };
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

/// A dialog that is open.
pub struct Picking(mpsc::Receiver<Option<PathBuf>>);

impl Picking {
    pub fn start(picker: &Arc<dyn Picker>, wanted: Wanted, folder: &Path, context: &egui::Context) -> Self {
        let (answer, inbox) = mpsc::channel();
        let (picker, folder, context) = (picker.clone(), folder.to_owned(), context.clone());
        std::thread::spawn(move || {
            let _ = answer.send(picker.pick(wanted, &folder));
            context.request_repaint();
        });
        Self(inbox)
    }

    /// `Some` once the dialog has closed.
    pub fn answer(&self) -> Option<Option<PathBuf>> {
        match self.0.try_recv() {
            Err(mpsc::TryRecvError::Empty) => None,
            answer => Some(answer.ok().flatten()),
        }
    }
}
