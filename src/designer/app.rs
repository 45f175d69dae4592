//! The application: the start page or an open package, and the commands that lead from one to the other.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use egui::{Frame, Margin, Panel, Ui, ViewportCommand};

use super::commands::Command;
use super::dialogs::Dialog;
use super::editor::{Editor, Zone};
use super::finder::Finder;
use super::picker::Picker;
use super::recovery::Recovery;
use super::start::StartPage;
use super::theme::{self, Colors};
use super::workspace::Workspace;
use super::{files, menu, widgets};
use crate::package::Document;

/// How often the theme, the panels and the recent files are stored, while frames are drawn at all.
pub(super) const STORE_EVERY: Duration = Duration::from_secs(3);
const RECENT_KEY: &str = "recent";

/// What the designer needs from the computer that it runs on.
pub struct Host {
    /// The `flumen` program, for runs.
    pub program: PathBuf,
    /// The user's folder for Flumen.
    pub home: PathBuf,
    pub picker: Arc<dyn Picker>,
}

pub struct Designer {
    pub(super) host: Host,
    pub(super) recent: Vec<PathBuf>,
    /// `None` shows the start page.
    pub(super) editor: Option<Editor>,
    pub(super) dialog: Option<Dialog>,
    pub(super) finder: Option<Finder>,
    pub(super) recovery: Recovery,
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
            recovery: Recovery::new(&host.home),
            finder: None,
            host,
            recent,
            editor: None,
            dialog: None,
            may_quit: false,
            deferred: None,
            start,
            title: String::new(),
        };
        file.into_iter().for_each(|file| designer.open_file(&file, &creation.egui_ctx));
        designer
    }

    /// The open package as it stands, saved or not.
    pub fn document(&self) -> Option<&Document> {
        self.workspace().map(Workspace::document)
    }

    /// Whether a package is being read, or a check, a preview or a run is under way.
    pub fn is_busy(&self) -> bool {
        self.dialog.as_ref().is_some_and(Dialog::is_busy) || self.editor.as_ref().is_some_and(Editor::is_busy)
    }

    pub(super) fn workspace(&self) -> Option<&Workspace> {
        self.editor.as_ref().map(|editor| &editor.workspace)
    }

    /// Does a command, after a question if it would lose work.
    pub(super) fn request(&mut self, command: Command, context: &egui::Context) {
        match self.workspace().filter(|_| command.leaves_package() || self.leaves_mapplet(&command)) {
            _ if !command.is_possible(self.workspace()) => {}
            _ if command == Command::Run && self.workspace().is_some_and(|own| own.pause.is_some()) => {
                self.dialog = Some(Dialog::PastPause)
            }
            Some(workspace) if workspace.is_unsaved() => self.dialog = Some(Dialog::Unsaved(command)),
            Some(workspace) if workspace.is_running() => self.dialog = Some(Dialog::Running(command)),
            _ => self.perform(command, context),
        }
    }

    /// What the keys and the files that were dropped in this frame ask for.
    fn commands_in_input(&mut self, context: &egui::Context) -> Vec<Command> {
        let is_held_up = self.dialog.is_some() || self.finder.is_some();
        let on_canvas =
            self.editor.as_mut().and_then(|editor| editor.give_keys(context, is_held_up)) == Some(Zone::Canvas);
        if is_held_up {
            return Vec::new();
        }
        let mut commands: Vec<Command> = Command::pressed(context, on_canvas).into_iter().collect();
        commands.extend(self.editor.iter().filter(|editor| editor.is_escaped(context)).map(|_| Command::ClearLineage));
        commands.extend(self.editor.iter().filter(|_| on_canvas).flat_map(|editor| editor.typed(context)));
        let dropped: Vec<PathBuf> =
            context.input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
        match (dropped.iter().find(|file| files::is_openable(file)), &mut self.editor) {
            _ if dropped.is_empty() => {}
            (None, Some(editor)) => editor.add_files(&dropped, context),
            (None, None) => {
                self.open_file(&dropped[0], context);
                self.editor.iter_mut().for_each(|editor| editor.add_files(&dropped[1..], context));
            }
            (Some(package), _) => commands.push(Command::OpenFile(package.clone())),
        }
        commands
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
        self.go_on_opening(&context);
        self.go_on_waiting(&context);
        let mut commands = self.commands_in_input(&context);
        commands.extend(self.deferred.take());
        let keeps_typing = commands
            .iter()
            .all(|command| matches!(command, Command::Undo | Command::Redo | Command::Save | Command::GoOn));
        if !commands.is_empty() && (!keeps_typing || widgets::is_drafting(&context)) {
            // A field that counts only once it is left must count before the command does.
            context.memory_mut(|memory| memory.stop_text_input());
        }
        let bar = Frame::new().fill(Colors::of(ui).panel).inner_margin(Margin::symmetric(8, 6));
        Panel::top("menu").frame(bar).show(ui, |ui| menu::show(ui, self.workspace(), &self.recent, &mut commands));
        match &mut self.editor {
            Some(editor) => editor.show(ui, &self.host, &self.recovery.found, &mut commands),
            None => self.start.show(ui, &self.recent, &self.recovery.found, &mut commands),
        }
        self.show_dialog(&context);
        let workspace = self.editor.as_ref().map(|editor| &editor.workspace);
        if let Some(chosen) = self.finder.as_mut().and_then(|finder| finder.show(&context, workspace)) {
            self.finder = None;
            commands.extend(chosen);
            context.request_repaint();
        }
        for command in commands {
            self.request(command, &context);
            context.request_repaint();
        }
        self.editor.iter_mut().for_each(|editor| editor.keep_up(&self.host, &context));
        let editors =
            std::iter::successors(self.editor.as_ref().filter(|_| !self.may_quit), |editor| editor.outer.as_deref());
        let trouble =
            self.recovery.keep(editors.map(|editor| &editor.workspace).find(|workspace| workspace.is_unsaved()));
        let workspace = self.editor.as_mut().map(|editor| &mut editor.workspace);
        if let Some((trouble, workspace)) = trouble.zip(workspace) {
            workspace.refuse(trouble);
        }
        self.retitle(&context);
    }

    fn auto_save_interval(&self) -> Duration {
        STORE_EVERY
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.recent);
    }
}
