//! Goes through the statements of a script, and translates each when its turn has come.

use super::catalogue::Catalogue;
use super::origin::Origin;
use super::script::Step;
use super::sort::Sort;
use super::tokens::{Tokens, are_alike, is_at, written};
use super::translator::{MARK, Translator};
use super::{Each, Gives, Speech, Statement, placed};
use crate::database::{Driver, Tried, Value};
use crate::diagnostic::Diagnostic;
use crate::flow::locked;
use crate::values::Type;

pub struct Walk<'a> {
    speech: &'a Speech,
    script: &'a str,
    is_transact: bool,
    sorts: Vec<Sort>,
    catalogue: Catalogue,
    /// The transactions that the script has begun, and the statements that it has come to.
    open: usize,
    count: usize,
}

fn unmarked(marked: &str) -> Statement {
    let pieces = || marked.split(MARK);
    let marks = pieces().skip(1).step_by(2).filter_map(|at| at.parse().ok()).collect();
    Statement { sql: pieces().step_by(2).collect::<Vec<_>>().join("?"), marks, gives: Gives::Nothing }
}

impl<'a> Walk<'a> {
    pub fn new(speech: &'a Speech, script: &'a str, origin: Origin, kinds: &[Type]) -> Self {
        let (is_transact, sorts) = (origin == Origin::Transact, kinds.iter().copied().map(Sort::of).collect());
        Self { speech, script, is_transact, sorts, catalogue: Catalogue::default(), open: 0, count: 0 }
    }

    fn translate(
        &mut self,
        driver: &mut dyn Driver,
        tokens: Tokens,
        work: impl FnOnce(&mut Translator, &mut usize) -> Vec<String>,
    ) -> Tried<Vec<Statement>> {
        let mut translator = Translator {
            driver,
            catalogue: &mut self.catalogue,
            remarks: &mut locked(&self.speech.link.remarks),
            script: self.script,
            sorts: &self.sorts,
            is_transact: self.is_transact,
            sources: Vec::new(),
            doubled: None,
            preparation: None,
            failure: None,
        };
        let mut statements: Vec<Statement> =
            work(&mut translator, &mut self.open).iter().map(|own| unmarked(own)).collect();
        translator.failure.take().map_or(Ok(()), Err)?;
        match (&mut statements[..], translator.written(tokens), translator.product()) {
            ([only], written, _) if are_alike(&only.sql, written) => only.sql = written.to_owned(),
            (_, _, product) => translator.remarks.say(Diagnostic::note(format!(
                "T-SQL is translated for \"{}\". {product} compares and sorts text by its own rules, so letter case \
                 and spaces at the end count, as they mostly do not in SQL Server.",
                self.speech.link.name
            ))),
        }
        Ok(statements)
    }

    pub fn translated(&mut self, driver: &mut dyn Driver, tokens: Tokens) -> Tried<Vec<Statement>> {
        self.translate(driver, tokens, |translator, open| translator.statement(tokens, open))
    }

    pub fn run(&mut self, driver: &mut dyn Driver, steps: &[Step], values: &[Value], each: &mut Each) -> Tried<()> {
        for (at, step) in steps.iter().enumerate() {
            self.count += 1;
            let (Step::Plain(tokens) | Step::If { test: tokens, .. }) = step;
            let written = written(self.script, tokens);
            let (number, is_alone) = (self.count, self.count == 1 && steps.len() == 1);
            let place = |failure| if is_alone { failure } else { placed(failure, number, written) };
            if let Step::If { test, then, otherwise } = step {
                // No other database has IF.
                self.is_transact = true;
                let holds = self.holds(driver, test, values).map_err(place)?;
                self.run(driver, if holds { then } else { otherwise }, values, each)?;
                continue;
            }
            // SSIS takes the first rows that a script gives.
            let gives = if self.is_transact || at + 1 == steps.len() { Gives::Rows } else { Gives::Count };
            for (at, statement) in self.translated(driver, tokens).map_err(place)?.into_iter().enumerate() {
                each(driver, &Statement { gives: if at == 0 { gives } else { Gives::Nothing }, ..statement })
                    .map_err(place)?;
            }
            if !is_at(tokens, 0, "insert update delete") {
                self.catalogue = Catalogue::default();
            }
        }
        Ok(())
    }

    fn holds(&mut self, driver: &mut dyn Driver, test: Tokens, values: &[Value]) -> Tried<bool> {
        let mut rows = 0;
        for query in self.translate(driver, test, |translator, _| vec![translator.condition(test)])? {
            let values = query.values(values);
            let described = driver.describe(&query.sql, &values)?;
            rows += driver.fetch_table(&described, &values, usize::MAX)?.1.height();
        }
        Ok(rows > 0)
    }
}
