//! Vectors that need no model. They show shared words and spellings, not meaning. Their values must never change.

use unicode_segmentation::UnicodeSegmentation;

/// FNV-1a, and then a mix, since its low bits are poor.
fn hash(sort: u8, text: &str) -> u64 {
    let bytes = std::iter::once(sort).chain(text.bytes());
    let hash =
        bytes.fold(0xCBF2_9CE4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
    let hash = (hash ^ hash >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash ^ hash >> 29
}

/// Each word, pair of words and run of three letters adds to one place, or takes from it.
pub fn vector(text: &str, dimensions: usize) -> Vec<f32> {
    let (text, mut sums) = (text.to_lowercase(), vec![0.0; dimensions]);
    let mut add = |sort: u8, gram: &str| {
        let hash = hash(sort, gram);
        sums[(hash % dimensions as u64) as usize] += if hash >> 63 == 0 { 1.0 } else { -1.0 };
    };
    let mut words: Vec<&str> = text.unicode_words().collect();
    if words.is_empty() {
        words.extend(text.split_whitespace());
    }
    words.windows(2).for_each(|pair| add(2, &pair.join(" ")));
    for word in words {
        add(1, word);
        let letters: Vec<char> = format!(" {word} ").chars().collect();
        letters.windows(3).for_each(|run| add(3, &String::from_iter(run)));
    }
    super::unit(&sums)
}
