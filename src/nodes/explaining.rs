//! What a node tells lineage where the plan of its rows cannot show it. A kind that says nothing is still traced:
//! what comes out of a kernel of its own then "may depend on" everything that goes in.

use polars::prelude::PlSmallStr;
use serde::Serialize;

use super::{Context, MAIN, Stream};
use crate::flow::{Purpose, Rows};
use crate::values::{Field, Schema, Type, column, physical_name};

/// The column that stands for all those which only a run can name. Unicode gives its name to no text.
pub const OTHERS: &str = "\u{fdd0}";

/// How one thing depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Copied,
    /// Only a run could tell.
    May,
    Computed,
    /// Only of an origin: a node has made it of no column, and it was then copied.
    Made,
    // These decide about rows, and give no value.
    Filter,
    Match,
    Group,
    Order,
    Check,
    Setting,
}

impl How {
    /// For a dependence on something that has the `earlier` one itself.
    pub fn after(self, earlier: Self) -> Self {
        if self == Self::Copied || earlier == Self::May { earlier } else { self }
    }

    /// For a list, in which what is certain comes first.
    pub fn place(self) -> impl Ord {
        (self == Self::May, self)
    }
}

impl From<Purpose> for How {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Filter => Self::Filter,
            Purpose::Match => Self::Match,
            Purpose::Group => Self::Group,
            Purpose::Order => Self::Order,
        }
    }
}

#[derive(Clone)]
pub enum Basis {
    /// A column of rows that were planned before those which are explained, by its name inside Polars.
    Column(Rows, PlSmallStr),
    /// Another column of the same [`Making`].
    Made(PlSmallStr),
    /// A column of the node's main output.
    Output(String),
    /// The parameters, lookups and tables that the settings under this path read. The empty path is all settings.
    Setting(String),
    Parameter(String),
    /// All settings, and every column of every input.
    Everything,
}

/// Some of the user's columns.
pub fn columns_of(rows: &Rows, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Basis> {
    working_of(rows, names.into_iter().map(|name| physical_name(name.as_ref())))
}

pub fn working_of(rows: &Rows, names: impl IntoIterator<Item = PlSmallStr>) -> Vec<Basis> {
    names.into_iter().map(|name| Basis::Column(rows.clone(), name)).collect()
}

/// How some rows are made. The default says nothing, and so leaves all to their plan.
#[derive(Clone, Default)]
pub struct Making {
    /// The rows that they stand for in place of their plan. A column that is not listed is that of the first.
    pub rows: Option<Vec<Rows>>,
    /// By their names inside Polars. Entries for one column add up.
    pub columns: Vec<(Vec<PlSmallStr>, How, Vec<Basis>)>,
    pub deciding: Vec<(How, Vec<Basis>)>,
}

impl Making {
    pub fn of(rows: &[&Rows]) -> Self {
        Self { rows: Some(rows.iter().copied().cloned().collect()), ..Self::default() }
    }

    pub fn set(&mut self, name: impl Into<PlSmallStr>, how: How, bases: Vec<Basis>) {
        self.columns.push((vec![name.into()], how, bases));
    }

    pub fn computing(mut self, names: impl IntoIterator<Item = PlSmallStr>, bases: Vec<Basis>) -> Self {
        self.columns.push((names.into_iter().collect(), How::Computed, bases));
        self
    }

    pub fn decided(mut self, how: How, bases: Vec<Basis>) -> Self {
        self.deciding.push((how, bases));
        self
    }
}

/// All that a node has told.
#[derive(Default)]
pub struct Explanations {
    /// Of two for the same rows, the later counts where they differ.
    pub makings: Vec<(Rows, Making)>,
    /// What decides about the rows of all its outputs.
    pub deciding: Vec<(How, Vec<Basis>)>,
    /// The columns of held tables that a setting reads, by its path.
    pub consulted: Vec<(String, Vec<Basis>)>,
    /// A second input that comes by no wire.
    pub reference: Option<Stream>,
    /// What a target stores, if that is not its main output.
    pub written: Option<Stream>,
    pub parameters: Vec<(String, How, Vec<Basis>)>,
    /// The column of its main output that a call of it gives.
    pub answer: Option<String>,
}

impl Context<'_> {
    /// Whether the node is lowered for lineage. It then goes on with [`OTHERS`] where a check would give no outputs.
    pub fn explains(&self) -> bool {
        self.around.explains
    }

    pub fn tell(&mut self, tell: impl FnOnce(&mut Explanations)) {
        if self.explains() {
            tell(&mut self.lowered.explanations);
        }
    }

    pub fn explain(&mut self, rows: &Rows, making: Making) {
        self.tell(|told| told.makings.push((rows.clone(), making)));
    }

    /// For the output that it has given last.
    pub fn explain_output(&mut self, making: Making) {
        if let Some(rows) = self.lowered.outputs.last().map(|(_, rows)| rows.frame.clone()) {
            self.explain(&rows, making);
        }
    }

    pub fn decided_by(&mut self, how: How, bases: Vec<Basis>) {
        self.tell(|told| told.deciding.push((how, bases)));
    }

    /// Notes that a setting reads these columns of the further input whose columns are `table`.
    pub fn consults<'a>(&mut self, property: &str, table: &Schema, fields: impl IntoIterator<Item = &'a Field>) {
        let names: Vec<&str> = fields.into_iter().map(|field| &*field.name).collect();
        let further = self.inputs.iter().filter(|(name, _)| **name != "input").flat_map(|(_, wires)| wires);
        let bases = further.filter(|rows| rows.schema == *table).flat_map(|rows| columns_of(&rows.frame, &names));
        let bases = bases.collect();
        self.tell(|told| told.consulted.push((property.to_owned(), bases)));
    }

    /// No rows, in place of a reference that lies in a file or a database.
    pub fn outside_reference(&mut self, schema: Schema) -> Stream {
        let rows = Stream::empty(schema);
        self.tell(|told| told.reference = Some(rows.clone()));
        rows
    }

    /// For a target that stores only these columns, each under the name beside it.
    pub fn explain_written<'a>(&mut self, rows: &Rows, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.tell(|told| {
            let mut schema = Schema::default();
            let stored = |(own, name)| column(own).alias(physical_name(&schema.add(name, Type::Empty)));
            told.written = Some(Stream { frame: rows.select(pairs.into_iter().map(stored)), schema });
        });
    }

    /// For a node that finds its bad rows only in a run: they would leave as they came, for reasons in these columns.
    pub fn explain_errors(&mut self, input: &Stream, how: How, reads: Vec<Basis>) {
        self.ensure_errors_output(input.schema.clone());
        let all = self.lowered.outputs.last().into_iter().flat_map(|(_, rows)| rows.schema.names());
        let reason = all.skip(input.schema.fields().len()).map(physical_name).collect();
        let making = Making { columns: vec![(reason, how, reads.clone())], ..Making::of(&[&input.frame]) };
        self.explain_output(making.decided(How::Filter, reads));
    }

    /// For a node that lacks what it takes to be lowered: it would give its input, and add these columns.
    pub fn explain_adding<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, how: How, reads: &[&str]) {
        if self.explains() {
            let input = self.input("input");
            self.explain_errors(&input, how, columns_of(&input.frame, reads));
            let Stream { frame, mut schema } = input;
            let added = names.into_iter().map(|name| physical_name(&schema.add(name, Type::Empty))).collect();
            let making = Making { columns: vec![(added, how, columns_of(&frame, reads))], ..Making::of(&[&frame]) };
            self.output(MAIN, Stream::empty(schema));
            self.explain_output(making);
        }
    }
}
