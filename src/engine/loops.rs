//! The way into a mapplet, a group or a loop, and the passes of a loop.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::execute::Execution;
use super::schedule::Schedule;
use super::{Planned, parameters};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::Gift;
use crate::flow::{Done, Store};
use crate::nodes::{PASS, Passes, Stream};
use crate::values::format::{counted, grouped};
use crate::values::{Scalar, Type};

/// Of the messages that differ, and for each severity.
const MOST_MESSAGES: usize = 50;

/// The rows that a loop's passes have sent to an output node. Passes that follow each other with the same columns share one.
pub type Gathered = Vec<(Stream, Arc<Mutex<Store>>)>;

/// What the passes of a loop have said, each with the first that did and how many did.
#[derive(Default)]
struct Said {
    messages: IndexMap<String, (Diagnostic, String, u64)>,
    left_out: u64,
}

impl Said {
    fn take(&mut self, message: Diagnostic, pass: &str) {
        let (key, count) =
            (message.in_file(""), self.messages.values().filter(|own| own.0.severity == message.severity).count());
        match self.messages.get_mut(&key) {
            Some((.., times)) => *times += 1,
            None if count < MOST_MESSAGES => drop(self.messages.insert(key, (message, pass.to_owned(), 1))),
            None => self.left_out += 1,
        }
    }

    fn summed_up(self, gate: &Planned) -> impl Iterator<Item = Diagnostic> {
        let rest = (self.left_out > 0).then(|| {
            let severity = self.messages.values().map(|own| own.0.severity).min().unwrap_or(Severity::Note);
            gate.node.locate(Diagnostic::new(
                severity,
                format!("{} of later passes are left out.", counted(self.left_out, "message")),
            ))
        });
        let each = self.messages.into_values().map(|(message, pass, times)| match times {
            1 => in_pass(message, &pass),
            _ => in_pass(message, &format!("{pass}, and in {} more", grouped(times - 1))),
        });
        each.chain(rest)
    }
}

fn in_pass(message: Diagnostic, pass: &str) -> Diagnostic {
    Diagnostic { message: format!("{} This was in {pass}.", message.message), ..message }
}

/// Where a message starts to show the values that its pass was for.
pub fn subject_in(message: &str) -> Option<usize> {
    let start = message.find(" This was in pass ")?;
    Some(start + message[start..].find(", for ")?).filter(|at| message[*at..].contains(" = "))
}

impl<'a> Execution<'a> {
    /// Gives the parameters in a node the values that they start with.
    pub(super) fn enter(&mut self, gate: &Planned) -> Done<()> {
        let Some(nest) = gate.nest() else { return Ok(()) };
        let unread = || Diagnostic::error("The package is read once you trust this one.").at("package");
        let inner = gate.inner.as_ref().ok_or_else(|| gate.node.locate(unread()))?;
        let own = inner
            .scope
            .parameters
            .iter()
            .filter(|(name, _)| inner.owners[name] == inner.index && !gate.loops.is_empty());
        own.for_each(|(name, value)| self.scopes.take(inner, Gift::Parameter(name.clone(), value.clone())));
        for (name, text) in nest
            .arguments
            .into_iter()
            .flatten()
            .filter(|(name, _)| inner.late.contains(*name))
            .filter(|(_, text)| !text.is_empty())
        {
            let value = parameters::argument(&inner.package, name, text, self.scopes.get(&gate.frame));
            let value = value.map_err(|problem| gate.node.locate(problem.at(format!("parameters.{name}"))))?;
            self.scopes.take(inner, Gift::Parameter(name.clone(), value));
        }
        Ok(())
    }

    pub(super) fn repeat(&mut self, gate: &'a Planned, mut passes: Passes, body: &Schedule<'a>) -> Done<()> {
        body.gathered.iter().for_each(|port| drop(self.gathered.insert((*port).clone(), Vec::new())));
        let (mut said, mut number) = (Said::default(), 0);
        let ended = loop {
            number += 1;
            match self.pass(gate, number, &mut passes, body, &mut said) {
                Ok(true) => {}
                other => break other.map(drop),
            }
        };
        self.messages.extend(said.summed_up(gate));
        ended
    }

    /// Returns whether there may be another.
    fn pass(
        &mut self,
        gate: &'a Planned,
        number: usize,
        passes: &mut Passes,
        body: &Schedule<'a>,
        said: &mut Said,
    ) -> Done<bool> {
        let (frame, name) = (gate.inner_frame(), gate.name());
        let mut scope = self.scopes.get(frame).clone();
        scope.take(Gift::Parameter(PASS.to_owned(), Scalar::from(number).column(Type::INTEGER)?));
        let subject = passes(number, &mut scope).map_err(|problem| gate.node.locate(problem))?;
        scope.parameters.into_iter().for_each(|(name, value)| self.scopes.take(frame, Gift::Parameter(name, value)));
        let is_first_only = self.first_pass_of.iter().any(|own| own == name);
        self.control.passes().entry(name.to_owned()).or_default();
        let Some(subject) = subject else {
            let lack = Diagnostic::error("The loop makes no pass, so there are no rows inside it.");
            return if is_first_only { Err(gate.node.locate(lack)) } else { Ok(false) };
        };
        if self.most_passes.is_some_and(|most| number > most) {
            self.cut_short.insert(name);
            return Ok(false);
        }
        let pass = format!(
            "pass {} of \"{name}\"{}{subject}",
            grouped(number as u64),
            if subject.is_empty() { "" } else { ", for " }
        );
        let (earlier_messages, earlier_drafts) = (self.messages.len(), self.control.drafts().len());
        let mut done = self.run_stages(body);
        self.control.drafts().end_pass(name, earlier_drafts);
        if self.for_real && gate.nest().is_some_and(|nest| nest.commits_each_pass) {
            done = done.and_then(|()| self.commit_and_go_on());
        }
        self.messages.drain(earlier_messages..).for_each(|message| said.take(message, &pass));
        done.map_err(|problem| in_pass(problem, &pass))?;
        self.control.passes().entry(name.to_owned()).and_modify(|count| *count += 1);
        self.first_passes.extend(is_first_only.then_some((name, pass)));
        Ok(!is_first_only)
    }
}
