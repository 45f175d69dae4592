use polars::prelude::{Expr, JoinType, PlSmallStr, UniqueKeepStrategy, len, lit};

use crate::nodes::prelude::*;
use crate::nodes::support::matching::{self, KeyPair, Keys};
use crate::values::{Fault, code};

/// Adds columns to each row from the reference row that has the same key.
#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The columns that must be equal.
    #[schemars(title = "Match on", extend("vendor" = ["Lookup Condition"]))]
    on: Vec<KeyPair>,
    /// The reference's columns to add. If this is not set, all but its keys are added.
    #[schemars(title = "Add columns", extend("of" = "second", "vendor" = ["CopyFromReferenceColumn", "Return Fields"]))]
    columns: Option<Vec<Added>>,
    /// What happens to a row that has no match.
    #[serde(default)]
    #[schemars(title = "If nothing matches", extend("vendor" = ["NoMatchBehavior"]))]
    no_match: NoMatch,
    /// What happens when several reference rows match.
    #[serde(default)]
    #[schemars(title = "If several match", extend("vendor" = ["Multiple Matches"]))]
    multiple_matches: Several,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("advanced" = true))]
    nulls_equal: bool,
    /// What happens to a row that fails. If it is ignored, the added columns are NULL.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"]))]
    on_error: Disposition,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Added {
    /// The column of the reference.
    column: ColumnName,
    /// Its name in the result. A name that is taken gets `_2`.
    #[schemars(title = "As")]
    name: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum NoMatch {
    /// The row stays, with NULL in the added columns.
    #[default]
    #[schemars(title = "Keep the row")]
    Keep,
    /// The row leaves by `no_match`.
    #[schemars(title = "Send to no_match")]
    Redirect,
    /// It is a row error.
    #[schemars(title = "The row fails")]
    Error,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Several {
    /// It is a row error, unless the matches agree in all added columns.
    #[default]
    #[schemars(title = "Fail if they differ")]
    Error,
    /// The first one counts.
    #[schemars(title = "Take the first")]
    First,
    /// The last one counts.
    #[schemars(title = "Take the last")]
    Last,
    /// The row is repeated for each.
    #[schemars(title = "One row for each")]
    All,
}

const NO_MATCH: &str = "no_match";
/// How many different reference rows a key has; NULL after the join for a row with no match.
const MATCHES: &str = "#matches";

inventory::submit!(Declaration {
    name: "lookup",
    title: "Lookup",
    group: Group::Combine,
    icon: "LIST_MAGNIFYING_GLASS",
    aliases: &["Lookup"],
    search_words: "vlookup xlookup enrich reference find match",
    inputs: &[Input::new("input", "The rows to add columns to."), Input::new("reference", "The table to look in.")],
    settings: Settings::of::<Lookup>(),
    not_needed: &[
        (
            &["SqlCommand", "ReferenceMetaDataXML", "DefaultCodePage"],
            "The reference is a wire, which brings its own columns."
        ),
        (&["MaxMemoryUsage", "MaxMemoryUsage64"], "The reference takes the memory that it needs."),
    ],
    examples: &[Example {
        about: "Orders of unknown customers are set apart.",
        given: &["order,customer\n1,007\n2,099", "customer,region\n007,South"],
        settings: "on = [\"customer\"]\ncolumns = [\"region\"]\nno_match = \"redirect\"",
        gives: &[(MAIN, "order,customer,region\n1,007,South"), (NO_MATCH, "order,customer\n2,099")],
    }],
});

impl Lookup {
    /// Each added column of the reference, and the name that it should get.
    fn added(&self, context: &mut Context, reference: &Schema) -> Vec<(Field, String)> {
        let Some(columns) = &self.columns else {
            let others = reference.fields().filter(|field| self.on.iter().all(|pair| *pair.right != *field.name));
            return others.map(|field| (field.clone(), field.name.clone())).collect();
        };
        let find = |(at, added): (usize, &Added)| {
            let field = context.column(reference, &added.column, &format!("columns[{at}].column"));
            (field, added.name.clone().unwrap_or_else(|| added.column.0.clone()))
        };
        columns.iter().enumerate().map(find).collect()
    }

    /// The reference with one row for each result row that a key should give.
    fn reduced(&self, reference: LazyFrame, keys: &Keys, values: &[PlSmallStr]) -> LazyFrame {
        let picked = |pick: fn(Expr) -> Expr, matches: Expr| {
            let values = values.iter().map(|name| pick(plain_column(name.clone())));
            values.chain([matches.alias(MATCHES)]).collect::<Vec<_>>()
        };
        let by_key = |rows: LazyFrame| rows.group_by(keys.right_columns());
        match self.multiple_matches {
            Several::All => reference.with_column(lit(1).alias(MATCHES)),
            Several::First => by_key(reference).agg(picked(Expr::first, len())),
            Several::Last => by_key(reference).agg(picked(Expr::last, len())),
            Several::Error => by_key(reference.unique(None, UniqueKeepStrategy::Any)).agg(picked(Expr::first, len())),
        }
    }
}

impl Step for Lookup {
    fn summary(&self) -> String {
        let added = listed(self.columns.iter().flatten().map(|added| &*added.column));
        format!("{added} {}", matching::summary(&self.on)).trim().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::only_if(NO_MATCH, self.no_match == NoMatch::Redirect, "no_match = \"redirect\""),
            Output::errors(self.on_error == Disposition::Redirect),
        ]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "reference"
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (mut input, reference) = (context.input("input"), context.input("reference"));
        let keys = Keys::new(context, &self.on, &input, &reference, self.nulls_equal);
        let added = self.added(context, &reference.schema);
        let working: Vec<PlSmallStr> = (0..added.len()).map(|at| format!("#value_{at}").into()).collect();
        let values = added.iter().zip(&working).map(|((field, _), name)| column(&field.name).alias(name.clone()));
        let reference = reference.frame.select(values.chain(keys.right.clone()).collect::<Vec<_>>());
        let numbered_by = (self.multiple_matches == Several::All).then_some("#input_row");
        numbered_by.into_iter().for_each(|name| input.frame = input.frame.clone().with_row_index(name, None));
        let mut frame = keys.join(&input, self.reduced(reference, &keys, &working), JoinType::Left);

        let mut schema = input.schema.clone();
        let handling = Some(Handling { on_error: self.on_error, ..Handling::default() });
        let blames = ["no_match", "multiple_matches"].map(|property| Blame {
            column: None,
            property: property.to_owned(),
            handling,
        });
        let step = RowStep {
            reads: keys.pairs.iter().map(|(key, ..)| key.name.clone()).collect(),
            reads_working: working.iter().cloned().chain([MATCHES.into()]).collect(),
            gives: added
                .iter()
                .map(|(field, name)| (physical_name(&schema.add_like(name, field)), field.kind))
                .collect(),
            blames: blames.into(),
            numbered_by,
            ..RowStep::default()
        };
        let (must_match, must_agree) = (self.no_match == NoMatch::Error, self.multiple_matches == Several::Error);
        frame = step.apply(context, &Stream { frame, schema: input.schema.clone() }, move |batch| {
            let matches = Values::new(&batch.column(MATCHES)?.cast(&Type::INTEGER.polars())?, Type::INTEGER);
            let faults = matches.series.i64()?.iter().enumerate().filter_map(|(row, matches)| match matches {
                None if must_match => {
                    Some(RowFault { row, blame: 0, fault: Fault::new(code::NO_MATCH, "no reference row matches") })
                }
                Some(count @ 2..) if must_agree => {
                    let message =
                        format!("{count} reference rows match and disagree (multiple_matches can choose one)");
                    Some(RowFault { row, blame: 1, fault: Fault::new(code::MATCHES_DISAGREE, message) })
                }
                _ => None,
            });
            let (faults, mut sound) = (faults.collect::<Vec<_>>(), vec![true; batch.height()]);
            faults.iter().for_each(|fault| sound[fault.row] = false);
            let values = working.iter().zip(&added).map(|(name, (field, _))| {
                let values = Values::new(batch.column(name)?, field.kind);
                if faults.is_empty() { Ok(values) } else { values.only_where(&sound) }
            });
            Ok((values.collect::<Result<_, _>>()?, faults))
        });

        let missed = plain_column(MATCHES).is_null();
        if self.no_match == NoMatch::Redirect {
            frame = context.branch(frame, NO_MATCH, missed.clone(), &input.schema).filter(missed.not());
        } else {
            context.unused_output(NO_MATCH, input.schema);
            frame = context.remark_on(frame, missed, |rows| {
                Diagnostic::note(format!("{} had no match, and went on with NULL.", counted(rows, "row")))
                    .at("no_match")
            });
        }
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
