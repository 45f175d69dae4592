//! The node that reads a file which was opened, dropped or previewed by itself.

use serde_json::{Value as Json, json};

use crate::formats::listing::extension_of;
use crate::formats::{columnar, excel, json};
use crate::package::{Document, Edit};

/// The kind that reads a file, its settings, and a name for the node. `path` is as the package should spell it.
pub fn reader_of(path: &str) -> (&'static str, Json, String) {
    let kind = match &*extension_of(path.strip_suffix(".zip").unwrap_or(path)) {
        own if excel::EXTENSIONS.contains(&own) => "read_excel",
        own if json::EXTENSIONS.contains(&own) => "read_json",
        own if columnar::EXTENSIONS.contains(&own) => "read_parquet",
        "xml" => "read_xml",
        "pdf" | "docx" | "odt" | "md" | "doc" => "read_documents",
        _ => "read_csv",
    };
    let stem = std::path::Path::new(path).file_stem().unwrap_or_default().to_string_lossy().replace(['.', ' '], "_");
    (kind, json!({ "path": path }), if stem.is_empty() { "data".to_owned() } else { stem })
}

/// A package that reads one data file, and the name of its node.
pub fn package_for_data(path: &str) -> Result<(Document, String), String> {
    let (kind, settings, name) = reader_of(path);
    Ok((Document::default().edited(&Edit::add(&name, kind, &settings))?, name))
}
