//! What a preview learns of a node's documents, so that its editor can offer their fields.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::flow::locked;
use crate::formats::tree::{Document, Outline};
use crate::nodes::{Context, Figure};

const MOST_DOCUMENTS: usize = 1000;

#[derive(Default)]
pub struct Sample {
    pub outline: Outline,
    pub documents: usize,
    /// The name of XML's root element.
    pub root: Option<String>,
    /// Where the node has found its rows by itself.
    pub rows: Option<String>,
}

#[derive(Clone, Default)]
pub struct Sampler(Arc<Mutex<Sample>>);

impl Sampler {
    /// A run keeps none.
    pub fn of(context: &mut Context) -> Option<Self> {
        let sampler = (!context.around.is_run).then(Self::default)?;
        context.figure(Figure::Fields(sampler.clone()));
        Some(sampler)
    }

    pub fn add(&self, document: &Document) {
        let mut sample = self.sample();
        if sample.documents < MOST_DOCUMENTS {
            sample.documents += 1;
            sample.root = sample.root.take().or_else(|| document.root.clone());
            sample.outline.observe(&document.tree, true);
        }
    }

    pub fn sample(&self) -> MutexGuard<'_, Sample> {
        locked(&self.0)
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Sampler {}

impl std::fmt::Debug for Sampler {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} documents", self.sample().documents)
    }
}
