//! A template's text, with a way to put a column in.

use egui::text::{CCursor, CCursorRange};
use egui::{Id, TextEdit, Ui, WidgetType};

use super::form::{Form, Place};
use crate::designer::theme::icon;
use crate::designer::widgets::{choose, link_button, named, selection};
use crate::nodes::ColumnsOf;
use crate::templates::reference;

impl Form<'_> {
    /// Returns whether the text changed.
    pub fn template(&mut self, ui: &mut Ui, id: Id, text: &mut String, place: Place) -> bool {
        let field = TextEdit::multiline(text).id(id).code_editor().lock_focus(false).desired_width(f32::INFINITY);
        let response = ui.add(field.desired_rows(if place.optional { 4 } else { 9 }).hint_text(place.hint()).margin(6));
        let is_typed = self.typed(&named(response, WidgetType::TextEdit, place.name));
        if self.columns(ColumnsOf::FirstInput).is_none() || !place.hint().contains("{{") {
            return is_typed;
        }
        let button = link_button(ui, icon::PLUS, "Column", &format!("Put a column into {}", place.name));
        let Some(column) = choose(&button, false, || self.column_offers(ColumnsOf::FirstInput, &[])) else {
            return is_typed;
        };
        let (mut state, tag) = (TextEdit::load_state(ui.ctx(), id).unwrap_or_default(), reference(&column));
        let (_, at) = selection(ui.ctx(), id, text);
        text.insert_str(at, &tag);
        let after = CCursor::new(text[..at + tag.len()].chars().count());
        state.cursor.set_char_range(Some(CCursorRange::one(after)));
        state.store(ui.ctx(), id);
        true
    }
}
