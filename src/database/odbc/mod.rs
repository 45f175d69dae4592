//! Any database that has an ODBC driver.

mod values;

use odbc_api::{Connection, ConnectionOptions, Cursor, DataType, ResultSetMetadata};

use super::failure::STOPPED;
use super::{Access, Address, Cause, Column, Described, Dialect, Driver, Failure, Gatherer, Given, Holds};
use super::{TableName, Tried, Value, changes, postgres, sql, transact};
use crate::flow::Space;
use crate::values::Type;
use crate::values::format::Cells;
use values::{bound, column, gather};

/// SQL Server takes 2,100 in a statement, and 1,000 rows.
const MOST_VALUES: usize = 1000;
/// Without these, the driver's own savepoints release Flumen's, and on Windows it changes line ends.
const POSTGRES_SETTINGS: &str = "Protocol=7.4-0;LFConversion=0;UseDeclareFetch=0;UseServerSidePrepare=1;BoolsAsChar=0;";

pub struct Odbc {
    connection: Connection<'static>,
    dialect: Dialect,
    access: Access,
    address: Address,
    space: Space,
}

impl From<odbc_api::Error> for Failure {
    fn from(error: odbc_api::Error) -> Self {
        let odbc_api::Error::Diagnostics { record, .. } = &error else {
            return Self::new(format!("ODBC says: {error}"));
        };
        let text = odbc_api::handles::slice_to_cow_utf8(&record.message);
        let text = text.trim_end_matches('\0').split_whitespace().collect::<Vec<_>>().join(" ");
        let text = text.trim_start_matches("ERROR: ").trim_end_matches("; Error while executing the query");
        Self::with_state(record.state.as_str(), format!("The driver says: {text}"))
    }
}

impl Odbc {
    pub fn open(text: &str, address: &Address, password: Option<&str>, access: Access, space: &Space) -> Tried<Self> {
        let login = [("UID", address.user.as_deref()), ("PWD", password)];
        let login = login
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}={};", odbc_api::escape_attribute_value(value?))));
        let login = String::from_iter(login);
        let connect = |more: &str| {
            let options = ConnectionOptions { login_timeout_sec: Some(15), ..ConnectionOptions::default() };
            odbc_api::environment()?.connect_with_connection_string(&format!("{text}{more}{login}"), options)
        };
        let connection = connect("")?;
        let product = connection.database_management_system_name()?.to_lowercase();
        let known = [
            ("postgresql", Dialect::Postgres),
            ("sql server", Dialect::SqlServer),
            ("oracle", Dialect::Oracle),
            ("mysql", Dialect::MySql),
            ("mariadb", Dialect::MySql),
        ];
        let dialect = known.into_iter().find(|(name, _)| product.contains(name)).map_or(Dialect::Standard, |own| own.1);
        let connection = match dialect {
            Dialect::Postgres => connect(POSTGRES_SETTINGS)?,
            // Otherwise an update counts only the rows that it changes, not those that it finds.
            Dialect::MySql => connect("OPTION=2;")?,
            _ => connection,
        };
        connection.set_autocommit(false)?;
        Ok(Self { connection, dialect, access, address: address.clone(), space: space.clone() })
    }

    /// PostgreSQL's driver leaves the types of values to the server, which would then refuse to compare an integer with 1.5.
    fn typed(&self, sql: &str, values: &[Value]) -> String {
        let mark = |at: usize| {
            values
                .get(at)
                .and_then(|value| postgres::type_of(*value))
                .map_or("?".to_owned(), |name| format!("?::{name}"))
        };
        if self.dialect == Dialect::Postgres && !values.is_empty() {
            sql::with_marks(sql, mark)
        } else {
            sql.to_owned()
        }
    }

    /// Runs a statement, and gives the number of rows that it changed if the driver knows.
    fn counted(&self, sql: &str, values: &[Value], out: Option<&mut Gatherer>) -> Tried<Option<u64>> {
        if self.space.is_stopped() {
            return Err(Failure::new(STOPPED));
        }
        let bound: Vec<_> = values.iter().map(|value| bound(self.dialect, *value)).collect::<Tried<_>>()?;
        // PostgreSQL's driver cannot free a prepared statement that has failed.
        let mut statement = self.connection.preallocate()?;
        if let Some(most) = self.address.timeout.filter(|_| self.dialect != Dialect::Postgres) {
            statement.set_query_timeout_sec(most.as_secs() as usize)?;
        }
        let (mut cursor, mut out) =
            (statement.execute(&(self.counting(sql).to_owned() + &*self.typed(sql, values)), &bound[..])?, out);
        while let Some(mut own) = cursor.take() {
            out.take().map_or(Ok(()), |out| gather(&mut own, out))?;
            // A later statement of a procedure reports its error only here.
            cursor = if self.access == Access::Write { own.more_results()? } else { None };
        }
        drop(cursor);
        Ok(statement.row_count().ok().flatten().map(|count| count as u64))
    }

    /// SQL Server sends a count for each statement of a procedure, and an error after one of those would not be seen.
    fn counting(&self, sql: &str) -> &'static str {
        let first =
            (self.dialect == Dialect::SqlServer).then(|| sql::words(sql, self.dialect).into_iter().next()).flatten();
        match first.as_deref() {
            Some(_) if transact::is_script(sql) => "set nocount on; ",
            Some("insert" | "update" | "delete" | "merge") => "set nocount off; ",
            Some("exec" | "execute" | "declare" | "begin" | "if") => "set nocount on; ",
            _ => "",
        }
    }

    /// What tells SQL Server's transaction from the next, which starts unasked.
    fn transaction(&mut self) -> Tried<Vec<Vec<String>>> {
        (self as &mut dyn Driver).texts("select current_transaction_id()", &[])
    }

    /// PostgreSQL's driver reports a time zone, a boolean or an unbounded numeric as something else, so the server is asked.
    fn refined(&mut self, sql: &str, values: &[Value], reported: Vec<(String, DataType)>) -> Tried<Described> {
        let list = |each: &dyn Fn(usize) -> String| (0..reported.len()).map(each).collect::<Vec<_>>().join(", ");
        let name = |at| {
            format!(
                "(select case typtype when 'e' then 'text' else typname::text end from pg_type where oid = pg_typeof(case when true then c{at} end))"
            )
        };
        let (types, names) = (list(&name), list(&|at| format!("c{at}")));
        let sql_of_types = format!(
            "select {types} from (select 1) one left join (select * from (\n{sql}\n) q({names}) limit 0) q on true"
        );
        let columns = vec![Column::holding("", "", Holds::Only(Type::TEXT)); reported.len()];
        let (_, names) =
            (self as &mut dyn Driver).fetch_table(&Described { sql: sql_of_types, columns }, values, usize::MAX)?;
        let column = |((name, reported), cells): (&(String, DataType), Cells)| {
            let base = cells.text(0).unwrap_or_default();
            let declared = match *reported {
                // This stands for a numeric without limits.
                DataType::Numeric { precision: 28, scale: 6 } => base,
                DataType::Numeric { precision, scale } => format!("{base}({precision},{scale})"),
                DataType::Timestamp { precision } => format!("{base}({precision})"),
                DataType::Char { length: Some(most) } | DataType::WChar { length: Some(most) } if base == "bpchar" => {
                    format!("{base}({most})")
                }
                // And this for a varchar without one.
                DataType::Varchar { length: Some(most) } | DataType::WVarchar { length: Some(most) }
                    if base == "varchar" && most.get() != 255 =>
                {
                    format!("{base}({most})")
                }
                _ => base,
            };
            Column::declared(name, &declared, Dialect::Postgres)
        };
        let columns: Vec<Column> = reported.iter().zip(names.cells()?).map(column).collect();
        let is_cast: Vec<bool> = columns
            .iter()
            .map(|column| !matches!(column.holds, Holds::Only(Type::TEXT | Type::Binary { .. })))
            .collect();
        Ok(Described::casting(sql, columns, |at| is_cast[at]))
    }
}

impl Driver for Odbc {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn describe(&mut self, sql: &str, values: &[Value]) -> Tried<Described> {
        let mut statement = self.connection.prepare(&self.typed(sql, values))?;
        let reported = (1..=statement.num_result_cols()? as u16)
            .map(|at| Ok((statement.col_name(at)?, statement.col_data_type(at)?)));
        let reported: Vec<_> = reported.collect::<Tried<_>>()?;
        drop(statement);
        if self.dialect == Dialect::Postgres && !reported.is_empty() && sql::is_query(sql, self.dialect) {
            return self.refined(sql, values, reported);
        }
        let column = |(name, own): &(String, DataType)| match own {
            DataType::Numeric { .. } if self.dialect == Dialect::Postgres => {
                Column::holding(name, "numeric", Holds::Numbers)
            }
            _ => column(name, *own),
        };
        Ok(Described { sql: sql.to_owned(), columns: reported.iter().map(column).collect() })
    }

    fn run(&mut self, sql: &str, values: &[Value], out: Option<&mut Gatherer>) -> Tried<u64> {
        let ends = |word: &String| word == "commit" || word == "rollback";
        let is_own = sql == self.dialect.savepoint().1;
        let may_end = self.dialect == Dialect::SqlServer && !is_own && sql::words(sql, self.dialect).iter().any(ends);
        let before = may_end.then(|| self.transaction()).transpose()?;
        let count = self.counted(sql, values, out)?.unwrap_or(0);
        if may_end && before != Some(self.transaction()?) {
            return Err(Failure::new(
                "A ROLLBACK, or a COMMIT without its BEGIN TRAN, has ended the run's transaction, so the run cannot go on",
            ));
        }
        Ok(count)
    }

    fn run_each(&mut self, sql: &str, columns: &[&Cells], rows: &[usize]) -> Tried<Vec<u64>> {
        let uncounted = || Failure::new("The driver does not say how many rows a statement has found");
        let each = |row: &usize| {
            self.counted(sql, &Vec::from_iter(columns.iter().map(|cells| (*cells, *row))), None)?.ok_or_else(uncounted)
        };
        rows.iter().map(each).collect()
    }

    fn insert(&mut self, table: &TableName, columns: &[Given], rows: &[usize]) -> Tried<u64> {
        // With arrays of values, some drivers report a failed row only as a warning.
        let lists = !matches!(self.dialect, Dialect::Oracle | Dialect::Standard);
        let each = |piece: &[usize]| {
            let values: Vec<Value> =
                piece.iter().flat_map(|row| columns.iter().map(|(_, cells)| (*cells, *row))).collect();
            let sql = changes::insert_sql(self.dialect, table, columns, piece.len());
            Ok(self.counted(&sql, &values, None)?.unwrap_or(piece.len() as u64))
        };
        rows.chunks(if lists { (MOST_VALUES / columns.len()).max(1) } else { 1 }).map(each).sum()
    }

    fn buffers_results(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    fn listed_tables(&mut self) -> Tried<Vec<TableName>> {
        let catalog = self.connection.current_catalog().unwrap_or_default();
        let text = |bytes: Option<&[u8]>| bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let table = |row: odbc_api::TablesRow| TableName {
            schema: text(row.schema.as_bytes()),
            ..TableName::bare(&text(row.table.as_bytes()).unwrap_or_default())
        };
        self.connection.tables(&catalog, "%", "%", "TABLE,VIEW")?.map(|row| Ok(table(row?))).collect()
    }

    fn commit(&mut self) -> Tried<()> {
        if self.dialect == Dialect::SqlServer {
            // After a BEGIN TRAN that a script has left open, one COMMIT would keep nothing.
            self.run("while @@trancount > 1 commit", &[], None)?;
        }
        // A driver does not tell a refusal from a lost connection in any one way.
        self.connection.commit().map_err(Failure::from).map_err(|failure| match failure.cause {
            Cause::Row => failure,
            _ => Failure { cause: Cause::Silence, ..failure },
        })
    }

    fn begin(&mut self) -> Tried<()> {
        let statements = match self.dialect {
            Dialect::Postgres => postgres::settings(self.access, &self.address),
            Dialect::Oracle | Dialect::MySql if self.access == Access::Read => {
                vec!["set transaction read only".to_owned()]
            }
            // No savepoint can be set before some statement has read a table.
            Dialect::SqlServer => vec!["select top 0 1 from sys.objects".to_owned()],
            _ => Vec::new(),
        };
        statements.iter().try_for_each(|sql| self.run(sql, &[], None).map(drop))
    }
}

impl Drop for Odbc {
    fn drop(&mut self) {
        drop(self.connection.rollback());
    }
}
