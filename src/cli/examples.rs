//! `flumen examples`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn examples(_: &Arguments) -> ExitCode {
    super::conclude("".as_ref(), vec![super::Diagnostic::error("This command is not built yet.")])
}
