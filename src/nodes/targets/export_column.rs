use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::formats::text::encoded;
use crate::nodes::prelude::*;
use crate::nodes::support::folder::Folder;
use crate::nodes::support::repeats::with_firsts;
use crate::nodes::{Counter, Drafting};
use crate::paths::{self, cannot_write};
use crate::values::keys::mapped;
use crate::values::{Computed, compute};

/// Writes each row's value to the file that the row names, inside the chosen folder, and passes the row on.
/// The files appear only when the whole run has succeeded.
#[derive(Deserialize, JsonSchema)]
struct ExportColumn {
    /// The folder that the rows' paths start from. A path that leads out of it, through a link too, is a row error.
    folder: FolderToWrite,
    /// What to write. NULL for a value writes nothing. Missing folders are made.
    #[schemars(title = "Write")]
    columns: Vec<Exported>,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Deserialize, JsonSchema)]
struct Exported {
    /// The column to write: bytes as they are, and anything else as text.
    #[schemars(title = "Content of", extend("vendor" = ["FileDataColumnID"]))]
    data: ColumnName,
    /// The column that holds the path.
    #[schemars(title = "To the path in")]
    path: ColumnName,
    /// What happens if the file is there, or an earlier row has written it.
    #[serde(default)]
    #[schemars(title = "If it exists", extend("vendor" = ["AllowAppend", "ForceTruncate"], "own_line" = true))]
    if_exists: IfExists,
    /// The encoding of text. Without one it is UTF-8, or what an SSIS type such as DT_NTEXT says.
    #[schemars(extend("vendor" = ["CodePage"], "advanced" = true, "placeholder" = "utf-8"))]
    encoding: Option<String>,
    /// Starts a file of Unicode text with a byte-order mark, unless it is being appended to.
    #[serde(default)]
    #[schemars(title = "Byte-order mark", extend("vendor" = ["WriteBOM"], "advanced" = true))]
    byte_order_mark: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    /// It is a row error.
    #[default]
    #[schemars(title = "The row fails")]
    Error,
    /// The value takes the place of its content.
    Replace,
    /// The value is added at its end.
    Append,
}

inventory::submit!(Declaration {
    name: "export_column",
    title: "Export Column",
    group: Group::Targets,
    icon: "FILE_ARROW_UP",
    aliases: &["Export Column"],
    search_words: "save write one file per row blob image attachment document",
    inputs: Input::ONE,
    settings: Settings::of::<ExportColumn>(),
    not_needed: &[],
    examples: &[Example {
        about: "The first row writes letters/ana.txt. The second would leave the folder.",
        given: &["file,text\nana.txt,Dear Ana\n../bo.txt,Dear Bo"],
        settings: "folder = \"letters\"\ncolumns = [{ data = \"text\", path = \"file\" }]\non_error = \"redirect\"",
        gives: &[(MAIN, "file,text\nana.txt,Dear Ana")],
    }],
});

const BYTES: Type = Type::Binary { length: None };

/// One pair of a value and a path.
struct Export {
    data: Field,
    path: Field,
    if_exists: IfExists,
    encoding: &'static Encoding,
    mark: Vec<u8>,
    /// The working columns: whether no earlier row has its file, the file, and the bytes.
    working: [PlSmallStr; 3],
}

/// What is equal for two spellings of one file.
fn identity(file: &Path) -> String {
    let name = file.to_string_lossy();
    if cfg!(any(windows, target_os = "macos")) { name.to_lowercase() } else { name.into_owned() }
}

impl Export {
    fn with_firsts(&self, rows: &Rows, folder: Arc<Folder>) -> Rows {
        let files = mapped(column(&self.path.name), self.path.kind, Type::TEXT, move |names| {
            Values::from_cells(
                Type::TEXT,
                names.shown()?.texts()?.iter().map(|name| Some(identity(&folder.file(name?).ok()?))),
            )
        });
        // A row that writes nothing takes no file away from a later one.
        let (mut writes, encoding) = (column(&self.data.name).is_not_null(), self.encoding);
        if self.data.kind.is_text() && encoding.output_encoding() != encoding_rs::UTF_8 {
            writes = mapped(column(&self.data.name), self.data.kind, Type::Boolean, move |data| {
                Values::from_cells(
                    Type::Boolean,
                    data.texts()?.iter().map(|text| encoded(text?, encoding).map(|_| true)),
                )
            });
        }
        with_firsts(rows, vec![files, writes], &self.working[0], false)
    }

    fn files(&self, folder: &Folder, batch: &DataFrame) -> PolarsResult<Computed> {
        let (names, data) =
            (Values::of(batch, &self.path)?.shown()?, Values::of(batch, &self.data)?.series.is_not_null());
        let rows = names.texts()?.iter().zip(batch.column(&self.working[0])?.bool()?.iter()).zip(data.iter());
        compute(Type::TEXT, rows.map(|(row, has_data)| has_data.filter(|has| *has).map(|_| row)), |(name, is_first)| {
            let refuse = |why: String| Fault::new(code::CANNOT_EXPORT_THERE, why);
            let file = folder.file(name.ok_or_else(|| refuse("the path is NULL".to_owned()))?).map_err(refuse)?;
            let (spelt, content) = (folder.spelt(&file), folder.content_of(&file));
            let exists =
                |why: &str| Fault::new(code::FILE_EXISTS, format!("{why} (if_exists can replace it or append to it)"));
            let fault = match std::fs::metadata(content) {
                _ if paths::is_flumens_own(&file) => {
                    refuse(format!("{spelt} is the name of a package or of its state"))
                }
                Ok(found) if !found.is_file() => refuse(format!("{spelt} is not an ordinary file")),
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    refuse(format!("{spelt} cannot be written: {}", paths::explain(&error)))
                }
                Ok(_) if self.if_exists == IfExists::Error => exists(&format!("{spelt} exists")),
                _ if self.if_exists == IfExists::Error && is_first == Some(false) => {
                    exists(&format!("an earlier row writes {spelt}"))
                }
                _ => return Ok(file.to_string_lossy().into_owned()),
            };
            Err(fault.into())
        })
    }

    fn bytes(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let values = Values::of(batch, &self.data)?;
        if matches!(values.kind, Type::Binary { .. }) {
            return Ok(values.into());
        }
        compute(BYTES, values.shown()?.texts()?.iter(), |text| {
            let misfit = || {
                Fault::new(
                    code::CANNOT_CONVERT,
                    format!("the text has a character that {} lacks", self.encoding.name()),
                )
            };
            Ok(encoded(text, self.encoding).ok_or_else(misfit)?)
        })
    }
}

/// Writes the drafts, in the order of the rows.
struct Writer {
    folder: Arc<Folder>,
    drafts: HashMap<String, PathBuf>,
    files: Counter,
    overwritten: Counter,
}

impl Writer {
    fn write(&mut self, export: &Export, file: &Path, bytes: &[u8], draft: &dyn Drafting) -> Result<(), Diagnostic> {
        let (spelt, appends) = (self.folder.spelt(file), export.if_exists == IfExists::Append);
        let handle = match self.drafts.get(&identity(file)) {
            Some(_) if export.if_exists == IfExists::Error => {
                return Err(Diagnostic::error(format!(
                    "Two of the columns write {spelt}. Give them different paths, or set if_exists."
                )));
            }
            Some(place) => {
                self.overwritten.add(usize::from(!appends));
                OpenOptions::new().write(true).append(appends).truncate(!appends).open(place)
            }
            None => {
                // What depends on the file that is there must notice if another run changes it.
                let (place, earlier) = match export.if_exists {
                    IfExists::Error | IfExists::Append => draft.extend(&spelt, &[])?,
                    _ => (draft.start(&spelt)?.1, None),
                };
                if earlier.is_some() && !appends {
                    return Err(Diagnostic::error(format!("{spelt} was made during this run. Run again.")));
                }
                self.files.add(1);
                let handle = OpenOptions::new().write(true).open(&place);
                self.drafts.insert(identity(file), place);
                handle.and_then(|mut handle| {
                    earlier.map(|earlier| io::copy(&mut File::open(earlier)?, &mut handle)).transpose().map(|_| handle)
                })
            }
        };
        let written = handle.and_then(|mut handle| {
            handle.write_all(if handle.metadata()?.len() == 0 { &export.mark } else { &[] })?;
            handle.write_all(bytes).and_then(|()| handle.sync_all())
        });
        written.map_err(|error| Diagnostic::error(cannot_write(&spelt, &error)))
    }
}

impl ExportColumn {
    fn export(&self, context: &mut Context, input: &Schema, at: usize) -> Result<Export, Diagnostic> {
        let (exported, property) = (&self.columns[at], format!("columns[{at}]"));
        let data = context.column(input, &exported.data, &format!("{property}.data"));
        let path = context.column(input, &exported.path, &format!("{property}.path"));
        let chosen =
            exported.encoding.as_ref().map(|label| encoding(label, &format!("{property}.encoding"))).transpose()?;
        if matches!(data.kind, Type::Binary { .. }) && (chosen.is_some() || exported.byte_order_mark) {
            context.report_types(
                &property,
                format!("\"{}\" holds bytes, which have no encoding and no byte-order mark.", data.name),
            );
        }
        let encoding = chosen.or(data.kind.encoding()).unwrap_or(UTF_8);
        let mark = encoded(if exported.byte_order_mark { "\u{feff}" } else { "" }, encoding);
        let mark = mark.ok_or_else(|| {
            Diagnostic::error(format!("{} has no byte-order mark.", encoding.name()))
                .at(format!("{property}.byte_order_mark"))
        })?;
        let working = ["first", "file", "bytes"].map(|part| format!("#{part}_{at}").into());
        Ok(Export { data, path, if_exists: exported.if_exists, encoding, mark, working })
    }
}

impl Step for ExportColumn {
    fn summary(&self) -> String {
        if self.folder.is_empty() { String::new() } else { format!("to {}", &*self.folder) }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (mut input, folder) = (context.input("input"), Arc::new(Folder::new(context, &self.folder)));
        let exports: Arc<[Export]> =
            (0..self.columns.len()).map(|at| self.export(context, &input.schema, at)).collect::<Result<_, _>>()?;
        let stored = self.columns.iter().map(|own| (&*own.data, &*own.data));
        context.explain_written(&input.frame, stored);
        context.decided_by(How::Group, columns_of(&input.frame, self.columns.iter().map(|own| &*own.path)));
        let mut step = RowStep::default();
        for (at, export @ Export { data, path, working: [is_first, file, bytes], .. }) in exports.iter().enumerate() {
            input.frame = export.with_firsts(&input.frame, folder.clone());
            step.reads.extend([path.name.clone(), data.name.clone()]);
            step.reads_of_each.extend([vec![path.name.clone()], vec![path.name.clone()]]);
            step.reads_working.push(is_first.clone());
            step.gives.extend([(file.clone(), Type::TEXT), (bytes.clone(), BYTES)]);
            step.blames
                .extend([path, data].map(|field| {
                    Blame::column(&field.name, &format!("columns[{at}]"), Some(self.on_error.handling()))
                }));
        }
        let (checked, within) = (exports.clone(), folder.clone());
        let frame = step.apply(context, &input, move |batch| {
            RowFault::of_columns(checked.iter().flat_map(|export| [export.files(&within, batch), export.bytes(batch)]))
        });
        if context.around.writes {
            let name = folder.name.clone();
            let files = context.tally(move |files| {
                Diagnostic::note(format!("Its rows make {} in {name}.", counted(files, "file"))).at("folder")
            });
            let overwritten = context.tally(|rows| {
                Diagnostic::warning(format!(
                    "{} replaced what an earlier row had written to the same file.",
                    counted(rows, "row")
                ))
                .at("columns")
            });
            let mut writer = Writer { folder, drafts: HashMap::new(), files, overwritten };
            context.for_each_batch(frame.clone(), move |batch, draft| {
                for (row, export) in (0..batch.height()).flat_map(|row| exports.iter().map(move |export| (row, export)))
                {
                    let (file, bytes) = (
                        batch.column(&export.working[1])?.str()?.get(row),
                        batch.column(&export.working[2])?.binary()?.get(row),
                    );
                    file.zip(bytes)
                        .map_or(Ok(()), |(file, bytes)| writer.write(export, Path::new(file), bytes, draft))
                        .map_err(|problem| problem.at("folder"))?;
                }
                Ok(())
            });
        }
        context.output(MAIN, Stream::new(frame, input.schema));
        Ok(())
    }
}
