//! A package as one HTML page. It has no script: a column is a link, and CSS shows the panel that it leads to.

mod diagram;
mod panels;
mod secrets;
mod settings;

use std::borrow::Cow;
use std::collections::HashMap;

use super::graph::{Id, Lineage, Link, REFERENCE, WRITTEN, What};
use super::report::words_for;
use super::walks::Origins;
use crate::engine::{Checked, Plan, Planned};
use crate::nodes::{How, MAIN};
use crate::package::{Package, Port, inner_name};
use crate::values::format::{counted, grouped};

/// Beyond these, a list of origins only says how many more there are.
const MOST_ORIGINS: usize = 20;
/// More columns than these that only pass a node are folded away, which also spares a browser their layout.
const MOST_PASSING: usize = 12;

/// Of a whole plan, and its check.
pub fn page(plan: &Plan, checked: &Checked) -> String {
    let lineage = Lineage::of(plan, checked);
    let mut page = Page::new(plan, &lineage);
    let package = &plan.package;
    let name = package.name.clone().unwrap_or_else(|| crate::paths::name(&plan.file));
    let (diagram, nodes) = (page.diagram("", package), page.level("", package));
    let ((panels, lights), index) = (page.panels(), page.index());
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{name}</title>\n<style>\n{style}{lights}</style>\n</head>\n<body>\n{panels}\
         <main>\n<header><h1>{name}</h1>{about}</header>\n{diagram}<div class=\"details\">\n{nodes}</div>\n</main>\n\
         {index}</body>\n</html>\n",
        name = text(&name),
        style = include_str!("style.css"),
        about = paragraph(package.description.as_deref().unwrap_or_default()),
    )
}

/// Every name and value of the package passes through here. Ids and classes are only ever numbers.
fn text(text: &str) -> Cow<'_, str> {
    let is_unseen = |sign: char| sign.is_control() && !"\n\r\t".contains(sign);
    if !text.contains(is_unseen) {
        return quick_xml::escape::escape(text);
    }
    let spelt = |sign: char| if is_unseen(sign) { sign.escape_default().to_string() } else { sign.to_string() };
    quick_xml::escape::escape(text.chars().map(spelt).collect::<String>())
}

fn paragraph(words: &str) -> String {
    if words.is_empty() { String::new() } else { format!("<p>{}</p>", text(&secrets::hidden_in(words))) }
}

struct Page<'a> {
    plan: &'a Plan,
    lineage: &'a Lineage,
    origins: Origins<'a>,
    /// For each spot, where it first has its name and value. It shares that one's panel.
    firsts: Vec<Id>,
    /// The numbers of the wires that are drawn, by the place that they come from and the node that they lead to.
    wires: HashMap<(usize, &'a str), usize>,
}

impl<'a> Page<'a> {
    fn new(plan: &'a Plan, lineage: &'a Lineage) -> Self {
        let mut firsts = Vec::with_capacity(lineage.spots.len());
        for id in 0..lineage.spots.len() {
            firsts.push(lineage.passed_from(id).and_then(|earlier| firsts.get(earlier).copied()).unwrap_or(id));
        }
        Self { plan, lineage, origins: Origins::new(lineage), firsts, wires: HashMap::new() }
    }

    fn node_link(&self, name: &str, label: &str) -> String {
        match self.plan.nodes.get_index_of(name) {
            Some(at) => format!("<a href=\"#s{at}\">{}</a>", text(label)),
            None => text(label).into_owned(),
        }
    }

    fn chip(&self, id: Id, label: &str) -> String {
        match self.lineage.is_rows(id) {
            true => self.node_link(&self.lineage.port_of(id).node, label),
            false => format!("<a class=\"chip k{0}\" href=\"#c{0}\">{1}</a>", self.firsts[id], text(label)),
        }
    }

    /// Each way in which something depends on others, with those.
    fn ways(&self, links: &[Link], most: usize) -> String {
        let mut links = links.to_vec();
        links.sort_by_key(|link| link.how.place());
        let way = |same: &[Link]| {
            let chips = same.iter().take(most).map(|link| self.chip(link.spot, &self.lineage.label(link.spot)) + " ");
            let more = (same.len() > most).then(|| format!("and {} more", grouped((same.len() - most) as u64)));
            format!("<div><i>{}</i> {}</div>", words_for(same[0].how), chips.chain(more).collect::<String>())
        };
        links.chunk_by(|a, b| a.how == b.how).map(way).collect()
    }

    /// The parameters, connections and nodes of the package, or of a node that holds others.
    fn level(&mut self, prefix: &str, package: &Package) -> String {
        let mut html = self.parameters(prefix, package) + &*settings::connections(package);
        let mut nodes: Vec<_> =
            package.nodes.keys().filter_map(|name| self.plan.nodes.get_full(&format!("{prefix}{name}"))).collect();
        nodes.sort_by_key(|(_, name, _)| {
            self.lineage
                .places
                .get_index_of(&Port::new(name, MAIN))
                .or_else(|| {
                    let first = self.plan.nodes[*name].outputs.first()?;
                    self.lineage.places.get_index_of(&Port::new(name, &first.name))
                })
                .unwrap_or(usize::MAX)
        });
        for (at, name, planned) in nodes {
            let title = planned.kind.map_or(&*planned.node.kind, |kind| kind.title);
            let off = if planned.common.disabled { ", switched off" } else { "" };
            html += &format!(
                "<section id=\"s{at}\"><h2>{} <small>{}{off}</small></h2>{}<div class=\"pair\"><div>{}</div><div>{}</div></div>",
                text(name),
                text(title),
                paragraph(&planned.common.description),
                self.settings(prefix, planned),
                self.outputs(planned),
            );
            if let Some(body) = &planned.body {
                let prefix = inner_name(name, "");
                html += &(self.diagram(&prefix, body) + &*self.level(&prefix, body));
            }
            html += "</section>\n";
        }
        html
    }

    fn parameters(&self, prefix: &str, package: &Package) -> String {
        let place = self.lineage.places.get_index_of(&Port::new(prefix.strip_suffix('/').unwrap_or_default(), MAIN));
        let rows = package.parameters.iter().map(|own| {
            let id = place.and_then(|place| self.lineage.find(place, What::Parameter(own.name.clone())));
            let label = format!("@{}", own.name);
            format!(
                "<tr><td>{}</td><td><i>{}</i></td><td><code>{}</code></td><td>{}</td></tr>",
                id.map_or_else(|| text(&label).into_owned(), |id| self.chip(id, &label)),
                own.kind.name_and_example().0,
                text(&secrets::shown(&own.name, &own.text)),
                paragraph(own.asking.description.as_deref().unwrap_or_default()),
            )
        });
        match rows.collect::<String>() {
            none if none.is_empty() => none,
            rows => format!("<section><h2>Parameters</h2><table>{rows}</table></section>\n"),
        }
    }

    fn outputs(&mut self, planned: &Planned) -> String {
        let lineage = self.lineage;
        let own = planned.outputs.iter().map(|output| &*output.name);
        let names: indexmap::IndexSet<&str> = [MAIN].into_iter().chain(own).chain([REFERENCE, WRITTEN]).collect();
        let mut html = String::new();
        for output in names {
            let Some((at, _, place)) = lineage.places.get_full(&Port::new(planned.name(), output)) else { continue };
            if place.is_idle || place.columns.is_empty() {
                continue;
            }
            let name = if output.is_empty() { String::new() } else { format!("{}: ", text(output)) };
            let is_open = lineage.find(at, What::Others).is_some();
            let count = counted((place.columns.len() - usize::from(is_open)) as u64, "column");
            html += &format!(
                "<h3>{name}{count}{}</h3>",
                if is_open { ", and * for those that only a run can name" } else { "" }
            );
            let is_new = |id: &&Id| place.is_target || self.firsts[**id] == **id && !lineage.parts(**id).is_empty();
            let (new, passed): (Vec<&Id>, Vec<&Id>) = place.columns.iter().partition(is_new);
            let chips: String = passed.iter().map(|id| self.chip(**id, &lineage.name(**id)) + " ").collect();
            html += &match passed.len() > MOST_PASSING && !place.is_source {
                true => format!(
                    "<details><summary>{} pass through</summary>{chips}</details>",
                    grouped(passed.len() as u64)
                ),
                false => chips,
            };
            html += "<table>";
            for &id in new {
                let links = if place.is_target { self.origins.of(id).to_vec() } else { lineage.parts(id).to_vec() };
                let (chip, ways) = (self.chip(id, &lineage.name(id)), self.ways(&links, MOST_ORIGINS));
                html += &format!("<tr><td>{chip}</td><td>{ways}</td></tr>");
            }
            let direct = lineage.find(at, What::Rows).into_iter().flat_map(|rows| &lineage.bases[rows]);
            let deciding = match place.is_target {
                true => self.origins.of_rows(at),
                false => direct.copied().filter(|link| link.how != How::Copied).collect(),
            };
            if !deciding.is_empty() {
                html += &format!("<tr><td><i>rows</i></td><td>{}</td></tr>", self.ways(&deciding, MOST_ORIGINS));
            }
            html += "</table>";
        }
        html
    }

    /// What stands in place of a panel until a column is chosen.
    fn index(&self) -> String {
        let end = |at: usize| {
            let (port, columns) = (self.lineage.port(at), &self.lineage.places[at].columns);
            let chips: String = columns.iter().map(|id| self.chip(*id, &self.lineage.name(*id)) + " ").collect();
            let store = text(self.lineage.places[at].store.as_deref().unwrap_or_default());
            format!("<h3>{} <small>{store}</small></h3>{chips}", self.node_link(&port.node, &port.to_string()))
        };
        format!(
            "<aside class=\"index\"><h2>Lineage</h2><p>Click a column to see where it comes from and what it feeds.</p>{}</aside>\n",
            self.lineage.ends().into_iter().map(end).collect::<String>()
        )
    }
}
