//! What one expression of a node can see, and what it gives for the first rows. The Expression Builder shows that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use polars::prelude::{DataFrame, PolarsResult};

use crate::expression::functions::Sight;
use crate::expression::{Formula, ROW, Setting};
use crate::values::format::Cells;
use crate::values::{Computed, Fault, Field, Schema, Type, Values};

const FIRST_ROWS: usize = 20;
/// Failures are shown even if they come after the first rows.
const FIRST_FAILURES: usize = 3;
const MOST_COLUMNS: usize = 6;

/// Watches the expression in one property while its node runs.
#[derive(Clone)]
pub struct Trial {
    pub property: String,
    findings: Arc<Mutex<Option<Findings>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub schema: Schema,
    pub macros: Vec<String>,
    pub sight: Sight,
    /// `None` if the expression does not compile.
    pub kind: Option<Type>,
    /// The first of the columns that it reads.
    pub reads: Vec<Field>,
    /// By their positions in the input.
    pub rows: BTreeMap<usize, TriedRow>,
    pub tried: u64,
    pub failed: u64,
}

#[derive(Clone, Debug)]
pub struct TriedRow {
    pub read: Vec<Option<String>>,
    pub value: Option<String>,
    pub fault: Option<Fault>,
}

impl Trial {
    pub fn new(property: &str) -> Self {
        Self { property: property.to_owned(), findings: Arc::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Findings>> {
        crate::flow::locked(&self.findings)
    }

    pub fn findings(&self) -> Option<Findings> {
        self.lock().clone()
    }

    /// Has the formula report here. Of the many that a macro makes of one property, only the first does.
    pub fn watch(&self, formula: Formula, setting: Setting) -> Formula {
        if self.lock().is_some() {
            return formula;
        }
        *self.lock() = Some(Findings {
            schema: setting.schema.clone(),
            macros: setting.macros.iter().map(|known| known.name.clone()).collect(),
            sight: setting.sight(),
            kind: (!formula.is_stand_in()).then(|| formula.kind()),
            reads: formula
                .columns()
                .iter()
                .filter_map(|name| setting.schema.get(name))
                .take(MOST_COLUMNS)
                .cloned()
                .collect(),
            ..Findings::default()
        });
        let trial = self.clone();
        formula.watched(move |batch, computed| {
            trial.lock().iter_mut().try_for_each(|findings| findings.note(batch, computed))
        })
    }
}

impl Findings {
    fn note(&mut self, batch: &DataFrame, computed: &Computed) -> PolarsResult<()> {
        let read =
            self.reads.iter().map(|field| Cells::new(&Values::of(batch, field)?)).collect::<PolarsResult<Vec<_>>>()?;
        let values = Cells::new(&computed.values)?;
        let faults: BTreeMap<usize, &Fault> = computed.faults.iter().map(|(row, fault)| (*row, fault)).collect();
        (self.tried, self.failed) = (self.tried + batch.height() as u64, self.failed + faults.len() as u64);
        for (row, position) in batch.column(ROW)?.idx()?.iter().flatten().enumerate() {
            let (position, fault) = (position as usize, faults.get(&row).copied().cloned());
            if position < FIRST_ROWS || fault.is_some() {
                let read = read.iter().map(|cells| cells.text(row)).collect();
                self.rows.insert(position, TriedRow { read, value: values.text(row), fault });
            }
            if self.rows.range(FIRST_ROWS..).count() > FIRST_FAILURES {
                self.rows.pop_last();
            }
        }
        Ok(())
    }
}
