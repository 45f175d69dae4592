//! How a node is drawn. As the view zooms out, it keeps what can still be read.

use std::collections::HashMap;

use egui::{Align, Align2, FontId, Rect, Shadow, Stroke, StrokeKind, Ui, Vec2, WidgetType, vec2};

use super::scene::DIMMED;
use super::{POINTER, Scene};
use crate::designer::board::Card;
use crate::designer::clock::duration;
use crate::designer::commands::Command;
use crate::designer::selection::Selection;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_badge, paint_line, paint_name};
use crate::diagnostic::Diagnostic;
use crate::engine::Planned;
use crate::nodes::MAIN;
use crate::package::{Flow, Port};
use crate::values::format::{counted, grouped, one_line};

/// The least zoom at which a card holds all its text, its summary, and its icon with its name below.
pub const WORDS_INSIDE: f32 = 0.6;
pub const SUMMARY_INSIDE: f32 = 0.45;
const WORDS_BELOW: f32 = 0.28;

impl Scene<'_> {
    pub fn cards(&mut self, ui: &mut Ui) {
        let workspace = self.workspace;
        let worst: HashMap<&str, &Diagnostic> =
            workspace.problems.iter().rev().filter_map(|problem| Some((problem.node.as_deref()?, problem))).collect();
        let nodes = workspace.plan.nodes.values().zip(workspace.board.cards.values()).enumerate();
        let shown: Vec<_> = nodes
            .map(|(at, node)| (node, self.rect(at)))
            .filter(|(_, rect)| self.view.intersects(rect.expand(40.0)))
            .collect();
        for ((planned, card), rect) in &shown {
            self.card(ui, planned, card, *rect, worst.get(planned.name()).copied());
        }
        // After all cards, so that none covers the name of the one above it.
        let are_below = workspace.board.flow == Flow::Right && (WORDS_BELOW..WORDS_INSIDE).contains(&self.zoom());
        for ((planned, _), rect) in shown.iter().filter(|_| are_below) {
            let below = Rect::from_center_size(
                self.to_screen * rect.center_bottom() + vec2(0.0, 7.0),
                vec2((Flow::Right.grid().x - 8.0) * self.zoom(), 14.0),
            );
            let time = workspace
                .current_run()
                .filter(|_| self.zoom() >= SUMMARY_INSIDE)
                .and_then(|run| run.seconds.get(planned.name()));
            let label = time
                .map_or(planned.name().to_owned(), |seconds| format!("{} · {}", planned.name(), duration(*seconds)));
            let is_dimmed = workspace.highlight().is_some_and(|lit| !lit.nodes.contains_key(planned.name()));
            let ink = Colors::of(ui).text.gamma_multiply(if is_dimmed { DIMMED } else { 1.0 });
            paint_line(ui, below, Align2::CENTER_CENTER, &label, FontId::proportional(11.0), ink);
        }
    }

    fn card(&mut self, ui: &mut Ui, planned: &Planned, card: &Card, on_board: Rect, worst: Option<&Diagnostic>) {
        use Command::*;
        let (name, rect, colors) = (planned.name(), self.to_screen * on_board, Colors::of(ui));
        let is_selected = self.workspace.selection.nodes.contains(name);
        let response =
            named(ui.interact(rect, ui.id().with(("node", name)), POINTER), WidgetType::Other, &format!("Node {name}"));
        self.handle(&response, is_selected, card.rect, || Selection::of(name));
        self.menu(
            &response,
            &[
                AddNode,
                InsertNode,
                ReplaceNode,
                Rename,
                Switch,
                Freeze,
                Pause,
                KeepTest,
                Cut,
                Copy,
                Duplicate,
                Group,
                Ungroup,
                MakeMapplet,
                StepIn,
                Delete,
            ],
        );
        response.on_hover_ui(|ui| {
            widgets::heading(
                ui,
                &format!("{name}  ·  {}", planned.kind.map_or(&*planned.node.kind, |kind| kind.title)),
            );
            ui.label(one_line(&card.summary, 400));
            [&planned.common.description]
                .into_iter()
                .filter(|text| !text.is_empty())
                .for_each(|text| widgets::hint(ui, text));
            (card.to_dos.all > 0).then(|| widgets::hint(ui, &card.to_dos.in_words()));
            self.waiting(planned).into_iter().for_each(|text| widgets::hint(ui, &text));
            worst.into_iter().for_each(|problem| widgets::message(ui, problem));
        });
        let mark = worst.map(|problem| colors.severity(problem.severity));
        let lit = self.workspace.highlight().map(|lit| lit.nodes.get(name).copied());
        if let Some(side) = lit.flatten() {
            let (halo, label) =
                (rect.expand(if self.zoom() >= WORDS_INSIDE { 4.0 } else { 2.5 }), format!("{side:?} node {name}"));
            ui.painter().rect_filled(halo, 8.0 * self.zoom() + 3.0, colors.side(side).1.gamma_multiply(0.6));
            named(ui.interact(halo, ui.id().with(("lit", name)), egui::Sense::empty()), WidgetType::Label, &label);
        }
        let outline = match mark {
            _ if is_selected => Stroke::new(2.0, colors.accent),
            Some((_, color)) if self.zoom() < WORDS_INSIDE || color == colors.error => Stroke::new(1.3, color),
            _ => Stroke::new(1.0, colors.border),
        };
        let state = match () {
            _ if planned.common.disabled => Some((icon::POWER, colors.muted)),
            _ => mark.or_else(|| self.workspace.is_frozen(name).then_some((icon::SNOWFLAKE, colors.accent))),
        };
        let opacity = ui.opacity();
        ui.multiply_opacity(if planned.common.disabled || planned.skipped_for.is_some() { 0.5 } else { 1.0 });
        ui.multiply_opacity(if lit == Some(None) { DIMMED } else { 1.0 });
        let (radius, badge) = (8.0 * self.zoom(), colors.badge(planned.kind));
        if self.zoom() >= WORDS_INSIDE {
            let shadow = Shadow { offset: [0, 1], blur: 5, spread: 0, color: egui::Color32::from_black_alpha(22) };
            ui.painter().add(shadow.as_shape(rect, radius));
            ui.painter().rect(rect, radius, colors.card, outline, StrokeKind::Inside);
            self.words(ui, planned, card, rect, state);
            self.figures(ui, planned, card, rect);
        } else if self.zoom() >= WORDS_BELOW {
            ui.painter().rect(
                rect,
                radius,
                colors.card.blend(badge.1.gamma_multiply(0.16)),
                outline,
                StrokeKind::Inside,
            );
            match self.workspace.board.flow {
                Flow::Right => self.few_words(ui, planned, card, rect, state),
                // The wires leave no room for the name below.
                Flow::Down => {
                    let room = rect.shrink2(vec2(3.0, 0.0));
                    paint_name(ui, room, egui::Align::Center, name, FontId::proportional(10.5), colors.text)
                }
            }
        } else {
            let outline = if is_selected || mark.is_some() { outline } else { Stroke::NONE };
            ui.painter().rect(rect, 0, colors.card.blend(badge.1.gamma_multiply(0.55)), outline, StrokeKind::Outside);
        }
        ui.set_opacity(opacity);
        // Far out, with hundreds of cards in view, only the one that is pointed at has sockets.
        let is_near = || ui.ctx().pointer_latest_pos().is_some_and(|pointer| rect.expand(14.0).contains(pointer));
        if self.zoom() >= SUMMARY_INSIDE || (self.zoom() >= WORDS_BELOW && is_near()) {
            self.sockets(ui, planned, card, on_board);
        }
        if self.zoom() >= WORDS_BELOW {
            // In a small card of a downward flow, the hourglass would cover the name.
            if self.zoom() >= WORDS_INSIDE || self.workspace.board.flow == Flow::Right {
                self.gates(ui, planned, card, on_board);
            }
            self.to_do_badge(ui, name, card, rect);
        }
    }

    fn to_do_badge(&self, ui: &Ui, name: &str, card: &Card, rect: Rect) {
        if card.to_dos.all == 0 {
            return;
        }
        let (colors, count) = (Colors::of(ui), card.to_dos.all);
        let (glyph, color) = colors.to_do(card.to_dos.manual > 0);
        let text = if count == 1 { glyph.to_owned() } else { format!("{glyph} {count}") };
        let galley = ui.painter().layout_no_wrap(text, FontId::proportional(self.text_size(11.0)), colors.panel);
        let place = Align2::RIGHT_CENTER.anchor_size(rect.right_top() - vec2(0.0, 2.0), galley.size());
        ui.painter().rect_filled(place.expand2(vec2(4.0, 1.0)), 8, color);
        ui.painter().galley(place.min, galley, colors.panel);
        let label = format!("{name}: {}", card.to_dos.in_words());
        named(ui.interact(place, ui.id().with(("to do", name)), egui::Sense::empty()), WidgetType::Label, &label);
    }

    fn few_words(&self, ui: &Ui, planned: &Planned, card: &Card, rect: Rect, state: Option<(&str, egui::Color32)>) {
        let (colors, has_summary) = (Colors::of(ui), self.zoom() >= SUMMARY_INSIDE);
        let (size, mut room) =
            (FontId::proportional((self.zoom() * 34.0).round().max(11.0)), rect.shrink2(vec2(4.0, 0.0)));
        if let Some((glyph, color)) = state {
            room.max.x = paint_line(ui, room, Align2::RIGHT_CENTER, glyph, size.clone(), color).left();
        }
        let (anchor, (glyph, color)) =
            (if has_summary { Align2::LEFT_CENTER } else { Align2::CENTER_CENTER }, colors.badge(planned.kind));
        let room = room.with_min_x(paint_line(ui, room, anchor, glyph, size, color).right() + 3.0);
        if has_summary {
            paint_line(ui, room, anchor, &one_line(&card.summary, 30), FontId::proportional(10.5), colors.muted);
        }
    }

    fn words(&self, ui: &Ui, planned: &Planned, card: &Card, rect: Rect, state: Option<(&str, egui::Color32)>) {
        let (colors, zoom) = (Colors::of(ui), self.zoom());
        let (flow, small) = (self.workspace.board.flow, FontId::proportional(self.text_size(11.5)));
        let strip = if flow == Flow::Down { card.inlets.height() } else { 0.0 };
        let header = Rect::from_min_size(rect.min + vec2(0.0, strip * zoom), flow.header() * zoom);
        let tile =
            Rect::from_center_size(header.left_center() + vec2(24.0 * zoom, 0.0), Vec2::splat((30.0 * zoom).round()));
        paint_badge(ui, tile, colors.badge(planned.kind));
        let words = Rect::from_min_max(header.min + vec2(46.0 * zoom, 0.0), header.max - vec2(5.0 * zoom, 0.0));
        let font = theme::bold(self.text_size(if flow == Flow::Down { 12.5 } else { 13.0 }));
        let sign = FontId::proportional(self.text_size(14.0));
        let width = ui.painter().layout_no_wrap(planned.name().to_owned(), font.clone(), colors.text).size().x;
        let wraps = flow == Flow::Down && width > words.width() - if state.is_some() { sign.size } else { 0.0 };
        let (mut above, mut below) = match wraps {
            true => words.split_top_bottom_at_y(words.bottom() - small.size - 8.0 * zoom),
            false => words.split_top_bottom_at_fraction(0.52),
        };
        if let Some((glyph, color)) = state {
            let (line, anchor) =
                if wraps { (&mut below, Align2::RIGHT_TOP) } else { (&mut above, Align2::RIGHT_BOTTOM) };
            line.max.x = paint_line(ui, *line, anchor, glyph, sign, color).left();
        }
        paint_line(ui, below, Align2::LEFT_TOP, &one_line(&card.summary, 60), small, colors.muted);
        if !wraps {
            above.min.y = above.bottom() - 1.25 * font.size;
        }
        paint_name(ui, above, Align::LEFT, planned.name(), font, colors.text);
        if rect.bottom() > header.bottom() + 1.0 {
            ui.painter().hline(rect.shrink(2.0).x_range(), header.bottom(), Stroke::new(1.0, colors.hover));
        }
        for (at, name) in card.inlets.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            self.socket_name(ui, rect, &card.inlets, at, false, name);
        }
    }

    /// The names of its outputs, and what the last run counted and timed.
    fn figures(&self, ui: &Ui, planned: &Planned, card: &Card, rect: Rect) {
        let (colors, small, run) =
            (Colors::of(ui), FontId::proportional(self.text_size(11.5)), self.workspace.current_run());
        // A wire shows its own count. An output without one shows it here.
        let unwired = |port: &Port| run?.rows.get(port).copied().filter(|_| !self.workspace.plan.is_wired(port));
        for (at, port) in card.outputs.iter().enumerate().filter(|(_, port)| port.output != MAIN) {
            let label =
                unwired(port).map_or(port.output.clone(), |rows| format!("{} · {}", port.output, grouped(rows)));
            self.socket_name(ui, rect, &card.outlets, at, true, &label);
        }
        let below = Rect::from_min_size(rect.left_bottom() + vec2(4.0, 2.0), vec2(rect.width() - 8.0, 16.0));
        if let Some(rows) = unwired(&Port::new(planned.name(), MAIN)) {
            paint_line(ui, below, Align2::RIGHT_TOP, &counted(rows, "row"), small.clone(), colors.muted);
        }
        if let Some((run, seconds)) = run.and_then(|run| Some((run, *run.seconds.get(planned.name())?))) {
            let is_slow = seconds > 1.0 && seconds > run.report.seconds / 3.0;
            let time = paint_line(
                ui,
                below,
                Align2::LEFT_TOP,
                &duration(seconds),
                small,
                if is_slow { colors.warning } else { colors.muted },
            );
            named(
                ui.interact(time, ui.id().with(("time", planned.name())), egui::Sense::hover()),
                WidgetType::Label,
                &format!("Time of {}", planned.name()),
            );
        }
    }
}
