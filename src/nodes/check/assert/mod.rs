//! The Assert: its settings, and the rules for single rows.

mod whole;

use std::cmp::Ordering;

use crate::expression::{Formula, order};
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::repeats::{IS_FIRST, with_firsts};
use crate::nodes::support::totalling::Groups;
use crate::values::format::Cells;

/// Passes the rows on if they keep some rules. Otherwise the run fails, and no target changes.
#[derive(Deserialize, JsonSchema)]
struct Assert {
    /// No two rows are the same in all these columns. NULL equals NULL.
    #[serde(default)]
    #[schemars(title = "Unique together")]
    unique: Vec<GroupKey>,
    /// Columns that are never NULL.
    #[serde(default)]
    #[schemars(title = "Never NULL")]
    not_null: Vec<ColumnName>,
    /// Columns whose values keep within limits. NULL passes.
    #[serde(default)]
    #[schemars(title = "Within a range")]
    ranges: Vec<Range>,
    /// What must be true of every row. NULL is not true.
    #[serde(default)]
    #[schemars(title = "Always true", extend("editor" = "rules"))]
    conditions: Vec<Expression>,
    #[serde(flatten)]
    on_error: OnError,
    /// Totals that must agree with one of the other input, or with a value. The total of no values is 0.
    #[serde(default)]
    #[schemars(title = "Totals that agree")]
    totals: Vec<Agreement>,
    /// The fewest rows that there may be.
    #[schemars(title = "At least", extend("section" = "Number of rows", "placeholder" = "Any"))]
    min_rows: Option<u32>,
    /// The most rows that there may be.
    #[schemars(title = "At most", extend("section" = "Number of rows", "placeholder" = "Any"))]
    max_rows: Option<u32>,
    /// There are as many rows as the other input has.
    #[serde(default)]
    #[schemars(title = "As many as the other input", extend("section" = "Number of rows"))]
    same_row_count: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Range {
    /// The column to test.
    column: ColumnName,
    /// The smallest value that is allowed.
    #[schemars(title = "From", extend("placeholder" = "Any"))]
    min: Option<Literal>,
    /// The largest value that is allowed.
    #[schemars(title = "To", extend("placeholder" = "Any"))]
    max: Option<Literal>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column", "other"]))]
struct Agreement {
    /// The column to total.
    #[schemars(title = "Total of")]
    column: ColumnName,
    /// The column of the other input whose total it must equal.
    #[schemars(title = "Equals that of", extend("of" = "second"))]
    other: Option<ColumnName>,
    /// The value that it must equal, such as `@control_total`.
    #[schemars(title = "Or equals", extend("of" = "nothing", "own_line" = true, "when" = ["other", null], "placeholder" = "Such as @control_total"))]
    equals: Option<Expression>,
    /// How far the two may differ, such as `0.01` or `"0.1%"`.
    #[schemars(extend("own_line" = true, "placeholder" = "None"))]
    tolerance: Option<Literal>,
}

const OTHER: &str = "other";

inventory::submit!(Declaration {
    name: "assert",
    title: "Assert",
    group: Group::Check,
    icon: "SHIELD_CHECK",
    aliases: &[],
    search_words: "test validate check expect unique not null range row count control totals quality gate",
    inputs: &[
        Input::new("input", "The rows to test."),
        Input::new(OTHER, "A table whose totals or number of rows must agree, if any must.")
    ],
    settings: Settings::of::<Assert>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "With on_error = \"redirect\", rows that break a rule are set apart.",
            given: &["id,age\n1,34\n1,35\n2,240"],
            settings: "unique = [\"id\"]\nranges = [{ column = \"age\", min = 0, max = 120 }]\non_error = \"redirect\"",
            gives: &[(MAIN, "id,age\n1,34")],
        },
        Example {
            about: "The lines add up to the invoices.",
            given: &["line,amount\n1,2.50\n2,7.50", "invoice,due\nA,10.00"],
            settings: "totals = [{ column = \"amount\", other = \"due\" }]",
            gives: &[(MAIN, "line,amount\n1,2.50\n2,7.50")],
        }
    ],
});

enum Rule {
    Unique,
    NotNull(Field),
    /// A limit, and the side of it that is not allowed.
    Limit(Field, Values, Ordering),
    Holds(Box<Formula>, String),
}

impl Rule {
    fn faults(&self, batch: &DataFrame) -> PolarsResult<Vec<(usize, Fault)>> {
        let each = |reason: &dyn Fn(usize) -> Option<String>| {
            (0..batch.height())
                .filter_map(|row| Some((row, Fault::new(code::ASSERTION_FAILED, reason(row)?))))
                .collect::<Vec<_>>()
        };
        Ok(match self {
            Self::Unique => {
                let firsts = Cells::new(&Values::new(batch.column(IS_FIRST)?, Type::Boolean))?;
                each(&|row| {
                    (!firsts.scalar(row).is_true())
                        .then(|| "the key is not unique: an earlier row has it too".to_owned())
                })
            }
            Self::NotNull(field) => {
                let cells = Cells::new(&Values::of(batch, field)?)?;
                each(&|row| cells.scalar(row).is_null().then(|| "the value is NULL".to_owned()))
            }
            Self::Limit(field, limit, side) => {
                let (cells, limit) = (Cells::new(&Values::of(batch, field)?)?, Cells::new(limit)?);
                let word = if side.is_lt() { "below the least" } else { "above the most" };
                each(&|row| {
                    let value = Some(cells.scalar(row)).filter(|value| !value.is_null())?;
                    let is_out = order((&value, field.kind), (&limit.scalar(0), limit.kind())) == *side;
                    is_out.then(|| format!("{} is {word} that is allowed, {}", cells.describe(row), limit.describe(0)))
                })
            }
            Self::Holds(formula, text) => {
                let computed = formula.evaluate(batch)?;
                let cells = Cells::new(&computed.values)?;
                let has_failed = |row: usize| computed.faults.binary_search_by_key(&row, |(row, _)| *row).is_ok();
                let untrue = each(&|row| {
                    (!cells.scalar(row).is_true() && !has_failed(row))
                        .then(|| format!("{text} is {}", cells.describe(row)))
                });
                [computed.faults, untrue].concat()
            }
        })
    }
}

impl Assert {
    fn reads_other(&self) -> bool {
        self.same_row_count || self.totals.iter().any(|total| total.other.is_some())
    }

    fn is_about_whole(&self) -> bool {
        self.same_row_count || !self.totals.is_empty() || self.min_rows.or(self.max_rows).is_some()
    }

    /// The rows that keep the rules for single rows.
    fn test_rows(&self, context: &mut Context, mut input: Stream) -> Result<Rows, Diagnostic> {
        let (mut step, mut rules) = (RowStep::default(), Vec::new());
        let mut add = |rule, property: String, reads: Vec<String>| {
            let column = Some(listed(reads.iter().map(String::as_str))).filter(|_| !matches!(rule, Rule::Holds(..)));
            step.blames.push(Blame { column, property, handling: Some(self.on_error.handling()) });
            step.reads_of_each.push(reads);
            rules.push(rule);
        };
        let unique = Groups::new(context, &self.unique, &input.schema, "unique");
        if !unique.keys.is_empty() {
            input.frame = with_firsts(&input.frame, unique.keys, IS_FIRST, false);
            add(Rule::Unique, "unique".to_owned(), unique.schema.names().map(str::to_owned).collect());
        }
        for field in context.columns(&input.schema, &self.not_null, "not_null").fields() {
            add(Rule::NotNull(field.clone()), "not_null".to_owned(), vec![field.name.clone()]);
        }
        for (at, range) in self.ranges.iter().enumerate() {
            let field = context.column(&input.schema, &range.column, &format!("ranges[{at}].column"));
            if range.min.is_none() && range.max.is_none() {
                context.refuse(&format!("ranges[{at}]"), "Give the smallest value, the largest, or both.");
            }
            for (limit, name, side) in [(&range.min, "min", Ordering::Less), (&range.max, "max", Ordering::Greater)] {
                let (Some(limit), property) = (limit, format!("ranges[{at}].{name}")) else { continue };
                if field.kind.is_text() && limit.guessed(&property).is_ok_and(|value| !value.kind.is_text()) {
                    let message = format!(
                        "\"{}\" is text, which would be compared letter by letter. Pin its type in its source, or write a condition.",
                        field.name
                    );
                    context.report_types(&property, message);
                }
                add(
                    Rule::Limit(field.clone(), limit.beside(field.kind, &property)?, side),
                    property,
                    vec![field.name.clone()],
                );
            }
        }
        for (at, text) in self.conditions.iter().enumerate() {
            let formula = context.formula(&input.schema, text, &format!("conditions[{at}]"), Formula::condition);
            add(Rule::Holds(Box::new(formula.clone()), text.0.clone()), format!("conditions[{at}]"), formula.columns());
        }
        if rules.is_empty() {
            return Ok(input.frame);
        }
        step.reads = step.reads_of_each.concat();
        step.reads_working.extend((!self.unique.is_empty()).then(|| IS_FIRST.into()));
        Ok(step.apply(context, &input, move |batch| {
            let faults = rules.iter().enumerate().map(|(blame, rule)| Ok(RowFault::all(rule.faults(batch)?, blame)));
            Ok((Vec::new(), faults.collect::<PolarsResult<Vec<_>>>()?.into_iter().flatten().collect()))
        }))
    }
}

impl Step for Assert {
    fn summary(&self) -> String {
        let rules = [
            (!self.unique.is_empty(), "unique"),
            (!self.not_null.is_empty(), "not NULL"),
            (!self.ranges.is_empty(), "range"),
            (!self.conditions.is_empty(), "condition"),
            (!self.totals.is_empty(), "totals"),
            (self.same_row_count || self.min_rows.or(self.max_rows).is_some(), "row count"),
        ];
        listed(rules.into_iter().filter(|rule| rule.0).map(|rule| rule.1))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    /// A sample would have other totals.
    fn needs_all_of(&self, _: &str) -> bool {
        self.is_about_whole()
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == OTHER && !self.reads_other()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (self.summary().is_empty(), "unique", "Add a rule for the rows to keep."),
            (
                self.totals.iter().any(|total| total.other.is_some() == total.equals.is_some()),
                "totals",
                "Give each total either a column of the other input or a value to equal.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        if context.inputs.contains_key(OTHER) && !self.reads_other() {
            context.refuse(OTHER, "No rule reads this input. Add a total that must agree with it, or remove the wire.");
        }
        if self.is_about_whole() {
            self.test_whole(context, &input)?;
        }
        let frame = self.test_rows(context, input.clone())?;
        context.ensure_errors_output(input.schema.clone());
        context.output(MAIN, Stream::new(frame, input.schema));
        Ok(())
    }
}
