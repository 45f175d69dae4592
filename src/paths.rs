//! Paths in a package, and the folders that Flumen keeps for itself.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

pub const EXTENSION: &str = "flumen";
/// What the names of Flumen's temporary files start with.
pub const HIDDEN: &str = ".flumen-";

pub fn is_package(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

/// Whether it is named as a package is, or a package's state, or a file that waits for a commit.
pub fn is_flumens_own(path: &Path) -> bool {
    let is_state = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("state"))
        && is_package(&path.with_extension(""));
    is_package(path) || is_state || name(path).starts_with(HIDDEN)
}

/// The last part of a path, for a message.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The folder that a package's paths start from.
pub fn folder_of(package: &Path) -> PathBuf {
    let package = std::path::absolute(package).unwrap_or_else(|_| package.to_owned());
    package.parent().map(Path::to_owned).unwrap_or_default()
}

/// Whether opening this path would call another computer. Asks nothing of the system.
pub fn is_network(path: &str) -> bool {
    let path = path.replace('\\', "/");
    let local_device = path.starts_with("//?/") && path.as_bytes().get(5) == Some(&b':');
    (path.starts_with("//") || path.starts_with("/??/")) && !local_device
}

/// Whether it starts with a drive letter or `\\server`, which mean nothing on this system.
pub fn is_foreign(path: &str) -> bool {
    let has_drive = matches!(path.trim_start().as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    !cfg!(windows) && (has_drive || path.trim_start().starts_with("\\\\"))
}

/// A path that was written for Windows, with this system's separator. One that [is foreign](is_foreign) stays as it is.
pub fn local(path: &str) -> String {
    match cfg!(windows) || is_foreign(path) {
        true => path.to_owned(),
        false => path.replace("/\\", "/").replace('\\', "/"),
    }
}

/// The one name of a file, whether or not it exists yet: absolute, with links followed.
pub fn real(path: &Path) -> PathBuf {
    let real = followed(path);
    // Only where Windows takes both spellings for one file, which it does not for a name such as `NUL` or `a.`.
    let is_same = |usual: &String| std::path::absolute(usual).is_ok_and(|whole| whole.as_os_str() == &**usual);
    real.to_str().and_then(usual_spelling).filter(is_same).map_or(real, PathBuf::from)
}

/// Windows spells a canonical path `\\?\C:\…`. People do not, so no path of theirs would start with it.
fn usual_spelling(canonical: &str) -> Option<String> {
    match canonical.strip_prefix(r"\\?\")? {
        on_drive if on_drive.get(1..3) == Some(r":\") => Some(on_drive.to_owned()),
        other => other.strip_prefix(r"UNC\").map(|on_server| format!(r"\\{on_server}")),
    }
}

fn followed(path: &Path) -> PathBuf {
    if let Ok(found) = fs::canonicalize(path) {
        return found;
    }
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        // A link to a file that does not exist yet cannot be made canonical.
        real = fs::canonicalize(&real)
            .or_else(|_| fs::read_link(&real).map(|to| real.with_file_name("").join(to)))
            .unwrap_or(real);
    }
    real
}

/// How a package in `folder` should name `file`: relative if the file is at most `climb` folders up.
pub fn relative(file: &Path, folder: &Path, climb: usize) -> String {
    let (file, folder) = (real(file), real(folder));
    let nearby = folder.ancestors().take(climb + 1).enumerate().find_map(|(ups, above)| {
        let parts = file.strip_prefix(above).ok().filter(|_| above.parent().is_some())?.iter();
        Some("../".repeat(ups) + &*parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
    });
    nearby.unwrap_or_else(|| file.to_string_lossy().into_owned())
}

pub const HOME_VARIABLE: &str = "FLUMEN_HOME";

/// The user's folder for Flumen: the history of runs, unsaved work, the window's settings and the examples.
pub fn home() -> Option<PathBuf> {
    let usual = || Some(dirs::data_dir()?.join(if cfg!(windows) { r"flumen\data" } else { "flumen" }));
    std::env::var_os(HOME_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from).or_else(usual)
}

/// For what can hold values of the user's rows.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// In the order of their names. A folder that cannot be read has none.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    files.sort();
    files
}

pub fn cannot_write(path: &str, error: &io::Error) -> String {
    format!("Cannot write {path}: {}.", explain(error))
}

/// A system error in plain words.
pub fn explain(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "there is no such file".to_owned(),
        ErrorKind::PermissionDenied => "permission is denied, or another program has it open".to_owned(),
        ErrorKind::IsADirectory => "it is a folder".to_owned(),
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => "part of its path is a file, not a folder".to_owned(),
        ErrorKind::StorageFull => "the disk is full".to_owned(),
        ErrorKind::QuotaExceeded => "the disk quota is used up".to_owned(),
        ErrorKind::FileTooLarge => "it would be larger than the system allows".to_owned(),
        ErrorKind::ReadOnlyFilesystem => "the disk is read-only".to_owned(),
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::usual_spelling;

    #[test]
    fn a_canonical_path_of_windows_has_a_usual_spelling() {
        assert_eq!(usual_spelling(r"\\?\C:\data\a.csv").as_deref(), Some(r"C:\data\a.csv"));
        assert_eq!(usual_spelling(r"\\?\UNC\server\share\a.csv").as_deref(), Some(r"\\server\share\a.csv"));
        assert_eq!(usual_spelling(r"\\?\Volume{0a}\a.csv"), None);
        assert_eq!(usual_spelling("/data/a.csv"), None);
    }
}
