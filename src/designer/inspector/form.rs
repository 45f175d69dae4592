//! A node's editors, made from its kind's properties. The shape of a property picks its widget.

use std::collections::HashSet;

use egui::{CollapsingHeader, Id, RichText, TextEdit, Ui, WidgetType};
use serde_json::Value as Json;

use super::{advanced, cells};
use crate::designer::gestures;
use crate::designer::rules::Rules;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::trials::Trials;
use crate::designer::widgets::{self, Offer, choose, drop_down, named};
use crate::designer::worker::Worker;
use crate::engine::{Plan, Planned};
use crate::nodes::{Choice, ColumnsOf, Editor, MAIN, Property, Record, Shape, Usage, catalogue};
use crate::package::{Diagnostic, Edit, ParameterKind, Port, name_problem};
use crate::values::{Schema, Type};

pub struct Form<'a> {
    pub plan: &'a Plan,
    pub planned: &'a Planned,
    pub worker: &'a Worker,
    pub trials: &'a Trials,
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
    /// The first setting is to get the focus.
    pub wants_focus: bool,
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

    fn hint(self) -> &'a str {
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
        Self {
            plan,
            planned,
            worker,
            trials,
            problems,
            advanced,
            edits: Vec::new(),
            typed_in: None,
            browse: None,
            refusal: None,
            worked_in: None,
            shows_subject: false,
            renamed_column: None,
            wants_focus: false,
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let properties = self.planned.kind.map(|kind| kind.properties()).unwrap_or_default();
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
        let shown: Vec<_> = properties.iter().filter(|property| is_wanted(property) || matters(property)).collect();
        let Some(heading) = &properties[0].section else {
            return shown.into_iter().for_each(|property| self.property(ui, property));
        };
        ui.add_space(4.0);
        let header = CollapsingHeader::new(RichText::new(heading).font(theme::bold(12.5))).id_salt((heading, is_open));
        header
            .default_open(is_open || self.advanced)
            .show_unindented(ui, |ui| shown.into_iter().for_each(|property| self.property(ui, property)));
    }

    pub fn root(&self) -> Record<'a> {
        Record(self.planned.kind.map(|kind| kind.properties()).unwrap_or_default(), &self.planned.settings)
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
        let shown = if self.advanced { all } else { &all[..own] };
        for problem in self.problems.clone().into_iter().filter(|problem| problem.is_error() == errors) {
            let path = problem.property.as_deref().unwrap_or_default();
            if shown.iter().all(|property| !is_within(path, &property.name)) {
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
        if self.advanced { widgets::hint(ui, help) } else { drop(label.on_hover_text(help.replace('`', ""))) }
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
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            if is_flag {
                ui.add_space(4.0)
            } else {
                self.title(ui, title, &property.help)
            }
            let place = Place::of(property, name, title);
            let is_idle = stored_nothing && !property.counts(self.root(), self.root());
            if ui.add_enabled_ui(!computed && !is_idle, |ui| self.value(ui, shape, &mut value, place)).inner {
                self.set(name, (!property.is_default(&value)).then_some(value));
            }
            // An optional list can mean something while it is empty.
            if (is_flag && self.advanced)
                || (matches!(shape, Shape::List(_))
                    && (stored_nothing || property.section.is_some())
                    && !property.required
                    && !self.advanced)
            {
                widgets::hint(ui, &property.help);
            }
            if let Some(when) = property.when.as_ref().filter(|_| is_idle) {
                widgets::hint(ui, &format!("Only if {}.", when.describe()));
            }
            if computed {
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
            let is_list = matches!(shape, Shape::List(_));
            self.problems_in(name)
                .filter(|problem| !is_list || problem.property.as_ref() == Some(name))
                .for_each(|problem| widgets::message(ui, problem));
        });
    }

    fn parameter(&mut self, ui: &mut Ui, current: Option<&str>, place: Place) -> Option<Json> {
        let known = &self.plan.package.parameters;
        let integers = known.iter().filter(|parameter| parameter.kind == ParameterKind::Integer);
        let field = drop_down(ui, place.name, current, "Choose a parameter, or type a new name…");
        let name = choose(&field, true, || integers.map(|parameter| Offer::new(&parameter.name, "integer")).collect())?;
        let name = name.trim().trim_start_matches('@').to_owned();
        if known.iter().all(|parameter| parameter.name != name) {
            self.edits.push(Edit::SetParameter {
                name: name.clone(),
                kind: ParameterKind::Integer,
                text: "0".to_owned(),
            });
        }
        Some(name.into())
    }

    /// The widget for one value. Returns whether it changed.
    pub fn value(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let id = Id::new((self.planned.name(), place.path));
        let mut text = value
            .as_str()
            .map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned);
        let new = match shape {
            Shape::List(inner) => {
                *value = shape.spelt_out(value);
                return self.list(ui, inner, value, place);
            }
            Shape::PerColumn(of, inner) => return self.per_column(ui, *of, inner, value, place),
            Shape::Record { .. } => return self.record(ui, shape, value, place),
            Shape::Flag => {
                let mut flag = value.as_bool().unwrap_or(false);
                ui.checkbox(&mut flag, place.name).changed().then_some(flag.into())
            }
            Shape::Offset | Shape::Count => {
                let typed =
                    widgets::hinted_draft_field(ui, id, place.name, &text, place.placeholder.unwrap_or_default());
                typed.map(|typed| typed.trim().parse::<i64>().map_or_else(|_| typed.trim().into(), Json::from))
            }
            Shape::Literal => {
                let hint = place.placeholder.unwrap_or_default();
                // A number goes into the file without quotes, unless that would change how it reads.
                let number =
                    |typed: &str| typed.parse::<serde_json::Number>().ok().filter(|number| number.to_string() == typed);
                let field = |ui: &mut Ui| widgets::hinted_draft_field(ui, id, place.name, &text, hint);
                let typed = match place.editor {
                    Some(Editor::Date) => widgets::parameter::with_calendar(ui, place.name, &text, field),
                    _ => field(ui),
                };
                typed.map(|typed| number(typed.trim()).map_or_else(|| typed.trim().into(), Json::from))
            }
            Shape::Parameter => self.parameter(ui, value.as_str(), place),
            Shape::Choice(choices) => choice(ui, choices, &text, place),
            Shape::Column(of) => {
                let known = self.schemas(*of).into_iter().find_map(|schema| schema.get(&text));
                let shown = value.as_str().map(|name| {
                    known.map_or(name.to_owned(), |field| format!("{} {name}", theme::type_icon(field.kind)))
                });
                let field = drop_down(
                    ui,
                    place.name,
                    shown.as_deref(),
                    place.placeholder.unwrap_or(if place.optional { "None" } else { "Choose…" }),
                );
                choose(&field, true, || self.column_offers(*of, &[]).into_iter().chain(none(place, "None")).collect())
                    .map(Json::from)
            }
            Shape::Type => {
                let types = || {
                    none(place, "Automatic")
                        .into_iter()
                        .chain(Type::EVERYDAY.map(|name| Offer::new(name, "")))
                        .collect()
                };
                let field =
                    drop_down(ui, place.name, value.as_str(), if place.optional { "Automatic" } else { "Choose…" });
                choose(&field, true, types).map(Json::from)
            }
            Shape::OutputName => {
                widgets::draft_field(ui, id, place.name, &text).map(|new| self.rename_output(&text, new.trim()))
            }
            Shape::Expression(of) => {
                let chosen =
                    place.editor == Some(Editor::Rules) && !self.advanced && self.rules(ui, id, &mut text, place, *of);
                (self.expression(ui, &mut text, place, *of) || chosen).then(|| text.into())
            }
            Shape::Lines if let Some(rows) = cells::of(&text).filter(|_| !self.advanced) => {
                self.cells(ui, id, rows).map(Json::from)
            }
            Shape::Lines => {
                let field = TextEdit::multiline(&mut text)
                    .id(id)
                    .code_editor()
                    .lock_focus(false)
                    .desired_rows(8)
                    .desired_width(f32::INFINITY);
                let response = ui.add(field.hint_text("name,amount\nfirst,1.50").margin(6));
                self.typed(&named(response, WidgetType::TextEdit, place.name)).then(|| text.into())
            }
            Shape::Path(usage) => {
                let row = ui.horizontal(|ui| {
                    let changed =
                        widgets::cell(ui, ui.available_width() - 32.0, |ui| self.line(ui, id, &mut text, place));
                    if widgets::icon_button(ui, icon::FOLDER_OPEN, "Browse…").clicked() {
                        self.browse = Some((place.path.to_owned(), *usage));
                    }
                    changed
                });
                row.inner.then(|| text.into())
            }
            Shape::Text if !place.offers.is_empty() => usual_or_typed(ui, &text.replace('\t', "\\t"), place),
            // Later nodes follow a name, so it counts only once it is whole.
            Shape::Text | Shape::Wire => {
                widgets::hinted_draft_field(ui, id, place.name, &text.replace('\t', "\\t"), place.hint())
                    .map(Json::from)
            }
        };
        new.map(|new| *value = new).is_some()
    }

    fn line(&mut self, ui: &mut Ui, id: Id, text: &mut String, place: Place) -> bool {
        let field = widgets::text_field(text).id(id).hint_text(place.hint());
        self.typed(&named(ui.add(field), WidgetType::TextEdit, place.name))
    }

    /// The condition as rules, for as long as it can be said so. Returns whether the text changed.
    fn rules(&mut self, ui: &mut Ui, id: Id, text: &mut String, place: Place, of: ColumnsOf) -> bool {
        let dialect = self.plan.scope.dialect;
        // While the formula is typed, rules that came and went above it would move it.
        let is_typing = ui.memory(|memory| memory.has_focus(id));
        let frozen = ui.data(|data| data.get_temp::<Option<Rules>>(id.with("rules"))).filter(|_| is_typing);
        let read = frozen.unwrap_or_else(|| Rules::read(text, dialect));
        ui.data_mut(|data| data.insert_temp(id.with("rules"), read.clone()));
        // A value is spelt for its column's type, so a rule on a missing column would be spoilt.
        let is_whole =
            |(rules, schema): &(Rules, &Schema)| rules.rules.iter().all(|rule| schema.get(&rule.column).is_some());
        let Some((mut rules, schema)) = read.zip(self.columns(of)).filter(is_whole) else { return false };
        let name = place.name.rsplit_once(": ").map_or("Rule".to_owned(), |(outer, _)| format!("Rule of {outer}:"));
        let changed =
            ui.add_enabled_ui(!is_typing, |ui| widgets::rules::edit(ui, id, &name, &mut rules, schema, true)).inner;
        widgets::hint(ui, if rules.rules.is_empty() { "Or type a formula:" } else { "As a formula:" });
        match rules.text(schema, dialect) {
            Ok(new) if changed => *text = new,
            Err(why) if changed => self.refusal = Some(why),
            _ => {}
        }
        changed
    }

    /// Whether the field changed. Its keystrokes then share an undo step.
    pub fn typed(&mut self, response: &egui::Response) -> bool {
        self.typed_in = self.typed_in.or(response.changed().then_some(response.id));
        response.changed()
    }

    fn rename_output(&mut self, old: &str, new: &str) -> Json {
        let taken =
            self.planned.output(new).filter(|_| new != old).map(|_| "Another output of this node has that name.");
        self.refusal = name_problem(new).or(taken).map(str::to_owned);
        self.edits.extend(
            gestures::follow_output(self.plan, &Port::new(self.planned.name(), old), Some(new))
                .into_iter()
                .filter(|_| old != MAIN),
        );
        new.into()
    }

    /// The columns of each wire that a picker of this kind offers.
    fn schemas(&self, of: ColumnsOf) -> Vec<&'a Schema> {
        let (name, worker) = (self.planned.name(), self.worker);
        let input = |at: usize| -> Vec<&Schema> {
            let wires = self
                .planned
                .wires
                .iter()
                .filter(|wire| Some(wire.input) == self.planned.inputs.get(at).map(|input| input.name));
            wires.filter_map(|wire| worker.columns(&wire.from)).collect()
        };
        let second = || worker.checked.second_columns.get(name).map_or_else(|| input(1), |schema| vec![schema]);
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

/// The offer that leaves an optional value out.
fn none(place: Place, text: &str) -> Option<Offer> {
    place.optional.then(|| Offer { value: String::new(), ..Offer::new(text, "") })
}

pub fn offer(choice: &Choice) -> Offer {
    Offer { value: choice.value.clone(), help: choice.help.clone(), ..Offer::new(&choice.title, "") }
}

fn choice(ui: &mut Ui, choices: &[Choice], current: &str, place: Place) -> Option<Json> {
    let title = choices.iter().find(|choice| choice.value == current).map(|choice| choice.title.as_str());
    let unset = place.placeholder.unwrap_or("Not set");
    let field = drop_down(ui, place.name, title.or(Some(current).filter(|current| !current.is_empty())), unset);
    choose(&field, false, || none(place, unset).into_iter().chain(choices.iter().map(offer)).collect()).map(Json::from)
}

fn usual_or_typed(ui: &mut Ui, current: &str, place: Place) -> Option<Json> {
    let name = place.offers.iter().find(|[value, _]| value == current).map(|[_, name]| name.clone());
    let field = drop_down(ui, place.name, Some(&name.unwrap_or_else(|| format!("\"{current}\""))), "");
    let offer = |[value, name]: &[String; 2]| Offer { value: value.clone(), ..Offer::new(name, value) };
    choose(&field, true, || place.offers.iter().map(offer).collect()).map(Json::from)
}
