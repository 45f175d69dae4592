//! Tries one expression on a sample of its node's input, whatever else is still wrong with the node.

use super::lowering::{idle, lower};
use super::{Control, Plan, PreviewRequest, Session, check, preview};
use crate::expression::{Formula, Setting};
use crate::nodes::{Extent, Findings, MAIN, Stream, Surroundings, Trial};
use crate::package::Port;
use crate::values::Schema;

/// `property` is the expression's path in the node. Gives `None` if the node's input cannot be had. Changes nothing.
pub fn try_expression(
    plan: &Plan,
    node: &str,
    property: &str,
    session: &Session,
    control: &Control,
) -> Option<Findings> {
    let (planned, trial, checked) = (plan.nodes.get(node)?, Trial::new(property), check(plan, session));
    let rows_at = |port: Port, is_whole: bool| {
        let (sample, most_rows) =
            if is_whole { (None, usize::MAX) } else { (Some(Extent::SAMPLE_ROWS), Extent::SAMPLE_ROWS) };
        preview(plan, &checked, &PreviewRequest { port, sample, most_rows, remember: true }, session, control).ok()
    };
    let mut scopes = super::frame::Scopes::of(plan);
    // The gifts of a loop are the values of its first pass.
    for earlier in planned.after.iter().filter(|name| !planned.loose.contains(*name)).map(|name| &plan.nodes[name]) {
        let gifts = rows_at(Port::new(earlier.name(), MAIN), false).map(|rows| rows.gifts).unwrap_or_default();
        gifts.into_iter().for_each(|gift| scopes.take(earlier.inner_frame(), gift));
    }
    let scope = scopes.get(&planned.frame);
    if let Some(path) = property.strip_prefix("expressions.") {
        let (text, schema) = (planned.common.expressions.get(path)?, Schema::default());
        let formula = Formula::compile(text, &schema, scope).unwrap_or_else(|_| Formula::null());
        trial.watch(formula, Setting::new(&schema, scope)).value().ok()?;
        return trial.findings();
    }
    // The first input is what the expression is tried on. The others are looked in.
    let streams = planned
        .live_wires()
        .map(|wire| Some(Stream::of(rows_at(wire.from.clone(), wire.input != planned.inputs[0].name)?.table)));
    let streams: Vec<Stream> = streams.collect::<Option<_>>().filter(|streams: &Vec<_>| !streams.is_empty())?;
    let locate = |path: &str| plan.folder.join(path);
    let around =
        Surroundings { trial: Some(&trial), extent: Extent::All, ..idle(plan, planned, &scopes, session, &locate) };
    let ends: Vec<_> = lower(planned, around, streams).outputs.into_iter().map(|(_, rows)| rows.frame).collect();
    // A failing row ends the run, but only after the trial has seen it.
    let _ = crate::flow::run(&ends, control.space());
    trial.findings()
}
