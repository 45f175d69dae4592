//! An ONNX file: what it takes and gives, and making it ready to run.

use std::collections::BTreeSet;
use std::path::Path;

use tract_onnx::Onnx;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension;
use tract_onnx::pb::{GraphProto, ModelProto, ValueInfoProto, type_proto};
use tract_onnx::tract_hir::internal::*;

use super::operators;
use crate::flow::guarded;
use crate::formats::{Reason, Source};
use crate::paths::explain;
use crate::values::Type;
use crate::values::format::{one_line, quoted};

/// The format's own limit. Larger models keep their weights in further files.
const MOST_GIGABYTES: u64 = 2;

pub type Plan = Arc<TypedRunnableModel>;

/// One of a model's inputs.
pub struct Inlet {
    pub name: String,
    pub(super) datum: DatumType,
    /// The first counts rows. `None` is a size that the model leaves open.
    pub(super) sizes: Vec<Option<usize>>,
}

impl Inlet {
    fn of(declared: &ValueInfoProto) -> Result<Self, Reason> {
        let odd = || format!("its input {} is no table of numbers or texts", quoted(&declared.name));
        let type_proto::Value::TensorType(tensor) =
            declared.r#type.as_ref().and_then(|own| own.value.as_ref()).ok_or_else(odd)?;
        let datum = DataType::try_from(tensor.elem_type).ok().and_then(|own| DatumType::try_from(own).ok());
        let sizes = tensor.shape.iter().flat_map(|shape| &shape.dim).map(|size| match size.value {
            Some(dimension::Value::DimValue(size)) => usize::try_from(size).ok().filter(|size| *size > 0),
            _ => None,
        });
        let sizes = Some(sizes.collect::<Vec<_>>()).filter(|sizes| !sizes.is_empty()).unwrap_or(vec![None, None]);
        Ok(Self { name: declared.name.clone(), datum: datum.ok_or_else(odd)?, sizes })
    }

    pub fn kind(&self) -> Type {
        kind_of(self.datum)
    }

    /// How many values of each row it takes.
    pub fn width(&self) -> Option<usize> {
        self.sizes[1..].iter().try_fold(1usize, |width, size| Some(width.saturating_mul((*size)?)))
    }
}

pub(super) fn kind_of(datum: DatumType) -> Type {
    match datum {
        DatumType::String => Type::TEXT,
        DatumType::Bool => Type::Boolean,
        DatumType::F64 => Type::Float,
        _ if datum.is_float() => Type::Single,
        _ => Type::INTEGER,
    }
}

pub struct Network {
    proto: ModelProto,
    /// tract reads further weights from inside this, and from nowhere else.
    folder: String,
    pub inlets: Vec<Inlet>,
    pub(super) outlets: Vec<String>,
    /// What a classifier's scores are for, in their order.
    pub(super) classes: Vec<String>,
    /// What they are called.
    pub(super) score: &'static str,
}

/// A damaged model can make tract panic.
pub(super) fn attempt<T>(work: impl FnOnce() -> TractResult<T>) -> Result<T, Reason> {
    let result = guarded(|| Ok(work())).map_err(|_| "the model is damaged, or does what Flumen cannot follow")?;
    result.map_err(|error| one_line(&error.root_cause().to_string(), 300))
}

fn framework() -> Onnx {
    let mut onnx = tract_onnx::onnx().with_ignore_output_shapes(true).with_ignore_output_types(true);
    operators::register(&mut onnx.op_register);
    onnx.with_ignore_value_info(true)
}

fn find_unknown<'a>(graph: &'a GraphProto, onnx: &Onnx, unknown: &mut BTreeSet<&'a str>) {
    for node in &graph.node {
        unknown.extend(Some(&*node.op_type).filter(|name| !onnx.op_register.0.contains_key(*name)));
        node.attribute.iter().flat_map(|own| &own.g).for_each(|inner| find_unknown(inner, onnx, unknown));
    }
}

impl Network {
    pub fn read(file: &Path) -> Result<Self, Reason> {
        let (source, onnx) = (Source::open(file).map_err(|error| explain(&error))?, framework());
        if source.length() > MOST_GIGABYTES << 30 {
            return Err(format!("it is larger than {MOST_GIGABYTES} GB"));
        }
        let other = "it is not an ONNX file. A pickle or a checkpoint must be exported first, as skl2onnx does";
        let mut proto = onnx.proto_model_for_read(&mut source.reader(0)).map_err(|_| other)?;
        let graph = proto.graph.as_mut().filter(|graph| !graph.output.is_empty()).ok_or(other)?;
        let classes = graph.node.iter().rev().find_map(operators::class_names).unwrap_or_default();
        let score = if operators::gives_margins(&graph.node) { "score" } else { "probability" };
        // It only pairs each score with its class, which the names of the columns do here.
        for node in graph.node.iter_mut().filter(|node| node.op_type == "ZipMap") {
            (node.op_type, node.attribute) = ("Identity".to_owned(), Vec::new());
        }
        let mut unknown = BTreeSet::new();
        find_unknown(graph, &onnx, &mut unknown);
        if !unknown.is_empty() {
            let names = one_line(&Vec::from_iter(unknown).join(", "), 300);
            return Err(format!(
                "Flumen lacks these of its operators: {names}. Run it in a Python node, or at an endpoint"
            ));
        }
        let given = graph.input.iter().filter(|input| graph.initializer.iter().all(|own| own.name != input.name));
        let inlets = given.map(Inlet::of).collect::<Result<Vec<_>, _>>()?;
        if inlets.is_empty() {
            return Err("it has no input".to_owned());
        }
        let outlets = graph.output.iter().map(|output| output.name.clone()).collect();
        let folder = crate::paths::folder_of(file).to_string_lossy().into_owned();
        Ok(Self { proto, folder, inlets, outlets, classes, score })
    }

    /// `shape` gives that of each input, by its position.
    pub(super) fn plan(&self, shape: impl Fn(usize, &SymbolScope) -> Vec<TDim>) -> Result<Plan, Reason> {
        attempt(|| {
            let parsed = framework().parse(&self.proto, Some(&self.folder))?;
            ensure!(parsed.unresolved_inputs.is_empty(), "nothing in it gives {}", parsed.unresolved_inputs.join(", "));
            let mut model = parsed.model;
            for (at, inlet) in self.inlets.iter().enumerate() {
                let fact = InferenceFact::dt_shape(inlet.datum, shape(at, &model.symbols));
                model.set_input_fact(at, fact)?;
            }
            model.into_optimized()?.into_runnable()
        })
    }
}
