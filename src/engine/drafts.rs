//! The files that a run has written and not yet put in place. They all replace their targets, or none does.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::formats::Stamp;
use crate::paths::{self, cannot_write};

pub struct Draft {
    pub node: String,
    /// As the package spells it.
    pub path: String,
    target: PathBuf,
    file: TempPath,
    rows: Option<u64>,
}

#[derive(Default)]
pub struct Drafts {
    drafts: Vec<Draft>,
    /// The nodes that write each file, with their sheets if they write no more than those.
    writers: HashMap<PathBuf, Vec<(String, Vec<String>)>>,
    /// The files whose content goes on in a draft, each as it was found.
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    abandoned: bool,
    committed: bool,
}

pub struct Written {
    pub node: String,
    pub path: String,
    /// Those in this file, if its node has counted them.
    pub rows: Option<u64>,
}

/// Whether two nodes write different sheets of one workbook.
pub fn are_apart(own: &[String], others: &[String]) -> bool {
    let is_shared =
        |sheet: &String| !sheet.is_empty() && others.iter().any(|other| other.to_lowercase() == sheet.to_lowercase());
    !own.is_empty() && !others.is_empty() && !own.iter().any(is_shared)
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
        self.drafts.push(Draft { node: node.to_owned(), path: path.to_owned(), target, file, rows: None });
        Ok((handle, place))
    }

    pub fn claim(&mut self, target: PathBuf, node: &str, sheets: &[String]) {
        self.writers.entry(target).or_default().push((node.to_owned(), sheets.to_vec()));
    }

    pub fn writers(&self, target: &Path) -> &[(String, Vec<String>)] {
        self.writers.get(target).map_or(&[], Vec::as_slice)
    }

    /// Where a file's content is by now, if it has any. No other run may change it from here on.
    pub fn build_on(&mut self, target: PathBuf) -> Option<PathBuf> {
        let drafted =
            self.writers.contains_key(&target).then(|| self.drafts.iter().rfind(|draft| draft.target == target));
        drafted.flatten().map(|draft| draft.file.to_path_buf()).or_else(|| {
            let stamp = Stamp::of(&target).ok();
            self.builds_on.push((target.clone(), stamp));
            stamp.map(|_| target)
        })
    }

    /// Notes the rows of a node's last draft for a path, and gives where that lies.
    pub fn count(&mut self, node: &str, path: &str, rows: u64) -> Option<PathBuf> {
        let draft = self.drafts.iter_mut().rfind(|draft| draft.path == path && draft.node == node)?;
        draft.rows = Some(rows);
        Some(draft.file.to_path_buf())
    }

    /// Each file that nodes which are `earlier` have written, and where to read it as the last of them left it.
    pub fn pending(&self, earlier: &HashSet<&str>) -> HashMap<PathBuf, PathBuf> {
        let drafts = self.drafts.iter().filter(|draft| earlier.contains(draft.node.as_str()));
        drafts.map(|draft| (draft.target.clone(), draft.file.to_path_buf())).collect()
    }

    pub fn discard(&mut self) {
        self.drafts.clear();
        self.writers.clear();
        self.builds_on.clear();
    }

    /// Removes the drafts and refuses any more. Returns false if they were committed already.
    pub fn abandon(&mut self) -> bool {
        self.abandoned = true;
        self.discard();
        !self.committed
    }

    /// Returns the files, or `None` if the run was stopped first.
    pub fn commit(&mut self) -> Result<Option<Vec<Written>>, Refusal> {
        if self.abandoned {
            return Ok(None);
        }
        let (mut written, mut undo) = (Vec::new(), Undo::default());
        let mut drafts = std::mem::take(&mut self.drafts).into_iter().peekable();
        while let Some(Draft { node, path, target, file, rows }) = drafts.next() {
            if let Err(error) = undo.replace(file, target, drafts.peek().is_some()) {
                return Err(Refusal { node, message: cannot_write(&path, &error) + &undo.roll_back() });
            }
            written.push(Written { node, path, rows });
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
