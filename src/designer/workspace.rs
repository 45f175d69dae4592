//! The open package: its history, what is selected in it, and what the engine has said about it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::runner::Run;
use super::trials::Trials;
use super::worker::Worker;
use crate::engine::{Plan, Planned, PreviewRequest, Report, Session, Wire};
use crate::formats::state;
use crate::nodes::{Extent, MAIN};
use crate::package::{Diagnostic, Document, Edit, Port, Severity};
use crate::paths;

const MOST_UNDO_STEPS: usize = 500;
/// The grid places rows in 32-bit floats, which stay exact well past this.
const MOST_PREVIEW_ROWS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub nodes: IndexSet<String>,
    /// A wire, and the node that it leads to.
    pub wire: Option<(Wire, String)>,
    /// The output of the selected node to preview, if not its first.
    pub output: Option<String>,
}

impl Selection {
    pub fn of(node: &str) -> Self {
        Self { nodes: [node.to_owned()].into(), ..Self::default() }
    }
}

pub struct Workspace {
    document: Document,
    /// `None` until it is first saved.
    path: Option<PathBuf>,
    /// What the file held when it was last read or written.
    saved: Document,
    undo: Vec<(Document, Selection)>,
    redo: Vec<(Document, Selection)>,
    /// The text field whose keystrokes are being gathered into one undo step.
    typing_in: Option<egui::Id>,
    /// Counts the changes that can affect rows. Moving a node is not one.
    revision: u64,
    asked: Option<(u64, Option<PreviewRequest>)>,
    pub plan: Arc<Plan>,
    pub selection: Selection,
    pub preview_all_rows: bool,
    pub worker: Worker,
    pub trials: Trials,
    pub run: Option<Run>,
    /// Why the last edit could not be made.
    pub refusal: Option<String>,
}

impl Workspace {
    pub fn new(document: Document, path: Option<PathBuf>) -> Self {
        let file = path.clone().unwrap_or_else(|| "Untitled".into());
        Self {
            plan: Arc::new(Plan::new(document.package().clone(), file, &[])),
            saved: document.clone(),
            document,
            path,
            undo: Vec::new(),
            redo: Vec::new(),
            typing_in: None,
            revision: 0,
            asked: None,
            selection: Selection::default(),
            preview_all_rows: false,
            worker: Worker::default(),
            trials: Trials::default(),
            run: None,
            refusal: None,
        }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn title(&self) -> String {
        self.path().and_then(Path::file_name).map_or("Untitled".to_owned(), |name| name.to_string_lossy().into_owned())
    }

    pub fn is_unsaved(&self) -> bool {
        self.document != self.saved
    }

    /// Whether something else has changed the file since it was read or written here.
    pub fn changed_on_disk(&self) -> bool {
        self.path().and_then(|path| std::fs::read(path).ok()).is_some_and(|bytes| bytes != self.saved.text().as_bytes())
    }

    /// Makes the edits as one undo step. Returns whether they could be made.
    pub fn apply(&mut self, edits: &[Edit]) -> bool {
        self.apply_typed(edits, None)
    }

    /// As `apply`, but edits that come from typing in one field share an undo step.
    pub fn apply_typed(&mut self, edits: &[Edit], field: Option<egui::Id>) -> bool {
        let edited = self.document.edited(edits);
        self.refusal = edited.as_ref().err().cloned();
        let Ok(edited) = edited else { return false };
        if edited != self.document {
            if field.is_none() || field != self.typing_in {
                self.undo.push((self.document.clone(), self.selection.clone()));
                self.undo.drain(..self.undo.len().saturating_sub(MOST_UNDO_STEPS));
            }
            (self.typing_in, self.redo) = (field, Vec::new());
            self.show(edited, self.plan.file.clone());
        }
        true
    }

    fn show(&mut self, document: Document, file: PathBuf) {
        self.revision += u64::from(
            paths::folder_of(&file) != self.plan.folder || !document.package().computes_as(&self.plan.package),
        );
        let plan = Plan::new(document.package().clone(), file, &[]);
        self.plan = Arc::new(if self.worker.session.trusted { plan.trusted() } else { plan });
        self.document = document;
        let nodes = &self.plan.nodes;
        self.selection.nodes.retain(|name| nodes.contains_key(name));
        self.selection.wire.take_if(|(wire, to)| nodes.get(to).is_none_or(|planned| !planned.wires.contains(wire)));
    }

    pub fn can_travel(&self, back: bool) -> bool {
        !if back { &self.undo } else { &self.redo }.is_empty()
    }

    /// Undoes, or else redoes.
    pub fn travel(&mut self, back: bool) {
        let (from, to) = if back { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        if let Some((document, selection)) = from.pop() {
            to.push((self.document.clone(), std::mem::replace(&mut self.selection, selection)));
            (self.typing_in, self.refusal) = (None, None);
            self.show(document, self.plan.file.clone());
        }
    }

    pub fn save_as(&mut self, path: &Path) -> Result<(), String> {
        let folder = paths::folder_of(path);
        let rebase = |document: &Document| {
            let plan = Plan::new(document.package().clone(), self.plan.file.clone(), &[]);
            document.edited(&super::gestures::move_to_folder(&plan, &folder, self.path.is_none()))
        };
        let moves = self.path.is_none() || folder != self.plan.folder;
        let document = if moves { rebase(&self.document)? } else { self.document.clone() };
        // Without its state, the copy would give the same keys and load the same rows again.
        if let Some(state) = self.plan.state_file().filter(|state| state.exists() && !state::file_of(path).exists()) {
            let copied = std::fs::read(state).and_then(|content| paths::replace(&state::file_of(path), &content));
            copied.map_err(|error| paths::cannot_write(&paths::name(&state::file_of(path)), &error))?;
        }
        document.save(path).map_err(|error| format!("Cannot save {}: {}.", path.display(), paths::explain(&error)))?;
        // Earlier states must name the same files from the new folder, too.
        for (earlier, _) in self.undo.iter_mut().chain(&mut self.redo).filter(|_| moves) {
            *earlier = rebase(earlier)?;
        }
        (self.path, self.saved, self.typing_in) = (Some(path.to_owned()), document.clone(), None);
        self.show(document, path.to_owned());
        Ok(())
    }

    /// The one selected node.
    pub fn selected(&self) -> Option<&Planned> {
        self.plan.nodes.get(self.selection.nodes.first().filter(|_| self.selection.nodes.len() == 1)?)
    }

    /// The port whose rows the grid should show.
    pub fn previewed_port(&self) -> Option<Port> {
        let Some(planned) = self.selected() else {
            return self.selection.wire.as_ref().map(|(wire, _)| wire.from.clone());
        };
        let output = self.selection.output.as_deref().and_then(|name| planned.output(name)).or(planned.outputs.first());
        Some(Port::new(planned.name(), output.map_or(MAIN, |output| &output.name)))
    }

    /// Looks at the files again, which may have changed.
    pub fn refresh(&mut self) {
        self.show(self.document.clone(), self.plan.file.clone());
        self.asked = None;
        self.trials.refresh();
    }

    pub fn waits_for_trust(&self) -> bool {
        !self.worker.session.trusted && self.plan.names_network_path()
    }

    pub fn trust(&mut self) {
        self.worker.session = Arc::new(Session::trusted());
        self.refresh();
    }

    /// Takes in what the engine has answered, and asks it about whatever has changed. Returns true when a run ends.
    pub fn keep_up(&mut self, context: &egui::Context) -> bool {
        self.typing_in.take_if(|field| context.memory(|memory| memory.focused()) != Some(*field));
        let ended = self.run.as_mut().is_some_and(Run::receive);
        if ended {
            self.refresh();
        }
        let sample = (!self.preview_all_rows).then_some(Extent::SAMPLE_ROWS);
        let request = self.previewed_port().map(|port| PreviewRequest {
            port,
            sample,
            most_rows: MOST_PREVIEW_ROWS,
            remember: true,
        });
        if self.asked.as_ref() != Some(&(self.revision, request.clone())) {
            self.asked = Some((self.revision, request.clone()));
            self.worker.ask(self.plan.clone(), request, context);
        }
        self.worker.receive();
        let selected = self.selected().map(|planned| planned.name().to_owned());
        self.trials.subject.take_if(|subject| Some(&subject.node) != selected.as_ref());
        self.trials.keep_up(&self.plan, self.revision, &self.worker.session, context);
        ended
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_running)
    }

    pub fn start_run(&mut self, program: &Path, context: &egui::Context) {
        let path = self.plan.folder.join(self.title());
        self.run = Some(Run::start(program, &self.document, &path, self.revision, context));
    }

    /// The last run, unless the package has changed since.
    pub fn current_report(&self) -> Option<&Report> {
        self.run.as_ref().filter(|run| run.revision == self.revision).map(|run| &run.report)
    }

    /// The errors and warnings of the check, the preview and the last run, the errors first.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let previewed = self.worker.previewed.as_ref().filter(|(port, _)| Some(port) == self.previewed_port().as_ref());
        let of_preview = previewed.map(|(_, previewed)| &previewed.errors).filter(|_| !self.worker.is_busy());
        let of_run = self.current_report().map(|report| &report.messages);
        let mut problems = self.worker.checked.problems.clone();
        for problem in
            of_preview.into_iter().chain(of_run).flatten().filter(|problem| problem.severity != Severity::Note)
        {
            if !problems.iter().any(|known| (&known.node, &known.message) == (&problem.node, &problem.message)) {
                problems.push(problem.clone());
            }
        }
        problems.sort_by_key(|problem| problem.severity);
        problems
    }
}
