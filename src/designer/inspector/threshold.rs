//! A threshold as a line across the scores of the preview, with the pairs that lie on either side of it.

use egui::{Align2, Color32, CursorIcon, FontId, Id, Key, Rect, RichText, Sense, Stroke, Ui, WidgetType, pos2, vec2};
use serde_json::Value as Json;

use super::form::{Form, Place};
use crate::designer::theme::{self, Colors, RADIUS};
use crate::designer::widgets::{self, cell, named, paint_line};
use crate::nodes::support::scores::{STEPS, ScoredPair, Step};
use crate::values::format::grouped;

const PAIRS_SHOWN: usize = 3;

fn as_score(step: usize) -> f64 {
    step as f64 / STEPS as f64
}

/// Returns the step that the line stands at, and whether it has been let go there.
fn histogram(ui: &mut Ui, name: &str, steps: &[Step], stored: usize) -> (usize, bool) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 84.0), Sense::click_and_drag());
    let (colors, plot) = (Colors::of(ui), Rect::from_min_max(rect.min + vec2(8.0, 6.0), rect.max - vec2(8.0, 18.0)));
    let width = plot.width() / steps.len() as f32;
    let pointed = response
        .interact_pointer_pos()
        .map(|pointer| (((pointer.x - plot.left()) / width).round().max(0.0) as usize).min(STEPS));
    let [down, up] =
        [Key::ArrowLeft, Key::ArrowRight].map(|key| usize::from(response.has_focus() && widgets::take_key(ui, key)));
    ui.memory_mut(|memory| {
        memory.set_focus_lock_filter(response.id, egui::EventFilter { horizontal_arrows: true, ..Default::default() })
    });
    let line = pointed.unwrap_or((stored + up).saturating_sub(down).min(STEPS));
    let (painter, x) = (ui.painter(), |step: usize| plot.left() + step as f32 * width);
    painter.rect_filled(rect, RADIUS, colors.stripe);
    // By their roots, so that a few doubtful rows show beside many sure ones.
    let most = steps.iter().map(|step| step.rows).max().unwrap_or(0).max(1) as f32;
    for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.rows > 0) {
        let top = plot.bottom() - (plot.height() * (step.rows as f32 / most).sqrt()).max(2.0);
        let bar = Rect::from_min_max(pos2(x(at) + 0.5, top), pos2(x(at + 1), plot.bottom()));
        painter.rect_filled(bar, 0, if at >= line && at > 0 { colors.success } else { colors.wire });
    }
    painter.hline(plot.x_range(), plot.bottom(), Stroke::new(1.0, colors.border));
    for step in (0..=STEPS).step_by(STEPS / 5) {
        painter.text(
            pos2(x(step), plot.bottom() + 2.0),
            Align2::CENTER_TOP,
            as_score(step),
            FontId::proportional(10.5),
            colors.muted,
        );
    }
    painter.vline(x(line), plot.y_range(), Stroke::new(2.0, colors.accent));
    painter.circle_filled(
        pos2(x(line), plot.top() + 2.0),
        if response.hovered() || response.has_focus() { 6.5 } else { 5.0 },
        colors.accent,
    );
    let is_let_go = response.drag_stopped() || response.clicked() || up + down > 0;
    named(response, WidgetType::Slider, &format!("Scores and {name}")).on_hover_cursor(CursorIcon::ResizeHorizontal);
    (line, is_let_go)
}

/// It always takes the same room, so that nothing moves while the line does.
fn side<'a>(ui: &mut Ui, title: &str, color: Color32, outwards: impl Iterator<Item = &'a Step>) {
    const LINE: f32 = 16.0;
    let mut pairs: Vec<&ScoredPair> = outwards.flat_map(|step| &step.pairs).take(PAIRS_SHOWN).collect();
    pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
    ui.label(RichText::new(title).font(theme::bold(12.0)).color(color));
    for pair in (0..PAIRS_SHOWN).map(|at| pairs.get(at)) {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 2.0 * LINE + 2.0), Sense::hover());
        let Some(ScoredPair { score, texts }) = pair else { continue };
        ui.painter().rect_filled(rect, RADIUS, color.gamma_multiply(0.09));
        paint_line(ui, rect.shrink(6.0), Align2::LEFT_CENTER, &format!("{score:.3}"), theme::bold(11.5), color);
        for (text, top) in texts.iter().zip([rect.top() + 1.0, rect.top() + 1.0 + LINE]) {
            let room = Rect::from_min_max(pos2(rect.left() + 46.0, top), pos2(rect.right() - 4.0, top + LINE));
            paint_line(ui, room, Align2::LEFT_CENTER, text, FontId::proportional(12.0), Colors::of(ui).text);
        }
        named(response, WidgetType::Other, &format!("{title}: {}", texts.join(" and ")))
            .on_hover_text(texts.join("\n"));
    }
}

impl Form<'_> {
    /// Returns the new threshold.
    pub fn threshold(&self, ui: &mut Ui, id: Id, text: &str, place: Place) -> Option<Json> {
        let Some((preview, board)) = self.preview.and_then(|preview| Some((preview, preview.scores.as_ref()?))) else {
            return widgets::hinted_draft_field(ui, id, place.name, text, "From 0 to 1").map(super::fields::literal);
        };
        let (steps, colors) = (board.steps(), Colors::of(ui));
        let stored =
            (text.parse::<f64>().unwrap_or(0.0) * STEPS as f64 - 1e-6).ceil().clamp(0.0, STEPS as f64) as usize;
        let (line, is_let_go) = histogram(ui, place.name, &steps, stored);
        let shown = if line == stored { text.to_owned() } else { as_score(line).to_string() };
        let (below, above) = steps.split_at(line.max(1));
        let typed = ui.horizontal(|ui| {
            let typed = cell(ui, 64.0, |ui| widgets::draft_field(ui, id, place.name, &shown));
            let [reach, all] = [above, &steps[..]].map(|steps| grouped(steps.iter().map(|step| step.rows).sum()));
            ui.weak(format!("{reach} of {all} have a match{}", if preview.sampled { " in the sample" } else { "" }));
            typed
        });
        side(ui, "Only just a match", colors.success, above.iter());
        side(ui, "Only just not", colors.warning, below.iter().rev());
        typed.inner.or((is_let_go && line != stored).then_some(shown)).map(super::fields::literal)
    }
}
