//! What a preview learns of a node's scores, so that its threshold can be tried without computing again.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::flow::locked;
use crate::nodes::Context;

/// The steps from 0 to 1.
pub const STEPS: usize = 100;
const PAIRS_PER_STEP: usize = 3;

#[derive(Clone, Debug)]
pub struct ScoredPair {
    pub score: f32,
    pub texts: [String; 2],
}

/// The rows whose best score is at least this step, and below the next.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub rows: u64,
    pub pairs: Vec<ScoredPair>,
}

#[derive(Clone, Debug)]
pub struct Scoreboard(Arc<Mutex<Vec<Step>>>);

impl Scoreboard {
    /// A run keeps none.
    pub fn of(context: &mut Context) -> Option<Self> {
        context.lowered.scores =
            (!context.around.writes).then(|| Self(Mutex::new(vec![Step::default(); STEPS + 1]).into()));
        context.lowered.scores.clone()
    }

    /// Notes a row's best score, and the two texts if it has a partner.
    pub fn add(&self, score: f32, texts: impl FnOnce() -> Option<[String; 2]>) {
        let step = &mut self.steps()[((score * 1e4).round() as usize * STEPS / 10_000).min(STEPS)];
        step.rows += 1;
        if step.pairs.len() < PAIRS_PER_STEP
            && let Some(texts) =
                texts().filter(|texts| step.pairs.iter().all(|pair| pair.texts.iter().any(|own| !texts.contains(own))))
        {
            step.pairs.push(ScoredPair { score, texts });
        }
    }

    pub fn steps(&self) -> MutexGuard<'_, Vec<Step>> {
        locked(&self.0)
    }
}
