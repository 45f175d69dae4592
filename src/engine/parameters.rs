//! Parameters, `--set`, and the properties that expressions compute from them.

use std::path::Path;

use serde_json::Value as Json;

use super::state::{self, State};
use super::{Checked, Plan, Planned};
use crate::expression::{Dialect, Formula, Scope, read_parameters};
use crate::nodes::{Shape, Usage};
use crate::package::{Diagnostic, Package, Parameter, ParameterKind, Pick, Severity, parse_value};
use crate::spelling::suggest;
use crate::values::format::Cells;
use crate::values::{Places, Schema, Type, Values, convert, parse};

/// The package's dialect and parameters.
/// A value in `overrides` wins over one that the last run kept, and that over the default.
pub fn scope(
    package: &Package,
    file: &Path,
    overrides: &[(String, String)],
    reads_state: bool,
    problems: &mut Vec<Diagnostic>,
) -> (Scope, State) {
    let mut scope = Scope::new(if package.ssis_dialect { Dialect::Ssis } else { Dialect::Default });
    scope.package_name =
        package.name.clone().unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let parameters = package.parameters.iter().map(|parameter| serde_json::json!([parameter.name, parameter.text]));
    let nodes = package.nodes.values().map(|node| serde_json::json!([node.name, node.kind, node.properties]));
    scope.version = Scope::digest(&Json::from_iter(parameters.chain(nodes)).to_string());
    let state = State::load(package, file, scope.dialect, reads_state, problems);
    let names = || package.parameters.iter().map(|parameter| parameter.name.as_str());
    for (name, _) in overrides.iter().filter(|(name, _)| names().all(|known| known != name)) {
        problems.push(Diagnostic::error(format!(
            "The package has no parameter \"{name}\" to set.{}",
            suggest(name, names())
        )));
    }
    for parameter in &package.parameters {
        let set = overrides.iter().rev().find(|(name, _)| *name == parameter.name).map(|(_, text)| text.as_str());
        let kept = state.kept(&parameter.name).filter(|_| set.is_none());
        if let Some(text) = kept {
            let message =
                format!("@{} starts as {text}, which the last run left in {}.", parameter.name, state::name_of(file));
            problems.push(Diagnostic::note(message).on_line(parameter.line));
        }
        let value = value(parameter.kind, set.or(kept).unwrap_or(&parameter.text)).unwrap_or_else(|why| {
            let message = format!(
                "The parameter \"{}\" has type {}, but {why}.",
                parameter.name,
                parameter.kind.name_and_example().0
            );
            problems.push(Diagnostic::error(message).on_line(parameter.line));
            Values::nulls(Type::Empty, 1)
        });
        let (text, choices) = (set.or(kept).unwrap_or(&parameter.text), &parameter.asking.choices);
        if !choices.is_empty() && !choices.iter().any(|choice| are_same(parameter.kind, choice, text)) {
            let advice = suggest(text, choices.iter().map(String::as_str));
            let message = format!("The parameter \"{}\" has no choice \"{text}\".{advice}", parameter.name);
            problems.push(Diagnostic::error(message).on_line(parameter.line));
        }
        scope.parameters.push((parameter.name.clone(), value));
    }
    (scope, state)
}

/// `0.5` and `0.50` are one choice.
fn are_same(kind: ParameterKind, a: &str, b: &str) -> bool {
    value(kind, a).and_then(|a| Ok(a.series.equals(&convert::single(b, a.kind)?.series))).unwrap_or(false)
}

pub fn value(kind: ParameterKind, text: &str) -> Result<Values, String> {
    let kind = match kind {
        // A decimal keeps the places that it is given with.
        ParameterKind::Decimal => {
            let (digits, scale) = parse::number(text).map_or((0, 0), |number| (number.digits, number.scale));
            let length = digits.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1;
            Type::decimal((length - scale).clamp(0, 38) as u8, scale.clamp(0, 38) as u8, Places::Fixed)
        }
        other => Type::parse(other.name_and_example().0)?,
    };
    convert::single(text, kind)
}

/// Computes an expression and stores its value at `path` in a node's settings.
pub fn set_property(
    shape: &Shape,
    settings: &mut Json,
    path: &str,
    text: &str,
    scope: &Scope,
) -> Result<(), Diagnostic> {
    let formula = Formula::compile(text, &Schema::default(), scope);
    let formula = formula.map_err(|error| error.diagnostic(Severity::Error, text))?;
    let computed = formula.value().map_err(Diagnostic::internal)?;
    if let Some((_, fault)) = computed.faults.first() {
        return Err(Diagnostic::error(format!("The expression fails: {}.", fault.message)));
    }
    let value = Cells::new(&computed.values).map_err(Diagnostic::internal)?.text(0);
    let value = value.ok_or_else(|| Diagnostic::error("The expression gives NULL, which no property takes."))?;
    let mut changed = settings.clone();
    let (shape, place) = shape.place(&mut changed, path).map_err(Diagnostic::error)?;
    // A list or a table is given as text, written as it would be in the file.
    *place = if shape.blank().is_string() { None } else { parse_value(&value) }.unwrap_or(value.into());
    *settings = changed;
    Ok(())
}

impl Plan {
    /// The parameters that no node gives its value, each with the value that a run would start with as its text.
    /// One that is all of a path gets the picker for it.
    pub fn asked_parameters(&self, checked: &Checked) -> impl Iterator<Item = Parameter> {
        let givers = super::links::givers(&self.package, &mut Vec::new());
        self.package.parameters.iter().filter(move |parameter| !givers.contains_key(&parameter.name)).map(|parameter| {
            let mut asked = parameter.clone();
            asked.text = checked.kept.get(&parameter.name).cloned().unwrap_or(asked.text);
            asked.asking.pick = asked
                .asking
                .pick
                .or_else(|| self.nodes.values().find_map(|planned| picked_by(planned, &parameter.name)));
            asked
        })
    }
}

fn picked_by(planned: &Planned, parameter: &str) -> Option<Pick> {
    planned.kind?.properties().iter().find_map(|property| {
        let (Shape::Path(usage), text) =
            (property.shape.fitting(&Json::Null), planned.common.expressions.get(&property.name)?.trim())
        else {
            return None;
        };
        let is_all =
            matches!(&read_parameters(text)[..], [(name, span)] if name == parameter && span.len() == text.len());
        is_all.then_some(match usage {
            Usage::Read | Usage::ReadMany => Pick::File,
            Usage::Write | Usage::Keep => Pick::NewFile,
            Usage::ReadFolder | Usage::WriteFolder => Pick::Folder,
        })
    })
}
