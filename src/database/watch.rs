//! A log of a table's changes, which triggers fill.

use md5::{Digest, Md5};

use super::{Column, Dialect, Driver, Failure, TableName, Tried};

/// The first columns of [`Watch::query`]. The operation is `I`, `U` or `D`, or anything else for an entry that is none.
pub const ID: &str = "flumen_id";
pub const OPERATION: &str = "flumen_operation";
pub const TIME: &str = "flumen_time";
/// With the version of the log's format.
const PREFIX: &str = "flumen_log1_";
const SQLITE_TRIGGERS: [&str; 4] = ["before", "insert", "update", "delete"];

pub struct Watch {
    pub table: TableName,
    pub log: TableName,
    pub columns: Vec<Column>,
    pub key: Vec<String>,
    dialect: Dialect,
}

pub enum Health {
    Missing,
    Sound,
    /// What is wrong with it.
    Broken(&'static str),
}

impl Watch {
    /// Each `reader` has a log of its own.
    pub fn new(driver: &mut dyn Driver, table: &str, reader: &str) -> Tried<Self> {
        let (dialect, table) = (driver.dialect(), driver.existing_table(table)?);
        if !matches!(dialect, Dialect::Sqlite | Dialect::Postgres) {
            return Err(Failure::new(
                "Triggers work in SQLite and PostgreSQL. Here, wire a Read Database to this node, and set snapshot",
            ));
        }
        let (columns, key) = (driver.columns(&table)?, driver.primary_key(&table)?);
        if key.is_empty() {
            return Err(Failure::new(format!(
                "\"{}\" has no primary key, which triggers need. Compare with a snapshot instead",
                table.name
            )));
        }
        let digest = Md5::digest(format!("{reader}\n{}", table.name));
        let plain: String =
            table.name.chars().filter(|sign| sign.is_ascii_alphanumeric() || *sign == '_').take(30).collect();
        let name = format!(
            "{PREFIX}{}_{:08x}",
            plain.to_lowercase(),
            u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
        );
        Ok(Self { log: TableName { name, ..table.clone() }, table, columns, key, dialect })
    }

    fn names(&self) -> (String, String) {
        (self.table.sql(self.dialect), self.log.sql(self.dialect))
    }

    /// Changes with the name, type or place of any column.
    fn structure(&self) -> String {
        let columns: Vec<_> = self
            .columns
            .iter()
            .map(|column| (&column.name, format!("{:?}", column.kind().map(|kind| kind.to_string()))))
            .collect();
        Md5::digest(serde_json::json!([columns, self.key]).to_string())
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    pub fn health(&self, driver: &mut dyn Driver) -> Tried<Health> {
        if !driver.tables()?.iter().any(|table| (&table.schema, &table.name) == (&self.log.schema, &self.log.name)) {
            return Ok(Health::Missing);
        }
        let (table, log) = self.names();
        let (triggers, is_same) = if self.dialect == Dialect::Sqlite {
            let sql = "select 1 from sqlite_schema where type = 'trigger' and tbl_name = ? collate nocase and instr(name, ?) = 1";
            (
                driver.texts(sql, &[&self.table.name, &self.log.name])?.len() == SQLITE_TRIGGERS.len(),
                driver.columns(&self.log)?[3..] == self.columns,
            )
        } else {
            let sql = "select 1 from pg_trigger where tgrelid = to_regclass(?) and strpos(tgname::text, ?) = 1 and tgenabled in ('O', 'A')";
            let comment = driver.texts("select obj_description(to_regclass(?), 'pg_class')", &[&log])?.concat();
            (driver.texts(sql, &[&table, &self.log.name])?.len() == 2, comment == [self.structure()])
        };
        Ok(match (triggers, is_same) {
            (false, _) => Health::Broken("has lost its triggers, so changes may be missing"),
            (_, false) => Health::Broken("has other columns than when its log was made"),
            _ => Health::Sound,
        })
    }

    /// The triggers keep all writers out until the transaction ends, so the table can then be read whole.
    pub fn create(&self, driver: &mut dyn Driver) -> Tried<()> {
        let statements = if self.dialect == Dialect::Sqlite { self.for_sqlite() } else { self.for_postgres() };
        statements.iter().try_for_each(|sql| driver.execute(sql).map(drop))
    }

    fn of_row(&self, row: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        names
            .into_iter()
            .map(|name| format!("{row}.{}", self.dialect.quote(name.as_ref())))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn for_sqlite(&self) -> Vec<String> {
        let ((table, log), names) = (self.names(), || self.columns.iter().map(|column| column.name.as_str()));
        let columns: Vec<_> =
            self.columns.iter().map(|own| format!("{} {}", self.dialect.quote(&own.name), own.declared)).collect();
        let into = format!("insert into {log} ({OPERATION}, {TIME}, {})", self.dialect.quote_all(names()));
        let entry = |operation: &str, row| {
            format!("{into} select {operation}, strftime('%Y-%m-%d %H:%M:%f+00:00'), {}", self.of_row(row, names()))
        };
        let [old, new, own, last] =
            ["old", "new", "own", "last"].map(|row| format!("({})", self.of_row(row, &self.key)));
        // INSERT OR REPLACE fires no trigger for the row that it deletes. An entry "?" tells the insert that there was one.
        let replaced = format!(
            "exists (select 1 from {log} last where {ID} = (select max({ID}) from {log}) and {OPERATION} = '?' and {last} = {new})"
        );
        let bodies = [
            format!("before insert on {table} begin {} from {table} own where {own} = {new}; end", entry("'?'", "own")),
            format!("after insert on {table} begin {}; end", entry(&format!("iif({replaced}, 'U', 'I')"), "new")),
            format!(
                "after update on {table} begin {} where {old} is not {new}; {}; end",
                entry("'D'", "old"),
                entry(&format!("iif({old} is {new}, 'U', 'I')"), "new")
            ),
            format!("after delete on {table} begin {}; end", entry("'D'", "old")),
        ];
        let triggers = SQLITE_TRIGGERS
            .iter()
            .zip(bodies)
            .map(|(end, body)| format!("create trigger {}_{end} {body}", self.log.name));
        let own = format!("{ID} integer primary key autoincrement, {OPERATION} text, {TIME} datetime_offset");
        std::iter::once(format!("create table {log} ({own}, {})", columns.join(", "))).chain(triggers).collect()
    }

    /// A row is logged as its text, so that a change of the table's columns does not stop those who write to it.
    fn for_postgres(&self) -> Vec<String> {
        let ((table, log), name) = (self.names(), &self.log.name);
        let into = format!("insert into {log} ({OPERATION}, flumen_row)");
        let key = |row| {
            let parts = self.key.iter().map(|name| format!("to_jsonb({row}) -> {}", literal(name)));
            format!("jsonb_build_array({})", parts.collect::<Vec<_>>().join(", "))
        };
        let body = format!(
            "begin \
             if tg_op = 'TRUNCATE' then {into} select 'D', row(own.*)::text from {table} own; \
             elsif tg_op = 'INSERT' then {into} values ('I', new::text); \
             elsif tg_op = 'DELETE' then {into} values ('D', old::text); \
             elsif {} = {} then {into} values ('U', new::text); \
             else {into} values ('D', old::text), ('I', new::text); \
             end if; return null; end",
            key("old"),
            key("new")
        );
        let settings = "set search_path = pg_catalog, pg_temp set datestyle = 'ISO' set intervalstyle = 'iso_8601' set extra_float_digits = 3";
        vec![
            format!(
                "create table {log} ({ID} bigint generated always as identity primary key, {OPERATION} text, {TIME} timestamptz default clock_timestamp(), flumen_row text)"
            ),
            format!("comment on table {log} is '{}'", self.structure()),
            format!(
                "create function {log}() returns trigger language plpgsql security definer {settings} as {}",
                literal(&body)
            ),
            format!("revoke all on function {log}() from public"),
            format!(
                "create trigger {name}_rows after insert or update or delete on {table} for each row execute function {log}()"
            ),
            format!("create trigger {name}_truncate before truncate on {table} execute function {log}()"),
        ]
    }

    pub fn remove(&self, driver: &mut dyn Driver) -> Tried<()> {
        let (_, log) = self.names();
        let triggers = match self.dialect {
            Dialect::Sqlite => {
                SQLITE_TRIGGERS.map(|end| format!("drop trigger if exists {}_{end}", self.log.name)).to_vec()
            }
            _ => vec![format!("drop function if exists {log}() cascade")],
        };
        triggers
            .iter()
            .chain([&format!("drop table if exists {log}")])
            .try_for_each(|sql| driver.execute(sql).map(drop))
    }

    /// The entries in their order, with these columns of the table. Those that `filter` leaves out have no operation.
    pub fn query(&self, columns: &[&str], filter: &str) -> String {
        let ((table, log), alias) = (self.names(), self.dialect.quote(&self.table.name));
        let from = match self.dialect {
            Dialect::Sqlite => format!("{log} {alias}"),
            _ => format!("{log} flumen_log, unnest(array[flumen_row::{table}]) {alias}"),
        };
        let columns = self.dialect.quote_all(columns.iter().copied());
        format!(
            "select {ID}, case when (\n{filter}\n) then {OPERATION} end as {OPERATION}, {TIME}, {columns} from {from} order by {ID}"
        )
    }

    /// Deletes exactly these entries, since in PostgreSQL a lower number can still commit.
    pub fn clear(&self, driver: &mut dyn Driver, ranges: &[[i64; 2]]) -> Tried<()> {
        for [first, last] in ranges {
            let sql = format!("delete from {} where {ID} between {first} and {last}", self.names().1);
            if driver.execute(&sql)? != (last - first + 1) as u64 {
                return Err(Failure::new(
                    "Another run or node has taken the same changes. Give each reader its own watch",
                ));
            }
        }
        Ok(())
    }
}

/// For the body of a function, in which nothing can be bound.
fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}
