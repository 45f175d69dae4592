//! Choosing one whole row of a group.

use crate::expression::totals::Texts;
use crate::nodes::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowRule {
    /// The group's last row.
    #[default]
    #[schemars(title = "The last")]
    Last,
    /// The group's first row.
    #[schemars(title = "The first")]
    First,
    /// The row with the most characters.
    #[schemars(title = "The one with the most characters")]
    MostData,
    /// The row with the most columns that are not blank.
    #[schemars(title = "The one with the fewest blanks")]
    MostFilled,
    /// The row with the most columns that hold their column's most frequent value.
    #[schemars(title = "The most typical")]
    ModalExact,
}

impl RowRule {
    /// What an expression calls the rows that a rule chooses.
    pub const NAMED: [(Self, &str); 3] = [
        (Self::MostData, "CONSOL_MOSTDATA"),
        (Self::MostFilled, "CONSOL_MOSTFILLED"),
        (Self::ModalExact, "CONSOL_MODALEXACT"),
    ];

    pub fn reads_values(self) -> bool {
        !matches!(self, Self::Last | Self::First)
    }

    /// Of equals, the last wins. A group has at least one row.
    pub fn choose(self, rows: &[u32], columns: &[Texts]) -> u32 {
        let (mut points, each) = (vec![0; rows.len()], rows.iter().map(|row| *row as usize));
        for column in columns.iter().filter(|_| self.reads_values() && rows.len() > 1) {
            let own: Vec<usize> = match self {
                Self::MostData => each.clone().map(|row| column.length(row)).collect(),
                Self::MostFilled => each.clone().map(|row| column.is_filled(row).into()).collect(),
                _ => {
                    let counts: Vec<usize> = column
                        .frequencies(each.clone())
                        .into_iter()
                        .zip(each.clone())
                        .map(|(count, row)| count * usize::from(column.is_filled(row)))
                        .collect();
                    let most = counts.iter().copied().max().unwrap_or(0).max(1);
                    counts.into_iter().map(|count| (count == most).into()).collect()
                }
            };
            points.iter_mut().zip(own).for_each(|(points, own)| *points += own);
        }
        let best = rows.iter().zip(points).max_by_key(|(_, points)| *points).filter(|_| self != Self::First);
        *best.map_or(&rows[0], |(row, _)| row)
    }
}
