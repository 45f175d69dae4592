//! `flumen completions`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn completions(_: &Arguments) -> ExitCode {
    super::conclude("".as_ref(), vec![super::Diagnostic::error("This command is not built yet.")])
}
