//! The open package: its history, what is selected in it, and what the engine has said about it.

mod answers;
mod disk;
mod pausing;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::board::Board;
use super::gestures::{Draft, Outcome, plan_of};
use super::job::Job;
use super::password::Credential;
use super::pause::Pause;
use super::rules::View;
use super::runner::Run;
use super::selection::Selection;
use super::testing::Testing;
use super::to_do::{self, ToDo};
use super::tracing::Tracing;
use super::trials::Trials;
use super::watcher::News;
use super::worker::Worker;
use crate::diagnostic::Diagnostic;
use crate::engine::history::PastRun;
use crate::engine::{Caller, Plan, Planned, PreviewRequest};
use crate::package::{Document, Edit, Port};
use crate::paths;

const MOST_UNDO_STEPS: usize = 500;

/// What an undo step brings back.
struct Snapshot {
    document: Document,
    selection: Selection,
    /// For the nodes that the document gives no position.
    board: Arc<Board>,
}

pub struct Workspace {
    document: Document,
    /// `None` until it is first saved.
    path: Option<PathBuf>,
    /// What the file held when it was last read or written.
    saved: Document,
    /// What it holds instead, since another program has changed it.
    pub on_disk: Option<Result<Document, String>>,
    watcher: Option<Job<News>>,
    undo: Vec<Snapshot>,
    redo: Vec<Snapshot>,
    /// The text field whose keystrokes are being gathered into one undo step.
    typing_in: Option<egui::Id>,
    /// The parameters that previews and runs give another value than their default.
    values: Vec<(String, String)>,
    /// Counts the changes that can affect rows. Moving a node is not one.
    revision: u64,
    asked: Option<(u64, Option<PreviewRequest>, View)>,
    /// What the previews of one revision have said.
    remarks: (u64, Vec<Diagnostic>),
    pub plan: Arc<Plan>,
    pub board: Arc<Board>,
    pub to_dos: Vec<ToDo>,
    /// It was made from an SSIS package in this window.
    is_imported: bool,
    pub selection: Selection,
    /// The canvas should bring the selection into view.
    pub wants_to_show: bool,
    pub view: View,
    pub preview_all_rows: bool,
    pub worker: Worker,
    pub trials: Trials,
    pub testing: Testing,
    pub pause: Option<Pause>,
    pub tracing: Option<Tracing>,
    pub run: Option<Run>,
    pub past_runs: Vec<PastRun>,
    /// The errors and warnings of the check, the preview and the last run, the errors first.
    pub problems: Arc<[Diagnostic]>,
    /// What the last gesture did, or as a warning, why it could not be made.
    pub notice: Option<Diagnostic>,
    /// What the window should ask for.
    pub asks_for: Option<Credential>,
}

impl Workspace {
    /// Without a `path`, relative paths start from `folder`.
    pub fn new(document: Document, path: Option<PathBuf>, folder: &Path) -> Self {
        let plan = plan_of(&document, path.as_ref().unwrap_or(&folder.join("Untitled")), &[], None);
        Self::of_plan(document, path, plan)
    }

    /// For a package that has no file yet, and goes by the name of its source.
    pub fn imported(document: Document, source: &Path) -> Self {
        let plan = plan_of(&document, &source.with_extension(""), &[], None);
        Self { is_imported: true, ..Self::of_plan(document, None, plan) }
    }

    /// Where an imported package belongs until it is saved.
    pub fn proposed_path(&self) -> Option<PathBuf> {
        self.is_imported.then(|| self.plan.folder.join(format!("{}.{}", self.title(), paths::EXTENSION)))
    }

    /// Whether it was imported alone, though it runs other packages.
    pub fn lacks_its_project(&self) -> bool {
        self.is_imported
            && self.path.is_none()
            && self.document.whole().all_nodes().iter().any(|node| node.kind == "run_package")
    }

    /// For a mapplet, whose previews get the rows and parameters that its caller gives it.
    pub fn called(document: Document, file: PathBuf, caller: Caller) -> Self {
        let plan = plan_of(&document, &file, &[], Some(&caller));
        Self::of_plan(document, Some(file), plan)
    }

    fn of_plan(document: Document, path: Option<PathBuf>, plan: Arc<Plan>) -> Self {
        Self {
            board: Arc::new(Board::new(&plan, &Board::default())),
            plan,
            to_dos: to_do::in_package(document.whole()),
            is_imported: false,
            saved: document.clone(),
            document,
            path,
            on_disk: None,
            watcher: None,
            undo: Vec::new(),
            redo: Vec::new(),
            typing_in: None,
            values: Vec::new(),
            revision: 0,
            asked: None,
            remarks: Default::default(),
            selection: Selection::default(),
            wants_to_show: false,
            view: View::default(),
            preview_all_rows: false,
            worker: Worker::new(),
            trials: Trials::default(),
            testing: Testing::default(),
            pause: None,
            tracing: None,
            run: None,
            past_runs: Vec::new(),
            problems: Arc::default(),
            notice: None,
            asks_for: None,
        }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn values(&self) -> &[(String, String)] {
        &self.values
    }

    pub fn set_values(&mut self, values: Vec<(String, String)>) {
        self.revision += u64::from(values != self.values);
        self.values = values;
        self.refresh();
    }

    pub fn draft(&self) -> Draft<'_> {
        Draft {
            document: self.document.clone(),
            plan: self.plan.clone(),
            board: self.board.clone(),
            selection: self.selection.clone(),
            notice: None,
            worker: &self.worker,
            values: &self.values,
            is_saved: self.path.is_some(),
        }
    }

    pub fn apply(&mut self, edits: &[Edit]) -> bool {
        self.change(|draft| draft.apply(edits))
    }

    /// Makes a gesture as one undo step. Returns whether it could be made.
    pub fn change(&mut self, gesture: impl FnOnce(&mut Draft) -> Outcome) -> bool {
        self.change_typed(None, gesture)
    }

    /// As `change`, but gestures that come from typing in one field share an undo step.
    pub fn change_typed(&mut self, field: Option<egui::Id>, gesture: impl FnOnce(&mut Draft) -> Outcome) -> bool {
        let mut draft = self.draft();
        if let Err(refusal) = gesture(&mut draft) {
            self.refuse(refusal);
            return false;
        }
        let Draft { document, plan, board, selection, notice, .. } = draft;
        if document != self.document {
            if field.is_none() || field != self.typing_in {
                self.undo.push(self.snapshot());
                self.undo.drain(..self.undo.len().saturating_sub(MOST_UNDO_STEPS));
            }
            (self.typing_in, self.redo) = (field, Vec::new());
        }
        self.wants_to_show |= selection != self.selection;
        (self.selection, self.notice) = (selection, notice);
        self.show(document, plan, board);
        true
    }

    pub fn refuse(&mut self, why: impl Into<String>) {
        self.notice = Some(Diagnostic::warning(why));
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot { document: self.document.clone(), selection: self.selection.clone(), board: self.board.clone() }
    }

    fn show(&mut self, document: Document, plan: Arc<Plan>, board: Arc<Board>) {
        self.revision +=
            u64::from(plan.folder != self.plan.folder || !document.whole().computes_as(self.document.whole()));
        if document.inside() != self.document.inside() {
            // The names of one level mean nothing on another.
            self.worker = Worker::with_session(self.worker.session.clone());
            (self.trials, self.view, self.remarks, self.problems, self.asked, self.pause) = Default::default();
            self.run.iter_mut().for_each(|run| run.show_level(&plan));
        } else if let Some((from, to)) = renamed_node(&self.plan, &plan) {
            self.pause.iter_mut().filter(|own| own.port.node == from).for_each(|own| own.port.node = to.to_owned());
            self.tracing.iter_mut().for_each(|own| own.follow_node(&plan.whole_name(from), &plan.whole_name(to)));
        }
        self.selection.keep_to(&plan);
        self.values.retain(|(name, _)| document.whole().parameter(name).is_some());
        self.worker.session.freezer.thaw(|name| {
            name.strip_prefix(&plan.whole_name(""))
                .is_some_and(|own| !plan.nodes.contains_key(own) && !own.contains('/'))
        });
        self.to_dos = to_do::in_package(document.whole());
        (self.document, self.plan, self.board) = (document, plan, board);
    }

    /// Plans a document afresh, as the file of this path.
    fn load(&mut self, document: Document, file: &Path, before: &Board) {
        let plan = plan_of(&document, file, &self.values, self.plan.caller.as_ref());
        let board = Arc::new(Board::new(&plan, before));
        self.show(document, plan, board);
    }

    /// Shows the nodes inside these groups and loops, the outermost first.
    pub fn enter(&mut self, path: &[String]) {
        (self.selection, self.notice, self.typing_in) = Default::default();
        self.load(self.document.entered(path), &self.plan.file.clone(), &Board::default());
    }

    pub fn can_travel(&self, back: bool) -> bool {
        !if back { &self.undo } else { &self.redo }.is_empty()
    }

    /// Undoes, or else redoes.
    pub fn travel(&mut self, back: bool) {
        let now = self.snapshot();
        let (from, to) = if back { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        if let Some(Snapshot { document, selection, board }) = from.pop() {
            to.push(now);
            (self.selection, self.typing_in, self.notice) = (selection, None, None);
            self.load(document, &self.plan.file.clone(), &board);
        }
    }

    /// The one selected node.
    pub fn selected(&self) -> Option<&Planned> {
        self.plan.nodes.get(self.selection.node()?)
    }

    /// Selects something and brings it into view.
    pub fn go_to(&mut self, selection: Selection) {
        (self.selection, self.wants_to_show) = (selection, true);
        self.selection.keep_to(&self.plan);
    }

    pub fn previewed_port(&self) -> Option<Port> {
        self.selection.port(&self.plan)
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn title(&self) -> String {
        paths::name(&self.plan.file)
    }
}

/// Its old and its new name. They are told from the plans, so that undoing counts too.
fn renamed_node<'a>(before: &'a Plan, now: &'a Plan) -> Option<(&'a str, &'a str)> {
    let lone = |own: &'a Plan, other: &Plan| {
        let mut missing = own.nodes.values().filter(|planned| !other.nodes.contains_key(planned.name()));
        missing.next().filter(|_| missing.next().is_none())
    };
    let (old, new) = (lone(before, now)?, lone(now, before)?);
    (old.node.kind == new.node.kind).then(|| (old.name(), new.name()))
}
