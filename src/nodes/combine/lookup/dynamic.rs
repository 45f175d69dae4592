//! A reference that changes as rows pass. Each row sees what those before it did, so this is one ordered pass.

use std::sync::Arc;

use polars::prelude::IDX_DTYPE;

use super::results::{self, Results};
use super::settings::Lookup;
use super::{CACHE, NO_MATCH};
use crate::expression::{Formula, Setting};
use crate::nodes::prelude::*;
use crate::nodes::support::faults::row_values;
use crate::nodes::support::matching::{Key, KeyIndex};
use crate::nodes::support::uniting::{conform, conformed};
use crate::values::folds::Fold;
use crate::values::format::Cells;
use crate::values::{Collector, Scalar, Table};

const ENTRY: &str = "#entry";
const NOTHING: i64 = 0;
const INSERT: i64 = 1;
const UPDATE: i64 = 2;

/// One column of the cache.
#[derive(Default)]
struct Cached {
    /// The input's column that sets it.
    source: Option<Field>,
    is_key: bool,
    is_generated: bool,
    ignore_in_comparison: bool,
    ignore_null: bool,
}

struct Pass {
    /// The cache as it starts, in the types that also hold the input's values.
    start: Table,
    columns: Vec<Cached>,
    /// For each that is generated, its largest number, also in the rows that a filter leaves out.
    largest: Vec<i128>,
    /// The positions of those that are added to the rows.
    shown: Vec<usize>,
    keys: Vec<Key>,
    nulls_equal: bool,
    is_update: Option<Formula>,
    update_condition: Option<Formula>,
    insert_else_update: bool,
    update_else_insert: bool,
    old_values: bool,
}

type Entry = Vec<Scalar<'static>>;

impl Lookup {
    fn cached_columns(
        &self,
        context: &mut Context,
        input: &Schema,
        reference: &Schema,
        keys: &[Key],
    ) -> (Schema, Vec<Cached>) {
        let (mut schema, mut columns, mut unlisted) = (Schema::default(), Vec::new(), Vec::new());
        for field in reference.fields() {
            let added = self.columns.iter().flatten().enumerate().find(|(_, added)| *added.column == field.name);
            let property = added.map_or("columns".to_owned(), |(at, _)| format!("columns[{at}]"));
            let namesake = || input.get(&field.name).cloned();
            let cached = match (keys.iter().find(|key| key.right.name == field.name), added) {
                (Some(key), _) => Cached { source: Some(key.left.clone()), is_key: true, ..Cached::default() },
                (_, Some((_, added))) if added.generated => Cached { is_generated: true, ..Cached::default() },
                (_, Some((_, added))) => Cached {
                    source: added
                        .from
                        .as_ref()
                        .map(|name| context.column(input, name, &format!("{property}.from")))
                        .or_else(namesake),
                    ignore_in_comparison: added.ignore_in_comparison,
                    ignore_null: added.ignore_null,
                    ..Cached::default()
                },
                _ if self.columns.is_none() => Cached { source: namesake(), ..Cached::default() },
                _ => {
                    unlisted.extend(namesake().map(|_| field.name.as_str()));
                    Cached::default()
                }
            };
            let source = cached
                .source
                .clone()
                .unwrap_or_else(|| Field::new("", if cached.is_generated { Type::INTEGER } else { Type::Empty }));
            let kind = field
                .kind
                .common(source.kind)
                .filter(|kind| !cached.is_generated || kind.exact().is_some_and(|exact| exact.scale == 0));
            if kind.is_none() {
                context.report_types(
                    &property,
                    format!(
                        "\"{}\" is {} in the reference, so it cannot be set to {}.",
                        field.name, field.kind, source.kind
                    ),
                );
            }
            schema.set(field.merged_with(&source, kind.unwrap_or(field.kind)));
            columns.push(cached);
        }
        if !unlisted.is_empty() {
            let message = format!(
                "These are in the input too, but an insert leaves them NULL and an update as they are: {}. To set them, list them here.",
                listed(unlisted)
            );
            context.report(Diagnostic::warning(message).at("columns"));
        }
        (schema, columns)
    }

    pub fn lower_dynamic(&self, context: &mut Context, whole: Stream, reference: Stream) -> Result<(), Diagnostic> {
        let (input, changes) = (context.input("input"), &self.changes);
        let keys = Key::all(context, &self.on, [&input.schema, &reference.schema], "on");
        let (cache, columns) = self.cached_columns(context, &input.schema, &reference.schema, &keys);
        let start = Stream { frame: conform(context, &reference, &cache, "columns"), schema: cache.clone() };
        let known = start.frame.clone();
        let (results, whole) = (Results::new(self, context, &cache)?, context.collect(whole)?);
        let carried: Vec<_> =
            cache.fields().map(|field| Some((Arc::from(format!("cached.{}", field.name)), field.kind))).collect();
        let setting = Setting { carried: &carried, ..Setting::new(&input.schema, context.around.scope) };
        let largest = |(cells, cached): (&Cells, &Cached)| {
            let values = (0..whole.height()).take_while(|_| cached.is_generated).map(|row| cells.scalar(row));
            values.filter(|value| !value.is_null()).map(|value| value.digits()).max().unwrap_or(0)
        };
        let pass = Pass {
            largest: whole.cells()?.iter().zip(&columns).map(largest).collect(),
            is_update: changes
                .is_update
                .as_ref()
                .map(|text| context.formula(&input.schema, text, "is_update", Formula::condition)),
            update_condition: changes.update_condition.as_ref().map(|text| {
                context.accept(
                    Formula::compile_in(text, setting).and_then(Formula::condition),
                    text,
                    "update_condition",
                    setting,
                )
            }),
            start: context.collect(Stream::new(start.frame, start.schema))?,
            shown: results
                .columns
                .iter()
                .filter_map(|added| cache.names().position(|name| name == added.field.name))
                .collect(),
            keys: keys
                .into_iter()
                .map(|key| Key { right: cache.get(&key.right.name).unwrap_or(&key.right).clone(), ..key })
                .collect(),
            columns,
            nulls_equal: self.nulls_equal,
            insert_else_update: changes.insert_else_update,
            update_else_insert: changes.update_else_insert,
            old_values: changes.old_values,
        };
        if !context.has_errors() {
            pass.refuse_repeats()?;
        }
        let (mut schema, handling) = (input.schema.clone(), Some(OnError { on_error: self.on_error }.handling()));
        let kept = |name: &str| PlSmallStr::from(format!("#cached={name}"));
        let mut gives: Vec<_> =
            results.columns.iter().map(|added| (added.place_in(&mut schema), added.kind())).collect();
        let outcome = physical_name(&schema.add(&changes.outcome_name, Type::INTEGER));
        gives.extend([(outcome.clone(), Type::INTEGER), (ENTRY.into(), Type::INTEGER)]);
        gives.extend(cache.fields().map(|field| (kept(&field.name), field.kind)));
        let sources = pass.columns.iter().filter_map(|cached| Some(cached.source.as_ref()?.name.clone()));
        let mut step = RowStep {
            reads: sources
                .chain(pass.keys.iter().map(|key| key.left.name.clone()))
                .chain(pass.is_update.iter().chain(&pass.update_condition).flat_map(Formula::columns))
                .collect(),
            gives,
            blames: ["columns", "is_update", "update_condition"].map(|property| Blame::row(property, handling)).into(),
            pace: Pace::AtOnce,
            ..RowStep::default()
        };
        // Each entry holds what earlier rows left in it, and all that is compared decides whether it changes.
        let compared = [columns_of(&input.frame, &step.reads), columns_of(&known, cache.names())].concat();
        step.making = Making::default().computing([outcome.clone()], compared.clone()).decided(How::Match, compared);
        for (name, cached) in cache.names().zip(&pass.columns) {
            let source = columns_of(&input.frame, cached.source.iter().map(|field| &field.name));
            step.making.set(kept(name), How::Computed, [source, columns_of(&known, [name])].concat());
        }
        for (added, (name, _)) in results.columns.iter().zip(&step.gives) {
            step.making.set(name.clone(), How::Copied, vec![Basis::Made(kept(&added.field.name))]);
        }
        step.making.set(ENTRY, How::Computed, Vec::new());
        let start = Rows::of(pass.start.frame.clone());
        context.explain(&start, Making::of(&[&known]));
        let start = start.numbered(ENTRY);
        let frame = step.apply(context, &input, move |batch| pass.run(batch));
        let values = cache.names().map(|name| plain_column(kept(name)).alias(physical_name(name)));
        let entry = plain_column(ENTRY).map(IDX_DTYPE, |numbers| numbers.cast(&IDX_DTYPE));
        let changed = frame.filter(plain_column(outcome).equals(NOTHING).is_false()).select(values.chain([entry]));
        let latest = cache.columns().into_iter().map(|column| Fold::LastRow.of(column)).collect();
        let end = Rows::concat(vec![start, changed]).grouped(vec![plain_column(ENTRY)], latest);
        let end = self.keep(context, Stream::new(end, cache))?;
        context.output(CACHE, end);
        context.unused_output(NO_MATCH, input.schema);
        context.output(MAIN, results::named(frame, schema));
        Ok(())
    }
}

impl Pass {
    fn refuse_repeats(&self) -> Result<(), Diagnostic> {
        let (_, groups) = KeyIndex::new(self.keys.clone(), &self.start, self.nulls_equal)?;
        let keys = self
            .keys
            .iter()
            .map(|key| Cells::new(&self.start.values(&key.right)?))
            .collect::<PolarsResult<Vec<_>>>()?;
        let can_match = |row: &usize| self.nulls_equal || keys.iter().all(|cells| !cells.scalar(*row).is_null());
        let mut seen = vec![false; groups.len()];
        let repeat =
            (0..groups.len()).filter(can_match).find(|row| std::mem::replace(&mut seen[groups[*row] as usize], true));
        repeat.map_or(Ok(()), |row| {
            let key = row_values(&self.start.frame, self.keys.iter().map(|key| &key.right), row);
            Err(Diagnostic::error(format!("A dynamic cache needs each key once, but the reference has {key} twice."))
                .at("on"))
        })
    }

    /// Gives the added columns, the outcome, the number of the row's entry, and that entry after the row.
    fn run(&self, batch: &DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let (mut index, groups) = KeyIndex::new(self.keys.clone(), &self.start, self.nulls_equal)?;
        let (keys, start) = (index.find_or_add(batch)?, self.start.cells()?);
        let mut entries: Vec<Entry> = (0..self.start.height())
            .map(|row| start.iter().map(|cells| cells.scalar(row).into_owned()).collect())
            .collect();
        let mut entry_of = vec![None; index.count()];
        groups.into_iter().enumerate().for_each(|(entry, group)| entry_of[group as usize] = Some(entry));
        let mut largest = self.largest.clone();

        let (mut faults, mut given, kinds) = (Vec::new(), Vec::new(), Vec::from_iter(start.iter().map(Cells::kind)));
        for (cached, kind) in self.columns.iter().zip(&kinds) {
            let computed =
                cached.source.as_ref().map(|source| conformed(Values::of(batch, source)?, *kind)).transpose()?;
            given.push(computed.as_ref().map(|computed| Cells::new(&computed.values)).transpose()?);
            faults.extend(computed.into_iter().flat_map(|computed| RowFault::all(computed.faults, 0)));
        }
        let is_update = self.is_update.as_ref().map(|formula| formula.evaluate(batch)).transpose()?;
        faults.extend(is_update.iter().flat_map(|computed| RowFault::all(computed.faults.clone(), 1)));
        let is_update = is_update.map(|computed| Cells::new(&computed.values)).transpose()?;
        let may_update = self.update_condition.as_ref().map(|formula| formula.by_row(batch)).transpose()?;
        let mut is_sound = vec![true; batch.height()];
        faults.iter().for_each(|fault| is_sound[fault.row] = false);

        let all_kinds = self.shown.iter().map(|at| kinds[*at]).chain([Type::INTEGER; 2]).chain(kinds.iter().copied());
        let mut results: Vec<Collector> = all_kinds.map(|kind| Collector::new(kind, batch.height())).collect();
        let nothing: Entry = vec![Scalar::Null; kinds.len()];
        for (row, key) in keys.into_iter().enumerate() {
            let own = |at: usize| given[at].as_ref().map(|cells| cells.scalar(row).into_owned());
            let is_update = is_update.as_ref().is_some_and(|flags| flags.scalar(row).is_true());
            let mut found = key.and_then(|key| entry_of[key as usize]).filter(|_| is_sound[row]);
            let (old, mut outcome) = (found.map_or(&nothing, |entry| &entries[entry]).clone(), NOTHING);
            if let Some(entry) = found.filter(|_| is_update || self.insert_else_update) {
                let new = self.updated(&old, own);
                let (is_allowed, own_faults) = may_update
                    .as_ref()
                    .filter(|_| new.is_some())
                    .map_or((true.into(), Vec::new()), |test| test(row, &old));
                if let Some(new) = new.filter(|_| is_allowed.is_true() && own_faults.is_empty()) {
                    (entries[entry], outcome) = (new, UPDATE);
                }
                faults.extend(own_faults.into_iter().map(|fault| RowFault { row, blame: 2, fault }));
            } else if found.is_none() && is_sound[row] && (!is_update || self.update_else_insert) {
                let generated = || (0..kinds.len()).filter(|at| self.columns[*at].is_generated);
                if generated().all(|at| kinds[at].holds(largest[at] + 1)) {
                    generated().for_each(|at| largest[at] += 1);
                    entries.push(
                        (0..kinds.len())
                            .map(|at| {
                                if self.columns[at].is_generated {
                                    largest[at].into()
                                } else {
                                    own(at).unwrap_or_default()
                                }
                            })
                            .collect(),
                    );
                    (found, outcome) = (Some(entries.len() - 1), INSERT);
                    key.into_iter().for_each(|key| entry_of[key as usize] = found);
                } else {
                    faults.push(RowFault {
                        row,
                        blame: 0,
                        fault: Fault::new(code::SEQUENCE_ENDED, "there is no larger number for a new key"),
                    });
                }
            }
            let new = found.map_or(&nothing, |entry| &entries[entry]);
            let (shown, marks) = (if self.old_values { &old } else { new }, [outcome.into(), found.into()]);
            let values = self.shown.iter().map(|at| &shown[*at]).chain(&marks).chain(new);
            results.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        Ok((results.into_iter().map(Collector::finish).collect::<PolarsResult<_>>()?, faults))
    }

    /// The entry with a row's own values, unless no column that counts would change.
    fn updated(&self, old: &Entry, own: impl Fn(usize) -> Option<Scalar<'static>>) -> Option<Entry> {
        let value = |(at, cached): (usize, &Cached)| {
            own(at)
                .filter(|value| !(cached.is_key || cached.ignore_null && value.is_null()))
                .unwrap_or_else(|| old[at].clone())
        };
        let new: Entry = self.columns.iter().enumerate().map(value).collect();
        self.columns
            .iter()
            .enumerate()
            .any(|(at, cached)| !cached.ignore_in_comparison && new[at] != old[at])
            .then_some(new)
    }
}
