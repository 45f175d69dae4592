//! The application: the start page or an open package, and the commands that lead from one to the other.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Frame, Margin, Panel, Ui, ViewportCommand};

use super::commands::Command;
use super::dialogs::Dialog;
use super::editor::Editor;
use super::menu;
use super::picker::Picker;
use super::start::StartPage;
use super::theme::{self, Colors};
use super::widgets;
use super::workspace::Workspace;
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
        self.workspace()
            .is_some_and(|workspace| workspace.worker.is_busy() || workspace.trials.is_busy() || workspace.is_running())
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
        let keeps_typing =
            commands.iter().all(|command| matches!(command, Command::Undo | Command::Redo | Command::Save));
        if !commands.is_empty() && (!keeps_typing || widgets::is_drafting(&context)) {
            // A field that counts only once it is left must count before the command does.
            context.memory_mut(|memory| memory.stop_text_input());
        }
        let bar = Frame::new().fill(Colors::of(ui).panel).inner_margin(Margin::symmetric(8, 6));
        Panel::top("menu").frame(bar).show(ui, |ui| menu::show(ui, self.workspace(), &self.recent, &mut commands));
        let locked = self.dialog.is_some() || context.memory(|memory| memory.top_modal_layer().is_some());
        match &mut self.editor {
            Some(editor) => editor.show(ui, &self.host, locked, &mut commands),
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
