//! Access Policy: what one role may see of each column and row.

mod policy;

use crate::expression::{Formula, ROW, is_true};
use crate::masking::Key;
use crate::masking::amounts::plain_text;
use crate::nodes::prelude::*;
use crate::nodes::support::secret::Secret;
use crate::spelling::suggest;
use crate::values::calendar::{civil, midnight};
use crate::values::format::{Cells, hexadecimal};
use crate::values::keys::mapped;
use policy::{Policy, Protection, Rule, is_same};

const DENIED: &str = "denied";
const ALLOWED: &str = "#allowed";

/// Shapes the rows for one role, by ordered rules that many packages can share. The first rule that fits a column's class
/// counts, and a column with a class but no rule becomes NULL. It does not restrict whoever runs the package.
#[derive(Deserialize, JsonSchema)]
struct AccessPolicy {
    /// Whom the rows are for. The policy must name this role. A property expression can take it from a parameter.
    #[schemars(extend("vendor" = ["User Group", "Consumer"]))]
    role: String,
    /// What they are for, if the policy has rules for purposes.
    #[schemars(extend("vendor" = ["Usage Context"], "placeholder" = "None"))]
    purpose: Option<String>,
    /// The class of each column that needs protection. Other columns pass as they are.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Classification"]))]
    classes: IndexMap<String, String>,
    /// A TOML file with `[[rules]]`, which have the properties of `rules`.
    #[schemars(extend("vendor" = ["Policy"], "placeholder" = "None: the rules below"))]
    policy_file: Option<FileToRead>,
    /// The rules, in order, if no file has them.
    #[serde(default)]
    #[schemars(extend("when" = ["policy_file", null]))]
    rules: Vec<Rule>,
    /// Denied rows go on, and this new column is true for them. Otherwise only their numbers leave, by `denied`.
    #[schemars(extend("vendor" = ["Filter Flag"], "advanced" = true, "placeholder" = "None: drop them"))]
    flag_column: Option<String>,
    #[serde(flatten)]
    secret: Secret,
}

inventory::submit!(Declaration {
    name: "access_policy",
    title: "Access Policy",
    group: Group::Privacy,
    icon: "LOCK_KEY",
    aliases: &["Access Policy"],
    search_words: "role permission redact tokenise tokenize generalise row level security governance pii",
    inputs: Input::ONE,
    settings: Settings::of::<AccessPolicy>(),
    not_needed: &[],
    examples: &[Example {
        about: "An analyst sees one region, the decade of birth, and no names.",
        given: &["name,born,region\nAna,1987-06-14,EU\nBo,1990-02-01,US"],
        settings: "role = \"analyst\"\nclasses = { name = \"identity\", born = \"birth\" }\nrules = [\n    \
                   { roles = [\"analyst\"], class = \"birth\", protection = \"decade\" },\n    \
                   { roles = [\"analyst\"], allow_rows = \"region == \\\"EU\\\"\" },\n]",
        gives: &[(MAIN, "name,born,region\n,1980-01-01,EU"), (DENIED, "Row\n2")],
    }],
});

impl Rule {
    fn result(&self, from: Type) -> Type {
        match self.protection {
            Some(Protection::Keep | Protection::Nullify) | None => from,
            Some(Protection::Month | Protection::Year | Protection::Decade) => Type::Date,
            Some(_) => Type::TEXT,
        }
    }

    /// For the protections that neither keep a column nor empty it.
    fn protect(&self, values: Values, key: Option<&Key>) -> PolarsResult<Values> {
        let (cells, kind, protection) =
            (Cells::new(&values)?, values.kind, self.protection.unwrap_or(Protection::Nullify));
        let text = |row: usize| {
            let mut text = cells.text(row)?;
            match protection {
                Protection::Truncate => text = text.chars().take(self.length? as usize).collect(),
                Protection::Constant => text = self.value.clone()?.0,
                Protection::Token => {
                    let plain = plain_text(&cells, row)?;
                    text = String::new();
                    hexadecimal(&key?.digest(&[b"token", plain.as_bytes()])[..12], &mut text);
                }
                _ => text = "*****".to_owned(),
            }
            Some(text)
        };
        let day = |row: usize| {
            let (year, month, _) =
                civil(Some(cells.scalar(row)).filter(|value| !value.is_null())?.on_the_clock(kind).0);
            let year = if protection == Protection::Decade { (year / 10 * 10).max(1) } else { year };
            midnight(year as i32, if protection == Protection::Month { month } else { 1 }, 1)
        };
        match protection {
            Protection::Month | Protection::Year | Protection::Decade => {
                Values::from_cells(Type::Date, (0..values.len()).map(day))
            }
            _ => Values::from_cells(Type::TEXT, (0..values.len()).map(text)),
        }
    }
}

impl AccessPolicy {
    /// Those for this role and purpose, each with the property to blame.
    fn rules(&self, context: &mut Context) -> Result<Vec<(Rule, String)>, Diagnostic> {
        let read = |path: &FileToRead| {
            Policy::read(&(context.around.locate)(path))
                .map_err(|why| Diagnostic::error(format!("Cannot read {}: {why}.", &**path)).at("policy_file"))
        };
        let policy = self.policy_file.as_ref().map_or_else(|| Ok(Policy::of(self.rules.clone())), read)?;
        let property =
            |at: usize| if self.policy_file.is_some() { "policy_file".to_owned() } else { format!("rules[{at}]") };
        for (at, rule) in policy.rules.iter().enumerate() {
            rule.problem()
                .into_iter()
                .for_each(|problem| context.refuse(&property(at), format!("Rule {}: {problem}", at + 1)));
        }
        if policy.roles().all(|role| !is_same(role, &self.role)) {
            context.refuse(
                "role",
                format!(
                    "No rule of the policy names the role \"{}\".{}",
                    self.role,
                    suggest(&self.role, policy.roles())
                ),
            );
        }
        if let Some(purpose) =
            self.purpose.as_ref().filter(|own| policy.purposes().all(|purpose| !is_same(purpose, own)))
        {
            context.refuse(
                "purpose",
                format!(
                    "No rule of the policy names the purpose \"{purpose}\".{}",
                    suggest(purpose, policy.purposes())
                ),
            );
        }
        let is_for_a_purpose = |rule: &Rule| {
            rule.allow_rows.is_some() && rule.purposes.iter().any(|purpose| rule.is_for(&self.role, Some(purpose)))
        };
        if self.purpose.is_none() && policy.rules.iter().any(is_for_a_purpose) {
            context.refuse("purpose", "The policy limits this role's rows by their purpose, so give one.");
        }
        if self.classes.is_empty() && policy.rules.iter().any(|rule| rule.class.is_some()) {
            context.report(Diagnostic::warning("No column has a class, so all pass as they are.").at("classes"));
        }
        let own =
            policy.rules.into_iter().enumerate().filter(|(_, rule)| rule.is_for(&self.role, self.purpose.as_deref()));
        Ok(own.map(|(at, rule)| (rule, property(at))).collect())
    }

    /// The rows, with a working column that says which may be seen.
    fn judged(&self, context: &mut Context, input: &Stream, rules: &[(Rule, String)]) -> Rows {
        let Some((text, property)) =
            rules.iter().find_map(|(rule, property)| Some((rule.allow_rows.as_ref()?, property)))
        else {
            return input.frame.with([Calc::constant(true).alias(ALLOWED)]);
        };
        let property = if self.policy_file.is_some() { property.clone() } else { format!("{property}.allow_rows") };
        let formula = context.formula(&input.schema, text, &property, Formula::condition);
        let step = RowStep {
            reads_working: formula.columns().iter().map(|name| physical_name(name)).collect(),
            gives: vec![(ALLOWED.into(), Type::Boolean)],
            blames: vec![Blame::row(&property, None)],
            ..RowStep::default()
        };
        step.apply(context, input, move |batch| {
            let mut computed = formula.evaluate(batch)?;
            computed
                .faults
                .iter_mut()
                .for_each(|(_, fault)| "the condition for rows cannot be computed".clone_into(&mut fault.message));
            Ok((
                vec![Values::from_booleans(is_true(computed.values.booleans()?)?)],
                RowFault::all(computed.faults, 0).collect(),
            ))
        })
    }
}

impl Step for AccessPolicy {
    fn summary(&self) -> String {
        format!("for {}", self.role)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::only_if(DENIED, self.flag_column.is_none(), "no flag_column")]
    }

    fn secrets(&self) -> Vec<&str> {
        Vec::from_iter(self.secret.secret_env.as_deref())
    }

    fn hides_values(&self) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, rules) = (context.input("input"), self.rules(context)?);
        let (mut schema, mut columns, mut key) = (input.schema.clone(), Vec::new(), None);
        for (name, class) in &self.classes {
            let property = format!("classes.{name}");
            let field = context.column(&input.schema, &ColumnName(name.clone()), &property);
            let rule = rules
                .iter()
                .map(|(rule, _)| rule)
                .find(|rule| rule.class.as_ref().is_some_and(|own| is_same(own, class)))
                .cloned();
            let kind = rule.as_ref().map_or(field.kind, |rule| rule.result(field.kind));
            match rule.as_ref().and_then(|rule| rule.protection) {
                None => context.report(
                    Diagnostic::note(format!("No rule for the class \"{class}\" fits, so \"{name}\" is NULL."))
                        .at(&property),
                ),
                Some(Protection::Token) if key.is_none() => {
                    self.secret.require(context, "A token");
                    key = Some(std::sync::Arc::new(Key::new(&self.secret.bytes(context), "")));
                }
                _ if kind == Type::Date && !field.kind.has_date() && field.kind != Type::Empty => {
                    context.report_types(
                        &property,
                        format!("The policy generalises \"{name}\" as a date, but it is {}.", field.kind),
                    );
                }
                _ => {}
            }
            let key = key.clone();
            columns.push(match rule.filter(|rule| rule.protection.is_some_and(|own| own != Protection::Nullify)) {
                None => Calc::null(kind.polars()).alias(physical_name(name)),
                Some(rule) if rule.protection == Some(Protection::Keep) => column(name),
                Some(rule) => {
                    mapped(column(name), field.kind, kind, move |values| rule.protect(values, key.as_deref()))
                }
            });
            schema.set(Field { kind, ..field });
        }
        let (frame, numbers) =
            (self.judged(context, &input, &rules), Schema::from_iter([Field::new("Row", Type::INTEGER)]));
        if let Some(name) = &self.flag_column {
            columns.push(plain_column(ALLOWED).is_false().alias(physical_name(&schema.add(name, Type::Boolean))));
            context.unused_output(DENIED, numbers);
            context.output(MAIN, Stream::new(frame.with(columns), schema));
            return Ok(());
        }
        let number = plain_column(ROW).map(Type::INTEGER.polars(), |rows| Ok(rows.cast(&Type::INTEGER.polars())? + 1));
        let frame = frame.numbered(ROW);
        context.output(
            DENIED,
            Stream {
                frame: frame.filter(plain_column(ALLOWED).is_false()).select([number.alias(physical_name("Row"))]),
                schema: numbers,
            },
        );
        context.output(MAIN, Stream::new(frame.filter(plain_column(ALLOWED)).with(columns), schema));
        Ok(())
    }
}
