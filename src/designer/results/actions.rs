//! What can be done to the rows in the grid, and the doing of it.

use serde_json::json;

use super::{Results, Tab, preview};
use crate::designer::gestures::{Outcome, Step};
use crate::designer::rules::{Rule, Test, literal};
use crate::designer::tracing::Tracing;
use crate::designer::widgets;
use crate::designer::workspace::Workspace;
use crate::expression::{Dialect, spell_column};
use crate::package::Port;
use crate::values::Schema;
use crate::values::format::one_line;

#[derive(Clone, PartialEq)]
pub enum Action {
    Step(Step),
    /// Asks for a text first.
    Ask(Question),
    /// Gives the column of the rule this value, in the rows where the rule holds.
    Replace(Rule, String),
    Sort {
        column: String,
        descending: bool,
    },
    Filter(Rule),
    KeepView,
    Profile(usize),
    /// Of the column in this position, or else of the one under the cursor.
    Lineage(Option<usize>),
    /// On the first row for which the rule holds.
    Pause(Rule),
    CopyValue(String),
    CopySelected,
    CopyAll,
}

#[derive(Clone, PartialEq)]
pub struct Question {
    pub heading: String,
    pub hint: &'static str,
    pub start: String,
    then: Box<Action>,
}

impl Question {
    pub fn answered(self, text: String) -> Action {
        match *self.then {
            Action::Step(Step::Rename { from, .. }) => Action::Step(Step::Rename { from, to: text.trim().to_owned() }),
            Action::Replace(rule, _) => Action::Replace(rule, text),
            other => other,
        }
    }
}

impl Action {
    pub fn rename(column: &str) -> Self {
        let then = Box::new(Self::Step(Step::Rename { from: column.to_owned(), to: String::new() }));
        let hint = "Every later node and expression gets the new name.";
        Self::Ask(Question {
            heading: format!("Rename {}", one_line(column, 40)),
            hint,
            start: column.to_owned(),
            then,
        })
    }

    pub fn replace(rule: Rule, what: &str) -> Self {
        let (start, then) = (rule.value.clone(), Box::new(Self::Replace(rule, String::new())));
        Self::Ask(Question { heading: format!("Replace {what} with"), hint: "Leave it empty for NULL.", start, then })
    }
}

pub fn in_place(column: &str, expression: String) -> Step {
    Step::Insert("clean", "derived_column", json!({ "columns": [{ "name": column, "expression": expression }] }))
}

fn replacement(rule: &Rule, new: &str, columns: &Schema, dialect: Dialect) -> Outcome<Step> {
    let kind = columns.get(&rule.column).ok_or("That column is gone.")?.kind;
    let new = match new {
        "" if dialect == Dialect::Ssis => format!("NULL({})", kind.ssis_name()),
        "" => "NULL".to_owned(),
        _ => literal(new, kind, dialect)?,
    };
    // IF takes a NULL condition as false in both dialects.
    Ok(in_place(&rule.column, format!("IF({}, {new}, {})", rule.text(columns, dialect)?, spell_column(&rule.column))))
}

impl Results {
    pub fn act(&mut self, action: Action, workspace: &mut Workspace, context: &egui::Context) {
        let Some((rows, spot)) = workspace.rows().zip(workspace.spot_of_rows()) else { return };
        let (columns, height, view) =
            (rows.preview.table.schema.clone(), rows.shown().table.height(), workspace.view.clone());
        match action {
            Action::Step(Step::Rename { from, to }) if from == to => {}
            Action::Step(step) => drop(workspace.change(|draft| draft.step(step, &spot, &columns))),
            Action::Replace(rule, new) => drop(workspace.change(|draft| {
                draft.step(replacement(&rule, &new, &columns, draft.plan.scope.dialect)?, &spot, &columns)
            })),
            Action::KeepView => drop(workspace.change(|draft| draft.keep_view(&view, &spot, &columns))),
            Action::Sort { column, descending } => {
                self.grid.rewind();
                // The latest choice counts most, and earlier ones settle its ties.
                workspace.view.order.retain(|(name, _)| *name != column);
                workspace.view.order.insert(0, (column, descending));
            }
            Action::Filter(rule) => {
                if rule.test != Test::Is && rule.test.takes_value() {
                    let field = widgets::rules::value_id(preview::view_id(), view.filter.rules.len());
                    widgets::focus_soon(context, field);
                }
                self.grid.rewind();
                workspace.view.filter.rules.push(rule);
            }
            Action::Profile(column) => {
                self.grid.cursor.column = column;
                preview::open_profile(context, true);
            }
            Action::Lineage(column) => {
                let own = workspace.plan.completed(&rows.port);
                let port = Port::new(&workspace.plan.whole_name(&own.node), &own.output);
                let column = columns.names().nth(column.unwrap_or(self.grid.cursor.column));
                workspace.tracing = column.map(|name| Tracing::new(port, name.to_owned()));
                self.show_tab(Tab::Lineage);
            }
            Action::Pause(rule) => match spot.from.zip(rule.text(&columns, workspace.plan.scope.dialect).ok()) {
                Some((port, condition)) => {
                    workspace.pause_at(port, Some(condition));
                    workspace.go_on(context);
                    self.show_tab(Tab::Pause);
                }
                None => workspace.refuse("No rows can be paused on that value here."),
            },
            Action::CopyValue(text) => context.copy_text(text),
            Action::CopySelected => {
                self.copy(workspace, self.grid.selected(height), self.grid.cursor.row.is_none(), context)
            }
            Action::CopyAll => self.copy(workspace, (0..=height, 0..=usize::MAX - 1), true, context),
            Action::Ask(_) => {}
        }
    }
}
