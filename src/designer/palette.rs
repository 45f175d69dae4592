//! The kinds of node, to search, click or drag.

use egui::{Align2, FontId, Key, Rect, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::theme::{Colors, icon};
use super::widgets::{self, named, paint_badge, paint_line};
use crate::nodes::{Kind, catalogue};

#[derive(Default)]
pub struct Palette {
    search: String,
    wants_focus: bool,
}

/// The kinds that have every word, those whose title starts with them first.
fn matching(search: &str) -> Vec<&'static Kind> {
    let search = search.trim().to_lowercase();
    let has_all = |kind: &&Kind| {
        let words =
            format!("{} {} {} {}", kind.title, kind.name, kind.aliases.join(" "), kind.search_words).to_lowercase();
        search.split_whitespace().all(|word| words.contains(word))
    };
    let mut kinds: Vec<&Kind> = catalogue().iter().filter(has_all).collect();
    kinds.sort_by_key(|kind| kind.title.to_lowercase().find(&search).unwrap_or(usize::MAX));
    kinds
}

impl Palette {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    /// Returns the kind to add.
    pub fn show(&mut self, ui: &mut Ui) -> Option<&'static Kind> {
        let field =
            widgets::text_field(&mut self.search).hint_text(format!("{}  Search nodes", icon::MAGNIFYING_GLASS));
        let field = named(ui.add(field), WidgetType::TextEdit, "Search nodes");
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        let (kinds, searching) = (matching(&self.search), !self.search.trim().is_empty());
        let left_with = |key| field.lost_focus() && ui.input(|input| input.key_pressed(key));
        let (escaped, mut chosen) =
            (left_with(Key::Escape), kinds.first().copied().filter(|_| searching && left_with(Key::Enter)));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (at, kind) in kinds.iter().enumerate() {
                if !searching && (at == 0 || kinds[at - 1].group != kind.group) {
                    widgets::section(ui, &format!("{:?}", kind.group));
                }
                chosen = chosen.or(entry(ui, kind, searching && at == 0).then_some(*kind));
            }
            if kinds.is_empty() {
                widgets::hint(ui, "No kind of node has that name.");
            }
        });
        if escaped || chosen.is_some() {
            self.search.clear();
        }
        chosen
    }
}

fn entry(ui: &mut Ui, kind: &'static Kind, is_first_match: bool) -> bool {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 32.0), Sense::click_and_drag());
    widgets::highlight(ui, &response, is_first_match);
    paint_badge(ui, Rect::from_min_size(rect.min + vec2(4.0, 4.0), vec2(24.0, 24.0)), colors.badge(Some(kind)));
    paint_line(
        ui,
        rect.with_min_x(rect.left() + 36.0),
        Align2::LEFT_CENTER,
        kind.title,
        FontId::proportional(13.0),
        colors.text,
    );
    response.dnd_set_drag_payload(kind);
    let response = named(response, WidgetType::Button, &format!("Add {}", kind.title)).on_hover_ui(|ui| {
        ui.label(kind.help.replace('`', ""));
        if !kind.aliases.is_empty() {
            widgets::hint(ui, &format!("In SSIS and Informatica: {}", kind.aliases.join(", ")));
        }
    });
    response.clicked()
}
