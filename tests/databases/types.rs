//! Every value comes back as it went in, or is refused.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;

on_each!(
    the_edges_of_each_type_come_back,
    any_values_come_back,
    nothing_is_rounded_or_cut_to_fit,
    an_offset_is_kept_or_its_loss_is_told
);

/// Asserts that the rows of a CSV file with these types come back from a new table, written in bulk and row by row.
fn assert_round_trip(base: &Base, types: &str, rows: &str) {
    base.write("in.csv", rows);
    let source = node(
        "rows",
        "read_csv",
        &format!(
            "path = 'in.csv'; header = true; delimiter = ','; keep_all_rows = true; types = {{ id = 'integer', {types} }}"
        ),
    );
    base.execute("drop table if exists t");
    for mode in ["create", "update"] {
        let load =
            on_db("load", "write_database", &format!("input = 'rows'; table = 't'; mode = '{mode}'; key = ['id']"));
        base.package(&[
            source.clone(),
            load,
            on_db("back", "read_database", "query = 'select * from t order by id'; after = ['load']"),
        ]);
        let [given, back] = base.run_for(["rows", "back"]);
        assert_eq!(given, back, "{mode}");
    }
    base.package(&[source, on_db("back", "read_database", "table = 't'")]);
    assert_eq!(base.types("back"), base.types("rows"));
}

fn the_edges_of_each_type_come_back(base: &Base) {
    let cases = [
        ("integer", "9223372036854775807|-9223372036854775808|0|9007199254740993"),
        ("decimal(38,10)", "9999999999999999999999999999.9999999999|-0.0000000001|0.1|12345678.1234567891|100000000|0"),
        ("decimal(10,2)", "19.90|-0.05|99999999.99|0"),
        ("decimal(38,0)", "99999999999999999999999999999999999999|-9223372036854775809|7"),
        ("float", "0.1|1.7976931348623157e308|5e-324|0.30000000000000004|-1e21|3"),
        ("boolean", "true|false"),
        ("text", "\"\"| a |007|NULL|\"a,\"\"b\"\"\r\nc\td\"|\\N|äß漢😀|1e5"),
        ("binary", "00FF5C0A|\"\"|27"),
        ("date", "0001-01-01|9999-12-31|1582-10-10|2024-02-29"),
        ("time", "00:00:00|23:59:59.999999"),
        ("datetime", "0001-01-01 00:00:00|9999-12-31 23:59:59.999999|1969-12-31 23:59:59.5|2025-03-30 02:30:00"),
        ("datetime_offset", "2025-03-30 02:30:00.000001+00:00|1800-01-01 00:00:00+00:00"),
    ];
    for (kind, values) in cases {
        let rows: String =
            values.split('|').chain([""]).enumerate().map(|(id, value)| format!("{id},{value}\n")).collect();
        assert_round_trip(base, &format!("v = '{kind}'"), &format!("id,v\n{rows}"));
    }
    let long = "long ✓ ".repeat(20_000);
    assert_round_trip(base, "v = 'text', b = 'binary'", &format!("id,v,b\n1,{long},{}\n", "AB00".repeat(20_000)));
}

fn any_values_come_back(base: &Base) {
    let digits = (any::<i128>(), 0..38_u32).prop_map(|(digits, cut)| digits % 10_i128.pow(38 - cut));
    let row = (
        any::<i64>(),
        digits,
        proptest::num::f64::NORMAL,
        "[^\\x00]{0,12}",
        proptest::collection::vec(any::<u8>(), 1..6),
    );
    let rows = proptest::collection::vec(row, 60);
    let test = |rows: Vec<(i64, i128, f64, String, Vec<u8>)>| {
        let line = |(id, (integer, digits, float, text, bytes)): (usize, &(i64, i128, f64, String, Vec<u8>))| {
            let decimal = format!(
                "{}{}.{:09}",
                if *digits < 0 { "-" } else { "" },
                digits.abs() / 1_000_000_000,
                digits.abs() % 1_000_000_000
            );
            let bytes: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            format!("{id},{integer},{decimal},{float:e},\"{}\",{bytes}\n", text.replace('"', "\"\""))
        };
        let types = "i = 'integer', d = 'decimal(38,9)', f = 'float', t = 'text', b = 'binary'";
        assert_round_trip(
            base,
            types,
            &format!("id,i,d,f,t,b\n{}", String::from_iter(rows.iter().enumerate().map(line))),
        );
        Ok(())
    };
    TestRunner::new(proptest::test_runner::Config { max_shrink_iters: 0, ..seeded(3) }).run(&rows, test).unwrap();
}

fn nothing_is_rounded_or_cut_to_fit(base: &Base) {
    let mut cases = vec![
        ("numeric(6,2)", "1.005", "more decimal places"),
        ("numeric(6,2)", "12345", "out of range"),
        ("integer", "2.5", "not a whole number"),
        ("date", "2025-03-01 10:00:00", "a time of day"),
        ("timestamp", "2025-03-01 10:00:00+02:00", "an offset"),
        ("double precision", "9007199254740993", "more digits"),
        ("boolean", "2", "not true or false"),
    ];
    cases.extend(match base.is_sqlite() {
        true => vec![
            ("numeric", "1234567890.1234567", "SQLite would round"),
            ("string", "007", "SQLite would make a number of"),
        ],
        false => vec![
            ("varchar(3)", "\"abc  \"", "longer than the 3 characters"),
            ("timestamp(0)", "2025-03-01 10:00:00.5", "digits of a second"),
            ("real", "16777217", "more digits"),
            ("time(0)", "10:00:00.6", "digits of a second"),
            ("numeric(28,6)", "1.1234567", "more decimal places"),
            ("numeric(50,2)", "1.239", "would round"),
            ("numeric(5,-2)", "1234", "would round"),
            ("money", "1.005", "would round"),
            ("\"char\"", "abc", "longer than"),
            ("integer", "2025-03-01", "Convert it first"),
        ],
    });
    for (declared, value, why) in cases {
        base.execute(&format!("drop table if exists t; create table t (v {declared})"));
        assert_mentions(&base.feeding(&format!("v\n{value}"), "write_database", "table = 't'").failure(), &[why]);
    }
    base.execute("drop table t; create table t (flag integer, v numeric(6,2))");
    assert_mentions(
        &base.feeding("flag,v\ntrue,1.006", "write_database", "table = 't'; on_truncation = 'ignore'").told(),
        &["had a value cut"],
    );
    assert_eq!(base.ask("select * from t"), "1,1.01");
}

fn an_offset_is_kept_or_its_loss_is_told(base: &Base) {
    let said = base.feeding("at\n2025-03-01 10:00:00+02:00", "write_database", "table = 't'").told();
    assert_eq!(said.contains("1 value of \"at\" will come back in UTC"), !base.is_sqlite());
    assert_eq!(
        base.ask("select * from t"),
        if base.is_sqlite() { "2025-03-01 10:00:00+02:00" } else { "2025-03-01 08:00:00+00" }
    );
}

#[test]
fn sqlite_columns_that_break_their_type_or_have_none_lose_nothing() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table t (id integer, n integer, any, mixed, none); insert into t values (1, 5, 1, 1, null), (2, 'n/a', 2.5, 'x', null)");
    let with = |settings: &str| base.package(&[on_db("it", "read_database", &format!("table = 't'; {settings}"))]);
    assert_mentions(
        &with("").failure(),
        &["Row 2, column \"n\"", "\"n/a\" is not a whole number", "id = 2", "pin the column"],
    );
    assert_mentions(
        &with("on_error = 'redirect'").rows("it.errors"),
        &["ErrorFile,ErrorLine,ErrorRow,ErrorCode", "t,2,\"id = 2,"],
    );
    assert_eq!(with("types = { n = 'text' }").rows("it"), "id,n,any,mixed,none\n1,5,1,1,\n2,n/a,2.5,x,");
    assert_eq!(base.types("it"), "integer text float text empty");
    assert_mentions(&base.said("it"), &["No one type holds all values of \"mixed\""]);
}

#[test]
fn an_sqlite_decimal_is_read_as_sqlite_shows_it() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table t (v decimal(10,2)); insert into t values (0.1 + 0.2)").package(&[on_db(
        "it",
        "read_database",
        "table = 't'",
    )]);
    assert_eq!(base.rows("it"), "v\n0.30");
    assert_mentions(&base.execute("insert into t values (0.301)").failure(), &["0.301", "more decimal places"]);
}
