//! The panels around an open package, and the commands that act on it.

use egui::{CentralPanel, Frame, Margin, Panel, RichText, Ui};

use super::app::Host;
use super::canvas::Canvas;
use super::commands::Command;
use super::inspector::Inspector;
use super::palette::Palette;
use super::results::{Results, Tab};
use super::theme::{Colors, icon};
use super::workspace::{Selection, Workspace};
use super::{gestures, menu, widgets};

/// An open package, and the panels that show it.
pub struct Editor {
    pub workspace: Workspace,
    canvas: Canvas,
    palette: Palette,
    inspector: Inspector,
    results: Results,
    /// Delete and Backspace are then meant for a setting, not for the node.
    working_in_inspector: bool,
}

impl Editor {
    pub fn new(workspace: Workspace) -> Self {
        let (canvas, palette, inspector, results) = Default::default();
        Self { workspace, canvas, palette, inspector, results, working_in_inspector: false }
    }

    pub fn keep_up(&mut self, context: &egui::Context) {
        if context.input(|input| input.events.contains(&egui::Event::WindowFocused(true)))
            && !self.workspace.worker.is_busy()
        {
            self.workspace.refresh();
        }
        if self.workspace.keep_up(context) {
            self.results.tab = Tab::Run;
        }
    }

    pub fn perform(&mut self, command: &Command, host: &Host, context: &egui::Context) {
        let workspace = &mut self.workspace;
        let plan = workspace.plan.clone();
        self.working_in_inspector &= *command != Command::SelectAll;
        match command {
            Command::Undo | Command::Redo => workspace.travel(*command == Command::Undo),
            Command::Delete if !self.working_in_inspector => {
                let wire = workspace
                    .selection
                    .wire
                    .as_ref()
                    .and_then(|(wire, to)| gestures::disconnect(&plan.nodes[to], wire));
                workspace.apply(
                    &wire.map_or_else(|| gestures::remove_nodes(&plan, &workspace.selection.nodes), |edit| vec![edit]),
                );
            }
            Command::SelectAll => {
                workspace.selection = Selection { nodes: plan.nodes.keys().cloned().collect(), ..Selection::default() }
            }
            Command::FindKind => self.palette.focus(),
            Command::Fit => self.canvas.fit(),
            Command::Run if menu::is_possible(command, Some(workspace)) => workspace.start_run(&host.program, context),
            Command::Stop => workspace.run.iter_mut().for_each(|run| run.stop()),
            _ => {}
        }
    }

    pub fn show(&mut self, ui: &mut Ui, host: &Host, locked: bool, commands: &mut Vec<Command>) {
        let Self { workspace, canvas, palette, inspector, results, working_in_inspector } = self;
        let (colors, problems) = (Colors::of(ui), workspace.problems());
        let (before, panel) = (workspace.selection.clone(), Frame::new().fill(colors.panel));
        // In a small window the panels give way to the canvas.
        let share = |part: f32, least: f32| least..=(ui.ctx().content_rect().width() * part).max(least);
        let (palette_widths, inspector_widths) = (share(0.17, 160.0), share(0.36, 320.0));
        let side = Panel::left("palette").default_size(200.0).size_range(palette_widths).frame(panel.inner_margin(10));
        if let Some(kind) = side.show(ui, |ui| palette.show(ui)).inner {
            canvas.add(workspace, kind, None);
        }
        let side = Panel::right("inspector").default_size(380.0).size_range(inspector_widths).frame(panel);
        let inspector_area = side.show(ui, |ui| inspector.show(ui, workspace, &problems, &host.picker)).response.rect;
        if let Some(press) = ui.input(|input| input.pointer.interact_pos().filter(|_| input.pointer.any_pressed())) {
            *working_in_inspector = inspector_area.contains(press);
        }
        let most = (ui.available_height() - 260.0).max(130.0);
        let bottom = Panel::bottom("results").resizable(true).default_size(330.0).size_range(130.0..=most).frame(panel);
        let problem_node = bottom.show(ui, |ui| results.show(ui, workspace, &problems)).inner;
        banners(ui, workspace);
        let centre = CentralPanel::no_frame().frame(Frame::new().fill(colors.canvas));
        centre.show(ui, |ui| canvas.show(ui, workspace, &problems, locked, commands));
        if let Some(node) = problem_node {
            canvas.reveal(&node);
            workspace.selection = Selection::of(&node);
        } else if workspace.selection != before && workspace.previewed_port().is_some() {
            (results.tab, *working_in_inspector) = (Tab::Preview, false);
        }
    }
}

fn banners(ui: &mut Ui, workspace: &mut Workspace) {
    let colors = Colors::of(ui);
    let frame = Frame::new()
        .fill(colors.panel.blend(colors.warning.gamma_multiply(0.14)))
        .inner_margin(Margin::symmetric(12, 5));
    let mut banner = |id: &'static str, text: &str, button: &str| {
        let row = |ui: &mut Ui| {
            ui.label(RichText::new(icon::WARNING).color(colors.warning));
            ui.label(text);
            widgets::link_button(ui, "", button, button).clicked()
        };
        Panel::top(id).frame(frame).show(ui, |ui| ui.horizontal_wrapped(row).inner).inner
    };
    let waiting = "This package names files on the network. They are not touched until you trust it.";
    if workspace.waits_for_trust() && banner("trust", waiting, "Trust this package") {
        workspace.trust();
    }
    workspace.refusal.take_if(|refusal| banner("refusal", refusal, "Dismiss"));
}
