//! The panel that describes the column under the grid's cursor.

use std::sync::Arc;

use egui::{Align, Label, Layout, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::charts::{self, Quality};
use crate::designer::bidi::visual;
use crate::designer::theme::{self, icon};
use crate::designer::widgets;
use crate::designer::worker::Rows;
use crate::values::Type;
use crate::values::format::{counted, grouped, one_line, short_float};
use crate::values::profile::Profile;

pub fn show(ui: &mut Ui, rows: &Rows, profiles: &[Arc<Profile>], column: usize) {
    ui.take_available_space();
    let Some(((field, _), profile)) = rows.columns.get(column).zip(profiles.get(column)) else {
        return widgets::empty_state(ui, icon::HOURGLASS_MEDIUM, "Counting…");
    };
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        // The scroll bar would cover the numbers.
        ui.set_max_width(ui.available_width() - 12.0);
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.spacing_mut().interact_size.y = 0.0;
        widgets::heading(ui, &format!("{} {}", theme::type_icon(field.kind), one_line(&field.name, 60)));
        widgets::hint(
            ui,
            &format!(
                "{}, {}{}",
                field.kind,
                counted(profile.rows, "row"),
                if rows.shown().sampled { " of a sample" } else { "" }
            ),
        );
        chart(ui, profile);
        let count = |name, count: u64| Some((name, grouped(count)));
        let end = |name, at: usize| profile.range.as_ref().map(|range| (name, one_line(&range[at], 60)));
        let facts = [
            count("Distinct", profile.distinct),
            count("Only once", profile.unique),
            end("Least", 0),
            end("Greatest", 1),
            profile.mean.map(|mean| ("Mean", format!("about {}", short_float(mean, Type::Single)))),
            count("NULL", profile.nulls),
            count("Empty or only spaces", profile.blanks).filter(|_| field.kind.is_text()),
            count("With spaces around", profile.padded).filter(|_| field.kind.is_text()),
        ];
        for (name, value) in facts.into_iter().flatten() {
            let row = ui.horizontal(|ui| {
                ui.weak(name);
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    ui.add(Label::new(visual(&value)).truncate().selectable(true))
                });
            });
            widgets::named(row.response, WidgetType::Other, &format!("{name}: {value}"));
        }
        ui.add_space(6.0);
        let quality = Quality::new(profile, field, rows);
        let bar = ui.allocate_space(vec2(ui.available_width(), 6.0)).1;
        quality.paint(ui, bar);
        quality.legend(ui, profile);
    });
}

fn chart(ui: &mut Ui, profile: &Profile) {
    ui.add_space(4.0);
    if profile.histogram.is_empty() {
        for value in profile.most_frequent.iter().take(if profile.distinct > 8 { 6 } else { 8 }) {
            let line = ui.allocate_space(vec2(ui.available_width(), 16.0)).1;
            charts::frequency(ui, line, value, profile.most_frequent[0].1, &grouped(value.1), 11.5);
        }
    } else {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 84.0), Sense::hover());
        if let Some((rows, [least, most])) =
            charts::histogram(ui, rect, &profile.histogram).and_then(|bin| Some((bin.rows, bin.range.as_ref()?)))
        {
            response.on_hover_text_at_pointer(format!("{} from {least} to {most}", counted(rows, "row")));
        }
    }
    ui.add_space(6.0);
}
