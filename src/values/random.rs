//! Random numbers that a seed and a row's number decide.

/// Draw `number` of a SplitMix64 stream, from 0 to below 1.
/// A library's generator may change between versions, and cannot skip to a row.
pub fn draw(stream: u64, number: u64) -> f64 {
    let mut bits = stream.wrapping_add((number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) >> 11) as f64 / (1_u64 << 53) as f64
}
