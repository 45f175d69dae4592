//! The plans that run together, and the ends that their rows run into.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use polars::prelude::DataFrame;

use super::Planned;
use super::execute::Room;
use super::loops::Gathered;
use crate::flow::{Done, Owner, Rows, Space, Store, locked};
use crate::nodes::{Drafting, Outcome, Passes, Sink, Stream, Tally, Writing};
use crate::package::Port;
use crate::values::Table;

type Ending = Box<dyn FnOnce() -> Done<()>>;

#[derive(Default)]
pub struct Stage<'a> {
    pub streams: HashMap<Port, Stream>,
    pub owners: HashMap<&'a str, Arc<Owner>>,
    pub tallies: Vec<(&'a Planned, Tally)>,
    pub outcomes: Vec<(&'a Planned, Outcome)>,
    pub held: Vec<(Port, Arc<Mutex<Table>>)>,
    /// The loops that start once it is through.
    pub loops: Vec<(&'a Planned, Passes)>,
    /// What is to be computed.
    pub ends: Vec<Rows>,
    /// What to do once all rows are through.
    pub endings: Vec<(&'a Planned, Ending)>,
}

impl<'a> Stage<'a> {
    /// Hands every batch to `take`, one at a time and in order.
    pub fn sink(&mut self, frame: &Rows, take: impl FnMut(DataFrame) -> Done<()> + Send + 'static) {
        let take = Mutex::new(take);
        self.ends.push(frame.ending_in(move |batch, turn| turn.wait().and_then(|()| locked(&take)(batch))));
    }

    /// Keeps the first rows in memory.
    pub fn hold(&mut self, port: &Port, stream: &Stream, room: Room) {
        let frame = DataFrame::empty_with_schema(stream.frame.layout());
        let (table, mut bytes) = (Arc::new(Mutex::new(Table { schema: stream.schema.clone(), frame })), 0);
        self.held.push((port.clone(), table.clone()));
        self.sink(&stream.frame, move |batch| {
            let frame = &mut locked(&table).frame;
            if frame.height() < room.rows && bytes <= room.bytes {
                bytes += batch.estimated_size();
                frame.vstack_mut_owned(batch.head(Some(room.rows - frame.height())))?;
            }
            Ok(())
        });
    }

    /// Keeps all rows. Returns them as a later stage can read them, and their store.
    pub fn hand_on(&mut self, stream: &Stream, space: &Space) -> (Stream, Arc<Mutex<Store>>) {
        let store = Arc::new(Mutex::new(Store::for_waiting(space)));
        self.fill(store.clone(), stream);
        (
            Stream { frame: Rows::stored(stream.frame.layout().clone(), store.clone()), schema: stream.schema.clone() },
            store,
        )
    }

    fn fill(&mut self, store: Arc<Mutex<Store>>, stream: &Stream) {
        self.sink(&stream.frame, move |batch| locked(&store).push(&batch));
    }

    /// Keeps the rows after those of earlier passes.
    pub fn gather(&mut self, stream: &Stream, gathered: &mut Gathered, space: &Space) {
        match gathered.last().filter(|(last, _)| last.schema == stream.schema) {
            Some((_, store)) => self.fill(store.clone(), stream),
            None => gathered.push(self.hand_on(stream, space)),
        }
    }

    pub fn feed(&mut self, planned: &'a Planned, sink: Sink, drafting: Arc<dyn Drafting>) {
        let Sink { frame, is_whole, mut take } = sink;
        if !is_whole {
            return self.sink(&frame, move |batch| take(batch, &*drafting));
        }
        let (end, all) = frame.gathered();
        self.ends.push(end);
        self.endings.push((planned, Box::new(move || take(all()?, &*drafting))));
    }

    pub fn write(
        &mut self,
        planned: &'a Planned,
        mut file: Box<dyn Writing>,
        stream: &Stream,
        drafting: Arc<dyn Drafting>,
    ) -> Done<()> {
        file.begin(drafting).map_err(|failure| planned.node.locate(failure))?;
        let (ahead, schema, file) = (file.ahead(), stream.schema.clone(), Arc::new(Mutex::new(file)));
        let ending = file.clone();
        self.endings.push((planned, Box::new(move || locked(&ending).finish())));
        self.ends.push(stream.frame.ending_in(move |frame, turn| {
            let rows = Table { schema: schema.clone(), frame };
            let encoded = ahead.as_ref().map(|encode| encode(&rows));
            turn.wait().and_then(|()| locked(&file).take(&rows, encoded))
        }));
        Ok(())
    }
}
