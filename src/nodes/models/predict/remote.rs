//! Predictions by an endpoint.

use super::Predict;
use crate::flow::Done;
use crate::formats::json::push_value;
use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::nodes::support::modelling::{Asker, member};
use crate::nodes::support::multiplying::added;
use crate::values::compute;
use crate::values::convert::{Rules, from_text};
use crate::values::format::{Cells, quoted};
use crate::values::nested::json_text;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Exchange {
    /// Where the list of rows stands in a request, such as `instances` or `input.rows`. With `.` it is the whole body.
    #[serde(default = "instances")]
    #[schemars(title = "Rows are sent in", extend("when" = ["source", "endpoint"]))]
    rows_at: String,
    /// Sends each row as a list of values, not as an object with the columns' names.
    #[serde(default)]
    #[schemars(title = "Send rows as lists", extend("when" = ["source", "endpoint"]))]
    as_lists: bool,
    /// Where the list of answers stands in the response. With `.` it is the whole body.
    #[serde(default = "predictions")]
    #[schemars(title = "Answers come in", extend("when" = ["source", "endpoint"]))]
    answers_at: String,
    /// The columns to make of each answer. With none, the whole answer goes to one column, as text.
    #[serde(default)]
    #[schemars(title = "Columns of the answer", extend("when" = ["source", "endpoint"], "vendor" = ["Response Fields"]))]
    results: Vec<Answered>,
}

#[derive(Clone, Deserialize, JsonSchema)]
struct Answered {
    /// The name of the new column.
    name: String,
    /// Where its value is in an answer, such as `label` or `scores.0`. With none, it is the whole answer.
    #[schemars(extend("placeholder" = "The whole answer"))]
    field: Option<String>,
    /// Its type. With none, it is text.
    #[serde(rename = "type")]
    #[schemars(extend("placeholder" = "text"))]
    kind: Option<TypeName>,
}

default_texts!(instances: String = "instances", predictions: String = "predictions");

impl Exchange {
    pub fn sends_names(&self) -> bool {
        !self.as_lists
    }

    fn body(&self, rows: &[(usize, String)]) -> String {
        let list = format!("[{}]", rows.iter().map(|(_, row)| &**row).collect::<Vec<_>>().join(","));
        let names = self.rows_at.rsplit('.').filter(|name| !name.is_empty());
        names.fold(list, |inner, name| format!("{{{}:{inner}}}", json_text(name)))
    }
}

impl Answered {
    fn kind(&self) -> Type {
        self.kind.as_ref().map_or(Type::TEXT, TypeName::kind)
    }

    /// A number keeps all its digits.
    fn text_in(&self, answer: &str) -> Result<Option<String>, Fault> {
        let field = self.field.as_deref().unwrap_or_default();
        let lack =
            || Fault::new(code::REJECTED, format!("the answer has no {}. It is {}", quoted(field), quoted(answer)));
        let json = Some(member(answer, field).ok_or_else(lack)?).filter(|json| *json != "null");
        Ok(json.map(|json| {
            serde_json::from_str(json).ok().filter(|_| !self.kind().is_nested()).unwrap_or(json.to_owned())
        }))
    }
}

struct Caller {
    asker: Asker,
    exchange: Exchange,
    /// Each with the JSON that stands in for NULL.
    features: Vec<(Field, Option<String>)>,
    gaps: Counter,
}

impl Caller {
    fn row(&self, columns: &[Cells], row: usize) -> Option<String> {
        let mut json = String::new();
        for ((field, fill), cells) in self.features.iter().zip(columns) {
            json += if json.is_empty() { "" } else { "," };
            json.extend((!self.exchange.as_lists).then(|| json_text(&field.name) + ":"));
            match cells.scalar(row).is_null() {
                true => json += fill.as_ref()?,
                false => push_value(cells, row, &mut json),
            }
        }
        Some(if self.exchange.as_lists { format!("[{json}]") } else { format!("{{{json}}}") })
    }

    fn run(&self, batch: &DataFrame) -> Done<(Vec<Values>, Vec<RowFault>)> {
        let columns = self.features.iter().map(|(field, _)| Cells::new(&Values::of(batch, field)?));
        let columns = columns.collect::<PolarsResult<Vec<_>>>()?;
        let sent: Vec<_> = (0..batch.height()).filter_map(|row| Some((row, self.row(&columns, row)?))).collect();
        self.gaps.add(batch.height() - sent.len());
        let got =
            self.asker.ask(sent.len(), |rows| self.exchange.body(&sent[rows]), (&self.exchange.answers_at, None))?;
        let (mut answers, mut faults, mut new) = (vec![None; batch.height()], Vec::new(), Vec::new());
        for ((row, _), answer) in sent.iter().zip(got) {
            answers[*row] = answer.map_err(|fault| faults.push((*row, fault))).ok();
        }
        for result in &self.exchange.results {
            let found = answers.iter().map(|answer| result.text_in(answer.as_ref()?).transpose());
            let typed = compute(Type::TEXT, found, |text| Ok(text?))?
                .then(|texts| from_text(texts.texts()?.iter(), result.kind(), Rules::LOSSLESS))?;
            faults.extend(typed.faults.into_iter().map(|(row, fault)| (row, self.asker.without_secret(fault))));
            new.push(typed.values);
        }
        Ok((new, RowFault::all(faults, 0).collect()))
    }
}

pub fn lower(settings: &Predict, context: &mut Context) -> Done<()> {
    let (input, mut exchange) = (context.input("input"), settings.exchange.clone());
    let (fields, mut features) = (settings.features(context, &input.schema), Vec::new());
    for field in &fields {
        let mut json = String::new();
        if let Some(fill) = &settings.fill {
            push_value(&Cells::new(&fill.beside(field.kind, "fill")?)?, 0, &mut json);
        } else if settings.pass_nulls {
            json += "null";
        }
        features.push((field.clone(), Some(json).filter(|json| !json.is_empty())));
    }
    if exchange.results.is_empty() {
        exchange.results.push(Answered { name: settings.name.clone(), field: None, kind: None });
    }
    let mut schema = input.schema.clone();
    let gives = added(&mut schema, exchange.results.iter().map(|result| (&*result.name, result.kind())));
    let asker = settings.endpoint.asker(context, settings.on_error.on_error == Disposition::Fail)?;
    let caller = Caller { asker, exchange, features, gaps: settings.gaps(context) };
    let step = RowStep { pace: Pace::InOrder, ..settings.step(&fields, gives) };
    let frame = step.apply_or_fail(context, &input, move |batch| caller.run(batch));
    context.output(MAIN, Stream::new(frame, schema));
    Ok(())
}
