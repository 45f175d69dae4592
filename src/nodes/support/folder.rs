//! Files that the data names. They are confined to one folder.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::nodes::Context;
use crate::paths;
use crate::values::format::quoted;

const LONGEST_NAME: usize = 255;

pub struct Folder {
    /// As the package spells it, and with links followed.
    pub name: String,
    root: PathBuf,
    pending: HashMap<PathBuf, PathBuf>,
}

impl Folder {
    pub fn new(context: &Context, name: &str) -> Self {
        let root = paths::real(&paths::folder_of(context.around.home).join(name));
        Self { name: name.to_owned(), root, pending: (context.around.pending)() }
    }

    /// The one name of a file in the folder or below it. The error is a reason.
    pub fn file(&self, name: &str) -> Result<PathBuf, String> {
        let outside = || format!("{} is not inside the folder {}", quoted(name), self.name);
        let spelt = name.replace('\\', "/");
        if spelt.ends_with('/') || spelt.contains('\0') || (cfg!(windows) && spelt.rfind(':') > Some(1)) {
            return Err(format!("{} is not the name of a file", quoted(name)));
        }
        if spelt.split('/').any(|part| part.len() > LONGEST_NAME) {
            return Err(format!("{} has a name of more than {LONGEST_NAME} bytes", quoted(name)));
        }
        // First by its spelling alone, so that nothing outside is even looked at.
        let mut file = PathBuf::new();
        for part in self.root.join(&spelt).components() {
            match part {
                Component::ParentDir => drop(file.pop()),
                part => file.push(part),
            }
        }
        if !self.holds(&file) || matches!(spelt.as_bytes(), [_, b':', b'/', ..] if !cfg!(windows)) {
            return Err(outside());
        }
        // A link to nothing is followed only one step, so the result must lead no further.
        Some(paths::real(&file))
            .filter(|real| self.holds(real) && paths::real(real) == *real && !real.is_symlink())
            .ok_or_else(outside)
    }

    fn holds(&self, file: &Path) -> bool {
        file.starts_with(&self.root) && file != self.root
    }

    /// A file's path as the package would spell it.
    pub fn spelt(&self, file: &Path) -> String {
        Path::new(&self.name).join(file.strip_prefix(&self.root).unwrap_or(file)).to_string_lossy().into_owned()
    }

    /// Where a file's content is, as earlier nodes of this run have left it.
    pub fn content_of<'a>(&'a self, file: &'a Path) -> &'a Path {
        self.pending.get(file).map_or(file, PathBuf::as_path)
    }
}
