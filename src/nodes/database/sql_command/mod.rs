mod calls;

use std::sync::{Arc, Mutex};

use crate::database::sql::{self, Part};
use crate::database::{
    Described, Dialect, Driver, FAULT, Failure, Link, Shape, Speech, Tried, faults_in, with_savepoint,
};
use crate::flow::{Done, Store};
use crate::nodes::DatabaseUse;
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::mentions;
use crate::nodes::support::database::reading::{Pins, settled, shape_of};
use crate::nodes::support::database::{check_marks, gist, not_run};
use crate::values::Table;
use calls::{CHANGED, Calls, REASON, Template, beside};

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

    /// Whether it is SQL as SSIS takes it: a `?` for each of the parameters, and no column by its name.
    fn is_from_ssis(&self, context: &Context, input: &Schema) -> bool {
        let parts = sql::template(&self.statement, Dialect::SqlServer, |name| input.get(name).is_some());
        context.is_sound_t_sql(&self.statement, self.parameters.len())
            && !parts.iter().any(|part| matches!(part, Part::Name(_)))
    }

    fn template_from_ssis(&self, driver: &mut dyn Driver, speech: &Speech, input: &Schema) -> Tried<Template> {
        let fields: Vec<&Field> = self.parameters.iter().filter_map(|name| input.get(name)).collect();
        let statement =
            speech.statement(driver, &self.statement, &Vec::from_iter(fields.iter().map(|field| field.kind)))?;
        let (dialect, mut listed) = (driver.dialect(), statement.values(&fields).into_iter());
        let placed = |part: Part| {
            let at = (part == Part::Value(None)).then(|| input.position(&listed.next()?.name)).flatten();
            (part, at)
        };
        Ok(Template {
            parts: sql::template(&statement.sql, dialect, |_| false).into_iter().map(placed).collect(),
            dialect,
        })
    }

    /// Only the database knows which columns the statement gives.
    fn explain(&self, context: &mut Context, input: &Stream) {
        let is_read = |name: &&str| {
            *name == OTHERS || mentions(&self.statement, name) || self.parameters.iter().any(|own| **own == **name)
        };
        let reads: Vec<&str> = input.schema.names().filter(is_read).collect();
        let verb = self.statement.split_whitespace().next().unwrap_or_default().to_lowercase();
        let only_changes = ["insert", "update", "delete"].contains(&&*verb)
            && !["returning", "output"].iter().any(|word| mentions(&self.statement, word));
        let added = Some(OTHERS).filter(|_| !only_changes).into_iter().chain(self.rows_affected.as_deref());
        context.explain_adding(added, How::May, &reads);
        context.decided_by(How::May, columns_of(&input.frame, reads));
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

    fn run(&self, context: &mut Context, link: &Arc<Link>, input: &Stream) -> Done<Stream> {
        let (dialect, speech) = (link.dialect()?, context.speech(link));
        let template = link.with("statement", |driver| match self.is_from_ssis(context, &input.schema) {
            true => self.template_from_ssis(driver, &speech, &input.schema),
            false => self.template(&input.schema, dialect),
        })?;
        context.relay(&speech);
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

        let (numbered, space, mut store) =
            (input.frame.numbered(INPUT_ROW), context.around.space, Store::for_waiting(context.around.space));
        if !context.has_errors() {
            numbered.for_each_batch(space, |frame| {
                store.push(&link.with("statement", |driver| {
                    calls.batch(driver, link.can_write(), Table { frame, schema: input.schema.clone() })
                })?)
            })?;
        }
        context.lowered.problems.extend((!calls.runs).then(not_run));
        let mut layout = numbered.layout().as_ref().clone();
        layout.extend(
            calls.shape.schema.fields().map(|field| (physical_name(&beside(&field.name)), field.kind.polars())),
        );
        layout.extend(
            [(FAULT, Type::TEXT), (REASON, Type::TEXT), (CHANGED, Type::INTEGER)]
                .map(|(name, kind)| (PlSmallStr::from(name), kind.polars())),
        );
        Ok(settled(context, Rows::stored(layout, Arc::new(Mutex::new(store))), &calls.shape, beside))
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
        if !self.is_from_ssis(context, &input.schema) {
            context.check_sql("statement", |dialect| self.template(&input.schema, dialect).map(drop));
        }
        let Some(link) = context.link(&self.connection) else {
            self.explain(context, &input);
            return Ok(());
        };
        let Stream { frame, schema: added } = self.run(context, &link, &input)?;
        let handling = Some(OnError { on_error: self.on_error }.handling());
        let step = RowStep {
            reads: listed.names().chain(input.schema.names()).map(str::to_owned).collect(),
            reads_working: [FAULT, REASON].map(PlSmallStr::from).into(),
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
