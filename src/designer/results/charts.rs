//! The bar and the charts that sum a column up.

use egui::{Align2, Color32, FontId, Rect, RichText, Ui, vec2};

use crate::designer::theme::Colors;
use crate::designer::widgets::{self, paint_line};
use crate::designer::worker::Rows;
use crate::nodes::Figure;
use crate::values::Field;
use crate::values::format::{counted, grouped, one_line, quoted};
use crate::values::profile::{Bin, Profile};

pub struct Quality {
    valid: u64,
    /// The values that do not fit the rest of a text column, and those that the node failed on.
    errors: u64,
    empty: u64,
    ignored: u64,
    redirected: u64,
}

impl Quality {
    pub fn new(profile: &Profile, field: &Field, rows: &Rows) -> Self {
        // The counts are of the node's whole result, so they say nothing of a view or another output.
        let is_result = rows.viewed.is_none() && rows.port.output.is_empty();
        let failed = |figure: fn(String) -> Figure| {
            rows.preview.figure(&figure(field.name.clone())).filter(|_| is_result).unwrap_or(0)
        };
        let (ignored, redirected) = (failed(Figure::Ignored).min(profile.nulls), failed(Figure::Redirected));
        let misfits = profile.misfits.as_ref().map_or(0, |misfits| misfits.rows);
        let valid = profile.rows - profile.nulls - profile.blanks - misfits;
        Self {
            valid,
            errors: misfits + ignored + redirected,
            empty: profile.nulls + profile.blanks - ignored,
            ignored,
            redirected,
        }
    }

    fn parts(&self, colors: &Colors) -> [(&'static str, u64, Color32); 3] {
        [
            ("Valid", self.valid, colors.success),
            ("Error", self.errors, colors.error),
            ("Empty", self.empty, colors.wire),
        ]
    }

    pub fn in_words(&self) -> String {
        format!("{} valid, {}, {} empty", grouped(self.valid), counted(self.errors, "error"), grouped(self.empty))
    }

    pub fn paint(&self, ui: &Ui, rect: Rect) {
        // One bad value in a million must still be seen.
        const LEAST: f32 = 3.0;
        let parts = self.parts(Colors::of(ui)).into_iter().filter(|(_, count, _)| *count > 0);
        let (spare, all) =
            (rect.width() - LEAST * parts.clone().count() as f32, (self.valid + self.errors + self.empty) as f32);
        parts.fold(rect.left(), |left, (_, count, color)| {
            let right = left + LEAST + spare * count as f32 / all;
            ui.painter().rect_filled(Rect::from_x_y_ranges(left..=right, rect.y_range()), 1, color);
            right
        });
    }

    pub fn legend(&self, ui: &mut Ui, profile: &Profile) {
        let all = self.valid + self.errors + self.empty;
        for (name, count, color) in self.parts(Colors::of(ui)) {
            ui.label(RichText::new(format!("{name}: {} ({})", grouped(count), percent(count, all))).color(color));
        }
        let misfits = profile.misfits.as_ref().map(|misfits| {
            let examples: Vec<String> = misfits.first.iter().take(4).map(|text| quoted(text)).collect();
            format!("Most values are {}, but not {}.", misfits.most_are, examples.join(", "))
        });
        let ignored =
            (self.ignored > 0).then(|| format!("{} failed here, and became NULL.", counted(self.ignored, "value")));
        let redirected = (self.redirected > 0)
            .then(|| format!("{} failed here, and left by the output errors.", counted(self.redirected, "row")));
        [misfits, ignored, redirected].into_iter().flatten().for_each(|text| widgets::hint(ui, &text));
    }
}

/// Only none is 0%, and only all is 100%.
pub fn percent(count: u64, all: u64) -> String {
    match count as f64 * 100.0 / all.max(1) as f64 {
        share if share < 1.0 && count > 0 => "<1%".to_owned(),
        share if share > 99.0 && count < all => ">99%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// Returns the bar under the pointer.
pub fn histogram<'a>(ui: &Ui, rect: Rect, bins: &'a [Bin]) -> Option<&'a Bin> {
    let (most, width) = (bins.iter().map(|bin| bin.rows).max().unwrap_or(1) as f32, rect.width() / bins.len() as f32);
    let mut hovered = None;
    for (at, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.rows > 0) {
        let slot = Rect::from_min_size(rect.min + vec2(at as f32 * width, 0.0), vec2(width - 1.0, rect.height()));
        let is_hovered = ui.rect_contains_pointer(slot);
        hovered = hovered.or(is_hovered.then_some(bin));
        let bar = slot.with_min_y(slot.bottom() - (rect.height() * bin.rows as f32 / most).max(1.5));
        ui.painter().rect_filled(bar, 0, Colors::of(ui).accent.gamma_multiply(if is_hovered { 1.0 } else { 0.6 }));
    }
    hovered
}

/// One value on a bar as long as its share of `most`.
pub fn frequency(ui: &Ui, rect: Rect, (text, count): &(String, u64), most: u64, aside: &str, size: f32) {
    let colors = Colors::of(ui);
    ui.painter().rect_filled(
        rect.with_max_x(rect.left() + rect.width() * *count as f32 / most as f32).shrink2(vec2(0.0, 0.5)),
        1,
        colors.accent.gamma_multiply(0.18),
    );
    let room = rect.shrink2(vec2(3.0, 0.0));
    let aside = paint_line(ui, room, Align2::RIGHT_CENTER, aside, FontId::proportional(size), colors.muted);
    let text = if text.is_empty() || text.trim() != text { quoted(text) } else { one_line(text, 80) };
    paint_line(
        ui,
        room.with_max_x(aside.left() - 4.0),
        Align2::LEFT_CENTER,
        &text,
        FontId::proportional(size),
        colors.text,
    );
}

/// The chart in a column's header.
pub fn small(ui: &Ui, rect: Rect, profile: &Profile) {
    const LINE: f32 = 12.0;
    if !profile.histogram.is_empty() {
        histogram(ui, rect.shrink2(vec2(0.0, 2.0)), &profile.histogram);
    } else if profile.unique == profile.distinct && profile.distinct > 3 {
        paint_line(ui, rect, Align2::LEFT_CENTER, "All different", FontId::proportional(11.0), Colors::of(ui).muted);
    } else {
        for (at, value) in profile.most_frequent.iter().take(3).enumerate() {
            let line = Rect::from_min_size(rect.min + vec2(0.0, at as f32 * LINE), vec2(rect.width(), LINE));
            frequency(ui, line, value, profile.most_frequent[0].1, &percent(value.1, profile.rows), 10.0);
        }
    }
}
