//! What stands in for a node that is switched off.

use super::support::pairing::RIGHT_ONLY;
use super::{Context, CounterUse, ERRORS, Input, MAIN, NameUse, Output, Step, Stream};
use crate::diagnostic::Diagnostic;

pub struct SwitchedOff {
    /// What it would be if it were on. Its outputs stay, and so do their wires.
    pub step: Option<Box<dyn Step>>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
}

impl Step for SwitchedOff {
    fn summary(&self) -> String {
        "switched off".to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        if self.step.is_some() { self.outputs.clone() } else { vec![Output::new(MAIN)] }
    }

    fn can_do_without(&self, _: &str) -> bool {
        true
    }

    /// Its counter is still spoken for.
    fn counter(&self) -> Option<CounterUse<'_>> {
        self.step.as_ref()?.counter()
    }

    fn mark(&self) -> Option<Option<&str>> {
        self.step.as_ref()?.mark()
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        self.step.as_ref().map_or(NameUse::Plain, |step| step.use_of_name(column))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let given = self.inputs.iter().filter_map(|input| context.inputs.remove(input.name));
        let streams: Vec<Stream> = given.flatten().collect();
        let Some((first, others)) = streams.split_first() else { return Ok(()) };
        let outputs = self.outputs();
        context.output(outputs.first().map_or(MAIN, |output| &output.name), first.clone());
        for Output { name, .. } in outputs.iter().skip(1) {
            match name.as_str() {
                ERRORS => context.ensure_errors_output(first.schema.clone()),
                RIGHT_ONLY => context.unused_output(name, others.last().unwrap_or(first).schema.clone()),
                _ => context.unused_output(name, first.schema.clone()),
            }
        }
        Ok(())
    }
}
