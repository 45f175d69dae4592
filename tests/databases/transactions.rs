//! What stays after a failure.

use super::*;

on_each!(
    a_later_failure_undoes_all,
    each_transaction_of_a_transaction_control_stays,
    a_commit_that_fails_changes_no_file,
    a_commit_that_fails_after_another_says_what_stays,
    counters_and_parameters_that_feed_a_database_are_kept_there,
    two_names_for_one_database_share_its_transaction,
    a_statement_ends_at_the_timeout,
);

fn a_later_failure_undoes_all(base: &Base) {
    base.execute("create table t (n integer); insert into t values (1)").package(&[
        table("rows", "n\n2"),
        on_db("a", "write_database", "input = 'rows'; table = 't'; mode = 'replace'"),
        on_db("b", "write_database", "input = 'a'; table = 'fresh'"),
        failing_after("b"),
    ]);
    assert_mentions(&base.flumen(&["run", PACKAGE]).err, &["No file or database was changed."]);
    assert_eq!((base.ask("select * from t"), base.has_table("fresh")), ("1".to_owned(), false));
}

fn each_transaction_of_a_transaction_control_stays(base: &Base) {
    let with = |rows: &str| {
        base.execute("drop table if exists t; create table t (id integer, day text, n integer check (n > 0))").package(
            &[
                table("rows", rows),
                node("ids", "sequence", "input = 'rows'; name = 'id'"),
                node("days", "transaction_control", "input = 'ids'; when_changed = ['day']"),
                on_db("it", "write_database", "input = 'days'; table = 't'; commit_by = 'transaction'"),
            ],
        )
    };
    let said = with("day,n\na,1\na,2\nb,3\nb,4\nb,5\nc,6\nc,-1").flumen(&["run", PACKAGE]).err;
    assert_mentions(&said, &["Row 7", "What it committed to \"db\" stays."]);
    assert_eq!(base.ask("select id, n from t order by n"), "1,1 | 2,2 | 3,3 | 4,4 | 5,5");
    with("day,n\na,1\nb,0.5").failure();
    assert_eq!(base.ask("select id, n from t"), "8,1");
}

const DEFERRED: &str = "create table parent (id integer primary key); create table child (id integer references parent deferrable initially deferred)";

fn a_commit_that_fails_changes_no_file(base: &Base) {
    base.write("out.csv", "old");
    base.execute(DEFERRED).package(&[
        table("rows", "id\n1"),
        on_db("load", "write_database", "input = 'rows'; table = 'child'"),
        node("file", "write_csv", "input = 'load'; path = 'out.csv'"),
    ]);
    assert_mentions(
        &base.flumen(&["run", PACKAGE]).err.to_lowercase(),
        &["commit", "\"db\"", "foreign key", "no file or database was changed"],
    );
    assert_eq!([base.read("out.csv"), base.ask("select count(*) from child")], ["old", "0"]);
    assert!(base.names().iter().all(|name| !name.starts_with('.')), "{:?}", base.names());
}

fn a_commit_that_fails_after_another_says_what_stays(base: &Base) {
    let second = Base::new(Via::Sqlite);
    second.execute(DEFERRED);
    base.execute("create table source (id integer); insert into source values (1); create table t (id integer)")
        .package(&[
            format!("[connections.second]\n{}", second.connection()),
            on_db("rows", "read_database", "table = 'source'; mark = 'id'"),
            node("b", "write_database", "connection = 'second'; input = 'rows'; table = 'child'"),
            on_db("a", "write_database", "input = 'rows'; table = 't'"),
        ]);
    assert_mentions(
        &base.flumen(&["run", PACKAGE]).err,
        &["The commit to \"second\" failed", "What it committed to \"db\" stays."],
    );
    // The mark has not moved, so the rows come again.
    second.execute("insert into parent values (1)");
    base.run();
    assert_eq!([base.ask("select * from t"), second.ask("select * from child")], ["1 | 1", "1"]);
}

fn counters_and_parameters_that_feed_a_database_are_kept_there(base: &Base) {
    let with = |rows: &str| {
        base.package(&[
            table("rows", rows),
            node("new", "filter", "input = 'rows'; condition = 'n > @last'"),
            node(
                "kept",
                "derived_column",
                "input = 'new'; columns = [{ name = 'n', expression = 'SETMAXVARIABLE(@last, n)' }]",
            ),
            node("ids", "sequence", "input = 'kept'"),
            on_db("it", "write_database", "input = 'ids'; table = 't'"),
            "[parameters]\nlast = 0\n".into(),
        ])
    };
    with("n\n5\n7").run();
    // As after a kill between the database's commit and the files'.
    std::fs::remove_file(base.path("test.flumen.state")).unwrap();
    assert_eq!(with("n\n5\n7\n9").rows("ids"), "n,key\n9,3");
    assert_mentions(&base.told(), &["@last starts as 7, which the last run left in \"db\""]);
    assert_eq!(base.ask("select * from t order by n"), "5,1 | 7,2 | 9,3");
}

fn two_names_for_one_database_share_its_transaction(base: &Base) {
    base.package(&[
        format!("[connections.again]\n{}", base.connection()),
        table("rows", "n\n1"),
        on_db("a", "write_database", "input = 'rows'; table = 't'"),
        node("b", "write_database", "connection = 'again'; input = 'a'; table = 't'"),
    ])
    .run();
    assert_eq!(base.ask("select count(*) from t"), "2");
}

fn a_statement_ends_at_the_timeout(base: &Base) {
    let endless = "with recursive s(n) as (select 1 union all select n + 1 from s) select count(*) from s";
    let query = if base.is_sqlite() { endless } else { "select pg_sleep(600)::text" };
    base.execute("create table t (n integer)")
        .package(&["timeout = 1\n".into(), on_db("it", "read_database", &format!("query = '{query}'"))]);
    assert_mentions(&base.failure(), &["timeout"]);
}
