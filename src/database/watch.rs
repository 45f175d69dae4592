//! A log of a table's changes, which triggers fill.

use md5::{Digest, Md5};

use super::{Column, Dialect, Driver, Failure, Holds, TableName, Tried};

/// The first columns of [`Watch::query`]. The operation is `I`, `U` or `D`, or anything else for an entry that is none.
pub const ID: &str = "flumen_id";
pub const OPERATION: &str = "flumen_operation";
pub const TIME: &str = "flumen_time";
/// With the version of the log's format.
const PREFIX: &str = "flumen_log1_";
const SQLITE_TRIGGERS: [&str; 5] = ["before_insert", "before_update", "insert", "update", "delete"];
/// The operation of an entry that stays until the first load has reached all its targets.
const FIRST_LOAD: &str = "!";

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
    /// No run has delivered the first load yet.
    Fresh,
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
        let unfit = "select 1 from pg_class c where oid = to_regclass(?) and (relkind = 'p' or exists (select from pg_inherits where inhparent = c.oid) \
                     or exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and condeferrable))";
        if dialect == Dialect::Postgres && !driver.texts(unfit, &[&table.sql(dialect)])?.is_empty() {
            return Err(Failure::new(
                "Triggers would miss or muddle changes of a table with partitions, children or a deferrable key. Compare with a snapshot instead",
            ));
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
                driver
                    .columns(&self.log)?
                    .iter()
                    .skip(3)
                    .map(|own| (&own.name, own.holds))
                    .eq(self.columns.iter().map(|own| (&own.name, own.holds))),
            )
        } else {
            let sql = "select 1 from pg_trigger where tgrelid = to_regclass(?) and strpos(tgname::text, ?) = 1 and tgenabled in ('O', 'A')";
            let comment = driver.texts("select obj_description(to_regclass(?), 'pg_class')", &[&log])?.concat();
            (driver.texts(sql, &[&table, &self.log.name])?.len() == 2, comment == [self.structure()])
        };
        Ok(match (triggers, is_same) {
            (false, _) => Health::Broken("has lost its triggers, so changes may be missing"),
            (_, false) => Health::Broken("has other columns than when its log was made"),
            _ if driver.texts(&format!("select 1 from {log} where {OPERATION} = '{FIRST_LOAD}'"), &[])?.is_empty() => {
                Health::Sound
            }
            _ => Health::Fresh,
        })
    }

    /// The first load is then owed. The triggers keep all writers out until the transaction ends.
    pub fn create(&self, driver: &mut dyn Driver) -> Tried<()> {
        let mut statements = if self.dialect == Dialect::Sqlite { self.for_sqlite() } else { self.for_postgres() };
        statements.push(format!("insert into {} ({OPERATION}) values ('{FIRST_LOAD}')", self.names().1));
        statements.iter().try_for_each(|sql| driver.execute(sql).map(drop))
    }

    /// Keeps all writers out, so that the table can be read whole. Gives the last entry that this makes needless.
    pub fn begin_first_load(&self, driver: &mut dyn Driver) -> Tried<i64> {
        let (table, log) = self.names();
        if self.dialect == Dialect::Postgres {
            driver.execute(&format!("lock table {table} in share row exclusive mode"))?;
        }
        Ok(driver.texts(&format!("select max({ID}) from {log}"), &[])?.concat().concat().parse().unwrap_or(0))
    }

    pub fn end_first_load(&self, driver: &mut dyn Driver, last: i64) -> Tried<()> {
        driver.execute(&format!("delete from {} where {ID} <= {last}", self.names().1)).map(drop)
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
        // Outside a strict table, "any" would make numbers of some texts.
        let column = |own: &Column| {
            format!(
                "{} {}",
                self.dialect.quote(&own.name),
                if own.holds == Holds::Anything { "" } else { &own.declared }
            )
        };
        let columns: Vec<_> = self.columns.iter().map(column).collect();
        let into = format!("insert into {log} ({OPERATION}, {TIME}, {})", self.dialect.quote_all(names()));
        let entry = |operation: &str, row| {
            format!("{into} select {operation}, strftime('%Y-%m-%d %H:%M:%f+00:00'), {}", self.of_row(row, names()))
        };
        let [new, own] = ["new", "own"].map(|row| format!("({})", self.of_row(row, &self.key)));
        let is_same = |row: &str| {
            let each =
                self.key.iter().map(|name| format!("{row}.{0} is new.{0} collate binary", self.dialect.quote(name)));
            each.collect::<Vec<_>>().join(" and ")
        };
        // REPLACE fires no trigger for the row that it deletes. An entry "?" tells the change after it that there was one.
        let noted = format!("{} from {table} own where {own} = {new}", entry("'?'", "own"));
        let arrival = |back: u8| {
            let last = format!("select 1 from {log} last where {ID} = (select max({ID}) from {log}) - {back}");
            format!("iif(exists ({last} and {OPERATION} = '?' and {}), 'U', 'I')", is_same("last"))
        };
        let stays = is_same("old");
        let bodies = [
            format!("before insert on {table} begin {noted}; end"),
            format!("before update on {table} when not ({stays}) begin {noted}; end"),
            format!("after insert on {table} begin {}; end", entry(&arrival(0), "new")),
            format!(
                "after update on {table} begin {} where not ({stays}); {}; end",
                entry("'D'", "old"),
                entry(&format!("iif({stays}, 'U', {})", arrival(1)), "new")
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
                    "Another run has taken the same changes. Run again, or if two nodes read this log, give each its own watch",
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
