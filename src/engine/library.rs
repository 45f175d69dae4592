//! The files of the mapplets and packages that a plan uses, each read once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::diagnostic::Diagnostic;
use crate::flow::locked;
use crate::package::{Document, Package};
use crate::paths;

type Loaded = Result<Arc<Package>, Diagnostic>;

pub struct Library {
    is_trusted: bool,
    files: Mutex<HashMap<PathBuf, Loaded>>,
}

impl Library {
    /// `unsaved` holds packages that stand in for their files.
    pub fn new(unsaved: &[(PathBuf, Arc<Package>)], is_trusted: bool) -> Self {
        let files = unsaved.iter().map(|(file, package)| (paths::real(file), Ok(package.clone())));
        Self { is_trusted, files: Mutex::new(files.collect()) }
    }

    /// `None` for one on the network, until the user trusts the package.
    pub fn load(&self, folder: &Path, path: &str) -> Option<Loaded> {
        let read = |file: &PathBuf| {
            let loaded = Document::load(file).map(|document| document.package().clone());
            loaded.map_err(|problem| match problem.line {
                Some(line) => Diagnostic::error(format!("In line {line} of {path}: {}", problem.message)),
                None => Diagnostic::error(problem.message.replace(&*file.to_string_lossy(), path)),
            })
        };
        (self.is_trusted || !paths::is_network(path))
            .then(|| locked(&self.files).entry(paths::real(&folder.join(path))).or_insert_with_key(read).clone())
    }
}
