//! One Polars query in the making, and the ends that its rows run into.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use polars::prelude::*;

use super::Planned;
use super::execute::Room;
use crate::nodes::support::watch::Watch;
use crate::nodes::{Counter, Drafting, Outcome, Sink, Stream, Tally, Writing};
use crate::package::{Diagnostic, Port};
use crate::values::Table;

type Ending = Box<dyn FnOnce() -> Result<(), Diagnostic>>;

#[derive(Default)]
pub struct Stage<'a> {
    /// How many wires within the stage come from each port.
    pub readers: HashMap<&'a Port, usize>,
    pub streams: HashMap<Port, Stream>,
    pub watches: Vec<(&'a Planned, Arc<Watch>)>,
    pub tallies: Vec<(&'a Planned, Tally)>,
    pub outcomes: Vec<(&'a Planned, Outcome)>,
    pub held: Vec<(Port, Arc<Mutex<Table>>)>,
    sinks: Vec<LazyFrame>,
    /// What to do once all rows are through.
    endings: Vec<(&'a Planned, Ending)>,
}

impl<'a> Stage<'a> {
    /// Hands every batch to `take`, one at a time and in order.
    pub fn sink(
        &mut self,
        frame: LazyFrame,
        take: impl Fn(DataFrame) -> PolarsResult<()> + Send + Sync + 'static,
    ) -> Result<(), Diagnostic> {
        let callback = PlanCallback::new(move |batch| take(batch).map(|()| false));
        self.sinks.push(frame.sink_batches(callback, true, None)?);
        Ok(())
    }

    fn watch(&mut self, planned: &'a Planned) -> Arc<Watch> {
        let watch = Arc::new(Watch::default());
        self.watches.push((planned, watch.clone()));
        watch
    }

    pub fn hold(&mut self, port: &Port, stream: &Stream, room: Room) -> Result<(), Diagnostic> {
        let frame = DataFrame::empty_with_schema(&stream.schema.polars());
        let table = Arc::new(Mutex::new(Table { schema: stream.schema.clone(), frame }));
        self.held.push((port.clone(), table.clone()));
        let bytes = Counter::default();
        self.sink(stream.frame.clone(), move |batch| {
            let frame = &mut table.lock().unwrap_or_else(PoisonError::into_inner).frame;
            if frame.height() < room.rows && batch.height() > 0 && bytes.get() <= room.bytes as u64 {
                bytes.add(batch.estimated_size());
                frame.vstack_mut_owned(batch.head(Some(room.rows - frame.height())))?;
            }
            Ok(())
        })
    }

    pub fn feed(&mut self, planned: &'a Planned, sink: Sink, drafting: Arc<dyn Drafting>) -> Result<(), Diagnostic> {
        let Sink { mut frame, is_whole, mut take } = sink;
        if !is_whole {
            let (watch, take) = (self.watch(planned), Mutex::new(take));
            return self.sink(frame, move |batch| {
                take.lock().unwrap_or_else(PoisonError::into_inner)(batch, &*drafting)
                    .map_err(|failure| watch.fail(failure))
            });
        }
        let all = Arc::new(Mutex::new(DataFrame::empty_with_schema(&*frame.collect_schema()?)));
        let gathered = all.clone();
        let ending = move || take(std::mem::take(&mut all.lock().unwrap_or_else(PoisonError::into_inner)), &*drafting);
        self.endings.push((planned, Box::new(ending)));
        self.sink(frame, move |batch| {
            gathered.lock().unwrap_or_else(PoisonError::into_inner).vstack_mut_owned(batch).map(drop)
        })
    }

    pub fn write(
        &mut self,
        planned: &'a Planned,
        mut file: Box<dyn Writing>,
        stream: &Stream,
        drafting: Arc<dyn Drafting>,
    ) -> Result<(), Diagnostic> {
        file.begin(drafting).map_err(|failure| planned.node.locate(failure))?;
        let (watch, schema, file) = (self.watch(planned), stream.schema.clone(), Arc::new(Mutex::new(file)));
        let ending = file.clone();
        self.endings.push((planned, Box::new(move || ending.lock().unwrap_or_else(PoisonError::into_inner).finish())));
        self.sink(stream.frame.clone(), move |frame| {
            let rows = Table { schema: schema.clone(), frame };
            file.lock().unwrap_or_else(PoisonError::into_inner).take(&rows).map_err(|failure| watch.fail(failure))
        })
    }

    pub fn run(&mut self) -> Result<(), Diagnostic> {
        // No filter or slice may move, or counts and row errors would depend on the plan.
        let flags =
            OptFlags::PROJECTION_PUSHDOWN | OptFlags::TYPE_COERCION | OptFlags::TYPE_CHECK | OptFlags::FAST_PROJECTION;
        let plans = self.sinks.drain(..).map(|sink| sink.logical_plan).collect();
        let result = LazyFrame::collect_all_with_engine(plans, Engine::Streaming, flags);
        if let Some(failure) =
            self.watches.iter().find_map(|(planned, watch)| Some(planned.node.locate(watch.failure()?)))
        {
            return Err(failure);
        }
        result?;
        self.endings
            .drain(..)
            .try_for_each(|(planned, ending)| ending().map_err(|failure| planned.node.locate(failure)))
    }
}
