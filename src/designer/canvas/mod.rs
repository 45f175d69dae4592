//! The canvas. It draws only what is in view, at the screen's own scale, so text is sharp at any zoom.

mod card;
mod dragging;
mod marks;
mod pause;
mod scene;
mod sockets;
mod wires;

use egui::emath::TSTransform;
use egui::{Align2, FontId, Pos2, Rect, Response, Sense, Ui, UiBuilder, Vec2, WidgetType, vec2};

use super::commands::Command;
use super::finder::Sought;
use super::gestures::Spot;
use super::selection::Selection;
use super::theme::{Colors, icon};
use super::widgets;
use super::workspace::Workspace;
use crate::engine::Wire;
use crate::package::Flow;
use dragging::Drag;
use scene::Scene;

const ZOOM: std::ops::RangeInclusive<f32> = 0.08..=2.5;
/// Where not all can be shown anyway.
const ZOOM_FOR_A_PART: f32 = 0.7;
const MARGIN: f32 = 30.0;
/// Nodes are reached by the arrow keys, so Tab passes them by.
const POINTER: Sense = Sense::CLICK.union(Sense::DRAG);

pub struct Canvas {
    area: Rect,
    /// From the board to the top left corner of the area.
    camera: TSTransform,
    drag: Option<Drag>,
    /// Where on the board the canvas itself was last clicked.
    clicked_at: Option<Pos2>,
    /// The view is to hold all, as far as it can with at least this zoom.
    wants_fit: Option<f32>,
    flow: Flow,
}

impl Canvas {
    pub fn new(flow: Flow) -> Self {
        let mut canvas = Self {
            area: Rect::ZERO,
            camera: TSTransform::IDENTITY,
            drag: None,
            clicked_at: None,
            wants_fit: None,
            flow,
        };
        canvas.start();
        canvas
    }

    fn to_screen(&self) -> TSTransform {
        TSTransform::from_translation(self.area.min.to_vec2()) * self.camera
    }

    fn view(&self) -> Rect {
        self.to_screen().inverse() * self.area
    }

    pub fn fit(&mut self) {
        self.wants_fit = Some(*ZOOM.start());
    }

    /// The first view of a level. Windows are low, so a long downward flow shows its start, with names that can be read.
    pub fn start(&mut self) {
        self.wants_fit = Some(if self.flow == Flow::Down { card::SUMMARY_INSIDE } else { *ZOOM.start() });
    }

    pub fn zoom(&mut self, factor: f32) {
        self.zoom_at(self.area.center(), factor);
    }

    fn zoom_at(&mut self, fixed: Pos2, factor: f32) {
        let on_board = self.to_screen().inverse() * fixed;
        self.camera.scaling = (self.camera.scaling * factor).clamp(*ZOOM.start(), *ZOOM.end());
        self.camera.translation += fixed - self.to_screen() * on_board;
    }

    /// Where to put something new: under the pointer, or else in view.
    pub fn position(&self, context: &egui::Context) -> Pos2 {
        let pointer = context.pointer_hover_pos().filter(|at| self.area.contains(*at));
        pointer.map_or_else(|| self.free_position(), |at| self.to_screen().inverse() * at)
    }

    pub fn free_position(&self) -> Pos2 {
        self.clicked_at
            .filter(|at| self.view().contains(*at))
            .unwrap_or(self.view().center() - self.flow.header() / 2.0)
    }

    /// Where on the screen a search for a new node opens.
    pub fn place_for(&self, sought: &Sought, workspace: &Workspace) -> Option<Pos2> {
        let Sought::Kind { spot, .. } = sought else { return None };
        let beside = || {
            Some(
                workspace.board.cards.get(&spot.from.as_ref()?.node)?.rect.min + self.flow.stride()
                    - self.flow.along() * 50.0,
            )
        };
        Some(self.to_screen() * spot.at.or_else(beside)?).filter(|at| self.area.contains(*at))
    }

    pub fn bounds(&self, workspace: &Workspace, selection: &Selection) -> Rect {
        let ends = selection.wire.iter().flat_map(|(wire, to)| [&wire.from.node, to]);
        let cards = selection.nodes.iter().chain(ends).filter_map(|name| Some(workspace.board.cards.get(name)?.rect));
        let marks = selection.marks.iter().filter_map(|key| workspace.plan.package.marks.get(key));
        cards.chain(marks.map(|mark| workspace.board.rect_of(mark))).fold(Rect::NOTHING, Rect::union)
    }

    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace, commands: &mut Vec<Command>) {
        (self.area, self.flow) = (ui.available_rect_before_wrap(), workspace.board.flow);
        ui.take_available_space();
        // Its rim belongs to the edges by which the panels are resized.
        let inner = self.area.shrink(ui.style().interaction.resize_grab_radius_side);
        let ground = widgets::named(ui.interact(inner, ui.id().with("ground"), POINTER), WidgetType::Other, "Canvas");
        ui.set_clip_rect(self.area);
        self.aim(ui, &ground, workspace);
        let (to_screen, view) = (self.to_screen(), self.view());
        let pointer = ui.ctx().pointer_latest_pos().map(|at| to_screen.inverse() * at);
        let (shift, guides) = self.snapped(ui, workspace, pointer);
        let mut scene = Scene { workspace, to_screen, view, shift, commands, clicked: None, begun: None };
        scene.dots(ui);
        scene.marks(ui);
        let is_aiming = ground.hovered() || self.can_splice(ui, workspace);
        let wire = pointer.filter(|_| is_aiming).and_then(|at| scene.wire_near(at, self.drag.is_some()));
        scene.wires(ui, wire);
        scene.cards(ui);
        scene.pause(ui);
        let wire = wire.and_then(|at| scene.wire_of(at));
        self.on_ground(&ground, pointer, wire.clone(), &mut scene);
        self.show_drag(ui, &scene, pointer, &guides);
        let Scene { clicked, begun, .. } = scene;
        if let Some((clicked, toggles)) = clicked {
            workspace.selection = if toggles { toggled(&workspace.selection, clicked) } else { clicked };
            workspace.selection.keep_to(&workspace.plan);
        }
        self.drag = self.drag.take().or(begun);
        if let Some(pointer) = pointer {
            self.end_drag(ui, workspace, pointer, shift, wire, commands);
        }
        self.hints(ui, workspace);
        self.zoom_buttons(ui, commands);
    }

    fn bring_into_view(&mut self, on_board: Rect, margin: f32) {
        let rect = (self.to_screen() * on_board).expand(margin);
        if rect.size().max(self.area.size()) == self.area.size() || !rect.intersects(self.area) {
            self.camera.translation +=
                (self.area.max - rect.max).min(Vec2::ZERO) + (self.area.min - rect.min).max(Vec2::ZERO);
        }
    }

    /// Moves the view as the pointer, or a command since the last frame, asks.
    fn aim(&mut self, ui: &Ui, ground: &Response, workspace: &mut Workspace) {
        if let Some(least) = self.wants_fit.take() {
            let marks = workspace.plan.package.marks.values().map(|mark| workspace.board.rect_of(mark));
            let all = workspace.board.rects().chain(marks).fold(Rect::NOTHING, Rect::union);
            let room = (self.area.size() - vec2(2.0 * MARGIN, 3.0 * MARGIN)).max(Vec2::splat(1.0));
            self.camera = TSTransform::from_translation(Vec2::splat(2.0 * MARGIN));
            if all.is_positive() {
                let fitting = (room / all.size()).min_elem().max(*ZOOM.start());
                self.camera.scaling = if fitting < least { ZOOM_FOR_A_PART } else { fitting.min(1.0) };
                self.camera.translation +=
                    self.area.center() - vec2(0.0, MARGIN / 2.0) - self.to_screen() * all.center();
                let start = workspace.board.rects().min_by(|a, b| a.top().total_cmp(&b.top()));
                if let Some(start) = start.filter(|_| fitting < least) {
                    self.bring_into_view(start, MARGIN / 2.0);
                }
            }
        }
        let wanted = std::mem::take(&mut workspace.wants_to_show).then(|| self.bounds(workspace, &workspace.selection));
        wanted.filter(Rect::is_positive).into_iter().for_each(|rect| self.bring_into_view(rect, MARGIN + 14.0));
        let Some(pointer) = ui.ctx().pointer_latest_pos() else { return };
        if ground.contains_pointer() {
            let (scroll, factor) = ui.input(|input| (input.smooth_scroll_delta(), input.zoom_delta()));
            self.camera.translation += scroll;
            self.zoom_at(pointer, factor);
        }
        let outside = pointer - self.area.shrink(12.0).clamp(pointer);
        match self.drag {
            Some(Drag::View) => self.camera.translation += ui.input(|input| input.pointer.delta()),
            Some(_) if outside != Vec2::ZERO => {
                self.camera.translation -= outside.clamp(Vec2::splat(-40.0), Vec2::splat(40.0))
                    * ui.input(|input| input.stable_dt.min(0.05))
                    * 12.0;
                ui.ctx().request_repaint();
            }
            _ => {}
        }
    }

    fn on_ground(&mut self, ground: &Response, pointer: Option<Pos2>, wire: Option<(Wire, String)>, scene: &mut Scene) {
        if ground.clicked() || ground.secondary_clicked() {
            self.clicked_at = pointer;
            scene.clicked = Some((wire.clone().map(Selection::of_wire).unwrap_or_default(), false));
        }
        if ground.double_clicked() {
            let spot = wire.as_ref().map_or(Spot { at: pointer, ..Spot::default() }, Spot::on);
            scene.commands.push(Command::Find(Sought::Kind { spot, must_fit: true }, String::new()));
        }
        scene.begin(ground, Drag::Box);
        use Command::*;
        scene.menu(
            ground,
            match scene.workspace.selection.wire {
                Some(_) => &[InsertNode, Pause, KeepTest, Delete],
                None => &[AddNode, AddFile, AddNote, Paste, SelectAll, LayOut, Fit],
            },
        );
    }

    fn hints(&self, ui: &Ui, workspace: &Workspace) {
        let colors = Colors::of(ui);
        if workspace.plan.nodes.is_empty() && workspace.plan.package.marks.is_empty() {
            let line = |rise: f32, text: &str, size: f32, color| {
                widgets::paint_line(
                    ui,
                    self.area.translate(vec2(0.0, -rise)),
                    Align2::CENTER_CENTER,
                    text,
                    FontId::proportional(size),
                    color,
                )
            };
            line(44.0, icon::FILE_ARROW_DOWN, 34.0, colors.wire);
            line(4.0, "Drop a data file or a folder here, or paste cells from a spreadsheet.", 14.0, colors.text);
            line(-20.0, "Or type the name of a step, such as read or calendar.", 13.0, colors.muted);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_stroke(self.area.shrink(4.0), 8, (2.0, colors.accent), egui::StrokeKind::Inside);
        }
        let keys = format!(
            "Type to add a node  ·  Ctrl+scroll to zoom  ·  {} lists all commands",
            Command::Palette.keys(ui.ctx())
        );
        let room = Rect::from_min_max(self.area.left_bottom() + vec2(140.0, -24.0), self.area.max - vec2(12.0, 4.0));
        if self.area.height() > 300.0 {
            let ground = ui.painter().add(egui::Shape::Noop);
            let line =
                widgets::paint_line(ui, room, Align2::RIGHT_CENTER, &keys, FontId::proportional(11.0), colors.muted);
            ui.painter().set(ground, egui::Shape::rect_filled(line.expand(3.0), 4, colors.canvas));
        }
    }

    fn zoom_buttons(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let corner = Rect::from_min_size(self.area.left_bottom() + vec2(8.0, -38.0), vec2(130.0, 32.0));
        let mut ui =
            ui.new_child(UiBuilder::new().max_rect(corner).layout(egui::Layout::left_to_right(egui::Align::Center)));
        egui::Frame::popup(ui.style()).inner_margin(2).shadow(egui::Shadow::NONE).show(&mut ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let buttons = [
                (icon::MINUS, Command::Zoom(0.8)),
                (icon::PLUS, Command::Zoom(1.25)),
                (icon::CORNERS_OUT, Command::Fit),
                (icon::TREE_STRUCTURE, Command::LayOut),
            ];
            commands.extend(
                buttons
                    .into_iter()
                    .filter(|(glyph, command)| widgets::icon_button(ui, glyph, command.label()).clicked())
                    .map(|(_, command)| command),
            );
        });
    }
}

/// The selection without what was clicked, or with it if it was not in it.
fn toggled(selection: &Selection, clicked: Selection) -> Selection {
    let mut new = selection.clone();
    if clicked.nodes.is_subset(&selection.nodes) && clicked.marks.is_subset(&selection.marks) {
        new.nodes.retain(|name| !clicked.nodes.contains(name));
        new.marks.retain(|key| !clicked.marks.contains(key));
    } else {
        new.add(clicked);
    }
    new
}
