//! Stepping into mapplets, groups and loops, and the trail that leads back out.

use egui::{Frame, Margin, Panel, RichText, Ui};

use super::app::Designer;
use super::commands::Command;
use super::editor::Editor;
use super::results::Tab;
use super::selection::Selection;
use super::theme::{self, Colors, icon};
use super::widgets;
use super::workspace::Workspace;
use crate::engine::Caller;
use crate::package::{Document, inner_name};

impl Designer {
    /// A group or a loop is another view of the same document. A mapplet has its own, with its own history.
    pub(super) fn step_in(&mut self) {
        let Some(Editor { workspace, .. }) = &mut self.editor else { return };
        let Some((node, path)) =
            workspace.selected().and_then(|own| Some((own.name().to_owned(), own.nest()?.file.map(str::to_owned))))
        else {
            return;
        };
        let Some(file) = path.map(|path| workspace.plan.folder.join(path)) else {
            return workspace.enter(&[workspace.document().inside(), &[node]].concat());
        };
        match Document::load(&file) {
            Ok(document) => {
                let caller = Caller { plan: workspace.plan.clone(), node };
                let mut inner = Workspace::called(document, file, caller);
                inner.worker.session = workspace.worker.session.clone();
                inner.tracing = workspace.tracing.take();
                let mut editor = Editor::new(inner);
                if editor.workspace.tracing.is_some() {
                    editor.results.show_tab(Tab::Lineage);
                }
                editor.outer = self.editor.take().map(Box::new);
                self.editor = Some(editor);
            }
            Err(problem) => workspace.refuse(problem.message),
        }
    }

    /// Selects a node as the whole plan calls it. Only a lineage leads on into a mapplet, which lacks the other lists.
    pub(super) fn point(&mut self, node: &str) {
        while let Some(editor) = &mut self.editor {
            editor.point(node);
            let (workspace, level) = (&editor.workspace, editor.workspace.plan.whole_name(""));
            let holds_it = |own| node.starts_with(&workspace.plan.whole_name(&inner_name(own, "")));
            if editor.results.tab != Tab::Lineage || !workspace.selection.node().is_some_and(holds_it) {
                return;
            }
            self.step_in();
            if self.workspace().is_some_and(|inner| inner.plan.whole_name("") == level) {
                return;
            }
        }
    }

    /// Whether a command leaves the file of a mapplet for the package that uses it, before it does anything else.
    pub(super) fn leaves_mapplet(&self, command: &Command) -> bool {
        self.editor.as_ref().filter(|editor| editor.outer.is_some()).is_some_and(|editor| match command {
            Command::StepOut(levels) => *levels > editor.workspace.document().inside().len(),
            Command::Point(node) => !node.starts_with(&editor.workspace.file_prefix()),
            other => other.leaves_package() || matches!(other, Command::Run | Command::Schedule | Command::Export(_)),
        })
    }

    pub(super) fn leave_mapplet(&mut self, command: Command, context: &egui::Context) {
        let Some((mut inner, outer)) = self.editor.take().and_then(|editor| Some((editor.workspace, editor.outer?)))
        else {
            return;
        };
        let editor = self.editor.insert(*outer);
        editor.workspace.worker.session = inner.worker.session.clone();
        editor.workspace.tracing = inner.tracing.take();
        if editor.workspace.tracing.is_some() {
            editor.results.show_tab(Tab::Lineage);
        }
        editor.workspace.refresh();
        match command {
            Command::StepOut(levels) if levels == inner.document().inside().len() + 1 => {}
            Command::StepOut(levels) => {
                self.request(Command::StepOut(levels - inner.document().inside().len() - 1), context)
            }
            other => self.request(other, context),
        }
    }
}

impl Workspace {
    /// What the whole plan's names start with for the nodes of this file.
    fn file_prefix(&self) -> String {
        let prefix = |Caller { plan, node }: &Caller| plan.whole_name(&inner_name(node, ""));
        self.plan.caller.as_ref().map(prefix).unwrap_or_default()
    }

    /// Selects a node inside groups and loops, or the mapplet that it is in.
    pub fn reveal(&mut self, name: &str) {
        let name = name.strip_prefix(&self.file_prefix()).unwrap_or(name);
        let parts: Vec<String> = name.split('/').map(str::to_owned).collect();
        self.enter(&parts[..parts.len() - 1]);
        let depth = self.document().inside().len();
        let own = Some(parts[depth..].join("/")).filter(|own| self.plan.nodes.contains_key(own));
        self.go_to(Selection::of(own.as_ref().unwrap_or(&parts[depth])));
    }

    pub fn step_out(&mut self, levels: usize) {
        let inside = self.document().inside().to_vec();
        let (outer, left) = inside.split_at(inside.len().saturating_sub(levels));
        self.enter(outer);
        left.iter().take(1).for_each(|node| self.selection = Selection::of(node));
    }
}

impl Editor {
    /// The name of each level, the outermost first.
    fn trail(&self) -> Vec<String> {
        let Self { workspace, outer, .. } = self;
        let own = workspace
            .plan
            .caller
            .as_ref()
            .map_or(workspace.title(), |caller| format!("{} ({})", caller.node, workspace.title()));
        let outer = outer.iter().flat_map(|outer| outer.trail());
        outer.chain([own]).chain(workspace.document().inside().iter().cloned()).collect()
    }

    pub(super) fn show_trail(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let trail = self.trail();
        let Some((own, outer)) = trail.split_last().filter(|(_, outer)| !outer.is_empty()) else { return };
        let frame = Frame::new().fill(Colors::of(ui).panel).inner_margin(Margin::symmetric(8, 4));
        let row = |ui: &mut Ui| {
            commands.extend(
                widgets::icon_button(ui, icon::ARROW_U_UP_LEFT, Command::StepOut(1).label())
                    .clicked()
                    .then_some(Command::StepOut(1)),
            );
            for (at, name) in outer.iter().enumerate() {
                let is_clicked = widgets::link_button(ui, "", name, &format!("Back to {name}")).clicked();
                commands.extend(is_clicked.then_some(Command::StepOut(outer.len() - at)));
                ui.label(RichText::new(icon::CARET_RIGHT).weak());
            }
            ui.label(RichText::new(own).font(theme::bold(13.0)));
        };
        Panel::top("trail").frame(frame).show(ui, |ui| ui.horizontal(row));
    }
}
