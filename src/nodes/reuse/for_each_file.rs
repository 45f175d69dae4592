use std::path::Path;

use crate::nodes::prelude::*;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::nesting::{Repeating, pass_for_each};
use crate::nodes::support::reading::{File, ManyFiles, Tolerance, find};
use crate::nodes::{Inspection, Nest};
use crate::paths;
use crate::values::Table;

/// Runs the nodes in it once for each file, in the order of their names. The files are listed before the first pass.
/// To read many files as one table, a source needs no loop.
#[derive(Deserialize, JsonSchema)]
struct ForEachFile {
    /// A folder, a pattern such as `in/*.csv` or `in/**/*.csv`, or a list of them.
    #[schemars(title = "Files", extend("vendor" = ["Folder", "Directory", "FileSpec", "Recurse"]))]
    path: Several<FilesToRead>,
    /// The parameter with the file's whole path.
    #[serde(default = "file")]
    #[schemars(title = "Path goes to", extend("vendor" = ["FileNameRetrievalType", "ForEachVariableMapping"]))]
    path_parameter: String,
    /// The parameter with its name.
    #[serde(default = "name")]
    #[schemars(title = "Name goes to")]
    name_parameter: String,
    /// The parameter with its name up to the last dot.
    #[serde(default = "stem")]
    #[schemars(title = "Name without its ending goes to")]
    stem_parameter: String,
    /// What happens if there is no file. A folder that does not exist always fails the run.
    #[serde(default = "allow")]
    #[schemars(title = "If there is none")]
    on_no_files: Tolerance,
    #[serde(flatten)]
    repeating: Repeating,
}

default_texts!(file: String = "file", name: String = "file_name", stem: String = "file_stem");

fn allow() -> Tolerance {
    Tolerance::Allow
}

inventory::submit!(Declaration {
    name: "for_each_file",
    title: "For Each File",
    group: Group::Reuse,
    icon: "FILES",
    aliases: &["Foreach Loop Container", "Foreach File Enumerator"],
    search_words: "loop foreach iterate folder directory inbox every",
    inputs: &[],
    settings: Settings::of::<ForEachFile>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each pass reads one file.",
        given: &["id\n1"],
        settings: "path = \"in.csv\"\n\n[nodes.example.nodes.rows]\nkind = \"read_csv\"\nexpressions = { path = \"@file\" }\n\n\
                   [nodes.example.nodes.marked]\nkind = \"derived_column\"\ninput = \"rows\"\n\
                   columns = [{ name = \"from\", expression = \"@file_stem\" }]\n\n\
                   [nodes.example.nodes.all]\nkind = \"output\"\ninput = \"marked\"",
        gives: &[("all", "id,from\n1,in")],
    }],
});

impl ForEachFile {
    fn parameters(&self) -> [&str; 3] {
        [&self.path_parameter, &self.name_parameter, &self.stem_parameter]
    }

    /// A slip in the path must not look like a day without files.
    fn missing_folder(&self, context: &Context) -> Option<Diagnostic> {
        let folder_of = |path: &FilesToRead| {
            let literal = path.split(['*', '?', '[']).next().unwrap_or_default();
            if literal.len() == path.len() {
                literal.to_owned()
            } else {
                literal[..literal.len() - file_name(literal).len()].to_owned()
            }
        };
        let missing = self.path.iter().map(folder_of).find(|folder| !(context.around.locate)(folder).exists())?;
        Some(Diagnostic::error(format!("{missing} does not exist.")).at("path"))
    }
}

impl Step for ForEachFile {
    fn summary(&self) -> String {
        listed(self.path.iter().map(|path| &**path))
    }

    fn gap(&self) -> Option<Diagnostic> {
        let [path, name, stem] = self.parameters();
        let clashes = path == name
            || name == stem
            || stem == path
            || self.parameters().iter().any(|own| ["", crate::nodes::PASS].contains(own));
        first_gap([(
            clashes,
            "path_parameter",
            "The three parameters need names of their own, and none can be \"pass\".",
        )])
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(Nest { gives: self.parameters().map(|name| (name, Type::TEXT)).into(), ..self.repeating.nest() })
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let settings = ManyFiles { on_no_files: self.on_no_files, ..ManyFiles::default() };
        let Some(files) = find(context, &self.path, &settings, &[])? else { return Ok(()) };
        let is_made_later = context.around.neighbours.write_before(context.around.name);
        self.missing_folder(context).filter(|_| files.is_empty() && !is_made_later).map_or(Ok(()), Err)?;
        let (folder, names) =
            (paths::folder_of(context.around.home), Vec::from_iter(files.iter().map(|file| file.path.clone())));
        let stamps: Vec<_> = files.iter().map(File::stamp).collect();
        context.lowered.inspection =
            Some(Inspection { print: fingerprint((&names, stamps)), files: names.clone(), ..Inspection::default() });
        let column =
            |text: &dyn Fn(&File) -> String| Values::from_cells(Type::TEXT, files.iter().map(|file| Some(text(file))));
        let columns = vec![
            column(&|file| folder.join(&file.path).to_string_lossy().into_owned())?,
            column(&|file| file_name(&file.name))?,
            column(&|file| Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy().into_owned())?,
        ];
        let rows = Table::of_columns(
            self.parameters().map(|name| Field::new(name, Type::TEXT)).into_iter().collect(),
            columns,
        )?;
        pass_for_each(context, rows, self.parameters().map(str::to_owned).into(), move |row| names[row].clone())
    }
}
