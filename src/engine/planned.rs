//! One node of a plan: its settings, made into a step, and its wires.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::frame::Frame;
use super::testing::Absence;
use super::{Condition, parameters};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{self, Scope};
use crate::nodes::{
    self, CacheState, Common, DatabaseUse, Input, Kind, MAIN, OUTPUT, On, Output, Preset, Reach, Record, Role, Shape,
    Step, SwitchedOff, TargetUse, Tracing, Usage,
};
use crate::package::{Node, Package, Port, name_problem};
use crate::spelling::suggest;

pub struct Planned {
    pub node: Node,
    pub kind: Option<&'static Kind>,
    /// `None` if the node cannot be made at all.
    pub step: Option<Box<dyn Step>>,
    /// With property expressions applied, and gaps filled with blanks.
    pub settings: Json,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Only those that come from an output that exists.
    pub wires: Vec<Wire>,
    /// Also those whose parameter, lookup or cache it reads.
    pub after: IndexSet<String>,
    /// Those of them that it only waits for.
    pub(super) loose: HashSet<String>,
    /// Those that it cannot run without: the node that holds it, and the lookups that it calls.
    pub(super) relies_on: Vec<String>,
    pub conditions: Vec<Condition>,
    pub(super) frame: Arc<Frame>,
    /// What a mapplet, a group or a loop holds, if that can be read.
    pub body: Option<Arc<Package>>,
    /// In a whole plan, the frame of that, and the positions of all nodes in it.
    pub(super) inner: Option<Arc<Frame>>,
    pub(super) members: Range<usize>,
    /// The loops that repeat it, the outermost first.
    pub(super) loops: Vec<String>,
    /// A run may skip it.
    pub(super) is_conditional: bool,
    /// Only a failure starts it.
    pub is_for_failure: bool,
    /// It starts once the run has committed.
    pub(super) is_deferred: bool,
    pub common: Common,
    /// Every input has all its wires, and every computed property its value.
    pub is_ready: bool,
    /// A property follows from a parameter that the run sets, so its settings are made again when its stage starts.
    pub is_late: bool,
    /// An error for each path that only Windows can have. It counts only if the node is to run.
    pub(super) foreign_paths: Vec<Diagnostic>,
    pub(super) cache: Option<CacheState>,
    /// A cache holds all that is wanted of it, so a run leaves it out.
    pub is_resting: bool,
    /// The node that is switched off, and leaves this one without rows. It may be this one itself.
    pub skipped_for: Option<String>,
    /// The wires that it goes on without, because they come from skipped nodes.
    pub(super) silent: Vec<Wire>,
    /// The databases that it uses, also through calls, each with whether it can share a stage with other sources.
    pub(super) turns: Vec<(String, bool)>,
    /// See [`Surroundings::keepers`](crate::nodes::Surroundings::keepers).
    pub(super) keepers: Vec<String>,
    /// It reads what is new, but all targets of its rows are switched off. So a run leaves those rows for the next.
    pub(super) is_unheard: bool,
    /// In a test, why it does not do its own work.
    pub(super) absence: Option<Absence>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wire {
    pub from: Port,
    pub input: &'static str,
}

impl Planned {
    pub(super) fn new(node: &Node, frame: &Arc<Frame>, problems: &mut Vec<Diagnostic>) -> Self {
        Self::build(node, frame, None, problems)
    }

    /// With `settled`, all parameters have their values.
    pub(super) fn build(
        node: &Node,
        frame: &Arc<Frame>,
        settled: Option<&Scope>,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        // A loop's output node takes the rows of all passes at once.
        let is_exit = node.kind == OUTPUT && frame.loops.last().map(String::as_str) == frame.container();
        let mut planned = Self {
            node: node.clone(),
            kind: nodes::kind(&node.kind),
            step: None,
            settings: node.properties.clone().into(),
            inputs: Vec::new(),
            outputs: vec![Output::new(MAIN)],
            wires: Vec::new(),
            after: IndexSet::new(),
            loose: HashSet::new(),
            relies_on: Vec::new(),
            conditions: Vec::new(),
            frame: frame.clone(),
            body: None,
            inner: None,
            members: 0..0,
            loops: frame.loops[..frame.loops.len().saturating_sub(is_exit.into())].to_vec(),
            is_conditional: false,
            is_for_failure: false,
            is_deferred: false,
            common: Common::default(),
            is_ready: true,
            is_late: false,
            foreign_paths: Vec::new(),
            cache: None,
            is_resting: false,
            skipped_for: None,
            silent: Vec::new(),
            turns: Vec::new(),
            keepers: Vec::new(),
            is_unheard: false,
            absence: None,
        };
        let mut own = Vec::new();
        match planned.kind {
            Some(kind) => {
                planned.configure(kind, settled, &mut own);
                if planned.common.disabled {
                    planned.switch_off();
                    (planned.is_ready, own) = (true, Vec::new());
                    planned.common.expressions.clear();
                    planned.foreign_paths.clear();
                }
            }
            None => {
                own.push(unknown_kind(&node.kind));
                planned.common = Common::of(&planned.settings);
                for input in nodes::catalogue().iter().flat_map(|kind| kind.inputs) {
                    if node.properties.contains_key(input.name)
                        && planned.inputs.iter().all(|known| known.name != input.name)
                    {
                        planned.inputs.push(*input);
                    }
                }
            }
        }
        problems.extend(own.into_iter().map(|problem| node.locate(problem)));
        planned
    }

    fn configure(&mut self, kind: &'static Kind, settled: Option<&Scope>, problems: &mut Vec<Diagnostic>) {
        let frame = self.frame.clone();
        let scope = settled.unwrap_or(&frame.scope);
        self.common = Common::of(&self.settings);
        let (mut late, expressions) = (Vec::new(), self.common.expressions.clone());
        // Without one of its values, the settings cannot be judged together until the node's stage starts.
        let mut lacks_value = false;
        for (path, text) in &expressions {
            let is_late = settled.is_none() && frame.is_late(text);
            late.extend(is_late.then_some(path));
            let problem = parameters::set_property(&kind.shape, &mut self.settings, path, text, scope).err();
            lacks_value |= is_late && problem.is_some() && scope.is_ssis();
            // With the value that the run gives it, the expression may well succeed.
            if let Some(problem) = problem.filter(|_| !is_late || expression::parse(text, scope.dialect).is_err()) {
                problems.push(problem.at(format!("expressions.{path}")));
                self.is_ready = false;
            }
        }
        self.is_late = !late.is_empty();
        for fixed in late.iter().filter(|path| ["connection", "package"].contains(&path.as_str())) {
            let problem = Diagnostic::error(format!("The {fixed} must be known before the run starts."));
            problems.push(problem.at(format!("expressions.{fixed}")));
        }
        let mut misfits = Vec::new();
        self.settings = kind.whole_shape.accept(&self.settings, "", &mut misfits);
        if !lacks_value {
            kind.shape.find_idle(&self.settings, "", Record(kind.properties(), &self.settings), problems);
        }
        if scope.is_ssis() && !cfg!(windows) {
            self.foreign_paths = self.localise_paths(kind, scope);
            self.foreign_paths.retain(|problem| problem.property.as_ref().is_none_or(|path| !late.contains(&path)));
        }
        frame.anchor(kind, &mut self.settings);
        self.inputs = kind.inputs.to_vec();
        self.step = kind.step(self.settings.clone()).map_err(|problem| problems.push(problem)).ok();
        let is_excused = |path: &String| {
            late.contains(&path)
                || self.foreign_paths.iter().any(|problem| problem.property.as_ref() == Some(path))
                || self.can_do_without(path)
                    && self.node.properties.get(path).is_none_or(|wires| *wires == Json::Array(Vec::new()))
        };
        misfits.extend(self.step.as_ref().filter(|_| !lacks_value).and_then(|step| step.gap()));
        problems.extend(misfits.into_iter().filter(|misfit| !misfit.property.as_ref().is_some_and(is_excused)));
        self.outputs = self.step.as_ref().map(|step| step.outputs()).unwrap_or_default();
        let mut seen = HashSet::new();
        kind.shape.each_text(&self.settings, "", &mut |path, shape, name| {
            if matches!(shape, Shape::OutputName) && !name.is_empty() {
                let taken = self.outputs.iter().filter(|output| output.name == name).count() > 1;
                let problem = name_problem(name).or(taken.then_some("Another output of this node has this name."));
                problems.extend(problem.map(|problem| Diagnostic::error(problem).at(path)));
            }
        });
        self.outputs.retain(|output| seen.insert(output.name.clone()));
        self.find_interface(problems);
    }

    /// Leaves it its ports, and no work of its own.
    pub(super) fn switch_off(&mut self) {
        let (inputs, outputs) = (self.inputs.clone(), self.outputs.clone());
        self.step = Some(Box::new(SwitchedOff { step: self.step.take(), inputs, outputs }));
        self.is_late = false;
    }

    pub fn name(&self) -> &str {
        &self.node.name
    }

    /// With the values that parameters have before a run.
    pub fn scope(&self) -> &Scope {
        &self.frame.scope
    }

    /// The mapplet, group or loop that holds it.
    pub fn container(&self) -> Option<&str> {
        self.frame.container()
    }

    /// Whether it has a step, and that says so.
    pub(super) fn says(&self, question: impl Fn(&dyn Step) -> bool) -> bool {
        self.step.as_deref().is_some_and(question)
    }

    pub fn output(&self, name: &str) -> Option<&Output> {
        self.outputs.iter().find(|output| output.name == name)
    }

    /// Its outputs. A target has one here: the rows that it would write. So has a gate: those that it makes passes for.
    pub(super) fn ports(&self) -> impl Iterator<Item = Port> {
        let outputs = if self.inner.is_some() { &[] } else { &self.outputs[..] };
        let names = outputs.iter().map(|output| output.name.as_str());
        names.chain(outputs.is_empty().then_some(MAIN)).map(|name| Port::new(self.name(), name))
    }

    pub fn depends_on(&self) -> impl Iterator<Item = &str> {
        self.wires.iter().map(|wire| wire.from.node.as_str()).chain(self.after.iter().map(String::as_str))
    }

    /// The lookups and procedures that its expressions call.
    pub(super) fn called(&self) -> impl Iterator<Item = &String> {
        self.relies_on.iter().filter(|name| Some(name.as_str()) != self.container())
    }

    /// The wires that bring rows. No cache stands in for them.
    pub fn live_wires(&self) -> impl Iterator<Item = &Wire> + Clone {
        let cached = self.cache.as_ref().and_then(|cache| cache.stands_in_for);
        self.wires.iter().filter(move |wire| Some(wire.input) != cached && !self.silent.contains(wire))
    }

    /// The nodes that have to run for it.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        let must_fail = |name: &str| self.conditions.iter().any(|own| own.on == On::Failure && own.covers(name));
        let awaited = self.after.iter().map(String::as_str).filter(move |name| !must_fail(name));
        self.live_wires().map(|wire| wire.from.node.as_str()).chain(awaited)
    }

    /// What the nodes in it see, or else what it sees itself.
    pub(super) fn inner_frame(&self) -> &Frame {
        self.inner.as_ref().unwrap_or(&self.frame)
    }

    pub fn is_wired_at(&self, input: &str) -> bool {
        self.wires.iter().any(|wire| wire.input == input)
    }

    pub(super) fn can_do_without(&self, input: &str) -> bool {
        self.inputs.iter().any(|known| known.name == input) && self.says(|step| step.can_do_without(input))
    }

    pub(super) fn target(&self) -> TargetUse {
        self.step.as_ref().map(|step| step.target()).unwrap_or_default()
    }

    /// The name that it is stored under.
    pub fn mark(&self) -> Option<String> {
        Some(self.frame.keeping.name(self.name(), self.step.as_ref()?.mark()?))
    }

    pub fn database(&self) -> Option<DatabaseUse<'_>> {
        self.step.as_ref()?.database()
    }

    pub fn writes_database(&self) -> bool {
        self.database().is_some_and(|own| own.role == Role::Writes)
    }

    pub(super) fn writes(&self) -> bool {
        self.writes_database() || self.writes_files() || self.acts()
    }

    pub(super) fn acts(&self) -> bool {
        self.says(|step| step.acts())
    }

    pub fn reach(&self) -> Option<Reach> {
        self.step.as_ref()?.reach()
    }

    pub(super) fn writes_files(&self) -> bool {
        self.has_path(|usage| matches!(usage, Usage::Write | Usage::WriteFolder))
            || self.says(|step| step.changes_folders())
    }

    pub(super) fn refusal(&self) -> Option<Diagnostic> {
        self.step.as_ref()?.refusal()
    }

    /// Whether it has a path of such a usage, also one that an expression gives it only in a run.
    pub fn has_path(&self, is_meant: impl Fn(Usage) -> bool) -> bool {
        let is_path = |shape: &Shape| matches!(shape.fitting(&Json::Null), Shape::Path(usage) if is_meant(*usage));
        let mut properties = self.kind.into_iter().flat_map(|kind| kind.properties());
        !self.texts(is_path).is_empty()
            || properties.any(|own| is_path(&own.shape) && self.common.expressions.contains_key(&own.name))
    }

    /// The settings as text, for a fingerprint. Ticking off a to-do must not cost the rows that are remembered.
    pub(super) fn settings_print(&self) -> String {
        let settings = self.settings.as_object().into_iter().flatten().filter(|(name, _)| *name != "to_do");
        settings.map(|(name, value)| format!("{name}={value};")).collect()
    }

    /// The message with its place, unless the node's tracing leaves it out.
    pub(super) fn say(&self, message: Diagnostic) -> Option<Diagnostic> {
        (message.severity != Severity::Note || self.common.tracing != Tracing::Terse).then(|| self.node.locate(message))
    }

    /// The property path and text of every setting of a shape that is `wanted`. A node that is off has none.
    pub fn texts(&self, wanted: impl Fn(&Shape) -> bool) -> Vec<(String, &str)> {
        let mut found = Vec::new();
        if let Some(kind) = self.kind.filter(|_| !self.common.disabled) {
            kind.shape.each_text(&self.settings, "", &mut |path, shape, text| {
                found.extend((wanted(shape) && !text.is_empty()).then(|| (path.to_owned(), text)));
            });
        }
        found
    }

    /// The files that it only writes, or else the paths that it looks at.
    pub fn files(&self, written: bool) -> Vec<(String, &str)> {
        self.texts(|shape| matches!(shape, Shape::Path(usage) if (*usage == Usage::Write) == written))
    }
}

fn unknown_kind(name: &str) -> Diagnostic {
    let kinds = nodes::catalogue();
    let by_alias = kinds.iter().find(|kind| {
        kind.aliases.iter().any(|alias| alias.replace(' ', "_").eq_ignore_ascii_case(&name.replace(' ', "_")))
    });
    let mut advice = suggest(by_alias.map_or(name, |kind| kind.name), kinds.iter().map(|kind| kind.name));
    let preset =
        Preset::all().find(|(preset, _)| preset.title.replace(' ', "_").eq_ignore_ascii_case(&name.replace(' ', "_")));
    advice.extend(
        preset.map(|(preset, _)| {
            format!(" For a {}, set {}.", preset.title, preset.settings.trim_matches(['{', ' ', '}']))
        }),
    );
    let message =
        if name.is_empty() { "The node needs a kind.".to_owned() } else { format!("There is no kind \"{name}\".") };
    Diagnostic::error(message + &*advice).at("kind")
}
