//! Holds the draft against the engine, so that nothing which would fail the check is reported as converted.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::converter::Converter;
use super::draft::{Draft, UNCONVERTED};
use super::{Status, Tried};
use crate::diagnostic::Diagnostic;
use crate::engine::{Plan, Session, check};
use crate::expression::Formula;
use crate::package::{Document, Package};
use crate::values::Schema;
use crate::values::format::Cells;

/// The properties whose errors say only that a file or a server is yet to be named.
const TO_REPOINT: &[&str] = &[
    "path",
    "folder",
    "to",
    "package",
    "statement_file",
    "attachments",
    "program",
    "server",
    "cache_file",
    "connection",
];

/// Its folder does not exist, so the plan finds no file to read.
fn plan(package: Package) -> Plan {
    let folder: PathBuf = std::env::temp_dir().join(uuid::Uuid::new_v4().to_string());
    Plan::new(package.into(), folder.join("imported.flumen"), &[])
}

/// Every path that could lead elsewhere is computed. Each becomes the name of a file in that folder.
fn without_paths(mut package: Package) -> Package {
    for (number, node) in package.nodes.values_mut().enumerate() {
        let computed = node.properties.get_mut("expressions").and_then(|all| all.as_object_mut());
        for (_, expression) in
            computed.into_iter().flatten().filter(|(name, _)| is_to_repoint(name) && *name != "package")
        {
            *expression = format!("\"{number}.xlsx\"").into();
        }
        node.body = node.body.take().map(|body| without_paths(Arc::unwrap_or_clone(body)).into());
    }
    package
}

pub fn document(draft: &Draft) -> Tried<Document> {
    Document::parse(&draft.text())
        .map_err(|problem| format!("it is too large for one package: {}", problem.message.trim_end_matches('.')))
}

fn is_to_repoint(property: &str) -> bool {
    TO_REPOINT.contains(&property.trim_start_matches("expressions.").split('[').next().unwrap_or_default())
}

fn needs_work(problem: &Diagnostic) -> bool {
    let is_too_late = problem.message.contains("before the run");
    problem.is_error() && (is_too_late || !problem.property.as_deref().is_some_and(is_to_repoint))
}

pub fn verify(draft: &mut Draft) -> Tried<()> {
    let plan = plan(without_paths(Package::clone(document(draft)?.package())));
    let checked = check(&plan, &Session::for_designing());
    let mut errors: HashMap<&str, Vec<String>> = HashMap::new();
    for problem in checked.problems.iter().filter(|problem| needs_work(problem)) {
        match problem.node.as_deref() {
            Some(node) => errors.entry(node).or_default().push(problem.message.clone()),
            None if plan.nodes.is_empty() => draft.to_do.push(problem.message.clone()),
            None => {}
        }
    }
    draft.level.each_unit("", &mut |prefix, unit| {
        let converted = unit.nodes.iter().filter(|node| node.kind != UNCONVERTED);
        let own: Vec<&String> =
            converted.flat_map(|node| errors.get(&*format!("{prefix}{}", node.name))).flatten().collect();
        own.into_iter().for_each(|message| unit.remark(Status::Manual, message));
    });
    Ok(())
}

impl Converter<'_> {
    /// What an expression gives while the parameters have their defaults.
    pub fn starting_text(&self, expression: &str) -> Option<String> {
        let text = format!("format = 1\ndialect = \"ssis\"\n[parameters]\n{}", self.parameters.lines.join("\n"));
        let scope = plan(Package::clone(Document::parse(&text).ok()?.package())).scope;
        let value = Formula::compile(expression, &Schema::default(), &scope).ok()?.value().ok()?;
        Cells::new(&value.values).ok().filter(|_| value.faults.is_empty())?.text(0)
    }
}
