//! Everything that an expression can use, in one list that can be searched.

use egui::{Id, Key, Modifiers, RichText, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::help::{self, ENTRY_HEIGHT};
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, named, text_field};
use crate::expression::assist::{Names, Suggestion};
use crate::expression::functions::{self, EXAMPLE_ROWS, Function, Group};

const HELP_HEIGHT: f32 = 118.0;

enum Line {
    Heading(&'static str),
    /// With whether its examples need rows.
    Entry(Suggestion, bool),
}

/// Returns what was chosen.
pub fn show(ui: &mut Ui, id: Id, names: Names) -> Option<Suggestion> {
    let (mut search, mut current) = ui.data(|data| data.get_temp::<(String, Option<usize>)>(id)).unwrap_or_default();
    let has_focus = ui.memory(|memory| memory.has_focus(id));
    let [up, down, enter] = [Key::ArrowUp, Key::ArrowDown, Key::Enter]
        .map(|key| has_focus && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
    let field =
        text_field(&mut search).id(id).hint_text(format!("{} Search columns and functions", icon::MAGNIFYING_GLASS));
    let changed = named(ui.add(field), WidgetType::TextEdit, "Search columns and functions").changed();
    let lines = lines(names, &search.trim().to_lowercase());
    let entries = || (0..lines.len()).filter(|at| matches!(lines[*at], Line::Entry(..)));
    current = match current {
        _ if changed => entries().next(),
        Some(at) if up => entries().rfind(|other| *other < at).or(current),
        _ if down => entries().find(|other| Some(*other) > current).or(current),
        _ => current,
    };
    let mut chosen = current.filter(|_| enter);
    let height = ui.available_height() - HELP_HEIGHT.min(ui.available_height() / 2.0);
    let mut scroll = ScrollArea::vertical().id_salt("library").max_height(height).auto_shrink(false);
    if up || down || changed {
        scroll = scroll.vertical_scroll_offset((current.unwrap_or(0) as f32 * ENTRY_HEIGHT - height / 2.0).max(0.0));
    }
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        scroll.show_rows(ui, ENTRY_HEIGHT, lines.len(), |ui, visible| {
            for at in visible {
                match &lines[at] {
                    Line::Heading(title) => widgets::area(ui, vec2(ui.available_width(), ENTRY_HEIGHT), |ui| {
                        ui.add_space(5.0);
                        ui.label(
                            RichText::new(title.to_uppercase())
                                .font(theme::bold(10.5))
                                .extra_letter_spacing(0.6)
                                .weak(),
                        );
                    }),
                    Line::Entry(suggestion, _) => {
                        let response = help::entry(ui, suggestion, current == Some(at), Sense::CLICK);
                        current = (response.hovered() && ui.input(|input| input.pointer.is_moving()))
                            .then_some(at)
                            .or(current);
                        chosen = response.clicked().then_some(at).or(chosen);
                    }
                }
            }
        });
    });
    ui.separator();
    let entry = |at: Option<usize>| {
        if let Line::Entry(suggestion, needs_rows) = lines.get(at?)? { Some((suggestion, *needs_rows)) } else { None }
    };
    ScrollArea::vertical().id_salt("about").auto_shrink(false).show(ui, |ui| match entry(current) {
        Some((Suggestion { name, function: Some(function), .. }, needs_rows)) => {
            help::about(ui, name, function);
            if needs_rows {
                widgets::hint(ui, &format!("Here x is {}.", EXAMPLE_ROWS.map(|x| x.to_string()).join(", ")));
            }
        }
        _ if lines.is_empty() => {
            widgets::hint(ui, functions::elsewhere(search.trim()).unwrap_or("Nothing has that name, or is about that."))
        }
        _ => widgets::hint(ui, "Click to put it at the cursor. Point at a function to read about it."),
    });
    ui.data_mut(|data| data.insert_temp(id, (search, current)));
    entry(chosen).map(|(suggestion, _)| suggestion.clone())
}

/// With a search, names that match come before functions that only mention it.
fn lines(names: Names, wanted: &str) -> Vec<Line> {
    let has = |text: &str| wanted.split_whitespace().all(|word| text.to_lowercase().contains(word));
    let found = |all: &mut dyn Iterator<Item = Suggestion>| {
        all.filter(|each| has(&each.name)).map(|each| Line::Entry(each, false)).collect()
    };
    let (system, own): (Vec<_>, Vec<_>) =
        names.parameters().partition(|each| each.name.starts_with("@System::") || each.name.starts_with("%OPR_"));
    let mut sections: Vec<(&str, Vec<Line>)> =
        vec![("Columns", found(&mut names.columns())), ("Parameters", found(&mut own.into_iter()))];
    let call =
        |name: &str, function: &'static Function, needs_rows| Line::Entry(Suggestion::call(name, function), needs_rows);
    if wanted.is_empty() {
        let all = |group: &'static Group| {
            group
                .functions()
                .map(|function| call(function.name(), function, group.sight != functions::Sight::OneRow))
                .collect()
        };
        sections.extend(names.groups().map(|group| (group.title, all(group))));
    } else {
        let mut ranked = Vec::new();
        for (group, function) in
            names.groups().flat_map(|group| group.functions().map(move |function| (group, function)))
        {
            let by_name = function
                .names()
                .filter(|name| has(name))
                .map(|name| ((!name.to_lowercase().starts_with(wanted), name.len()), name))
                .min();
            let by_help =
                has(&format!("{} {}", function.help, group.title)).then(|| ((true, usize::MAX), function.name()));
            ranked.extend(
                by_name
                    .or(by_help)
                    .map(|(rank, name)| (rank, call(name, function, group.sight != functions::Sight::OneRow))),
            );
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        sections.push(("Functions", ranked.into_iter().map(|(_, line)| line).collect()));
    }
    sections.push(("Others", found(&mut system.into_iter())));
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    filled.flat_map(|(title, lines)| std::iter::once(Line::Heading(title)).chain(lines)).collect()
}
