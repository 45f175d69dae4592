//! The rows of a query, as a stream.

use std::sync::{Arc, Mutex, mpsc};

use crate::database::{Described, Driver, FAULT, Failure, Gatherer, Link, Shape, Tried, every_fault_in, first_value};
use crate::expression::ROW;
use crate::flow::{Done, Job, Store, guarded};
use crate::nodes::Extent;
use crate::nodes::prelude::*;
use crate::nodes::support::faults::{Judge, Whereabouts, row_values};
use crate::spelling::{no_column, same_names};
use crate::values::Table;
use crate::values::format::{Cells, grouped};

pub type Pins = IndexMap<String, TypeName>;

pub struct Query {
    pub link: Arc<Link>,
    pub described: Described,
    /// The positions of the columns that are wanted.
    picks: Vec<usize>,
    pub values: Vec<Cells>,
    /// The one that a failure is blamed on.
    pub property: &'static str,
}

/// All of a table or a query, or those of its columns and rows that are asked for.
pub fn select(driver: &dyn Driver, from: &str, columns: &[&str], filter: Option<&str>) -> String {
    let columns = if columns.is_empty() { "*".to_owned() } else { driver.dialect().quote_all(columns.iter().copied()) };
    format!("select {columns} from {from}{}", filter.map(|filter| format!(" where (\n{filter}\n)")).unwrap_or_default())
}

/// What stands after `from`. A query must be one statement.
pub fn table_or_query(
    context: &mut Context,
    link: &Arc<Link>,
    table: Option<&str>,
    query: Option<&str>,
) -> Done<String> {
    if let Some(query) = query {
        return Ok(format!("(\n{query}\n) flumen_rows"));
    }
    let speech = context.speech(link);
    let table = link
        .with("table", |driver| Ok(speech.existing_table(driver, table.unwrap_or_default())?.sql(driver.dialect())));
    context.relay(&speech);
    table
}

/// Gives the columns the spelling that the package has for them, where that differs just in letter case.
pub fn respell<'a>(described: &mut Described, names: impl IntoIterator<Item = &'a str>) {
    let names: Vec<&str> = names.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    let places =
        same_names(names.iter().copied(), &Vec::from_iter(described.columns.iter().map(|own| own.name.as_str())));
    for (name, at) in names.into_iter().zip(places) {
        at.into_iter().for_each(|at| described.columns[at].name = name.to_owned());
    }
}

pub fn shape_of(context: &mut Context, described: &Described, pins: &Pins) -> Shape {
    picked_shape(context, described, &Vec::from_iter(0..described.columns.len()), pins)
}

fn picked_shape(context: &mut Context, described: &Described, picks: &[usize], pins: &Pins) -> Shape {
    let names = || picks.iter().map(|at| described.columns[*at].name.as_str());
    for name in pins.keys().filter(|pinned| names().all(|name| name != *pinned)) {
        context.refuse(&format!("types.{name}"), no_column(name, names()));
    }
    Shape::picking(&described.columns, picks, |name| pins.get(name).map(TypeName::kind))
}

/// The position of each name among the columns, also in another letter case if only one fits.
pub fn positions(names: &[&str], columns: &[crate::database::Column]) -> Result<Vec<usize>, String> {
    let known: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let found = same_names(names.iter().copied(), &known).into_iter().zip(names);
    // Of two columns with one name, it is the first.
    let first = |at: usize| known.iter().position(|name| *name == known[at]);
    found.map(|(at, name)| at.and_then(first).ok_or_else(|| no_column(name, known.iter().copied()))).collect()
}

impl Query {
    pub fn new(
        link: &Arc<Link>,
        property: &'static str,
        values: Vec<Cells>,
        sql: impl FnOnce(&mut dyn Driver) -> Tried<String>,
    ) -> Done<Self> {
        let described = link.with(property, |driver| {
            let sql = sql(driver)?;
            let described = driver.describe(&sql, &first_value(&values))?;
            match described.columns.is_empty() {
                true => Err(Failure::new("This gives no rows. To change something, use Execute SQL")),
                false => Ok(described),
            }
        })?;
        Ok(Self { link: link.clone(), picks: (0..described.columns.len()).collect(), described, values, property })
    }

    /// Leaves out all other columns as the rows arrive, since not every statement can stand in a subquery.
    pub fn pick(&mut self, names: &[&str]) -> Done<()> {
        self.picks = positions(names, &self.described.columns).map_err(|why| Diagnostic::error(why).at("columns"))?;
        Ok(())
    }

    fn fetch(&self, shape: &mut Shape, most: usize, mut take: impl FnMut(DataFrame) -> Tried<()>) -> Done<usize> {
        self.link.with(self.property, |driver| {
            let mut gatherer = Gatherer::new(shape, &mut take);
            gatherer.most = most;
            driver.fetch(&self.described.sql, &first_value(&self.values), &mut gatherer).map(|_| gatherer.rows)
        })
    }

    /// Fetches on a thread of its own, a batch or two ahead of the rows' takers.
    fn streamed(self, shape: Shape) -> Rows {
        let query = Arc::new(self);
        Rows::source(shape.layout(), move |_| {
            let ((batches, inbox), query, mut shape) = (mpsc::sync_channel(1), query.clone(), shape.clone());
            std::thread::spawn(move || {
                let send = |batch| batches.send(Ok(batch)).map_err(|_| Failure::new("It was stopped"));
                guarded(|| query.fetch(&mut shape, usize::MAX, send))
                    .map_err(|problem| batches.send(Err(problem)).is_ok())
            });
            Box::new(inbox.into_iter().map(|batch: Done<DataFrame>| Box::new(|| batch) as Job))
        })
    }

    /// The rows, with the working columns that say which could not be read. Unless it `streams`, all are fetched here.
    pub fn rows(self, context: &mut Context, pins: &Pins, streams: bool) -> Done<Stream> {
        let mut shape = picked_shape(context, &self.described, &self.picks, pins);
        let most = if let Extent::FirstRows { rows, .. } = context.around.extent { rows } else { usize::MAX };
        if streams && most == usize::MAX && !shape.is_open() {
            return Ok(Stream { schema: shape.schema.clone(), frame: self.streamed(shape) });
        }
        let (mut store, mut room) = (Store::for_waiting(context.around.space), most);
        // One row more shows that there are more.
        let count = self.fetch(&mut shape, most.saturating_add(1), |batch| {
            let kept = batch.head(Some(room));
            room -= kept.height();
            Ok(store.push(&kept)?)
        })?;
        context.lowered.sampled |= count > most;
        let frame = Rows::stored(shape.layout(), Arc::new(Mutex::new(store)));
        Ok(settled(context, frame, &shape, |name| name.to_owned()))
    }

    /// All rows in memory. A value that cannot be read is an error.
    pub fn table(self, context: &mut Context, pins: &Pins, most: usize) -> Done<Table> {
        let shape = picked_shape(context, &self.described, &self.picks, pins);
        self.link.with(self.property, |driver| {
            Ok(driver.fetch_as(&self.described, shape, &first_value(&self.values), most)?.1)
        })
    }
}

/// Gives the open columns the types that their values have shown. `held_as` gives a column's name in `frame`.
pub fn settled(context: &mut Context, frame: Rows, shape: &Shape, held_as: impl Fn(&str) -> String) -> Stream {
    let (mut schema, mut calcs) = (shape.schema.clone(), Vec::new());
    for (name, verdict) in shape.verdicts() {
        let Some(kind) = verdict else {
            let message =
                format!("No one type holds all values of \"{name}\", so it is text. To convert it, pin a type.");
            context.report(Diagnostic::warning(message).at("types"));
            continue;
        };
        schema.set(Field::new(name, kind));
        let typed =
            move |texts: &_| Ok(Shape::settled(&Values::new(texts, Type::TEXT), kind)?.into_column(PlSmallStr::EMPTY));
        calcs.push(column(&held_as(name)).map(kind.polars(), typed));
    }
    Stream { frame: frame.with(calcs), schema }
}

/// Does with the rows that could not be read what the handling of their column says. Gives the others.
pub fn judged(
    context: &mut Context,
    rows: Stream,
    source: &str,
    handling: impl Fn(&str) -> Option<Handling>,
) -> Stream {
    let Stream { frame, schema } = rows;
    let blames = schema.names().map(|name| Blame::column(name, "types", handling(name)));
    let (judge, fields) = (Arc::new(Judge::new(context, blames.collect())), schema.clone());
    let (own_judge, shown) = (judge.clone(), schema.clone());
    let reads = [FAULT, ROW].map(PlSmallStr::from).into_iter().chain(schema.names().map(physical_name));
    let frame = frame.numbered(ROW).extended(reads.collect(), judge.fields(), move |batch, _| {
        let faults = every_fault_in(batch)?.into_iter().map(|(row, blame, fault)| RowFault { row, blame, fault });
        own_judge.verdict(batch.height(), faults.collect(), |fault| {
            let number = batch.column(ROW).ok().and_then(|numbers| numbers.idx().ok()?.get(fault.row)).unwrap_or(0);
            let others = shown.fields().enumerate().filter(|(at, _)| *at != fault.blame).map(|(_, field)| field);
            let values = Some(row_values(batch, others, fault.row)).filter(|values| !values.is_empty());
            let values = values.map(|values| format!(" The row has {values}.")).unwrap_or_default();
            let contents =
                format!("{values} To read it as it is, pin the column as text in types, or cast it in a query.");
            Whereabouts { place: format!("Row {}", grouped(u64::from(number) + 1)), contents, row: None }
        })
    });
    let source = source.to_owned();
    let columns = [
        (
            "ErrorFile",
            Type::TEXT,
            plain_column(ROW).map(Type::TEXT.polars(), move |rows| {
                Ok(polars::prelude::Column::new(PlSmallStr::EMPTY, vec![source.as_str(); rows.len()]))
            }),
        ),
        (
            "ErrorLine",
            Type::INTEGER,
            plain_column(ROW).map(Type::INTEGER.polars(), |rows| Ok(rows.cast(&Type::INTEGER.polars())? + 1)),
        ),
        (
            "ErrorRow",
            Type::TEXT,
            Calc::of(schema.columns(), Type::TEXT.polars(), move |columns| {
                let batch = DataFrame::new_infer_height(columns.to_vec())?;
                let rows = (0..batch.height()).map(|row| Some(row_values(&batch, fields.fields(), row)));
                Ok(Values::from_cells(Type::TEXT, rows)?.into_column(PlSmallStr::EMPTY))
            }),
        ),
    ];
    let errors = columns.iter().map(|(name, kind, _)| Field::new(*name, *kind)).collect();
    let calcs = columns.map(|(name, _, calc)| calc.alias(physical_name(name)));
    Stream::new(judge.part(context, frame, errors, calcs.into()), schema)
}
