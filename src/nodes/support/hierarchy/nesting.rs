//! Rows of further inputs, as lists within the rows that their keys point to.

use polars::prelude::{Column, IdxCa, IdxSize};

use super::{KEYS, Placed, Slot, Source};
use crate::flow::Done;
use crate::formats::json::{Layout, objects};
use crate::formats::tree::Tree;
use crate::nodes::prelude::*;
use crate::nodes::support::faults::{Judge, Whereabouts};
use crate::spelling::suggest;
use crate::values::format::{Cells, grouped, one_line, quoted};
use crate::values::groups::{Members, Numbering};
use crate::values::keys::widen;
use crate::values::{Table, nested};

pub const CHILDREN: &str = "children";
pub const INPUTS: &[Input] = &[
    Input::new("input", "The outermost rows."),
    Input { many: true, ..Input::new(CHILDREN, "The rows of the lists: one wire for each entry of `lists`.") },
];

#[derive(Deserialize, JsonSchema)]
pub struct Nesting {
    /// The columns that go into the tree. With none, all do but the generated keys, and a dot in a name nests.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Field Mapping"]))]
    fields: Vec<Placed>,
    /// The columns that the rows of the lists point to. If this is not set, it is `_id`.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Primary Key"]))]
    key: Vec<ColumnName>,
    /// What each wire at `children` becomes, in their order.
    #[serde(default)]
    #[schemars(extend("of" = "second"))]
    pub lists: Vec<Listed>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["name"]))]
pub struct Listed {
    /// Where the list goes in its parent, such as `items`, or `items.item` for XML with an element around them.
    name: String,
    /// The earlier list whose entries hold this one. If this is not set, it is in the outermost rows.
    #[schemars(title = "Within", extend("placeholder" = "The outermost rows"))]
    parent: Option<String>,
    /// Its columns that point to the parent. If this is not set, it is `_parent_id`, or else the parent's key.
    #[serde(default)]
    #[schemars(title = "Points to the parent by", extend("vendor" = ["Foreign Key", "Join Condition"]))]
    parent_key: Vec<ColumnName>,
    /// Its columns that lists within it point to. If this is not set, it is `_id`.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    key: Vec<ColumnName>,
    /// The columns that go into each entry. With none, all do but those that point to the parent.
    #[serde(default)]
    fields: Vec<Placed>,
    /// It is one object and no list. A parent with several is a row error.
    #[serde(default)]
    #[schemars(title = "At most one", extend("advanced" = true))]
    single: bool,
}

/// The rows of one wire at `children`.
struct List {
    name: String,
    is_single: bool,
    slot: Slot,
    cells: Vec<Cells>,
    /// The parent's key, with the types in which it meets the list's own.
    key: Vec<(Field, Type)>,
    numbering: Numbering,
    members: Members,
    parent: Option<usize>,
    /// For a list within another, the group of each row of that one.
    groups: Vec<Option<IdxSize>>,
}

fn key_columns(frame: &DataFrame, key: &[(Field, Type)]) -> PolarsResult<Vec<Column>> {
    let each = key.iter().map(|(field, kind)| widen(Values::of(frame, field)?, *kind));
    each.map(|values| Ok(values?.into_column(PlSmallStr::EMPTY))).collect()
}

impl List {
    fn groups_of(&self, parents: &DataFrame) -> PolarsResult<Vec<Option<IdxSize>>> {
        self.numbering.find(&key_columns(parents, &self.key)?, parents.height(), false)
    }
}

pub struct Nest {
    pub slot: Slot,
    lists: Vec<List>,
    schema: Schema,
    keeps_nulls: bool,
}

impl Nesting {
    pub fn summary(&self) -> String {
        listed(self.lists.iter().map(|list| &*list.name))
    }

    pub fn use_of_name(&self, column: &str) -> NameUse {
        match Placed::shows_name(&self.fields, column) || KEYS.contains(&column) {
            _ if self.lists.iter().any(|list| Placed::shows_name(&list.fields, column)) => NameUse::Sought,
            true => NameUse::AsValue,
            false => NameUse::Plain,
        }
    }

    /// The key of a list's parent and its own columns that point there, each with the type in which they meet.
    fn keys(
        &self,
        context: &mut Context,
        at: usize,
        parent: Option<usize>,
        schemas: [&Schema; 2],
    ) -> [Vec<(Field, Type)>; 2] {
        let named = parent.map_or(&self.key, |outer| &self.lists[outer].key);
        let property = parent.map_or("key".to_owned(), |outer| format!("lists[{outer}].key"));
        if named.is_empty() && schemas[0].get(KEYS[0]).is_none() {
            context.refuse(&property, "Fill in \"Key\": the columns that the rows of the lists point to.");
            return Default::default();
        }
        let generated = [KEYS[0], KEYS[1]].map(|name| vec![ColumnName(name.to_owned())]);
        let outer = if named.is_empty() { &generated[0] } else { named };
        let inner = match &self.lists[at].parent_key {
            own if !own.is_empty() => own,
            _ if named.is_empty() => &generated[1],
            _ => named,
        };
        let own = format!("lists[{at}].parent_key");
        let (outer, inner) = (context.columns(schemas[0], outer, &property), context.columns(schemas[1], inner, &own));
        if outer.fields().len() != inner.fields().len() {
            let count = counted(outer.fields().len() as u64, "column");
            context.refuse(&own, format!("The parent's key has {count}. Name as many here."));
        }
        let pairs = outer.fields().zip(inner.fields()).map(|(outer, inner)| {
            let kind = outer.kind.common(inner.kind).unwrap_or_else(|| {
                let [outer, inner] = [outer, inner].map(|field| format!("{} is {}", quoted(&field.name), field.kind));
                context.report_types(&own, format!("{inner}, but {outer}. Convert one of them first."));
                Type::TEXT
            });
            ((outer.clone(), kind), (inner.clone(), kind))
        });
        let (outer, inner) = pairs.unzip();
        [outer, inner]
    }

    /// Takes in the lists, and rules on their orphans. The caller must then unite the errors.
    pub fn nest(&self, context: &mut Context, keeps_nulls: bool, on_error: OnError) -> Result<Nest, Diagnostic> {
        let (input, wires) = (context.input("input"), context.inputs.get(CHILDREN).cloned().unwrap_or_default());
        if wires.len() != self.lists.len() {
            let (wires, lists) = (counted(wires.len() as u64, "wire"), counted(self.lists.len() as u64, "list"));
            let message = format!("Each wire at \"children\" needs a list here. There are {wires} and {lists}.");
            return Err(Diagnostic::error(message).at("lists"));
        }
        let slot = Slot::new(context, &input.schema, &self.fields, &[], "fields");
        let (mut nest, mut tables) =
            (Nest { slot, lists: Vec::new(), schema: input.schema.clone(), keeps_nulls }, Vec::<Table>::new());
        for (at, (listed, wire)) in self.lists.iter().zip(wires).enumerate() {
            let (property, earlier) = (format!("lists[{at}]"), self.lists[..at].iter().map(|own| &*own.name));
            let parent = earlier.clone().rposition(|name| Some(name) == listed.parent.as_deref());
            if let Some(name) = listed.parent.as_ref().filter(|_| parent.is_none()) {
                let message = format!("No list before this one is called \"{name}\".{}", suggest(name, earlier));
                return Err(Diagnostic::error(message).at(format!("{property}.parent")));
            }
            let outer = parent.map_or(&input.schema, |outer| &tables[outer].schema);
            let [key, pointers] = self.keys(context, at, parent, [outer, &wire.schema]);
            for (list, key) in [(parent, &key), (Some(at), &pointers)] {
                let bases = columns_of(&rows_of(context, list), key.iter().map(|(field, _)| &field.name));
                context.decided_by(How::Match, bases);
            }
            let spare: Vec<Field> = pointers.iter().map(|(field, _)| field.clone()).collect();
            let slot = Slot::new(context, &wire.schema, &listed.fields, &spare, &format!("{property}.fields"));
            let names = Slot::names(context, &listed.name, &format!("{property}.name"));
            let holder = parent.map_or(&mut nest.slot, |outer| &mut nest.lists[outer].slot);
            holder.put(context, names, Source::List(at), &format!("{property}.name"));
            let (table, mut numbering) = (context.collect(wire)?, Numbering::default());
            let is_sound = !context.has_errors();
            let pointers = if is_sound { key_columns(&table.frame, &pointers)? } else { Vec::new() };
            let numbers = numbering.add(&pointers, table.height())?;
            let (members, name, cells) =
                (Members::new(&numbers, numbering.count()), listed.name.clone(), table.cells()?);
            let (is_single, groups) = (listed.single, Vec::new());
            let mut list = List { name, is_single, slot, cells, key, numbering, members, parent, groups };
            if let Some(outer) = parent.filter(|_| is_sound) {
                list.groups = list.groups_of(&tables[outer].frame)?;
            }
            nest.lists.push(list);
            tables.push(table);
        }
        if !tables.is_empty() {
            nest.rule_on_orphans(context, &input, &tables, on_error)?;
        }
        Ok(nest)
    }
}

/// Those of a list, or else the outermost.
fn rows_of(context: &Context, list: Option<usize>) -> Rows {
    let wire = list.and_then(|at| context.inputs.get(CHILDREN)?.get(at).cloned());
    wire.unwrap_or_else(|| context.input("input")).frame
}

impl Nest {
    /// The columns that go into the tree at a slot, for lineage. `list` is the one that the slot is in.
    pub fn bases(&self, context: &Context, slot: &Slot, list: Option<usize>) -> Vec<Basis> {
        let own = slot.source.iter().flat_map(|source| match source {
            Source::Column(field, _) => columns_of(&rows_of(context, list), [&field.name]),
            Source::List(at) => self.bases(context, &self.lists[*at].slot, Some(*at)),
        });
        own.chain(slot.parts.values().flat_map(|part| self.bases(context, part, list))).collect()
    }

    /// For each list, which of its rows end up in some tree.
    fn reached(&self, context: &Context, input: &Stream, tables: &[Table]) -> Done<Vec<Vec<bool>>> {
        let mut groups: Vec<Vec<bool>> = self.lists.iter().map(|list| vec![false; list.numbering.count()]).collect();
        if !context.is_check() && !context.has_errors() {
            input.frame.for_each_batch(context.around.space, |batch| {
                for (list, found) in self.lists.iter().zip(&mut groups).filter(|(list, _)| list.parent.is_none()) {
                    list.groups_of(&batch)?.into_iter().flatten().for_each(|group| found[group as usize] = true);
                }
                Ok(())
            })?;
        }
        let mut reached = Vec::<Vec<bool>>::new();
        for ((list, mut found), table) in self.lists.iter().zip(groups).zip(tables) {
            let parents = list.parent.into_iter().flat_map(|outer| &reached[outer]).zip(&list.groups);
            parents
                .filter_map(|(is_in, group)| group.filter(|_| *is_in))
                .for_each(|group| found[group as usize] = true);
            let mut rows = vec![false; table.height()];
            let own = list.members.each().zip(found).filter(|(_, is_found)| *is_found);
            own.flat_map(|(members, _)| members).for_each(|row| rows[*row as usize] = true);
            reached.push(rows);
        }
        Ok(reached)
    }

    /// In `errors`, an orphan has NULL for the input's columns, and its own values as JSON in `ErrorRow`.
    fn rule_on_orphans(&self, context: &mut Context, input: &Stream, tables: &[Table], on_error: OnError) -> Done<()> {
        let (mut faults, mut numbers, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (blame, (table, reached)) in tables.iter().zip(self.reached(context, input, tables)?).enumerate() {
            let rows: Vec<IdxSize> = (0..).zip(reached).filter_map(|(row, is_in)| (!is_in).then_some(row)).collect();
            let frame = table.frame.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows.clone()))?;
            let lines = objects(&Table { frame, schema: table.schema.clone() }, Layout::Lines)?;
            let fault =
                Fault::new(code::NO_MATCH, format!("this row of {} has no parent", quoted(&self.lists[blame].name)));
            faults.extend((0..rows.len()).map(|at| RowFault { row: numbers.len() + at, blame, fault: fault.clone() }));
            texts.extend(lines.lines().map(str::to_owned));
            numbers.extend(rows);
        }
        let blames = (0..tables.len()).map(|at| Blame::row(&format!("lists[{at}]"), Some(on_error.handling())));
        let judge = Judge::new(context, blames.collect());
        let verdict = judge.verdict(numbers.len(), faults, |fault| Whereabouts {
            place: format!("Row {}", grouped(u64::from(numbers[fault.row]) + 1)),
            contents: format!(" It is {}.", one_line(&texts[fault.row], 200)),
            row: None,
        })?;
        let mut schema = input.schema.clone();
        let mut columns: Vec<Values> = schema.fields().map(|field| Values::nulls(field.kind, texts.len())).collect();
        let whole = physical_name(&schema.add("ErrorRow", Type::TEXT));
        columns.push(Values::from_cells(Type::TEXT, texts.into_iter().map(Some))?);
        let frame = Table::of_columns(schema.clone(), columns)?.frame.hstack(&verdict)?;
        let each =
            tables.iter().enumerate().flat_map(|(at, own)| columns_of(&rows_of(context, Some(at)), own.schema.names()));
        let (rows, making) = (Rows::of(frame), Making::of(&[]).computing([whole], each.collect()));
        context.explain(&rows, making);
        judge.part(context, rows, schema.clone(), schema.columns());
        Ok(())
    }

    pub fn kind(&self, slot: &Slot) -> Type {
        slot.kind(&|source| match source {
            Source::Column(field, _) => field.kind,
            Source::List(at) if self.lists[*at].is_single => self.kind(&self.lists[*at].slot),
            Source::List(at) => nested::Nesting::List(self.kind(&self.lists[*at].slot)).kind(),
        })
    }

    /// What builds the tree at a slot for a row of this batch of the input.
    pub fn builder(&self, batch: &DataFrame) -> PolarsResult<impl Fn(&Slot, usize) -> Result<Tree, Fault> + use<'_>> {
        let cells = Table { schema: self.schema.clone(), frame: batch.clone() }.cells()?;
        let groups =
            self.lists.iter().map(|list| if list.parent.is_none() { list.groups_of(batch) } else { Ok(Vec::new()) });
        let groups = groups.collect::<PolarsResult<Vec<_>>>()?;
        Ok(move |slot: &Slot, row| self.tree(slot, &cells, row, &|at| groups[at][row]))
    }

    fn tree(
        &self,
        slot: &Slot,
        cells: &[Cells],
        row: usize,
        group: &dyn Fn(usize) -> Option<IdxSize>,
    ) -> Result<Tree, Fault> {
        let value = |source: &Source| match source {
            Source::Column(field, at) => Tree::of_cell(&cells[*at], row).map_err(|why| {
                Fault::new(code::CANNOT_CONVERT, format!("{} cannot be nested: {why}", quoted(&field.name)))
            }),
            Source::List(at) => self.list(&self.lists[*at], group(*at)),
        };
        slot.tree(&value, self.keeps_nulls)
    }

    fn list(&self, list: &List, group: Option<IdxSize>) -> Result<Tree, Fault> {
        let rows = group.map_or(&[][..], |group| list.members.of(group as usize));
        if list.is_single && rows.len() > 1 {
            let message = format!("it has {} rows of {}, which takes at most one", rows.len(), quoted(&list.name));
            return Err(Fault::new(code::MATCHES_DISAGREE, message));
        }
        let entry = |row: usize| self.tree(&list.slot, &list.cells, row, &|at| self.lists[at].groups[row]);
        let mut entries = rows.iter().map(|row| entry(*row as usize)).collect::<Result<Vec<_>, _>>()?;
        Ok(if list.is_single { entries.pop().unwrap_or_default() } else { Tree::List(entries) })
    }
}
