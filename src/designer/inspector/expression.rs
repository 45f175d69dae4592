//! The field for an expression: it underlines what is wrong, and inserts columns, functions and parameters.

use egui::text::{CCursor, CCursorRange, LayoutJob, TextFormat};
use egui::{Id, Margin, Stroke, TextBuffer, TextEdit, TextStyle, Ui, WidgetType};

use super::form::{Form, Place};
use crate::designer::theme::{Colors, icon};
use crate::designer::widgets::{Offer, choose, link_button, named};
use crate::expression::{functions, spell_column};
use crate::nodes::ColumnsOf;

impl Form<'_> {
    /// Returns whether the text changed.
    pub fn expression(&mut self, ui: &mut Ui, text: &mut String, place: Place, has_columns: bool) -> bool {
        let (id, colors) = (Id::new((self.planned.name(), place.path)), Colors::of(ui));
        let excerpt = self.problems_in(place.path).find_map(|problem| problem.excerpt.as_deref());
        let mut layout = |ui: &Ui, buffer: &dyn TextBuffer, width: f32| {
            let (text, plain) =
                (buffer.as_str(), TextFormat::simple(TextStyle::Monospace.resolve(ui.style()), colors.text));
            let span = excerpt.filter(|excerpt| excerpt.text == text).map_or(0..0, |excerpt| excerpt.span.clone());
            let mut job = LayoutJob::default();
            job.append(&text[..span.start], 0.0, plain.clone());
            job.append(
                &text[span.clone()],
                0.0,
                TextFormat { underline: Stroke::new(1.5, colors.error), color: colors.error, ..plain.clone() },
            );
            job.append(&text[span.end..], 0.0, plain);
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        let field =
            TextEdit::multiline(text).id(id).font(TextStyle::Monospace).desired_rows(2).desired_width(f32::INFINITY);
        let mut shown = field.margin(Margin::same(6)).hint_text("An expression").layouter(&mut layout).show(ui);
        let typed = self.typed(&named(shown.response.response.clone(), WidgetType::TextEdit, place.name));
        let Some(insert) = ui.horizontal(|ui| self.insertion(ui, place, has_columns)).inner else { return typed };
        let length = text.chars().count();
        let at = shown.state.cursor.char_range().map_or(length, |range| usize::from(range.primary.index).min(length));
        text.insert_str(text.char_indices().nth(at).map_or(text.len(), |(byte, _)| byte), &insert);
        // In a call, the cursor goes between the brackets.
        let cursor = at + insert.chars().count() - usize::from(insert.ends_with("()"));
        shown.state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(cursor))));
        shown.state.store(ui.ctx(), id);
        shown.response.response.request_focus();
        true
    }

    fn insertion(&self, ui: &mut Ui, place: Place, has_columns: bool) -> Option<String> {
        ui.spacing_mut().button_padding = egui::vec2(4.0, 1.0);
        let mut menu = |glyph, what: &str, offers: &dyn Fn() -> Vec<Offer>| {
            choose(&link_button(ui, glyph, what, &format!("{what} for {}", place.name)), false, offers)
        };
        let column = has_columns
            .then(|| menu(icon::COLUMNS, "Column", &|| self.column_offers(ColumnsOf::FirstInput, &[])))
            .flatten();
        let call = |function: &functions::Function| Offer {
            value: format!("{}()", function.name()),
            help: format!("{}\n{} is {}", function.help, function.example.0, function.example.1),
            ..Offer::new(function.signature, "")
        };
        let function = menu(icon::FUNCTION, "Function", &|| functions::all().map(call).collect());
        let parameters = &self.plan.package.parameters;
        let offers = || {
            parameters
                .iter()
                .map(|parameter| Offer::new(&parameter.name, parameter.kind.name_and_example().0))
                .collect()
        };
        let parameter = (!parameters.is_empty()).then(|| menu(icon::AT, "Parameter", &offers)).flatten();
        column
            .map(|name| spell_column(&name))
            .or(function)
            .or(parameter.map(|name| format!("@{}", spell_column(&name))))
    }
}
