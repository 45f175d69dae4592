//! Predictions by an ONNX file.

use super::Predict;
use crate::flow::{Done, Space};
use crate::models::{Network, Predictor};
use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::nodes::support::modelling::ModelFile;
use crate::nodes::support::multiplying::{NewRows, added};
use crate::values::convert::{self, Rules};
use crate::values::format::{Cells, quoted, some_quoted};
use crate::values::{Miss, Scalar};

struct Feature {
    field: Field,
    /// As the model takes it.
    kind: Type,
    /// What stands in for NULL.
    fill: Scalar<'static>,
}

impl Feature {
    fn value(&self, cells: &Cells, row: usize) -> Result<Scalar<'static>, Fault> {
        let (value, own) = (cells.scalar(row), self.field.kind);
        let blame = |why: &str| format!("{} cannot be given to the model: {why}", quoted(&self.field.name));
        Ok(match value {
            Scalar::Null => self.fill.clone(),
            _ if self.kind.is_text() => cells.text(row).into(),
            Scalar::Flag(flag) => i64::from(flag).into(),
            _ if self.kind == Type::Single && (value.float(own) as f32).is_infinite() => {
                return Err(Fault::new(code::CONVERSION_OVERFLOW, blame("it is too large for 32 bits")));
            }
            _ if self.kind.is_float() => value.float(own).into(),
            _ => convert::scalar(&value, own, Type::INTEGER, Rules::LOSSLESS)
                .map_err(|Miss { fault, .. }| Fault::new(code::CANNOT_CONVERT, blame(&fault.message)))?
                .into_owned(),
        })
    }
}

struct Scorer {
    predictor: std::sync::Arc<Predictor>,
    features: Vec<Feature>,
    gaps: Counter,
    space: Space,
}

impl Scorer {
    fn run(&self, batch: &DataFrame) -> Done<(Vec<Values>, Vec<RowFault>)> {
        let columns = self.features.iter().map(|feature| Cells::new(&Values::of(batch, &feature.field)?));
        let columns = columns.collect::<PolarsResult<Vec<_>>>()?;
        let (mut new, mut faults) = (NewRows::new(self.predictor.gives.iter().map(|(_, kind)| *kind)), Vec::new());
        for start in (0..batch.height()).step_by(self.predictor.block()) {
            self.space.check_stop()?;
            let rows = start..batch.height().min(start + self.predictor.block());
            let read = |row| self.features.iter().zip(&columns).map(|(own, cells)| own.value(cells, row)).collect();
            let given: Vec<Result<Vec<Scalar>, Fault>> = rows.clone().map(read).collect();
            let is_whole = |values: &[Scalar]| !values.iter().any(Scalar::is_null);
            let whole: Vec<&[Scalar]> = given.iter().flatten().map(Vec::as_slice).filter(|own| is_whole(own)).collect();
            let mut results = self.predictor.predict(&whole).into_iter().map(checked);
            for (row, values) in rows.zip(&given) {
                let result = match values {
                    Ok(values) if is_whole(values) => results.next().transpose(),
                    Ok(_) => Ok(None).inspect(|_| self.gaps.add(1)),
                    Err(fault) => Err(fault.clone()),
                };
                new.push(row, result.map_err(|fault| faults.push((row, fault))).ok().flatten().unwrap_or_default());
            }
        }
        Ok((new.finish()?, RowFault::all(faults, 0).collect()))
    }
}

fn checked(result: Result<Vec<Scalar>, String>) -> Result<Vec<Scalar>, Fault> {
    let values = result.map_err(|why| Fault::new(code::FUNCTION_FAILED, why))?;
    match values.iter().any(|value| matches!(value, Scalar::Float(number) if !number.is_finite())) {
        true => Err(Fault::new(code::FUNCTION_FAILED, "the model gave no finite number")),
        false => Ok(values),
    }
}

/// Each input takes the column of its name, in which an export has made `_` of each blank and sign.
fn named_by(network: &Network, schema: &Schema) -> Done<Vec<Field>> {
    let own = network
        .inlets
        .iter()
        .map(|inlet| schema.get_alike(&inlet.name).cloned().filter(|_| inlet.width() == Some(1)).ok_or(inlet));
    own.collect::<Result<_, _>>().map_err(|unmatched| {
        let count = network.inlets.iter().map(|inlet| inlet.width().unwrap_or(1)).fold(0, usize::saturating_add);
        let names = some_quoted(network.inlets.iter().map(|inlet| &inlet.name));
        let (count, unmatched) = (counted(count as u64, "value"), quoted(&unmatched.name));
        let message =
            format!("Fill in \"Features\": the model takes {count} in {names}, and no column fits {unmatched}.");
        Diagnostic::error(message).at("columns")
    })
}

pub fn lower(settings: &Predict, context: &mut Context) -> Done<()> {
    let (input, path) = (context.input("input"), settings.model.as_deref().unwrap_or_default());
    let named = settings.features(context, &input.schema);
    let advice = "Export the model as ONNX, such as with skl2onnx, and save it there.";
    let Some(file) = ModelFile::find(context, path, "model", advice) else {
        let (how, reads): (_, Vec<&str>) = match &named[..] {
            [] => (How::May, input.schema.names().collect()),
            named => (How::Computed, named.iter().map(|field| &*field.name).collect()),
        };
        context.explain_adding([OTHERS], how, &reads);
        return Ok(());
    };
    let network = file.loaded(context, (), Network::read)?;
    let fields = if named.is_empty() { named_by(&network, &input.schema)? } else { named };
    let predictor = file.loaded(context, fields.len(), |_| Predictor::new(&network, fields.len()))?;
    let mut features = Vec::new();
    for (at, (field, kind)) in fields.iter().zip(predictor.takes.iter().copied()).enumerate() {
        if !kind.is_text() && !field.kind.is_number() && !matches!(field.kind, Type::Boolean | Type::Empty) {
            let message =
                format!("The model takes a number as feature {}, but \"{}\" is {}.", at + 1, field.name, field.kind);
            context.report_types("columns", message);
        }
        let fill = match &settings.fill {
            Some(fill) if kind.is_float() => fill.read(Type::Float, "fill")?.first()?,
            Some(fill) => fill.read(if kind.is_text() { kind } else { Type::INTEGER }, "fill")?.first()?,
            None if settings.pass_nulls && kind.is_float() => f64::NAN.into(),
            None if settings.pass_nulls && kind.is_text() => "".into(),
            None => Scalar::Null,
        };
        features.push(Feature { field: field.clone(), kind, fill });
    }
    let name =
        |own: &str| if own.is_empty() || own.starts_with('_') { settings.name.clone() + own } else { own.to_owned() };
    let (mut schema, names): (_, Vec<_>) =
        (input.schema.clone(), predictor.gives.iter().map(|(own, kind)| (name(own), *kind)).collect());
    let gives = added(&mut schema, names.iter().map(|(name, kind)| (&**name, *kind)));
    let scorer = Scorer { predictor, features, gaps: settings.gaps(context), space: context.around.space.clone() };
    let frame = settings.step(&fields, gives).apply_or_fail(context, &input, move |batch| scorer.run(batch));
    context.output(MAIN, Stream::new(frame, schema));
    Ok(())
}
