//! Masks for values that must stay valid: card numbers, addresses and national ids.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Chance, Draws, Unfit};

/// The digit that makes these pass Luhn's test.
fn check_digit(digits: &[u32]) -> u32 {
    let each = digits
        .iter()
        .rev()
        .enumerate()
        .map(|(at, digit)| if at % 2 == 0 { digit * 2 % 10 + digit / 5 } else { *digit });
    (10 - each.sum::<u32>() % 10) % 10
}

fn digits_of(text: &str) -> Option<Vec<u32>> {
    text.chars().filter(|sign| !matches!(sign, ' ' | '-')).map(|sign| sign.to_digit(10)).collect()
}

fn laid_out(text: &str, digits: &[u32]) -> String {
    let mut digits = digits.iter().filter_map(|digit| char::from_digit(*digit, 10));
    text.chars().map(|sign| if sign.is_ascii_digit() { digits.next().unwrap_or('0') } else { sign }).collect()
}

/// What a checked number is to start with.
#[derive(Clone)]
pub enum Start {
    Own(usize),
    Given(Vec<u32>),
}

/// A number whose last digit is Luhn's.
pub fn checked_number(
    text: &str,
    lengths: std::ops::RangeInclusive<usize>,
    start: &Start,
    chance: &mut Chance,
) -> Result<String, Unfit> {
    let mut digits = digits_of(text)
        .filter(|digits| lengths.contains(&digits.len()))
        .ok_or("it has other signs, or another count of digits, than such a number")?;
    if digits.pop() != Some(check_digit(&digits)) {
        return Err("its check digit is wrong");
    }
    let fixed = match start {
        Start::Own(count) => *count,
        Start::Given(given) => digits.iter_mut().zip(given).map(|(digit, given)| *digit = *given).count(),
    };
    let (radices, is_padded) = (vec![10; digits.len() - fixed], digits[0] == 0);
    chance.scramble(&mut digits[fixed..], &radices, |digits| fixed > 0 || (digits[0] == 0) == is_padded)?;
    digits.push(check_digit(&digits));
    Ok(laid_out(text, &digits))
}

/// The areas from 900 with the groups to 49 are neither social security numbers nor taxpayer numbers.
pub fn social_security_number(text: &str, chance: &mut Chance) -> Result<String, Unfit> {
    let own = digits_of(text).filter(|digits| digits.len() == 9).ok_or("it is not nine digits")?;
    loop {
        let [area, group, serial] =
            [(900, 100), (1, 49), (1, 9999)].map(|(first, count)| first + chance.draws.below(count));
        if let Some(digits) = digits_of(&format!("{area}{group:02}{serial:04}")).filter(|digits| *digits != own) {
            return Ok(laid_out(text, &digits));
        }
    }
}

/// The network of a private address, or else the class of a public one.
fn network_of(address: Ipv4Addr) -> (u32, Option<u32>) {
    let bits = match address.octets() {
        [10 | 127, ..] => 8,
        [172, 16..32, ..] => 12,
        [192, 168, ..] | [169, 254, ..] => 16,
        [first, ..] => return (first.leading_ones().min(4), None),
    };
    (bits, Some(address.to_bits() >> (32 - bits)))
}

pub fn ip_address(text: &str, keeps_network: bool, chance: &mut Chance) -> Result<String, Unfit> {
    let address: IpAddr = text.trim().parse().map_err(|_| "it is no IP address")?;
    let (width, own, kept) = match address {
        IpAddr::V4(own) => (32, own.to_bits().into(), if let (bits, Some(_)) = network_of(own) { bits } else { 0 }),
        IpAddr::V6(own) => (128, own.to_bits(), 48),
    };
    let free = if keeps_network { width - kept } else { width };
    let mut bits: Vec<u32> = (0..free).rev().map(|at| (own >> at & 1) as u32).collect();
    let spelt = |bits: &[u32]| {
        let number = bits.iter().fold(own.checked_shr(free).unwrap_or(0), |number, bit| number << 1 | u128::from(*bit));
        if address.is_ipv4() {
            IpAddr::V4(Ipv4Addr::from_bits(number as u32))
        } else {
            IpAddr::V6(Ipv6Addr::from_bits(number))
        }
    };
    chance.scramble(&mut bits, &vec![2; free as usize], |bits| match (address, spelt(bits)) {
        (IpAddr::V4(own), IpAddr::V4(masked)) if keeps_network => network_of(own) == network_of(masked),
        _ => true,
    })?;
    Ok(spelt(&bits).to_string())
}

/// So many letters that two values are as good as never given the same.
const LETTERS: usize = 14;

pub fn url(text: &str, keeps_scheme: bool, draws: &mut Draws) -> String {
    let is_scheme =
        |scheme: &&str| keeps_scheme && scheme.len() <= 12 && scheme.bytes().all(|sign| sign.is_ascii_alphanumeric());
    let scheme = text.trim().split_once("://").map(|(scheme, _)| scheme).filter(is_scheme);
    format!("{}://example.com/{}", scheme.unwrap_or("https"), draws.letters(LETTERS))
}

/// What stands before the @: random letters, or some names and eight digits.
pub fn mailbox(
    text: &str,
    names: &[String],
    (delimiter, length): (&str, usize),
    draws: &mut Draws,
) -> Result<String, Unfit> {
    text.split_once('@')
        .filter(|(mailbox, domain)| !mailbox.is_empty() && !domain.is_empty())
        .ok_or("it is no e-mail address")?;
    let plain = |name: &String| {
        deunicode::deunicode(name)
            .to_ascii_lowercase()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(length)
            .collect()
    };
    let names: Vec<String> = names.iter().map(plain).filter(|name: &String| !name.is_empty()).collect();
    Ok(if names.is_empty() {
        draws.letters(LETTERS)
    } else {
        format!("{}{:08}", names.join(delimiter), draws.below(100_000_000))
    })
}

pub fn is_guid(text: &str) -> bool {
    let parts = text.trim_start_matches('{').trim_end_matches('}').split('-');
    parts.clone().map(str::len).eq([8, 4, 4, 4, 12]) && parts.flat_map(str::bytes).all(|sign| sign.is_ascii_hexdigit())
}

pub fn guid(text: &str, chance: &mut Chance) -> Result<String, Unfit> {
    let mut digits: Vec<u32> = text.chars().filter_map(|sign| sign.to_digit(16)).collect();
    let radices = vec![16; digits.len()];
    chance.scramble(&mut digits, &radices, |_| true)?;
    let has_capitals = text.contains(char::is_uppercase);
    let mut digits = digits
        .into_iter()
        .filter_map(|digit| char::from_digit(digit, 16))
        .map(|digit| if has_capitals { digit.to_ascii_uppercase() } else { digit });
    Ok(text.chars().map(|sign| if sign.is_ascii_hexdigit() { digits.next().unwrap_or('0') } else { sign }).collect())
}
