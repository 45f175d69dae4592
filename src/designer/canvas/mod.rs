//! The canvas: nodes to add, move, wire and select. `egui_graph` does the panning, zooming and dragging.

mod card;
mod layout;
mod scene;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use egui::{Align2, DragAndDrop, FontId, Id, Pos2, Rect, Ui, UiBuilder, Vec2, vec2};
use egui_graph::{Graph, NodeId, View};

use super::commands::Command;
use super::palette::Entry;
use super::theme::{Colors, icon};
use super::workspace::{Selection, Workspace};
use super::{gestures, menu, widgets};
use crate::engine::Plan;
use crate::package::{Diagnostic, Edit};
use scene::{Scene, Socket};

const ZOOM: std::ops::RangeInclusive<f32> = 0.2..=1.5;
const MARGIN: f32 = 36.0;

pub struct Canvas {
    id: Id,
    view: View,
    /// The plan that `rects` was made for.
    placed: Option<Arc<Plan>>,
    rects: HashMap<String, Rect>,
    /// Where the wire that is being drawn began.
    wire_start: Option<Socket>,
    wants_fit: bool,
    wants_to_show: Option<String>,
}

impl Default for Canvas {
    fn default() -> Self {
        // egui_graph remembers a canvas by its id, and each package starts afresh.
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let id = Id::new(("canvas", OPENED.fetch_add(1, Ordering::Relaxed)));
        Self {
            id,
            view: View::default(),
            placed: None,
            rects: HashMap::new(),
            wire_start: None,
            wants_fit: true,
            wants_to_show: None,
        }
    }
}

impl Canvas {
    pub fn fit(&mut self) {
        self.wants_fit = true;
    }

    pub fn reveal(&mut self, node: &str) {
        self.wants_to_show = Some(node.to_owned());
    }

    /// Adds a node where it was dropped, or else wired to what is selected and beside it.
    pub fn add(&mut self, workspace: &mut Workspace, entry: Entry, dropped: Option<Pos2>) {
        let plan = workspace.plan.clone();
        let from = workspace
            .previewed_port()
            .filter(|port| dropped.is_none() && !entry.kind.inputs.is_empty() && plan.port_problem(port).is_none());
        let (name, mut edits) = gestures::add_node(&plan, entry, from.as_ref());
        let position = dropped
            .map(|at| layout::free_from(&self.rects, at, 0.0))
            .unwrap_or_else(|| layout::next_to(&self.rects, from.iter().map(|port| port.node.as_str()), 0.0));
        edits.extend(self.moves(&plan));
        edits.push(Edit::Move { node: name.clone(), position: position.into() });
        if workspace.apply(&edits) {
            workspace.selection = Selection::of(&name);
            self.reveal(&name);
        }
    }

    /// The edits that put every node where it is drawn, so that none shifts when the package is opened again.
    fn moves(&self, plan: &Plan) -> Vec<Edit> {
        let drawn = plan
            .nodes
            .keys()
            .filter_map(|name| Some((name, <[f32; 2]>::from(self.view.layout.get(&NodeId::new(name))?))));
        let moved = drawn.filter(|(name, position)| {
            plan.package.layout.get(*name).map(|stored| stored.map(f32::round)) != Some(*position)
        });
        moved.map(|(name, position)| Edit::Move { node: name.clone(), position }).collect()
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        problems: &[Diagnostic],
        locked: bool,
        commands: &mut Vec<Command>,
    ) {
        let (area, plan, colors) = (ui.available_rect_before_wrap(), workspace.plan.clone(), Colors::of(ui));
        if self.placed.as_ref().is_none_or(|placed| !Arc::ptr_eq(placed, &plan)) {
            self.rects = layout::place_all(&plan, &self.rects);
            self.view.layout = self.rects.iter().map(|(name, rect)| (NodeId::new(name), rect.min)).collect();
            self.placed = Some(plan.clone());
        }
        self.aim(area.size());
        let graph = Graph::from_id(self.id).background(false).dot_grid_step(24.0).zoom_range(ZOOM).immutable(locked);
        let graph = graph.selected_nodes(workspace.selection.nodes.iter().map(NodeId::new).collect());
        let mut scene = Scene::new(workspace, problems, &mut self.wire_start, commands);
        let shown = ui.scope(|ui| {
            ui.visuals_mut().weak_text_color = Some(colors.border);
            // egui_graph takes this as the distance within which a socket catches the pointer.
            ui.spacing_mut().interact_size = Vec2::splat(20.0);
            graph.show(&mut self.view, ui, |ui, show| scene.show(ui, show))
        });
        let (shown, Scene { clicked_node, clicked_wire, new_wire, .. }) = (shown.inner, scene);
        if let Some(chosen) = shown.selection_changed {
            let nodes = plan.nodes.keys().filter(|name| chosen.contains(&NodeId::new(name))).cloned().collect();
            workspace.selection = Selection { nodes, ..Selection::default() };
        }
        if let Some(node) =
            clicked_node.filter(|node| workspace.selected().is_none_or(|selected| selected.name() != node))
        {
            workspace.selection = Selection::of(&node);
        } else if clicked_wire.is_some() || shown.response.clicked() {
            workspace.selection = Selection { wire: clicked_wire, ..Selection::default() };
        }
        if shown.nodes_moved {
            workspace.apply(&self.moves(&plan));
        }
        if let Some((from, to, input)) = new_wire {
            match gestures::connect(&plan, &from, &plan.nodes[&to], input) {
                Ok(edit) if workspace.apply(std::slice::from_ref(&edit)) => workspace.selection = Selection::of(&to),
                refused => workspace.refusal = refused.err(),
            }
        }
        self.take_drop(ui, area, workspace);
        if plan.nodes.is_empty() {
            let advice = "Start with a source: click Read CSV on the left, or drag it here.";
            ui.painter().text(area.center(), Align2::CENTER_CENTER, advice, FontId::proportional(14.0), colors.muted);
        }
        let keys = "Scroll to pan  ·  Ctrl+scroll to zoom  ·  Drag from a socket to wire";
        let room = Rect::from_min_max(area.left_bottom() + vec2(110.0, -42.0), area.max - vec2(12.0, 10.0));
        widgets::paint_line(ui, room, Align2::RIGHT_CENTER, keys, FontId::proportional(11.0), colors.wire);
        self.zoom_buttons(ui, area);
    }

    /// Moves the view as was asked since the last frame.
    fn aim(&mut self, viewport: Vec2) {
        let view = &mut self.view.scene_rect;
        if std::mem::take(&mut self.wants_fit) {
            let all = self.rects.values().copied().reduce(Rect::union);
            let all = all
                .unwrap_or(Rect::from_min_size(vec2(-24.0, -24.0).to_pos2(), viewport - Vec2::splat(2.0 * MARGIN)))
                .expand(MARGIN);
            *view = Rect::from_center_size(all.center(), viewport * (all.size() / viewport).max_elem().max(1.0));
        }
        if let Some(rect) =
            self.wants_to_show.take().and_then(|name| self.rects.get(&name)).map(|rect| rect.expand(MARGIN))
        {
            *view = view.translate((rect.max - view.max).max(Vec2::ZERO) + (rect.min - view.min).min(Vec2::ZERO));
        }
    }

    /// A kind that is dragged from the palette.
    fn take_drop(&mut self, ui: &Ui, area: Rect, workspace: &mut Workspace) {
        let Some((entry, pointer)) = DragAndDrop::payload::<Entry>(ui.ctx()).zip(ui.ctx().pointer_latest_pos()) else {
            return;
        };
        let painter = ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Tooltip, self.id.with("dragged")));
        let (glyph, color) = Colors::of(ui).badge(Some(entry.kind));
        painter.text(
            pointer + vec2(12.0, 0.0),
            Align2::LEFT_CENTER,
            format!("{glyph} {}", entry.title()),
            FontId::proportional(14.0),
            color,
        );
        if ui.input(|input| input.pointer.any_released()) && area.contains(pointer) {
            let scale = (self.view.scene_rect.size() / area.size()).max_elem();
            let position = self.view.scene_rect.center() + (pointer - area.center()) * scale;
            self.add(workspace, *entry, Some(position - vec2(24.0, card::HEADER / 2.0)));
        }
    }

    fn zoom_buttons(&mut self, ui: &mut Ui, area: Rect) {
        // A layer of its own, or the graph's would lie on top.
        let layer = egui::LayerId::new(egui::Order::Middle, self.id.with("zoom"));
        let corner = Rect::from_min_size(area.left_bottom() + vec2(10.0, -42.0), vec2(100.0, 32.0));
        let builder =
            UiBuilder::new().max_rect(corner).layer_id(layer).layout(egui::Layout::left_to_right(egui::Align::Center));
        let mut ui = ui.new_child(builder);
        egui::Frame::popup(ui.style()).inner_margin(2).shadow(egui::Shadow::NONE).show(&mut ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let zoom = area.width() / self.view.scene_rect.width();
            for (glyph, name, factor) in [(icon::MINUS, "Zoom out", 0.8), (icon::PLUS, "Zoom in", 1.25)] {
                if widgets::icon_button(ui, glyph, name).clicked() {
                    let zoom = (zoom * factor).clamp(*ZOOM.start(), *ZOOM.end());
                    self.view.scene_rect = Rect::from_center_size(self.view.scene_rect.center(), area.size() / zoom);
                }
            }
            self.wants_fit |= widgets::icon_button(ui, icon::CORNERS_OUT, Command::Fit.label()).clicked();
        });
    }
}

fn delete_menu(response: &egui::Response, workspace: &Workspace, commands: &mut Vec<Command>) {
    response.context_menu(|ui| menu::item(ui, Command::Delete, Some(workspace), commands));
}
