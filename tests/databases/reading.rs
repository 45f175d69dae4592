//! Read Database, its marks, and lookups in a database.

use flumen::engine::{Control, Session};

use super::*;

on_each!(
    a_table_or_a_query_is_read_with_bound_values,
    what_is_missing_is_named,
    a_source_cannot_write,
    a_sample_fetches_only_its_rows,
    many_rows_are_copied_within_one_database,
    a_source_sees_the_table_as_it_was_unless_it_comes_after,
    a_mark_gives_each_row_once,
    a_mark_that_feeds_a_database_is_kept_there,
    a_mark_is_not_lost_or_misread_unseen,
    each_cache_of_a_lookup_gives_the_same_rows,
    a_lookup_in_a_query_can_have_ranges_or_be_called,
    a_mark_goes_by_flumens_order_and_counts_equal_rows,
    a_mark_notices_other_targets_sources_and_values,
);

fn stock(base: &Base) -> &Base {
    base.execute("create table \"Stock List\" (item text, \"a?b\" integer); insert into \"Stock List\" values ('bolt', 4), ('nut', 1), ('it''s', 9)")
}

fn a_table_or_a_query_is_read_with_bound_values(base: &Base) {
    let read = |settings: &str| {
        base.package(&[on_db("it", "read_database", settings), "[parameters]\nwho = \"it's\"\n".into()]).run_for(["it"])
            [0]
        .clone()
    };
    stock(base);
    assert_eq!(read("table = 'stock list'"), "item,a?b | bolt,4 | nut,1 | it's,9");
    assert_eq!(
        read("table = 'Stock List'; columns = ['a?b']; where = 'item = ? -- why?'; parameters = ['@who']"),
        "a?b | 9"
    );
    assert_eq!(
        read(
            r#"query = '''select '?' as mark, item, item from "Stock List" where "a?b" < ?;'''; parameters = ['1.5']"#
        ),
        "mark,item,item_2 | ?,nut,nut"
    );
    assert_eq!(read(r#"table = 'Stock List'; where = 'item = ?'; parameters = ["\"x' or '1'='1\""]"#), "item,a?b");
    assert_eq!(read(r#"query = 'select count(*) as n, sum("a?b") as total from "Stock List"'"#), "n,total | 3,14");
    assert_eq!(base.types("it"), "integer integer");
}

fn what_is_missing_is_named(base: &Base) {
    let failure = |settings: &str| base.package(&[on_db("it", "read_database", settings)]).failure();
    stock(base);
    assert_mentions(
        &failure("table = 'Stok List'"),
        &["property table", "no table \"Stok List\"", "Did you mean \"Stock List\"?"],
    );
    assert_mentions(&failure("table = 'Stock List'; columns = ['price']"), &["node \"it\"", "price"]);
    assert_mentions(&failure("query = 'selec 1'"), &["property query", "syntax error"]);
    assert_mentions(&failure("query = 'select ?'"), &["1 placeholder (?), but parameters lists 0 values"]);
}

fn a_source_cannot_write(base: &Base) {
    stock(base);
    for query in [
        "delete from \"Stock List\" returning item",
        "select 1;delete from \"Stock List\"",
        "commit",
        "delete from \"Stock List\"",
    ] {
        base.package(&[on_db("it", "read_database", &format!("query = '{query}'"))]);
        assert!(base.preview("it").is_err(), "{query}");
        base.failure();
    }
    assert_eq!(base.ask("select count(*) from \"Stock List\""), "3");
}

fn a_sample_fetches_only_its_rows(base: &Base) {
    let endless = "with recursive all_of(n) as (select 1 union all select n + 1 from all_of) select n from all_of";
    base.execute("create table t (n integer)").package(&[on_db(
        "it",
        "read_database",
        &format!("query = '{endless}'"),
    )]);
    let sample = base.preview_in(&Session::trusted(), "it", Some(9), &Control::default()).unwrap();
    assert_eq!((sample.total_rows, sample.sampled), (9, true));
}

fn many_rows_are_copied_within_one_database(base: &Base) {
    let numbers = "with recursive s(n) as (select 1 union all select n + 1 from s where n < 70000) select n from s";
    base.execute(&format!("create table t (n integer); insert into t {numbers}"));
    base.package(&[
        on_db("all", "read_database", "table = 't'"),
        on_db("again", "write_database", "input = 'all'; table = 't'"),
    ])
    .run();
    assert_eq!(base.ask("select count(*), count(distinct n) from t"), "140000,70000");
    let report = base
        .package(&[on_db("all", "read_database", "table = 't'"), on_db("too", "read_database", "table = 't'")])
        .run();
    assert_eq!([report.rows("all"), report.rows("too")], [Some(140_000); 2]);
}

fn a_source_sees_the_table_as_it_was_unless_it_comes_after(base: &Base) {
    base.execute("create table t (n integer); insert into t values (1)").package(&[
        table("rows", "n\n2"),
        on_db("load", "write_database", "input = 'rows'; table = 't'; mode = 'replace'"),
        on_db("old", "read_database", "table = 't'"),
        on_db("new", "read_database", "table = 't'; after = ['load']"),
    ]);
    match base.is_sqlite() {
        true => assert_eq!(base.rows("new"), "n\n2"),
        false => assert_mentions(&base.said("new"), &["as it is now, without what \"load\" would change"]),
    }
    assert_eq!(base.run_for(["old", "new"]), ["n | 1", "n | 2"]);
}

fn orders(base: &Base) -> &Base {
    base.execute("create table orders (id integer, changed timestamp); insert into orders values (1, '2025-03-01T10:00:00'), (2, '2025-03-01T11:00:00')")
}

fn a_mark_gives_each_row_once(base: &Base) {
    let ids = || base.run_for(["ids"])[0].clone();
    let parts = [
        on_db("it", "read_database", "table = 'orders'; mark = 'changed'"),
        node("ids", "select", "input = 'it'; keep = ['id']"),
    ];
    assert_eq!(orders(base).package(&parts).rows("ids"), "id\n1\n2");
    assert_eq!([ids(), ids()], ["id | 1 | 2", "id"]);
    // The first of these has the very value of the mark.
    base.execute("insert into orders values (3, '2025-03-01T11:00:00'), (4, '2025-03-01T09:00:00')");
    assert_eq!([ids(), ids()], ["id | 3", "id"]);
    base.execute("insert into orders values (5, '2025-03-02 00:00:00')");
    base.package(&[parts.concat(), failing_after("ids")]).failure();
    assert_eq!(base.package(&parts).rows("ids"), "id\n5");
    assert_eq!([ids(), ids()], ["id | 5", "id"]);
    assert_mentions(&base.read("test.flumen.state"), &["[marks]", "2025-03-02 00:00:00"]);
}

fn a_mark_that_feeds_a_database_is_kept_there(base: &Base) {
    orders(base).package(&[
        on_db("it", "read_database", "table = 'orders'; mark = 'id'"),
        on_db("load", "write_database", "input = 'it'; table = 'copy'"),
    ]);
    base.run();
    base.execute("insert into orders values (3, null)").run();
    assert_mentions(&base.told(), &["read up to 3", "copy: 0 inserted"]);
    assert_eq!(base.ask("select id from copy order by id"), "1 | 2 | 3");
    assert!(!base.path("test.flumen.state").exists());
    base.execute("drop table copy; drop table flumen_state").run();
    assert_eq!(base.ask("select count(*) from copy"), "3");
}

fn a_mark_is_not_lost_or_misread_unseen(base: &Base) {
    let with =
        |name, settings: &str| base.package(&[on_db(name, "read_database", &format!("table = 'orders'; {settings}"))]);
    orders(base);
    with("it", "mark = 'id'").run();
    assert_mentions(&with("renamed", "mark = 'id'").failure(), &["set mark_name = \"it\""]);
    assert_eq!(with("renamed", "mark = 'id'; mark_name = 'it'").run().rows("renamed"), Some(0));
    assert_mentions(&with("it", "mark = 'changed'").failure(), &["is one of orders.id"]);
    base.execute("insert into orders values (null, null)");
    assert_mentions(&with("it", "mark = 'id'").failure(), &["the mark is NULL"]);
}

fn each_cache_of_a_lookup_gives_the_same_rows(base: &Base) {
    base.execute(
        "create table rates (code text, n integer, rate numeric(6,2)); \
         insert into rates values ('a', 1, 1.5), ('A', 1, 2), ('b', 2, 3), ('b', 2, 4), (null, 3, 5), ('x''y', 1, 6)",
    );
    for caching in ["'full'", "'partial'", "'partial'; cache_size = 0", "'none'"] {
        let rows = "code,n\na,1\nb,2\n,3\nc,1\na,1.5\nA,1\nx'y,1\na,1\nc,1\na,99999999999";
        let settings = format!(
            "table = 'rates'; on = ['code', 'n']; nulls_equal = true; multiple_matches = 'last'; caching = {caching}"
        );
        let [found] = base.feeding(rows, "lookup", &settings).run_for(["it"]);
        assert_eq!(
            found,
            "code,n,rate | a,1,1.50 | b,2,4.00 | ,3,5.00 | c,1, | a,1.5, | A,1,2.00 | x'y,1,6.00 | a,1,1.50 | c,1, | a,99999999999,",
            "{caching}"
        );
        assert_mentions(
            &base
                .feeding("code\nb", "lookup", &format!("table = 'rates'; on = ['code']; caching = {caching}"))
                .failure(),
            &["2 reference rows match and disagree"],
        );
    }
}

fn a_lookup_in_a_query_can_have_ranges_or_be_called(base: &Base) {
    base.execute("create table bands (shop integer, least integer, band text); insert into bands values (1, 0, 'low'), (1, 100, 'high'), (1, 500, 'old')");
    let settings = "query = 'select * from bands where band <> ? order by least'; parameters = ['\"old\"']; on = ['shop']; columns = ['band']; \
                    ranges = [{ left = 'amount', is = '>=', right = 'least' }]; multiple_matches = 'last'";
    for caching in ["full", "partial"] {
        assert_eq!(
            base.feeding("shop,amount\n1,900\n1,5", "lookup", &format!("{settings}; caching = '{caching}'")).rows("it"),
            "shop,amount,band\n1,900,high\n1,5,low"
        );
    }
    let caller =
        node("it", "derived_column", "input = 'rows'; columns = [{ name = 'band', expression = ':LKP.bands(1, n)' }]");
    base.package(&[
        table("rows", "n\n100"),
        on_db("bands", "lookup", &format!("{settings}; unconnected = true")),
        caller,
    ]);
    assert_eq!(base.run_for(["it"]), ["n,band | 100,high"]);
}

fn a_mark_goes_by_flumens_order_and_counts_equal_rows(base: &Base) {
    let collation = if base.is_sqlite() { "nocase" } else { "\"POSIX\"" };
    for (declared, pin, first, second) in [
        ("text", "types = { id = 'integer' }", "9", "10"),
        (&format!("text collate {collation}"), "", "Z1", "a1"),
        ("uuid", "", "0f9619ff-8b86-d011-b42d-00c04fc964ff", "6f9619ff-8b86-d011-b42d-00c04fc964ff"),
    ] {
        base.execute(&format!(
            "drop table if exists t; create table t (id {declared}); insert into t values ('{first}')"
        ));
        base.package(&[on_db(
            "it",
            "read_database",
            &format!("table = 't'; mark = 'id'; mark_name = '{first}'; {pin}"),
        )])
        .run();
        for _ in 0..2 {
            assert_eq!(
                base.execute(&format!("insert into t values ('{second}')")).run_for(["it"]),
                [format!("id | {second}")]
            );
        }
        assert_eq!(base.execute("alter table t add column more integer").run_for(["it"]), ["id,more"]);
    }
}

fn a_mark_notices_other_targets_sources_and_values(base: &Base) {
    let [source, other] = [Base::new(Via::Sqlite), Base::new(Via::Sqlite)];
    [&source, &other].into_iter().for_each(|own| _ = orders(own));
    let with = |source: &Base, least: u8, more: &str| {
        base.package(&[
            format!("[connections.source]\n{}", source.connection()),
            node(
                "it",
                "read_database",
                &format!(
                    "connection = 'source'; table = 'orders'; mark = 'id'; where = 'id >= ?'; parameters = ['{least}']"
                ),
            ),
            on_db("load", "write_database", "input = 'it'; table = 'copy'"),
            more.to_owned(),
        ])
    };
    assert_mentions(&with(&source, 1, "disabled = true\n").told(), &["the next run gives the same rows again"]);
    assert_eq!(with(&source, 1, "").run().rows("it"), Some(2));
    assert_mentions(&with(&other, 1, "").failure(), &["read another database"]);
    assert_mentions(&with(&source, 0, "").told(), &["warning", "with other SQL or values"]);
    let second = node("too", "write_database", "connection = 'source'; input = 'it'; table = 'copy'");
    assert_mentions(
        &with(&source, 1, &second).failure(),
        &["\"db\" has had the rows up to a mark, but \"source\" has none"],
    );
    assert_eq!(base.ask("select count(*) from copy"), "2");
}

#[test]
fn an_sqlite_key_in_another_spelling_is_not_missed_unseen() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table t (at datetime, any, v text); insert into t values ('2025-03-01T10:00:00', 7, 'a'), (null, 'x', 'b')");
    for (kind, settings) in
        [("write_database", "mode = 'upsert'; key = ['at']"), ("lookup", "on = ['at']; caching = 'partial'")]
    {
        let said = base.feeding("at\n2025-03-01 10:00:00", kind, &format!("table = 't'; {settings}")).failure();
        assert_mentions(&said, &["holds \"2025-03-01T10:00:00\"", "only in that spelling"]);
    }
    assert_eq!(
        base.feeding("any\n7\nx", "lookup", "table = '[t]'; on = ['any']; columns = ['v']; caching = 'none'")
            .rows("it"),
        "any,v\n7,a\nx,b"
    );
}
