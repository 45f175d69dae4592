mod files;

use std::sync::{Arc, Mutex};

use crate::flow::{Done, locked};
use crate::nodes::prelude::*;
use crate::nodes::support::multiplying::{beside, multiplied};
use crate::nodes::support::reading;
use crate::nodes::support::structure::{Model, Parser, SAMPLE_LINES, Verdict, propose};
use crate::nodes::support::texts::TextSource;
use crate::package::spelt_settings;
use crate::values::{Scalar, compute};

/// Makes columns of logs and other patterned text, by a model that it can propose from the first lines. A record that
/// does not fit leaves by `unidentified`, with its line and the reason.
#[derive(Deserialize, JsonSchema)]
struct StructureParser {
    /// A file, a folder or a pattern such as `logs/*.log`, which may be packed by gzip. Then no input is needed.
    #[schemars(title = "File", extend("when" = ["column", null]))]
    path: Option<Several<FilesToRead>>,
    /// The input's column that holds the text, of one line or of many.
    #[schemars(title = "Or text in", extend("when" = ["path", null]))]
    column: Option<ColumnName>,
    #[serde(flatten)]
    source: TextSource,
    #[serde(flatten)]
    model: Model,
    /// Adds a column of this name, with the file that `path` found each record in.
    #[schemars(title = "Column for the file", extend("section" = "Added columns", "placeholder" = "None", "when" = ["column", null]))]
    file_name_column: Option<String>,
    /// Adds a column of this name, with the number of each record's first line.
    #[schemars(title = "Column for the line number", extend("section" = "Added columns", "placeholder" = "None"))]
    line_column: Option<String>,
    /// What happens to a row that names a file which cannot be read.
    #[serde(default)]
    #[schemars(title = "If a row's file fails", extend("vendor" = ["ErrorRowDisposition"], "advanced" = true))]
    on_error: Disposition,
}

const UNIDENTIFIED: &str = "unidentified";
/// Working columns.
const FILE: &str = "#file";
const LINE: &str = "#line";
const RECORD: &str = "#record";
const REASON: &str = "#reason";
const FITS: &str = "#fits";

inventory::submit!(Declaration {
    name: "structure_parser",
    title: "Structure Parser",
    group: Group::Documents,
    icon: "TEXT_INDENT",
    aliases: &["Structure Parser"],
    search_words: "log syslog apache nginx access grok regex pattern key value logfmt lines detect read",
    inputs: &[Input::new("input", "The rows with the text, unless it is read from files.")],
    settings: Settings::of::<StructureParser>(),
    not_needed: &[(&["Output Type"], "It gives rows. A Hierarchy Builder makes JSON or XML of them.")],
    examples: &[Example {
        about: "The second line fits no pattern.",
        given: &["text\n\"10.0.0.1 GET 35\nrestarted\""],
        settings: "column = \"text\"\nlayout = \"pattern\"\npatterns = [\"%{IP:ip} %{WORD:verb} %{INT:ms:integer}\"]",
        gives: &[
            (MAIN, "ip,verb,ms\n10.0.0.1,GET,35"),
            (UNIDENTIFIED, "line,text,reason\n2,restarted,No pattern fits it.")
        ],
    }],
});

/// What a node without a model says, once it has seen these lines.
fn proposal(lines: &[String]) -> String {
    match propose(lines.iter().map(String::as_str)) {
        Some(settings) => {
            format!("There is no model yet. Click Detect, or paste this into the node:\n{}", spelt_settings(&settings))
        }
        None => "There is no model yet. A preview proposes one from the first lines.".to_owned(),
    }
}

/// A preview goes on, to show the lines, and proposes a model at its end. A run fails with that.
fn unmodelled(context: &mut Context, records: Rows) -> Rows {
    if context.is_check() {
        context.report(Diagnostic::warning(proposal(&[])).at("layout"));
    }
    let (sample, is_run) = (Arc::new(Mutex::new(Vec::new())), context.around.is_run);
    let seen = sample.clone();
    let counter = context.tally(move |_| Diagnostic::warning(proposal(&locked(&seen))).at("layout"));
    records.observed(vec![plain_column(RECORD)], move |batch, turn| {
        turn.wait()?;
        let mut sample = locked(&sample);
        let room = SAMPLE_LINES - sample.len();
        sample.extend(batch[0].str()?.iter().flatten().take(room).map(str::to_owned));
        if is_run {
            return Err(Diagnostic::error(proposal(&sample)).at("layout"));
        }
        counter.add(1);
        Ok(())
    })
}

impl StructureParser {
    /// A row for each record of each row's text, and the input's columns that are kept.
    fn records_in(&self, context: &mut Context, name: &ColumnName, parser: Arc<Parser>) -> Done<(Rows, Schema)> {
        let input = context.input("input");
        let field = context.column(&input.schema, name, "column");
        let texts = self.source.reader(context, &field)?;
        let step = RowStep {
            reads: vec![field.name.clone()],
            gives: vec![(RECORD.into(), Type::TEXT)],
            blames: vec![Blame::column(&field.name, "column", Some(OnError { on_error: self.on_error }.handling()))],
            ..RowStep::default()
        };
        let loaded = step.apply(context, &input, move |batch| {
            let cells = texts.cells(batch)?;
            RowFault::of_columns(std::iter::once(compute(Type::TEXT, cells.texts()?.iter(), |cell| {
                Ok(texts.load(cell)?)
            })))
        });
        let blanks = context.tally(|rows| Diagnostic::note(format!("{} had no text.", counted(rows, "row"))));
        let records = multiplied(
            &loaded,
            RECORD.into(),
            vec![(LINE.into(), Type::INTEGER), (RECORD.into(), Type::TEXT)],
            move |batch, new| {
                for (row, text) in batch.column(RECORD)?.str()?.iter().enumerate() {
                    let records = parser.joiner().records(text.unwrap_or_default());
                    blanks.add(usize::from(records.is_empty()));
                    records
                        .into_iter()
                        .for_each(|(line, record)| new.push(row, [Scalar::Digits(line.into()), record.into()]));
                }
                Ok(())
            },
        );
        Ok((records, self.source.kept(&input.schema, &field)))
    }

    /// With the model's columns under these names, and with what became of each record.
    fn parsed(context: &mut Context, records: &Rows, parser: Arc<Parser>, names: &[PlSmallStr]) -> Rows {
        let headings = context.tally(|count| {
            Diagnostic::note(format!("Passed over {} that only named the columns.", counted(count, "line")))
        });
        let misfits = context.tally(|count| {
            Diagnostic::warning(format!(
                "{} did not fit the model, and left by {UNIDENTIFIED}.",
                counted(count, "record")
            ))
        });
        let kinds = parser.columns.iter().map(|(_, typing)| typing.kind).chain([Type::TEXT, Type::Boolean]);
        let names: Vec<PlSmallStr> = names.iter().cloned().chain([REASON.into(), FITS.into()]).collect();
        let gives =
            names.iter().zip(kinds).map(|(name, kind)| polars::prelude::Field::new(name.clone(), kind.polars()));
        records.extended(vec![RECORD.into()], gives.collect(), move |batch, _| {
            let (mut columns, verdicts) =
                parser.parse(batch.column(RECORD)?.str()?.iter().map(Option::unwrap_or_default))?;
            let reasons =
                verdicts.iter().map(|own| if let Verdict::Unidentified(why) = own { Some(&**why) } else { None });
            misfits.add(reasons.clone().flatten().count());
            headings.add(verdicts.iter().filter(|own| **own == Verdict::Heading).count());
            columns.push(Values::from_cells(Type::TEXT, reasons)?);
            columns.push(Values::from_cells(Type::Boolean, verdicts.iter().map(|own| Some(*own == Verdict::Fits)))?);
            Ok(columns.into_iter().zip(&names).map(|(values, name)| values.into_column(name.clone())).collect())
        })
    }
}

impl Step for StructureParser {
    fn summary(&self) -> String {
        let place = self.column.as_ref().map(|name| name.0.clone()).or(self.path.as_deref().map(reading::summary));
        let layout = self.model.layout.map(|layout| choice_name(layout).replace('_', " "));
        listed(place.iter().chain(&layout).map(String::as_str))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(UNIDENTIFIED), Output::errors(self.on_error == Disposition::Redirect)]
    }

    fn can_do_without(&self, _: &str) -> bool {
        self.path.is_some()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (
                self.path.is_none() && self.column.is_none(),
                "column",
                "Fill in a file, or the column that holds the text.",
            ),
            (self.path.is_some() && self.column.is_some(), "path", "It reads a file or a column, but not both."),
        ])
        .or_else(|| self.model.gap())
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (parser, has_model) =
            (Arc::new(self.model.parser(context.around.scope.this_year())?), self.model.layout.is_some());
        let (records, kept) = match (&self.column, &self.path) {
            (Some(name), _) => {
                let (records, kept) = self.records_in(context, name, parser.clone())?;
                (if has_model { records } else { unmodelled(context, records) }, kept)
            }
            (_, paths) => {
                if context.inputs.contains_key("input") {
                    context.refuse("input", "It reads files, so it takes no rows. Remove the wire, or the file.");
                }
                let found = files::Files::find(context, paths.as_deref().unwrap_or_default(), self.source.encoding()?)?;
                let Some(found) = found else { return Ok(()) };
                if !has_model {
                    let message = proposal(&found.first_records(&parser, SAMPLE_LINES)?);
                    let problem =
                        if context.around.is_run { Diagnostic::error(message) } else { Diagnostic::warning(message) };
                    context.report(problem.at("layout"));
                }
                context.ensure_errors_output(Schema::default());
                (found.records(context, parser.clone())?, Schema::default())
            }
        };
        let names: Vec<PlSmallStr> = (0..parser.columns.len()).map(|at| format!("#field {at}").into()).collect();
        let frame = Self::parsed(context, &records, parser.clone(), &names);
        let file = |name| self.path.as_ref().map(|_| (FILE.into(), name, Type::TEXT));
        let line = |name| (LINE.into(), name, Type::INTEGER);
        let origin =
            self.file_name_column.as_deref().and_then(file).into_iter().chain(self.line_column.as_deref().map(line));
        let fields = names.into_iter().zip(&parser.columns).map(|(own, (name, typing))| (own, &**name, typing.kind));
        context.output(MAIN, beside(&frame.filter(plain_column(FITS)), kept.clone(), origin.chain(fields)));
        let texts = [(RECORD, "text"), (REASON, "reason")].map(|(own, name)| (own.into(), name, Type::TEXT));
        let columns = file("file").into_iter().chain([line("line")]).chain(texts);
        context.output(UNIDENTIFIED, beside(&frame.filter(plain_column(REASON).is_not_null()), kept, columns));
        Ok(())
    }
}
