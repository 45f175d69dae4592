//! Cuts a text into pieces of a limited size. Each is a range of its bytes, with no white space at its ends.

use std::ops::Range;
use std::sync::Arc;

use text_splitter::{ChunkConfig, ChunkSizer, MarkdownSplitter, TextSplitter};
use tokenizers::Tokenizer;
use unicode_segmentation::UnicodeSegmentation;

pub use super::cleaning::{tidied, without_html, without_stop_words};

type Span = Range<usize>;

const ABBREVIATIONS: &str = "mr mrs ms dr st prof vs jr sr fig approx cf e.g i.e";

pub enum Method {
    Characters,
    Words,
    Sentences,
    Paragraphs,
    Markdown,
    Tokens(Arc<Tokenizer>),
}

struct Counter<'a>(&'a Tokenizer);

impl ChunkSizer for Counter<'_> {
    fn size(&self, chunk: &str) -> usize {
        self.0.encode_fast(chunk, false).map_or(chunk.len(), |tokens| tokens.len())
    }
}

fn span_of(part: &str, text: &str) -> Span {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

/// An item's number, such as `1.` or `A)`.
fn is_number(word: &str) -> bool {
    let Some(bare) = word.strip_suffix(['.', ')']) else { return false };
    (1..=3).contains(&bare.len()) && bare.bytes().all(|byte| byte.is_ascii_digit())
        || bare.len() == 1 && bare.starts_with(char::is_alphabetic)
}

/// A line break by itself ends none, unless a numbered item follows.
fn sentences(text: &str) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for piece in text.split_sentence_bounds().map(str::trim).filter(|piece| !piece.is_empty()) {
        let span = span_of(piece, text);
        let goes_on = |last: &Span| {
            let (before, breaks) = (&text[last.clone()], text[last.end..span.start].matches('\n').count());
            let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
            let is_short = word.strip_suffix('.').is_some_and(|bare| {
                ABBREVIATIONS.split(' ').any(|own| own.eq_ignore_ascii_case(bare))
                    || bare.len() == 1 && bare.starts_with(char::is_uppercase)
            });
            let has_ended =
                before.trim_end_matches(['"', '\'', ')', '”', '’']).ends_with(['.', '!', '?', '。', '！', '？']);
            let is_item = breaks > 0 && piece.split_whitespace().next().is_some_and(is_number);
            breaks < 2 && !is_item && (is_short || is_number(before) || breaks > 0 && !has_ended)
        };
        match spans.last_mut() {
            Some(last) if goes_on(last) => last.end = span.end,
            _ => spans.push(span),
        }
    }
    spans
}

/// Words, and the pieces of any that is longer than `size`, each with the characters before it and to its end.
fn measured_words(text: &str, size: usize) -> Vec<(Span, Span)> {
    let (mut units, mut end, mut characters) = (Vec::<(Span, Span)>::new(), 0, 0);
    for word in text.split_whitespace() {
        characters += text[end..span_of(word, text).start].chars().count();
        for (at, letter) in word.graphemes(true).enumerate() {
            let (bytes, next) = (span_of(letter, text), characters + letter.chars().count());
            match units.last_mut() {
                Some((span, measure)) if at > 0 && next - measure.start <= size => {
                    (span.end, measure.end) = (bytes.end, next);
                }
                _ => units.push((bytes.clone(), characters..next)),
            }
            (end, characters) = (bytes.end, next);
        }
    }
    units
}

/// As many units as fit, each with where it lies in the measure of `size`. Each chunk has one that the last had not.
fn packed(units: &[(Span, Span)], size: usize, overlap: usize) -> Vec<Span> {
    let (mut chunks, mut first) = (Vec::new(), 0);
    while let Some((start, measure)) = units.get(first) {
        let last = first + units[first + 1..].partition_point(|(_, own)| own.end - measure.start <= size);
        chunks.push(start.start..units[last].0.end);
        let Some((_, next)) = units.get(last + 1) else { break };
        let is_too_early = |own: &Span| units[last].1.end - own.start > overlap || next.end - own.start > size;
        first += 1 + units[first + 1..=last].partition_point(|(_, own)| is_too_early(own));
    }
    chunks
}

fn counted(spans: impl IntoIterator<Item = Span>) -> Vec<(Span, Span)> {
    spans.into_iter().zip(0..).map(|(span, at)| (span, at..at + 1)).collect()
}

impl Method {
    /// `overlap` is less than `size`.
    pub fn cut(&self, text: &str, size: usize, overlap: usize) -> Vec<Span> {
        let config = || ChunkConfig::new(size).with_overlap(overlap).unwrap_or_else(|_| ChunkConfig::new(size));
        let span = |part| span_of(part, text);
        match self {
            Self::Characters => packed(&measured_words(text, size), size, overlap),
            Self::Words => packed(&counted(text.split_whitespace().map(span)), size, overlap),
            Self::Sentences => packed(&counted(sentences(text)), size, overlap),
            Self::Paragraphs => TextSplitter::new(config()).chunks(text).map(span).collect(),
            Self::Markdown => MarkdownSplitter::new(config()).chunks(text).map(span).collect(),
            Self::Tokens(tokenizer) => {
                TextSplitter::new(config().with_sizer(Counter(tokenizer))).chunks(text).map(span).collect()
            }
        }
    }
}
