//! Hands every row at one port to a caller, in order and from all passes of its loops. Changes nothing.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use polars::prelude::DataFrame;

use super::execute::Execution;
use super::rehearsal::nodes_for;
use super::{Checked, Control, Plan, Planned, Session, links};
use crate::diagnostic::Diagnostic;
use crate::expression::Scope;
use crate::flow::{Done, locked};
use crate::package::Port;
use crate::values::{Schema, Table};

pub type Take = Box<dyn FnMut(DataFrame) -> Done<()> + Send>;

pub struct Tap<'a> {
    /// It has been [resolved](Plan::resolved).
    pub port: &'a Port,
    /// Is called for each pass, and gives what takes its batches.
    pub open: &'a dyn Fn(&Schema, &Scope) -> Done<Take>,
}

/// The nodes that the rows at a port depend on.
#[derive(Default)]
pub struct Cast<'a> {
    pub working: HashSet<&'a str>,
    /// See [`Execution::idle`].
    pub idle: HashSet<&'a str>,
}

impl<'a> Cast<'a> {
    /// The node and all that it needs. One pass of its loop also needs what sets parameters for the next.
    pub fn of(plan: &'a Plan, node: &str) -> Self {
        let Some(own) = plan.nodes.get(node) else { return Self::default() };
        let repeated = own.loops.first().into_iter().flat_map(|gate| plan.members(&plan.nodes[gate]));
        let givers = repeated.filter(|member| member.skipped_for.is_none() && links::set_by(&member.node).count() > 0);
        let each = givers.chain([own]).map(Planned::name);
        let working = each.flat_map(|name| plan.with_needs(name)).collect();
        Self { working, idle: HashSet::new() }
    }
}

/// Fails with the errors that stand in the way, or with none if it was stopped.
pub fn stream(
    plan: &Plan,
    checked: &Checked,
    cast: &Cast,
    tap: Tap,
    session: &Session,
    control: &Control,
) -> Result<(), Vec<Diagnostic>> {
    let (port, mut execution) = (tap.port, Execution::new(plan, session, control, false));
    nodes_for(plan, checked, port, &cast.working, session)?;
    let takes_part = |own: &&Planned| cast.working.contains(own.name()) || cast.idle.contains(own.name());
    execution.know_columns(checked);
    (execution.nodes, execution.idle) = (plan.in_order().filter(takes_part).collect(), cast.idle.clone());
    execution.tap = Some(tap);
    execution.rehearse(port)
}

/// The rows of each pass, or `None` if there are more than `most` in all.
pub fn collect(
    plan: &Plan,
    checked: &Checked,
    (port, cast): (&Port, &Cast),
    most: usize,
    session: &Session,
    control: &Control,
) -> Result<Option<Vec<Table>>, Vec<Diagnostic>> {
    let found = Arc::new(Mutex::new((Vec::<Table>::new(), 0)));
    let open = |schema: &Schema, _: &Scope| -> Done<Take> {
        let (found, frame) = (found.clone(), DataFrame::empty_with_schema(&schema.polars()));
        let at = locked(&found).0.len();
        locked(&found).0.push(Table { schema: schema.clone(), frame });
        Ok(Box::new(move |batch| {
            let (passes, rows) = &mut *locked(&found);
            *rows += batch.height();
            match *rows > most {
                true => Err(Diagnostic::error("There are too many rows.")),
                false => {
                    let frame = &mut passes[at].frame;
                    if frame.height() == 0 {
                        *frame = batch
                    } else {
                        frame.vstack_mut_owned(batch).map(drop)?
                    }
                    Ok(())
                }
            }
        }))
    };
    let done = stream(plan, checked, cast, Tap { port, open: &open }, session, control);
    let (passes, rows) = std::mem::take(&mut *locked(&found));
    if rows > most { Ok(None) } else { done.map(|()| Some(passes)) }
}
