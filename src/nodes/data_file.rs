//! The node that reads a file which was opened or previewed by itself.

use crate::package::{Document, Edit};

/// A package that reads one data file, and the name of its node. `path` is as the package should spell it.
pub fn package_for_data(path: &str) -> Result<(Document, String), String> {
    let name = name_for_file(path);
    let mut edits = vec![
        Edit::AddNode { name: name.clone(), kind: "read_csv".to_owned() },
        Edit::set(&name, "path", Some(path.into())),
    ];
    if path.to_lowercase().ends_with(".tsv") {
        edits.push(Edit::set(&name, "delimiter", Some("\\t".into())));
    }
    Ok((Document::default().edited(&edits)?, name))
}

fn name_for_file(path: &str) -> String {
    let stem = std::path::Path::new(path).file_stem().unwrap_or_default().to_string_lossy().replace(['.', ' '], "_");
    if stem.is_empty() { "data".to_owned() } else { stem }
}
