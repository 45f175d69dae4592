//! Puts a new file in the place of an old one in one step, so that a reader sees one or the other, never a part.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::paths::{self, HIDDEN};

const UNFINISHED: &str = ".new";

/// Gives what is there now, if anything is.
pub fn check_replaceable(target: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(target).ok() {
        Some(existing) if existing.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Some(existing) if !existing.is_file() => Err(io::Error::other("it is not an ordinary file")),
        Some(existing) if existing.permissions().readonly() || !system::may_write(target) => {
            Err(io::Error::other("it is read-only"))
        }
        existing => Ok(existing),
    }
}

/// Windows refuses to replace such a file by itself. Elsewhere a lock is only a request.
pub fn check_unlocked(target: &Path) -> io::Result<()> {
    match File::open(target).is_ok_and(|file| system::is_locked(&file)) {
        true => Err(io::Error::other("another program has locked it. Close it there")),
        false => Ok(()),
    }
}

/// Whether the file has other names too.
pub fn has_links(existing: &Metadata) -> bool {
    system::links(existing) > 1
}

/// Where a new file for this target can lie, since the folders that it lacks are not made yet.
pub fn nearest_folder(target: &Path) -> io::Result<&Path> {
    Ok(target.ancestors().skip(1).find(|folder| folder.exists()).ok_or(ErrorKind::NotFound)?)
}

/// A file that can later be renamed to `target`, with the owner and the permissions that the target has or would get.
pub fn draft_for(target: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    let (existing, mut options) = (check_replaceable(target)?, OpenOptions::new());
    existing.iter().for_each(|_| system::make_private(&mut options));
    let create = |path: &Path| options.write(true).create_new(true).open(path);
    let draft = tempfile::Builder::new().prefix(prefix).suffix(suffix).make_in(nearest_folder(target)?, create)?;
    if let Some(existing) = existing {
        system::copy_access(target, &existing, draft.as_file());
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}

/// Makes a file and locks it, which tells [`abandoned`] that its process is alive.
pub fn in_use(make: impl Fn() -> io::Result<NamedTempFile>) -> io::Result<NamedTempFile> {
    loop {
        let file = make()?;
        // Another process may have cleared it away before it had its lock.
        if file.as_file().lock().is_err() || file.path().exists() {
            return Ok(file);
        }
    }
}

/// The files made by [`in_use`] whose processes have ended, each open and locked.
pub fn abandoned(folder: &Path, suffix: &str) -> Vec<(PathBuf, File)> {
    let own = |path: &PathBuf| paths::name(path).starts_with(HIDDEN);
    let locked = |path: PathBuf| {
        let file = OpenOptions::new().read(true).write(true).open(&path);
        // It may be another user's.
        let file = file.or_else(|_| File::open(&path)).ok()?;
        (file.try_lock().is_ok() && path.exists()).then_some((path, file))
    };
    let files = paths::files_in(folder, &suffix[1..]).into_iter().filter(|path| own(path) && !path.is_symlink());
    files.filter_map(locked).collect()
}

/// Fails as [`replace`] would at its start.
pub fn check_writable(path: &Path) -> io::Result<()> {
    in_use(|| draft_for(&paths::real(path), HIDDEN, UNFINISHED)).map(drop)
}

pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(content))
}

pub fn replace_with(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    replace_lightly(path, |file| write(file).and_then(|()| file.sync_all()))
}

/// Does not wait for the disk, so a power cut may leave the file empty.
pub fn replace_lightly(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let target = paths::real(path);
    let mut draft = in_use(|| draft_for(&target, HIDDEN, UNFINISHED))?;
    abandoned(nearest_folder(&target)?, UNFINISHED).into_iter().for_each(|(left, _lock)| drop(fs::remove_file(left)));
    write(draft.as_file_mut())?;
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    draft.persist(&target)?;
    Ok(())
}

/// Makes the names in a folder outlast a power cut, where the system has a way.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Metadata, OpenOptions, TryLockError};
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    use std::path::Path;

    use rustix::fs::{Access, FlockOperation};
    use rustix::io::Errno;
    use xattr::FileExt;

    pub fn may_write(path: &Path) -> bool {
        !matches!(rustix::fs::access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::PERM))
    }

    /// There are two kinds of lock, and neither sees the other.
    pub fn is_locked(file: &File) -> bool {
        matches!(rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockShared), Err(Errno::AGAIN | Errno::ACCESS))
            || matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    pub fn links(existing: &Metadata) -> u64 {
        existing.nlink()
    }

    pub fn make_private(options: &mut OpenOptions) {
        options.mode(0o600);
    }

    /// As far as this user may. Lists of permissions are among the extended attributes.
    pub fn copy_access(from: &Path, existing: &Metadata, to: &File) {
        let _ =
            fchown(to, Some(existing.uid()), Some(existing.gid())).or_else(|_| fchown(to, None, Some(existing.gid())));
        // The folder may have handed down a list that the old file did not have.
        let _ = to.remove_xattr("system.posix_acl_access");
        for name in xattr::list(from).into_iter().flatten().filter(|name| name != "security.capability") {
            let _ = xattr::get(from, &name).ok().flatten().map(|value| to.set_xattr(&name, &value));
        }
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{File, Metadata, OpenOptions};
    use std::path::Path;

    pub fn may_write(_: &Path) -> bool {
        true
    }

    pub fn is_locked(_: &File) -> bool {
        false
    }

    pub fn links(_: &Metadata) -> u64 {
        1
    }

    pub fn make_private(_: &mut OpenOptions) {}

    pub fn copy_access(_: &Path, _: &Metadata, _: &File) {}
}
