//! The commands. Data goes to standard output and messages to standard error.
//! The exit code is 0 for success, 1 for a problem in the package or its data, and 2 for wrong usage.

mod catalogue;
mod completions;
mod examples;
mod export;
mod import;
mod lineage;
pub mod manual;
mod preview;
mod run;
mod tables;
mod test;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::{self, Control, Plan, Session};
use crate::expression::{Dialect, Formula, Scope};
use crate::flow::LEAST_BUDGET;
use crate::package::Document;
use crate::paths;
use crate::values::Schema;
use crate::values::format::{Cells, counted};

/// Draw a dataflow, see the rows at every wire, and run it here or from a scheduler.
#[derive(Parser)]
#[command(name = "flumen", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// A package or a .dtsx to open in the designer, or a data file to start one from
    file: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a package. It changes all its targets, or none
    Run(run::Arguments),
    /// List every problem in a package that needs no run
    Check {
        package: PathBuf,
        #[command(flatten)]
        parameters: Parameters,
    },
    /// Print the rows at one node of a package, or of a data file. Changes nothing
    Preview(preview::Arguments),
    /// Run the tests that a package carries. Touches no source or target
    Test(test::Arguments),
    /// Show where columns come from, and what they feed
    Lineage(lineage::Arguments),
    /// Print a package as a PySpark job, or as one HTML page
    Export(export::Arguments),
    /// Convert SSIS packages, and list what is left to do
    Import(import::Arguments),
    /// Print the value of an expression
    Eval {
        #[arg(long, value_enum, default_value = "default")]
        dialect: DialectName,
        #[arg(allow_hyphen_values = true)]
        expression: String,
    },
    /// List the kinds of node, or describe one
    Nodes {
        /// A kind, or its name in SSIS or Informatica
        kind: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Copy the example packages and their data to a folder
    Examples(examples::Arguments),
    /// Print the script that completes these commands in a shell
    Completions(completions::Arguments),
}

#[derive(Args)]
struct Parameters {
    /// Give a parameter another value than its default
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, String)>,
}

#[derive(Args)]
struct Memory {
    /// How much memory rows may take before they go to temporary files, such as 512MB or 8GB
    #[arg(long = "memory", value_name = "SIZE", default_value = "1GB", value_parser = budget)]
    bytes: usize,
}

impl Memory {
    fn control(&self) -> Control {
        Control::with_budget(self.bytes)
    }
}

fn budget(text: &str) -> Result<usize, String> {
    let text = text.to_uppercase();
    let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = [("MB", 20), ("GB", 30)].into_iter().find(|(name, _)| !unit.is_empty() && name.starts_with(unit));
    let bytes =
        unit.zip(count.trim().parse::<f64>().ok()).map(|((_, shift), count)| (count * f64::from(1 << shift)) as usize);
    bytes
        .filter(|bytes| *bytes >= LEAST_BUDGET)
        .ok_or(format!("write it as 512MB or 8GB, and at least {}MB", LEAST_BUDGET >> 20))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    Default,
    Ssis,
}

/// Everything that a command has to say on standard error. It failed if any of that is an error.
type Messages = Vec<Diagnostic>;

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // A panic becomes a message of our own.
    if arguments.command.is_some() && std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let _ = rayon::ThreadPoolBuilder::new().num_threads(crate::flow::threads()).build_global();
    engine::guarded(|| Ok(dispatch(arguments))).unwrap_or_else(|problem| conclude(Path::new(""), vec![problem]))
}

fn dispatch(arguments: Arguments) -> ExitCode {
    match arguments.command {
        None => {
            conclude(Path::new(""), open_designer(arguments.file).err().map(Diagnostic::error).into_iter().collect())
        }
        Some(Command::Run(arguments)) => run::run(&arguments),
        Some(Command::Check { package, parameters }) => check(&package, &parameters),
        Some(Command::Preview(arguments)) => preview::preview(&arguments),
        Some(Command::Test(arguments)) => test::test(&arguments),
        Some(Command::Lineage(arguments)) => lineage::lineage(&arguments),
        Some(Command::Export(arguments)) => export::export(&arguments),
        Some(Command::Examples(arguments)) => examples::examples(&arguments),
        Some(Command::Completions(arguments)) => completions::completions(&arguments),
        Some(Command::Import(arguments)) => import::import(&arguments),
        Some(Command::Eval { dialect, expression }) => {
            conclude(Path::new(""), eval(dialect, &expression).unwrap_or_else(|problem| vec![problem]))
        }
        Some(Command::Nodes { kind, json }) => conclude(
            Path::new(""),
            catalogue::nodes(kind.as_deref(), json).and_then(|text| print(&text)).err().into_iter().collect(),
        ),
    }
}

#[cfg(feature = "gui")]
use crate::designer::open as open_designer;

#[cfg(not(feature = "gui"))]
fn open_designer(_: Option<PathBuf>) -> Result<(), String> {
    Err("This build has no designer. To run a package without a window, use: flumen run PACKAGE".to_owned())
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<(), Diagnostic> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("Cannot print: {}.", paths::explain(&error))))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, which may be closed.
fn tell(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{text}");
}

fn conclude(package: &Path, messages: Messages) -> ExitCode {
    messages.iter().for_each(|message| tell(&message.in_file(&package.display().to_string())));
    ExitCode::from(u8::from(messages.iter().any(Diagnostic::is_error)))
}

fn plan(document: &Document, path: &Path, parameters: &Parameters) -> Plan {
    Plan::new(document.package().clone(), path.to_owned(), &parameters.values)
}

fn check(package: &Path, parameters: &Parameters) -> ExitCode {
    let mut problems = Vec::new();
    match Document::load(package).map(|document| plan(&document, package, parameters)) {
        Ok(plan) => {
            problems = engine::discreet_problems(&plan, &engine::check(&plan, &Session::default()));
            problems.extend(engine::testing::problems(&plan, &Session::default()));
            let unseen = "Files on the network were not looked at. A run or a preview reads them.";
            problems.extend(plan.names_network_path().then(|| Diagnostic::note(unseen)));
            let unseen =
                "Databases were not looked at, so their columns are not checked. A run or a preview reads them.";
            problems.extend(plan.uses_databases().then(|| Diagnostic::note(unseen)));
        }
        Err(problem) => problems.push(problem),
    }
    let count = |severity| problems.iter().filter(|problem| problem.severity == severity).count() as u64;
    let summary = match (count(Severity::Error), count(Severity::Warning)) {
        (0, 0) => "no problems".to_owned(),
        (errors, warnings) => format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
    };
    let code = conclude(package, problems);
    tell(&format!("{}: {summary}", package.display()));
    code
}

fn eval(dialect: DialectName, text: &str) -> Result<Messages, Diagnostic> {
    let scope = Scope::new(if matches!(dialect, DialectName::Ssis) { Dialect::Ssis } else { Dialect::Default });
    let formula = Formula::compile(text, &Schema::default(), &scope);
    let formula = formula.map_err(|error| error.diagnostic(Severity::Error, text))?;
    let computed = formula.value().map_err(Diagnostic::internal)?;
    if let Some((_, fault)) = computed.faults.iter().find(|(_, fault)| !fault.is_truncation()) {
        return Err(Diagnostic::error(format!("The expression fails: {}.", fault.message)));
    }
    let value = Cells::new(&computed.values).map_err(Diagnostic::internal)?.text(0);
    print(&format!("{}\n", value.as_deref().unwrap_or("NULL")))?;
    Ok(computed
        .faults
        .iter()
        .map(|(_, fault)| Diagnostic::warning(format!("The value was truncated: {}.", fault.message)))
        .chain(formula.doubts().iter().map(|doubt| doubt.clone().diagnostic(Severity::Warning, text)))
        .collect())
}
