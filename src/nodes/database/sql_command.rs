use polars::prelude::{IdxCa, IdxSize};

use crate::database::sql::{self, Part};
use crate::database::{Described, Dialect, Driver, FAULT, FAULT_AT, Failure, Gatherer, Link, Shape, Tried, Value};
use crate::database::{faults_in, with_savepoint};
use crate::flow::{Done, Store};
use crate::nodes::DatabaseUse;
use crate::nodes::prelude::*;
use crate::nodes::support::database::reading::{Pins, for_each_batch, settled, shape_of, stored};
use crate::nodes::support::database::{check_marks, gist, not_run};
use crate::values::Table;
use crate::values::format::Cells;

/// Runs a statement or a procedure for each row, in order, and passes the row on. If the statement gives rows, their
/// columns are added: the row is repeated for each, and gets NULLs if there is none.
#[derive(Deserialize, JsonSchema)]
struct SqlCommand {
    /// The database to run it in.
    #[schemars(extend("vendor" = ["Connection"]))]
    connection: ConnectionName,
    /// One statement. Each `?` takes the next of `parameters`, and `?price?` takes that column. `~region~` stands for
    /// the table or column that this column names, in quotes.
    #[schemars(title = "SQL", extend("vendor" = ["SQLCommand", "SqlCommand", "SQL Query"], "placeholder" = "update stock set count = count - ? where item = ?"))]
    statement: Sql,
    /// The column for each `?`. Its value is bound, and never pasted into the SQL.
    #[serde(default)]
    #[schemars(title = "Columns for ?", extend("vendor" = ["Param_0"]))]
    parameters: Vec<ColumnName>,
    /// Adds a column of this name, with the number of rows that the statement changed.
    #[schemars(title = "Count goes to", extend("vendor" = ["NumRowsAffected"], "placeholder" = "No column"))]
    rows_affected: Option<String>,
    /// The most rows that it may give for one of the input. More are a row error.
    #[schemars(title = "Most rows for each", extend("vendor" = ["Max Output Row Count"], "advanced" = true, "placeholder" = "No limit"))]
    most_rows: Option<u32>,
    /// Types for some of the added columns, in place of the database's.
    #[serde(default)]
    #[schemars(title = "Pinned types", extend("of" = "output", "advanced" = true))]
    types: Pins,
    /// What happens to a row whose statement fails. What that statement did is undone, and no other row is spoilt.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition", "SQLError", "Stop on Error"]))]
    on_error: Disposition,
}

inventory::submit!(Declaration {
    name: "sql_command",
    title: "SQL Command",
    group: Group::Database,
    icon: "CODE_BLOCK",
    aliases: &["OLE DB Command", "SQL"],
    search_words: "statement per row update stored procedure call query",
    inputs: Input::ONE,
    settings: Settings::of::<SqlCommand>(),
    not_needed: &[
        (&["CommandTimeout"], "The connection has a timeout."),
        (&["DefaultCodePage"], "Text is Unicode on its way to the database."),
        (&["DBParamInfoFlag"], "Every `?` is an input. What a procedure gives back comes as columns."),
        (&["Auto Commit"], "A run is one transaction, unless a Write Database commits earlier."),
    ],
    examples: &[Example {
        about: "Each row takes from the stock, and learns what is left.",
        given: &["item,sold\nbolt,1\nbolt,2\nnail,5"],
        settings: "connection = \"shop\"\nstatement = \"update stock set count = count - ? where item = ? returning count\"\n\
                   parameters = [\"sold\", \"item\"]\nafter = [\"fill\"]\n\n[nodes.fill]\nkind = \"execute_sql\"\nconnection = \"shop\"\n\
                   statement = \"create table stock (item text, count integer); insert into stock values ('bolt', 40)\"\n\n[connections.shop]\npath = \"shop.db\"",
        gives: &[(MAIN, "item,sold,count\nbolt,1,39\nbolt,2,37\nnail,5,")],
    }],
});

const INPUT_ROW: &str = "#input_row";
const REASON: &str = "#reason";
const CHANGED: &str = "#changed";

/// The name of a result's column while it stands beside the input's.
fn beside(name: &str) -> String {
    format!("\0{name}")
}

/// A statement's parts, with the position of each column that they read.
struct Template {
    parts: Vec<(Part, Option<usize>)>,
    dialect: Dialect,
}

impl Template {
    fn values<'a>(&self, columns: &'a [Cells], row: usize) -> Vec<Value<'a>> {
        self.parts
            .iter()
            .filter(|(part, _)| matches!(part, Part::Value(_)))
            .filter_map(|(_, at)| Some((&columns[(*at)?], row)))
            .collect()
    }

    fn sql(&self, columns: &[Cells], row: usize) -> Tried<String> {
        let text = |(part, at): &(Part, Option<usize>)| match part {
            Part::Sql(text) => Ok(text.clone()),
            Part::Value(_) => Ok(" ? ".to_owned()),
            Part::Name(name) => {
                match at.and_then(|at| columns[at].text(row)).filter(|text| !text.is_empty() && !text.contains('\0')) {
                    Some(text) => Ok(self.dialect.quote(&text)),
                    None => Err(Failure::of_row(format!("\"{name}\" holds no name"))),
                }
            }
        };
        self.parts.iter().map(text).collect()
    }

    fn has_names(&self) -> bool {
        self.parts.iter().any(|(part, _)| matches!(part, Part::Name(_)))
    }
}

/// The work on the rows of one node.
struct Calls<'a> {
    node: &'a SqlCommand,
    template: Template,
    /// `false` in a preview that would have to write.
    runs: bool,
    /// The last statement that was described, and what came of that.
    last: Option<(String, Described)>,
    shape: Shape,
    has_failed: bool,
}

impl Calls<'_> {
    fn described(&mut self, driver: &mut dyn Driver, columns: &[Cells], row: usize) -> Tried<&Described> {
        let sql = self.template.sql(columns, row)?;
        let known = self.last.take().filter(|(known, _)| *known == sql);
        let known = known
            .map_or_else(|| driver.describe(&sql, &self.template.values(columns, row)).map(|own| (sql, own)), Ok)?;
        Ok(&self.last.insert(known).1)
    }

    /// A name that the data gives can be wrong in one row, as a value can.
    fn blaming_row<T>(&self, result: Tried<T>) -> Tried<T> {
        result.map_err(|failure| match failure.cause {
            crate::database::Cause::Statement if self.template.has_names() => Failure::of_row(failure.message),
            _ => failure,
        })
    }

    fn call(&mut self, driver: &mut dyn Driver, columns: &[Cells], row: usize, out: &mut Gatherer) -> Tried<u64> {
        let (before, values, most) =
            (out.rows, self.template.values(columns, row), self.node.most_rows.filter(|most| *most > 0));
        out.most = most.map_or(usize::MAX, |most| before + most as usize + 1);
        let described = self.described(driver, columns, row)?;
        if described.columns.len() != out.width() {
            return Err(Failure::of_row("the statement gives other columns than for the first row"));
        }
        let changed = driver.run(&described.sql, &values, Some(out).filter(|out| out.width() > 0))?;
        let is_query = sql::is_query(&described.sql, driver.dialect());
        Ok(if is_query && changed > 0 { 0 } else { changed })
    }

    /// The batch with each row as often as it has results, those, and the working columns.
    fn batch(&mut self, driver: &mut dyn Driver, input: Table) -> Tried<DataFrame> {
        let (columns, stops, mut shape) = (input.cells()?, self.node.on_error == Disposition::Fail, self.shape.clone());
        let mut results = DataFrame::empty_with_schema(&shape.layout());
        let mut take = |batch: DataFrame| Ok(results.vstack_mut_owned(batch).map(drop)?);
        let (mut out, mut pairs) =
            (Gatherer::new(&mut shape, &mut take), Vec::<(usize, Option<usize>, Result<u64, String>)>::new());
        for row in 0..input.height() {
            let (before, runs) = (out.rows, self.runs && !self.has_failed);
            let mut call = |driver: &mut dyn Driver| {
                let result = self.call(driver, &columns, row, &mut out);
                let too_many = out.rows >= out.most;
                self.blaming_row(result.and_then(|changed| {
                    if too_many {
                        Err(Failure::of_row("the statement gives more rows than most_rows"))
                    } else {
                        Ok(changed)
                    }
                }))
            };
            let outcome = match (runs, stops) {
                (false, _) => Ok(0),
                (true, false) => with_savepoint(driver, call)?,
                (true, true) => match call(driver) {
                    Err(failure) if failure.cause != crate::database::Cause::Row => return Err(failure),
                    other => other.map_err(|failure| failure.message),
                },
            };
            self.has_failed |= stops && outcome.is_err();
            let own = if outcome.is_ok() { before..out.rows } else { 0..0 };
            pairs.extend(
                own.clone()
                    .map(Some)
                    .chain(own.is_empty().then_some(None))
                    .map(|result| (row, result, outcome.clone())),
            );
        }
        out.flush()?;
        self.shape = shape;
        let numbers = |pick: &dyn Fn(usize) -> Option<usize>| {
            (0..pairs.len()).map(|at| Some(pick(at)? as IdxSize)).collect::<IdxCa>()
        };
        let (mut batch, results) =
            (input.frame.take(&numbers(&|at| Some(pairs[at].0)))?, results.take(&numbers(&|at| pairs[at].1))?);
        let names =
            self.shape.schema.names().map(|name| physical_name(&beside(name))).chain([FAULT.into(), FAULT_AT.into()]);
        let reasons = Values::from_cells(Type::TEXT, pairs.iter().map(|own| own.2.as_ref().err().map(String::as_str)))?;
        let changed = Values::from_cells(
            Type::INTEGER,
            pairs.iter().map(|own| own.2.as_ref().ok().filter(|_| self.runs).map(|count| *count as i64)),
        )?;
        let added = results.into_columns().into_iter().zip(names).map(|(column, name)| column.with_name(name));
        for column in added.chain([reasons.into_column(REASON.into()), changed.into_column(CHANGED.into())]) {
            batch.with_column(column)?;
        }
        Ok(batch)
    }
}

impl SqlCommand {
    fn template(&self, input: &Schema, dialect: Dialect) -> Tried<Template> {
        let parts =
            sql::template(sql::one_statement(&self.statement, dialect).map_err(Failure::new)?, dialect, |name| {
                input.get(name).is_some()
            });
        let bare = vec!["?"; parts.iter().filter(|part| **part == Part::Value(None)).count()].join(" ");
        check_marks(&bare, self.parameters.len(), dialect)?;
        let mut listed = self.parameters.iter().map(|name| &**name);
        let placed = |part: Part| {
            let name = match &part {
                Part::Sql(_) => None,
                Part::Value(None) => listed.next(),
                Part::Value(Some(name)) | Part::Name(name) => Some(name.as_str()),
            };
            let at = name.and_then(|name| input.position(name));
            (part, at)
        };
        Ok(Template { parts: parts.into_iter().map(placed).collect(), dialect })
    }

    /// The statement as it is for the first of these rows for which it can be described.
    fn first_described(&self, link: &Link, calls: &mut Calls, rows: &Table) -> Done<Option<Described>> {
        let columns = rows.cells()?;
        link.with("statement", |driver| {
            for row in 0..rows.height() {
                let described = with_savepoint(driver, |driver| {
                    let result = calls.described(driver, &columns, row).cloned();
                    calls.blaming_row(result)
                })?;
                if let Ok(described) = described {
                    return Ok(Some(described));
                }
            }
            Ok(None)
        })
    }

    fn run(&self, context: &mut Context, link: &Link, input: &Stream) -> Done<Stream> {
        let dialect = link.dialect()?;
        let template = link.with("statement", |_| self.template(&input.schema, dialect))?;
        let runs = link.can_write() || sql::is_query(&self.statement, dialect);
        let mut calls =
            Calls { node: self, template, runs, last: None, shape: Shape::new(&[], |_| None), has_failed: false };
        let nulls = Table::of_columns(
            input.schema.clone(),
            input.schema.fields().map(|field| Values::nulls(field.kind, 1)).collect(),
        )?;
        let tried = if calls.template.has_names() { context.table("input")? } else { nulls };
        // In a preview, an earlier node may not have made its table yet.
        let described = self
            .first_described(link, &mut calls, &tried)
            .or_else(|problem| if runs { Err(problem) } else { Ok(None) })?;
        calls.shape =
            shape_of(context, &described.unwrap_or(Described { sql: String::new(), columns: Vec::new() }), &self.types);
        context.lowered.problems.extend((!runs).then(not_run));
        let (numbered, space, mut store) =
            (input.frame.numbered(INPUT_ROW), context.around.space, Store::for_waiting(context.around.space));
        if !context.has_errors() {
            for_each_batch(&numbered, space, |frame| {
                store.push(
                    &link.with("statement", |driver| {
                        calls.batch(driver, Table { frame, schema: input.schema.clone() })
                    })?,
                )
            })?;
        }
        let mut layout = numbered.layout().as_ref().clone();
        layout.extend(
            calls.shape.schema.fields().map(|field| (physical_name(&beside(&field.name)), field.kind.polars())),
        );
        layout.extend(
            [(FAULT, Type::TEXT), (FAULT_AT, Type::INTEGER), (REASON, Type::TEXT), (CHANGED, Type::INTEGER)]
                .map(|(name, kind)| (PlSmallStr::from(name), kind.polars())),
        );
        Ok(settled(context, stored(store, layout), &calls.shape, beside))
    }
}

impl Step for SqlCommand {
    fn summary(&self) -> String {
        gist(&self.statement)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::errors(self.on_error == Disposition::Redirect)]
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::running(&self.connection, &self.statement)
    }

    /// The types of its results may show only in their values.
    fn holds(&self, _: &str) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let listed = context.columns(&input.schema, &self.parameters, "parameters");
        context.check_sql("statement", |dialect| self.template(&input.schema, dialect).map(drop));
        let Some(link) = context.link(&self.connection) else { return Ok(()) };
        let Stream { frame, schema: added } = self.run(context, &link, &input)?;
        let handling = Some(OnError { on_error: self.on_error }.handling());
        let step = RowStep {
            reads: listed.names().chain(input.schema.names()).map(str::to_owned).collect(),
            reads_working: [FAULT, FAULT_AT, REASON].map(PlSmallStr::from).into(),
            blames: added
                .names()
                .map(|name| Blame::column(name, "types", handling))
                .chain([Blame::row("statement", handling)])
                .collect(),
            numbered_by: Some(INPUT_ROW),
            ..RowStep::default()
        };
        let (mut schema, blame) = (input.schema.clone(), added.fields().len());
        let frame = step.apply(context, &Stream { frame, ..input }, move |batch| {
            let rejected = batch.column(REASON)?.str()?.iter().enumerate();
            let rejected = rejected
                .filter_map(|(row, reason)| Some(RowFault { row, blame, fault: Fault::new(code::REJECTED, reason?) }));
            Ok((
                Vec::new(),
                rejected
                    .chain(faults_in(batch)?.into_iter().map(|(row, blame, fault)| RowFault { row, blame, fault }))
                    .collect(),
            ))
        });
        let results = added.fields().map(|field| (column(&beside(&field.name)), field.clone()));
        let count = self.rows_affected.iter().map(|name| (plain_column(CHANGED), Field::new(name, Type::INTEGER)));
        let frame = frame.with(
            results.chain(count).map(|(calc, field)| calc.alias(physical_name(&schema.add_like(&field.name, &field)))),
        );
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
