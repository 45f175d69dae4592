//! Wires, with the rows that a run sends along them.

use egui::{Align2, FontId, Pos2, Rect, Sense, Shape, Stroke, StrokeKind, Ui, Vec2, WidgetType, vec2};
use egui_graph::bezier::Path;
use egui_graph::edge::EdgeShape;

use super::Scene;
use crate::designer::board::Link;
use crate::designer::theme::Colors;
use crate::designer::widgets::named;
use crate::engine::Wire;
use crate::nodes::{ERRORS, On};
use crate::values::format::{grouped, one_line};

const LEAST_ZOOM_FOR_COUNTS: f32 = 0.35;

/// A curve that runs backwards would pass under its own nodes, so such a wire takes corners.
pub fn path(from: Pos2, to: Pos2) -> Path {
    let shape = if to.x < from.x { EdgeShape::step() } else { EdgeShape::Bezier { curvature: 0.9, max_handle: 70.0 } };
    shape.path((from, Vec2::RIGHT), &[], (to, Vec2::LEFT))
}

impl Scene<'_> {
    /// The links that may pass through a part of the board, each with its position and its ends.
    fn links_in(&self, part: Rect) -> impl Iterator<Item = (usize, &Link, [Pos2; 2])> {
        let each = self.workspace.board.links.iter().enumerate().map(|(at, link)| {
            let from = self.rect(link.from.0).right_top() + vec2(0.0, link.from.1);
            (at, link, [from, self.rect(link.to.0).left_top() + vec2(0.0, link.to.1)])
        });
        each.filter(move |(.., [from, to])| Rect::from_two_pos(*from, *to).expand(40.0).intersects(part))
    }

    pub fn wire_of(&self, at: usize) -> Option<(Wire, String)> {
        let link = &self.workspace.board.links[at];
        Some((link.wire.clone()?, self.workspace.plan.nodes[link.to.0].name().to_owned()))
    }

    /// The position of the wire under the pointer. A node that is being dragged is not dropped on its own wires.
    pub fn wire_near(&self, pointer: Pos2, is_dragging: bool) -> Option<usize> {
        let reach = if is_dragging { 22.0 } else { 7.0 / self.zoom().min(1.0) };
        let is_own = |link: &Link| {
            is_dragging && self.workspace.selection.node() == Some(self.workspace.plan.nodes[link.to.0].name())
        };
        let near = self
            .links_in(Rect::from_center_size(pointer, Vec2::splat(reach)))
            .filter(|(_, link, _)| link.wire.is_some() && !is_own(link));
        let distances =
            near.map(|(at, _, [from, to])| (path(from, to).closest_point(4.0, pointer).distance(pointer), at));
        distances.filter(|(distance, _)| *distance < reach).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    }

    pub fn line(&self, from: Pos2, to: Pos2) -> Vec<Pos2> {
        // A wire across a very large board needs no more points than one across the screen.
        let step = (6.0 / self.zoom()).max(from.distance(to) / 400.0);
        match from.y == to.y && from.x <= to.x {
            true => vec![self.to_screen * from, self.to_screen * from.lerp(to, 0.5), self.to_screen * to],
            false => path(from, to).flatten(step).map(|at| self.to_screen * at).collect(),
        }
    }

    /// An `after` carries no rows, so it is dashed. Its condition stands beside it.
    fn precedence(&self, ui: &Ui, link: &Link, points: &[Pos2], width: f32) {
        let colors = Colors::of(ui);
        let (ending, color) = match link.condition.as_ref().map(|own| own.on) {
            Some(On::Failure) => ("on failure", colors.error),
            Some(On::Completion) => ("either way", colors.accent),
            _ => ("", colors.wire),
        };
        ui.painter().extend(Shape::dashed_line(points, Stroke::new(width, color), 6.0, 5.0));
        let Some((own, middle)) =
            link.condition.as_ref().zip(points.get(points.len() / 2)).filter(|_| self.zoom() >= LEAST_ZOOM_FOR_COUNTS)
        else {
            return;
        };
        let when = own.when.as_ref().map(|text| format!("if {}", one_line(text, 24))).unwrap_or_default();
        let words: Vec<&str> = [if own.is_one_of { "or" } else { "" }, ending, &when]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        let ink = if ending.is_empty() { colors.muted } else { color };
        let galley = ui.painter().layout_no_wrap(words.join(" "), FontId::proportional(self.text_size(11.0)), ink);
        let rect = Align2::CENTER_CENTER.anchor_size(*middle, galley.size());
        ui.painter().rect_filled(rect.expand2(vec2(3.0, 0.0)), 4, colors.canvas);
        ui.painter().galley(rect.min, galley, ink);
    }

    pub fn wires(&self, ui: &Ui, hovered: Option<usize>) {
        let (colors, workspace, width) = (Colors::of(ui), self.workspace, (1.6 * self.zoom()).clamp(1.0, 2.4));
        let mut counts = Vec::new();
        for (at, link, [from, to]) in self.links_in(self.view) {
            let points = self.line(from, to);
            let Some(wire) = &link.wire else {
                self.precedence(ui, link, &points, width);
                continue;
            };
            let to_name = workspace.plan.nodes[link.to.0].name();
            let stroke = match &workspace.selection.wire {
                Some((selected, to)) if selected == wire && to == to_name => Stroke::new(width + 1.2, colors.accent),
                _ if hovered == Some(at) => Stroke::new(width + 1.2, colors.accent.gamma_multiply(0.7)),
                _ => Stroke::new(width, if wire.from.output == ERRORS { colors.error } else { colors.wire }),
            };
            ui.painter().add(Shape::line(points.clone(), stroke));
            let Some(run) = workspace.current_run() else { continue };
            if run.last_flow.contains_key(&wire.from) {
                let travelled = (ui.input(|input| input.time) * 60.0 % 18.0) as f32;
                let dots = Shape::dashed_line_with_offset(
                    &points,
                    Stroke::new(width + 2.5, colors.accent),
                    &[5.0],
                    &[13.0],
                    travelled,
                );
                ui.painter().extend(dots);
                ui.ctx().request_repaint_after_secs(0.06);
            }
            counts.extend(
                run.rows
                    .get(&wire.from)
                    .zip(points.get(points.len() / 2))
                    .map(|(rows, middle)| (at, wire, *rows, *middle)),
            );
        }
        for (at, wire, rows, middle) in counts.into_iter().filter(|_| self.zoom() >= LEAST_ZOOM_FOR_COUNTS) {
            let galley =
                ui.painter().layout_no_wrap(grouped(rows), FontId::proportional(self.text_size(11.0)), colors.text);
            // Above the wire, where it hides neither the sockets nor the rows that move.
            let rect = Align2::CENTER_CENTER.anchor_size(middle - vec2(0.0, 11.0), galley.size());
            ui.painter().rect(
                rect.expand2(vec2(4.0, 0.0)),
                8,
                colors.card,
                Stroke::new(1.0, colors.border),
                StrokeKind::Inside,
            );
            ui.painter().galley(rect.min, galley, colors.text);
            named(
                ui.interact(rect, ui.id().with(("rows", at)), Sense::hover()),
                WidgetType::Other,
                &format!("{} on {}", grouped(rows), wire.from),
            );
        }
    }
}
