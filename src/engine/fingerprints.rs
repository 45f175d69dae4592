//! The numbers under which previews remember rows.

use std::collections::HashMap;

use super::freezer::FrozenRows;
use super::{Checked, Plan, Planned, Session};
use crate::expression::Scope;
use crate::formats::Stamp;
use crate::nodes::{Extent, MAIN, Shape, fingerprint};
use crate::package::Port;
use crate::values::format::Cells;

/// A number for each node that changes whenever its rows could.
pub fn fingerprints<'a>(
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
pub fn scope_print(scope: &Scope) -> u64 {
    let describe =
        |(name, value): &(String, _)| (name.clone(), Cells::new(value).ok().map(|cells| (cells.kind(), cells.text(0))));
    fingerprint((scope.dialect, scope.parameters.iter().map(describe).collect::<Vec<_>>()))
}
