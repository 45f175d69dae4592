//! Keeps the values that a node hides out of the messages of the nodes that see them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Checked, Plan, Planned};
use crate::diagnostic::Diagnostic;

/// Each named group is a place where a value may start or follow. The other matches are numbers that are no values.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r#"(?<quote>"[^"]*"?)"#,
        r#"(?<reason>\b(?:rows?|lines?|records?) [0-9][^:]*:)"#,
        r"\b(?:rows?|lines?|records?|columns?) [0-9][0-9,]*(?: (?:and|to) [0-9][0-9,]*)?",
        r"(?:^|[ (:])[0-9][0-9,]* (?:[a-z]+ )?(?:rows?|lines?|records?|columns?|values?|files?|decisions?)\b",
        r"(?<value> = | Choose from |(?:^|[ (:])-?[0-9])",
    ];
    Regex::new(&format!("(?i){}", signs.join("|"))).expect("the pattern is valid")
});

/// Where a message may start to show a value: at the reason of a row, at `column = `, at a number that is no count, or at
/// a quote that is not `known`.
fn first_value(message: &str, known: &HashSet<&str>) -> Option<usize> {
    SIGNS.captures_iter(message).find_map(|found| {
        let quote = found.name("quote").filter(|quote| !known.contains(quote.as_str().trim_matches('"')));
        quote.or(found.name("value")).map(|own| own.start()).or(found.name("reason").map(|own| own.end()))
    })
}

/// The problems of a check, to print or to log. Only a source reads rows in a check.
pub fn discreet_problems(plan: &Plan, checked: &Checked) -> Vec<Diagnostic> {
    let mut problems = checked.problems.clone();
    let is_source = |name: &String| plan.nodes.get(name).is_some_and(|planned| planned.inputs.is_empty());
    withhold(plan, checked, plan.working(), problems.iter_mut().filter(|own| own.node.as_ref().is_some_and(is_source)));
    problems
}

/// If one of these nodes hides values, cuts the messages of all that can see them. The nodes are in order.
pub(super) fn withhold<'a, 'b>(
    plan: &Plan,
    checked: &Checked,
    nodes: impl Iterator<Item = &'a Planned>,
    messages: impl IntoIterator<Item = &'b mut Diagnostic>,
) {
    let (mut hider, mut blind) = (None, HashSet::new());
    for planned in nodes {
        let hides = planned.says(|step| step.hides_values());
        hider = hider.or(hides.then(|| planned.name()));
        if hides
            || !planned.wires.is_empty() && planned.wires.iter().all(|wire| blind.contains(wire.from.node.as_str()))
        {
            blind.insert(planned.name());
        }
    }
    let Some(hider) = hider else { return };
    let columns = checked.columns.values().flat_map(|columns| columns.schema.names());
    let settings = plan.nodes.values().flat_map(|planned| planned.texts(|_| true)).map(|(_, text)| text);
    let known: HashSet<&str> = settings.chain(plan.nodes.keys().map(String::as_str)).chain(columns).collect();
    // What is wrong with the package itself was found without reading a row.
    for Diagnostic { node, message, .. } in messages.into_iter().filter(|message| !plan.problems.contains(message)) {
        let Some(node) = node else { continue };
        // A file without a header has its first row for the names of its columns.
        let end = if blind.contains(node.as_str()) {
            message.find(" Choose from ").or_else(|| super::loops::subject_in(message))
        } else {
            first_value(message, &known)
        };
        if let Some(end) = end {
            let command = if message.contains(" Choose from ") {
                "Open the package in the designer".to_owned()
            } else {
                format!("Preview \"{node}\"")
            };
            *message = format!(
                "{} … The rest could show values that \"{hider}\" hides. {command} to read it.",
                message[..end].trim_end()
            );
        }
    }
}
