//! The operators of `ai.onnx.ml`, which scikit-learn's models are made of. tract has only a few, and those in part.

mod features;
mod scores;
mod trees;
mod vectors;

use std::fmt;

use tract_onnx::model::{OnnxOpRegister, ParsingContext};
use tract_onnx::pb::{AttributeProto, NodeProto};
use tract_onnx::tract_hir::internal::*;

/// The flag says that the inputs are all zeros, and only the shapes of the results are wanted.
type Kernel = Box<dyn Fn(&[&Tensor], bool) -> TractResult<Vec<Tensor>> + Send + Sync>;
type Builder = fn(&Attributes) -> TractResult<Kernel>;

const BUILDERS: [(&str, Builder); 14] = [
    ("ArrayFeatureExtractor", features::extractor),
    ("Binarizer", features::binarizer),
    ("FeatureVectorizer", features::vectorizer),
    ("Imputer", features::imputer),
    ("LabelEncoder", features::label_encoder),
    ("LinearClassifier", scores::linear_classifier),
    ("LinearRegressor", scores::linear_regressor),
    ("Normalizer", features::normalizer),
    ("OneHotEncoder", features::one_hot_encoder),
    ("SVMClassifier", vectors::classifier),
    ("SVMRegressor", vectors::regressor),
    ("Scaler", features::scaler),
    ("TreeEnsembleClassifier", trees::classifier),
    ("TreeEnsembleRegressor", trees::regressor),
];

pub fn register(register: &mut OnnxOpRegister) {
    BUILDERS.iter().for_each(|(name, _)| register.insert(name, build));
}

fn build(context: &ParsingContext, node: &NodeProto) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
    let (name, builder) = BUILDERS.iter().find(|(name, _)| *name == node.op_type).context("an operator is unknown")?;
    let kernel = builder(&Attributes { node, context })?.into();
    Ok((Box::new(Operator { name, outputs: node.output.len(), kernel }), Vec::new()))
}

/// Those of a classifier, or of the `ZipMap` after one.
pub fn class_names(node: &NodeProto) -> Option<Vec<String>> {
    let labels = node.attribute.iter().find(|own| own.name.starts_with("classlabels_"))?;
    Some(texts_in(labels).chain(labels.ints.iter().map(i64::to_string)).collect())
}

/// Whether a classifier's scores are distances from a border, and not chances.
pub fn gives_margins(nodes: &[NodeProto]) -> bool {
    let makes_chances = |node: &NodeProto| {
        matches!(&*node.op_type, "Softmax" | "Sigmoid" | "Exp")
            || node.attribute.iter().any(|own| own.name == "prob_a" || own.name == "post_transform" && own.s != b"NONE")
    };
    let last = nodes.iter().rposition(|node| node.op_type.ends_with("Classifier"));
    last.is_some_and(|at| !nodes[at].op_type.starts_with("Tree") && !nodes[at..].iter().any(makes_chances))
}

fn texts_in(attribute: &AttributeProto) -> impl Iterator<Item = String> {
    attribute.strings.iter().map(|text| String::from_utf8_lossy(text).into_owned())
}

pub fn cells<T: Datum>(tensor: &Tensor) -> TractResult<Vec<T>> {
    // tract holds a cast to a whole number as a size, which only becomes one again.
    let whole = (tensor.datum_type() == DatumType::TDim).then(|| tensor.cast_to::<i64>()).transpose()?;
    Ok(whole.as_deref().unwrap_or(tensor).cast_to::<T>()?.try_as_plain_ram()?.as_slice::<T>()?.to_vec())
}

pub fn tensor<T: Datum>(shape: &[usize], cells: impl IntoIterator<Item = T>) -> TractResult<Tensor> {
    Ok(tract_ndarray::ArrayD::from_shape_vec(shape, cells.into_iter().collect())?.into())
}

fn singles(shape: &[usize], cells: impl IntoIterator<Item = f64>) -> TractResult<Tensor> {
    tensor(shape, cells.into_iter().map(|cell| cell as f32))
}

/// The numbers of a table, and how many each row has.
fn table(input: &Tensor) -> TractResult<(Vec<f64>, usize)> {
    let width = input.shape().iter().skip(1).product::<usize>();
    ensure!(width > 0, "an operator is given no features");
    Ok((cells(input)?, width))
}

struct Attributes<'a> {
    node: &'a NodeProto,
    context: &'a ParsingContext<'a>,
}

/// A list that is not there is empty.
impl Attributes<'_> {
    fn get(&self, name: &str) -> Option<&AttributeProto> {
        self.node.attribute.iter().find(|own| own.name == name)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|own| String::from_utf8_lossy(&own.s).into_owned())
    }

    fn wholes(&self, name: &str) -> &[i64] {
        self.get(name).map_or(&[], |own| &own.ints)
    }

    fn numbers(&self, name: &str) -> TractResult<Vec<f64>> {
        Ok(self.list(&[name, &format!("{name}_as_tensor")])?.as_ref().map(cells).transpose()?.unwrap_or_default())
    }

    /// The first of these that has any values, in their own type.
    fn list(&self, names: &[&str]) -> TractResult<Option<Tensor>> {
        for own in names.iter().filter_map(|name| self.get(name)) {
            return Ok(Some(match &own.t {
                Some(tensor) => self.context.load_tensor(tensor)?,
                None if !own.strings.is_empty() => tensor(&[own.strings.len()], texts_in(own))?,
                None if !own.ints.is_empty() => tensor1(&own.ints),
                None if !own.floats.is_empty() => tensor1(&own.floats),
                None => continue,
            }));
        }
        Ok(None)
    }

    fn needed(&self, names: &[&str]) -> TractResult<Tensor> {
        self.list(names)?.with_context(|| format!("its {} has no {}", self.node.op_type, names[0]))
    }
}

/// The values at these places of another tensor, in its type.
fn picked(values: &Tensor, shape: &[usize], places: impl Iterator<Item = usize>) -> TractResult<Tensor> {
    fn of<T: Datum>(values: &Tensor, shape: &[usize], places: impl Iterator<Item = usize>) -> TractResult<Tensor> {
        let all = cells::<T>(values)?;
        let each = places.map(|place| all.get(place).cloned().context("an operator looks past the end of a list"));
        tensor(shape, each.collect::<TractResult<Vec<T>>>()?)
    }
    match values.datum_type() {
        DatumType::String => of::<String>(values, shape, places),
        datum if datum.is_float() => Ok(of::<f64>(values, shape, places)?.cast_to_dt(datum)?.into_owned()),
        datum => Ok(of::<i64>(values, shape, places)?.cast_to_dt(datum)?.into_owned()),
    }
}

/// A kernel as tract wants it. Every shape must be known, since those of the results are found by a trial.
#[derive(Clone)]
struct Operator {
    name: &'static str,
    outputs: usize,
    kernel: Arc<Kernel>,
}

impl Operator {
    fn run(&self, inputs: &[&Tensor], is_trial: bool) -> TractResult<impl Iterator<Item = Tensor> + use<>> {
        ensure!(!inputs.is_empty(), "its {} has no input", self.name);
        Ok((self.kernel)(inputs, is_trial)?.into_iter().take(self.outputs))
    }

    fn trial(&self, inputs: Vec<(DatumType, TVec<usize>)>) -> TractResult<impl Iterator<Item = Tensor> + use<>> {
        let zeros = inputs.into_iter().map(|(datum, shape)| match datum {
            DatumType::String => tensor(&shape, vec![String::new(); shape.iter().product()]),
            _ => Ok(Tensor::zero::<i64>(&shape)?.cast_to_dt(datum)?.into_owned()),
        });
        self.run(&zeros.collect::<TractResult<Vec<_>>>()?.iter().collect::<Vec<_>>(), true)
    }
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Operator {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.kernel, &other.kernel)
    }
}

impl Eq for Operator {}

impl Op for Operator {
    fn name(&self) -> StaticName {
        self.name.into()
    }

    op_as_typed_op!();
}

impl EvalOp for Operator {
    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let inputs: Vec<&Tensor> = inputs.iter().map(|input| &**input).collect();
        Ok(self.run(&inputs, false)?.map(IntoTValue::into_tvalue).collect())
    }

    op_out_of_plan!();
}

impl TypedOp for Operator {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let known = inputs.iter().map(|fact| Some((fact.datum_type, fact.shape.as_concrete()?.into())));
        let known =
            known.collect::<Option<_>>().with_context(|| format!("its {} has inputs of no set size", self.name))?;
        Ok(self.trial(known)?.map(|result| TypedFact::dt_shape(result.datum_type(), result.shape())).collect())
    }

    as_op!();
}

type Facts = TVec<InferenceFact>;

impl InferenceOp for Operator {
    fn infer_facts(
        &mut self,
        inputs: TVec<&InferenceFact>,
        outputs: TVec<&InferenceFact>,
        observed: TVec<&InferenceFact>,
    ) -> TractResult<(Facts, Facts, Facts)> {
        let known =
            inputs.iter().map(|fact| Some((fact.datum_type.concretize()?, fact.shape.as_concrete_finite().ok()??)));
        let owned = |facts: &[&InferenceFact]| facts.iter().copied().cloned().collect::<Facts>();
        let outputs = match known.collect::<Option<_>>() {
            Some(known) => self.trial(known)?.map(|result| InferenceFact::dt_shape_from_tensor(&result)).collect(),
            None => owned(&outputs),
        };
        Ok((owned(&inputs), outputs, owned(&observed)))
    }

    fn nboutputs(&self) -> TractResult<usize> {
        Ok(self.outputs)
    }

    as_op!();
    to_typed!();
}
