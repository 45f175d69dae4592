//! Keeping, dropping, ordering and renaming, as one list of the input's columns.

use egui::{Align2, FontId, Id, Ui, WidgetType, vec2};
use serde_json::{Map, Value as Json};

use super::form::Form;
use crate::designer::theme::{self, Colors, ROW_HEIGHT, icon};
use crate::designer::widgets::{self, cell, hinted_draft_field, icon_button, link_button, named, paint_line};
use crate::values::Schema;

#[derive(Clone, PartialEq)]
struct Checklist {
    keep: Vec<String>,
    drop: Vec<String>,
    rename: Map<String, Json>,
}

impl Checklist {
    /// The columns that are kept, in their order. Some may be missing from the input.
    fn kept(&self, input: &Schema) -> Vec<String> {
        let all = if self.keep.is_empty() { input.names().map(str::to_owned).collect() } else { self.keep.clone() };
        let dropped: std::collections::HashSet<&String> = self.drop.iter().collect();
        all.into_iter().filter(|name| !dropped.contains(name)).collect()
    }

    fn is_in_order(&self, input: &Schema) -> bool {
        self.keep.is_sorted_by_key(|name| input.position(name))
    }

    /// The file goes on saying what it said, what to keep or what to drop, since new columns fare differently.
    fn set(&mut self, name: &str, is_kept: bool, input: &Schema) {
        let (is_first, lists_kept, is_in_order) =
            (self.kept(input).is_empty(), !self.keep.is_empty(), self.is_in_order(input));
        self.drop.retain(|other| other != name);
        self.keep.retain(|other| other != name);
        self.rename.shift_remove(name);
        match is_kept {
            // An empty `keep` would keep all.
            false if lists_kept && self.keep.is_empty() => self.drop = input.names().map(str::to_owned).collect(),
            _ if input.get(name).is_none() => {}
            true if is_first => (self.keep, self.drop) = (vec![name.to_owned()], Vec::new()),
            true => self.keep.extend(lists_kept.then(|| name.to_owned())),
            false => self.drop.extend((!lists_kept).then(|| name.to_owned())),
        }
        if is_in_order {
            self.keep.sort_by_key(|name| input.position(name));
        }
    }
}

impl Form<'_> {
    pub fn checklist(&mut self, ui: &mut Ui, input: &Schema) {
        let names = |property| self.planned.node.names_in(property).into_iter().map(str::to_owned).collect();
        let old = Checklist {
            keep: names("keep"),
            drop: names("drop"),
            rename: self.planned.settings["rename"].as_object().cloned().unwrap_or_default(),
        };
        let (mut new, kept, id) = (old.clone(), old.kept(input), Id::new(("checklist", self.planned.name())));
        self.title(ui, "Columns", "The columns that are ticked go on, in this order.");
        let mut search: String = ui.data(|data| data.get_temp(id)).unwrap_or_default();
        ui.horizontal(|ui| {
            let field = cell(ui, ui.available_width() - 110.0, |ui| {
                ui.add(widgets::text_field(&mut search).hint_text("Search"))
            });
            named(field, WidgetType::TextEdit, "Search the columns");
            if link_button(ui, "", "All", "Keep all").clicked() {
                (new.keep, new.drop) = Default::default();
            }
            if link_button(ui, "", "None", "Keep none").clicked() {
                new = Checklist {
                    keep: Vec::new(),
                    drop: input.names().map(str::to_owned).collect(),
                    rename: Map::new(),
                };
            }
        });
        ui.data_mut(|data| data.insert_temp(id, search.clone()));
        // Rows stay where they are while they are only ticked, and follow `keep` once that gives an order.
        let listed = if old.is_in_order(input) { &[][..] } else { &old.keep };
        let all: indexmap::IndexSet<&str> = listed
            .iter()
            .map(String::as_str)
            .chain(input.names())
            .chain(old.keep.iter().chain(&old.drop).chain(old.rename.keys()).map(String::as_str))
            .collect();
        ui.spacing_mut().item_spacing = vec2(4.0, 2.0);
        for name in all.into_iter().filter(|name| name.to_lowercase().contains(&search.to_lowercase())) {
            let size = vec2(ui.available_width(), ROW_HEIGHT);
            // Tab must find the next row, even just out of view.
            if !ui.clip_rect().expand(3.0 * ROW_HEIGHT).intersects(egui::Rect::from_min_size(ui.cursor().min, size)) {
                ui.allocate_space(size);
                continue;
            }
            let position = kept.iter().position(|other| other == name);
            let row = |ui: &mut Ui| {
                ui.allocate_ui_with_layout(size, egui::Layout::left_to_right(egui::Align::Center), |ui| {
                    row(ui, id.with(name), name, position, input, &mut new)
                })
            };
            ui.scope_builder(egui::UiBuilder::new().id(id.with((name, "row"))), row);
        }
        for (property, old, new) in [
            ("keep", old.keep.into(), new.keep.into()),
            ("drop", old.drop.into(), new.drop.into()),
            ("rename", Json::from(old.rename), Json::from(new.rename)),
        ] {
            if old != new {
                self.set(
                    property,
                    Some(new).filter(|new| *new != Json::Array(Vec::new()) && *new != Json::Object(Map::new())),
                );
            }
            self.problems_in(property).for_each(|problem| widgets::message(ui, problem));
        }
    }
}

/// `position` is its place among the kept columns.
fn row(ui: &mut Ui, id: Id, name: &str, position: Option<usize>, input: &Schema, list: &mut Checklist) {
    let (colors, field, width) = (Colors::of(ui), input.get(name), ui.available_width() - 62.0);
    let mut is_kept = position.is_some();
    if named(ui.checkbox(&mut is_kept, ""), WidgetType::Checkbox, &format!("Keep {name}")).changed() {
        list.set(name, is_kept, input);
    }
    let room = ui.allocate_space(vec2(width * 0.55, ROW_HEIGHT)).1;
    let (glyph, color) = field.map_or((icon::LINK_BREAK, colors.error), |field| {
        (theme::type_icon(field.kind), if is_kept { colors.text } else { colors.wire })
    });
    paint_line(ui, room, Align2::LEFT_CENTER, glyph, FontId::proportional(13.0), colors.muted);
    paint_line(ui, room.with_min_x(room.left() + 20.0), Align2::LEFT_CENTER, name, FontId::proportional(13.0), color);
    let Some(position) = position.filter(|_| is_kept) else { return };
    let current = list.rename.get(name).and_then(Json::as_str).unwrap_or_default().to_owned();
    match widgets::area(ui, vec2(width * 0.45, ROW_HEIGHT), |ui| {
        hinted_draft_field(ui, id, &format!("New name of {name}"), &current, "Rename")
    })
    .as_deref()
    .map(str::trim)
    {
        Some(new) if new.is_empty() || new == name => drop(list.rename.shift_remove(name)),
        Some(new) => drop(list.rename.insert(name.to_owned(), new.into())),
        None => {}
    }
    if ui.add_enabled_ui(position > 0, |ui| icon_button(ui, icon::ARROW_UP, &format!("Move up {name}"))).inner.clicked()
    {
        (list.keep, list.drop) = (list.kept(input), Vec::new());
        list.keep.swap(position - 1, position);
    }
}
