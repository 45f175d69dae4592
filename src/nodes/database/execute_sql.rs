use crate::database::{Driver, Failure, Link, Tried, first_value, sql};
use crate::expression::Gift;
use crate::nodes::prelude::*;
use crate::nodes::support::database::{check_marks, gist};
use crate::nodes::{DatabaseUse, Outcome};
use crate::values::convert::single;
use crate::values::format::Cells;
use crate::values::{Places, Scalar, Table};

/// Runs statements once, in the run's transaction. Order it with `after`. It gives the rows of its last statement,
/// or else the number of rows that all of them changed.
#[derive(Deserialize, JsonSchema)]
struct ExecuteSql {
    /// The database to run them in.
    #[schemars(extend("vendor" = ["Connection"]))]
    connection: ConnectionName,
    /// One statement, or several with semicolons between. Write `?` for each value.
    #[schemars(title = "SQL", extend("vendor" = ["SqlStatementSource"], "placeholder" = "delete from orders where day = ?"))]
    statement: Sql,
    /// The value of each `?`, as an expression such as `@day`. It is bound, and never pasted into the SQL.
    #[serde(default)]
    #[schemars(title = "Values for ?", extend("of" = "nothing", "vendor" = ["ParameterBinding"]))]
    parameters: Vec<Expression>,
    /// The parameters that get the values of its one row, from left to right. Any node that reads one waits for it.
    #[serde(default)]
    #[schemars(title = "Results go to", extend("vendor" = ["ResultBinding", "ResultType"]))]
    results: Vec<ParameterName>,
}

inventory::submit!(Declaration {
    name: "execute_sql",
    title: "Execute SQL",
    group: Group::Database,
    icon: "TERMINAL_WINDOW",
    aliases: &["Execute SQL Task"],
    search_words: "statement script truncate create table pre post sql procedure",
    inputs: &[],
    settings: Settings::of::<ExecuteSql>(),
    not_needed: &[
        (
            &["SqlStatementSourceType", "IsStoredProcedure", "BypassPrepare"],
            "A property expression can set the statement, and a procedure is called in SQL."
        ),
        (&["TimeOut"], "The connection has a timeout."),
    ],
    examples: &[Example {
        about: "A later node reads the result.",
        given: &[],
        settings: "connection = \"shop\"\nstatement = \"\"\"\ncreate table stock (item text, count integer);\ninsert into stock values ('bolt', 4), ('nut', ?);\n\
                   select sum(count) as total from stock\"\"\"\nparameters = [\"2 + 1\"]\nresults = [\"total\"]\n\n[nodes.twice]\nkind = \"derived_column\"\n\
                   input = \"example\"\ncolumns = [{ name = \"twice\", expression = \"@total * 2\" }]\n\n[parameters]\ntotal = 0\n\n[connections.shop]\npath = \"shop.db\"",
        gives: &[("/twice", "total,twice\n7,14")],
    }],
});

const AFFECTED: &str = "rows_affected";

impl ExecuteSql {
    fn statements(&self, dialect: crate::database::Dialect) -> Tried<Vec<&str>> {
        check_marks(&self.statement, self.parameters.len(), dialect)?;
        sql::statements(&self.statement, dialect).map_err(Failure::new)
    }

    /// Gives its rows, and whether it left a statement out.
    fn run(&self, driver: &mut dyn Driver, link: &Link, values: &[Cells]) -> Tried<(Table, bool)> {
        let (dialect, mut values, mut changed) = (driver.dialect(), &first_value(values)[..], 0);
        let statements = self.statements(dialect)?;
        let skips = |statement: &str| !link.can_write() && !sql::is_query(statement, dialect);
        let has_skipped = statements.iter().any(|statement| skips(statement));
        for (at, statement) in statements.iter().enumerate() {
            let count = if statements.len() == 1 {
                values.len()
            } else {
                sql::count_marks(statement, dialect).min(values.len())
            };
            let (own, rest) = values.split_at(count);
            values = rest;
            let placed = |failure: Failure| match statements.len() {
                1 => failure,
                _ => Failure {
                    message: format!("Statement {} ({}): {}", at + 1, gist(statement), failure.message),
                    ..failure
                },
            };
            if skips(statement) {
                continue;
            }
            let described =
                (at + 1 == statements.len()).then(|| driver.describe(statement, own)).transpose().map_err(placed)?;
            match described.filter(|described| !described.columns.is_empty()) {
                Some(described) => {
                    return Ok((driver.fetch_table(&described, own, usize::MAX).map_err(placed)?.1, has_skipped));
                }
                None => changed += driver.run(statement, own, None).map_err(placed)?,
            }
        }
        let schema = Schema::from_iter([Field::new(AFFECTED, Type::INTEGER)]);
        Ok((Table::of_columns(schema, vec![Scalar::from(changed as usize).column(Type::INTEGER)?])?, has_skipped))
    }

    fn give(&self, context: &mut Context, rows: &Table, kinds: Vec<Type>) -> Result<(), Diagnostic> {
        let (wanted, width) = (self.results.len(), rows.schema.fields().len());
        if wanted > 0 && (rows.height() != 1 || width < wanted) {
            let [found, wanted] = [width, wanted].map(|count| counted(count as u64, "column"));
            let message = format!(
                "This takes one row of {wanted}, but the statement gave {} of {found}.",
                counted(rows.height() as u64, "row")
            );
            return Err(Diagnostic::error(message).at("results"));
        }
        for (at, ((name, kind), field)) in self.results.iter().zip(kinds).zip(rows.schema.fields()).enumerate() {
            let value = match Cells::new(&rows.values(field)?)?.text(0) {
                None => Ok(Values::nulls(kind, 1)),
                // A decimal parameter has the places of its value.
                Some(text) if matches!(kind, Type::Decimal(_)) => {
                    let places =
                        text.split_once('.').map_or(0, |(_, places)| places.len()).clamp(kind.scale().into(), 30) as u8;
                    single(&text, Type::decimal(38 - places, places, Places::Fixed))
                }
                Some(text) => single(&text, kind),
            };
            let misfit =
                |why| Diagnostic::error(format!("@{} is {kind}, but {why}.", &**name)).at(format!("results[{at}]"));
            let gift = Gift::Parameter(name.0.clone(), value.map_err(misfit)?);
            context.lowered.outcomes.push(Outcome::Gift(Box::new(|| Ok(gift))));
        }
        Ok(())
    }
}

impl Step for ExecuteSql {
    fn summary(&self) -> String {
        gist(&self.statement)
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::running(&self.connection, &self.statement)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let values = context.bound(&self.parameters, "parameters")?;
        context.check_sql("statement", |dialect| self.statements(dialect).map(drop));
        let results = self.results.iter().enumerate();
        let kinds = results
            .filter_map(|(at, name)| Some(context.starting_value(name, &format!("results[{at}]"))?.kind))
            .collect();
        let Some(link) = context.link(&self.connection) else { return Ok(()) };
        let (rows, has_skipped) = link.with("statement", |driver| self.run(driver, &link, &values))?;
        if has_skipped {
            context
                .report(Diagnostic::note("A preview changes no database, so it leaves out the statements that would."));
        }
        if !has_skipped || rows.schema.get(AFFECTED).is_none() {
            self.give(context, &rows, kinds)?;
        }
        context.output(MAIN, Stream::of(rows));
        Ok(())
    }
}
