//! The order that no wire and no `after` states: a node waits for the parameter, lookup or file that it reads.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::frame::Frame;
use super::{Plan, Planned};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Shape, Usage};
use crate::package::{Node, Package};

/// The parameters that a node gives their values, each after the path of its property.
fn gifts_of(node: &Node) -> Vec<(String, String)> {
    let mut gifts = Vec::new();
    super::each_stored_text(node, |path, shape, name| {
        gifts.extend(matches!(shape, Shape::Parameter).then(|| (path.to_owned(), name.to_owned())));
    });
    gifts
}

pub fn set_by(node: &Node) -> impl Iterator<Item = String> + use<> {
    gifts_of(node).into_iter().map(|(_, name)| name)
}

/// The parameters that a package's nodes set during a run, but for those that its groups and loops have to themselves.
pub fn set_in(package: &Package) -> Vec<String> {
    let of_node = |node: &Node| {
        let inner = node.body.as_deref().map(set_in).unwrap_or_default();
        let is_local = |name: &String| node.body.as_ref().is_some_and(|body| body.parameter(name).is_some());
        set_by(node).chain(inner).filter(|name| !is_local(name)).collect::<Vec<_>>()
    };
    package.nodes.values().flat_map(of_node).collect()
}

/// For each parameter, by its frame and name, the nodes that set it, each with its property.
type Givers = indexmap::IndexMap<(Option<usize>, String), Vec<(String, String)>>;

impl Planned {
    /// The property path and text of each of its expressions, those that set properties too.
    pub fn expressions(&self) -> Vec<(String, &str)> {
        let mut all = self.texts(|shape| matches!(shape, Shape::Expression { .. }));
        all.extend(self.common.expressions.iter().map(|(path, text)| (format!("expressions.{path}"), text.as_str())));
        all.extend(
            self.conditions.iter().filter_map(|own| Some((format!("{}.when", own.property), own.when.as_deref()?))),
        );
        all
    }

    /// See [`Step::may_read`](crate::nodes::Step::may_read).
    pub fn may_read(&self, parameter: &str) -> bool {
        self.says(|step| step.may_read(parameter))
    }

    /// The frame whose parameters an expression reads. Only the settings of a loop see those in it.
    pub(super) fn frame_for(&self, property: &str) -> &Frame {
        let is_outer = property.starts_with("expressions.") || property.starts_with("after") || !self.is_loop();
        if is_outer { &self.frame } else { self.inner_frame() }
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

/// The two nodes of one level that are these, or hold them.
fn outermost_apart<'a>(a: &'a str, b: &'a str) -> [&'a str; 2] {
    let shared: usize = a
        .split_inclusive('/')
        .zip(b.split_inclusive('/'))
        .take_while(|(a, b)| a == b)
        .map(|(part, _)| part.len())
        .sum();
    [a, b].map(|name| &name[..name[shared..].find('/').map_or(name.len(), |end| shared + end)])
}

fn without_dots(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| part.as_os_str() != ".").collect()
}

impl Plan {
    fn givers(&self) -> Givers {
        let mut givers = Givers::new();
        for planned in self.nodes.values() {
            for (property, name) in gifts_of(&planned.node) {
                let owner = planned.inner_frame().owners.get(&name).copied();
                givers.entry((owner, name)).or_default().push((planned.name().to_owned(), property));
            }
        }
        givers
    }

    /// Two nodes may set one parameter if it is plain which value counts.
    pub(super) fn check_givers(&mut self) {
        for ((_, name), givers) in self.givers() {
            let are_rivals = |a: &str, b: &str| {
                let are_branches = self.nodes[a].is_conditional && self.nodes[b].is_conditional;
                a != b && !are_branches && !self.comes_before(a, b) && !self.comes_before(b, a)
            };
            let problems = givers.iter().enumerate().filter_map(|(at, (node, property))| {
                let (other, _) = givers[..at].iter().find(|(other, _)| are_rivals(node, other))?;
                let message = format!("@{name} can be set in only one place at a time, and \"{other}\" sets it already. Put one after the other.");
                Some(self.nodes[node].node.locate(Diagnostic::error(message).at(property)))
            });
            self.problems.extend(problems.collect::<Vec<_>>());
        }
    }

    /// Makes a node wait for another, unless that one waits for it. Returns whether it does.
    fn put_after(&mut self, at: usize, earlier: &str) -> bool {
        let name = self.nodes[at].name();
        let can = earlier != name && !self.before(earlier).contains(name);
        can.then(|| self.nodes[at].wait(earlier)).is_some()
    }

    /// As `put_after`, for each node that sets a parameter. Returns whether it waits for any.
    fn put_after_givers(&mut self, at: usize, givers: &[(String, String)]) -> bool {
        let mut waiters = vec![Vec::new(); self.nodes.len()];
        for (later, planned) in self.nodes.values().enumerate() {
            planned
                .depends_on()
                .filter_map(|name| self.nodes.get_index_of(name))
                .for_each(|own| waiters[own].push(later));
        }
        let (mut is_later, mut open) = (vec![false; waiters.len()], vec![at]);
        while let Some(next) = open.pop() {
            is_later[next] = true;
            open.append(&mut waiters[next]);
        }
        let earlier: Vec<&String> = givers
            .iter()
            .map(|(name, _)| name)
            .filter(|name| self.nodes.get_index_of(*name).is_some_and(|own| !is_later[own]))
            .collect();
        // In SSIS, a task that is disabled just leaves the variable as it is.
        let wait = if self.nodes[at].frame.scope.is_ssis() { Planned::wait_loosely } else { Planned::wait };
        earlier.iter().for_each(|name| wait(&mut self.nodes[at], name));
        !earlier.is_empty()
    }

    /// SSIS lets tasks that nothing orders set one variable, or append to one file. In its dialect they go one after
    /// the other, each as a whole.
    fn take_turns(&mut self, givers: &Givers) {
        let mut pairs: Vec<[String; 2]> = givers
            .values()
            .flat_map(|nodes| nodes.windows(2))
            .map(|pair| [pair[0].0.clone(), pair[1].0.clone()])
            .collect();
        let mut last_writers = HashMap::new();
        for planned in self.nodes.values() {
            let earlier = planned.filled().filter_map(|file| last_writers.insert(file, planned.name()));
            pairs.extend(
                earlier
                    .filter(|_| planned.says(|step| step.appends()))
                    .map(|own| [own, planned.name()].map(str::to_owned)),
            );
        }
        for [earlier, later] in &pairs {
            let [first, second] = outermost_apart(earlier, later);
            let Some((gate, later)) = self.nodes.get(first).zip(self.nodes.get(second)) else { continue };
            let is_ordered = |a: &str, b: &str| a == b || self.before(b).contains(a);
            if later.frame.scope.is_ssis() && !is_ordered(first, second) && !is_ordered(second, first) {
                let awaited: Vec<String> = self.members(gate).chain([gate]).map(|own| own.name().to_owned()).collect();
                awaited.iter().for_each(|name| self.nodes[second].wait_loosely(name));
            }
        }
    }

    pub(super) fn link(&mut self) {
        let givers = self.givers();
        self.take_turns(&givers);
        for at in 0..self.nodes.len() {
            self.link_expressions(at, &givers);
            let connection = self.nodes[at].database().and_then(|own| self.connections.get(own.connection));
            let late = connection.map(|own| {
                own.late.iter().map(|name| (self.frames[own.frame].owners.get(name).copied(), name.clone()))
            });
            for key in Vec::from_iter(late.into_iter().flatten()) {
                givers.get(&key).into_iter().for_each(|nodes| _ = self.put_after_givers(at, nodes));
            }
            for ((owner, name), nodes) in &givers {
                let planned = &self.nodes[at];
                if planned.may_read(name) && planned.frame.owners.get(name) == owner.as_ref() {
                    self.put_after_givers(at, nodes);
                }
            }
        }
        self.link_files();
        self.link_mail();
    }

    fn link_expressions(&mut self, at: usize, givers: &Givers) {
        let texts: Vec<_> =
            self.nodes[at].expressions().into_iter().map(|(property, text)| (property, text.to_owned())).collect();
        for (property, text) in texts {
            let mut problems = Vec::new();
            for (name, _) in crate::expression::read_parameters(&text) {
                let owner = self.nodes[at].frame_for(&property).owners.get(&name).copied();
                let Some(givers) = givers.get(&(owner, name.clone())) else { continue };
                let waits = self.put_after_givers(at, givers);
                // It means to read the value from before: that of the last pass, or the one that it changes.
                let planned = &self.nodes[at];
                let is_meant =
                    !planned.loops.is_empty() || planned.is_loop() || planned.says(|step| step.reads_what_it_sets());
                let early =
                    format!("@{name} still has its starting value here, because the node that sets it comes later.");
                problems.extend((!waits && !is_meant).then(|| planned.frame.caution(early)));
            }
            for (name, _) in crate::expression::lookups::called_lookups(&text) {
                let mut places = self.nodes[at].frame.sees.iter().map(|prefix| format!("{prefix}{name}"));
                let Some(lookup) = places.find(|own| self.nodes.contains_key(own)) else { continue };
                match self.put_after(at, &lookup) {
                    true => self.nodes[at].relies_on.push(lookup),
                    false => problems.push(Diagnostic::error(format!(
                        "\"{name}\" depends on this node, so it cannot be called here."
                    ))),
                }
            }
            for problem in problems.into_iter().map(|problem| self.nodes[at].node.locate(problem.at(&property))) {
                self.problems.extend(Some(problem).filter(|problem| !self.problems.contains(problem)));
            }
        }
    }

    /// What is attached to a mail is what the run has written, wherever that can be done.
    fn link_mail(&mut self) {
        for at in 0..self.nodes.len() {
            let mail = &self.nodes[at];
            if mail.occasion().is_some() && (mail.is_late || !mail.files(false).is_empty()) {
                let waits = |own: &Planned| self.before(own.name()).contains(mail.name());
                // A loop runs as one, so it is enough that any of its nodes waits for the mail.
                let loop_of = |own: &Planned| own.loops.get(mail.loops.len()).map(|gate| &self.nodes[gate]);
                let is_later =
                    |own: &Planned| waits(own) || loop_of(own).is_some_and(|gate| self.members(gate).any(waits));
                let writers = self
                    .nodes
                    .values()
                    .filter(|own| own.writes_files() && own.loops.starts_with(&mail.loops) && !is_later(own));
                let writers: Vec<String> = writers.map(|own| own.name().to_owned()).collect();
                writers.iter().for_each(|writer| self.nodes[at].wait_loosely(writer));
            }
        }
    }

    fn link_files(&mut self) {
        let (mut fillers, mut folder_writers) = (HashMap::<PathBuf, Vec<String>>::new(), Vec::new());
        for (name, planned) in &self.nodes {
            planned.filled().for_each(|file| fillers.entry(file).or_default().push(name.clone()));
            let folders = planned.texts(|shape| matches!(shape, Shape::Path(Usage::WriteFolder)));
            folder_writers.extend((!folders.is_empty()).then(|| name.clone()));
        }
        let fillers_of = |path: &str| fillers.get(&without_dots(path)).into_iter().flatten();
        for at in 0..self.nodes.len() {
            let (planned, mut links) = (&self.nodes[at], Vec::new());
            if let Some(cache) = planned.cache_use().filter(|cache| !planned.is_wired_at(cache.input)) {
                links.extend(fillers_of(cache.path).cloned());
            }
            // A wire alone would let the two run side by side, and this one find the old file.
            let earlier = LazyCell::new(|| self.before(planned.name()));
            let writers =
                planned.files(false).into_iter().flat_map(|(_, path)| fillers_of(path).chain(&folder_writers));
            let writers = writers.filter(|other| !planned.after.contains(*other) && earlier.contains(other.as_str()));
            links.extend(writers.cloned());
            drop(earlier);
            links.iter().for_each(|earlier| _ = self.put_after(at, earlier));
        }
    }
}
