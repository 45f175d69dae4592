use crate::expression::Formula;
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::joined;
use crate::values::format::Cells;

/// Deals the rows into transactions, and numbers those. A Write Database with `commit_by` commits each, and a file
/// target with `split_by` starts a file for each. Rows that are rolled back leave by `rolled_back`.
#[derive(Deserialize, JsonSchema)]
struct TransactionControl {
    /// The columns to watch. A row in which one differs from the row before does what `then` says. NULL equals NULL.
    #[serde(default)]
    #[schemars(title = "When these change", extend("vendor" = ["If Field Value Changes"]))]
    when_changed: Vec<ColumnName>,
    /// A row for which this is true does what `then` says.
    #[schemars(title = "Or when", extend("vendor" = ["If"], "placeholder" = "Never"))]
    condition: Option<Expression>,
    /// What such a row does.
    #[serde(default = "commit_before")]
    #[schemars(extend("vendor" = ["Then"]))]
    then: Action,
    /// What any other row does.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Else"]))]
    otherwise: Action,
    /// In place of all that, an expression that gives `TC_CONTINUE_TRANSACTION`, `TC_COMMIT_BEFORE`, `TC_COMMIT_AFTER`,
    /// `TC_ROLLBACK_BEFORE` or `TC_ROLLBACK_AFTER`.
    #[schemars(title = "Or an action for each row", extend("vendor" = ["Transaction Control Condition"], "advanced" = true, "placeholder" = "None"))]
    action: Option<Expression>,
    /// The name of the column that numbers the transactions from 1.
    #[serde(default = "transaction")]
    #[schemars(title = "Numbers go to")]
    name: String,
}

/// In the order of their numbers.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// The row joins the open transaction.
    #[default]
    Continue,
    /// The open transaction is kept, and the row opens the next.
    CommitBefore,
    /// The row is the last of its transaction, which is kept.
    CommitAfter,
    /// The open transaction is dropped, and the row opens the next.
    RollbackBefore,
    /// The open transaction is dropped, with the row.
    RollbackAfter,
}

const ACTIONS: [Action; 5] =
    [Action::Continue, Action::CommitBefore, Action::CommitAfter, Action::RollbackBefore, Action::RollbackAfter];
const ROLLED_BACK: &str = "rolled_back";
const NUMBER: &str = "#transaction";

fn commit_before() -> Action {
    Action::CommitBefore
}

default_texts!(transaction: String = "transaction");

inventory::submit!(Declaration {
    name: "transaction_control",
    title: "Transaction Control",
    group: Group::Database,
    icon: "GIT_COMMIT",
    aliases: &["Transaction Control"],
    search_words: "commit rollback batch interval",
    inputs: Input::ONE,
    settings: Settings::of::<TransactionControl>(),
    not_needed: &[],
    examples: &[Example {
        about: "Row 2 ends a transaction, and row 4 drops the one before it.",
        given: &["n\n1\n2\n3\n4\n5"],
        settings: "action = \"DECODE(n, 2, TC_COMMIT_AFTER, 4, TC_ROLLBACK_BEFORE, TC_CONTINUE_TRANSACTION)\"",
        gives: &[(MAIN, "n,transaction\n1,1\n2,1\n4,2\n5,2"), (ROLLED_BACK, "n\n3")],
    }],
});

/// Each row's transaction, or `None` if that is rolled back. The last one is kept.
fn numbers(actions: &[Action]) -> Vec<Option<i64>> {
    let (mut numbers, mut next) = (Vec::with_capacity(actions.len()), 1);
    let ends = actions.iter().enumerate().filter_map(|(row, action)| match action {
        Action::Continue => None,
        Action::CommitBefore | Action::RollbackBefore => Some((row, *action == Action::CommitBefore)),
        Action::CommitAfter | Action::RollbackAfter => Some((row + 1, *action == Action::CommitAfter)),
    });
    for (end, is_kept) in ends.chain([(actions.len(), true)]) {
        let number = (is_kept && end > numbers.len()).then_some(next);
        next += i64::from(number.is_some());
        numbers.resize(end, number);
    }
    numbers
}

impl Step for TransactionControl {
    fn summary(&self) -> String {
        self.action
            .as_ref()
            .or(self.condition.as_ref())
            .map_or_else(|| listed_columns(&self.when_changed), |text| text.0.clone())
    }

    fn outputs(&self) -> Vec<Output> {
        let drops = self.action.is_some() || [self.then, self.otherwise].iter().any(|own| ACTIONS[3..].contains(own));
        vec![Output::new(MAIN), Output::only_if(ROLLED_BACK, drops, "an action that rolls back")]
    }

    fn gap(&self) -> Option<Diagnostic> {
        let has_test = !self.when_changed.is_empty() || self.condition.is_some();
        first_gap([
            (!has_test && self.action.is_none(), "when_changed", "Fill in the columns to watch, or a condition."),
            (has_test && self.action.is_some(), "action", "Give an action, or else columns and a condition."),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, (then, otherwise)) = (context.input("input"), (self.then, self.otherwise));
        let (watched, is_coded) =
            (context.columns(&input.schema, &self.when_changed, "when_changed"), self.action.is_some());
        let (formula, property) = match (&self.action, &self.condition) {
            (Some(text), _) => (context.formula(&input.schema, text, "action", Ok), "action"),
            (_, Some(text)) => (context.formula(&input.schema, text, "condition", Formula::condition), "condition"),
            _ => (Formula::null(), "when_changed"),
        };
        let step = RowStep {
            reads: watched.names().map(str::to_owned).chain(formula.columns()).collect(),
            gives: vec![(NUMBER.into(), Type::INTEGER)],
            blames: vec![Blame::row(property, None)],
            pace: Pace::AtOnce,
            ..RowStep::default()
        };
        let frame = step.apply(context, &input, move |batch| {
            let columns = watched
                .fields()
                .map(|field| Cells::new(&Values::of(batch, field)?))
                .collect::<PolarsResult<Vec<_>>>()?;
            let computed = formula.evaluate(batch)?;
            let (results, mut faults, mut last) = (Cells::new(&computed.values)?, computed.faults, None);
            let action = |row: usize| {
                if is_coded {
                    let code = results.text(row).and_then(|text| ACTIONS.get(text.parse::<usize>().ok()?));
                    faults.extend(code.is_none().then(|| {
                        (row, Fault::new(code::UNKNOWN_CHANGE, format!("{} is no TC_ action", results.describe(row))))
                    }));
                    return code.copied().unwrap_or_default();
                }
                let own = joined(&columns, row);
                if last.replace(own.clone()).is_some_and(|last| last != own) || results.scalar(row).is_true() {
                    then
                } else {
                    otherwise
                }
            };
            let numbers = numbers(&(0..batch.height()).map(action).collect::<Vec<_>>());
            Ok((vec![Values::from_cells(Type::INTEGER, numbers.into_iter())?], RowFault::all(faults, 0).collect()))
        });
        let (kept, mut schema) =
            (context.divert(frame, ROLLED_BACK, plain_column(NUMBER).is_null(), &input.schema), input.schema);
        let name = schema.add(&self.name, Type::INTEGER);
        context.output(MAIN, Stream::new(kept.with([plain_column(NUMBER).alias(physical_name(&name))]), schema));
        Ok(())
    }
}
