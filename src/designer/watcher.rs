//! Notices what other programs do to the open package: changes to its file, and runs of it.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::job::Job;
use crate::engine::history::{History, PastRun};
use crate::package::Document;

pub enum News {
    /// What the file holds now, or why it cannot be opened.
    File(Result<Document, String>),
    Runs(Vec<PastRun>),
}

/// It asks the system twice a second, because a shared drive sends no word of a change.
pub fn watch(file: PathBuf, home: PathBuf, context: &egui::Context) -> Job<News> {
    Job::start(context, move |tell, control| {
        let history = History::of(&file, &home);
        let stamp = |path| {
            fs::metadata(path).ok().map(|found| (found.len(), found.modified().unwrap_or(SystemTime::UNIX_EPOCH)))
        };
        let (mut told, mut before, mut runs) = (None, stamp(&*file), None);
        while !control.is_stopped() {
            // A file that is still being written changes from one look to the next.
            let now = stamp(&file);
            if now == std::mem::replace(&mut before, now) && told.replace(now) != Some(now) {
                tell(News::File(Document::load(&file).map_err(|problem| problem.message)));
            }
            let now = stamp(history.folder());
            if runs.replace(now) != Some(now) {
                tell(News::Runs(history.runs()));
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    })
}
