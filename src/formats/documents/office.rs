//! The body of a docx or odt file, with a line for each paragraph.

use super::check_length;
use crate::formats::packed::{self, zip_problem};
use crate::formats::xml::{Event, walk};
use crate::formats::{Reason, Source};

/// These hold text that is not part of the body as it reads.
const HIDDEN: [&str; 6] = ["del", "moveFrom", "Fallback", "pPr", "annotation", "tracked-changes"];

pub fn text(source: &Source) -> Result<String, Reason> {
    let mut archive = packed::open_checked(source)?;
    let body = ["word/document.xml", "content.xml"].into_iter().find(|name| archive.index_for_name(name).is_some());
    let body = body.ok_or("it is neither a docx nor an odt file")?;
    let (mut text, mut open, is_word) = (String::new(), Vec::<String>::new(), body.starts_with("word"));
    walk(archive.by_name(body).map_err(zip_problem)?, |event| {
        let is_shown = open.iter().all(|name| !HIDDEN.contains(&&**name));
        let is_paragraph = |name: &str| matches!(name, "p" | "h");
        let is_in_text = if is_word {
            open.last().is_some_and(|name| name == "t")
        } else {
            open.iter().any(|name| is_paragraph(name))
        };
        match event {
            Event::Open(tag) => {
                match tag.local() {
                    "tab" if is_shown => text.push('\t'),
                    "br" | "cr" | "line-break" if is_shown => text.push('\n'),
                    "noBreakHyphen" if is_shown => text.push('-'),
                    "s" if is_shown && !is_word => {
                        text += &" ".repeat(tag.get("c").and_then(|count| count.parse().ok()).unwrap_or(1).min(1 << 16))
                    }
                    _ => {}
                }
                open.push(tag.local().to_owned());
            }
            Event::Text(own, _) if is_shown && is_in_text => text += own,
            Event::Text(..) => {}
            Event::Close(_) => text.extend(open.pop().filter(|name| is_shown && is_paragraph(name)).map(|_| '\n')),
        }
        check_length(text.len()).map(|()| false)
    })?;
    Ok(text.trim_end_matches('\n').to_owned())
}
