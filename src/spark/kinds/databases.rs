//! Tables of PostgreSQL and SQLite, through JDBC.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::sources::{column_list, previewed, refuse_after_target, typed};
use crate::database::sql::{self, Part};
use crate::database::{Address, Dialect, Place, Server, TableName, Tls, chosen_tls};
use crate::diagnostic::Diagnostic;
use crate::nodes::{ERRORS, MAIN};
use crate::spark::expression::Value;
use crate::spark::node::{Columns, Node, Outlet};
use crate::spark::script::call;
use crate::spark::select::{ROW, aliased};
use crate::spark::spelling::{python, python_list, python_sql, python_tuple};
use crate::spark::{Translated, cannot};
use crate::values::{Field, Type};

fn url(server: &Server) -> String {
    let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string().replace("%5F", "_");
    let tls = match (chosen_tls(server), &server.ca_file) {
        (Tls::Off, _) => "disable".to_owned(),
        (Tls::Encrypt, _) => "require".to_owned(),
        (Tls::Verify, Some(file)) => {
            format!("verify-full&sslrootcert={}", encoded(&crate::paths::real(file).to_string_lossy()))
        }
        (Tls::Verify, None) => "verify-full&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory".to_owned(),
    };
    let host = if server.host.contains(':') { format!("[{}]", server.host) } else { server.host.clone() };
    format!("jdbc:postgresql://{host}:{}/{}?sslmode={tls}", server.port, encoded(&server.database))
}

/// The job's variable for the node's database, and its dialect.
fn database(node: &mut Node) -> Translated<(String, Dialect)> {
    let (plan, name) = (node.export.plan, node.settings.text("connection"));
    let refusal = |what: &str| node.settings.refusal("connection", what);
    let connection = plan.connections.get(name).ok_or_else(|| refusal("a connection that is not there"))?;
    let computed = connection.settings.get("expressions").and_then(|own| own.as_object()).into_iter().flatten();
    if computed.filter_map(|(_, text)| text.as_str()).any(|text| node.varies(text)) {
        return Err(refusal("a connection that follows parameters. The job has --jdbc for that"));
    }
    let Address { place, user, password_env, .. } = &connection.address;
    let (address, dialect) = match place {
        _ if node.level.scope.is_ssis() => {
            return Err(refusal("databases in the SSIS dialect, whose SQL is translated"));
        }
        Place::Sqlite(file) => {
            (file.strip_prefix(&plan.folder).unwrap_or(file).to_string_lossy().into_owned(), Dialect::Sqlite)
        }
        Place::Postgres(server) if server.host.starts_with('/') => return Err(refusal("a connection by a socket")),
        Place::Postgres(server) => (url(server), Dialect::Postgres),
        Place::Odbc(_) => return Err(refusal("an ODBC connection")),
    };
    let login = [("user", user), ("password_env", password_env)]
        .map(|(name, own)| Some(format!("{name}={}", python(own.as_ref()?))));
    let definition = call("Database", [python(name), python(&address)].into_iter().chain(login.into_iter().flatten()));
    let variable = format!("database_{}", plan.connections.get_index_of(name).unwrap_or_default() + 1);
    node.export.script.databases.insert(format!("{variable} = {definition}"));
    Ok((variable, dialect))
}

/// As it is spelt, and then in small letters, which is how PostgreSQL stores a name that had no quotes.
fn table(node: &Node, dialect: Dialect) -> String {
    let spellings = [node.settings.text("table").to_owned(), node.settings.text("table").to_lowercase()];
    let mut names = spellings.map(|own| TableName::parse(&own, dialect).sql(dialect)).to_vec();
    names.dedup();
    python_tuple(names.iter().map(String::as_str))
}

pub fn read(node: &mut Node) -> Translated<()> {
    refuse_after_target(node)?;
    let ((variable, dialect), settings) = (database(node)?, node.settings.clone());
    if node.is_wired(ERRORS) {
        return Err(cannot("the output errors of a database source"));
    }
    let schema = previewed(node, Some(10_000))?.table.schema;
    let query = settings.maybe("query").map(|query| sql::one_statement(query, dialect)).transpose();
    let query =
        query.map_err(|why| Diagnostic::error(why).at("query"))?.map(|query| format!("(\n{query}\n) flumen_rows"));
    let mut pieces =
        Vec::from_iter(query.is_none().then(|| format!("{variable}.table(job, {})", table(node, dialect))));
    let text = query.unwrap_or_default()
        + &*settings.maybe("where").map(|own| format!(" WHERE (\n{own}\n)")).unwrap_or_default();
    let mut values = settings.texts("parameters").into_iter();
    for part in sql::template(&text, dialect, |_| false) {
        pieces.push(match part {
            Part::Sql(own) | Part::Name(own) => python(if own == "??" { "?" } else { &own }),
            Part::Value(_) => {
                let (value, kind) = node
                    .value_of(values.next().unwrap_or_default(), Type::Empty)
                    .map_err(|own| own.at("parameters"))?;
                format!("{variable}.literal({value}, {})", python(type_of_value(kind)))
            }
        });
    }
    pieces.retain(|piece| piece != "\"\"");
    node.call("read_database", [variable, pieces.join("\n+ "), column_list(&schema)?]);
    node.give(MAIN, node.view.clone(), schema)
}

fn type_of_value(kind: Type) -> &'static str {
    match kind {
        Type::Boolean => "boolean",
        Type::Integer(_) => "bigint",
        Type::Decimal(_) => "numeric",
        Type::Float => "float8",
        Type::Date => "date",
        Type::Time(_) => "time",
        Type::Datetime(_) => "timestamp",
        _ => "text",
    }
}

pub fn write(node: &mut Node) -> Translated<()> {
    let ((variable, dialect), settings, input) = (database(node)?, node.settings.clone(), node.input("input")?);
    let mode = settings.text("mode");
    if !["append", "create", "replace"].contains(&mode) {
        return Err(settings.refusal("mode", format!("the mode {mode}")));
    }
    let mapped =
        settings.records("columns").into_iter().map(|own| Ok((own.column("column", &input.schema)?, own.text("to"))));
    let mut mapped = mapped.collect::<Translated<Vec<_>>>()?;
    if mapped.is_empty() {
        mapped.extend(input.schema.fields().map(|field| (field, &*field.name)));
    }
    let (mut translator, mut items, mut columns) = (node.translator(&input), Vec::new(), Vec::new());
    for (at, (field, name)) in mapped.into_iter().enumerate() {
        let value = Value::of_column(field);
        let shown = match field.kind {
            Type::Boolean => format!("string(int({}))", value.sql),
            _ => translator.shown(&value),
        };
        items.push(aliased(&shown, &format!("_value_{}", at + 1)));
        columns.push(python_tuple([
            name,
            &dialect.column_for(&Field::new(name, field.kind), false).declared,
            &typed(field)?,
        ]));
    }
    items.push(ROW.to_owned());
    let sql = python_sql(&translator.select.finish(&items, ""));
    node.call("write_database", [sql, variable, table(node, dialect), python(mode), python_list(columns)]);
    if !node.is_wired(MAIN) && !node.is_wired(ERRORS) {
        return Ok(());
    }
    node.finish(
        node.translator(&input),
        Columns::of(&input.schema),
        vec![Outlet::new(MAIN, Columns::of(&input.schema))],
    )
}
