use std::sync::Arc;

use encoding_rs::Encoding;

use crate::formats::csv::{self, ColumnStyle, Doubts, Format, Marks, Writer};
use crate::formats::text::{Unit, encoded, unescaped};
use crate::formats::{Source, TextFile, Trouble};
use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::nodes::support::fields::Fields;
use crate::nodes::support::writing::{Begin, Split, as_text, replaced_passes};
use crate::values::Table;
use crate::values::format::quoted;
use crate::values::written::amount::DecimalMark;

/// Writes the rows as delimited text or in fixed widths. The file is replaced only when the whole run has succeeded.
#[derive(Deserialize, JsonSchema)]
struct WriteCsv {
    /// The file to write, relative to the package. It is packed if its name ends in `.gz` or `.zip`.
    #[schemars(title = "File", extend("vendor" = ["ConnectionString"]))]
    path: FileToWrite,
    /// Starts with a row of column names.
    #[serde(default = "yes")]
    #[schemars(title = "Write column names", extend("vendor" = ["ColumnNamesInFirstDataRow"]))]
    header: bool,
    /// What stands between fields: one or more characters, or `\t` for a tab.
    #[serde(default = "comma")]
    #[schemars(extend("vendor" = ["ColumnDelimiter"], "offers" = SEPARATORS, "when" = ["format", "delimited"]))]
    delimiter: String,
    #[serde(flatten)]
    split: Split,
    #[serde(flatten)]
    fields: Fields,
    /// Adds the rows at the end of the file, if it is there and has the same header.
    #[serde(default)]
    #[schemars(title = "Append to the file", extend("vendor" = ["Overwrite"]))]
    append: bool,
    /// How a row is laid out. Fixed widths are set in `columns`, and a value that is wider fails the run.
    #[serde(default)]
    #[schemars(extend("section" = "Text", "vendor" = ["Format"]))]
    format: Format,
    /// Settings for single columns.
    #[serde(default)]
    #[schemars(title = "Widths and more", extend("section" = "Text"))]
    columns: Vec<Styled>,
    /// How to save the text, such as `windows-1252` or `utf-16le`. A character that it lacks fails the run.
    #[serde(default = "utf_8")]
    #[schemars(extend("section" = "Text", "vendor" = ["CodePage", "Unicode"], "offers" = ENCODINGS))]
    encoding: String,
    /// The mark before the decimals.
    #[schemars(extend("section" = "Text", "vendor" = ["LocaleID"], "placeholder" = "Point"))]
    decimal_mark: Option<DecimalMark>,
    /// How each line ends.
    #[serde(default)]
    #[schemars(extend("section" = "Text", "vendor" = ["RowDelimiter"], "when" = ["row_delimiter", null]))]
    line_end: LineEnd,
    /// Any other text to end a row with. With the format `fixed_width`, there is none unless this sets one.
    #[schemars(extend("section" = "Text", "vendor" = ["RowDelimiter"], "advanced" = true, "placeholder" = "The line end"))]
    row_delimiter: Option<String>,
    /// What ends the row of names, if that differs. Write `\n` for a line break.
    #[schemars(extend("section" = "Text", "vendor" = ["HeaderRowDelimiter"], "advanced" = true, "placeholder" = "As for rows"))]
    header_row_delimiter: Option<String>,
    /// Text to start the file with, as it is. Write `\n` for a line break.
    #[serde(default)]
    #[schemars(title = "Text above the header", extend("section" = "Text", "vendor" = ["Header"], "advanced" = true))]
    preamble: String,
    /// What encloses a field that needs it, or `none`.
    #[serde(default = "double_quote")]
    #[schemars(extend("section" = "Text", "vendor" = ["TextQualifier"], "advanced" = true, "offers" = QUOTES))]
    quote: String,
    /// What to put before a quote in a value, in place of a second one. Without quotes, it goes before a delimiter.
    #[schemars(extend("section" = "Text", "vendor" = ["Escape Character"], "advanced" = true, "offers" = ESCAPES, "placeholder" = "None", "when" = ["as_ssis", false]))]
    escape: Option<String>,
    /// Puts all text in quotes, not just the text that needs them.
    #[serde(default)]
    #[schemars(title = "Quote all text", extend("section" = "Text", "advanced" = true))]
    quote_text: bool,
    /// What to write for NULL.
    #[serde(default)]
    #[schemars(title = "Text for NULL", extend("section" = "Text", "advanced" = true))]
    null_value: String,
    /// The words for true and false, with a slash between them, such as `True/False` or `1/0`.
    #[serde(default = "true_false")]
    #[schemars(extend("section" = "Text", "advanced" = true))]
    booleans: String,
    /// The widths count the bytes of the encoding.
    #[serde(default)]
    #[schemars(extend("section" = "Text", "advanced" = true))]
    widths_in_bytes: bool,
    /// Starts the file with the mark by which Excel knows UTF-8.
    #[serde(default)]
    #[schemars(title = "Byte-order mark", extend("section" = "Text"))]
    byte_order_mark: bool,
    /// Puts an apostrophe before text such as `=A1`, so that a spreadsheet does not run it as a formula.
    #[serde(default)]
    #[schemars(extend("section" = "Text"))]
    escape_formulas: bool,
    /// Writes what SSIS's Flat File Destination writes: values in its spelling, quotes only around `quoted` columns, a value
    /// cut to its fixed width, and the header again when it appends.
    #[serde(default)]
    #[schemars(title = "Write as SSIS does", extend("section" = "Text", "advanced" = true))]
    as_ssis: bool,
    /// Doubles a quote in a quoted value.
    #[serde(default)]
    #[schemars(extend("section" = "Text", "vendor" = ["EscapeQualifier"], "advanced" = true, "when" = ["as_ssis", true]))]
    escape_quotes: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Styled {
    /// The column.
    #[schemars(extend("vendor" = ["Name"]))]
    column: ColumnName,
    /// Its width, in characters.
    #[schemars(extend("vendor" = ["ColumnWidth"], "placeholder" = "Width", "when" = ["/format", "fixed_width", "ragged_right"]))]
    width: Option<u32>,
    /// The spaces that fill its width go before the value.
    #[serde(default)]
    #[schemars(extend("advanced" = true, "when" = ["/format", "fixed_width", "ragged_right"]))]
    align_right: bool,
    /// What follows it, in place of the node's `delimiter`.
    #[schemars(extend("vendor" = ["ColumnDelimiter"], "advanced" = true, "when" = ["/format", "delimited"]))]
    delimiter: Option<String>,
    /// All its values are in quotes.
    #[serde(default)]
    #[schemars(extend("vendor" = ["TextQualified"], "advanced" = true, "when" = ["/format", "delimited"]))]
    quoted: bool,
}

default_texts!(double_quote: String = "\"", true_false: String = "true/false");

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
    search_words: "output export save text tsv delimited fixed width gzip zip",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteCsv>(),
    not_needed: &[(&["ColumnType"], "The format holds for all columns."),],
    examples: &[Example {
        about: "A preview of a target shows the rows that it would write. NULL is an empty field, and empty text is \"\".",
        given: &["id,note\n1,\"\"\n2,"],
        settings: "path = \"out/notes.csv\"",
        gives: &[(MAIN, "id,note\n1,\"\"\n2,")],
    }],
});

const WIDEST: u32 = 1 << 20;

impl WriteCsv {
    fn styles(&self, context: &mut Context, schema: &Schema, quote: &str) -> Result<Vec<ColumnStyle>, Diagnostic> {
        let mut styles = vec![ColumnStyle::default(); schema.fields().len()];
        for (at, own) in self.columns.iter().enumerate() {
            let field = context.column(schema, &own.column, &format!("columns[{at}].column"));
            let delimiter =
                own.delimiter.as_ref().map(|own| delimiter(own, quote, &format!("columns[{at}].delimiter")));
            let width = own.width.map(|width| width.min(WIDEST) as usize);
            let style = ColumnStyle {
                delimiter: delimiter.transpose()?,
                is_quoted: own.quoted,
                width,
                is_right_aligned: own.align_right,
            };
            schema.position(&field.name).into_iter().for_each(|at| styles[at] = style.clone());
        }
        let mut sized =
            schema.names().zip(&styles).take(styles.len().saturating_sub((self.format == Format::RaggedRight).into()));
        match sized.find(|(_, style)| style.width.is_none()).filter(|_| self.format != Format::Delimited) {
            Some((name, _)) => Err(Diagnostic::error(format!("\"{name}\" needs a width.")).at("columns")),
            None => Ok(styles),
        }
    }

    fn writer(&self, context: &mut Context, schema: &Schema) -> Result<Writer, Diagnostic> {
        let quote = mark(&self.quote, "quote")?;
        let words = if self.as_ssis && self.booleans == true_false() { "True/False" } else { &self.booleans };
        let booleans =
            words.split_once('/').filter(|(yes, no)| yes != no).map(|(yes, no)| [yes, no].map(str::to_owned));
        let line_end = match self.line_end {
            LineEnd::Crlf => "\r\n",
            LineEnd::Lf if self.format == Format::FixedWidth => "",
            LineEnd::Lf => "\n",
        };
        Ok(Writer {
            delimiter: delimiter(&self.delimiter, &quote, "delimiter")?,
            line_end: self
                .row_delimiter
                .as_deref()
                .filter(|own| !own.is_empty())
                .map_or(line_end.to_owned(), unescaped),
            escape: Some(mark(self.escape.as_deref().unwrap_or_default(), "escape")?)
                .filter(|escape| *escape != quote)
                .unwrap_or_default(),
            as_ssis: self.as_ssis,
            doubles_quotes: self.escape_quotes,
            quote_text: self.quote_text,
            escape_formulas: self.escape_formulas,
            null: self.null_value.clone(),
            decimal_comma: self.decimal_mark == Some(DecimalMark::Comma),
            booleans: booleans.ok_or_else(|| {
                Diagnostic::error("Write two different words with a slash between them.").at("booleans")
            })?,
            columns: self.styles(context, schema, &quote)?,
            quote,
        })
    }

    fn file(&self, context: &mut Context, schema: &Schema) -> Result<(TextFile, Marks), Diagnostic> {
        let (writer, encoding) = (self.writer(context, schema)?, encoding(&self.encoding, "encoding")?);
        let unit = (self.format != Format::Delimited).then_some(if self.widths_in_bytes {
            Unit::Byte(encoding)
        } else {
            Unit::Character
        });
        let for_header = Writer {
            line_end: self.header_row_delimiter.as_deref().map_or(writer.line_end.clone(), unescaped),
            ..writer.clone()
        };
        let header = match unit {
            _ if !self.header => String::new(),
            Some(unit) => for_header.padded_header(schema, unit).map_err(|why| {
                Diagnostic::error(format!("The name {why}. Widen it, or leave out the header.")).at("columns")
            })?,
            None => for_header.header(schema),
        };
        // Nothing else tells a reader that a file is UTF-16.
        let mark = if self.byte_order_mark || !encoding.is_ascii_compatible() && encoding.output_encoding() != encoding
        {
            "\u{feff}"
        } else {
            ""
        };
        let bytes = |text: &str, what: &str| {
            encoded(text, encoding)
                .ok_or_else(|| Diagnostic::error(format!("{} cannot hold {what}.", encoding.name())).at("encoding"))
        };
        let (header, line_end) =
            (bytes(&header, "the names of the columns")?, bytes(&writer.line_end, "the row delimiter")?);
        let start =
            [bytes(mark, "a byte-order mark")?, bytes(&unescaped(&self.preamble), "the preamble")?, header.clone()]
                .concat();
        let outcome = match self.escape_formulas {
            true => "got an apostrophe, so that a spreadsheet shows text",
            false => "could run as a formula in a spreadsheet. If the file is meant for one, set escape_formulas",
        };
        let mut tally = |what: &'static str, property: &'static str| {
            context.tally(move |count| Diagnostic::warning(format!("{} {what}.", counted(count, "value"))).at(property))
        };
        let unmarked = match self.as_ssis {
            true => "held a delimiter, a line end or a quote that a reader cannot tell from the file's own",
            false => "held a delimiter or a line end, which only a quote or an escape could mark as data",
        };
        let (formulas, unquoted, cut) = (
            tally(outcome, "escape_formulas"),
            tally(unmarked, "quote"),
            tally("did not fit a fixed width, and lost the rest", "columns"),
        );
        formulas.add(schema.names().filter(|name| self.header && csv::is_like_formula(name)).count());
        let encode = move |rows: &Table| {
            let mut doubts = Doubts::default();
            let text = match unit {
                Some(unit) => writer.padded_rows(rows, unit, &mut doubts)?,
                None => writer.rows_with(rows, &mut doubts)?,
            };
            formulas.add(doubts.formulas);
            unquoted.add(doubts.unquoted);
            cut.add(doubts.cut);
            if encoding == encoding_rs::UTF_8 {
                Ok(text.into_bytes())
            } else {
                encoded(&text, encoding).ok_or_else(|| lacking(rows, encoding))
            }
        };
        Ok((
            TextFile { start, between: b"", end: Vec::new(), encode: Arc::new(encode), extension: "csv" },
            Marks { header, line_end, encoding, as_ssis: self.as_ssis },
        ))
    }
}

/// The first value with a character that the encoding lacks.
fn lacking(rows: &Table, encoding: &'static Encoding) -> Trouble {
    let columns = rows.cells().unwrap_or_default();
    let mut cells = (0..rows.height())
        .flat_map(|row| columns.iter().zip(rows.schema.names()).map(move |(cells, name)| (row, name, cells.text(row))));
    let misfit =
        cells.find_map(|(row, name, text)| Some((row, name, text.filter(|text| encoded(text, encoding).is_none())?)));
    let lacks = format!("has a character that {} lacks", encoding.name());
    misfit.map_or(format!("a setting {lacks}").into(), |(row, name, text)| {
        Trouble::value(row, name, format!("{} {lacks}", quoted(&text)))
    })
}

fn appending(file: TextFile, marks: Marks) -> Begin {
    Box::new(move |path, drafting| {
        let resumed = drafting.resume(path);
        let (place, earlier) = match &resumed {
            Some(own) => (own.clone(), Some(own.clone())),
            None => drafting.extend(path, &[])?,
        };
        let (mut outlet, mut file) = (drafting.outlet(place), file.clone());
        if let Some(earlier) = earlier.map(|earlier| Source::open(&earlier)).transpose()? {
            file.start = marks.carry_over(&earlier, file.start, resumed.is_none().then_some(&mut outlet))?;
            std::io::Seek::seek(&mut outlet, std::io::SeekFrom::Start(earlier.length()))?;
        }
        Ok(file.begin(outlet, path))
    })
}

fn replacing_passes(begin: Begin, replaced: Counter) -> Begin {
    Box::new(move |path, drafting| {
        replaced.add(drafting.take_over(path).into());
        begin(path, drafting)
    })
}

impl Step for WriteCsv {
    fn summary(&self) -> String {
        self.split.summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([(
            self.append && TextFile::is_packed(&self.path),
            "append",
            "Rows cannot be appended to a packed file.",
        )])
    }

    fn target(&self) -> TargetUse {
        self.split.target(&self.path)
    }

    fn appends(&self) -> bool {
        self.append
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        self.fields.choose(context);
        let (file, marks) = self.file(context, &context.input("input").schema)?;
        let begin = match () {
            _ if self.append => appending(file, marks),
            _ if self.as_ssis => replacing_passes(as_text(file), replaced_passes(context)),
            _ => as_text(file),
        };
        self.split.lower(context, &self.path, begin);
        Ok(())
    }
}
