//! The files that a source's paths stand for, in the order in which they are read.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::settings::{ManyFiles, Tolerance};
use crate::diagnostic::Diagnostic;
use crate::formats::listing::{Selection, extension_of};
use crate::formats::text::{Text, checked, line_feeds};
use crate::formats::{Reason, Source, Spool, Stamp};
use crate::nodes::Context;
use crate::nodes::support::settings::{FilesToRead, file_name};
use crate::paths::{self, explain};
use crate::values::format::counted;

const MOST_LIST_BYTES: u64 = 64 << 20;

pub struct File {
    /// As the package would spell it, and as a column names it.
    pub path: String,
    pub name: String,
    /// Where its content is, as earlier nodes of this run have left it.
    pub place: PathBuf,
}

impl File {
    /// `None` if it is not there.
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.place).ok()
    }
}

pub fn cannot_read(path: &str, why: &str) -> Diagnostic {
    Diagnostic::error(format!("Cannot read {path}: {why}{}", if why.ends_with(['.', '?']) { "" } else { "." }))
        .at("path")
}

struct Finder<'a, 'c> {
    context: &'a mut Context<'c>,
    extensions: &'a [&'a str],
    folder: PathBuf,
    pending: LazyCell<HashMap<PathBuf, PathBuf>, &'c dyn Fn() -> HashMap<PathBuf, PathBuf>>,
}

/// `None` if it takes a run to know them. With no `extensions`, any file will do.
pub fn find(
    context: &mut Context,
    paths: &[FilesToRead],
    settings: &ManyFiles,
    extensions: &[&str],
) -> Result<Option<Vec<File>>, Diagnostic> {
    let (folder, pending) = (paths::folder_of(context.around.home), LazyCell::new(context.around.pending));
    let (is_check, mut finder) = (context.is_check(), Finder { context, extensions, folder, pending });
    // On Windows `*.*` also finds a name without a dot.
    let is_ssis = finder.context.around.scope.is_ssis();
    let spelt = |path: &str| path[..path.len() - if is_ssis && path.ends_with("*.*") { 2 } else { 0 }].to_owned();
    let mut paths: Vec<String> = paths.iter().map(|path| spelt(path)).collect();
    if settings.path_is_list {
        let lists = paths.iter().map(|list| finder.listed_in(list).map_err(|why| cannot_read(list, &why)));
        paths = lists.collect::<Result<Vec<_>, _>>()?.concat();
    }
    if paths.iter().any(|path| paths::is_network(path)) && !finder.context.around.is_trusted {
        return if is_check {
            Ok(None)
        } else {
            Err(cannot_read("the files", "some are on the network, and are read once you trust this package"))
        };
    }
    let (mut files, mut absences) = (Vec::new(), Vec::new());
    for path in &paths {
        let Some(found) = finder.files_at(path).map_err(|why| cannot_read(path, &why))? else { return Ok(None) };
        found.map(|found| files.extend(found)).unwrap_or_else(|why| absences.push((&**path, why)));
    }
    absences.extend(paths.is_empty().then(|| ("the files", "the list names none".to_owned())));
    for (path, why) in absences {
        match settings.on_no_files {
            Tolerance::Fail => return Err(cannot_read(path, &why)),
            Tolerance::Allow => {
                context.report(Diagnostic::note(format!("Passed over {path}: {why}.")).at("on_no_files"))
            }
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file: &File| seen.insert(paths::real(&file.place)));
    if settings.newest_only {
        files = files.into_iter().max_by_key(|file| file.stamp().map(|stamp| stamp.modified)).into_iter().collect();
        files.iter().for_each(|file| {
            context.report(Diagnostic::note(format!("The newest file is {}.", file.path)).at("newest_only"))
        });
    }
    Ok(Some(files))
}

impl Finder<'_, '_> {
    fn listed_in(&self, list: &str) -> Result<Vec<String>, Reason> {
        let source = Source::open(&(self.context.around.locate)(list)).map_err(|error| explain(&error))?;
        if source.length() > MOST_LIST_BYTES {
            return Err(format!("a list of files can be at most {} MB long", MOST_LIST_BYTES >> 20));
        }
        let bytes = Text::decode(source, encoding_rs::UTF_8, None, &Spool::default())?.opening(usize::MAX)?;
        let text = checked(&bytes, 1, line_feeds).map_err(|_| "the list is not UTF-8 text")?;
        let lines = text.lines().map(|line| line.trim().trim_matches('"')).filter(|line| !line.is_empty());
        let beside = |line: &str| {
            if paths::is_network(line) { line.into() } else { Path::new(list).with_file_name("").join(line) }
        };
        Ok(lines.map(|line| beside(line).to_string_lossy().into_owned()).collect())
    }

    /// `None` if it takes a run to know them. The inner error says why there are none.
    fn files_at(&mut self, path: &str) -> Result<Option<Result<Vec<File>, Reason>>, Reason> {
        let around = &self.context.around;
        let place = (around.locate)(path);
        if place.exists() && !place.is_dir() {
            return Ok(Some(Ok(vec![File { path: path.to_owned(), name: file_name(path), place }])));
        }
        let whole = paths::real(&self.folder.join(path));
        let is_coming = self.pending.keys().any(|file| file.parent() == Some(&whole))
            || (around.folders)().get(&whole) == Some(&true);
        let selection = match is_coming {
            _ if self.context.is_check() && around.neighbours.write_before(around.name) => return Ok(None),
            true => Selection::whole(&whole)?,
            false => match Selection::of(&self.folder, path)? {
                Some(selection) => selection,
                None => return Ok(Some(Err(Stamp::of(&place).err().map_or(String::new(), |error| explain(&error))))),
            },
        };
        let mut found: Vec<(String, PathBuf)> = selection.files()?;
        found.retain(|(_, file)| !self.pending.contains_key(file) && !paths::is_flumens_own(file));
        let own = found.extract_if(.., |(_, file)| self.context.around.neighbours.write(file)).collect();
        self.pass_over(own, "that this package writes");
        let pending = self.pending.iter().filter_map(|(file, draft)| Some((selection.name_of(file)?, draft.clone())));
        // The draft of a file that is to be removed does not exist.
        found.extend(pending.filter(|(_, draft)| draft.exists()));
        found.sort();
        let is_ssis = self.context.around.scope.is_ssis();
        if is_ssis {
            found.sort_by_cached_key(|(name, _)| ntfs_order(name));
        }
        let is_wanted = |name: &str| {
            self.extensions.is_empty() || self.extensions.iter().chain(&["zip"]).any(|own| *own == extension_of(name))
        };
        let others = found.extract_if(.., |(name, _)| selection.is_whole && !is_wanted(name)).collect();
        self.pass_over(others, "of another format");
        let folder = paths::relative(&selection.folder, &self.folder, 2);
        if is_ssis && !self.extensions.is_empty() {
            // Asking for a draft tells the run that it has been read, so a later pass may replace it.
            let files = found.iter().map(|(name, _)| selection.folder.join(name));
            for file in files.filter(|file| self.pending.contains_key(file)) {
                (self.context.around.locate)(&file.to_string_lossy());
            }
        }
        let inner = selection.inner_folders();
        let deeper = inner.iter().min().map(|first| {
            let pattern = Path::new(&folder).join("**").join(format!("*.{}", self.extensions.first().unwrap_or(&"*")));
            let more = if inner.len() > 1 { " and more" } else { "" };
            format!(
                "Passed over the folder {first}{more}. To read inner folders, write a pattern such as {}",
                pattern.display()
            )
        });
        if let Some(deeper) = deeper.as_ref().filter(|_| !found.is_empty()) {
            self.context.report(Diagnostic::note(format!("{deeper}.")).at("path"));
        }
        let file = |(name, place): (String, PathBuf)| File {
            path: Path::new(&folder).join(&name).to_string_lossy().into_owned(),
            name,
            place,
        };
        Ok(Some(match (found.is_empty(), selection.is_whole) {
            (true, true) if self.extensions.is_empty() => Err("the folder has no file".to_owned()),
            (true, true) => {
                let lack = format!("the folder has no file that ends in .{}", self.extensions.join(" or ."));
                Err(deeper.map_or(lack.clone(), |deeper| format!("{lack}. {deeper}")))
            }
            (true, false) => Err("no file fits this pattern".to_owned()),
            (false, _) => Ok(found.into_iter().map(file).collect()),
        }))
    }

    fn pass_over(&mut self, files: Vec<(String, PathBuf)>, which: &str) {
        let names = files.iter().map(|(name, _)| &**name);
        self.context.lowered.problems.extend(passed_over(names.collect(), which));
    }
}

/// NTFS lists a folder by the capitals of its names, so `_` comes after the letters.
fn ntfs_order(name: &str) -> Vec<String> {
    let capital = |sign: char| Some(sign.to_uppercase()).filter(|own| own.len() == 1).and_then(Iterator::last);
    name.split('/').map(|part| part.chars().map(|sign| capital(sign).unwrap_or(sign)).collect()).collect()
}

pub fn passed_over(mut names: Vec<&str>, which: &str) -> Option<Diagnostic> {
    names.sort_unstable();
    let (count, more) = (counted(names.len() as u64, "file"), if names.len() > 3 { " and more" } else { "" });
    let message = format!("Passed over {count} {which}: {}{more}.", names[..names.len().min(3)].join(", "));
    (!names.is_empty()).then(|| Diagnostic::note(message).at("path"))
}
