//! The order that no wire and no `after` states: a node waits for the parameter, lookup or file that it reads.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Plan, Planned};
use crate::nodes::{Shape, Usage};
use crate::package::{Diagnostic, Package};

/// The parameters that get their values during a run, each with the node that gives it.
pub fn givers(package: &Package, problems: &mut Vec<Diagnostic>) -> HashMap<String, String> {
    let mut givers = HashMap::new();
    super::each_stored_text(package, |node, path, shape, name| {
        if matches!(shape, Shape::Parameter)
            && let Some(other) = givers.insert(name.to_owned(), node.name.clone())
        {
            let message = format!("@{name} can be set in only one place, and \"{other}\" sets it already.");
            problems.push(node.locate(Diagnostic::error(message).at(path)));
        }
    });
    givers
}

impl Planned {
    /// The property path and text of each of its expressions, those that set properties too.
    pub fn expressions(&self) -> Vec<(String, &str)> {
        let mut all = self.texts(|shape| matches!(shape, Shape::Expression { .. }));
        all.extend(self.common.expressions.iter().map(|(path, text)| (format!("expressions.{path}"), text.as_str())));
        all
    }

    /// The files that it writes, and the cache that it fills when that needs filling.
    fn filled(&self) -> impl Iterator<Item = PathBuf> {
        let own =
            self.cache_use().filter(|cache| cache.is_dynamic || self.is_wired_at(cache.input)).map(|cache| cache.path);
        own.into_iter().chain(self.files(true).into_iter().map(|(_, path)| path)).map(without_dots)
    }

    pub(super) fn fills(&self, path: &str) -> bool {
        self.filled().any(|own| own == without_dots(path))
    }
}

fn without_dots(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| part.as_os_str() != ".").collect()
}

impl Plan {
    pub(super) fn link(&mut self, givers: &HashMap<String, String>) {
        let (mut fillers, mut folder_writers) = (HashMap::<PathBuf, Vec<String>>::new(), Vec::new());
        for (name, planned) in &self.nodes {
            planned.filled().for_each(|file| fillers.entry(file).or_default().push(name.clone()));
            let folders = planned.texts(|shape| matches!(shape, Shape::Path(Usage::WriteFolder)));
            folder_writers.extend((!folders.is_empty()).then(|| name.clone()));
        }
        let fillers_of = |path: &str| fillers.get(&without_dots(path)).into_iter().flatten();
        for at in 0..self.nodes.len() {
            let (planned, mut links) = (&self.nodes[at], Vec::new());
            for (property, text) in planned.expressions() {
                for (name, _) in crate::expression::read_parameters(text) {
                    let early = format!(
                        "@{name} still has its starting value here, because the node that sets it comes later."
                    );
                    links.extend(
                        givers.get(&name).map(|giver| (giver.clone(), Some(Diagnostic::warning(early).at(&property)))),
                    );
                }
                for (name, _) in crate::expression::lookups::called_lookups(text) {
                    let circle =
                        Diagnostic::error(format!("\"{name}\" depends on this node, so it cannot be called here."));
                    links.extend(self.nodes.contains_key(&name).then(|| (name, Some(circle.at(&property)))));
                }
            }
            if let Some(cache) = planned.cache_use().filter(|cache| !planned.is_wired_at(cache.input)) {
                links.extend(fillers_of(cache.path).map(|other| (other.clone(), None)));
            }
            // A wire alone would let the two run side by side, and this one find the old file.
            let earlier = LazyCell::new(|| self.before(planned.name()));
            let writers =
                planned.files(false).into_iter().flat_map(|(_, path)| fillers_of(path).chain(&folder_writers));
            let writers = writers.filter(|other| !planned.after.contains(other) && earlier.contains(other.as_str()));
            links.extend(writers.map(|other| (other.clone(), None)));
            drop(earlier);
            for (earlier, if_later) in links {
                let name = self.nodes[at].name();
                if earlier == name || self.before(&earlier).contains(name) {
                    let problem = if_later.map(|problem| self.nodes[at].node.locate(problem));
                    self.problems.extend(problem.filter(|problem| !self.problems.contains(problem)));
                } else if !self.nodes[at].after.contains(&earlier) {
                    self.nodes[at].after.push(earlier);
                }
            }
        }
    }
}
