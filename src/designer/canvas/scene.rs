//! What nodes, wires, notes and groups share as they are drawn and pointed at.

use egui::emath::TSTransform;
use egui::{Pos2, Rect, Response, Ui, Vec2, pos2};

use super::dragging::Drag;
use crate::designer::commands::Command;
use crate::designer::selection::Selection;
use crate::designer::theme::Colors;
use crate::designer::workspace::Workspace;
use crate::designer::{menu, widgets};

/// The opacity of what lies off the lineage that is shown.
pub const DIMMED: f32 = 0.3;

/// One frame of the canvas: what it is drawn from, and what was done in it.
pub struct Scene<'a> {
    pub workspace: &'a Workspace,
    pub to_screen: TSTransform,
    /// The part of the board that is in view.
    pub view: Rect,
    /// How far the selection has been dragged.
    pub shift: Vec2,
    pub commands: &'a mut Vec<Command>,
    /// What was clicked, and whether that is to add to the selection or take from it.
    pub clicked: Option<(Selection, bool)>,
    pub begun: Option<Drag>,
}

impl Scene<'_> {
    pub fn zoom(&self) -> f32 {
        self.to_screen.scaling
    }

    /// Text grows with the zoom, in steps that keep the font atlas small, but never gets too small to read.
    pub fn text_size(&self, size: f32) -> f32 {
        (size * self.zoom().max(0.85) * 2.0).round() / 2.0
    }

    /// Where a card is drawn on the board, by its position in the plan.
    pub fn rect(&self, at: usize) -> Rect {
        let (name, card) =
            self.workspace.board.cards.get_index(at).map_or(("", Rect::NOTHING), |(name, card)| (name, card.rect));
        if self.shift != Vec2::ZERO && self.workspace.selection.nodes.contains(name) {
            card.translate(self.shift)
        } else {
            card
        }
    }

    pub fn dots(&self, ui: &Ui) {
        let step = 40.0 * (1.0 / self.zoom()).log2().ceil().max(0.0).exp2();
        let along = |range: egui::Rangef| {
            ((range.min / step).ceil() as i32..=(range.max / step) as i32).map(move |at| at as f32 * step)
        };
        let mut mesh = egui::Mesh::default();
        for (x, y) in along(self.view.x_range()).flat_map(|x| along(self.view.y_range()).map(move |y| (x, y))) {
            mesh.add_colored_rect(
                Rect::from_min_size((self.to_screen * pos2(x, y)).round(), Vec2::splat(2.0)),
                Colors::of(ui).border.gamma_multiply(0.7),
            );
        }
        ui.painter().add(mesh);
    }

    /// Starts a drag from where the button went down. Any button but the first moves the view.
    pub fn begin(&mut self, response: &Response, drag: impl FnOnce(Pos2) -> Drag) {
        if let Some(from) = response.ctx.input(|input| input.pointer.press_origin()).filter(|_| response.drag_started())
        {
            let pans = !response.dragged_by(egui::PointerButton::Primary)
                || response.ctx.input(|input| input.key_down(egui::Key::Space));
            self.begun = Some(if pans { Drag::View } else { drag(self.to_screen.inverse() * from) });
        }
    }

    /// What a click, a drag or a menu does to a node, a note or a group.
    pub fn handle(&mut self, response: &Response, is_selected: bool, lead: Rect, own: impl Fn() -> Selection) {
        let toggles = response.ctx.input(|input| input.modifiers.command || input.modifiers.shift);
        let acts_on_it = response.secondary_clicked() || response.drag_started_by(egui::PointerButton::Primary);
        if response.clicked() || (acts_on_it && !is_selected) {
            self.clicked = Some((own(), toggles));
        }
        self.begin(response, |from| Drag::Things { from, lead });
        let holds_nodes = || own().node().is_some_and(|name| self.workspace.plan.nodes[name].body.is_some());
        let opening =
            response.double_clicked().then(|| if holds_nodes() { Command::StepIn } else { Command::EditSettings });
        self.commands.extend(opening);
    }

    pub fn menu(&mut self, response: &Response, commands: &[Command]) {
        response.context_menu(|ui| {
            widgets::start_menu(ui);
            menu::items(ui, commands, Some(self.workspace), self.commands)
        });
    }
}
