//! The operators that prepare features.

use tract_onnx::tract_hir::internal::*;

use super::{Attributes, Kernel, cells, picked, singles, table, tensor};
use crate::values::format::quoted;

/// A list has a value for each feature, or one for all.
fn for_feature(list: &[f64], at: usize, absent: f64) -> f64 {
    list.get(at % list.len().max(1)).copied().unwrap_or(absent)
}

/// Changes each number by itself. `change` is also given its place among all. With no type, that stays.
fn each_number(datum: Option<DatumType>, change: impl Fn(usize, f64) -> f64 + Send + Sync + 'static) -> Kernel {
    Box::new(move |inputs, _| {
        let changed = cells::<f64>(inputs[0])?.into_iter().enumerate().map(|(at, value)| change(at, value));
        let datum = datum.unwrap_or(inputs[0].datum_type());
        let datum = if datum == DatumType::TDim { DatumType::I64 } else { datum };
        Ok(vec![tensor(inputs[0].shape(), changed)?.cast_to_dt(datum)?.into_owned()])
    })
}

pub fn scaler(attributes: &Attributes) -> TractResult<Kernel> {
    let (offset, scale) = (attributes.numbers("offset")?, attributes.numbers("scale")?);
    let change = move |at, value| (value - for_feature(&offset, at, 0.0)) * for_feature(&scale, at, 1.0);
    Ok(each_number(Some(DatumType::F32), change))
}

pub fn binarizer(attributes: &Attributes) -> TractResult<Kernel> {
    let threshold = attributes.get("threshold").map_or(0.0, |own| f64::from(own.f));
    Ok(each_number(None, move |_, value| f64::from(value > threshold)))
}

pub fn imputer(attributes: &Attributes) -> TractResult<Kernel> {
    let fills = attributes.needed(&["imputed_value_floats", "imputed_value_int64s"])?;
    let gap = match fills.datum_type().is_float() {
        true => attributes.get("replaced_value_float").map_or(0.0, |own| f64::from(own.f)),
        false => attributes.get("replaced_value_int64").map_or(0.0, |own| own.i as f64),
    };
    let (fills, is_gap) = (cells::<f64>(&fills)?, move |value: f64| value == gap || value.is_nan() && gap.is_nan());
    Ok(each_number(None, move |at, value| if is_gap(value) { for_feature(&fills, at, value) } else { value }))
}

pub fn normalizer(attributes: &Attributes) -> TractResult<Kernel> {
    let norm: fn(&[f64]) -> f64 = match attributes.text("norm").as_deref().unwrap_or("MAX") {
        "MAX" => |row| row.iter().fold(0.0, |most, value| value.abs().max(most)),
        "L1" => |row| row.iter().map(|value| value.abs()).sum(),
        "L2" => |row| row.iter().map(|value| value * value).sum::<f64>().sqrt(),
        other => bail!("its Normalizer has the unknown norm {other}"),
    };
    Ok(Box::new(move |inputs, _| {
        let (values, width) = table(inputs[0])?;
        let scaled = values.chunks(width).flat_map(|row| {
            let norm = Some(norm(row)).filter(|norm| *norm != 0.0).unwrap_or(1.0);
            row.iter().map(move |value| value / norm)
        });
        Ok(vec![singles(inputs[0].shape(), scaled)?])
    }))
}

/// Finds values in a list of texts or numbers.
struct Index(HashMap<String, usize>);

impl Index {
    fn keys(values: &Tensor) -> TractResult<Vec<String>> {
        Ok(match values.datum_type() {
            DatumType::String => cells(values)?,
            datum if datum.is_float() => cells::<f32>(values)?.iter().map(|value| (value + 0.0).to_string()).collect(),
            _ => cells::<i64>(values)?.iter().map(i64::to_string).collect(),
        })
    }

    fn new(list: &Tensor) -> TractResult<Self> {
        Ok(Self(Self::keys(list)?.into_iter().zip(0..).collect()))
    }
}

pub fn one_hot_encoder(attributes: &Attributes) -> TractResult<Kernel> {
    let categories = attributes.needed(&["cats_strings", "cats_int64s"])?;
    let (index, count) = (Index::new(&categories)?, categories.len());
    let takes_any = attributes.get("zeros").is_none_or(|own| own.i != 0);
    Ok(Box::new(move |inputs, is_trial| {
        let mut flags = vec![0f32; inputs[0].len() * count];
        for (at, key) in Index::keys(inputs[0])?.iter().enumerate() {
            match index.0.get(key) {
                Some(place) => flags[at * count + place] = 1.0,
                None => ensure!(takes_any || is_trial, "the model was not trained on the category {}", quoted(key)),
            }
        }
        Ok(vec![tensor(&[inputs[0].shape(), &[count]].concat(), flags)?])
    }))
}

pub fn label_encoder(attributes: &Attributes) -> TractResult<Kernel> {
    let keys = attributes.needed(&["keys_strings", "keys_int64s", "keys_floats", "keys_tensor"])?;
    let values = attributes.needed(&["values_strings", "values_int64s", "values_floats", "values_tensor"])?;
    ensure!(keys.len() == values.len(), "its LabelEncoder does not have a value for each key");
    let other = match values.datum_type() {
        _ if let Some(given) = attributes.list(&["default_tensor"])? => given,
        DatumType::String => tensor(&[1], [attributes.text("default_string").unwrap_or("_Unused".to_owned())])?,
        datum if datum.is_float() => tensor1(&[attributes.get("default_float").map_or(-0.0, |own| own.f)]),
        _ => tensor1(&[attributes.get("default_int64").map_or(-1, |own| own.i)]),
    };
    let (index, last, other) = (Index::new(&keys)?, keys.len(), other.cast_to_dt(values.datum_type())?.into_owned());
    let values = Tensor::stack_tensors(0, &[values, other])?;
    Ok(Box::new(move |inputs, _| {
        let places = Index::keys(inputs[0])?.into_iter().map(|key| index.0.get(&key).copied().unwrap_or(last));
        Ok(vec![picked(&values, inputs[0].shape(), places)?])
    }))
}

/// Takes some places of the last axis.
pub fn extractor(_: &Attributes) -> TractResult<Kernel> {
    Ok(Box::new(|inputs, _| {
        let [values, wanted] = inputs else { bail!("its ArrayFeatureExtractor does not have two inputs") };
        let (wanted, (width, outer)) = (cells::<i64>(wanted)?, values.shape().split_last().unwrap_or((&1, &[])));
        ensure!(wanted.iter().all(|at| (0..*width as i64).contains(at)), "it asks for a feature that is not there");
        let places =
            (0..outer.iter().product()).flat_map(|row: usize| wanted.iter().map(move |at| row * width + *at as usize));
        Ok(vec![picked(values, &[if outer.is_empty() { &[1] } else { outer }, &[wanted.len()]].concat(), places)?])
    }))
}

/// Puts tables side by side.
pub fn vectorizer(attributes: &Attributes) -> TractResult<Kernel> {
    let widths = attributes.wholes("inputdimensions").to_vec();
    Ok(Box::new(move |inputs, _| {
        let tables = inputs.iter().map(|input| table(input)).collect::<TractResult<Vec<_>>>()?;
        let rows = tables[0].0.len() / tables[0].1;
        let fits = tables.iter().map(|(_, width)| *width as i64).eq(widths.iter().copied())
            && tables.iter().all(|(values, width)| values.len() == rows * width);
        ensure!(fits, "its FeatureVectorizer is given other sizes than it declares");
        let row = |at: usize| tables.iter().flat_map(move |(values, width)| &values[at * width..][..*width]).copied();
        Ok(vec![singles(&[rows, tables.iter().map(|(_, width)| width).sum()], (0..rows).flat_map(row))?])
    }))
}
