mod drafts;
mod tree;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::drafts::{copy, pack, refuse_to_lose};
use self::tree::{Disk, within};
use crate::nodes::Inspection;
use crate::nodes::prelude::*;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::reading::{File, ManyFiles, Tolerance, find};
use crate::nodes::support::writing::replaced_passes;
use crate::paths::{self, cannot_write};
use crate::values::Table;

/// Copies, moves, packs or deletes files or folders, together with the run's other changes or not at all. Its rows say what becomes
/// of each file, so a preview shows that beforehand.
#[derive(Deserialize, JsonSchema)]
struct FileTask {
    /// What to do.
    #[serde(default)]
    #[schemars(extend("vendor" = ["TaskOperationType"]))]
    operation: Operation,
    /// A file, a folder, a pattern such as `in/*.csv`, or a list of them. For an operation on folders, the folder.
    #[schemars(title = "Files", extend("vendor" = ["TaskSourcePath"]))]
    path: Several<FilesToRead>,
    /// The folder that they go to. It is made if it is missing. Folders below a pattern's start are kept. A folder that
    /// is copied or moved becomes this one.
    #[schemars(title = "To the folder", extend("vendor" = ["TaskDestinationPath"], "when" = ["operation", "copy", "move", "copy_folder", "move_folder"], "placeholder" = "Such as archive"))]
    folder: Option<FolderToWrite>,
    /// A new name, if it is one file.
    #[schemars(title = "New name", extend("when" = ["operation", "copy", "move"], "placeholder" = "As it is"))]
    name: Option<String>,
    /// In place of the folder and the name. A folder that exists, or a path that ends in a slash, takes the files. Any
    /// other path is the new one of a single file.
    #[schemars(title = "Or to the path", extend("advanced" = true, "when" = ["operation", "copy", "move"]))]
    to: Option<FolderToWrite>,
    /// The zip file to make.
    #[schemars(title = "Zip file", extend("when" = ["operation", "archive"]))]
    archive: Option<FileToWrite>,
    /// The files stay where they are, too.
    #[serde(default = "yes")]
    #[schemars(extend("when" = ["operation", "archive"]))]
    keep_originals: bool,
    /// What happens if a file of that name is there already. A folder that is to be made keeps what is in it.
    #[serde(default)]
    #[schemars(title = "If it exists", extend("vendor" = ["TaskOverwriteDestFile"], "when" = ["operation", "copy", "move", "archive", "create_folder", "copy_folder", "move_folder"]))]
    if_exists: IfExists,
    /// What happens if there is no file, or no such folder. In the SSIS dialect, deleting no file always succeeds.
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
    /// Makes the folder, and those above it.
    CreateFolder,
    /// Removes the folder with all that is in it.
    DeleteFolder,
    /// Removes all that is in the folder, hidden files and other folders too.
    EmptyFolder,
    /// Copies the folder with all that is in it.
    CopyFolder,
    /// The folder goes once its copy is in place.
    MoveFolder,
}

/// What a node has to do.
#[derive(Default)]
struct Work {
    files: Vec<File>,
    /// Each as it is called before and after, if it is there then.
    folders: Vec<[Option<String>; 2]>,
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
    search_words: "move copy rename archive zip pack compress delete remove files folder directory create empty",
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
                crate::spelling::free_name(stem, is_taken) + ending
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

    fn is_for_folders(&self) -> bool {
        !matches!(self.operation, Operation::Copy | Operation::Move | Operation::Archive | Operation::Delete)
    }

    fn work(&self, context: &mut Context) -> Result<Work, Diagnostic> {
        if !self.is_for_folders() {
            let is_lenient = self.operation == Operation::Delete && context.around.scope.is_ssis();
            let on_no_files = if is_lenient { Tolerance::Allow } else { self.on_no_files };
            let files = find(context, &self.path, &ManyFiles { on_no_files, ..ManyFiles::default() }, &[])?;
            return Ok(Work { files: files.unwrap_or_default(), folders: Vec::new() });
        }
        let (disk, mut work) = (Disk::of(context), Work::default());
        let mut all = self.path.iter().map(|path| &**path).chain(self.folder.as_deref());
        if all.any(paths::is_network) && !context.around.is_trusted {
            let message = "The folder is on the network, and is reached once you trust this package.";
            return if context.is_check() { Ok(work) } else { Err(Diagnostic::error(message).at("path")) };
        }
        for path in self.path.iter() {
            self.add_folder(context, &disk, path, &mut work).map_err(|why| {
                let verb = choice_name(self.operation).replace("_", " the ");
                Diagnostic::error(format!("Cannot {verb} {}: {why}.", &**path)).at("path")
            })?;
        }
        Ok(work)
    }

    fn add_folder(&self, context: &mut Context, disk: &Disk, path: &str, work: &mut Work) -> Result<(), String> {
        let is_there = disk.is_folder(path);
        if self.operation == Operation::CreateFolder {
            let refuses = self.if_exists != IfExists::Replace && !context.is_check();
            return match (context.around.locate)(path) {
                _ if is_there && refuses => {
                    Err("it exists already. To accept that, set if_exists to \"replace\"".to_owned())
                }
                place if place.is_file() => Err("there is a file of that name".to_owned()),
                _ => {
                    work.folders.push([None, Some(within(path, ""))]);
                    Ok(())
                }
            };
        }
        disk.protection(path).filter(|_| self.operation != Operation::CopyFolder).map_or(Ok(()), Err)?;
        if matches!(self.operation, Operation::DeleteFolder | Operation::MoveFolder) && disk.is_link(path) {
            return Err("it is a link. Name the folder itself".to_owned());
        }
        let new =
            self.folder.as_deref().filter(|_| matches!(self.operation, Operation::CopyFolder | Operation::MoveFolder));
        if new.is_some_and(|new| disk.real(new).starts_with(disk.real(path))) {
            return Err("the new folder would be inside it. Choose another".to_owned());
        }
        let may_come = context.is_check() && context.around.neighbours.write_before(context.around.name);
        match self.on_no_files {
            _ if is_there => {
                let tree = disk.tree(path)?;
                let own = (self.operation != Operation::EmptyFolder).then(String::new);
                let names = own.into_iter().chain(tree.folders.into_iter().map(|name| name + "/"));
                work.folders.extend(names.map(|name| [Some(path), new].map(|top| Some(within(top?, &name)))));
                work.files.extend(tree.files);
            }
            _ if may_come => {}
            Tolerance::Fail => return Err("there is no such folder".to_owned()),
            Tolerance::Allow => context
                .report(Diagnostic::note(format!("Passed over {path}: there is no such folder.")).at("on_no_files")),
        }
        Ok(())
    }

    /// What `to` stands for: a folder, or with `false` one file.
    fn reading_of_to(&self, context: &Context, count: usize) -> Result<Option<(&str, bool)>, Diagnostic> {
        let Some(to) = self.to.as_deref().filter(|_| !self.is_for_folders()) else { return Ok(None) };
        let is_unknown = paths::is_network(to) && !context.around.is_trusted
            || count > 1 && context.is_check() && context.around.neighbours.write_before(context.around.name);
        let is_folder = to.ends_with(['/', '\\']) || is_unknown || Disk::of(context).is_folder(to);
        if count > 1 && !is_folder {
            let message = format!("{count} files cannot all become {to}. If that is a new folder, end it in a slash.");
            return Err(Diagnostic::error(message).at("to"));
        }
        Ok(Some((to, is_folder)))
    }

    /// Where each file goes.
    fn destinations(&self, context: &Context, files: &[File]) -> Result<Vec<Option<String>>, Diagnostic> {
        let (mut taken, root) = (HashSet::new(), paths::folder_of(context.around.home));
        let all = match (self.operation, &self.archive, &self.folder) {
            (Operation::Archive, Some(archive), _) if !files.is_empty() => {
                vec![Some(self.place(context, archive, &mut taken)?); files.len()]
            }
            (Operation::Copy | Operation::Move | Operation::CopyFolder | Operation::MoveFolder, _, folder) => {
                let to = self.reading_of_to(context, files.len())?;
                let (to, is_folder) = to.unwrap_or((folder.as_deref().unwrap_or("."), true));
                let name = self.name.as_ref().filter(|_| !self.is_for_folders());
                let wanted =
                    |file: &File| if is_folder { within(to, name.unwrap_or(&file.name)) } else { to.to_owned() };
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

impl Step for FileTask {
    fn summary(&self) -> String {
        format!("{} {}", choice_name(self.operation), crate::nodes::support::reading::summary(&self.path))
    }

    fn gap(&self) -> Option<Diagnostic> {
        let has_to = matches!(self.operation, Operation::Copy | Operation::Move) && self.to.is_some();
        let has_folder = !has_to
            && matches!(
                self.operation,
                Operation::Copy | Operation::Move | Operation::CopyFolder | Operation::MoveFolder
            );
        first_gap([
            (has_to && (self.folder.is_some() || self.name.is_some()), "to", "Set either this, or folder and name."),
            (has_to && self.to.as_deref() == Some(""), "to", "Fill in the path that the files go to."),
            (
                self.operation == Operation::CreateFolder && self.if_exists == IfExists::KeepBoth,
                "if_exists",
                "A folder gets no number. Choose \"fail\" or \"replace\".",
            ),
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

    fn changes_folders(&self) -> bool {
        self.is_for_folders()
    }

    fn clears_way(&self) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let Work { files, folders } = self.work(context)?;
        let places = self.destinations(context, &files)?;
        let mut columns = [files.iter().map(|file| Some(file.path.clone())).collect(), places.clone()];
        for (side, column) in columns.iter_mut().enumerate() {
            column.extend(folders.iter().map(|folder| folder[side].clone()));
        }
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
        let removes = if packs {
            !self.keep_originals
        } else {
            !matches!(self.operation, Operation::Copy | Operation::CopyFolder)
        };
        let replaced =
            (self.if_exists == IfExists::Replace && context.around.scope.is_ssis()).then(|| replaced_passes(context));
        let stamps: Vec<_> = files.iter().map(File::stamp).collect();
        if context.around.writes {
            context.with_all_rows(rows.frame.clone(), move |_, drafting| {
                if let Some(path) = places.iter().flatten().next().filter(|_| packs) {
                    pack(&files, drafting.start(path)?.0)
                        .map_err(|error| Diagnostic::error(cannot_write(path, &error)).at("archive"))?;
                }
                for ((file, place), stamp) in files.iter().zip(&places).zip(&stamps) {
                    space.check_stop()?;
                    if let Some(path) = place.as_ref().filter(|_| !packs) {
                        if let Some(count) = &replaced {
                            refuse_to_lose(file, path, drafting)?;
                            count.add(drafting.take_over(path).into());
                        }
                        copy(file, path, drafting)?;
                        if removes {
                            drafting.note_move(&file.path, path);
                        }
                    }
                    removes.then(|| drafting.remove(&file.path)).transpose()?;
                    if file.stamp() != *stamp {
                        return Err(
                            Diagnostic::error(format!("{} changed meanwhile. Run again.", file.path)).at("path")
                        );
                    }
                }
                for [old, new] in &folders {
                    old.iter().filter(|_| removes).for_each(|old| drafting.set_folder(old, false));
                    new.iter().for_each(|new| drafting.set_folder(new, true));
                }
                Ok(())
            });
        }
        context.output(MAIN, rows);
        Ok(())
    }
}
