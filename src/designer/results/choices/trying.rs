//! Previews a node with each value for one of its properties, and says how the results differ.

use std::sync::Arc;

use serde_json::Value as Json;

use super::advised;
use crate::designer::gestures::plan_of;
use crate::designer::job::{Job, PAUSE};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::engine::renames::columns_named;
use crate::engine::{self, Planned, Preview, PreviewRequest};
use crate::nodes::{ERRORS, Extent, Figure, MAIN, Property};
use crate::package::{Edit, Port};
use crate::values::format::{counted, one_line};

pub fn try_all(
    workspace: &Workspace,
    planned: &Planned,
    property: &Property,
    values: Vec<Json>,
    context: &egui::Context,
) -> Job<Vec<Option<String>>> {
    let (document, file, given) =
        (workspace.document().clone(), workspace.plan.file.clone(), workspace.values().to_vec());
    let (node, property, session) =
        (planned.name().to_owned(), property.name.clone(), Arc::clone(&workspace.worker.session));
    let port = Port::new(&node, planned.outputs.first().map_or(MAIN, |output| &output.name));
    // A bad row that has nothing to do with this choice must not hide what it does.
    let has_handling =
        planned.outputs.iter().any(|output| output.name == ERRORS) && !planned.node.properties.contains_key("on_error");
    let lenient = has_handling.then(|| Edit::set(&node, "on_error", Some("ignore".into())));
    let (problems, caller) = (workspace.problems.clone(), workspace.plan.caller.clone());
    let named = columns_named(&workspace.plan, &planned.node);
    let sample = (!workspace.preview_all_rows).then_some(Extent::SAMPLE_ROWS);
    Job::start(context, move |answer, control| {
        std::thread::sleep(PAUSE);
        let tried = |value: &Json, lenient: Option<Edit>| {
            let edits: Vec<Edit> =
                lenient.into_iter().chain([Edit::set(&node, &property, Some(value.clone()))]).collect();
            let plan = plan_of(
                &document.edited(&edits).ok().filter(|_| !control.is_stopped())?,
                &file,
                &given,
                caller.as_ref(),
            );
            let request =
                PreviewRequest { port: port.clone(), sample, most_rows: Extent::SAMPLE_ROWS, remember: false };
            plan.own_preview(&engine::check(plan.informed(session.trusted), &session), &request, &session, control).ok()
        };
        // A value that draws as many complaints as before is no remedy.
        let complaints = |messages: &[Diagnostic]| {
            messages
                .iter()
                .filter(|message| message.node.as_ref() == Some(&node) && advised(message).contains(&&*property))
                .count()
        };
        let is_remedy = |rows: &Preview| complaints(&rows.messages) < complaints(&problems);
        let each = values
            .iter()
            .map(|value| tried(value, lenient.clone()).or_else(|| lenient.as_ref().and_then(|_| tried(value, None))));
        let mut results: Vec<Option<Preview>> = each.map(|rows| rows.filter(is_remedy)).collect();
        // A value that leaves no rows, or fails on more of them than another, is not the one that was meant.
        let badness = |rows: &Preview| (rows.total_rows == 0, ignored(rows));
        if let Some(least) = results.iter().flatten().map(badness).min().filter(|_| !property.starts_with("on_")) {
            results.iter_mut().for_each(|result| _ = result.take_if(|rows| badness(rows) > least));
        }
        answer(described(
            &results,
            &named.iter().map(|(_, name)| &**name).collect::<Vec<_>>(),
            property.starts_with("on_"),
        ));
    })
}

/// What tells each result from the others: its rows, its columns, or the first values in which they differ.
fn described(results: &[Option<Preview>], named: &[&str], is_about_rows: bool) -> Vec<Option<String>> {
    let all: Vec<(&Preview, Vec<_>)> =
        results.iter().flatten().map(|rows| (rows, rows.table.cells().unwrap_or_default())).collect();
    let names = |rows: &Preview| rows.table.schema.names().collect::<Vec<_>>().join(" | ");
    let height = all.iter().map(|(rows, _)| rows.table.height()).min().unwrap_or(0);
    let width = all.iter().map(|(_, cells)| cells.len()).min().unwrap_or(0);
    // With one result there is nothing to compare, so the columns that the node works on are shown.
    let subject: Vec<bool> =
        all.iter().take(1).flat_map(|(rows, _)| rows.table.schema.names().map(|name| named.contains(&name))).collect();
    let differs = |(row, column): &(usize, usize)| match &all[..] {
        [(_, only)] => {
            only[*column].text(*row).is_some_and(|text| !text.is_ascii() || subject.get(*column) == Some(&true))
        }
        _ => all.windows(2).any(|pair| pair[0].1[*column].text(*row) != pair[1].1[*column].text(*row)),
    };
    let telling: Vec<_> =
        (0..height).flat_map(|row| (0..width).map(move |column| (row, column))).filter(differs).take(3).collect();
    let differ_in = |what: &dyn Fn(&Preview) -> String| all.windows(2).any(|pair| what(pair[0].0) != what(pair[1].0));
    let by_rows = is_about_rows || differ_in(&|rows| rows.total_rows.to_string());
    let by_names = differ_in(&names) || (telling.is_empty() && !by_rows);
    let mut texts = all.iter().map(|(rows, cells)| match () {
        _ if by_names => one_line(&names(rows), 120),
        _ if by_rows => {
            let redirected = rows.figure(&Figure::Output(ERRORS.to_owned())).unwrap_or(0);
            let losses =
                [(redirected, "to errors"), (ignored(rows), "with NULL")].into_iter().filter(|(count, _)| *count > 0);
            losses.fold(counted(rows.total_rows, "row"), |text, (count, fate)| format!("{text}, {count} {fate}"))
        }
        _ => telling
            .iter()
            .map(|(row, column)| one_line(&cells[*column].text(*row).unwrap_or("NULL".to_owned()), 40))
            .collect::<Vec<_>>()
            .join("  ·  "),
    });
    results.iter().map(|result| result.as_ref().and_then(|_| texts.next())).collect()
}

fn ignored(rows: &Preview) -> u64 {
    rows.figures.iter().filter(|(figure, _)| matches!(figure, Figure::Ignored(_))).map(|(_, count)| count).sum()
}
