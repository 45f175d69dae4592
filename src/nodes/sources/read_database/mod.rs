mod level;
mod mark;

use crate::database::{Driver, Tried};
use crate::expression::Scope;
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::joined;
use crate::nodes::support::database::reading::{Pins, Query, judged, select, table_or_query};
use crate::nodes::support::database::{check_marks, gist, statement_with};
use crate::nodes::{DatabaseUse, Role};
use mark::{Mark, Subject};

/// Reads a table or a query. Its rows come in the database's order, unless a query has `order by`.
#[derive(Deserialize, JsonSchema)]
struct ReadDatabase {
    /// The database to read.
    #[schemars(extend("vendor" = ["Connection"]))]
    connection: ConnectionName,
    /// A table or a view, such as `orders` or `sales.orders`.
    #[schemars(extend("vendor" = ["OpenRowset", "Source Type"], "placeholder" = "Choose one, or write a query"))]
    table: Option<Relation>,
    /// One statement in the database's own SQL, in place of a table. Write `?` for each value.
    #[schemars(title = "Or a query", extend("vendor" = ["SqlCommand", "SQL Override"], "placeholder" = "select * from orders where day >= ?"))]
    query: Option<Sql>,
    /// The columns to read. With none, all.
    #[serde(default)]
    #[schemars(title = "Only these columns", extend("section" = "Fewer rows and columns"))]
    columns: Vec<TableColumn>,
    /// A condition in SQL that the rows must meet. Write `?` for each value.
    #[serde(rename = "where")]
    #[schemars(title = "Only rows where", extend("vendor" = ["Source Filter"], "section" = "Fewer rows and columns", "placeholder" = "region = ?"))]
    filter: Option<Sql>,
    /// A column that only grows, such as an id or the time of the last change. Each run then reads only the rows that
    /// are new since the last one that succeeded.
    #[schemars(title = "Only new rows, by", extend("section" = "Fewer rows and columns", "placeholder" = "All rows in every run"))]
    mark: Option<TableColumn>,
    /// The name that the mark is stored under. Another name starts afresh.
    #[schemars(extend("advanced" = true, "section" = "Fewer rows and columns", "placeholder" = "The node's name"))]
    mark_name: Option<String>,
    /// The value of each `?`, as an expression such as `@region`. It is bound, and never pasted into the SQL.
    #[serde(default)]
    #[schemars(title = "Values for ?", extend("of" = "nothing", "vendor" = ["ParameterMapping"]))]
    parameters: Vec<Expression>,
    /// Types for some columns, in place of the database's. A value that does not fit is a row error.
    #[serde(default)]
    #[schemars(title = "Pinned types", extend("of" = "output", "advanced" = true))]
    types: Pins,
    #[serde(flatten)]
    on_error: OnError,
}

inventory::submit!(Declaration {
    name: "read_database",
    title: "Read Database",
    group: Group::Sources,
    icon: "DATABASE",
    aliases: &["OLE DB Source", "ODBC Source", "ADO NET Source", "Source Qualifier"],
    search_words: "sql table query select sqlite postgresql server oracle odbc incremental high water mark",
    inputs: &[],
    settings: Settings::of::<ReadDatabase>(),
    not_needed: &[
        (
            &["AccessMode", "OpenRowsetVariable", "SqlCommandVariable"],
            "It reads a table or a query, and a property expression can set either."
        ),
        (&["CommandTimeout"], "The connection has a timeout."),
        (&["Pre SQL", "Post SQL"], "An Execute SQL node runs before or after it, in the same transaction."),
    ],
    examples: &[Example {
        about: "The value of a parameter is bound.",
        given: &[],
        settings: "connection = \"shop\"\nquery = \"select item, count from stock where count < ? order by item\"\n\
                   parameters = [\"@least\"]\nafter = [\"fill\"]\n\n[nodes.fill]\nkind = \"execute_sql\"\nconnection = \"shop\"\n\
                   statement = \"create table stock (item text, count integer); insert into stock values ('bolt', 40), ('nut', 3)\"\n\n\
                   [parameters]\nleast = 10\n\n[connections.shop]\npath = \"shop.db\"",
        gives: &[(MAIN, "item,count\nnut,3")],
    }],
});

impl ReadDatabase {
    fn own_sql(&self) -> String {
        [&self.query, &self.filter].into_iter().flatten().map(|text| &**text).collect::<Vec<_>>().join("\n")
    }

    fn sql(&self, driver: &mut dyn Driver, new_rows: Option<String>) -> Tried<String> {
        let (columns, count): (Vec<&str>, _) =
            (self.columns.iter().map(|name| &**name).collect(), self.parameters.len());
        let filter = self
            .filter
            .iter()
            .map(|filter| format!("(\n{}\n)", &**filter))
            .chain(new_rows)
            .reduce(|a, b| format!("{a} and {b}"));
        if let (Some(query), [], None) = (&self.query, &columns[..], &filter) {
            return statement_with(query, count, driver.dialect()).map(str::to_owned);
        }
        check_marks(&self.own_sql(), count, driver.dialect())?;
        let from = table_or_query(driver, self.table.as_deref(), self.query.as_deref())?;
        let sql = select(driver, &from, &columns, filter.as_deref());
        crate::database::sql::one_statement(&sql, driver.dialect())
            .map(str::to_owned)
            .map_err(crate::database::Failure::new)
    }
}

impl Step for ReadDatabase {
    fn summary(&self) -> String {
        let what = self.table.as_deref().or(self.query.as_deref()).map(gist).unwrap_or_default();
        if self.mark.is_some() { format!("new in {what}") } else { what }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::new(&self.connection, Role::Source)
    }

    fn mark(&self) -> Option<Option<&str>> {
        self.mark.as_ref().map(|_| self.mark_name.as_deref())
    }

    fn gap(&self) -> Option<Diagnostic> {
        let lacks_mark =
            self.mark.as_ref().is_some_and(|mark| !self.columns.is_empty() && !self.columns.contains(mark));
        first_gap([
            (self.table.is_none() && self.query.is_none(), "table", "Choose a table, or write a query."),
            (self.table.is_some() && self.query.is_some(), "query", "Give a table or a query, not both."),
            (lacks_mark, "columns", "The column of the mark must be among them."),
            (self.mark_name.is_some() && self.mark.is_none(), "mark_name", "There is no mark to name."),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (mut values, property) =
            (context.bound(&self.parameters, "parameters")?, if self.query.is_some() { "query" } else { "table" });
        context.check_sql("parameters", |dialect| check_marks(&self.own_sql(), values.len(), dialect));
        let Some(link) = context.link(&self.connection) else { return Ok(()) };
        let source = self.table.as_deref().unwrap_or("query");
        let digest = |text: String| Scope::digest(&text).simple().to_string()[..12].to_owned();
        let (database, choice) = (digest(link.location()), digest(self.own_sql() + &*joined(&values, 0)));
        let keepers = context.around.keepers.to_vec();
        let recall = |column: &TableColumn| {
            Mark::recall(
                context,
                self.mark_name.as_deref(),
                Subject { of: format!("{source}.{}", &**column), database, choice, keepers },
            )
        };
        let mark = self.mark.as_ref().map(recall).transpose()?.zip(self.mark.as_deref());
        // The database would compare a pinned column in its own type.
        let comparable = mark.as_ref().filter(|(_, column)| !self.types.contains_key(*column));
        let condition = comparable.map(|(mark, column)| Ok::<_, Diagnostic>(mark.condition(column, link.dialect()?)?));
        let (condition, bound) = condition.transpose()?.flatten().unzip();
        values.extend(bound);
        let rows = Query::new(&link, property, values, |driver| self.sql(driver, condition))?.rows(
            context,
            &self.types,
            true,
        )?;
        let mut rows = judged(context, rows, source, Some(self.on_error));
        if let Some((mark, column)) = mark {
            let field = context.column(&rows.schema, &ColumnName(column.to_owned()), "mark");
            rows = mark.new_rows(context, rows, field);
        }
        context.output(MAIN, rows);
        Ok(())
    }
}
