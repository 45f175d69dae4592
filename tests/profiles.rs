//! What the designer says of a column, and the cells that it edits and pastes.

use std::collections::HashSet;

use flumen::formats::csv::cells::{rows_in, text_of};
use flumen::values::profile::Profile;
use flumen::values::{Field, Table, Type, Values};
use proptest::prelude::*;

use crate::support::*;

fn profile(values: Values) -> Profile {
    let field = Field::new("x", values.kind);
    Profile::of(&Table::of_columns([field.clone()].into_iter().collect(), vec![values]).unwrap(), &field).unwrap()
}

#[test]
fn misfits_are_what_a_conversion_would_refuse() {
    let texts = ["$1,200.50", "3,5", " 7 ", "n/a", "  "].map(Some).into_iter().chain([None]);
    let found = profile(Values::from_cells(Type::TEXT, texts).unwrap());
    assert_eq!(
        (found.nulls, found.blanks, found.padded, found.misfits.unwrap().first),
        (1, 1, 1, vec!["n/a".to_owned()])
    );
    let floats = (0..30).map(f64::from).chain([f64::NAN, f64::INFINITY]).map(Some);
    assert_eq!(profile(Values::from_cells(Type::Float, floats).unwrap()).mean, Some(14.5));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_profile_counts_every_row_once(numbers in prop::collection::vec(prop::option::of(prop_oneof![-20..20_i64, any::<i64>()]), 0..60)) {
        let found = profile(Values::from_cells(Type::INTEGER, numbers.iter().copied()).unwrap());
        let known: Vec<i64> = numbers.iter().flatten().copied().collect();
        prop_assert_eq!(found.nulls as usize, numbers.len() - known.len());
        prop_assert_eq!(found.distinct as usize, known.iter().collect::<HashSet<_>>().len());
        prop_assert_eq!(found.range, known.iter().min().zip(known.iter().max()).map(|(a, b)| [a, b].map(i64::to_string)));
        let counts: Vec<u64> = match found.histogram.is_empty() {
            true => found.most_frequent.iter().map(|(_, count)| *count).collect(),
            false => found.histogram.iter().map(|bin| bin.rows).collect(),
        };
        prop_assert_eq!(counts.iter().sum::<u64>() as usize, known.len());
    }

    #[test]
    fn cells_read_back_as_they_were_written(rows in prop::collection::vec(prop::collection::vec(prop::option::of("[a,\"\t\n é]{0,4}"), 1..4), 0..5)) {
        prop_assert_eq!(rows_in(&text_of(&rows), ","), rows);
    }
}
