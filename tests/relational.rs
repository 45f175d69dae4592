//! Join, sort and aggregate against plain references, on tables with NULLs, repeats and no rows.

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
}
