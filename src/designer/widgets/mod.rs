//! Small widgets that every panel uses.

mod focus;
mod paint;
pub mod parameter;
pub mod rules;
mod search;

use egui::text::LayoutJob;
use egui::{
    Align2, Button, FontId, Frame, Id, Key, Label, Margin, Response, RichText, Sense, Stroke, TextEdit, Ui, WidgetInfo,
    WidgetType, vec2,
};

use super::bidi::visual;
use super::theme::{self, Colors, RADIUS, ROW_HEIGHT, icon};
use crate::diagnostic::Diagnostic;
pub use focus::{can_focus, focus_next, focus_soon, focus_text, is_drafting, selection, start_menu, take_key};
pub use paint::{paint_badge, paint_line, paint_name};
pub use search::{Offer, Search, choose, choose_many, narrowed};

/// Gives a widget the name by which a screen reader knows it.
pub fn named(response: Response, kind: WidgetType, name: &str) -> Response {
    if kind == WidgetType::TextEdit {
        response.ctx.accesskit_node_builder(response.id, |node| node.set_label(name));
    } else {
        response.widget_info(|| WidgetInfo::labeled(kind, response.enabled(), name));
    }
    response
}

pub fn icon_button(ui: &mut Ui, glyph: &str, name: &str) -> Response {
    icon_switch(ui, glyph, name, false)
}

/// An icon that stays lit while it is on.
pub fn icon_switch(ui: &mut Ui, glyph: &str, name: &str, is_on: bool) -> Response {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ROW_HEIGHT - 2.0, ROW_HEIGHT), Sense::click());
    highlight(ui, &response, is_on);
    let color = if is_on { colors.accent } else { colors.muted };
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, FontId::proportional(15.0), color);
    named(response, WidgetType::Button, name).on_hover_text(name)
}

/// One that is no higher than a line of text.
pub fn small_button(ui: &mut Ui, glyph: &str, name: &str) -> Response {
    let button = Button::new(RichText::new(glyph).color(Colors::of(ui).accent)).small().frame_when_inactive(false);
    named(ui.add(button), WidgetType::Button, name).on_hover_text(name)
}

pub fn primary_button(ui: &mut Ui, glyph: &str, name: &str) -> Response {
    let colors = Colors::of(ui);
    let text = RichText::new(format!("{glyph}  {name}").trim()).font(theme::bold(13.0)).color(colors.on_accent);
    let button = Button::new(text).fill(colors.accent).stroke(Stroke::NONE).min_size(vec2(76.0, ROW_HEIGHT));
    named(ui.add(button), WidgetType::Button, name)
}

/// The background of something that can be clicked.
pub fn highlight(ui: &Ui, response: &Response, chosen: bool) {
    let colors = Colors::of(ui);
    if chosen || response.hovered() || response.has_focus() {
        ui.painter().rect_filled(response.rect, RADIUS, if chosen { colors.chosen } else { colors.hover });
    }
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, RADIUS, Stroke::new(1.0, colors.accent), egui::StrokeKind::Inside);
    }
}

pub fn tab(ui: &mut Ui, text: &str, chosen: bool) -> Response {
    let colors = Colors::of(ui);
    let galley = ui.painter().layout_no_wrap(
        text.to_owned(),
        theme::bold(13.0),
        if chosen { colors.text } else { colors.muted },
    );
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + 16.0, ROW_HEIGHT + 2.0), Sense::click());
    highlight(ui, &response, false);
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, colors.text);
    if chosen {
        ui.painter().hline(rect.shrink(4.0).x_range(), rect.bottom() - 1.0, Stroke::new(2.0, colors.accent));
    }
    named(response, WidgetType::Button, text)
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(title.to_uppercase()).font(theme::bold(10.5)).extra_letter_spacing(0.6).weak());
}

/// What stands in backticks is set as code.
pub fn hint(ui: &mut Ui, text: &str) {
    let (mut job, colors) = (LayoutJob::default(), Colors::of(ui));
    for (at, part) in text.split('`').enumerate() {
        let mut format = egui::TextFormat::simple(FontId::proportional(11.5), colors.muted);
        if at % 2 == 1 {
            (format.color, format.background) = (colors.text, colors.hover);
        }
        job.append(part, 0.0, format);
    }
    ui.add(Label::new(job).wrap());
}

/// Help without its backticks, for where code cannot be set apart.
pub fn plain(help: &str) -> String {
    help.replace('`', "")
}

/// Around the fields that belong together.
pub fn box_frame(ui: &Ui) -> Frame {
    Frame::new().fill(Colors::of(ui).stripe).corner_radius(RADIUS).inner_margin(6)
}

/// Around what the designer offers, or applies only for now.
pub fn offer_frame(ui: &Ui) -> Frame {
    Frame::new().fill(Colors::of(ui).chosen.gamma_multiply(0.45)).corner_radius(RADIUS).inner_margin(4)
}

pub fn line_under_tabs(ui: &Ui) {
    let height = ui.cursor().top() - ui.spacing().item_spacing.y;
    ui.painter().hline(ui.max_rect().x_range(), height, ui.visuals().window_stroke);
}

/// An entry of a list that can be clicked as a whole, though it holds other widgets.
pub fn list_row<R>(
    ui: &mut Ui,
    at: usize,
    name: &str,
    chosen: bool,
    add: impl FnOnce(&mut Ui) -> R,
) -> egui::InnerResponse<R> {
    let row = ui.scope_builder(egui::UiBuilder::new().id_salt(at).sense(Sense::click()), |ui| {
        ui.set_width(ui.available_width());
        highlight(ui, &ui.response(), chosen);
        Frame::new().inner_margin(3).show(ui, |ui| ui.horizontal_top(add).inner).inner
    });
    egui::InnerResponse::new(row.inner, named(row.response, WidgetType::Button, name))
}

pub fn message(ui: &mut Ui, problem: &Diagnostic) {
    let (glyph, color) = Colors::of(ui).severity(problem.severity);
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.label(RichText::new(glyph).size(12.5).color(color));
        ui.add(Label::new(RichText::new(visual(&problem.message)).size(12.0).color(color)).wrap().selectable(true));
    });
}

/// What a panel shows while it has nothing else.
pub fn empty_state(ui: &mut Ui, glyph: &str, text: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() / 2.0 - 40.0).max(4.0));
        ui.label(RichText::new(glyph).size(26.0).weak());
        ui.weak(text);
    });
}

pub fn text_field(text: &mut String) -> TextEdit<'_> {
    TextEdit::singleline(text).margin(Margin::symmetric(7, 4)).desired_width(f32::INFINITY)
}

/// A field whose text counts only once it is left, for names that other things point at.
pub fn draft_field(ui: &mut Ui, id: Id, name: &str, current: &str) -> Option<String> {
    hinted_draft_field(ui, id, name, current, "")
}

pub fn hinted_draft_field(ui: &mut Ui, id: Id, name: &str, current: &str, hint: &str) -> Option<String> {
    if focus::take_wish(ui, id) {
        focus_text(ui.ctx(), id, 0..current.chars().count());
    }
    let mut draft = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(|| current.to_owned());
    let response = named(ui.add(text_field(&mut draft).id(id).hint_text(hint)), WidgetType::TextEdit, name);
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, draft));
        return None;
    }
    (draft != current && !ui.input(|input| input.key_pressed(Key::Escape))).then_some(draft)
}

pub fn heading(ui: &mut Ui, text: &str) -> Response {
    ui.label(RichText::new(visual(text)).font(theme::bold(12.5)))
}

/// A field that looks like a drop-down list. Pass its response to [`choose`].
pub fn drop_down(ui: &mut Ui, name: &str, current: Option<&str>, placeholder: &str) -> Response {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::click());
    let stroke = ui.style().interact(&response).bg_stroke;
    ui.painter().rect(rect, RADIUS - 1, colors.field, stroke, egui::StrokeKind::Inside);
    let (text_room, caret) = rect.shrink2(vec2(7.0, 0.0)).split_left_right_at_x(rect.right() - 20.0);
    let color = if current.is_some() { colors.text } else { colors.muted };
    let text = current.unwrap_or(placeholder);
    let is_cut = paint_line(ui, text_room, Align2::LEFT_CENTER, text, FontId::proportional(13.0), color).width()
        > text_room.width() - 12.0;
    let response = if is_cut { response.on_hover_text(visual(text)) } else { response };
    ui.painter().text(
        caret.right_center(),
        Align2::RIGHT_CENTER,
        icon::CARET_DOWN,
        FontId::proportional(12.0),
        colors.muted,
    );
    named(response, WidgetType::ComboBox, name)
}

pub fn link_button(ui: &mut Ui, glyph: &str, text: &str, name: &str) -> Response {
    let text = RichText::new(format!("{glyph} {text}")).color(Colors::of(ui).accent);
    named(ui.add(Button::new(text).frame_when_inactive(false)), WidgetType::Button, name)
}

/// A part of a row with a fixed width.
pub fn cell<R>(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui) -> R) -> R {
    let layout = egui::Layout::top_down(egui::Align::LEFT);
    ui.allocate_ui_with_layout(vec2(width, ui.spacing().interact_size.y), layout, |ui| {
        ui.set_width(width);
        add(ui)
    })
    .inner
}

/// Room of a fixed size, whatever is put in it.
pub fn area<R>(ui: &mut Ui, size: egui::Vec2, add: impl FnOnce(&mut Ui) -> R) -> R {
    let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
    let mut inner =
        ui.new_child(egui::UiBuilder::new().max_rect(rect).layout(egui::Layout::top_down(egui::Align::LEFT)));
    inner.shrink_clip_rect(rect.expand(2.0));
    add(&mut inner)
}

/// A row with a label of a fixed width before its widget.
pub fn labelled<R>(ui: &mut Ui, width: f32, label: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let row = |ui: &mut Ui| {
        cell(ui, width, |ui| {
            ui.add_space(4.0);
            hint(ui, label);
        });
        cell(ui, ui.available_width(), add)
    };
    ui.horizontal_top(row).inner
}
