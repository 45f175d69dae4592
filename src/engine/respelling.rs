//! A column that a node names is still found when a new file has it in another letter case, or with spaces around it.
//! It takes the package's spelling from there on.

use indexmap::IndexSet;

use super::renames::columns_named;
use super::{Plan, Planned, check};
use crate::nodes::{ColumnsOf, Extent, Lowered, Stream, Surroundings};
use crate::package::Diagnostic;
use crate::spelling::same_names;
use crate::values::{Schema, column, physical_name};

/// The position of a wire, the name that it brings, and the one that the node uses.
type Fit = (usize, String, String);

pub fn lower(plan: &Plan, planned: &Planned, around: Surroundings, mut streams: Vec<Stream>) -> Lowered {
    let (mut fits, mut notes) = (fits(plan, planned, &streams), Vec::new());
    // A name may be that of a column which the node makes itself, so only one that it fails to find is taken.
    while !fits.is_empty() {
        let trial = Surroundings { extent: Extent::ColumnsOnly, writes: false, trial: None, ..around.clone() };
        let tried =
            check::lower(planned, trial, streams.iter().map(|stream| Stream::empty(stream.schema.clone())).collect());
        let errors = || tried.problems.iter().filter(|problem| problem.is_error());
        let is_missed =
            |(.., new): &mut Fit| errors().any(|error| error.message.contains(&format!("column \"{new}\"")));
        let missed: Vec<Fit> = fits.extract_if(.., is_missed).collect();
        fits.retain(|_| !missed.is_empty());
        for (wire, old, new) in missed {
            streams[wire] = renamed(&streams[wire], &old, &new);
            notes.push(Diagnostic::note(format!("The column \"{old}\" is taken for \"{new}\".")));
        }
    }
    let mut lowered = check::lower(planned, around, streams);
    lowered.problems.extend(notes);
    lowered
}

fn fits(plan: &Plan, planned: &Planned, streams: &[Stream]) -> Vec<Fit> {
    let (named, mut fits) =
        (if streams.is_empty() { Vec::new() } else { columns_named(plan, &planned.node) }, Vec::new());
    for (at, (wire, stream)) in planned.live_wires().zip(streams).enumerate() {
        let is_first = planned.inputs.first().is_some_and(|first| first.name == wire.input);
        let side = if is_first { ColumnsOf::FirstInput } else { ColumnsOf::SecondInput };
        let wanted: IndexSet<&str> = named.iter().filter(|(of, _)| *of == side).map(|(_, name)| &**name).collect();
        if wanted.iter().all(|name| stream.schema.get(name).is_some()) {
            continue;
        }
        let known: Vec<&str> = stream.schema.names().collect();
        let pairs = same_names(wanted.iter().copied(), &known).into_iter().zip(&wanted);
        let pairs = pairs.filter_map(|(place, new)| Some((known[place?], *new))).filter(|(old, new)| old != new);
        fits.extend(pairs.map(|(old, new)| (at, old.to_owned(), new.to_owned())));
    }
    // Where no file is read, another spelling is a slip, and the message offers the right one.
    let reads_file = |earlier: &str| !plan.nodes[earlier].files(false).is_empty();
    if fits.is_empty() || plan.before(planned.name()).into_iter().any(reads_file) { fits } else { Vec::new() }
}

fn renamed(stream: &Stream, old: &str, new: &str) -> Stream {
    let mut schema = Schema::default();
    let columns = stream.schema.fields().map(|field| {
        let name = schema.add_like(if field.name == old { new } else { &field.name }, field);
        column(&field.name).alias(physical_name(&name))
    });
    Stream { frame: stream.frame.clone().select(columns.collect::<Vec<_>>()), schema }
}
