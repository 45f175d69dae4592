//! Wires, with the rows that a run sends along them.

use egui::{Align2, Color32, FontId, Pos2, Rect, Sense, Shape, Stroke, StrokeKind, Ui, Vec2, WidgetType, vec2};
use egui_graph::bezier::Path;
use egui_graph::edge::EdgeShape;

use super::Scene;
use super::card::WORDS_INSIDE;
use super::scene::DIMMED;
use crate::designer::board::Link;
use crate::designer::theme::Colors;
use crate::designer::widgets::{named, paint_name};
use crate::engine::Wire;
use crate::nodes::{ERRORS, On};
use crate::package::Flow;
use crate::values::format::{grouped, one_line};

const LEAST_ZOOM_FOR_COUNTS: f32 = 0.35;

/// The ends of a link, and the way that it runs at both.
#[derive(Clone, Copy)]
pub struct Route {
    from: Pos2,
    to: Pos2,
    way: Vec2,
}

impl Route {
    pub fn along(flow: Flow, from: Pos2, to: Pos2) -> Self {
        Self { from, to, way: flow.along() }
    }

    fn runs_back(self) -> bool {
        (self.to - self.from).dot(self.way) < 0.0
    }

    /// A curve that runs backwards would pass under its own nodes, so such a wire takes corners.
    fn path(self) -> Path {
        let curve = EdgeShape::Bezier { curvature: 0.9, max_handle: if self.way == Vec2::DOWN { 45.0 } else { 70.0 } };
        if self.runs_back() { EdgeShape::step() } else { curve }.path((self.from, self.way), &[], (self.to, -self.way))
    }
}

/// An expression's parameters without the namespace that says least.
fn shortened(condition: &str) -> String {
    let mut parts = condition.split("@[User::");
    let first = parts.next().unwrap_or_default().to_owned();
    one_line(&parts.fold(first, |text, part| format!("{text}@{}", part.replacen(']', "", 1))), 34)
}

impl Scene<'_> {
    fn route(&self, link: &Link) -> Route {
        let (flow, from, to) = (self.workspace.board.flow, self.rect(link.from.0), self.rect(link.to.0));
        let route = Route::along(flow, flow.outlet(from, link.from.1), flow.inlet(to, link.to.1));
        // An `after` needs no socket, so between cards that stand side by side it takes the short way.
        match flow == Flow::Down && link.wire.is_none() && to.top() < from.bottom() + 12.0 {
            true if from.right() < to.left() => {
                Route { from: from.right_center(), to: to.left_center(), way: Vec2::RIGHT }
            }
            true if to.right() < from.left() => {
                Route { from: from.left_center(), to: to.right_center(), way: Vec2::LEFT }
            }
            true if to.bottom() < from.top() => {
                Route { from: from.center_top(), to: to.center_bottom(), way: Vec2::UP }
            }
            _ => route,
        }
    }

    /// The links that may pass through a part of the board, each with its position.
    fn links_in(&self, part: Rect) -> impl Iterator<Item = (usize, &Link, Route)> {
        let each = self.workspace.board.links.iter().enumerate().map(|(at, link)| (at, link, self.route(link)));
        each.filter(move |(.., route)| Rect::from_two_pos(route.from, route.to).expand(40.0).intersects(part))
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
        let distances = near.map(|(at, _, route)| (route.path().closest_point(4.0, pointer).distance(pointer), at));
        distances.filter(|(distance, _)| *distance < reach).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    }

    pub fn line(&self, route @ Route { from, to, way }: Route) -> Vec<Pos2> {
        // A wire across a very large board needs no more points than one across the screen.
        let step = (6.0 / self.zoom()).max(from.distance(to) / 400.0);
        match (to - from).dot(way.rot90()) == 0.0 && !route.runs_back() {
            true => vec![self.to_screen * from, self.to_screen * from.lerp(to, 0.5), self.to_screen * to],
            false => route.path().flatten(step).map(|at| self.to_screen * at).collect(),
        }
    }

    /// An `after` carries no rows, so it is a dashed arrow.
    fn precedence(&self, ui: &Ui, link: &Link, route: Route, points: &[Pos2], width: f32) {
        let color = Self::ending(ui, link).map_or(Colors::of(ui).wire, |(_, color)| color);
        let color = if self.workspace.highlight().is_some() { color.gamma_multiply(DIMMED) } else { color };
        ui.painter().extend(Shape::dashed_line(points, Stroke::new(width, color), 6.0, 5.0));
        // It stops short of a socket that may lie there.
        let (tip, size) = (self.to_screen * (route.to - route.way * 3.0), (9.0 * self.zoom()).max(5.0));
        let (base, half) = (tip - route.way * size, route.way.rot90() * size * 0.55);
        ui.painter().add(Shape::convex_polygon(vec![tip, base + half, base - half], color, Stroke::NONE));
    }

    fn ending(ui: &Ui, link: &Link) -> Option<(&'static str, Color32)> {
        match link.condition.as_ref()?.on {
            On::Failure => Some(("on failure", Colors::of(ui).error)),
            On::Completion => Some(("either way", Colors::of(ui).accent)),
            _ => None,
        }
    }

    /// The name of a wire's output, where its card has no room for that. It stands at the far end, where wires are apart.
    fn output_name(&self, ui: &Ui, link: &Link, wire: &Wire, route: Route) {
        let (board, zoom, name) = (&self.workspace.board, self.zoom(), &wire.from.output);
        let is_cut = zoom < WORDS_INSIDE || board.cards[link.from.0].outlets.lines_of(name) > 2;
        let is_alone = || board.links.iter().filter(|other| other.to == link.to).count() == 1;
        if board.flow == Flow::Down
            && !name.is_empty()
            && is_cut
            && self.workspace.current_run().is_none()
            && is_alone()
        {
            let size = vec2((board.cards[link.to.0].inlets.room() - 20.0).min(200.0) * zoom, 13.0);
            let room = Align2::RIGHT_BOTTOM.anchor_size(self.to_screen * route.to - vec2(8.0, 1.0), size);
            paint_name(
                ui,
                room,
                egui::Align::RIGHT,
                name,
                FontId::proportional(self.text_size(11.0)),
                Colors::of(ui).muted,
            );
        }
    }

    fn condition(&self, ui: &Ui, at: usize, link: &Link, route: Route) {
        let (Some(own), colors, board) = (&link.condition, Colors::of(ui), &self.workspace.board) else { return };
        let (ending, ink) = Self::ending(ui, link).unwrap_or(("", colors.muted));
        let ink = if self.workspace.highlight().is_some() { ink.gamma_multiply(DIMMED) } else { ink };
        let [short, whole] = [shortened as fn(&str) -> String, str::to_owned].map(|spelt| {
            let when = own.when.as_ref().map(|text| format!("if {}", spelt(text))).unwrap_or_default();
            let words = [if own.is_one_of { "or" } else { "" }, ending, &when];
            words.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        });
        // Links that fan out are furthest apart near their ends, and those that meet near their starts.
        let sharing = |end: fn(&Link) -> usize| board.links.iter().filter(|other| end(other) == end(link)).count();
        let share = match sharing(|own| own.from.0).cmp(&sharing(|own| own.to.0)) {
            _ if board.flow == Flow::Right || (route.to.x - route.from.x).abs() < 60.0 => 0.5,
            std::cmp::Ordering::Greater => 0.75,
            std::cmp::Ordering::Less => 0.25,
            std::cmp::Ordering::Equal => 0.5,
        };
        let points = self.line(route);
        let Some(mut middle) = points.get((points.len() as f32 * share) as usize).copied() else { return };
        let galley = ui.painter().layout_no_wrap(short, FontId::proportional(self.text_size(11.0)), ink);
        if route.way.y == 0.0
            && board.flow == Flow::Down
            && galley.size().x > (route.to.x - route.from.x).abs() * self.zoom()
        {
            middle.y = (self.to_screen * self.rect(link.from.0).union(self.rect(link.to.0))).bottom() + 9.0;
        }
        let rect = Align2::CENTER_CENTER.anchor_size(middle, galley.size());
        ui.painter().rect_filled(rect.expand2(vec2(3.0, 0.0)), 4, colors.canvas);
        ui.painter().galley(rect.min, galley, ink);
        named(ui.interact(rect, ui.id().with(("caption", at)), Sense::hover()), WidgetType::Label, &whole)
            .on_hover_text(whole);
    }

    pub fn wires(&self, ui: &Ui, hovered: Option<usize>) {
        let (colors, workspace, width) = (Colors::of(ui), self.workspace, (1.6 * self.zoom()).clamp(1.0, 2.4));
        let mut counts = Vec::new();
        for (at, link, route) in self.links_in(self.view) {
            let points = self.line(route);
            let Some(wire) = &link.wire else {
                self.precedence(ui, link, route, &points, width);
                continue;
            };
            let to_name = workspace.plan.nodes[link.to.0].name();
            let stroke = match &workspace.selection.wire {
                Some((selected, to)) if selected == wire && to == to_name => Stroke::new(width + 1.2, colors.accent),
                _ if hovered == Some(at) => Stroke::new(width + 1.2, colors.accent.gamma_multiply(0.7)),
                _ => {
                    let color = if wire.from.output == ERRORS { colors.error } else { colors.wire };
                    match workspace.highlight().map(|lit| lit.wires.get(&(to_name.to_owned(), wire.clone()))) {
                        Some(Some(side)) => Stroke::new(width + 1.6, colors.side(*side).1),
                        Some(None) => Stroke::new(width, color.gamma_multiply(DIMMED)),
                        None => Stroke::new(width, color),
                    }
                }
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
        if self.zoom() >= LEAST_ZOOM_FOR_COUNTS {
            self.links_in(self.view).for_each(|(at, link, route)| match &link.wire {
                Some(wire) => self.output_name(ui, link, wire, route),
                None => self.condition(ui, at, link, route),
            });
        }
        for (at, wire, rows, middle) in counts.into_iter().filter(|_| self.zoom() >= LEAST_ZOOM_FOR_COUNTS) {
            let galley =
                ui.painter().layout_no_wrap(grouped(rows), FontId::proportional(self.text_size(11.0)), colors.text);
            // Beside the wire, where it hides neither the sockets nor the rows that move.
            let rect = match workspace.board.flow {
                Flow::Right => Align2::CENTER_CENTER.anchor_size(middle - vec2(0.0, 11.0), galley.size()),
                Flow::Down => Align2::LEFT_CENTER.anchor_size(middle + vec2(10.0, 0.0), galley.size()),
            };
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
