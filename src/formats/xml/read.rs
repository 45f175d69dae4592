//! The rows of a document, with what is nested in them as JSON.

use std::collections::HashSet;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use indexmap::IndexMap;
use regex::{Captures, Regex};

use super::outline::{Outline, Place};
use super::{ATTRIBUTE, Element, Event, TEXT, walk};
use crate::formats::json::Objects;
use crate::formats::records::{Stopped, Taped, check_stop};
use crate::formats::text::Text;
use crate::formats::{Findings, Reason, Remark, Source, Spool, io_problem, limits};
use crate::spelling::suggest;
use crate::values::format::{quoted, some_quoted};
use crate::values::guess::Class;
use crate::values::nested::{compact, json_text};
use crate::values::pattern;

pub fn declared_encoding(source: &Source) -> Result<&'static Encoding, Reason> {
    let opening = source.read(0, 200).map_err(io_problem)?;
    Ok(encoding_in(&opening).unwrap_or(encoding_rs::UTF_8))
}

/// The encoding that the declaration at the start of these bytes names.
pub fn encoding_in(bytes: &[u8]) -> Option<&'static Encoding> {
    match quick_xml::Reader::from_str(&String::from_utf8_lossy(&bytes[..bytes.len().min(200)])).read_event() {
        // What could be read this far is no UTF-16, whatever it says.
        Ok(quick_xml::events::Event::Decl(declared)) => declared.encoder().map(Encoding::output_encoding),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Wanted<'a> {
    /// The name of their element, or the end of its path.
    pub rows: Option<&'a str>,
    pub flatten: bool,
    /// The columns for the number of each row's element, and of the one around that.
    pub id_columns: [Option<&'a str>; 2],
}

pub fn tape(text: &Text, wanted: Wanted, spool: &Spool, stopped: Stopped) -> Result<Taped, Reason> {
    let Wanted { rows, flatten, id_columns } = wanted;
    let (outline, mut findings) =
        (Outline::of(text, stopped)?, Findings { is_partial: text.source.is_cut(), ..Findings::default() });
    let end = match rows {
        Some(rows) => format!("/{}", rows.trim_matches('/')),
        None if let Some(path) = likeliest(&outline, &mut findings) => path,
        None if outline.0.len() > 2 || outline.0[1].repeats => {
            return Err("it has more than one root element. Set rows to the name of those that are its rows".to_owned());
        }
        None => String::new(),
    };
    let are_rows: Vec<bool> = outline.0.iter().map(|place| !end.is_empty() && place.path.ends_with(&end)).collect();
    // A root with nothing in it is a file without rows.
    if !are_rows.contains(&true) && outline.0.len() > 2 {
        let advice = suggest(&end[1..], outline.0[1..].iter().map(Place::name));
        return Err(format!("it has no element {}. Check rows.{advice}", quoted(&end[1..])));
    }
    let (source, taped) = spool.add(|out| {
        let (mut objects, mut around, mut open) = (Objects::new(out, flatten), vec![0], Vec::new());
        let (mut ids, mut count) = (Vec::new(), 0_u64);
        let walked = walk(text.source.reader(text.start), |event| {
            let inner = around[around.len() - 1];
            count += u64::from(matches!(event, Event::Open(_)));
            ids.truncate(around.len() - 1);
            ids.extend((open.is_empty() && matches!(event, Event::Open(_))).then_some(count));
            match &event {
                Event::Open(tag) if open.is_empty() => {
                    around.push(*outline.0[inner].children.get(&tag.name).ok_or("it changed while it was being read")?)
                }
                Event::Close(_) if open.is_empty() => drop(around.pop()),
                _ => {}
            }
            let is_taken = !open.is_empty() || matches!(event, Event::Open(_)) && are_rows[around[around.len() - 1]];
            if let Some(row) = is_taken.then(|| Element::build(&mut open, event)).flatten() {
                check_stop(stopped)?;
                for (name, id) in id_columns.into_iter().zip([ids.pop(), ids.last().copied()]) {
                    name.map_or(Ok(()), |name| objects.put(name, id.map(|id| (Class::Number, id.to_string().into()))))?;
                }
                add(&row, &outline.0[around.pop().unwrap_or(0)], &outline, &mut objects)?;
            }
            Ok(!open.is_empty())
        });
        text.as_far_as_it_goes(walked)?;
        Ok(objects.finish(findings))
    })?;
    let mut taped = taped(source);
    taped.columns.iter_mut().for_each(|columns| simplify(columns.iter_mut().map(|(name, ..)| name).collect()));
    Ok(taped)
}

fn likeliest(outline: &Outline, findings: &mut Findings) -> Option<String> {
    let (rows, rivals) = outline.likeliest()?;
    let is_unique = outline.0.iter().filter(|place| place.name() == rows.name()).count() == 1;
    findings.detected.push(("rows", if is_unique { rows.name() } else { &rows.path[1..] }.into()));
    findings.note_early_choice(rows.name());
    let (beside, root) = (outline.beside(rows), quoted(outline.0[1].name()));
    let message = format!(
        "The rows are the elements {}. Set aside what stands beside them: {}. To keep it all, set rows to {root}.",
        quoted(rows.name()),
        some_quoted(&beside)
    );
    let remark = if rivals.is_empty() { Remark::note } else { Remark::warning };
    findings.remarks.extend((!beside.is_empty()).then(|| remark(message).at("rows")));
    Some(rows.path.clone())
}

/// A column needs no mark for an attribute or for text, unless another would then have its name.
fn simplify(names: Vec<&mut String>) {
    let mut taken: HashSet<String> = names.iter().map(|name| (*name).clone()).collect();
    for name in names {
        let plain = name.strip_suffix(&format!(".{TEXT}")).unwrap_or(name).replace(&format!(".{ATTRIBUTE}"), ".");
        let plain = if plain == TEXT { "value" } else { plain.strip_prefix(ATTRIBUTE).unwrap_or(&plain) };
        if taken.insert(plain.to_owned()) {
            *name = plain.to_owned();
        }
    }
}

/// A character that a name cannot hold is written as in `unit_x0020_price`.
pub fn unescaped(name: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern("_x([0-9A-Fa-f]{4}|[0-9A-Fa-f]{8})_"));
    let character = |found: &Captures| {
        u32::from_str_radix(&found[1], 16).ok().and_then(char::from_u32).map_or(found[0].to_owned(), String::from)
    };
    ESCAPE.replace_all(name, character).into_owned()
}

enum Member<'a> {
    /// With whether all such values are numbers or flags.
    Text(Option<&'a str>, bool),
    /// Text with elements inside it.
    Prose(String),
    Json(String),
}

impl Member<'_> {
    fn json(self) -> String {
        match self {
            Self::Text(None, _) => "null".to_owned(),
            Self::Text(Some(text), true) => text.to_owned(),
            Self::Text(Some(text), false) => json_text(text),
            Self::Prose(text) => json_text(&text),
            Self::Json(json) => json,
        }
    }
}

fn members<'a>(element: &'a Element, place: &Place, outline: &Outline) -> Vec<(String, Member<'a>)> {
    let text = |name: &str, text| Member::Text(text, place.are_literals.get(name) == Some(&true));
    let attributes =
        element.data().map(|(name, value)| (format!("{ATTRIBUTE}{}", unescaped(name)), text(name, Some(&**value))));
    let mut members: Vec<_> = attributes.collect();
    let mut children = IndexMap::<&str, Vec<&Element>>::new();
    element.children.iter().for_each(|child| children.entry(&child.name).or_default().push(child));
    for (name, children, inner) in
        children.into_iter().filter_map(|(name, all)| Some((name, all, &outline.0[*place.children.get(name)?])))
    {
        let member = match children[..] {
            [only] if !only.hints("entry") && (!inner.repeats || only.is_nil() || only.hints("empty")) => {
                value(only, inner, outline)
            }
            _ => list(children.into_iter(), inner, outline),
        };
        members.push((unescaped(name), member));
    }
    let own = element.value().filter(|text| !text.trim().is_empty());
    members.extend(own.map(|own| {
        (
            TEXT.to_owned(),
            if element.children.is_empty() {
                text(TEXT, Some(own))
            } else {
                Member::Prose(element.all_text().trim().to_owned())
            },
        )
    }));
    members
}

fn list<'a>(entries: impl Iterator<Item = &'a Element>, place: &Place, outline: &Outline) -> Member<'a> {
    Member::Json(format!(
        "[{}]",
        entries.map(|entry| value(entry, place, outline).json()).collect::<Vec<_>>().join(",")
    ))
}

fn value<'a>(element: &'a Element, place: &Place, outline: &Outline) -> Member<'a> {
    if element.hints("list") || element.hints("empty") {
        let inner = element.children.first().and_then(|first| place.children.get(&first.name));
        let entries = element.children.iter().filter(|entry| entry.name == element.children[0].name);
        return list(entries, inner.map_or(place, |at| &outline.0[*at]), outline);
    }
    let is_bare = element.children.is_empty() && element.data().next().is_none() && !element.hints("struct");
    // Beside others of its name that have attributes or children, it is the same kind of thing with none.
    if is_bare && (!place.has_parts() || element.is_nil()) {
        return Member::Text(element.value(), place.are_literals.get(TEXT) == Some(&true) && !element.hints("text"));
    }
    let members = members(element, place, outline)
        .into_iter()
        .map(|(name, member)| format!("{}:{}", json_text(&name), member.json()));
    Member::Json(format!("{{{}}}", members.collect::<Vec<_>>().join(",")))
}

fn add(row: &Element, place: &Place, outline: &Outline, objects: &mut Objects) -> Result<(), Reason> {
    for (name, member) in members(row, place, outline) {
        match member {
            Member::Text(text, _) => objects.put(&name, text.map(|text| (Class::Quoted, text.into())))?,
            Member::Prose(text) => objects.put(&name, Some((Class::Text, text.into())))?,
            Member::Json(json) => {
                objects.put_json(&name, &compact(&json).ok_or_else(|| limits::too_deep(row.line))?)?
            }
        }
    }
    objects.end_row(row.line, &row.name)
}
