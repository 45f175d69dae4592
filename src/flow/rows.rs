//! A plan for rows. Making one computes nothing, and any number of others can build on it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use polars::prelude::*;

use super::operator::{Holding, Operator, Passing, Setup, batches_of};
use super::{Batches, Done, Name, Purpose, Store, frames, locked};

/// The node that some operators work for. Their time and their failures are its own.
pub struct Owner {
    pub name: String,
    nanoseconds: AtomicU64,
}

impl Owner {
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), nanoseconds: AtomicU64::new(0) })
    }

    pub fn add_time(&self, time: Duration) {
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }
}

/// When an operator gives its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// As they come, from any input.
    Streams,
    /// Once all have come.
    Holds,
    /// As they come from its last input, and perhaps more at the end.
    Both,
}

/// The columns of its inputs that an operator needs.
#[derive(Default)]
pub(super) struct Needs {
    pub always: Vec<Name>,
    /// For the columns that it makes, those that it needs if they are wanted. Any other column passes through.
    pub for_each: PlHashMap<Name, Vec<Name>>,
    // The rest is only for its `Derivation`.
    pub copies: PlHashSet<Name>,
    pub deciding: Option<(Purpose, Vec<Name>)>,
    pub is_opaque: bool,
}

impl Needs {
    pub fn reading(always: Vec<Name>, made: impl IntoIterator<Item = Name>) -> Self {
        Self { always, for_each: made.into_iter().map(|name| (name, Vec::new())).collect(), ..Self::default() }
    }

    pub fn deciding(purpose: Purpose, always: Vec<Name>) -> Self {
        Self { deciding: Some((purpose, always.clone())), always, ..Self::default() }
    }

    pub fn all_of(rows: &Rows) -> Self {
        Self { always: rows.names(), is_opaque: true, ..Self::default() }
    }
}

type Start = dyn Fn(Setup) -> Box<dyn Operator> + Send + Sync;

pub(super) struct Plan {
    /// Those of its inputs are smaller.
    pub id: u64,
    /// That of the nearest plan upstream which does not just pass batches on.
    origin: u64,
    pub inputs: Vec<Rows>,
    pub layout: SchemaRef,
    pub manner: Manner,
    pub needs: Needs,
    pub start: Box<Start>,
    pub owner: OnceLock<Arc<Owner>>,
}

impl Plan {
    /// Whether the rows of an input go on as they come.
    pub fn passes(&self, input: usize) -> bool {
        self.manner == Manner::Streams || self.manner == Manner::Both && input + 1 == self.inputs.len()
    }
}

impl Drop for Plan {
    /// A long chain would overflow the stack if each plan dropped the next.
    fn drop(&mut self) {
        let mut open = std::mem::take(&mut self.inputs);
        while let Some(rows) = open.pop() {
            open.extend(Arc::into_inner(rows.0).into_iter().flat_map(|mut plan| std::mem::take(&mut plan.inputs)));
        }
    }
}

#[derive(Clone)]
pub struct Rows(pub(super) Arc<Plan>);

impl Rows {
    pub(super) fn new<T: Operator + 'static>(
        inputs: Vec<Self>,
        layout: impl Into<SchemaRef>,
        (manner, needs): (Manner, Needs),
        start: impl Fn(Setup) -> T + Send + Sync + 'static,
    ) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let origin = inputs.last().filter(|_| manner != Manner::Holds).map_or(id, |input| input.0.origin);
        let start: Box<Start> = Box::new(move |setup| Box::new(start(setup)));
        Self(Arc::new(Plan { id, origin, inputs, layout: layout.into(), manner, needs, start, owner: OnceLock::new() }))
    }

    /// `batches` is told which of the columns are wanted.
    pub fn source(layout: impl Into<SchemaRef>, batches: impl Fn(&[Name]) -> Batches + Send + Sync + 'static) -> Self {
        let batches = Arc::new(batches);
        Self::new(Vec::new(), layout, (Manner::Holds, Needs::default()), move |setup| {
            let (batches, wanted) = (batches.clone(), setup.wanted.to_vec());
            Holding(Mutex::new(Store::for_waiting(setup.space)), move |_| Ok(batches(&wanted)))
        })
    }

    pub fn of(frame: DataFrame) -> Self {
        Self::source(frame.schema().clone(), move |_| batches_of(frame.clone()))
    }

    /// What the store holds by the time that the plan runs.
    pub fn stored(layout: impl Into<SchemaRef>, store: Arc<Mutex<Store>>) -> Self {
        Self::source(layout, move |_| locked(&store).batches())
    }

    pub fn layout(&self) -> &SchemaRef {
        &self.0.layout
    }

    pub(super) fn names(&self) -> Vec<Name> {
        self.layout().iter_names().cloned().collect()
    }

    pub(super) fn layout_with(&self, new: impl IntoIterator<Item = Field>) -> Schema {
        let mut layout = Schema::clone(self.layout());
        layout.extend(new);
        layout
    }

    /// Gives the owner all of this plan that has none yet.
    pub fn claim(&self, owner: &Arc<Owner>) {
        let mut open = vec![self];
        while let Some(rows) = open.pop() {
            open.extend(rows.0.owner.set(owner.clone()).iter().flat_map(|()| &rows.0.inputs));
        }
    }

    /// Tells of another plan whether this one builds on it, and gives no row before it has seen all of those.
    pub fn waits_for(&self) -> impl Fn(&Self) -> bool + use<> {
        let reached = |follows: fn(&Plan, usize) -> bool| {
            let (mut open, mut seen) = (vec![self], PlHashSet::default());
            while let Some(Self(plan)) = open.pop() {
                let inputs =
                    plan.inputs.iter().enumerate().filter(|(at, _)| follows(plan, *at)).map(|(_, input)| input);
                open.extend(seen.insert(plan.id).then_some(inputs).into_iter().flatten());
            }
            seen
        };
        let (all, streaming) = (reached(|_, _| true), reached(Plan::passes));
        move |other| all.contains(&other.0.id) && !streaming.contains(&other.0.id)
    }

    /// All rows of each, one after the other, with the columns of the first. One that lacks a column gives NULL.
    pub fn concat(mut all: Vec<Self>) -> Self {
        let layout = all[0].layout().clone();
        // The others would have to wait for its end, and each would then run through all that follows once more.
        if all[1..].iter().any(|other| other.0.origin == all[0].0.origin) {
            all[0] = all[0]
                .holding(Store::for_waiting, Needs::default(), layout.clone(), |_| |rows| Ok(rows.into_batches()));
        }
        let fields = layout.clone();
        Self::new(all, layout, (Manner::Streams, Needs::default()), move |setup| {
            let no_rows = frames::empty(&fields, setup.wanted);
            Passing(move |batch: DataFrame, _: &super::Turn| {
                let own = |column: &Series| match batch.column(column.name()) {
                    Ok(own) => Ok(own.as_materialized_series().clone()),
                    Err(_) => Ok(Series::full_null(column.name().clone(), batch.height(), column.dtype())),
                };
                Ok(Some(frames::mapped(&no_rows, batch.height(), own)?))
            })
        })
    }

    /// An operator that keeps all rows in a store, and at the end gives that to what `start` returns.
    pub(super) fn holding<F: FnOnce(Store) -> Done<Batches> + Send + Sync + 'static>(
        &self,
        store: fn(&super::Space) -> Store,
        needs: Needs,
        layout: impl Into<SchemaRef>,
        start: impl Fn(Setup) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(vec![self.clone()], layout, (Manner::Holds, needs), move |setup| {
            Holding(Mutex::new(store(setup.space)), start(setup))
        })
    }
}
