//! `flumen lineage`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use indexmap::IndexMap;
use unicode_width::UnicodeWidthStr;

use super::{Messages, Parameters, conclude, print, tables};
use crate::diagnostic::Diagnostic;
use crate::engine::{self, Checked, Plan, Session};
use crate::lineage::{Answer, Decision, How, Lineage, Origin, Step, Summary, Trace, words_for};
use crate::package::{Document, Port};
use crate::values::format::{counted, one_line};

const LONGEST_NAME: usize = 200;
const LIST_WIDTH: usize = 64;

#[derive(clap::Args)]
pub struct Arguments {
    package: PathBuf,
    /// A column, a node or @parameter. Without one, the columns of every target
    #[arg(value_name = "NODE[.OUTPUT][.COLUMN]")]
    column: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    parameters: Parameters,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn lineage(arguments: &Arguments) -> ExitCode {
    conclude(&arguments.package, show(arguments).unwrap_or_else(|problem| vec![problem]))
}

/// The check of a plan that can be traced, and a warning if some of its nodes have errors.
pub fn traceable(plan: &Plan) -> Result<(Checked, Messages), Messages> {
    let checked = engine::check(plan, &Session::default());
    let errors = engine::discreet_problems(plan, &checked).into_iter().filter(Diagnostic::is_error);
    let (of_nodes, of_package): (Messages, Messages) = errors.partition(|error| error.node.is_some());
    if !of_package.is_empty() {
        return Err(of_package);
    }
    let errors = counted(of_nodes.len() as u64, "error");
    let message = format!("The package has {errors}, so its lineage may be vague or lack nodes. See flumen check.");
    Ok((checked, Vec::from_iter((!of_nodes.is_empty()).then(|| Diagnostic::warning(message)))))
}

fn show(arguments: &Arguments) -> Result<Messages, Diagnostic> {
    let plan = super::plan(&Document::load(&arguments.package)?, &arguments.package, &arguments.parameters);
    let (checked, mut messages) = match traceable(&plan) {
        Ok(both) => both,
        Err(errors) => return Ok(errors),
    };
    let lineage = Lineage::of(&plan, &checked);
    let answer = match &arguments.column {
        Some(question) => lineage.answer(&plan, question).map_err(Diagnostic::error)?,
        None => Answer::Ports(lineage.overview()),
    };
    match &answer {
        Answer::Ports(ports) if ports.is_empty() => {
            messages.push(Diagnostic::note("No node of the package gives rows."))
        }
        Answer::Column(trace) if trace.of.what == "other_columns" => {
            let message = format!("This is for {}, the columns that only a run can name.", trace.of.label);
            messages.push(Diagnostic::note(message));
        }
        _ => {}
    }
    print(&match &answer {
        _ if arguments.json || arguments.format == Format::Json => {
            serde_json::to_string_pretty(&answer).map_err(Diagnostic::internal)? + "\n"
        }
        Answer::Ports(ports) => ports.iter().map(summary).collect::<Vec<_>>().join("\n"),
        Answer::Column(own) => trace(own),
    })?;
    Ok(messages)
}

/// A list, in lines that a terminal does not break.
fn wrapped(labels: Vec<String>) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for label in labels {
        match lines.last_mut() {
            Some(line) if line.width() + label.width() < LIST_WIDTH => *line += &format!(", {label}"),
            full => {
                full.into_iter().for_each(|line| line.push(','));
                lines.push(label);
            }
        }
    }
    lines
}

/// Lines for each way in which something depends on others. Only the first has its name.
fn lines<'a>(name: &str, origins: impl IntoIterator<Item = &'a Origin>) -> Vec<Vec<String>> {
    let mut ways = IndexMap::<How, Vec<String>>::new();
    origins.into_iter().for_each(|own| ways.entry(own.how).or_default().push(one_line(&own.of.label, LONGEST_NAME)));
    ways.sort_by_cached_key(|how, _| how.place());
    let only_first = |text: String| std::iter::once(text).chain(std::iter::repeat(String::new()));
    let lists = ways.into_iter().flat_map(|(how, labels)| only_first(words_for(how).to_owned()).zip(wrapped(labels)));
    only_first(one_line(name, LONGEST_NAME)).zip(lists).map(|(name, (words, list))| vec![name, words, list]).collect()
}

fn section(heading: &str, mut lines: Vec<Vec<String>>) -> String {
    // The last cell can be long, and is not to pad the others.
    let ends: Vec<String> = lines.iter_mut().filter_map(Vec::pop).collect();
    lines.iter_mut().for_each(|cells| cells.push("|".to_owned()));
    let starts = tables::aligned(&lines, &vec![false; lines.first().map_or(0, Vec::len)]);
    let each = starts.lines().zip(ends).map(|(start, end)| format!("  {}{end}", &start[..start.len() - 1]));
    each.fold(format!("{heading}\n"), |text, line| text + line.trim_end() + "\n")
}

fn summary(port: &Summary) -> String {
    let columns = port.columns.iter().flat_map(|column| lines(&column.name, &column.origins));
    let name = Port::new(&port.node, port.output.as_deref().unwrap_or_default()).to_string();
    let store = port.writes.as_ref().map(|store| format!(" → {}", one_line(store, LONGEST_NAME))).unwrap_or_default();
    section(&(one_line(&name, LONGEST_NAME) + &*store), columns.chain(lines("(rows)", &port.rows_decided_by)).collect())
}

fn trace(trace: &Trace) -> String {
    let steps = |steps: &[Step]| {
        let step = |Step { of, from, start }: &Step| match start {
            Some(start) => [
                vec![vec![one_line(&of.label, LONGEST_NAME), String::new(), one_line(start, LONGEST_NAME)]],
                lines("", from),
            ]
            .concat(),
            None => lines(&of.label, from),
        };
        steps.iter().flat_map(step).collect()
    };
    let decisions = |all: &[Decision]| {
        all.chunk_by(|a, b| a.at == b.at).flat_map(|own| lines(&own[0].at, own.iter().map(|each| &each.by))).collect()
    };
    let sections: [(&str, Vec<Vec<String>>); 5] = [
        ("Comes from", steps(&trace.comes_from)),
        ("Its rows are decided in", decisions(&trace.rows_decided_by)),
        ("Feeds", steps(&trace.feeds)),
        ("Decides rows in", decisions(&trace.decides_rows)),
        ("Is written as", trace.targets.iter().map(|own| vec![one_line(&own.label, LONGEST_NAME)]).collect()),
    ];
    let kind = trace.kind.as_ref().map(|kind| format!("  {}", one_line(kind, LONGEST_NAME))).unwrap_or_default();
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let heading = format!("{}{kind}\n", one_line(&trace.of.label, LONGEST_NAME));
    filled.fold(heading, |text, (heading, lines)| text + "\n" + &*section(heading, lines))
}
