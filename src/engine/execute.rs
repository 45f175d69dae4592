//! Runs nodes, stage by stage. A run and a preview both come through here.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use polars::prelude::*;

use super::drafter::Drafter;
use super::respelling::lower;
use super::stage::Stage;
use super::stages::stages;
use super::{Control, Plan, Planned, Session, guarded};
use crate::expression::{Gift, Kept, Scope};
use crate::formats::Stamp;
use crate::formats::state::Change;
use crate::nodes::support::watch::halt;
use crate::nodes::{
    Counter, Drafting, ERRORS, Extent, Figure, Flow, Lowered, MAIN, Outcome, Stream, Surroundings, Tracing,
};
use crate::package::{Diagnostic, Port};
use crate::paths;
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
    /// The counters that they advance, and what they give to later nodes, each with its node.
    pub changes: Vec<(String, Change)>,
    pub gifts: Vec<(&'a str, Gift)>,
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    pub figures: Vec<(&'a str, Figure, Counter)>,
    /// The plan's, with the gifts so far.
    pub scope: Scope,
}

impl<'a> Execution<'a> {
    pub fn new(plan: &'a Plan, session: &'a Session, control: &'a Control, for_real: bool) -> Self {
        let (nodes, messages, scope) = (Vec::new(), Vec::new(), plan.scope.clone());
        let (samples, keep, tables, cut_short, kept, changes, gifts, builds_on, figures) = Default::default();
        Self {
            plan,
            session,
            control,
            nodes,
            for_real,
            samples,
            keep,
            tables,
            messages,
            cut_short,
            kept,
            changes,
            gifts,
            builds_on,
            figures,
            scope,
        }
    }

    /// Returns whether all went well. If not, and it was not stopped, `messages` holds an error.
    pub fn run(&mut self) -> bool {
        let stages = stages(&self.nodes);
        let mut last_read = HashMap::new();
        for (number, nodes) in stages.iter().enumerate() {
            last_read
                .extend(nodes.iter().flat_map(|planned| planned.live_wires()).map(|wire| (wire.from.clone(), number)));
        }
        for (number, nodes) in stages.iter().enumerate() {
            let is_read_later = |port: &Port| last_read.get(port).is_some_and(|last| *last > number);
            let mut stage = Stage::default();
            nodes
                .iter()
                .flat_map(|planned| planned.live_wires())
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

    /// Lowers a node onto the streams so far. Fails with its first error.
    fn lower(
        &mut self,
        planned: &'a Planned,
        stage: &Stage,
        is_read: &dyn Fn(&str) -> bool,
    ) -> Result<Lowered, Diagnostic> {
        let (name, plan) = (planned.name(), self.plan);
        let stream = |port: &Port| {
            let stream = stage.streams.get(port).cloned().or_else(|| self.tables.get(port).cloned().map(Stream::of));
            stream.ok_or_else(|| Diagnostic::internal(format!("{port} has no rows")))
        };
        let pending = || self.control.drafts().pending(&plan.before(name));
        let around = Surroundings {
            name,
            trial: None,
            clock: self.control.clock().clone(),
            scope: &self.scope,
            extent: self.samples.get(name).copied().unwrap_or(Extent::All),
            memory: &self.session.memory,
            locate: &|path| {
                let file = plan.folder.join(path);
                pending().remove(&paths::real(&file)).unwrap_or(file)
            },
            pending: &pending,
            home: &plan.file,
            neighbours: plan,
            is_trusted: self.session.trusted,
            writes: self.writes(planned),
            cache: planned.cache.as_ref(),
            is_read,
            is_stopped: &|| self.control.is_stopped(),
        };
        let streams = planned.live_wires().map(|wire| stream(&wire.from)).collect::<Result<_, _>>()?;
        let mut lowered = self.control.clock().time(name, || lower(plan, planned, around, streams));
        let problems = lowered.problems.drain(..).chain(lowered.type_problems.drain(..));
        let (errors, others): (Vec<_>, Vec<_>) =
            problems.filter_map(|problem| planned.say(problem)).partition(Diagnostic::is_error);
        self.messages.extend(others);
        errors.into_iter().next().map_or(Ok(lowered), Err)
    }

    /// In a preview, a file is written only for a later node to read.
    fn writes(&self, planned: &Planned) -> bool {
        self.for_real || self.nodes.iter().any(|other| other.after.iter().any(|earlier| earlier == planned.name()))
    }

    fn drafting(&self, planned: &Planned) -> Arc<dyn Drafting> {
        let (control, folder, node) = (self.control.clone(), self.plan.folder.clone(), planned.name().to_owned());
        let earlier = self.plan.before(&node).into_iter().map(str::to_owned).collect();
        Arc::new(Drafter { control, folder, for_real: self.for_real, node, earlier })
    }

    fn add(
        &mut self,
        planned: &'a Planned,
        stage: &mut Stage<'a>,
        is_read_later: &dyn Fn(&Port) -> bool,
    ) -> Result<(), Diagnostic> {
        let name = planned.name();
        let room = |port: &Port| if is_read_later(port) { Some(Room::UNLIMITED) } else { self.keep.get(port).copied() };
        let outputs = planned.outputs.iter().map(|output| output.name.as_str()).chain([MAIN]);
        let rooms: HashMap<&str, Room> =
            outputs.filter_map(|output| Some((output, room(&Port::new(name, output))?))).collect();
        let is_read = |output: &str| rooms.contains_key(output) || stage.readers.contains_key(&Port::new(name, output));
        let mut lowered = self.lower(planned, stage, &is_read)?;
        self.cut_short.extend(lowered.sampled.then_some(name));
        self.figures.extend(lowered.figures.into_iter().map(|(figure, counter)| (name, figure, counter)));
        self.kept.append(&mut lowered.kept);
        self.builds_on.append(&mut lowered.builds_on);
        stage.watches.extend(lowered.watches.into_iter().map(|watch| (planned, watch)));
        stage.tallies.extend(lowered.tallies.into_iter().map(|tally| (planned, tally)));
        stage.outcomes.extend(lowered.outcomes.into_iter().map(|outcome| (planned, outcome)));
        lowered.sinks.into_iter().try_for_each(|sink| stage.feed(planned, sink, self.drafting(planned)))?;
        for (output, flow) in lowered.outputs {
            let port = Port::new(name, &output);
            let file = lowered.file.take_if(|_| output == MAIN && self.writes(planned));
            let (room, wires) = (rooms.get(&*output).copied(), stage.readers.get(&port).copied().unwrap_or(0));
            let readers = wires + usize::from(room.is_some()) + usize::from(file.is_some());
            let Stream { frame, schema } = match flow {
                Flow::Rows(stream) => *stream,
                Flow::Counted(schema, _) if readers > 0 => Stream::empty(schema),
                Flow::Counted(_, counter) => {
                    self.control.counters().insert(port, counter);
                    continue;
                }
            };
            if planned.common.tracing == Tracing::Verbose {
                let columns: Vec<String> =
                    schema.fields().map(|field| format!("{} ({})", field.name, field.kind)).collect();
                self.messages.extend(planned.say(Diagnostic::note(format!("{port} has {}.", columns.join(", ")))));
            }
            let frame = self.tap(frame, &port);
            let stream = Stream { frame: if readers > 1 { frame.cache() } else { frame }, schema };
            if readers == 0 {
                // What leads to no sink is never computed, and so never counted or checked.
                stage.sink(stream.frame.clone(), |_| Ok(()))?;
            }
            room.map_or(Ok(()), |room| stage.hold(&port, &stream, room))?;
            file.map_or(Ok(()), |file| stage.write(planned, file, &stream, self.drafting(planned)))?;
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
        let taker = self.nodes.iter().find(|planned| planned.live_wires().any(|wire| wire.from == *port));
        let (node, taker) = (port.node.clone(), taker.map_or(&*port.node, |taker| taker.name()).to_owned());
        let count = move |batch: DataFrame| {
            control.clock().gives(&node, &taker);
            counter.add(batch.height());
            if control.is_stopped() { Err(halt()) } else { Ok(batch) }
        };
        frame.map(count, OptFlags::STREAMING | OptFlags::PROJECTION_PUSHDOWN, None, Some("tap"))
    }

    fn finish(&mut self, mut stage: Stage<'a>) -> Result<(), Diagnostic> {
        self.control.clock().stage(|| stage.run())?;
        for (planned, tally) in stage.tallies.iter().filter(|(_, tally)| tally.counter.get() > 0) {
            self.messages.extend(planned.say((tally.message)(tally.counter.get())));
        }
        for (planned, outcome) in stage.outcomes {
            match outcome {
                Outcome::Change(change) => {
                    self.changes.extend(change().map(|change| (planned.name().to_owned(), change)))
                }
                Outcome::Gift(gift) => {
                    let gift = gift()?;
                    self.scope.take(gift.clone());
                    self.gifts.push((planned.name(), gift));
                }
            }
        }
        let tables = stage
            .held
            .into_iter()
            .map(|(port, table)| (port, table.lock().unwrap_or_else(PoisonError::into_inner).clone()));
        self.tables.extend(tables);
        Ok(())
    }
}
