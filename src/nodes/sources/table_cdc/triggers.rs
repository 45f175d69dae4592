//! The changes that triggers have logged.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Changes, Log, OWN_OPERATION, OWN_TIME, TableCdc, now};
use crate::database::watch::{self, Health, Watch};
use crate::database::{Access, Driver, Failure, Link, Tried, sql};
use crate::flow::{Done, locked};
use crate::nodes::Outcome;
use crate::nodes::prelude::*;
use crate::nodes::support::database::check_marks;
use crate::nodes::support::database::filling::joined;
use crate::nodes::support::database::reading::{Pins, Query, select};
use crate::spelling::no_column;
use crate::values::format::Cells;

impl TableCdc {
    /// `None` where no database may be reached.
    pub(super) fn logged(&self, context: &mut Context, connection: &str) -> Done<Option<Changes>> {
        let (values, filter) = (context.bound(&self.parameters, "parameters")?, self.filter.as_deref());
        context.check_sql("parameters", |dialect| check_marks(filter.unwrap_or_default(), values.len(), dialect));
        let Some(link) = context.link(connection) else { return Ok(None) };
        let (table, reader) = (
            self.table.as_deref().unwrap_or_default(),
            self.watch.as_ref().unwrap_or(&context.around.scope.package_name),
        );
        let (watch, health, comments) = link.with("table", |driver| {
            let watch = Arc::new(Watch::new(driver, table, reader)?);
            Ok((watch.health(driver)?, driver.comments(&watch.table)?))
                .map(|(health, comments)| (watch, health, comments))
        })?;
        let known: Vec<&str> = watch.columns.iter().map(|column| column.name.as_str()).collect();
        let given =
            if self.columns.is_empty() { known.clone() } else { self.columns.iter().map(|name| &**name).collect() };
        if let Some(name) = given.iter().find(|name| !known.contains(name)) {
            return Err(Diagnostic::error(no_column(name, known)).at("columns"));
        }
        let key = watch.key.iter().map(String::as_str).filter(|name| self.net && !given.contains(name));
        let read: Vec<&str> = given.iter().copied().chain(key).collect();
        let (is_first, property) =
            (self.arrange(context, &link, &watch, health)?, if filter.is_some() { "where" } else { "table" });
        let query = Query::new(&link, property, values, |driver| {
            let (gives_all, from) = (self.first_load && self.log != Log::Remove, watch.table.sql(driver.dialect()));
            let filter = format!(
                "(\n{}\n){}",
                filter.unwrap_or("1 = 1"),
                if is_first && !gives_all { " and 1 = 0" } else { "" }
            );
            let text = if is_first { select(driver, &from, &read, Some(&filter)) } else { watch.query(&read, &filter) };
            sql::one_statement(&text, driver.dialect()).map(str::to_owned).map_err(Failure::new)
        })?;
        let pins = Pins::from_iter((!is_first).then(|| (watch::OPERATION.to_owned(), TypeName("text".to_owned()))));
        let Stream { frame, schema } = query.rows(context, &pins, true)?;
        let (own, fetched): (Schema, _) =
            (given.iter().filter_map(|name| schema.get(name)).cloned().collect(), schema.clone());
        let frame = match is_first {
            true => frame.with([Calc::constant(PlSmallStr::from("I")).alias(OWN_OPERATION), now()]),
            false => self.taken(context, Stream { frame, schema }, link, watch),
        };
        Ok(Some(Changes { rows: Stream { frame, schema: own }, comments, fetched: Some(fetched) }))
    }

    /// Makes or removes the log, if this is a run. Returns whether the table is to be read in its place.
    fn arrange(&self, context: &mut Context, link: &Arc<Link>, watch: &Arc<Watch>, health: Health) -> Done<bool> {
        let (table, refusal) = (&watch.table.name, |message: String| Err(Diagnostic::error(message).at("log")));
        let (is_run, log) = (link.access == Access::Write, &watch.log.name);
        match (self.log, health) {
            (Log::Remove, _) => {
                context.report(Diagnostic::note(format!("The run removes the log {log} and its triggers.")).at("log"));
                return link.with("log", |driver| if is_run { watch.remove(driver) } else { Ok(()) }).map(|()| true);
            }
            (_, Health::Sound) => return Ok(false),
            (_, Health::Fresh) => {}
            (Log::Create, Health::Missing) => {
                context.report(Diagnostic::note(format!("The run makes the log {log} and its triggers.")).at("log"));
                link.with("log", |driver| if is_run { watch.create(driver) } else { Ok(()) })?;
            }
            (_, Health::Missing) => {
                return refusal(format!(
                    "\"{table}\" has no log for this package yet. To let a run add a log table and triggers, set log = \"create\"."
                ));
            }
            (_, Health::Broken(why)) => {
                return refusal(format!(
                    "\"{table}\" {why}. Run once with log = \"remove\", and then with \"create\" for a new first load."
                ));
            }
        }
        if is_run {
            let (last, watch) = (link.with("log", |driver| watch.begin_first_load(driver))?, watch.clone());
            clear_at_the_end(context, link.clone(), move |driver| watch.end_first_load(driver, last));
        }
        Ok(true)
    }

    /// The log's changes. The entries that were read are deleted when the run commits.
    fn taken(&self, context: &mut Context, log: Stream, link: Arc<Link>, watch: Arc<Watch>) -> Rows {
        let key: Vec<Field> = watch.key.iter().filter_map(|name| log.schema.get(name)).cloned().collect();
        let ranges = Arc::new(Mutex::new(Vec::<[i64; 2]>::new()));
        let so_far = ranges.clone();
        let frame = log.frame.observed(vec![column(watch::ID)], move |ids, turn| {
            let ranges = &mut *turn.wait().map(|()| locked(&so_far))?;
            for id in ids[0].i64()?.iter().flatten() {
                match ranges.last_mut().filter(|[_, last]| *last + 1 == id) {
                    Some([_, last]) => *last = id,
                    None => ranges.push([id, id]),
                }
            }
            Ok(())
        });
        clear_at_the_end(context, link, move |driver| watch.clear(driver, &locked(&ranges)));
        let is_change = column(watch::OPERATION).map(Type::Boolean.polars(), |own| {
            let flags = own.str()?.iter().map(|operation| Some(matches!(operation, Some("I" | "U" | "D"))));
            Ok(Values::from_cells(Type::Boolean, flags)?.into_column(PlSmallStr::EMPTY))
        });
        let frame = frame
            .filter(is_change)
            .with([column(watch::OPERATION).alias(OWN_OPERATION), column(watch::TIME).alias(OWN_TIME)]);
        if self.net { net(frame, key) } else { frame }
    }
}

fn clear_at_the_end(context: &mut Context, link: Arc<Link>, work: impl FnOnce(&mut dyn Driver) -> Tried<()> + 'static) {
    let own = link.clone();
    let clearing = Outcome::Clearing(link, Box::new(move || own.with("log", work).map(|()| Vec::new())));
    context.lowered.outcomes.extend(context.around.writes.then_some(clearing));
}

/// Each key's last row, with the operation that all its changes come to.
fn net(changes: Rows, key: Vec<Field>) -> Rows {
    const NET: &str = "#net";
    let reads = key.iter().map(|field| physical_name(&field.name)).chain([OWN_OPERATION.into()]).collect();
    let summed = changes.extended_at_once(
        reads,
        vec![polars::prelude::Field::new(NET.into(), Type::TEXT.polars())],
        move |all| {
            let keys =
                key.iter().map(|field| Cells::new(&Values::of(all, field)?)).collect::<PolarsResult<Vec<_>>>()?;
            let (mut spans, mut sums) = (HashMap::new(), vec![None; all.height()]);
            for (row, operation) in all.column(OWN_OPERATION)?.str()?.iter().enumerate() {
                spans.entry(joined(&keys, row)).or_insert((operation, (row, operation))).1 = (row, operation);
            }
            for (first, (row, last)) in spans.into_values() {
                sums[row] = match (first == Some("I"), last == Some("D")) {
                    (true, true) => None,
                    (true, false) => Some("I"),
                    (false, true) => Some("D"),
                    (false, false) => Some("U"),
                };
            }
            Ok(vec![Values::from_cells(Type::TEXT, sums.into_iter())?.into_column(NET.into())])
        },
    );
    summed.filter(plain_column(NET).is_not_null()).with([plain_column(NET).alias(OWN_OPERATION)])
}
