//! Tables of rules: lists, the records in them, and values per column.

use egui::{Frame, RichText, Ui, WidgetType};
use serde_json::{Map, Value as Json, json};

use super::fields::offer;
use super::form::{Form, Place};
use crate::designer::gestures;
use crate::designer::theme::{ROW_HEIGHT, icon};
use crate::designer::widgets::{self, cell, choose, choose_many, icon_button, link_button, named};
use crate::nodes::{ColumnsOf, Property, Record, Shape};
use crate::package::Port;
use crate::values::format::one_line;

const BUTTON: f32 = ROW_HEIGHT - 2.0;
const FLAG: f32 = 100.0;

/// A record's small, everyday properties stand side by side. The others each get a line below.
fn is_inline(property: &Property) -> bool {
    !property.advanced
        && !property.own_line
        && !matches!(
            property.shape,
            Shape::Expression { .. }
                | Shape::Lines
                | Shape::Sql
                | Shape::List(_)
                | Shape::PerColumn(..)
                | Shape::Record { .. }
        )
}

/// Each inline property with its share of `width`.
fn shares<'a>(ui: &Ui, shape: &'a Shape, width: f32) -> Vec<(&'a Property, f32)> {
    let inline: Vec<&Property> = shape.properties().iter().filter(|property| is_inline(property)).collect();
    let flags = inline.iter().filter(|property| matches!(property.shape, Shape::Flag)).count();
    let gaps = inline.len().saturating_sub(1) as f32 * ui.spacing().item_spacing.x;
    let share = (width - gaps - flags as f32 * FLAG) / (inline.len() - flags).max(1) as f32;
    inline
        .into_iter()
        .map(|property| (property, if matches!(property.shape, Shape::Flag) { FLAG } else { share }))
        .collect()
}

/// Whose columns an entry of this shape starts from, if it starts with a column.
fn named_by_column(shape: &Shape) -> Option<ColumnsOf> {
    match shape {
        Shape::Column(of) => Some(*of),
        Shape::Record { properties, .. } => named_by_column(&properties.first().filter(|first| first.required)?.shape),
        _ => None,
    }
}

impl Form<'_> {
    pub fn list(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut entries = value.as_array().cloned().unwrap_or_default();
        let (mut changed, mut raised, mut removed) = (false, None, None);
        let has_more_lines = |entry: &Json| {
            let (record, mut below) =
                (shape.spelt_out(entry), shape.properties().iter().filter(|property| !is_inline(property)));
            below.any(|property| {
                (self.advanced || !property.advanced)
                    && property.counts(Record(shape.properties(), &record), self.root())
            })
        };
        let is_tall = entries.iter().chain([&Json::Null]).any(has_more_lines);
        let has_more = !self.advanced && shape.properties().iter().any(|property| property.advanced);
        let frame = if is_tall { widgets::box_frame(ui) } else { Frame::new() };
        ui.spacing_mut().item_spacing.x = 4.0;
        let width =
            ui.available_width() - frame.total_margin().sum().x - if has_more { 3.0 } else { 2.0 } * BUTTON - 2.0;
        let headings = shares(ui, shape, width);
        if !entries.is_empty()
            && headings.iter().filter(|(property, _)| !matches!(property.shape, Shape::Flag)).count() > 1
        {
            ui.horizontal(|ui| {
                ui.add_space(frame.total_margin().left);
                headings.iter().for_each(|(property, width)| cell(ui, *width, |ui| widgets::hint(ui, &property.title)));
            });
        }
        for (at, entry) in entries.iter_mut().enumerate() {
            let (path, name) = (format!("{}[{at}]", place.path), format!("{} {}", place.name, at + 1));
            frame.show(ui, |ui| {
                ui.horizontal_top(|ui| {
                    changed |= cell(ui, width, |ui| {
                        self.value(ui, shape, entry, Place { editor: place.editor, ..Place::required(&path, &name) })
                    });
                    ui.spacing_mut().item_spacing.x = 0.0;
                    ui.add_space(-2.0);
                    if has_more && icon_button(ui, icon::DOTS_THREE, &format!("More settings of {name}")).clicked() {
                        ui.data_mut(|data| *data.get_temp_mut_or_default::<bool>(self.more_id(&path)) ^= true);
                    }
                    let raise =
                        ui.add_enabled_ui(at > 0, |ui| icon_button(ui, icon::ARROW_UP, &format!("Move up {name}")));
                    raised = raised.or(raise.inner.clicked().then_some(at));
                    removed = removed.or(icon_button(ui, icon::X, &format!("Remove {name}")).clicked().then_some(at));
                });
                // A list within the entry has shown the problems of its own entries.
                let is_own = |problem: &&crate::diagnostic::Diagnostic| {
                    !problem.property.as_ref().is_some_and(|own| own[path.len()..].contains('['))
                };
                self.problems_in(&path).filter(is_own).for_each(|problem| widgets::message(ui, problem));
            });
        }
        let added = self.new_entries(ui, shape, &entries, place);
        changed |= raised.is_some() || removed.is_some() || !added.is_empty();
        raised.into_iter().for_each(|at| entries.swap(at - 1, at));
        if let Some(at) = removed {
            entries.remove(at);
            // The wires name the output as it is stored, even if it was being renamed.
            shape.each_text(&value[at], "", &mut |_, shape, name| {
                if matches!(shape, Shape::OutputName) && !name.is_empty() {
                    self.edits.extend(gestures::follow_output(self.plan, &Port::new(self.planned.name(), name), None));
                }
            });
        }
        let first = shape
            .properties()
            .first()
            .map_or((shape, String::new()), |first| (&first.shape, format!(".{}", first.name)));
        if !added.is_empty() && matches!(first.0, Shape::Text | Shape::Literal) {
            let path = format!("{}[{}]{}", place.path, entries.len(), first.1);
            widgets::focus_soon(ui.ctx(), egui::Id::new((self.planned.name(), &*path)));
        }
        entries.extend(added);
        *value = entries.into();
        changed
    }

    /// Where it is remembered that a record shows its advanced settings.
    fn more_id(&self, path: &str) -> egui::Id {
        egui::Id::new(("more", self.planned.name(), path))
    }

    fn new_entries(&self, ui: &mut Ui, shape: &Shape, entries: &[Json], place: Place) -> Vec<Json> {
        let name = format!("Add to {}", place.name);
        if let Shape::Choice(choices) = shape {
            let left = choices.iter().filter(|choice| !entries.contains(&json!(choice.value)));
            return choose(&link_button(ui, icon::PLUS, "Add", &name), false, || left.map(offer).collect())
                .map(Json::from)
                .into_iter()
                .collect();
        }
        let start = |property: &Property| match &property.shape {
            Shape::Choice(_) if property.required => Some((property.name.clone(), property.shape.blank())),
            Shape::OutputName => {
                let free =
                    (1..).map(|number| format!("output_{number}")).find(|name| self.planned.output(name).is_none());
                Some((property.name.clone(), free.into()))
            }
            _ => None,
        };
        let Some(of) = named_by_column(shape) else {
            let entry = || {
                if shape.properties().is_empty() {
                    shape.blank()
                } else {
                    shape.properties().iter().filter_map(start).collect()
                }
            };
            return link_button(ui, icon::PLUS, "Add", &name).clicked().then(entry).into_iter().collect();
        };
        let chosen: Vec<&str> = entries.iter().filter_map(Json::as_str).collect();
        // A key that the other input lacks is left open on that side.
        let has = |property: &Property, column: &str| match property.shape {
            Shape::Column(other) if other != of => {
                self.columns(other).is_none_or(|schema| schema.get(column).is_some())
            }
            _ => true,
        };
        let is_first_key = entries.is_empty() && ["on", "key"].contains(&place.path);
        let shared = self.columns(of).zip(self.columns(ColumnsOf::SecondInput)).filter(|_| is_first_key);
        let shared =
            shared.into_iter().flat_map(|(first, second)| first.names().filter(|name| second.get(name).is_some()));
        let columns = ui.horizontal_wrapped(|ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            let mut columns =
                choose_many(&link_button(ui, icon::PLUS, "Add column", &name), || self.column_offers(of, &chosen));
            for column in shared.take(4) {
                let button =
                    named(ui.button(one_line(column, 20)), WidgetType::Button, &format!("{}: {column}", place.name));
                columns
                    .extend(button.on_hover_text("Both inputs have this column.").clicked().then(|| column.to_owned()));
            }
            columns
        });
        let entry = |column: String| match shape.spelt_out(&json!(column)) {
            Json::Object(mut record) => {
                record.retain(|key, _| {
                    shape.properties().iter().any(|property| property.name == *key && has(property, &column))
                });
                shape.shortened(record.into())
            }
            name => match shape.properties() {
                [] => name,
                [first, others @ ..] => others.iter().filter_map(start).chain([(first.name.clone(), name)]).collect(),
            },
        };
        columns.inner.into_iter().map(entry).collect()
    }

    pub fn record(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut record = shape.spelt_out(value).as_object().cloned().unwrap_or_default();
        let (mut changed, inline, stored) =
            (false, shares(ui, shape, ui.available_width()), Json::from(record.clone()));
        let counts = |property: &Property| {
            record.contains_key(&property.name) || property.counts(Record(shape.properties(), &stored), self.root())
        };
        let is_open = self.advanced
            || shape.properties().iter().all(|property| property.advanced)
            || ui.data(|data| data.get_temp(self.more_id(place.path))).unwrap_or(false);
        let is_shown = |property: &&Property| {
            !is_inline(property)
                && counts(property)
                && (is_open || !property.advanced || record.contains_key(&property.name))
        };
        let below: Vec<&Property> = shape.properties().iter().filter(is_shown).collect();
        let inline: Vec<_> = inline.into_iter().map(|(property, width)| (property, width, counts(property))).collect();
        if !inline.is_empty() {
            // A record outside a list has no headings above it.
            if !place.path.ends_with(']') && inline.len() > 1 {
                ui.horizontal(|ui| {
                    inline
                        .iter()
                        .for_each(|(property, width, _)| cell(ui, *width, |ui| widgets::hint(ui, &property.title)))
                });
            }
            ui.horizontal_top(|ui| {
                for (property, width, counts) in inline {
                    changed |= cell(ui, width, |ui| counts && self.field(ui, property, &mut record, place));
                }
            });
        }
        let is_flag = |property: &Property| matches!(property.shape, Shape::Flag);
        for line in below.chunk_by(|a, b| is_flag(a) && is_flag(b)) {
            let (property, help) = (line[0], widgets::plain(&line[0].help));
            let label =
                |ui: &mut Ui| drop(ui.label(RichText::new(&property.title).size(12.0).weak()).on_hover_text(&help));
            match property.shape {
                Shape::Flag => drop(ui.horizontal_wrapped(|ui| {
                    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                    line.iter().for_each(|flag| changed |= self.field(ui, flag, &mut record, place));
                })),
                Shape::List(_) | Shape::Record { .. } if !property.own_line => {
                    label(ui);
                    changed |= self.field(ui, property, &mut record, place);
                }
                _ if !(property.advanced || property.own_line) => {
                    changed |= self.field(ui, property, &mut record, place)
                }
                _ => drop(ui.horizontal_top(|ui| {
                    cell(ui, 78.0, |ui| {
                        ui.add_space(4.0);
                        label(ui);
                    });
                    changed |= cell(ui, ui.available_width(), |ui| self.field(ui, property, &mut record, place));
                })),
            }
        }
        // Counting rows reads no column, so whoever picks one means to total it.
        if let Some(column) = record.get("column").and_then(Json::as_str).filter(|column| stored["column"] != *column)
            && stored["operation"] == "count_all"
        {
            let is_number = self
                .columns(ColumnsOf::FirstInput)
                .and_then(|schema| schema.get(column))
                .is_some_and(|field| field.kind.is_number());
            record.insert("operation".to_owned(), if is_number { "sum" } else { "count" }.into());
        }
        if changed {
            *value = shape.shortened(record.into());
        }
        changed
    }

    fn field(&mut self, ui: &mut Ui, property: &Property, record: &mut Map<String, Json>, outer: Place) -> bool {
        let mut value = record.get(&property.name).or(property.default.as_ref()).cloned().unwrap_or_default();
        let path = format!("{}.{}", outer.path, property.name);
        let name = if matches!(property.shape, Shape::Flag) {
            property.title.clone()
        } else {
            format!("{}: {}", outer.name, property.title)
        };
        let place = Place::of(property, &path, &name);
        let changed = self.value(ui, &property.shape, &mut value, place);
        match changed {
            true if property.is_default(&value) => drop(record.shift_remove(&property.name)),
            true => drop(record.insert(property.name.clone(), value)),
            false => {}
        }
        changed
    }

    pub fn per_column(&mut self, ui: &mut Ui, of: ColumnsOf, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut entries = value.as_object().cloned().unwrap_or_default();
        let mut changed = false;
        ui.spacing_mut().item_spacing.x = 4.0;
        let width = ui.available_width() - BUTTON - 8.0;
        entries.retain(|column, entry| {
            let (path, name) = (format!("{}.{column}", place.path), format!("{}: {column}", place.name));
            let row = ui.horizontal_top(|ui| {
                cell(ui, width * 0.36, |ui| {
                    ui.add_space(4.0);
                    ui.add(egui::Label::new(column.as_str()).truncate());
                });
                changed |= cell(ui, width * 0.64, |ui| self.value(ui, shape, entry, Place::required(&path, &name)));
                icon_button(ui, icon::X, &format!("Remove {name}")).clicked()
            });
            changed |= row.inner;
            !row.inner
        });
        let chosen: Vec<&str> = entries.keys().map(String::as_str).collect();
        let button = link_button(ui, icon::PLUS, "Add column", &format!("Add to {}", place.name));
        if let Some(column) = choose(&button, true, || self.column_offers(of, &chosen)) {
            let kind = self.columns(of).and_then(|schema| schema.get(&column)).map(|field| field.kind);
            let start = match (shape, kind.filter(|kind| *kind != crate::values::Type::Empty)) {
                (Shape::Type, Some(kind)) => kind.to_string().into(),
                (Shape::Text, _) => column.clone().into(),
                _ => shape.blank(),
            };
            entries.entry(column).or_insert(start);
            changed = true;
        }
        *value = entries.into();
        changed
    }
}
