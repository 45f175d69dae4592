//! Where only a run can name the columns of an input, those that a node asks for are taken to be there.

use crate::diagnostic::Diagnostic;
use crate::engine::{Outliner, Planned};
use crate::nodes::{Lowered, OTHERS, Stream};
use crate::values::{Field, Schema, Type};

/// An expression or a query tells of only one missing column at a time.
const MOST_ATTEMPTS: usize = 1000;

#[derive(Clone)]
pub struct Input {
    pub place: usize,
    pub schema: Schema,
    /// The columns that were added to it, each with the places of the inputs that could have it.
    pub supposed: Vec<(String, Vec<usize>)>,
}

impl Input {
    fn may_have(&self, name: &str) -> bool {
        self.schema.get(name).is_none() && self.schema.names().any(|own| own.contains(OTHERS))
    }
}

/// Gives the streams that the node was lowered on, too.
pub fn lower(outliner: &Outliner, planned: &Planned, inputs: &mut [Input]) -> Option<(Lowered, Vec<Stream>)> {
    let attempts = std::cell::Cell::new(0);
    let attempt = |inputs: &[Input]| {
        attempts.set(attempts.get() + 1);
        let streams: Vec<Stream> = inputs.iter().map(|input| Stream::empty(input.schema.clone())).collect();
        Some((outliner.lower(planned, streams.clone())?, streams))
    };
    loop {
        let (outcome, mut has_added) = (attempt(inputs)?, false);
        for (problem, name) in outcome.0.problems.iter().filter_map(|own| Some((own, own.missing_column()?))) {
            let helps = |at: &usize| {
                let mut trial = inputs.to_vec();
                trial[*at].schema.set(Field::new(name, Type::Empty));
                attempt(&trial).is_some_and(|(lowered, _)| !lowered.problems.iter().any(|own| is_same(own, problem)))
            };
            let open = (0..inputs.len()).filter(|at| attempts.get() < MOST_ATTEMPTS && inputs[*at].may_have(name));
            let fitting: Vec<usize> = open.filter(|at| inputs.len() == 1 || helps(at)).collect();
            let Some(&first) = fitting.first() else { continue };
            let places = fitting.iter().map(|at| inputs[*at].place).collect();
            inputs[first].schema.set(Field::new(name, Type::Empty));
            inputs[first].supposed.push((name.to_owned(), places));
            has_added = true;
            // With several inputs, a further problem may have gone with this one, and then any of them would seem to help.
            if inputs.len() > 1 {
                break;
            }
        }
        if !has_added {
            return Some(outcome);
        }
    }
}

/// Their advice can differ.
fn is_same(a: &Diagnostic, b: &Diagnostic) -> bool {
    let span = |own: &Diagnostic| own.excerpt.as_ref().map(|excerpt| excerpt.span.clone());
    (a.missing_column(), &a.property, span(a)) == (b.missing_column(), &b.property, span(b))
}
