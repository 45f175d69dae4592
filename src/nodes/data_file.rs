//! The node that reads a file or a folder which was opened, dropped or previewed by itself.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::formats::listing::{Selection, extension_of};
use crate::formats::{Source, columnar, csv, excel, json, packed};
use crate::package::{Document, Edit};
use crate::paths;

fn kind_by_name(name: &str) -> Option<&'static str> {
    match &*extension_of(name.strip_suffix(".zip").unwrap_or(name)) {
        own if csv::EXTENSIONS.contains(&own) => Some("read_csv"),
        own if excel::EXTENSIONS.contains(&own) => Some("read_excel"),
        own if json::EXTENSIONS.contains(&own) => Some("read_json"),
        own if columnar::EXTENSIONS.contains(&own) => Some("read_parquet"),
        "xml" => Some("read_xml"),
        "pdf" | "docx" | "odt" | "md" | "doc" => Some("read_documents"),
        _ => None,
    }
}

/// The names of the files in a folder or a zip file.
fn names_in(place: &Path) -> Option<Vec<String>> {
    if place.is_dir() {
        return Some(Selection::whole(place).ok()?.files().ok()?.into_iter().map(|(name, _)| name).collect());
    }
    (extension_of(&paths::name(place)) == "zip").then(|| packed::files_in(&Source::open(place).ok()?).ok())?
}

/// For a folder or a zip file, it is the kind that reads most of the files.
fn kind_of(place: &Path) -> &'static str {
    let names = names_in(place).unwrap_or_else(|| vec![paths::name(place)]);
    let mut kinds: Vec<&str> = names.iter().filter_map(|name| kind_by_name(name)).collect();
    kinds.sort_unstable();
    let most = kinds.chunk_by(|a, b| a == b).max_by_key(|same| (same.len(), same[0] != "read_documents"));
    most.map_or("read_csv", |same| same[0])
}

/// The kind that reads a file, its settings, and a name for the node. `path` is as the package should spell it.
pub fn reader_of(place: &Path, path: &str) -> (&'static str, Json, String) {
    let stem = place.file_stem().unwrap_or_default().to_string_lossy().replace(['.', ' '], "_");
    (kind_of(place), json!({ "path": path }), if stem.is_empty() { "data".to_owned() } else { stem })
}

/// A package that stands beside one data file and reads it, and the name of its node.
pub fn package_for_data(place: &Path) -> Result<(Document, String), String> {
    let place = std::path::absolute(place).unwrap_or_else(|_| place.to_owned());
    let (kind, settings, name) = reader_of(&place, &paths::name(&place));
    Ok((Document::default().edited(&Edit::add(&name, kind, &settings))?, name))
}
