//! The files that belong to a package: its shared connections, its project's parameters and its sibling packages.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;

use super::Tried;
use super::markup::Markup;
use super::parameters::Interface;
use crate::formats::listing::base_name;
use crate::formats::packed::zip_problem;
use crate::formats::xml::{Element, encoding_in};
use crate::paths::{self, EXTENSION, explain};

const MOST_MEGABYTES: u64 = 50;
const MOST_UNPACKED_MEGABYTES: u64 = 500;
/// Visual Studio keeps copies of the packages there.
const BUILD_FOLDERS: [&str; 2] = ["bin", "obj"];
const PARAMETERS: &str = "Project.params";
pub const ENCRYPTED: &str =
    "it is encrypted as a whole. In Visual Studio, set its ProtectionLevel to DontSaveSensitive, and import that copy";

enum Content {
    OnDisk(PathBuf),
    Unpacked(Vec<u8>),
}

pub struct Parsed {
    pub text: String,
    pub root: Element,
}

#[derive(Default)]
pub struct Project {
    /// Its folder or archive.
    origin: PathBuf,
    /// Where it lies in the folder that is imported.
    pub place: PathBuf,
    files: IndexMap<String, Content>,
    /// The packages to convert.
    pub wanted: Vec<String>,
    pub managers: Vec<Element>,
    pub parameters: Option<Element>,
    /// Why a shared file could not be read.
    pub problems: Vec<String>,
    /// What each package that another runs takes from that one. It is empty while that is being worked out.
    pub interfaces: RefCell<HashMap<String, Option<Rc<Interface>>>>,
}

pub fn has_extension(path: impl AsRef<Path>, extension: &str) -> bool {
    path.as_ref().extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

pub fn converted_name(package: &str) -> String {
    let name = base_name(package);
    format!("{}.{EXTENSION}", if has_extension(name, "dtsx") { &name[..name.len() - ".dtsx".len()] } else { name })
}

fn is_wanted(name: &str) -> bool {
    has_extension(name, "dtsx") || has_extension(name, "conmgr") || name.eq_ignore_ascii_case(PARAMETERS)
}

fn read_within_limit(from: impl Read) -> Tried<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take((MOST_MEGABYTES << 20) + 1).read_to_end(&mut bytes).map_err(|error| explain(&error))?;
    match bytes.len() as u64 > MOST_MEGABYTES << 20 {
        true => Err(format!("it is too large: the limit is {MOST_MEGABYTES} MB")),
        false => Ok(bytes),
    }
}

fn parse(bytes: &[u8]) -> Tried<Parsed> {
    let damaged = |why: &str| format!("it is damaged: {why}");
    let (text, _, is_damaged) = encoding_in(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes);
    if is_damaged {
        return Err(damaged("it is not text in the encoding that it declares"));
    }
    let root = Element::parse(&text).map_err(|why| damaged(&why))?;
    match root.local() {
        "EncryptedData" => Err(ENCRYPTED.to_owned()),
        _ => Ok(Parsed { text: text.into_owned(), root }),
    }
}

fn parse_file(path: &Path) -> Tried<Parsed> {
    parse(&read_within_limit(File::open(path).map_err(|error| explain(&error))?)?)
}

fn entries(folder: &Path) -> Tried<Vec<PathBuf>> {
    let listed = fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let listed = listed.map_err(|error| explain(&error))?;
    let mut found: Vec<PathBuf> = listed.flatten().map(|entry| folder.join(entry.file_name())).collect();
    found.retain(|path| !paths::name(path).starts_with('.'));
    found.sort();
    Ok(found)
}

impl Project {
    /// Each folder with packages is a project.
    pub fn find(path: &Path) -> Tried<Vec<Self>> {
        let found = fs::metadata(path).map_err(|error| explain(&error)).and_then(|found| match () {
            _ if found.is_dir() => Self::below(path, Path::new("")),
            _ if has_extension(path, "ispac") => Self::unpack(path).map(|project| vec![project]),
            _ => Self::around(path).map(|project| vec![project]),
        });
        let found = found.map_err(|why| format!("Cannot import {}: {why}.", path.display()))?;
        Ok(found.into_iter().map(Self::with_shared_files).collect())
    }

    fn in_folder(folder: &Path) -> Tried<Self> {
        let files = entries(folder)?.into_iter().filter(|path| is_wanted(&paths::name(path)) && path.is_file());
        Ok(Self::of(folder, files.map(|path| (paths::name(&path), Content::OnDisk(path))).collect()))
    }

    fn of(origin: &Path, files: IndexMap<String, Content>) -> Self {
        let wanted = files.keys().filter(|name| has_extension(name, "dtsx")).cloned().collect();
        Self { origin: origin.to_owned(), files, wanted, ..Self::default() }
    }

    fn below(folder: &Path, place: &Path) -> Tried<Vec<Self>> {
        let mut found = vec![Self { place: place.to_owned(), ..Self::in_folder(folder)? }];
        for inner in entries(folder)?.into_iter().filter(|path| path.is_dir() && !path.is_symlink()) {
            let name = paths::name(&inner);
            if !BUILD_FOLDERS.contains(&&*name.to_lowercase()) {
                found.extend(Self::below(&inner, &place.join(&name)).map_err(|why| format!("{name}: {why}"))?);
            }
        }
        found.retain(|project| !project.wanted.is_empty());
        Ok(found)
    }

    /// The project of one package, or of a project file.
    fn around(file: &Path) -> Tried<Self> {
        let mut project = Self::in_folder(&file.with_file_name(""))?;
        if has_extension(file, "dtproj") {
            let listing = parse_file(file)?.root;
            let named = listing.descendants().into_iter().filter_map(|own| match own.local() {
                "Package" => own.get("Name"),
                "DtsPackage" => own.child("Name").map(|name| name.text.trim()),
                _ => None,
            });
            project.wanted = named.map(|name| base_name(name).to_owned()).collect();
        } else {
            project.wanted = vec![paths::name(file)];
            project.files.insert(paths::name(file), Content::OnDisk(file.to_owned()));
        }
        Ok(project)
    }

    fn unpack(file: &Path) -> Tried<Self> {
        let mut archive =
            zip::ZipArchive::new(File::open(file).map_err(|error| explain(&error))?).map_err(zip_problem)?;
        let (mut files, mut total) = (IndexMap::new(), 0);
        for at in 0..archive.len() {
            let member = archive.by_index(at).map_err(zip_problem)?;
            let name = percent_encoding::percent_decode(member.name_raw()).decode_utf8_lossy();
            let name = base_name(&name).to_owned();
            if is_wanted(&name) {
                let bytes = read_within_limit(member).map_err(|why| format!("{name}: {why}"))?;
                total += bytes.len() as u64;
                if total > MOST_UNPACKED_MEGABYTES << 20 {
                    return Err(format!("it is too large: it unpacks to more than {MOST_UNPACKED_MEGABYTES} MB"));
                }
                files.insert(name, Content::Unpacked(bytes));
            }
        }
        Ok(Self::of(file, files))
    }

    fn with_shared_files(mut self) -> Self {
        for name in self.files.keys().filter(|name| !has_extension(name, "dtsx") && is_wanted(name)) {
            match self.read(name) {
                Ok(Parsed { root, .. }) if has_extension(name, "conmgr") => self.managers.push(root),
                Ok(Parsed { root, .. }) => self.parameters = Some(root),
                Err(why) => self.problems.push(format!("The project's file {name} was left out, because {why}.")),
            }
        }
        self
    }

    /// The name that a file has here. Windows finds it in any letter case.
    pub fn name_of(&self, name: &str) -> Option<&str> {
        let alike = || self.files.keys().find(|own| own.to_lowercase() == name.to_lowercase());
        self.files.get_key_value(name).map(|(own, _)| own).or_else(alike).map(String::as_str)
    }

    /// The error completes "Cannot import X: ".
    pub fn read(&self, name: &str) -> Tried<Parsed> {
        match self.name_of(name).and_then(|name| self.files.get(name)).ok_or("there is no such file")? {
            Content::OnDisk(path) => parse_file(path),
            Content::Unpacked(bytes) => parse(bytes),
        }
    }

    pub fn source_of(&self, name: &str) -> String {
        self.origin.join(name).display().to_string()
    }
}
