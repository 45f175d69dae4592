use crate::nodes::prelude::*;

/// Computes columns with expressions. A column of the same name is replaced; any other is added at the end.
#[derive(Deserialize, JsonSchema)]
struct DerivedColumn {
    /// The columns to compute. Each can use those above it, except in the SSIS dialect.
    columns: Vec<Derived>,
    #[serde(flatten)]
    handling: Handling,
}

#[derive(Deserialize, JsonSchema)]
struct Derived {
    /// The column to add or replace.
    name: String,
    /// Its value, such as `quantity * price`.
    #[schemars(extend("vendor" = ["FriendlyExpression", "Expression"]))]
    expression: Expression,
    /// A type to cast the value to.
    #[serde(rename = "type")]
    #[schemars(extend("vendor" = ["DataType", "Length", "Precision", "Scale", "CodePage"], "advanced" = true))]
    kind: Option<TypeName>,
    #[serde(flatten)]
    handling: OwnHandling,
}

inventory::submit!(Declaration {
    name: "derived_column",
    title: "Derived Column",
    group: Group::Columns,
    icon: "FUNCTION",
    aliases: &["Derived Column", "Expression"],
    search_words: "formula calculate compute add column cast convert",
    inputs: Input::ONE,
    settings: Settings::of::<DerivedColumn>(),
    not_needed: &[(&["LineageID"], "Columns are named, not numbered.")],
    examples: &[Example {
        about: "Decimals are exact, and a branch that is not taken cannot fail.",
        given: &["price,count\n19.99,2\n0.10,0"],
        settings: "columns = [\n    { name = \"total\", expression = \"price * count\" },\n    \
                   { name = \"each\", expression = \"count == 0 ? NULL : total / count\" },\n]",
        gives: &[(MAIN, "price,count,total,each\n19.99,2,39.98,19.99\n0.10,0,0.00,")],
    }],
});

impl Step for DerivedColumn {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|derived| derived.name.as_str()))
    }

    fn outputs(&self) -> Vec<Output> {
        let redirects = self.columns.iter().any(|derived| self.handling.with(derived.handling).redirects());
        vec![Output::new(MAIN), Output::errors(redirects)]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, scope) = (context.input("input"), context.around.scope);
        let ssis = scope.is_ssis();
        let (mut schema, mut made) = (input.schema.clone(), Schema::default());
        let (mut step, mut formulas) = (RowStep::default(), Vec::new());
        for (at, derived) in self.columns.iter().enumerate() {
            let property = format!("columns[{at}].expression");
            let replaced =
                input.schema.get(&derived.name).map(|old| old.kind).filter(|old| ssis && *old != Type::Empty);
            let wanted = derived.kind.as_ref().map(TypeName::kind).or(replaced);
            let seen = if ssis { &input.schema } else { &schema };
            let formula = context.formula(seen, &derived.expression, &property, |formula| match wanted {
                Some(kind) => formula.cast(kind, scope),
                None => Ok(formula),
            });
            step.reads.extend_from_slice(formula.columns());
            let handling = Some(self.handling.with(derived.handling));
            step.blames.push(Blame { column: Some(derived.name.clone()), property, handling });
            schema.set(Field::new(&derived.name, formula.kind()));
            made.set(Field::new(&derived.name, formula.kind()));
            formulas.push((physical_name(&derived.name), formula));
        }
        step.gives = made.fields().map(|field| (physical_name(&field.name), field.kind)).collect();
        let frame = step.apply(context, &input, move |batch| {
            let (mut growing, mut faults) = (batch.clone(), Vec::new());
            for (at, (name, formula)) in formulas.iter().enumerate() {
                let computed = formula.evaluate(if ssis { batch } else { &growing })?;
                faults.extend(RowFault::all(computed.faults, at));
                growing.with_column(computed.values.into_column(name.clone()))?;
            }
            Ok((made.fields().map(|field| Values::of(&growing, field)).collect::<Result<_, _>>()?, faults))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
