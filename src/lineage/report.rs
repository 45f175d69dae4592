//! Answers to questions, in the shape that JSON has them.

use std::collections::HashSet;

use serde::Serialize;

use super::graph::{Id, Lineage, Link, WRITTEN, What};
use super::walks::Origins;
use crate::engine::Plan;
use crate::nodes::{How, MAIN};
use crate::package::Port;
use crate::spelling::suggest;

/// A column, or something else that a column can depend on.
#[derive(Serialize)]
pub struct Mention {
    /// As the command takes it.
    pub label: String,
    /// `column`, `other_columns`, `every_column`, `rows` or `parameter`.
    pub what: &'static str,
    pub node: Option<String>,
    pub output: Option<String>,
    pub name: Option<String>,
}

#[derive(Serialize)]
pub struct Origin {
    pub how: How,
    #[serde(flatten)]
    pub of: Mention,
}

#[derive(Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub of: Mention,
    pub from: Vec<Origin>,
    /// How it starts, where it does so here.
    pub start: Option<String>,
}

/// A value that decides about the rows of a node.
#[derive(Serialize)]
pub struct Decision {
    pub at: String,
    #[serde(flatten)]
    pub by: Origin,
}

#[derive(Serialize)]
pub struct Trace {
    #[serde(flatten)]
    pub of: Mention,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub origins: Vec<Origin>,
    pub comes_from: Vec<Step>,
    pub rows_decided_by: Vec<Decision>,
    pub feeds: Vec<Step>,
    pub decides_rows: Vec<Decision>,
    pub targets: Vec<Mention>,
}

#[derive(Serialize)]
pub struct Traced {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub origins: Vec<Origin>,
}

/// The columns at a port, each with its origins.
#[derive(Serialize)]
pub struct Summary {
    pub node: String,
    pub output: Option<String>,
    /// The file or the table of a target.
    pub writes: Option<String>,
    pub columns: Vec<Traced>,
    pub rows_decided_by: Vec<Origin>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Ports(Vec<Summary>),
    Column(Box<Trace>),
}

/// What stands between a value or a node, and what it depends on in this way.
pub fn words_for(how: How) -> &'static str {
    match how {
        How::Copied => "copied from",
        How::May => "may depend on",
        How::Computed => "computed from",
        How::Made => "made as",
        How::Filter => "filtered by",
        How::Match => "matched on",
        How::Group => "grouped by",
        How::Order => "ordered by",
        How::Check => "checked by",
        How::Setting => "set up by",
    }
}

fn filled(text: &str) -> Option<String> {
    Some(text.to_owned()).filter(|text| !text.is_empty())
}

impl Lineage {
    /// Of every target, or of the ends of a package that has none.
    pub fn overview(&self) -> Vec<Summary> {
        let mut origins = Origins::new(self);
        self.ends().into_iter().map(|place| self.summary(place, &mut origins)).collect()
    }

    /// For `NODE[.OUTPUT][.COLUMN]` or `@parameter`. The error says what there is instead.
    pub fn answer(&self, plan: &Plan, question: &str) -> Result<Answer, String> {
        let traced = |id| Answer::Column(self.trace(id).into());
        let (node, rest) = question.split_once('.').map_or((question, None), |(node, rest)| (node, Some(rest)));
        let parameter = |node: &str, name: &str| {
            self.find(
                self.places.get_index_of(&Port::new(node, MAIN))?,
                What::Parameter(name.strip_prefix('@')?.to_owned()),
            )
        };
        let Some(planned) = plan.nodes.get(node) else {
            let parameters = plan.package.parameters.iter().map(|own| format!("@{}", own.name));
            let names: Vec<String> = plan.nodes.keys().cloned().chain(parameters).collect();
            let (what, advice) = (
                if node.starts_with('@') { "parameter" } else { "node" },
                suggest(node, names.iter().map(String::as_str)),
            );
            return parameter("", question)
                .map(traced)
                .ok_or_else(|| format!("There is no {what} \"{node}\".{advice}"));
        };
        let place = |output: &str| {
            let found = self.places.get_index_of(&plan.resolved(&Port::new(node, output)));
            found.filter(|own| self.find(*own, What::Rows).is_some())
        };
        // A dot can belong to a column's name, so each way to read it is tried.
        let parted = rest.and_then(|rest| rest.split_once('.'));
        let readings = parted.into_iter().chain(rest.into_iter().flat_map(|rest| [(MAIN, rest), (WRITTEN, rest)]));
        let readings: Vec<(usize, &str)> = readings.filter_map(|(output, name)| Some((place(output)?, name))).collect();
        if let Some(id) = readings
            .iter()
            .find_map(|(place, name)| self.find(*place, What::column(name)))
            .or_else(|| parameter(node, rest?))
        {
            return Ok(traced(id));
        }
        if let Some(place) = rest.map_or_else(|| place(WRITTEN).or(place(MAIN)), place) {
            return Ok(Answer::Ports(vec![self.summary(place, &mut Origins::new(self))]));
        }
        if let Some(others) = readings.iter().find_map(|(place, _)| self.find(*place, What::Others)) {
            return Ok(traced(others));
        }
        Err(match readings.first() {
            Some((place, name)) => {
                let names: Vec<String> = self.places[*place].columns.iter().map(|id| self.name(*id)).collect();
                let advice = suggest(name, names.iter().map(String::as_str));
                format!("{} has no column \"{name}\".{advice}", self.port(*place))
            }
            None => {
                let output = parted.map_or(MAIN, |(output, _)| output);
                let idle = || match &planned.skipped_for {
                    Some(off) => format!("No rows come from \"{node}\" while \"{off}\" is switched off."),
                    None => format!("No rows come from {}.", Port::new(node, output)),
                };
                plan.port_problem(&plan.completed(&Port::new(node, output))).unwrap_or_else(idle)
            }
        })
    }

    fn summary(&self, place: usize, origins: &mut Origins) -> Summary {
        let traced = |&id: &Id| Traced {
            name: self.name(id),
            kind: self.types[id].map(|kind| kind.to_string()),
            origins: origins.of(id).iter().map(|link| self.origin(*link)).collect(),
        };
        let (port, columns) = (self.port(place), self.places[place].columns.iter().map(traced).collect());
        let rows_decided_by = origins.of_rows(place).into_iter().map(|link| self.origin(link)).collect();
        let writes = self.places[place].store.clone().filter(|_| self.places[place].is_target);
        Summary { node: port.node.clone(), output: filled(&port.output), writes, columns, rows_decided_by }
    }

    fn trace(&self, id: Id) -> Trace {
        let downstream = self.downstream(id, |_| true);
        let fed: HashSet<Id> = downstream.iter().copied().collect();
        let decisions = |all: Vec<(Id, Link)>| {
            let each =
                all.into_iter().map(|(rows, by)| Decision { at: self.port_of(rows).node.clone(), by: self.origin(by) });
            each.collect()
        };
        Trace {
            of: self.mention(id),
            kind: self.types[id].map(|kind| kind.to_string()),
            origins: Origins::new(self).of(id).iter().map(|link| self.origin(*link)).collect(),
            comes_from: self.upstream(id, |_| true).into_iter().map(|own| self.step(own, |_| true)).collect(),
            rows_decided_by: decisions(self.deciding(self.spots[id].place)),
            feeds: downstream[1..].iter().map(|own| self.step(*own, |part| fed.contains(&part))).collect(),
            decides_rows: decisions(self.decided(&downstream)),
            targets: downstream.iter().filter(|own| self.is_stored(**own)).map(|own| self.mention(*own)).collect(),
        }
    }

    pub(super) fn is_stored(&self, id: Id) -> bool {
        self.place_of(id).is_target && self.is_column(id)
    }

    fn step(&self, id: Id, is_wanted: impl Fn(Id) -> bool) -> Step {
        let from = self.parts(id).iter().filter(|link| is_wanted(link.spot)).map(|link| self.origin(*link)).collect();
        Step { of: self.mention(id), from, start: self.start(id) }
    }

    /// How a value starts, if it does so at this spot.
    pub(super) fn start(&self, id: Id) -> Option<String> {
        let (place, what) = (self.place_of(id), &self.spots[id].what);
        self.starts(id).then(|| match what {
            What::Parameter(_) if self.port_of(id).node.is_empty() => "given to the run".to_owned(),
            What::Parameter(_) => format!("set by {}", place.title),
            What::Rows => format!("left by {}", place.title),
            _ if place.is_source => match &place.store {
                Some(store) => format!("read by {} from {store}", place.title),
                None => format!("read by {}", place.title),
            },
            _ => format!("made by {}", place.title),
        })
    }

    fn origin(&self, Link { spot, how }: Link) -> Origin {
        Origin { how, of: self.mention(spot) }
    }

    fn mention(&self, id: Id) -> Mention {
        let (what, name) = match &self.spots[id].what {
            What::Column(name) => ("column", Some(name.to_string())),
            What::Others => ("other_columns", None),
            What::Every => ("every_column", None),
            What::Rows => ("rows", None),
            What::Parameter(name) => ("parameter", Some(name.clone())),
        };
        let Port { node, output } = self.port_of(id);
        Mention { label: self.label(id), what, node: filled(node), output: filled(output), name }
    }
}
