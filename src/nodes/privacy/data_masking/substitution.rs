//! Substitutes from a list or a dictionary, and the pairs that keep them unique.

use hashbrown::{HashMap, HashSet};
use polars::prelude::{IdxCa, IdxSize};

use super::Masking;
use super::method::Method;
use super::settings::{Mask, Technique};
use crate::masking::{Draws, Key, Unfit};
use crate::nodes::prelude::*;
use crate::nodes::support::caching::Kept;
use crate::nodes::support::describing::texts_of;
use crate::nodes::support::dictionaries::table_with;
use crate::nodes::support::matching::{self, KeyIndex};
use crate::values::Table;
use crate::values::format::{Cells, hexadecimal};
use crate::values::groups::Members;

const KEPT: Kept = Kept { sort: "unique substitutes", property: "pairs_file", columns: ["value", "substitute"] };
const NONE_LEFT: Unfit = "the dictionary has no other value for it";

pub struct Substitutes {
    /// The rows that have a substitute, in the order of their texts, so that the dictionary's own order does not count.
    pub table: Table,
    pub values: Values,
    texts: Vec<String>,
    pub keys: KeyIndex,
    groups: Members,
    /// What the list is called. Columns that take the same one share their unique substitutes.
    name: String,
    /// If they are to be unique, the row for each group and value.
    pairs: Option<HashMap<(IdxSize, String), IdxSize>>,
}

impl Substitutes {
    pub fn new(
        context: &mut Context,
        mask: &Mask,
        schema: &Schema,
        property: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let is_substitution = mask.technique == Technique::Substitution;
        let (found, name) = match (mask.list.filter(|_| is_substitution), &mask.dictionary) {
            (None, Some(name)) => (table_with(context, name, None, &format!("{property}.dictionary"))?, name.0.clone()),
            (Some(list), None) => {
                let (field, values) = (
                    Field::new("value", Type::TEXT),
                    Values::from_cells(Type::TEXT, list.values().into_iter().map(Some))?,
                );
                (
                    Some((Table::of_columns([field.clone()].into_iter().collect(), vec![values])?, field)),
                    choice_name(list),
                )
            }
            _ => {
                context.refuse(&format!("{property}.list"), "Choose a built-in list, or else a dictionary's column.");
                return Ok(None);
            }
        };
        let Some((mut table, field)) = found else { return Ok(None) };
        let matching = if is_substitution { &mask.matching[..] } else { &[] };
        let keys = matching::Key::all(context, matching, [schema, &table.schema], &format!("{property}.matching"));
        if keys.iter().any(|key| table.schema.get(&key.right.name).is_none()) {
            return Ok(None);
        }
        context.consults(property, &table.schema, keys.iter().map(|key| &key.right).chain([&field]));
        let texts = texts_of(&table.frame, [&field].into_iter().chain(table.schema.fields()))?;
        let texts = texts.iter().map(Values::texts).collect::<PolarsResult<Vec<_>>>()?;
        let cells = |row: IdxSize| texts.iter().map(move |own| own.get(row as usize));
        let mut rows: Vec<IdxSize> = (0..table.height() as IdxSize)
            .filter(|row| texts[0].get(*row as usize).is_some_and(|text| !text.trim().is_empty()))
            .collect();
        rows.sort_by(|a, b| cells(*a).cmp(cells(*b)));
        let own = rows.iter().filter_map(|row| texts[0].get(*row as usize)).map(str::to_owned).collect();
        table.frame = table.frame.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?;
        let (keys, groups) = KeyIndex::new(keys, &table, true)?;
        let (groups, pairs) =
            (Members::new(&groups, keys.count()), (mask.unique && is_substitution).then(HashMap::new));
        let values = table.values(&field)?;
        let values = if values.kind.is_text() || values.kind == Type::Empty { values.shown()? } else { values };
        Ok(Some(Self { values, table, texts: own, keys, groups, name, pairs }))
    }

    pub fn different_texts(mut self) -> Vec<String> {
        self.texts.dedup();
        self.texts
    }

    /// For each row, the part of the dictionary that it may take from.
    pub fn groups(&self, batch: &DataFrame) -> PolarsResult<Vec<Option<IdxSize>>> {
        self.keys.find(batch)
    }

    /// The group's rows from a random one on, without those that have the value itself.
    fn candidates<'a>(
        &'a self,
        group: IdxSize,
        value: &'a str,
        draws: &mut Draws,
    ) -> impl Iterator<Item = IdxSize> + use<'a> {
        let rows = self.groups.of(group as usize);
        let (before, after) = rows.split_at(draws.below(rows.len().max(1) as u128) as usize);
        after
            .iter()
            .chain(before)
            .copied()
            .filter(move |row| !self.texts[*row as usize].trim().eq_ignore_ascii_case(value.trim()))
    }

    pub fn pick(&self, group: Option<IdxSize>, value: &str, draws: &mut Draws) -> Result<IdxSize, Unfit> {
        let group = group.ok_or("no row of the dictionary matches its row")?;
        match &self.pairs {
            Some(pairs) => pairs.get(&(group, value.to_owned())).copied(),
            None => self.candidates(group, value, draws).next(),
        }
        .ok_or(NONE_LEFT)
    }

    /// For each row, what stands for its substitute in the file.
    fn marks(&self, key: &Key) -> Vec<i64> {
        let mark = |text: &String| {
            key.digest(&[b"substitute", self.name.as_bytes(), text.as_bytes()])
                .first_chunk()
                .map_or(0, |bytes| i64::from_be_bytes(*bytes))
        };
        self.texts.iter().map(mark).collect()
    }
}

/// Gives each different value of the unique columns a substitute that no other has, row by row.
pub fn pair_off(context: &mut Context, maskings: &mut [Masking], path: Option<&str>) -> Result<(), Diagnostic> {
    let stored = path.map(|path| KEPT.read(context, path)).transpose()?.unwrap_or_default();
    let mut known: IndexMap<String, i64> =
        stored.into_iter().filter_map(|(value, mark)| Some((value?, mark))).collect();
    let (mut taken, table): (HashSet<i64>, _) = (known.values().copied().collect(), context.table("input")?);
    let mut columns = Vec::new();
    for (at, masking) in maskings.iter().enumerate() {
        if let Method::Substitute(own) = &masking.method
            && own.pairs.is_some()
        {
            let (marks, cells) = (own.marks(&masking.key), Cells::new(&table.values(&masking.field)?)?);
            let in_group = |group| own.groups.of(group).iter().rev().map(move |row| (group as IdxSize, *row));
            let rows: HashMap<_, _> = (0..own.keys.count())
                .flat_map(in_group)
                .map(|(group, row)| ((group, marks[row as usize]), row))
                .collect();
            let matched = texts_of(&table.frame, masking.method.reads())?;
            columns.push((at, own, (marks, rows), (cells, own.groups(&table.frame)?, matched), HashMap::new()));
        }
    }
    for row in 0..table.height() {
        for (at, own, (marks, rows), (cells, groups, matched), pairs) in &mut columns {
            let masking = &maskings[*at];
            let Some(pair) = groups[row]
                .zip(masking.seed(cells, row))
                .filter(|pair| !pair.1.trim().is_empty() && !pairs.contains_key(pair))
            else {
                continue;
            };
            let ((group, value), mut digest) = (&pair, String::new());
            let keys = matched
                .iter()
                .filter_map(|texts| texts.texts().ok())
                .map(|texts| texts.get(row).unwrap_or_default().as_bytes());
            let parts: Vec<&[u8]> =
                [&b"original"[..], own.name.as_bytes(), value.as_bytes()].into_iter().chain(keys).collect();
            hexadecimal(&masking.key.digest(&parts)[..16], &mut digest);
            let mut candidates = own.candidates(*group, value, &mut masking.key.draws(&[b"value", value.as_bytes()]));
            let earlier = known.get(&digest).and_then(|mark| rows.get(&(*group, *mark))).copied();
            let Some(chosen) = earlier.or_else(|| candidates.find(|row| taken.insert(marks[*row as usize]))) else {
                let message = format!(
                    "\"{}\" has more different values than there are substitutes left. Use a longer list, or the technique key.",
                    masking.field.name
                );
                return Err(Diagnostic::error(message).at(format!("columns[{at}].unique")));
            };
            known.insert(digest, marks[chosen as usize]);
            pairs.insert(pair.clone(), chosen);
        }
    }
    for (at, pairs) in columns.into_iter().map(|(at, .., pairs)| (at, pairs)).collect::<Vec<_>>() {
        if let Method::Substitute(own) = &mut maskings[at].method {
            own.pairs = Some(pairs);
        }
    }
    known.sort_unstable_keys();
    path.map_or(Ok(()), |path| {
        KEPT.write(context, path, known.into_iter().map(|(value, mark)| (Some(value), mark)).collect())
    })
}
