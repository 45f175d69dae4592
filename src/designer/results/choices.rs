//! For a message that names a property: its choices, each tried on the rows, to be taken with one click.

use std::sync::Arc;

use egui::{Button, Frame, RichText, Ui, WidgetType};
use serde_json::Value as Json;

use crate::designer::job::{Job, PAUSE};
use crate::designer::scripts::visual;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named};
use crate::designer::workspace::Workspace;
use crate::engine::renames::columns_named;
use crate::engine::{self, Plan, Planned, Preview, PreviewRequest};
use crate::nodes::{ERRORS, Extent, Figure, MAIN, Property, Shape};
use crate::package::{Diagnostic, Edit, Port};
use crate::values::format::{counted, one_line};

#[derive(Default)]
pub struct Choices {
    /// The properties that the node's messages name, the likeliest cause first.
    named: Vec<&'static Property>,
    /// The one that the user has turned to, if not the first.
    turned_to: Option<&'static str>,
    /// The package's revision, the node, and the property that the offers are for.
    subject: Option<(u64, String, &'static str)>,
    /// Each value with its name, and what it makes of the rows once that is known.
    offered: Vec<(Json, String, String)>,
    job: Job<Vec<Option<String>>>,
    wants_focus: bool,
}

/// The words that a message advises to set. It spells a property as the file does.
fn advised(problem: &Diagnostic) -> Vec<&str> {
    let words: Vec<&str> = problem.message.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    let is_advice = |pair: &&[&str]| {
        ["set", "check"].iter().any(|verb| verb.eq_ignore_ascii_case(pair[0]))
            || (pair[1].contains('_') && !pair[1].starts_with("on_"))
    };
    let own = problem.property.as_deref().filter(|_| problem.message.contains("is not a choice"));
    words.windows(2).filter(is_advice).map(|pair| pair[1]).chain(own).collect()
}

fn named_in(problems: &[&Diagnostic], planned: &Planned) -> Vec<&'static Property> {
    let is_open = |property: &&Property| {
        !values_of(property, planned).is_empty() && !planned.common.expressions.contains_key(&property.name)
    };
    let words: Vec<&str> = problems.iter().flat_map(|problem| advised(problem)).collect();
    let properties = planned.kind.into_iter().flat_map(|kind| kind.properties());
    let mut named: Vec<_> = properties.filter(|property| words.contains(&&*property.name)).filter(is_open).collect();
    // Going past bad rows is the last resort.
    let is_blamed = |name: &str| problems.iter().any(|problem| problem.property.as_deref() == Some(name));
    named.sort_by_key(|property| (property.name.starts_with("on_"), !is_blamed(&property.name)));
    named
}

/// The values that the property does not have now.
fn values_of(property: &Property, planned: &Planned) -> Vec<(Json, String)> {
    let mut values: Vec<(Json, String)> = match &property.shape {
        Shape::Choice(choices) => {
            choices.iter().map(|choice| (choice.value.as_str().into(), choice.title.clone())).collect()
        }
        Shape::Flag => vec![(true.into(), "Yes".to_owned())],
        Shape::Count if property.name == "skip_lines" => {
            (1..=5).map(|lines| (lines.into(), counted(lines, "line"))).collect()
        }
        _ => property.offers.iter().map(|[value, name]| (value.as_str().into(), name.clone())).collect(),
    };
    values
        .retain(|(value, _)| Some(value) != planned.node.properties.get(&property.name).or(property.default.as_ref()));
    values
}

impl Choices {
    pub fn is_busy(&self) -> bool {
        self.job.is_busy()
    }

    /// Gives the focus to the first offer. Returns whether there is one.
    pub fn focus(&mut self) -> bool {
        self.wants_focus = !self.offered.is_empty();
        self.wants_focus
    }

    pub fn keep_up(&mut self, workspace: &Workspace, context: &egui::Context) {
        let Some(planned) = workspace.selected() else { return *self = Self::default() };
        let own = workspace.problems.iter().filter(|problem| problem.node.as_deref() == Some(planned.name()));
        self.named = named_in(&own.collect::<Vec<_>>(), planned);
        let property =
            self.named.iter().find(|property| Some(&*property.name) == self.turned_to).or(self.named.first()).copied();
        let subject =
            property.map(|property| (workspace.revision(), planned.name().to_owned(), property.name.as_str()));
        if subject != self.subject {
            self.turned_to
                .take_if(|_| self.subject.as_ref().is_some_and(|(revision, ..)| *revision != workspace.revision()));
            (self.subject, self.offered, self.job) = Default::default();
            // Until the preview is in, the messages may be about what the last edit has put right.
            if let Some(property) = property.filter(|_| !workspace.worker.is_behind) {
                let values = values_of(property, planned);
                self.job = try_all(
                    workspace,
                    planned,
                    property,
                    values.iter().map(|(value, _)| value.clone()).collect(),
                    context,
                );
                self.offered = values.into_iter().map(|(value, name)| (value, name, "…".to_owned())).collect();
                self.subject = subject;
            }
        }
        if let Some(results) = self.job.answers().pop() {
            let (any_works, mut results) = (results.iter().any(Option::is_some), results.into_iter());
            self.offered.retain_mut(|(.., shown)| {
                let result = results.next().flatten();
                *shown = result.clone().unwrap_or("Another problem follows".to_owned());
                result.is_some() || !any_works
            });
        }
    }

    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace) {
        let Some((_, node, property)) = self.subject.as_ref().filter(|_| !self.offered.is_empty()) else { return };
        let (colors, mut chosen) = (Colors::of(ui), None);
        let offers = |ui: &mut Ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            ui.label(RichText::new(icon::MAGIC_WAND).color(colors.accent));
            for other in &self.named {
                let tab = ui.selectable_label(
                    other.name == *property && self.named.len() > 1,
                    RichText::new(&other.title).font(theme::bold(12.5)),
                );
                if named(tab, WidgetType::Button, &format!("Choices for {}", other.title)).clicked() {
                    self.turned_to = Some(&other.name);
                }
            }
            if self.named.len() > 1 {
                ui.end_row();
            }
            if widgets::can_focus(ui) && std::mem::take(&mut self.wants_focus) {
                widgets::focus_next(ui);
            }
            for (value, name, shown) in &self.offered {
                let button = Button::new((
                    RichText::new(name).color(colors.accent),
                    RichText::new(visual(&one_line(shown, 60))),
                ))
                .fill(colors.card)
                .gap(10.0);
                chosen = chosen.or(named(ui.add(button), WidgetType::Button, &format!("{name}: {shown}"))
                    .clicked()
                    .then_some(value));
            }
        };
        Frame::new().fill(colors.chosen.gamma_multiply(0.45)).corner_radius(theme::RADIUS).inner_margin(4).show(
            ui,
            |ui| {
                ui.set_width(ui.available_width());
                ui.horizontal_wrapped(offers)
            },
        );
        chosen.into_iter().for_each(|value| _ = workspace.apply(&[Edit::set(node, property, Some(value.clone()))]));
    }
}

fn try_all(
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
    let lenient =
        (has_handling && planned.node.kind != "join").then(|| Edit::set(&node, "on_error", Some("ignore".into())));
    let named = columns_named(&workspace.plan, &planned.node);
    let sample = (!workspace.preview_all_rows).then_some(Extent::SAMPLE_ROWS);
    Job::start(context, move |answer, control| {
        std::thread::sleep(PAUSE);
        let tried = |value: Json| {
            let edits: Vec<Edit> = lenient.iter().cloned().chain([Edit::set(&node, &property, Some(value))]).collect();
            let plan = Plan::new(
                document.edited(&edits).ok().filter(|_| !control.is_stopped())?.package().clone(),
                file.clone(),
                &given,
            );
            let request =
                PreviewRequest { port: port.clone(), sample, most_rows: Extent::SAMPLE_ROWS, remember: false };
            let rows = engine::preview(&plan, &engine::check(&plan, &session), &request, &session, control).ok()?;
            // A value that draws the same complaint is no remedy.
            let complains =
                |message: &Diagnostic| message.node.as_ref() == Some(&node) && advised(message).contains(&&*property);
            (!rows.messages.iter().any(complains)).then_some(rows)
        };
        let mut results: Vec<Option<Preview>> = values.into_iter().map(tried).collect();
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
