//! A panel for each column with its path, and the rules that light that path in the diagrams.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::{MOST_ORIGINS, Page, text};
use crate::lineage::graph::{Id, Link};
use crate::lineage::highlight::{Side, holders};

/// All paths together can grow with the square of a package. Past so many steps, a panel shows only the next one.
const MOST_STEPS: usize = 200_000;

/// For each node, wire and chip, by its selector, the panels that light it as each side of their path.
type Lights = IndexMap<(String, Side), Vec<Id>>;

/// It ends in one id or class. A browser would try a rule that ends in a list on every element of the page.
fn rule(((selector, side), panels): (&(String, Side), &Vec<Id>)) -> String {
    let colour = match side {
        Side::Upstream => "up",
        Side::Chosen => "chosen",
        Side::Downstream => "down",
    };
    let panels: Vec<String> = panels.iter().map(|id| format!("#c{id}")).collect();
    format!(":target:is({})~main {selector}{{--lit:var(--{colour});--seen:1}}\n", panels.join(","))
}

fn part(heading: &str, side: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("<h3 class=\"{side}\">{heading}</h3>{body}") }
}

impl Page<'_> {
    /// The panels, and the CSS.
    pub(super) fn panels(&self) -> (String, String) {
        let (lineage, mut steps) = (self.lineage, 0);
        let (mut panels, mut lights) = (String::new(), Lights::new());
        for id in (0..lineage.spots.len()).filter(|id| self.firsts[*id] == *id && !lineage.is_rows(*id)) {
            let is_whole = steps < MOST_STEPS;
            let goes_on = |own: Id| is_whole || self.firsts[own] == id;
            let (upstream, downstream) = (lineage.upstream(id, goes_on), lineage.downstream(id, goes_on));
            steps += upstream.iter().chain(&downstream).map(|own| lineage.parts(*own).len()).sum::<usize>();
            panels += &self.panel(&upstream, &downstream, is_whole);
            if is_whole {
                self.light(&upstream, &downstream, &mut lights);
            }
        }
        (panels, lights.iter().map(rule).collect())
    }

    fn step(&self, id: Id, parts: &[Link]) -> String {
        let start = self.lineage.start(id).map(|start| format!("<div><i>{}</i></div>", text(&start)));
        let first = |link: &Link| Link { spot: self.firsts[link.spot], ..*link };
        let parts: Vec<Link> = parts.iter().map(first).collect::<IndexSet<_>>().into_iter().collect();
        let ways = start.unwrap_or_default() + &*self.ways(&parts, MOST_ORIGINS);
        let (chip, node) = (self.chip(id, &self.lineage.label(id)), &self.lineage.port_of(id).node);
        format!(
            "<div class=\"step\">{chip} <small>{}</small>{ways}</div>",
            self.node_link(node, self.lineage.place_of(id).title)
        )
    }

    fn panel(&self, upstream: &[Id], downstream: &[Id], is_whole: bool) -> String {
        let (lineage, id) = (self.lineage, upstream[0]);
        let is_first = |own: &&Id| self.firsts[**own] == **own;
        let earlier = upstream.iter().take(if is_whole { usize::MAX } else { 1 }).filter(is_first);
        let comes_from = earlier.map(|own| self.step(*own, lineage.parts(*own))).collect();
        let passes = downstream[1..].iter().filter(|own| self.firsts[**own] == id).map(|own| lineage.port_of(*own));
        let passes: Vec<String> = passes.map(|port| self.node_link(&port.node, &port.to_string())).collect();
        let fed: HashSet<Id> = downstream.iter().copied().collect();
        let feeds = downstream[1..].iter().filter(is_first).map(|&own| match is_whole {
            true => self
                .step(own, &Vec::from_iter(lineage.parts(own).iter().copied().filter(|link| fed.contains(&link.spot)))),
            false => self.chip(own, &lineage.label(own)) + " ",
        });
        let decided = lineage.decided(downstream);
        let decides = decided.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let (node, links) = (&lineage.port_of(same[0].0).node, Vec::from_iter(same.iter().map(|own| own.1)));
            format!("<div class=\"step\">{}{}</div>", self.node_link(node, node), self.ways(&links, MOST_ORIGINS))
        });
        let stored = downstream.iter().filter(|own| lineage.is_stored(**own));
        let parts = [
            part("Comes from", "up", comes_from),
            part("Passes through", "down", passes.join(", ")),
            part("Feeds", "down", feeds.collect()),
            part("Decides rows in", "down", decides.collect()),
            part("Is written as", "down", stored.map(|own| self.chip(*own, &lineage.label(*own)) + " ").collect()),
        ];
        format!(
            "<aside class=\"path\" id=\"c{id}\"><a class=\"close\" href=\"#\" title=\"Close\">×</a><h2>{} <small>{}</small></h2>{}{}</aside>\n",
            text(&lineage.label(id)),
            text(&lineage.types[id].map(|kind| kind.to_string()).unwrap_or_default()),
            if is_whole { "" } else { "<p>In a package of this size, follow the path step by step.</p>" },
            parts.concat(),
        )
    }

    fn light(&self, upstream: &[Id], downstream: &[Id], lights: &mut Lights) {
        let (lineage, id) = (self.lineage, upstream[0]);
        let (path, mut lit) = (lineage.path_of(upstream, downstream), IndexMap::<String, Side>::new());
        for (spot, side) in path.spots {
            for at in holders(&lineage.port_of(spot).node).filter_map(|name| self.plan.nodes.get_index_of(name)) {
                lit.entry(format!("#n{at}")).or_insert(side);
            }
        }
        for (from, to, side) in path.crossings {
            for wire in holders(&lineage.port_of(to).node).filter_map(|name| self.wires.get(&(from, name))) {
                lit.entry(format!(".w{wire}")).or_insert(side);
            }
        }
        lit.insert(format!(".k{id}"), Side::Chosen);
        lit.into_iter().for_each(|own| lights.entry(own).or_default().push(id));
    }
}
