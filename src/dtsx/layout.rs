//! Where SSIS drew the tasks, components and annotations.

use std::collections::HashMap;

use super::markup::Markup;
use crate::formats::xml::Element;
use crate::values::parse;

const OLD_UNITS_PER_PIXEL: f32 = 2540.0 / 96.0;

/// The middle of a shape's top edge, in SSIS's pixels.
pub type Spot = [f32; 2];

pub struct Annotation {
    pub text: String,
    pub spot: Spot,
    pub width: f32,
}

#[derive(Default)]
pub struct Layout {
    spots: HashMap<String, Spot>,
    /// By the key of the container or data flow that they are in.
    annotations: HashMap<String, Vec<Annotation>>,
    /// Some of it could not be read.
    pub is_damaged: bool,
}

fn pair(text: Option<&str>) -> Option<[f32; 2]> {
    let (x, y) = text?.split_once(',')?;
    Some([x.trim().parse().ok()?, y.trim().parse().ok()?]).filter(|both| both.iter().all(|own: &f32| own.abs() < 1e6))
}

/// An old annotation is bytes that end in a count of UTF-16 units, and those units.
fn text_in(hexadecimal: &str) -> Option<String> {
    let bytes = parse::hexadecimal(hexadecimal)?;
    let counts_rest =
        |at: &usize| usize::from(u16::from_le_bytes([bytes[at - 2], bytes[at - 1]])) * 2 == bytes.len() - at;
    let start = (2..=bytes.len()).find(counts_rest)?;
    Some(encoding_rs::UTF_16LE.decode(&bytes[start..]).0.into_owned())
}

impl Layout {
    pub fn of(package: &Element) -> Self {
        let mut layout = Self::default();
        let new = package.child("DesignTimeProperties").map(|own| ("", &*own.text));
        let old = package.items("PackageVariable").into_iter();
        let old = old.filter(|own| own.setting("Namespace") == Some("dts-designer-1.0"));
        let old = old.filter_map(|own| Some((own.title(), own.setting("PackageVariableValue")?)));
        for (owner, text) in new.into_iter().chain(old).filter(|(_, text)| !text.trim().is_empty()) {
            match Element::parse(text.trim()) {
                Ok(root) if owner.is_empty() => root.children.iter().for_each(|diagram| layout.read_new(diagram)),
                Ok(root) => layout.read_old(owner, &root),
                Err(_) => layout.is_damaged = true,
            }
        }
        layout
    }

    fn take(&mut self, shape: [[f32; 2]; 2], id: Option<&str>, note: Option<(&str, String)>) {
        let [[left, top], [width, _]] = shape;
        let spot = [left + width / 2.0, top];
        match note {
            Some((_, text)) if text.trim().is_empty() => {}
            Some((owner, text)) => {
                let text = text.trim().replace("\r\n", "\n");
                self.annotations.entry(owner.to_owned()).or_default().push(Annotation { text, spot, width })
            }
            None => self.spots.extend(id.map(|id| (id.to_owned(), spot))),
        }
    }

    fn read_new(&mut self, diagram: &Element) {
        for shape in diagram.descendants() {
            let owner = shape.setting("ParentId").or(diagram.get("design-time-name")).unwrap_or_default();
            let note = match shape.local() {
                "AnnotationLayout" => Some((owner, shape.get("Text").unwrap_or_default().to_owned())),
                "NodeLayout" | "ContainerLayout" => None,
                _ => continue,
            };
            let [corner, size] = ["TopLeft", "Size"].map(|name| pair(shape.get(name)).unwrap_or_default());
            self.take([corner, size], shape.get("Id"), note);
        }
    }

    fn read_old(&mut self, owner: &str, diagram: &Element) {
        for shape in diagram.descendants().into_iter().filter(|own| own.local() == "ddscontrol") {
            let parts = shape.descendants();
            let named = |name| parts.iter().find(|own| own.get("name") == Some(name)).and_then(|own| own.get("value"));
            let is_note = shape.is("isannotation") || shape.get("controlprogid").is_some_and(|id| id.contains(".Text"));
            let text = || {
                named("Text").map(str::to_owned).or_else(|| text_in(parts.iter().find_map(|own| own.get("binary"))?))
            };
            let note = is_note.then(text);
            self.is_damaged |= note == Some(None);
            let measure = |name| shape.number(name).clamp(-1 << 24, 1 << 24) as f32 / OLD_UNITS_PER_PIXEL;
            let corners = [["left", "top"].map(measure), ["width", "height"].map(measure)];
            self.take(corners, named("LogicalObject"), note.flatten().map(|text| (owner, text)));
        }
    }

    pub fn spot(&self, key: &str) -> Option<Spot> {
        self.spots.get(key).copied()
    }

    pub fn take_annotations(&mut self, owner: &Element) -> Vec<Annotation> {
        let keys = [owner.key(), owner.setting("DTSID").unwrap_or_default()];
        keys.into_iter().flat_map(|key| self.annotations.remove(key)).flatten().collect()
    }

    /// Those whose container is gone.
    pub fn take_strays(&mut self) -> Vec<Annotation> {
        let mut all: Vec<_> = self.annotations.drain().collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.into_iter().flat_map(|(_, annotations)| annotations).collect()
    }
}
