//! How a function or another suggestion is shown.

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align2, FontId, Label, Response, RichText, Sense, Ui, WidgetType, vec2};

use super::code::coloured;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_line};
use crate::expression::Dialect;
use crate::expression::assist::{self, Piece, Suggestion};
use crate::expression::functions::{self, Function};

pub const ENTRY_HEIGHT: f32 = 22.0;

/// One line of a list.
pub fn entry(ui: &mut Ui, suggestion: &Suggestion, chosen: bool, sense: Sense) -> Response {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ENTRY_HEIGHT), sense);
    widgets::highlight(ui, &response, chosen);
    let glyph = match suggestion.piece {
        Piece::Column => icon::COLUMNS,
        Piece::Parameter => icon::SLIDERS_HORIZONTAL,
        Piece::Function => icon::FUNCTION,
        _ => icon::TEXT_AA,
    };
    let room = rect.shrink2(vec2(6.0, 0.0));
    paint_line(ui, room, Align2::LEFT_CENTER, glyph, FontId::proportional(13.0), colors.code(suggestion.piece));
    let name = paint_line(
        ui,
        room.with_min_x(room.left() + 20.0),
        Align2::LEFT_CENTER,
        &suggestion.name,
        FontId::monospace(12.5),
        colors.text,
    );
    let (gap, side) =
        if suggestion.piece == Piece::Function { (1.0, Align2::LEFT_CENTER) } else { (8.0, Align2::RIGHT_CENTER) };
    paint_line(
        ui,
        room.with_min_x(name.right() + gap),
        side,
        &suggestion.aside,
        FontId::proportional(11.5),
        colors.muted,
    );
    named(response, WidgetType::Button, &format!("Insert {}", suggestion.name))
}

/// The call that the cursor is in, with the argument that it is at.
pub fn signature(ui: &mut Ui, text: &str, cursor: usize, dialect: Dialect, lines: usize) {
    let (colors, mut job) = (Colors::of(ui), LayoutJob::default());
    let (plain, strong) = (
        TextFormat::simple(FontId::proportional(11.5), colors.muted),
        TextFormat::simple(theme::bold(11.5), colors.accent),
    );
    let (name, position) = assist::open_call(text, cursor, dialect).unwrap_or_default();
    let namesakes: Vec<&Function> = functions::named(name).collect();
    let possible = namesakes.iter().filter(|function| position < function.arity().1.max(1) || namesakes.len() == 1);
    for (count, function) in possible.enumerate() {
        job.append(
            &format!("{}{}(", if count == 0 { "" } else { "   or   " }, name.to_uppercase()),
            0.0,
            plain.clone(),
        );
        let last = function.arguments().count().saturating_sub(1);
        for (at, argument) in function.arguments().enumerate() {
            let is_current = at == position || argument == "..." && position > last;
            job.append(if at == 0 { "" } else { ", " }, 0.0, plain.clone());
            job.append(argument, 0.0, if is_current { &strong } else { &plain }.clone());
        }
        job.append(")", 0.0, plain.clone());
    }
    match &namesakes[..] {
        [only] => job.append(&format!("   {}", widgets::plain(only.help)), 0.0, plain),
        _ if job.is_empty() => job.append("Start typing a name, or press Ctrl+Space for a list.", 0.0, plain),
        _ => {}
    }
    job.wrap = TextWrapping { max_width: ui.available_width(), max_rows: lines, ..TextWrapping::default() };
    ui.label(ui.painter().layout_job(job));
}

pub fn about(ui: &mut Ui, name: &str, function: &Function) {
    ui.spacing_mut().item_spacing.y = 2.0;
    let others: Vec<&str> = function.names().filter(|other| *other != name).collect();
    ui.label(RichText::new(function.signature(name)).font(theme::bold(12.5)));
    ui.add(Label::new(RichText::new(widgets::plain(function.help)).size(12.0)).wrap());
    for (text, result) in function.examples() {
        let mut job = coloured(text, Dialect::Default, FontId::monospace(11.5), Colors::of(ui), None);
        job.append(
            &format!("  {} {result}", icon::ARROW_RIGHT),
            0.0,
            TextFormat::simple(FontId::proportional(11.5), Colors::of(ui).muted),
        );
        ui.add(Label::new(job).wrap());
    }
    if !others.is_empty() {
        widgets::hint(ui, &format!("Also called {}.", others.join(", ")));
    }
}
