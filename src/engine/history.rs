//! The earlier runs of each package, kept in the user's folder for Flumen.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Report;
use crate::paths;
use crate::values::format::hexadecimal;

const MOST_RUNS: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRun {
    /// In milliseconds since 1970.
    pub started: i64,
    pub in_designer: bool,
    /// It stays `running` if the process is killed.
    pub report: Report,
}

/// The runs of one package.
pub struct History(PathBuf);

impl History {
    pub fn of(package: &Path, home: &Path) -> Self {
        let mut name = String::new();
        hexadecimal(&Sha256::digest(paths::real(package).as_os_str().as_encoded_bytes())[..12], &mut name);
        Self(home.join("runs").join(name))
    }

    /// Adds this process's run, or replaces what it has said of it before.
    pub fn record(&self, run: &PastRun) -> io::Result<()> {
        paths::make_private_folder(&self.0)?;
        let file = self.0.join(format!("{:015}-{}.json", run.started, std::process::id()));
        let json = serde_json::to_vec(run)?;
        crate::replacing::replace_lightly(&file, |file| file.write_all(&json))?;
        self.files().into_iter().skip(MOST_RUNS).try_for_each(fs::remove_file)
    }

    /// The latest first.
    pub fn runs(&self) -> Vec<PastRun> {
        self.files().into_iter().filter_map(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        paths::files_in(&self.0, "json").into_iter().rev().collect()
    }

    /// It changes whenever a run starts or ends.
    pub fn folder(&self) -> &Path {
        &self.0
    }
}
