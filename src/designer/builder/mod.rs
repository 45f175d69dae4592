//! The Expression Builder: a field with colours, completion and live results, and a dialog with room for more.

mod code;
mod completion;
mod help;
mod library;
mod tried;

use egui::{Align, Frame, Id, Layout, Modal, RichText, Ui, vec2};

use super::theme::icon;
use super::trials::Trials;
use super::widgets::{self, cell, link_button, primary_button};
use crate::diagnostic::{Diagnostic, Excerpt};
use crate::expression::assist::{self, Names, Piece};
use crate::expression::{self, Dialect};
use crate::nodes::support::trial::Findings;
use crate::values::format::one_line;
use code::Code;

pub struct Builder<'a> {
    pub id: Id,
    /// What a screen reader calls the field.
    pub name: &'a str,
    /// What the dialog calls it.
    pub title: &'a str,
    pub hint: &'a str,
    pub names: Names<'a>,
    pub problems: Vec<&'a Diagnostic>,
    /// It is the expression that was last worked in, which the dock is about.
    pub is_subject: bool,
    pub findings: Option<&'a Findings>,
    pub is_stale: bool,
}

#[derive(Default)]
pub struct Shown {
    pub changed: bool,
    /// The text field that the change was typed in.
    pub typed_in: Option<Id>,
    pub is_worked_in: bool,
}

/// The text of the expression that is being worked in, and its cursor.
#[derive(Clone, Default, PartialEq)]
struct Caret(String, usize);

/// Help and first results for the expression that is being worked in.
/// It has a place of its own, so that no field moves.
pub fn dock(ui: &mut Ui, trials: &Trials, dialect: Dialect) {
    let Caret(text, cursor) = ui.data(|data| data.get_temp(Id::NULL)).unwrap_or_default();
    widgets::area(ui, vec2(ui.available_width(), 33.0), |ui| help::signature(ui, &text, cursor, dialect, 2));
    widgets::area(ui, vec2(ui.available_width(), 106.0), |ui| {
        results(ui, trials.findings(), trials.is_busy(), tried::briefly)
    });
}

fn results(ui: &mut Ui, findings: Option<&Findings>, is_stale: bool, show: fn(&mut Ui, &Findings)) {
    ui.multiply_opacity(if is_stale { 0.55 } else { 1.0 });
    match findings {
        Some(findings) if findings.kind.is_some() => show(ui, findings),
        None if !is_stale => widgets::empty_state(ui, icon::TABLE, "Results are shown once rows reach this node."),
        _ => widgets::empty_state(ui, icon::TABLE, "Results are shown once the expression is complete."),
    }
}

impl Builder<'_> {
    pub fn show(&self, ui: &mut Ui, text: &mut String) -> Shown {
        let (before, dialog) = (text.clone(), self.id.with("dialog"));
        let mut is_open = ui.data_mut(|data| data.remove_temp::<bool>(dialog)).is_some() && self.is_subject;
        let field = self.code(self.id, self.name, 2, text).show(ui, text);
        let mut shown =
            Shown { typed_in: field.typed.then_some(self.id), is_worked_in: field.has_focus, changed: false };
        let caret = Caret(text.clone(), field.cursor);
        if self.is_subject && ui.data(|data| data.get_temp(Id::NULL)) != Some(caret.clone()) {
            ui.data_mut(|data| data.insert_temp(Id::NULL, caret));
            ui.ctx().request_repaint();
        }
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().button_padding = vec2(4.0, 1.0);
            if link_button(ui, icon::FUNCTION, "Builder…", &format!("Build {}", self.name))
                .on_hover_text("All functions and columns, and more results")
                .clicked()
            {
                code::place_cursor(ui.ctx(), dialog, text, field.cursor);
                is_open = true;
            }
            self.offer_fix(ui, self.id, text);
        });
        if is_open {
            let modal = Modal::new(dialog.with("modal"))
                .frame(Frame::popup(ui.style()).inner_margin(14))
                .show(ui.ctx(), |ui| self.dialog(ui, dialog, text, &mut shown));
            if modal.inner || modal.should_close() {
                code::place_cursor(ui.ctx(), self.id, text, text.len());
            } else {
                ui.data_mut(|data| data.insert_temp(dialog, true));
            }
        }
        Shown { changed: *text != before, is_worked_in: shown.is_worked_in || is_open, ..shown }
    }

    /// The problems that were found in this very text.
    fn excerpts(&self, text: &str) -> impl Iterator<Item = (&Diagnostic, &Excerpt)> {
        let pointing = self.problems.iter().filter_map(|problem| Some((*problem, problem.excerpt.as_deref()?)));
        pointing.filter(move |(_, excerpt)| excerpt.text == text)
    }

    fn code<'a>(&'a self, id: Id, name: &'a str, rows: usize, text: &str) -> Code<'a> {
        let mark = self.excerpts(text).next().map(|(problem, excerpt)| (excerpt.span.clone(), problem.severity));
        Code { id, name, hint: self.hint, rows, names: self.names, mark }
    }

    fn offer_fix(&self, ui: &mut Ui, field: Id, text: &mut String) {
        let Some(fix) = self.excerpts(text).find_map(|(_, excerpt)| excerpt.fix.clone()) else { return };
        let replacement = fix.replacement(text);
        let label = match one_line(replacement.trim(), 34) {
            _ if replacement.is_empty() => "Remove it".to_owned(),
            short if fix.span.is_empty() => format!("Add {short}"),
            short => format!("Change to {short}"),
        };
        if link_button(ui, icon::MAGIC_WAND, &label, &label).clicked() {
            *text = fix.applied(text);
            code::place_cursor(ui.ctx(), field, text, fix.span.start + replacement.len());
        }
    }

    /// Returns whether it is done.
    fn dialog(&self, ui: &mut Ui, id: Id, text: &mut String, shown: &mut Shown) -> bool {
        let room = ui.ctx().content_rect().size() - vec2(70.0, 70.0);
        let editor_height = (room.y * 0.2).clamp(74.0, 180.0);
        let (width, lower_height) = (room.x.min(980.0), (room.y - 160.0 - editor_height).clamp(150.0, 400.0));
        ui.set_width(width);
        ui.spacing_mut().item_spacing = vec2(8.0, 6.0);
        ui.horizontal(|ui| {
            ui.heading("Expression Builder");
            ui.weak(self.title);
        });
        let scroll =
            egui::ScrollArea::vertical().id_salt("text").min_scrolled_height(editor_height).max_height(editor_height);
        let field = scroll
            .auto_shrink(false)
            .show(ui, |ui| {
                self.code(id, "The expression", ((editor_height - 14.0) / 15.0) as usize, text).show(ui, text)
            })
            .inner;
        shown.typed_in = shown.typed_in.or(field.typed.then_some(id));
        help::signature(ui, text, field.cursor, self.names.scope.dialect, 1);
        // The room is kept, so that the lists below stay under the pointer.
        widgets::area(ui, vec2(width, 40.0), |ui| {
            ui.horizontal_top(|ui| {
                self.offer_fix(ui, id, text);
                cell(ui, ui.available_width(), |ui| {
                    self.problems.iter().take(1).for_each(|problem| widgets::message(ui, problem))
                });
            });
        });
        ui.horizontal_top(|ui| {
            let chosen = widgets::area(ui, vec2(width * 0.42, lower_height), |ui| {
                library::show(ui, id.with("library"), self.names)
            });
            chosen
                .into_iter()
                .for_each(|suggestion| code::insert(ui.ctx(), id, text, field.selection.clone(), &suggestion));
            ui.add_space(6.0);
            widgets::area(ui, vec2(ui.available_width(), lower_height), |ui| {
                results(ui, self.findings, self.is_stale, tried::in_full);
            });
        });
        ui.separator();
        let buttons = ui.horizontal(|ui| {
            self.offer_tidying(ui, id, text);
            ui.label(RichText::new("Changes apply as you type. Ctrl+Z undoes them.").small().weak());
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| primary_button(ui, "", "Done").clicked()).inner
        });
        buttons.inner
    }

    fn offer_tidying(&self, ui: &mut Ui, field: Id, text: &mut String) {
        let dialect = self.names.scope.dialect;
        let has_comments = assist::pieces(text, dialect).iter().any(|(piece, _)| *piece == Piece::Comment);
        let tidied = expression::parse(text, dialect)
            .ok()
            .filter(|_| !has_comments)
            .map(|syntax| expression::print(&syntax, dialect));
        let button = ui.add_enabled(tidied.is_some(), egui::Button::new("Tidy"));
        let button = button.on_hover_text("Even spacing, capitals for functions, and only the brackets that matter");
        if let Some(tidied) = tidied.filter(|_| button.clicked()) {
            *text = tidied;
            code::place_cursor(ui.ctx(), field, text, text.len());
        }
        button.on_disabled_hover_text("Only a complete expression without comments can be tidied");
    }
}
