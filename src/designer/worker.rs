//! Checks, previews and profiles off the drawing thread. Only the latest question is answered.

use std::collections::HashMap;
use std::sync::Arc;

use super::browser::Browser;
use super::job::{Job, PAUSE};
use super::settling::Settling;
use crate::diagnostic::Diagnostic;
use crate::engine::{self, Checked, Control, Plan, Preview, PreviewRequest, Session};
use crate::nodes::support::memory::fingerprint;
use crate::nodes::{Inspection, MAIN};
use crate::package::Port;
use crate::values::format::Cells;
use crate::values::profile::Profile;
use crate::values::{Field, Schema};

pub struct Question {
    pub plan: Arc<Plan>,
    pub request: Option<PreviewRequest>,
    /// The package with nodes that filter and sort as the grid does, and the port of the last of them.
    pub view: Option<(Arc<Plan>, Port)>,
}

#[derive(Default)]
pub struct Previewed {
    /// What stands in the way of the rows that were asked for.
    pub errors: Vec<Diagnostic>,
    /// Those rows, or while there are errors, the rows that go into the node.
    pub rows: Option<Rows>,
}

pub struct Rows {
    pub port: Port,
    pub preview: Preview,
    /// The same after the grid's own filter and order, if it has any.
    pub viewed: Option<Preview>,
    pub columns: Vec<(Field, Cells)>,
}

impl Rows {
    pub fn shown(&self) -> &Preview {
        self.viewed.as_ref().unwrap_or(&self.preview)
    }

    fn new(port: Port, preview: Preview, viewed: Option<Preview>) -> Option<Self> {
        let table = &viewed.as_ref().unwrap_or(&preview).table;
        let columns = table.schema.fields().cloned().zip(table.cells().ok()?).collect();
        Some(Self { port, preview, viewed, columns })
    }
}

impl Question {
    fn preview(&self, request: &PreviewRequest, checked: &Checked, session: &Session, control: &Control) -> Previewed {
        let of = |port: &Port| {
            self.plan.own_preview(checked, &PreviewRequest { port: port.clone(), ..request.clone() }, session, control)
        };
        match of(&request.port) {
            Ok(preview) => {
                let viewed = self.view.as_ref().map(|(plan, port)| {
                    let sample = request.sample.filter(|_| preview.sampled || preview.frozen.is_empty());
                    let request = PreviewRequest { port: port.clone(), sample, ..request.clone() };
                    plan.own_preview(
                        &engine::check(plan.informed(session.trusted), session),
                        &request,
                        session,
                        control,
                    )
                });
                let (viewed, errors) =
                    viewed.transpose().map_or_else(|errors| (None, errors), |rows| (rows, Vec::new()));
                let errors = errors
                    .into_iter()
                    .map(|error| Diagnostic::warning(format!("The view is not applied. {}", error.message)));
                Previewed { errors: errors.collect(), rows: Rows::new(request.port.clone(), preview, viewed) }
            }
            Err(errors) => {
                let is_own = errors.iter().all(|error| error.node.as_ref() == Some(&request.port.node));
                let input =
                    self.plan.nodes[&request.port.node].wires.first().filter(|_| is_own && !control.is_stopped());
                Previewed {
                    errors,
                    rows: input.and_then(|wire| Rows::new(wire.from.clone(), of(&wire.from).ok()?, None)),
                }
            }
        }
    }

    fn work(&self, session: &Session, answer: &dyn Fn(Answer), control: &Control) {
        let plan = self.plan.informed(session.trusted);
        let checked = engine::check(plan, session);
        let own = self.plan.own_check(plan, &checked);
        answer(Answer::Checked(own.clone().into()));
        std::thread::sleep(PAUSE);
        let Some(request) = self.request.as_ref().filter(|_| !control.is_stopped()) else { return };
        let previewed = engine::guarded(|| Ok(self.preview(request, &checked, session, control)));
        let previewed = Arc::new(previewed.unwrap_or_else(|error| Previewed { errors: vec![error], rows: None }));
        // Reading a whole file settles types that were only guessed.
        if (request.sample.is_none() || !checked.in_doubt.is_empty()) && !control.is_stopped() {
            answer(Answer::Checked(self.plan.own_check(plan, &engine::check(plan, session)).into()));
        }
        answer(Answer::Previewed(request.port.clone(), previewed.clone()));
        // Columns that come from the data, as a pivot's do, are known only from their rows.
        let inputs = self.plan.nodes[&request.port.node].wires.iter().map(|wire| wire.from.clone());
        for port in inputs.filter(|port| !own.columns.contains_key(port)) {
            let request = PreviewRequest { port, ..request.clone() };
            if let Ok(rows) = self.plan.own_preview(&checked, &request, session, control) {
                answer(Answer::Seen(request.port, rows.table.schema));
            }
        }
        if let Some(Preview { table, fingerprint: rows, .. }) = previewed.rows.as_ref().map(Rows::shown) {
            let key = fingerprint((rows, "profiles"));
            let known = session.memory.get::<Vec<Arc<Profile>>>(key);
            let each =
                table.schema.fields().enumerate().take_while(|_| !control.is_stopped()).map_while(|(at, field)| {
                    let known = known.as_ref().and_then(|known| known.get(at).cloned());
                    let profile = known.or_else(|| Profile::of(table, field).ok().map(Arc::new))?;
                    answer(Answer::Profile(at, profile.clone()));
                    Some(profile)
                });
            let profiles: Vec<Arc<Profile>> = each.collect();
            session.memory.put(key, Arc::new(profiles), table.schema.fields().len() << 11);
        }
    }
}

enum Answer {
    Checked(Box<Checked>),
    Previewed(Port, Arc<Previewed>),
    Seen(Port, Schema),
    Profile(usize, Arc<Profile>),
}

#[derive(Default)]
pub struct Worker {
    pub session: Arc<Session>,
    /// These stay until the next answers replace them, so that nothing flickers.
    pub checked: Checked,
    pub previewed: Option<(Port, Arc<Previewed>)>,
    /// Those of the previewed columns, as far as they are known.
    pub profiles: Vec<Arc<Profile>>,
    /// The rows are not yet those that were asked for.
    pub is_behind: bool,
    pub settling: Settling,
    pub browser: Browser,
    /// The columns that previews have shown at the ports of which a check knows none.
    seen: HashMap<Port, Schema>,
    /// What previews have found in the files of such sources.
    inspected: HashMap<String, Arc<Inspection>>,
    /// For a column that has gone from a port, the new one that came in its place.
    successors: HashMap<(Port, String), String>,
    job: Job<Answer>,
}

impl Worker {
    pub fn new() -> Self {
        Self { session: Session::for_designing().into(), ..Self::default() }
    }

    pub fn with_session(session: Arc<Session>) -> Self {
        Self { session, ..Self::default() }
    }

    pub fn ask(&mut self, question: Question, context: &egui::Context) {
        let session = self.session.clone();
        self.is_behind = question.request.is_some();
        self.job = Job::start(context, move |answer, control| question.work(&session, answer, control));
    }

    /// Returns whether anything came.
    pub fn receive(&mut self) -> bool {
        let answers = self.job.answers();
        let came = !answers.is_empty();
        for answer in answers {
            match answer {
                Answer::Checked(checked) => {
                    self.note_successors(&checked);
                    self.checked = *checked;
                    self.add_inspections();
                }
                Answer::Previewed(port, previewed) => {
                    let print = |previewed: &Previewed| previewed.rows.as_ref().map(|rows| rows.shown().fingerprint);
                    if self.previewed.as_ref().and_then(|(_, old)| print(old)) != print(&previewed) {
                        self.profiles.clear();
                    }
                    self.seen.extend(
                        previewed.rows.iter().map(|rows| (rows.port.clone(), rows.preview.table.schema.clone())),
                    );
                    let rows = previewed.rows.iter();
                    self.inspected.extend(
                        rows.filter_map(|rows| Some((rows.port.node.clone(), rows.preview.inspection.clone()?))),
                    );
                    self.add_inspections();
                    (self.previewed, self.is_behind) = (Some((port, previewed)), false);
                }
                Answer::Seen(port, schema) => drop(self.seen.insert(port, schema)),
                Answer::Profile(at, profile) => self.profiles.extend((at == self.profiles.len()).then_some(profile)),
            }
        }
        came
    }

    fn add_inspections(&mut self) {
        for (node, found) in
            self.inspected.iter().filter(|(node, _)| !self.checked.columns.contains_key(&Port::new(node, MAIN)))
        {
            self.checked.inspections.insert(node.clone(), found.clone());
        }
    }

    pub fn columns(&self, port: &Port) -> Option<&Schema> {
        self.checked.columns.get(port).map(|columns| &columns.schema).or_else(|| self.seen.get(port))
    }

    fn note_successors(&mut self, checked: &Checked) {
        for (port, new) in checked.columns.iter().map(|(port, columns)| (port, &columns.schema)) {
            let Some(old) = self.checked.columns.get(port).map(|columns| &columns.schema) else { continue };
            let swapped =
                old.names().zip(new.names()).filter(|(gone, come)| new.get(gone).is_none() && old.get(come).is_none());
            self.successors.extend(swapped.map(|(gone, come)| ((port.clone(), gone.to_owned()), come.to_owned())));
        }
    }

    pub fn successor(&self, port: &Port, gone: &str) -> Option<&str> {
        let come = self.successors.get(&(port.clone(), gone.to_owned()))?;
        self.columns(port)?.get(come).map(|field| field.name.as_str())
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_busy() || self.browser.is_busy() || self.settling.source().is_some()
    }
}
