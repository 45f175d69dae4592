//! Exact arithmetic on a decimal's digits. `None` means that the result is too large.

use ethnum::I256;

pub const MAX_DIGITS: u8 = 38;
/// The places that a division keeps.
pub const QUOTIENT_SCALE: u8 = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    HalfAway,
    HalfEven,
    TowardZero,
    AwayFromZero,
    Down,
    Up,
}

/// A result at the wanted scale, and whether it lost nothing on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaled {
    pub digits: i128,
    pub exact: bool,
}

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

pub fn power_of_ten(exponent: u8) -> i128 {
    POWERS[usize::from(exponent)]
}

pub fn rescale(digits: i128, from: i32, to: i32, rounding: Rounding) -> Option<Scaled> {
    match usize::try_from(to - from).ok().and_then(|shift| POWERS.get(shift)) {
        Some(factor) => Some(Scaled { digits: digits.checked_mul(*factor)?, exact: true }),
        None => shifted_ratio(digits.into(), I256::ONE, to - from, rounding),
    }
}

/// `a + b`, where each is digits and a scale.
pub fn add(a: (i128, u8), b: (i128, u8), scale: u8, rounding: Rounding) -> Option<Scaled> {
    let shared = a.1.max(b.1);
    let narrow = |(digits, scale): (i128, u8)| digits.checked_mul(power_of_ten(shared - scale));
    if let Some(sum) = narrow(a).zip(narrow(b)).and_then(|(a, b)| a.checked_add(b)) {
        return rescale(sum, shared.into(), scale.into(), rounding);
    }
    shifted_ratio(widen(a, shared) + widen(b, shared), I256::ONE, i32::from(scale) - i32::from(shared), rounding)
}

pub fn multiply(a: (i128, u8), b: (i128, u8), scale: u8, rounding: Rounding) -> Option<Scaled> {
    let natural = i32::from(a.1 + b.1);
    match a.0.checked_mul(b.0) {
        Some(product) => rescale(product, natural, scale.into(), rounding),
        None => shifted_ratio(I256::from(a.0) * b.0, I256::ONE, i32::from(scale) - natural, rounding),
    }
}

/// `a / b`; `b` is not zero.
pub fn divide(a: (i128, u8), b: (i128, u8), scale: u8, rounding: Rounding) -> Option<Scaled> {
    shifted_ratio(a.0.into(), b.0.into(), i32::from(scale) + i32::from(b.1) - i32::from(a.1), rounding)
}

/// `a % b` at the larger scale, with the sign of `a`; `b` is not zero.
pub fn remainder(a: (i128, u8), b: (i128, u8)) -> Option<Scaled> {
    let shared = a.1.max(b.1);
    Some(Scaled { digits: i128::try_from(widen(a, shared) % widen(b, shared)).ok()?, exact: true })
}

pub fn compare(a: (i128, u8), b: (i128, u8)) -> std::cmp::Ordering {
    let shared = a.1.max(b.1);
    if a.1 == b.1 { a.0.cmp(&b.0) } else { widen(a, shared).cmp(&widen(b, shared)) }
}

fn widen((digits, scale): (i128, u8), to: u8) -> I256 {
    I256::from(digits) * power_of_ten(to - scale)
}

/// `top / bottom × 10^shift`, rounded to a whole number.
pub fn shifted_ratio(top: I256, bottom: I256, shift: i32, rounding: Rounding) -> Option<Scaled> {
    if top == 0 {
        return Some(Scaled { digits: 0, exact: true });
    }
    let factor = POWERS.get(shift.unsigned_abs() as usize).map(|factor| I256::new(*factor));
    let factor = factor.or_else(|| I256::new(10).checked_pow(shift.unsigned_abs()));
    // Most numbers are small, and then need no check for an overflow, which is slow at this width.
    let is_small = |number: I256| i128::try_from(number).is_ok();
    let times = |a: I256, b: I256| if is_small(a) && is_small(b) { Some(a * b) } else { a.checked_mul(b) };
    let (top, bottom) = match shift >= 0 {
        true => (times(top, factor?)?, bottom),
        // A divisor past 256 bits leaves the same zero as the largest one that fits.
        false => (top, factor.and_then(|factor| times(bottom, factor)).unwrap_or(I256::MAX * bottom.signum())),
    };
    let whole = match i128::try_from(top).ok().zip(i128::try_from(bottom).ok()).and_then(|(a, b)| a.checked_div(b)) {
        Some(whole) => whole.into(),
        None => top / bottom,
    };
    let rest = (top - whole * bottom).abs();
    let sign = top.signum() * bottom.signum();
    let short = bottom.abs() - rest;
    let away = rest != 0
        && match rounding {
            Rounding::HalfAway => rest >= short,
            Rounding::HalfEven => rest > short || (rest == short && whole % 2 != 0),
            Rounding::TowardZero => false,
            Rounding::AwayFromZero => true,
            Rounding::Down => sign < 0,
            Rounding::Up => sign > 0,
        };
    Some(Scaled { digits: i128::try_from(if away { whole + sign } else { whole }).ok()?, exact: rest == 0 })
}

pub fn to_float(digits: i128, scale: u8) -> f64 {
    // Both sides of this division are exact floats, so it rounds once, correctly.
    if digits.unsigned_abs() < 1 << 53 && scale <= 22 {
        return digits as f64 / power_of_ten(scale) as f64;
    }
    format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN)
}
