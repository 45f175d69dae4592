//! `flumen completions`: prints the script that completes the commands in a shell.

use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{conclude, print};

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn completions(arguments: &Arguments) -> ExitCode {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "flumen", &mut script);
    conclude(Path::new(""), print(&String::from_utf8_lossy(&script)).err().into_iter().collect())
}
