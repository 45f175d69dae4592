//! Tries one expression on a sample of its node's input, whatever else is still wrong with the node.

use polars::prelude::{Engine, IntoLazy};

use super::check::lower;
use super::{Control, Plan, PreviewRequest, Session, check, guarded, preview};
use crate::expression::{Formula, Setting};
use crate::nodes::support::trial::{Findings, Trial};
use crate::nodes::{Extent, Flow, Stream, Surroundings};
use crate::values::Schema;

/// `property` is the expression's path in the node. Gives `None` if the node's input cannot be had. Changes nothing.
pub fn try_expression(
    plan: &Plan,
    node: &str,
    property: &str,
    session: &Session,
    control: &Control,
) -> Option<Findings> {
    let (planned, trial) = (plan.nodes.get(node)?, Trial::new(property));
    if let Some(path) = property.strip_prefix("expressions.") {
        let (text, schema) = (planned.node.properties.get("expressions")?.get(path)?.as_str()?, Schema::default());
        let formula = Formula::compile(text, &schema, &plan.scope).unwrap_or_else(|_| Formula::null());
        trial.watch(formula, Setting::new(&schema, &plan.scope)).value().ok()?;
        return trial.findings();
    }
    let checked = check(plan, session);
    let streams = planned.wires.iter().map(|wire| {
        let sample = Some(Extent::SAMPLE_ROWS);
        let request =
            PreviewRequest { port: wire.from.clone(), sample, most_rows: Extent::SAMPLE_ROWS, remember: true };
        let table = preview(plan, &checked, &request, session, control).ok()?.table;
        Some(Stream { frame: table.frame.lazy(), schema: table.schema })
    });
    let streams: Vec<Stream> = streams.collect::<Option<_>>().filter(|streams: &Vec<_>| !streams.is_empty())?;
    let locate = |path: &str| plan.folder.join(path);
    let around = Surroundings {
        trial: Some(&trial),
        ..Surroundings::for_check(planned.name(), &plan.scope, &session.memory, &locate)
    };
    let lowered = lower(planned, around, streams);
    let rows =
        lowered.outputs.into_iter().find_map(|(_, flow)| if let Flow::Rows(rows) = flow { Some(rows) } else { None });
    // A failing row ends the query, but only after the trial has seen it.
    let _ = guarded(|| Ok(rows.map(|rows| rows.frame.collect_with_engine(Engine::InMemory))));
    trial.findings()
}
