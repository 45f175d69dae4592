use crate::nodes::UNCONVERTED;
use crate::nodes::prelude::*;

/// Stands for a part of an imported package that no kind can do. It keeps the part's text, wires and columns, so the
/// nodes after it can be checked and edited. Nothing runs until it is replaced or switched off.
#[derive(Deserialize, JsonSchema)]
struct Unconverted {
    /// What it was, such as `Script Component`.
    component: String,
    /// Why it was not converted.
    #[serde(default)]
    reason: String,
    /// Its XML and code.
    #[serde(default)]
    #[schemars(extend("editor" = "code"))]
    #[expect(dead_code, reason = "only people read it")]
    original: Lines,
    /// The first is also the main one. With none, it is a task that other nodes come after.
    #[serde(default)]
    outputs: Vec<Promised>,
}

#[derive(Deserialize, JsonSchema)]
struct Promised {
    /// The output's name.
    #[serde(default)]
    name: OutputName,
    /// It has the columns of the first input before its own.
    #[serde(default)]
    keeps_input: bool,
    /// Its own columns.
    #[serde(default)]
    columns: Vec<Typed>,
}

#[derive(Deserialize, JsonSchema)]
struct Typed {
    /// The column's name.
    name: String,
    /// Its type. Without one, it fits any.
    #[serde(rename = "type")]
    kind: Option<TypeName>,
}

inventory::submit!(Declaration {
    name: UNCONVERTED,
    title: "Not converted",
    group: Group::Tasks,
    icon: "BARRICADE",
    aliases: &[],
    search_words: "placeholder dtsx manual",
    inputs: &[Input { name: "inputs", help: "The rows that it got, if any.", many: true }],
    settings: Settings::of::<Unconverted>(),
    not_needed: &[],
    examples: &[Example {
        about: "Switched off, it lets the rows through, so the rest of the package can be tried.",
        given: &["id\n1"],
        settings: "disabled = true\ncomponent = \"Script Component\"\nreason = \"Flumen runs no C#.\"\n\
                   outputs = [{ keeps_input = true, columns = [{ name = \"hash\", type = \"DT_I4\" }] }]",
        gives: &[(MAIN, "id\n1")],
    }],
});

impl Step for Unconverted {
    fn summary(&self) -> String {
        self.component.clone()
    }

    fn outputs(&self) -> Vec<Output> {
        self.outputs.iter().map(|output| Output::new(&output.name)).collect()
    }

    fn can_do_without(&self, _: &str) -> bool {
        true
    }

    fn refusal(&self) -> Option<Diagnostic> {
        let reason = match self.reason.trim().trim_end_matches('.') {
            "" => String::new(),
            reason => format!(" {reason}."),
        };
        let what = format!("This {} was not converted.", self.component);
        Some(Diagnostic::error(format!("{what}{reason} Put other nodes in its place, or switch it off.")))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        self.refusal().filter(|_| !context.is_check()).map_or(Ok(()), Err)?;
        let is_input_known = context.wire_names.is_empty() || context.inputs.contains_key("inputs");
        for output in self.outputs.iter().filter(|output| is_input_known || !output.keeps_input) {
            let mut schema = if output.keeps_input { context.input("inputs").schema } else { Schema::default() };
            for Typed { name, kind } in &output.columns {
                schema.add(name, kind.as_ref().map_or(Type::Empty, TypeName::kind));
            }
            context.output(&output.name, Stream::empty(schema));
        }
        Ok(())
    }
}
