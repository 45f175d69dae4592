//! Joins, lookups, sorts, totals and pivots against plain references, on tables with NULLs, repeats and no rows.

use proptest::prelude::*;

use crate::support::*;

type Keys = Vec<Option<u8>>;

fn keys() -> impl Strategy<Value = Keys> {
    prop::collection::vec(prop::option::weighted(0.8, 0..6_u8), 0..14)
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn lines(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    std::iter::once(header.to_owned()).chain(rows).collect::<Vec<_>>().join("\n")
}

/// A table of keys, with each row's number in a column of the table's name.
fn numbered(name: &str, keys: &Keys) -> String {
    table(name, &lines(&format!("k,{name}"), keys.iter().enumerate().map(|(at, key)| format!("{},{at}", cell(*key)))))
}

/// A key and a value.
type Pair = (Option<u8>, Option<u8>);

fn pairs() -> impl Strategy<Value = Vec<Pair>> {
    let pair = (prop::option::weighted(0.85, 0..3_u8), prop::option::weighted(0.85, 0..6_u8));
    prop_oneof![1 => Just(Vec::new()), 9 => prop::collection::vec(pair, 1..14)]
}

/// As `pairs`, or with enough different values for a search to be long.
fn spread() -> impl Strategy<Value = Vec<Pair>> {
    prop_oneof![
        pairs(),
        prop::collection::vec((prop::option::weighted(0.95, 0..60_u8), (0..30_u8).prop_map(Some)), 20..60)
    ]
}

/// A tolerance and a direction.
fn nearness() -> impl Strategy<Value = (&'static str, &'static str)> {
    let directions = &["nearest", "nearest", "nearest", "backward", "forward", "before", "after"][..];
    (prop::sample::select(&["", "", "0", "1", "3", "30%", "200%"][..]), prop::sample::select(directions))
}

/// As `numbered`, with the values in `v`.
fn valued(name: &str, rows: &[Pair]) -> String {
    table(
        name,
        &lines(
            &format!("k,v,{name}"),
            rows.iter().enumerate().map(|(at, row)| format!("{},{},{at}", cell(row.0), cell(row.1))),
        ),
    )
}

/// The numbers of the rows that a node `it` pairs.
fn partners(left: &[Pair], right: &[Pair], pairing: String) -> String {
    Folder::with(&[
        valued("l", left),
        valued("r", right),
        pairing,
        node("out", "select", "input = 'it'; keep = ['l', 'r']"),
    ])
    .rows("out")
}

fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    values.for_each(|value| seen.extend((!seen.contains(&value)).then_some(value)));
    seen
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn joins(left in keys(), right in keys(), how in prop::sample::select(&["inner", "left", "right", "full"][..]), nulls_equal: bool) {
        let matches = |a: Option<u8>, b: Option<u8>| a == b && (a.is_some() || nulls_equal);
        let (mut rows, mut left_only, mut right_only) = (Vec::new(), 0, Vec::new());
        for (l, key) in left.iter().enumerate() {
            rows.extend(right.iter().enumerate().filter(|(_, other)| matches(*key, **other)).map(|(r, _)| format!("{},{l},{r}", cell(*key))));
            if !right.iter().any(|other| matches(*key, *other)) {
                if matches!(how, "left" | "full") { rows.push(format!("{},{l},", cell(*key))) } else { left_only += 1 }
            }
        }
        for (r, key) in right.iter().enumerate().filter(|(_, key)| !left.iter().any(|other| matches(**key, *other))) {
            if matches!(how, "right" | "full") { rows.push(format!("{},,{r}", cell(*key))) } else { right_only.push(format!("{},{r}", cell(*key))) }
        }
        let join = node("it", "join", &format!("left = 'l'; right = 'r'; on = ['k']; how = '{how}'; nulls_equal = {nulls_equal}"));
        let folder = Folder::with(&[numbered("l", &left), numbered("r", &right), join]);
        prop_assert_eq!(folder.rows("it"), lines("k,l,r", rows));
        prop_assert_eq!(folder.rows("it.right_only"), lines("k,r", right_only));
        prop_assert_eq!(folder.run().rows("it.left_only").unwrap_or(0), left_only);
    }

    #[test]
    fn sorts(keys in keys(), descending: bool, distinct: bool) {
        let mut rows: Vec<(usize, Option<u8>)> = keys.iter().copied().enumerate().filter(|(at, key)| !distinct || !keys[..*at].contains(key)).collect();
        rows.sort_by(|a, b| if descending { b.1.cmp(&a.1) } else { a.1.cmp(&b.1) });
        let sort = node("it", "sort", &format!("input = 'n'; by = [{{ column = 'k', descending = {descending} }}]; remove_duplicates = {distinct}"));
        let wanted = lines("k,n", rows.iter().map(|(at, key)| format!("{},{at}", cell(*key))));
        prop_assert_eq!(Folder::with(&[numbered("n", &keys), sort]).rows("it"), wanted);
    }

    #[test]
    fn groups(keys in keys()) {
        let firsts = keys.iter().enumerate().filter(|(at, key)| !keys[..*at].contains(key));
        let wanted = firsts.map(|(first, key)| {
            let members: Vec<usize> = (0..keys.len()).filter(|at| keys[*at] == *key).collect();
            format!("{},{},{},{first}", cell(*key), members.len(), members.iter().sum::<usize>())
        });
        let columns = "[{ operation = 'count_all' }, { operation = 'sum', column = 'n' }, { operation = 'minimum', column = 'n' }]";
        let aggregate = node("it", "aggregate", &format!("input = 'n'; group_by = ['k']; columns = {columns}"));
        prop_assert_eq!(Folder::with(&[numbered("n", &keys), aggregate]).rows("it"), lines("k,count,sum_n,minimum_n", wanted));
    }

    #[test]
    fn joins_with_a_condition(left in pairs(), right in pairs(), how in prop::sample::select(&["inner", "left", "right", "full"][..])) {
        let matches = |a: &Pair, b: &Pair| a.0.is_some() && a.0 == b.0 && a.1.zip(b.1).is_some_and(|(a, b)| a < b);
        let mut rows = Vec::new();
        for (l, own) in left.iter().enumerate() {
            let before = rows.len();
            rows.extend(right.iter().enumerate().filter(|(_, other)| matches(own, other)).map(|(r, _)| format!("{l},{r}")));
            rows.extend((rows.len() == before && matches!(how, "left" | "full")).then(|| format!("{l},")));
        }
        let lone = right.iter().enumerate().filter(|(_, other)| !left.iter().any(|own| matches(own, other)));
        rows.extend(lone.filter(|_| matches!(how, "right" | "full")).map(|(r, _)| format!(",{r}")));
        let join = node("it", "join", &format!("left = 'l'; right = 'r'; on = ['k']; how = '{how}'; condition = 'v < v_right'"));
        prop_assert_eq!(partners(&left, &right, join), lines("l,r", rows));
    }

    #[test]
    fn lookups(
        left in pairs(),
        right in pairs(),
        several in prop::sample::select(&["error", "refuse", "first", "last", "all"][..]),
        range in prop::option::of((prop::sample::select(&[">=", ">", "<=", "<", "!="][..]), any::<bool>())),
        (by_key, nulls_equal) in any::<(bool, bool)>(),
    ) {
        let by_key = by_key || range.is_none();
        let matches = |a: &Pair, b: &Pair| {
            let passes = |(test, is_open): (&str, bool)| match (a.1, b.1) {
                (Some(a), Some(b)) => if test == "!=" { a != b } else { test.contains(['<', '=', '>'][(a.cmp(&b) as i8 + 1) as usize]) },
                (own, _) => own.is_some() && is_open,
            };
            (!by_key || a.0 == b.0 && (a.0.is_some() || nulls_equal)) && range.is_none_or(passes)
        };
        let (mut rows, mut missed, mut failed) = (Vec::new(), 0, 0);
        for (l, own) in left.iter().enumerate() {
            let found: Vec<Option<u8>> = right.iter().filter(|other| matches(own, other)).map(|other| other.1).collect();
            let taken = match several {
                _ if found.is_empty() => { missed += 1; &[][..] }
                "refuse" if found.len() > 1 => { failed += 1; &[] }
                "error" if found.iter().any(|value| *value != found[0]) => { failed += 1; &[] }
                "all" => &found,
                "last" => &found[found.len() - 1..],
                _ => &found[..1],
            };
            rows.extend(taken.iter().map(|value| format!("{},{},{l},{}", cell(own.0), cell(own.1), cell(*value))));
        }
        let ranges = range.map(|(test, is_open)| format!("{{ left = 'v', is = '{test}', right = 'v', open_ended = {is_open} }}")).unwrap_or_default();
        let settings = format!(
            "input = 'l'; reference = 'r'; on = [{}]; ranges = [{ranges}]; columns = ['v']; multiple_matches = '{several}'; \
             nulls_equal = {nulls_equal}; no_match = 'redirect'; on_error = 'redirect'",
            if by_key { "'k'" } else { "" }
        );
        let folder = Folder::with(&[valued("l", &left), valued("r", &right), node("it", "lookup", &settings)]);
        prop_assert_eq!(folder.rows("it"), lines("k,v,l,v_2", rows));
        let report = folder.run();
        prop_assert_eq!([report.rows("it.no_match"), report.rows("it.errors")], [Some(missed), Some(failed)]);
    }

    #[test]
    fn totals(rows in pairs()) {
        let wanted = distinct(rows.iter().map(|row| row.0)).into_iter().map(|key| {
            let values: Vec<u8> = rows.iter().filter(|row| row.0 == key).filter_map(|row| row.1).collect();
            let (mut sorted, count) = (values.clone(), values.len());
            sorted.sort();
            let median = (count > 0).then(|| f64::from(sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0);
            let large = values.iter().copied().filter(|value| *value > 2).reduce(|a, b| a + b);
            let joined = values.iter().map(u8::to_string).reduce(|a, b| a + "+" + &*b);
            let cells = [cell(key), count.to_string(), distinct(values.iter()).len().to_string(), cell(sorted.last()), cell(median)];
            [&cells[..], &[cell(values.first()), cell(values.last()), cell(joined), cell(large)]].concat().join(",")
        });
        let operations = ["count", "count_distinct", "maximum", "median", "first", "last"];
        let columns = operations.map(|operation| format!("{{ operation = '{operation}', column = 'v', name = '{operation}' }}")).join(", ");
        let formulas = "{ name = 'all', expression = 'JOIN_TEXT(v, \"+\")' }, { name = 'large', expression = 'SUM(v, v > 2)' }";
        let aggregate = node("it", "aggregate", &format!("input = 'n'; group_by = ['k']; columns = [{columns}]; formulas = [{formulas}]"));
        let header = format!("k,{},all,large", operations.join(","));
        prop_assert_eq!(Folder::with(&[valued("n", &rows), aggregate]).rows("it"), lines(&header, wanted));
    }

    #[test]
    fn pivots(rows in pairs(), total_row: bool, total_column: bool) {
        // `None` is the total.
        let with_total = |keys: Vec<Option<u8>>, has: bool| keys.into_iter().map(Some).chain(has.then_some(None)).collect::<Vec<_>>();
        let sets = with_total(distinct(rows.iter().map(|row| row.0)), total_row && !rows.is_empty());
        let headings = with_total(distinct(rows.iter().map(|row| row.1)), total_column);
        let sum = |set: Option<Option<u8>>, heading: Option<Option<u8>>| {
            let own = rows.iter().enumerate().filter(|(_, row)| set.is_none_or(|key| key == row.0) && heading.is_none_or(|key| key == row.1));
            cell(own.map(|(at, _)| at).reduce(|a, b| a + b))
        };
        let name = |key: &Option<Option<u8>>, null: &str| key.map_or("Total".to_owned(), |key| key.map_or(null.to_owned(), |key| key.to_string()));
        let line = |first: String, others: Vec<String>| [vec![first], others].concat().join(",");
        let header = line("k".to_owned(), headings.iter().map(|key| name(key, "NULL")).collect());
        let wanted = sets.iter().map(|set| line(name(set, ""), headings.iter().map(|heading| sum(*set, *heading)).collect()));
        let settings = format!("input = 'n'; set_key = ['k']; pivot_key = 'v'; value = 'n'; operation = 'sum'; total_row = {total_row}; total_column = {total_column}");
        prop_assert_eq!(Folder::with(&[valued("n", &rows), node("it", "pivot", &settings)]).rows("it"), lines(&header, wanted));
    }

    #[test]
    fn unpivots(rows in pairs(), keep_nulls: bool) {
        let wanted = rows.iter().enumerate().flat_map(|(at, row)| {
            let kept = [("k", row.0), ("v", row.1)].into_iter().filter(|(_, value)| keep_nulls || value.is_some());
            let own: Vec<String> = kept.map(|(name, value)| format!("{at},{name},{}", cell(value))).collect();
            if own.is_empty() { vec![format!("{at},,")] } else { own }
        });
        let unpivot = node("it", "unpivot", &format!("input = 'n'; except = ['n']; keep_nulls = {keep_nulls}"));
        prop_assert_eq!(Folder::with(&[valued("n", &rows), unpivot]).rows("it"), lines("n,name,value", wanted));
    }

    #[test]
    fn tolerance_matches(left in spread(), right in spread(), near in [nearness(), nearness()]) {
        let distance = |a: Option<u8>, b: Option<u8>, at: usize| {
            let (a, b, (within, direction)) = (u32::from(a?), u32::from(b?), near[at]);
            let most = within.strip_suffix('%').map_or_else(|| within.parse().ok(), |share| Some(a * share.parse::<u32>().ok()? / 100));
            let is_ahead = match direction { "backward" => b <= a, "forward" => b >= a, "before" => b < a, "after" => b > a, _ => true };
            Some(a.abs_diff(b)).filter(|distance| is_ahead && most.is_none_or(|most| *distance <= most))
        };
        let all = left.iter().enumerate().flat_map(|own| right.iter().enumerate().map(move |other| (own, other)));
        let mut close: Vec<_> = all.filter_map(|((l, a), (r, b))| Some((distance(a.0, b.0, 0)?, distance(a.1, b.1, 1)?, l, r))).collect();
        close.sort();
        let mut taken: Vec<(usize, usize)> = Vec::new();
        for (_, _, l, r) in close {
            taken.extend(taken.iter().all(|pair| pair.0 != l && pair.1 != r).then_some((l, r)));
        }
        taken.sort();
        let setting = |(column, (within, direction)): (&str, (&str, &str))| {
            let within = if within.is_empty() { String::new() } else { format!(", tolerance = '{within}'") };
            format!("{{ left = '{column}', right = '{column}', direction = '{direction}'{within} }}")
        };
        let near = [("k", near[0]), ("v", near[1])].map(setting).join(", ");
        let matching = node("it", "tolerance_match", &format!("left = 'l'; right = 'r'; near = [{near}]"));
        prop_assert_eq!(partners(&left, &right, matching), lines("l,r", taken.iter().map(|(l, r)| format!("{l},{r}"))));
    }

    #[test]
    fn asof_joins(left in pairs(), right in pairs()) {
        let wanted = left.iter().enumerate().map(|(l, own)| {
            let earlier = right.iter().enumerate().filter(|(_, other)| own.0.is_some() && other.0 == own.0 && other.1.is_some() && other.1 <= own.1);
            format!("{l},{}", cell(earlier.max_by_key(|(_, other)| other.1).map(|(r, _)| r)))
        });
        let join = node("it", "asof_join", "left = 'l'; right = 'r'; on = ['k']; at = 'v'");
        prop_assert_eq!(partners(&left, &right, join), lines("l,r", wanted));
    }
}
