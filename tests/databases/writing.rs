//! Write Database.

use super::*;

on_each!(
    each_mode_does_what_it_says,
    a_column_says_what_to_do_with_each_row,
    rejected_rows_go_to_errors_with_their_reasons,
    the_first_rejected_row_fails_the_run,
    many_rows_are_upserted_in_their_order,
    names_and_values_stay_text,
    a_name_in_quotes_can_end_in_any_character,
    no_column_is_dropped_unseen,
    a_preview_writes_nothing,
    replace_does_not_empty_another_table,
    rows_that_the_table_drops_are_not_counted_as_inserted,
);

const ALL: &str = "select * from stock order by item";

fn stock(base: &Base) -> &Base {
    base.execute("drop table if exists stock; create table stock (item text primary key, count integer check (count >= 0)); insert into stock values ('bolt', 4), ('nut', 1)")
}

fn each_mode_does_what_it_says(base: &Base) {
    let rows = "ITEM,count\nnut,5\nnail,2";
    for (mode, after, said) in [
        ("replace", "nail,2 | nut,5", "2 inserted"),
        ("update", "bolt,4 | nut,5", "0 inserted, 1 updated, 0 deleted, 1 unmatched"),
        ("upsert", "bolt,4 | nail,2 | nut,5", "1 inserted, 1 updated"),
        ("delete", "bolt,4", "1 row found no row with its key"),
    ] {
        assert_mentions(
            &stock(base).feeding(rows, "write_database", &format!("table = 'stock'; mode = '{mode}'")).told(),
            &[said],
        );
        assert_eq!(base.ask(ALL), after, "{mode}");
    }
    assert_mentions(
        &base.feeding(rows, "write_database", "table = 'stock'; mode = 'create'").failure(),
        &["\"stock\" exists"],
    );
    assert_mentions(
        &base.feeding(rows, "write_database", "table = 'stok'; mode = 'update'").failure(),
        &["Did you mean \"stock\"?"],
    );
    assert_mentions(
        &base.feeding(rows, "write_database", "table = 'stock'; mode = 'update'; fail_unmatched = true").failure(),
        &["Row 1", "no row with this key"],
    );
    assert_mentions(
        &base.feeding("item,count\n,1", "write_database", "table = 'stock'; mode = 'upsert'").failure(),
        &["the key is NULL"],
    );
    assert_mentions(
        &base.feeding(rows, "write_database", "table = 'fresh'; mode = 'create'").told(),
        &["the run makes it"],
    );
    base.feeding(rows, "write_database", "table = 'fresh'").run();
    assert_eq!(base.ask("select count(*), sum(count) from fresh"), "4,14");
    assert_mentions(
        &base.feeding(rows, "write_database", "table = 'fresh'; mode = 'upsert'").failure(),
        &["property key", "no primary key"],
    );
}

fn a_column_says_what_to_do_with_each_row(base: &Base) {
    let settings = "table = 'stock'; mode = 'by_column'; on_error = 'redirect'";
    let rows = "op,item,count\nI,nail,1\nupdate,nail,2\n2,bolt,\n0,bolt,7\nD,nut,\n3,pin,1\nmaybe,pin,1\nupsert,pin,3";
    let [errors] =
        stock(base).feeding(rows, "write_database", &format!("{settings}; operation = 'op'")).run_for(["it.errors"]);
    assert_mentions(&errors, &["3,pin,1,12,,the row is marked as rejected", "maybe"]);
    assert_eq!(base.ask(ALL), "bolt,7 | nail,2 | pin,3");
    let rows = "__$operation,item,count\n3,nut,1\n4,nut,6\n1,bolt,4\n2,pin,1";
    stock(base).feeding(rows, "write_database", &format!("{settings}; operation = '__$operation'")).run();
    assert_eq!(base.ask(ALL), "nut,6 | pin,1");
}

fn rejected_rows_go_to_errors_with_their_reasons(base: &Base) {
    let is_bad = |n: &usize| n % 7 == 3 || (40..45).contains(n);
    let rows: String = (0..100).map(|n| format!("\ni{n:02},{}", if is_bad(&n) { -1 } else { 1 })).collect();
    stock(base).feeding(
        &format!("item,count{rows}\nnut,1\nlast,1.5"),
        "write_database",
        "table = 'stock'; on_error = 'redirect'",
    );
    let [written, errors] = base.run_for(["it", "it.errors"]);
    let good: Vec<String> = (0..100).filter(|n| !is_bad(n)).map(|n| format!("i{n:02}")).collect();
    assert_eq!(base.ask("select item from stock where item like 'i%' order by item"), good.join(" | "));
    assert_eq!([written, errors.clone()].map(|rows| rows.matches(" | ").count()), [good.len(), 102 - good.len()]);
    assert_mentions(
        &errors.to_lowercase(),
        &["i03,-1,12,,", "check constraint", "unique", "1.5 is not a whole number"],
    );
}

fn the_first_rejected_row_fails_the_run(base: &Base) {
    stock(base).feeding(
        "item,count\na,1\nb,1\nc,1\nd,1\ne,1\nwasher,-2\nf,0.5\nnut,1",
        "write_database",
        "table = 'stock'; mode = 'replace'",
    );
    assert_mentions(&base.failure(), &["node \"it\"", "Row 6", "washer", "on_error"]);
    assert_eq!(base.ask(ALL), "bolt,4 | nut,1");
}

fn many_rows_are_upserted_in_their_order(base: &Base) {
    base.package(&[
        node("n", "number_range", "from = 1; to = 3000; name = 'n'"),
        node("rows", "derived_column", "input = 'n'; columns = [{ name = 'k', expression = 'n % 1100' }]"),
        on_db("it", "write_database", "input = 'rows'; table = 't'; mode = 'upsert'; key = ['k']"),
    ]);
    assert_mentions(&base.told(), &["1,100 inserted, 1,900 updated"]);
    assert_eq!(base.ask("select count(*), min(n), max(n) from t"), "1100,1901,3000");
}

fn names_and_values_stay_text(base: &Base) {
    let (name, column) = ("x\"`;drop table stock;--?", "a\"`)?'b");
    let rows = format!("id,\"{}\"\n1,\"');drop table stock;--\"\n2,\\N\n3,\\.", column.replace('"', "\"\""));
    let parts = [
        table("rows", &rows),
        on_db("it", "write_database", &format!("input = 'rows'; table = '{name}'; mode = 'upsert'; key = ['id']")),
        on_db("back", "read_database", &format!("table = '{name}'; after = ['it']")),
    ];
    stock(base).package(&parts).run();
    assert_eq!(base.run_for(["back"]), [base.rows("rows").replace('\n', " | ")]);
    assert_eq!(base.ask(ALL), "bolt,4 | nut,1");
}

fn a_name_in_quotes_can_end_in_any_character(base: &Base) {
    for (written, name) in [("[café]", "café"), ("\"in €\"", "in €"), ("[No.]", "No.")] {
        base.feeding("id\n1", "write_database", &format!("table = '{written}'")).run();
        assert_eq!(base.ask(&format!("select id from \"{name}\"")), "1");
    }
}

fn no_column_is_dropped_unseen(base: &Base) {
    stock(base).feeding("item,amount\npin,2", "write_database", "table = 'stock'");
    assert_mentions(&base.failure(), &["has no column \"amount\"", "list the columns"]);
    base.feeding(
        "item,amount,other\npin,2,x",
        "write_database",
        "table = 'stock'; columns = ['item', { column = 'amount', to = 'count' }]",
    )
    .run();
    assert_eq!(base.ask(ALL), "bolt,4 | nut,1 | pin,2");
}

fn a_preview_writes_nothing(base: &Base) {
    stock(base).package(&[
        table("rows", "item,count\npin,2"),
        on_db("clear", "execute_sql", "statement = 'delete from stock'"),
        on_db("load", "write_database", "input = 'rows'; table = 'fresh'; after = ['clear']"),
        on_db("each", "sql_command", "input = 'load'; statement = 'insert into stock values (?item?, 1)'"),
        on_db("last", "write_dimension", "input = 'each'; table = 'dim'; key = ['item']"),
    ]);
    assert_eq!(base.rows("last"), "item,count,change\npin,2,new");
    assert_eq!(
        (base.ask(ALL), base.has_table("fresh"), base.has_table("dim")),
        ("bolt,4 | nut,1".to_owned(), false, false)
    );
}

fn replace_does_not_empty_another_table(base: &Base) {
    stock(base)
        .execute("create table sales (item text references stock on delete cascade); insert into sales values ('nut')");
    assert_mentions(
        &base.feeding("item\nnut", "write_database", "table = 'stock'; mode = 'replace'").failure(),
        &["would also change", "sales"],
    );
    assert_mentions(&base.execute("delete from sales").told(), &["1 inserted, 0 updated, 2 deleted"]);
}

fn rows_that_the_table_drops_are_not_counted_as_inserted(base: &Base) {
    base.execute(match base.is_sqlite() {
        true => "create table t (n integer unique on conflict ignore); insert into t values (2)",
        false => "create table t (n integer); create rule even as on insert to t where new.n = 2 do instead nothing",
    });
    assert_mentions(
        &base.feeding("n\n1\n2\n3", "write_database", "table = 't'").told(),
        &["2 inserted", "has dropped 1 row"],
    );
}
