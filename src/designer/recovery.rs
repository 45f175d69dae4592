//! Unsaved work, written aside after every edit so that it outlives a window that is killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use crate::package::Document;
use crate::paths;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unsaved {
    /// The package's file, if it had been saved.
    pub package: Option<PathBuf>,
    /// Where its relative paths started.
    pub folder: PathBuf,
    /// In milliseconds since 1970.
    pub changed: i64,
    pub text: String,
    /// What the file held then, to tell whether it has changed since.
    pub saved: String,
    #[serde(skip)]
    file: PathBuf,
}

enum Order {
    Keep(Option<Unsaved>),
    Forget(PathBuf),
}

pub struct Recovery {
    /// What windows that are gone have left, the latest first.
    pub found: Vec<Unsaved>,
    kept: Option<Document>,
    writer: Option<(mpsc::Sender<Order>, JoinHandle<()>)>,
    troubles: mpsc::Receiver<String>,
}

impl Recovery {
    pub fn new(home: &Path) -> Self {
        let folder = home.join("unsaved");
        let left = paths::files_in(&folder, "json").into_iter().filter(|file| !is_in_use(file));
        let read =
            |file: PathBuf| Some(Unsaved { file: file.clone(), ..serde_json::from_slice(&fs::read(file).ok()?).ok()? });
        let mut found: Vec<Unsaved> = left.filter_map(read).collect();
        found.sort_by_key(|unsaved| -unsaved.changed);
        let ((orders, inbox), (complaints, troubles)) = (mpsc::channel(), mpsc::channel());
        let own = folder.join(format!("{}.json", uuid::Uuid::new_v4()));
        let writer = std::thread::spawn(move || obey(&own, &inbox, &complaints));
        Self { found, kept: None, writer: Some((orders, writer)), troubles }
    }

    /// Keeps the open package for as long as it has unsaved changes. Returns why that has failed.
    pub fn keep(&mut self, workspace: Option<&Workspace>) -> Option<String> {
        let workspace = workspace.filter(|workspace| workspace.is_unsaved());
        if workspace.map(Workspace::document) != self.kept.as_ref() {
            self.kept = workspace.map(|workspace| workspace.document().clone());
            self.order(Order::Keep(workspace.map(|workspace| Unsaved {
                package: workspace.path().map(Path::to_owned),
                folder: workspace.plan.folder.clone(),
                changed: chrono::Utc::now().timestamp_millis(),
                text: workspace.document().text().to_owned(),
                saved: workspace.saved().text().to_owned(),
                file: PathBuf::new(),
            })));
        }
        self.troubles.try_recv().ok()
    }

    pub fn forget(&mut self, unsaved: &Unsaved) {
        self.found.retain(|other| other.file != unsaved.file);
        self.order(Order::Forget(unsaved.file.clone()));
    }

    fn order(&self, order: Order) {
        if let Some((orders, _)) = &self.writer {
            let _ = orders.send(order);
        }
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        let _ = self.writer.take().map(|(orders, writer)| (drop(orders), writer.join()));
    }
}

/// A window holds a lock beside its file, which the system lets go however the window ends.
fn is_in_use(file: &Path) -> bool {
    File::open(file.with_extension("lock"))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

fn obey(own: &Path, orders: &mpsc::Receiver<Order>, complaints: &mpsc::Sender<String>) {
    let remove = |file: &Path| {
        ["json", "lock"].into_iter().for_each(|ending| drop(fs::remove_file(file.with_extension(ending))))
    };
    let (mut lock, mut is_failing) = (None, false);
    while let Ok(first) = orders.recv() {
        let waiting: Vec<Order> = std::iter::once(first).chain(orders.try_iter()).collect();
        match waiting.iter().rfind(|order| matches!(order, Order::Keep(_))) {
            Some(Order::Keep(Some(unsaved))) => {
                let failure = write(own, unsaved, &mut lock).err();
                if let Some(error) = failure.as_ref().filter(|_| !is_failing) {
                    let why = paths::cannot_write(&own.to_string_lossy(), error);
                    let _ = complaints.send(format!("Your changes are not saved automatically. {why}"));
                }
                is_failing = failure.is_some();
            }
            Some(_) => {
                (lock, is_failing) = (None, false);
                remove(own);
            }
            None => {}
        }
        // Work that was taken over must be safe in this window's file first.
        for order in waiting.iter().filter(|_| !is_failing) {
            if let Order::Forget(file) = order {
                remove(file);
            }
        }
    }
    let _ = lock.map(|lock| lock.unlock());
}

fn write(own: &Path, unsaved: &Unsaved, lock: &mut Option<File>) -> io::Result<()> {
    if lock.is_none() {
        own.parent().map_or(Ok(()), paths::make_private_folder)?;
        // Not every file system has locks. Without one, another window offers this work too.
        let _ = lock.insert(File::create(own.with_extension("lock"))?).try_lock();
    }
    crate::replacing::replace(own, &serde_json::to_vec(unsaved)?)
}
