//! Turns the selection into one node: a mapplet, a group or a loop.

use std::path::Path;

use egui::{Pos2, Rect};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::clipboard::parameters_read;
use super::wiring::rewire_all;
use super::{Draft, Outcome, plan_of, rewrite_texts};
use crate::designer::selection::Selection;
use crate::diagnostic::Diagnostic;
use crate::engine::Planned;
use crate::expression::spell_column;
use crate::nodes::{INPUT, OUTPUT, Shape};
use crate::package::{Document, Edit, ORDERING, Parameter, ParameterKind, Port, TestEdit, inner_name};
use crate::paths;
use crate::spelling::free_name;

/// The ports whose wires cross the selection's border, each with the name of the input or output node for it.
struct Border {
    entering: IndexMap<Port, String>,
    leaving: IndexMap<Port, String>,
}

impl Draft<'_> {
    fn is_chosen(&self, node: &str) -> bool {
        self.selection.nodes.contains(node)
    }

    fn chosen(&self) -> impl Iterator<Item = &Planned> + Clone {
        self.plan.nodes.values().filter(|planned| self.is_chosen(planned.name()))
    }

    fn border(&self) -> Border {
        let (mut border, mut taken) = (Border { entering: IndexMap::new(), leaving: IndexMap::new() }, Vec::new());
        for (planned, from) in
            self.plan.nodes.values().flat_map(|own| own.wires.iter().map(move |wire| (own, &wire.from)))
        {
            let (side, base) = match (self.is_chosen(&from.node), self.is_chosen(planned.name())) {
                (false, true) => (&mut border.entering, &*from.node),
                (true, false) => (&mut border.leaving, if from.output.is_empty() { "result" } else { &from.output }),
                _ => continue,
            };
            side.entry(from.clone()).or_insert_with(|| {
                let name = free_name(base, |name| self.is_chosen(name) || taken.iter().any(|own| own == name));
                taken.push(name.clone());
                name
            });
        }
        // A flow that ends in the selection can go on from the new node.
        let last = self.plan.in_order().rfind(|planned| self.is_chosen(planned.name()));
        if let Some(port) =
            last.and_then(|last| self.board.cards[last.name()].outputs.first()).filter(|_| border.leaving.is_empty())
        {
            border.leaving.insert(
                port.clone(),
                free_name("result", |name| self.is_chosen(name) || taken.iter().any(|own| own == name)),
            );
        }
        border
    }

    /// What would change its meaning, or have none, across the border.
    fn check_border(&self, is_own_file: bool) -> Outcome {
        for planned in self.plan.nodes.values() {
            let (name, is_inside) = (planned.name(), self.is_chosen(planned.name()));
            let crosses = |other: &str| self.is_chosen(other) != is_inside;
            let is_named = |other: &&String| planned.conditions.iter().any(|own| own.node == **other);
            let unnamed = planned.after.iter().filter(|other| crosses(other) && !is_named(other));
            let is_called = |other: &&String| {
                planned.expressions().iter().any(|(_, text)| {
                    crate::expression::lookups::called_lookups(text).iter().any(|(called, _)| called == *other)
                })
            };
            let refusal = if let Some(own) = planned.conditions.iter().find(|own| crosses(&own.node) && !own.is_plain())
            {
                format!("\"{name}\" runs on a condition about \"{}\". Select both or neither.", own.node)
            } else if let Some(other) = unnamed.clone().find(|other| (is_own_file || !is_inside) && is_called(other)) {
                format!("\"{name}\" calls \"{other}\". Select both or neither.")
            } else if is_inside && [INPUT, OUTPUT].contains(&&*planned.node.kind) {
                format!("\"{name}\" belongs to this level. Leave it out of the selection.")
            } else if is_inside
                && is_own_file
                && (self.plan.remembers(planned) || self.plan.has_counter_named_for(name))
            {
                format!(
                    "\"{name}\" goes on from the last run, and would start afresh in a mapplet. Leave it out of the selection."
                )
            } else if is_inside && is_own_file && !planned.texts(|shape| matches!(shape, Shape::Parameter)).is_empty() {
                format!(
                    "\"{name}\" sets a parameter, which nothing outside a mapplet can read. Leave it out of the selection."
                )
            } else if !is_inside
                && planned.depends_on().any(crosses)
                && self.plan.after(name).iter().any(|later| self.is_chosen(later))
            {
                format!("\"{name}\" stands between the selected nodes. Select it too.")
            } else {
                continue;
            };
            return Err(refusal);
        }
        Ok(())
    }

    /// The edits that make the nodes inside.
    fn contents(&self, border: &Border) -> Vec<Edit> {
        let corner = |name: &str| self.board.cards[name].rect.min;
        let (all, mut edits) = (self.bounds(), Vec::new());
        let flow = self.board.flow;
        let aside = |row: usize| flow.across() * (flow.grid() + egui::Vec2::splat(10.0)) * row as f32;
        let place =
            |node: &str, at: Pos2| Edit::Move { node: node.to_owned(), position: (at - all.min.to_vec2()).into() };
        for (row, (port, name)) in border.entering.iter().enumerate() {
            let named =
                self.chosen().flat_map(|planned| crate::engine::renames::columns_named(&self.plan, &planned.node));
            let named: Vec<String> = named.map(|(_, name)| name).collect();
            let columns = self.worker.columns(port).into_iter().flat_map(|schema| schema.names());
            let needed: Vec<&str> = columns
                .filter(|column| named.iter().any(|name| name == column) && border.entering.len() == 1)
                .collect();
            edits.extend(Edit::add(
                name,
                INPUT,
                &if needed.is_empty() { json!({}) } else { json!({ "columns": needed }) },
            ));
            edits.push(place(name, all.min - flow.stride() + aside(row)));
        }
        for planned in self.chosen() {
            edits.extend(Edit::copy(&planned.node));
            let wire = |port: Port| {
                Some(border.entering.get(&self.plan.completed(&port)).map_or(port.clone(), |name| Port::new(name, "")))
            };
            edits.extend(planned.inputs.iter().filter_map(|input| Edit::rewire(&planned.node, input.name, wire)));
            edits.extend(ORDERING.iter().filter_map(|list| {
                Edit::rewire(&planned.node, list, |port| self.is_chosen(&port.node).then_some(port))
            }));
            edits.push(place(planned.name(), corner(planned.name())));
        }
        for (row, (port, name)) in border.leaving.iter().enumerate() {
            edits.extend(Edit::add(name, OUTPUT, &json!({ "input": port.to_string() })));
            edits.push(place(name, all.min + flow.along() * (all.size() + flow.gaps()) + aside(row)));
        }
        edits
    }

    fn bounds(&self) -> Rect {
        self.chosen().map(|planned| self.board.cards[planned.name()].rect).fold(Rect::NOTHING, Rect::union)
    }

    /// Puts one node in the selection's place. Returns its name.
    fn replace_selection(&mut self, base: &str, kind: &str, mut settings: Json, border: &Border) -> Outcome<String> {
        let name = self.plan.package.free_name(base);
        let awaited = self
            .chosen()
            .flat_map(|planned| &planned.conditions)
            .map(|own| &*own.node)
            .filter(|node| !self.is_chosen(node));
        let awaited: indexmap::IndexSet<&str> = awaited.collect();
        if !border.entering.is_empty() {
            settings["inputs"] =
                border.entering.iter().map(|(port, input)| (input.clone(), port.to_string())).collect();
        }
        if !awaited.is_empty() {
            settings["after"] = json!(awaited);
        }
        let wire = |port: Port| {
            Some(
                border.leaving.get(&self.plan.completed(&port)).map_or(port.clone(), |output| Port::new(&name, output)),
            )
        };
        let mut edits = rewire_all(&self.plan, wire, |port| {
            Some(if self.is_chosen(&port.node) { Port::new(&name, "") } else { port })
        });
        edits.extend(self.chosen().map(Planned::name).map(|node| {
            Edit::Test(TestEdit::Follow {
                from: Port::new(node, ""),
                to: Some(Port::new(&inner_name(&name, node), "")),
            })
        }));
        edits.extend(self.chosen().map(|planned| Edit::RemoveNode { name: planned.name().to_owned() }));
        edits.extend(self.regroup(|member| (!self.is_chosen(member)).then(|| member.to_owned())));
        edits.extend(Edit::add(&name, kind, &settings));
        let corner = self.bounds().min;
        self.apply(&edits)?;
        self.place([(name.clone(), corner)].into())?;
        self.selection = Selection::of(&name);
        Ok(name)
    }

    /// `kind` is that of a group or a loop.
    pub fn nest(&mut self, kind: &str) -> Outcome {
        self.check_border(false)?;
        let border = self.border();
        let mut contents = self.contents(&border);
        contents.extend(self.chosen().flat_map(|planned| self.keep_stored_names(planned.name())));
        let name = self.replace_selection(kind, kind, json!({}), &border)?;
        self.apply(&Edit::inside(&name, contents))
    }

    /// `save` writes the mapplet to its file.
    pub fn make_mapplet(&mut self, file: &Path, save: impl FnOnce(&Document) -> Outcome) -> Outcome {
        self.check_border(true)?;
        let (border, plan) = (self.border(), self.plan.clone());
        let read = parameters_read(self.chosen().map(|planned| &planned.node));
        let mut edits =
            vec![Edit::SetHeader { key: "dialect", value: plan.package.ssis_dialect.then(|| "ssis".to_owned()) }];
        let parameters: Vec<Parameter> = plan
            .scope
            .parameters
            .iter()
            .filter(|(name, _)| read.contains(name) || self.chosen().any(|planned| planned.may_read(name)))
            .map(|own| self.declared(own))
            .collect();
        edits.extend(parameters.iter().flat_map(Edit::declare).chain(self.contents(&border)));
        edits.push(Edit::SetFlow(self.board.flow));
        save(&beside(Document::default().edited(&edits)?, &plan.folder, file)?)?;
        let mut settings = json!({ "package": self.spell(file) });
        if !parameters.is_empty() {
            settings["parameters"] =
                parameters.iter().map(|own| (own.name.clone(), format!("@{}", spell_column(&own.name)))).collect();
        }
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().replace('.', "_");
        self.replace_selection(&stem, "mapplet", settings, &border)?;
        self.notice = Some(Diagnostic::note(format!(
            "The nodes are now in {}. Double-click the mapplet to step into it.",
            paths::name(file)
        )));
        Ok(())
    }

    /// A parameter that can be seen here, as a mapplet would declare it.
    fn declared(&self, (name, value): &(String, crate::values::Values)) -> Parameter {
        let inside = self.document.inside();
        let stored = (0..=inside.len())
            .rev()
            .find_map(|depth| self.document.entered(&inside[..depth]).package().parameter(name).cloned());
        stored.unwrap_or_else(|| {
            let kind = ParameterKind::ALL
                .into_iter()
                .find(|kind| value.kind.to_string().split('(').next() == Some(kind.name_and_example().0));
            let kind = kind.unwrap_or(ParameterKind::Text);
            Parameter {
                name: name.clone(),
                kind,
                text: kind.name_and_example().1.to_owned(),
                asking: Default::default(),
                line: None,
            }
        })
    }
}

/// The mapplet as it must be in its own file to name the same files.
fn beside(mapplet: Document, folder: &Path, file: &Path) -> Outcome<Document> {
    const MOST_FOLDERS_UP: usize = 8;
    let own = paths::folder_of(file);
    if paths::real(&own) == paths::real(folder) {
        return Ok(mapplet);
    }
    let computes_path = |planned: &&Planned| !planned.common.expressions.is_empty() && planned.has_path(|_| true);
    if let Some(planned) = plan_of(&mapplet, file, &[], None).nodes.values().find(computes_path) {
        return Err(format!(
            "\"{}\" may compute a path, which would start from the other folder. Save the mapplet beside the package.",
            planned.name()
        ));
    }
    let moved = |shape: &Shape, path: &str| {
        let is_relative = matches!(shape, Shape::Path(_))
            && !path.is_empty()
            && !Path::new(path).is_absolute()
            && !paths::is_network(path);
        is_relative.then(|| paths::relative(&folder.join(path), &own, MOST_FOLDERS_UP))
    };
    mapplet.edited(&rewrite_texts(mapplet.package(), &|_| true, &moved))
}
