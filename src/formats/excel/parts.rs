//! The parts of an xlsx file, and how they refer to each other.

use std::ops::Range;

use super::Named;
use crate::formats::Reason;
use crate::formats::packed::{Archive, text_in};
use crate::formats::xml::Element;

pub const TYPES: &str = "[Content_Types].xml";
pub const LINK_TYPES: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
pub const CONTENT_TYPES: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

pub struct Part {
    pub path: String,
    pub text: String,
    pub root: Element,
}

pub struct Link {
    pub id: String,
    /// The last word of its type, such as `worksheet`.
    pub kind: String,
    pub path: String,
}

pub fn links_path(part: &str) -> String {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}_rels/{name}.rels")
}

/// A path that is relative to a part, from the top of the file.
pub fn resolved(part: &str, target: &str) -> String {
    let mut path: Vec<&str> = if target.starts_with('/') { Vec::new() } else { part.split('/').collect() };
    path.pop();
    for step in target.split('/').filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            path.pop();
        } else {
            path.push(step)
        }
    }
    path.join("/")
}

impl Part {
    pub fn read(archive: &mut Archive, path: &str) -> Result<Self, Reason> {
        let text = text_in(archive, path)?.trim_start_matches('\u{feff}').to_owned();
        Ok(Self { path: path.to_owned(), root: Element::parse(&text)?, text })
    }

    /// Elements of ours, with the prefix that this part gives to its own.
    pub fn prefixed(&self, xml: &str) -> String {
        let prefix = &self.root.name[..self.root.name.len() - self.root.local().len()];
        xml.split("</")
            .map(|part| part.replace('<', &format!("<{prefix}")))
            .collect::<Vec<_>>()
            .join(&format!("</{prefix}"))
    }

    pub fn workbook(archive: &mut Archive) -> Result<Self, Reason> {
        let main = links(archive, "")?.into_iter().find(|link| link.kind == "officeDocument");
        Self::read(archive, &main.ok_or("it is no workbook")?.path)
    }

    /// Of a workbook: the name and the link of each sheet.
    pub fn sheets(&self, archive: &mut Archive) -> Result<Vec<(String, Link)>, Reason> {
        let mut links = links(archive, &self.path)?;
        let sheets = self.root.all("sheets").flat_map(|sheets| &sheets.children).filter_map(|sheet| {
            let at = links.iter().position(|link| Some(&*link.id) == sheet.get("id"))?;
            Some((sheet.get("name")?.to_owned(), links.swap_remove(at)))
        });
        Ok(sheets.collect())
    }
}

pub fn links(archive: &mut Archive, part: &str) -> Result<Vec<Link>, Reason> {
    let path = links_path(part);
    if archive.index_for_name(&path).is_none() {
        return Ok(Vec::new());
    }
    let link = |element: &Element| {
        let kind = element.get("Type")?.rsplit('/').next()?.to_owned();
        Some(Link { id: element.get("Id")?.to_owned(), kind, path: resolved(part, element.get("Target")?) })
    };
    Ok(Part::read(archive, &path)?.root.children.iter().filter_map(link).collect())
}

pub fn tables(archive: &mut Archive) -> Result<Vec<(String, Named)>, Reason> {
    let mut tables = Vec::new();
    for (sheet, link) in Part::workbook(archive)?.sheets(archive)? {
        for link in links(archive, &link.path)?.into_iter().filter(|link| link.kind == "table") {
            let table = Part::read(archive, &link.path)?.root;
            let totals = table.get("totalsRowCount").and_then(|count| count.parse().ok()).unwrap_or(0);
            let named = table.get("ref").and_then(Named::parse).map(|named| Named {
                sheet: Some(sheet.clone()),
                table: Some((table.get("headerRowCount") != Some("0"), totals)),
                ..named
            });
            tables.extend(table.get("displayName").map(str::to_owned).zip(named));
        }
    }
    Ok(tables)
}

/// Changes to the text of a part.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, span: Range<usize>, text: String) {
        self.0.push((span, text));
    }

    pub fn append(&mut self, parent: &Element, child: String) {
        self.replace(parent.closing.start..parent.closing.start, child);
    }

    pub fn applied(mut self, text: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut out, mut at) = (String::new(), 0);
        for (span, new) in self.0 {
            out.extend([&text[at..span.start], &new]);
            at = span.end;
        }
        out + &text[at..]
    }
}
