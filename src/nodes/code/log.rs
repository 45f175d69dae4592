//! What a script or a program says, as messages of its node.

use std::collections::VecDeque;

use super::child::last_words;
use crate::diagnostic::{Diagnostic, Severity};
use crate::values::format::{counted, one_line};

const MOST_LINES: usize = 100;

#[derive(Default)]
pub struct Log {
    /// The first notes, and the first warnings.
    kept: Vec<Diagnostic>,
    counts: [usize; 2],
    last: VecDeque<String>,
}

impl Log {
    pub fn add(&mut self, severity: Severity, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()).map(|line| one_line(line, 1000)) {
            let count = &mut self.counts[usize::from(severity == Severity::Note)];
            *count += 1;
            self.kept.extend((*count <= MOST_LINES).then(|| Diagnostic::new(severity, &line)));
            self.last.push_back(line);
            self.last.drain(..self.last.len().saturating_sub(5));
        }
    }

    pub fn messages(&self) -> Vec<Diagnostic> {
        let more: usize = self.counts.iter().map(|count| count.saturating_sub(MOST_LINES)).sum();
        let rest = self.last.back().filter(|_| more > 0).map(|last| {
            Diagnostic::note(format!(
                "Left out {} of its messages. The last was: {last}",
                counted(more as u64, "more line")
            ))
        });
        self.kept.iter().cloned().chain(rest).collect()
    }

    /// A failure is all that a node can say, so the last lines go with it.
    pub fn added_to(&self, mut failure: Diagnostic) -> Diagnostic {
        failure.message += &last_words(&Vec::from(self.last.clone()).join("\n"));
        failure
    }
}
