//! Parameters, `--set`, and the properties that expressions compute from them.

use std::path::Path;

use serde_json::Value as Json;

use super::frame::Frame;
use super::state::State;
use super::{Checked, Plan, Planned};
use crate::diagnostic::Diagnostic;
use crate::expression::{self, Scope, read_parameters};
use crate::nodes::{Shape, Usage, constant};
use crate::package::{Package, Parameter, ParameterKind, Pick, parse_value};
use crate::spelling::suggest;
use crate::values::format::Cells;
use crate::values::{Places, Type, Values, convert, parse};

/// Gives a scope the package's name and the digest of its content.
pub fn name_after(scope: &mut Scope, package: &Package, file: &Path) {
    scope.package_name =
        package.name.clone().unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let parameters = package.parameters.iter().map(|parameter| serde_json::json!([parameter.name, parameter.text]));
    let nodes = package.all_nodes().into_iter().map(|node| serde_json::json!([node.name, node.kind, node.properties]));
    scope.version = Scope::digest(&Json::from_iter(parameters.chain(nodes)).to_string());
}

fn unknown(package: &Package, name: &str) -> Diagnostic {
    let advice = suggest(name, package.parameters.iter().map(|parameter| parameter.name.as_str()));
    Diagnostic::error(format!("The package has no parameter \"{name}\" to set.{advice}"))
}

/// A value in `overrides` wins over one that the last run kept, and that over the default.
pub fn declare_all(frame: &mut Frame, overrides: &[(String, String)], state: &State, problems: &mut Vec<Diagnostic>) {
    let package = frame.package.clone();
    problems.extend(
        overrides.iter().filter(|(name, _)| package.parameter(name).is_none()).map(|(name, _)| unknown(&package, name)),
    );
    for parameter in &package.parameters {
        let set = overrides.iter().rev().find(|(name, _)| *name == parameter.name).map(|(_, text)| text.as_str());
        let kept = state.kept(&parameter.name).filter(|_| !state.given.contains(&parameter.name));
        if let Some(text) = kept {
            let message = format!(
                "@{} starts as {text}, which the last run left in {}.",
                parameter.name,
                crate::paths::name(&state.file)
            );
            problems.push(Diagnostic::note(message).on_line(parameter.line));
        }
        let value = accepted(parameter, set.or(kept).unwrap_or(&parameter.text)).unwrap_or_else(|problem| {
            problems.push(problem.on_line(parameter.line));
            Values::nulls(Type::Empty, 1)
        });
        frame.declare(&parameter.name, value);
    }
}

fn accepted(Parameter { name, kind, asking, .. }: &Parameter, text: &str) -> Result<Values, Diagnostic> {
    let misfit =
        |why| Diagnostic::error(format!("The parameter \"{name}\" has type {}, but {why}.", kind.name_and_example().0));
    let value = value(*kind, text).map_err(misfit)?;
    if !asking.choices.is_empty() && !asking.choices.iter().any(|choice| are_same(*kind, choice, text)) {
        let advice = suggest(text, asking.choices.iter().map(String::as_str));
        return Err(Diagnostic::error(format!("The parameter \"{name}\" has no choice \"{text}\".{advice}")));
    }
    Ok(value)
}

/// Why a parameter cannot be set to this text.
pub fn misfit(package: &Package, name: &str, text: &str) -> Option<Diagnostic> {
    package.parameter(name).ok_or_else(|| unknown(package, name)).and_then(|own| accepted(own, text)).err()
}

/// The value that a node gives to a parameter of the package that it uses. `scope` is the node's own.
pub fn argument(package: &Package, name: &str, text: &str, scope: &Scope) -> Result<Values, Diagnostic> {
    let parameter = package.parameter(name).ok_or_else(|| unknown(package, name))?;
    if !text.contains(['@', '\'', '"', '(']) && parameter.kind.accepts(text) {
        return accepted(parameter, text);
    }
    match Cells::new(&constant(text, scope)?)?.text(0) {
        Some(computed) => accepted(parameter, &computed),
        None => Ok(Values::nulls(accepted(parameter, &parameter.text)?.kind, 1)),
    }
}

/// Whether an argument fails whatever values the run gives to the parameters that it reads.
pub fn is_beyond_repair(package: &Package, name: &str, text: &str, scope: &Scope) -> bool {
    let is_unknown = |(name, _): &(String, _)| scope.parameter(name).is_none() && !name.starts_with("System::");
    package.parameter(name).is_none()
        || expression::parse(text, scope.dialect).is_err()
        || read_parameters(text).iter().any(is_unknown)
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
    let value = Cells::new(&constant(text, scope)?)?.text(0);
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
        let (package, givers) = (&self.origin.package, super::links::set_in(&self.origin.package));
        package.parameters.iter().filter(move |parameter| !givers.contains(&parameter.name)).map(|parameter| {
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
