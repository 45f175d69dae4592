//! Nodes as text, and text as nodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use egui::{Pos2, Rect};
use serde_json::json;

use super::naming::{rewrite_expressions, with_expressions};
use super::{Draft, Outcome, Spot, move_to_folder};
use crate::designer::board::{Board, free_from};
use crate::designer::path_question::unquoted;
use crate::designer::selection::Selection;
use crate::diagnostic::Diagnostic;
use crate::engine::Plan;
use crate::engine::renames::rewritten;
use crate::expression::{self, Dialect};
use crate::formats::csv::cells;
use crate::nodes::Shape;
use crate::package::{Document, Edit, FORMAT, Mark, Node, ORDERING, Package, Port};
use crate::paths;
use crate::spelling::free_name;

/// The comment that says where the paths of copied nodes start.
const ORIGIN: &str = "# Copied from ";
/// Every edit reads the whole package again, so more cells than these belong in a file.
const MOST_PASTED_BYTES: usize = 1 << 20;

/// The parameters that these nodes, and those in them, read or set.
pub(super) fn parameters_read<'a>(nodes: impl Iterator<Item = &'a Node>) -> Vec<String> {
    let mut read = Vec::new();
    for node in nodes.flat_map(|node| node.body.iter().flat_map(|body| body.all_nodes()).chain([node])) {
        with_expressions(node, |text| {
            read.extend(expression::read_parameters(text).into_iter().map(|(name, _)| name));
            text.to_owned()
        });
        rewritten(node, |shape, text| {
            read.extend(matches!(shape, Shape::Parameter).then(|| text.to_owned()));
            None
        });
    }
    read
}

/// The selection as a package of its own, with the parameters that it reads.
pub fn copied(plan: &Plan, board: &Board, selection: &Selection) -> Outcome<String> {
    let package = &plan.package;
    let nodes: Vec<&Node> = package.nodes.values().filter(|node| selection.nodes.contains(&node.name)).collect();
    let mut read = parameters_read(nodes.iter().copied());
    let names = package.parameters.iter().map(|parameter| parameter.name.clone());
    read.extend(names.filter(|name| nodes.iter().any(|node| plan.nodes[&node.name].may_read(name))));
    let mut edits = vec![Edit::SetHeader { key: "dialect", value: package.ssis_dialect.then(|| "ssis".to_owned()) }];
    edits.push(Edit::SetFlow(package.flow));
    edits.extend(package.parameters.iter().filter(|parameter| read.contains(&parameter.name)).flat_map(Edit::declare));
    for node in nodes {
        edits.extend(Edit::copy(node));
        edits.push(Edit::Move { node: node.name.clone(), position: board.cards[&node.name].rect.min.into() });
    }
    edits.extend(
        selection.marks.iter().map(|key| Edit::SetMark { key: key.clone(), mark: package.marks.get(key).cloned() }),
    );
    let folder = plan.folder.to_string_lossy().replace(char::is_control, " ");
    Ok(format!("{ORIGIN}{folder}\n{}", Document::default().edited(&edits)?.text()))
}

impl Draft<'_> {
    /// Pastes nodes, the readers of files whose paths these are, or else a table of cells.
    pub fn paste(&mut self, text: &str, at: Pos2) -> Outcome {
        let is_package =
            |document: &Document| !(document.package().nodes.is_empty() && document.package().marks.is_empty());
        let parsed = Document::parse(text).or_else(|_| Document::parse(&format!("format = {FORMAT}\n{text}")));
        let files: Option<Vec<&Path>> = (text.lines().map(unquoted))
            .map(|line| {
                Some(Path::new(line)).filter(|file| file.is_absolute() && !paths::is_network(line) && file.is_file())
            })
            .collect();
        match (parsed, files) {
            _ if text.trim().is_empty() => Err("There is nothing to paste.".to_owned()),
            (Ok(document), _) if is_package(&document) => self.paste_nodes(document, at),
            (Err(problem), _) if text.lines().any(|line| line.starts_with("[nodes.")) => {
                Err(format!("These nodes cannot be pasted. {}", problem.message))
            }
            (_, Some(files)) => files.into_iter().try_for_each(|file| self.add_reader(file, &Spot::at(at))),
            _ if text.len() > MOST_PASTED_BYTES => Err(
                "A table in a package holds at most 1 MB of pasted cells. Save them as a CSV file, and drop that here."
                    .to_owned(),
            ),
            _ => {
                let data =
                    match text.lines().next().is_some_and(|header| header.contains('\t') || !header.contains(',')) {
                        true => cells::text_of(&cells::rows_in(text, "\t")),
                        false => text.replace("\r\n", "\n"),
                    };
                self.add("table", "table", &json!({ "data": data }), &Spot::at(at)).map(drop)
            }
        }
    }

    fn paste_nodes(&mut self, mut copy: Document, at: Pos2) -> Outcome {
        let origin = copy.text().lines().next().and_then(|line| line.strip_prefix(ORIGIN)).map(PathBuf::from);
        let is_from_here = origin.as_ref() == Some(&self.plan.folder);
        if let Some(origin) = origin.filter(|origin| !is_from_here && !paths::is_network(&origin.to_string_lossy())) {
            copy = move_to_folder(&copy, &origin, &self.plan.folder, false)?;
        }
        let (own, mut names) = (self.plan.package.clone(), HashMap::<String, String>::new());
        for name in copy.package().nodes.keys() {
            let is_taken = |new: &str| {
                own.nodes.contains_key(new)
                    || (new != name && copy.package().nodes.contains_key(new))
                    || names.values().any(|given| given == new)
            };
            names.insert(name.clone(), free_name(name, is_taken));
        }
        let calls = |text: &str| {
            names.iter().fold(text.to_owned(), |text, (old, new)| expression::rename_lookup(&text, old, new))
        };
        let copy = copy.edited(&rewrite_expressions(copy.package(), &|_| true, &calls))?;
        let pasted: &Package = copy.package();
        let plan = Plan::sketch(copy.package().clone(), self.plan.file.clone(), &[]);
        let board = Board::new(&plan, &Board::default());
        let all =
            board.rects().chain(pasted.marks.values().map(|mark| board.rect_of(mark))).fold(Rect::NOTHING, Rect::union);
        let shift = free_from(self.board.flow, self.board.rects(), all.translate(at - all.min)).min - all.min;

        let mut edits: Vec<Edit> = pasted
            .parameters
            .iter()
            .filter(|new| self.plan.scope.parameter(&new.name).is_none())
            .flat_map(Edit::declare)
            .collect();
        // A wire from outside the copy stays only where its node is likely to be the same one.
        let wire = |port: Port| match names.get(&port.node) {
            Some(new) => Some(Port::new(new, &port.output)),
            None => own.nodes.contains_key(&port.node).then_some(port),
        };
        for planned in plan.nodes.values() {
            let mut node = planned.node.clone();
            node.name.clone_from(&names[planned.name()]);
            edits.extend(Edit::copy(&node));
            let links = planned.inputs.iter().map(|input| input.name).chain(ORDERING);
            edits.extend(links.filter_map(|property| Edit::rewire(&node, property, wire)));
            edits.push(Edit::Move { node: node.name, position: (board.cards[planned.name()].rect.min + shift).into() });
        }
        self.selection =
            Selection { nodes: plan.nodes.keys().map(|name| names[name].clone()).collect(), ..Selection::default() };
        for mut mark in pasted.marks.values().cloned() {
            match &mut mark {
                Mark::Group { nodes, .. } => {
                    *nodes = nodes.iter().filter_map(|name| names.get(name).cloned()).collect()
                }
                Mark::Note { at, .. } => *at = [0, 1].map(|axis| at[axis].saturating_add(shift[axis] as i32)),
            }
            let key = own.free_keys(mark.family()).find(|key| !self.selection.marks.contains(key)).unwrap_or_default();
            self.selection.marks.insert(key.clone());
            edits.push(Edit::SetMark { key, mark: Some(mark) });
        }
        if pasted.ssis_dialect != (self.plan.scope.dialect == Dialect::Ssis) {
            self.notice = Some(Diagnostic::warning(
                "These nodes come from a package with the other dialect, so their expressions may give other results here.",
            ));
        }
        self.apply(&edits)?;
        self.place(HashMap::new())
    }
}
