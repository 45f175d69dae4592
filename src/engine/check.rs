//! Every problem that needs no run, and the columns on every wire.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::commit::{are_apart, writes_too};
use super::frame::Scopes;
use super::lowering::{idle, lower};
use super::{Control, Plan, Planned, Session};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{self, Gift};
use crate::nodes::{Extent, Inspection, Lowered, MAIN, Neighbours, Outcome, Shape, Stream, Surroundings, Usage};
use crate::package::Port;
use crate::paths;
use crate::values::Schema;

#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// In the order of their lines.
    pub problems: Vec<Diagnostic>,
    /// A port that is missing here is open: its columns are not known before a run.
    pub columns: HashMap<Port, Columns>,
    /// The nodes that have errors unless the rest of a file changes a guessed type.
    pub in_doubt: HashSet<String>,
    /// For the nodes whose second input is a file, its columns.
    pub second_columns: HashMap<String, Schema>,
    /// What each source has found in its files.
    pub inspections: HashMap<String, Arc<Inspection>>,
    /// The calls that expressions can make, each with its arguments in brackets.
    pub lookups: Vec<(String, String)>,
    /// The values that the last run left in parameters.
    pub kept: HashMap<String, String>,
    /// The sources whose columns come from the first rows of their files.
    pub unsettled: Vec<String>,
    /// For each node that gives no row before it has seen all of an input, those inputs.
    pub waits: HashMap<String, Vec<&'static str>>,
    /// Some problem may be none once all of a file is read.
    pub(super) is_hasty: bool,
}

#[derive(Clone, Debug)]
pub struct Columns {
    pub schema: Schema,
    /// Some types were guessed from the first rows of a file.
    pub provisional: bool,
}

impl Checked {
    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Diagnostic::is_error)
    }
}

pub fn check(plan: &Plan, session: &Session) -> Checked {
    // A column that seems to be missing may come later in the file.
    let checked = check_with(plan, session, true);
    if checked.is_hasty { check_with(plan, session, false) } else { checked }
}

fn check_with(plan: &Plan, session: &Session, may_cut: bool) -> Checked {
    let (checked, written, open, guessed, faulty, cut) = Default::default();
    let mut checker =
        Checker { plan, session, scopes: Scopes::of(plan), may_cut, checked, written, open, guessed, faulty, cut };
    let errors = plan.problems.iter().filter(|problem| problem.is_error());
    checker.faulty.extend(errors.map(|error| (error.node.clone(), error.property.clone())));
    checker.checked.problems.clone_from(&plan.problems);
    let names = plan.package.parameters.iter().map(|parameter| &parameter.name);
    checker.checked.kept =
        names.filter_map(|name| Some((name.clone(), plan.states[0].kept(name)?.to_owned()))).collect();
    let state_files = checker.state_files();
    plan.working().for_each(|planned| checker.target(planned, &state_files));
    for planned in plan.working() {
        checker.node(planned);
        if let Some(schema) =
            planned.step.as_ref().filter(|_| session.supposes_columns).and_then(|step| step.declared())
        {
            let known = checker.checked.columns.entry(Port::new(planned.name(), MAIN));
            known.or_insert(Columns { schema, provisional: false });
        }
    }
    checker.checked.problems.extend(plan.missing_passwords(session).map(|(name, variable)| {
        let message =
            format!("The connection \"{name}\" has no password here. Set the environment variable {variable}.");
        Diagnostic {
            node: None,
            ..plan.connections[name].stored.locate(Diagnostic::warning(message).at("password_env"))
        }
    }));
    checker.checked.problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    checker.checked
}

/// Reads a source's files to their ends, so that later checks and previews have the columns that a run will.
pub fn settle(plan: &Plan, source: &str, session: &Session, control: &Control) -> Result<Schema, Diagnostic> {
    let planned = plan.nodes.get(source).ok_or_else(|| Diagnostic::internal("there is no such source"))?;
    let (locate, extent) = (|path: &str| plan.folder.join(path), Extent::FirstRows { rows: 0, settle_types: true });
    let scopes = Scopes::of(plan);
    let around = Surroundings { extent, space: control.space(), ..idle(plan, planned, &scopes, session, &locate) };
    let Lowered { problems, outputs, .. } = lower(planned, around, Vec::new());
    problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
    Ok(outputs.into_iter().find(|(name, _)| name == MAIN).map(|(_, rows)| rows.schema).unwrap_or_default())
}

struct Checker<'a> {
    plan: &'a Plan,
    session: &'a Session,
    /// With the lookups so far.
    scopes: Scopes,
    may_cut: bool,
    checked: Checked,
    /// The properties that have an error, each with its node.
    faulty: HashSet<(Option<String>, Option<String>)>,
    /// The nodes whose columns rest on the start of a file that may have more.
    cut: HashSet<&'a str>,
    /// The nodes that could not be checked, or have errors.
    open: HashSet<&'a str>,
    /// The lookups whose types were guessed.
    guessed: HashSet<&'a str>,
    /// The nodes that write each file.
    written: HashMap<PathBuf, Vec<&'a str>>,
}

impl<'a> Checker<'a> {
    /// One error for each property is enough; a second would only follow from the first.
    fn report(&mut self, planned: &Planned, problem: Diagnostic) {
        let Some(mut problem) = planned.say(problem) else { return };
        if planned.is_resting && problem.is_error() {
            problem.severity = Severity::Warning;
            problem.message += " A run leaves this node out while its rows are cached.";
        }
        let place = (problem.node.clone(), problem.property.clone());
        if !self.faulty.contains(&place) {
            self.faulty.extend(problem.is_error().then_some(place));
            self.checked.problems.push(problem);
        }
    }

    /// The file's one name, unless finding that out would reach the network untrusted.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let waits = paths::is_network(path) && !self.session.trusted;
        (!waits).then(|| paths::real(&self.plan.folder.join(path)))
    }

    fn state_files(&self) -> HashSet<PathBuf> {
        let counters = self.plan.nodes.values().filter_map(|planned| planned.step.as_ref()?.counter()?.file);
        counters
            .filter_map(|path| self.locate(path))
            .chain(
                self.plan
                    .state_file()
                    .into_iter()
                    .flat_map(|_| &self.plan.states)
                    .map(|state| paths::real(&state.file)),
            )
            .collect()
    }

    fn is_database(&self, file: &PathBuf) -> bool {
        self.plan.database_files().filter_map(|own| self.locate(own.to_str()?)).any(|own| own == *file)
    }

    fn target(&mut self, planned: &'a Planned, state_files: &HashSet<PathBuf>) {
        let fills_cache = planned.cache.as_ref().is_some_and(|cache| cache.stands_in_for.is_none());
        let cache = planned.texts(|shape| fills_cache && matches!(shape, Shape::Path(Usage::Keep)));
        for (property, path) in planned.files(true).into_iter().chain(cache) {
            if planned.frame.scope.is_ssis() && paths::is_foreign(path) {
                continue;
            }
            let each = planned.target().around_value.map(|around| around.join("{}"));
            let Some(file) = self.locate(each.as_deref().unwrap_or(path)) else { continue };
            let (others, sheet) = (self.written.get(&file).cloned().unwrap_or_default(), planned.target().sheet);
            let earlier = self.plan.earlier(planned.name());
            let is_rival = |other: &&&str| {
                !earlier.contains(other)
                    && !planned.is_conditional
                    && !self.plan.nodes[**other].is_conditional
                    && !are_apart(sheet.as_slice(), self.plan.nodes[**other].target().sheet.as_slice())
            };
            let problem = match others.iter().find(is_rival) {
                Some(other) => Some(writes_too(other, path, sheet.is_some())),
                None if paths::is_package(&file) => {
                    Some(format!("{path} is a package's name. Choose another for the rows."))
                }
                None if self.is_database(&file) => {
                    Some(format!("{path} is a connection's database. Choose another name."))
                }
                None if state_files.contains(&file) => {
                    Some(format!("{path} holds what the package keeps between runs. Choose another name for the rows."))
                }
                None => (file.is_dir() || path.ends_with(['/', '\\']))
                    .then(|| format!("{path} is a folder. Add the name of a file.")),
            };
            problem.into_iter().for_each(|problem| self.report(planned, Diagnostic::error(problem).at(&property)));
            self.written.entry(file).or_default().push(planned.name());
        }
    }

    /// Whether every file that the node reads can be looked at now.
    fn can_read(&mut self, planned: &Planned) -> bool {
        // SSIS packages often copy or fetch a file before they read it. Paths that can be patterns are seen to by their kinds.
        let plan = self.plan;
        let single = planned.texts(|shape| matches!(shape, Shape::Path(Usage::Read | Usage::ReadFolder)));
        let may_come = |property: &String| {
            planned.frame.scope.is_ssis()
                && planned.body.is_none()
                && single.iter().any(|(own, _)| own == property)
                && plan.write_before(planned.name())
        };
        planned.files(false).into_iter().all(|(property, path)| {
            let Some(file) = self.locate(path) else { return false };
            if !file.exists() && may_come(&property) {
                return false;
            }
            // By the time that its condition holds, the file may well be there.
            if planned.is_conditional && planned.body.is_none() && !file.exists() {
                return false;
            }
            let Some(writers) = self.written.get(&file).filter(|_| planned.cache.is_none()) else { return true };
            let earlier = self.plan.earlier(planned.name());
            if writers.iter().any(|writer| earlier.contains(writer)) {
                return false;
            }
            let clears_way = planned.frame.scope.is_ssis() && planned.says(|step| step.clears_way());
            if !file.exists() && !clears_way {
                let advice = match self.plan.before(writers[0]).contains(planned.name()) {
                    true => format!(
                        "\"{}\" writes it only after this node, so run once with this node unwired and switched off.",
                        writers[0]
                    ),
                    false => format!("To read what \"{0}\" writes, add after = [\"{0}\"].", writers[0]),
                };
                let message = format!("{path} does not exist yet. {advice}");
                self.report(planned, Diagnostic::error(message).at(property));
            }
            true
        })
    }

    fn note_waits(&mut self, planned: &Planned, inputs: &[Stream], lowered: &Lowered) {
        let first = planned.outputs.first().map_or(MAIN, |output| &output.name);
        let waits = lowered.outputs.iter().find(|(name, _)| name == first).map(|(_, rows)| rows.frame.waits_for());
        let waited = planned.live_wires().zip(inputs).filter(|(wire, input)| {
            planned.says(|step| step.holds(wire.input))
                || waits.as_ref().is_some_and(|waits_for| waits_for(&input.frame))
        });
        let mut waited: Vec<_> = waited.map(|(wire, _)| wire.input).collect();
        waited.dedup();
        self.checked.waits.extend((!waited.is_empty()).then(|| (planned.name().to_owned(), waited)));
    }

    fn node(&mut self, planned: &'a Planned) {
        let inputs: Option<Vec<Columns>> =
            planned.live_wires().map(|wire| self.checked.columns.get(&wire.from).cloned()).collect();
        let calls_any = |nodes: &HashSet<&str>| planned.called().any(|name| nodes.contains(name.as_str()));
        for (own, text) in planned.conditions.iter().filter_map(|own| Some((own, own.when.as_ref()?))) {
            let problem =
                crate::nodes::condition(text, self.scopes.get(&planned.frame)).err().filter(|_| !calls_any(&self.open));
            problem.into_iter().for_each(|problem| self.report(planned, problem.at(format!("{}.when", own.property))));
        }
        planned.refusal().into_iter().for_each(|refusal| self.report(planned, refusal));
        for foreign in &planned.foreign_paths {
            // A run may never come to it.
            let severity = if planned.is_conditional { Severity::Warning } else { Severity::Error };
            self.report(planned, Diagnostic { severity, ..foreign.clone() });
        }
        let inputs = inputs.or_else(|| planned.refusal().map(|_| Vec::new()));
        let waits = !planned.foreign_paths.is_empty()
            || planned.is_late
            || planned.says(|step| step.gap().is_some())
            || calls_any(&self.open);
        let Some(inputs) = inputs.filter(|_| planned.is_ready && !waits && self.can_read(planned)) else {
            self.open.insert(planned.name());
            // Whether it waits does not depend on its columns.
            if planned.files(false).is_empty()
                && !planned.wires.is_empty()
                && planned.says(|step| step.counter().is_none())
            {
                let streams: Vec<Stream> = planned.live_wires().map(|_| Stream::empty(Schema::default())).collect();
                let lowered = lower(
                    planned,
                    idle(self.plan, planned, &self.scopes, self.session, &|path| path.into()),
                    streams.clone(),
                );
                self.note_waits(planned, &streams, &lowered);
            }
            // A mapplet's arguments were checked with its parameters.
            let has_arguments = planned.nest().is_some_and(|nest| nest.file.is_some());
            for (property, text) in planned.texts(|shape| matches!(shape, Shape::Expression { .. }) && !has_arguments) {
                if let Err(error) = expression::parse(text, planned.frame.scope.dialect) {
                    self.report(planned, error.diagnostic(Severity::Error, text).at(property));
                }
            }
            return;
        };
        let locate = |path: &str| self.plan.folder.join(path);
        let around =
            Surroundings { may_cut: self.may_cut, ..idle(self.plan, planned, &self.scopes, self.session, &locate) };
        let streams: Vec<Stream> = inputs.iter().map(|input| Stream::empty(input.schema.clone())).collect();
        let lowered = super::respelling::lower(self.plan, planned, around, streams.clone());
        self.note_waits(planned, &streams, &lowered);
        self.checked.unsettled.extend(lowered.provisional.then(|| planned.name().to_owned()));
        if lowered.may_lack_columns || planned.needs().any(|name| self.cut.contains(name)) {
            self.cut.insert(planned.name());
            self.checked.is_hasty |= lowered.problems.iter().chain(&lowered.type_problems).any(Diagnostic::is_error);
        }
        self.checked.inspections.extend(lowered.inspection.map(|found| (planned.name().to_owned(), Arc::new(found))));
        let provisional =
            lowered.provisional || calls_any(&self.guessed) || inputs.iter().any(|input| input.provisional);
        let unsure = provisional && !lowered.type_problems.is_empty();
        self.checked.in_doubt.extend(unsure.then(|| planned.name().to_owned()));
        if lowered.problems.iter().chain(&lowered.type_problems).any(Diagnostic::is_error) || lowered.outputs.is_empty()
        {
            self.open.insert(planned.name());
        }
        self.checked.second_columns.extend(lowered.second_columns.map(|schema| (planned.name().to_owned(), schema)));
        for outcome in lowered.outcomes {
            let Outcome::Gift(gift) = outcome else { continue };
            match gift() {
                Ok(Gift::Lookup(name, lookup)) => {
                    self.checked.lookups.push((lookup.spelt(&name[planned.frame.prefix.len()..]), lookup.signature()));
                    self.scopes.take(&planned.frame, Gift::Lookup(name, lookup));
                    self.guessed.extend(provisional.then(|| planned.name()));
                }
                // A loop gives the types of its parameters. Any other keeps its starting value, since no rows were counted.
                Ok(typed) if planned.is_loop() && !provisional => self.scopes.take(planned.inner_frame(), typed),
                _ => {}
            }
        }
        lowered.problems.into_iter().for_each(|problem| self.report(planned, problem));
        for mut problem in lowered.type_problems {
            if provisional {
                problem.severity = Severity::Warning;
                problem.message += " The types were guessed from the first rows; a run decides on the whole file.";
            }
            self.report(planned, problem);
        }
        for (output, Stream { schema, .. }) in lowered.outputs.into_iter().filter(|_| !unsure) {
            self.checked.columns.insert(Port::new(planned.name(), &output), Columns { schema, provisional });
        }
    }
}
