//! The files that a path stands for: itself, those in a folder, or those that fit a pattern.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::Reason;
use crate::paths::{self, explain};

const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: false, require_literal_separator: true, require_literal_leading_dot: true };

/// The last part of a path of any system.
pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// In small letters, and without a `.gz` after it.
pub fn extension_of(name: &str) -> String {
    let name = base_name(name).to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// Hidden files, and those that Office and LibreOffice keep beside an open document.
pub fn is_passed_over(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or_default();
    name.starts_with('.') || name.starts_with("~$") || ["thumbs.db", "desktop.ini"].contains(&&*name.to_lowercase())
}

pub fn has_wildcards(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// Some of the files in a folder or below it.
pub struct Selection {
    /// With links followed.
    pub folder: PathBuf,
    pattern: Pattern,
    depth: usize,
    /// It is a whole folder, and so has files of any format.
    pub is_whole: bool,
}

impl Selection {
    /// `None` for the name of one file. As much of a path as exists is taken as it is, even with `[` or `*` in it.
    pub fn of(base: &Path, path: &str) -> Result<Option<Self>, Reason> {
        let whole = base.join(path);
        if whole.is_dir() {
            return Self::whole(&whole).map(Some);
        }
        if whole.exists() || !has_wildcards(path) {
            return Ok(None);
        }
        let (mut folder, mut rest) = (base.to_owned(), Vec::new());
        for part in Path::new(path).components() {
            let name = part.as_os_str().to_string_lossy();
            let is_pattern =
                matches!(part, Component::Normal(_)) && has_wildcards(&name) && !folder.join(part).is_dir();
            if is_pattern || !rest.is_empty() { rest.push(name) } else { folder.push(part) }
        }
        (!rest.is_empty()).then(|| Self::new(&folder, &rest.join("/"), false)).transpose()
    }

    pub fn whole(folder: &Path) -> Result<Self, Reason> {
        Self::new(folder, "*", true)
    }

    fn new(folder: &Path, pattern: &str, is_whole: bool) -> Result<Self, Reason> {
        let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let pattern = Pattern::new(pattern)
            .map_err(|error| format!("there is no such file, and it is no pattern either: {}", error.msg))?;
        Ok(Self { folder: paths::real(folder), pattern, depth, is_whole })
    }

    /// The file's name from the folder on, if it is among them.
    pub fn name_of(&self, file: &Path) -> Option<String> {
        let parts = file.strip_prefix(&self.folder).ok()?.iter().map(|part| part.to_string_lossy());
        let name = parts.collect::<Vec<_>>().join("/");
        (self.pattern.matches_with(&name, MATCHING) && !is_passed_over(&name)).then_some(name)
    }

    /// The folders that a whole folder has in it, whose files are not among them.
    pub fn inner_folders(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let names = entries.filter(|entry| self.is_whole && entry.is_dir()).map(|entry| paths::name(&entry));
        names.filter(|name| !is_passed_over(name)).collect()
    }

    /// Each with its name, in no order. A link to a folder is not followed, since it could lead in a circle.
    pub fn files(&self) -> Result<Vec<(String, PathBuf)>, Reason> {
        let (mut found, mut open) = (Vec::new(), vec![(self.folder.clone(), 1)]);
        while let Some((folder, depth)) = open.pop() {
            if !folder.exists() {
                continue;
            }
            let unreadable = |error| format!("the folder {} cannot be listed: {}", folder.display(), explain(&error));
            for entry in std::fs::read_dir(&folder).map_err(unreadable)? {
                let (path, kind) =
                    entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))).map_err(unreadable)?;
                if kind.is_dir() && depth < self.depth && !is_passed_over(&paths::name(&path)) {
                    open.push((path, depth + 1));
                } else if !path.is_dir() {
                    found.extend(self.name_of(&path).map(|name| (name, path)));
                }
            }
        }
        Ok(found)
    }
}
