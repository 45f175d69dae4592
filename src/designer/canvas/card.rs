//! How a node is drawn. As the view zooms out, it keeps what can still be read.

use std::collections::HashMap;

use egui::{Align2, FontId, Pos2, Rect, Shadow, Stroke, StrokeKind, Ui, Vec2, WidgetType, pos2, vec2};

use super::dragging::Drag;
use super::{POINTER, Scene};
use crate::designer::board::{COLUMN, Card, HEADER, ROW, WIDTH};
use crate::designer::commands::Command;
use crate::designer::gestures::Socket;
use crate::designer::runner::duration;
use crate::designer::selection::Selection;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_badge, paint_line};
use crate::engine::Planned;
use crate::nodes::MAIN;
use crate::package::{Diagnostic, Port};
use crate::values::format::{counted, grouped, one_line};

/// The least zoom at which a card holds all its text, its summary, and its icon with its name below.
const WORDS_INSIDE: f32 = 0.6;
const SUMMARY_INSIDE: f32 = 0.45;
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
        for ((planned, _), rect) in shown.iter().filter(|_| (WORDS_BELOW..WORDS_INSIDE).contains(&self.zoom())) {
            let below = Rect::from_center_size(
                self.to_screen * rect.center_bottom() + vec2(0.0, 7.0),
                vec2((COLUMN - 8.0) * self.zoom(), 14.0),
            );
            let time = workspace
                .current_run()
                .filter(|_| self.zoom() >= SUMMARY_INSIDE)
                .and_then(|run| run.seconds.get(planned.name()));
            let label = time
                .map_or(planned.name().to_owned(), |seconds| format!("{} · {}", planned.name(), duration(*seconds)));
            paint_line(ui, below, Align2::CENTER_CENTER, &label, FontId::proportional(11.0), Colors::of(ui).text);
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
                Rename,
                Switch,
                Freeze,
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
            self.waiting(planned).into_iter().for_each(|text| widgets::hint(ui, &text));
            worst.into_iter().for_each(|problem| widgets::message(ui, problem));
        });
        let mark = worst.map(|problem| colors.severity(problem.severity));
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
            let (size, mut room) =
                (FontId::proportional((self.zoom() * 34.0).round().max(11.0)), rect.shrink2(vec2(4.0, 0.0)));
            if let Some((glyph, color)) = state {
                room.max.x = paint_line(ui, room, Align2::RIGHT_CENTER, glyph, size.clone(), color).left();
            }
            let has_summary = self.zoom() >= SUMMARY_INSIDE;
            let icon = paint_line(
                ui,
                room,
                if has_summary { Align2::LEFT_CENTER } else { Align2::CENTER_CENTER },
                badge.0,
                size,
                badge.1,
            );
            if has_summary {
                let summary = one_line(&card.summary, 30);
                paint_line(
                    ui,
                    room.with_min_x(icon.right() + 3.0),
                    Align2::LEFT_CENTER,
                    &summary,
                    FontId::proportional(10.5),
                    colors.muted,
                );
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
            self.gates(ui, planned, card, on_board);
        }
    }

    fn waited_for(&self, planned: &Planned) -> &[&'static str] {
        self.workspace.worker.checked.waits.get(planned.name()).map_or(&[], Vec::as_slice)
    }

    fn waiting(&self, planned: &Planned) -> Option<String> {
        let whose = match self.waited_for(planned) {
            [] => return None,
            all if all.len() == planned.inputs.len() => "all its rows".to_owned(),
            some => format!("all rows of {}", some.join(" and ")),
        };
        Some(format!("{} It must see {whose} before it gives any.", icon::HOURGLASS_MEDIUM))
    }

    /// An hourglass at each input whose rows must all come before any leave.
    fn gates(&self, ui: &Ui, planned: &Planned, card: &Card, on_board: Rect) {
        let (colors, radius) = (Colors::of(ui), (8.5 * self.zoom()).max(6.0));
        let inputs =
            planned.inputs.iter().enumerate().filter(|(_, input)| self.waited_for(planned).contains(&input.name));
        for (at, input) in inputs {
            let centre = self.to_screen * (on_board.left_top() + vec2(0.0, card.input_offset(at)));
            let rect = Rect::from_center_size(centre, Vec2::splat(2.0 * radius));
            let painter = ui.painter();
            painter.circle(centre, radius, colors.card, Stroke::new(1.2, colors.wire));
            painter.text(
                centre,
                Align2::CENTER_CENTER,
                icon::HOURGLASS_MEDIUM,
                FontId::proportional((1.4 * radius).round()),
                colors.text,
            );
            let name = format!("{} waits for all of {}", planned.name(), input.name);
            named(ui.interact(rect, ui.id().with(&name), egui::Sense::empty()), WidgetType::Label, &name);
        }
    }

    fn words(&self, ui: &Ui, planned: &Planned, card: &Card, rect: Rect, state: Option<(&str, egui::Color32)>) {
        let (colors, zoom) = (Colors::of(ui), self.zoom());
        let side = (30.0 * zoom).round();
        paint_badge(
            ui,
            Rect::from_min_size(rect.min + vec2(9.0, 10.0) * zoom, Vec2::splat(side)),
            colors.badge(planned.kind),
        );
        let header = Rect::from_min_max(
            rect.min + vec2(46.0 * zoom, 0.0),
            pos2(rect.right() - 5.0 * zoom, rect.top() + HEADER * zoom),
        );
        let (mut above, below) = header.split_top_bottom_at_fraction(0.52);
        let small = FontId::proportional(self.text_size(11.5));
        paint_line(ui, below, Align2::LEFT_TOP, &one_line(&card.summary, 60), small.clone(), colors.muted);
        if let Some((glyph, color)) = state {
            above.max.x =
                paint_line(ui, above, Align2::RIGHT_BOTTOM, glyph, FontId::proportional(self.text_size(14.0)), color)
                    .left();
        }
        paint_line(ui, above, Align2::LEFT_BOTTOM, planned.name(), theme::bold(self.text_size(13.0)), colors.text);
        if card.rect.height() > HEADER {
            ui.painter().hline(rect.shrink(2.0).x_range(), header.bottom(), Stroke::new(1.0, colors.hover));
        }
        for (at, input) in
            planned.inputs.iter().enumerate().map(|(at, input)| (card.input_row(at), input)).filter(|(at, _)| *at > 0)
        {
            paint_line(
                ui,
                self.row(rect, Card::row_offset(at)).translate(vec2(4.0 * zoom, 0.0)),
                Align2::LEFT_CENTER,
                input.label(),
                small.clone(),
                colors.muted,
            );
        }
    }

    fn row(&self, card: Rect, offset: f32) -> Rect {
        Rect::from_center_size(
            pos2(card.center().x, card.top() + offset * self.zoom()),
            vec2(WIDTH - 18.0, ROW) * self.zoom(),
        )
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
            paint_line(
                ui,
                self.row(rect, card.output_offset(at)),
                Align2::RIGHT_CENTER,
                &label,
                small.clone(),
                colors.muted,
            );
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

    fn sockets(&mut self, ui: &Ui, planned: &Planned, card: &Card, on_board: Rect) {
        let (name, shown) = (planned.name(), self.workspace.previewed_port());
        for (at, input) in planned.inputs.iter().enumerate() {
            let centre = on_board.left_top() + vec2(0.0, card.input_offset(at));
            let response = self.socket(ui, centre, 0.0, &format!("Input {name}.{}", input.name), false);
            if response.hovered() && self.waited_for(planned).contains(&input.name) {
                response.clone().on_hover_text(self.waiting(planned).unwrap_or_default());
            }
            self.begin(&response, |_| Drag::Wire(Socket::Input(name.to_owned(), input.name), centre));
            let wire = planned.wires.iter().find(|wire| wire.input == input.name).filter(|_| response.clicked());
            self.clicked =
                wire.map(|wire| (Selection::of_wire((wire.clone(), name.to_owned())), false)).or(self.clicked.take());
        }
        for (at, port) in card.outputs.iter().enumerate() {
            let centre = on_board.right_top() + vec2(0.0, card.output_offset(at));
            let label = if port.output == MAIN || self.zoom() < WORDS_INSIDE { 0.0 } else { 60.0 * self.zoom() };
            let response = self.socket(ui, centre, label, &format!("Output {port}"), shown.as_ref() == Some(port));
            self.begin(&response, |_| Drag::Wire(Socket::Output(port.clone()), centre));
            self.clicked = response.clicked().then(|| (Selection::of_port(port), false)).or(self.clicked.take());
        }
    }

    /// `label` is how far to its left it answers to the pointer too.
    fn socket(&self, ui: &Ui, centre: Pos2, label: f32, name: &str, is_shown: bool) -> egui::Response {
        let (centre, colors) = (self.to_screen * centre, Colors::of(ui));
        let reach = Rect::from_center_size(centre, Vec2::splat(ROW * self.zoom()).max(vec2(14.0, 0.0)));
        let response = ui.interact(reach.with_min_x(reach.left() - label), ui.id().with(name), POINTER);
        let (radius, color) = if response.hovered() || is_shown { (5.5, colors.accent) } else { (4.5, colors.wire) };
        ui.painter().circle(centre, (radius * self.zoom()).max(2.0), color, Stroke::new(1.0, colors.canvas));
        named(response, WidgetType::Other, name).on_hover_cursor(egui::CursorIcon::Crosshair)
    }
}
