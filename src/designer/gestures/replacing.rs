//! Working off a to-do: ticking it, or putting another node, or none, in a node's place.

use serde_json::{Value as Json, json};

use super::wiring::{rewire_all, wires_for};
use super::{Draft, Outcome};
use crate::designer::palette::Entry;
use crate::designer::to_do::ToDo;
use crate::diagnostic::Diagnostic;
use crate::nodes::{ERRORS, On};
use crate::package::{Edit, ORDERING, Port};

/// The properties that mean the same for any kind.
const KEPT: [&str; 5] = ["description", "disabled", "after", "after_any", "tracing"];

impl Draft<'_> {
    pub fn tick(&mut self, entries: &[ToDo]) -> Outcome {
        let is_done = |text: &String| entries.iter().any(|entry| entry.path.is_empty() && entry.text == *text);
        let left = self.document.whole().to_do.iter().filter(|text| !is_done(text));
        let mut edits = vec![Edit::SetToDo(left.cloned().collect())];
        for (node, level) in entries.iter().filter_map(|entry| entry.path.split_last()) {
            edits.extend(
                level.iter().rfold(vec![Edit::set(node, "to_do", None)], |edits, outer| Edit::inside(outer, edits)),
            );
        }
        self.apply_to_whole(&edits)
    }

    /// Gives the selected node another kind. It keeps its name, its place, its order, and the wires that fit.
    pub fn replace(&mut self, entry: Entry) -> Outcome {
        let before = self.plan.clone();
        let name = self.selection.node().ok_or("Select one node.")?.to_owned();
        let (old, settings) = (&before.nodes[&name], entry.settings());
        let sources: Vec<&Port> = old.wires.iter().map(|wire| &wire.from).collect();
        let mut new = wires_for(entry.kind, &settings, sources.iter().copied());
        new.extend(settings.as_object().cloned().unwrap_or_default());
        let gone = old.node.properties.keys().filter(|own| !KEPT.contains(&own.as_str()));
        let edits = gone.map(|own| Edit::set(&name, own, None));
        let edits = edits.chain([Edit::set(&name, "kind", Some(entry.kind.name.into()))]);
        self.apply(
            &edits.chain(new.into_iter().map(|(own, value)| Edit::set(&name, &own, Some(value)))).collect::<Vec<_>>(),
        )?;

        let now = self.plan.clone();
        let planned = &now.nodes[&name];
        let wired: Vec<Port> =
            old.outputs.iter().map(|own| Port::new(&name, &own.name)).filter(|port| before.is_wired(port)).collect();
        let first = planned.outputs.first().filter(|first| wired.iter().all(|port| port.output != first.name));
        let heir = wired.iter().find(|port| port.output != ERRORS && planned.output(&port.output).is_none());
        let follow = |port: Port| match before.completed(&port) {
            _ if port.node != name => Some(port),
            own if planned.output(&own.output).is_some() => Some(own),
            own => first.filter(|_| heir == Some(&own)).map(|first| Port::new(&name, &first.name)),
        };
        self.apply(&rewire_all(&now, follow, Some))?;

        let unused = sources.into_iter().filter(|port| planned.wires.iter().all(|wire| wire.from != **port));
        let cut = unused.chain(wired.iter().filter(|port| follow((*port).clone()).is_none()));
        let cut: Vec<String> = cut.map(|port| format!("\"{port}\"")).collect();
        self.notice = (!cut.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "{} has no place for the wires from {}, so they are cut.",
                entry.title(),
                cut.join(", ")
            ))
        });
        Ok(())
    }

    /// Deletes the selected node. What waited for it then waits for all that it waited for.
    pub fn bypass(&mut self) -> Outcome {
        let plan = self.plan.clone();
        let gone = &plan.nodes[self.selection.node().ok_or("Select one node.")?];
        let list = |node: &crate::package::Node, list| node.property(list).and_then(Json::as_array).cloned();
        let mut edits = Vec::new();
        for later in plan.nodes.values() {
            let about_it: Vec<_> = later.conditions.iter().filter(|own| own.node == gone.name()).collect();
            if about_it.is_empty() {
                continue;
            }
            if about_it.iter().any(|own| own.on == On::Failure || own.when.is_some() || own.is_one_of)
                || [gone, later].iter().all(|planned| planned.conditions.iter().any(|own| own.is_one_of))
            {
                return Err(format!(
                    "\"{}\" runs on a condition about \"{}\". Change that first, or switch this node off.",
                    later.name(),
                    gone.name()
                ));
            }
            for (property, inherited) in ORDERING.into_iter().filter_map(|own| Some((own, list(&gone.node, own)?))) {
                let own = list(&later.node, property).unwrap_or_default();
                let new = inherited.into_iter().filter(|entry| !own.contains(entry));
                edits.push(Edit::set(
                    later.name(),
                    property,
                    Some(json!(own.iter().cloned().chain(new).collect::<Vec<_>>())),
                ));
            }
        }
        self.apply(&edits)?;
        self.delete()
    }
}
