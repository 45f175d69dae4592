//! A node's editors, made from its kind's properties.

use std::collections::HashSet;

use egui::{CollapsingHeader, Id, RichText, Ui};
use serde_json::Value as Json;

use super::connections::Wish;
use super::{advanced, found};
use crate::designer::commands::Command;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::trials::Trials;
use crate::designer::widgets::{self, Offer, choose, drop_down};
use crate::designer::worker::Worker;
use crate::diagnostic::Diagnostic;
use crate::engine::{Plan, Planned, Preview};
use crate::nodes::{ColumnsOf, Editor, MAIN, Property, Record, Shape, UNCONVERTED, Usage, catalogue};
use crate::package::{Edit, Port};
use crate::values::Schema;

pub struct Form<'a> {
    pub plan: &'a Plan,
    pub planned: &'a Planned,
    pub worker: &'a Worker,
    pub trials: &'a Trials,
    /// The node's own, once there is one.
    pub preview: Option<&'a Preview>,
    pub problems: Vec<&'a Diagnostic>,
    pub advanced: bool,
    pub edits: Vec<Edit>,
    /// The text field that the edits came from.
    pub typed_in: Option<Id>,
    /// The property to browse for.
    pub browse: Option<(String, Usage)>,
    /// Why the edits must not be made.
    pub refusal: Option<String>,
    /// The expression that the analyst has turned to.
    pub worked_in: Option<String>,
    /// The expression that was last worked in is still there.
    pub shows_subject: bool,
    /// The old and the new name of a column of the node's own table.
    pub renamed_column: Option<[String; 2]>,
    /// Each with the name of its connection.
    pub wishes: Vec<(String, Wish)>,
    pub commands: Vec<Command>,
    /// The first setting is to get the focus.
    pub wants_focus: bool,
    /// The node's settings, and for those that it leaves open, what its files show.
    settings: Json,
}

/// Where a value stands in the node, and what to call it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a str,
    pub name: &'a str,
    pub optional: bool,
    /// What leaving it empty means.
    pub placeholder: Option<&'a str>,
    pub offers: &'a [[String; 2]],
    pub editor: Option<Editor>,
}

impl<'a> Place<'a> {
    pub fn required(path: &'a str, name: &'a str) -> Self {
        Self { path, name, optional: false, placeholder: None, offers: &[], editor: None }
    }

    pub fn hint(self) -> &'a str {
        let inner_title = self.name.rsplit_once(": ").map_or("", |(_, title)| title);
        self.placeholder.unwrap_or(if self.optional { "Automatic" } else { inner_title })
    }

    pub fn of(property: &'a Property, path: &'a str, name: &'a str) -> Self {
        let optional = !property.required && property.default.is_none();
        Self {
            path,
            name,
            optional,
            placeholder: property.placeholder.as_deref(),
            offers: &property.offers,
            editor: property.editor,
        }
    }
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl<'a> Form<'a> {
    pub fn new(
        plan: &'a Plan,
        planned: &'a Planned,
        worker: &'a Worker,
        trials: &'a Trials,
        problems: &'a [Diagnostic],
        advanced: bool,
    ) -> Self {
        let problems = problems.iter().filter(|problem| problem.node.as_deref() == Some(planned.name())).collect();
        let mut settings = planned.settings.clone();
        let detected = worker.checked.inspections.get(planned.name()).into_iter().flat_map(|found| &found.detected);
        for (name, value) in
            detected.filter(|(name, _)| planned.settings.is_object() && planned.settings.get(name).is_none())
        {
            settings[name] = value.clone();
        }
        Self {
            settings,
            plan,
            planned,
            worker,
            trials,
            preview: None,
            problems,
            advanced,
            edits: Vec::new(),
            typed_in: None,
            browse: None,
            refusal: None,
            worked_in: None,
            shows_subject: false,
            renamed_column: None,
            wishes: Vec::new(),
            commands: Vec::new(),
            wants_focus: false,
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let properties = self.planned.kind.map(|kind| kind.properties()).unwrap_or_default();
        // In a scope, so that the fields below keep their ids whether it is there or not.
        ui.scope(|ui| self.note_to_check(ui));
        if self.planned.node.kind == UNCONVERTED && !self.advanced {
            self.unconverted(ui);
            (!self.planned.wires.is_empty()).then(|| self.inputs(ui));
            return self.basic_order(ui);
        }
        self.planned.kind.iter().for_each(|kind| widgets::hint(ui, &kind.help));
        if self.planned.common.disabled {
            widgets::message(ui, &Diagnostic::warning("This node is switched off, so its settings do nothing."));
        }
        self.loose_problems(ui, true);
        if self.planned.kind.is_none() {
            let field = drop_down(ui, "Kind", None, "Choose the kind that was meant…");
            if let Some(kind) =
                choose(&field, false, || catalogue().iter().map(|kind| Offer::new(kind.name, kind.title)).collect())
            {
                self.set("kind", Some(kind.into()));
            }
        }
        self.way_in(ui);
        self.inputs(ui);
        if self.wants_focus {
            widgets::focus_next(ui);
        }
        let is_listed = |property: &Property| property.editor == Some(Editor::Checklist);
        let is_computed = properties
            .iter()
            .any(|property| is_listed(property) && self.planned.common.expressions.contains_key(&property.name));
        let listed = self
            .columns(ColumnsOf::FirstInput)
            .filter(|_| !self.advanced && !is_computed && properties.iter().any(is_listed));
        listed.into_iter().for_each(|input| _ = ui.scope(|ui| self.checklist(ui, input)));
        let properties =
            &properties[listed.map_or(0, |_| properties.iter().take_while(|property| is_listed(property)).count())..];
        for section in properties.chunk_by(|a, b| a.section == b.section) {
            self.section(ui, section);
        }
        if self.advanced && self.planned.kind.is_some() {
            self.advanced_sections(ui);
        } else if self.planned.kind.is_some() {
            self.basic_order(ui);
        }
        // These come and go with the rows, and must move no field.
        self.loose_problems(ui, false);
    }

    /// Properties that share a heading are folded away until one of them matters.
    fn section(&mut self, ui: &mut Ui, properties: &[Property]) {
        // What is set is never hidden, and neither is what a message is about.
        let matters = |property: &&Property| {
            self.planned.node.properties.contains_key(&property.name)
                || self.problems_in(&property.name).next().is_some()
        };
        let is_open = properties.iter().any(|property| matters(&property));
        let is_wanted =
            |property: &&Property| self.advanced || (!property.advanced && property.counts(self.root(), self.root()));
        let shown = properties.iter().filter(|property| self.advanced || property.editor != Some(Editor::Sockets));
        let shown: Vec<_> = shown.filter(|property| is_wanted(property) || matters(property)).collect();
        let Some(heading) = properties[0].section.as_ref().filter(|_| !shown.is_empty()) else {
            return shown.into_iter().for_each(|property| self.property(ui, property));
        };
        ui.add_space(4.0);
        let header = CollapsingHeader::new(RichText::new(heading).font(theme::bold(12.5))).id_salt((heading, is_open));
        header
            .default_open(is_open || self.advanced)
            .show_unindented(ui, |ui| shown.into_iter().for_each(|property| self.property(ui, property)));
    }

    pub fn root(&self) -> Record<'_> {
        Record(self.planned.kind.map(|kind| kind.properties()).unwrap_or_default(), &self.settings)
    }

    pub fn set(&mut self, property: &str, value: Option<Json>) {
        self.edits.push(Edit::set(self.planned.name(), property, value));
    }

    pub fn problems_in(&self, path: &str) -> impl Iterator<Item = &'a Diagnostic> {
        self.problems
            .iter()
            .copied()
            .filter(move |problem| problem.property.as_deref().is_some_and(|own| is_within(own, path)))
    }

    /// Problems that no widget in view stands for. A property that the kind lacks can be removed here.
    fn loose_problems(&mut self, ui: &mut Ui, errors: bool) {
        let all = self.planned.kind.map(|kind| kind.whole_shape.properties()).unwrap_or_default();
        let own = self.planned.kind.map_or(0, |kind| kind.inputs.len() + kind.properties().len());
        let is_shown = |(at, own_property): &(usize, &Property)| {
            self.advanced || *at < own || crate::package::ORDERING.contains(&&*own_property.name)
        };
        let shown: Vec<&Property> = all.iter().enumerate().filter(is_shown).map(|(_, property)| property).collect();
        for problem in self.problems.clone().into_iter().filter(|problem| problem.is_error() == errors) {
            let path = problem.property.as_deref().unwrap_or_default();
            let is_about = |property: &&Property| {
                is_within(path, &property.name) || path.strip_prefix("expressions.") == Some(&property.name)
            };
            if !shown.iter().any(is_about) {
                widgets::message(ui, problem);
                let is_stray =
                    self.planned.node.properties.contains_key(path) && all.iter().all(|property| property.name != path);
                if is_stray
                    && widgets::link_button(ui, icon::TRASH, &format!("Remove {path}"), &format!("Remove {path}"))
                        .clicked()
                {
                    self.set(path, None);
                }
            }
        }
    }

    pub fn title(&self, ui: &mut Ui, title: &str, help: &str) {
        ui.add_space(6.0);
        let label = ui.label(RichText::new(title).font(theme::bold(12.5)));
        if self.advanced { widgets::hint(ui, help) } else { drop(label.on_hover_text(widgets::plain(help))) }
    }

    fn title_with_pin(&mut self, ui: &mut Ui, property: &Property, detected: Option<Json>) {
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            let label = ui.label(RichText::new(&property.title).font(theme::bold(12.5)));
            (!self.advanced).then(|| label.on_hover_text(widgets::plain(&property.help)));
            let pin = |ui: &mut Ui| {
                widgets::small_button(ui, icon::PUSH_PIN, &format!("Pin what was found: {}", property.title))
            };
            if let Some(value) = detected.filter(|_| pin(ui).clicked()) {
                self.set(&property.name, Some(value));
            }
            self.offer_expression(ui, property);
        });
    }

    pub fn property(&mut self, ui: &mut Ui, property: &Property) {
        let Property { name, title, shape, .. } = property;
        let stored = self.planned.node.properties.get(name).or(property.default.as_ref());
        let computed =
            self.planned.node.properties.get("expressions").and_then(|expressions| expressions.get(name)).is_some();
        let mut value =
            if computed { self.planned.settings[name].clone() } else { stored.cloned().unwrap_or_default() };
        let stored_nothing = !self.planned.node.properties.contains_key(name);
        let is_flag = matches!(shape, Shape::Flag);
        if property.editor == Some(Editor::Tree) && !self.advanced {
            // In a scope, so that the fields below keep their ids whether it is there or not.
            ui.scope(|ui| self.field_tree(ui));
        }
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            let (detected, has_hint) = (self.detected(property), self.advanced && !is_flag);
            if is_flag {
                ui.add_space(4.0);
                value = detected.clone().unwrap_or(value.clone());
            } else {
                self.title_with_pin(ui, property, detected.clone());
            }
            has_hint.then(|| widgets::hint(ui, &property.help));
            let found = detected.map(|value| format!("Automatic: {}", found::described(property, &value)));
            let names =
                self.inspection().into_iter().flat_map(|found| &found.offers).filter(|(setting, _)| setting == name);
            let offers: Vec<[String; 2]> = names.flat_map(|(_, names)| names).cloned().collect();
            let mut place = Place::of(property, name, title);
            place.placeholder = found.as_deref().or(place.placeholder);
            place.offers = if offers.is_empty() { place.offers } else { &offers };
            let is_advanced = self.advanced;
            let is_idle = stored_nothing && !property.counts(self.root(), self.root());
            let mut field = |ui: &mut Ui| match property.editor {
                Some(Editor::Arguments) => self.arguments(ui, &mut value, place),
                Some(Editor::Sockets) => false,
                _ => self.value(ui, shape, &mut value, place),
            };
            if (!computed || is_advanced) && ui.add_enabled_ui(!computed && !is_idle, &mut field).inner {
                self.set(name, (!property.is_default(&value)).then_some(value));
            }
            // An optional list can mean something while it is empty.
            if (is_flag && self.advanced)
                || (matches!(shape, Shape::List(_))
                    && property.editor.is_none()
                    && (stored_nothing || property.section.is_some())
                    && !property.required
                    && !self.advanced)
            {
                widgets::hint(ui, &property.help);
            }
            if let Some(when) = property.when.as_ref().filter(|_| is_idle) {
                widgets::hint(ui, &format!("Only if {}.", when.describe()));
            }
            if computed && !self.advanced {
                self.property_expression(ui, name);
            } else if computed {
                ui.label(
                    RichText::new(format!("{} Set by a property expression", icon::FUNCTION))
                        .small()
                        .color(Colors::of(ui).accent),
                );
            }
            if self.advanced {
                advanced::names(ui, property);
            }
            // Each row of a list shows its own.
            let is_list = matches!(shape.fitting(&self.planned.settings[name]), Shape::List(_))
                && matches!(property.editor, None | Some(Editor::Decisions | Editor::Tree));
            self.problems_in(name)
                // The button says it better than settings to paste.
                .filter(|problem| problem.is_error() || property.editor != Some(Editor::Detect))
                .filter(|problem| !is_list || problem.property.as_ref() == Some(name))
                .for_each(|problem| widgets::message(ui, problem));
        });
        if matches!(shape.fitting(&Json::Null), Shape::Path(Usage::ReadMany)) {
            // In a scope, so that the fields below keep their ids whether it is there or not.
            ui.scope(|ui| self.found(ui));
        }
    }

    /// The columns of each wire that a picker of this kind offers.
    pub fn schemas(&self, of: ColumnsOf) -> Vec<&'a Schema> {
        let (name, worker) = (self.planned.name(), self.worker);
        let input = |at: usize| -> Vec<&Schema> {
            let wires = self
                .planned
                .wires
                .iter()
                .filter(|wire| Some(wire.input) == self.planned.inputs.get(at).map(|input| input.name));
            wires.filter_map(|wire| worker.columns(&wire.from)).collect()
        };
        let stored =
            || worker.checked.second_columns.get(name).or_else(|| worker.browser.columns(self.plan, self.planned));
        let second = || stored().map_or_else(|| input(1), |schema| vec![schema]);
        match of {
            // Where the first input is not wired, its names can only be those of the second.
            ColumnsOf::FirstInput
                if self.planned.inputs.first().is_some_and(|first| !self.planned.is_wired_at(first.name)) =>
            {
                second()
            }
            ColumnsOf::FirstInput => input(0),
            ColumnsOf::SecondInput => second(),
            ColumnsOf::Output => worker.columns(&Port::new(name, MAIN)).into_iter().collect(),
            ColumnsOf::Nothing => Vec::new(),
        }
    }

    pub fn columns(&self, of: ColumnsOf) -> Option<&'a Schema> {
        self.schemas(of).first().copied()
    }

    pub fn column_offers(&self, of: ColumnsOf, except: &[&str]) -> Vec<Offer> {
        let mut seen: HashSet<&str> = except.iter().copied().collect();
        let fields = self.schemas(of).into_iter().flat_map(Schema::fields).filter(|field| seen.insert(&field.name));
        fields.map(Offer::column).collect()
    }
}
