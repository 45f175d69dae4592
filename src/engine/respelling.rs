//! A column that a node names is still found when a new file has it in another letter case, or with spaces around it.
//! It takes the package's spelling from there on.

use std::collections::HashSet;

use super::renames::columns_named;
use super::{Plan, Planned, lowering};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Extent, Lowered, Neighbours, Stream, Surroundings};
use crate::spelling::same_names;
use crate::values::{Schema, column, physical_name};

pub fn lower(plan: &Plan, planned: &Planned, around: Surroundings, streams: Vec<Stream>) -> Lowered {
    let mut node = Respelling { plan, planned, streams, notes: Vec::new() };
    let mut lowered = lowering::lower(planned, around.clone(), node.streams.clone());
    // Where no file is read, another spelling is a slip, and the message offers the right one.
    if !missing(&lowered).is_empty() && plan.read_any_before(planned.name()) && node.find(&around) {
        lowered = lowering::lower(planned, around, node.streams);
    }
    lowered.problems.extend(node.notes);
    lowered
}

fn missing(lowered: &Lowered) -> Vec<String> {
    lowered.problems.iter().filter_map(Diagnostic::missing_column).map(str::to_owned).collect()
}

struct Respelling<'a> {
    plan: &'a Plan,
    planned: &'a Planned,
    streams: Vec<Stream>,
    notes: Vec<Diagnostic>,
}

impl Respelling<'_> {
    /// Tries each spelling that fits on no rows, and keeps it if it is missed less. Returns whether it kept any.
    fn find(&mut self, around: &Surroundings) -> bool {
        let (planned, before, mut tried) = (self.planned, self.notes.len(), HashSet::new());
        let missing_in = |streams: &[Stream]| {
            let trial = Surroundings { extent: Extent::ColumnsOnly, writes: false, trial: None, ..around.clone() };
            missing(&lowering::lower(
                planned,
                trial,
                streams.iter().map(|stream| Stream::empty(stream.schema.clone())).collect(),
            ))
        };
        let (named, mut missed) = (columns_named(self.plan, &planned.node), missing_in(&self.streams));
        loop {
            let mut open = missed.iter().flat_map(|name| (0..self.streams.len()).map(|wire| (wire, name.clone())));
            let Some((wire, new)) = open.find(|pair| tried.insert(pair.clone())) else {
                return self.notes.len() > before;
            };
            let own: Vec<&str> = self.streams[wire].schema.names().collect();
            // A join may well name it as it is, for its other side.
            let is_free =
                |old: &&str| *old != new && (self.streams.len() > 1 || named.iter().all(|(_, name)| name != old));
            let Some(old) = same_names([&*new], &own)[0].map(|at| own[at]).filter(is_free).map(str::to_owned) else {
                continue;
            };
            let mut streams = self.streams.clone();
            streams[wire] = renamed(&streams[wire], &old, &new);
            let (still, count) =
                (missing_in(&streams), |names: &[String], name: &str| names.iter().filter(|own| *own == name).count());
            if count(&still, &new) < count(&missed, &new) && count(&still, &old) <= count(&missed, &old) {
                self.notes.push(Diagnostic::taken_for(&old, &new));
                (self.streams, missed) = (streams, still);
            }
        }
    }
}

fn renamed(stream: &Stream, old: &str, new: &str) -> Stream {
    let mut schema = Schema::default();
    let columns = stream.schema.fields().map(|field| {
        let name = schema.add_like(if field.name == old { new } else { &field.name }, field);
        column(&field.name).alias(physical_name(&name))
    });
    Stream { frame: stream.frame.clone().select(columns.collect::<Vec<_>>()), schema }
}
