use std::sync::{Arc, Mutex};

use crate::database::{
    Cause, Described, Dialect, Driver, Failure, Link, Shape, Tried, first_value, sql, with_savepoint,
};
use crate::expression::Gift;
use crate::expression::lookups::{Callable, Work};
use crate::flow::locked;
use crate::nodes::prelude::*;
use crate::nodes::support::database::gist;
use crate::nodes::{DatabaseUse, Outcome};
use crate::values::format::Cells;
use crate::values::{Scalar, Table};

/// A function, procedure or query that any expression can call as `:SP.node(a, b)`, with a value for each `?`. It runs
/// once for each row that reaches the call, in order, and gives the first column of its one row, or NULL.
#[derive(Deserialize, JsonSchema)]
struct StoredProcedure {
    /// The database that has it.
    #[schemars(extend("vendor" = ["Connection"]))]
    connection: ConnectionName,
    /// One statement, such as `select next_number(?)` or `call book(?, ?, null)`.
    #[schemars(title = "SQL", extend("vendor" = ["Stored Procedure Name"], "placeholder" = "select next_number(?)"))]
    statement: Sql,
    /// The type of its value. One that does not fit is an error of the row that calls.
    #[schemars(extend("vendor" = ["Return Value"]))]
    returns: TypeName,
}

inventory::submit!(Declaration {
    name: "stored_procedure",
    title: "Stored Procedure",
    group: Group::Database,
    icon: "BRACKETS_ROUND",
    aliases: &["Stored Procedure", "Unconnected SQL"],
    search_words: "call function sp expression database",
    inputs: &[],
    settings: Settings::of::<StoredProcedure>(),
    not_needed: &[(
        &["Stored Procedure Type", "Execution Order"],
        "To run one before or after a load, use Execute SQL. For one in the flow, use SQL Command."
    )],
    examples: &[Example {
        about: "Only the rows that need a number take one.",
        given: &[],
        settings: "connection = \"shop\"\nstatement = \"insert into tickets (owner) values (?) returning id\"\nreturns = \"integer\"\nafter = [\"make\"]\n\n\
                   [nodes.make]\nkind = \"execute_sql\"\nconnection = \"shop\"\nstatement = \"create table tickets (id integer primary key, owner text)\"\n\n\
                   [nodes.people]\nkind = \"table\"\ndata = '''\nname,ticket\nAna,\nBo,70\nCy,\n'''\n\n[nodes.numbered]\nkind = \"derived_column\"\ninput = \"people\"\n\
                   columns = [{ name = \"ticket\", expression = \"ISNULL(ticket) ? :SP.example(name) : ticket\" }]\n\n[connections.shop]\npath = \"shop.db\"",
        gives: &[("/numbered", "name,ticket\nAna,1\nBo,70\nCy,2")],
    }],
});

struct Procedure {
    link: Arc<Link>,
    statement: String,
    kind: Type,
    described: Mutex<Option<Described>>,
}

impl Procedure {
    fn ask(&self, driver: &mut dyn Driver, arguments: &[Cells]) -> Tried<Scalar<'static>> {
        let (values, known) = (first_value(arguments), &mut *locked(&self.described));
        let described = known.take().map_or_else(|| driver.describe(&self.statement, &values), Ok)?;
        let described = known.insert(described);
        let Some(first) = described.columns.first() else {
            return driver.run(&described.sql, &values, None).map(|_| Scalar::Null);
        };
        let shape = Shape::new(&described.columns, |name| (name == first.name).then_some(self.kind));
        let (_, rows) = driver.fetch_as(described, shape, &values, usize::MAX)?;
        match (rows.height(), rows.schema.fields().next()) {
            (1, Some(field)) => Ok(rows.values(field)?.first()?),
            (0, _) | (_, None) => Ok(Scalar::Null),
            (count, _) => Err(Failure::of_row(format!("the call gave {count} rows, not one"))),
        }
    }

    fn call(&self, values: &[Scalar], kinds: &[Type]) -> crate::values::Outcome<Scalar<'static>> {
        let arguments: Vec<Cells> = values
            .iter()
            .zip(kinds)
            .map(|(value, kind)| Cells::new(&value.column(*kind)?))
            .collect::<PolarsResult<_>>()?;
        let answer =
            self.link.with("statement", |driver| match with_savepoint(driver, |driver| self.ask(driver, &arguments)) {
                Err(failure) if failure.cause == Cause::ReadOnly && !self.link.can_write() => Ok(Ok(Scalar::Null)),
                other => other,
            });
        Ok(answer
            .map_err(|problem| Fault::new(code::ABORTED, problem.message))?
            .map_err(|reason| Fault::new(code::REJECTED, reason))?)
    }
}

impl Step for StoredProcedure {
    fn summary(&self) -> String {
        format!(":SP {}", gist(&self.statement))
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::running(&self.connection, &self.statement)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        context.check_sql("statement", |dialect| {
            sql::one_statement(&self.statement, dialect).map(drop).map_err(Failure::new)
        });
        let (link, kind) = (context.link(&self.connection), self.returns.kind());
        let dialect = link.as_ref().map_or(Ok(Dialect::Postgres), |link| link.dialect())?;
        let statement = sql::one_statement(&self.statement, dialect).unwrap_or_default().to_owned();
        let arguments: Vec<Field> = (1..=sql::count_marks(&statement, dialect))
            .map(|number| Field::new(format!("value_{number}"), Type::Empty))
            .collect();
        let runs = link.as_ref().is_none_or(|link| link.can_write() || sql::is_query(&statement, dialect));
        // Nothing is known of its calls until later nodes make them.
        if link.as_ref().is_some_and(|link| !link.can_write()) {
            context.report(Diagnostic::warning("A preview changes no database, so a call that would gives NULL here."));
        }
        let procedure =
            link.filter(|_| runs).map(|link| Procedure { link, statement, kind, described: Mutex::default() });
        let call = move |values: &[Scalar], kinds: &[Type]| {
            procedure.as_ref().map_or(Ok(Scalar::Null), |own| own.call(values, kinds))
        };
        let callable = Callable { arguments, kind, work: Work::Procedure(Arc::new(call)) };
        let usage = format!("{}{}", callable.spelt(context.around.name), callable.signature());
        let usage = Table::of_columns(
            Schema::from_iter([Field::new("call", Type::TEXT)]),
            vec![Scalar::from(usage).column(Type::TEXT)?],
        )?;
        context.output(MAIN, Stream::of(usage));
        context.tell(|told| told.answer = Some("call".to_owned()));
        let gift = Gift::Lookup(context.around.name.to_owned(), Arc::new(callable));
        context.lowered.outcomes.push(Outcome::Gift(Box::new(|| Ok(gift))));
        Ok(())
    }
}
