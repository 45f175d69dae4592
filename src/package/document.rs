//! A package's text together with its meaning. The text is the truth: an edit changes it and reads it again.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::{Edit, FORMAT, Package, read};
use crate::diagnostic::Diagnostic;
use crate::paths;

const MAX_MEGABYTES: usize = 16;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug)]
pub struct Document {
    text: Arc<str>,
    whole: Arc<Package>,
    /// The groups and loops that it is seen from within, the outermost first. Edits are made there.
    inside: Vec<String>,
    /// What is seen from there.
    package: Arc<Package>,
}

impl Default for Document {
    fn default() -> Self {
        Self::of(&format!("format = {FORMAT}\n"), Package::default())
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.text, &other.text) || self.text == other.text
    }
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        if text.len() > MAX_MEGABYTES << 20 {
            return Err(Diagnostic::error(format!(
                "A package holds at most {MAX_MEGABYTES} MB. Keep large tables in files."
            )));
        }
        Ok(Self::of(text, read::package(&plain(text))?))
    }

    fn of(text: &str, package: Package) -> Self {
        let package = Arc::new(package);
        Self { text: text.into(), whole: package.clone(), inside: Vec::new(), package }
    }

    /// The same, seen from within these groups and loops, as far as it has them.
    pub fn entered(&self, path: &[String]) -> Self {
        let (mut package, mut inside) = (self.whole.clone(), Vec::new());
        for name in path {
            let Some(body) = package.nodes.get(name).and_then(|node| node.body.as_deref()) else { break };
            let Package { name: title, description, connections, tests, .. } = &*self.whole;
            let (title, description, connections) = (title.clone(), description.clone(), connections.clone());
            package = Arc::new(Package { name: title, description, connections, tests: tests.clone(), ..body.clone() });
            inside.push(name.clone());
        }
        Self { package, inside, ..self.clone() }
    }

    pub fn inside(&self) -> &[String] {
        &self.inside
    }

    pub fn whole(&self) -> &Arc<Package> {
        &self.whole
    }

    pub fn load(path: &Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(((MAX_MEGABYTES + 1) << 20) as u64).read_to_end(&mut bytes))
            .map_err(|error| {
                Diagnostic::error(format!("Cannot open {}: {}.", path.display(), paths::explain(&error)))
            })?;
        let text = String::from_utf8(bytes);
        Self::parse(
            &text.map_err(|_| Diagnostic::error(format!("{} is not UTF-8 text, as a package is.", path.display())))?,
        )
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn package(&self) -> &Arc<Package> {
        &self.package
    }

    /// The document after all of the edits, or why one of them cannot be made.
    pub fn edited(&self, edits: &[Edit]) -> Result<Self, String> {
        let mut toml: toml_edit::DocumentMut = plain(&self.text).parse().map_err(|error| format!("{error}"))?;
        edits.iter().try_for_each(|edit| edit.apply(&mut toml, &self.inside))?;
        let mut text = toml.to_string();
        if self.text.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        if self.text.starts_with(BYTE_ORDER_MARK) {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        Self::parse(&text).map(|new| new.entered(&self.inside)).map_err(|problem| problem.message)
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        crate::replacing::replace(path, self.text.as_bytes())
    }
}

/// The text without what Windows editors add to it.
fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}
