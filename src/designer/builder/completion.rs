//! The list that opens under a name while it is typed.

use std::ops::Range;

use egui::{
    Align2, Area, Event, EventFilter, Frame, Id, Key, Modifiers, Order, Pos2, Response, ScrollArea, Sense, Ui, vec2,
};

use super::help::{self, ENTRY_HEIGHT};
use crate::designer::widgets;
use crate::expression::assist::{Names, Suggestion};

const LIST_HEIGHT: f32 = 8.0 * ENTRY_HEIGHT;
/// With less below the cursor, the list opens above it.
const ROOM_NEEDED: f32 = LIST_HEIGHT + 80.0;

/// The list, while it is open.
#[derive(Clone, Copy, Default)]
struct Open {
    cursor: usize,
    chosen: usize,
    /// It was opened with Ctrl+Space, and so needs no first letter.
    asked: bool,
    /// What is typed is a whole name already, so Enter starts a new line.
    is_whole: bool,
}

pub struct Completion {
    id: Id,
    open: Option<Open>,
    asked: bool,
    /// The keys that were pressed for the list: up, down, accept, dismiss.
    keys: [bool; 4],
}

impl Completion {
    /// Takes the keys that are meant for the list, before the field sees them.
    pub fn begin(ui: &Ui, field: Id) -> Self {
        let (id, has_focus) = (field.with("completion"), ui.memory(|memory| memory.has_focus(field)));
        let open = ui.data_mut(|data| data.remove_temp::<Open>(id));
        let take = |modifiers, key| has_focus && ui.input_mut(|input| input.consume_key(modifiers, key));
        let any = |keys: &[Key]| open.is_some() && keys.iter().any(|key| take(Modifiers::NONE, *key));
        let accepting = if open.is_some_and(|open| open.is_whole) { &[Key::Tab][..] } else { &[Key::Tab, Key::Enter] };
        let keys = [&[Key::ArrowUp][..], &[Key::ArrowDown], accepting, &[Key::Escape]].map(any);
        Self { id, open, asked: take(Modifiers::CTRL, Key::Space), keys }
    }

    /// While the list is open, Tab and Escape must not move the focus.
    pub fn keys_to_keep(&self) -> EventFilter {
        let is_open = self.open.is_some();
        EventFilter { tab: is_open, escape: is_open, horizontal_arrows: true, vertical_arrows: true }
    }

    /// Draws the list. Returns what was accepted, and the bytes that it replaces. `place` is where a byte is drawn.
    pub fn finish(
        &mut self,
        ui: &Ui,
        field: &Response,
        names: Names,
        text: &str,
        cursor: usize,
        place: impl Fn(usize) -> Pos2,
    ) -> Option<(Range<usize>, Suggestion)> {
        let [up, down, accept, dismiss] = self.keys;
        let typed =
            field.changed() && ui.input(|input| input.events.iter().any(|event| matches!(event, Event::Text(_))));
        let mut open = match self.open {
            _ if dismiss => return None,
            _ if self.asked || typed => Open { cursor, chosen: 0, asked: self.asked, is_whole: false },
            Some(open) if field.changed() => Open { cursor, chosen: 0, ..open },
            open => open.filter(|open| open.cursor == cursor)?,
        };
        let (span, mut suggestions) = names.complete(text, cursor, open.asked);
        if suggestions.first()?.text == text[span.clone()] && suggestions.len() == 1 && !open.asked {
            return None;
        }
        open.chosen = (open.chosen + suggestions.len() + usize::from(down) - usize::from(up)) % suggestions.len();
        open.is_whole =
            open.chosen == 0 && suggestions[0].name.trim_matches('%').eq_ignore_ascii_case(&text[span.clone()]);
        let corner = place(span.start) + vec2(-10.0, 3.0);
        let (pivot, corner) = match ui.ctx().content_rect().bottom() - corner.y < ROOM_NEEDED {
            true => (Align2::LEFT_BOTTOM, corner - vec2(0.0, 21.0)),
            false => (Align2::LEFT_TOP, corner),
        };
        let area = Area::new(self.id).order(Order::Tooltip).pivot(pivot).fixed_pos(corner).fade_in(false);
        let frame = Frame::popup(ui.style()).inner_margin(4);
        let pressed = area
            .show(ui.ctx(), |ui| frame.show(ui, |ui| list(ui, &suggestions, open.chosen, up || down || typed)).inner);
        if let Some(at) = pressed.inner.or(accept.then_some(open.chosen)) {
            return Some((span, suggestions.swap_remove(at)));
        }
        if field.has_focus() {
            ui.data_mut(|data| data.insert_temp(self.id, open));
            // The field takes its keys for the next frame, so it must be drawn once more before any is pressed.
            if self.open.is_none() {
                ui.ctx().request_repaint();
            }
        }
        None
    }
}

/// Returns the entry that was pressed. The press takes the focus from the field, so a whole click would come too late.
fn list(ui: &mut Ui, suggestions: &[Suggestion], chosen: usize, reveal: bool) -> Option<usize> {
    ui.set_width(330.0);
    ui.spacing_mut().item_spacing.y = 0.0;
    let mut pressed = None;
    let height = LIST_HEIGHT.min(suggestions.len() as f32 * ENTRY_HEIGHT);
    let mut scroll = ScrollArea::vertical().min_scrolled_height(height).max_height(height);
    if reveal {
        scroll = scroll.vertical_scroll_offset(((chosen + 1) as f32 * ENTRY_HEIGHT - height).max(0.0));
    }
    scroll.show_rows(ui, ENTRY_HEIGHT, suggestions.len(), |ui, visible| {
        for at in visible {
            let response = help::entry(ui, &suggestions[at], at == chosen, Sense::CLICK);
            pressed = pressed.or((response.is_pointer_button_down_on() || response.clicked()).then_some(at));
        }
    });
    ui.add_space(3.0);
    Frame::new().inner_margin(egui::Margin::symmetric(6, 2)).show(ui, |ui| {
        widgets::hint(ui, suggestions[chosen].function.map_or("Tab takes it.", |function| function.help));
    });
    pressed
}
