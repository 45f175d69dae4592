use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use crate::flow::Store;
use crate::formats::excel::{self, Content, Look, MOST_ROWS, sheet_name_problem};
use crate::formats::listing::extension_of;
use crate::formats::{Encoder, Source, Trouble};
use crate::nodes::prelude::*;
use crate::nodes::support::fields::Fields;
use crate::nodes::support::headings::heading;
use crate::nodes::support::writing::{Split, parted, unique};
use crate::nodes::{Counter, Drafting};
use crate::values::Table;
use crate::values::format::{grouped, quoted};
use indexmap::IndexMap;
use regex::Regex;

/// Writes the rows to a sheet of a workbook, as typed cells below a frozen header. The other sheets stay as they are,
/// and several nodes can write to one workbook.
#[derive(Deserialize, JsonSchema)]
struct WriteExcel {
    /// The file to write, relative to the package. It is an xlsx file, or an xlsm file that exists.
    #[schemars(title = "File", extend("vendor" = ["ConnectionString"]))]
    path: FileToWrite,
    /// The name of the sheet. One of that name is replaced, unless the rows are appended.
    #[serde(default = "first_sheet")]
    #[schemars(extend("vendor" = ["OpenRowset"], "when" = ["sheet_by", null]))]
    sheet: String,
    /// Writes one sheet for each value of this column, named after the value.
    #[schemars(title = "One sheet for each", extend("placeholder" = "One sheet for all rows"))]
    sheet_by: Option<ColumnName>,
    /// Excel's number formats for some columns, such as `#,##0.00` or `dd.mm.yyyy`.
    #[serde(default)]
    formats: IndexMap<String, String>,
    /// The columns to add up in a last row.
    #[serde(default)]
    totals: Vec<ColumnName>,
    /// Starts with a row of column names.
    #[serde(default = "yes")]
    #[schemars(title = "Write column names", extend("vendor" = ["FirstRowHasColumnName"]))]
    header: bool,
    #[serde(flatten)]
    split: Split,
    /// Adds the rows below those that the sheet has, each value under its column's name. Without `header`, they go by
    /// position. A sheet or file that is missing is made.
    #[serde(default)]
    #[schemars(title = "Append to the sheet")]
    append: bool,
    #[serde(flatten)]
    fields: Fields,
}

inventory::submit!(Declaration {
    name: "write_excel",
    title: "Write Excel",
    group: Group::Targets,
    icon: "MICROSOFT_EXCEL_LOGO",
    aliases: &["Excel Destination"],
    search_words: "output export save xlsx spreadsheet workbook sheet report",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteExcel>(),
    not_needed: &[],
    examples: &[Example {
        about: "The sheet ends with a row of totals.",
        given: &["region,net\nNorth,1200.50\nSouth,99.50"],
        settings: "path = \"report.xlsx\"\nsheet = \"Sales\"\nformats = { net = \"#,##0.00\" }\ntotals = [\"net\"]",
        gives: &[(MAIN, "region,net\nNorth,1200.50\nSouth,99.50")],
    }],
});

const MOST_SHEETS: usize = 1000;

default_texts!(first_sheet: String = "Sheet1");

/// A workbook whose rows are being gathered. It is written last, on top of what other nodes have put into it by then.
struct Book {
    path: String,
    drafting: Arc<dyn Drafting>,
    sheet: String,
    by: Option<Field>,
    look: Look,
    no_rows: Content,
    /// For each value of `by`, or else all under `None`.
    contents: IndexMap<Option<String>, Content>,
    /// Values kept as text, long quotients, and workbooks with stale results.
    counters: [Counter; 3],
}

/// A value as the name of a sheet, with room for a number after it if it has to be cut.
fn sheet_name(value: &str, taken: &mut HashSet<String>) -> String {
    let name: String =
        value.chars().map(|sign| if sheet_name_problem(&format!("a{sign}a")).is_some() { '_' } else { sign }).collect();
    let mut name = name.trim_matches('\'').to_owned();
    let room = if name.encode_utf16().count() > 31 || taken.contains(&name.to_lowercase()) { 26 } else { 31 };
    while name.encode_utf16().count() > room || name.ends_with('\'') {
        name.pop();
    }
    unique(&if sheet_name_problem(&name).is_some() { name + "_" } else { name }, taken)
}

impl Encoder for Book {
    fn write(&mut self, rows: &Table) -> Result<(), Trouble> {
        let parts = match &self.by {
            Some(by) => parted(rows, by)?.into_iter().map(|(value, rows, _)| (value, rows)).collect(),
            None => vec![(None, rows.clone())],
        };
        for (value, rows) in parts {
            let content = self.contents.entry(value).or_insert_with(|| self.no_rows.sibling());
            content.push(&rows)?;
            if content.height > MOST_ROWS && self.by.is_none() {
                let most = grouped(MOST_ROWS as u64);
                return Err(
                    format!("it has more than the {most} rows that a sheet holds. Set sheet_by or split_by").into()
                );
            }
            if self.contents.len() > MOST_SHEETS {
                let most = grouped(MOST_SHEETS as u64);
                return Err(format!("sheet_by makes more than {most} sheets, which is the limit").into());
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<(), Trouble> {
        let (mut taken, mut contents) = (HashSet::new(), std::mem::take(&mut self.contents).into_iter());
        let mut sheets: Vec<(String, Content)> = match &self.by {
            Some(_) => contents.map(|(value, rows)| (sheet_name(&heading(value), &mut taken), rows)).collect(),
            None => vec![(self.sheet.clone(), contents.next().map_or_else(|| self.no_rows.sibling(), |own| own.1))],
        };
        if self.look.appends {
            self.drafting.take_over(&self.path);
        }
        let (place, earlier) =
            self.drafting.extend(&self.path, &sheets.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())?;
        if earlier.is_none() && extension_of(&self.path) == "xlsm" {
            return Err("a new workbook has no macros. End its name in .xlsx".to_owned().into());
        }
        let earlier = earlier.map(|earlier| Source::open(&earlier)).transpose()?.filter(|earlier| earlier.length() > 0);
        // A workbook needs a sheet.
        sheets.extend((sheets.is_empty() && earlier.is_none()).then(|| (self.sheet.clone(), self.no_rows.sibling())));
        let grafted =
            excel::graft(earlier, &sheets, &self.look, self.drafting.outlet(place)).map_err(|(at, trouble)| {
                match trouble {
                    Trouble::Value { row, column, reason } => {
                        let row = grouped(row as u64);
                        format!(
                            "in row {row} of the sheet {}, column {}, {reason}",
                            quoted(&sheets[at].0),
                            quoted(&column)
                        )
                        .into()
                    }
                    other => other,
                }
            })?;
        let counts = [grafted.kept.as_text, grafted.kept.quotients, grafted.leaves_stale_results.into()];
        self.counters.iter().zip(counts).for_each(|(counter, count)| counter.add(count));
        Ok(())
    }
}

/// Among the digits of a number, letters need quotes. `plain` is a format without what it has in quotes.
fn has_bare_word(plain: &str) -> bool {
    static ALLOWED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[\\_*].|\[[^\]]*\]|e[+-]|general|s\.0+").expect("the pattern is valid"));
    let has_both =
        |section: &str| section.contains(['0', '#']) && section.contains(|sign: char| sign.is_ascii_alphabetic());
    ALLOWED.replace_all(plain, "").split(';').any(has_both)
}

/// Excel would offer to repair a workbook that has such a format.
fn is_broken_format(code: &str) -> bool {
    let plain: String = code.replace("\\\"", "").split('"').step_by(2).collect();
    let is_open = code.replace("\\\"", "").matches('"').count() % 2 == 1
        || plain.matches('[').count() != plain.matches(']').count();
    is_open
        || has_bare_word(&plain)
        || code.trim().is_empty()
        || code.len() > 255
        || plain.matches(';').count() > 3
        || code.contains(char::is_control)
}

impl WriteExcel {
    fn look(&self, context: &mut Context, schema: &Schema) -> Look {
        for (name, code) in &self.formats {
            context.column(schema, &ColumnName(name.clone()), &format!("formats.{name}"));
            if is_broken_format(code) {
                context.refuse(
                    &format!("formats.{name}"),
                    format!(
                        "{} is not a number format such as #,##0.00, or 0 \"kg\" with its word in quotes.",
                        quoted(code)
                    ),
                );
            }
        }
        let totals = context.columns(schema, &self.totals, "totals");
        for field in totals.fields().filter(|field| !field.kind.is_number() && field.kind != Type::Empty) {
            context.report_types("totals", format!("\"{}\" is {}, so it has no total.", field.name, field.kind));
        }
        let columns = schema.names().map(|name| (self.formats.get(name).cloned(), totals.get(name).is_some()));
        Look { has_header: self.header, appends: self.append, columns: columns.collect() }
    }
}

impl Step for WriteExcel {
    fn summary(&self) -> String {
        self.split.summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let is_other = !self.path.is_empty()
            && (!["xlsx", "xlsm"].contains(&&*extension_of(&self.path)) || self.path.to_lowercase().ends_with(".gz"));
        let sheet = sheet_name_problem(&self.sheet);
        first_gap([
            (is_other, "path", "Workbooks are written as xlsx. End the file's name in .xlsx."),
            (self.append && !self.totals.is_empty(), "totals", "Rows that are appended have no row of totals."),
            (sheet.is_some(), "sheet", sheet.unwrap_or_default()),
        ])
    }

    fn target(&self) -> TargetUse {
        TargetUse {
            sheet: Some(if self.sheet_by.is_some() { String::new() } else { self.sheet.clone() }),
            ..self.split.target(&self.path)
        }
    }

    fn appends(&self) -> bool {
        self.append
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        self.fields.choose(context);
        let schema = context.input("input").schema;
        let (look, by) =
            (self.look(context, &schema), self.sheet_by.as_ref().map(|by| context.column(&schema, by, "sheet_by")));
        context.decided_by(How::Group, columns_of(&context.input("input").frame, self.sheet_by.as_deref()));
        let mut tally = |say: fn(String) -> Diagnostic, noun: &'static str, what: &'static str| {
            context.tally(move |count| say(format!("{} {what}.", counted(count, noun))).at("path"))
        };
        let counters = [
            tally(
                Diagnostic::warning,
                "value",
                "went in as text, since a cell holds only 15 digits, milliseconds, dates from March 1900 on, and no offset",
            ),
            tally(Diagnostic::note, "quotient", "had more than the 15 digits that Excel shows"),
            tally(
                Diagnostic::warning,
                "workbook",
                "had formulas on the new rows. Their results are out of date until a spreadsheet computes them again",
            ),
        ];
        let (sheet, no_rows) = (self.sheet.clone(), Content::new(schema, Store::for_waiting(context.around.space)));
        let begin = move |path: &str, drafting: &Arc<dyn Drafting>| {
            let (path, drafting, sheet, by) = (path.to_owned(), drafting.clone(), sheet.clone(), by.clone());
            Ok(Box::new(Book {
                path,
                drafting,
                sheet,
                by,
                look: look.clone(),
                no_rows: no_rows.sibling(),
                contents: IndexMap::new(),
                counters: counters.clone(),
            }) as Box<_>)
        };
        self.split.lower(context, &self.path, Box::new(begin));
        Ok(())
    }
}
