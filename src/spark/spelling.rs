//! Names, values and types as Spark SQL and Python spell them. No text of a user's can end its quotes.

use std::fmt::Write;

use super::{Translated, cannot};
use crate::values::format::{Cells, one_line};
use crate::values::{Decimal, Places, Stamp, Type, Values, Width};

const KEYWORDS: &str = "all and anti any array as at authorization between both by call case cast check collate collation column \
    constraint create cross cube current current_date current_time current_timestamp current_user date distinct div else end escape \
    except execute exists false fetch filter for foreign from full grant group grouping__id having in inner intersect interval into is \
    join lateral leading left like limit map minus natural not null offset on only or order outer overlaps pivot primary qualify range \
    recursive references right rlike rollup select semi session_user some sql struct table then time timestamp to trailing true union \
    unique unknown unpivot user using values when where window with";

fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
        && KEYWORDS.split_whitespace().all(|word| !word.eq_ignore_ascii_case(name))
}

/// A column's name inside Spark. Working columns start with one underscore and a letter or digit, and this never does.
pub fn inner_name(name: &str) -> String {
    let is_awkward = |sign: char| sign.is_control() || "\"\\`.:".contains(sign);
    if !name.is_empty() && !name.starts_with('_') && !name.contains(is_awkward) {
        return name.to_owned();
    }
    let spelt = name.chars().map(|sign| match is_awkward(sign) || sign == '%' {
        true => format!("%{:02X}", u32::from(sign)),
        false => sign.to_string(),
    });
    format!("__{}", spelt.collect::<String>())
}

pub fn column(name: &str) -> String {
    Some(inner_name(name)).filter(|name| is_plain(name)).unwrap_or_else(|| format!("`{}`", inner_name(name)))
}

/// A name for a view or a parameter, which needs no quotes.
pub fn word(name: &str) -> String {
    let word = deunicode::deunicode(name).replace(|sign: char| !sign.is_ascii_alphanumeric(), "_");
    if is_plain(&word) && !word.starts_with('_') { word } else { format!("the_{word}") }
}

pub fn text(text: &str) -> String {
    let mut literal = String::from('\'');
    for sign in text.chars() {
        let _ = match sign {
            '\'' | '"' | '\\' => write!(literal, "\\{sign}"),
            _ if sign.is_control() => write!(literal, "\\u{:04X}", u32::from(sign)),
            _ => write!(literal, "{sign}"),
        };
    }
    literal + "'"
}

pub fn python(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn python_list(entries: impl IntoIterator<Item = String>) -> String {
    let lines: String = entries.into_iter().map(|entry| format!("    {entry},\n")).collect();
    if lines.is_empty() { "[]".to_owned() } else { format!("[\n{lines}]") }
}

pub fn python_tuple<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let texts: Vec<String> = texts.into_iter().map(python).collect();
    format!("({}{})", texts.join(", "), if texts.len() == 1 { "," } else { "" })
}

/// SQL that was made with the functions above has no quote without a backslash before it.
pub fn python_sql(sql: &str) -> String {
    if sql.contains('\n') { format!("r\"\"\"\n{sql}\n\"\"\"") } else { format!("r\"{sql}\"") }
}

pub fn comment(text: &str) -> String {
    format!("# {}", one_line(text, 200))
}

pub fn indented(lines: &str) -> String {
    lines
        .split('\n')
        .map(|line| if line.is_empty() { String::new() } else { format!("    {line}") })
        .collect::<Vec<_>>()
        .join("\n")
}

/// A time of day travels as its text, which has the same order.
pub fn sql_type(kind: Type) -> Translated<String> {
    Ok(match kind {
        Type::Text { code_page: None | Some(1200 | 1250..=1258 | 65001), .. } | Type::Empty | Type::Time(None) => {
            "STRING"
        }
        Type::Boolean => "BOOLEAN",
        Type::Integer(width) if width != Width::UI8 => "BIGINT",
        Type::Decimal(Decimal { precision, scale, places }) if places != Places::Ole => {
            return Ok(format!("DECIMAL({precision},{scale})"));
        }
        Type::Float => "DOUBLE",
        Type::Date => "DATE",
        Type::Datetime(Stamp::Plain | Stamp::Milliseconds | Stamp::Scaled(_)) => "TIMESTAMP_NTZ",
        _ => return Err(cannot(format!("the type {kind}"))),
    }
    .to_owned())
}

pub fn text_of(value: &Values) -> Option<String> {
    Cells::new(value).ok()?.text(0)
}

pub fn literal(value: &Values) -> Translated<String> {
    let kind = sql_type(value.kind)?;
    let Some(own) = text_of(value) else { return Ok(format!("CAST(NULL AS {kind})")) };
    Ok(match value.kind {
        Type::Boolean => own,
        Type::Integer(_) => own + "L",
        Type::Decimal(_) => format!("CAST({own}BD AS {kind})"),
        Type::Float => own + "D",
        Type::Date | Type::Datetime(_) => format!("{kind} '{own}'"),
        _ => text(&own),
    })
}
