//! The panels around an open package.

use std::path::PathBuf;

use egui::{CentralPanel, Event, Frame, Panel, Ui};

use super::app::Host;
use super::canvas::Canvas;
use super::commands::Command;
use super::finder::Sought;
use super::gestures::Spot;
use super::inspector::Inspector;
use super::palette::Palette;
use super::recovery::Unsaved;
use super::results::{Results, Tab};
use super::selection::Selection;
use super::theme::Colors;
use super::workspace::Workspace;
use super::{banners, widgets};
use crate::package::{Flow, Port};

/// The part of the window that plain keys are meant for.
#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    Canvas,
    Settings,
    Rows,
}

/// An open package, and the panels that show it.
pub struct Editor {
    pub workspace: Workspace,
    /// For a mapplet that was stepped into, the package that uses it.
    pub outer: Option<Box<Self>>,
    /// The groups and loops that the last frame was inside.
    level: Vec<String>,
    pub canvas: Canvas,
    palette: Palette,
    pub inspector: Inspector,
    pub results: Results,
    pub zone: Zone,
    /// The same, unless a field, a menu or a dialog has the keys.
    keys_for: Option<Zone>,
    /// Nor had one in the last frame.
    was_free: bool,
    /// The port that was selected in the last frame.
    shown: Option<Port>,
    pub has_banner: bool,
    /// The first banner's button is to get the focus.
    pub wants_banner: bool,
}

impl Editor {
    pub fn new(workspace: Workspace) -> Self {
        let (canvas, (palette, inspector)) = (Canvas::new(workspace.board.flow), Default::default());
        let mut results = Results::default();
        if !workspace.to_dos.is_empty() {
            results.show_tab(Tab::ToDo);
        }
        Self {
            workspace,
            outer: None,
            level: Vec::new(),
            canvas,
            palette,
            inspector,
            results,
            zone: Zone::Canvas,
            keys_for: None,
            was_free: false,
            shown: None,
            has_banner: false,
            wants_banner: false,
        }
    }

    /// Settles whom this frame's plain keys are for. The Enter that leaves a field must not reach the grid too.
    pub fn give_keys(&mut self, context: &egui::Context, is_held_up: bool) -> Option<Zone> {
        let is_free = context.memory(|memory| memory.focused().is_none() && memory.top_modal_layer().is_none());
        self.was_free = self.keys_for.is_some();
        self.keys_for = (is_free && !is_held_up && !egui::Popup::is_any_open(context)).then_some(self.zone);
        self.keys_for
    }

    /// Whether Escape was pressed, and not to leave a field or a menu.
    pub fn is_escaped(&self, context: &egui::Context) -> bool {
        self.was_free && self.keys_for.is_some() && context.input(|input| input.key_pressed(egui::Key::Escape))
    }

    pub fn is_busy(&self) -> bool {
        self.workspace.is_busy() || self.results.is_busy()
    }

    pub fn keep_up(&mut self, host: &Host, context: &egui::Context) {
        if context.input(|input| input.events.contains(&Event::WindowFocused(true))) && !self.workspace.worker.is_busy()
        {
            self.workspace.refresh();
        }
        if self.level != self.workspace.document().inside() {
            self.level = self.workspace.document().inside().to_vec();
            self.canvas.start();
        }
        let port = self.workspace.previewed_port();
        if port.is_some() && port != self.shown {
            self.results.show_tab(Tab::Preview);
            context.request_repaint();
        }
        self.shown = port;
        if self.results.tab == Tab::Tests || self.workspace.testing.has_begun() {
            self.workspace.run_tests(context);
        }
        if self.workspace.keep_up(host, context) {
            let has_row = self
                .workspace
                .failure()
                .is_some_and(|error| error.row.is_some() || (error.node.is_some() && self.workspace.preview_all_rows));
            self.shown = self.workspace.previewed_port();
            self.results.show_tab(if has_row { Tab::Preview } else { Tab::Runs });
        }
    }

    /// Selects a node of any level, and leaves the list that led there in view.
    pub fn visit(&mut self, path: &[String]) {
        let (node, level) = path.split_last().map_or((None, path), |(node, level)| (Some(node), level));
        if self.workspace.document().inside() != level {
            self.workspace.enter(level);
        }
        self.workspace.go_to(node.map(|node| Selection::of(node)).unwrap_or_default());
        self.shown = self.workspace.previewed_port();
    }

    /// The same for a node as the whole plan calls it.
    pub fn point(&mut self, node: &str) {
        self.workspace.reveal(node);
        self.zone = Zone::Canvas;
        self.shown = self.workspace.previewed_port();
    }

    /// What is typed, cut, copied or pasted on the canvas.
    pub fn typed(&self, context: &egui::Context) -> Vec<Command> {
        let (mut commands, mut text) = (Vec::new(), String::new());
        for event in context.input(|input| input.events.clone()) {
            match event {
                Event::Cut => commands.push(Command::Cut),
                Event::Copy => commands.push(Command::Copy),
                Event::Paste(text) => commands.push(Command::PasteText(text)),
                Event::Text(typed) => text += &typed,
                _ => {}
            }
        }
        let sought = || Sought::Kind { spot: self.spot_to_add(), must_fit: false };
        commands.extend(text.starts_with(char::is_alphanumeric).then(|| Command::Find(sought(), text)));
        commands
    }

    /// A new node reads the selected ones, goes into the selected wire, or else stands in view.
    pub fn spot_to_add(&self) -> Spot {
        let workspace = &self.workspace;
        let mut outputs =
            workspace.selection.nodes.iter().filter_map(|name| workspace.board.cards[name].outputs.first().cloned());
        match Spot::of(&workspace.plan, &workspace.selection) {
            _ if workspace.selection.nodes.len() > 1 && outputs.clone().next().is_some() => {
                Spot { from: outputs.next(), more: outputs.collect(), ..Spot::default() }
            }
            Spot { from: None, .. } if !workspace.plan.nodes.is_empty() => Spot::at(self.canvas.free_position()),
            spot if workspace.selected().is_some_and(|node| !node.outputs.is_empty()) => {
                Spot { takers: Vec::new(), ..spot }
            }
            spot => spot,
        }
    }

    pub fn add_files(&mut self, files: &[PathBuf], context: &egui::Context) {
        let spot = if self.workspace.plan.nodes.is_empty() {
            Spot::default()
        } else {
            Spot::at(self.canvas.position(context))
        };
        self.workspace.change(|draft| files.iter().try_for_each(|file| draft.add_reader(file, &spot)));
        self.zone = Zone::Canvas;
    }

    pub fn show(&mut self, ui: &mut Ui, host: &Host, unsaved: &[Unsaved], commands: &mut Vec<Command>) {
        let colors = Colors::of(ui);
        let panel = Frame::new().fill(colors.panel);
        // In a small window the panels give way to the canvas, where typing finds what the palette would show.
        let share = |part: f32, least: f32| least..=(ui.ctx().content_rect().width() * part).max(least);
        let (palette_widths, inspector_widths) = (share(0.17, 160.0), share(0.4, 320.0));
        let side = Panel::left("palette").default_size(200.0).size_range(palette_widths).frame(panel.inner_margin(10));
        let has_room = ui.available_width() >= 1040.0;
        let clicked = has_room.then(|| side.show(ui, |ui| self.palette.show(ui)).inner).flatten();
        let Self { workspace, inspector, results, keys_for, .. } = self;
        let side = Panel::right("inspector").default_size(380.0).size_range(inspector_widths).frame(panel);
        let settings = side.show(ui, |ui| inspector.show(ui, workspace, &host.picker, commands)).response.rect;
        let most = (ui.available_height() - 200.0).max(130.0);
        // A downward flow needs more of the height, so each direction remembers its own.
        let (id, part) = if workspace.board.flow == Flow::Down { ("low results", 0.3) } else { ("results", 0.46) };
        let bottom = Panel::bottom(id)
            .resizable(true)
            .default_size((ui.available_height() * part).min(480.0))
            .size_range(130.0..=most)
            .frame(panel);
        let rows =
            bottom.show(ui, |ui| results.show(ui, workspace, *keys_for == Some(Zone::Rows), commands)).response.rect;
        self.show_trail(ui, commands);
        let Self { workspace, canvas, zone, .. } = self;
        let top = ui.cursor().top();
        if widgets::can_focus(ui) && std::mem::take(&mut self.wants_banner) {
            widgets::focus_next(ui);
        }
        banners::show(ui, workspace, unsaved, commands);
        self.has_banner = ui.cursor().top() > top;
        let centre = CentralPanel::no_frame().frame(Frame::new().fill(colors.canvas));
        let drawing = centre.show(ui, |ui| canvas.show(ui, workspace, commands)).response.rect;
        banners::notice(ui, drawing, workspace);
        let press = ui.input(|input| input.pointer.interact_pos().filter(|_| input.pointer.any_pressed()));
        let press = press.filter(|at| ui.ctx().layer_id_at(*at).is_none_or(|layer| layer == ui.layer_id()));
        let zones = [(settings, Zone::Settings), (rows, Zone::Rows), (drawing, Zone::Canvas)];
        if let Some((_, pressed)) = zones.into_iter().find(|(area, _)| press.is_some_and(|at| area.contains(at))) {
            *zone = pressed;
        } else if ui.input(|input| input.key_pressed(egui::Key::Escape))
            && ui.memory(|memory| memory.top_modal_layer().is_none())
        {
            *zone = Zone::Canvas;
        } else if ui
            .memory(|memory| memory.focused())
            .and_then(|id| ui.read_response(id))
            .is_some_and(|field| field.layer_id == ui.layer_id() && settings.intersects(field.rect))
        {
            *zone = Zone::Settings;
        }
        // Only now, because the click may have ended the renaming of a node.
        commands.extend(clicked.map(|entry| Command::Add(entry, self.spot_to_add())));
    }
}
