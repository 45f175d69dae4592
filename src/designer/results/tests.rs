//! The package's tests, and how the rows of one differ from those that it expects.

use egui::{
    Align, Align2, CollapsingHeader, Color32, FontId, Frame, Layout, Panel, RichText, ScrollArea, Sense, Ui,
    WidgetType, vec2,
};

use super::listing::{self, Line};
use super::{messages, padded};
use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::testing::Held;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, link_button, named, paint_line};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::engine::testing::{Diff, Finding, Mismatch, Row, RowDiff, Verdict};
use crate::package::Test;
use crate::values::format::counted;

const MOST_DIFFERENCES: usize = 50;
const LINE: f32 = 28.0;

/// The name of the tab.
pub fn title(workspace: &Workspace) -> String {
    let (tests, testing) = (&workspace.document().whole().tests, &workspace.testing);
    let failed = tests.keys().filter(|name| testing.verdict(name).is_some_and(|own| !own.has_passed())).count();
    match tests.len() {
        0 => "Tests".to_owned(),
        all if tests.keys().any(|name| testing.verdict(name).is_none()) => format!("Tests ({all})"),
        all if failed == 0 => format!("Tests ({all} passed)"),
        all => format!("Tests ({failed} of {all} failed)"),
    }
}

pub fn tools(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let label = Command::RunTests.label();
        if Command::RunTests.is_possible(Some(workspace)) && link_button(ui, icon::PLAY, label, label).clicked() {
            commands.push(Command::RunTests);
        }
    });
}

/// `chosen` is the test to show. With none it is the first that fails.
pub fn show(ui: &mut Ui, workspace: &Workspace, chosen: &mut Option<String>, commands: &mut Vec<Command>) {
    let (tests, testing) = (&workspace.document().whole().tests, &workspace.testing);
    let failing = || tests.values().find(|test| testing.verdict(&test.name).is_some_and(|own| !own.has_passed()));
    let Some(shown) = chosen.as_ref().and_then(|name| tests.get(name)).or_else(failing).or(tests.values().next())
    else {
        let advice = format!(
            "A test says which rows a node gives for a few rows of each source.\nSelect a node whose rows are right, and choose Test > {}.",
            Command::KeepTest.label()
        );
        return widgets::empty_state(ui, icon::SEAL_CHECK, &advice);
    };
    ui.multiply_opacity(if testing.is_current(workspace.document()) { 1.0 } else { 0.55 });
    let panel = Panel::left("tests").default_size(210.0).size_range(150.0..=320.0).frame(Frame::new().inner_margin(6));
    panel.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, LINE, tests.len(), |ui, range| {
            for name in tests.keys().take(range.end).skip(range.start) {
                if button(ui, name, testing.verdict(name), *name == shown.name) {
                    *chosen = Some(name.clone());
                }
            }
        });
    });
    ui.push_id(&shown.name, |ui| padded(ui, |ui| details(ui, workspace, shown, commands)));
}

fn state(verdict: Option<&Verdict>, colors: &Colors) -> (&'static str, &'static str, Color32) {
    match verdict {
        None => (icon::HOURGLASS_MEDIUM, "running", colors.muted),
        Some(verdict) if verdict.has_passed() => (icon::CHECK_CIRCLE, "passed", colors.success),
        Some(verdict) if verdict.problems.is_empty() => (icon::X_CIRCLE, "failed", colors.error),
        Some(_) => (icon::WARNING_CIRCLE, "cannot run", colors.error),
    }
}

fn button(ui: &mut Ui, name: &str, verdict: Option<&Verdict>, is_shown: bool) -> bool {
    let (colors, (rect, response)) =
        (Colors::of(ui), ui.allocate_exact_size(vec2(ui.available_width(), LINE), Sense::click()));
    widgets::highlight(ui, &response, is_shown);
    let ((glyph, words, color), room) = (state(verdict, colors), rect.shrink2(vec2(6.0, 0.0)));
    paint_line(ui, room, Align2::LEFT_CENTER, glyph, FontId::proportional(16.0), color);
    paint_line(
        ui,
        room.with_min_x(room.left() + 24.0),
        Align2::LEFT_CENTER,
        name,
        FontId::proportional(13.0),
        colors.text,
    );
    named(response, WidgetType::Button, &format!("Test {name}: {words}")).clicked()
}

fn details(ui: &mut Ui, workspace: &Workspace, test: &Test, commands: &mut Vec<Command>) {
    let (name, verdict) = (&test.name, workspace.testing.verdict(&test.name));
    ui.horizontal_wrapped(|ui| {
        let typed =
            widgets::cell(ui, 220.0, |ui| widgets::draft_field(ui, ui.id().with("name"), "Name of the test", name));
        commands.extend(typed.map(|new| Command::RenameTest(name.clone(), Some(new.trim().to_owned()))));
        let update = Command::UpdateTest(name.clone());
        if update.is_possible(Some(workspace)) {
            let button = link_button(ui, icon::ARROWS_CLOCKWISE, "Expect the rows that came", "Update the test");
            let button = button.on_hover_text("Updates the test, if the change is one that you meant.");
            commands.extend(button.clicked().then_some(update));
        }
        let delete = link_button(ui, icon::TRASH, "Delete", "Delete the test");
        commands.extend(delete.clicked().then(|| Command::RenameTest(name.clone(), None)));
    });
    test.description.iter().for_each(|text| _ = ui.label(visual(text)));
    let Some(verdict) = verdict else { return };
    verdict.problems.iter().for_each(|problem| widgets::message(ui, problem));
    for (at, finding) in verdict.findings.iter().enumerate() {
        ui.push_id(at, |ui| self::finding(ui, workspace, finding, commands));
    }
    workspace.testing.tables(name).iter().for_each(|held| _ = ui.push_id(&held.title, |ui| table(ui, held)));
}

fn table(ui: &mut Ui, Held { title, columns, rows, height }: &Held) {
    let header = format!("{title}: {}", counted(*height as u64, "row"));
    CollapsingHeader::new(visual(&header)).id_salt(title).show_unindented(ui, |ui| {
        let line = |(cells, number)| Line { label: format!("Row {number}"), cells, tint: None, marked: &[] };
        listing::show(ui, columns, &rows.iter().map(Vec::as_slice).zip(1..).map(line).collect::<Vec<_>>());
        if *height > rows.len() {
            ui.weak(format!("And {}.", counted((height - rows.len()) as u64, "more row")));
        }
    });
}

fn finding(ui: &mut Ui, workspace: &Workspace, Finding { port, mismatch, .. }: &Finding, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    let (glyph, color, summary) = match mismatch {
        None => (icon::CHECK_CIRCLE, colors.success, "As expected.".to_owned()),
        Some(mismatch) => (icon::X_CIRCLE, colors.error, mismatch.summary()),
    };
    let row = widgets::list_row(ui, 0, &format!("At {port}: {summary}"), false, |ui| {
        ui.label(RichText::new(glyph).color(color));
        ui.label(RichText::new(visual(&port.to_string())).font(theme::bold(13.0)));
        ui.add(egui::Label::new(visual(&summary)).wrap());
    });
    commands.extend(row.response.clicked().then(|| Command::Point(port.node.clone())));
    match mismatch {
        Some(Mismatch::Rows(diff)) => differences(ui, diff),
        Some(Mismatch::Failed(errors) | Mismatch::OtherFailure { errors, .. }) => {
            let own: Vec<Diagnostic> = errors.iter().map(|error| workspace.plan.own_message(error.clone())).collect();
            ui.indent("errors", |ui| messages(ui, &own, commands));
        }
        _ => {}
    }
}

fn differences(ui: &mut Ui, diff: &Diff) {
    fn line<'a>(word: &str, row: &'a Row, tint: Color32, marked: &'a [usize]) -> Line<'a> {
        Line { label: format!("{word} {}", row.number), cells: &row.cells, tint: Some(tint), marked }
    }
    let (wanted, found, mut lines) = (Colors::of(ui).success, Colors::of(ui).error, Vec::new());
    for difference in diff.rows.iter().take(MOST_DIFFERENCES) {
        match difference {
            RowDiff::Missing(row) => lines.push(line("Missing row", row, wanted, &[])),
            RowDiff::Unexpected(row) => lines.push(line("Unexpected row", row, found, &[])),
            RowDiff::Changed { expected, actual, columns } => lines
                .extend([line("Expected row", expected, wanted, columns), line("Actual row", actual, found, columns)]),
        }
    }
    listing::show(ui, &diff.columns, &lines);
    if diff.rows.len() > MOST_DIFFERENCES {
        ui.weak(format!("And {}.", counted((diff.rows.len() - MOST_DIFFERENCES) as u64, "more difference")));
    }
}
