//! Reading a number with thousands, a decimal comma, a currency, an accountant's minus or a percent sign.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::format::quoted;
use crate::values::pattern;
use crate::values::{Fault, code, parse};

/// A number in plain spelling, as `parse::number` reads it.
pub type Amount<'a> = Cow<'a, str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum DecimalMark {
    /// As in 1,234.56.
    #[serde(rename = ".")]
    #[schemars(title = "Point: 1,234.56")]
    Point,
    /// As in 1.234,56.
    #[serde(rename = ",")]
    #[schemars(title = "Comma: 1.234,56")]
    Comma,
}

impl DecimalMark {
    /// The decimal mark, and the one that then parts thousands.
    pub fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// Letters are a currency only if they are listed, so that `12 KGS` and `5 MIO` are not taken for 12 and 5.
static CURRENCY: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let currency = r"(?:US|AU|CA|NZ|HK|MX|[ACRS])\$|[\p{Sc}--¢]|(?i:AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KRW|MXN|MYR|NGN|NOK|NZD|PHP|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR)|Rs\.?|kr\.?|zł|Kč|Ft|Fr\.";
    [format!("^(?:{currency})"), format!("(?:{currency})$")].map(|form| pattern(&form))
});

const MINUS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
const GAPS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// With no `mark` the point is taken, and text that the other mark would give another sensible value is refused.
/// A value that must be `whole` settles that 1,234 has thousands.
pub fn read(text: &str, mark: Option<DecimalMark>, whole: bool) -> Result<Amount<'_>, Fault> {
    let fault = |problem: &str| Fault::new(code::CANNOT_CONVERT, format!("{} {problem}", quoted(text)));
    let is_doubtful = |digits: &str, mark: char| {
        let parts = digits.trim_start_matches(['-', '+']).split_once(mark);
        parts.is_some_and(|(head, tail)| (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3)
    };
    if mark != Some(DecimalMark::Comma) && parse::number(text).is_some() && !(whole && text.contains('.')) {
        return Ok(text.into());
    }
    let dressed = undress(text).ok_or_else(|| fault("is not a number"))?;
    let Some(digits) = plain(dressed.digits, mark.unwrap_or(DecimalMark::Point)) else {
        let other = if mark == Some(DecimalMark::Comma) { DecimalMark::Point } else { DecimalMark::Comma };
        return Err(match plain(dressed.digits, other) {
            Some(_) => fault(&format!("is a number only if the decimal_mark is \"{}\"", other.marks().0)),
            None => fault("is not a number"),
        });
    };
    let point_for_decimals = text.contains(['$', '£', '¥', '₹']) && !text.contains("R$");
    let point_in_doubt = whole || dressed.currency && !point_for_decimals;
    let comma_in_doubt = !whole && !point_for_decimals;
    if mark.is_none()
        && (point_in_doubt && is_doubtful(dressed.digits, '.') || comma_in_doubt && is_doubtful(dressed.digits, ','))
    {
        return Err(fault("has a mark that could mean thousands or decimals. Give its decimal_mark"));
    }
    let sign = if dressed.negative { "-" } else { "" };
    Ok(format!("{sign}{digits}{}", if dressed.percent { "e-2" } else { "" }).into())
}

pub fn is_gap_or_minus(sign: char) -> bool {
    GAPS.contains(&sign) || MINUS.contains(&sign)
}

/// Whether it is a number with a currency or a percent sign.
pub fn has_unit(text: &str) -> bool {
    let is_number = |digits| [DecimalMark::Point, DecimalMark::Comma].iter().any(|mark| plain(digits, *mark).is_some());
    undress(text).is_some_and(|dressed| (dressed.currency || dressed.percent) && is_number(dressed.digits))
}

struct Dressed<'a> {
    digits: &'a str,
    negative: bool,
    percent: bool,
    currency: bool,
}

/// Takes off one sign and one unit, on either side and in either order.
fn undress(text: &str) -> Option<Dressed<'_>> {
    let (mut rest, mut sign, mut unit) = (text.trim(), None, None);
    loop {
        let is_bare = rest.starts_with(|first: char| first.is_ascii_digit())
            && rest.ends_with(|last: char| last.is_ascii_digit());
        let negative = || {
            let bracketed = rest.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
            bracketed.or_else(|| rest.strip_prefix(MINUS)).or_else(|| rest.strip_suffix(MINUS))
        };
        let currency = || {
            let leading = CURRENCY[0].find(rest).map(|found| &rest[found.end()..]);
            leading.or_else(|| CURRENCY[1].find(rest).map(|found| &rest[..found.start()]))
        };
        let undashed = rest.trim_end_matches(MINUS);
        let (inner, slot, value) = if is_bare {
            break;
        } else if undashed.len() < rest.len() && undashed.ends_with(['.', ',']) {
            // In 12,- and 12.-- the dashes stand for no cents, and are no minus.
            rest = undashed;
            continue;
        } else if let Some(inner) = negative() {
            (inner, &mut sign, true)
        } else if let Some(inner) = rest.strip_prefix('+').or_else(|| rest.strip_suffix('+')) {
            (inner, &mut sign, false)
        } else if let Some(inner) = rest.strip_suffix('%') {
            (inner, &mut unit, true)
        } else if let Some(inner) = currency() {
            (inner, &mut unit, false)
        } else {
            break;
        };
        slot.replace(value).is_none().then_some(())?;
        rest = inner.trim();
    }
    // An accountant's format writes nothing as "$ -".
    let is_dash = rest.is_empty() && (sign, unit) == (Some(true), Some(false)) && !text.contains('(');
    let rest = if is_dash { "0" } else { rest };
    Some(Dressed {
        digits: rest,
        negative: sign == Some(true),
        percent: unit == Some(true),
        currency: unit == Some(false),
    })
}

/// The digits with a point. Thousands must be in groups of three, or of two and then three as in India.
fn plain(digits: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, thousands) = mark.marks();
    let (head, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let separator = head.chars().find(|character| *character == thousands || GAPS.contains(character));
    if let Some(separator) = separator {
        let groups: Vec<usize> = head.split(separator).map(str::len).collect();
        let between = &groups[1..groups.len() - 1];
        let regular = |size| (1..=size).contains(&groups[0]) && between.iter().all(|length| *length == size);
        (groups.last() == Some(&3)
            && !head.contains(['e', 'E'])
            && (regular(3) || regular(2))
            && !head.starts_with('0'))
        .then_some(())?;
    }
    let mut plain: String = head.chars().filter(|character| Some(*character) != separator).collect();
    if digits.contains(decimal) {
        plain = format!("{plain}.{fraction}");
    }
    (parse::number(&plain).is_some() && !plain.starts_with(['-', '+'])).then_some(plain)
}
