//! Runs nodes, stage by stage. A run and a preview both come through here.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::commit::Drafter;
use super::respelling::lower;
use super::stage::Stage;
use super::stages::stages;
use super::transactions::Transactions;
use super::{Control, Plan, Planned, Session, guarded};
use crate::expression::{Gift, Kept, Scope};
use crate::flow::{self, locked};
use crate::formats::Stamp;
use crate::formats::state::Change;
use crate::nodes::support::scores::Scoreboard;
use crate::nodes::{Counter, Drafting, ERRORS, Extent, Figure, Lowered, MAIN, Outcome, Stream, Surroundings, Tracing};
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
    /// The files that its sources read, each as it was found.
    pub read: HashMap<PathBuf, Stamp>,
    pub figures: Vec<(&'a str, Figure, Counter)>,
    pub scores: HashMap<&'a str, Scoreboard>,
    /// The plan's, with the gifts so far.
    pub scope: Scope,
    pub transactions: Transactions,
    /// The rows that wait for a later stage.
    handed_on: HashMap<Port, Stream>,
    /// The nodes that another comes `after`.
    awaited: HashSet<&'a str>,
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
            scores: HashMap::new(),
            read: HashMap::new(),
            transactions: Transactions::default(),
            handed_on: HashMap::new(),
            awaited: HashSet::new(),
        }
    }

    /// Returns whether all went well. If not, and it was not stopped, `messages` holds an error.
    pub fn run(&mut self) -> bool {
        let (stages, mut last_read) = (stages(&self.nodes), HashMap::new());
        self.awaited = self.nodes.iter().flat_map(|planned| &planned.after).map(String::as_str).collect();
        if let Err(problem) = self.begin_transactions() {
            self.messages.extend((!self.control.is_stopped()).then_some(problem));
            return false;
        }
        for (number, nodes) in stages.iter().enumerate() {
            last_read.extend(nodes.iter().flat_map(|planned| planned.live_wires()).map(|wire| (&wire.from, number)));
        }
        for (number, nodes) in stages.iter().enumerate() {
            let is_read_later = |port: &Port| last_read.get(port).is_some_and(|last| *last > number);
            let done = guarded(|| {
                let mut stage = Stage::default();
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
            self.handed_on.retain(|port, _| is_read_later(port));
        }
        true
    }

    /// Lowers a node onto the streams so far. Fails with its first error.
    fn lower(&mut self, planned: &'a Planned, stage: &Stage) -> Result<Lowered, Diagnostic> {
        let (name, plan) = (planned.name(), self.plan);
        let stream = |port: &Port| {
            let stream = stage.streams.get(port).or_else(|| self.handed_on.get(port)).cloned();
            let stream = stream.or_else(|| self.tables.get(port).cloned().map(Stream::of));
            stream.ok_or_else(|| Diagnostic::internal(format!("{port} has no rows")))
        };
        let earlier = plan.earlier(name);
        self.messages.extend(self.unseen_writes(planned));
        let around = Surroundings {
            name,
            trial: None,
            scope: &self.scope,
            extent: self.samples.get(name).copied().unwrap_or(Extent::All),
            may_cut: true,
            memory: &self.session.memory,
            locate: &|path| {
                let file = plan.folder.join(path);
                self.control.drafts().place_of(&paths::real(&file), &earlier).unwrap_or(file)
            },
            pending: &|| self.control.drafts().pending(&earlier),
            home: &plan.file,
            neighbours: plan,
            is_trusted: self.session.trusted,
            writes: self.writes(planned),
            is_run: self.for_real,
            cache: planned.cache.as_ref(),
            links: self.session.trusted.then_some(&self.transactions.links),
            keepers: &planned.keepers,
            passwords: &self.session.passwords,
            space: self.control.space(),
        };
        let streams = planned.live_wires().map(|wire| stream(&wire.from)).collect::<Result<_, _>>()?;
        let mut lowered = lower(plan, planned, around, streams);
        let problems = lowered.problems.drain(..).chain(lowered.type_problems.drain(..));
        let (errors, others): (Vec<_>, Vec<_>) =
            problems.filter_map(|problem| planned.say(problem)).partition(Diagnostic::is_error);
        self.messages.extend(others);
        errors.into_iter().next().map_or(Ok(lowered), Err)
    }

    /// In a preview, a file is written only for a later node to read.
    fn writes(&self, planned: &Planned) -> bool {
        if self.for_real { !planned.is_unheard } else { self.awaited.contains(planned.name()) }
    }

    fn drafting(&self, planned: &Planned) -> Arc<dyn Drafting> {
        let (control, folder, node) = (self.control.clone(), self.plan.folder.clone(), planned.name().to_owned());
        let earlier = self.plan.earlier(&node);
        Arc::new(Drafter { control, folder, flusher: Default::default(), node, earlier })
    }

    fn add(
        &mut self,
        planned: &'a Planned,
        stage: &mut Stage<'a>,
        is_read_later: &dyn Fn(&Port) -> bool,
    ) -> Result<(), Diagnostic> {
        let (name, owner, started) = (planned.name(), self.control.owner(planned.name()), Instant::now());
        let (mut lowered, earlier_ends) = (self.lower(planned, stage)?, stage.ends.len());
        self.cut_short.extend(lowered.sampled.then_some(name));
        self.figures.extend(lowered.figures.into_iter().map(|(figure, counter)| (name, figure, counter)));
        self.scores.extend(lowered.scores.map(|scores| (name, scores)));
        self.kept.append(&mut lowered.kept);
        self.builds_on.append(&mut lowered.builds_on);
        stage.tallies.extend(lowered.tallies.into_iter().map(|tally| (planned, tally)));
        stage.outcomes.extend(lowered.outcomes.into_iter().map(|outcome| (planned, outcome)));
        for (file, stamp) in lowered.read {
            if self.read.insert(paths::real(&file), stamp).is_some_and(|earlier| earlier != stamp) {
                let message = format!(
                    "{} changed during this run, after another node had read it. Run again.",
                    paths::name(&file)
                );
                return Err(planned.node.locate(Diagnostic::error(message).at("path")));
            }
        }
        lowered.sinks.into_iter().for_each(|sink| stage.feed(planned, sink, self.drafting(planned)));
        for (output, Stream { frame, schema }) in lowered.outputs {
            let (port, counter) = (Port::new(name, &output), Counter::default());
            if planned.common.tracing == Tracing::Verbose {
                let columns: Vec<String> =
                    schema.fields().map(|field| format!("{} ({})", field.name, field.kind)).collect();
                self.messages.extend(planned.say(Diagnostic::note(format!("{port} has {}.", columns.join(", ")))));
            }
            // Rows are counted and checked even if nothing reads them.
            let stream = Stream { frame: counter.counting(&frame), schema };
            stage.ends.push(stream.frame.clone());
            self.control.counters().insert(port.clone(), counter);
            self.keep.get(&port).inspect(|room| stage.hold(&port, &stream, **room));
            if is_read_later(&port) {
                self.handed_on.insert(port.clone(), stage.hand_on(&stream, self.control.space()));
            }
            let file = lowered.file.take_if(|_| output == MAIN && self.writes(planned));
            file.map_or(Ok(()), |file| stage.write(planned, file, &stream, self.drafting(planned)))?;
            stage.streams.insert(port, stream);
        }
        stage.ends[earlier_ends..].iter().for_each(|end| end.claim(&owner));
        owner.add_time(started.elapsed());
        stage.owners.insert(name, owner);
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

    fn finish(&mut self, stage: Stage<'a>) -> Result<(), Diagnostic> {
        flow::run(&stage.ends, self.control.space()).map_err(|problem| {
            let planned = problem.node.as_ref().and_then(|name| self.plan.nodes.get(name));
            planned.map_or(problem.clone(), |planned| planned.node.locate(problem))
        })?;
        for (planned, ending) in stage.endings {
            let started = Instant::now();
            ending().map_err(|problem| planned.node.locate(problem))?;
            stage.owners[planned.name()].add_time(started.elapsed());
        }
        for (planned, tally) in stage.tallies.iter().filter(|(_, tally)| tally.counter.get() > 0) {
            self.messages.extend(planned.say((tally.message)(tally.counter.get())));
        }
        for (planned, outcome) in stage.outcomes {
            match outcome {
                Outcome::Change(change) => {
                    self.changes.extend(change().map(|change| (planned.name().to_owned(), change)))
                }
                Outcome::Last(work) => {
                    let said = work().map_err(|problem| planned.node.locate(problem))?;
                    self.messages.extend(said.into_iter().filter_map(|message| planned.say(message)));
                }
                Outcome::BeforeCommit(work) => self.transactions.finales.push((planned.name().to_owned(), work)),
                Outcome::Clearing(link, work) => {
                    self.transactions.clearings.push((planned.name().to_owned(), link, work))
                }
                Outcome::Gift(gift) => {
                    let gift = gift()?;
                    self.scope.take(gift.clone());
                    self.gifts.push((planned.name(), gift));
                }
            }
        }
        self.tables.extend(stage.held.into_iter().map(|(port, table)| (port, locked(&table).clone())));
        Ok(())
    }
}
