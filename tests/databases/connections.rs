//! Connections in the package file, and what may reach a database.

use flumen::engine::{Control, Session};

use super::*;

fn reading(connection: &str) -> Folder {
    Folder::with(&[
        format!("[connections.db]\n{}\n", connection.replace("; ", "\n")),
        on_db("it", "read_database", "table = 't'"),
    ])
}

#[test]
fn what_is_wrong_with_a_connection_is_found_without_it() {
    for (settings, words) in [
        ("", "Name the database's file"),
        ("kind = 'postgres'", "Did you mean \"postgresql\"?"),
        ("kind = 'postgresql'; database = 'a'; port = 70000", "at most 65535"),
        ("kind = 'postgresql'; databse = 'a'", "Did you mean \"database\"?"),
        ("path = 'a.db'; host = 'h'", "no effect unless kind is \"postgresql\""),
        (
            "kind = 'postgresql'; database = 'a'; password_env = 'FLUMEN_NO_SUCH'",
            "Set the environment variable FLUMEN_NO_SUCH",
        ),
    ] {
        assert_mentions(&reading(settings).problems(), &[words, "test.flumen:"]);
    }
    assert_mentions(
        &Folder::with(&[on_db("it", "read_database", "table = 't'")]).problems(),
        &["There is no connection \"db\""],
    );
}

#[test]
fn a_password_in_the_package_is_refused_and_not_repeated() {
    for settings in [
        "kind = 'postgresql'; database = 'a'; password = 'hunter2'",
        "kind = 'odbc'; connection_string = 'DSN=a;Pwd = hunter2'",
        "kind = 'postgresql'; database = 'a'; host = 'postgres://me:hunter2@localhost'",
        "kind = 'postgresql'; database = 'a'; password_env = 'hunter2!'",
    ] {
        let said = reading(settings).flumen(&["run", PACKAGE]);
        assert!(
            said.code == 1 && said.err.contains("In the connection") && !said.err.contains("hunter2"),
            "{}",
            said.err
        );
    }
}

#[test]
fn nothing_is_reached_by_a_check_or_without_trust() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let folder = reading(&format!(
        "kind = 'postgresql'; host = '127.0.0.1'; database = 'a'; port = {}",
        server.local_addr().unwrap().port()
    ));
    assert_mentions(&folder.flumen(&["check", PACKAGE]).err, &["Databases were not looked at", "no problems"]);
    assert_mentions(
        &folder.preview_in(&Session::default(), "it", None, &Control::default()).unwrap_err(),
        &["once you trust"],
    );
    assert!(server.accept().is_err());
}

#[test]
fn only_a_run_that_succeeds_makes_the_file() {
    let load = |more: String| {
        let connection =
            "[parameters]\nfile = 'a'\n[connections.db]\nexpressions = { path = '\"new/\" + @file + \".db\"' }\n"
                .to_owned();
        Folder::with(&[
            connection,
            table("rows", "n\n1"),
            on_db("it", "write_database", "input = 'rows'; table = 't'"),
            more,
        ])
    };
    let failing = load(failing_after("it"));
    failing.rows("it");
    failing.failure();
    assert_eq!(failing.names(), [PACKAGE]);
    let folder = load(String::new());
    assert_eq!(folder.flumen(&["run", PACKAGE, "--set", "file=b"]).code, 0);
    assert!(folder.path("new/b.db").exists());
    let missing = reading("path = 'a.db'");
    assert_mentions(&missing.failure(), &["a.db: there is no such file"]);
    assert_mentions(&missing.file("a.db", "id,name\n1,a\n".repeat(20)).failure(), &["not a database"]);
}

#[test]
fn no_target_may_replace_a_database() {
    let folder = reading("path = 'a.db'");
    folder.write(PACKAGE, folder.read(PACKAGE) + &*node("out", "write_csv", "input = 'it'; path = './a.db'"));
    assert_mentions(&folder.problems(), &["is a connection's database"]);
}

#[test]
fn a_preview_cannot_write_to_another_file() {
    let base = Base::new(Via::Sqlite);
    let statement = format!("attach '{}' as other;create table other.t (n)", base.path("other.db").display());
    assert!(base.package(&[on_db("it", "execute_sql", &format!("statement = {statement:?}"))]).preview("it").is_err());
    assert_eq!(base.names(), [PACKAGE]);
}

/// What version 0.7 stored must be read by every later one.
#[test]
fn the_stored_forms_of_a_mark_and_a_counter_are_read() {
    let base = Base::new(Via::Sqlite);
    base.execute(
        r#"create table t (n integer); insert into t values (1), (2), (3);
        create table flumen_state (package text, kind text, name text, format text, content text, primary key (package, kind, name));
        insert into flumen_state values ('test', 'sequences', 'ids', '1', '41'), ('test', 'marks', 'new', '1',
        '{"of":"t.n","database":"0","choice":"0","keepers":["db"],"type":"integer","value":"2","columns":["n"],"rows":"mVdV8xJ4LTI"}')"#,
    );
    base.package(&[
        on_db("new", "read_database", "table = 't'; mark = 'n'; mark_name = 'new'"),
        node("ids", "sequence", "input = 'new'"),
        on_db("load", "write_database", "input = 'ids'; table = 'copy'"),
    ])
    .run();
    assert_eq!(base.ask("select * from copy"), "3,42");
    assert_mentions(
        &base.execute("update flumen_state set format = '2'").failure(),
        &["format 2, from a newer Flumen"],
    );
}
