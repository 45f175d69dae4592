//! Support vector machines.

use tract_onnx::tract_hir::internal::*;

use super::scores::{dot, labels, scoring};
use super::{Attributes, Kernel, picked, singles, table};

const MOST_CLASSES: usize = 256;
const LEAST_CHANCE: f64 = 1e-7;

/// Gives a row's likeness to each of the `count` support vectors.
fn likeness(attributes: &Attributes, count: usize) -> TractResult<impl Fn(&[f64]) -> TractResult<Vec<f64>> + use<>> {
    let (vectors, parameters) = (attributes.numbers("support_vectors")?, attributes.numbers("kernel_params")?);
    let [gamma, shift, degree] = [0, 1, 2].map(|at| parameters.get(at).copied().unwrap_or_default());
    let sort = attributes.text("kernel_type").unwrap_or_default();
    Ok(move |row: &[f64]| {
        ensure!(vectors.len() == count * row.len(), "its support vectors have other features");
        let each = vectors.chunks(row.len()).map(|vector| match &*sort {
            "RBF" => (-gamma * vector.iter().zip(row).map(|(one, other)| (one - other).powi(2)).sum::<f64>()).exp(),
            "POLY" => (gamma * dot(vector, row) + shift).powf(degree),
            "SIGMOID" => (gamma * dot(vector, row) + shift).tanh(),
            _ => dot(vector, row),
        });
        Ok(each.collect())
    })
}

pub fn regressor(attributes: &Attributes) -> TractResult<Kernel> {
    let (weights, rho) = (attributes.numbers("coefficients")?, attributes.numbers("rho")?.first().copied());
    let likeness = likeness(attributes, weights.len())?;
    let is_one_class = attributes.get("one_class").is_some_and(|own| own.i != 0);
    scoring(attributes, 1, None, move |features, scores| {
        let score = dot(&weights, &likeness(features)?) + rho.unwrap_or_default();
        scores[0] = if is_one_class { f64::from(score > 0.0) * 2.0 - 1.0 } else { score };
        Ok(())
    })
}

/// The chance of each class, from the chance that each `wins` against each other: Wu, Lin and Weng's second method.
/// It stops as early as scikit-learn does, so that the results are the same.
fn coupled(wins: &[Vec<f64>]) -> Vec<f64> {
    let count = wins.len();
    let cell = |one: usize, other: usize| match one == other {
        true => wins.iter().map(|row| row[one] * row[one]).sum(),
        false => -wins[one][other] * wins[other][one],
    };
    let matrix: Vec<Vec<f64>> = (0..count).map(|one| (0..count).map(|other| cell(one, other)).collect()).collect();
    let gaps = |chances: &[f64]| {
        let products: Vec<f64> = matrix.iter().map(|row| dot(row, chances)).collect();
        let mean = dot(&products, chances);
        products.into_iter().map(move |own| mean - own)
    };
    let mut chances = vec![1.0 / count as f64; count];
    for _ in 0..count.max(100) {
        if gaps(&chances).all(|gap| gap.abs() < 0.005 / count as f64) {
            break;
        }
        for at in 0..count {
            let step = gaps(&chances).nth(at).unwrap_or_default() / matrix[at][at];
            chances[at] += step;
            chances.iter_mut().for_each(|chance| *chance /= 1.0 + step);
        }
    }
    chances
}

/// Each pair of classes has a margin and a vote. The scores are those margins, unless it was trained to give chances.
pub fn classifier(attributes: &Attributes) -> TractResult<Kernel> {
    let (labels, sizes) = (labels(attributes)?, attributes.wholes("vectors_per_class"));
    let [weights, rho, slopes, shifts] = ["coefficients", "rho", "prob_a", "prob_b"].map(|own| attributes.numbers(own));
    let (weights, rho, slopes, shifts, classes) = (weights?, rho?, slopes?, shifts?, labels.len());
    let are_sound = sizes.len() == classes && sizes.iter().all(|size| (0..=weights.len() as i64).contains(size));
    ensure!(are_sound && (2..=MOST_CLASSES).contains(&classes), "its support vectors do not fit its classes");
    let starts: Vec<usize> = (0..=classes).map(|class| sizes[..class].iter().sum::<i64>() as usize).collect();
    let pairs: Vec<_> = (0..classes).flat_map(|one| (one + 1..classes).map(move |other| (one, other))).collect();
    let are_whole = weights.len() == starts[classes] * (classes - 1) && rho.len() == pairs.len();
    ensure!(are_whole && slopes.len() == shifts.len() && [0, pairs.len()].contains(&slopes.len()), "it lacks weights");
    let likeness = likeness(attributes, starts[classes])?;
    Ok(Box::new(move |inputs, _| {
        let ((features, width), mut winners, mut scores) = (table(inputs[0])?, Vec::new(), Vec::new());
        for row in features.chunks(width) {
            let (likeness, mut votes, mut wins) = (likeness(row)?, vec![0; classes], vec![vec![0.0; classes]; classes]);
            let share = |class: usize, line: usize| {
                dot(&likeness[starts[class]..starts[class + 1]], &weights[line * likeness.len() + starts[class]..])
            };
            for (at, (one, other)) in pairs.iter().copied().enumerate() {
                let margin = share(one, other - 1) + share(other, one) + rho[at];
                votes[if margin > 0.0 { one } else { other }] += 1;
                if let Some(slope) = slopes.get(at) {
                    let chance =
                        (1.0 / (1.0 + (margin * slope + shifts[at]).exp())).clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE);
                    (wins[one][other], wins[other][one]) = (chance, 1.0 - chance);
                } else {
                    scores.extend(std::iter::once(margin).chain((classes == 2).then_some(-margin)));
                }
            }
            scores.extend(if slopes.is_empty() { Vec::new() } else { coupled(&wins) });
            winners.push(votes.iter().position(|own| Some(own) == votes.iter().max()).unwrap_or(0));
        }
        let rows = winners.len();
        Ok(vec![picked(&labels, &[rows], winners.into_iter())?, singles(&[rows, scores.len() / rows.max(1)], scores)?])
    }))
}
