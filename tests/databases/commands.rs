//! Execute SQL, SQL Command and Stored Procedure.

use super::*;

on_each!(
    results_go_to_parameters,
    a_script_fails_as_a_whole,
    a_failed_statement_spoils_no_other_row,
    a_statement_adds_its_rows,
    names_from_the_data_are_quoted,
    an_expression_calls_only_for_the_rows_that_reach_it,
    a_row_whose_result_cannot_be_read_is_undone,
);

fn stock(base: &Base) -> &Base {
    base.execute("create table stock (item text, count integer check (count >= 0)); insert into stock values ('bolt', 4), ('nut', 1), ('nut', 2)")
}

fn results_go_to_parameters(base: &Base) {
    let package = |statement: &str| {
        base.package(&[
            on_db(
                "sum",
                "execute_sql",
                &format!("statement = \"{statement}\"; parameters = ['1', '\"nut\"']; results = ['total', 'last']"),
            ),
            on_db(
                "it",
                "read_database",
                "query = 'select item from stock where count < ? and item <> ?'; parameters = ['@total', '@last']",
            ),
            "[parameters]\ntotal = 0\nlast = ''\n".into(),
        ])
    };
    stock(base);
    assert_eq!(
        package("update stock set count = count + ?;select sum(count) + 1, max(item) from stock where item = ?")
            .run_for(["sum", "it"])[1],
        "item | bolt"
    );
    assert_mentions(
        &package("select count + ?, item from stock where item = ?").failure(),
        &["one row of 2 columns", "gave 2 rows"],
    );
    assert_mentions(
        &package("select max(item), max(count + ?) from stock where item = ?").failure(),
        &["@total is integer, but \"nut\""],
    );
}

fn a_script_fails_as_a_whole(base: &Base) {
    let failure =
        |script: &str| base.package(&[on_db("it", "execute_sql", &format!("statement = '{script}'"))]).failure();
    stock(base);
    assert_mentions(
        &failure("create table t (n integer);delete from stock;delete from nowhere"),
        &["Statement 3 (delete from nowhere)"],
    );
    assert_mentions(&failure("delete from stock;commit;delete from nowhere"), &["Leave out COMMIT"]);
    assert_eq!((base.ask("select count(*) from stock"), base.has_table("t")), ("3".to_owned(), false));
}

fn a_failed_statement_spoils_no_other_row(base: &Base) {
    let (rows, statement) = (
        "item,sold\nbolt,1\nbolt,9\nnut,1\nnail,1\nbolt,2",
        "statement = 'update stock set count = count - ? where item = ?item?'; parameters = ['sold']",
    );
    assert_mentions(
        &stock(base).feeding(rows, "sql_command", statement).failure(),
        &["Row 2", "sold = 9", "constraint"],
    );
    let [done, errors] = base
        .feeding(rows, "sql_command", &format!("{statement}; on_error = 'redirect'; rows_affected = 'n'"))
        .run_for(["it", "it.errors"]);
    assert_eq!(done, "item,sold,n | bolt,1,1 | nut,1,2 | nail,1,0 | bolt,2,1");
    assert!(errors.starts_with("item,sold,ErrorCode,ErrorColumn,ErrorMessage | bolt,9,12,"), "{errors}");
    assert_eq!(base.ask("select count from stock order by item, count"), "1 | 0 | 1");
}

fn a_statement_adds_its_rows(base: &Base) {
    let query =
        "statement = 'select item, count * 2 as twice from stock where item = ? order by count'; parameters = ['item']";
    assert_eq!(
        stock(base).feeding("item\nnut\nnail\nbolt", "sql_command", query).rows("it"),
        "item,item_2,twice\nnut,nut,2\nnut,nut,4\nnail,,\nbolt,bolt,8"
    );
    assert_eq!(base.types("it"), "text text integer");
    assert_mentions(
        &base.feeding("item\nbolt\nnut", "sql_command", &format!("{query}; most_rows = 1")).failure(),
        &["Row 2", "more rows than most_rows"],
    );
}

fn names_from_the_data_are_quoted(base: &Base) {
    stock(base).feeding(
        "t\nstock where 1 = 0\nstock\n\"stock;drop table stock\"",
        "sql_command",
        "statement = 'select count(*) as n from ~t~'; on_error = 'redirect'",
    );
    let [found, errors] = base.run_for(["it", "it.errors"]);
    assert_eq!((&*found, errors.matches(",12,").count()), ("t,n | stock,3", 2));
}

fn an_expression_calls_only_for_the_rows_that_reach_it(base: &Base) {
    let statement = if base.is_sqlite() {
        base.execute("create table tickets (id integer primary key, owner text check (owner <> 'x'))");
        "insert into tickets (owner) values (?) returning id"
    } else {
        base.execute(
            "create table tickets (id integer, owner text check (owner <> 'x')); create function ticket(who text) returns integer language sql \
             as 'insert into tickets select count(*) + 1, who from tickets returning id'",
        );
        "select ticket(?)"
    };
    base.execute("create table people (n integer, name text); insert into people values (1, 'a'), (2, 'b'), (3, 'x'), (4, 'd'), (5, 'e'), (6, 'f')").package(&[
        on_db("people", "read_database", "query = 'select * from people order by n'"),
        on_db("ticket", "stored_procedure", &format!("statement = '{statement}'; returns = 'integer'")),
        node("it", "derived_column", "input = 'people'; columns = [{ name = 'id', expression = 'n = 2 ? 0 : :SP.ticket(name)' }]; on_error = 'ignore'"),
    ]);
    assert!(base.preview("it").is_ok());
    assert_eq!(base.run_for(["it"]), ["n,name,id | 1,a,1 | 2,b,0 | 3,x, | 4,d,2 | 5,e,3 | 6,f,4"]);
    assert_eq!(base.ask("select owner from tickets order by id"), "a | d | e | f");
}

fn a_row_whose_result_cannot_be_read_is_undone(base: &Base) {
    let settings =
        "statement = 'insert into t values (?a?) returning a as r'; types = { r = 'integer' }; on_error = 'redirect'";
    assert_eq!(
        base.execute("create table t (a text)").feeding("a\n1\nx\n2", "sql_command", settings).run_for(["it"]),
        ["a,r | 1,1 | 2,2"]
    );
    assert_eq!(base.ask("select * from t"), "1 | 2");
}

#[test]
fn nothing_is_committed_after_a_tables_own_rollback() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table t (n integer unique on conflict rollback); insert into t values (2)")
        .package(&[
            table("rows", "n\n1\n2\n3\n4"),
            on_db("add", "stored_procedure", "statement = 'insert into t values (?) returning n'; returns = 'integer'"),
            node(
                "it",
                "derived_column",
                "input = 'rows'; columns = [{ name = 'n', expression = ':SP.add(n)' }]; on_error = 'ignore'",
            ),
        ])
        .failure();
    assert_eq!(base.ask("select * from t"), "2");
}
