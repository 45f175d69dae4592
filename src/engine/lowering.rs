//! Lowers one node, for a check or for rows.

use std::collections::HashMap;
use std::path::PathBuf;

use super::frame::Scopes;
use super::{Plan, Planned, Session, guarded};
use crate::nodes::{Context, Extent, Lowered, Stream, Surroundings};

/// Whatever goes wrong, even a panic, ends up among its problems.
pub(super) fn lower(planned: &Planned, around: Surroundings, streams: Vec<Stream>) -> Lowered {
    let names = planned.inputs.iter().filter(|input| input.many).flat_map(|input| {
        planned.wires.iter().filter(|wire| wire.input == input.name).zip(planned.node.names_in(input.name))
    });
    let wire_names =
        names.filter(|(wire, _)| !planned.silent.contains(wire)).map(|(_, name)| name.to_owned()).collect();
    let mut context = Context { around, inputs: HashMap::new(), wire_names, lowered: Lowered::default() };
    // The rows of a loop's passes can be several streams on one wire.
    let wires = planned.live_wires().chain(planned.live_wires().last().into_iter().cycle());
    wires.zip(streams).for_each(|(wire, stream)| context.inputs.entry(wire.input).or_default().push(stream));
    // Where a file lies says nothing about its columns.
    let needs_paths = !context.around.explains;
    let remade = (planned.is_late && needs_paths).then(|| {
        Planned::build(&planned.node, &planned.frame, Some(context.around.scope), &mut context.lowered.problems)
    });
    context
        .lowered
        .problems
        .extend(remade.as_ref().unwrap_or(planned).foreign_paths.iter().filter(|_| needs_paths).cloned());
    let step = remade.as_ref().unwrap_or(planned).step.as_ref().filter(|_| !context.has_errors());
    if let Some(Err(problem)) = step.map(|step| guarded(|| step.lower(&mut context))) {
        context.report(problem);
    }
    context.lowered
}

/// Surroundings in which nothing is written.
pub(super) fn idle<'a>(
    plan: &'a Plan,
    planned: &'a Planned,
    scopes: &'a Scopes,
    session: &'a Session,
    locate: &'a dyn Fn(&str) -> PathBuf,
) -> Surroundings<'a> {
    Surroundings {
        name: planned.name(),
        scope: scopes.get(&planned.frame),
        inner_scope: scopes.get(planned.inner_frame()),
        extent: Extent::ColumnsOnly,
        may_cut: true,
        memory: &session.memory,
        locate,
        pending: &HashMap::new,
        folders: &Default::default,
        home: &plan.file,
        folder: &planned.frame.folder,
        keeping: &planned.frame.keeping,
        changes: &[],
        neighbours: plan,
        is_trusted: session.trusted,
        writes: false,
        is_run: false,
        explains: false,
        cache: planned.cache.as_ref(),
        links: None,
        keepers: &planned.keepers,
        passwords: &session.passwords,
        space: &session.space,
        trial: None,
    }
}
