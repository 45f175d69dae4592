//! Makes a test of a preview: a few rows of each source that it needs, and the rows that come of just those.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use polars::prelude::IdxCa;
use regex::Regex;
use serde_json::{Map, Value as Json, json};

use super::needs::Need;
use super::{Bench, apart_from, comparison, tables};
use crate::diagnostic::Diagnostic;
use crate::engine::rehearsal::nodes_for;
use crate::engine::renames::columns_named;
use crate::engine::tap::{self, Cast};
use crate::engine::{Checked, Control, Plan, Preview, PreviewRequest, Session, preview};
use crate::expression::Gift;
use crate::flow::Done;
use crate::nodes::{ColumnsOf, Extent, MAIN};
use crate::package::{Document, Edit, Given, Port, Test, TestEdit};
use crate::spelling::free_name;
use crate::values::format::{Cells, counted, grouped, some_quoted};
use crate::values::{Table, Values};

/// The rows to take of each source. The next count is tried if none reaches the port.
const ROWS: [usize; 3] = [20, 100, 500];
const MOST_KILOBYTES: usize = 256;
/// How far a table that is looked in is searched for the rows that match.
const SEARCHED_ROWS: usize = 100_000;
/// The clock at which it shows whether the rows depend on it. All its parts differ from those of most runs.
const OTHER_CLOCK: &str = "1999-07-15 03:33:33";

#[derive(Clone, Debug)]
pub struct Kept {
    pub name: String,
    pub edit: Edit,
    /// What the test holds.
    pub summary: String,
    /// Why the user must agree before these rows go into the package.
    pub caution: Option<String>,
}

type Failing<T> = Result<T, Vec<Diagnostic>>;

fn refusal<T>(message: impl Into<String>) -> Failing<T> {
    Err(vec![Diagnostic::error(message)])
}

/// `plan` can be the sketch of the port's level, and `checked` is of the whole plan. It reads sources as a preview does.
pub fn keep(plan: &Plan, checked: &Checked, port: &Port, session: &Session, control: &Control) -> Failing<Kept> {
    if plan.caller.is_some() {
        return refusal("To give a mapplet a test, open its file by itself.");
    }
    let whole = plan.as_whole(session.trusted);
    let (port, apart) = (whole.resolved(&plan.whole_port(port)), apart_from(session));
    let name = port.to_string().replace(['.', '/'], "_");
    let name = free_name(&name, |name| whole.package.tests.contains_key(name));
    let kept = checked.kept.iter().map(|(name, text)| (name.clone(), text.clone()));
    let mut parameters: IndexMap<String, String> = kept.collect();
    parameters.sort_keys();
    parameters.extend(plan.origin.overrides.iter().cloned());
    let sources = IndexMap::new();
    let mut keeper = Keeper { plan: whole, checked, session, apart, control, port, name, parameters, sources };
    let kept = keeper.capture().and_then(|()| keeper.finish());
    kept.map_err(|errors| errors.into_iter().map(|error| plan.own_message(error)).collect())
}

struct Keeper<'a> {
    plan: &'a Plan,
    checked: &'a Checked,
    session: &'a Session,
    /// For the test itself.
    apart: Session,
    control: &'a Control,
    port: Port,
    name: String,
    parameters: IndexMap<String, String>,
    /// The real rows to choose from.
    sources: IndexMap<Port, Table>,
}

impl Keeper<'_> {
    fn preview(&self, port: &Port, sample: usize) -> Failing<Preview> {
        let request = PreviewRequest { port: port.clone(), sample: Some(sample), most_rows: sample, remember: false };
        preview(self.plan, self.checked, &request, self.session, self.control)
    }

    /// Rows that a mask fails on, or that a policy denies, leave it as they came.
    fn is_hidden(&self, port: &Port) -> bool {
        port.output == MAIN && self.plan.nodes[&port.node].says(|step| step.hides_values())
    }

    /// Takes the real rows and parameters for all that a test would lack. Where values are hidden on the way, it starts
    /// behind that.
    fn capture(&mut self) -> Failing<()> {
        nodes_for(self.plan, self.checked, &self.port, &self.plan.with_needs(&self.port.node), self.session)?;
        loop {
            let test = self.test(&self.section(&self.chosen(1).map_err(|problem| vec![problem])?)?)?;
            let bench = Bench::new(self.plan, &test, &self.apart)?;
            let cast = bench.cast(&self.port).working;
            let wires =
                bench.plan.in_order().rev().filter(|own| cast.contains(own.name())).flat_map(|own| own.live_wires());
            let hidden = wires.map(|wire| wire.from.clone()).filter(|port| self.is_hidden(port));
            // One at a time, from the end, since each can make those before it needless.
            let mut needs = hidden.map(Need::Rows).chain(bench.needs(&self.port).into_iter().rev());
            match needs.find(|need| !matches!(need, Need::Rows(port) if self.sources.contains_key(port))) {
                None => {
                    self.sources.retain(|port, _| cast.contains(&*port.node));
                    self.sources.sort_by_cached_key(|port, _| self.plan.nodes.get_index_of(&port.node));
                    return Ok(());
                }
                Some(Need::Rows(port)) if port.node == self.port.node => {
                    return refusal("A test would have to replace this very node. Keep the preview of a later one.");
                }
                Some(Need::Rows(port)) => drop(self.sources.insert(port.clone(), self.real_rows(&port)?)),
                Some(Need::Parameter { node, name }) => {
                    let gifts = self.preview(&Port::new(&node, MAIN), Extent::SAMPLE_ROWS)?.gifts;
                    let text = gifts.iter().find_map(|gift| match gift {
                        Gift::Parameter(own, value) if *own == name => Cells::new(value).ok()?.text(0),
                        _ => None,
                    });
                    let Some(text) = text else {
                        return refusal(format!("\"{node}\" gives @{name} no value to keep."));
                    };
                    self.parameters.insert(name, text);
                }
                Some(need) => return refusal(need.explain(&bench.plan, &self.name)),
            }
        }
    }

    fn real_rows(&self, port: &Port) -> Failing<Table> {
        let planned = &self.plan.nodes[&port.node];
        if !planned.is_loop() {
            let rows = if self.keys_of(port).is_empty() { Extent::SAMPLE_ROWS } else { SEARCHED_ROWS };
            return self.preview(port, rows).map(|rows| rows.table);
        }
        // The sources in a loop show its first pass, so that is the one to keep. No path of this machine goes with it.
        let cast = Cast::of(self.plan, &port.node);
        let passes = tap::collect(self.plan, self.checked, (port, &cast), usize::MAX, self.session, self.control)?;
        let first = passes.into_iter().flatten().next().unwrap_or_default().head(1);
        let folder = self.plan.folder.join("").to_string_lossy().into_owned();
        let relative = |field| {
            let values = first.values(field)?;
            let cells = values.texts()?.iter().map(|text| text.map(|text| text.strip_prefix(&folder).unwrap_or(text)));
            Values::from_cells(field.kind, cells)
        };
        let columns = first.schema.fields().map(relative).collect::<Result<_, _>>();
        columns.and_then(|columns| Table::of_columns(first.schema.clone(), columns)).map_err(|error| vec![error.into()])
    }

    /// The columns by which later nodes look in these rows, each with the columns of their first input.
    fn keys_of(&self, port: &Port) -> Vec<(String, Vec<String>)> {
        let (mut fed, mut keys) = (HashSet::from([&*port.node]), Vec::new());
        for planned in self.plan.in_order() {
            let Some(wire) = planned.wires.iter().find(|wire| fed.contains(&*wire.from.node)) else { continue };
            if planned.inputs.first().is_some_and(|first| first.name == wire.input) {
                fed.insert(planned.name());
                continue;
            }
            let named = columns_named(self.plan, &planned.node);
            let of = |side| named.iter().filter(move |(of, _)| *of == side).map(|(_, name)| name.clone());
            keys.extend(of(ColumnsOf::SecondInput).map(|key| (key, of(ColumnsOf::FirstInput).collect())));
        }
        keys
    }

    /// The first rows of each source. One that is looked in gives the rows that those of the others would find.
    fn chosen(&self, count: usize) -> Done<IndexMap<Port, Table>> {
        let mut chosen: IndexMap<Port, Table> =
            self.sources.iter().map(|(port, rows)| (port.clone(), rows.head(count))).collect();
        for (port, rows) in self.sources.iter().filter(|(_, rows)| rows.height() > count) {
            let mut found = Vec::new();
            for (key, partners) in self.keys_of(port) {
                let mut sought = HashSet::new();
                for (_, other) in chosen.iter().filter(|(other, _)| *other != port) {
                    sought.extend(
                        tables::cells(other, partners.iter().map(String::as_str))?.into_iter().flatten().flatten(),
                    );
                }
                let keys = tables::cells(rows, [&*key].into_iter())?;
                let is_sought = |key: &[Option<String>]| key.iter().flatten().any(|key| sought.contains(key));
                found
                    .extend(keys.iter().zip(0..).filter(|(key, _)| is_sought(key)).map(|(_, row)| row).take(2 * count));
            }
            found.sort_unstable();
            found.dedup();
            if !found.is_empty() {
                chosen[port].frame = rows.frame.take(&IdxCa::from_vec("".into(), found))?;
            }
        }
        Ok(chosen)
    }

    /// The test without its expectation.
    fn section(&self, chosen: &IndexMap<Port, Table>) -> Failing<Map<String, Json>> {
        let given = chosen.iter().map(|(port, rows)| Ok((port.to_string(), given(port, rows)?)));
        let given: Map<String, Json> = given.collect::<Done<_>>().map_err(|problem| vec![problem])?;
        let parts = [("parameters", json!(self.parameters)), ("given", given.into())];
        Ok(parts.into_iter().filter(|(_, part)| *part != json!({})).map(|(key, part)| (key.to_owned(), part)).collect())
    }

    fn edit(&self, section: &Map<String, Json>) -> Edit {
        Edit::Test(TestEdit::Add { name: self.name.clone(), test: section.clone() })
    }

    /// As it will be read from the file.
    fn test(&self, section: &Map<String, Json>) -> Failing<Test> {
        let document = Document::default().edited(&[self.edit(section)]).or_else(refusal)?;
        Ok(document.package().tests.get(&self.name).cloned().unwrap_or_default())
    }

    fn rows(&self, section: &Map<String, Json>, now: Option<&str>) -> Failing<Table> {
        let mut test = self.test(section)?;
        test.now = now.map(str::to_owned);
        Bench::new(self.plan, &test, &self.apart)?.rows_at(&self.port, self.control)
    }

    fn finish(&self) -> Failing<Kept> {
        let (one, now) = (|problem| vec![problem], chrono::Local::now().format("%Y-%m-%d %H:%M:%S").to_string());
        let attempt = |count| -> Failing<_> {
            let chosen = self.chosen(count).map_err(one)?;
            let section = self.section(&chosen)?;
            Ok((self.rows(&section, Some(&now))?, chosen, section))
        };
        let mut best = attempt(ROWS[0])?;
        for count in &ROWS[1..] {
            if best.0.height() == 0 {
                best = attempt(*count).ok().filter(|more| more.0.height() > 0).unwrap_or(best);
            }
        }
        let (rows, chosen, mut section) = best;
        let again = self.rows(&section, Some(&now))?;
        let is_same =
            |other: &Table, names: &[&str]| tables::text_of(&rows, names).ok() == tables::text_of(other, names).ok();
        let (steady, varying): (Vec<&str>, Vec<&str>) = rows.schema.names().partition(|name| is_same(&again, &[name]));
        if steady.is_empty() {
            return refusal("No column has the same values in each run, so there is nothing to expect.");
        }
        if !self.rows(&section, Some(OTHER_CLOCK)).is_ok_and(|other| is_same(&other, &steady)) {
            section.insert("now".to_owned(), now.clone().into());
        }
        let mut expected = json!({ "data": tables::text_of(&rows, &steady).map_err(one)? });
        varying.iter().take(1).for_each(|_| expected["some_columns"] = true.into());
        section.insert("expect".to_owned(), json!({ self.port.to_string(): expected }));
        if json!(section).to_string().len() > MOST_KILOBYTES << 10 {
            return refusal(format!("The test would take more than {MOST_KILOBYTES} KB. Write one with smaller rows."));
        }
        let holds = |own| matches!(comparison::mismatch(own, &rows), Ok(None));
        if !self.test(&section)?.expect.iter().all(holds) {
            return refusal("These rows cannot be written as a table's text. Keep the preview of another node.");
        }
        let summary = self.summary(&chosen, rows.height(), &varying);
        Ok(Kept { name: self.name.clone(), edit: self.edit(&section), summary, caution: self.caution(&chosen) })
    }

    fn summary(&self, chosen: &IndexMap<Port, Table>, rows: usize, varying: &[&str]) -> String {
        let mut text = format!("The test \"{}\" expects {} at {}", self.name, counted(rows as u64, "row"), self.port);
        let given = chosen.iter().map(|(port, rows)| format!("{} of {port}", grouped(rows.height() as u64)));
        text.extend((!chosen.is_empty()).then(|| format!(", from {}", Vec::from_iter(given).join(" and "))));
        text.push('.');
        text.extend(
            (!varying.is_empty()).then(|| format!(" It leaves out what each run changes: {}.", some_quoted(varying))),
        );
        text
    }

    fn caution(&self, chosen: &IndexMap<Port, Table>) -> Option<String> {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)passw|pwd|secret|token($|[^s])|api.?key|private.?key|credential")
                .expect("the pattern is valid")
        });
        let hider = chosen.keys().filter(|port| !self.is_hidden(port)).find_map(|port| {
            let fed = self.plan.fed_by(&port.node);
            let mut hiders = self.plan.in_order().filter(|planned| planned.says(|step| step.hides_values()));
            Some((port, hiders.find(|planned| fed.contains(planned.name()))?.name()))
        });
        let names =
            chosen.values().flat_map(|rows| rows.schema.names()).chain(self.parameters.keys().map(String::as_str));
        let secrets: Vec<&str> = names.filter(|name| SECRET.is_match(name)).collect();
        let reasons = [
            hider.map(|(port, hider)| {
                format!("It would store rows of {port} as they are before \"{hider}\" hides their values.")
            }),
            (!secrets.is_empty())
                .then(|| format!("It would store the values of {}, which may be secret.", some_quoted(secrets))),
        ];
        let reasons: Vec<String> = reasons.into_iter().flatten().collect();
        (!reasons.is_empty()).then(|| format!("{} Whoever gets the package can read them.", reasons.join(" ")))
    }
}

/// The entry for these rows, if they can be read back from it as they are.
fn given(port: &Port, rows: &Table) -> Done<Json> {
    let names: Vec<&str> = rows.schema.names().collect();
    let types = rows.schema.fields().map(|field| (field.name.clone(), tables::type_spelling(field.kind))).collect();
    let given = Given { port: port.clone(), data: tables::text_of(rows, &names)?, types };
    let read_back = tables::given(&given, &HashMap::new(), None).and_then(|back| tables::text_of(&back, &names));
    match read_back.is_ok_and(|text| text == given.data) {
        true => Ok(json!({ "data": given.data, "types": given.types })),
        false => Err(Diagnostic::error(format!("The rows of {port} cannot be written as a table's text."))),
    }
}
