//! `flumen export`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;

use super::{Messages, Parameters, conclude, plan, print};
use crate::engine::{self, Session};
use crate::package::Document;

#[derive(clap::Args)]
pub struct Arguments {
    package: PathBuf,
    /// What to print
    #[arg(long, value_enum)]
    to: Form,
    #[command(flatten)]
    parameters: Parameters,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// A PySpark job. The sources are read, to settle their columns
    Spark,
    /// One web page with the diagram, the settings and the lineage
    Html,
}

pub fn export(arguments: &Arguments) -> ExitCode {
    let printed = exported(arguments).and_then(|text| print(&text).map_err(|problem| vec![problem]));
    conclude(&arguments.package, printed.err().unwrap_or_default())
}

fn exported(Arguments { package, to, parameters }: &Arguments) -> Result<String, Messages> {
    let plan = plan(&Document::load(package).map_err(|problem| vec![problem])?, package, parameters);
    match to {
        Form::Spark => crate::spark::export(&plan.trusted(), &Session::trusted()),
        Form::Html => Ok(crate::lineage::page(&plan, &engine::check(&plan, &Session::default()))),
    }
}
