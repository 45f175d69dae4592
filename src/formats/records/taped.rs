//! A table that has been turned into a tape, with what its own format says of it.

use super::{Options, Stopped, Survey, Syntax, Tape};
use crate::formats::text::Text;
use crate::formats::{Findings, Reason, Remark, Source};
use crate::values::Type;
use crate::values::format::counted;

#[derive(Clone, Debug)]
pub struct Taped {
    pub source: Source,
    pub tape: Tape,
    /// The names of its columns, if they are not in a header. Each has its type if that is nested, and whether it is spare.
    pub columns: Option<Vec<(String, Option<Type>, bool)>>,
    /// The lines that took a value from a merged cell above them.
    pub filled: Vec<u64>,
    /// Only its remarks, what was detected, and whether it is partial.
    pub findings: Findings,
}

impl Taped {
    pub fn survey(&self, options: &Options, stopped: Stopped) -> Result<Survey, Reason> {
        let mut options = options.clone();
        if let Some(columns) = &self.columns {
            options = options.nothing_aside(false);
            (options.names, options.stated) = columns.iter().map(|(name, kind, _)| (name.clone(), *kind)).unzip();
        }
        let text = Text { source: self.source.clone(), start: 0, encoding: encoding_rs::UTF_8 };
        let syntax = (Syntax::Tape(self.tape.clone()), None);
        let mut survey = Survey::new(text, syntax, self.tape.rows_above + 1, &options, None, stopped)?;
        let filled =
            self.filled.iter().filter(|line| survey.chunks.first().is_some_and(|first| **line >= first.line)).count();
        let message = format!(
            "Filled in {} from merged cells above. To leave NULL there, set fill_merged to false.",
            counted(filled as u64, "row")
        );
        let findings = &mut survey.findings;
        findings.remarks.extend((filled > 0).then(|| Remark::note(message).at("fill_merged")));
        findings
            .columns
            .iter_mut()
            .zip(self.columns.iter().flatten())
            .for_each(|(column, own)| column.is_spare = own.2);
        (findings.is_partial, findings.may_lack_columns) = (self.findings.is_partial, self.findings.is_partial);
        findings.remarks.splice(0..0, self.findings.remarks.iter().cloned());
        findings.detected.splice(0..0, self.findings.detected.iter().cloned());
        Ok(survey)
    }
}
