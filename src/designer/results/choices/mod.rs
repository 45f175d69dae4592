//! For a message that names a property: its choices, each tried on the rows, to be taken with one click.

mod trying;

use egui::{Button, RichText, Ui, WidgetType};
use serde_json::Value as Json;

use crate::designer::bidi::visual;
use crate::designer::job::Job;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::engine::Planned;
use crate::nodes::{Property, Shape};
use crate::package::Edit;
use crate::values::format::one_line;
use trying::try_all;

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
            || *pair == ["in", "types"]
            || (pair[1].contains('_') && !pair[1].starts_with("on_"))
    };
    let own = problem.property.as_deref().filter(|_| problem.message.contains("is not a choice"));
    words.windows(2).filter(is_advice).map(|pair| pair[1]).chain(own).collect()
}

fn named_in(problems: &[&Diagnostic], planned: &Planned) -> Vec<&'static Property> {
    let is_open = |property: &&Property| {
        !values_of(property, planned, problems).is_empty() && !planned.common.expressions.contains_key(&property.name)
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
fn values_of(property: &Property, planned: &Planned, problems: &[&Diagnostic]) -> Vec<(Json, String)> {
    let mut values: Vec<(Json, String)> = match &property.shape {
        Shape::Choice(choices) => {
            choices.iter().map(|choice| (choice.value.as_str().into(), choice.title.clone())).collect()
        }
        Shape::Flag => vec![(true.into(), "Yes".to_owned())],
        Shape::Count => {
            property.offers.iter().filter_map(|[value, name]| Some((value.parse().ok()?, name.clone()))).collect()
        }
        Shape::PerColumn(_, inner) if matches!(**inner, Shape::Type) => pins(property, planned, problems),
        _ => property.offers.iter().map(|[value, name]| (value.as_str().into(), name.clone())).collect(),
    };
    values
        .retain(|(value, _)| Some(value) != planned.node.properties.get(&property.name).or(property.default.as_ref()));
    values
}

/// The pinned types as they would be with one more, for the first column that a message advises to pin.
fn pins(property: &Property, planned: &Planned, problems: &[&Diagnostic]) -> Vec<(Json, String)> {
    let mut doubts = problems.iter().filter(|problem| advised(problem).contains(&&*property.name));
    let column =
        doubts.find_map(|problem| Some(problem.message.strip_prefix("The column \"")?.split_once("\" stays text")?.0));
    let pinned = planned.node.properties.get(&property.name).and_then(Json::as_object).cloned().unwrap_or_default();
    // A mark is doubtful only before three digits.
    let kinds = column.into_iter().flat_map(|column| ["decimal(18,3)", "float", "text"].map(|kind| (column, kind)));
    let with = |(column, kind): (&str, &str)| {
        (pinned.clone().into_iter().chain([(column.to_owned(), kind.into())]).collect(), format!("{column} as {kind}"))
    };
    kinds.map(with).collect()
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
        let problems = &own.collect::<Vec<_>>();
        self.named = named_in(problems, planned);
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
                let values = values_of(property, planned, problems);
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
        widgets::offer_frame(ui).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.horizontal_wrapped(offers)
        });
        chosen.into_iter().for_each(|value| _ = workspace.apply(&[Edit::set(node, property, Some(value.clone()))]));
    }
}
