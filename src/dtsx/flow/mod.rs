//! A data flow. SSIS knows a column by its lineage id and Flumen by its name, so each wire is followed with both.

mod classes;
mod columns;
mod combine;
mod databases;
mod errors;
mod flat_files;
mod lookup;
mod other_files;
mod piece;
mod quality;
mod reshape;
mod rows;
mod wire;
mod workbooks;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::json;

use super::converter::Converter;
use super::draft::{Level, Unit, in_order, legal_name};
use super::markup::Markup;
use super::{Item, Status};
use crate::formats::xml::Element;
use crate::spelling::free_name;
use piece::Piece;
use wire::Wire;

const NUMBERED: [&str; 8] =
    ["component", "property", "connection", "input", "inputColumn", "output", "outputColumn", "externalMetadataColumn"];
const LOOSE: &str = "No path leads to it, so it is switched off, with all that follows it.";

/// What the components of one data flow know of each other.
struct Flow<'a> {
    /// For each input, the output that feeds it.
    feeders: HashMap<&'a str, &'a str>,
    wired: HashSet<&'a str>,
    /// The lineage ids that some component reads.
    read: HashSet<&'a str>,
    /// The outputs so far.
    wires: HashMap<&'a str, Wire>,
    /// The variables that its Row Counts set.
    counted: Vec<String>,
    components: Vec<&'a Element>,
    /// The number that SSIS gives to each lineage id when it loads the package.
    numbers: HashMap<&'a str, i64>,
}

fn ports<'a>(component: &'a Element, sort: &str) -> Vec<&'a Element> {
    component.items(sort).into_iter().filter(|port| !port.is("dangling")).collect()
}

fn lineage(column: &Element) -> &str {
    column.get("lineageId").unwrap_or_default()
}

impl<'a> Flow<'a> {
    fn of(pipeline: &'a Element) -> Self {
        let components = pipeline.items("component");
        let paths =
            pipeline.items("path").into_iter().filter_map(|path| Some((path.get("endId")?, path.get("startId")?)));
        let feeders: HashMap<_, _> = paths.collect();
        let inputs = components.iter().flat_map(|own| own.items("input"));
        let read = inputs.flat_map(|input| input.items("inputColumn")).map(lineage).collect();
        let numbered = pipeline.descendants().into_iter().filter(|own| NUMBERED.contains(&own.local())).zip(2..);
        let columns = numbered.filter(|(own, _)| own.local() == "outputColumn");
        let numbers = columns.map(|(own, number)| (lineage(own), lineage(own).parse().unwrap_or(number))).collect();
        let counters = components.iter().filter(|own| classes::of(own).0 == "Row Count");
        let counted = counters.filter_map(|own| own.property("VariableName")).collect();
        Self {
            wired: feeders.values().copied().collect(),
            feeders,
            read,
            wires: HashMap::new(),
            counted,
            components,
            numbers,
        }
    }

    fn order(&self) -> Vec<usize> {
        let numbered = || self.components.iter().enumerate();
        let owners: HashMap<_, _> = numbered()
            .flat_map(|(at, own)| own.items("output").into_iter().map(move |port| (port.key(), at)))
            .collect();
        let inputs = numbered().flat_map(|(at, own)| own.items("input").into_iter().map(move |port| (port.key(), at)));
        let links: Vec<_> =
            inputs.filter_map(|(input, to)| Some((*owners.get(self.feeders.get(input)?)?, to))).collect();
        in_order(self.components.len(), &links)
    }
}

impl<'a> Converter<'a> {
    /// `computed` has the property expressions, as `[component].[property]` in small letters.
    pub(super) fn data_flow(
        &mut self,
        task: &'a Element,
        mut computed: IndexMap<String, &'a str>,
        item: &mut Item,
    ) -> Level {
        let mut level = Level::default();
        level.annotations = self.layout.take_annotations(task);
        let Some(mut flow) = task.data().map(Flow::of) else { return level };
        let names: Vec<String> = flow.components.iter().map(|own| level.claim(own.title())).collect();
        let task_locale = self.locale;
        for at in flow.order() {
            let component = flow.components[at];
            let start = format!("[{}].[", component.title().to_lowercase());
            let own = computed.extract_if(.., |name, _| name.starts_with(&start));
            self.computed =
                own.map(|(name, text)| (name[start.len()..].trim_end_matches(']').to_owned(), text)).collect();
            self.locale = task_locale.or_id(component.number("localeId"));
            let mut unit = self.component(component, &names[at], &mut flow, &mut level);
            let old_key = format!("{}/components/{}", task.setting("DTSID").unwrap_or_default(), component.key());
            unit.spot = self.layout.spot(component.key()).or(self.layout.spot(&old_key));
            Self::describe(&mut unit, component);
            level.units.push(unit);
        }
        for name in computed.keys() {
            item.remark(
                Status::Approximate,
                &format!("The property expression for {name} names no component, and was left out."),
            );
        }
        level
    }

    fn component(&mut self, component: &'a Element, name: &str, flow: &mut Flow<'a>, level: &mut Level) -> Unit {
        let (title, conversion) = classes::of(component);
        let mut piece = Piece::new(self, flow, level, component, name);
        let refusal = conversion(&mut piece).and_then(|()| piece.check_outputs()).err();
        piece.remark_on_counts();
        // SSIS leaves out what no rows can reach.
        let is_loose = !component.items("input").is_empty() && piece.feeds().is_empty() && classes::is_known(&title);
        let refusal = if is_loose { Some(LOOSE.to_owned()) } else { refusal };
        if let Some(reason) = &refusal {
            piece.give_up(&title, reason);
        }
        if is_loose {
            piece.nodes.iter_mut().for_each(|node| node.set(json!({ "disabled": true })));
            piece.converter.remarks = vec![LOOSE.to_owned()];
        }
        let refusal = refusal.filter(|_| !is_loose);
        let Piece { nodes, outputs, .. } = piece;
        flow.wires.extend(outputs);
        let item = self.item(component.title(), &title, refusal.as_deref());
        Unit { nodes, name: name.to_owned(), item: Some(item), spot: None }
    }
}

impl Piece<'_, '_> {
    fn check_outputs(&self) -> super::Tried<()> {
        let lost = ports(self.element, "output")
            .into_iter()
            .find(|own| self.is_wired(own) && !self.outputs.contains_key(own.key()));
        lost.map_or(Ok(()), |own| Err(format!("Flumen has nothing like its output \"{}\".", own.title())))
    }

    /// Makes the node that stands for the component, with its wires and the columns of its outputs.
    fn give_up(&mut self, title: &str, reason: &str) {
        let feeds: Vec<Wire> = self.feeds().into_iter().map(|feed| feed.wire).collect();
        let (mut outputs, mut names) = (Vec::new(), Vec::new());
        self.outputs.clear();
        for output in ports(self.element, "output") {
            let name = free_name(&legal_name(output.title()), |name| names.iter().any(|own| own == name));
            let keeps_input = output.setting("synchronousInputId").is_some_and(|id| id != "0") && !feeds.is_empty();
            let mut wire = if keeps_input { feeds[0].clone() } else { Wire::default() };
            wire.port = if names.is_empty() { self.name.clone() } else { format!("{}.{name}", self.name) };
            let own = output.items("outputColumn").into_iter();
            let columns: Vec<_> =
                own.map(|own| json!({ "name": wire.add(own), "type": super::types::Declared::of(own).name })).collect();
            outputs.push(json!({ "name": name, "keeps_input": keeps_input.then_some(true), "columns": (!columns.is_empty()).then_some(columns) }));
            self.outputs.insert(output.key(), wire);
            names.push(name);
        }
        let mut node = self.converter.unconverted(&self.name, title, self.element, reason);
        let original = node.settings.shift_remove("original");
        node.set(json!({ "inputs": feeds.iter().map(|wire| &wire.port).collect::<Vec<_>>(), "outputs": outputs, "original": original }));
        self.nodes = vec![node];
    }
}
