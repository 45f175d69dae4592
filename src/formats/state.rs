//! The file in which one run leaves parameters, counters and marks for the next.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item};

use crate::paths;

const FORMAT: i64 = 1;
pub const PARAMETERS: &str = "parameters";
pub const SEQUENCES: &str = "sequences";
pub const MARKS: &str = "marks";

/// As it was read, so that entries which this package does not set survive.
#[derive(Default)]
pub struct StateFile(DocumentMut);

/// A value that a run wants to store.
pub struct Change {
    pub file: PathBuf,
    pub table: &'static str,
    pub name: String,
    /// What the run found there. If that has changed since, another run has used it too.
    pub old: Option<String>,
    pub new: String,
}

/// The state file that lies beside a package.
pub fn file_of(package: &Path) -> PathBuf {
    package.with_added_extension("state")
}

impl StateFile {
    /// A file that does not exist holds nothing. The error is a whole message.
    pub fn read(file: &Path) -> Result<Self, String> {
        Self::parse(file).map_err(|reason| {
            format!(
                "{} cannot be read: {reason}. Restore it, or delete it to start from the defaults.",
                paths::name(file)
            )
        })
    }

    fn parse(file: &Path) -> Result<Self, String> {
        let document: DocumentMut = match std::fs::read_to_string(file) {
            Ok(text) => text.parse().map_err(|error: toml_edit::TomlError| error.message().trim().to_owned())?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(paths::explain(&error)),
        };
        let tables: Vec<&Item> = [PARAMETERS, SEQUENCES, MARKS].iter().filter_map(|name| document.get(name)).collect();
        let is_sound =
            |table: &&Item| table.as_table_like().is_some_and(|table| table.iter().all(|(_, value)| value.is_str()));
        match document.get("format").and_then(Item::as_integer) {
            Some(FORMAT) if !tables.is_empty() && tables.iter().all(is_sound) => Ok(Self(document)),
            Some(FORMAT) => Err("it needs [parameters], [sequences] or [marks], with each value in quotes".to_owned()),
            Some(later) if later > FORMAT => Err(format!("it has format {later}, from a newer Flumen")),
            _ => Err(format!("it does not say format = {FORMAT}")),
        }
    }

    pub fn get(&self, table: &str, name: &str) -> Option<&str> {
        self.0.get(table)?.get(name)?.as_str()
    }

    pub fn names(&self, table: &str) -> impl Iterator<Item = &str> {
        self.0.get(table).and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter()).map(|(name, _)| name)
    }

    pub fn set(&mut self, table: &str, name: &str, value: &str) {
        self.0["format"] = toml_edit::value(FORMAT);
        self.0.entry(table).or_insert_with(toml_edit::table)[name] = toml_edit::value(value);
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }
}
