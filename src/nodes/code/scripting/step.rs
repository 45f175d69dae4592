//! What the engine asks of a script, whatever its language.

use super::Parts;
use crate::nodes::Reach;
use crate::nodes::code::program::Starting;
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::mentions;

pub trait Scripted: Send + Sync {
    fn parts(&self) -> &Parts;

    /// For one that runs in another program.
    fn starting(&self) -> Option<&Starting> {
        None
    }

    /// Code beside the three parts, which may name columns too.
    fn further_code(&self) -> &str {
        ""
    }

    fn mistake(&self) -> Option<Diagnostic> {
        None
    }

    fn lower_script(&self, context: &mut Context) -> Result<(), Diagnostic>;
}

impl<T: Scripted> Step for T {
    fn summary(&self) -> String {
        let main = self.parts().written().min_by_key(|(property, _)| *property != "row");
        main.and_then(|(_, code)| code.trim().lines().next()).unwrap_or_default().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        let Parts { outputs, handling, .. } = self.parts();
        let further = outputs.iter().map(|output| &*output.name).filter(|name| !name.is_empty());
        std::iter::once(MAIN).chain(further).map(Output::new).chain([Output::errors(handling.redirects())]).collect()
    }

    fn can_do_without(&self, _: &str) -> bool {
        self.parts().can_be_source()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let message = "Fill in \"For each row\", or for a source \"At the start\".";
        first_gap([(self.parts().written().next().is_none(), "row", message)]).or_else(|| self.mistake())
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        let parts = self.parts();
        let mut code = parts.written().map(|(_, code)| code).chain([self.further_code()]);
        let mut declared = parts.columns.iter().chain(parts.outputs.iter().flat_map(|output| &output.columns));
        let is_named = code.any(|code| mentions(code, column)) || declared.any(|own| own.name == column);
        if is_named { NameUse::Sought } else { NameUse::Plain }
    }

    fn reach(&self) -> Option<Reach> {
        self.starting().map(|_| Reach::Program)
    }

    fn secrets(&self) -> Vec<&str> {
        self.starting().map(Starting::secrets).unwrap_or_default()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        self.lower_script(context)
    }
}
