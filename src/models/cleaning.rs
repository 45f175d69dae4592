//! What is taken out of a text before it is cut into chunks.

use std::sync::LazyLock;

use regex::Regex;

use crate::values::format::squeezed;
use crate::values::pattern;

/// The text that a browser would show, roughly: a block starts a paragraph, and scripts and styles are gone.
pub fn without_html(text: &str) -> String {
    static BLOCKS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)</?(p|div|h[1-6]|li|ul|ol|tr|table|section|article|blockquote|pre)\b[^<>]*>"));
    static GAPS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<(br|td|th)\b[^<>]*>"));
    static HIDDEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?is)<script\b.*?(</script>|\z)|<style\b.*?(</style>|\z)|<!--.*?(-->|\z)"));
    static TAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[/!?]?[A-Za-z][^<>]*>"));
    static ENTITIES: LazyLock<Regex> = LazyLock::new(|| pattern(r"&#?\w{1,8};"));
    let passes = [(&HIDDEN, ""), (&BLOCKS, "\n\n"), (&GAPS, " "), (&TAGS, "")];
    let text = passes.iter().fold(text.to_owned(), |text, (sought, new)| sought.replace_all(&text, *new).into_owned());
    let decoded = ENTITIES.replace_all(&text, |found: &regex::Captures| match &found[0] {
        "&nbsp;" => " ".to_owned(),
        entity => quick_xml::escape::unescape(entity).map_or_else(|_| entity.to_owned(), Into::into),
    });
    decoded.into_owned()
}

/// One space between words, and one empty line between paragraphs.
pub fn tidied(text: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\s*\n"));
    let paragraphs = BREAK.split(text).map(squeezed);
    paragraphs.filter(|own| !own.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The commonest English words that carry no meaning by themselves. "Not" and its kin stay.
pub fn without_stop_words(text: &str) -> String {
    const WORDS: &str = "a an and are as at be been by for from had has have in into is it its of on or that the their \
                         then there these they this those to was were will with";
    let is_stop = |word: &str| WORDS.split(' ').any(|own| own.eq_ignore_ascii_case(word.trim_end()));
    let kept = |word| if is_stop(word) { word.trim_start_matches(|sign| sign != '\n') } else { word };
    text.split_inclusive(char::is_whitespace).map(kept).collect()
}
