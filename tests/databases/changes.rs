//! Table CDC.

use super::*;

on_each!(
    triggers_give_each_change_once,
    changes_can_be_summed_and_narrowed,
    a_copy_follows_its_table,
    a_log_that_cannot_be_trusted_fails,
    no_way_of_deleting_is_missed,
    changes_stay_until_all_targets_have_them,
    a_first_load_that_fails_after_an_early_commit_comes_again,
);

fn watching<'a>(base: &'a Base, settings: &str) -> &'a Base {
    base.package(&[
        on_db("cdc", "table_cdc", &format!("table = 'T 1'; {settings}")),
        node("it", "select", "input = 'cdc'; drop = ['TS_TIMESTAMP']"),
    ])
}

fn watched(base: &Base) -> &Base {
    base.execute(
        "create table \"T 1\" (id integer primary key, \"it's\" text); insert into \"T 1\" values (1, 'a'), (2, 'b')",
    )
}

fn changes(base: &Base) -> String {
    base.run_for(["it"])[0].replace("id,it's,TS_OPERATION", "").trim_start_matches(" | ").to_owned()
}

const EDITS: &str = "insert into \"T 1\" values (3, 'c'), (4, ''); update \"T 1\" set \"it's\" = 'x' where id = 1; update \"T 1\" set id = 5 where id = 2; \
                     update \"T 1\" set \"it's\" = null where id = 3; delete from \"T 1\" where id = 4; insert into \"T 1\" values (2, 'z')";

fn triggers_give_each_change_once(base: &Base) {
    assert_mentions(&watching(watched(base), "").failure(), &["set log = \"create\""]);
    assert_eq!(watching(base, "log = 'create'").rows("it"), "id,it's,TS_OPERATION\n1,a,I\n2,b,I");
    assert!(!base.has_table("flumen_log%"));
    assert_eq!([changes(base), changes(base)], ["1,a,I | 2,b,I", ""]);
    base.execute(EDITS).rows("it");
    base.package(&[on_db("cdc", "table_cdc", "table = 'T 1'"), failing_after("cdc")]).failure();
    assert_eq!(
        [changes(watching(base, "")), changes(base)],
        ["3,c,I | 4,\"\",I | 1,x,U | 2,b,D | 5,b,I | 3,,U | 4,\"\",D | 2,z,I", ""]
    );
    assert_eq!(changes(watching(base, "log = 'remove'")), "");
    assert!(!base.execute("delete from \"T 1\"").has_table("flumen_log%"));
}

fn changes_can_be_summed_and_narrowed(base: &Base) {
    let readers = [
        "net = true; watch = 'a'",
        "where = 'id > ?'; parameters = ['3']; watch = 'b'",
        "net = true; columns = [\"it's\"]; column_names = 'prefixed_code'",
    ];
    watched(base);
    readers.iter().for_each(|settings| {
        assert!(!changes(watching(base, &format!("{settings}; log = 'create'; first_load = false"))).contains(",I |"))
    });
    base.execute(EDITS);
    assert_eq!(changes(watching(base, readers[0])), "1,x,U | 5,b,I | 3,,I | 2,z,U");
    assert_eq!(changes(watching(base, readers[1])), "4,\"\",I | 5,b,I | 4,\"\",D");
    assert_eq!(changes(watching(base, "watch = 'b'")), "");
    assert_eq!(changes(watching(base, readers[2])), "T 1~it's,TS_OPERATION | x,U | b,I | ,I | z,U");
}

fn a_copy_follows_its_table(base: &Base) {
    watched(base)
        .package(&[
            on_db("cdc", "table_cdc", "table = 'T 1'; log = 'create'"),
            node("split", "cdc_splitter", "input = 'cdc'"),
            on_db("load", "write_database", "input = 'cdc'; table = 'copy'; mode = 'by_column'; key = ['id']"),
        ])
        .run();
    let report = base.execute(EDITS).run();
    assert_eq!(
        ["inserts", "updates", "deletes"].map(|output| report.rows(&format!("split.{output}")).unwrap()),
        [4, 2, 2]
    );
    assert_eq!(base.ask("select * from copy order by id"), base.ask("select * from \"T 1\" order by id"));
}

fn a_log_that_cannot_be_trusted_fails(base: &Base) {
    watching(watched(base), "log = 'create'").run();
    base.execute("alter table \"T 1\" add column more integer; insert into \"T 1\" values (9, 'n', 1)");
    assert_mentions(&base.failure(), &["has other columns than when its log was made", "log = \"remove\""]);
    assert_mentions(&watched(base.execute("drop table \"T 1\"")).failure(), &["has lost its triggers"]);
    assert_mentions(
        &base.execute("drop table \"T 1\"; create table \"T 1\" (id integer)").failure(),
        &["no primary key"],
    );
}

fn no_way_of_deleting_is_missed(base: &Base) {
    watching(watched(base), "log = 'create'; net = true").run();
    base.execute(if base.is_sqlite() {
        "insert or ignore into \"T 1\" values (2, 'n'); replace into \"T 1\" values (1, 'a'); delete from \"T 1\""
    } else {
        "truncate \"T 1\""
    });
    assert_eq!(changes(base), "1,a,D | 2,b,D");
}

#[test]
fn a_snapshot_shows_what_has_changed_since_the_last_run_that_succeeded() {
    let base = Base::new(Via::Sqlite);
    let with = |rows: &str, more: String| {
        let cdc = node("cdc", "table_cdc", "input = 'rows'; snapshot = 's.snapshot'; key = ['k']");
        base.package(&[table("rows", rows), cdc, node("it", "select", "input = 'cdc'; drop = ['TS_TIMESTAMP']"), more])
    };
    let changes = |rows: &str| with(rows, String::new()).run_for(["it"])[0].replace("k,v,TS_OPERATION", "");
    assert_eq!(changes("k,v\n1,a\n2,b\n4,"), " | 1,a,I | 2,b,I | 4,,I");
    with("k,v\n2,c", failing_after("it")).failure();
    assert_mentions(&with("k,v\n2,c\n2,d", String::new()).failure(), &["Rows 1 and 2 have the same key: k = 2"]);
    assert_eq!(changes("k,v\n2,c\n3,d\n4,"), " | 1,a,D | 2,c,U | 3,d,I");
    // Now the guessed types differ from the snapshot's.
    assert_eq!(changes("k,v\n2.0,7\n4.5,\n4,"), " | 3.0,d,D | 2.0,7,U | 4.5,,I");
    assert_eq!(changes("k,v"), " | 2.0,7,D | 4.5,,D | 4.0,,D");
}

fn changes_stay_until_all_targets_have_them(base: &Base) {
    let second = Base::new(Via::Sqlite);
    second.execute("create table parent (id integer primary key); create table child (id integer references parent deferrable initially deferred)");
    let with = |settings: &str, more: String| {
        base.package(&[
            format!("[connections.second]\n{}", second.connection()),
            on_db("cdc", "table_cdc", "table = 'T 1'; log = 'create'"),
            node(
                "load",
                "write_database",
                &format!("connection = 'second'; input = 'cdc'; table = 'child'; columns = ['id']; {settings}"),
            ),
            more,
        ])
    };
    watched(base);
    // The first time it is the first load that must not be lost. The last time, the log's database is a target too.
    let own = on_db("own", "write_database", "input = 'cdc'; table = 'own'");
    for (id, more) in [(3, String::new()), (4, String::new()), (5, own)] {
        base.execute(&format!("insert into \"T 1\" values ({id}, '')"));
        assert_mentions(&with("", more.clone()).failure(), &["The commit to \"second\" failed"]);
        with("disabled = true", String::new()).run();
        second.execute(&format!("insert or ignore into parent values (1), (2), ({id})"));
        with("", more).run();
        assert_eq!(base.run().rows("cdc"), Some(0));
    }
    assert_eq!(second.ask("select * from child"), "1 | 2 | 3 | 4 | 5");
}

fn a_first_load_that_fails_after_an_early_commit_comes_again(base: &Base) {
    watched(base)
        .execute("create table copy (id integer primary key, \"it's\" text check (\"it's\" <> 'b'))")
        .package(&[
            on_db("cdc", "table_cdc", "table = 'T 1'; log = 'create'"),
            on_db(
                "load",
                "write_database",
                "input = 'cdc'; table = 'copy'; mode = 'by_column'; update_as = 'upsert'; commit_by = 'id'",
            ),
        ])
        .failure();
    assert_eq!(base.execute("update \"T 1\" set \"it's\" = 'c' where id = 2").run().rows("cdc"), Some(2));
    assert_eq!((base.ask("select * from copy order by id"), base.run().rows("cdc")), ("1,a | 2,c".to_owned(), Some(0)));
}

#[test]
fn an_sqlite_log_mirrors_its_table() {
    let base = &Base::new(Via::Sqlite);
    base.execute("create table \"T 1\" (id text collate nocase primary key, \"it's\" any) strict; insert into \"T 1\" values ('a', 'x'), ('b', 'y')");
    watching(base, "log = 'create'").run();
    base.execute("update \"T 1\" set id = 'A', \"it's\" = '007' where id = 'a'; update or replace \"T 1\" set id = 'A' where id = 'b'");
    assert_eq!(changes(base), "a,x,D | A,007,I | b,y,D | A,y,U");
    let log = base.ask("select name from sqlite_schema where type = 'table' and name like 'flumen_log%'");
    base.execute(&format!("drop table {log}; create table {log} (id integer)"));
    assert_mentions(&base.failure(), &["has other columns than when its log was made"]);
}

#[test]
fn a_change_that_cannot_be_read_can_be_set_aside() {
    let base = &Base::new(Via::Sqlite);
    watching(base.execute("create table \"T 1\" (id integer primary key, \"it's\" integer)"), "log = 'create'").run();
    base.execute("insert into \"T 1\" values (1, 'n/a'); update \"T 1\" set \"it's\" = 5");
    assert_mentions(&base.failure(), &["\"n/a\" is not a whole number", "on_error"]);
    assert_eq!([changes(watching(base, "on_error = 'redirect'")), changes(base)], ["1,5,U", ""]);
}
