//! The text field for an expression: its colours, its underline and its cursor.

use std::ops::Range;

use egui::text::{CCursor, CCursorRange, LayoutJob, TextFormat};
use egui::text_edit::TextEditState;
use egui::{Color32, FontId, Id, Margin, Stroke, TextBuffer, TextEdit, TextStyle, Ui, WidgetType};

use super::completion::Completion;
use crate::designer::theme::Colors;
use crate::designer::widgets::{can_focus, named, selection};
use crate::diagnostic::Severity;
use crate::expression::Dialect;
use crate::expression::assist::{self, Names, Suggestion};

pub struct Code<'a> {
    pub id: Id,
    pub name: &'a str,
    pub hint: &'a str,
    pub rows: usize,
    pub names: Names<'a>,
    /// The bytes to underline.
    pub mark: Option<(Range<usize>, Severity)>,
}

/// Positions are in bytes.
pub struct Field {
    pub typed: bool,
    pub has_focus: bool,
    pub cursor: usize,
    pub selection: Range<usize>,
}

impl Code<'_> {
    pub fn show(self, ui: &mut Ui, text: &mut String) -> Field {
        let (before, dialect, colors) = (text.clone(), self.names.scope.dialect, Colors::of(ui));
        take_focus_if_wanted(ui, self.id);
        let mut completion = Completion::begin(ui, self.id);
        let mut layout = |ui: &Ui, buffer: &dyn TextBuffer, width: f32| {
            let mark = self.mark.clone().filter(|_| buffer.as_str() == before);
            let mark = mark.map(|(span, severity)| (visible(span, &before), colors.severity(severity).1));
            let mut job = coloured(buffer.as_str(), dialect, TextStyle::Monospace.resolve(ui.style()), colors, mark);
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        let field = TextEdit::multiline(text).id(self.id).font(TextStyle::Monospace).desired_rows(self.rows);
        let field = field.desired_width(f32::INFINITY).margin(Margin::same(6)).hint_text(self.hint);
        let shown = field.event_filter(completion.keys_to_keep()).layouter(&mut layout).show(ui);
        let response = named(shown.response.response.clone(), WidgetType::TextEdit, self.name);
        let mut cursor = selection(ui.ctx(), self.id, text).1;
        if text.len() == before.len() + 1 {
            let completed_at = ui.data_mut(|data| data.remove_temp::<usize>(self.id));
            if is_doubled(text, cursor, completed_at) {
                cursor -= usize::from(!text[cursor - 1..].starts_with("))"));
                text.remove(cursor);
                place_cursor(ui.ctx(), self.id, text, cursor);
            }
        }
        let place = |byte: usize| {
            let at = shown.galley.pos_from_cursor(CCursor::new(text[..byte].chars().count()));
            shown.galley_pos + at.left_bottom().to_vec2()
        };
        if let Some((span, chosen)) = completion.finish(ui, &response, self.names, text, cursor, place) {
            ui.data_mut(|data| data.insert_temp(self.id, span.start + chosen.text.len()));
            insert_over(ui.ctx(), self.id, text, span, &chosen.text, chosen.inside());
        }
        let (selection, cursor) = selection(ui.ctx(), self.id, text);
        Field { typed: *text != before, has_focus: response.has_focus(), cursor, selection }
    }
}

/// A completion comes with its closing mark. Whether the character before the cursor repeats that, out of habit.
fn is_doubled(text: &str, cursor: usize, completed_at: Option<usize>) -> bool {
    let is_fresh = completed_at.map(|at| at + 1) == Some(cursor);
    match text.as_bytes()[..cursor] {
        [.., b']', b']'] | [.., b'%', b'%'] => is_fresh,
        [.., b')'] => {
            (is_fresh || text[cursor..].starts_with(')')) && text.matches(')').count() > text.matches('(').count()
        }
        _ => false,
    }
}

/// A mark between two characters, or on white space, takes in the character before it.
fn visible(span: Range<usize>, text: &str) -> Range<usize> {
    match text[..span.start].trim_end() {
        before if text[span.clone()].trim().is_empty() => {
            before.floor_char_boundary(before.len().saturating_sub(1))..before.len()
        }
        _ => span,
    }
}

pub fn coloured(
    text: &str,
    dialect: Dialect,
    font: FontId,
    colors: &Colors,
    mark: Option<(Range<usize>, Color32)>,
) -> LayoutJob {
    let pieces = assist::pieces(text, dialect);
    let spans = pieces.iter().map(|(_, span)| span).chain(mark.as_ref().map(|(span, _)| span));
    let mut borders: Vec<usize> = spans.flat_map(|span| [span.start, span.end]).chain([0, text.len()]).collect();
    borders.sort_unstable();
    borders.dedup();
    let mut job = LayoutJob::default();
    // Even empty text needs a font, for the height of its cursor.
    job.append("", 0.0, TextFormat::simple(font.clone(), colors.text));
    for pair in borders.windows(2) {
        let piece = pieces.get(pieces.partition_point(|(_, span)| span.end <= pair[0]));
        let mut format = TextFormat::simple(font.clone(), piece.map_or(colors.text, |(piece, _)| colors.code(*piece)));
        if let Some((_, color)) = mark.as_ref().filter(|(span, _)| span.contains(&pair[0])) {
            (format.underline, format.background) = (Stroke::new(1.5, *color), color.gamma_multiply(0.12));
        }
        job.append(&text[pair[0]..pair[1]], 0.0, format);
    }
    job
}

/// Also gives the field the focus.
pub fn place_cursor(context: &egui::Context, id: Id, text: &str, byte: usize) {
    let mut state = TextEditState::load(context, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(text[..byte].chars().count()))));
    state.store(context, id);
    context.data_mut(|data| data.insert_temp(id, WantsFocus));
    context.request_repaint();
}

/// A field cannot take the focus while a dialog is opening or closing, so the wish waits for it.
#[derive(Clone, Copy, Default)]
struct WantsFocus;

fn take_focus_if_wanted(ui: &Ui, id: Id) {
    if ui.is_enabled() && can_focus(ui) && ui.data_mut(|data| data.remove_temp::<WantsFocus>(id)).is_some() {
        ui.memory_mut(|memory| memory.request_focus(id));
    }
}

/// Puts a suggestion in place of the selection. A call takes the selection as its first argument.
pub fn insert(context: &egui::Context, id: Id, text: &mut String, selection: Range<usize>, suggestion: &Suggestion) {
    let (opening, closing) = suggestion.text.split_at(suggestion.text.len() - suggestion.inside());
    let kept = if closing.is_empty() { "" } else { &text[selection.clone()] };
    let is_in_a_word = text[..selection.start].ends_with(|last: char| last.is_alphanumeric() || "_])".contains(last));
    let new = [if is_in_a_word { " " } else { "" }, opening, kept, closing].concat();
    insert_over(context, id, text, selection, &new, closing.len());
}

/// The cursor goes `inside` bytes before the end of the new text.
fn insert_over(context: &egui::Context, id: Id, text: &mut String, span: Range<usize>, new: &str, inside: usize) {
    let (new, inside) = match new.strip_suffix("()").filter(|_| text[span.end..].starts_with('(')) {
        Some(name) => (name, 0),
        None => (new, inside),
    };
    text.replace_range(span.clone(), new);
    place_cursor(context, id, text, span.start + new.len() - inside);
}
