//! Linear models, and how any model's scores become its results.

use tract_onnx::tract_hir::internal::*;

use super::{Attributes, Kernel, picked, singles, table};

/// Weights are stored in 32 bits, so scores that were equal in training may differ by this share.
const TIE: f64 = 2e-7;

fn softmax(scores: &mut [f64], counts: fn(f64) -> bool) {
    let most = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = if counts(*score) { (*score - most).exp() } else { 0.0 });
    let sum = scores.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    scores.iter_mut().for_each(|score| *score /= sum);
}

fn transform(attributes: &Attributes) -> TractResult<fn(&mut [f64])> {
    Ok(match attributes.text("post_transform").as_deref().unwrap_or("NONE") {
        "NONE" => |_| {},
        "LOGISTIC" => |scores| scores.iter_mut().for_each(|score| *score = 1.0 / (1.0 + (-*score).exp())),
        "SOFTMAX" => |scores| softmax(scores, |_| true),
        "SOFTMAX_ZERO" => |scores| softmax(scores, |score| score != 0.0),
        other => bail!("Flumen lacks the transform {other} of its {}", attributes.node.op_type),
    })
}

/// `score` is given a row's features, and fills in its `count` scores. With `labels`, the best one's comes first.
pub fn scoring(
    attributes: &Attributes,
    count: usize,
    labels: Option<Tensor>,
    score: impl Fn(&[f64], &mut [f64]) -> TractResult<()> + Send + Sync + 'static,
) -> TractResult<Kernel> {
    let transform = transform(attributes)?;
    ensure!((1..=1 << 16).contains(&count), "its {} has {count} results", attributes.node.op_type);
    Ok(Box::new(move |inputs, _| {
        let (features, width) = table(inputs[0])?;
        let rows = features.len() / width;
        let (mut all, mut winners) = (vec![0.0; rows * count], Vec::new());
        for (features, scores) in features.chunks(width).zip(all.chunks_mut(count)) {
            score(features, scores)?;
            let best = scores.iter().copied().fold(f64::MIN, f64::max);
            winners.push(scores.iter().position(|score| *score >= best - best.abs() * TIE).unwrap_or(0));
            transform(scores);
        }
        let labels = labels.as_ref().map(|labels| picked(labels, &[rows], winners.into_iter()));
        labels.into_iter().chain([singles(&[rows, count], all)]).collect()
    }))
}

pub fn labels(attributes: &Attributes) -> TractResult<Tensor> {
    attributes.needed(&["classlabels_strings", "classlabels_ints", "classlabels_int64s"])
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

fn linear(attributes: &Attributes, count: usize, labels: Option<Tensor>) -> TractResult<Kernel> {
    let (weights, intercepts) = (attributes.numbers("coefficients")?, attributes.numbers("intercepts")?);
    let has_two_classes = labels.is_some() && count == 2;
    scoring(attributes, count, labels, move |features, scores| {
        let mut lines = weights
            .chunks(features.len())
            .enumerate()
            .map(|(at, own)| dot(own, features) + intercepts.get(at).unwrap_or(&0.0));
        if has_two_classes && weights.len() == features.len() {
            scores[1] = lines.next().unwrap_or_default();
            scores[0] = -scores[1];
            return Ok(());
        }
        ensure!(weights.len() == count * features.len(), "it has weights for {} features", weights.len() / count);
        scores.iter_mut().zip(lines).for_each(|(score, line)| *score = line);
        Ok(())
    })
}

pub fn linear_regressor(attributes: &Attributes) -> TractResult<Kernel> {
    linear(attributes, attributes.get("targets").map_or(1, |own| own.i as usize), None)
}

pub fn linear_classifier(attributes: &Attributes) -> TractResult<Kernel> {
    let labels = labels(attributes)?;
    linear(attributes, labels.len(), Some(labels))
}
