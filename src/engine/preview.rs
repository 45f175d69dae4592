//! The rows at one port, from a sample of each source or from everything.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::execute::{Execution, Room};
use super::freezer::FrozenRows;
use super::{Checked, Control, Plan, Planned, Session};
use crate::diagnostic::Diagnostic;
use crate::expression::Gift;
use crate::formats::Stamp;
use crate::nodes::{Extent, Figure, Inspection, MAIN, Output, Reach, Scoreboard, Shape, fingerprint};
use crate::package::Port;
use crate::paths;
use crate::values::Table;
use crate::values::format::Cells;

/// How much of any one port to remember for the next preview.
const REMEMBERED: Room = Room { rows: usize::MAX, bytes: 128 << 20 };
/// The passes of each loop that a sample is made of.
const SAMPLE_PASSES: usize = 20;
/// How much of the port that was asked for, if that is to be remembered.
const SHOWN: Room = Room { rows: usize::MAX, bytes: 2 << 30 };

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PreviewRequest {
    pub port: Port,
    /// The rows to read of each source; `None` reads everything.
    pub sample: Option<usize>,
    /// The most rows to bring back. All are counted.
    pub most_rows: usize,
    /// Keeps the rows at every wire on the way, so that the next preview computes only what an edit touched.
    pub remember: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub table: Table,
    pub total_rows: u64,
    /// Some source before this port had more rows than were read.
    pub sampled: bool,
    /// From this node and those before it.
    pub messages: Vec<Diagnostic>,
    /// What this node gives to later ones.
    pub gifts: Vec<Gift>,
    /// What this node counted.
    pub figures: Vec<(Figure, u64)>,
    /// How alike the rows are that this node compared.
    pub scores: Option<Scoreboard>,
    /// What this node has found in its files, if a check cannot know which they are.
    pub inspection: Option<Arc<Inspection>>,
    /// The frozen nodes that the rows come from.
    pub frozen: BTreeSet<String>,
    /// The same for as long as the rows are.
    pub fingerprint: u64,
}

impl Preview {
    pub fn figure(&self, wanted: &Figure) -> Option<u64> {
        self.figures.iter().filter(|(figure, _)| figure == wanted).map(|(_, count)| *count).reduce(|a, b| a + b)
    }

    fn head(&self, rows: usize) -> Self {
        Self { table: self.table.head(rows), ..self.clone() }
    }
}

/// Changes nothing. Fails with the errors that stand in the way, or with none if it was stopped.
pub fn preview(
    plan: &Plan,
    checked: &Checked,
    request: &PreviewRequest,
    session: &Session,
    control: &Control,
) -> Result<Preview, Vec<Diagnostic>> {
    let request = &PreviewRequest { port: plan.resolved(&request.port), ..request.clone() };
    let mut names = plan.needed_for(&request.port.node);
    names.insert(&request.port.node);
    let nodes = nodes_for(plan, checked, &request.port, &names, session)?;
    let once: Vec<&Planned> =
        nodes.iter().copied().filter(|planned| !is_repeated(plan, planned, &request.port)).collect();
    let frozen = session.freezer.rows(plan, &once, request.remember, |port, earlier| {
        let all = PreviewRequest { port, sample: None, most_rows: usize::MAX, remember: true };
        compute(plan, checked, &all, session, control, earlier)
    });
    let mut result = frozen.and_then(|frozen| compute(plan, checked, request, session, control, &frozen));
    let messages = result.as_mut().map_or_else(|errors| errors, |preview| &mut preview.messages);
    super::discretion::withhold(plan, checked, nodes.into_iter(), messages);
    result
}

/// Whether a node makes all passes for this port. For one inside its loop it makes only the first.
fn is_repeated(plan: &Plan, planned: &Planned, wanted: &Port) -> bool {
    !plan.nodes[&wanted.node].loops.starts_with(&planned.loops)
}

impl Execution<'_> {
    /// Runs its nodes for the rows at a port, and takes back what they wrote. Fails as a preview does.
    pub(super) fn rehearse(&mut self, wanted: &Port) -> Result<(), Vec<Diagnostic>> {
        let own = &self.plan.nodes[&wanted.node];
        self.fates.supposes_failure = own.is_for_failure;
        let succeeded = self.run();
        self.transactions.close();
        self.control.drafts().discard();
        if !succeeded {
            // A warning about the node that failed often names the cause.
            let failed = self.messages.iter().find(|message| message.is_error()).map(|error| error.node.clone());
            return Err(self.messages.extract_if(.., |message| Some(&message.node) == failed.as_ref()).collect());
        }
        // In a loop, it may have been skipped in only some of the passes.
        match self.excuses.get(own.name()).filter(|_| !self.control.counters().contains_key(wanted)) {
            Some(excuse) => {
                Err(vec![own.node.locate(Diagnostic::error(format!("No rows reach {wanted}, because {excuse}.")))])
            }
            None => Ok(()),
        }
    }
}

fn compute(
    plan: &Plan,
    checked: &Checked,
    request: &PreviewRequest,
    session: &Session,
    control: &Control,
    frozen: &FrozenRows,
) -> Result<Preview, Vec<Diagnostic>> {
    let wanted = &request.port;
    let mut names = plan.needed_for(&wanted.node);
    names.insert(&wanted.node);
    let nodes = nodes_for(plan, checked, wanted, &names, session)?;
    let samples = samples(&nodes, request, checked);
    let prints = fingerprints(plan, session, checked, &nodes, &samples, frozen);
    let key = |port: &Port| fingerprint((prints[port.node.as_str()], &port.output));
    let mut known: HashMap<Port, Arc<Preview>> = HashMap::new();
    let mut execution = Execution::new(plan, session, control, false);
    let own = &plan.nodes[&wanted.node];
    execution.know_columns(checked);
    (execution.first_pass_of, execution.most_passes) = (&own.loops, request.sample.map(|_| SAMPLE_PASSES));
    let (mut needed, mut awaited) = (HashSet::from([wanted.clone()]), HashSet::new());
    let mut rewritten = HashSet::new();
    for planned in nodes.iter().rev() {
        let ports = ports(planned).filter(|port| needed.contains(port));
        // A file that it writes for a later node is gone with the preview that wrote it.
        let has_to_write = awaited.contains(planned.name()) && (planned.writes() || planned.cache_use().is_some());
        if let Some(all) = frozen.get(planned.name()).filter(|_| !has_to_write) {
            // To the nodes after it, it is a source.
            let most = request.sample.filter(|_| samples.contains_key(planned.name()) && planned.name() != wanted.node);
            all.ports
                .values()
                .take(1)
                .flat_map(|rows| rows.gifts.clone())
                .for_each(|gift| execution.scopes.take(&planned.frame, gift));
            known.extend(all.ports.iter().map(|(port, rows)| {
                let rows = rows.head(most.filter(|_| needed.contains(port)).unwrap_or(usize::MAX));
                let sampled = (rows.table.height() as u64) < rows.total_rows;
                (port.clone(), Arc::new(Preview { sampled, ..rows }))
            }));
            continue;
        }
        let remembered: Option<Vec<_>> =
            ports.map(|port| Some((port.clone(), session.memory.get::<Preview>(key(&port))?))).collect();
        if let Some(remembered) =
            remembered.filter(|_| !awaited.contains(planned.name()) && !rewritten.contains(planned.name()))
        {
            known.extend(remembered);
            continue;
        }
        execution.nodes.insert(0, planned);
        needed.extend(planned.live_wires().map(|wire| wire.from.clone()));
        awaited.extend(planned.after.iter().map(String::as_str));
        // So is what a node wrote to the copy of a database.
        if !planned.turns.is_empty() {
            rewritten
                .extend(plan.needed_for(planned.name()).into_iter().filter(|name| plan.nodes[*name].writes_database()));
        }
    }
    if let Some(known) = known.get(wanted) {
        return Ok(known.head(request.most_rows));
    }
    execution.samples = samples;
    execution.tables = known.iter().map(|(port, known)| (port.clone(), known.table.clone())).collect();
    if request.remember {
        let once = execution.nodes.iter().filter(|planned| !is_repeated(plan, planned, wanted));
        execution.keep.extend(once.flat_map(|planned| ports(planned)).map(|port| (port, REMEMBERED)));
    }
    let room = if request.remember { SHOWN } else { Room { rows: request.most_rows, bytes: usize::MAX } };
    execution.keep.insert(wanted.clone(), room);
    execution.rehearse(wanted)?;
    let counts = control.counts();
    for planned in &execution.nodes {
        let (mut sampled, mut messages) = (execution.cut_short.contains(planned.name()), Vec::new());
        let mut frozen = BTreeSet::new();
        let after = planned.after.iter().flat_map(|name| ports(&plan.nodes[name]));
        for earlier in
            planned.live_wires().map(|wire| wire.from.clone()).chain(after).filter_map(|port| known.get(&port))
        {
            sampled |= earlier.sampled;
            frozen.extend(earlier.frozen.iter().cloned());
            let is_new = |message: &&Diagnostic| messages.is_empty() || !messages.contains(*message);
            messages.extend(earlier.messages.iter().filter(is_new).cloned().collect::<Vec<_>>());
        }
        messages.extend(
            execution.messages.iter().filter(|message| message.node.as_deref() == Some(planned.name())).cloned(),
        );
        let pass = planned.loops.last().and_then(|gate| execution.first_passes.get(&**gate));
        let note = pass.map(|pass| planned.node.locate(Diagnostic::note(format!("These are the rows of {pass}."))));
        messages.retain(|message| note.as_ref().is_none_or(|note| note.message != message.message));
        messages.extend(note);
        let own = execution.figures.iter().filter(|(node, ..)| *node == planned.name());
        let outputs = ports(planned).filter_map(|port| Some((*counts.get(&port)?, Figure::Output(port.output))));
        let shared = Preview {
            sampled,
            messages,
            frozen,
            inspection: execution.inspections.get(planned.name()).filter(|_| planned.is_late).cloned(),
            scores: execution.scores.get(planned.name()).cloned(),
            gifts: execution
                .gifts
                .iter()
                .filter(|(node, _)| *node == planned.name())
                .map(|(_, gift)| gift.clone())
                .collect(),
            figures: own
                .map(|(_, figure, counter)| (figure.clone(), counter.get()))
                .chain(outputs.map(|(count, figure)| (figure, count)))
                .collect(),
            ..Preview::default()
        };
        for port in ports(planned) {
            let is_held = execution.tables.contains_key(&port);
            let (mut table, total_rows) =
                (execution.tables.remove(&port).unwrap_or_default(), counts.get(&port).copied().unwrap_or(0));
            if request.remember && port == *wanted {
                // A grid reads any row at once from one piece, and then needs no copy of its own.
                table.frame.rechunk_mut();
            }
            let preview = Arc::new(Preview { table, total_rows, fingerprint: key(&port), ..shared.clone() });
            if request.remember && is_held && preview.table.height() as u64 == total_rows {
                session.memory.put(key(&port), preview.clone(), preview.table.frame.estimated_size());
            }
            known.insert(port, preview);
        }
    }
    Ok(known[wanted].head(request.most_rows))
}

/// A node's outputs. A target has one here: the rows that it would write. So has a gate: those that it makes passes for.
pub(super) fn ports(planned: &Planned) -> impl Iterator<Item = Port> {
    let outputs = if planned.inner.is_some() { &[] } else { &planned.outputs[..] };
    let names = outputs.iter().map(|output| output.name.as_str());
    names.chain(outputs.is_empty().then_some(MAIN)).map(|name| Port::new(planned.name(), name))
}

/// The named nodes in order, if nothing is wrong with them or with the port that they are for.
pub(super) fn nodes_for<'a>(
    plan: &'a Plan,
    checked: &Checked,
    port: &Port,
    names: &HashSet<&str>,
    session: &Session,
) -> Result<Vec<&'a Planned>, Vec<Diagnostic>> {
    if let Some(off) = plan.nodes.get(&port.node).and_then(|planned| planned.skipped_for.as_ref()) {
        let message = format!("No rows reach {port}, because \"{off}\" is switched off.");
        return Err(vec![Diagnostic { node: Some(off.clone()), ..Diagnostic::error(message) }]);
    }
    let in_the_way =
        |problem: &&Diagnostic| problem.is_error() && problem.node.as_deref().is_none_or(|node| names.contains(node));
    let mut errors: Vec<Diagnostic> = checked.problems.iter().filter(in_the_way).cloned().collect();
    if errors.is_empty()
        && !plan.nodes.get(&port.node).is_some_and(|planned| ports(planned).any(|known| known == *port))
    {
        errors.extend(plan.port_problem(port).map(Diagnostic::error));
    }
    let nodes: Vec<&Planned> = plan.in_order().filter(|planned| names.contains(planned.name())).collect();
    for planned in nodes.iter().filter(|_| !session.trusted) {
        for (property, path) in planned.files(false).into_iter().filter(|(_, path)| paths::is_network(path)) {
            let message = format!("{path} is on the network. It is read once you trust this package.");
            errors.push(planned.node.locate(Diagnostic::error(message).at(property)));
        }
        let waiting = match planned.reach() {
            Some(Reach::Program) => Some("The program is started"),
            Some(Reach::Service) => Some("The service is called"),
            None => planned.database().filter(|_| !plan.is_sealed()).map(|_| "The database is reached"),
        };
        let message = waiting.map(|what| Diagnostic::error(format!("{what} once you trust this package.")));
        errors.extend(message.map(|message| planned.node.locate(message)));
    }
    if errors.is_empty() { Ok(nodes) } else { Err(errors) }
}

/// How many rows each source gives. One whose rows are looked up in gives all, or a sample would show false misses.
fn samples<'a>(nodes: &[&'a Planned], request: &PreviewRequest, checked: &Checked) -> HashMap<&'a str, Extent> {
    let Some(rows) = request.sample else { return HashMap::new() };
    // A guess must not fail a preview that a run would pass.
    let extent =
        Extent::FirstRows { rows, settle_types: nodes.iter().any(|planned| checked.in_doubt.contains(planned.name())) };
    let (mut whole, mut read) = (HashSet::new(), HashSet::from([&request.port]));
    for planned in nodes.iter().rev() {
        let is_read = |output: &Output| read.contains(&Port::new(planned.name(), &output.name));
        let all = whole.contains(planned.name())
            || planned.outputs.iter().any(|output| output.needs_whole_inputs && is_read(output));
        for wire in planned.live_wires() {
            read.insert(&wire.from);
            if all || planned.says(|step| step.needs_all_of(wire.input)) {
                whole.insert(wire.from.node.as_str());
            }
        }
        // What comes by a file or a parameter is looked in, or checked against, as a second input is.
        let relies = planned.inputs.first().zip(planned.step.as_ref());
        let relies = relies.is_some_and(|(input, step)| {
            step.needs_all_of(input.name) || !planned.files(false).is_empty() || step.database().is_some()
        });
        let relies = relies || planned.conditions.iter().any(|own| own.when.is_some());
        whole.extend(planned.after.iter().filter(|_| all || relies).map(String::as_str));
    }
    nodes.iter().map(|planned| planned.name()).filter(|name| !whole.contains(name)).map(|name| (name, extent)).collect()
}

/// A number for each node that changes whenever its rows could.
fn fingerprints<'a>(
    plan: &Plan,
    session: &Session,
    checked: &Checked,
    nodes: &[&'a Planned],
    samples: &HashMap<&str, Extent>,
    frozen: &FrozenRows,
) -> HashMap<&'a str, u64> {
    let state = plan.state_file().and_then(|file| Stamp::of(&file).ok());
    let scope = fingerprint((&plan.file, &plan.scope.package_name, state, plan.databases_print(session)));
    let mut prints = HashMap::new();
    for planned in nodes {
        if let Some(frozen) = frozen.get(planned.name()) {
            let own: Vec<u64> = frozen.ports.values().map(|rows| rows.fingerprint).collect();
            prints.insert(planned.name(), fingerprint((own, samples.get(planned.name()))));
            continue;
        }
        let earlier: Vec<u64> = planned.needs().map(|name| prints[name]).collect();
        let stamps: Vec<_> =
            planned.files(false).iter().map(|(_, path)| Stamp::of(&plan.folder.join(path)).ok()).collect();
        // A survey of the whole file can change a source's types.
        let columns = checked
            .columns
            .get(&Port::new(planned.name(), MAIN))
            .map(|columns| columns.schema.fields().collect::<Vec<_>>());
        let sample = samples.get(planned.name()).filter(|_| planned.wires.is_empty());
        // No stamp tells whether a file in a folder has changed.
        let folders = planned.texts(|shape| matches!(shape, Shape::Path(usage) if usage.is_folder()));
        let stamps = (
            stamps,
            checked.inspections.get(planned.name()).map(|found| found.print),
            (!folders.is_empty()).then_some(plan.scope.run),
            planned.cache.as_ref().map(|cache| &cache.definition),
        );
        let own =
            (planned.name(), &planned.node.kind, planned.settings_print(), scope_print(&planned.inner_frame().scope));
        let own = (own, planned.is_loop().then_some(samples.is_empty()));
        prints.insert(planned.name(), fingerprint((scope, own, earlier, stamps, columns, sample)));
    }
    prints
}

/// A number for the dialect and the values of the parameters.
pub(super) fn scope_print(scope: &crate::expression::Scope) -> u64 {
    let describe =
        |(name, value): &(String, _)| (name.clone(), Cells::new(value).ok().map(|cells| (cells.kind(), cells.text(0))));
    fingerprint((scope.dialect, scope.parameters.iter().map(describe).collect::<Vec<_>>()))
}
