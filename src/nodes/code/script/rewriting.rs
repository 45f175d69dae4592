//! What is done to a script's text before Rhai reads it, so that numbers stay exact and no value is lost unseen.

use std::ops::Range;

use crate::expression::assist::Piece;
use crate::nodes::support::code_text::Language;

/// Gives a value the form in which the cases of a `switch` are written.
pub const AS_CASE: &str = "as_case";
/// They give `()`, which is NULL, where other languages give the result.
const IN_PLACE: [&str; 10] =
    ["trim", "replace", "pad", "crop", "truncate", "make_upper", "make_lower", "sort", "reverse", "dedup"];

type Pieces = [(Piece, Range<usize>)];

/// As long as the code, with comments blank and each text made a word.
fn bare(code: &str, pieces: &Pieces) -> String {
    let mut bytes = code.as_bytes().to_vec();
    for (piece, span) in pieces {
        match piece {
            Piece::Comment => bytes[span.clone()].fill(b' '),
            Piece::Text => bytes[span.clone()].fill(b'_'),
            _ => {}
        }
    }
    bytes.into_iter().map(|byte| if byte.is_ascii() { char::from(byte) } else { '_' }).collect()
}

/// The first of the signs that is wanted, and stands within no bracket that one before it opened.
fn outside_brackets(
    signs: impl Iterator<Item = (usize, char)>,
    [opening, closing]: [&str; 2],
    is_wanted: impl Fn(char) -> bool,
) -> Option<(usize, char)> {
    let mut depth = 0_usize;
    for (at, sign) in signs {
        match sign {
            _ if opening.contains(sign) => depth += 1,
            _ if depth > 0 => depth -= usize::from(closing.contains(sign)),
            _ if is_wanted(sign) => return Some((at, sign)),
            _ => {}
        }
    }
    None
}

/// Numbers are as an expression reads them: `19.99` is exact, and only `1.999e1` is a float.
pub fn rewritten(code: &str) -> String {
    let pieces = Language::Rhai.pieces(code);
    let (bare, mut edits) = (bare(code, &pieces), Vec::new());
    for (piece, span) in pieces {
        let (word, before, after) = (&code[span.clone()], &bare[..span.start], &bare[span.end..]);
        if piece == Piece::Keyword && word == "switch" {
            let Some((end, _)) = outside_brackets(after.char_indices(), ["([", ")]"], |sign| sign == '{') else {
                break;
            };
            edits.push((span.end..span.end, format!(" {AS_CASE}(")));
            edits.push((span.end + end..span.end + end, ")".to_owned()));
        }
        let number = if piece == Piece::Number { word.replace('_', "") } else { continue };
        if !number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') || number.parse::<i64>().is_ok() {
            continue;
        }
        let is_case =
            before.trim_end_matches(|sign: char| sign.is_whitespace() || sign == '-').ends_with(['{', '}', ',', '|'])
                && ["=>", "| ", "if "].iter().any(|next| after.trim_start().starts_with(next));
        let case = || number.trim_end_matches('0').trim_end_matches('.').to_owned();
        edits.push((span, if is_case && number.contains('.') { case() } else { format!("to_decimal(\"{number}\")") }));
    }
    edits.sort_by_key(|(span, _)| span.start);
    let (mut changed, mut copied) = (String::new(), 0);
    for (span, text) in edits {
        changed.extend([&code[copied..span.start], &text]);
        copied = span.end;
    }
    changed + &code[copied..]
}

/// Where the code takes a result from a method that has none, and the method's name.
pub fn missing_result(code: &str) -> Option<(usize, &str)> {
    let pieces = Language::Rhai.pieces(code);
    let bare = bare(code, &pieces);
    let calls =
        pieces.into_iter().filter(|(piece, span)| *piece == Piece::Function && IN_PLACE.contains(&&code[span.clone()]));
    let is_misused = |span: &Range<usize>| {
        let (before, after) = (&bare[..span.start], &bare[span.end..]);
        let in_chain = |sign: char| sign.is_alphanumeric() || sign.is_whitespace() || "_.?".contains(sign);
        let previous = outside_brackets(before.char_indices().rev(), [")]", "(["], |sign| !in_chain(sign));
        let next = outside_brackets(after.char_indices(), ["(", ")"], |sign| !sign.is_whitespace());
        let is_returned = before[previous.map_or(0, |(at, _)| at + 1)..].split_whitespace().next() == Some("return");
        let is_statement =
            previous.is_none_or(|(_, sign)| ";{}".contains(sign)) && next.is_none_or(|(_, sign)| sign == ';');
        let is_own = || bare.contains(&format!("fn {}(", &code[span.clone()]));
        (is_returned || !is_statement) && (before.trim_end().ends_with('.') || !is_own())
    };
    calls.map(|(_, span)| span).find(is_misused).map(|span| (span.start, &code[span]))
}
