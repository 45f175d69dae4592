//! Finds the matches of a batch of rows.

use polars::prelude::{IdxCa, IdxSize};

use crate::flow::Space;
use crate::fuzzy::{Found, Index, confidences};
use crate::nodes::prelude::*;
use crate::nodes::support::describing::texts_of;
use crate::nodes::support::likeness::{different, in_words, records, score_column};
use crate::nodes::support::matching::KeyIndex;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::scores::Scoreboard;

/// One row of the output.
#[derive(Clone, Default)]
struct Match {
    partner: Option<IdxSize>,
    score: f32,
    confidence: f32,
    of_columns: Vec<Option<f32>>,
}

pub struct Matcher {
    pub index: Index,
    pub keys: KeyIndex,
    /// The first reference row with each fingerprint.
    pub twins: hashbrown::HashMap<u64, u32>,
    /// The input's compared columns, and the reference's as text.
    pub fields: Vec<Field>,
    pub texts: Vec<Values>,
    /// The reference's columns that are added.
    pub added: Vec<Values>,
    pub least: f32,
    pub most: usize,
    pub is_exhaustive: bool,
    pub board: Option<Scoreboard>,
    pub space: Space,
}

impl Matcher {
    fn reference_texts(&self, row: u32) -> impl Iterator<Item = Option<&str>> {
        self.texts.iter().map(move |texts| texts.texts().ok()?.get(row as usize))
    }

    /// The input row of each match, and the new columns.
    pub fn matches(&self, batch: &DataFrame) -> PolarsResult<(IdxCa, Vec<Values>)> {
        let (texts, blocks) = (texts_of(batch, &self.fields)?, self.keys.find(batch)?);
        let (asked, of_row) =
            different(records(&texts, blocks.into_iter().map(|block| block.unwrap_or(IdxSize::MAX)))?, |_| false);
        let answers = self.index.ask_each(&asked, (self.is_exhaustive, &|| self.space.is_stopped()), |searcher, at| {
            let mut found = searcher.best(self.most);
            // Of those that differ only in case or punctuation, the very same text is the best.
            if let Some(&record) = self
                .twins
                .get(&fingerprint(&asked[at]))
                .filter(|twin| self.reference_texts(**twin).eq(asked[at].texts.iter().copied()))
            {
                found.retain(|found| found.record != record);
                found.splice(
                    ..0,
                    Some(Found { record, score: searcher.passing_score(record) }).filter(|twin| twin.score > 0.0),
                );
            }
            let scores: Vec<f32> = found.iter().map(|found| found.score).collect();
            let close =
                found.iter().zip(confidences(&scores)).take(self.most).filter(|(found, _)| found.score >= self.least);
            let each = close.map(|(found, confidence)| Match {
                partner: Some(found.record),
                score: found.score,
                confidence,
                of_columns: if self.fields.len() == 1 {
                    vec![Some(found.score)]
                } else {
                    searcher.scores(found.record).1
                },
            });
            (each.collect::<Vec<_>>(), found.first().copied())
        });
        let (none, mut rows, mut matches) =
            ([Match { of_columns: vec![Some(0.0); self.fields.len()], ..Match::default() }], Vec::new(), Vec::new());
        for (record, row) in of_row.into_iter().zip(0..) {
            let (own, best) = &answers[record as usize];
            matches.extend(if own.is_empty() { &none[..] } else { own });
            rows.resize(matches.len(), row);
            let other = || Some(self.reference_texts(best.as_ref()?.record).flatten().collect::<Vec<_>>().join(" · "));
            let texts = || Some([in_words(&asked[record as usize]), other()?]);
            self.board.iter().for_each(|board| board.add(best.map_or(0.0, |best| best.score), texts));
        }
        let partners: IdxCa = matches.iter().map(|own| own.partner).collect();
        let added = self.added.iter().map(|values| values.gather(&partners));
        let scores = [
            score_column(matches.iter().map(|own| Some(own.score))),
            score_column(matches.iter().map(|own| Some(own.confidence))),
        ];
        let of_columns = (0..self.fields.len()).map(|at| score_column(matches.iter().map(|own| own.of_columns[at])));
        let missed = Ok(Values::from_booleans(partners.is_null()));
        Ok((
            IdxCa::from_vec(PlSmallStr::EMPTY, rows),
            added.chain(scores).chain(of_columns).chain([missed]).collect::<PolarsResult<_>>()?,
        ))
    }
}
