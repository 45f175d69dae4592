//! What stands above the canvas until it is dealt with, and the notice that lies over it.

use egui::{Align2, Frame, Margin, Panel, Rect, RichText, Ui, vec2};

use super::bidi::visual;
use super::clock::when;
use super::commands::Command;
use super::recovery::Unsaved;
use super::theme::{Colors, icon};
use super::widgets;
use super::workspace::Workspace;

/// Returns the position of the button that was clicked.
fn banner(ui: &mut Ui, text: &str, buttons: &[&str]) -> Option<usize> {
    let colors = Colors::of(ui);
    let frame = Frame::new()
        .fill(colors.panel.blend(colors.warning.gamma_multiply(0.14)))
        .inner_margin(Margin::symmetric(12, 5));
    let row = |ui: &mut Ui| {
        ui.label(RichText::new(icon::WARNING).color(colors.warning));
        ui.label(text);
        (0..buttons.len()).filter(|at| widgets::link_button(ui, "", buttons[*at], buttons[*at]).clicked()).last()
    };
    Panel::top(egui::Id::new(("banner", buttons))).frame(frame).show(ui, |ui| ui.horizontal_wrapped(row).inner).inner
}

pub fn show(ui: &mut Ui, workspace: &mut Workspace, unsaved: &[Unsaved], commands: &mut Vec<Command>) {
    if workspace.untrusted().and_then(|waiting| banner(ui, waiting, &["Trust this package"])).is_some() {
        workspace.trust(true);
    }
    if let Some(missing) = workspace.missing_credential().filter(|_| !workspace.waits_for_trust()) {
        let (need, button) = missing.request();
        banner(ui, &need, &[button]).into_iter().for_each(|_| workspace.asks_for = Some(missing.clone()));
    }
    if let Some(unsaved) =
        unsaved.iter().find(|unsaved| unsaved.package.is_some() && unsaved.package.as_deref() == workspace.path())
    {
        let text = format!("Flumen ended before your changes of {} were saved.", when(unsaved.changed));
        let answer = banner(ui, &text, &["Recover them", "Discard them"]);
        commands.extend(answer.map(|at| [Command::Recover, Command::Discard][at](unsaved.clone())));
    }
    if workspace.lacks_its_project() {
        let answer = banner(ui, "This package runs others, which are not imported yet.", &["Import the project…"]);
        commands.extend(answer.map(|_| Command::ImportProject(workspace.plan.folder.clone())));
    }
    match workspace.on_disk.clone() {
        Some(Ok(_)) => {
            let answer =
                banner(ui, "Another program has changed this package's file.", &["Load its version", "Keep mine"]);
            answer.into_iter().for_each(|at| workspace.settle(at == 0));
        }
        Some(Err(why)) => {
            let text = format!("This package's file has changed, and cannot be opened now. {why}");
            commands.extend(banner(ui, &text, &["Save mine there"]).map(|_| Command::Save));
        }
        None => {}
    }
    let values: Vec<String> = workspace.values().iter().map(|(name, text)| format!("{name} = {text}")).collect();
    if !values.is_empty()
        && banner(ui, &format!("Previews and runs use {}.", values.join(", ")), &["Back to the defaults"]).is_some()
    {
        workspace.set_values(Vec::new());
    }
}

/// It lies over the canvas, so that nothing moves when it comes and goes.
pub fn notice(ui: &Ui, canvas: Rect, workspace: &mut Workspace) {
    let area = egui::Area::new(ui.id().with("notice"))
        .pivot(Align2::CENTER_TOP)
        .fixed_pos(canvas.center_top() + vec2(0.0, 8.0));
    workspace.notice.take_if(|notice| {
        let row = |ui: &mut Ui| {
            let (glyph, color) = Colors::of(ui).severity(notice.severity);
            ui.label(RichText::new(glyph).color(color));
            let text = ui.painter().layout(
                visual(&notice.message).into(),
                egui::FontId::proportional(13.0),
                Colors::of(ui).text,
                (canvas.width() - 130.0).max(120.0),
            );
            ui.label(text);
            let is_idle = ui.memory(|memory| memory.focused().is_none());
            widgets::icon_button(ui, icon::X, "Dismiss").clicked()
                || (is_idle && ui.input(|input| input.key_pressed(egui::Key::Escape)))
        };
        let frame = Frame::popup(ui.style()).inner_margin(Margin::symmetric(10, 3));
        area.fade_in(false).show(ui.ctx(), |ui| frame.show(ui, |ui| ui.horizontal(row).inner).inner).inner
    });
}
