//! Runs nodes, stage by stage. A run and a preview both come through here.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use polars::prelude::*;

use super::check::lower;
use super::drafts::cannot_write;
use super::stages::stages;
use super::{Control, Plan, Planned, Session, guarded, internal};
use crate::expression::Kept;
use crate::nodes::support::watch::{Watch, halt};
use crate::nodes::{Counter, ERRORS, Extent, FileWrite, Flow, MAIN, Stream, Surroundings, Tally};
use crate::package::{Diagnostic, Port};
use crate::values::Table;
use crate::values::format::counted;

/// How much of a port's rows to hold on to.
#[derive(Clone, Copy)]
pub struct Room {
    pub rows: usize,
    pub bytes: usize,
}

impl Room {
    pub const UNLIMITED: Self = Self { rows: usize::MAX, bytes: usize::MAX };
}

pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub session: &'a Session,
    pub control: &'a Control,
    /// In order. Any input from outside them must be in `tables`.
    pub nodes: Vec<&'a Planned>,
    /// The files are meant to be committed.
    pub for_real: bool,
    /// The sources that give only their first rows.
    pub samples: HashMap<&'a str, Extent>,
    /// The ports whose rows should end up in `tables`.
    pub keep: HashMap<Port, Room>,
    pub tables: HashMap<Port, Table>,
    pub messages: Vec<Diagnostic>,
    /// The sources that had more rows than they gave.
    pub cut_short: HashSet<&'a str>,
    /// The parameters that its nodes set for the next run.
    pub kept: Vec<Kept>,
}

/// One Polars plan in the making.
#[derive(Default)]
struct Stage<'a> {
    /// How many wires within the stage come from each port.
    readers: HashMap<&'a Port, usize>,
    streams: HashMap<Port, Stream>,
    sinks: Vec<LazyFrame>,
    watches: Vec<(&'a Planned, Arc<Watch>)>,
    tallies: Vec<(&'a Planned, Tally)>,
    held: Vec<(Port, Arc<Mutex<Table>>)>,
    files: Vec<(&'a Planned, String, Arc<File>)>,
}

impl<'a> Execution<'a> {
    pub fn new(plan: &'a Plan, session: &'a Session, control: &'a Control, for_real: bool) -> Self {
        let (nodes, messages) = (Vec::new(), Vec::new());
        let (samples, keep, tables, cut_short, kept) = Default::default();
        Self { plan, session, control, nodes, for_real, samples, keep, tables, messages, cut_short, kept }
    }

    /// Returns whether all went well. If not, and it was not stopped, `messages` holds an error.
    pub fn run(&mut self) -> bool {
        let stages = stages(&self.nodes);
        let mut last_read = HashMap::new();
        for (number, nodes) in stages.iter().enumerate() {
            last_read.extend(nodes.iter().flat_map(|planned| &planned.wires).map(|wire| (wire.from.clone(), number)));
        }
        for (number, nodes) in stages.iter().enumerate() {
            let is_read_later = |port: &Port| last_read.get(port).is_some_and(|last| *last > number);
            let mut stage = Stage::default();
            nodes
                .iter()
                .flat_map(|planned| &planned.wires)
                .for_each(|wire| *stage.readers.entry(&wire.from).or_default() += 1);
            let done = guarded(|| {
                nodes.iter().try_for_each(|planned| self.add(planned, &mut stage, &is_read_later))?;
                self.finish(stage)
            });
            if self.control.is_stopped() {
                return false;
            }
            if let Err(problem) = done {
                self.messages.push(problem);
                return false;
            }
            nodes.iter().for_each(|planned| self.mention_unwired_errors(planned));
            self.tables.retain(|port, _| is_read_later(port) || self.keep.contains_key(port));
        }
        true
    }

    fn add(
        &mut self,
        planned: &'a Planned,
        stage: &mut Stage<'a>,
        is_read_later: &dyn Fn(&Port) -> bool,
    ) -> Result<(), Diagnostic> {
        let name = planned.name();
        let room = |port: &Port| if is_read_later(port) { Some(Room::UNLIMITED) } else { self.keep.get(port).copied() };
        let stream = |port: &Port| {
            let held = || {
                self.tables
                    .get(port)
                    .map(|table| Stream { frame: table.frame.clone().lazy(), schema: table.schema.clone() })
            };
            stage.streams.get(port).cloned().or_else(held).ok_or_else(|| internal(format!("{port} has no rows")))
        };
        let around = Surroundings {
            name,
            trial: None,
            scope: &self.plan.scope,
            extent: self.samples.get(name).copied().unwrap_or(Extent::All),
            memory: &self.session.memory,
            locate: &|path| {
                self.control.drafts().pending(self.plan.folder.join(path), |node| self.plan.before(name).contains(node))
            },
            is_read: &|output| {
                let port = Port::new(name, output);
                stage.readers.contains_key(&port) || room(&port).is_some()
            },
            is_stopped: &|| self.control.is_stopped(),
        };
        let streams = planned.wires.iter().map(|wire| stream(&wire.from)).collect::<Result<_, _>>()?;
        let mut lowered = lower(planned, around, streams);
        let problems =
            lowered.problems.into_iter().chain(lowered.type_problems).map(|problem| planned.node.locate(problem));
        let (errors, others): (Vec<_>, Vec<_>) = problems.partition(Diagnostic::is_error);
        self.messages.extend(others);
        errors.into_iter().next().map_or(Ok(()), Err)?;
        self.cut_short.extend(lowered.sampled.then_some(name));
        self.kept.append(&mut lowered.kept);
        stage.watches.extend(lowered.watches.into_iter().map(|watch| (planned, watch)));
        stage.tallies.extend(lowered.tallies.into_iter().map(|tally| (planned, tally)));

        // In a preview, a file is written only for a later node to read.
        let awaited = self.nodes.iter().any(|other| other.after.iter().any(|earlier| earlier == name));
        for (output, flow) in lowered.outputs {
            let port = Port::new(name, &output);
            let file = lowered.file.take_if(|_| output == MAIN && (self.for_real || awaited));
            let (room, wires) = (room(&port), stage.readers.get(&port).copied().unwrap_or(0));
            let readers = wires + usize::from(room.is_some()) + usize::from(file.is_some());
            let Stream { frame, schema } = match flow {
                Flow::Rows(stream) => *stream,
                Flow::Counted(schema, _) if readers > 0 => Stream::empty(schema),
                Flow::Counted(_, counter) => {
                    self.control.counters().insert(port, counter);
                    continue;
                }
            };
            let frame = self.tap(frame, &port);
            let stream = Stream { frame: if readers > 1 { frame.cache() } else { frame }, schema };
            if readers == 0 {
                // What leads to no sink is never computed, and so never counted or checked.
                stage.sink(stream.frame.clone(), |_| Ok(()))?;
            }
            room.map_or(Ok(()), |room| stage.hold(&port, &stream, room))?;
            if let Some(file) = file {
                let handle = self.control.drafts().start(name, &file.path, &self.plan.folder, self.for_real);
                stage.write(planned, handle, file, &stream)?;
            }
            stage.streams.insert(port, stream);
        }
        Ok(())
    }

    fn mention_unwired_errors(&mut self, planned: &Planned) {
        let port = Port::new(planned.name(), ERRORS);
        let rows = self.control.counters().get(&port).map_or(0, Counter::get);
        if rows > 0 && !self.plan.is_wired(&port) {
            let message = format!(
                "{} went to {port}, which is wired to nothing. Wire it to a target to keep them.",
                counted(rows, "row")
            );
            self.messages.push(planned.node.locate(Diagnostic::warning(message)));
        }
    }

    /// Counts the rows that pass, and is where a stop takes hold.
    fn tap(&self, frame: LazyFrame, port: &Port) -> LazyFrame {
        let (counter, control) = (Counter::default(), self.control.clone());
        self.control.counters().insert(port.clone(), counter.clone());
        let count = move |batch: DataFrame| {
            counter.add(batch.height());
            if control.is_stopped() { Err(halt()) } else { Ok(batch) }
        };
        frame.map(count, OptFlags::STREAMING | OptFlags::PROJECTION_PUSHDOWN, None, Some("tap"))
    }

    fn finish(&mut self, stage: Stage) -> Result<(), Diagnostic> {
        // No filter or slice may move, or counts and row errors would depend on the plan.
        let flags =
            OptFlags::PROJECTION_PUSHDOWN | OptFlags::TYPE_COERCION | OptFlags::TYPE_CHECK | OptFlags::FAST_PROJECTION;
        let plans = stage.sinks.into_iter().map(|sink| sink.logical_plan).collect();
        let result = LazyFrame::collect_all_with_engine(plans, Engine::Streaming, flags);
        if let Some(failure) =
            stage.watches.iter().find_map(|(planned, watch)| Some(planned.node.locate(watch.failure()?)))
        {
            return Err(failure);
        }
        result.map_err(internal)?;
        for (planned, path, file) in stage.files.iter().filter(|_| self.for_real) {
            file.sync_all().map_err(|error| planned.node.locate(unwritable(path, &error)))?;
        }
        for (planned, tally) in stage.tallies.iter().filter(|(_, tally)| tally.counter.get() > 0) {
            self.messages.push(planned.node.locate((tally.message)(tally.counter.get())));
        }
        let tables = stage
            .held
            .into_iter()
            .map(|(port, table)| (port, table.lock().unwrap_or_else(PoisonError::into_inner).clone()));
        self.tables.extend(tables);
        Ok(())
    }
}

fn unwritable(path: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(cannot_write(path, error)).at("path")
}

impl<'a> Stage<'a> {
    /// Hands every batch to `take`, one at a time and in order.
    fn sink(
        &mut self,
        frame: LazyFrame,
        take: impl Fn(DataFrame) -> PolarsResult<()> + Send + Sync + 'static,
    ) -> Result<(), Diagnostic> {
        let callback = PlanCallback::new(move |batch| take(batch).map(|()| false));
        self.sinks.push(frame.sink_batches(callback, true, None).map_err(internal)?);
        Ok(())
    }

    fn hold(&mut self, port: &Port, stream: &Stream, room: Room) -> Result<(), Diagnostic> {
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

    fn write(
        &mut self,
        planned: &'a Planned,
        handle: std::io::Result<File>,
        file: FileWrite,
        stream: &Stream,
    ) -> Result<(), Diagnostic> {
        const BYTES: &str = "#bytes";
        let FileWrite { path, start, encode } = file;
        let handle = handle.and_then(|mut handle| handle.write_all(&start).map(|()| Arc::new(handle)));
        let handle = handle.map_err(|error| planned.node.locate(unwritable(&path, &error)))?;
        let (watch, schema) = (Arc::new(Watch::default()), stream.schema.clone());
        self.watches.push((planned, watch.clone()));
        self.files.push((planned, path.clone(), handle.clone()));
        let encode = move |frame: DataFrame| {
            let bytes = encode(&Table { schema: schema.clone(), frame })?;
            Ok(BinaryChunked::from_slice(BYTES.into(), &[bytes]).into_column().into_frame())
        };
        let layout =
            Arc::new(|_: &Schema| Ok(Arc::new(Schema::from_iter([Field::new(BYTES.into(), DataType::Binary)]))));
        self.sink(stream.frame.clone().map(encode, OptFlags::STREAMING, Some(layout), Some("encode")), move |blocks| {
            let mut blocks = blocks.column(BYTES)?.binary()?.iter().flatten();
            blocks
                .try_for_each(|block| (&*handle).write_all(block))
                .map_err(|error| watch.fail(unwritable(&path, &error)))
        })
    }
}
