//! Keeps the values that a node hides out of the messages of the nodes before it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Checked, Plan, Planned};
use crate::package::Diagnostic;

/// Where a message about one row stops saying which, and starts saying why.
static ABOUT_A_ROW: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)\b(?:rows?|lines?|records?) [0-9][^:]*:"#).expect("the pattern is valid"));

/// Cuts each message of a node before one of the `hiding` where it may start to show a value: at the reason of a row, at
/// `column = `, or at any quote that is not of a name or a setting.
pub fn withhold<'a>(
    plan: &Plan,
    checked: &Checked,
    hiding: impl Iterator<Item = &'a Planned>,
    messages: &mut [Diagnostic],
) {
    let hiding = hiding.filter(|planned| planned.step.as_ref().is_some_and(|step| step.hides_values()));
    let hiding: Vec<_> = hiding.map(|planned| (planned.name(), plan.before(planned.name()))).collect();
    if hiding.is_empty() {
        return;
    }
    let columns: HashSet<&str> = checked.columns.values().flat_map(|columns| columns.schema.names()).collect();
    let settings = plan.nodes.values().flat_map(|planned| planned.texts(|_| true)).map(|(_, text)| text);
    let known: HashSet<&str> =
        settings.chain(plan.nodes.keys().map(String::as_str)).chain(columns.iter().copied()).collect();
    for Diagnostic { node, message, .. } in messages {
        let Some((hider, _)) =
            hiding.iter().find(|(_, before)| node.as_deref().is_some_and(|node| before.contains(node)))
        else {
            continue;
        };
        let quotes: Vec<usize> = message.match_indices('"').map(|(at, _)| at).collect();
        let is_known = |pair: &[usize]| pair.get(1).is_some_and(|end| known.contains(&message[pair[0] + 1..*end]));
        let quote = quotes.chunks(2).find(|pair| !is_known(pair)).map(|pair| pair[0]);
        let assignment = message
            .match_indices(" = ")
            .map(|(at, _)| at)
            .find(|at| columns.iter().any(|name| message[..*at].ends_with(name)));
        if let Some(end) =
            [quote, assignment, ABOUT_A_ROW.find(message).map(|found| found.end())].into_iter().flatten().min()
        {
            let own = node.as_deref().unwrap_or_default();
            *message = format!(
                "{} … The rest could show values that \"{hider}\" hides. Preview \"{own}\" to read it.",
                message[..end].trim_end()
            );
        }
    }
}
