//! Runs nodes, stage by stage. A run and a preview both come through here.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::commit::Drafter;
use super::fates::{Fate, Fates};
use super::frame::Scopes;
use super::loops::Gathered;
use super::respelling::lower;
use super::schedule::Schedule;
use super::stage::Stage;
use super::tap::Tap;
use super::transactions::Transactions;
use super::{Checked, Control, Plan, Planned, Session, guarded};
use crate::diagnostic::Diagnostic;
use crate::expression::{Gift, Kept};
use crate::flow::{self, Done, locked};
use crate::formats::Stamp;
use crate::formats::state::Change;
use crate::nodes::{
    Counter, Drafting, ERRORS, Extent, Figure, Finale, Inspection, Lowered, MAIN, Outcome, Scoreboard, Stream,
    Surroundings, Tracing,
};
use crate::package::Port;
use crate::paths;
use crate::values::format::counted;
use crate::values::{Schema, Table};

/// How much of a port's rows to hold on to.
#[derive(Clone, Copy)]
pub struct Room {
    pub rows: usize,
    pub bytes: usize,
}

/// What waits for the commit.
pub enum Later {
    Work(Finale),
    /// The node itself, with the values that parameters had at its turn.
    Node(Scopes),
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
    pub tap: Option<Tap<'a>>,
    /// The nodes that are there only to be skipped or not, for the sake of those after them.
    pub idle: HashSet<&'a str>,
    pub messages: Vec<Diagnostic>,
    /// The sources that had more rows than they gave.
    pub cut_short: HashSet<&'a str>,
    /// The parameters that its nodes set for the next run, each with its frame.
    pub kept: Vec<(usize, Kept)>,
    /// The counters that they advance, and what they give to later nodes, each with its node.
    pub changes: Vec<(String, Change)>,
    pub gifts: Vec<(&'a str, Gift)>,
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    /// The files that its sources read, each as it was found.
    pub read: HashMap<PathBuf, Stamp>,
    pub figures: Vec<(&'a str, Figure, Counter)>,
    pub scores: HashMap<&'a str, Scoreboard>,
    pub scopes: Scopes,
    pub fates: Fates<'a>,
    /// Why each node that is skipped is.
    pub excuses: HashMap<&'a str, String>,
    pub afterwards: Vec<(&'a Planned, Later)>,
    /// It runs a node that has waited for the commit.
    pub is_afterwards: bool,
    /// It failed while it put its files in place.
    pub is_partial: bool,
    /// The loops that end after one pass, and how many any other makes at most.
    pub first_pass_of: &'a [String],
    pub most_passes: Option<usize>,
    /// For each loop that has ended so, what that pass was for.
    pub first_passes: HashMap<&'a str, String>,
    /// What each source has found in its files.
    pub inspections: HashMap<&'a str, Arc<Inspection>>,
    /// For each port that leads out of a loop, its rows so far, and its columns if they are known without a pass.
    pub gathered: HashMap<Port, Gathered>,
    pub columns: HashMap<Port, Schema>,
    pub transactions: Transactions,
    /// The rows that wait for a later stage.
    handed_on: HashMap<Port, Stream>,
    /// The nodes that another comes `after`.
    awaited: HashSet<&'a str>,
}

impl<'a> Execution<'a> {
    pub fn new(plan: &'a Plan, session: &'a Session, control: &'a Control, for_real: bool) -> Self {
        let (nodes, messages, scopes) = (Vec::new(), Vec::new(), Scopes::of(plan));
        let (fates, excuses, afterwards, first_pass_of, gathered, columns) = Default::default();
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
            scopes,
            fates,
            excuses,
            afterwards,
            first_pass_of,
            gathered,
            columns,
            tap: None,
            idle: HashSet::new(),
            is_afterwards: false,
            is_partial: false,
            most_passes: None,
            first_passes: HashMap::new(),
            inspections: HashMap::new(),
            scores: HashMap::new(),
            read: HashMap::new(),
            transactions: Transactions::default(),
            handed_on: HashMap::new(),
            awaited: HashSet::new(),
        }
    }

    pub fn know_columns(&mut self, checked: &Checked) {
        let is_repeated = |port: &Port| !self.plan.nodes[&port.node].loops.is_empty();
        let known = checked.columns.iter().filter(|(port, _)| is_repeated(port));
        self.columns = known.map(|(port, columns)| (port.clone(), columns.schema.clone())).collect();
    }

    /// Returns whether all went well. If not, and it was not stopped, `messages` holds an error.
    pub fn run(&mut self) -> bool {
        self.control.forget_counts(&self.nodes.iter().map(|planned| planned.name()).collect());
        self.awaited = self.nodes.iter().flat_map(|planned| &planned.after).map(String::as_str).collect();
        let done = self.begin_transactions().and_then(|()| self.run_stages(&Schedule::of(&self.nodes)));
        self.nodes
            .clone()
            .into_iter()
            .filter(|_| done.is_ok())
            .for_each(|planned| self.mention_unwired_errors(planned));
        self.succeeded(done)
    }

    pub(super) fn succeeded(&mut self, done: Done<()>) -> bool {
        done.map_err(|problem| self.messages.extend((!self.control.is_stopped()).then_some(problem))).is_ok()
    }

    pub(super) fn run_stages(&mut self, schedule: &Schedule<'a>) -> Done<()> {
        for (number, nodes) in schedule.stages.iter().enumerate() {
            let last_read = |port: &Port| schedule.last_read.get(port).copied();
            let mut loops = Vec::new();
            let done = guarded(|| {
                let mut stage = Stage::default();
                let is_read_later = |port: &Port| last_read(port).is_some_and(|last| last > (number, false));
                nodes.iter().try_for_each(|planned| self.add(planned, &mut stage, &is_read_later))?;
                loops.append(&mut stage.loops);
                self.finish(stage)
            });
            self.control.space().check_stop().and(done)?;
            for planned in nodes {
                self.fates
                    .of
                    .entry(planned.name())
                    .and_modify(|fate| *fate = if *fate == Fate::Started { Fate::Finished } else { *fate });
            }
            for (gate, passes) in loops {
                schedule.loops.get(gate.name()).map_or(Ok(()), |body| self.repeat(gate, passes, body))?;
            }
            self.handed_on.retain(|port, _| last_read(port).is_none_or(|last| last > (number, true)));
        }
        Ok(())
    }

    /// The rows on a wire. One that leads out of a loop has those of all passes, in as many streams as their columns take.
    fn streams(&self, planned: &Planned, port: &Port, stage: &Stage) -> Done<Vec<Stream>> {
        if let Some(gathered) =
            self.gathered.get(port).filter(|_| self.plan.nodes[&port.node].loops.len() > planned.loops.len())
        {
            let no_rows = self.columns.get(port).filter(|_| gathered.is_empty()).cloned().map(Stream::empty);
            return Ok(gathered.iter().map(|(rows, _)| rows.clone()).chain(no_rows).collect());
        }
        let stream = stage.streams.get(port).or_else(|| self.handed_on.get(port)).cloned();
        let stream = stream.or_else(|| self.tables.get(port).cloned().map(Stream::of));
        stream.map(|stream| vec![stream]).ok_or_else(|| Diagnostic::internal(format!("{port} has no rows")))
    }

    /// Lowers a node onto the streams so far. Fails with its first error.
    fn lower(&mut self, planned: &'a Planned, stage: &Stage) -> Result<Lowered, Diagnostic> {
        let (name, plan) = (planned.name(), self.plan);
        let earlier = plan.earlier(name);
        self.messages.extend(self.unseen_writes(planned));
        let around = Surroundings {
            name,
            trial: None,
            scope: self.scopes.get(&planned.frame),
            inner_scope: self.scopes.get(planned.inner_frame()),
            extent: self.samples.get(name).copied().unwrap_or(Extent::All),
            may_cut: true,
            memory: &self.session.memory,
            locate: &|path| {
                let file = plan.folder.join(path);
                self.control.drafts().place_of(&paths::real(&file), &earlier).unwrap_or(file)
            },
            pending: &|| self.control.drafts().pending(&earlier),
            folders: &|| self.control.drafts().folders().clone(),
            home: &plan.file,
            folder: &planned.frame.folder,
            keeping: &planned.frame.keeping,
            changes: &self.changes,
            neighbours: plan,
            is_trusted: self.session.trusted,
            writes: self.writes(planned),
            is_run: self.for_real,
            explains: false,
            cache: planned.cache.as_ref(),
            links: self.may_connect().then_some(&self.transactions.links),
            keepers: &planned.keepers,
            passwords: &self.session.passwords,
            space: self.control.space(),
        };
        let streams = planned
            .live_wires()
            .map(|wire| self.streams(planned, &wire.from, stage))
            .collect::<Done<Vec<_>>>()?
            .concat();
        let mut lowered = lower(plan, planned, around, streams);
        let problems = lowered.problems.drain(..).chain(lowered.type_problems.drain(..));
        let (errors, others): (Vec<_>, Vec<_>) =
            problems.filter_map(|problem| planned.say(problem)).partition(Diagnostic::is_error);
        self.messages.extend(others);
        errors.into_iter().next().map_or(Ok(lowered), Err)
    }

    /// In a preview, a file is written only for a later node to read.
    fn writes(&self, planned: &Planned) -> bool {
        if self.for_real {
            !planned.is_unheard
        } else {
            self.awaited.contains(planned.name()) && !self.plan.is_sealed()
        }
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
        if !self.admit(planned)? {
            return Ok(());
        }
        if planned.is_deferred && self.for_real && !self.is_afterwards {
            self.afterwards.push((planned, Later::Node(self.scopes.clone())));
            return Ok(());
        }
        let (name, owner, started) = (planned.name(), self.control.owner(planned.name()), Instant::now());
        self.enter(planned)?;
        if self.idle.contains(name) {
            return Ok(());
        }
        self.settle_connection(planned)?;
        let (mut lowered, earlier_ends) = (self.lower(planned, stage)?, stage.ends.len());
        self.cut_short.extend(lowered.sampled.then_some(name));
        self.figures.extend(lowered.figures.into_iter().map(|(figure, counter)| (name, figure, counter)));
        self.inspections.extend(lowered.inspection.map(|found| (name, found.into())));
        self.scores.extend(lowered.scores.map(|scores| (name, scores)));
        let owner_of = |kept: &Kept| planned.frame.owners.get(&kept.parameter).copied().unwrap_or_default();
        self.kept.extend(lowered.kept.into_iter().map(|kept| (owner_of(&kept), kept)));
        self.fates.acted.extend((planned.acts() && planned.occasion().is_none()).then_some(name));
        stage.loops.extend(lowered.passes.map(|passes| (planned, passes)));
        self.builds_on.append(&mut lowered.builds_on);
        stage.tallies.extend(lowered.tallies.into_iter().map(|tally| (planned, tally)));
        stage.outcomes.extend(lowered.outcomes.into_iter().map(|outcome| (planned, outcome)));
        for (file, stamp) in
            lowered.read.into_iter().filter(|(file, _)| planned.loops.is_empty() || !paths::is_flumens_own(file))
        {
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
            let port = Port::new(name, &output);
            let counter = self.control.counters().entry(port.clone()).or_default().clone();
            if planned.common.tracing == Tracing::Verbose {
                let columns: Vec<String> =
                    schema.fields().map(|field| format!("{} ({})", field.name, field.kind)).collect();
                self.messages.extend(planned.say(Diagnostic::note(format!("{port} has {}.", columns.join(", ")))));
            }
            // Rows are counted and checked even if nothing reads them.
            let stream = Stream { frame: counter.counting(&frame), schema };
            stage.ends.push(stream.frame.clone());
            self.keep.get(&port).inspect(|room| stage.hold(&port, &stream, **room));
            if let Some(tap) = self.tap.as_ref().filter(|tap| *tap.port == port) {
                stage.sink(&stream.frame, (tap.open)(&stream.schema, self.scopes.get(&planned.frame))?);
            }
            if is_read_later(&port) {
                self.handed_on.insert(port.clone(), stage.hand_on(&stream, self.control.space()).0);
            }
            self.gathered
                .get_mut(&port)
                .into_iter()
                .for_each(|gathered| stage.gather(&stream, gathered, self.control.space()));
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
                Outcome::AfterCommit(work) => self.afterwards.push((planned, Later::Work(work))),
                Outcome::Clearing(link, work) => {
                    self.transactions.clearings.push((planned.name().to_owned(), link, work))
                }
                Outcome::Gift(gift) => {
                    let gift = gift()?;
                    self.scopes.take(planned.inner_frame(), gift.clone());
                    self.gifts.push((planned.name(), gift));
                }
            }
        }
        self.tables.extend(stage.held.into_iter().map(|(port, table)| (port, locked(&table).clone())));
        Ok(())
    }
}
