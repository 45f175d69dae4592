//! Scripts that egui does not draw by itself: those that its fonts lack, and those written from right to left.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::mpsc;

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::{FontData, FontFamily, FontId, Shape};
use skrifa::MetadataProvider;
use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};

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

/// The text in the order in which to lay it out. egui turns each word of Arabic or Hebrew around by itself,
/// but sets the words from left to right.
pub fn visual(text: &str) -> Cow<'_, str> {
    const BREAK: char = '\u{200b}';
    let is_leftward = |letter: char| matches!(bidi_class(letter), BidiClass::R | BidiClass::AL);
    if text.is_ascii() || !text.chars().any(is_leftward) {
        return text.into();
    }
    let (levels, runs) = ParagraphBidiInfo::new(text, None).visual_runs(0..text.len());
    let mut shown = String::new();
    for run in runs {
        let letters: Vec<char> = text[run.clone()].chars().collect();
        let is_in_word =
            |letter: &char| is_leftward(*letter) || matches!(bidi_class(*letter), BidiClass::NSM | BidiClass::BN);
        if levels[run.start].is_rtl() {
            for piece in letters.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).rev() {
                shown.extend(piece.iter().copied().map(mirrored).chain([BREAK]));
            }
        } else {
            // Arabic digits are written from left to right, but would be turned around as a word is.
            let is_digit =
                |letter: &char| !letter.is_ascii() && matches!(bidi_class(*letter), BidiClass::AN | BidiClass::EN);
            letters
                .iter()
                .for_each(|letter| shown.extend([*letter].into_iter().chain(is_digit(letter).then_some(BREAK))));
        }
    }
    shown.into()
}

fn mirrored(letter: char) -> char {
    const PAIRS: [char; 10] = ['(', ')', '[', ']', '{', '}', '<', '>', '«', '»'];
    PAIRS.iter().position(|known| *known == letter).map_or(letter, |at| PAIRS[at ^ 1])
}

#[cfg(test)]
mod tests {
    use super::visual;

    #[test]
    fn words_change_places_and_keep_their_letters() {
        let shown = |text| visual(text).replace('\u{200b}', "");
        assert_eq!(shown("Zürich (ZH)"), "Zürich (ZH)");
        assert_eq!(shown("תל אביב (12)"), "(12) אביב תל");
        assert_eq!(shown("to شارع النيل now"), "to النيل شارع now");
    }
}
