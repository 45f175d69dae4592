//! A request for each row or batch of an input that is all there.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use polars::prelude::{ChunkCompareIneq, DataType, IdxSize, IntoColumn};

use super::Caller;
use crate::flow::{Done, Space};
use crate::formats::tree::Document;
use crate::http::Request;
use crate::nodes::prelude::*;
use crate::nodes::support::hierarchy::{Harvest, Levels, Sampler};
use crate::nodes::support::templating::{Feed, Variables};
use crate::nodes::{Counter, Extent, Outcome};
use crate::values::format::{grouped, one_line};

/// The rows that are asked about in a preview of a sample.
const SAMPLE_CALLS: usize = 10;
/// The answers that are in memory at once as trees.
const CHUNK: usize = 256;
const NUMBER: &str = "#request";

/// What is made of each answer.
#[derive(Default)]
pub struct Results {
    pub status: Option<String>,
    pub body: Option<String>,
    pub picked: Option<Arc<Levels>>,
    /// Statuses other than 2xx that are no failure.
    pub accepted: Vec<u32>,
    pub sampler: Option<Sampler>,
}

pub struct Sending {
    pub caller: Caller,
    pub variables: Variables,
    pub writes: bool,
    pub can_repeat: bool,
    pub rows_per_request: usize,
    /// The most requests that a preview of all rows may make.
    pub preview_limit: u32,
    pub on_error: OnError,
    pub results: Results,
}

#[derive(Default)]
struct Answer {
    status: Option<i64>,
    body: Option<String>,
    document: Option<Document>,
    fault: Option<Fault>,
}

/// What the requests of all batches share.
struct Progress {
    is_withheld: bool,
    first_withheld: OnceLock<String>,
    /// The requests that went well, or were withheld.
    done: Counter,
    space: Space,
}

impl Sending {
    /// The rows of each request.
    fn portions(&self, rows: usize) -> Vec<Range<usize>> {
        (0..rows).step_by(self.rows_per_request).map(|start| start..rows.min(start + self.rows_per_request)).collect()
    }

    fn request(&self, feed: &Feed, rows: Range<usize>) -> Result<Request, Fault> {
        self.caller.request(&feed.variables(rows)?, self.can_repeat)
    }

    fn answer(&self, request: &Request, progress: &Progress) -> Result<Answer, Fault> {
        if progress.is_withheld {
            let body = one_line(request.body.as_deref().unwrap_or_default(), 500);
            progress
                .first_withheld
                .get_or_init(|| format!("{} {} {body}", request.method, request.url).trim_end().to_owned());
            return Ok(Answer::default());
        }
        let (response, results) = (self.caller.send(request)?, &self.results);
        let is_excused = !response.is_success() && results.accepted.contains(&response.status.into());
        let refusal = self.caller.refusal(&response).filter(|_| !is_excused);
        let body = results.body.as_ref().map(|_| self.caller.text(&response).map(String::from)).transpose();
        let is_read = refusal.is_none() && !is_excused && (results.picked.is_some() || results.sampler.is_some());
        let document = is_read.then(|| self.caller.document(&response)).transpose();
        // With nothing picked, an answer need be no document.
        let unread = document.as_ref().err().filter(|_| results.picked.is_some());
        Ok(Answer {
            status: Some(response.status.into()),
            fault: refusal.or_else(|| body.as_ref().err().or(unread).cloned()),
            body: body.ok().flatten(),
            document: document.ok().flatten(),
        })
    }

    fn send(&self, batch: &DataFrame, progress: &Progress) -> Done<(Vec<Values>, Vec<RowFault>)> {
        let (feed, fails) = (self.variables.of(batch)?, self.on_error.on_error == Disposition::Fail);
        let (mut statuses, mut bodies, mut faults) = (Vec::new(), Vec::new(), Vec::<RowFault>::new());
        let mut harvest = self.results.picked.as_deref().map(Harvest::new);
        for chunk in self.portions(batch.height()).chunks(if progress.is_withheld { 1 } else { CHUNK }) {
            let work = |at: usize| {
                let answer = self.request(&feed, chunk[at].clone()).and_then(|request| self.answer(&request, progress));
                answer.unwrap_or_else(|fault| Answer { fault: Some(fault), ..Answer::default() })
            };
            let count = if fails && !faults.is_empty() { 0 } else { chunk.len() };
            let answers = self.caller.client.each(count, work, |answer| fails && answer.fault.is_some());
            progress.space.check_stop()?;
            progress.done.add(answers.iter().filter(|answer| answer.fault.is_none()).count());
            for (rows, answer) in chunk.iter().zip(answers.into_iter().chain(std::iter::repeat_with(Answer::default))) {
                self.results.sampler.iter().zip(&answer.document).for_each(|(sampler, own)| sampler.add(own));
                for row in rows.clone() {
                    statuses.push(answer.status);
                    bodies.push(answer.body.clone());
                    faults.extend(answer.fault.clone().map(|fault| RowFault { row, blame: 0, fault }));
                    match (&mut harvest, &answer.document) {
                        (Some(harvest), Some(document)) => drop(harvest.add(row, document)),
                        (Some(harvest), None) => harvest.add_blank(row),
                        (None, _) => {}
                    }
                }
            }
        }
        let status = self.results.status.as_ref().map(|_| Values::from_cells(Type::INTEGER, statuses.into_iter()));
        let body = self.results.body.as_ref().map(|_| Values::from_cells(Type::TEXT, bodies.into_iter()));
        let mut columns = status.into_iter().chain(body).collect::<PolarsResult<Vec<_>>>()?;
        if let Some(harvest) = harvest {
            let (picked, misfits) = harvest.columns(1, |_, mut misfit| {
                misfit.fault.message = self.caller.client.without_secret(&misfit.fault.message);
                misfit
            })?;
            columns.extend(picked);
            faults.extend(misfits);
        }
        if fails && self.writes && !progress.is_withheld && progress.done.get() > 0 {
            let done = format!(". What {} changed is not taken back", counted(progress.done.get(), "other request"));
            faults
                .iter_mut()
                .for_each(|own| own.fault.message = own.fault.message.trim_end_matches('.').to_owned() + &*done);
        }
        Ok((columns, faults))
    }

    fn step(&self, handling: Option<Handling>) -> RowStep {
        let picked = self.results.picked.iter().zip(handling).flat_map(|(levels, handling)| levels.blames(handling));
        let blames: Vec<Blame> = std::iter::once(Blame::row("url", handling)).chain(picked).collect();
        RowStep {
            reads: self.variables.reads(),
            reads_of_each: vec![self.caller.shown.clone(); blames.len()],
            blames,
            // Batches must not depend on how the rows happen to arrive.
            pace: if self.rows_per_request > 1 { Pace::AtOnce } else { Pace::InOrder },
            ..RowStep::default()
        }
    }

    /// Makes every request and sends none, so that a row which has to fail does so before anything is changed.
    fn rehearse(self: &Arc<Self>, context: &mut Context, input: &Stream) -> Done<()> {
        let own = self.clone();
        let frame = self.step(None).apply(context, input, move |batch| {
            let feed = own.variables.of(batch)?;
            let failed = own.portions(batch.height()).into_iter().find_map(|rows| {
                let Fault { code, message } = own.request(&feed, rows.clone()).err()?;
                Some(RowFault { row: rows.start, blame: 0, fault: Fault::new(code, message + ". Nothing was sent") })
            });
            Ok((Vec::new(), Vec::from_iter(failed)))
        });
        crate::flow::run(&[frame], context.around.space)
    }

    /// The rows that a preview asks about.
    fn for_preview(&self, context: &mut Context, input: Stream) -> Done<Stream> {
        let rows = Counter::default();
        crate::flow::run(&[rows.counting(&input.frame)], context.around.space)?;
        if context.around.extent == Extent::All && rows.get() > self.preview_limit.into() {
            let (rows, most) = (grouped(rows.get()), grouped(self.preview_limit.into()));
            let message =
                format!("This preview would make {rows} requests, and the limit is {most}. To allow them, raise it.");
            return Err(Diagnostic::error(message).at("preview_limit"));
        }
        if context.around.extent == Extent::All || rows.get() <= SAMPLE_CALLS as u64 {
            return Ok(input);
        }
        context.lowered.sampled = true;
        context.report(Diagnostic::note(format!("A sample calls the service for only the first {SAMPLE_CALLS} rows.")));
        let is_early =
            plain_column(NUMBER).map(DataType::Boolean, |own| Ok(own.idx()?.lt(SAMPLE_CALLS as IdxSize).into_column()));
        Ok(Stream::new(input.frame.numbered(NUMBER).filter(is_early), input.schema))
    }

    pub fn lower(self, context: &mut Context) -> Done<()> {
        let (sending, mut input, is_run) = (Arc::new(self), context.input("input"), context.around.is_run);
        let is_real = sending.caller.pretence.is_none();
        if is_run && sending.writes && sending.on_error.on_error == Disposition::Fail {
            sending.rehearse(context, &input)?;
        } else if !is_run && !context.is_check() && !sending.writes && is_real {
            input = sending.for_preview(context, input)?;
        }
        let (is_withheld, space) = (sending.writes && !is_run && is_real, context.around.space.clone());
        let progress =
            Arc::new(Progress { is_withheld, first_withheld: OnceLock::new(), done: Counter::default(), space });
        let watched = progress.clone();
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || {
            let withheld = counted(watched.done.get(), "request");
            let message = |first| {
                format!("A preview sends nothing that writes, so it held back {withheld}. The first is: {first}")
            };
            Ok(Vec::from_iter(watched.first_withheld.get().map(message).map(Diagnostic::note)))
        })));
        let (mut schema, mut step, results) =
            (input.schema.clone(), sending.step(Some(sending.on_error.handling())), &sending.results);
        let picks =
            results.picked.iter().flat_map(|levels| levels.picks()).map(|pick| (Some(&pick.name), pick.guess.kind));
        for (name, kind) in
            [(results.status.as_ref(), Type::INTEGER), (results.body.as_ref(), Type::TEXT)].into_iter().chain(picks)
        {
            step.gives.extend(name.map(|name| (physical_name(&schema.add(name, kind)), kind)));
        }
        let frame = step.apply_or_fail(context, &input, move |batch| sending.send(batch, &progress));
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
