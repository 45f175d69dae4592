//! One record into its fields. `None` is a record of another sort.

use crate::formats::json::Members;
use crate::values::nested;

/// Each key with its value, in the order of the record.
pub type Pairs = Vec<(String, Option<String>)>;

/// The text between double quotes, and what follows. A quote inside is doubled, or has `escape` before it.
fn in_quotes(text: &str, escape: char) -> Option<(String, &str)> {
    let (mut signs, mut inner) = (text.strip_prefix('"')?.chars(), String::new());
    loop {
        match signs.next()? {
            sign if sign == escape && signs.as_str().starts_with(['"', escape]) => inner.extend(signs.next()),
            '"' => return Some((inner, signs.as_str())),
            sign => inner.push(sign),
        }
    }
}

pub fn delimited(mut rest: &str, delimiter: &str) -> Option<Vec<Option<String>>> {
    let mut fields = Vec::new();
    loop {
        let (field, after) = match rest.starts_with('"') {
            true => in_quotes(rest, '"').map(|(field, after)| (Some(field), after))?,
            false => {
                let (field, after) = rest.split_at(rest.find(delimiter).unwrap_or(rest.len()));
                ((!field.is_empty()).then(|| field.to_owned()), after)
            }
        };
        fields.push(field);
        if after.is_empty() {
            return Some(fields);
        }
        rest = after.strip_prefix(delimiter)?;
    }
}

/// The spaces around each field are padding. Nothing may be left over.
pub fn fixed(mut rest: &str, widths: &[Option<u32>]) -> Option<Vec<Option<String>>> {
    let field = |width: &Option<u32>| {
        let end = width.and_then(|own| rest.char_indices().nth(own as usize)).map_or(rest.len(), |(at, _)| at);
        let field;
        (field, rest) = rest.split_at(end);
        Some(field.trim().to_owned()).filter(|field| !field.is_empty())
    };
    let fields = widths.iter().map(field).collect();
    rest.trim().is_empty().then_some(fields)
}

/// With no delimiter, white space parts the pairs.
pub fn pairs(record: &str, delimiter: Option<&str>, assignment: &str) -> Option<Pairs> {
    let (mut pairs, mut rest) = (Pairs::new(), record.trim());
    let end = |text: &str| {
        delimiter.map_or_else(|| text.find(char::is_whitespace), |own| text.find(own)).unwrap_or(text.len())
    };
    while !rest.is_empty() {
        let (key, after) = rest.split_once(assignment).filter(|(key, _)| !key.is_empty() && end(key) == key.len())?;
        let after = if delimiter.is_some() { after.trim_start_matches(' ') } else { after };
        let (value, after) = match after.starts_with('"') {
            true => in_quotes(after, '\\').map(|(value, after)| (Some(value), after))?,
            false => {
                let (value, after) = after.split_at(end(after));
                (Some(value.trim().to_owned()).filter(|value| !value.is_empty()), after)
            }
        };
        pairs.push((key.trim().to_owned(), value));
        let (gap, after) = after.split_at(end(after));
        rest = gap
            .trim()
            .is_empty()
            .then(|| after.strip_prefix(delimiter.unwrap_or_default()).unwrap_or(after).trim_start())?;
    }
    Some(pairs)
}

/// Each value is JSON. An inner object gives `outer.inner`, unless it `is_wanted` as a whole.
pub fn members(record: &str, is_wanted: &dyn Fn(&str) -> bool) -> Option<Pairs> {
    fn add(json: &str, prefix: &str, is_wanted: &dyn Fn(&str) -> bool, pairs: &mut Pairs) -> Option<()> {
        for (name, value) in serde_json::from_str::<Members>(json).ok()?.0 {
            let (key, value) = (format!("{prefix}{name}"), value.get());
            match value.starts_with("{\"") && !is_wanted(&key) {
                true => add(value, &(key + "."), is_wanted, pairs)?,
                false => pairs.push((key, (value != "null").then(|| value.to_owned()))),
            }
        }
        Some(())
    }
    let mut pairs = Pairs::new();
    add(&nested::parse(record)?, "", is_wanted, &mut pairs).map(|()| pairs)
}
