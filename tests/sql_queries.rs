//! The SQL Query: SQLite's answers on small tables with NULLs, and what is Flumen's own.

use proptest::prelude::*;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use crate::support::*;

/// `a` is id, k, x, s and `b` is id, k, y, s.
const QUERIES: &str = include_str!("sql_queries.sql");

fn package(tables: &[String], inputs: &str, query: &str) -> Folder {
    Folder::with(&[
        tables.concat(),
        format!("[nodes.q]\nkind = 'sql_query'\ninputs = {inputs}\nquery = '''\n{query} '''\n"),
    ])
}

fn shop(query: &str) -> Folder {
    let orders =
        "id,customer,amount,day,note\n1,7,19.99,2024-01-31,50% off\n2,7,0.01,2024-02-29,\n3,8,5.00,2024-03-01,Rush";
    let tables = [
        "[parameters]\nleast = 5\n".to_owned(),
        table("orders", orders),
        table("customers", "id,Full Name\n7,Ana\n9,Éva"),
    ];
    package(&tables, "['orders', 'customers']", query)
}

type Row = (Option<i64>, Option<i64>, Option<&'static str>);

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let text = prop::sample::select(vec!["ab", "b", "abc", "c"]);
    let row = (
        prop::option::weighted(0.8, 0..4_i64),
        prop::option::weighted(0.8, -3..7_i64),
        prop::option::weighted(0.8, text),
    );
    prop::collection::vec(row, 0..9)
}

fn loaded(database: &Connection, name: &str, value: &str, rows: &[Row]) -> String {
    database.execute_batch(&format!("create table {name} (id integer, k integer, {value} integer, s text)")).unwrap();
    let mut text = format!("id,k,{value},s");
    for ((k, x, s), id) in rows.iter().zip(1_i64..) {
        database.execute(&format!("insert into {name} values (?, ?, ?, ?)"), (id, k, x, s)).unwrap();
        let [k, x] = [k, x].map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        text += &format!("\n{id},{k},{x},{}", s.unwrap_or_default());
    }
    table(name, &text) + &*format!("types = {{ id = 'integer', k = 'integer', {value} = 'integer', s = 'text' }}\n")
}

/// SQLite has no booleans, and its means are floats.
fn plain(cell: Option<String>) -> String {
    let cell = cell.map_or("NULL".to_owned(), |cell| cell.replace("true", "1").replace("false", "0"));
    cell.parse::<f64>().map_or(cell, |number| format!("{:.9}", number + 0.0))
}

fn answer(database: &Connection, query: &str) -> Vec<Vec<String>> {
    let mut statement = database.prepare(query).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef| match value {
        ValueRef::Integer(integer) => Some(integer.to_string()),
        ValueRef::Real(float) => Some(float.to_string()),
        other => other.as_str().ok().map(str::to_owned),
    };
    let rows = statement.query_map([], |row| Ok((0..width).map(|at| plain(cell(row.get_ref_unwrap(at)))).collect()));
    rows.unwrap().map(Result::unwrap).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(8) })]

    #[test]
    fn every_query_gives_what_sqlite_does(a in rows(), b in rows()) {
        let database = Connection::open_in_memory().unwrap();
        let (tables, mut faults) = ([loaded(&database, "a", "x", &a), loaded(&database, "b", "y", &b)], Vec::new());
        for query in QUERIES.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
            // Where the order is fixed, the query ends in a semicolon.
            let in_order = |mut rows: Vec<Vec<String>>| {
                rows.sort_by(|a, b| if query.ends_with(';') { std::cmp::Ordering::Equal } else { a.cmp(b) });
                rows
            };
            let own = package(&tables, "['a', 'b']", query).preview("q").map(|preview| {
                let columns = preview.table.cells().unwrap();
                in_order((0..preview.table.height()).map(|row| columns.iter().map(|cells| plain(cells.text(row))).collect()).collect())
            });
            let wanted = in_order(answer(&database, query));
            faults.extend((own.as_ref() != Ok(&wanted)).then(|| format!("{query}\n{own:?}\n{wanted:?}")));
        }
        prop_assert!(faults.is_empty(), "{}", faults.join("\n\n").replace(".000000000", "").replace('"', ""));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_spoilt_query_gets_an_answer_or_a_message(line in any::<prop::sample::Index>(), cuts in any::<[prop::sample::Index; 3]>()) {
        let lines: Vec<&str> = QUERIES.lines().filter(|line| line.len() > 20).collect();
        let mut words: Vec<&str> = line.get(&lines).split(' ').collect();
        let [from, to, other] = cuts.map(|cut| cut.index(words.len()));
        words[to] = words[from];
        words.swap(to, if other % 2 == 0 { to } else { other });
        let tables = [table("a", "id,k,x,s\n1,1,2,ab\n2,,,"), table("b", "id,k,y,s\n1,1,3,b")];
        let said = package(&tables, "['a', 'b']", &words.join(" ")).said("q");
        prop_assert!(!said.contains("fault in Flumen"), "{}: {said}", words.join(" "));
    }
}

#[test]
fn what_sqlite_lacks_or_does_otherwise() {
    let cases = [
        ("select sum(amount) as s, 7 / 2 as half, 0.1 + 0.2 as t from orders", "s,half,t\n25.00,3.5,0.3"),
        ("SELECT ID, amount * 2 FROM Orders WHERE amount >= @least", "id,amount * 2\n1,39.98\n3,10.00"),
        ("select top 1 [Full Name], \"full name\" from customers order by 1 desc", "Full Name,Full Name_2\nÉva,Éva"),
        (
            "select * except (note, day, amount) from orders order by id offset 1 rows fetch first 1 rows only",
            "id,customer\n2,7",
        ),
        ("select id from orders qualify row_number() over (partition by customer order by day desc) = 1", "id\n2\n3"),
        ("select distinct on (customer) id from orders order by customer, amount", "id\n2\n3"),
        ("select customer, median(amount) as m from orders group by all", "customer,m\n7,10\n8,5"),
        (
            "select @[User::least] as n, rand() = rand() as same, current_date > day as past from orders limit 1",
            "n,same,past\n5,false,true",
        ),
        ("select customer from orders intersect all select 7", "customer\n7"),
        ("select customer from orders except all select id from customers", "customer\n7\n8"),
        ("select * from (values (1, 'x'), (2.5, null)) as v (n, t)", "n,t\n1.0,x\n2.5,"),
        (
            "select extract(month from day) as m, day + interval '1' month as d, datediff(day, date '2024-01-01', day) as n from orders where day < '2024-02-01'",
            "m,d,n\n1,2024-02-29 00:00:00,30",
        ),
        (
            "select cast(amount > 1 as int) as c, try_cast(note as int) as t, amount::varchar as v from orders where id = 1",
            "c,t,v\n1,,19.99",
        ),
        (
            "select id from orders where note ilike 'rush' or note like 'RUSH%' or note like '%!%%' escape '!'",
            "id\n1\n3",
        ),
        ("select id * 2 as twice, twice + 1 as more from orders where twice > 4", "twice,more\n6,7"),
        ("select last_value(note) ignore nulls over (order by id) as n from orders", "n\n50% off\n50% off\nRush"),
        ("select case when id < 0 then (select id from customers) end as c from orders where id = 1", "c\n"),
        ("\u{feff}-- note\r\nselect count(*) as n\r\nfrom orders;\r\n", "n\n3"),
    ];
    let wrong = cases.iter().map(|(query, rows)| (query, shop(query).preview("q").map(|got| csv(&got.table)), rows));
    let wrong: Vec<_> = wrong.filter(|(_, got, rows)| got.as_deref() != Ok(**rows)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_check_names_the_mistake_and_its_line() {
    let cases = [
        (
            "select id\nfrom orders\nwhere amout > 1",
            "There is no column \"amout\". Did you mean \"amount\"? See line 3",
        ),
        ("select id\nfrom order_s", "There is no table \"order_s\""),
        ("select id from orders, customers", "Several columns are called \"id\". Say which, as in orders.id."),
        ("select o.id from orders", "FROM has no table \"o\""),
        ("select id,\nsum(amount) from orders group by customer", "\"id\" has several values in a group"),
        ("select id from orders where sum(amount) > 1", "use HAVING"),
        ("select id from orders where rank() over (order by id) = 1", "use QUALIFY"),
        ("select rank() from orders", "needs OVER"),
        ("select id\nfrom orders\nwhere (id = 1", "but it ends here. See line 3"),
        ("select id from orders where note = \"Rush\"", "Text goes in single quotes"),
        ("select id from orders\nwhere note > 5", "cannot be compared with integer"),
        ("select id from orders union select note from orders", "\"id\" is integer in one part and text in another"),
        ("select id from orders union select 1, 2", "This has 2 columns"),
        ("select (select 1, 2)", "must give one column"),
        ("select distinct customer from orders order by id", "With DISTINCT"),
        ("select id from orders order by 2", "There is no column number 2"),
        ("select id from orders limit -1", "0 or more"),
        ("select @most", "There is no parameter \"most\""),
        ("delete from orders", "starts with SELECT"),
        ("select 1; select 2", "one query"),
        ("select * from orders join customers", "needs ON or USING"),
        ("with recursive n as (select 1) select * from n", "WITH RECURSIVE is not supported"),
        ("select 1 from orders\ngroup by rollup (id)", "ROLLUP (id) is not supported in a SQL Query. See line 2"),
        (
            "select sum(id) over (order by id range 1 preceding) from orders",
            "RANGE BETWEEN 1 PRECEDING AND CURRENT ROW is not supported",
        ),
        ("select id from orders where id > all (select 1)", "is not supported"),
        ("select (select 1 from (select o.id) t) from orders o", "cannot be read within FROM"),
    ];
    let wrong = cases.iter().map(|(query, words)| (query, shop(query).problems(), words));
    let wrong: Vec<_> = wrong.filter(|(_, said, words)| !said.contains(**words)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn nothing_wraps_and_a_row_that_fails_is_named() {
    assert_mentions(
        &shop("select 1,\n9223372036854775807 + id from orders").failure(),
        &["Row 1", "line 2 of the query", "orders.id = 1"],
    );
    assert_mentions(&shop("select (select id from customers) from orders").failure(), &["gives several rows"]);
}

#[test]
fn a_huge_query_is_answered_or_refused_at_once() {
    let values: Vec<String> = (0..20_000).map(|number| number.to_string()).collect();
    assert_eq!(shop(&format!("select count(*) as n from orders where id in ({})", values.join(","))).rows("q"), "n\n3");
    assert_eq!(
        shop(&format!("select count(*) as n from orders where id = {}", values[..300].join(" or id = "))).rows("q"),
        "n\n3"
    );
    let doubling: String = (0..40).map(|at| format!(", c{at} + c{at} as c{}", at + 1)).collect();
    let cases = [
        (format!("select {}", values.join("+")), "at most 10,000 words"),
        (format!("select {}1{}", "(".repeat(900), ")".repeat(900)), "at most 100 levels"),
        (format!("select 1{}", " union select 1".repeat(3000)), "too many tables"),
        (format!("select 1 as c0{doubling}"), "too long"),
    ];
    cases.iter().for_each(|(query, words)| assert_mentions(&shop(query).problems(), &[words]));
}

#[test]
fn a_name_keeps_its_table_whatever_becomes_of_the_wires() {
    let tables =
        [table("new", "n\n1"), table("old", "n\n2"), node("low", "filter", "input = 'old'; condition = 'n < 2'")];
    let named = |inputs: &str| {
        package(&tables, &format!("{inputs}\nnames = [{{ input = 'new', name = 't' }}]"), "select n from t")
    };
    assert_eq!([named("['new', 'old']").rows("q"), named("['old', 'new']").rows("q")], ["n\n1"; 2]);
    assert_mentions(&named("['old']").problems(), &["No input is called \"new\""]);
    assert_eq!(package(&tables, "['low', 'low.rejected']", "select rejected.n from low.rejected").rows("q"), "n\n2");
    let off = [table("new", "n\n1") + "disabled = true\n", table("old", "n\n2")];
    assert!(package(&off, "['new', 'old']", "select n from new").preview("q").is_err());
}

#[test]
fn equal_keys_are_not_found_by_trying_all_pairs() {
    let tables = [node("n", "number_range", "from = 1; to = 20000; name = 'i'")];
    let query = "with m as (select i, i % 2 as odd from n) select count(*) as c from m a, n b where a.i = b.i + 1 and exists (select 1 from n where n.i = a.i * 2) \
                 and a.i >= (select avg(i) from m c where c.odd = a.odd) - 5000";
    assert_eq!(package(&tables, "['n']", query).rows("q"), "c\n5000");
}
