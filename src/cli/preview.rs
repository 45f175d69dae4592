//! `flumen preview`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, ValueEnum};

use super::{Memory, Messages, Parameters, conclude, print, tables};
use crate::diagnostic::Diagnostic;
use crate::engine::{self, PreviewRequest, Session};
use crate::nodes::{self, Extent};
use crate::package::{Document, Port};
use crate::values::format::{counted, grouped};

#[derive(clap::Args)]
pub struct Arguments {
    /// A package, or a data file or folder
    file: PathBuf,
    /// For a package: the node, or one of its outputs
    #[arg(value_name = "NODE[.OUTPUT]")]
    port: Option<String>,
    /// Print this many rows, computed from the first rows of each source
    #[arg(long, value_name = "N", default_value_t = 20)]
    rows: usize,
    /// Print every row, computed from everything
    #[arg(long, conflicts_with = "rows")]
    all: bool,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    parameters: Parameters,
    #[command(flatten)]
    memory: Memory,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

pub fn preview(arguments: &Arguments) -> ExitCode {
    if crate::paths::is_package(&arguments.file) && arguments.port.is_none() {
        let message = "name the node to preview: flumen preview PACKAGE NODE[.OUTPUT]";
        super::Arguments::command().error(ErrorKind::MissingRequiredArgument, message).exit();
    }
    let mut messages = show(arguments).unwrap_or_else(|problems| problems);
    if arguments.port.is_none() {
        // The package is our own, so its nodes and lines mean nothing to the user.
        messages = messages.into_iter().map(|message| Diagnostic::new(message.severity, message.message)).collect();
    }
    conclude(&arguments.file, messages)
}

fn show(arguments: &Arguments) -> Result<Messages, Messages> {
    let (document, port) = match &arguments.port {
        Some(port) => Document::load(&arguments.file).map(|document| (document, port.clone())),
        None => nodes::package_for_data(&arguments.file).map_err(Diagnostic::error),
    }
    .map_err(|problem| vec![problem])?;
    let (plan, session) =
        (super::plan(&document, &arguments.file, &arguments.parameters).trusted(), Session::trusted());
    let sample = arguments.rows.max(Extent::SAMPLE_ROWS);
    let request = PreviewRequest {
        port: Port::parse(&port),
        sample: (!arguments.all).then_some(sample),
        most_rows: if arguments.all { usize::MAX } else { arguments.rows },
        remember: false,
    };
    let preview =
        engine::preview(&plan, &engine::check(&plan, &session), &request, &session, &arguments.memory.control())?;
    let text = match arguments.format {
        Format::Table => tables::grid(&preview.table),
        Format::Csv => tables::csv(&preview.table),
        Format::Json => tables::json(&preview.table),
    };
    text.and_then(|text| print(&text)).map_err(|problem| vec![problem])?;
    let mut messages = preview.messages;
    let shown = format!("{} of {}", grouped(preview.table.height() as u64), counted(preview.total_rows, "row"));
    if preview.sampled {
        let first = grouped(sample as u64);
        messages.push(Diagnostic::note(format!(
            "This is a sample: {shown}, from the first {first} of each source. Use --all for the exact result."
        )));
    } else if preview.total_rows > preview.table.height() as u64 {
        messages.push(Diagnostic::note(format!("These are the first {shown}. Use --all for the rest.")));
    }
    Ok(messages)
}
