//! A node's templates: which names they may use, and the values that rows give them.

use std::collections::HashSet;

use super::hierarchy::document;
use crate::nodes::prelude::*;
use crate::spelling::{no_column, suggest};
use crate::templates::{self, Format, Template, Value, record};
use crate::values::format::{Cells, quoted};

const PARAMETERS: &str = "parameters";
const ONE_ROW: &str = "row";
const ALL_ROWS: &str = "rows";
/// `row` or `rows` by a name that no column hides.
const WHOLE: &str = "_whole";
/// What a value counts for in the work that a template may do, beside its text.
const BYTES_PER_VALUE: usize = 32;

/// What one text is made of.
pub enum Portion {
    /// No row, but these further variables.
    Nothing(&'static [&'static str]),
    Row,
    /// Several, which have these columns in common.
    Rows(Schema),
}

pub struct Variables {
    input: Schema,
    portion: Portion,
    parameters: Vec<(String, Value)>,
    /// The columns that any of the templates reads.
    reads: HashSet<String>,
    /// Those whose text is a document.
    pub parsed: Schema,
}

impl Variables {
    pub fn new(context: &Context, input: &Schema, portion: Portion) -> Self {
        let parameters =
            context.around.scope.parameters.iter().filter_map(|(name, values)| {
                Some((name.clone(), templates::of_cell(&Cells::new(values).ok()?, 0).ok()?))
            });
        let (reads, parsed) = Default::default();
        Self { input: input.clone(), portion, parameters: parameters.collect(), reads, parsed }
    }

    /// The columns that are variables by their own names.
    fn columns(&self) -> &Schema {
        if let Portion::Rows(shared) = &self.portion { shared } else { &self.input }
    }

    fn others(&self) -> &'static [&'static str] {
        match self.portion {
            Portion::Nothing(names) => names,
            Portion::Row => &[ONE_ROW, WHOLE],
            Portion::Rows(_) => &[ALL_ROWS, WHOLE],
        }
    }

    /// Reports what is wrong with it, any unknown name too.
    pub fn compile(&mut self, context: &mut Context, source: &str, format: Format, property: &str) -> Option<Template> {
        let template = Template::compile(source, format, context.around.space).map_err(|flaw| {
            let problem = Diagnostic::error(flaw.message).at(property);
            context.report(flaw.span.into_iter().fold(problem, |problem, span| problem.pointing(source, span, None)));
        });
        let template = template.ok()?;
        for name in &template.names {
            if self.columns().get(name).is_some() && name != WHOLE {
                self.reads.insert(name.clone());
            } else if self.others().contains(&&**name) {
                self.reads.extend(self.input.names().map(str::to_owned));
            } else if name != PARAMETERS && !template.is_built_in(name) {
                context.refuse(property, self.unknown(name));
            }
        }
        let is_own = |name: &str| template.names.contains(name) && self.columns().get(name).is_none();
        let is_row = |name: &str| {
            let mut lists = template.uses.loops.iter().filter(|(entry, _)| entry == name).peekable();
            match lists.peek() {
                Some(_) => {
                    lists.all(|(_, list)| list == ALL_ROWS && is_own(ALL_ROWS)) && !template.names.contains(name)
                }
                None => name == ONE_ROW && is_own(ONE_ROW),
            }
        };
        for (owner, name) in &template.uses.fields {
            let parameters = self.parameters.iter().map(|(own, _)| &**own);
            if is_row(owner) {
                context.column(&self.input, &ColumnName(name.clone()), property);
            } else if owner == PARAMETERS && is_own(owner) && parameters.clone().all(|own| own != name) {
                context
                    .refuse(property, format!("There is no parameter {}.{}", quoted(name), suggest(name, parameters)));
            }
        }
        Some(template)
    }

    fn unknown(&self, name: &str) -> String {
        match self.portion {
            _ if self.parameters.iter().any(|(own, _)| own == name) => {
                format!("Write {PARAMETERS}.{name} for this parameter.")
            }
            Portion::Nothing(_) => {
                format!("There is no variable {}. A parameter is written {PARAMETERS}.name.", quoted(name))
            }
            _ if self.input.get(name).is_some() => {
                format!(
                    "Several rows have a {}. Go through them: {{% for r in rows %}}{{{{ r.{name} }}}}{{% endfor %}}.",
                    quoted(name)
                )
            }
            _ => no_column(name, self.input.names()),
        }
    }

    pub fn reads(&self) -> Vec<String> {
        self.input.names().filter(|name| self.reads.contains(*name)).map(str::to_owned).collect()
    }

    /// For templates that are given no row.
    pub fn with(&self, others: impl IntoIterator<Item = (String, Value)>) -> Value {
        record([(PARAMETERS.to_owned(), record(self.parameters.clone()))].into_iter().chain(others))
    }

    pub fn of(&self, batch: &DataFrame) -> PolarsResult<Feed<'_>> {
        let fields = self.input.fields().filter(|field| self.reads.contains(&field.name));
        let columns = fields.map(|field| Ok((field, Cells::new(&Values::of(batch, field)?)?)));
        Ok(Feed { variables: self, columns: columns.collect::<PolarsResult<_>>()? })
    }
}

/// The values of one batch.
pub struct Feed<'a> {
    variables: &'a Variables,
    columns: Vec<(&'a Field, Cells)>,
}

impl Feed<'_> {
    fn row(&self, row: usize, bytes: &mut usize) -> Result<Vec<(String, Value)>, Fault> {
        let each = self.columns.iter().map(|(field, cells)| {
            let scalar = cells.scalar(row);
            *bytes += BYTES_PER_VALUE + scalar.text().len();
            let value = match field.kind.is_text() && self.variables.parsed.get(&field.name).is_some() {
                true => templates::of_tree(&document(scalar.text(), &quoted(&field.name))?.tree),
                false => templates::of_cell(cells, row).map_err(|why| Fault::new(code::MALFORMED_ROW, why))?,
            };
            Ok((field.name.clone(), value))
        });
        each.collect()
    }

    /// The variables of one text, which is of these rows, and their size.
    pub fn variables(&self, rows: impl IntoIterator<Item = usize>) -> Result<(Value, usize), Fault> {
        let (mut bytes, mut first, mut all) = (0, None, Vec::new());
        for row in rows {
            let fields = self.row(row, &mut bytes)?;
            first.get_or_insert_with(|| fields.clone());
            all.push(record(fields));
        }
        let whole = match self.variables.portion {
            Portion::Rows(_) => (ALL_ROWS.to_owned(), Value::from(all)),
            _ => (ONE_ROW.to_owned(), all.pop().unwrap_or_default()),
        };
        let columns = first.into_iter().flatten().filter(|(name, _)| self.variables.columns().get(name).is_some());
        Ok((
            self.variables.with([whole.clone()].into_iter().chain(columns).chain([(WHOLE.to_owned(), whole.1)])),
            bytes,
        ))
    }
}

pub fn render(template: &Template, (variables, bytes): &(Value, usize)) -> Result<String, Fault> {
    template.render(variables.clone(), *bytes).map_err(|why| Fault::new(code::FUNCTION_FAILED, why))
}

/// A template's names are not rewritten when a column gets a new one, so the column is given its old one back.
pub fn use_of_name<'a>(mut sources: impl Iterator<Item = &'a str>, column: &str) -> NameUse {
    if sources.any(|source| templates::depends_on(source, column)) { NameUse::AsValue } else { NameUse::Plain }
}

pub fn may_read<'a>(mut sources: impl Iterator<Item = &'a str>, parameter: &str) -> bool {
    sources.any(|source| source.contains("parameters") && source.contains(parameter))
}
