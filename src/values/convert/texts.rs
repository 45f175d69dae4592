//! Conversions from and to text, GUIDs and bytes.

use std::borrow::Cow;

use polars::prelude::PolarsResult;

use super::{Surplus, not_a, out_of_range};
use crate::values::format::{self, Cells, counted, quoted};
use crate::values::types::encoding_of;
use crate::values::{Computed, Fault, Miss, Outcome, Stamp, Type, Values, calendar, code, compute, parse};

/// Cuts text to its type's length, and replaces what its code page lacks.
pub fn fit_text(text: &str, to: Type) -> Outcome<Cow<'_, str>> {
    let Type::Text { length, code_page } = to else { return Ok(text.into()) };
    let room = length.map_or(usize::MAX, |length| length as usize);
    if text.len() <= room && (code_page.is_none() || text.is_ascii()) {
        return Ok(text.into());
    }
    let encoding = code_page.and_then(encoding_of);
    let (mut kept, mut used, mut problem) = (String::new(), 0, None);
    for character in text.chars() {
        let mut buffer = [0; 4];
        let (character, size) = match encoding.map(|encoding| encoding.encode(character.encode_utf8(&mut buffer))) {
            None => (character, character.len_utf16()),
            Some((bytes, _, false)) => (character, bytes.len()),
            Some(_) => {
                problem = Some(format!("has the character {character}, which is not in the code page of {to}"));
                ('?', 1)
            }
        };
        used += size;
        if used > room {
            problem = Some(format!("is too long for {to}"));
            break;
        }
        kept.push(character);
    }
    match problem {
        Some(problem) => Err(Miss::cut(kept.into(), format!("{} {problem}", quoted(text)))),
        None => Ok(text.into()),
    }
}

pub fn fit_bytes(mut bytes: Vec<u8>, to: Type) -> Outcome<Vec<u8>> {
    match to {
        Type::Binary { length: Some(length) } if bytes.len() > length as usize => {
            let message = format!("a value of {} is too long for {to}", counted(bytes.len() as u64, "byte"));
            bytes.truncate(length as usize);
            Err(Miss::cut(bytes, message))
        }
        _ => Ok(bytes),
    }
}

/// A GUID in its one spelling: upper case, in braces.
pub fn guid(text: &str) -> Option<String> {
    let text = parse::trim(text);
    let bare = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
    let sound =
        bare.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && parse::hexadecimal(&bare.replace('-', "")).is_some();
    sound.then(|| format!("{{{}}}", bare.to_ascii_uppercase()))
}

/// A GUID's first three groups are stored with their low byte first.
fn swap_guid_groups(mut bytes: Vec<u8>) -> Vec<u8> {
    for group in [0..4, 4..6, 6..8] {
        bytes[group].reverse();
    }
    bytes
}

pub fn with_bytes(values: &Values, to: Type) -> PolarsResult<Computed> {
    let misfit = |bytes: &[u8]| not_a(&format!("a value of {}", counted(bytes.len() as u64, "byte")), to);
    match (values.kind, to) {
        (Type::Integer(width), _) => compute(to, values.digits()?.iter(), |integer| {
            fit_bytes(integer.to_le_bytes()[..width.bytes.into()].to_vec(), to)
        }),
        (Type::Guid, _) => compute(to, values.texts()?.iter(), |text| {
            let bytes = parse::hexadecimal(&text.replace(['{', '-', '}'], "")).filter(|bytes| bytes.len() == 16);
            fit_bytes(swap_guid_groups(bytes.ok_or_else(|| not_a(&quoted(text), Type::Guid))?), to)
        }),
        (_, Type::Guid) => compute(to, values.series.binary()?.iter(), |bytes| {
            if bytes.len() != 16 {
                return Err(misfit(bytes).into());
            }
            let mut hex = String::new();
            format::hexadecimal(&swap_guid_groups(bytes.to_vec()), &mut hex);
            Ok(format!("{{{}-{}-{}-{}-{}}}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]))
        }),
        (_, Type::Integer(width)) => compute(to, values.series.binary()?.iter(), |bytes| {
            if bytes.len() > width.bytes.into() {
                return Err(misfit(bytes).into());
            }
            let unsigned = bytes.iter().rev().fold(0_i128, |value, byte| value << 8 | i128::from(*byte));
            Ok(if width.holds(unsigned) { unsigned } else { unsigned - (1 << (width.bytes * 8)) })
        }),
        _ => compute(to, values.series.binary()?.iter(), |bytes| fit_bytes(bytes.to_vec(), to)),
    }
}

/// The text that a cast gives, which for SSIS's own types is SSIS's spelling.
pub fn to_text(values: &Values, to: Type, surplus: Surplus) -> PolarsResult<Computed> {
    let from = values.kind;
    let fit = |text: String| match fit_text(&text, to) {
        Ok(_) => Ok(text),
        Err(_) if from.is_number() && cuts_whole_digits(&text, to) => Err(out_of_range(&text, to).into()),
        Err(miss) => Err(miss.map(Cow::into_owned)),
    };
    let written = |write: &dyn Fn(&mut String)| {
        let mut text = String::new();
        write(&mut text);
        fit(text)
    };
    match from {
        Type::Boolean => compute(to, values.booleans()?.iter(), |flag| fit(if flag { "True" } else { "False" }.into())),
        Type::Float | Type::Single if surplus == Surplus::Ssis => {
            compute(to, values.floats()?.iter(), |float| fit(format::short_float(float, from)))
        }
        Type::Time(digits) => compute(to, values.micros()?.iter(), |at| written(&|out| format::time(at, digits, out))),
        Type::Datetime(stamp) => compute(to, values.micros()?.iter(), |at| {
            let digits = match stamp {
                Stamp::Milliseconds if at % calendar::MICROS_PER_SECOND != 0 => Some(9),
                Stamp::Scaled(digits) => Some(digits),
                _ => None,
            };
            written(&|out| {
                format::datetime(at, digits, out);
                if stamp == Stamp::File && surplus == Surplus::Ssis {
                    *out = out.replace('.', ":");
                }
            })
        }),
        Type::DatetimeOffset(digits) => compute(to, values.digits()?.iter(), |packed| {
            written(&|out| {
                format::datetime(calendar::local_micros(packed), digits, out);
                out.push(' ');
                format::offset(packed, out);
            })
        }),
        Type::Binary { .. } => compute(to, values.series.binary()?.iter(), |bytes| {
            let text = encoding_rs::UTF_16LE.decode_without_bom_handling_and_without_replacement(bytes);
            fit(text.ok_or_else(|| Fault::new(code::CANNOT_CONVERT, "the bytes are not UTF-16 text"))?.into_owned())
        }),
        _ => {
            let cells = Cells::new(values)?;
            compute(to, (0..values.len()).map(|row| cells.text(row)), fit)
        }
    }
}

fn cuts_whole_digits(number: &str, to: Type) -> bool {
    let needed = if number.contains('e') { number.len() } else { number.find('.').unwrap_or(number.len()) };
    matches!(to, Type::Text { length: Some(length), .. } if needed > length as usize)
}
