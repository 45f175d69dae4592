//! The fields that a preview has found in a node's documents, as a tree to pick from.

use egui::{Align, Id, Label, Layout, RichText, ScrollArea, Ui, WidgetType};
use serde_json::Value as Json;

use super::form::Form;
use super::picks::{Field, Picks, names_in};
use crate::designer::gestures;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, link_button, named, small_button};
use crate::formats::tree::{Outline, Path};
use crate::nodes::Figure;
use crate::nodes::support::hierarchy::Sampler;
use crate::package::Port;
use crate::values::Type;
use crate::values::format::{counted, one_line};

/// Further fields of one object are left out, and can be typed.
const MOST_SHOWN: usize = 200;
/// Deeper levels start folded.
const OPEN_LEVELS: usize = 4;
const INDENT: f32 = 20.0;

/// What one frame's drawing of the tree works on.
struct Drawing {
    id: Id,
    picks: Picks,
    /// The kind has a setting for its rows. One that has none needs types, since it cannot guess them.
    has_rows: bool,
    is_changed: bool,
    new_rows: Option<String>,
    gone: Option<String>,
}

/// With room for more than the sample has shown.
fn roomy(kind: Type) -> String {
    match kind {
        Type::Decimal(decimal) => format!("decimal(38,{})", decimal.scale),
        Type::Empty => Type::TEXT.to_string(),
        Type::Nested(_) => Type::JSON.to_string(),
        other => other.to_string(),
    }
}

impl Drawing {
    fn tick(&mut self, ui: &mut Ui, field: &Field, place: &Outline, label: &str) {
        let (mut is_on, kind, path) =
            (self.picks.has(field), place.guess().kind, Path::of_names(field.names.iter().copied()));
        let tick = ui.checkbox(&mut is_on, format!("{} {label}", theme::type_icon(kind)));
        tick.widget_info(|| egui::WidgetInfo::selected(WidgetType::Checkbox, true, is_on, format!("Field {path}")));
        self.is_changed |= tick.changed();
        match tick.changed() {
            true if is_on => self.picks.add(field, (!self.has_rows).then(|| roomy(kind))),
            true => self.gone = self.picks.remove(field),
            false => {}
        }
    }

    fn fields<'a>(&mut self, ui: &mut Ui, outline: &'a Outline, names: &mut Vec<&'a str>, lists: &mut Vec<bool>) {
        for (name, place) in outline.fields.iter().take(MOST_SHOWN) {
            names.push(name);
            lists.push(place.repeats);
            if self.line(ui, &Field { names, lists }, place) {
                self.fields(ui, place, names, lists);
            }
            names.pop();
            lists.pop();
        }
        if outline.fields.len() > MOST_SHOWN {
            let more = counted((outline.fields.len() - MOST_SHOWN) as u64, "more field");
            widgets::hint(ui, &format!("And {more}, whose paths can be typed below."));
        }
    }

    /// Returns whether the fields within it are to be shown.
    fn line(&mut self, ui: &mut Ui, field: &Field, place: &Outline) -> bool {
        let (id, path) = (self.id.with(field.names), Path::of_names(field.names.iter().copied()));
        let is_open = ui.data(|data| data.get_temp(id)).unwrap_or(field.names.len() < OPEN_LEVELS);
        let label = one_line(field.names.last().unwrap_or(&""), 28);
        ui.horizontal(|ui| {
            ui.add_space(INDENT * (field.names.len() - 1) as f32);
            let (glyph, action) = if is_open { (icon::CARET_DOWN, "Fold") } else { (icon::CARET_RIGHT, "Unfold") };
            if !place.fields.is_empty() && small_button(ui, glyph, &format!("{action} {path}")).clicked() {
                ui.data_mut(|data| data.insert_temp(id, !is_open));
            }
            if place.has_value() {
                self.tick(ui, field, place, &label)
            } else {
                drop(ui.label(RichText::new(label).font(theme::bold(12.5))))
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if self.has_rows && self.picks.rows == field.names {
                    ui.label(RichText::new("the rows").small().color(Colors::of(ui).accent));
                } else if place.repeats && self.has_rows {
                    let button = link_button(ui, icon::ROWS, "Rows", &format!("Make rows of {path}"));
                    let button = button.on_hover_text("Each entry of this list is a row of the main output.");
                    self.new_rows = self.new_rows.take().or(button.clicked().then(|| path.to_string()));
                } else if place.repeats {
                    ui.weak("(list)");
                }
                let example = RichText::new(place.example.as_deref().unwrap_or_default()).weak().size(12.0);
                ui.add(Label::new(example).truncate().selectable(false));
            });
        });
        is_open
    }
}

impl Form<'_> {
    /// The last that a preview gave, so that it stays while a setting is wrong.
    fn sampler(&self, ui: &Ui, id: Id) -> Option<Sampler> {
        let figures = self.preview.into_iter().flat_map(|preview| &preview.figures);
        let fresh = figures
            .filter_map(|(figure, _)| if let Figure::Fields(own) = figure { Some(own) } else { None })
            .next_back();
        fresh.into_iter().for_each(|own| _ = ui.data_mut(|data| data.insert_temp(id, own.clone())));
        ui.data(|data| data.get_temp::<Sampler>(id))
    }

    fn stored_list(&self, name: &str) -> Vec<Json> {
        self.planned.node.properties.get(name).and_then(Json::as_array).cloned().unwrap_or_default()
    }

    pub fn field_tree(&mut self, ui: &mut Ui) {
        let id = Id::new((self.planned.name(), "fields"));
        let Some(sampler) = self.sampler(ui, id).filter(|own| !own.sample().outline.fields.is_empty()) else { return };
        let sample = sampler.sample();
        let has = |name: &str| self.root().0.iter().any(|property| property.name == name);
        let rows = self.planned.settings["rows"].as_str().or(sample.rows.as_deref()).unwrap_or("$");
        let is_stored = |name: &str| !self.planned.common.expressions.contains_key(name);
        let Some(mut rows) = names_in(rows).filter(|_| is_stored("columns") && is_stored("outputs")) else {
            return widgets::hint(ui, "With these settings, the paths of the fields have to be typed.");
        };
        if rows
            .first()
            .is_some_and(|first| sample.root.as_ref() == Some(first) && !sample.outline.fields.contains_key(first))
        {
            rows.remove(0);
        }
        let mut outputs = has("outputs").then(|| self.stored_list("outputs"));
        outputs.iter_mut().for_each(|all| all.retain(Json::is_object));
        let picks = Picks { rows, columns: self.stored_list("columns"), outputs };
        let mut drawing = Drawing { id, picks, has_rows: has("rows"), is_changed: false, new_rows: None, gone: None };
        let frame = widgets::box_frame(ui).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing = egui::vec2(4.0, 0.0);
            ui.spacing_mut().interact_size.y = 22.0;
            let documents = counted(sample.documents as u64, "document");
            widgets::hint(ui, &format!("Found in {documents}. Tick the fields that you need."));
            let area = ScrollArea::vertical().id_salt(id).max_height(330.0).min_scrolled_height(330.0);
            area.show(ui, |ui| drawing.fields(ui, &sample.outline, &mut Vec::new(), &mut Vec::new()));
        });
        named(frame.response, WidgetType::Other, "Fields of the documents");
        let Drawing { picks, is_changed, new_rows, gone, .. } = drawing;
        let kept = |list: Vec<Json>| (new_rows.is_none() && !list.is_empty()).then(|| Json::from(list));
        if is_changed || new_rows.is_some() {
            // Paths start from the rows, so other rows need other paths.
            let all = self.stored_list("outputs").into_iter().filter_map(|own| Some(own["name"].as_str()?.to_owned()));
            for name in all.filter(|_| new_rows.is_some()).chain(gone) {
                self.edits.extend(gestures::follow_output(self.plan, &Port::new(self.planned.name(), &name), None));
            }
            self.set("columns", kept(picks.columns));
            picks.outputs.into_iter().for_each(|outputs| self.set("outputs", kept(outputs)));
        }
        new_rows.into_iter().for_each(|rows| self.set("rows", Some(rows.into())));
    }
}
