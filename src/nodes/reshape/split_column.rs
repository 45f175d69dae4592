use polars::prelude::{IdxCa, IdxSize};
use regex::Regex;

use crate::nodes::prelude::*;
use crate::nodes::support::column_set::regular_expression;
use crate::nodes::support::headings::MOST_COLUMNS;
use crate::values::Table;
use crate::values::folds::Fold;
use crate::values::format::grouped;
use crate::values::keys::mapped;

/// Splits a column's text at a separator, into columns or into rows. The parts are text.
#[derive(Deserialize, JsonSchema)]
struct SplitColumn {
    /// The column to split.
    column: ColumnName,
    /// What stands between the parts: one or more characters, `\t` for a tab, or `\n` for a line break.
    #[serde(default = "comma")]
    #[schemars(title = "Split at", extend("offers" = SEPARATORS))]
    separator: String,
    /// The separator is a regular expression, such as `[;,]\s*`.
    #[serde(default)]
    #[schemars(title = "That is a regular expression", extend("advanced" = true))]
    is_pattern: bool,
    /// Where the parts go.
    #[serde(default)]
    into: Into,
    /// The new columns. The last keeps all that is left, so nothing is lost. With none, there are as many as the
    /// data needs, and later nodes are checked when the run reaches them.
    #[serde(default)]
    #[schemars(title = "New columns", extend("when" = ["into", "columns"]))]
    names: Vec<String>,
    /// Adds a column of this name that says which part a row is, from 1.
    #[schemars(title = "Position goes to", extend("when" = ["into", "rows"], "placeholder" = "No column"))]
    position_name: Option<String>,
    /// Takes the spaces from around each part.
    #[serde(default)]
    #[schemars(title = "Trim the parts")]
    trim: bool,
    /// An empty part gives no column and no row. If all are empty, the row stays with NULL.
    #[serde(default)]
    #[schemars(title = "Skip empty parts")]
    skip_empty: bool,
    /// The column stays as it is, before its parts.
    #[serde(default)]
    #[schemars(title = "Keep the whole text too")]
    keep_original: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Into {
    /// Each part gets a column.
    #[default]
    Columns,
    /// Each part gets a row, in which the other columns repeat.
    Rows,
}

inventory::submit!(Declaration {
    name: "split_column",
    title: "Split Column",
    group: Group::Reshape,
    icon: "SCISSORS",
    aliases: &[],
    search_words: "text to columns rows delimiter explode separate tokenize",
    inputs: Input::ONE,
    settings: Settings::of::<SplitColumn>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "The last column keeps the rest.",
            given: &["name,age\nAna de la Cruz,40\nBo,7"],
            settings: "column = \"name\"\nseparator = \" \"\nnames = [\"first\", \"last\"]",
            gives: &[(MAIN, "first,last,age\nAna,de la Cruz,40\nBo,,7")],
        },
        Example {
            about: "One row for each tag.",
            given: &["id,tags\n1,red; blue\n2,"],
            settings: "column = \"tags\"\nseparator = \";\"\ninto = \"rows\"\ntrim = true",
            gives: &[(MAIN, "id,tags\n1,red\n1,blue\n2,")],
        }
    ],
});

#[derive(Clone)]
struct Splitter {
    separator: Regex,
    trim: bool,
    skip_empty: bool,
}

impl Splitter {
    /// At most `most` parts, of which the last is all that is left.
    fn parts<'a>(&self, text: Option<&'a str>, most: usize) -> Vec<&'a str> {
        let Some(text) = text else { return Vec::new() };
        let (mut parts, mut start) = (Vec::new(), 0);
        let wanted = |part: &'a str| {
            Some(if self.trim { part.trim() } else { part }).filter(|part| !(self.skip_empty && part.is_empty()))
        };
        for gap in self.separator.find_iter(text).filter(|gap| !gap.is_empty()) {
            let part = wanted(&text[start..gap.start()]);
            if part.is_some() && parts.len() + 1 == most {
                break;
            }
            parts.extend(part);
            start = gap.end();
        }
        parts.extend(wanted(&text[start..]));
        parts
    }
}

impl SplitColumn {
    /// The names of the new columns, unless only a run can tell.
    fn new_names(
        &self,
        context: &Context,
        field: &Field,
        splitter: &Splitter,
    ) -> Result<Option<Vec<String>>, Diagnostic> {
        if self.into == Into::Rows {
            return Ok(Some(vec![field.name.clone()]));
        }
        if self.names.is_empty() && context.explains() {
            return Ok(Some(vec![OTHERS.to_owned()]));
        }
        if !self.names.is_empty() || context.is_check() {
            return Ok(Some(self.names.clone()).filter(|names| !names.is_empty()));
        }
        let (splitter, longest) = (splitter.clone(), Field::new("parts", Type::INTEGER));
        let counts = mapped(column(&field.name), field.kind, Type::INTEGER, move |values| {
            let count = |text| Some(splitter.parts(text, MOST_COLUMNS + 1).len() as i64);
            Values::from_cells(Type::INTEGER, values.shown()?.texts()?.iter().map(count))
        });
        let most = vec![Fold::Most.of(counts.alias(physical_name(&longest.name)))];
        let frame = context.input("input").frame.grouped(Vec::new(), most);
        let most = context.collect(Stream { frame, schema: [longest.clone()].into_iter().collect() })?;
        let count = most.values(&longest)?.first()?.digits().max(1) as usize;
        if count > MOST_COLUMNS {
            let message = format!(
                "A value has over {} parts. Name the new columns, or split into rows.",
                grouped(MOST_COLUMNS as u64)
            );
            return Err(Diagnostic::error(message).at("names"));
        }
        Ok(Some((1..=count).map(|number| format!("{}_{number}", field.name)).collect()))
    }
}

impl Step for SplitColumn {
    fn summary(&self) -> String {
        if self.column.is_empty() { String::new() } else { format!("{} at \"{}\"", &*self.column, self.separator) }
    }

    fn needs_all_of(&self, input: &str) -> bool {
        self.holds(input)
    }

    fn holds(&self, _: &str) -> bool {
        self.into == Into::Columns && self.names.is_empty()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (self.separator.is_empty(), "separator", "Fill in \"Split at\": what stands between the parts."),
            (
                self.into == Into::Columns && self.names.iter().any(String::is_empty),
                "names",
                "Give each new column a name.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let field = context.column(&input.schema, &self.column, "column");
        let pattern = match self.separator.as_str() {
            pattern if self.is_pattern => pattern.to_owned(),
            "\\n" | "\n" => r"\r?\n".to_owned(),
            plain => regex::escape(&plain.replace("\\t", "\t")),
        };
        let Some(separator) = regular_expression(context, &pattern, "separator").filter(|_| !context.has_errors())
        else {
            return Ok(());
        };
        let splitter = Splitter { separator, trim: self.trim, skip_empty: self.skip_empty };
        let Some(names) = self.new_names(context, &field, &splitter)? else { return Ok(()) };
        // The other columns keep their names, whatever the new ones are called.
        let kept: Vec<Field> =
            input.schema.fields().filter(|own| self.keep_original || **own != field).cloned().collect();
        let mut taken: Schema = kept.iter().cloned().collect();
        let into_rows = self.into == Into::Rows;
        let position = self.position_name.iter().filter(|_| into_rows).map(|name| (name, Type::INTEGER));
        let made: Vec<Field> = names
            .iter()
            .map(|name| (name, Type::TEXT))
            .chain(position)
            .map(|(name, kind)| Field::new(taken.add(name, kind), kind))
            .collect();
        let place =
            input.schema.names().position(|name| name == field.name).unwrap_or(0) + usize::from(self.keep_original);
        let mut fields = kept.clone();
        fields.splice(place..place, made.iter().cloned());
        let schema: Schema = fields.into_iter().collect();
        let layout = schema.clone();
        let whole = columns_of(&input.frame, [&field.name]);
        let making = Making::of(&[&input.frame])
            .computing(made.iter().map(|own| physical_name(&own.name)), whole.clone())
            .decided(How::Filter, if into_rows { whole } else { Vec::new() });
        let frame = input.frame.reshaped(schema.polars(), move |batch| {
            let texts = Values::of(&batch, &field)?.shown()?;
            let parts: Vec<Vec<&str>> = texts
                .texts()?
                .iter()
                .map(|text| splitter.parts(text, if into_rows { usize::MAX } else { made.len() }))
                .collect();
            let mut columns: Vec<_> =
                kept.iter().map(|field| Values::of(&batch, field)).collect::<PolarsResult<_>>()?;
            let new: Vec<PolarsResult<Values>> = if into_rows {
                let each = || {
                    parts
                        .iter()
                        .enumerate()
                        .flat_map(|(row, parts)| (0..parts.len().max(1)).map(move |at| (row, at, parts.get(at))))
                };
                let rows: IdxCa = each().map(|(row, ..)| Some(row as IdxSize)).collect();
                columns = columns.iter().map(|values| values.gather(&rows)).collect::<PolarsResult<_>>()?;
                let positions = (made.len() > 1).then(|| {
                    Values::from_cells(Type::INTEGER, each().map(|(_, at, part)| part.map(|_| at as i64 + 1)))
                });
                std::iter::once(Values::from_cells(Type::TEXT, each().map(|(.., part)| part.copied())))
                    .chain(positions)
                    .collect()
            } else {
                (0..made.len())
                    .map(|at| Values::from_cells(Type::TEXT, parts.iter().map(|parts| parts.get(at).copied())))
                    .collect()
            };
            columns.splice(place..place, new.into_iter().collect::<PolarsResult<Vec<_>>>()?);
            Ok(Table::of_columns(layout.clone(), columns)?.frame)
        });
        context.output(MAIN, Stream { frame, schema });
        context.explain_output(making);
        Ok(())
    }
}
