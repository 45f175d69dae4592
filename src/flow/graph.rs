//! Runs a plan: starts its operators, and lets the rows of one source after the other through them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use polars::prelude::{DataFrame, PlHashSet};

use super::operator::{Operator, Setup};
use super::pump::pump;
use super::rows::{Manner, Plan};
use super::{Done, Name, Rows, Space, Store, Turn, frames, guarded, locked};
use crate::diagnostic::Diagnostic;

/// An operator and one of its inputs.
pub type Entry = (usize, usize);

struct Input {
    from: usize,
    columns: Vec<Name>,
    /// The rows that came before the operator could take them.
    early: Mutex<Store>,
    has_ended: bool,
}

pub struct Step {
    plan: Arc<Plan>,
    /// `None` once it has finished.
    operator: Option<Box<dyn Operator>>,
    inputs: Vec<Input>,
    /// The input that it takes now.
    current: usize,
    pub takers: Vec<Entry>,
}

impl Step {
    pub fn take(&self, at: usize, batch: &DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        let input = &self.inputs[at];
        let batch = frames::picked(batch, &input.columns)?;
        let is_open = at == self.current && (at == 0 || locked(&input.early).rows() == 0);
        match self.operator.as_ref().filter(|_| is_open) {
            Some(operator) => operator.take(at, batch, turn),
            None => turn.wait().and_then(|()| locked(&input.early).push(&batch)).map(|()| None),
        }
    }

    pub fn add_time(&self, time: std::time::Duration) {
        self.plan.owner.get().inspect(|owner| owner.add_time(time));
    }

    pub fn blame(&self, problem: Diagnostic) -> Diagnostic {
        Diagnostic { node: problem.node.clone().or(self.plan.owner.get().map(|owner| owner.name.clone())), ..problem }
    }

    /// Does work of its operator's that is not on one batch.
    fn work<T>(&mut self, work: impl FnOnce(&mut Option<Box<dyn Operator>>) -> Done<T>) -> Done<T> {
        let started = Instant::now();
        let result = guarded(|| work(&mut self.operator));
        self.add_time(started.elapsed());
        result.map_err(|problem| self.blame(problem))
    }
}

/// The operators that these plans need, each after its inputs, and told which columns to keep.
fn steps(ends: &[Rows], space: &Space) -> Vec<Step> {
    let (mut plans, mut open) = (BTreeMap::new(), Vec::from_iter(ends));
    while let Some(Rows(plan)) = open.pop() {
        open.extend(plans.insert(plan.id, plan.clone()).is_none().then_some(&plan.inputs).into_iter().flatten());
    }
    let plans: Vec<Arc<Plan>> = plans.into_values().collect();
    let (mut wanted, mut takers) = (vec![PlHashSet::default(); plans.len()], vec![Vec::new(); plans.len()]);
    let in_order = |plan: &Plan, names: &PlHashSet<Name>| -> Vec<Name> {
        plan.layout.iter_names().filter(|name| names.contains(*name)).cloned().collect()
    };
    let steps = plans.iter().enumerate().rev().map(|(at, plan)| {
        let own = in_order(plan, &std::mem::take(&mut wanted[at]));
        let for_own =
            own.iter().flat_map(|name| plan.needs.for_each.get(name).map_or(std::slice::from_ref(name), |own| own));
        let needed = for_own.chain(&plan.needs.always).cloned().collect();
        let inputs = plan.inputs.iter().enumerate().map(|(input, Rows(source))| {
            let (from, columns) = (plans.partition_point(|other| other.id < source.id), in_order(source, &needed));
            wanted[from].extend(columns.iter().cloned());
            takers[from].push((at, input));
            Input { from, columns, early: Mutex::new(Store::for_waiting(space)), has_ended: false }
        });
        let inputs: Vec<Input> = inputs.collect();
        let no_rows = &|at: usize| frames::empty(&plans[inputs[at].from].layout, &inputs[at].columns);
        let operator = Some((plan.start)(Setup { space, no_rows, wanted: &own }));
        Step { plan: plan.clone(), operator, inputs, current: 0, takers: std::mem::take(&mut takers[at]) }
    });
    let mut steps: Vec<Step> = steps.collect();
    steps.reverse();
    steps
}

/// In which order the operators should best give their rows, so that these find the operators after them ready.
/// Where two inputs of one operator have the same source, no order does that, and some rows will wait.
fn ranks(steps: &[Step]) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum Goal {
        Finished(usize),
        WayIsClear(usize),
        InputIsOpen(usize, usize),
    }
    let before = |goal: Goal| -> Vec<Goal> {
        match goal {
            Goal::Finished(at) => {
                steps[at].inputs.iter().map(|input| Goal::Finished(input.from)).chain([Goal::WayIsClear(at)]).collect()
            }
            Goal::InputIsOpen(_, 0) => Vec::new(),
            Goal::InputIsOpen(at, input) => {
                vec![Goal::InputIsOpen(at, input - 1), Goal::Finished(steps[at].inputs[input - 1].from)]
            }
            Goal::WayIsClear(at) => {
                let each = steps[at].takers.iter().flat_map(|(taker, input)| {
                    [
                        Some(Goal::InputIsOpen(*taker, *input)),
                        steps[*taker].plan.passes(*input).then_some(Goal::WayIsClear(*taker)),
                    ]
                });
                each.flatten().collect()
            }
        }
    };
    let (mut ranks, mut next, mut seen) = (vec![0; steps.len()], 1.., PlHashSet::default());
    let mut path = vec![(None, Vec::from_iter((0..steps.len()).map(Goal::Finished)).into_iter())];
    while let Some((goal, open)) = path.last_mut() {
        match (open.find(|earlier| seen.insert(*earlier)), *goal) {
            (Some(earlier), _) => path.push((Some(earlier), before(earlier).into_iter())),
            (None, goal) => {
                if let Some(Goal::Finished(at)) = goal {
                    ranks[at] = next.next().unwrap_or_default();
                }
                path.pop();
            }
        }
    }
    ranks
}

/// Computes all that leads to these plans. A failure names the node that it belongs to.
pub fn run(ends: &[Rows], space: &Space) -> Done<()> {
    let mut steps = steps(ends, space);
    let ranks = ranks(&steps);
    let sources = (0..steps.len()).filter(|at| steps[*at].inputs.is_empty());
    // Each can finish, or can go on with its current input, which has ended.
    let mut ready: BinaryHeap<_> = sources.map(|at| Reverse((ranks[at], at))).collect();
    while let Some(Reverse((_, at))) = ready.pop() {
        space.check_stop()?;
        let current = steps[at].current;
        if let Some(input) = steps[at].inputs.get(current) {
            let early = locked(&input.early).take();
            if early.rows() > 0 {
                pump(&steps, at, &[(at, current)], early.into_batches(), space)?;
            }
            let step = &mut steps[at];
            step.work(|operator| operator.iter_mut().try_for_each(|operator| operator.end_input(current)))?;
            step.current += 1;
            if step.inputs.get(step.current).is_none_or(|next| next.has_ended) {
                let gives_nothing = step.plan.manner == Manner::Streams && step.current == step.inputs.len();
                ready.push(Reverse((if gives_nothing { 0 } else { ranks[at] }, at)));
            }
            continue;
        }
        if let Some(batches) = steps[at].work(|operator| operator.take().map_or(Ok(None), Operator::finish))? {
            pump(&steps, at, &steps[at].takers, batches, space)?;
        }
        for (taker, input) in steps[at].takers.clone() {
            let step = &mut steps[taker];
            step.inputs[input].has_ended = true;
            let rank = if locked(&step.inputs[input].early).rows() == 0 { 0 } else { ranks[taker] };
            ready.extend((input == step.current).then_some(Reverse((rank, taker))));
        }
    }
    Ok(())
}
