//! The files that a run has written and not yet put in place. They all replace their targets, or none does.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::paths::{self, cannot_write};

pub struct Draft {
    pub node: String,
    /// As the package spells it.
    pub path: String,
    target: PathBuf,
    file: TempPath,
}

#[derive(Default)]
pub struct Drafts {
    drafts: Vec<Draft>,
    writers: HashMap<PathBuf, String>,
    abandoned: bool,
    committed: bool,
}

/// Which node's file could not be put in place, and why.
pub struct Refusal {
    pub node: String,
    pub message: String,
}

impl Drafts {
    /// Starts a file beside its target, or in the system's folder for temporary files if it will never be committed.
    /// `path` is how messages name it. Returns the file, and where it lies.
    pub fn start(&mut self, node: &str, path: &str, target: PathBuf, for_real: bool) -> io::Result<(File, PathBuf)> {
        if self.abandoned {
            return Err(io::Error::other("the run was stopped"));
        }
        let (handle, file) = if for_real { paths::draft_for(&target) } else { NamedTempFile::new() }?.into_parts();
        let place = file.to_path_buf();
        self.writers.insert(target.clone(), node.to_owned());
        self.drafts.push(Draft { node: node.to_owned(), path: path.to_owned(), target, file });
        Ok((handle, place))
    }

    /// The node that last started this file.
    pub fn writer(&self, target: &Path) -> Option<&String> {
        self.writers.get(target)
    }

    /// Each file that nodes which are `earlier` have written, and where to read it as the last of them left it.
    pub fn pending(&self, earlier: &HashSet<&str>) -> HashMap<PathBuf, PathBuf> {
        let drafts = self.drafts.iter().filter(|draft| earlier.contains(draft.node.as_str()));
        drafts.map(|draft| (draft.target.clone(), draft.file.to_path_buf())).collect()
    }

    pub fn discard(&mut self) {
        self.drafts.clear();
        self.writers.clear();
    }

    /// Removes the drafts and refuses any more. Returns false if they were committed already.
    pub fn abandon(&mut self) -> bool {
        self.abandoned = true;
        self.discard();
        !self.committed
    }

    /// Returns the node and path of each file, or `None` if the run was stopped first.
    pub fn commit(&mut self) -> Result<Option<Vec<(String, String)>>, Refusal> {
        if self.abandoned {
            return Ok(None);
        }
        let (mut written, mut undo) = (Vec::new(), Undo::default());
        let mut drafts = std::mem::take(&mut self.drafts).into_iter().peekable();
        while let Some(Draft { node, path, target, file }) = drafts.next() {
            if let Err(error) = undo.replace(file, target, drafts.peek().is_some()) {
                return Err(Refusal { node, message: cannot_write(&path, &error) + &undo.roll_back() });
            }
            written.push((node, path));
        }
        self.committed = true;
        Ok(Some(written))
    }
}

#[derive(Default)]
struct Undo {
    /// Each target, with its earlier content if it had any.
    replaced: Vec<(PathBuf, Option<TempPath>)>,
    folders: Vec<PathBuf>,
}

impl Undo {
    fn replace(&mut self, draft: TempPath, target: PathBuf, more_follow: bool) -> io::Result<()> {
        let folder = target.parent().unwrap_or(&target);
        let missing: Vec<PathBuf> =
            folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        self.folders.extend(missing.into_iter().rev());
        fs::create_dir_all(folder)?;
        // Some file systems have no hard links.
        let keep = |backup: &Path| fs::hard_link(&target, backup).or_else(|_| fs::copy(&target, backup).map(drop));
        let backup =
            (more_follow && target.exists()).then(|| paths::hidden_file().make_in(folder, keep)).transpose()?;
        draft.persist(&target)?;
        self.replaced.push((target, backup.map(NamedTempFile::into_temp_path)));
        Ok(())
    }

    /// Puts everything back, and says what could not be.
    fn roll_back(self) -> String {
        let mut trouble = String::new();
        for (target, backup) in self.replaced.into_iter().rev() {
            let problem = match backup.map(|backup| backup.persist(&target)) {
                Some(Err(failed)) => {
                    failed.path.keep().ok().map(|kept| format!("its old content is in {}", kept.display()))
                }
                Some(Ok(())) => None,
                None => fs::remove_file(&target).err().map(|error| paths::explain(&error)),
            };
            trouble.extend(problem.map(|problem| format!(" {} could not be put back: {problem}.", target.display())));
        }
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        trouble
    }
}
