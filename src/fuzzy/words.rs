//! Cutting a text into the words that are compared.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed as Composing;
use serde::{Deserialize, Serialize};

use crate::values::letters;

/// SSIS's. White space always parts words.
pub const DELIMITERS: &str = " ,.;:-\"'&/\\@!?()<>[]{}|#*^%";

#[derive(Clone, Serialize, Deserialize)]
pub struct Splitting {
    pub delimiters: String,
    pub match_case: bool,
    pub match_accents: bool,
}

impl Default for Splitting {
    fn default() -> Self {
        Self { delimiters: DELIMITERS.to_owned(), match_case: false, match_accents: false }
    }
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub text: String,
    /// It stands in brackets, or otherwise says little about who is meant.
    pub is_aside: bool,
}

impl Piece {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_aside: false }
    }
}

impl Splitting {
    pub fn folded<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::from(text);
        if !text.is_ascii() {
            let plain = |letter| match letter {
                '‐'..='―' | '−' => '-',
                '‘'..='‛' | 'ʻ' | 'ʼ' => '\'',
                '“'..='‟' | '«' | '»' => '"',
                '、' | '。' | '・' | '·' => ',',
                other => other,
            };
            text = letters::katakana(&Composing::new_nfkc().normalize(&text)).chars().map(plain).collect();
        }
        if !self.match_case {
            text = text.to_lowercase().into();
        }
        if !self.match_accents && !text.is_ascii() {
            let spelt = [("ß", "ss"), ("æ", "ae"), ("œ", "oe"), ("ı", "i"), ("ς", "σ")];
            let bare = spelt.iter().fold(letters::without_accents(&text), |text, (from, to)| text.replace(from, to));
            text = Composing::new_nfc().normalize(&bare).into_owned().into();
        }
        text
    }

    /// Digits and letters part where they meet, and a number such as 0.5 or 1/2 stays whole.
    /// A text of delimiters alone is one word.
    pub fn split(&self, text: &str) -> Vec<Piece> {
        let text = self.folded(text);
        let (mut pieces, mut depth, mut last) = (Vec::<Piece>::new(), 0_u32, None::<char>);
        for (at, letter) in text.char_indices() {
            let ends_with = |ending: &str| {
                let rest = text[at..].strip_prefix(ending);
                last.is_some() && rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
            };
            match letter {
                '(' | '[' => depth += 1,
                ')' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            let digits_after = text[at + letter.len_utf8()..].bytes().take(4).take_while(u8::is_ascii_digit).count();
            if ".,/".contains(letter) && digits_after > 0 {
                let number = pieces.last_mut().filter(|_| last.is_some_and(|last| last.is_ascii_digit()));
                match (number, letter) {
                    (Some(_), ',') if digits_after == 3 => continue,
                    (Some(number), _) if letter != '/' || number.text.len() < 3 => {
                        number.text.push(if letter == '/' { '/' } else { '.' })
                    }
                    (None, '.') if text[..at].chars().next_back().is_none_or(char::is_whitespace) => {
                        pieces.push(Piece { text: "0.".into(), is_aside: depth > 0 })
                    }
                    _ => {
                        last = None;
                        continue;
                    }
                }
                last = Some('0');
                continue;
            }
            if letter.is_whitespace() || self.delimiters.contains(letter) {
                last = last.filter(|_| ends_with("'s") || ends_with("'S"));
                continue;
            }
            let goes_on = last.is_some_and(|last| {
                let changes =
                    last.is_ascii_digit() && letter.is_alphabetic() || last.is_alphabetic() && letter.is_ascii_digit();
                let is_ordinal = || ["st", "nd", "rd", "th"].into_iter().any(ends_with);
                (!changes || is_ordinal()) && !letters::is_ideograph(last) && !letters::is_ideograph(letter)
            });
            match pieces.last_mut().filter(|_| goes_on) {
                Some(piece) => piece.text.push(letter),
                None => pieces.push(Piece { text: letter.into(), is_aside: depth > 0 }),
            }
            last = Some(letter);
        }
        for piece in &mut pieces {
            let whole = piece.text.split_once('.').filter(|(_, zeros)| ["0", "00"].contains(zeros));
            piece.text.truncate(whole.map_or(piece.text.len(), |(whole, _)| whole.len()));
        }
        if pieces.is_empty() && !text.trim().is_empty() {
            pieces.push(Piece::new(text.trim()));
        }
        pieces
    }
}
