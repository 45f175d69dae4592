//! How one node is drawn, and where its sockets are.

use egui::{Align2, FontId, Rect, Shadow, Stroke, StrokeKind, Ui, Vec2, pos2, vec2};

use crate::designer::theme::{self, Colors, RADIUS};
use crate::designer::widgets::{paint_badge, paint_line};
use crate::engine::{Plan, Planned, Report};
use crate::nodes::{MAIN, Output};
use crate::package::{Port, Severity};
use crate::values::format::{counted, grouped};

pub const WIDTH: f32 = 172.0;
pub const HEADER: f32 = 50.0;
const ROW: f32 = 20.0;

/// The first input and the main output are level with the name. Every other socket has a labelled row below.
pub struct Card<'a> {
    pub planned: &'a Planned,
    /// The outputs that are in use or wired.
    pub outputs: Vec<&'a Output>,
}

impl<'a> Card<'a> {
    pub fn new(plan: &Plan, planned: &'a Planned) -> Self {
        let is_shown =
            |output: &&Output| output.needs.is_none() || plan.is_wired(&Port::new(planned.name(), &output.name));
        Self { planned, outputs: planned.outputs.iter().filter(is_shown).collect() }
    }

    fn output_row(&self, at: usize) -> usize {
        at + usize::from(self.outputs.first().is_some_and(|first| first.name != MAIN))
    }

    pub fn size(&self) -> Vec2 {
        let rows = self.planned.inputs.len().max(self.output_row(self.outputs.len())).saturating_sub(1);
        vec2(WIDTH, HEADER + if rows == 0 { 0.0 } else { rows as f32 * ROW + 6.0 })
    }

    /// How far below the card's top a socket is.
    pub fn input_offset(&self, at: usize) -> f32 {
        if at == 0 { HEADER / 2.0 } else { HEADER + 3.0 + (at as f32 - 0.5) * ROW }
    }

    pub fn output_offset(&self, at: usize) -> f32 {
        self.input_offset(self.output_row(at))
    }

    pub fn paint(&self, ui: &Ui, rect: Rect, selected: bool, worst: Option<Severity>, report: Option<&Report>) {
        let (colors, painter, planned) = (Colors::of(ui), ui.painter(), self.planned);
        let outline = match worst {
            _ if selected => Stroke::new(2.0, colors.accent),
            Some(Severity::Error) => Stroke::new(1.0, colors.error),
            _ => Stroke::new(1.0, colors.border),
        };
        painter.add(
            Shadow { offset: [0, 1], blur: 5, spread: 0, color: egui::Color32::from_black_alpha(22) }
                .as_shape(rect, RADIUS + 2),
        );
        painter.rect(rect, RADIUS + 2, colors.card, outline, StrokeKind::Inside);
        paint_badge(ui, Rect::from_min_size(rect.min + vec2(9.0, 10.0), Vec2::splat(30.0)), colors.badge(planned.kind));
        let mut words =
            Rect::from_min_max(rect.min + vec2(47.0, 8.0), pos2(rect.right() - 7.0, rect.top() + HEADER - 8.0));
        let summary = planned.step.as_ref().map(|step| step.summary()).filter(|summary| !summary.is_empty());
        let summary = summary.unwrap_or_else(|| planned.kind.map_or(&*planned.node.kind, |kind| kind.title).to_owned());
        paint_line(ui, words, Align2::LEFT_BOTTOM, &summary, FontId::proportional(11.5), colors.muted);
        if let Some((glyph, color)) = worst.map(|severity| colors.severity(severity)) {
            words.max.x = paint_line(ui, words, Align2::RIGHT_TOP, glyph, FontId::proportional(14.0), color).left();
        }
        paint_line(ui, words, Align2::LEFT_TOP, planned.name(), theme::bold(13.0), colors.text);
        if rect.height() > HEADER {
            painter.hline(rect.shrink(2.0).x_range(), rect.top() + HEADER, Stroke::new(1.0, colors.hover));
        }

        let small = FontId::proportional(11.5);
        let row =
            |offset: f32| Rect::from_center_size(pos2(rect.center().x, rect.top() + offset), vec2(WIDTH - 18.0, ROW));
        for (at, input) in planned.inputs.iter().enumerate().skip(1) {
            paint_line(ui, row(self.input_offset(at)), Align2::LEFT_CENTER, input.name, small.clone(), colors.muted);
        }
        // A wire shows its own count. An output without one shows it here.
        let unwired = |output: &str| {
            let port = Port::new(planned.name(), output).to_string();
            report?
                .outputs()
                .find(|output| output.port == port && (!output.connected || planned.outputs.is_empty()))
                .map(|output| output.rows)
        };
        for (at, output) in self.outputs.iter().enumerate().filter(|(_, output)| output.name != MAIN) {
            let label = unwired(&output.name)
                .map_or(output.name.clone(), |rows| format!("{} · {}", output.name, grouped(rows)));
            paint_line(ui, row(self.output_offset(at)), Align2::RIGHT_CENTER, &label, small.clone(), colors.muted);
        }
        if let Some(rows) = unwired(MAIN) {
            painter.text(
                rect.right_bottom() + vec2(-4.0, 3.0),
                Align2::RIGHT_TOP,
                counted(rows, "row"),
                small,
                colors.muted,
            );
        }
    }
}
