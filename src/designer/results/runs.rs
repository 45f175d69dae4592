//! The runs of the package, those of a scheduler too, each with its counts and messages.

use egui::{Align2, Color32, FontId, Frame, Label, Panel, RichText, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::{messages, padded};
use crate::designer::clock::{duration, when};
use crate::designer::commands::Command;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_line};
use crate::designer::workspace::Workspace;
use crate::engine::{Report, Status};
use crate::values::format::counted;

struct Entry<'a> {
    started: i64,
    origin: &'static str,
    /// It was started in this window.
    is_own: bool,
    report: &'a Report,
}

impl Entry<'_> {
    fn verdict(&self, colors: &Colors) -> (&'static str, String, Color32) {
        let (files, databases) =
            (self.report.files.len() as u64, self.report.databases.iter().filter(|own| own.committed).count() as u64);
        let written = match (files, databases) {
            (_, 0) => counted(files, "file"),
            (0, _) => format!("to {}", counted(databases, "database")),
            _ => format!("to {} and {}", counted(databases, "database"), counted(files, "file")),
        };
        let spilled = self.report.spill_note().map(|note| format!(" {note}")).unwrap_or_default();
        match self.report.status {
            Status::Running if self.is_own => {
                (icon::HOURGLASS_MEDIUM, "The package is running.".to_owned(), colors.text)
            }
            Status::Running => {
                (icon::HOURGLASS_MEDIUM, "It is still running, or it was killed.".to_owned(), colors.warning)
            }
            Status::Succeeded => {
                (icon::CHECK_CIRCLE, format!("The run succeeded and wrote {written}.{spilled}"), colors.success)
            }
            Status::Failed => {
                (icon::WARNING_CIRCLE, format!("The run failed. {}", self.report.aftermath()), colors.error)
            }
            Status::Stopped => {
                (icon::STOP_CIRCLE, format!("The run was stopped. {}", self.report.aftermath()), colors.text)
            }
        }
    }
}

/// `chosen` is when the run to show was started. With none it is the latest.
pub fn show(ui: &mut Ui, workspace: &Workspace, chosen: &mut Option<i64>, commands: &mut Vec<Command>) {
    let own = workspace.run.as_ref();
    // This window's run is in the history too, as the first from a designer that started after it.
    let twin = own
        .and_then(|own| workspace.past_runs.iter().rposition(|past| past.in_designer && past.started >= own.started));
    let past = workspace.past_runs.iter().enumerate().filter(|(at, _)| Some(*at) != twin).map(|(_, past)| Entry {
        started: past.started,
        origin: if past.in_designer { "Designer" } else { "Command line" },
        is_own: false,
        report: &past.report,
    });
    let mut entries: Vec<Entry> = past
        .chain(own.map(|own| Entry { started: own.started, origin: "This window", is_own: true, report: &own.report }))
        .collect();
    entries.sort_by_key(|entry| -entry.started);
    let Some(shown) = entries.iter().find(|entry| Some(entry.started) == *chosen).or(entries.first()) else {
        return widgets::empty_state(
            ui,
            icon::PLAY,
            "Run the package to write its files and count the rows on every wire.\nRuns from a scheduler are listed here too.",
        );
    };
    Panel::left("runs").default_size(210.0).size_range(150.0..=320.0).frame(Frame::new().inner_margin(6)).show(
        ui,
        |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ScrollArea::vertical().auto_shrink(false).show_rows(ui, 40.0, entries.len(), |ui, range| {
                *chosen = entries[range]
                    .iter()
                    .filter(|entry| button(ui, entry, entry.started == shown.started))
                    .last()
                    .map(|entry| entry.started)
                    .or(*chosen);
            });
        },
    );
    padded(ui, |ui| details(ui, workspace, shown, commands));
}

fn button(ui: &mut Ui, entry: &Entry, is_shown: bool) -> bool {
    let (colors, (rect, response)) =
        (Colors::of(ui), ui.allocate_exact_size(vec2(ui.available_width(), 40.0), Sense::click()));
    widgets::highlight(ui, &response, is_shown);
    let ((glyph, _, color), room) = (entry.verdict(colors), rect.shrink2(vec2(6.0, 3.0)));
    paint_line(ui, room, Align2::LEFT_CENTER, glyph, FontId::proportional(16.0), color);
    let (room, about) =
        (room.with_min_x(room.left() + 24.0), format!("{}  ·  {}", entry.origin, duration(entry.report.seconds)));
    paint_line(ui, room, Align2::LEFT_TOP, &when(entry.started), FontId::proportional(12.5), colors.text);
    paint_line(ui, room, Align2::LEFT_BOTTOM, &about, FontId::proportional(11.5), colors.muted);
    named(response, WidgetType::Button, &format!("{:?} run: {}", entry.report.status, entry.origin)).clicked()
}

fn details(ui: &mut Ui, workspace: &Workspace, entry: &Entry, commands: &mut Vec<Command>) {
    let (colors, report) = (Colors::of(ui), entry.report);
    let (_, headline, color) = entry.verdict(colors);
    ui.label(RichText::new(headline).font(theme::bold(13.5)).color(color));
    if entry.is_own && workspace.current_run().is_none() {
        widgets::hint(ui, "The package has changed since.");
    }
    for file in &report.files {
        ui.horizontal_wrapped(|ui| {
            ui.label(format!("{}  {} in", icon::FILE, counted(file.rows, "row")));
            ui.add(
                Label::new(RichText::new(workspace.plan.folder.join(&file.path).to_string_lossy()).weak())
                    .selectable(true),
            );
        });
    }
    let said: Vec<_> = report.messages.iter().map(|message| workspace.plan.own_message(message.clone())).collect();
    messages(ui, &said, commands);
    ui.spacing_mut().item_spacing.y = 0.0;
    for (node, (at, output)) in
        report.nodes.iter().flat_map(|node| node.outputs.iter().enumerate().map(move |output| (node, output)))
    {
        let (id, rect) = ui.allocate_space(vec2(ui.available_width().min(520.0), 21.0));
        if !ui.is_rect_visible(rect) {
            continue;
        }
        let (rows, font) = (counted(output.rows, "row"), FontId::proportional(12.5));
        let response =
            named(ui.interact(rect, id, Sense::CLICK), WidgetType::Button, &format!("{rows} left {}", output.port));
        widgets::highlight(ui, &response, false);
        let (left, time) =
            rect.shrink2(vec2(3.0, 0.0)).split_left_right_at_x(rect.right() - (rect.width() * 0.3).max(56.0));
        let count = paint_line(
            ui,
            left.with_max_x(left.right() - 14.0),
            Align2::RIGHT_CENTER,
            &rows,
            font.clone(),
            colors.text,
        );
        paint_line(
            ui,
            left.with_max_x(count.left() - 6.0),
            Align2::LEFT_CENTER,
            &output.port,
            font.clone(),
            colors.text,
        );
        if at == 0 {
            let share = (node.seconds / report.seconds.max(0.001)).min(1.0) as f32;
            ui.painter().rect_filled(
                time.with_max_x(time.left() + share * (time.width() - 52.0).max(0.0)).shrink2(vec2(0.0, 3.0)),
                2,
                colors.accent.gamma_multiply(0.25),
            );
            paint_line(ui, time, Align2::RIGHT_CENTER, &duration(node.seconds), font, colors.muted);
        }
        commands.extend(response.clicked().then(|| Command::Reveal(node.name.clone())));
    }
}
