//! Keeps a test's plan from all that is outside it. A node that would reach out is replaced as the plan is made: by
//! the test's rows, or by nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Local};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::tables;
use crate::diagnostic::Diagnostic;
use crate::engine::Planned;
use crate::engine::frame::Frame;
use crate::expression::Gift;
use crate::flow::{Done, locked};
use crate::nodes::{Context, Group, MAIN, Nest, Output, Reach, Role, Shape, Step, Stream, Usage};
use crate::package::{Given, Node, ORDERING, Port, Test};
use crate::spelling::suggest;
use crate::values::format::Cells;
use crate::values::{Table, Type, convert};

/// Why a node does not do its own work in a test.
pub enum Absence {
    /// The test has rows for these of its outputs.
    Replaced(Vec<String>),
    /// It has none, and the node does this.
    Outside(&'static str),
}

pub struct Seal {
    given: Vec<Given>,
    now: Option<DateTime<Local>>,
    runs_scripts: bool,
    /// It stays empty. Counters, caches and kept values are looked for there, so each test starts as a first run does.
    nowhere: TempDir,
    problems: Mutex<HashMap<Port, Diagnostic>>,
}

impl Seal {
    pub(super) fn new(test: &Test) -> Done<Self> {
        let nowhere = tempfile::tempdir().map_err(|error| {
            Diagnostic::error(format!("Cannot make a temporary folder: {}.", crate::paths::explain(&error)))
        })?;
        let misfit = || Diagnostic::error("Write the local time as 2024-01-31 12:00:00.").at("now");
        let now = test.now.as_deref().map(|text| moment(text).ok_or_else(misfit)).transpose()?;
        Ok(Self {
            given: test.given.clone(),
            now,
            runs_scripts: test.runs_scripts,
            nowhere,
            problems: Mutex::default(),
        })
    }

    /// Why the rows that are given for a port cannot stand in for it.
    pub(super) fn problem_of(&self, port: &Port) -> Option<Diagnostic> {
        locked(&self.problems).get(port).cloned()
    }

    /// Sets the clock, and leads away from the state file. A package that another runs has one of its own.
    pub fn close_frame(&self, frame: &mut Frame) {
        frame.scope.now = self.now.unwrap_or(frame.scope.now);
        frame.keeping.state_file = self.nowhere.path().join(frame.keeping.outer.len().to_string());
    }

    pub fn planned(&self, node: &Node, frame: &Arc<Frame>, problems: &mut Vec<Diagnostic>) -> Planned {
        let mut own = Vec::new();
        let mut planned = Planned::new(&self.without_kept_files(node), frame, &mut own);
        let given: Vec<&Given> = self.given.iter().filter(|given| given.port.node == node.name).collect();
        let deed = self.deed(&planned);
        if given.is_empty() && deed.is_none() {
            problems.append(&mut own);
            // What would call a service for each row only lets them pass.
            if is_target(&planned) && planned.reach().is_some() {
                planned.switch_off();
            }
            return planned;
        }
        let is_of_order =
            |problem: &Diagnostic| problem.property.as_ref().is_some_and(|own| own.starts_with(ORDERING[0]));
        problems.extend(own.into_iter().filter(is_of_order));
        self.replace(&mut planned, &given, deed);
        planned
    }

    /// Leaves a node only its outputs and what it comes after.
    fn replace(&self, planned: &mut Planned, given: &[&Given], deed: Option<&'static str>) {
        // A loop over files keeps its nodes. The rows for its own name are those that it makes passes for.
        let keeps_nodes = planned.is_loop() && deed.is_some() && given.iter().all(|given| given.port.output == MAIN);
        if planned.outputs.is_empty() && !keeps_nodes && planned.body.is_none() {
            planned.outputs.push(Output::new(MAIN));
        }
        let mut stand_in = StandIn { outputs: planned.outputs.clone(), tables: Vec::new(), gate: None };
        for given in given {
            let is_only = planned.body.is_some() && planned.outputs.len() == 1 && !keeps_nodes;
            let output =
                if is_only && given.port.output == MAIN { &planned.outputs[0].name } else { &given.port.output };
            match rows_for(planned, given, keeps_nodes) {
                Ok(rows) => stand_in.tables.push((output.clone(), rows)),
                Err(problem) => drop(locked(&self.problems).insert(given.port.clone(), problem)),
            }
        }
        planned.absence = Some(match deed.filter(|_| given.is_empty()) {
            Some(deed) => Absence::Outside(deed),
            None => Absence::Replaced(stand_in.tables.iter().map(|(output, _)| output.clone()).collect()),
        });
        stand_in.gate = planned.step.take().filter(|_| keeps_nodes);
        planned.inputs.retain(|input| keeps_nodes && input.label() != input.name);
        planned.settings = json!({});
        planned.step = Some(Box::new(stand_in));
        planned.common.expressions.clear();
        planned.foreign_paths.clear();
        (planned.is_ready, planned.is_late, planned.common.disabled) = (true, false, false);
    }

    fn without_kept_files(&self, node: &Node) -> Node {
        let nowhere = |path: &str| {
            let name: String = path.chars().map(|sign| if sign.is_alphanumeric() { sign } else { '_' }).collect();
            self.nowhere.path().join(format!("kept_{name}")).to_string_lossy().into_owned()
        };
        let mut node = node.clone();
        let properties = crate::nodes::kind(&node.kind).into_iter().flat_map(|kind| kind.properties());
        for name in properties.filter(|own| matches!(own.shape, Shape::Path(Usage::Keep))).map(|own| &own.name) {
            let computed = node.properties.get_mut("expressions").and_then(|all| all.as_object_mut()?.remove(name));
            let path = computed.as_ref().or(node.properties.get(name)).and_then(Json::as_str);
            if let Some(path) = path.filter(|path| !path.is_empty()).map(nowhere) {
                node.properties.insert(name.clone(), path.into());
            }
        }
        node
    }

    /// What a node does that no test may, as words that follow its name. A target just gives the rows that it would write.
    fn deed(&self, planned: &Planned) -> Option<&'static str> {
        let is_script = !planned.acts() && !planned.inputs.is_empty();
        let step = planned.step.as_ref()?;
        match planned.reach() {
            _ if is_target(planned) => None,
            Some(Reach::Program) if is_script && self.runs_scripts => None,
            Some(Reach::Program) if is_script => Some(SCRIPT),
            Some(Reach::Program) => Some("starts a program"),
            Some(Reach::Service) => Some("calls a service"),
            None if planned.database().is_some_and(|own| own.role == Role::Writes) => Some("changes a database"),
            None if planned.database().is_some() => Some("reads a database"),
            None if planned.has_path(|usage| matches!(usage, Usage::ReadMany | Usage::ReadFolder)) => {
                Some("reads files")
            }
            None if step.changes_folders() => Some("changes folders"),
            None if planned.refusal().is_some() => Some("cannot run"),
            None => step
                .cache()
                .filter(|cache| !cache.is_dynamic && planned.node.names_in(cache.input).is_empty())
                .map(|_| "reads a cache file"),
        }
    }
}

pub(super) const SCRIPT: &str = "starts a script";

pub(super) fn is_target(planned: &Planned) -> bool {
    planned.kind.is_some_and(|kind| kind.group == Group::Targets)
}

fn moment(text: &str) -> Option<DateTime<Local>> {
    let micros = Cells::new(&convert::single(text, Type::DATETIME).ok()?).ok()?.scalar(0).digits();
    DateTime::from_timestamp_micros(micros as i64)?.naive_utc().and_local_timezone(Local).earliest()
}

/// The given rows, with the types that the node pins for its main output, unless the test has its own.
fn rows_for(planned: &Planned, given: &Given, are_passes: bool) -> Done<Table> {
    let (mut pinned, gives) = (HashMap::new(), planned.nest().unwrap_or_default().gives);
    if are_passes {
        pinned.extend(gives.iter().map(|(name, kind)| ((*name).to_owned(), *kind)));
    } else if given.port.output == MAIN {
        let types = planned.settings["types"].as_object().into_iter().flatten();
        pinned.extend(types.filter_map(|(name, kind)| Some((name.clone(), Type::parse(kind.as_str()?).ok()?))));
    }
    let date_order = serde_json::from_value(planned.settings["date_order"].clone()).ok();
    let rows = tables::given(given, &pinned, date_order)?;
    if let Some(name) = rows.schema.names().find(|name| are_passes && !pinned.contains_key(*name)) {
        let advice = suggest(name, gives.iter().map(|(name, _)| *name));
        return Err(Diagnostic::error(format!("The loop sets no parameter \"{name}\".{advice}")));
    }
    Ok(rows)
}

struct StandIn {
    outputs: Vec<Output>,
    tables: Vec<(String, Table)>,
    /// The loop that makes a pass for each row.
    gate: Option<Box<dyn Step>>,
}

impl Step for StandIn {
    fn summary(&self) -> String {
        "replaced".to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        self.outputs.clone()
    }

    fn nest(&self) -> Option<Nest<'_>> {
        self.gate.as_ref()?.nest()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        for (output, rows) in &self.tables {
            context.output(output, Stream::of(rows.clone()));
        }
        let Some((_, rows)) = self.tables.first().filter(|_| self.gate.is_some()).cloned() else { return Ok(()) };
        context.lowered.passes = Some(Box::new(move |pass, scope| {
            let row = rows.slice(pass - 1, 1);
            for field in row.schema.fields().filter(|_| pass <= rows.height()) {
                scope.take(Gift::Parameter(field.name.clone(), row.values(field)?));
            }
            Ok((pass <= rows.height()).then(String::new))
        }));
        Ok(())
    }
}
