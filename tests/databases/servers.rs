//! What only a server has: a login, TLS, schemas, its own types, and other users.

use std::io::Write;
use std::process::Stdio;

use super::*;

on_servers!(
    no_message_or_report_holds_the_password,
    tables_are_found_in_schemas,
    the_servers_own_types_travel_as_text,
    a_preview_cannot_write_through_a_function,
    a_procedure_gives_back_its_outputs,
    a_change_that_commits_late_is_not_lost,
    comments_name_the_columns_of_changes,
    many_rows_ask_as_often_as_their_cache_says,
    views_row_security_and_identities_take_rows,
    money_is_a_number,
    a_table_that_triggers_cannot_follow_is_refused,
);

fn no_message_or_report_holds_the_password(base: &Base) {
    base.package(&[on_db("it", "read_database", "query = 'select 1 as n'")]);
    let said = |password: Option<&str>| {
        let mut command = base.command(&["run", PACKAGE, "--report", "report.json"]);
        let output = command.env_remove("PGPASSWORD").envs(password.map(|own| ("PGPASSWORD", own))).output();
        String::from_utf8(output.unwrap().stderr).unwrap() + &*base.read("report.json")
    };
    assert_mentions(&said(None), &["The password of \"db\" is missing. Set the environment variable PGPASSWORD."]);
    // The server's refusal quotes the user's name.
    for wrong in ["wr0ng;}{=x", "loader"] {
        let said = said(Some(wrong));
        assert_mentions(&said, &["Cannot connect to \"db\"", "password authentication failed"]);
        assert!(!said.contains(wrong), "{said}");
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn tls_is_verified_when_it_is_asked_for() {
    let base = Base::new(Via::Postgres);
    let query = on_db("it", "read_database", "query = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()'");
    let with = |settings: &str| base.package(&[settings.replace("; ", "\n") + "\n", query.clone()]);
    let authority = format!("ca_file = '{}/ca.pem'", variable("FLUMEN_SERVER"));
    assert_eq!(with(&authority).rows("it"), "ssl\ntrue");
    assert_eq!(with("tls = 'encrypt'").rows("it"), "ssl\ntrue");
    assert_eq!(with("tls = 'off'").rows("it"), "ssl\nfalse");
    assert_mentions(&with("tls = 'verify'").failure(), &["UnknownIssuer", "ca_file"]);
    assert_mentions(&with(&format!("{authority}; host = '127.0.0.1'")).failure(), &["not valid for name"]);
    assert_eq!(with(&format!("host = '{}'", variable("FLUMEN_SERVER"))).rows("it"), "ssl\nfalse");
}

#[cfg(feature = "odbc")]
#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_dsn_names_the_server() {
    let base = Base::new(Via::Odbc);
    base.write(
        "odbc.ini",
        format!(
            "[shop]\nDriver=PostgreSQL Unicode\nServername=localhost\nPort={}\nDatabase={}\n",
            variable("PGPORT"),
            base.name
        ),
    );
    let connection = "kind = 'odbc'\ndsn = 'shop'\nuser = 'loader'\npassword_env = 'PGPASSWORD'\n";
    base.write(
        PACKAGE,
        format!(
            "format = 1\n[connections.db]\n{connection}{}",
            on_db("it", "execute_sql", "statement = 'create table made (n integer)'")
        ),
    );
    assert!(base.command(&["run", PACKAGE]).env("ODBCINI", base.path("odbc.ini")).output().unwrap().status.success());
    assert!(base.has_table("made"));
}

fn tables_are_found_in_schemas(base: &Base) {
    base.execute("create schema sales; create table sales.t (n integer); create table t (n integer); create table \"a.b\" (n integer)");
    for (n, table) in ["sales.t", "t", "\"a.b\"", "sales.new"].iter().enumerate() {
        base.feeding(&format!("n\n{n}"), "write_database", &format!("table = '{table}'")).run();
    }
    assert_eq!(base.ask("select * from sales.t, public.t u, \"a.b\", sales.new"), "0,1,2,3");
}

fn the_servers_own_types_travel_as_text(base: &Base) {
    base.execute(
        "create type mood as enum ('ok'); create domain small as numeric(4,1); \
         create table t (a integer[], b interval, c mood, d jsonb, e uuid, f numeric, g small, h inet, i real, j numeric(60,0)); create table u (like t); \
         insert into t values ('{1,2}', '1 day', 'ok', '{\"a\": 1}', gen_random_uuid(), 1.25, 2.5, '10.0.0.1/8', 0.1, 1e50), (null, null, null, null, null, 1000, null, null, null, 1)",
    );
    base.package(&[
        on_db("it", "read_database", "table = 't'"),
        on_db("copy", "write_database", "input = 'it'; table = 'u'"),
    ])
    .run();
    assert_eq!(base.types("it"), "text text text text text decimal(38,2) decimal(4,1) text DT_R4 text");
    assert_eq!(base.ask("select * from u"), base.ask("select * from t"));
    for unreadable in ["'infinity'::date", "'NaN'::numeric(5,2)", "'10000-01-01'::timestamp"] {
        assert_mentions(
            &base.package(&[on_db("it", "read_database", &format!("query = \"select {unreadable} as v\""))]).failure(),
            &["Row 1, column \"v\""],
        );
    }
}

fn a_preview_cannot_write_through_a_function(base: &Base) {
    base.execute("create table t (n integer); create sequence s; create function f() returns integer language sql as 'insert into t values (1) returning n'");
    for call in ["f()", "nextval('s')"] {
        assert_mentions(
            &base.package(&[on_db("it", "read_database", &format!("query = \"select {call}\""))]).said("it"),
            &["only read"],
        );
    }
    assert_mentions(
        &base.feeding("n\n1", "sql_command", "statement = 'select f() + ?n? as v'").said("it"),
        &["this is not tried"],
    );
    assert_eq!(base.rows("it"), "n,v\n1,");
    assert_eq!(base.ask("select (select count(*) from t), nextval('s')"), "0,1");
}

fn a_procedure_gives_back_its_outputs(base: &Base) {
    base.execute("create procedure twice(n integer, inout result integer) language plpgsql as 'begin if n < 0 then raise exception ''too small''; end if; result = 2 * n; end'");
    let [rows, errors] = base
        .feeding("n\n2\n-1", "sql_command", "statement = 'call twice(?n?, null)'; on_error = 'redirect'")
        .run_for(["it", "it.errors"]);
    assert_eq!(rows, "n,result | 2,4");
    assert_mentions(&errors, &["-1,12,", "too small"]);
}

fn a_change_that_commits_late_is_not_lost(base: &Base) {
    base.execute("create table t (id integer primary key)")
        .package(&[
            on_db("cdc", "table_cdc", "table = 't'; log = 'create'"),
            node("it", "select", "input = 'cdc'; keep = ['id']"),
        ])
        .run();
    let mut slow = psql(&base.name).stdin(Stdio::piped()).spawn().unwrap();
    let mut session = slow.stdin.take().unwrap();
    writeln!(session, "begin; insert into t values (1);").unwrap();
    eventually(|| {
        base.ask("select count(*) from pg_stat_activity where datname = current_database() and backend_xid is not null and state like 'idle in%'") == "1"
    });
    assert_eq!(base.execute("insert into t values (2)").run_for(["it"]), ["id | 2"]);
    writeln!(session, "commit;").unwrap();
    drop(session);
    slow.wait().unwrap();
    assert_eq!(base.run_for(["it"]), ["id | 1"]);
}

fn comments_name_the_columns_of_changes(base: &Base) {
    base.execute("create table t (id integer primary key, qty integer); comment on column t.qty is 'Amount'");
    for (style, names) in [("code_and_text", "id_id,qty_Amount,"), ("text_and_code", "id_id,Amount_qty,")] {
        assert!(
            base.package(&[on_db(
                "it",
                "table_cdc",
                &format!("table = 't'; log = 'create'; column_names = '{style}'")
            )])
            .rows("it")
            .starts_with(names)
        );
    }
}

fn many_rows_ask_as_often_as_their_cache_says(base: &Base) {
    base.execute(
        "create sequence asked; create view r as select k, nextval('asked') > 0 as v from generate_series(0, 9) k",
    );
    let asked = |caching: &str| {
        base.execute("select setval('asked', 1)").package(&[
            node("n", "number_range", "from = 1; to = 100000; name = 'n'"),
            node("rows", "derived_column", "input = 'n'; columns = [{ name = 'k', expression = 'n % 2' }]"),
            on_db(
                "it",
                "lookup",
                &format!("input = 'rows'; table = 'r'; on = ['k']; no_match = 'error'; caching = {caching}"),
            ),
            // Without a writer, the transaction could not count.
            on_db("writer", "execute_sql", "statement = 'drop table if exists none'"),
        ]);
        base.run();
        base.ask("select last_value from asked").parse::<u32>().unwrap()
    };
    let [full, partial, cramped, none] = ["'full'", "'partial'", "'partial'; cache_size = 0", "'none'"].map(asked);
    assert!(full == 11 && partial < none && cramped == none, "{full} {partial} {cramped} {none}");
}

fn views_row_security_and_identities_take_rows(base: &Base) {
    base.execute("create table t (id integer generated always as identity primary key, n integer); create view v as select * from t");
    base.feeding("id,n\n1,1\n2,2", "write_database", "table = 'v'").run();
    base.execute("alter table t enable row level security").feeding("id,n\n7,7", "write_database", "table = 't'").run();
    assert_eq!(base.execute("insert into t (n) values (0)").ask("select id from t order by id"), "1 | 2 | 7 | 8");
}

fn money_is_a_number(base: &Base) {
    base.execute("create table t (v money)").feeding("v\n1234.56", "write_database", "table = 't'").run();
    assert_eq!(base.package(&[on_db("it", "read_database", "table = 't'")]).rows("it"), "v\n1234.56");
}

fn a_table_that_triggers_cannot_follow_is_refused(base: &Base) {
    base.execute("create table a (id integer primary key) partition by range (id); create table b (id integer primary key deferrable)");
    for table in ["a", "b"] {
        assert_mentions(
            &base.package(&[on_db("it", "table_cdc", &format!("table = '{table}'; log = 'create'"))]).failure(),
            &["Compare with a snapshot"],
        );
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgresqls_own_operator_and_placeholders_work() {
    let base = Base::new(Via::Postgres);
    let rows = |settings: &str| base.package(&[on_db("it", "read_database", settings)]).run_for(["it"])[0].clone();
    assert_eq!(rows(r#"query = "select '[1]'::jsonb ??| array['a'] as has""#), "has | false");
    let numbered = "query = 'select n from generate_series(1, $1) n'; mark = 'n'; parameters = ";
    assert_eq!([rows(&format!("{numbered}['2']")), rows(&format!("{numbered}['3']"))], ["n | 1 | 2", "n | 3"]);
}
