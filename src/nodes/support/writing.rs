//! What the kinds that write files share: one file for all rows, or one for each value of a column.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use polars::prelude::{IdxCa, IdxSize, PolarsResult};
use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::Folder;
use super::headings::heading;
use super::settings::{ColumnName, file_name};
use crate::diagnostic::Diagnostic;
use crate::formats::{Encode, Encoded, Encoder, Outlet, TextFile, Trouble};
use crate::nodes::{Context, Counter, Drafting, How, MAIN, TargetUse, Writing, columns_of};
use crate::paths;
use crate::spelling::free_name;
use crate::values::format::{counted, grouped};
use crate::values::{Field, Table};

const MOST_FILES: usize = 10_000;
const ROWS_PER_FILE: usize = 256;
const MOST_UNPARTED_BYTES: usize = 16 << 20;
const LONGEST_VALUE: usize = 120;

#[derive(Deserialize, JsonSchema)]
pub struct Split {
    /// Writes one file for each value of this column. The value takes the place of `{}` in the path, or else ends the
    /// file's name.
    #[schemars(title = "One file for each", extend("vendor" = ["Dynamic File Name"], "placeholder" = "One file for all rows"))]
    split_by: Option<ColumnName>,
}

/// Starts the file at a path.
pub type Begin = Box<dyn Fn(&str, &Arc<dyn Drafting>) -> Result<Box<dyn Encoder>, Trouble> + Send>;

pub fn outlet(path: &str, drafting: &Arc<dyn Drafting>) -> Result<Outlet, Trouble> {
    Ok(drafting.outlet(drafting.start(path)?.1))
}

/// Counts the files for which [`Drafting::take_over`] was needed.
pub fn replaced_passes(context: &mut Context) -> Counter {
    context.tally(|_| Diagnostic::warning("This replaces a file that an earlier pass of the loop wrote.").at("path"))
}

pub fn as_text(file: TextFile) -> Begin {
    Box::new(move |path, drafting| Ok(file.clone().begin(outlet(path, drafting)?, path)))
}

impl Split {
    /// What stands before and after the value in the path of each file.
    fn around_value(&self, path: &str) -> Option<[String; 2]> {
        let column = self.split_by.as_ref()?;
        let (start, end) = match path.split_once("{}").or_else(|| path.split_once(&format!("{{{}}}", &**column))) {
            Some((start, end)) => (start.to_owned(), end),
            None => {
                let (name, is_packed) = (file_name(path), TextFile::is_packed(path));
                let dots = name.rmatch_indices('.').take(1 + usize::from(is_packed)).last();
                let (start, end) = path.split_at(path.len() - dots.map_or(0, |(dot, _)| name.len() - dot));
                (format!("{start}_"), end)
            }
        };
        Some([start, end.to_owned()])
    }

    pub fn is_set(&self) -> bool {
        self.split_by.is_some()
    }

    pub fn target(&self, path: &str) -> TargetUse {
        TargetUse { sheet: None, around_value: self.around_value(path) }
    }

    pub fn summary(&self, path: &str) -> String {
        let each = self.around_value(path).zip(self.split_by.as_ref());
        file_name(&each.map_or(path.to_owned(), |([start, end], column)| format!("{start}{{{}}}{end}", &**column)))
    }

    /// Makes the node a target for its input.
    pub fn lower(&self, context: &mut Context, path: &str, begin: Begin) {
        let input = context.input("input");
        context.decided_by(How::Group, columns_of(&input.frame, self.split_by.as_deref()));
        let split = self.split_by.as_ref().zip(self.around_value(path)).map(|(column, around)| {
            if around[1].contains("{}") {
                context.refuse("path", "The value can stand in only one place. Leave one {} in the path.");
            }
            let folder = &around[0][..around[0].len() - file_name(&around[0]).len()];
            let clashes = context.tally(|count| {
                let files = counted(count, "file");
                let message = format!(
                    "{files} got a number, since an earlier value has the same name but for its letter case or its end."
                );
                Diagnostic::warning(message).at("split_by")
            });
            Naming {
                by: context.column(&input.schema, column, "split_by"),
                folder: context.around.writes.then(|| Folder::new(context, folder)),
                sources: context.around.neighbours.read_before(context.around.name),
                taken: HashSet::new(),
                around,
                clashes,
            }
        });
        let (drafting, files, rows, unparted) = Default::default();
        context.lowered.file =
            Some(Box::new(Files { path: path.to_owned(), split, begin, drafting, files, rows, unparted }));
        context.output(MAIN, input);
    }
}

/// A value, its rows, and their positions.
type Group = (Option<String>, Table, Vec<IdxSize>);

/// As first seen.
pub fn parted(rows: &Table, by: &Field) -> PolarsResult<Vec<Group>> {
    let (values, mut groups) = (rows.values(by)?.shown()?, IndexMap::<Option<&str>, Vec<IdxSize>>::new());
    values.texts()?.iter().zip(0..).for_each(|(value, row)| groups.entry(value).or_default().push(row));
    let group = |(value, positions): (Option<&str>, Vec<IdxSize>)| {
        let frame = rows.frame.take(&IdxCa::from_vec("".into(), positions.clone()))?;
        Ok((value.map(str::to_owned), Table { schema: rows.schema.clone(), frame }, positions))
    };
    groups.into_iter().map(group).collect()
}

/// Some systems tell names apart by their letter case, and others do not.
pub fn unique(name: &str, taken: &mut HashSet<String>) -> String {
    let name = free_name(name, |name| taken.contains(&name.to_lowercase()));
    taken.insert(name.to_lowercase());
    name
}

/// A value as part of a file's name. What any system would refuse, or take for a folder, is written as in `%2F`.
fn as_name(value: &str) -> String {
    let value = &value[..value.floor_char_boundary(LONGEST_VALUE)];
    let stem = value.split('.').next().unwrap_or_default().trim_end().to_lowercase();
    let is_device = ["con", "prn", "aux", "nul"].contains(&&*stem)
        || stem.len() == 4
            && (stem.starts_with("com") || stem.starts_with("lpt"))
            && stem.ends_with(|last: char| last.is_ascii_digit());
    let (mut name, is_own) = (String::new(), paths::is_flumens_own(Path::new(value)));
    for (at, character) in value.char_indices() {
        let is_at_edge = at == 0 || at + 1 == value.len();
        let is_barred = character.is_ascii_control()
            || "/\\:*?\"<>|%".contains(character)
            || at == 0 && (is_device || character == '~');
        match is_barred || character == '.' && (is_at_edge || is_own) || character == ' ' && is_at_edge {
            _ if name.len() >= LONGEST_VALUE => break,
            true => _ = write!(name, "%{:02X}", u32::from(character)),
            false => name.push(character),
        }
    }
    name
}

/// Gives each value the path of its file.
struct Naming {
    by: Field,
    around: [String; 2],
    /// That which holds all the files, unless it is a check.
    folder: Option<Folder>,
    /// The files that the rows come from.
    sources: Vec<PathBuf>,
    taken: HashSet<String>,
    clashes: Counter,
}

impl Naming {
    fn path_for(&mut self, value: Option<String>) -> Result<String, Diagnostic> {
        if self.taken.len() == MOST_FILES {
            let (by, most) = (&self.by.name, grouped(MOST_FILES as u64));
            let message = format!("\"{by}\" has more than {most} values, which is the limit for files.");
            return Err(Diagnostic::error(message).at("split_by"));
        }
        let (wanted, [start, end]) = (as_name(&heading(value)), &self.around);
        let name = unique(&wanted, &mut self.taken);
        self.clashes.add((name != wanted).into());
        let path = format!("{start}{name}{end}");
        let Some(folder) = &self.folder else { return Ok(path) };
        // The name is harmless by now, but a link of that name could still lead elsewhere.
        let file = folder.file(&path[folder.name.len()..]).map_err(|why| explained(why.into(), &path))?;
        match self.sources.contains(&file) {
            true => Err(explained("these rows are read from it. Choose another folder".to_owned().into(), &path)),
            false => Ok(path),
        }
    }
}

struct File {
    path: String,
    encoder: Box<dyn Encoder>,
    rows: u64,
}

struct Files {
    path: String,
    split: Option<Naming>,
    begin: Begin,
    drafting: Option<Arc<dyn Drafting>>,
    files: IndexMap<Option<String>, File>,
    /// Those that the files have been given.
    rows: usize,
    /// Several batches are parted at once, so that each of many files gets more than a few rows at a time.
    unparted: Option<Table>,
}

fn explained(trouble: Trouble, path: &str) -> Diagnostic {
    match trouble {
        Trouble::Refused(refusal) => refusal.at("path"),
        Trouble::File(reason) => {
            let end = if reason.ends_with('?') { "" } else { "." };
            Diagnostic::error(format!("Cannot write {path}: {reason}{end}")).at("path")
        }
        Trouble::Value { row, column, reason } => {
            let message =
                format!("Row {}, column \"{column}\" cannot be written to {path}: {reason}.", grouped(row as u64 + 1));
            Diagnostic {
                row: u32::try_from(row + 1).ok().and_then(std::num::NonZeroU32::new),
                ..Diagnostic::error(message).at("path")
            }
        }
    }
}

impl Files {
    fn file(&mut self, value: Option<String>) -> Result<&mut File, Diagnostic> {
        if !self.files.contains_key(&value) {
            let path = self.split.as_mut().map_or(Ok(self.path.clone()), |split| split.path_for(value.clone()))?;
            let drafting = self.drafting.as_ref().ok_or_else(|| Diagnostic::internal("the file was not begun"))?;
            let encoder = (self.begin)(&path, drafting).map_err(|trouble| explained(trouble, &path))?;
            self.files.insert(value.clone(), File { path, encoder, rows: 0 });
        }
        Ok(&mut self.files[&value])
    }

    fn write(
        &mut self,
        value: Option<String>,
        rows: &Table,
        encoded: Option<Encoded>,
        position: impl FnOnce(usize) -> usize,
    ) -> Result<(), Diagnostic> {
        let (before, file) = (self.rows, self.file(value)?);
        file.rows += rows.height() as u64;
        let written = match encoded {
            Some(encoded) => file.encoder.write_encoded(rows, encoded),
            None => file.encoder.write(rows),
        };
        written.map_err(|trouble| explained(trouble.renumbered(|row| before + position(row)), &file.path))
    }

    fn write_parts(&mut self) -> Result<(), Diagnostic> {
        let Some((mut rows, split)) = self.unparted.take().zip(self.split.as_ref()) else { return Ok(()) };
        rows.frame.rechunk_mut();
        for (value, rows, positions) in parted(&rows, &split.by)? {
            self.write(value, &rows, None, |row| positions[row] as usize)?;
        }
        self.rows += rows.height();
        Ok(())
    }
}

impl Writing for Files {
    fn begin(&mut self, drafting: Arc<dyn Drafting>) -> Result<(), Diagnostic> {
        self.drafting = Some(drafting);
        if self.split.is_none() { self.file(None).map(drop) } else { Ok(()) }
    }

    fn ahead(&self) -> Option<Arc<Encode>> {
        self.files.get(&None)?.encoder.ahead()
    }

    fn take(&mut self, rows: &Table, encoded: Option<Encoded>) -> Result<(), Diagnostic> {
        if self.split.is_none() {
            return self.write(None, rows, encoded, |row| row).map(|()| self.rows += rows.height());
        }
        let all = &mut self.unparted.get_or_insert_with(|| Table { frame: rows.frame.clear(), ..rows.clone() }).frame;
        all.vstack_mut(&rows.frame)?;
        let is_enough = all.height() >= ROWS_PER_FILE * self.files.len() || all.estimated_size() >= MOST_UNPARTED_BYTES;
        if is_enough { self.write_parts() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<(), Diagnostic> {
        self.write_parts()?;
        for File { path, encoder, rows } in std::mem::take(&mut self.files).into_values() {
            encoder.finish().map_err(|trouble| explained(trouble, &path))?;
            self.drafting
                .iter()
                .try_for_each(|drafting| drafting.seal(&path, rows))
                .map_err(|problem| problem.at("path"))?;
        }
        Ok(())
    }
}
