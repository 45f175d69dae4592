//! `flumen completions`: prints the script that completes the commands in a shell.

use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;

use super::{conclude, print};

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn completions(arguments: &Arguments) -> ExitCode {
    let mut command = offered(&super::Arguments::command(), arguments.shell).version(env!("CARGO_PKG_VERSION"));
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "flumen", &mut script);
    conclude(Path::new(""), print(&String::from_utf8_lossy(&script)).err().into_iter().collect())
}

/// Leaves out the hidden options, which the generator would offer. For zsh it also leaves out the designer's `FILE`,
/// since that script would take a command's name for it.
fn offered(command: &Command, shell: Shell) -> Command {
    let is_in_the_way = |argument: &Arg| shell == Shell::Zsh && argument.is_positional() && command.has_subcommands();
    Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|argument| !argument.is_hide_set() && !is_in_the_way(argument)))
        .subcommands(command.get_subcommands().map(|own| offered(own, shell)))
}
