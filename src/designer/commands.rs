//! Everything that a menu, a button or a shortcut can ask for.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    New,
    Open,
    OpenFile(PathBuf),
    OpenExample(&'static str),
    Save,
    SaveAs,
    Close,
    Quit,
    Undo,
    Redo,
    Delete,
    SelectAll,
    FindKind,
    Fit,
    Run,
    Stop,
}

impl Command {
    /// Those with Shift come first, because a shortcut also answers to extra modifiers.
    const WITH_SHORTCUTS: [Self; 14] = [
        Self::SaveAs,
        Self::Redo,
        Self::Stop,
        Self::New,
        Self::Open,
        Self::Save,
        Self::Close,
        Self::Quit,
        Self::Undo,
        Self::Delete,
        Self::SelectAll,
        Self::FindKind,
        Self::Fit,
        Self::Run,
    ];

    pub fn label(&self) -> &'static str {
        match self {
            Self::New => "New",
            Self::Open | Self::OpenFile(_) | Self::OpenExample(_) => "Open…",
            Self::Save => "Save",
            Self::SaveAs => "Save as…",
            Self::Close => "Close",
            Self::Quit => "Quit",
            Self::Undo => "Undo",
            Self::Redo => "Redo",
            Self::Delete => "Delete",
            Self::SelectAll => "Select all",
            Self::FindKind => "Add a node…",
            Self::Fit => "Fit to view",
            Self::Run => "Run",
            Self::Stop => "Stop",
        }
    }

    /// Menus show the first.
    pub fn shortcuts(&self) -> Vec<KeyboardShortcut> {
        const CTRL: Modifiers = Modifiers::COMMAND;
        const BOTH: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);
        let keys: &[(Modifiers, Key)] = match self {
            Self::New => &[(CTRL, Key::N)],
            Self::Open => &[(CTRL, Key::O)],
            Self::Save => &[(CTRL, Key::S)],
            Self::SaveAs => &[(BOTH, Key::S)],
            Self::Close => &[(CTRL, Key::W)],
            Self::Quit => &[(CTRL, Key::Q)],
            Self::Undo => &[(CTRL, Key::Z)],
            Self::Redo => &[(CTRL, Key::Y), (BOTH, Key::Z)],
            Self::Delete => &[(Modifiers::NONE, Key::Delete), (Modifiers::NONE, Key::Backspace)],
            Self::SelectAll => &[(CTRL, Key::A)],
            Self::FindKind => &[(CTRL, Key::K)],
            Self::Fit => &[(CTRL, Key::Num1)],
            Self::Run => &[(Modifiers::NONE, Key::F5), (CTRL, Key::R)],
            Self::Stop => &[(Modifiers::SHIFT, Key::F5)],
            Self::OpenFile(_) | Self::OpenExample(_) => &[],
        };
        keys.iter().map(|(modifiers, key)| KeyboardShortcut::new(*modifiers, *key)).collect()
    }

    /// The command whose shortcut was pressed in this frame.
    pub fn pressed(context: &egui::Context) -> Option<Self> {
        let typing = context.text_edit_focused() || context.memory(|memory| memory.top_modal_layer().is_some());
        let mut commands = Self::WITH_SHORTCUTS
            .into_iter()
            .filter(|command| !(typing && matches!(command, Self::Delete | Self::SelectAll)));
        context.input_mut(|input| {
            commands.find(|command| command.shortcuts().iter().any(|keys| input.consume_shortcut(keys)))
        })
    }

    /// Whether it would throw away the open package.
    pub fn leaves_package(&self) -> bool {
        matches!(self, Self::New | Self::OpenFile(_) | Self::OpenExample(_) | Self::Close | Self::Quit)
    }
}
