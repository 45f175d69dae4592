//! Asks the engine about the open package, and gathers what it says.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Workspace;
use crate::designer::app::Host;
use crate::designer::gestures::Spot;
use crate::designer::rules::View;
use crate::designer::runner::Run;
use crate::designer::selection::Selection;
use crate::designer::tracing::Tracing;
use crate::designer::worker::{Previewed, Question, Rows, Worker};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::browse::Subject;
use crate::engine::{Plan, PreviewRequest};
use crate::lineage::Highlight;
use crate::nodes::Extent;
use crate::package::{Port, inner_name};

impl Workspace {
    /// Looks at the files and databases again, which may have changed.
    pub fn refresh(&mut self) {
        self.worker.session.epoch.fetch_add(1, Ordering::Relaxed);
        self.worker.browser = Default::default();
        self.load(self.document.clone(), &self.plan.file.clone(), &self.board.clone());
        self.asked = self.asked.take().map(|(_, request, view)| (u64::MAX, request, view));
        self.trials.refresh();
        self.testing.refresh();
        self.tracing.iter_mut().for_each(Tracing::refresh);
    }

    pub fn is_busy(&self) -> bool {
        self.worker.is_busy()
            || self.trials.is_busy()
            || self.testing.is_busy()
            || self.is_running()
            || self.pause.as_ref().is_some_and(|pause| pause.is_searching() || pause.trials.is_busy())
            || self.tracing.as_ref().is_some_and(Tracing::is_busy)
    }

    pub fn run_tests(&mut self, context: &egui::Context) {
        self.testing.run(&self.document, &self.plan, &self.worker.session, context);
    }

    /// What the lineage of a column lights on this level.
    pub fn highlight(&self) -> Option<&Highlight> {
        self.tracing.as_ref()?.highlight()
    }

    /// The plan with the nodes of all levels.
    pub fn unfolded(&self) -> &Plan {
        self.plan.unfolded(self.worker.session.trusted)
    }

    pub fn browse(&mut self, connection: &str, subject: Subject, context: &egui::Context) {
        self.worker.browser.ask(&self.plan, connection, subject, &self.worker.session, context);
    }

    pub fn is_frozen(&self, node: &str) -> bool {
        self.to_freeze(node).iter().any(|name| self.worker.session.freezer.holds(name))
    }

    /// What the whole plan calls a node, or the output nodes in it.
    fn to_freeze(&self, node: &str) -> Vec<String> {
        match self.plan.nodes.get(node).filter(|planned| planned.nest().is_some()) {
            Some(planned) => {
                planned.outputs.iter().map(|output| self.plan.whole_name(&inner_name(node, &output.name))).collect()
            }
            None => vec![self.plan.whole_name(node)],
        }
    }

    /// Freezes the selected nodes, or thaws them if all are frozen.
    pub fn freeze(&mut self) {
        let nodes: Vec<String> = self.selection.nodes.iter().flat_map(|node| self.to_freeze(node)).collect();
        let freezer = &self.worker.session.freezer;
        match nodes.iter().all(|node| freezer.holds(node)) {
            true => freezer.thaw(|node| nodes.iter().any(|own| own == node)),
            false => nodes.iter().for_each(|node| freezer.freeze(node)),
        }
        self.refresh();
    }

    /// Takes in what the engine has answered, and asks it about whatever has changed. Returns true when a run ends.
    pub fn keep_up(&mut self, host: &Host, context: &egui::Context) -> bool {
        self.typing_in.take_if(|field| context.memory(|memory| memory.focused()) != Some(*field));
        self.watch(&host.home, context);
        let ended = self.run.as_mut().is_some_and(|run| run.receive(&self.plan));
        if ended {
            self.refresh();
            self.go_to_failure();
        }
        let sample = (!self.preview_all_rows).then_some(Extent::SAMPLE_ROWS);
        let request =
            self.previewed_port().map(|port| PreviewRequest { port, sample, most_rows: usize::MAX, remember: true });
        let port_of = |request: &Option<PreviewRequest>| request.as_ref().map(|request| request.port.clone());
        if self.asked.as_ref().is_some_and(|(_, asked, _)| port_of(asked) != port_of(&request)) {
            self.view = View::default();
        }
        let wanted = Some((self.revision, request.clone(), self.view.clone()));
        // The first rows come first.
        let Worker { settling, checked, session, is_behind, .. } = &mut self.worker;
        let is_settled = !*is_behind && self.asked == wanted && settling.keep_up(&self.plan, checked, session, context);
        let asks = self.asked != wanted || is_settled;
        if asks {
            let view = self.plan_of_view();
            self.worker.ask(Question { plan: self.plan.clone(), request, view }, context);
            self.asked = wanted;
        }
        if self.worker.receive() || asks {
            self.note_remarks();
            self.problems = self.gather_problems().into();
            context.request_repaint();
        }
        let selected = self.selection.node();
        self.worker.browser.keep_up(
            &self.plan,
            selected.and_then(|name| self.plan.nodes.get(name)),
            &self.worker.session,
            context,
        );
        self.trials.subject.take_if(|subject| Some(subject.node.as_str()) != selected);
        self.trials.keep_up(&self.plan, self.revision, &self.worker.session, context);
        self.testing.receive();
        self.keep_pause(context);
        if let Some(tracing) = &mut self.tracing {
            tracing.keep_up(&self.plan, self.revision, &self.worker.session, context);
        }
        ended
    }

    /// The view is computed by the very nodes that keeping it would add.
    fn plan_of_view(&mut self) -> Option<(Arc<Plan>, Port)> {
        let rows = self.rows().filter(|_| !self.view.is_plain())?;
        let mut draft = self.draft();
        let made = draft.keep_view(
            &self.view,
            &Spot { takers: Vec::new(), ..self.spot_of_rows()? },
            &rows.preview.table.schema,
        );
        let planned = draft.selection.port(&draft.plan).map(|port| (draft.plan.clone(), port));
        made.map_err(|why| self.refuse(why)).ok().and(planned)
    }

    /// The answer for what is selected. It may be from before the last edit.
    pub fn previewed(&self) -> Option<&Arc<Previewed>> {
        let (port, previewed) = self.worker.previewed.as_ref()?;
        (Some(port) == self.previewed_port().as_ref()).then_some(previewed)
    }

    pub fn rows(&self) -> Option<&Rows> {
        self.previewed()?.rows.as_ref()
    }

    /// Where a step for the rows in the grid goes.
    pub fn spot_of_rows(&self) -> Option<Spot> {
        Some(match self.selected() {
            Some(planned) if self.rows()?.port.node != planned.name() => Spot::before(planned),
            _ => Spot::of(&self.plan, &self.selection),
        })
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_running)
    }

    /// The last run, unless the package has changed since.
    pub fn current_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.revision == self.revision)
    }

    /// The error that ended that run.
    pub fn failure(&self) -> Option<Diagnostic> {
        self.current_run()?
            .report
            .messages
            .iter()
            .find(|message| message.is_error())
            .map(|error| self.plan.own_message(error.clone()))
    }

    fn go_to_failure(&mut self) {
        let Some((node, row)) = self.failure().and_then(|error| Some((error.node.clone()?, error.row))) else { return };
        let went_past_sample =
            self.run.iter().flat_map(|run| run.rows.values()).any(|rows| *rows > Extent::SAMPLE_ROWS as u64);
        // Or a row past the sample has given a column another type than was guessed.
        let inputs = self.plan.nodes.get(&node).into_iter().flat_map(|planned| &planned.wires);
        let was_guessed =
            inputs.filter_map(|wire| self.worker.checked.columns.get(&wire.from)).any(|columns| columns.provisional);
        let is_news = self.worker.checked.problems.iter().all(|problem| !problem.is_error());
        self.preview_all_rows |= if row.is_some() { went_past_sample } else { was_guessed && is_news };
        self.go_to(Selection::of(&node));
    }

    /// A preview speaks for its node and those before it. What earlier ones said of others holds until an edit.
    fn note_remarks(&mut self) {
        if self.remarks.0 != self.revision {
            self.remarks = (self.revision, Vec::new());
        }
        let Some(rows) = self.rows().filter(|_| !self.worker.is_behind) else { return };
        let (earlier, own) = (self.plan.before(&rows.port.node), &rows.port.node);
        let is_of_others =
            |known: &&Diagnostic| known.node.as_deref().is_some_and(|node| node != own && !earlier.contains(node));
        self.remarks.1 = self.remarks.1.iter().filter(is_of_others).chain(&rows.preview.messages).cloned().collect();
    }

    fn gather_problems(&self) -> Vec<Diagnostic> {
        let is_skipped = self.previewed_port().is_some_and(|port| self.plan.nodes[&port.node].skipped_for.is_some());
        let previewed = self.previewed().filter(|_| !self.worker.is_behind && !is_skipped);
        let errors = previewed.into_iter().flat_map(|previewed| &previewed.errors).filter(|error| error.is_error());
        // A run has counted all rows, and a preview perhaps only some.
        let of_run =
            |run: &Run| run.report.messages.iter().map(|message| self.plan.own_message(message.clone())).collect();
        let remarks = &self.current_run().map_or_else(|| self.remarks.1.clone(), of_run);
        let mut problems = self.worker.checked.problems.clone();
        for problem in errors.chain(remarks).chain(&self.worker.settling.corrections) {
            if !problems.iter().any(|known| (&known.node, &known.message) == (&problem.node, &problem.message)) {
                problems.push(problem.clone());
            }
        }
        problems.retain(|problem| problem.severity != Severity::Note);
        problems.sort_by_key(|problem| problem.severity);
        problems
    }
}
