//! Finding statements and placeholders in SQL.

use flumen::database::Dialect::{self, MySql, Postgres, SqlServer, Sqlite};
use flumen::database::{TableName, sql};
use proptest::prelude::*;

use super::seeded;

#[test]
fn a_semicolon_ends_a_statement_only_outside_texts_comments_and_bodies() {
    let whole = [
        (Sqlite, "select ';', \"a;\", [b;], `c;` /* ; */ -- ;\n from t"),
        (Sqlite, "create temp trigger t after insert on a begin select case when 1 then 2 end; delete from b; end"),
        (Postgres, "create function f() returns int language plpgsql as $x$ begin commit; return $$;$$; end $x$"),
        (Postgres, "create function f() returns int begin atomic select 1; select 2; end"),
        (Postgres, "select E'a''\\';', 'b\\', a[1] /* /* ; */ ; */, $1"),
        (Postgres, "rollback to savepoint mine"),
        (MySql, "select 'a\\';'"),
    ];
    for (dialect, statement) in whole {
        assert_eq!(
            sql::statements(&format!("-- first\n{statement};; select 2;"), dialect),
            Ok(vec![statement, "select 2"])
        );
    }
    assert_eq!(sql::statements("declare @n int; select @n;", SqlServer), Ok(vec!["declare @n int; select @n;"]));
}

#[test]
fn no_statement_may_end_the_transaction() {
    for script in [
        "COMMIT",
        "select 1; /* */ end",
        "begin; select 1",
        "start transaction",
        "abort",
        "rollback",
        "prepare transaction 'a'",
    ] {
        assert!(sql::statements(script, Postgres).is_err(), "{script}");
    }
    assert!(sql::statements("delete from t\ncommit", SqlServer).is_err());
    assert!(!sql::is_query("select 1\ntruncate table t", SqlServer));
}

fn dialects() -> impl Strategy<Value = Dialect> {
    proptest::sample::select(vec![Sqlite, Postgres, SqlServer, MySql, Dialect::Oracle, Dialect::Standard])
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_taken_apart_without_a_panic(text in "([;'\"`$?~\\\\*/é()\\[\\]\n a-]|begin |end|e'|\\$a\\$){0,24}", dialect in dialects()) {
        prop_assert!(sql::statements(&text, dialect).unwrap_or_default().iter().all(|statement| text.contains(statement)));
        let parts = sql::template(&text, dialect, |name| name == "a");
        let spelt = parts.iter().map(|part| match part {
            sql::Part::Sql(text) => text.clone(),
            sql::Part::Value(name) => name.as_ref().map_or("?".to_owned(), |name| format!("?{name}?")),
            sql::Part::Name(name) => format!("~{name}~"),
        });
        prop_assert_eq!(String::from_iter(spelt), text.clone());
        TableName::parse(&text, dialect);
    }

    #[test]
    fn a_quoted_name_holds_no_placeholder_and_ends_no_statement(name in "[;'\"`$?\\\\*/\\[ a-]{1,12}", dialect in dialects()) {
        let statement = format!("select {} from t where a = ?", dialect.quote(&name));
        prop_assert_eq!((sql::statements(&statement, dialect), sql::count_marks(&statement, dialect)), (Ok(vec![&*statement]), 1));
    }
}
