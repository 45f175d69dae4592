//! The editor for a script or a query, in the panel and in a dialog with more room.

use egui::text::{LayoutJob, TextFormat};
use egui::{Align, Align2, Frame, Id, Key, Layout, Margin, Modal, RichText, ScrollArea, TextBuffer, TextEdit};
use egui::{TextStyle, Ui, WidgetType, pos2, vec2};

use super::form::{Form, Place};
use super::snippets::{self, spelt};
use super::typing::Typing;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, Offer, choose, link_button, named, primary_button};
use crate::diagnostic::Diagnostic;
use crate::nodes::support::code_text::{Language, line_at};

const SIDE_WIDTH: f32 = 220.0;

struct Code<'a> {
    /// `None` for plain text.
    language: Option<Language>,
    hint: &'a str,
    /// The lines that have a problem.
    marked: Vec<usize>,
}

impl Code<'_> {
    fn coloured(&self, ui: &Ui, text: &str) -> LayoutJob {
        let (colors, font) = (Colors::of(ui), TextStyle::Monospace.resolve(ui.style()));
        let (mut job, mut at) = (LayoutJob::default(), 0);
        for (piece, span) in self.language.into_iter().flat_map(|language| language.pieces(text)) {
            job.append(&text[at..span.start], 0.0, TextFormat::simple(font.clone(), colors.text));
            at = span.end;
            job.append(&text[span], 0.0, TextFormat::simple(font.clone(), colors.code(piece)));
        }
        job.append(&text[at..], 0.0, TextFormat::simple(font, colors.text));
        job
    }

    /// It shows from `rows[0]` to `rows[1]` lines, and scrolls past that. Lines are never wrapped.
    fn show(&self, ui: &mut Ui, id: Id, name: &str, text: &mut String, rows: [usize; 2]) {
        let (colors, font) = (Colors::of(ui), TextStyle::Monospace.resolve(ui.style()));
        let has_focus = ui.memory(|memory| memory.has_focus(id));
        if has_focus {
            take_keys(ui, id, text);
        }
        let (count, line_height) = (line_at(text, text.len()), ui.text_style_height(&TextStyle::Monospace));
        let (gutter, height) = (
            14.0 + 7.5 * count.max(10).to_string().len() as f32,
            count.clamp(rows[0], rows[1]) as f32 * line_height + 14.0,
        );
        let border = egui::Stroke::new(1.0, if has_focus { colors.accent } else { colors.border });
        let scroll = ScrollArea::both().id_salt(id).auto_shrink(false).min_scrolled_height(height).max_height(height);
        Frame::new().fill(colors.field).stroke(border).corner_radius(4).show(ui, |ui| {
            let size = vec2(ui.available_width(), height);
            scroll.show(ui, |ui| {
                let mut layout = |ui: &Ui, buffer: &dyn TextBuffer, _: f32| {
                    ui.painter().layout_job(self.coloured(ui, buffer.as_str()))
                };
                let frame = Frame::new().inner_margin(Margin { left: gutter as i8, ..Margin::same(6) });
                let field = TextEdit::multiline(text)
                    .id(id)
                    .code_editor()
                    .frame(frame)
                    .hint_text(self.hint)
                    .desired_rows(rows[0]);
                let shown =
                    field.desired_width(f32::INFINITY).min_size(size - vec2(1.0, 2.0)).layouter(&mut layout).show(ui);
                named(shown.response.response.clone(), WidgetType::TextEdit, name);
                for (row, line) in shown.galley.rows.iter().zip(1..) {
                    let place = row.rect().translate(shown.galley_pos.to_vec2());
                    if !ui.clip_rect().y_range().intersects(place.y_range()) {
                        continue;
                    }
                    let is_marked = self.marked.contains(&line);
                    if is_marked {
                        let across = egui::Rect::from_x_y_ranges(ui.clip_rect().x_range(), place.y_range());
                        ui.painter().rect_filled(across, 0, colors.error.gamma_multiply(0.12));
                    }
                    let color = if is_marked { colors.error } else { colors.muted };
                    ui.painter().text(
                        pos2(shown.galley_pos.x - 8.0, place.top()),
                        Align2::RIGHT_TOP,
                        line,
                        font.clone(),
                        color,
                    );
                }
            });
        });
    }
}

/// Makes a change at the cursor, and gives the field the focus.
fn edit(ui: &Ui, id: Id, text: &mut String, change: impl FnOnce(&mut Typing)) {
    let mut typing = Typing { selection: widgets::selection(ui.ctx(), id, text).0, text };
    change(&mut typing);
    let [start, end] = [typing.selection.start, typing.selection.end].map(|byte| text[..byte].chars().count());
    widgets::focus_text(ui.ctx(), id, start..end);
    ui.ctx().request_repaint();
}

/// Tab indents by spaces, since Python takes no mix of the two, and Enter keeps the indent.
fn take_keys(ui: &Ui, id: Id, text: &mut String) {
    // Beside other keystrokes of the same frame, it would be taken out of its turn.
    let is_typing = ui
        .input(|input| input.events.iter().any(|event| matches!(event, egui::Event::Text(_) | egui::Event::Paste(_))));
    if is_typing {
        return;
    }
    if ui.input_mut(|input| input.consume_key(egui::Modifiers::SHIFT, Key::Tab)) {
        edit(ui, id, text, |typing| typing.outdent());
    } else if widgets::take_key(ui, Key::Tab) {
        edit(ui, id, text, |typing| typing.indent());
    } else if widgets::take_key(ui, Key::Enter) {
        edit(ui, id, text, |typing| typing.insert("\n"));
    }
}

impl Form<'_> {
    /// The columns of the inputs, and in a query their tables, each as the code spells it.
    fn names_for(&self, language: Language) -> Vec<Offer> {
        let mut offers = Vec::new();
        let wires = self.planned.inputs.iter().flat_map(|input| self.planned.node.names_in(input.name));
        for (wire, written) in self.planned.wires.iter().zip(wires) {
            let other =
                self.planned.settings["names"].as_array().into_iter().flatten().find(|own| own["input"] == written);
            let table = other.and_then(|own| own["name"].as_str()).unwrap_or(written);
            offers.extend(
                (language == Language::Sql)
                    .then(|| Offer { value: snippets::sql_name(table), ..Offer::new(table, "table") }),
            );
            let fields = self.worker.columns(&wire.from).into_iter().flat_map(|schema| schema.fields());
            offers.extend(fields.map(|field| Offer { value: spelt(language, field), ..Offer::column(field) }));
        }
        offers
    }

    /// The buttons that put something in at the cursor.
    fn helpers(&self, ui: &mut Ui, id: Id, language: Language, text: &mut String, place: Place) {
        let names = self.names_for(language);
        let examples = snippets::of(language, place.path, names.first().map_or("input", |first| &first.value));
        for (title, glyph, offers) in [("Column", icon::COLUMNS, names), ("Snippet", icon::LIGHTBULB, examples)] {
            let button =
                (!offers.is_empty()).then(|| link_button(ui, glyph, title, &format!("{title} for {}", place.name)));
            if let Some(chosen) = button.and_then(|button| choose(&button, false, || offers)) {
                edit(ui, id, text, |typing| {
                    if title == "Column" { typing.insert(&chosen) } else { typing.insert_lines(&chosen) }
                });
            }
        }
    }

    /// Returns whether it is done.
    fn code_dialog(&self, ui: &mut Ui, id: Id, code: &Code, text: &mut String, place: Place) -> bool {
        let room = ui.ctx().content_rect().size() - vec2(70.0, 220.0);
        let (width, line_height) = (room.x.min(1200.0), ui.text_style_height(&TextStyle::Monospace));
        let rows = ((room.y / line_height) as usize).clamp(6, 48);
        ui.set_width(width);
        // A field cannot take the focus while its dialog is opening.
        if widgets::can_focus(ui)
            && ui.is_enabled()
            && ui.data_mut(|data| data.remove_temp::<bool>(id.with("wants focus"))).is_some()
        {
            edit(ui, id, text, |_| {});
        }
        ui.horizontal(|ui| {
            ui.heading(place.name);
            ui.weak(self.planned.name());
        });
        ui.horizontal_top(|ui| {
            let names = code.language.map(|language| self.names_for(language)).unwrap_or_default();
            let side = if names.is_empty() { 0.0 } else { SIDE_WIDTH };
            widgets::cell(ui, width - side - 8.0, |ui| code.show(ui, id, "The code", text, [rows, rows]));
            widgets::area(ui, vec2(side, rows as f32 * line_height), |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    for Offer { value, text: name, aside, glyph, .. } in names {
                        let glyph = glyph.map_or(icon::TABLE, |own| own.0);
                        let label = RichText::new(format!("{glyph} {name}"));
                        let label = if aside == "table" { label.font(theme::bold(12.5)) } else { label };
                        let button =
                            ui.add(egui::Button::new(label).frame_when_inactive(false).truncate()).on_hover_text(aside);
                        if named(button, WidgetType::Button, &format!("Insert {name}")).clicked() {
                            edit(ui, id, text, |typing| typing.insert(&value));
                        }
                    }
                });
            });
        });
        // The room is kept, so that nothing moves while a mistake comes and goes.
        widgets::area(ui, vec2(width, 40.0), |ui| {
            self.problems_in(place.path).take(1).for_each(|problem| widgets::message(ui, problem))
        });
        ui.separator();
        let buttons = ui.horizontal(|ui| {
            code.language
                .into_iter()
                .for_each(|language| self.helpers(ui, id, language, text, Place { name: "the code", ..place }));
            ui.label(RichText::new("Changes apply as you type. Ctrl+Z undoes them.").small().weak());
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| primary_button(ui, "", "Done").clicked()).inner
        });
        buttons.inner
    }

    /// Returns whether the text changed.
    pub(super) fn code(&mut self, ui: &mut Ui, id: Id, text: &mut String, place: Place) -> bool {
        let (before, dialog, language) = (text.clone(), id.with("dialog"), Language::of_kind(&self.planned.node.kind));
        let line = |problem: &Diagnostic| problem.excerpt.as_ref().map(|own| line_at(&own.text, own.span.start));
        let marked = self.problems_in(place.path).filter_map(line).collect();
        let code =
            Code { language, hint: language.map_or("", |language| snippets::hint(language, place.path)), marked };
        let least =
            [("query", 10), ("row", 6)].into_iter().find(|(path, _)| *path == place.path).map_or(2, |own| own.1);
        code.show(ui, id, place.name, text, [least, 24]);
        let mut is_open = ui.data_mut(|data| data.remove_temp::<bool>(dialog.with("open"))).is_some();
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().button_padding = vec2(4.0, 1.0);
            language.into_iter().for_each(|language| self.helpers(ui, id, language, text, place));
            if link_button(ui, icon::ARROWS_OUT_SIMPLE, "Enlarge…", &format!("Enlarge {}", place.name)).clicked() {
                is_open = true;
                ui.data_mut(|data| data.insert_temp(dialog.with("wants focus"), true));
            }
        });
        if is_open {
            let modal = Modal::new(dialog.with("modal")).frame(Frame::popup(ui.style()).inner_margin(14));
            let modal = modal.show(ui.ctx(), |ui| self.code_dialog(ui, dialog, &code, text, place));
            if !modal.inner && !modal.should_close() {
                ui.data_mut(|data| data.insert_temp(dialog.with("open"), true));
            }
        }
        // Its keystrokes share an undo step.
        self.typed_in = self.typed_in.or((*text != before).then_some(if is_open { dialog } else { id }));
        *text != before
    }
}
