//! Which widget has the keys, and where the cursor of a text field is.

use std::ops::Range;

use egui::text::{CCursor, CCursorRange};
use egui::{Id, Key, TextEdit, Ui};

const WISH: &str = "the field that is to get the focus";

/// A dialog keeps the focus from all else for a frame after it has closed.
pub fn can_focus(ui: &Ui) -> bool {
    !ui.is_sizing_pass() && ui.memory(|memory| memory.allows_interaction(ui.layer_id()))
}

/// Gives the focus to the next widget that is drawn, if nothing has it.
pub fn focus_next(ui: &Ui) {
    ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::Next));
}

/// Lets the arrow keys into a menu that the pointer has opened.
pub fn start_menu(ui: &mut Ui) {
    ui.spacing_mut().item_spacing.y = 2.0;
    if ui.memory(|memory| memory.focused().is_none()) && take_key(ui, Key::ArrowDown) {
        focus_next(ui);
    }
}

/// Gives a draft field the focus once it is drawn.
pub fn focus_soon(context: &egui::Context, id: Id) {
    context.data_mut(|data| data.insert_temp(Id::new(WISH), id));
}

/// Gives a text field the focus, with these of its characters selected. It must be drawn in this frame,
/// or a screen reader would be pointed at nothing.
pub fn focus_text(context: &egui::Context, id: Id, selected: Range<usize>) {
    let mut state = TextEdit::load_state(context, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(selected.start), CCursor::new(selected.end))));
    state.store(context, id);
    context.memory_mut(|memory| memory.request_focus(id));
}

/// Whether the key was pressed by itself. No other widget then sees it.
pub fn take_key(ui: &Ui, key: Key) -> bool {
    ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, key))
}

pub fn is_drafting(context: &egui::Context) -> bool {
    context.memory(|memory| memory.focused().is_some_and(|id| memory.data.get_temp::<String>(id).is_some()))
}

/// Whether this field is the one that [`focus_soon`] was called for, and can have the focus now.
pub(super) fn take_wish(ui: &Ui, id: Id) -> bool {
    let is_meant = ui.data(|data| data.get_temp(Id::new(WISH))) == Some(id) && can_focus(ui);
    if is_meant {
        ui.data_mut(|data| data.remove::<Id>(Id::new(WISH)));
    }
    is_meant
}

/// The bytes that a field has selected, and the end of them that its cursor is at.
/// A field that was never entered has it at its end.
pub fn selection(context: &egui::Context, id: Id, text: &str) -> (Range<usize>, usize) {
    let range = TextEdit::load_state(context, id).and_then(|state| state.cursor.char_range());
    let byte = |cursor: CCursor| text.char_indices().nth(cursor.index.into()).map_or(text.len(), |(byte, _)| byte);
    let [cursor, other] = range.map_or([text.len(); 2], |range| [range.primary, range.secondary].map(byte));
    (cursor.min(other)..cursor.max(other), cursor)
}
