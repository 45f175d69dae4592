//! The system's fonts, for the characters that the built-in ones lack.

use std::collections::HashSet;
use std::sync::mpsc;

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::{FontData, FontFamily, FontId, Shape};
use skrifa::MetadataProvider;

use super::theme;

/// Watches what is drawn, and adds one of the system's fonts when a character has no glyph.
#[derive(Default)]
pub struct SystemFonts {
    met: HashSet<char>,
    new: Vec<char>,
    finder: Option<mpsc::Sender<char>>,
}

impl egui::Plugin for SystemFonts {
    fn debug_name(&self) -> &'static str {
        "system fonts"
    }

    fn output_hook(&mut self, context: &egui::Context, output: &mut egui::FullOutput) {
        for shape in &output.shapes {
            if let Shape::Text(text) = &shape.shape {
                let wide = text.galley.text().chars().filter(|letter| *letter > '\u{4ff}');
                self.new.extend(wide.filter(|letter| self.met.insert(*letter)));
            }
        }
        let lacks = |letter: &char| !context.fonts_mut(|fonts| fonts.has_glyph(&FontId::default(), *letter));
        for letter in self.new.drain(..).filter(lacks) {
            let _ = self.finder.get_or_insert_with(|| start_finder(context.clone())).send(letter);
        }
    }
}

fn start_finder(context: egui::Context) -> mpsc::Sender<char> {
    let (letters, wanted) = mpsc::channel();
    std::thread::spawn(move || {
        let mut system = fontdb::Database::new();
        system.load_system_fonts();
        let mut faces: Vec<&fontdb::FaceInfo> = system.faces().collect();
        faces.sort_by_key(|face| {
            let (name, is_slanted) = (&face.post_script_name, face.style != fontdb::Style::Normal);
            let is_for_screens = ["NotoSans", "UI", "YaHei", "PingFang"].iter().any(|part| name.contains(part));
            (
                is_slanted,
                face.weight.0.abs_diff(400),
                face.monospaced,
                !is_for_screens,
                name.contains("Serif"),
                name.clone(),
            )
        });
        let mut added = Vec::new();
        for letter in wanted {
            let has_it = |face: &&&fontdb::FaceInfo| {
                system.with_face_data(face.id, |bytes, at| draws(bytes, at, letter)) == Some(true)
            };
            if !added.iter().any(|face| has_it(&face))
                && let Some(face) = faces.iter().find(has_it)
                && let Some(bytes) = system.with_face_data(face.id, |bytes, _| bytes.to_vec())
            {
                let families = [FontFamily::Proportional, FontFamily::Monospace, theme::bold(0.0).family];
                let families = families.map(|family| InsertFontFamily { family, priority: FontPriority::Lowest });
                let data = FontData { index: face.index, ..FontData::from_owned(bytes) };
                context.add_font(FontInsert::new(&face.post_script_name, data, families.into()));
                context.request_repaint();
                added.push(*face);
            }
        }
    });
    letters
}

/// egui draws outlines, so a font of coloured pictures will not do.
fn draws(bytes: &[u8], index: u32, letter: char) -> bool {
    let font = skrifa::FontRef::from_index(bytes, index);
    font.is_ok_and(|font| font.charmap().map(letter).is_some_and(|glyph| font.outline_glyphs().get(glyph).is_some()))
}
