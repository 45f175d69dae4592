//! The paths of a package from SSIS, on a system other than Windows.

use super::Planned;
use crate::diagnostic::Diagnostic;
use crate::expression::{Scope, read_parameters};
use crate::nodes::{Kind, Shape, Usage};
use crate::paths;
use crate::values::format::Cells;

impl Planned {
    /// Makes separators of the backslashes in accepted settings. Gives an error for each path that only Windows can have.
    pub(super) fn localise_paths(&mut self, kind: &Kind, scope: &Scope) -> Vec<Diagnostic> {
        let (mut foreign, mut has_backslashes) = (Vec::new(), false);
        kind.shape.each_text(&self.settings, "", &mut |property, shape, path| {
            if let Shape::Path(usage) = shape {
                has_backslashes |= path.contains('\\');
                foreign.extend(paths::is_foreign(path).then(|| self.foreign(property, *usage, path, scope)));
                foreign.extend(path.is_empty().then(|| self.unset(property)).flatten());
            }
        });
        if has_backslashes {
            let local = &mut |shape: &Shape, path: &str| matches!(shape, Shape::Path(_)).then(|| paths::local(path));
            let settings = kind.shape.rewritten(&self.settings, local);
            self.settings = kind.whole_shape.accept(&settings, "", &mut Vec::new());
        }
        foreign
    }

    /// SSIS saves no path where a configuration gives it.
    fn unset(&self, property: &str) -> Option<Diagnostic> {
        let (name, _) = read_parameters(self.common.expressions.get(property)?).into_iter().next()?;
        let message = format!("There is no such file, since @{name} is empty. Give the path with --set {name}=...");
        Some(Diagnostic::error(message).at(property))
    }

    fn foreign(&self, property: &str, usage: Usage, path: &str, scope: &Scope) -> Diagnostic {
        let read = self.common.expressions.get(property).map(|text| read_parameters(text)).unwrap_or_default();
        let is_its_start = |name: &&String| {
            let value = scope.parameter(name).and_then(|value| Cells::new(value).ok()?.text(0));
            value.is_some_and(|value| paths::is_foreign(&value))
        };
        let advice = match (read.iter().map(|(name, _)| name).find(is_its_start), &self.frame.file) {
            (Some(name), None) => format!("Give the path on this computer with --set {name}=..."),
            (Some(name), Some(file)) => format!("Set the parameter \"{name}\" of {file} to the path on this computer."),
            (None, _) => "Change it to the path on this computer.".to_owned(),
        };
        let (verb, what) = match usage {
            Usage::Read | Usage::Keep => ("read", "file"),
            Usage::ReadMany => ("read", "file or folder"),
            Usage::ReadFolder => ("read", "folder"),
            Usage::Write => ("write", "file or folder"),
            Usage::WriteFolder => ("write to", "folder"),
        };
        let message =
            format!("Cannot {verb} {path}: there is no such {what}, since this is a path of Windows. {advice}");
        Diagnostic::error(message).at(property)
    }
}
