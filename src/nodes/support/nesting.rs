//! What the kinds that hold other nodes share.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{Expression, FileToRead, WireName, file_name};
use crate::expression::Gift;
use crate::nodes::{Basis, Context, How, MAIN, Nest, Outcome, Stream};
use crate::values::{Schema, Table, Values};

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Sockets {
    /// For each input node in it, the node that gives it its rows: `{ lines = "cart" }`.
    #[serde(default, rename = "inputs")]
    #[schemars(extend("editor" = "sockets", "of" = "nothing"))]
    _inputs: IndexMap<String, WireName>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Call {
    /// The file with its nodes. The paths in it start from its own folder.
    #[schemars(extend("vendor" = ["Mapplet", "PackageName"]))]
    package: FileToRead,
    #[serde(flatten)]
    _sockets: Sockets,
    /// Values for its parameters, in place of their defaults. Each is an expression, or a plain value with no `@`,
    /// quote or bracket in it.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Parameters", "ParameterAssignment"], "editor" = "arguments", "of" = "nothing"))]
    parameters: IndexMap<String, Expression>,
    /// New names for columns of its inputs, so that they meet those that it works on.
    #[serde(default)]
    #[schemars(title = "Columns that it knows by another name", extend("vendor" = ["Field Mapping"]))]
    rename: IndexMap<String, String>,
}

impl Call {
    pub fn summary(&self) -> String {
        file_name(&self.package)
    }

    pub fn nest(&self) -> Nest<'_> {
        Nest {
            file: Some(&self.package),
            arguments: Some(&self.parameters),
            rename: Some(&self.rename),
            ..Nest::default()
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Repeating {
    #[serde(flatten)]
    _sockets: Sockets,
    /// Commits all that the run has done whenever a pass ends, so that a later failure leaves the finished passes.
    /// Without it, the run changes everything or nothing.
    #[serde(default)]
    #[schemars(title = "Commit after each pass", extend("vendor" = ["TransactionOption"]))]
    commit_each_pass: bool,
}

impl Repeating {
    pub fn nest<'a>(&self) -> Nest<'a> {
        Nest { repeats: true, commits_each_pass: self.commit_each_pass, ..Nest::default() }
    }
}

/// For a gate that has no rows of its own to show.
pub fn show_nothing(context: &mut Context) {
    context.output(MAIN, Stream::empty(Schema::default()));
}

/// Makes a pass for each row, in which the parameters have the values of the columns in the same places.
/// `describe` says what the pass for a row is for.
pub fn pass_for_each(
    context: &mut Context,
    rows: Table,
    parameters: Vec<String>,
    describe: impl Fn(usize) -> String + 'static,
) -> crate::flow::Done<()> {
    let of_column = |name: &String| (name.clone(), How::Copied, vec![Basis::Output(name.clone())]);
    context.tell(|told| told.parameters.extend(parameters.iter().map(of_column)));
    let columns: Vec<Values> = rows.schema.fields().map(|field| rows.values(field)).collect::<Result<_, _>>()?;
    let (count, given) = (rows.height(), Vec::from_iter(parameters.into_iter().zip(columns)));
    let gift = move |(name, column): &(String, Values), row: usize| {
        let value = Values { series: column.series.slice(row as i64, 1), kind: column.kind };
        Gift::Parameter(name.clone(), if value.is_empty() { Values::nulls(column.kind, 1) } else { value })
    };
    // A check learns the types from these, and the expression builder its values.
    for first in given.iter().map(|each| gift(each, 0)) {
        context.lowered.outcomes.push(Outcome::Gift(Box::new(|| Ok(first))));
    }
    context.lowered.passes = Some(Box::new(move |pass, scope| {
        given.iter().filter(|_| pass <= count).for_each(|each| scope.take(gift(each, pass - 1)));
        Ok((pass <= count).then(|| describe(pass - 1)))
    }));
    context.output(MAIN, Stream::of(rows));
    Ok(())
}
