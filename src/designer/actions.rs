//! What each command does.

use egui::{Vec2, ViewportCommand, vec2};

use super::app::{Designer, STORE_EVERY};
use super::commands::Command;
use super::dialogs::Dialog;
use super::editor::{Editor, Zone};
use super::finder::{Finder, Sought};
use super::gestures::{Spot, copied};
use super::password::PasswordQuestion;
use super::path_question::Purpose;
use super::results::{Action, Tab};
use super::run_form::RunForm;
use super::runner::Run;
use super::schedule::ScheduleForm;
use super::selection::Selection;
use super::workspace::Workspace;
use crate::engine::testing::Verdict;
use crate::package::{Document, Edit, TestEdit};

impl Designer {
    pub(super) fn perform(&mut self, command: Command, context: &egui::Context) {
        if self.leaves_mapplet(&command) {
            return self.leave_mapplet(command, context);
        }
        let mut find = |sought, text| {
            let at = self.editor.as_ref().and_then(|editor| editor.canvas.place_for(&sought, &editor.workspace));
            self.finder = Some(Finder::new(sought, text, at));
        };
        match (command, &self.editor) {
            (Command::Find(sought, text), _) => find(sought, text),
            (Command::Palette, _) => find(Sought::Command, String::new()),
            (Command::FindNode, _) => find(Sought::Node, String::new()),
            (Command::ReplaceNode, _) => find(Sought::Replacement, String::new()),
            (Command::AddNode, Some(editor)) => {
                find(Sought::Kind { spot: editor.spot_to_add(), must_fit: false }, String::new())
            }
            (Command::InsertNode, Some(Editor { workspace, .. })) => find(
                Sought::Kind { spot: Spot::of(&workspace.plan, &workspace.selection), must_fit: true },
                String::new(),
            ),
            (Command::New, _) => {
                let folder = std::env::current_dir().unwrap_or_default();
                self.editor = Some(Editor::new(Workspace::new(Document::default(), None, &folder)));
            }
            (Command::Open, _) => self.ask_for_path(Purpose::Open, context),
            (Command::AskForProject, _) => self.ask_for_path(Purpose::Project, context),
            (Command::ImportProject(path), _) => self.import_project(&path, context),
            (Command::Repoint, _) => {
                self.dialog = self.repoint_dialog();
                if let Some(editor) = self.editor.as_mut().filter(|_| self.dialog.is_none()) {
                    editor.workspace.refuse("Nodes set all paths of this package, so there is none to change.");
                }
            }
            (Command::AddFile, _) => self.ask_for_path(Purpose::AddFile, context),
            (Command::StepIn, _) => self.step_in(),
            (Command::Point(node), _) => self.point(&node),
            (Command::MakeMapplet, _) => self.ask_for_path(Purpose::Mapplet, context),
            (Command::SaveAs, _) => self.ask_for_path(Purpose::Save(None), context),
            (Command::ExportRows, _) => self.ask_for_path(Purpose::Rows, context),
            (Command::Export(format), _) => self.export(format, context),
            (Command::KeepTest, _) => self.keep_test(context),
            (Command::OpenFile(path), _) => self.open_file(&path, context),
            (Command::OpenExample(name), _) => self.open_example(name, context),
            (Command::Recover(unsaved), _) => self.recover(&unsaved),
            (Command::Discard(unsaved), _) => self.recovery.forget(&unsaved),
            (Command::Save, _) => self.save(None, context),
            (Command::Close, _) => self.editor = None,
            (Command::Quit, _) => {
                self.may_quit = true;
                context.send_viewport_cmd(ViewportCommand::Close);
            }
            (Command::Theme(theme), _) => {
                context.set_theme(theme);
                // Only a frame stores it.
                context.request_repaint_after(STORE_EVERY);
            }
            (Command::Scale(step), _) => context.set_zoom_factor((context.zoom_factor() + step).clamp(0.6, 3.0)),
            (Command::Run, Some(editor)) => match RunForm::new(&editor.workspace) {
                Some(form) => self.dialog = Some(Dialog::Parameters(form)),
                None => self.start_run(context),
            },
            (Command::Schedule, Some(Editor { workspace, .. })) => {
                self.dialog = Some(match workspace.path().is_none() || workspace.is_unsaved() {
                    true => Dialog::SaveToSchedule,
                    false => Dialog::Schedule(ScheduleForm::new(workspace, &self.host, context).into()),
                })
            }
            (Command::OnRows(Action::Ask(question)), _) => {
                self.dialog = Some(Dialog::Text(question.start.clone(), question, true))
            }
            (other, _) => self.editor.iter_mut().for_each(|editor| editor.perform(other.clone(), context)),
        }
    }

    pub(super) fn start_run(&mut self, context: &egui::Context) {
        if let Some(Editor { workspace, .. }) =
            self.editor.as_mut().filter(|editor| !editor.workspace.waits_for_trust())
        {
            match workspace.missing_credential() {
                Some(missing) => self.dialog = PasswordQuestion::new(workspace, missing, true).map(Dialog::Password),
                None => workspace.run = Some(Run::start(&self.host, workspace, context)),
            }
        }
    }
}

impl Editor {
    fn perform(&mut self, command: Command, context: &egui::Context) {
        use Command::*;
        let (here, workspace) = (self.canvas.position(context), &mut self.workspace);
        let (plan, selection) = (workspace.plan.clone(), workspace.selection.clone());
        let copy = |workspace: &Workspace| copied(&plan, &workspace.board, &selection);
        match command {
            Undo | Redo => workspace.travel(command == Undo),
            Copy | Cut => match copy(workspace) {
                Ok(text) => {
                    context.copy_text(text);
                    workspace.change(|draft| if command == Cut { draft.delete() } else { Ok(()) });
                }
                Err(why) => workspace.refuse(why),
            },
            Paste => {
                self.zone = Zone::Canvas;
                context.send_viewport_cmd(ViewportCommand::RequestPaste);
            }
            PasteText(text) => drop(workspace.change(|draft| draft.paste(&text, here))),
            Duplicate => {
                let (text, at) =
                    (copy(workspace), self.canvas.bounds(workspace, &selection).left_bottom() + vec2(0.0, 40.0));
                workspace.change(|draft| draft.paste(&text?, at));
            }
            Delete => drop(workspace.change(|draft| draft.delete())),
            Add(entry, spot) => {
                self.zone = Zone::Canvas;
                workspace.change(|draft| draft.add_entry(entry, &spot));
            }
            ReplaceWith(entry) => {
                self.inspector.advanced = false;
                workspace.change(|draft| draft.replace(entry));
            }
            Bypass => drop(workspace.change(|draft| draft.bypass())),
            Done(entries) => drop(workspace.change(|draft| draft.tick(&entries))),
            Visit(path) => self.visit(&path),
            Turn if workspace.change(|draft| draft.turn()) => self.canvas.fit(),
            Nudge(way) => workspace.wants_to_show = workspace.change(|draft| draft.shift(way * 20.0)),
            Switch => drop(workspace.change(|draft| draft.switch(&selection.nodes))),
            Freeze => workspace.freeze(),
            Nest(kind) => drop(workspace.change(|draft| draft.nest(kind))),
            Reveal(node) => workspace.reveal(&node),
            StepOut(levels) => workspace.step_out(levels),
            LayOut if workspace.change(|draft| draft.lay_out()) && selection.nodes.len() < 2 => self.canvas.fit(),
            Align(line) => drop(workspace.change(|draft| draft.align(line))),
            Ungroup => drop(workspace.change(|draft| draft.ungroup())),
            Group if workspace.change(|draft| draft.group()) => self.inspector.focus_name(),
            AddNote if workspace.change(|draft| draft.add_note(here)) => self.inspector.focus_name(),
            Rename => self.inspector.focus_name(),
            Mend if self.results.choices.focus() => self.results.tab = Tab::Preview,
            Mend if self.has_banner => self.wants_banner = true,
            EditSettings | Mend => self.inspector.focus_settings(),
            EditPackage => {
                workspace.selection = Selection::default();
                self.inspector.focus_name();
            }
            OtherEditor => self.inspector.advanced ^= true,
            Fit => self.canvas.fit(),
            Zoom(factor) => self.canvas.zoom(factor),
            Show(tab) => {
                (self.results.tab, self.zone) = (tab, if tab == Tab::Preview { Zone::Rows } else { self.zone })
            }
            Profile => self.results.toggle_profile(context),
            AllRows => workspace.preview_all_rows ^= true,
            KeepView => self.results.act(Action::KeepView, workspace, context),
            CopyRows => self.results.act(Action::CopyAll, workspace, context),
            OnRows(action) => self.results.act(action, workspace, context),
            Stop => workspace.run.iter_mut().for_each(|run| run.stop()),
            RunTests => {
                workspace.testing.refresh();
                self.results.show_tab(Tab::Tests);
            }
            UpdateTest(name) => {
                let edits = workspace.testing.verdict(&name).map(Verdict::accepting).unwrap_or_default();
                workspace.change(|draft| draft.apply_to_whole(&edits));
                self.results.test = Some(name);
            }
            RenameTest(from, to) => {
                let edit = Edit::Test(TestEdit::Rename { from, to: to.clone() });
                if workspace.change(|draft| draft.apply_to_whole(&[edit])) {
                    self.results.test = to;
                }
            }
            Pause => {
                workspace.port_to_pause().into_iter().for_each(|port| workspace.pause_at(port, None));
                self.results.show_tab(Tab::Pause);
            }
            GoOn => {
                workspace.go_on(context);
                self.results.show_tab(Tab::Pause);
            }
            EndPause => workspace.pause = None,
            ShowLineage => self.results.act(Action::Lineage(None), workspace, context),
            ClearLineage => workspace.tracing = None,
            other => {
                if let Some(selection) = selected_by(&other, workspace) {
                    workspace.go_to(selection);
                    self.zone = Zone::Canvas;
                }
            }
        }
    }
}

/// The selection that a command asks for, if it is one that only selects.
fn selected_by(command: &Command, workspace: &Workspace) -> Option<Selection> {
    let (plan, selection) = (&workspace.plan, &workspace.selection);
    Some(match command {
        Command::SelectAll => Selection {
            nodes: plan.nodes.keys().cloned().collect(),
            marks: plan.package.marks.keys().cloned().collect(),
            ..Selection::default()
        },
        Command::GoTo(node) => Selection::of(node),
        Command::Go(way) => Selection::of(neighbour(workspace, *way)?),
        Command::Extend(way) => {
            let (mut more, next) = (selection.clone(), neighbour(workspace, *way)?);
            more.nodes.shift_remove(next);
            more.add(Selection::of(next));
            more
        }
        Command::NextOutput => Selection::of_port(next_after(
            &workspace.board.cards[selection.node()?].outputs,
            workspace.previewed_port().as_ref(),
        )?),
        Command::SelectWire => {
            let (wire, to) =
                selection.wire.as_ref().map_or((None, selection.node()), |(wire, to)| (Some(wire), Some(to)));
            Selection::of_wire((next_after(&plan.nodes[to?].wires, wire)?.clone(), to?.to_owned()))
        }
        Command::NextProblem => {
            let troubled: indexmap::IndexSet<_> =
                workspace.problems.iter().map(|problem| problem.node.as_deref()).collect();
            let troubled: Vec<_> = troubled.into_iter().collect();
            next_after(&troubled, Some(&selection.node()))?.map_or_else(Selection::default, Selection::of)
        }
        _ => return None,
    })
}

/// The entry after this one, and after the last the first.
fn next_after<'a, T: PartialEq>(all: &'a [T], current: Option<&T>) -> Option<&'a T> {
    all.iter().skip_while(|each| Some(*each) != current).nth(1).or(all.first())
}

/// The nearest node in a direction from the one that was selected last. One that is wired to it counts as nearer.
fn neighbour(workspace: &Workspace, way: Vec2) -> Option<&str> {
    let (cards, flow, selection) = (&workspace.board.cards, workspace.board.flow, &workspace.selection);
    let Some((own, _, card)) = selection.nodes.last().and_then(|name| cards.get_full(name)) else {
        let end = selection.wire.as_ref().map(|(wire, to)| if way == -flow.along() { &wire.from.node } else { to });
        return end.or(cards.keys().next()).map(String::as_str);
    };
    let is_wired = |other| {
        workspace.board.links.iter().any(|link| [(own, other), (other, own)].contains(&(link.from.0, link.to.0)))
    };
    let distances = cards.iter().enumerate().filter_map(|(at, (name, other))| {
        let step = other.rect.min - card.rect.min;
        let (along, across) = (step.dot(way), step.dot(way.rot90()).abs());
        (along > 10.0).then(|| {
            (
                (along + 3.0 * across) / if way.dot(flow.across()) == 0.0 && is_wired(at) { 4.0 } else { 1.0 },
                name.as_str(),
            )
        })
    });
    distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
