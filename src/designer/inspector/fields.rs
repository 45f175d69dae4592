//! The widget for one value of a node. The shape of its property picks it.

use egui::{Id, TextEdit, Ui, WidgetType};
use serde_json::Value as Json;

use super::cells;
use super::connections::Wish;
use super::form::{Form, Place};
use crate::designer::gestures;
use crate::designer::rules::Rules;
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, Offer, choose, drop_down, named};
use crate::nodes::{Choice, ColumnsOf, Editor, MAIN, Shape};
use crate::package::{Edit, ParameterKind, Port, name_problem};
use crate::values::{Schema, Type};

impl Form<'_> {
    fn parameter(&mut self, ui: &mut Ui, current: Option<&str>, place: Place) -> Option<Json> {
        let (inner, scope) = (self.planned.node.body.iter().flat_map(|body| &body.parameters), &self.plan.scope);
        let inner = inner.map(|parameter| (&parameter.name, parameter.kind.name_and_example().0.to_owned()));
        let known: Vec<_> =
            inner.chain(scope.parameters.iter().map(|(name, value)| (name, value.kind.to_string()))).collect();
        // A count needs an integer.
        let fitting = known.iter().filter(|(_, kind)| kind == "integer" || self.planned.node.kind != "row_count");
        let field = drop_down(ui, place.name, current, "Choose a parameter, or type a new name…");
        let name = choose(&field, true, || fitting.map(|(name, kind)| Offer::new(*name, kind)).collect())?;
        let name = name.trim().trim_start_matches('@').to_owned();
        if known.iter().all(|(known, _)| **known != name) {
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
        let mut text = shown(value);
        let new = match shape {
            Shape::Several(_) => return self.several(ui, shape, value, place),
            Shape::Lines if place.editor == Some(Editor::Template) => {
                self.template(ui, id, &mut text, place).then(|| text.into())
            }
            Shape::List(_) if place.editor == Some(Editor::Breaks) => return self.breaks(ui, id, value, place),
            Shape::List(table) if place.editor == Some(Editor::Decisions) && !self.advanced => {
                return self.decision_tables(ui, table, value, place);
            }
            Shape::Lines if place.editor == Some(Editor::Code) => {
                self.code(ui, id, &mut text, place).then(|| text.into())
            }
            Shape::Literal if place.editor == Some(Editor::Threshold) => self.threshold(ui, id, &text, place),
            Shape::Text if place.editor == Some(Editor::Secret) => self.secret_variable(ui, id, &text, place),
            Shape::Text if place.editor == Some(Editor::Pattern) => self.pattern(ui, id, text, place),
            Shape::Text | Shape::Literal if !place.offers.is_empty() => {
                usual_or_typed(ui, &text.replace('\t', "\\t"), place)
            }
            Shape::List(inner) => {
                *value = shape.spelt_out(value);
                return self.list(ui, inner, value, place);
            }
            Shape::PerColumn(of, inner) => return self.per_column(ui, *of, inner, value, place),
            Shape::Record { .. } => return self.record(ui, shape, value, place),
            Shape::Flag => {
                let mut flag = value.as_bool().unwrap_or(false);
                let is_automatic = value.is_null() && place.placeholder.is_some();
                ui.add(egui::Checkbox::new(&mut flag, place.name).indeterminate(is_automatic))
                    .changed()
                    .then_some(flag.into())
            }
            Shape::Offset | Shape::Count => {
                let typed =
                    widgets::hinted_draft_field(ui, id, place.name, &text, place.placeholder.unwrap_or_default());
                typed.map(|typed| typed.trim().parse::<i64>().map_or_else(|_| typed.trim().into(), Json::from))
            }
            Shape::Literal => {
                let hint = place.placeholder.unwrap_or_default();
                let field = |ui: &mut Ui| widgets::hinted_draft_field(ui, id, place.name, &text, hint);
                let typed = match place.editor {
                    Some(Editor::Date) => widgets::parameter::with_calendar(ui, place.name, &text, field),
                    _ => field(ui),
                };
                typed.map(literal)
            }
            Shape::Parameter => self.parameter(ui, value.as_str(), place),
            Shape::Connection => self.connection(ui, &text, place),
            Shape::Table => self.table(ui, &text, place),
            Shape::TableColumn => self.table_column(ui, &text, place),
            Shape::Sql => self.sql(ui, id, &mut text, place).then(|| text.into()),
            Shape::Choice(choices) if place.editor == Some(Editor::Detect) => {
                let chosen = choice(ui, choices, &text, place);
                self.detect(ui, !text.is_empty());
                chosen
            }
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
                    none(place, place.hint())
                        .into_iter()
                        .chain(Type::EVERYDAY.map(|name| Offer::new(name, "")))
                        .collect()
                };
                let field =
                    drop_down(ui, place.name, value.as_str(), if place.optional { place.hint() } else { "Choose…" });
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
            Shape::Lines if place.editor == Some(Editor::Prose) => {
                let response = ui.add(TextEdit::multiline(&mut text).id(id).desired_width(f32::INFINITY).margin(6));
                self.typed(&named(response, WidgetType::TextEdit, place.name)).then(|| text.into())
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
            // Later nodes follow a name, so it counts only once it is whole.
            Shape::Text | Shape::Wire => {
                widgets::hinted_draft_field(ui, id, place.name, &text.replace('\t', "\\t"), place.hint())
                    .map(Json::from)
            }
        };
        new.map(|new| *value = new).is_some()
    }

    fn secret_variable(&mut self, ui: &mut Ui, id: Id, variable: &str, place: Place) -> Option<Json> {
        let typed = widgets::hinted_draft_field(ui, id, place.name, variable, place.hint());
        if !variable.is_empty()
            && widgets::link_button(ui, icon::KEY, "Enter the secret…", "Enter the secret…").clicked()
        {
            self.wishes.push((variable.to_owned(), Wish::Secret));
        }
        typed.map(|typed| typed.trim().into())
    }

    /// One value, with a way to make it a list.
    fn several(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let (is_one, mut changed) = (!value.is_array(), self.value(ui, shape.fitting(value), value, place));
        let label = format!("Add another: {}", place.name);
        if is_one
            && self.advanced
            && !value.is_null()
            && widgets::link_button(ui, icon::PLUS, "Another", &label).clicked()
        {
            (*value, changed) = (serde_json::json!([value, ""]), true);
        }
        changed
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
}

/// A stored value as a field shows it.
pub fn shown(value: &Json) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}

/// A number goes into the file without quotes, unless that would change how it reads.
pub fn literal(typed: String) -> Json {
    let number = typed.trim().parse::<serde_json::Number>().ok().filter(|number| number.to_string() == typed.trim());
    number.map_or_else(|| typed.trim().into(), Json::from)
}

/// The offer that leaves an optional value out.
pub fn none(place: Place, text: &str) -> Option<Offer> {
    place.optional.then(|| Offer { value: String::new(), ..Offer::new(text, "") })
}

pub fn offer(choice: &Choice) -> Offer {
    Offer { value: choice.value.clone(), help: choice.help.clone(), ..Offer::new(&choice.title, "") }
}

pub fn choice(ui: &mut Ui, choices: &[Choice], current: &str, place: Place) -> Option<Json> {
    let title = choices.iter().find(|choice| choice.value == current).map(|choice| choice.title.as_str());
    let unset = place.placeholder.unwrap_or("Not set");
    let field = drop_down(ui, place.name, title.or(Some(current).filter(|current| !current.is_empty())), unset);
    choose(&field, false, || none(place, unset).into_iter().chain(choices.iter().map(offer)).collect()).map(Json::from)
}

fn usual_or_typed(ui: &mut Ui, current: &str, place: Place) -> Option<Json> {
    let name = place.offers.iter().find(|[value, _]| value == current).map(|[_, name]| name.clone());
    let shown = (!current.is_empty() || !place.optional).then(|| name.unwrap_or_else(|| format!("\"{current}\"")));
    let (field, unset) = (drop_down(ui, place.name, shown.as_deref(), place.hint()), place.hint().split(':').next());
    let offer = |[value, name]: &[String; 2]| Offer {
        value: value.clone(),
        ..Offer::new(name, if value == name { "" } else { value })
    };
    let offers = || none(place, unset.unwrap_or_default()).into_iter().chain(place.offers.iter().map(offer)).collect();
    choose(&field, true, offers).map(Json::from)
}
