//! A workbook that is to get new sheets, and what must change in its other parts for that.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::below::Below;
use super::content::Content;
use super::parts::{CONTENT_TYPES, Edits, LINK_TYPES, Link, Part, TYPES, links, links_path, resolved};
use super::sheet::NAMESPACE;
use super::styles::Styles;
use crate::formats::packed::{self, Archive, ZIP_MARK, text_in};
use crate::formats::xml::{Element, escaped};
use crate::formats::{Reason, Source};
use crate::values::format::quoted;
use crate::values::pattern;

pub struct Book {
    pub archive: Archive,
    workbook: Part,
    sheets: Vec<(String, Link)>,
    /// Changes to the workbook's part, to its links and to the list of content types.
    edits: [Edits; 3],
    links: Part,
    types: Part,
    /// The parts that are not to be copied.
    pub dropped: HashSet<String>,
}

/// What somebody has put into a sheet's XML that no run of ours did. A row of totals may be our own.
fn handiwork(sheet: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"<(?:\w+:)?f(?: [^>]*[^/])?>([^<]+)",
            r"^SUM\(([A-Z]+)[12]:([A-Z]+)\d+\)$|^(TRUE|FALSE)\(\)$",
            r#"sheetProtection [^>]*\bsheet="(1|true)""#,
        ]
        .map(pattern)
    });
    let [formula, plain, protection] = &*PATTERNS;
    let column = |found: &Captures, at| found.get(at).map(|letters| letters.as_str().to_owned());
    let is_ours = |formula: Captures| plain.captures(&formula[1]).is_some_and(|sum| column(&sum, 1) == column(&sum, 2));
    match formula.captures_iter(sheet).all(is_ours) {
        true => protection.is_match(sheet).then_some("protection"),
        false => Some("formulas"),
    }
}

impl Book {
    pub fn open(source: &Source) -> Result<(Self, Styles), Reason> {
        if !source.starts_with(ZIP_MARK).map_err(crate::formats::io_problem)? {
            return Err("it is no xlsx file, or is protected by a password".to_owned());
        }
        let mut archive = packed::open_checked(source)?;
        if archive.file_names().flatten().any(|name| name.starts_with("_xmlsignatures/")) {
            return Err("it has a digital signature".to_owned());
        }
        let workbook = Part::workbook(&mut archive)?;
        let has_sheets = workbook.root.child("sheets").is_some_and(|sheets| !sheets.closing.is_empty());
        if !has_sheets || workbook.root.attributes.iter().all(|(_, value)| value != NAMESPACE) {
            return Err("it is not in the usual form of xlsx".to_owned());
        }
        let styles = links(&mut archive, &workbook.path)?.into_iter().find(|link| link.kind == "styles");
        let styles = Styles::new(Part::read(&mut archive, &styles.ok_or("it has no styles")?.path)?)
            .ok_or("it has no styles")?;
        let (links, types) = (Part::read(&mut archive, &links_path(&workbook.path))?, Part::read(&mut archive, TYPES)?);
        let (sheets, edits, dropped) = (workbook.sheets(&mut archive)?, Default::default(), HashSet::new());
        Ok((Self { archive, workbook, sheets, edits, links, types, dropped }, styles))
    }

    pub fn is_1904(&self) -> bool {
        matches!(self.workbook.root.child("workbookPr").and_then(|own| own.get("date1904")), Some("1" | "true"))
    }

    /// The path of a sheet that has values, and where further rows go in it.
    pub fn below(
        &mut self,
        source: &Source,
        name: &str,
        content: &Content,
        has_header: bool,
    ) -> Result<Option<(String, Below)>, Reason> {
        let is_it =
            |(own, link): &&(String, Link)| own.to_lowercase() == name.to_lowercase() && link.kind == "worksheet";
        let Some((name, old)) = self.sheets.iter().find(is_it) else { return Ok(None) };
        let text = text_in(&mut self.archive, &old.path)?;
        let below = Below::find(source, (name, &text), content, has_header)?;
        self.dropped.extend(below.as_ref().map(|_| old.path.clone()));
        Ok(below.map(|below| (old.path.clone(), below)))
    }

    /// The path for a sheet, and the properties that it keeps.
    pub fn make_room(&mut self, name: &str, number: usize) -> Result<(String, String), Reason> {
        let Some((name, old)) = self.sheets.iter().find(|(own, _)| own.to_lowercase() == name.to_lowercase()) else {
            return Ok((self.add(name, number), String::new()));
        };
        let would_lose = |what: &str| {
            format!("its sheet {} has {what}, which would be lost. Write to another sheet or file", quoted(name))
        };
        let is_its_own = |link: &Link| matches!(&*link.kind, "printerSettings" | "hyperlink");
        let attached =
            links(&mut self.archive, &old.path)?.into_iter().find(|link| !is_its_own(link)).map(|link| link.kind);
        if let Some(kind) = attached.or((old.kind != "worksheet").then(|| "drawing".to_owned())) {
            let what = match &*kind {
                "table" => "a table",
                "pivotTable" => "a pivot table",
                "drawing" => "a chart or a picture",
                _ => "comments or objects",
            };
            return Err(would_lose(what));
        }
        let text = text_in(&mut self.archive, &old.path)?;
        if let Some(what) = handiwork(&text) {
            return Err(would_lose(what));
        }
        self.dropped.extend([old.path.clone(), links_path(&old.path)]);
        // Macros know a sheet by its code name.
        let own = text.split_once("sheetData").map_or("", |(start, _)| start);
        let attribute = |name: &str| {
            own.split_once(name).and_then(|(_, rest)| rest.split_once('"')).map(|(value, _)| format!("{name}{value}\""))
        };
        let colour = own
            .split_once("<tabColor ")
            .and_then(|(_, rest)| rest.split_once('>'))
            .map(|(colour, _)| format!("<tabColor {}/>", colour.trim_end_matches('/')));
        Ok((
            old.path.clone(),
            format!(
                "<sheetPr{}>{}</sheetPr>",
                attribute(" codeName=\"").unwrap_or_default(),
                colour.unwrap_or_default()
            ),
        ))
    }

    fn add(&mut self, name: &str, number: usize) -> String {
        let (workbook, links, types) = (&self.workbook, &self.links, &self.types);
        let sheets = workbook.root.child("sheets").unwrap_or(&workbook.root);
        let highest =
            sheets.children.iter().filter_map(|sheet| sheet.get("sheetId")?.parse::<usize>().ok()).max().unwrap_or(0);
        let target = |free: usize| format!("worksheets/sheet{free}.xml");
        let is_free = |free: &usize| {
            let path = resolved(&workbook.path, &target(*free));
            self.archive.index_for_name(&path).is_none()
                && !self.dropped.contains(&path)
                && !links.text.contains(&format!("\"sheet{free}\""))
        };
        let free = (highest + 1 + number..).find(is_free).unwrap_or_default();
        let (path, name) = (resolved(&workbook.path, &target(free)), escaped(name).unwrap_or_default());
        let entries = [
            (
                sheets,
                workbook.prefixed(&format!(
                    r#"<sheet xmlns:r="{LINK_TYPES}" name="{name}" sheetId="{free}" r:id="sheet{free}"/>"#
                )),
            ),
            (
                &links.root,
                links.prefixed(&format!(
                    r#"<Relationship Id="sheet{free}" Type="{LINK_TYPES}/worksheet" Target="{}"/>"#,
                    target(free)
                )),
            ),
            (
                &types.root,
                types.prefixed(&format!(
                    r#"<Override PartName="/{path}" ContentType="{CONTENT_TYPES}.worksheet+xml"/>"#
                )),
            ),
        ];
        self.edits.iter_mut().zip(entries).for_each(|(edits, (parent, entry))| edits.append(parent, entry));
        self.dropped.insert(path.clone());
        path
    }

    pub fn refers_to(&mut self, sheets: &[(String, Content)]) -> Result<bool, Reason> {
        let names: Vec<String> =
            sheets.iter().filter_map(|(name, _)| escaped(&name.replace('\'', "''").to_lowercase()).ok()).collect();
        let mentions = |text: &str| {
            let is_own = |before: &str| {
                names.iter().any(|name| before.trim_end_matches('\'').trim_end_matches("&apos;").ends_with(&**name))
            };
            let text = text.to_lowercase();
            text.match_indices('!').any(|(at, _)| is_own(&text[..at]))
        };
        for (_, link) in self.sheets.iter().filter(|(_, link)| !self.dropped.contains(&link.path)) {
            if mentions(&text_in(&mut self.archive, &link.path)?) {
                return Ok(true);
            }
        }
        // Excel's own names, such as the area to print, feed no formula.
        let defined = self.workbook.root.all("definedNames").flat_map(|all| &all.children);
        let mut defined = defined.filter(|own| own.get("name").is_some_and(|name| !name.starts_with("_xlnm")));
        Ok(defined.any(|own| mentions(&self.workbook.text[own.extent()])))
    }

    /// The path and the new text of each part that has changed.
    pub fn changed(&mut self) -> Result<BTreeMap<String, String>, Reason> {
        // The order of calculation names cells that may be gone. A spreadsheet makes it anew.
        for chain in links(&mut self.archive, &self.workbook.path)?.into_iter().filter(|link| link.kind == "calcChain")
        {
            let link = self.links.root.children.iter().find(|link| link.get("Id") == Some(&chain.id));
            let own =
                self.types.root.children.iter().find(|own| own.get("PartName") == Some(&format!("/{}", chain.path)));
            for (edits, entry) in self.edits[1..].iter_mut().zip([link, own]) {
                entry.into_iter().for_each(|entry| edits.replace(entry.extent(), String::new()));
            }
            self.dropped.insert(chain.path);
        }
        let root = &self.workbook.root;
        let own = root
            .child("calcPr")
            .into_iter()
            .flat_map(|own| &own.attributes)
            .filter(|(name, _)| name != "fullCalcOnLoad");
        let own: String =
            own.map(|(name, value)| format!(" {name}=\"{}\"", escaped(value).unwrap_or_default())).collect();
        let before = ["sheets", "functionGroups", "externalReferences", "definedNames"]
            .iter()
            .filter_map(|name| root.child(name));
        let place = before.map(|element| element.closing.end).max().unwrap_or_default();
        let span = root.child("calcPr").map_or(place..place, Element::extent);
        self.edits[0].replace(span, self.workbook.prefixed(&format!("<calcPr{own} fullCalcOnLoad=\"1\"/>")));
        let parts = [&self.workbook, &self.links, &self.types].into_iter().zip(std::mem::take(&mut self.edits));
        Ok(parts.map(|(part, edits)| (part.path.clone(), edits.applied(&part.text))).collect())
    }
}
