use std::collections::HashSet;

use crate::diagnostic::Severity;
use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::nodes::support::date_replacements::{DateReplacements, Replacer};
use crate::values::Computed;
use crate::values::convert::{Rules, Surplus};
use crate::values::parse::DateOrder;
use crate::values::written::amount::DecimalMark;
use crate::values::written::{DateFormat, NumberFormat, Spelling};

/// Changes the types of columns. It reads numbers and dates as people write them: `$1,200.50`, `(12.00)`, `12.00-`,
/// `15%`, `5 Mar 2024`.
#[derive(Deserialize, JsonSchema)]
struct DataConversion {
    /// The columns to convert.
    #[schemars(title = "Convert")]
    columns: Vec<Conversion>,
    /// The mark before the decimal places.
    /// With none it is the point, and `1,234` is a row error where it could be either.
    #[schemars(extend("vendor" = ["LocaleID"]))]
    decimal_mark: Option<DecimalMark>,
    /// Which comes first in 03/04/2024. With none, such a date is a row error.
    #[schemars(extend("vendor" = ["LocaleID"]))]
    date_order: Option<DateOrder>,
    #[serde(flatten)]
    handling: Handling,
    #[serde(flatten)]
    replacements: DateReplacements,
}

#[derive(Deserialize, JsonSchema)]
struct Conversion {
    /// The column to convert.
    #[schemars(extend("vendor" = ["SourceInputColumnLineageId"]))]
    column: ColumnName,
    /// The type to convert it to.
    #[serde(rename = "type")]
    #[schemars(title = "To type", extend("vendor" = ["DataType", "Length", "Precision", "Scale", "CodePage"]))]
    kind: TypeName,
    /// The name of a new column for the result. Without one, the column is replaced.
    #[schemars(title = "New column", extend("vendor" = ["Output Alias"], "own_line" = true, "placeholder" = "None: replace it"))]
    name: Option<String>,
    /// How a date is spelt, such as `DD.MM.YYYY`, or how to write a number as text, such as `#,##0.00`.
    #[schemars(extend("own_line" = true, "placeholder" = "Automatic"))]
    format: Option<String>,
    /// More date formats, for the values that `format` does not fit.
    #[serde(default)]
    #[schemars(title = "Or formats", extend("advanced" = true))]
    other_formats: Vec<String>,
    /// Overrides the node's `decimal_mark` here.
    #[schemars(title = "Decimal mark", extend("advanced" = true))]
    decimal_mark: Option<DecimalMark>,
    /// Overrides the node's `date_order` here.
    #[schemars(extend("advanced" = true))]
    date_order: Option<DateOrder>,
    /// A value that would be rounded, or lose its time of day, is a truncation or an error.
    /// Otherwise such values are counted.
    #[serde(default)]
    #[schemars(title = "Refuse to round", extend("advanced" = true))]
    exact: bool,
    /// Reads only plain integers and ISO 8601, also as `2024-01` or `20240131T1300`. Spaces alone are 0.
    #[serde(default)]
    #[schemars(title = "ISO and plain digits only", extend("vendor" = ["FastParse"], "advanced" = true))]
    fast_parse: bool,
    #[serde(flatten)]
    handling: OwnHandling,
}

inventory::submit!(Declaration {
    name: "data_conversion",
    title: "Data Conversion",
    group: Group::Columns,
    icon: "SWAP",
    aliases: &["Data Conversion"],
    search_words: "change type cast convert parse format date number currency percent text",
    inputs: Input::ONE,
    settings: Settings::of::<DataConversion>(),
    not_needed: &[],
    examples: &[Example {
        about: "A German bank's export, with one date that does not exist.",
        given: &["booked,amount\n05.03.24,\"1.200,50 €\"\n06.03.24,\"12,00-\"\n30.02.24,\"3,00\""],
        settings: "columns = [\n    { column = \"booked\", type = \"date\", format = \"DD.MM.YY\" },\n    \
                   { column = \"amount\", type = \"decimal(12,2)\" },\n]\ndecimal_mark = \",\"\non_error = \"redirect\"",
        gives: &[
            (MAIN, "booked,amount\n2024-03-05,1200.50\n2024-03-06,-12.00"),
            (
                "errors",
                "booked,amount,ErrorCode,ErrorColumn,ErrorMessage\n30.02.24,\"3,00\",-1071607681,booked,\
                 \"\"\"30.02.24\"\" is not a valid date or time in the format \"\"DD.MM.YY\"\"\"",
            ),
        ],
    }],
});

/// One conversion, checked.
struct Converter {
    from: Field,
    to: Type,
    spelling: Spelling,
    rules: Rules,
    /// Counts the values that were rounded. `None` if none may be.
    rounded: Option<Counter>,
    replacer: Option<Replacer>,
}

impl Step for DataConversion {
    fn summary(&self) -> String {
        let each = self.columns.iter().map(|each| format!("{} to {}", &*each.column, &*each.kind));
        each.collect::<Vec<_>>().join(", ")
    }

    fn outputs(&self) -> Vec<Output> {
        let redirects = self.columns.iter().any(|each| self.handling.with(each.handling).redirects());
        vec![Output::new(MAIN), Output::errors(redirects)]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (mut schema, mut replaced) = (input.schema.clone(), HashSet::new());
        let (mut step, mut converters) = (RowStep::default(), Vec::new());
        for (at, each) in self.columns.iter().enumerate() {
            let property = format!("columns[{at}]");
            let converter = self.converter(context, each, &input.schema, &property)?;
            let name = match each.name.as_deref().filter(|name| !name.is_empty() && *name != &*each.column) {
                Some(name) => schema.add(name, converter.to),
                None if replaced.insert(&each.column) => {
                    schema.set(Field::new(&*each.column, converter.to));
                    each.column.0.clone()
                }
                None => {
                    let message = format!("\"{}\" is converted above too. Give this result a name.", &*each.column);
                    context.report(Diagnostic::error(message).at(format!("{property}.column")));
                    continue;
                }
            };
            let blame = Blame::column(&name, &property, Some(self.handling.with(each.handling)));
            step.convert(&input, &each.column, Field::new(name, converter.to), blame);
            converters.push(converter);
        }
        let frame = step.apply(context, &input, move |batch| {
            RowFault::of_columns(converters.iter().map(|converter| converter.run(&Values::of(batch, &converter.from)?)))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}

impl DataConversion {
    fn converter(
        &self,
        context: &mut Context,
        each: &Conversion,
        schema: &Schema,
        property: &str,
    ) -> Result<Converter, Diagnostic> {
        let (from, to) = (context.column(schema, &each.column, &format!("{property}.column")), each.kind.kind());
        let (scope, name) = (context.around.scope, from.name.clone());
        let mut spelling = Spelling {
            decimal_mark: each.decimal_mark.or(self.decimal_mark).or(scope.is_ssis().then_some(DecimalMark::Point)),
            iso_only: each.fast_parse,
            this_year: scope.this_year(),
            ..Spelling::default()
        };
        if let Err((part, message)) = each
            .read_formats(from.kind, &mut spelling)
            .and_then(|()| each.suits(&from, &spelling, each.date_order.or(self.date_order), scope.is_ssis()))
        {
            context.report_types(&format!("{property}.{part}"), message);
        }
        let casts = scope.cast_rules();
        let rules = Rules { date_order: each.date_order.or(self.date_order).or(casts.date_order), ..casts };
        let property = property.to_owned();
        let rounded = (!each.exact).then(|| {
            context.tally(move |values| {
                let (severity, what) =
                    if to.is_number() { (Severity::Warning, "rounded") } else { (Severity::Note, "shortened") };
                let message = format!(
                    "{} of \"{name}\" had to be {what} to fit {to}. To refuse that, set exact.",
                    counted(values, "value")
                );
                Diagnostic::new(severity, message).at(&property)
            })
        });
        let replacer = if to == Type::Date { self.replacements.replacer(context, &from.name)? } else { None };
        Ok(Converter { from, to, spelling, rules, rounded, replacer })
    }
}

/// The property at fault, and why.
type Misfit = (&'static str, String);

impl Conversion {
    fn read_formats(&self, from: Type, spelling: &mut Spelling) -> Result<(), Misfit> {
        let to = self.kind.kind();
        let reads_dates = to.is_temporal();
        for (at, text) in self.format.iter().chain(&self.other_formats).enumerate() {
            let refuse = |reason: String| {
                (if at == 0 && self.format.is_some() { "format" } else { "other_formats" }, format!("Here {reason}."))
            };
            if at > 0 && !reads_dates {
                return Err(refuse("only one format can be used, because no date is read".to_owned()));
            } else if reads_dates || from.is_temporal() {
                let is_lower_case = text.contains(|letter: char| letter.is_ascii_lowercase());
                let format = if is_lower_case { DateFormat::of_spreadsheet(text) } else { DateFormat::new(text) }
                    .map_err(refuse)?;
                let lacks_date = (!reads_dates && !from.has_date() && format.has_date())
                    .then(|| "a time of day has no date to write".to_owned());
                format.unreadable().filter(|_| reads_dates).or(lacks_date).map(refuse).map_or(Ok(()), Err)?;
                spelling.date_formats.push(format);
            } else if from.is_number() && to.is_text() {
                spelling.number_format = Some(NumberFormat::new(text).map_err(refuse)?);
            } else if from != Type::Empty {
                return Err(refuse(format!(
                    "a format has no use, from {from} to {to}. It is for dates, and for numbers that become text"
                )));
            }
        }
        Ok(())
    }

    fn suits(&self, field: &Field, spelling: &Spelling, order: Option<DateOrder>, ssis: bool) -> Result<(), Misfit> {
        let Field { name, kind: from, .. } = field;
        let to = self.kind.kind();
        Err(if !spelling.allows(*from, to) {
            (
                "type",
                format!(
                    "\"{name}\" is {from}, which has no value as {to}. Convert it to text first, or compute it in a Derived Column."
                ),
            )
        } else if ssis && from.has_other_code_page(to) {
            ("type", "To change the code page, convert to DT_WSTR first.".to_owned())
        } else if let Some(reason) = spelling.comes_too_late(field, to, order) {
            ("column", format!("\"{name}\" {reason}"))
        } else if self.fast_parse
            && (!spelling.date_formats.is_empty() || !(to.is_temporal() || matches!(to, Type::Integer(_))))
        {
            ("fast_parse", "This is only for integers, dates and times, and takes no format.".to_owned())
        } else {
            return Ok(());
        })
    }
}

impl Converter {
    fn run(&self, values: &Values) -> PolarsResult<Computed> {
        match &self.replacer {
            Some(replacer) => replacer.mend(values, self.convert(values)?),
            None => self.convert(values),
        }
    }

    fn convert(&self, values: &Values) -> PolarsResult<Computed> {
        let cast = || self.spelling.convert(values, self.to, self.rules);
        if self.to.is_text() {
            return cast();
        }
        let exact = self.spelling.convert(values, self.to, Rules { surplus: Surplus::Refuse, ..self.rules })?;
        let is_alike = exact.faults.is_empty() && (self.rules.surplus != Surplus::Ssis || !self.to.is_temporal());
        let Some(rounded) = self.rounded.as_ref().filter(|_| !is_alike) else { return Ok(exact) };
        let cast = cast()?;
        let faulty: HashSet<usize> = cast.faults.iter().map(|(row, _)| *row).collect();
        rounded.add(exact.faults.iter().filter(|(row, _)| !faulty.contains(row)).count());
        Ok(cast)
    }
}
