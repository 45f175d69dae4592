//! Files inside gzip and zip files.

use std::io::{self, BufReader, Read, Write};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use super::listing::{extension_of, is_passed_over};
use super::records::{Stopped, check_stop};
use super::source::Reader;
use super::{Reason, Source, Spool, limits};

pub const ZIP_MARK: &[u8] = b"PK\x03\x04";

pub type Archive = ZipArchive<BufReader<Reader>>;

/// A file as it is, or one from inside a zip file.
pub struct Member {
    /// Its path in the zip file.
    pub name: Option<String>,
    pub source: Source,
}

pub fn zip_problem(error: ZipError) -> Reason {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => "it is protected by a password".to_owned(),
        ZipError::UnsupportedArchive(_) => "it is packed in another way than by Deflate. Unpack it first".to_owned(),
        ZipError::Io(error) => unpacking_problem(error),
        _ => "it is damaged or cut off".to_owned(),
    }
}

fn unpacking_problem(error: io::Error) -> Reason {
    match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
            "it is damaged or cut off".to_owned()
        }
        _ => super::io_problem(error),
    }
}

/// Copies while there is `room`, and uses it up. A packed file's own word for its size counts for nothing.
pub fn copy_within(from: impl Read, to: &mut dyn Write, room: &mut u64) -> Result<(), Reason> {
    let copied = io::copy(&mut from.take(*room + 1), to).map_err(unpacking_problem)?;
    *room = room.checked_sub(copied).ok_or_else(limits::unpacks_too_far)?;
    Ok(())
}

pub fn open(source: &Source) -> Result<Archive, Reason> {
    let archive = ZipArchive::new(source.reader(0)).map_err(zip_problem)?;
    match archive.decompressed_size().is_some_and(|size| size > u128::from(limits::most_unpacked(source.length()))) {
        true => Err(limits::unpacks_too_far()),
        false => Ok(archive),
    }
}

/// As `open`, for an archive that another library will unpack with no limit of its own.
pub fn open_checked(source: &Source) -> Result<Archive, Reason> {
    let (mut archive, mut room) = (open(source)?, limits::most_unpacked(source.length()));
    for at in 0..archive.len() {
        copy_within(archive.by_index(at).map_err(zip_problem)?, &mut io::sink(), &mut room)?;
    }
    Ok(archive)
}

/// One part of an archive that was opened with `open_checked`.
pub fn text_in(archive: &mut Archive, name: &str) -> Result<String, Reason> {
    io::read_to_string(archive.by_name(name).map_err(zip_problem)?).map_err(unpacking_problem)
}

/// The names of those in a zip file that are not hidden, in order.
pub fn files_in(source: &Source) -> Result<Vec<String>, Reason> {
    let mut names: Vec<String> =
        open(source)?.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>().map_err(zip_problem)?;
    names.retain(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/") && !is_passed_over(name));
    names.sort();
    Ok(names)
}

/// What a file holds for a reader of these extensions, and the names of what else a zip file has.
/// Only its name tells a zip file from a workbook or a document, which are zip files too.
/// With a `head`, no more than so many bytes of each are unpacked.
pub fn members(
    source: Source,
    name: &str,
    extensions: &[&str],
    head: Option<u64>,
    spool: &Spool,
    stopped: Stopped,
) -> Result<(Vec<Member>, Vec<String>), Reason> {
    let mut room = limits::most_unpacked(source.length());
    let mut unpack = |from: &mut dyn Read| {
        let (most, mut done) = (head.unwrap_or(u64::MAX), 0);
        let (source, ()) = spool.add(|out| {
            loop {
                check_stop(stopped)?;
                let before = room;
                copy_within((&mut *from).take((most - done).min(8 << 20)), out, &mut room)?;
                done += before - room;
                if before == room {
                    return Ok(());
                }
            }
        })?;
        Ok::<_, Reason>(source.cut_if(done == most))
    };
    if source.starts_with(&[0x1F, 0x8B]).map_err(super::io_problem)? {
        let source = unpack(&mut MultiGzDecoder::new(source.reader(0)))?;
        return Ok((vec![Member { name: None, source }], Vec::new()));
    }
    if extension_of(name) != "zip" {
        return Ok((vec![Member { name: None, source }], Vec::new()));
    }
    let (mut archive, names) = (open(&source)?, files_in(&source)?);
    let is_alone = names.len() == 1;
    let (wanted, others): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| is_alone || extensions.contains(&&*extension_of(name)));
    if wanted.is_empty() {
        return Err(format!("it holds no file that ends in .{}", extensions.join(" or .")));
    }
    let members = wanted.into_iter().map(|name| {
        let source = unpack(&mut archive.by_name(&name).map_err(zip_problem)?)?;
        Ok(Member { name: Some(name), source })
    });
    Ok((members.collect::<Result<_, Reason>>()?, others))
}
