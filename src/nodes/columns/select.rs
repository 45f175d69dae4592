use crate::nodes::prelude::*;

/// Keeps, drops, orders and renames columns.
#[derive(Deserialize, JsonSchema)]
struct Select {
    /// The columns to keep, in this order. With none, all are kept.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Include"]))]
    keep: Vec<ColumnName>,
    /// The columns to leave out.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Exclude"]))]
    drop: Vec<ColumnName>,
    /// New names for some of the columns that are left.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Rename"]))]
    rename: IndexMap<String, String>,
}

inventory::submit!(Declaration {
    name: "select",
    title: "Select Columns",
    group: Group::Columns,
    icon: "COLUMNS",
    aliases: &["Field Rules"],
    search_words: "choose keep drop remove rename reorder project",
    inputs: Input::ONE,
    settings: Settings::of::<Select>(),
    not_needed: &[],
    examples: &[Example {
        about: "Two columns, in a new order and one with a new name.",
        given: &["id,name,score\n1,Ana,7"],
        settings: "keep = [\"score\", \"id\"]\nrename = { id = \"Player\" }",
        gives: &[(MAIN, "score,Player\n7,1")],
    }],
});

impl Step for Select {
    fn summary(&self) -> String {
        let names = |columns: &[ColumnName]| listed(columns.iter().map(|name| &**name));
        match (&self.keep[..], &self.drop[..]) {
            ([], []) => self.rename.iter().map(|(old, new)| format!("{old} as {new}")).collect::<Vec<_>>().join(", "),
            ([], dropped) => format!("without {}", names(dropped)),
            (kept, _) => names(kept),
        }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let mut find = |property: &str, names: &[ColumnName]| -> Schema {
            names
                .iter()
                .enumerate()
                .map(|(at, name)| context.column(&input.schema, name, &format!("{property}[{at}]")))
                .collect()
        };
        let (kept, dropped) = (find("keep", &self.keep), find("drop", &self.drop));
        let kept = if self.keep.is_empty() { &input.schema } else { &kept };
        let kept: Schema = kept.fields().filter(|field| dropped.get(&field.name).is_none()).cloned().collect();
        if kept.fields().len() == 0 {
            return Err(Diagnostic::error("No column is left. Keep at least one.").at("drop"));
        }
        for (old, new) in &self.rename {
            let property = format!("rename.{old}");
            if input.schema.get(old).is_some() && kept.get(old).is_none() {
                context.report(
                    Diagnostic::error(format!("\"{old}\" is not kept, so it cannot be renamed.")).at(&property),
                );
            } else if new.is_empty() {
                context.report(Diagnostic::error(format!("The new name of \"{old}\" is not set yet.")).at(&property));
            }
            context.column(&input.schema, &ColumnName(old.clone()), &property);
        }
        let (mut schema, mut columns) = (Schema::default(), Vec::new());
        for field in kept.fields() {
            let name = self.rename.get(&field.name).filter(|new| !new.is_empty()).unwrap_or(&field.name);
            if schema.get(name).is_some() {
                context.report(
                    Diagnostic::error(format!("Two columns would be called \"{name}\". Rename or drop one."))
                        .at("rename"),
                );
            }
            columns.push(column(&field.name).alias(physical_name(&schema.add_like(name, field))));
        }
        context.output(MAIN, Stream { frame: input.frame.select(columns), schema });
        Ok(())
    }
}
