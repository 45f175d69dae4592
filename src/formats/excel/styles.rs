//! The styles of a workbook, to which those of new sheets are added. What is there keeps its number.

use super::parts::{Edits, Part};
use crate::formats::xml::escaped;

const FIRST_OWN_FORMAT: usize = 164;
const BOLD: &str = r#"<font><b/><sz val="11"/><name val="Calibri"/></font>"#;
const SHADED: &str = r#"<fill><patternFill patternType="solid"><fgColor rgb="FFDDE6F0"/></patternFill></fill>"#;
const LINE_ABOVE: &str = r#"<border><left/><right/><top style="thin"/><bottom/><diagonal/></border>"#;
const LINE_BELOW: &str = r#"<border><left/><right/><top/><bottom style="thin"/><diagonal/></border>"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Header { is_right_aligned: bool },
    Cell,
    Total,
}

pub struct Styles {
    part: Part,
    /// The name and the entries of each list.
    lists: [(&'static str, Vec<String>); 5],
    formats: Vec<(usize, String)>,
}

impl Styles {
    pub fn new(part: Part) -> Option<Self> {
        let entries = |name| part.root.child(name).into_iter().flat_map(|list| &list.children);
        let lists = ["numFmts", "fonts", "fills", "borders", "cellXfs"]
            .map(|name| (name, entries(name).map(|entry| part.text[entry.extent()].to_owned()).collect::<Vec<_>>()));
        let formats = entries("numFmts")
            .filter_map(|format| Some((format.get("numFmtId")?.parse().ok()?, format.get("formatCode")?.to_owned())));
        let formats = formats.collect();
        lists[1..].iter().all(|(_, entries)| !entries.is_empty()).then_some(Self { part, lists, formats })
    }

    /// An entry that an earlier run has added is used again.
    fn entry(&mut self, list: usize, entry: &str) -> usize {
        let (entry, entries) = (self.part.prefixed(entry), &mut self.lists[list].1);
        entries.iter().position(|known| *known == entry).unwrap_or_else(|| {
            entries.push(entry);
            entries.len() - 1
        })
    }

    fn format(&mut self, code: &str) -> usize {
        let built_in = [(0, "General"), (1, "0"), (2, "0.00"), (49, "@")]
            .into_iter()
            .find(|(_, own)| *own == code)
            .map(|(id, _)| id);
        built_in.or(self.formats.iter().find(|(_, own)| own == code).map(|(id, _)| *id)).unwrap_or_else(|| {
            // Conditional formats have numbers of their own, outside the list.
            let used =
                self.part.text.split("numFmtId=\"").skip(1).filter_map(|rest| rest.split('"').next()?.parse().ok());
            let id = used
                .chain(self.formats.iter().map(|(id, _)| *id))
                .map(|id: usize| id + 1)
                .fold(FIRST_OWN_FORMAT, usize::max);
            self.formats.push((id, code.to_owned()));
            self.entry(0, &format!(r#"<numFmt numFmtId="{id}" formatCode="{}"/>"#, escaped(code).unwrap_or_default()));
            id
        })
    }

    pub fn number_of(&mut self, code: &str, role: Role) -> usize {
        let (font, fill, border) = match role {
            Role::Cell => (0, 0, 0),
            Role::Header { .. } => (self.entry(1, BOLD), self.entry(2, SHADED), self.entry(3, LINE_BELOW)),
            Role::Total => (self.entry(1, BOLD), 0, self.entry(3, LINE_ABOVE)),
        };
        let alignment =
            if role == (Role::Header { is_right_aligned: true }) { r#"<alignment horizontal="right"/>"# } else { "" };
        let applied = r#"applyNumberFormat="1" applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1""#;
        let format = self.format(code);
        self.entry(4, &format!(r#"<xf numFmtId="{format}" fontId="{font}" fillId="{fill}" borderId="{border}" xfId="0" {applied}>{alignment}</xf>"#))
    }

    /// The part's path and its new text.
    pub fn finish(self) -> (String, String) {
        let (part, mut edits) = (&self.part, Edits::default());
        for (name, entries) in self.lists.iter().filter(|(_, entries)| !entries.is_empty()) {
            let [open, close] =
                [format!("<{name} count=\"{}\">", entries.len()), format!("</{name}>")].map(|tag| part.prefixed(&tag));
            let first = part.root.span.end..part.root.span.end;
            edits.replace(
                part.root.child(name).map_or(first, |list| list.extent()),
                open + &*entries.concat() + &*close,
            );
        }
        (part.path.clone(), edits.applied(&part.text))
    }
}
