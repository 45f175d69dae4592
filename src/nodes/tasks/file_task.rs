use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Datelike, Local, Timelike};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::nodes::prelude::*;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::reading::{File, ManyFiles, Tolerance, find};
use crate::nodes::{Drafting, Inspection};
use crate::paths::{self, cannot_write};
use crate::values::Table;

/// Copies, moves, packs or deletes files, together with the run's other changes or not at all. Its rows say what becomes
/// of each file, so a preview shows that beforehand.
#[derive(Deserialize, JsonSchema)]
struct FileTask {
    /// What to do.
    #[serde(default)]
    #[schemars(extend("vendor" = ["TaskOperationType"]))]
    operation: Operation,
    /// A file, a folder, a pattern such as `in/*.csv`, or a list of them.
    #[schemars(title = "Files", extend("vendor" = ["TaskSourcePath"]))]
    path: Several<FilesToRead>,
    /// The folder that they go to. It is made if it is missing. Folders below a pattern's start are kept.
    #[schemars(title = "To the folder", extend("vendor" = ["TaskDestinationPath"], "when" = ["operation", "copy", "move"], "placeholder" = "Such as archive"))]
    folder: Option<FolderToWrite>,
    /// A new name, if it is one file.
    #[schemars(title = "New name", extend("when" = ["operation", "copy", "move"], "placeholder" = "As it is"))]
    name: Option<String>,
    /// The zip file to make.
    #[schemars(title = "Zip file", extend("when" = ["operation", "archive"]))]
    archive: Option<FileToWrite>,
    /// The files stay where they are, too.
    #[serde(default = "yes")]
    #[schemars(extend("when" = ["operation", "archive"]))]
    keep_originals: bool,
    /// What happens if a file of that name is there already.
    #[serde(default)]
    #[schemars(title = "If it exists", extend("vendor" = ["TaskOverwriteDestFile"], "when" = ["operation", "copy", "move", "archive"]))]
    if_exists: IfExists,
    /// What happens if there is no file.
    #[serde(default)]
    #[schemars(title = "If there is none")]
    on_no_files: Tolerance,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    /// The copy keeps the file's date and permissions.
    #[default]
    Copy,
    /// The file goes once its copy is in place.
    Move,
    /// Packs the files into one zip file.
    Archive,
    /// Removes the files, but no folder.
    Delete,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    /// Stop, and name the file.
    #[default]
    #[schemars(title = "Fail the run")]
    Fail,
    /// The old file is lost.
    Replace,
    /// The new one gets a number, as in `orders_2.csv`.
    KeepBoth,
}

inventory::submit!(Declaration {
    name: "file_task",
    title: "File Task",
    group: Group::Tasks,
    icon: "FOLDERS",
    aliases: &["File System Task"],
    search_words: "move copy rename archive zip pack compress delete remove files",
    inputs: &[],
    settings: Settings::of::<FileTask>(),
    not_needed: &[(
        &["TaskIsSourceVariable", "TaskIsDestinationVariable"],
        "A property expression sets any path from parameters."
    )],
    examples: &[Example {
        about: "The file is moved when the run commits.",
        given: &["id\n1"],
        settings: "path = \"in.csv\"\noperation = \"move\"\nfolder = \"done\"",
        gives: &[(MAIN, "file,goes_to\nin.csv,done/in.csv")],
    }],
});

impl FileTask {
    /// The path that a new file gets. `taken` holds those that this node has given out.
    fn place(&self, context: &Context, wanted: &str, taken: &mut HashSet<String>) -> Result<String, Diagnostic> {
        let (stem, ending) =
            wanted.split_at(wanted.len() - Path::new(wanted).extension().map_or(0, |own| own.len() + 1));
        if paths::is_network(wanted) && !context.around.is_trusted {
            return Ok(wanted.to_owned());
        }
        let is_there = |path: &str| (context.around.locate)(path).exists();
        let path = match self.if_exists {
            IfExists::KeepBoth => {
                let is_taken = |stem: &str| {
                    is_there(&format!("{stem}{ending}")) || taken.contains(&format!("{stem}{ending}").to_lowercase())
                };
                crate::package::free_name(stem, is_taken) + ending
            }
            IfExists::Fail if is_there(wanted) && !context.is_check() => {
                let message = format!("{wanted} exists already. Set if_exists to \"keep_both\" or \"replace\".");
                return Err(Diagnostic::error(message).at("if_exists"));
            }
            _ => wanted.to_owned(),
        };
        match taken.insert(path.to_lowercase()) {
            true if paths::is_flumens_own(Path::new(&path)) => {
                Err(Diagnostic::error(format!("{path} is a package's name. Choose another.")).at("name"))
            }
            true => Ok(path),
            false => Err(Diagnostic::error(format!("Two files would become {path}. Set if_exists to \"keep_both\"."))
                .at("if_exists")),
        }
    }

    /// Where each file goes.
    fn destinations(&self, context: &Context, files: &[File]) -> Result<Vec<Option<String>>, Diagnostic> {
        let (mut taken, root) = (HashSet::new(), paths::folder_of(context.around.home));
        let all = match (self.operation, &self.archive, &self.folder) {
            (Operation::Archive, Some(archive), _) if !files.is_empty() => {
                vec![Some(self.place(context, archive, &mut taken)?); files.len()]
            }
            (Operation::Copy | Operation::Move, _, Some(folder)) => {
                let wanted = |file: &File| {
                    format!("{}/{}", folder.trim_end_matches(['/', '\\']), self.name.as_ref().unwrap_or(&file.name))
                };
                files
                    .iter()
                    .map(|file| self.place(context, &wanted(file), &mut taken).map(Some))
                    .collect::<Result<_, _>>()?
            }
            _ => vec![None; files.len()],
        };
        let sources: HashSet<PathBuf> = files.iter().map(|file| paths::real(&root.join(&file.path))).collect();
        match all
            .iter()
            .flatten()
            .filter(|path| context.around.is_trusted || !paths::is_network(path))
            .find(|path| sources.contains(&paths::real(&root.join(path))))
        {
            Some(path) => {
                Err(Diagnostic::error(format!("{path} is one of the files themselves. Choose another place."))
                    .at("path"))
            }
            None => Ok(all),
        }
    }
}

fn copy(file: &File, path: &str, drafting: &dyn Drafting) -> Result<(), Diagnostic> {
    let mut draft = drafting.start(path)?.0;
    let copied = fs::File::open(&file.place).and_then(|mut source| {
        let found = source.metadata()?;
        draft.set_permissions(found.permissions())?;
        io::copy(&mut source, &mut draft)?;
        draft.set_modified(found.modified()?).and_then(|()| draft.sync_all())
    });
    copied
        .map_err(|error| Diagnostic::error(format!("Cannot copy {} to {path}: {}.", file.path, paths::explain(&error))))
}

fn pack(files: &[File], draft: fs::File) -> io::Result<()> {
    let (mut zip, mut names) = (ZipWriter::new(BufWriter::new(draft)), HashSet::new());
    for file in files {
        if !names.insert(file.name.to_lowercase()) {
            return Err(io::Error::other(format!("two of the files are called {}", file.name)));
        }
        let mut source = fs::File::open(&file.place)?;
        let (found, mut options) = (source.metadata()?, SimpleFileOptions::default());
        let at = DateTime::<Local>::from(found.modified()?);
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
        if let Ok(at) = zip::DateTime::from_date_and_time(at.year() as u16, month, day, hour, minute, second) {
            options = options.last_modified_time(at);
        }
        zip.start_file(&file.name, options.large_file(found.len() >= 1 << 31))?;
        io::copy(&mut source, &mut zip)?;
    }
    zip.finish()?.into_inner()?.sync_all()
}

impl Step for FileTask {
    fn summary(&self) -> String {
        format!("{} {}", choice_name(self.operation), crate::nodes::support::reading::summary(&self.path))
    }

    fn gap(&self) -> Option<Diagnostic> {
        let has_folder = matches!(self.operation, Operation::Copy | Operation::Move);
        first_gap([
            (
                has_folder && self.folder.as_ref().is_none_or(|own| own.is_empty()),
                "folder",
                "Fill in the folder that the files go to.",
            ),
            (
                self.operation == Operation::Archive && self.archive.is_none(),
                "archive",
                "Fill in the zip file to make.",
            ),
            (
                self.name.as_ref().is_some_and(|name| *name != file_name(name) || ["", ".", ".."].contains(&&**name)),
                "name",
                "This is the name of a file, without a folder.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let settings = ManyFiles { on_no_files: self.on_no_files, ..ManyFiles::default() };
        let files = find(context, &self.path, &settings, &[])?.unwrap_or_default();
        let places = self.destinations(context, &files)?;
        let columns = [files.iter().map(|file| Some(file.path.clone())).collect(), places.clone()];
        context.lowered.inspection = Some(Inspection { print: fingerprint(&columns), ..Inspection::default() });
        let columns = columns
            .into_iter()
            .map(|texts| Values::from_cells(Type::TEXT, texts.into_iter()))
            .collect::<Result<_, _>>()?;
        let rows = Stream::of(Table::of_columns(
            ["file", "goes_to"].map(|name| Field::new(name, Type::TEXT)).into_iter().collect(),
            columns,
        )?);
        let (packs, space) = (self.operation == Operation::Archive, context.around.space.clone());
        let removes = if packs { !self.keep_originals } else { self.operation != Operation::Copy };
        let stamps: Vec<_> = files.iter().map(|file| crate::formats::Stamp::of(&file.place).ok()).collect();
        if context.around.writes {
            context.with_all_rows(rows.frame.clone(), move |_, drafting| {
                if let Some(path) = places.iter().flatten().next().filter(|_| packs) {
                    pack(&files, drafting.start(path)?.0)
                        .map_err(|error| Diagnostic::error(cannot_write(path, &error)).at("archive"))?;
                }
                for ((file, place), stamp) in files.iter().zip(&places).zip(&stamps) {
                    space.check_stop()?;
                    place.iter().filter(|_| !packs).try_for_each(|path| copy(file, path, drafting))?;
                    removes.then(|| drafting.remove(&file.path)).transpose()?;
                    if crate::formats::Stamp::of(&file.place).ok() != *stamp {
                        return Err(
                            Diagnostic::error(format!("{} changed meanwhile. Run again.", file.path)).at("path")
                        );
                    }
                }
                Ok(())
            });
        }
        context.output(MAIN, rows);
        Ok(())
    }
}
