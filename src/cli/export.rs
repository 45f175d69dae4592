//! `flumen export`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;

use super::lineage::traceable;
use super::{Messages, Parameters, conclude, plan, print};
use crate::engine::Session;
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
    conclude(&arguments.package, show(arguments).unwrap_or_else(|errors| errors))
}

fn show(Arguments { package, to, parameters }: &Arguments) -> Result<Messages, Messages> {
    let plan = plan(&Document::load(package).map_err(|problem| vec![problem])?, package, parameters);
    let (text, warnings) = match to {
        Form::Spark => (crate::spark::export(&plan.trusted(), &Session::trusted())?, Messages::new()),
        Form::Html => traceable(&plan).map(|(checked, warnings)| (crate::lineage::page(&plan, &checked), warnings))?,
    };
    print(&text).map_err(|problem| vec![problem])?;
    Ok(warnings)
}
