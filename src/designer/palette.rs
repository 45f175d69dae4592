//! The kinds of node, to search, click or drag.

use egui::{Align2, FontId, Key, Rect, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::theme::{Colors, icon};
use super::widgets::{self, named, paint_badge, paint_line};
use crate::nodes::{Kind, Preset, UNCONVERTED, catalogue};

#[derive(Default)]
pub struct Palette {
    search: String,
}

/// A kind, perhaps with the settings that make it one of a vendor's transformations.
#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: &'static Kind,
    pub preset: Option<&'static Preset>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.title() == other.title()
    }
}

impl Entry {
    pub fn title(self) -> &'static str {
        self.preset.map_or(self.kind.title, |preset| preset.title)
    }

    pub fn settings(self) -> serde_json::Value {
        self.preset.and_then(|preset| crate::package::parse_value(preset.settings)).unwrap_or(serde_json::json!({}))
    }
}

/// The entries that have every word. Those whose title, and then whose vendor name, starts with them come first.
/// Among the other words of a kind, the earlier ones count more.
pub fn matching(search: &str) -> Vec<Entry> {
    let search = search.trim().to_lowercase();
    let has_all = |entry: &Entry| {
        let Entry { kind, preset } = entry;
        let words = format!("{} {} {} {}", kind.title, kind.name, kind.aliases.join(" "), kind.search_words);
        let words = preset.map_or(words, |preset| preset.title.to_owned()).to_lowercase();
        search.split_whitespace().all(|word| words.contains(word))
    };
    let presets =
        Preset::all().filter(|_| !search.is_empty()).map(|(preset, kind)| Entry { kind, preset: Some(preset) });
    let mut entries: Vec<Entry> = catalogue()
        .iter()
        .filter(|kind| kind.name != UNCONVERTED)
        .map(|kind| Entry { kind, preset: None })
        .chain(presets)
        .filter(has_all)
        .collect();
    let place = |name: &str| {
        name.to_lowercase().find(&search).map_or((true, usize::MAX), |at| (name.len() != search.len(), at))
    };
    let rank = |entry: &Entry| {
        let by_alias = entry.kind.aliases.iter().filter(|_| entry.preset.is_none()).map(|alias| (place(alias), true));
        (
            by_alias
                .chain([(place(entry.title()), false)])
                .min()
                .filter(|((_, at), _)| *at < usize::MAX)
                .unwrap_or(((true, usize::MAX), true)),
            place(entry.kind.search_words),
        )
    };
    entries.sort_by_key(|entry| (!search.is_empty()).then(|| rank(entry)));
    entries
}

impl Palette {
    /// Returns the kind to add.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Entry> {
        let field =
            widgets::text_field(&mut self.search).hint_text(format!("{}  Search nodes", icon::MAGNIFYING_GLASS));
        let field = named(ui.add(field), WidgetType::TextEdit, "Search nodes");
        let (entries, searching) = (matching(&self.search), !self.search.trim().is_empty());
        let left_with = |key| field.lost_focus() && ui.input(|input| input.key_pressed(key));
        let (escaped, mut chosen) =
            (left_with(Key::Escape), entries.first().copied().filter(|_| searching && left_with(Key::Enter)));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            for (at, entry) in entries.iter().enumerate() {
                if !searching && (at == 0 || entries[at - 1].kind.group != entry.kind.group) {
                    widgets::section(ui, &format!("{:?}", entry.kind.group));
                }
                chosen = chosen.or(button(ui, *entry, searching && at == 0).then_some(*entry));
            }
            if entries.is_empty() {
                widgets::hint(ui, "No kind of node has that name.");
            }
        });
        if escaped || chosen.is_some() {
            self.search.clear();
        }
        chosen
    }
}

fn button(ui: &mut Ui, entry: Entry, is_first_match: bool) -> bool {
    let (colors, kind) = (Colors::of(ui), entry.kind);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 28.0), Sense::CLICK | Sense::DRAG);
    widgets::highlight(ui, &response, is_first_match);
    paint_badge(ui, Rect::from_min_size(rect.min + vec2(4.0, 3.0), vec2(22.0, 22.0)), colors.badge(Some(kind)));
    paint_line(
        ui,
        rect.with_min_x(rect.left() + 33.0),
        Align2::LEFT_CENTER,
        entry.title(),
        FontId::proportional(13.0),
        colors.text,
    );
    response.dnd_set_drag_payload(entry);
    let response = named(response, WidgetType::Button, &format!("Add {}", entry.title())).on_hover_ui(|ui| {
        ui.label(widgets::plain(&kind.help));
        if !kind.aliases.is_empty() {
            widgets::hint(ui, &format!("In SSIS and Informatica: {}", kind.aliases.join(", ")));
        }
    });
    response.clicked()
}
