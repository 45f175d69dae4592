//! Numbers as an expression writes them.

use crate::values::decimal::MAX_DIGITS;
use crate::values::{Places, Type, Values, Width, convert};

/// The value of a number as written, in lower case. Its suffix and the dialect give its type.
pub fn number(text: &str, ssis: bool) -> Result<Values, String> {
    let hexadecimal = text.strip_prefix("0x");
    let body = hexadecimal.unwrap_or(text).trim_end_matches(if hexadecimal.is_some() {
        &['u', 'l'][..]
    } else {
        &['u', 'l', 'f']
    });
    let suffix = &text[text.len() - (hexadecimal.unwrap_or(text).len() - body.len())..];
    let bad = || format!("{text} is not a number. Put a column name that starts with a digit in [brackets].");
    let body = match hexadecimal {
        Some(_) => u64::from_str_radix(body, 16).map_err(|_| bad())?.to_string(),
        None => crate::values::parse::number(body).map(|_| body.to_owned()).ok_or_else(bad)?,
    };
    let (whole, fraction) = body.split_once('.').unwrap_or((&body, ""));
    let exact = || match (whole.trim_start_matches('0').len(), fraction.len()) {
        (whole, scale) if whole + scale <= MAX_DIGITS.into() => {
            Ok(Type::decimal(whole as u8, scale as u8, Places::Fixed))
        }
        _ => Err(format!("{text} has more than the {MAX_DIGITS} digits that a decimal holds.")),
    };
    let kind = match (body.contains(['.', 'e']), suffix) {
        (_, "f") => Type::Single,
        (true, "l") => Type::Float,
        (true, "") if body.contains('e') => Type::Float,
        (true, "") => exact()?,
        (false, "") if ssis => Type::Integer(Width::I4),
        (false, "") if body.parse::<i64>().is_err() => exact()?,
        (false, "" | "l") => Type::INTEGER,
        (false, "u") => Type::Integer(Width { bytes: if ssis { 4 } else { 8 }, signed: false }),
        (false, "ul" | "lu") => Type::Integer(Width::UI8),
        _ => return Err(bad()),
    };
    convert::single(&body, kind).map_err(|_| match kind {
        Type::Integer(Width::I4) => format!("{text} is too large for DT_I4. Write {text}L."),
        _ => format!("{text} is out of range for {kind}."),
    })
}
