//! Files that the data names. They are confined to one folder.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::formats::Source;
use crate::nodes::Context;
use crate::paths;
use crate::values::format::quoted;
use crate::values::{Fault, code};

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

    /// The content of the file that a row names.
    pub fn load(&self, name: &str, most_megabytes: u64) -> Result<Vec<u8>, Fault> {
        let file = self.file(name).map_err(|why| Fault::new(code::CANNOT_IMPORT_FROM_THERE, why))?;
        let read =
            Source::open(self.content_of(&file)).and_then(|source| match source.length() <= most_megabytes << 20 {
                true => source.read(0, usize::MAX),
                false => Err(std::io::Error::other(format!("it is larger than {most_megabytes} MB"))),
            });
        read.map_err(|error| {
            let code =
                if error.kind() == std::io::ErrorKind::NotFound { code::FILE_NOT_FOUND } else { code::FILE_UNREADABLE };
            Fault::new(code, format!("{} cannot be read: {}", self.spelt(&file), paths::explain(&error)))
        })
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
