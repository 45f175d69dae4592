//! Any database that has an ODBC driver.

use odbc_api::parameter::{InputParameter, VarBinaryBox, VarCharBox, VarWCharBox, WithDataType};
use odbc_api::{Bit, Connection, ConnectionOptions, Cursor, DataType, Nullable, ResultSetMetadata};

use super::{Access, Address, Cause, Column, Described, Dialect, Driver, Failure, Fetched, Gatherer, Holds};
use super::{Given, TableName, Tried, Value, changes, postgres, sql};
use crate::flow::Space;
use crate::values::format::Cells;
use crate::values::{Scalar, Stamp, Type};

/// SQL Server takes 2,100 in a statement, and 1,000 rows.
const MOST_VALUES: usize = 1000;
/// Without these, the driver's own savepoints release Flumen's, and on Windows it changes line ends.
const POSTGRES_SETTINGS: &str = "Protocol=7.4-0;LFConversion=0;UseDeclareFetch=0;UseServerSidePrepare=1;BoolsAsChar=0;";
/// SQL Server's own types.
const TIME_2: i16 = -154;
const DATETIME_OFFSET: i16 = -155;
const GUID: i16 = -11;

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
            return Err(Failure::new("It was stopped"));
        }
        let bound: Vec<_> = values.iter().map(|value| self.bound(*value)).collect::<Tried<_>>()?;
        // PostgreSQL's driver cannot free a prepared statement that has failed.
        let mut statement = self.connection.preallocate()?;
        if let Some(most) = self.address.timeout.filter(|_| self.dialect != Dialect::Postgres) {
            statement.set_query_timeout_sec(most.as_secs() as usize)?;
        }
        let (mut cursor, mut out) =
            (statement.execute(&(self.counting(sql).to_owned() + &self.typed(sql, values)), &bound[..])?, out);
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
            Some("insert" | "update" | "delete" | "merge") => "set nocount off; ",
            Some("exec" | "execute" | "declare" | "begin" | "if") => "set nocount on; ",
            _ => "",
        }
    }

    fn bound(&self, (cells, row): Value) -> Tried<Box<dyn InputParameter>> {
        let is_postgres = self.dialect == Dialect::Postgres;
        let typed = |data_type| {
            Box::new(WithDataType::new(
                cells.text(row).map_or_else(VarCharBox::null, VarCharBox::from_string),
                data_type,
            ))
        };
        Ok(match (cells.scalar(row), cells.kind()) {
            (Scalar::Null, Type::Binary { .. }) => Box::new(VarBinaryBox::null()),
            (Scalar::Null, _) => Box::new(VarWCharBox::null()),
            (Scalar::Bytes(bytes), _) => Box::new(VarBinaryBox::from_vec(bytes.into_owned())),
            (Scalar::Flag(flag), _) => Box::new(Bit::from_bool(flag)),
            (Scalar::Text(text), _) if text.contains('\0') => {
                return Err(Failure::of_row("the driver would end the text at its NUL character"));
            }
            (Scalar::Digits(digits), Type::INTEGER) => Box::new(Nullable::new(digits as i64)),
            // PostgreSQL's driver would round a float, and drop an offset. Its server reads any text as the type that it needs.
            (Scalar::Float(float), _) if !is_postgres => Box::new(float),
            (_, Type::Decimal(own)) if !is_postgres => {
                typed(DataType::Decimal { precision: own.precision.into(), scale: own.scale.into() })
            }
            (_, Type::Date) if !is_postgres => typed(DataType::Date),
            (_, Type::Datetime(_)) if !is_postgres => typed(DataType::Timestamp { precision: 6 }),
            _ => Box::new(VarWCharBox::from_str_slice(&cells.text(row).unwrap_or_default())),
        })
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

fn column(name: &str, reported: DataType) -> Column {
    let digits = |precision: i16| u8::try_from(precision).ok().filter(|digits| *digits < 6);
    let holds = Holds::Only(match reported {
        DataType::Numeric { precision, scale } | DataType::Decimal { precision, scale } => {
            return Column::holding(
                name,
                &format!("decimal({precision},{scale})"),
                Holds::decimal(precision as i64, scale.into()),
            );
        }
        DataType::Bit => Type::Boolean,
        DataType::TinyInt | DataType::SmallInt | DataType::Integer | DataType::BigInt => Type::INTEGER,
        DataType::Real => Type::Single,
        DataType::Float { .. } | DataType::Double => Type::Float,
        DataType::Binary { .. } | DataType::Varbinary { .. } | DataType::LongVarbinary { .. } => {
            Type::Binary { length: None }
        }
        DataType::Date => Type::Date,
        DataType::Time { precision } => Type::Time(digits(precision)),
        DataType::Timestamp { precision } => Type::Datetime(digits(precision).map_or(Stamp::Plain, Stamp::Scaled)),
        DataType::Other { data_type, decimal_digits, .. } => match data_type.0 {
            TIME_2 => Type::Time(digits(decimal_digits)),
            DATETIME_OFFSET => Type::DatetimeOffset(digits(decimal_digits)),
            GUID => Type::Guid,
            _ => return Column::holding(name, "another type", Holds::Foreign),
        },
        _ => Type::TEXT,
    });
    let padded = if let DataType::Char { length } | DataType::WChar { length } = reported { length } else { None };
    let declared = if let Holds::Only(kind) = holds { kind.to_string() } else { String::new() };
    Column { length: padded.map(usize::from), is_padded: padded.is_some(), ..Column::holding(name, &declared, holds) }
}

fn gather(cursor: &mut impl Cursor, out: &mut Gatherer) -> Tried<()> {
    let kinds = (1..=out.width() as u16).map(|at| Ok(column("", cursor.col_data_type(at)?).holds));
    let (kinds, mut bytes, mut wide): (Vec<Holds>, _, _) = (kinds.collect::<Tried<_>>()?, Vec::new(), Vec::new());
    while let Some(mut row) = cursor.next_row()? {
        for (at, number) in (0..kinds.len()).zip(1..) {
            match kinds[at] {
                Holds::Only(kind @ Type::Binary { .. }) => {
                    let is_there = row.get_binary(number, &mut bytes)?;
                    out.push(at, Fetched::Value(is_there.then_some(&bytes[..]).into(), kind));
                }
                // A driver's text of a float may have too few digits.
                Holds::Only(kind @ (Type::Float | Type::Single)) => {
                    let mut float = Nullable::<f64>::null();
                    row.get_data(number, &mut float)?;
                    out.push(at, Fetched::Value(float.into_opt().into(), kind));
                }
                _ if !row.get_wide_text(number, &mut wide)? => out.push(at, Fetched::NULL),
                _ => match String::from_utf16(&wide) {
                    Ok(text) if out.is_open(at) && text.bytes().all(|byte| b"0123456789-.".contains(&byte)) => {
                        out.push(at, Fetched::Digits(&text))
                    }
                    Ok(text) => out.push(at, Fetched::Value(text.into(), Type::TEXT)),
                    Err(_) => out.push(at, Fetched::Unreadable("text that is not Unicode")),
                },
            }
        }
        if !out.end_row()? {
            break;
        }
    }
    Ok(())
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
        Ok(self.counted(sql, values, out)?.unwrap_or(0))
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
            name: text(row.table.as_bytes()).unwrap_or_default(),
            is_at_hand: true,
        };
        self.connection.tables(&catalog, "%", "%", "TABLE,VIEW")?.map(|row| Ok(table(row?))).collect()
    }

    fn commit(&mut self) -> Tried<()> {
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
