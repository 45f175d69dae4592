//! Text that is written from right to left.

use std::borrow::Cow;

use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};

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
