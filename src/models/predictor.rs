//! Rows of features in, and rows of results out.

use tract_onnx::tract_hir::internal::*;

use super::network::{Network, Plan, attempt, kind_of};
use super::operators::{cells, tensor};
use crate::formats::Reason;
use crate::formats::limits::MOST_COLUMNS;
use crate::values::format::{counted, grouped, quoted, some_quoted};
use crate::values::{Scalar, Type};

/// Every run has so many rows, some of them repeats, so no result depends on how the rows fall into batches.
const BLOCK: usize = 128;
const MOST_BLOCK_VALUES: usize = 1 << 24;

pub struct Predictor {
    plan: Plan,
    block: usize,
    /// The type and shape of each input.
    inputs: Vec<(DatumType, Vec<usize>)>,
    /// The type of each feature.
    pub takes: Vec<Type>,
    /// Each value that a row gets. The name of one from the first output starts with nothing, or with `_`.
    pub gives: Vec<(String, Type)>,
}

type Results = Vec<Scalar<'static>>;

fn shapes(network: &Network, features: usize, block: usize) -> Result<Vec<Vec<usize>>, Reason> {
    let known = network.inlets.iter().filter_map(|inlet| inlet.width()).fold(0, usize::saturating_add);
    let open = network.inlets.iter().flat_map(|inlet| &inlet.sizes[1..]).filter(|size| size.is_none()).count();
    let spare = features.saturating_sub(known).max(1);
    let shapes = network.inlets.iter().map(|inlet| {
        std::iter::once(block).chain(inlet.sizes[1..].iter().map(|size| size.unwrap_or(spare))).collect::<Vec<_>>()
    });
    let shapes: Vec<_> = shapes.collect();
    let widths = shapes.iter().map(|shape| shape[1..].iter().copied().fold(1, usize::saturating_mul));
    match widths.fold(0, usize::saturating_add) {
        _ if open > 1 => Err("it leaves more than one size of its inputs open".to_owned()),
        wanted if wanted != features => Err(format!(
            "it takes {} in {}, and columns names {features}",
            counted(wanted as u64, "value"),
            some_quoted(network.inlets.iter().map(|inlet| &inlet.name))
        )),
        _ if block.saturating_mul(features) > MOST_BLOCK_VALUES => {
            Err(format!("it takes more than {} values at once", grouped(MOST_BLOCK_VALUES as u64)))
        }
        _ => Ok(shapes),
    }
}

fn scalars(output: &Tensor) -> TractResult<Results> {
    Ok(match kind_of(output.datum_type()) {
        Type::TEXT => cells::<String>(output)?.into_iter().map(Scalar::from).collect(),
        Type::Boolean => cells::<bool>(output)?.into_iter().map(Scalar::from).collect(),
        Type::INTEGER => cells::<i64>(output)?.into_iter().map(Scalar::from).collect(),
        _ => cells::<f64>(output)?.into_iter().map(Scalar::from).collect(),
    })
}

impl Predictor {
    /// The features fill the model's inputs in their order.
    pub fn new(network: &Network, features: usize) -> Result<Self, Reason> {
        let block = network.inlets.iter().find_map(|inlet| inlet.sizes[0]).unwrap_or(BLOCK);
        let shapes = shapes(network, features, block)?;
        let plan = network.plan(|at, _| shapes[at].iter().map(ToDim::to_dim).collect())?;
        let mut gives = Vec::new();
        for (at, name) in network.outlets.iter().enumerate() {
            let fact = plan.model().output_fact(at).map_err(|error| error.to_string())?;
            let count = fact.shape.as_concrete().map(|shape| shape.iter().product::<usize>());
            let width = count.filter(|count| count % block == 0).map(|count| count / block);
            let width = width
                .filter(|width| (1..=MOST_COLUMNS).contains(width))
                .ok_or_else(|| format!("its output {} does not have the same few values for each row", quoted(name)))?;
            let (kind, stem) = (kind_of(fact.datum_type), if at == 0 { "" } else { name });
            let is_by_class = at > 0 && kind.is_float() && width == network.classes.len();
            gives.extend((0..width).map(|place| match width {
                _ if is_by_class => (format!("{}_{}", network.score, network.classes[place]), kind),
                1 if stem == "probabilities" => (network.score.to_owned(), kind),
                1 => (stem.to_owned(), kind),
                _ => (format!("{stem}_{}", place + 1), kind),
            }));
        }
        let inputs = network.inlets.iter().zip(&shapes);
        let takes = inputs.flat_map(|(inlet, shape)| std::iter::repeat_n(inlet.kind(), shape[1..].iter().product()));
        let (takes, inputs) = (takes.collect(), network.inlets.iter().map(|inlet| inlet.datum).zip(shapes).collect());
        Ok(Self { plan, block, inputs, takes, gives })
    }

    /// The most rows that `predict` takes.
    pub fn block(&self) -> usize {
        self.block
    }

    /// Each row has a value of each type that it `takes`, with a flag as a whole number.
    pub fn predict(&self, rows: &[&[Scalar]]) -> Vec<Result<Results, Reason>> {
        if rows.is_empty() {
            return Vec::new();
        }
        match attempt(|| self.run(rows)) {
            Ok(results) => results.into_iter().map(Ok).collect(),
            Err(why) if rows.len() == 1 => vec![Err(why)],
            // Halving finds the rows that it fails on.
            Err(_) => rows.chunks(rows.len().div_ceil(2)).flat_map(|half| self.predict(half)).collect(),
        }
    }

    fn run(&self, rows: &[&[Scalar]]) -> TractResult<Vec<Results>> {
        let (mut inputs, mut start) = (TVec::new(), 0);
        for (datum, shape) in &self.inputs {
            let end = start + shape[1..].iter().product::<usize>();
            let values = rows.iter().cycle().take(self.block).flat_map(|row| &row[start..end]);
            let input = match kind_of(*datum) {
                Type::TEXT => tensor(shape, values.map(|value| value.text().to_owned()))?,
                kind if kind.is_float() => tensor(shape, values.map(|value| value.float(kind)))?,
                _ => tensor(shape, values.map(|value| value.digits() as i64))?,
            };
            let cast = input.cast_to_dt(*datum)?.into_owned();
            let is_kept = kind_of(*datum) != Type::INTEGER || cells::<i64>(&cast)? == cells::<i64>(&input)?;
            ensure!(is_kept, "a whole number is too large for the model");
            inputs.push(cast.into_tvalue());
            start = end;
        }
        let mut results = vec![Results::new(); rows.len()];
        for output in self.plan.run(inputs)? {
            let values = scalars(&output)?;
            let each = results.iter_mut().zip(values.chunks(values.len() / self.block));
            each.for_each(|(row, values)| row.extend_from_slice(values));
        }
        Ok(results)
    }
}
