//! The application: its panels, and what each command does.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{CentralPanel, Frame, Margin, Panel, RichText, Ui, ViewportCommand};

use super::canvas::Canvas;
use super::commands::Command;
use super::dialogs::Dialog;
use super::inspector::Inspector;
use super::palette::Palette;
use super::picker::Picker;
use super::results::{Results, Tab};
use super::start::StartPage;
use super::theme::{self, Colors, icon};
use super::workspace::{Selection, Workspace};
use super::{gestures, menu, widgets};
use crate::package::Document;

const RECENT_KEY: &str = "recent";

/// What the designer needs from the computer that it runs on.
pub struct Host {
    /// The `flumen` program, for runs.
    pub program: PathBuf,
    /// The user's folder for Flumen, where the examples are copied.
    pub home: PathBuf,
    pub picker: Arc<dyn Picker>,
}

pub struct Designer {
    pub(super) host: Host,
    pub(super) recent: Vec<PathBuf>,
    /// `None` shows the start page.
    pub(super) editor: Option<Editor>,
    pub(super) dialog: Option<Dialog>,
    pub(super) may_quit: bool,
    deferred: Option<Command>,
    start: StartPage,
    title: String,
}

/// An open package, and the panels that show it.
pub(super) struct Editor {
    pub workspace: Workspace,
    canvas: Canvas,
    palette: Palette,
    inspector: Inspector,
    results: Results,
    /// Delete and Backspace are then meant for a setting, not for the node.
    working_in_inspector: bool,
}

impl Designer {
    pub fn new(creation: &eframe::CreationContext, host: Host, file: Option<PathBuf>) -> Self {
        theme::install(&creation.egui_ctx);
        let recent = creation.storage.and_then(|storage| eframe::get_value(storage, RECENT_KEY)).unwrap_or_default();
        let start = StartPage::new(&creation.egui_ctx);
        let mut designer = Self {
            host,
            recent,
            editor: None,
            dialog: None,
            may_quit: false,
            deferred: None,
            start,
            title: String::new(),
        };
        file.into_iter().for_each(|file| designer.open_file(&file));
        designer
    }

    /// The open package as it stands, saved or not.
    pub fn document(&self) -> Option<&Document> {
        self.workspace().map(Workspace::document)
    }

    /// Whether a check, a preview or a run is under way.
    pub fn is_busy(&self) -> bool {
        self.workspace().is_some_and(|workspace| workspace.worker.is_busy() || workspace.is_running())
    }

    pub(super) fn workspace(&self) -> Option<&Workspace> {
        self.editor.as_ref().map(|editor| &editor.workspace)
    }

    /// Does a command, after a question if it would lose work.
    pub(super) fn request(&mut self, command: Command, context: &egui::Context) {
        match self.workspace().filter(|_| command.leaves_package()) {
            Some(workspace) if workspace.is_unsaved() => self.dialog = Some(Dialog::Unsaved(command)),
            Some(workspace) if workspace.is_running() => self.dialog = Some(Dialog::Running(command)),
            _ => self.perform(command, context),
        }
    }

    pub(super) fn perform(&mut self, command: Command, context: &egui::Context) {
        match command {
            Command::New => self.editor = Some(Editor::new(Workspace::new(Document::default(), None))),
            Command::Open => self.ask_for_path(false, None, context),
            Command::OpenFile(path) => self.open_file(&path),
            Command::OpenExample(name) => self.open_example(name),
            Command::Save => self.save(None, context),
            Command::SaveAs if self.editor.is_some() => self.ask_for_path(true, None, context),
            Command::Close => self.editor = None,
            Command::Quit => {
                self.may_quit = true;
                context.send_viewport_cmd(ViewportCommand::Close);
            }
            other => self.editor.iter_mut().for_each(|editor| editor.perform(&other, &self.host, context)),
        }
    }

    fn retitle(&mut self, context: &egui::Context) {
        let name = |workspace: &Workspace| {
            format!("{}{} - Flumen", workspace.title(), if workspace.is_unsaved() { " *" } else { "" })
        };
        let title = self.workspace().map_or("Flumen".to_owned(), name);
        if title != self.title {
            self.title.clone_from(&title);
            context.send_viewport_cmd(ViewportCommand::Title(title));
        }
    }
}

impl eframe::App for Designer {
    fn logic(&mut self, context: &egui::Context, _: &mut eframe::Frame) {
        if context.input(|input| input.viewport().close_requested()) && !self.may_quit {
            // A name that is still being typed is unsaved work too, and the next frame takes it in.
            match context.text_edit_focused() {
                true => self.deferred = Some(Command::Quit),
                false => self.request(Command::Quit, context),
            }
            context.request_repaint();
            if !self.may_quit {
                context.send_viewport_cmd(ViewportCommand::CancelClose);
            }
        }
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let context = ui.ctx().clone();
        let mut commands: Vec<Command> =
            self.dialog.is_none().then(|| Command::pressed(&context)).flatten().into_iter().collect();
        commands.extend(self.deferred.take());
        if !commands.is_empty() {
            // A field that counts only once it is left must count before the command does.
            context.memory_mut(|memory| memory.stop_text_input());
        }
        let bar = Frame::new().fill(Colors::of(ui).panel).inner_margin(Margin::symmetric(8, 6));
        Panel::top("menu").frame(bar).show(ui, |ui| menu::show(ui, self.workspace(), &self.recent, &mut commands));
        match &mut self.editor {
            Some(editor) => editor.show(ui, &self.host, self.dialog.is_some(), &mut commands),
            None => self.start.show(ui, &self.recent, &mut commands),
        }
        self.show_dialog(&context);
        for command in commands {
            self.request(command, &context);
            context.request_repaint();
        }
        self.editor.iter_mut().for_each(|editor| editor.keep_up(&context));
        self.retitle(&context);
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.recent);
    }
}

impl Editor {
    pub fn new(workspace: Workspace) -> Self {
        let (canvas, palette, inspector, results) = Default::default();
        Self { workspace, canvas, palette, inspector, results, working_in_inspector: false }
    }

    fn keep_up(&mut self, context: &egui::Context) {
        if context.input(|input| input.events.contains(&egui::Event::WindowFocused(true)))
            && !self.workspace.worker.is_busy()
        {
            self.workspace.refresh();
        }
        if self.workspace.keep_up(context) {
            self.results.tab = Tab::Run;
        }
    }

    fn perform(&mut self, command: &Command, host: &Host, context: &egui::Context) {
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

    fn show(&mut self, ui: &mut Ui, host: &Host, locked: bool, commands: &mut Vec<Command>) {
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
