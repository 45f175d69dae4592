//! The names of a file's columns.

use std::borrow::Cow;
use std::collections::HashMap;

use super::chunks::{Chunker, START_BYTES};
use super::{Options, Remark, as_text};
use crate::values::format::{grouped, quoted};
use crate::values::{Schema, Type};

const MAX_COLUMNS: usize = 20_000;

/// The columns, as yet without types. The chunker is left at the first row of data.
pub fn read_names(chunker: &mut Chunker, options: &Options) -> Result<(Schema, Vec<Remark>), String> {
    let (syntax, mut fields) = (chunker.syntax, Vec::new());
    let (mut bytes, mut at) = (Vec::new(), 0);
    let record = loop {
        if chunker.is_done() {
            return Err("it has no header and no rows".to_owned());
        }
        if at == bytes.len() {
            (bytes, at) = (chunker.peek(START_BYTES)?, 0);
        }
        let record = syntax.record(&bytes, at, true, &mut fields).ok_or("it ends early")?;
        let empty = options.header && !record.unclosed && fields.iter().all(|span| span.is_blank(&bytes));
        if chunker.line > options.skip_lines as u64 && !empty {
            break record;
        }
        let next = syntax.line(&bytes, at, true).map_or(bytes.len(), |(_, next)| next);
        chunker.advance(&bytes[at..next]);
        at = next;
    };
    let line = chunker.line;
    let text = as_text(&bytes[at..record.next], line, syntax.newline)?;
    syntax.record(text.as_bytes(), 0, true, &mut fields);
    if record.unclosed {
        return Err(format!(
            "line {line} has a quote that does not close at the end of its field. Check delimiter and quote"
        ));
    }
    if fields.len() > MAX_COLUMNS {
        return Err(format!(
            "it has {} columns, and the limit is {}",
            grouped(fields.len() as u64),
            grouped(MAX_COLUMNS as u64)
        ));
    }
    let written: Vec<_> = fields.iter().map(|span| syntax.text(*span, text).unwrap_or_default()).collect();
    let schema =
        if options.header { distinct_names(&written) } else { distinct_names(&vec![Cow::from(""); written.len()]) };
    if options.header {
        chunker.advance(text.as_bytes());
    }
    Ok((schema, header_remarks(&written, line, options)))
}

/// A repeated name gets a number, but never one that makes it another column's own name.
fn distinct_names(written: &[Cow<str>]) -> Schema {
    let mut repeats: HashMap<&str, usize> = written.iter().map(|name| (name.as_ref(), 1)).collect();
    let mut schema = Schema::default();
    for (own, number) in written.iter().zip(1..) {
        let mut name = if own.is_empty() { format!("column_{number}") } else { own.to_string() };
        while !own.is_empty() && (schema.get(&name).is_some() || name != *own && repeats.contains_key(name.as_str())) {
            name = format!("{own}_{}", repeats.entry(own).and_modify(|count| *count += 1).or_default());
        }
        schema.add(&name, Type::TEXT);
    }
    schema
}

fn header_remarks(names: &[Cow<str>], line: u64, options: &Options) -> Vec<Remark> {
    let other = [";", "\t", "|", ","].into_iter().find(|mark| *mark != options.delimiter && names[0].contains(mark));
    match other {
        Some(mark) if names.len() == 1 => {
            let message =
                format!("Everything is in one column. If {0} parts the columns, set delimiter to {0}.", quoted(mark));
            vec![Remark { setting: "delimiter", message }]
        }
        _ if options.header
            && names.len() > 1
            && 2 * names[1..].iter().filter(|name| name.is_empty()).count() >= names.len() =>
        {
            let message = format!(
                "Line {line} leaves many columns without a name. If it is a title, set skip_lines to the number of lines above the header."
            );
            vec![Remark { setting: "skip_lines", message }]
        }
        _ => Vec::new(),
    }
}
