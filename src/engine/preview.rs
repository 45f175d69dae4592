//! The rows at one port, from a sample of each source or from everything.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::execute::{Execution, Room};
use super::fingerprints::fingerprints;
use super::freezer::FrozenRows;
use super::rehearsal::nodes_for;
use super::{Checked, Control, Plan, Planned, Session};
use crate::diagnostic::Diagnostic;
use crate::expression::Gift;
use crate::nodes::{Extent, Figure, Inspection, Output, Scoreboard, fingerprint};
use crate::package::Port;
use crate::values::Table;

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
    let nodes = nodes_for(plan, checked, &request.port, &plan.with_needs(&request.port.node), session)?;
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

fn compute(
    plan: &Plan,
    checked: &Checked,
    request: &PreviewRequest,
    session: &Session,
    control: &Control,
    frozen: &FrozenRows,
) -> Result<Preview, Vec<Diagnostic>> {
    let wanted = &request.port;
    let nodes = nodes_for(plan, checked, wanted, &plan.with_needs(&wanted.node), session)?;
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
        let ports = planned.ports().filter(|port| needed.contains(port));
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
        execution.keep.extend(once.flat_map(|planned| planned.ports()).map(|port| (port, REMEMBERED)));
    }
    let room = if request.remember { SHOWN } else { Room { rows: request.most_rows, bytes: usize::MAX } };
    execution.keep.insert(wanted.clone(), room);
    execution.rehearse(wanted)?;
    let counts = control.counts();
    for planned in &execution.nodes {
        let (mut sampled, mut messages) = (execution.cut_short.contains(planned.name()), Vec::new());
        let mut frozen = BTreeSet::new();
        let after = planned.after.iter().flat_map(|name| plan.nodes[name].ports());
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
        let outputs = planned.ports().filter_map(|port| Some((*counts.get(&port)?, Figure::Output(port.output))));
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
        for port in planned.ports() {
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
