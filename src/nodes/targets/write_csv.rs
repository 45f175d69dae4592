use crate::formats::csv::{self, Writer};
use crate::nodes::FileWrite;
use crate::nodes::prelude::*;

/// Writes the rows as delimited text in UTF-8. The file is replaced only when the whole run has succeeded.
#[derive(Deserialize, JsonSchema)]
struct WriteCsv {
    /// The file to write, relative to the package. Missing folders are made.
    #[schemars(title = "File", extend("vendor" = ["ConnectionString"]))]
    path: FileToWrite,
    /// Starts with a row of column names.
    #[serde(default = "yes")]
    #[schemars(title = "Write column names", extend("vendor" = ["ColumnNamesInFirstDataRow"]))]
    header: bool,
    /// What stands between fields: one or more characters, or `\t` for a tab.
    #[serde(default = "comma")]
    #[schemars(extend("vendor" = ["ColumnDelimiter"], "offers" = SEPARATORS))]
    delimiter: String,
    /// How each line ends.
    #[serde(default)]
    #[schemars(extend("vendor" = ["RowDelimiter"], "advanced" = true))]
    line_end: LineEnd,
    /// Puts all text in quotes, not just the text that needs them.
    #[serde(default)]
    #[schemars(title = "Quote all text", extend("vendor" = ["TextQualified"], "advanced" = true))]
    quote_text: bool,
    /// Starts the file with the mark by which Excel knows UTF-8.
    #[serde(default)]
    #[schemars(title = "Byte-order mark", extend("advanced" = true))]
    byte_order_mark: bool,
    /// Puts an apostrophe before text such as `=A1`, so that a spreadsheet does not run it as a formula.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    escape_formulas: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LineEnd {
    /// As on Linux and macOS.
    #[default]
    #[schemars(title = "LF")]
    Lf,
    /// As on Windows.
    #[schemars(title = "CR LF")]
    Crlf,
}

inventory::submit!(Declaration {
    name: "write_csv",
    title: "Write CSV",
    group: Group::Targets,
    icon: "EXPORT",
    aliases: &["Flat File Destination", "Target"],
    search_words: "output export save text tsv delimited",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteCsv>(),
    not_needed: &[(&["EscapeQualifier"], "A quote inside a value is always doubled.")],
    examples: &[Example {
        about: "A preview of a target shows the rows that it would write. NULL is an empty field, and empty text is \"\".",
        given: &["id,note\n1,\"\"\n2,"],
        settings: "path = \"out/notes.csv\"",
        gives: &[(MAIN, "id,note\n1,\"\"\n2,")],
    }],
});

impl Step for WriteCsv {
    fn summary(&self) -> String {
        file_name(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let writer = Writer {
            delimiter: csv::delimiter(&self.delimiter, Some(b'"'))
                .map_err(|why| Diagnostic::error(why).at("delimiter"))?,
            line_end: if self.line_end == LineEnd::Crlf { "\r\n" } else { "\n" },
            quote_text: self.quote_text,
            escape_formulas: self.escape_formulas,
        };
        let mark = if self.byte_order_mark { "\u{feff}" } else { "" };
        let header = if self.header { writer.header(&input.schema) } else { String::new() };
        let outcome = match self.escape_formulas {
            true => "got an apostrophe, so that a spreadsheet shows text",
            false => "could run as a formula in a spreadsheet. If the file is meant for one, set escape_formulas",
        };
        let formulas = context.tally(move |count| {
            Diagnostic::warning(format!("{} {outcome}.", counted(count, "value"))).at("escape_formulas")
        });
        formulas.add(input.schema.names().filter(|name| self.header && csv::is_like_formula(name)).count());
        context.lowered.file = Some(FileWrite {
            path: self.path.0.clone(),
            start: format!("{mark}{header}").into_bytes(),
            encode: Box::new(move |rows| {
                for field in rows.schema.fields().filter(|field| field.kind.is_text()) {
                    formulas.add(
                        Values::of(&rows.frame, field)?
                            .texts()?
                            .iter()
                            .flatten()
                            .filter(|text| csv::is_like_formula(text))
                            .count(),
                    );
                }
                Ok(writer.rows(rows)?.into_bytes())
            }),
        });
        context.output(MAIN, input);
        Ok(())
    }
}
