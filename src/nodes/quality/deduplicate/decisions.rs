//! The ids of the rows, and what people have decided about pairs of them.

use hashbrown::HashMap;
use polars::prelude::SortOptions;

use super::DECISIONS;
use crate::nodes::prelude::*;
use crate::values::Table;
use crate::values::convert::{Rules, from_text};
use crate::values::format::{grouped, quoted};

pub struct Ids {
    pub values: Values,
    /// As text, which is how other tables and runs are matched with them. There are none for row numbers.
    pub rows: HashMap<String, u32>,
}

impl Ids {
    pub fn new(table: &Table, field: Option<&Field>) -> Result<Self, Diagnostic> {
        let Some(field) = field else {
            return Ok(Self {
                values: Values::from_cells(Type::INTEGER, (1..=table.height() as i64).map(Some))?,
                rows: HashMap::new(),
            });
        };
        let (values, mut rows) = (table.values(field)?, HashMap::new());
        for (id, row) in values.shown()?.texts()?.iter().zip(0_u32..) {
            let number = |row: u32| grouped(u64::from(row) + 1);
            let message = match id.map(|id| (id, rows.insert(id.to_owned(), row))) {
                Some((_, None)) => continue,
                Some((id, Some(other))) => {
                    format!("Rows {} and {} both have the id {}.", number(other), number(row), quoted(id))
                }
                None => format!("Row {} has no id.", number(row)),
            };
            return Err(
                Diagnostic::error(format!("{message} Each row needs a \"{}\" of its own.", field.name)).at("id")
            );
        }
        Ok(Self { values, rows })
    }

    /// The rows, from the lowest id.
    pub fn ascending(&self) -> Vec<u32> {
        self.values.series.arg_sort(SortOptions::default()).into_no_null_iter().collect()
    }

    pub fn describe(&self, row: u32) -> String {
        crate::values::format::Cells::new(&self.values).map(|cells| cells.describe(row as usize)).unwrap_or_default()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DecisionColumns {
    /// The column of `decisions` and of `review` that holds one id of a pair.
    #[serde(default = "first")]
    #[schemars(title = "First id", extend("of" = "second", "section" = "Review"))]
    first_id_column: ColumnName,
    /// The column that holds the other.
    #[serde(default = "second")]
    #[schemars(title = "Second id", extend("of" = "second", "section" = "Review"))]
    second_id_column: ColumnName,
    /// The column that says `match` or `never`, or else `yes` or `no`. A pair that is blank there is still open.
    #[serde(default = "decision")]
    #[schemars(title = "Decision", extend("of" = "second", "section" = "Review"))]
    decision_column: ColumnName,
}

default_texts!(first: ColumnName = "id_1", second: ColumnName = "id_2", decision: ColumnName = "decision");

impl DecisionColumns {
    pub fn names(&self) -> [&ColumnName; 3] {
        [&self.first_id_column, &self.second_id_column, &self.decision_column]
    }

    /// The three columns as text. They are empty if nothing is wired, or something is wrong.
    pub fn resolve(&self, context: &mut Context) -> Result<[Values; 3], Diagnostic> {
        let mut columns = [(); 3].map(|()| Values::nulls(Type::TEXT, 0));
        let Some(table) = context.inputs.contains_key(DECISIONS).then(|| context.table(DECISIONS)).transpose()? else {
            return Ok(columns);
        };
        for (at, property) in ["first_id_column", "second_id_column", "decision_column"].into_iter().enumerate() {
            let field = context.column(&table.schema, self.names()[at], property);
            context.consults(DECISIONS, &table.schema, [&field]);
            if !context.has_errors() {
                columns[at] = table.values(&field)?.shown()?;
            }
        }
        Ok(columns)
    }
}

pub struct Decision {
    /// An id that the input lacks has no row.
    pub rows: [Option<u32>; 2],
    pub matches: bool,
}

impl Decision {
    pub fn word(&self) -> &'static str {
        if self.matches { "match" } else { "never" }
    }
}

pub struct Decisions {
    pub pairs: Vec<Decision>,
    /// Those of each pair, in the type of the input's.
    pub ids: [Values; 2],
}

fn says_match(word: &str) -> Option<bool> {
    match &*word.to_lowercase().replace([' ', '-', '_'], "") {
        "match" | "yes" | "y" | "true" | "1" | "same" | "merge" => Some(true),
        "never" | "nevermatch" | "nomatch" | "no" | "n" | "false" | "0" | "different" => Some(false),
        _ => None,
    }
}

impl Decisions {
    pub fn new(context: &mut Context, [first, second, words]: [Values; 3], ids: &Ids) -> Result<Self, Diagnostic> {
        let refuse = |row: usize, why: String| {
            Diagnostic::error(format!("Row {} of the decisions: {why}.", grouped(row as u64 + 1))).at(DECISIONS)
        };
        let decided: Vec<(usize, &str)> = words
            .texts()?
            .iter()
            .enumerate()
            .filter_map(|(row, word)| Some((row, word.filter(|word| !word.trim().is_empty())?)))
            .collect();
        let typed = |texts: &Values| {
            let texts = texts.texts()?;
            let kind = if ids.values.kind == Type::Empty { Type::TEXT } else { ids.values.kind };
            let computed = from_text(decided.iter().map(|(row, _)| texts.get(*row)), kind, Rules::LOSSLESS)?;
            computed
                .faults
                .first()
                .map_or(Ok(computed.values.clone()), |(at, fault)| Err(refuse(decided[*at].0, fault.message.clone())))
        };
        let (own, mut pairs) = ([typed(&first)?, typed(&second)?], Vec::new());
        let [first, second] = [own[0].shown()?, own[1].shown()?];
        for ((&(row, word), a), b) in decided.iter().zip(first.texts()?.iter()).zip(second.texts()?.iter()) {
            let matches =
                says_match(word).ok_or_else(|| refuse(row, format!("{} is neither match nor never", quoted(word))))?;
            let (a, b) =
                a.zip(b).filter(|(a, b)| a != b).ok_or_else(|| refuse(row, "it needs two different ids".to_owned()))?;
            pairs.push(Decision { rows: [a, b].map(|id| ids.rows.get(id).copied()), matches });
        }
        let idle = pairs.iter().filter(|pair| pair.rows.contains(&None)).count() as u64;
        let note =
            format!("{} named an id that is not among these rows, and had no effect.", counted(idle, "decision"));
        (idle > 0).then(|| context.report(Diagnostic::note(note).at(DECISIONS)));
        Ok(Self { pairs, ids: own })
    }

    /// The pairs of rows with this decision.
    pub fn rows(&self, matches: bool) -> impl Iterator<Item = [u32; 2]> {
        self.pairs
            .iter()
            .filter(move |pair| pair.matches == matches)
            .filter_map(|Decision { rows: [a, b], .. }| Some([(*a)?, (*b)?]))
    }
}
