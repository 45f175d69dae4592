//! Everything that a menu, a button, a shortcut or the command palette can ask for.

use std::path::PathBuf;
use std::sync::LazyLock;

use egui::{Key, KeyboardShortcut, Modifiers, ThemePreference, Vec2};

use super::exports::Format;
use super::finder::Sought;
use super::gestures::{Line, Spot};
use super::palette::Entry;
use super::recovery::Unsaved;
use super::results::{Action, Tab};
use super::to_do::ToDo;
use super::workspace::Workspace;

#[derive(Clone, PartialEq)]
pub enum Command {
    New,
    Open,
    OpenFile(PathBuf),
    OpenExample(&'static str),
    Recover(Unsaved),
    Discard(Unsaved),
    /// Asks for an SSIS project.
    AskForProject,
    ImportProject(PathBuf),
    AddFile,
    Save,
    SaveAs,
    Close,
    Quit,
    Undo,
    Redo,
    Cut,
    Copy,
    Paste,
    PasteText(String),
    Duplicate,
    Delete,
    SelectAll,
    /// Opens a search, with this text in it.
    Find(Sought, String),
    AddNode,
    InsertNode,
    Add(Entry, Spot),
    ReplaceNode,
    ReplaceWith(Entry),
    /// Deletes a node, and keeps the order of those around it.
    Bypass,
    /// Selects a node, which is named after the groups and loops that it is in.
    Visit(Vec<String>),
    Done(Vec<ToDo>),
    Repoint,
    Turn,
    FindNode,
    GoTo(String),
    /// A node of any level, by the name that a run gives it.
    Reveal(String),
    /// The same, but the list that led there stays in view.
    Point(String),
    Go(Vec2),
    Extend(Vec2),
    Nudge(Vec2),
    SelectWire,
    NextOutput,
    EditPackage,
    EditSettings,
    Rename,
    OtherEditor,
    Switch,
    Freeze,
    StepIn,
    /// So many levels.
    StepOut(usize),
    MakeMapplet,
    /// Puts the selection into a new node of this kind.
    Nest(&'static str),
    LayOut,
    Align(Line),
    Group,
    Ungroup,
    AddNote,
    Fit,
    Zoom(f32),
    Scale(f32),
    Theme(ThemePreference),
    Palette,
    Show(Tab),
    Profile,
    NextProblem,
    Mend,
    AllRows,
    KeepView,
    CopyRows,
    ExportRows,
    OnRows(Action),
    Run,
    Stop,
    Schedule,
    Export(Format),
    KeepTest,
    RunTests,
    /// Makes this test expect the rows that came.
    UpdateTest(String),
    /// `None` deletes it.
    RenameTest(String, Option<String>),
    Pause,
    /// To the first row that meets the condition of the pause, or to the next.
    GoOn,
    EndPause,
    ShowLineage,
    ClearLineage,
}

/// A command that has a name, and so a place in the palette.
pub struct Named {
    pub command: Command,
    /// The menu that lists it, if one does.
    pub menu: &'static str,
    pub label: &'static str,
    /// Menus show the first.
    pub shortcuts: Vec<KeyboardShortcut>,
    /// A line goes above it in its menu.
    pub starts_part: bool,
}

pub const MENUS: [&str; 7] = ["File", "Edit", "Node", "Arrange", "Rows", "Test", "View"];

pub static NAMED: LazyLock<Vec<Named>> = LazyLock::new(|| {
    use Command::*;
    const NONE: Modifiers = Modifiers::NONE;
    const CTRL: Modifiers = Modifiers::COMMAND;
    const SHIFT: Modifiers = Modifiers::SHIFT;
    const BOTH: Modifiers = CTRL.plus(SHIFT);
    type Keys = &'static [(Modifiers, Key)];
    let mut all = Vec::new();
    let mut part = |menu, commands: &[(Command, &'static str, Keys)]| {
        all.extend(commands.iter().enumerate().map(|(at, (command, label, keys))| {
            let shortcuts = keys.iter().map(|(modifiers, key)| KeyboardShortcut::new(*modifiers, *key)).collect();
            Named { command: command.clone(), menu, label, shortcuts, starts_part: at == 0 }
        }))
    };
    part(
        "File",
        &[
            (New, "New", &[(CTRL, Key::N)]),
            (Open, "Open…", &[(CTRL, Key::O)]),
            (AskForProject, "Import SSIS project…", &[]),
        ],
    );
    part("File", &[(Save, "Save", &[(CTRL, Key::S)]), (SaveAs, "Save as…", &[(BOTH, Key::S)])]);
    part("File", &[(Run, "Run", &[(NONE, Key::F5), (CTRL, Key::R)]), (Stop, "Stop", &[(SHIFT, Key::F5)])]);
    part(
        "File",
        &[
            (Schedule, "Schedule…", &[]),
            (Export(Format::Page), "Export as HTML page…", &[]),
            (Export(Format::Spark), "Export as Spark job…", &[]),
        ],
    );
    part("File", &[(Close, "Close", &[(CTRL, Key::W)]), (Quit, "Quit", &[(CTRL, Key::Q)])]);
    part("Edit", &[(Undo, "Undo", &[(CTRL, Key::Z)]), (Redo, "Redo", &[(CTRL, Key::Y), (BOTH, Key::Z)])]);
    part(
        "Edit",
        &[
            (Cut, "Cut", &[(CTRL, Key::X)]),
            (Copy, "Copy", &[(CTRL, Key::C)]),
            (Paste, "Paste", &[(CTRL, Key::V)]),
            (Duplicate, "Duplicate", &[(CTRL, Key::D)]),
            (Delete, "Delete", &[(NONE, Key::Delete), (NONE, Key::Backspace)]),
        ],
    );
    part(
        "Edit",
        &[
            (SelectAll, "Select all", &[(CTRL, Key::A)]),
            (FindNode, "Find a node…", &[(CTRL, Key::F)]),
            (EditPackage, "Package and parameters", &[(CTRL, Key::P)]),
            (Repoint, "Paths and databases…", &[]),
        ],
    );
    part(
        "Node",
        &[
            (AddNode, "Add a node…", &[(CTRL, Key::K)]),
            (InsertNode, "Insert a node into the flow…", &[(CTRL, Key::I)]),
            (ReplaceNode, "Replace with…", &[]),
            (AddFile, "Add a file…", &[(BOTH, Key::O)]),
        ],
    );
    part(
        "Node",
        &[
            (EditSettings, "Edit settings", &[(NONE, Key::Enter)]),
            (Rename, "Rename", &[(NONE, Key::F2)]),
            (OtherEditor, "Basic or Advanced editor", &[(BOTH, Key::A)]),
        ],
    );
    part("Node", &[(Switch, "Switch off or on", &[(CTRL, Key::E)]), (Freeze, "Freeze or thaw", &[(BOTH, Key::F)])]);
    part("Node", &[(StepIn, "Step into it", &[(NONE, Key::F11)]), (StepOut(1), "Step out", &[(SHIFT, Key::F11)])]);
    part(
        "Node",
        &[
            (MakeMapplet, "Make a mapplet…", &[(CTRL, Key::M)]),
            (Nest("group"), "Put into a Group node", &[]),
            (Nest("for_each_file"), "Repeat for each file", &[]),
            (Nest("for_each_row"), "Repeat for each row", &[]),
            (Nest("while_loop"), "Repeat while…", &[]),
        ],
    );
    part(
        "Node",
        &[
            (NextOutput, "Show the next output", &[(NONE, Key::F4)]),
            (SelectWire, "Select a wire into the node", &[(SHIFT, Key::F4)]),
        ],
    );
    part(
        "Arrange",
        &[
            (LayOut, "Lay out automatically", &[(CTRL, Key::L)]),
            (Align(Line::Row), "Align in a row", &[(BOTH, Key::H)]),
            (Align(Line::Column), "Align in a column", &[(BOTH, Key::J)]),
        ],
    );
    part(
        "Arrange",
        &[
            (Group, "Group", &[(CTRL, Key::G)]),
            (Ungroup, "Ungroup", &[(BOTH, Key::G)]),
            (AddNote, "Add a note", &[(BOTH, Key::N)]),
        ],
    );
    part(
        "Rows",
        &[
            (Show(Tab::Preview), "Go to the rows", &[(NONE, Key::F6)]),
            (Profile, "Column profile", &[(NONE, Key::F7)]),
            (AllRows, "All rows or a sample", &[(BOTH, Key::R)]),
        ],
    );
    part(
        "Rows",
        &[
            (KeepView, "Keep the view as nodes", &[(BOTH, Key::K)]),
            (CopyRows, "Copy all rows", &[]),
            (ExportRows, "Export the rows…", &[(BOTH, Key::E)]),
        ],
    );
    part(
        "Rows",
        &[(ShowLineage, "Show the column's lineage", &[(BOTH, Key::L)]), (ClearLineage, "Clear the lineage", &[])],
    );
    part(
        "Test",
        &[(KeepTest, "Keep this preview as a test", &[(BOTH, Key::T)]), (RunTests, "Run the tests", &[(CTRL, Key::T)])],
    );
    part(
        "Test",
        &[
            (Pause, "Pause on a row…", &[(CTRL, Key::B)]),
            (GoOn, "Continue to the next row", &[(CTRL, Key::Enter)]),
            (EndPause, "Stop pausing", &[(BOTH, Key::B)]),
        ],
    );
    part("View", &[(Palette, "Command palette…", &[(BOTH, Key::P), (NONE, Key::F1)])]);
    part(
        "View",
        &[
            (NextProblem, "Next problem", &[(NONE, Key::F8)]),
            (Mend, "Go to what is offered for a problem", &[(CTRL, Key::Period)]),
            (Show(Tab::Problems), "All problems", &[(SHIFT, Key::F8)]),
            (Show(Tab::ToDo), "To-do list", &[]),
            (Show(Tab::Runs), "Earlier runs", &[(NONE, Key::F9)]),
        ],
    );
    part(
        "View",
        &[
            (Fit, "Fit to view", &[(CTRL, Key::Num1)]),
            (Zoom(1.25), "Zoom in", &[(CTRL, Key::PageUp)]),
            (Zoom(0.8), "Zoom out", &[(CTRL, Key::PageDown)]),
            (Turn, "Flow downward or to the right", &[]),
        ],
    );
    part(
        "View",
        &[
            (Scale(0.1), "Larger window text", &[(CTRL, Key::Plus), (CTRL, Key::Equals)]),
            (Scale(-0.1), "Smaller window text", &[(CTRL, Key::Minus)]),
        ],
    );
    part(
        "View",
        &[
            (Theme(ThemePreference::Light), "Light theme", &[]),
            (Theme(ThemePreference::Dark), "Dark theme", &[]),
            (Theme(ThemePreference::System), "The system's theme", &[]),
        ],
    );
    for (way, key, labels) in [
        (Vec2::LEFT, Key::ArrowLeft, ["Select the node to the left", "Also select the node to the left", "Move left"]),
        (
            Vec2::RIGHT,
            Key::ArrowRight,
            ["Select the node to the right", "Also select the node to the right", "Move right"],
        ),
        (Vec2::UP, Key::ArrowUp, ["Select the node above", "Also select the node above", "Move up"]),
        (Vec2::DOWN, Key::ArrowDown, ["Select the node below", "Also select the node below", "Move down"]),
    ] {
        let each = [(Go(way), NONE), (Extend(way), SHIFT), (Nudge(way), CTRL)].into_iter().zip(labels);
        all.extend(each.map(|((command, modifiers), label)| Named {
            command,
            menu: "",
            label,
            shortcuts: vec![KeyboardShortcut::new(modifiers, key)],
            starts_part: false,
        }));
    }
    all
});

impl Command {
    fn named(&self) -> Option<&'static Named> {
        NAMED.iter().find(|named| named.command == *self)
    }

    pub fn label(&self) -> &'static str {
        self.named().map_or("", |named| named.label)
    }

    /// Its first shortcut, as this system writes it.
    pub fn keys(&self, context: &egui::Context) -> String {
        self.named()
            .and_then(|named| named.shortcuts.first())
            .map(|keys| context.format_shortcut(keys))
            .unwrap_or_default()
    }

    /// The command whose shortcut was pressed in this frame. Plain keys count only `on_canvas`.
    pub fn pressed(context: &egui::Context, on_canvas: bool) -> Option<Self> {
        context.input_mut(|input| {
            let (at, named) = input.events.iter().enumerate().find_map(|(at, event)| {
                let egui::Event::Key { key, pressed: true, modifiers, .. } = event else { return None };
                // On many keyboards + needs Shift.
                let modifiers = Modifiers { shift: modifiers.shift && *key != Key::Plus, ..*modifiers };
                let is_it =
                    |keys: &KeyboardShortcut| keys.logical_key == *key && modifiers.matches_exact(keys.modifiers);
                let mut all = NAMED.iter().filter(|named| on_canvas || !named.command.has_keys_of_a_field());
                Some((at, all.find(|named| named.shortcuts.iter().any(is_it))?))
            })?;
            input.events.remove(at);
            Some(named.command.clone())
        })
    }

    /// Whether its keys mean something else in a text field or in the grid.
    fn has_keys_of_a_field(&self) -> bool {
        use Command::*;
        matches!(self, Cut | Copy | Paste | Delete | SelectAll | EditSettings | Go(_) | Extend(_) | Nudge(_))
    }

    /// Whether it would throw away the open package.
    pub fn leaves_package(&self) -> bool {
        use Command::*;
        matches!(self, New | OpenFile(_) | ImportProject(_) | OpenExample(_) | Recover(_) | Close | Quit)
    }

    pub fn is_possible(&self, workspace: Option<&Workspace>) -> bool {
        use Command::*;
        let Some(workspace) = workspace else {
            return (self.leaves_package() && *self != Close)
                || matches!(
                    self,
                    Open | AskForProject | Discard(_) | Palette | Find(Sought::Command, _) | Scale(_) | Theme(_)
                );
        };
        let (selection, plan) = (&workspace.selection, &workspace.plan);
        match self {
            Undo | Redo => workspace.can_travel(*self == Undo),
            Delete => selection.has_things() || selection.wire.is_some(),
            Cut | Copy | Duplicate | Nudge(_) => selection.has_things(),
            InsertNode | AllRows => workspace.previewed_port().is_some(),
            Switch | Freeze | Group | MakeMapplet | Nest(_) => !selection.nodes.is_empty(),
            StepIn => workspace.selected().is_some_and(|node| node.body.is_some() && node.nest().is_some()),
            StepOut(_) => !workspace.document().inside().is_empty() || plan.caller.is_some(),
            SaveAs => plan.caller.is_none(),
            Rename => selection.node().is_some() || selection.marks.len() == 1,
            ReplaceNode | ReplaceWith(_) => workspace.selected().is_some_and(|planned| planned.node.body.is_none()),
            Show(Tab::ToDo) => !workspace.to_dos.is_empty(),
            Repoint => super::repointing::has_any(workspace.document().whole()),
            NextOutput | OtherEditor | Bypass => selection.node().is_some(),
            SelectWire => selection.wire.is_some() || workspace.selected().is_some_and(|node| !node.wires.is_empty()),
            Align(_) => selection.nodes.len() > 1,
            Ungroup => {
                plan.package.marks.values().flat_map(|mark| mark.members()).any(|name| selection.nodes.contains(name))
            }
            LayOut | FindNode => !plan.nodes.is_empty(),
            NextProblem => !workspace.problems.is_empty(),
            KeepView => !workspace.view.is_plain(),
            CopyRows | ExportRows | ShowLineage => workspace.rows().is_some(),
            Run => {
                !workspace.is_running()
                    && !workspace.document().whole().nodes.is_empty()
                    && !workspace.waits_for_trust()
            }
            Stop => workspace.is_running(),
            Schedule | Export(_) => !workspace.document().whole().nodes.is_empty(),
            KeepTest => workspace.previewed_port().is_some(),
            RunTests => plan.caller.is_none() && !workspace.document().whole().tests.is_empty(),
            UpdateTest(name) => {
                workspace.testing.is_current(workspace.document())
                    && workspace.testing.verdict(name).is_some_and(|own| !own.accepting().is_empty())
            }
            Pause => workspace.port_to_pause().is_some(),
            GoOn => workspace.pause.as_ref().is_some_and(|own| !own.is_searching() && !own.condition.trim().is_empty()),
            EndPause => workspace.pause.is_some(),
            ClearLineage => workspace.tracing.is_some(),
            _ => true,
        }
    }
}
