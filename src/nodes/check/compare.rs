use polars::prelude::{BooleanChunked, IdxCa, IdxSize};

use crate::nodes::prelude::*;
use crate::nodes::support::matching::{self, Key, KeyPair, Keys};
use crate::nodes::support::pairing::*;
use crate::nodes::support::tolerance::Axis;
use crate::values::Table;

/// Compares two tables by key. A pair of rows leaves by `same` or by `changed`, which has both values and names the
/// columns that differ. `differences` has a row for each such value. NULL equals NULL, except in keys.
#[derive(Deserialize, JsonSchema)]
struct Compare {
    /// The columns that identify a row. Rows that share a key are paired in their order, with a warning.
    #[schemars(title = "Key")]
    on: Vec<KeyPair>,
    /// The columns to compare. With none, all that both tables have.
    #[serde(default)]
    #[schemars(title = "Compare")]
    columns: Vec<Compared>,
    /// Columns that are not to be compared.
    #[serde(default)]
    #[schemars(title = "But not", extend("when" = ["columns", null]))]
    except: Vec<ColumnName>,
    /// How far numbers may differ and still be the same, such as `0.005` or `"1%"` of the left value.
    #[schemars(extend("placeholder" = "None, or such as 0.01 or 1%"))]
    tolerance: Option<Literal>,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("advanced" = true))]
    nulls_equal: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
struct Compared {
    #[serde(flatten)]
    pair: KeyPair,
    /// Its own tolerance. For dates and times, write it like `"2 days"` or `"30 seconds"`.
    #[schemars(extend("advanced" = true, "placeholder" = "As for all numbers"))]
    tolerance: Option<Literal>,
}

const CHANGED: &str = "changed";
const SAME: &str = "same";
const DIFFERENCES: &str = "differences";
const WHICH: &str = "#changed";

inventory::submit!(Declaration {
    name: "compare",
    title: "Compare",
    group: Group::Check,
    icon: "SCALES",
    aliases: &[],
    search_words: "diff difference reconcile two tables changed added removed old new",
    inputs: TWO_TABLES,
    settings: Settings::of::<Compare>(),
    not_needed: &[],
    examples: &[Example {
        about: "A cent is within the tolerance.",
        given: &[
            "id,city,amount\n1,Oslo,5.00\n2,Lima,7.00\n3,Rome,1.00",
            "id,city,amount\n1,Oslo,5.01\n2,Kyiv,9.00\n4,Pune,2.00"
        ],
        settings: "on = [\"id\"]\ntolerance = 0.01",
        gives: &[
            (SAME, "id,city,amount\n1,Oslo,5.00"),
            (CHANGED, "id,city,city_right,amount,amount_right,changed_columns\n2,Lima,Kyiv,7.00,9.00,\"city, amount\""),
            (DIFFERENCES, "id,column,left,right\n2,city,Lima,Kyiv\n2,amount,7.00,9.00"),
            (LEFT_ONLY, "id,city,amount\n3,Rome,1.00"),
            (RIGHT_ONLY, "id,city,amount\n4,Pune,2.00")
        ],
    }],
});

/// One pair of columns, and when they count as the same.
#[derive(Clone)]
struct Test {
    key: Key,
    axis: Option<Axis>,
    /// They have no type in common.
    as_text: bool,
}

impl Test {
    fn sides(&self, joined: &DataFrame) -> PolarsResult<[Values; 2]> {
        Ok([Values::of(joined, &self.key.left)?, of_right(joined, &self.key.right)?])
    }

    fn differs(&self, joined: &DataFrame) -> PolarsResult<BooleanChunked> {
        let [left, right] = self.sides(joined)?;
        if self.as_text {
            return self.key.differs(left.shown()?, right.shown()?);
        }
        let differs = self.key.differs(left.clone(), right.clone())?;
        let Some(axis) = self.axis else { return Ok(differs) };
        let places = axis.places(left)?.into_iter().zip(axis.places(right)?);
        Ok(differs
            & places
                .map(|(left, right)| left.zip(right).and_then(|(left, right)| axis.distance(left, right)).is_none())
                .collect())
    }
}

impl Compare {
    fn tests(&self, context: &mut Context, left: &Schema, right: &Schema) -> Result<Vec<Test>, Diagnostic> {
        let mut pairs = Vec::new();
        for (at, Compared { pair, tolerance }) in self.columns.iter().enumerate() {
            let a = context.column(left, &pair.left, &format!("columns[{at}].left"));
            let b = context.column(right, &pair.right, &format!("columns[{at}].right"));
            pairs.push((
                a,
                b,
                pair.flags.into(),
                tolerance.as_ref().map(|text| (text, format!("columns[{at}].tolerance"))),
            ));
        }
        if self.columns.is_empty() {
            let excepted =
                context.columns(&left.fields().chain(right.fields()).cloned().collect(), &self.except, "except");
            let open = |schema: &Schema, key: fn(&KeyPair) -> &ColumnName| -> Schema {
                let is_key = |field: &Field| self.on.iter().any(|pair| **key(pair) == field.name);
                schema.fields().filter(|field| !is_key(field) && excepted.get(&field.name).is_none()).cloned().collect()
            };
            let (left, right) = (open(left, |pair| &pair.left), open(right, |pair| &pair.right));
            pairs.extend(
                left.fields().filter_map(|a| Some((a.clone(), right.get(&a.name)?.clone(), Default::default(), None))),
            );
            let lone = left
                .fields()
                .chain(right.fields())
                .filter(|field| left.get(&field.name).and(right.get(&field.name)).is_none());
            if let Some(names) = Some(listed(lone.map(|field| field.name.as_str()))).filter(|names| !names.is_empty()) {
                let message = format!(
                    "These columns have no partner in the other table, so they are not compared: {names}. To choose the pairs, set columns."
                );
                context.report(Diagnostic::warning(message).at("columns"));
            }
        }
        let test = |(left, right, comparison, own): (Field, Field, _, Option<(&Literal, String)>)| {
            let common = left.kind.common(right.kind);
            if common.is_none() {
                let message = format!(
                    "\"{}\" is {} on the left and {} on the right, so it is compared as text.",
                    left.name, left.kind, right.kind
                );
                context.report(Diagnostic::warning(message).at("columns"));
            }
            let kind = common.unwrap_or(Type::TEXT);
            let general =
                self.tolerance.as_ref().filter(|_| kind.is_number()).map(|text| (text, "tolerance".to_owned()));
            let axis = own
                .filter(|_| common.is_some())
                .or(general)
                .map(|(text, property)| Axis::new(kind, Some(text), &property))
                .transpose()?;
            Ok(Test { key: Key { left, right, common: kind, comparison }, axis, as_text: common.is_none() })
        };
        pairs.into_iter().map(test).collect()
    }
}

/// Each left column, followed by the right one that it is compared with. The right table's other columns come last.
fn changed_rows(rows: Rows, [left, right]: [&Schema; 2], tests: &[Test], keys: &Keys) -> Stream {
    let partners = |field: &Field| {
        tests.iter().filter(|test| test.key.left == *field).map(|test| test.key.right.clone()).collect::<Vec<_>>()
    };
    let is_paired =
        |field: &&Field| tests.iter().map(|test| &test.key).chain(&keys.pairs).any(|key| key.right == **field);
    let (mut taken, mut schema, mut columns) = (left.clone(), Schema::default(), Vec::new());
    for own in left.fields().map(Some).chain([None]) {
        own.into_iter().for_each(|field| schema.set(field.clone()));
        for field in own.map_or_else(|| right.fields().filter(|field| !is_paired(field)).cloned().collect(), partners) {
            let name = taken.add_like(
                &if left.get(&field.name).is_some() { format!("{}_right", field.name) } else { field.name.clone() },
                &field,
            );
            columns.push(plain_column(right_name(&field.name)).alias(physical_name(&schema.add_like(&name, &field))));
        }
    }
    columns.push(plain_column(WHICH).alias(physical_name(&schema.add("changed_columns", Type::TEXT))));
    Stream::new(rows.with(columns), schema)
}

fn differences(context: &mut Context, changed: Rows, keys: Schema, tests: Vec<Test>) -> Stream {
    let mut schema = keys.clone();
    ["column", "left", "right"].into_iter().for_each(|name| drop(schema.add(name, Type::TEXT)));
    let layout = schema.clone();
    let left = columns_of(&changed, tests.iter().map(|test| &test.key.left.name));
    let right = working_of(&changed, tests.iter().map(|test| right_name(&test.key.right.name)));
    let mut making = Making::of(&[&changed]);
    for (name, bases) in schema.names().skip(keys.fields().len()).zip([[&left[..], &right].concat(), left, right]) {
        making.set(physical_name(name), How::Computed, bases);
    }
    let frame = changed.reshaped(schema.polars(), move |batch| {
        let (flags, height) =
            (tests.iter().map(|test| test.differs(&batch)).collect::<PolarsResult<Vec<_>>>()?, batch.height());
        let all = (0..height).flat_map(|row| (0..tests.len()).map(move |test| (row, test)));
        let found: Vec<(usize, usize)> = all.filter(|(row, test)| flags[*test].get(*row) == Some(true)).collect();
        let rows: IdxCa = found.iter().map(|(row, _)| Some(*row as IdxSize)).collect();
        let cells: IdxCa = found.iter().map(|(row, test)| Some((test * height + row) as IdxSize)).collect();
        let mut columns: Vec<_> = keys.fields().map(|field| Values::of(&batch, field)?.gather(&rows)).collect();
        columns.push(Values::from_cells(
            Type::TEXT,
            found.iter().map(|(_, test)| Some(tests[*test].key.left.name.as_str())),
        ));
        columns.extend([0, 1].map(|side| {
            Values::stacked(Type::TEXT, tests.iter().map(|test| test.sides(&batch)?[side].shown()))?.gather(&cells)
        }));
        Ok(Table::of_columns(layout.clone(), columns.into_iter().collect::<PolarsResult<_>>()?)?.frame)
    });
    context.explain(&frame, making);
    Stream { frame, schema }
}

impl Step for Compare {
    fn summary(&self) -> String {
        matching::summary(&self.on)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(CHANGED),
            Output::new(SAME),
            Output::new(LEFT_ONLY),
            Output::new(RIGHT_ONLY).unmatched(),
            Output::new(DIFFERENCES),
        ]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right"
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let [mut left, mut right] = ["left", "right"].map(|side| context.input(side));
        let keys = Keys::new(Key::all(context, &self.on, [&left.schema, &right.schema], "on"), self.nulls_equal);
        let tests = self.tests(context, &left.schema, &right.schema)?;
        for (((fields, own), input), side) in
            keys.sides().into_iter().zip([&mut left, &mut right]).zip(["left", "right"]).filter(|_| !self.on.is_empty())
        {
            let frame = input.frame.with_occurrence(own.to_vec(), Keys::TURN, false);
            let is_repeat = plain_column(Keys::TURN).equals(0).is_false().and(keys.can_match(&fields));
            input.frame = remark_on_keys(context, frame, is_repeat, fields, move |rows, keys| {
                let message = format!(
                    "The {side} table has {} whose key came before: {keys}. Such rows are paired in their order.",
                    counted(rows, "row")
                );
                Diagnostic::warning(message).at("on")
            });
        }
        let keys = keys.in_turn();
        let frame = left_rows(&left).joined(&right_rows(&right, &keys.right), keys.full_pairing());
        let frame = context.divert(frame, LEFT_ONLY, plain_column(RIGHT_ROW).is_null(), &left.schema);
        let frame = divert_right_only(context, frame, &right.schema);
        let step = RowStep {
            reads: tests.iter().map(|test| test.key.left.name.clone()).collect(),
            reads_working: tests
                .iter()
                .map(|test| right_name(&test.key.right.name))
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect(),
            gives: vec![(WHICH.into(), Type::TEXT)],
            ..RowStep::default()
        };
        let own_tests = tests.clone();
        let frame = step.apply(context, &Stream { frame, schema: left.schema.clone() }, move |batch| {
            let mut names = vec![None::<String>; batch.height()];
            for test in &own_tests {
                for (names, _) in
                    names.iter_mut().zip(test.differs(batch)?.iter()).filter(|(_, differs)| *differs == Some(true))
                {
                    *names =
                        Some(names.take().map(|earlier| earlier + ", ").unwrap_or_default() + &*test.key.left.name);
                }
            }
            Ok((vec![Values::from_cells(Type::TEXT, names.into_iter())?], Vec::new()))
        });
        let changed = context.divert(frame, SAME, plain_column(WHICH).is_null(), &left.schema);
        context.output(CHANGED, changed_rows(changed.clone(), [&left.schema, &right.schema], &tests, &keys));
        let differences = differences(context, changed, keys.left_fields(), tests);
        context.output(DIFFERENCES, differences);
        Ok(())
    }
}
