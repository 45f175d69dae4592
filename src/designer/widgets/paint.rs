//! Text and icons that are painted into a given room, and take no part in the layout.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, FontId, Rect, Ui};

use crate::designer::bidi::visual;
use crate::designer::theme::RADIUS;

/// One line of text, cut with an ellipsis where it does not fit.
pub fn paint_line(ui: &Ui, room: Rect, anchor: Align2, text: &str, font: FontId, color: Color32) -> Rect {
    let mut job = LayoutJob::simple_singleline(visual(&text.replace('\n', " ")).into_owned(), font, color);
    job.wrap = TextWrapping::truncate_at_width(room.width().max(0.0));
    let galley = ui.painter().layout_job(job);
    let rect = anchor.align_size_within_rect(galley.size(), room);
    ui.painter().galley(rect.min, galley, color);
    rect
}

/// A name on as many lines as fit. Long names often differ only at their ends, so it is cut in the middle.
pub fn paint_name(ui: &Ui, room: Rect, align: egui::Align, name: &str, font: FontId, color: Color32) {
    let line = (font.size * 1.12).round();
    let rows = ((room.height() + 1.0) / line).max(1.0) as usize;
    let lay_out = |text: &str| {
        let mut job = LayoutJob::simple(visual(text).into_owned(), font.clone(), color, room.width().max(1.0));
        (job.wrap.max_rows, job.wrap.break_anywhere, job.halign) = (rows, rows == 1, align);
        job.sections.iter_mut().for_each(|section| section.format.line_height = Some(line));
        ui.painter().layout_job(job)
    };
    let letters: Vec<char> = name.replace('\n', " ").chars().collect();
    let mut galley = lay_out(&String::from_iter(&letters));
    let mut kept = galley.rows.iter().map(|row| row.glyphs.len()).sum::<usize>().min(letters.len());
    while galley.elided && kept > 6 {
        kept -= 1;
        let (start, end) = (&letters[..kept - kept * 2 / 5], &letters[letters.len() - kept * 2 / 5..]);
        galley = lay_out(&format!("{}…{}", String::from_iter(start).trim_end(), String::from_iter(end).trim_start()));
    }
    let x = room.left() + align.to_factor() * room.width();
    ui.painter().galley(egui::pos2(x, room.center().y - galley.size().y / 2.0), galley, color);
}

/// A kind's icon on a tile of its colour.
pub fn paint_badge(ui: &Ui, rect: Rect, (glyph, color): (&str, Color32)) {
    ui.painter().rect_filled(rect, RADIUS, color.gamma_multiply(0.16));
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, FontId::proportional(rect.height() * 0.62), color);
}
