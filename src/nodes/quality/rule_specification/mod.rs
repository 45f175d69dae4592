//! Rule Specification: decision tables, each of which adds a column.

mod cell;
mod row_test;

use polars::prelude::{BooleanChunked, ChunkFull};

use crate::expression::{Formula, is_true};
use crate::nodes::prelude::*;
use crate::nodes::support::dictionaries::{WITH_DICTIONARIES, takes_dictionaries};
use crate::values::Computed;
use crate::values::convert::{Rules, convert};
use crate::values::guess::{Class, Evidence, Habits};
use row_test::RowTest;

/// Decides a new column by a table of rules. The first rule whose tests all hold gives the result.
#[derive(Deserialize, JsonSchema)]
struct RuleSpecification {
    /// Each adds a column, which the tables after it can test.
    #[schemars(title = "Decision tables", extend("vendor" = ["Rule Set", "Field Mapping"], "editor" = "decisions"))]
    tables: Vec<DecisionTable>,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Deserialize, JsonSchema)]
struct DecisionTable {
    /// The new column.
    #[schemars(title = "Result column", extend("vendor" = ["Output"]))]
    name: String,
    /// The rules, in order.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Rule Statement"]))]
    rules: Vec<Rule>,
    /// The result where no rule holds.
    #[schemars(extend("vendor" = ["Otherwise"], "own_line" = true, "placeholder" = "NULL"))]
    otherwise: Option<Literal>,
    /// A further column for the name or number of the rule that gave the result.
    #[schemars(extend("advanced" = true, "placeholder" = "None"))]
    rule_column: Option<String>,
    /// The type of the result, in place of the one that its values suggest.
    #[serde(rename = "type")]
    #[schemars(extend("advanced" = true))]
    kind: Option<TypeName>,
    /// Text that differs only in letter case is the same in a test.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    ignore_case: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Rule {
    /// A test for each of some columns: a value, `> 100`, `10..20`, `SW*`, `blank`, or `in [column]` for a dictionary's column.
    /// Commas part alternatives, `not` before them turns the test round, and quotes make a plain value. `-` tests nothing.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Input", "Operator", "Condition"]))]
    when: IndexMap<String, Literal>,
    /// A further condition, as an expression.
    #[schemars(extend("advanced" = true))]
    condition: Option<Expression>,
    /// The result. With neither this nor a formula, it is NULL.
    #[schemars(extend("vendor" = ["Action"], "own_line" = true, "placeholder" = "NULL"))]
    then: Option<Literal>,
    /// The result as an expression.
    #[schemars(extend("advanced" = true))]
    formula: Option<Expression>,
    /// What `rule_column` says for it.
    #[schemars(extend("advanced" = true, "placeholder" = "Its number"))]
    name: Option<String>,
}

inventory::submit!(Declaration {
    name: "rule_specification",
    title: "Rule Specification",
    group: Group::Quality,
    icon: "LIST_CHECKS",
    aliases: &["Rule Specification"],
    search_words: "decision table rules if then classify band tier business logic case",
    inputs: WITH_DICTIONARIES,
    settings: Settings::of::<RuleSpecification>(),
    not_needed: &[],
    examples: &[Example {
        about: "The first rule that holds wins, and NULL meets no comparison.",
        given: &["spent,region\n1200,EU\n1200,US\n300,UK\n,EU"],
        settings: "\n[[nodes.example.tables]]\nname = \"tier\"\notherwise = \"basic\"\nrule_column = \"rule\"\nrules = [\n    \
                   { when = { spent = \">= 1000\", region = \"EU, UK\" }, then = \"gold\" },\n    \
                   { when = { spent = \"100..5000\" }, then = \"silver\" },\n]",
        gives: &[(MAIN, "spent,region,tier,rule\n1200,EU,gold,1\n1200,US,silver,2\n300,UK,silver,2\n,EU,basic,")],
    }],
});

enum Outcome {
    Fixed(Values),
    Computed(Box<Formula>),
}

struct Compiled {
    /// Each rule's tests, result and name. The last is for the rows that met no other.
    rules: Vec<(Vec<RowTest>, Outcome, Values)>,
    result: Field,
    rule_column: Option<Field>,
}

impl Compiled {
    fn columns(&self) -> Vec<String> {
        let of_outcome =
            |outcome: &Outcome| if let Outcome::Computed(formula) = outcome { formula.columns() } else { Vec::new() };
        self.rules
            .iter()
            .flat_map(|(tests, outcome, _)| tests.iter().flat_map(RowTest::columns).chain(of_outcome(outcome)))
            .collect()
    }

    /// The results, and the names of the rules. A row can fail only in what was computed for it.
    fn decide(&self, batch: &DataFrame) -> PolarsResult<(Computed, Values)> {
        let (rows, kind) = (batch.height(), self.result.kind);
        let (mut results, mut names) = (Values::nulls(kind, rows), Values::nulls(Type::TEXT, rows));
        let (mut open, mut faults) = (BooleanChunked::full(PlSmallStr::EMPTY, true, rows), Vec::new());
        let mut among = |computed: Computed, asked: &BooleanChunked| {
            faults.extend(computed.faults.into_iter().filter(|(row, _)| asked.get(*row) == Some(true)));
            computed.values
        };
        for (tests, outcome, name) in &self.rules {
            let mut takes = open.clone();
            for test in tests {
                takes = &takes & &is_true(among(test.evaluate(batch)?, &takes).booleans()?)?;
            }
            if takes.any() {
                let own = match outcome {
                    Outcome::Fixed(value) => value.repeated(rows),
                    Outcome::Computed(formula) => {
                        among(formula.evaluate(batch)?.then(|values| convert(values, kind, Rules::LOSSLESS))?, &takes)
                    }
                };
                (results, names) = (own.or_else(&takes, &results)?, name.repeated(rows).or_else(&takes, &names)?);
                open = &open & &!&takes;
            }
        }
        Ok((Computed { values: results, faults }.settled()?, names))
    }
}

impl DecisionTable {
    /// The type that holds all results. The plain values are guessed together, as a column of them would be.
    fn result_type(&self, context: &mut Context, formulas: &[Option<Formula>], property: &str) -> Type {
        let mut evidence = Evidence::default();
        self.rules
            .iter()
            .filter_map(|rule| rule.then.as_ref())
            .chain(&self.otherwise)
            .for_each(|value| evidence.observe(value, Class::Bare));
        let guess = evidence.verdict(Habits::default());
        let has_marker = self
            .rules
            .iter()
            .filter_map(|rule| rule.then.as_ref())
            .chain(&self.otherwise)
            .any(|value| value.read(guess.kind, property).is_err());
        let guessed = if guess.is_respelt || has_marker { Type::TEXT } else { guess.kind };
        let mut computed = formulas.iter().flatten().map(Formula::kind);
        let common =
            computed.clone().try_fold(guessed, Type::common).or_else(|| computed.try_fold(Type::TEXT, Type::common));
        self.kind.as_ref().map(TypeName::kind).or(common).unwrap_or_else(|| {
            context.report_types(
                &format!("{property}.type"),
                "The results have types that do not go together. Choose the type that all should become.".to_owned(),
            );
            Type::TEXT
        })
    }

    fn compile(&self, context: &mut Context, schema: &mut Schema, property: &str) -> Result<Compiled, Diagnostic> {
        let of_rule = |at: usize, part: &str| format!("{property}.rules[{at}].{part}");
        let formula = |(at, rule): (usize, &Rule)| {
            Some(context.formula(schema, rule.formula.as_ref()?, &of_rule(at, "formula"), Ok))
        };
        let formulas: Vec<Option<Formula>> = self.rules.iter().enumerate().map(formula).collect();
        let (kind, mut rules) = (self.result_type(context, &formulas, property), Vec::new());
        let fixed = |value: Option<&Literal>, property: &str| {
            value.map_or(Ok(Values::nulls(kind, 1)), |value| value.read(kind, property)).map(Outcome::Fixed)
        };
        for (at, (rule, formula)) in self.rules.iter().zip(formulas).enumerate() {
            let mut tests = Vec::new();
            for (name, text) in &rule.when {
                tests.extend(RowTest::of_cell(
                    context,
                    schema,
                    (name, text),
                    self.ignore_case,
                    &of_rule(at, &format!("when.{name}")),
                )?);
            }
            tests.extend(rule.condition.as_ref().map(|text| {
                RowTest::Condition(context.formula(schema, text, &of_rule(at, "condition"), Formula::condition).into())
            }));
            if rule.then.is_some() && formula.is_some() {
                context.refuse(&of_rule(at, "formula"), "A rule has a plain result or a formula, not both.");
            }
            if rules.last().is_some_and(|(earlier, ..): &(Vec<_>, _, _)| earlier.is_empty()) && !tests.is_empty() {
                context.report(
                    Diagnostic::warning(format!(
                        "No row reaches rule {}, because the one before it tests nothing.",
                        at + 1
                    ))
                    .at(of_rule(at, "when")),
                );
            }
            let outcome = formula.map_or_else(
                || fixed(rule.then.as_ref(), &of_rule(at, "then")),
                |formula| Ok(Outcome::Computed(formula.into())),
            )?;
            let name = rule.name.clone().unwrap_or_else(|| (at + 1).to_string());
            rules.push((tests, outcome, Values::from_cells(Type::TEXT, [Some(name)].into_iter())?));
        }
        rules.push((
            Vec::new(),
            fixed(self.otherwise.as_ref(), &format!("{property}.otherwise"))?,
            Values::nulls(Type::TEXT, 1),
        ));
        let mut add = |name: &String, kind| Field::new(schema.add(name, kind), kind);
        Ok(Compiled {
            rules,
            result: add(&self.name, kind),
            rule_column: self.rule_column.as_ref().map(|name| add(name, Type::TEXT)),
        })
    }
}

impl Step for RuleSpecification {
    takes_dictionaries!();

    fn summary(&self) -> String {
        listed(self.tables.iter().map(|table| &*table.name))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (mut schema, mut step, mut tables) = (input.schema.clone(), RowStep::default(), Vec::new());
        for (at, table) in self.tables.iter().enumerate() {
            let table = table.compile(context, &mut schema, &format!("tables[{at}]"))?;
            let basis = |name: String| match input.schema.get(&name) {
                Some(_) => Basis::Column(input.frame.clone(), physical_name(&name)),
                None => Basis::Output(name),
            };
            let bases = table.columns().into_iter().map(basis).chain([Basis::Setting(format!("tables[{at}]"))]);
            let names = [&table.result].into_iter().chain(&table.rule_column).map(|field| physical_name(&field.name));
            step.making = step.making.computing(names, bases.collect());
            step.gives.extend(
                [&table.result]
                    .into_iter()
                    .chain(&table.rule_column)
                    .map(|field| (physical_name(&field.name), field.kind)),
            );
            step.blames.push(Blame::column(
                &table.result.name,
                &format!("tables[{at}]"),
                Some(self.on_error.handling()),
            ));
            step.reads.extend(table.columns());
            tables.push(table);
        }
        let frame = step.apply(context, &input, move |batch| {
            let (mut batch, mut columns, mut faults) = (batch.clone(), Vec::new(), Vec::new());
            for (at, table) in tables.iter().enumerate() {
                let (results, names) = table.decide(&batch)?;
                faults.extend(RowFault::all(results.faults, at));
                for (field, values) in
                    [&table.result].into_iter().chain(&table.rule_column).zip([results.values, names])
                {
                    batch.with_column(values.clone().into_column(physical_name(&field.name)))?;
                    columns.push(values);
                }
            }
            Ok((columns, faults))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
