//! A list under a search field, worked by pointer or keys.

use egui::{
    Align2, Event, FontId, Id, Key, Popup, PopupCloseBehavior, Response, ScrollArea, Sense, Ui, WidgetType, vec2,
};

use super::{focus_text, highlight, hint, named, paint_line, plain, take_key, text_field};
use crate::designer::theme::{self, Colors, ROW_HEIGHT};
use crate::nodes::Group;
use crate::values::Field;

pub struct Offer<T = String> {
    pub value: T,
    pub text: String,
    /// Shown at the right, such as a column's type.
    pub aside: String,
    pub help: String,
    /// An icon, in the colour of a group of kinds if it has one.
    pub glyph: Option<(&'static str, Option<Group>)>,
    /// It is listed, but would do nothing now.
    pub is_dim: bool,
}

impl Offer {
    pub fn new(value: impl Into<String>, aside: impl Into<String>) -> Self {
        let value = value.into();
        Self::of(value.clone(), value, aside)
    }

    pub fn column(field: &Field) -> Self {
        Self { glyph: Some((theme::type_icon(field.kind), None)), ..Self::new(&field.name, field.kind.to_string()) }
    }
}

impl<T> Offer<T> {
    pub fn of(value: T, text: impl Into<String>, aside: impl Into<String>) -> Self {
        Self { value, text: text.into(), aside: aside.into(), help: String::new(), glyph: None, is_dim: false }
    }
}

/// The offers that have every word, with those first that are or start with the search.
pub fn narrowed<T>(mut offers: Vec<Offer<T>>, search: &str, is_meant: impl Fn(&T) -> bool) -> Vec<Offer<T>> {
    let wanted = search.to_lowercase();
    let has_all = |text: &str| wanted.split_whitespace().all(|word| text.to_lowercase().contains(word));
    offers.retain(|offer| is_meant(&offer.value) || has_all(&offer.text));
    offers.sort_by_cached_key(|offer| {
        (offer.text != search && !is_meant(&offer.value), !offer.text.to_lowercase().starts_with(&wanted))
    });
    offers
}

#[derive(Clone, Default)]
pub struct Search {
    pub text: String,
    at: usize,
    is_shown: bool,
}

impl Search {
    pub fn of(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// Returns what was chosen. `offers` gets the text that is searched for.
    pub fn show<T>(
        &mut self,
        ui: &mut Ui,
        id: Id,
        prompt: &str,
        offers: impl FnOnce(&str) -> Vec<Offer<T>>,
    ) -> Option<T> {
        // The key that opened the list is not meant for it.
        let [up, down, enter] =
            [Key::ArrowUp, Key::ArrowDown, Key::Enter].map(|key| self.is_shown && take_key(ui, key));
        if !super::can_focus(ui) {
            // No field takes keys yet, and a fast typist's must not be lost.
            let typed = ui.input_mut(|input| {
                input.events.extract_if(.., |event| matches!(event, Event::Text(_))).collect::<Vec<_>>()
            });
            self.text.extend(
                typed.into_iter().filter_map(|event| if let Event::Text(text) = event { Some(text) } else { None }),
            );
        }
        if !self.is_shown || !super::can_focus(ui) || !ui.memory(|memory| memory.has_focus(id)) {
            let end = self.text.chars().count();
            focus_text(ui.ctx(), id, end..end);
        }
        self.is_shown = true;
        let field = ui.add(text_field(&mut self.text).id(id).hint_text(prompt).event_filter(egui::EventFilter {
            horizontal_arrows: true,
            vertical_arrows: true,
            ..Default::default()
        }));
        let (changed, offers) = (named(field, WidgetType::TextEdit, "Search the list").changed(), offers(&self.text));
        let moved = (self.at + usize::from(down)).saturating_sub(usize::from(up));
        self.at = if changed { 0 } else { moved.min(offers.len().saturating_sub(1)) };
        let chosen = list(ui, &offers, self.at, up || down || changed).or(enter.then_some(self.at))?;
        offers.into_iter().nth(chosen).map(|offer| offer.value)
    }
}

/// The searchable list that `opener` opens. With `typed_too`, text that is not on the list can be taken as it is.
pub fn choose(opener: &Response, typed_too: bool, offers: impl FnOnce() -> Vec<Offer>) -> Option<String> {
    popup(opener, |text| with_typed(offers(), text, typed_too))
}

/// As `choose` with typed text, but it also offers all at once that the search finds.
pub fn choose_many(opener: &Response, offers: impl FnOnce() -> Vec<Offer>) -> Vec<String> {
    let chosen = popup(opener, |text| {
        let offers = with_typed(offers(), text, true);
        let found: Vec<String> =
            offers.iter().filter(|offer| offer.glyph.is_some()).map(|offer| offer.value.clone()).collect();
        let all = (found.len() > 1).then(|| Offer::of(found.clone(), format!("All {} of these", found.len()), ""));
        let single = |Offer { value, text, aside, help, glyph, is_dim }| Offer {
            value: vec![value],
            text,
            aside,
            help,
            glyph,
            is_dim,
        };
        offers.into_iter().map(single).chain(all).collect()
    });
    chosen.unwrap_or_default()
}

fn with_typed(offers: Vec<Offer>, text: &str, typed_too: bool) -> Vec<Offer> {
    let mut offers = narrowed(offers, text, |value| value == text && !text.is_empty());
    if typed_too && !text.is_empty() && offers.iter().all(|offer| offer.value != text) {
        offers.push(Offer::new(text, "as typed"));
    }
    offers
}

fn popup<T>(opener: &Response, offers: impl FnOnce(&str) -> Vec<Offer<T>>) -> Option<T> {
    let id = Popup::default_response_id(opener);
    let popup = Popup::from_toggle_button_response(opener).close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    let width = opener.rect.width().max(240.0);
    let chosen = popup.width(width).show(|ui| {
        ui.set_width(width - 14.0);
        let mut search = ui.data(|data| data.get_temp::<Search>(id)).filter(|_| !opener.clicked()).unwrap_or_default();
        let chosen = search.show(ui, id.with("field"), "Type to search", offers);
        ui.data_mut(|data| data.insert_temp(id, search));
        chosen
    });
    chosen?.inner.inspect(|_| {
        Popup::close_id(&opener.ctx, id);
        // Someone who works by keys goes on from where they were.
        if opener.ctx.input(|input| !input.pointer.any_released()) {
            opener.request_focus();
        }
    })
}

fn list<T>(ui: &mut Ui, offers: &[Offer<T>], current: usize, reveal: bool) -> Option<usize> {
    const MOST_HEIGHT: f32 = 11.5 * ROW_HEIGHT;
    if offers.is_empty() {
        hint(ui, "Nothing to choose from.");
    }
    ui.spacing_mut().item_spacing.y = 0.0;
    let height = (offers.len() as f32 * ROW_HEIGHT).min(MOST_HEIGHT);
    let area = ScrollArea::vertical().min_scrolled_height(height).max_height(height);
    let centred = ((current as f32 + 0.5) * ROW_HEIGHT - height / 2.0).max(0.0);
    let area = if reveal || ui.is_sizing_pass() { area.vertical_scroll_offset(centred) } else { area };
    let rows =
        |ui: &mut Ui, shown: std::ops::Range<usize>| shown.filter(|at| row(ui, &offers[*at], *at == current)).last();
    area.show_rows(ui, ROW_HEIGHT, offers.len(), rows).inner
}

fn row<T>(ui: &mut Ui, offer: &Offer<T>, is_current: bool) -> bool {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::CLICK);
    highlight(ui, &response, is_current);
    let mut room = rect.shrink2(vec2(7.0, 0.0));
    if let Some((glyph, group)) = offer.glyph {
        let color = group.map_or(colors.muted, |group| colors.group(group));
        paint_line(ui, room, Align2::LEFT_CENTER, glyph, FontId::proportional(14.0), color);
        room.min.x += 22.0;
    }
    let aside = room.with_min_x(room.center().x - 20.0);
    let aside = paint_line(ui, aside, Align2::RIGHT_CENTER, &offer.aside, FontId::proportional(11.5), colors.muted);
    let room = room.with_max_x(aside.left() - 6.0);
    paint_line(
        ui,
        room,
        Align2::LEFT_CENTER,
        &offer.text,
        FontId::proportional(13.0),
        if offer.is_dim { colors.wire } else { colors.text },
    );
    let response = named(response, WidgetType::Button, &offer.text);
    if offer.help.is_empty() { response } else { response.on_hover_text(plain(&offer.help)) }.clicked()
}
