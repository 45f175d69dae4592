use std::sync::Arc;

use crate::formats::Source;
use crate::formats::csv::{self, Options, Survey};
use crate::nodes::Extent;
use crate::nodes::prelude::*;
use crate::nodes::support::delimited::{Reading, pinned};
use crate::nodes::support::memory::fingerprint;
use crate::paths::explain;
use crate::values::parse::DateOrder;

/// Reads a file of delimited text. Each column gets the type that holds all its values and loses nothing.
#[derive(Deserialize, JsonSchema)]
struct ReadCsv {
    /// The file to read, relative to the package.
    #[schemars(title = "File", extend("vendor" = ["ConnectionString"]))]
    path: FileToRead,
    /// The first row holds the names of the columns.
    #[serde(default = "yes")]
    #[schemars(title = "First row has column names", extend("vendor" = ["ColumnNamesInFirstDataRow"]))]
    header: bool,
    /// What stands between fields: one or more characters, or `\t` for a tab.
    #[serde(default = "comma")]
    #[schemars(extend("vendor" = ["ColumnDelimiter"], "offers" = SEPARATORS))]
    delimiter: String,
    /// Types for some columns, in place of the guessed ones. A value that does not fit is a row error.
    #[serde(default)]
    #[schemars(title = "Pinned types", extend("of" = "output", "vendor" = ["DataType", "DataPrecision", "DataScale", "MaximumWidth"]))]
    types: IndexMap<String, TypeName>,
    /// Whether the day or the month comes first in dates such as 03/04/2024.
    date_order: Option<DateOrder>,
    /// The character that encloses a field. Empty for none.
    #[serde(default = "double_quote")]
    #[schemars(extend("vendor" = ["TextQualifier"], "advanced" = true))]
    quote: String,
    /// How many lines above the header to pass over.
    #[serde(default)]
    #[schemars(extend("vendor" = ["HeaderRowsToSkip"], "advanced" = true, "offers" = TITLE_LINES))]
    skip_lines: u32,
    /// How the text was saved, such as `windows-1252` or `utf-16le`. A byte-order mark outranks this.
    #[serde(default = "utf_8")]
    #[schemars(extend("vendor" = ["CodePage", "Unicode"], "advanced" = true, "offers" = ENCODINGS))]
    encoding: String,
    /// Keeps rows whose fields are all empty, in place of setting them aside.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    keep_empty_rows: bool,
    #[serde(flatten)]
    handling: Handling,
    /// Error handling for single columns.
    #[serde(default)]
    #[schemars(title = "Errors per column", extend("of" = "output", "advanced" = true))]
    column_errors: IndexMap<String, OwnHandling>,
}

const TITLE_LINES: [[&str; 2]; 5] =
    [["1", "1 line"], ["2", "2 lines"], ["3", "3 lines"], ["4", "4 lines"], ["5", "5 lines"]];

fn double_quote() -> String {
    "\"".to_owned()
}

fn utf_8() -> String {
    "utf-8".to_owned()
}

inventory::submit!(Declaration {
    name: "read_csv",
    title: "Read CSV",
    group: Group::Sources,
    icon: "FILE_CSV",
    aliases: &["Flat File Source", "Source"],
    search_words: "input import load open text tsv delimited",
    inputs: &[],
    settings: Settings::of::<ReadCsv>(),
    not_needed: &[
        (&["RetainNulls"], "An empty field is always NULL, and \"\" is the empty text."),
        (&["FastParse"], "There is one parser, and it does not depend on a locale."),
        (&["RowDelimiter", "HeaderRowDelimiter"], "Lines may end in LF, CR LF or CR."),
    ],
    examples: &[Example {
        about: "A code keeps its zeros, NA among numbers is NULL, and a row that does not fit is set apart.",
        given: &["code,count\n007,4\n012,NA\n031,many"],
        settings: "path = \"in.csv\"\ntypes = { count = \"integer\" }\non_error = \"redirect\"",
        gives: &[
            (MAIN, "code,count\n007,4\n012,"),
            (
                "errors",
                "ErrorFile,ErrorLine,ErrorRow,ErrorCode,ErrorColumn,ErrorMessage\n\
                 in.csv,4,\"031,many\",-1071607681,count,\"\"\"many\"\" is not a whole number\"",
            ),
        ],
    }],
});

impl ReadCsv {
    fn options(&self) -> Result<Options, Diagnostic> {
        let quote = match self.quote.as_bytes() {
            [] => None,
            [quote] if quote.is_ascii_punctuation() => Some(*quote),
            _ => {
                return Err(Diagnostic::error("The quote is one mark, such as \" or ', or empty for none.").at("quote"));
            }
        };
        let encoding = encoding(&self.encoding, "encoding")?;
        Ok(Options {
            delimiter: csv::delimiter(&self.delimiter, quote).map_err(|why| Diagnostic::error(why).at("delimiter"))?,
            quote,
            header: self.header,
            skip_lines: self.skip_lines as usize,
            encoding,
            date_order: self.date_order,
            keep_empty_rows: self.keep_empty_rows,
            keep_flawed_rows: self.handling.on_error == Disposition::Ignore,
            types: pinned(&self.types),
        })
    }

    /// A survey of the whole file serves every later sample too, which then has the settled types.
    fn survey(&self, context: &Context, options: &Options) -> Result<Arc<Survey>, String> {
        let around = &context.around;
        let source = Source::open(&(around.locate)(&self.path)).map_err(|error| explain(&error))?;
        let rows = match around.extent {
            Extent::ColumnsOnly => Some(Extent::SAMPLE_ROWS),
            Extent::FirstRows { rows, settle_types: false } => Some(rows),
            Extent::FirstRows { .. } | Extent::All => None,
        };
        let key = |rows: Option<usize>| fingerprint((format!("{source:?} {options:?}"), rows));
        let survey = match around.memory.get(key(None)).or_else(|| around.memory.get(key(rows))) {
            Some(known) => known,
            None => {
                let survey = Arc::new(Survey::new(source.clone(), options, rows, around.is_stopped)?);
                around.memory.put(key(rows.filter(|_| !survey.complete)), survey.clone(), survey.bytes_held());
                survey
            }
        };
        Ok(if let Extent::FirstRows { rows, .. } = around.extent { Arc::new(survey.head(rows)?) } else { survey })
    }
}

impl Step for ReadCsv {
    fn summary(&self) -> String {
        file_name(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        let own = self.column_errors.values().any(|own| self.handling.with(*own).redirects());
        vec![Output::new(MAIN), Output::errors(own || self.handling.redirects())]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let survey = self.survey(context, &self.options()?);
        let survey =
            survey.map_err(|why| Diagnostic::error(format!("Cannot read {}: {why}.", &*self.path)).at("path"))?;
        for name in self.column_errors.keys() {
            context.column(&survey.schema, &ColumnName(name.clone()), &format!("column_errors.{name}"));
        }
        for remark in &survey.remarks {
            context.report(Diagnostic::warning(&remark.message).at(remark.setting));
        }
        let own =
            |column: Option<&str>| column.and_then(|name| self.column_errors.get(name)).copied().unwrap_or_default();
        let handling = |column: Option<&str>| Some(self.handling.with(own(column)));
        Reading { survey, name: self.path.0.clone(), property: "path", types: &self.types, handling: &handling }
            .lower(context);
        Ok(())
    }
}
