//! PostgreSQL, by its own protocol.

mod tls;
mod wire;

pub(super) use wire::with_modifier;

pub use tls::chosen as chosen_tls;

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::FuturesOrdered;
use futures_util::{SinkExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio_postgres::types::Type as PgType;
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::{OTHER_MARKS, STOPPED};
use super::{Access, Address, Cause, Column, Described, Dialect, Driver, Failure, Gatherer, Server, Tried, Value, sql};
use super::{Given, TableName, changes};
use crate::flow::Space;
use crate::values::format::Cells;

const CONNECT_WAIT: Duration = Duration::from_secs(15);
const STOP_POLL: Duration = Duration::from_millis(50);
/// Small enough that the server works on one piece while the next is made.
const COPY_PIECE: usize = 64 << 10;
const PIPELINED: usize = 512;
const MOST_PREPARED: usize = 256;

pub struct Postgres {
    client: Client,
    runtime: Runtime,
    tls: MakeRustlsConnect,
    space: Space,
    beginning: String,
    prepared: HashMap<(String, Vec<PgType>), Statement>,
    /// For each table, whether `COPY` does to it what `INSERT` would.
    copyable: HashMap<String, bool>,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error() else {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |own| own.source());
            let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            return Self { cause: Cause::Silence, message };
        };
        let parts = [Some(said.message()), said.detail(), said.hint()].into_iter().flatten();
        let parts: Vec<&str> = parts.map(|part| part.trim_end_matches('.')).collect();
        Self::with_state(said.code().code(), format!("PostgreSQL says: {}", parts.join(". ")))
    }
}

/// What starts each transaction, through either driver.
pub(super) fn settings(access: Access, address: &Address) -> Vec<String> {
    let only_reads =
        (access == Access::Read).then(|| "set transaction isolation level repeatable read, read only".to_owned());
    // Otherwise the scan of a large table may start in its middle.
    let own = ["set local synchronize_seqscans = off", "set local extra_float_digits = 3"].map(str::to_owned);
    let timeout =
        address.timeout.map(|most| format!("set local statement_timeout = {}", most.as_millis().min(i32::MAX as u128)));
    let timeout = timeout.or(address.may_block_itself.then(|| "set local lock_timeout = '60s'".to_owned()));
    // Otherwise the statement of a run that was killed goes on, and keeps its locks. Not every server has this setting.
    let watchful = "select set_config(name, '1000', true) from pg_settings \
                    where name = 'client_connection_check_interval' and version() like '%linux%'";
    only_reads.into_iter().chain(own).chain(timeout).chain([watchful.to_owned()]).collect()
}

/// `None` for text, which takes whatever type its place needs.
#[cfg(any(feature = "odbc", windows))]
pub(super) fn type_of((cells, row): Value) -> Option<PgType> {
    Some(wire::type_for(cells, &[row])).filter(|kind| *kind != PgType::UNKNOWN)
}

impl Postgres {
    pub fn open(
        server: &Server,
        address: &Address,
        password: Option<&str>,
        access: Access,
        space: &Space,
    ) -> Tried<Self> {
        let (mode, tls) = tls::connector(server)?;
        let mut config = Config::new();
        config.host(&server.host).port(server.port).dbname(&server.database).ssl_mode(mode).application_name("flumen");
        config.keepalives_idle(Duration::from_secs(60));
        address.user.iter().for_each(|user| _ = config.user(user));
        password.into_iter().for_each(|password| _ = config.password(password));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::new(error.to_string()))?;
        let connected =
            runtime.block_on(async { tokio::time::timeout(CONNECT_WAIT, config.connect(tls.clone())).await });
        let place = format!("{}, port {}", server.host, server.port);
        let (client, connection) =
            connected.map_err(|_| Failure::new(format!("{place} does not answer")))?.map_err(|error| {
                let Failure { message, .. } = error.into();
                Failure::new(match () {
                    _ if message.contains("password missing") => {
                        "the server wants a password. Put it in an environment variable, and name that in password_env"
                            .to_owned()
                    }
                    _ if message.contains("TLS") => format!("{place}: {message}. See the connection's tls and ca_file"),
                    _ => format!("{place}: {message}"),
                })
            })?;
        runtime.spawn(connection);
        let beginning = format!("begin; {}", settings(access, address).join("; "));
        Ok(Self {
            client,
            runtime,
            tls,
            space: space.clone(),
            beginning,
            prepared: HashMap::new(),
            copyable: HashMap::new(),
        })
    }

    /// A stop cancels the statement, so that the server lets go of its locks.
    fn wait<T>(&self, work: impl Future<Output = Tried<T>>) -> Tried<T> {
        self.runtime.block_on(async {
            let mut work = pin!(work);
            while !self.space.is_stopped() {
                if let Ok(done) = tokio::time::timeout(STOP_POLL, &mut work).await {
                    return done;
                }
            }
            let token = self.client.cancel_token();
            drop(tokio::time::timeout(Duration::from_secs(1), token.cancel_query(self.tls.clone())).await);
            Err(Failure::new(STOPPED))
        })
    }

    /// One without values is not kept, since it is seldom run twice and its tables may change.
    fn prepare(&mut self, sql: &str, types: Vec<PgType>) -> Tried<Statement> {
        let key = (sql.to_owned(), types);
        if let Some(known) = self.prepared.get(&key) {
            return Ok(known.clone());
        }
        // The user's own $1 come first.
        let first = 1 + key.1.len().saturating_sub(sql::count_marks(sql, Dialect::Postgres));
        let text = sql::with_marks(sql, |at| format!("${}", first + at));
        let statement = self.wait(async { Ok(self.client.prepare_typed(&text, &key.1).await?) })?;
        if statement.params().len() != key.1.len() {
            return Err(Failure::new(OTHER_MARKS));
        }
        if self.prepared.len() >= MOST_PREPARED {
            self.prepared.clear();
        }
        self.prepared.extend((!key.1.is_empty()).then(|| (key, statement.clone())));
        Ok(statement)
    }

    /// `COPY` refuses views and row security, passes rules by, and reads money as the server's locale spells it.
    fn can_copy(&mut self, table: &str) -> Tried<bool> {
        if !self.copyable.contains_key(table) {
            let sql = "select 1 from pg_class c where oid = to_regclass($1) and relkind in ('r', 'p') and not relrowsecurity and not relhasrules \
                       and not exists (select from pg_attribute where attrelid = c.oid and atttypid = 'money'::regtype)";
            let found = self.wait(async { Ok(self.client.query(sql, &[&table]).await?) })?;
            self.copyable.insert(table.to_owned(), !found.is_empty());
        }
        Ok(self.copyable[table])
    }

    fn prepare_for(&mut self, sql: &str, values: &[Value]) -> Tried<Statement> {
        self.prepare(sql, values.iter().map(|(cells, row)| wire::type_for(cells, &[*row])).collect())
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn describe(&mut self, sql: &str, values: &[Value]) -> Tried<Described> {
        self.prepared.clear();
        self.copyable.clear();
        let statement = self.prepare_for(sql, values)?;
        let column =
            |own: &tokio_postgres::Column| Column::declared(own.name(), &wire::declared(own), Dialect::Postgres);
        let own = statement.columns();
        Ok(Described::casting(sql, own.iter().map(column).collect(), |at| !wire::can_read(own[at].type_())))
    }

    fn run(&mut self, sql: &str, values: &[Value], mut out: Option<&mut Gatherer>) -> Tried<u64> {
        if values.is_empty() && out.is_none() && sql.ends_with("savepoint flumen") {
            return self.wait(async { Ok(self.client.batch_execute(sql).await.map(|()| 0)?) });
        }
        let (statement, mut buffer) = (self.prepare_for(sql, values)?, String::new());
        self.wait(async {
            let mut rows = pin!(self.client.query_raw(&statement, values.iter().copied().map(wire::Text)).await?);
            let mut wants_more = true;
            while let Some(row) = rows.try_next().await? {
                let Some(out) = out.as_mut().filter(|_| wants_more) else { continue };
                for at in 0..out.width() {
                    let raw: Option<wire::Raw> = row.try_get(at)?;
                    out.push(at, wire::read(row.columns()[at].type_(), raw, &mut buffer));
                }
                wants_more = out.end_row()?;
            }
            Ok(rows.rows_affected().unwrap_or(0))
        })
    }

    fn run_each(&mut self, sql: &str, columns: &[&Cells], rows: &[usize]) -> Tried<Vec<u64>> {
        let statement = self.prepare(sql, columns.iter().map(|cells| wire::type_for(cells, rows)).collect())?;
        let one = |row: &usize| {
            self.client
                .execute_raw(&statement, columns.iter().map(|cells| wire::Text((cells, *row))).collect::<Vec<_>>())
        };
        self.wait(async {
            let mut counts = Vec::new();
            // Each is sent when it is first polled, and that happens in order.
            for piece in rows.chunks(PIPELINED) {
                counts.extend(piece.iter().map(one).collect::<FuturesOrdered<_>>().try_collect::<Vec<_>>().await?);
            }
            Ok(counts)
        })
    }

    fn insert(&mut self, table: &TableName, given: &[Given], rows: &[usize]) -> Tried<u64> {
        let (name, columns) = (table.sql(Dialect::Postgres), &changes::cells(given));
        if !self.can_copy(&name)? {
            return Ok(self
                .run_each(&changes::insert_sql(Dialect::Postgres, table, given, 1), columns, rows)?
                .iter()
                .sum());
        }
        let into = format!("{name} ({})", Dialect::Postgres.quote_all(given.iter().map(|(name, _)| *name)));
        self.wait(async {
            let mut sink = pin!(self.client.copy_in(&format!("copy {into} from stdin")).await?);
            let mut piece = String::new();
            for row in rows {
                wire::copy_line(columns, *row, &mut piece);
                if piece.len() >= COPY_PIECE {
                    sink.send(Bytes::from(std::mem::replace(&mut piece, String::with_capacity(COPY_PIECE * 2))))
                        .await?;
                    tokio::task::yield_now().await;
                }
            }
            sink.send(Bytes::from(piece)).await?;
            Ok(sink.finish().await?)
        })
    }

    fn works_in_bulk(&self) -> bool {
        true
    }

    fn commit(&mut self) -> Tried<()> {
        // In a transaction that has failed, COMMIT alone would roll back and report success.
        Ok(self.runtime.block_on(self.client.batch_execute("select 1; commit"))?)
    }

    fn begin(&mut self) -> Tried<()> {
        self.wait(async { Ok(self.client.batch_execute(&self.beginning).await?) })
    }
}
