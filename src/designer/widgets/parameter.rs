//! The field for a parameter's value, with a picker for a date, a file or one of a list.

use egui::{Id, Ui, WidgetType};

use super::{Offer, cell, choose, draft_field, drop_down, icon_button, named, text_field};
use crate::designer::picker::Wanted;
use crate::designer::theme::icon;
use crate::package::{Parameter, ParameterKind};

pub enum Asked {
    Value(String),
    Browse(Wanted),
}

/// If there are any, its value is chosen and not typed.
pub fn choices(parameter: &Parameter) -> Vec<&str> {
    match parameter.kind {
        ParameterKind::Boolean => vec!["true", "false"],
        _ => parameter.asking.choices.iter().map(String::as_str).collect(),
    }
}

/// With `each_key`, what is typed counts at once. Otherwise it counts when the field is left.
pub fn field(ui: &mut Ui, id: Id, name: &str, parameter: &Parameter, text: &str, each_key: bool) -> Option<Asked> {
    let choices = choices(parameter);
    if !choices.is_empty() {
        let offers = || choices.iter().map(|choice| Offer::new(*choice, "")).collect();
        return choose(&drop_down(ui, name, Some(text), ""), false, offers).map(Asked::Value);
    }
    let has_date =
        matches!(parameter.kind, ParameterKind::Date | ParameterKind::Datetime | ParameterKind::DatetimeOffset);
    let typed = |ui: &mut Ui| match each_key {
        true => {
            let mut text = text.to_owned();
            named(ui.add(text_field(&mut text).id(id)), WidgetType::TextEdit, name).changed().then_some(text)
        }
        false => draft_field(ui, id, name, text),
    };
    let Some(pick) = parameter.asking.pick else {
        return if has_date { with_calendar(ui, name, text, typed) } else { typed(ui) }.map(Asked::Value);
    };
    let row = |ui: &mut Ui| {
        let typed = cell(ui, ui.available_width() - 32.0, typed);

        let browses = icon_button(ui, icon::FOLDER_OPEN, &format!("Browse for {}", parameter.name)).clicked();
        typed.map(Asked::Value).or(browses.then_some(Asked::Browse(pick.into())))
    };
    ui.horizontal_top(row).inner
}

/// A text field with a calendar beside it.
pub fn with_calendar(
    ui: &mut Ui,
    name: &str,
    text: &str,
    field: impl FnOnce(&mut Ui) -> Option<String>,
) -> Option<String> {
    let row = |ui: &mut Ui| {
        let typed = cell(ui, ui.available_width() - 38.0, field);
        calendar(ui, name, text).or(typed)
    };
    ui.horizontal_top(row).inner
}

/// The text with the date that was picked. A time of day stays.
fn calendar(ui: &mut Ui, name: &str, text: &str) -> Option<String> {
    let (date, time) = text.split_at_checked(10).unwrap_or_default();
    let today = || chrono::Local::now().date_naive().to_string().parse().unwrap_or_default();
    let mut date: jiff::civil::Date = date.parse().unwrap_or_else(|_| today());
    let button =
        egui_extras::DatePickerButton::new(&mut date).id_salt(name).show_icon(false).format(icon::CALENDAR_BLANK);
    let response = ui.add(button.calendar_week(false).highlight_weekends(false));
    named(response, WidgetType::Button, &format!("Calendar: {name}")).changed().then(|| format!("{date}{time}"))
}
