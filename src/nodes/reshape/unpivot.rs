use indexmap::IndexSet;
use polars::prelude::{IdxCa, IdxSize, NamedFrom};

use crate::expression::ROW;
use crate::nodes::prelude::*;
use crate::nodes::support::uniting::{conform, mixed_columns, united};
use crate::values::Table;

/// Turns columns into rows: one for each column, with its name and its value. The other columns repeat.
/// A NULL gives no row, but a row with nothing else gives one with NULL for name and value.
#[derive(Deserialize, JsonSchema)]
struct Unpivot {
    /// The columns to turn into rows.
    #[serde(default)]
    #[schemars(title = "Turn into rows", extend("vendor" = ["Occurs"], "when" = ["except", null]))]
    columns: Vec<Unpivoted>,
    /// In place of that, the columns to keep as they are. All others are turned into rows, new ones too.
    #[serde(default)]
    #[schemars(title = "All columns but", extend("when" = ["columns", null]))]
    except: Vec<ColumnName>,
    /// The column that gets the names.
    #[serde(default = "name")]
    #[schemars(title = "Names go to", extend("vendor" = ["PivotKey"]))]
    key_name: String,
    /// The column that gets the values.
    #[serde(default = "value")]
    #[schemars(title = "Values go to")]
    value_name: String,
    /// A NULL gives a row too, as in a Normalizer.
    #[serde(default)]
    #[schemars(title = "Keep NULL values")]
    keep_nulls: bool,
    /// Adds a column of this name that says which of the columns the row is for, from 1.
    #[schemars(title = "Position goes to", extend("vendor" = ["GCID", "Generated Column ID"], "advanced" = true, "placeholder" = "No column"))]
    position_name: Option<String>,
    /// Adds a column of this name with the number of the input row, from 1.
    #[schemars(title = "Row number goes to", extend("vendor" = ["GK", "Generated Key"], "advanced" = true, "placeholder" = "No column"))]
    row_name: Option<String>,
}

default_texts!(name: String = "name", value: String = "value");

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Unpivoted {
    /// The column to turn into rows.
    column: ColumnName,
    /// What its rows are called, if not by its name. Columns with the same label share a row.
    #[schemars(extend("vendor" = ["PivotKeyValue"]))]
    label: Option<String>,
    /// Another column for its values. Without labels, the first of each such column share a row, then the second.
    #[schemars(title = "Value goes to", extend("vendor" = ["DestinationColumn", "Level"], "advanced" = true))]
    into: Option<String>,
}

inventory::submit!(Declaration {
    name: "unpivot",
    title: "Unpivot",
    group: Group::Reshape,
    icon: "ROWS",
    aliases: &["Unpivot", "Normalizer"],
    search_words: "melt long gather stack columns to rows normalize repeating",
    inputs: Input::ONE,
    settings: Settings::of::<Unpivot>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "Every column but the shop becomes rows.",
            given: &["shop,Jan,Feb\nA,1,2\nB,,5"],
            settings: "except = [\"shop\"]\nkey_name = \"month\"\nvalue_name = \"sold\"",
            gives: &[(MAIN, "shop,month,sold\nA,Jan,1\nA,Feb,2\nB,Feb,5")],
        },
        Example {
            about: "As a Normalizer, with two repeating columns and generated keys.",
            given: &["id,qty1,qty2,cost1\nA,5,,9"],
            settings: "columns = [\n    { column = \"qty1\", into = \"qty\" },\n    { column = \"qty2\", into = \"qty\" },\n    \
                       { column = \"cost1\", into = \"cost\" },\n]\nkeep_nulls = true\nposition_name = \"GCID\"\nrow_name = \"GK\"",
            gives: &[(MAIN, "id,name,qty,cost,GCID,GK\nA,qty1,5,9,1,1\nA,qty2,,,2,1")],
        }
    ],
});

inventory::submit!(Preset {
    title: "Normalizer",
    kind: "unpivot",
    settings: "{ keep_nulls = true, position_name = \"GCID\", row_name = \"GK\" }"
});

/// For each column of values, the input's column under each label.
type Destinations = IndexMap<String, IndexMap<String, Field>>;

impl Unpivot {
    fn destinations(&self, context: &mut Context, input: &Schema) -> Destinations {
        if self.columns.is_empty() {
            let kept = context.columns(input, &self.except, "except");
            let others = input.fields().filter(|field| kept.get(&field.name).is_none());
            return [(self.value_name.clone(), others.map(|field| (field.name.clone(), field.clone())).collect())]
                .into();
        }
        let mut lists = IndexMap::<&str, Vec<(usize, &Unpivoted)>>::new();
        for (at, each) in self.columns.iter().enumerate() {
            lists.entry(each.into.as_ref().unwrap_or(&self.value_name)).or_default().push((at, each));
        }
        let label_at = |place: usize| {
            let longest = lists.values().rev().max_by_key(|list| list.len()).and_then(|list| list.get(place));
            longest.map(|(_, each)| each.label.clone().unwrap_or_else(|| each.column.0.clone()))
        };
        let mut destinations = Destinations::new();
        for (name, (place, (at, each))) in
            lists.iter().flat_map(|(name, list)| list.iter().enumerate().map(move |each| (name, each)))
        {
            let field = context.column(input, &each.column, &format!("columns[{at}].column"));
            let label = each.label.clone().or_else(|| label_at(place)).unwrap_or_default();
            if destinations.entry((*name).to_owned()).or_default().insert(label.clone(), field).is_some() {
                context.refuse(
                    &format!("columns[{at}]"),
                    format!("Another column with the label \"{label}\" goes to \"{name}\" already."),
                );
            }
        }
        destinations
    }
}

impl Step for Unpivot {
    fn use_of_name(&self, column: &str) -> NameUse {
        let is_label = match self.columns.is_empty() {
            true => self.except.iter().all(|kept| **kept != *column),
            false => self.columns.iter().any(|each| *each.column == *column && each.label.is_none()),
        };
        if is_label { NameUse::AsValue } else { NameUse::Plain }
    }

    fn summary(&self) -> String {
        match self.columns.is_empty() && !self.except.is_empty() {
            true => format!("all but {}", listed_columns(&self.except)),
            false => listed(self.columns.iter().map(|each| &*each.column)),
        }
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (
                self.columns.is_empty() && self.except.is_empty(),
                "columns",
                "Choose the columns to turn into rows, or those to keep.",
            ),
            (
                !self.columns.is_empty() && !self.except.is_empty(),
                "except",
                "Choose the columns to turn into rows or those to keep, but not both.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let destinations = self.destinations(context, &input.schema);
        let labels: IndexSet<String> = destinations.values().flat_map(IndexMap::keys).cloned().collect();
        if labels.is_empty() {
            return Err(Diagnostic::error("No column is left to turn into rows.").at("except"));
        }
        let (mut turned, mut values, mut sources) = (Schema::default(), Vec::new(), Vec::new());
        for (name, fields) in &destinations {
            let field = united(context, fields.values(), "columns", mixed_columns);
            for own in fields.values() {
                if turned.get(&own.name).is_some() {
                    context.refuse("columns", format!("\"{}\" is listed twice.", own.name));
                }
                turned.set(Field::new(&own.name, field.kind));
            }
            sources.push((
                field.kind,
                labels.iter().map(|label| turned.get(&fields.get(label)?.name).cloned()).collect::<Vec<_>>(),
            ));
            values.push((name, field));
        }
        let kept: Schema = input.schema.fields().filter(|field| turned.get(&field.name).is_none()).cloned().collect();
        let mut schema = kept.clone();
        schema.add(&self.key_name, Type::TEXT);
        values.iter().for_each(|(name, field)| drop(schema.add_like(name, field)));
        let numbers = [&self.position_name, &self.row_name]
            .map(|name| name.as_ref().map(|name| schema.add(name, Type::INTEGER)).is_some());
        let labels = Values::from_cells(Type::TEXT, labels.into_iter().map(Some))?;
        let turning = Turning { schema: schema.clone(), kept, labels, sources, keep_nulls: self.keep_nulls, numbers };
        let frame = conform(context, &input, &turned, "columns").numbered(ROW);
        let making = turning.making(&frame);
        context
            .output(MAIN, Stream { frame: frame.reshaped(schema.polars(), move |batch| turning.turn(&batch)), schema });
        context.explain_output(making);
        Ok(())
    }
}

struct Turning {
    schema: Schema,
    kept: Schema,
    labels: Values,
    /// For each column of values: its type, and the input's column for each label.
    sources: Vec<(Type, Vec<Option<Field>>)>,
    keep_nulls: bool,
    /// Whether the position and the row's number are wanted.
    numbers: [bool; 2],
}

impl Turning {
    fn making(&self, rows: &Rows) -> Making {
        let turned =
            |(_, fields): &(Type, Vec<Option<Field>>)| columns_of(rows, fields.iter().flatten().map(|own| &own.name));
        // Only where NULL gives no row do the values decide which labels there are.
        let deciding = self.sources.iter().filter(|_| !self.keep_nulls).flat_map(turned).collect();
        let mut making = Making::of(&[rows]).decided(How::Filter, deciding);
        let mut names = self.schema.names().skip(self.kept.fields().len()).map(physical_name);
        let label = names.next();
        self.sources.iter().zip(&mut names).for_each(|(own, name)| making.set(name, How::Copied, turned(own)));
        making.computing(label.into_iter().chain(names), Vec::new())
    }

    fn turn(&self, batch: &DataFrame) -> PolarsResult<DataFrame> {
        let (height, count) = (batch.height(), self.labels.len());
        // Each column of values is first all its sources, one below the other.
        let (mut stacks, mut has_value) = (Vec::new(), vec![self.keep_nulls; height * count]);
        for (kind, fields) in &self.sources {
            let parts = fields
                .iter()
                .map(|field| field.as_ref().map_or(Ok(Values::nulls(*kind, height)), |field| Values::of(batch, field)));
            let stack = Values::stacked(*kind, parts)?;
            has_value
                .iter_mut()
                .zip(stack.series.is_not_null().iter())
                .for_each(|(any, own)| *any |= own == Some(true));
            stacks.push(stack);
        }
        let (mut rows, mut labels) = (Vec::<IdxSize>::new(), Vec::<Option<IdxSize>>::new());
        for row in 0..height {
            labels
                .extend((0..count).filter(|label| has_value[label * height + row]).map(|label| Some(label as IdxSize)));
            labels.extend((labels.len() == rows.len()).then_some(None));
            rows.resize(labels.len(), row as IdxSize);
        }
        let cells: IdxCa =
            rows.iter().zip(&labels).map(|(row, label)| Some((*label)? * height as IdxSize + row)).collect();
        let (rows, labels) = (IdxCa::new(PlSmallStr::EMPTY, rows), labels.into_iter().collect::<IdxCa>());
        let from_one = |numbers: &IdxCa| {
            Values::from_cells(Type::INTEGER, numbers.iter().map(|number| Some(i64::from(number?) + 1)))
        };
        let mut columns: Vec<_> = self.kept.fields().map(|field| Values::of(batch, field)?.gather(&rows)).collect();
        columns.push(self.labels.gather(&labels));
        columns.extend(stacks.iter().map(|stack| stack.gather(&cells)));
        columns.extend(self.numbers[0].then(|| from_one(&labels)));
        columns.extend(self.numbers[1].then(|| from_one(batch.column(ROW)?.idx()?)?.gather(&rows)));
        Ok(Table::of_columns(self.schema.clone(), columns.into_iter().collect::<PolarsResult<_>>()?)?.frame)
    }
}
