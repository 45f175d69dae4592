//! Goes through the nodes in their order, and links the columns of each to what they depend on.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use super::graph::{Id, Lineage, Link, REFERENCE, WRITTEN, What, copy_of};
use super::operators::{Follower, Links, State, joined};
use super::supposing::{self, Input};
use crate::diagnostic::Diagnostic;
use crate::engine::{Checked, Outliner, Plan, Planned};
use crate::expression::lookups::called_lookups;
use crate::expression::read_parameters;
use crate::nodes::{Basis, Explanations, Group, How, Lowered, MAIN, OTHERS, OUTPUT, Shape, Stream, Usage};
use crate::package::Port;
use crate::values::{Field, Schema, Type, physical_name};

/// For the ports where unnamed columns start, the names that later nodes ask of them.
type Asked = HashMap<Port, IndexSet<String>>;

impl Lineage {
    /// Of a whole plan, and its check.
    pub fn of(plan: &Plan, checked: &Checked) -> Self {
        let (lineage, asked) = Builder::run(plan, checked, &Asked::new());
        // Once those names are there from the start, every branch has them.
        let mut lineage = if asked.is_empty() { lineage } else { Builder::run(plan, checked, &asked).0 };
        lineage.finish();
        lineage
    }
}

struct Builder<'a> {
    plan: &'a Plan,
    checked: &'a Checked,
    outliner: Outliner<'a>,
    lineage: Lineage,
    /// By their places.
    schemas: HashMap<usize, Schema>,
    /// What a call of each node gives.
    answers: HashMap<&'a str, Id>,
    granted: &'a Asked,
    asked: Asked,
}

/// What a node reads by no wire.
#[derive(Default)]
struct Unwired<'a> {
    settings: BTreeMap<String, Links>,
    parameters: HashMap<&'a str, Links>,
    /// What decides about its rows.
    rows: Vec<Link>,
}

fn is_target(planned: &Planned) -> bool {
    let writes = planned.kind.is_some_and(|kind| kind.group == Group::Targets)
        || planned.has_path(|usage| usage == Usage::Write)
        || planned.writes_database()
        || planned.node.kind == OUTPUT && planned.container().is_none();
    writes && !planned.common.disabled && !planned.wires.is_empty()
}

/// Its file or table, unless a parameter picks that: the value could be a secret.
fn store_of(planned: &Planned) -> Option<String> {
    let mut fixed = ["path", "table"].into_iter().filter(|name| !planned.common.expressions.contains_key(*name));
    fixed.find_map(|name| Some(planned.node.properties.get(name)?.as_str()?.to_owned()))
}

impl<'a> Builder<'a> {
    fn run(plan: &'a Plan, checked: &'a Checked, granted: &'a Asked) -> (Lineage, Asked) {
        let (lineage, schemas, answers, asked) = Default::default();
        let mut builder =
            Self { plan, checked, outliner: Outliner::new(plan), lineage, schemas, answers, granted, asked };
        for parameter in &plan.package.parameters {
            builder.lineage.of_node("", What::Parameter(parameter.name.clone()));
        }
        plan.working().for_each(|planned| builder.node(planned));
        (builder.lineage, builder.asked)
    }

    fn node(&mut self, planned: &'a Planned) {
        let mut inputs: Vec<Input> = planned.live_wires().map(|wire| self.input(&wire.from)).collect();
        let is_source = planned.kind.is_some_and(|kind| kind.group == Group::Sources);
        let lowered = (!is_source).then(|| supposing::lower(&self.outliner, planned, &mut inputs)).flatten();
        let (mut lowered, streams) = lowered.unwrap_or_default();
        self.outliner.take(planned, std::mem::take(&mut lowered.outcomes));
        // A setting with an error has a stand-in, which would give a false answer.
        let is_sound = !lowered.problems.iter().chain(&lowered.type_problems).any(Diagnostic::is_error);
        let told = Some(std::mem::take(&mut lowered.explanations)).filter(|_| is_sound).unwrap_or_default();
        let mut states: HashMap<u64, State> =
            streams.iter().zip(&inputs).map(|(rows, input)| (rows.frame.id(), self.state_of(input))).collect();
        let mut unwired = self.unwired(planned);
        if let Some(Stream { frame, schema }) = &told.reference {
            let place = self.add_port(planned, REFERENCE, schema, &State::default());
            self.read_from_outside(planned, place);
            states.insert(frame.id(), self.state_of(&Input { place, schema: schema.clone(), supposed: Vec::new() }));
            unwired.rows.push(copy_of(self.lineage.spot(place, What::Rows)));
        }
        let outputs = self.outputs(planned, &lowered, &told, &inputs);
        let mut follower = Follower {
            lineage: &mut self.lineage,
            node: planned.name(),
            inputs: inputs.iter().map(|input| input.place).collect(),
            states,
            makings: HashMap::new(),
            settings: unwired.settings,
            used: HashSet::new(),
            parameters: unwired.parameters,
        };
        told.makings.iter().for_each(|(rows, making)| follower.makings.entry(rows.id()).or_default().push(making));
        for (property, bases) in &told.consulted {
            let read = follower.links(How::Computed, bases);
            let known = follower.settings.entry(property.clone()).or_default();
            *known = joined(How::Copied, [&read, &*known]);
        }
        let state = |(_, schema, rows): &(&str, Schema, Option<&Stream>)| match rows.filter(|_| is_sound) {
            Some(rows) => follower.state(&rows.frame).clone(),
            None if is_source => State::default(),
            None => {
                let all = follower.links(How::May, &[Basis::Everything]);
                State {
                    columns: schema.names().map(|name| (physical_name(name), all.clone())).collect(),
                    deciding: all,
                }
            }
        };
        let states: Vec<State> = outputs.iter().map(state).collect();
        link_parameters(planned, &told, &mut follower);
        unwired.rows.extend(deciding(&lowered, &told, is_sound, &mut follower));
        unwired.rows.extend(inputs.iter().map(|input| copy_of(self.lineage.spot(input.place, What::Rows))));
        for ((output, schema, _), state) in outputs.iter().zip(&states) {
            let place = self.add_port(planned, output, schema, state);
            let rows = self.lineage.spot(place, What::Rows);
            self.lineage.bases[rows].extend(&unwired.rows);
            if planned.wires.is_empty() && *output == MAIN && planned.body.is_none() && told.reference.is_none() {
                self.read_from_outside(planned, place);
            }
        }
        if let Some(place) = self.lineage.stored(planned.name()) {
            self.lineage.places[place].is_target = is_target(planned);
        }
        let answer = told.answer.map(|name| self.lineage.of_node(planned.name(), What::column(&name)));
        self.answers.extend(answer.map(|spot| (planned.name(), spot)));
    }

    fn input(&mut self, port: &Port) -> Input {
        let place = self.lineage.place(port);
        Input { place, schema: self.schemas.get(&place).cloned().unwrap_or_default(), supposed: Vec::new() }
    }

    /// Each with its columns, and its rows if the node gave any.
    fn outputs<'l>(
        &mut self,
        planned: &'l Planned,
        lowered: &'l Lowered,
        told: &'l Explanations,
        inputs: &[Input],
    ) -> Vec<(&'l str, Schema, Option<&'l Stream>)> {
        let port = |name: &str| Port::new(planned.name(), name);
        // The outputs of a mapplet, a group or a loop are those of the nodes in it.
        let own = planned.outputs.iter().filter(|_| planned.body.is_none());
        let in_use = own.filter(|output| output.needs.is_none() || self.plan.is_wired(&port(&output.name)));
        let mut names: Vec<&str> = in_use.map(|output| &*output.name).collect();
        names.extend(names.is_empty().then_some(MAIN));
        let leads_on = names.iter().any(|name| self.plan.is_wired(&port(name)));
        let mut outputs = Vec::new();
        for (at, name) in names.into_iter().enumerate() {
            let place = self.lineage.place(&port(name));
            let is_chief = at == 0 && (!leads_on || is_target(planned) || planned.body.is_some());
            self.lineage.places[place].is_idle = !is_chief && !self.plan.is_wired(&port(name));
            let rows = lowered.outputs.iter().find(|(own, _)| own == name).map(|(_, rows)| rows);
            let schema = rows
                .map(|rows| rows.schema.clone())
                .or_else(|| Some(self.checked.columns.get(&port(name))?.schema.clone()))
                .or_else(|| planned.step.as_ref().filter(|_| name == MAIN)?.declared())
                .or_else(|| planned.body.as_ref().map(|_| Schema::default()));
            let schema = schema.unwrap_or_else(|| {
                let mut passed = inputs.first().map(|input| input.schema.clone()).unwrap_or_default();
                passed.set(Field::new(OTHERS, Type::Empty));
                passed
            });
            outputs.push((name, schema, rows));
        }
        outputs.extend(told.written.as_ref().map(|rows| (WRITTEN, rows.schema.clone(), Some(rows))));
        outputs
    }

    fn add_port(&mut self, planned: &Planned, output: &str, schema: &Schema, state: &State) -> usize {
        let (port, mut schema) = (Port::new(planned.name(), output), schema.clone());
        let (place, mut columns) = (self.lineage.place(&port), IndexSet::new());
        let granted = self.granted.get(&port).into_iter().flatten().filter(|name| schema.get(name).is_none());
        let granted: Vec<&String> = granted.collect();
        let known = schema.names().map(|name| (name, name)).chain(granted.iter().map(|name| (&***name, OTHERS)));
        for (name, stands_in) in known {
            let id = self.lineage.spot(place, What::column(name));
            self.lineage.bases[id]
                .extend(state.columns.get(&physical_name(stands_in)).iter().flat_map(|own| own.iter()));
            let checked = self.checked.columns.get(&port).and_then(|known| known.schema.get(name));
            self.lineage.types[id] = checked.map(|field| field.kind);
            columns.insert(id);
        }
        granted.into_iter().for_each(|name| schema.set(Field::new(name, Type::Empty)));
        columns.sort_by_key(|id| self.lineage.spots[*id].what == What::Others);
        let rows = self.lineage.spot(place, What::Rows);
        self.lineage.bases[rows].extend(state.deciding.iter());
        self.lineage.places[place].columns = columns.into_iter().collect();
        self.lineage.places[place].title = planned.kind.map_or("an unknown kind", |kind| kind.title);
        self.lineage.places[place].store = store_of(planned);
        self.schemas.insert(place, schema);
        place
    }

    /// What it reads may be what an earlier node has stored.
    fn read_from_outside(&mut self, planned: &'a Planned, place: usize) {
        self.lineage.places[place].is_source = true;
        for node in self.outliner.fillers(planned) {
            let Some(other) = self.lineage.stored(node).filter(|own| self.lineage.places[*own].is_target) else {
                continue;
            };
            self.lineage.places[place].has_own_values |=
                self.plan.nodes[node].step.as_ref().is_some_and(|step| step.appends());
            self.lineage.read_from_file(place, other);
        }
        for cached in planned.wires.iter().filter(|wire| planned.live_wires().all(|live| live != *wire)) {
            if let Some(other) = self.lineage.places.get_index_of(&cached.from) {
                self.lineage.read_from_file(place, other);
            }
        }
        let (loaders, query) = self.outliner.loaders(planned);
        for other in Vec::from_iter(loaders.into_iter().filter_map(|node| self.lineage.stored(node))) {
            self.lineage.read_from_table(place, other, query);
        }
    }

    fn state_of(&mut self, input: &Input) -> State {
        let mut state = State::default();
        for (name, places) in &input.supposed {
            let others = places.iter().filter_map(|place| self.lineage.find(*place, What::Others));
            state.columns.insert(physical_name(name), others.map(|spot| Link { spot, how: How::May }).collect());
            // A join gives this ending to a column that is called otherwise where it comes from.
            let is_renamed = name.strip_suffix("_right").is_some_and(|own| input.schema.get(own).is_some());
            for place in self.starts_of_others(places).into_iter().flatten().filter(|_| !is_renamed) {
                self.asked.entry(self.lineage.port(place).clone()).or_default().insert(name.clone());
            }
        }
        for name in input.schema.names() {
            let link = || Links::from([copy_of(self.lineage.spot(input.place, What::column(name)))]);
            state.columns.entry(physical_name(name)).or_insert_with(link);
        }
        state
    }

    /// The places where the unnamed columns of these start, if each of those must have any column that is found here.
    fn starts_of_others(&self, places: &[usize]) -> Option<Vec<usize>> {
        let [only] = places else { return None };
        let (mut open, mut seen, mut starts) = (vec![*only], HashSet::new(), Vec::new());
        while let Some(place) = open.pop() {
            self.schemas.get(&place)?.names().filter(|name| name.contains(OTHERS)).eq([OTHERS]).then_some(())?;
            let bases = &self.lineage.bases[self.lineage.find(place, What::Others)?];
            let passes = |link: &Link| {
                (link.how, &self.lineage.spots[link.spot].what) == (How::Copied, &What::Others)
                    && self.lineage.port_of(link.spot).node != self.lineage.port(place).node
            };
            match !bases.is_empty() && bases.iter().all(passes) {
                true => open.extend(
                    bases.iter().map(|link| self.lineage.spots[link.spot].place).filter(|own| seen.insert(*own)),
                ),
                false => starts.push(place),
            }
        }
        Some(starts)
    }

    fn unwired(&mut self, planned: &'a Planned) -> Unwired<'a> {
        let mut unwired = Unwired::default();
        let mut givers = Vec::from_iter(planned.container());
        let mut parameter = |lineage: &mut Lineage, property: &str, name: &str| -> Vec<Link> {
            let setters = self.outliner.setters(planned, property, name);
            givers.extend(&setters);
            let spots = setters.into_iter().map(|node| lineage.of_node(node, What::Parameter(name.to_owned())));
            spots.map(|spot| Link { spot, how: How::Computed }).collect()
        };
        let mut called = Vec::new();
        for (property, text) in planned.expressions() {
            let read =
                read_parameters(text).into_iter().flat_map(|(name, _)| parameter(&mut self.lineage, &property, &name));
            let mut links: Vec<Link> = read.collect();
            for node in called_lookups(text).into_iter().filter_map(|(name, _)| self.outliner.called(planned, &name)) {
                let answer = self.answers.get(node).map(|&spot| Link { spot, how: How::Computed });
                links.push(
                    answer.unwrap_or_else(|| Link { spot: self.lineage.of_node(node, What::Every), how: How::May }),
                );
                called.push(node);
            }
            if property.starts_with("expressions.") || property.starts_with("after") {
                unwired.rows.extend(joined(How::Setting, [&links.into()]).iter());
            } else if !links.is_empty() {
                unwired.settings.insert(property, links.into());
            }
        }
        for name in self.outliner.read_by_code(planned) {
            unwired.parameters.insert(name, parameter(&mut self.lineage, "", name).into());
        }
        for (name, setters) in self.outliner.read_by_connection(planned) {
            let spots = setters.into_iter().map(|node| self.lineage.of_node(node, What::Parameter(name.clone())));
            unwired.rows.extend(spots.map(|spot| Link { spot, how: How::Setting }));
        }
        unwired.settings.insert(String::new(), joined(How::Computed, unwired.parameters.values()));
        let givers = givers.into_iter().chain(called).filter(|node| !node.is_empty() && *node != planned.name());
        unwired.rows.extend(givers.map(|node| copy_of(self.lineage.of_node(node, What::Rows))));
        unwired
    }
}

/// Links the parameters that a node sets, or hands to a mapplet.
fn link_parameters(planned: &Planned, told: &Explanations, follower: &mut Follower) {
    let arguments = planned.nest().and_then(|nest| nest.arguments).into_iter().flat_map(|all| all.keys());
    let arguments =
        arguments.map(|name| (name.clone(), How::Computed, vec![Basis::Setting(format!("parameters.{name}"))]));
    for (name, how, bases) in arguments.chain(told.parameters.iter().cloned()) {
        let (links, id) =
            (follower.links(how, &bases), follower.lineage.of_node(planned.name(), What::Parameter(name)));
        follower.lineage.bases[id].extend(links.iter());
    }
    for (_, name) in planned.texts(|shape| matches!(shape, Shape::Parameter)) {
        if told.parameters.iter().all(|(own, ..)| own != name) {
            let id = follower.lineage.of_node(planned.name(), What::Parameter(name.to_owned()));
            let spot = follower.lineage.of_node(planned.name(), What::Rows);
            follower.lineage.bases[id].push(Link { spot, how: How::Computed });
        }
    }
}

/// What decides about the rows of all outputs. That includes any setting which no column was found to depend on.
fn deciding(lowered: &Lowered, told: &Explanations, is_sound: bool, follower: &mut Follower) -> Vec<Link> {
    let mut all: Vec<Links> = told.deciding.iter().map(|(how, bases)| follower.links(*how, bases)).collect();
    for sink in lowered.sinks.iter().filter(|_| is_sound) {
        all.push(joined(How::Check, follower.state(&sink.frame).columns.values()));
    }
    let unused = follower.settings.iter().filter(|(path, _)| !follower.used.contains(*path));
    all.push(joined(How::Setting, unused.map(|(_, links)| links)));
    joined(How::Copied, &all).to_vec()
}
