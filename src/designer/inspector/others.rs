//! The panel for what is not one node: a wire, a note, a group, or several things.

use egui::{Id, TextEdit, Ui, WidgetType};

use crate::designer::commands::Command::{self, *};
use crate::designer::gestures::Line;
use crate::designer::workspace::Workspace;
use crate::designer::{menu, widgets};
use crate::package::{Edit, Mark};
use crate::values::format::counted;

pub fn show(ui: &mut Ui, workspace: &mut Workspace, wants_focus: bool, commands: &mut Vec<Command>) {
    let selection = workspace.selection.clone();
    let mark = selection.marks.first().and_then(|key| Some((key, workspace.plan.package.marks.get(key)?.clone())));
    let mark = mark.filter(|(_, mark)| {
        selection.marks.len() == 1 && selection.nodes.iter().all(|name| mark.members().contains(name))
    });
    ui.add_space(8.0);
    let offered: &[Command] = match (&selection.wire, mark) {
        (Some((wire, to)), _) => {
            ui.heading("Wire");
            widgets::hint(
                ui,
                &format!("From {} to the {} of {to}. Type to put a node into it.", wire.from, wire.input),
            );
            &[InsertNode, Pause, KeepTest, Delete]
        }
        (_, Some((key, mark))) => {
            let is_group = matches!(mark, Mark::Group { .. });
            edit_mark(ui, workspace, key, mark, wants_focus);
            if is_group { &[LayOut, Switch, Ungroup, Duplicate] } else { &[Duplicate, Delete] }
        }
        _ => {
            ui.heading(format!("{} selected", counted(selection.nodes.len() as u64, "node")));
            &[
                Align(Line::Row),
                Align(Line::Column),
                LayOut,
                Group,
                MakeMapplet,
                Nest("for_each_file"),
                Nest("for_each_row"),
                Switch,
                Copy,
                Duplicate,
                Delete,
            ]
        }
    };
    ui.add_space(6.0);
    ui.vertical_centered_justified(|ui| menu::items(ui, offered, Some(workspace), commands));
}

fn edit_mark(ui: &mut Ui, workspace: &mut Workspace, key: &str, mut mark: Mark, wants_focus: bool) {
    let (id, (heading, name, text)) = (
        Id::new(("mark", key)),
        match &mut mark {
            Mark::Group { title, .. } => ("Group", "Title of the group", title),
            Mark::Note { text, .. } => ("Note", "Text of the note", text),
        },
    );
    ui.heading(heading);
    if wants_focus {
        widgets::focus_text(ui.ctx(), id, 0..text.chars().count());
    }
    let field = if heading == "Group" {
        widgets::text_field(text)
    } else {
        TextEdit::multiline(text).desired_rows(6).desired_width(f32::INFINITY).margin(6)
    };
    if widgets::named(ui.add(field.id(id)), WidgetType::TextEdit, name).changed() {
        workspace
            .change_typed(Some(id), |draft| draft.apply(&[Edit::SetMark { key: key.to_owned(), mark: Some(mark) }]));
    }
}
