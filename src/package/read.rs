//! From TOML to a [`Package`], remembering the line of everything.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use toml_edit::{Item, Key, TableLike, Value};

use super::json::{item_in, to_json};
use super::{Asking, FORMAT, Flow, Mark, NESTING, Node, Package, Parameter, ParameterKind, Test, name_problem};
use crate::diagnostic::Diagnostic;
use crate::spelling::suggest;

pub const MOST_NODES: usize = 10_000;
const SECTIONS: [&str; 10] =
    ["format", "name", "description", "to_do", "dialect", "parameters", "connections", "nodes", "tests", "layout"];

/// Fails only where nothing can be made of the text. Every other problem is kept in the package.
pub fn package(text: &str) -> Result<Package, Diagnostic> {
    let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut reader = Reader { text, newlines, package: Package::default() };
    let document = toml_edit::Document::parse(text).map_err(|error| {
        let message = format!("This is not valid TOML: {}.", error.message().trim_end().replace('\n', "; "));
        Diagnostic::error(message).on_line(reader.line(error.span())).pointing(text, error.span().unwrap_or(0..0), None)
    })?;
    let format = document.get("format");
    let line = reader.line(format.and_then(Item::span)).or(Some(1));
    match format.and_then(Item::as_integer) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            let message =
                format!("This package has format {newer}, so a newer Flumen wrote it. This one reads format {FORMAT}.");
            return Err(Diagnostic::error(message).on_line(line));
        }
        _ => {
            let message = format!("A Flumen package starts with the line: format = {FORMAT}");
            return Err(Diagnostic::error(message).on_line(line));
        }
    }
    let nodes = document.get("nodes").and_then(Item::as_table_like).map_or(0, TableLike::len);
    if nodes > MOST_NODES {
        return Err(Diagnostic::error(format!(
            "The package has {nodes} nodes, and the limit is {MOST_NODES}. Split it into several."
        )));
    }
    for (key, item) in entries(document.as_table()) {
        reader.section(key, item);
    }
    hand_down(&mut reader.package);
    Ok(reader.package)
}

/// Gives each group and loop the dialect, the flow, and its part of the layout: the keys that start with its name.
fn hand_down(package: &mut Package) {
    let own: Vec<String> = package.nodes.keys().filter(|name| name.contains('/')).cloned().collect();
    for node in package.nodes.values_mut() {
        let Some(body) = node.body.as_mut().map(Arc::make_mut) else { continue };
        let start = super::inner_name(&node.name, "");
        let is_inner = |key: &String| key.starts_with(&start) && !own.contains(key);
        let positions = package.layout.extract_if(|key, _| is_inner(key));
        body.layout = positions.map(|(key, at)| (key[start.len()..].to_owned(), at)).collect();
        let marks = package.marks.extract_if(.., |key, _| is_inner(key));
        body.marks = marks.map(|(key, mark)| (key[start.len()..].to_owned(), mark)).collect();
        body.ssis_dialect = package.ssis_dialect;
        body.flow = package.flow;
        hand_down(body);
    }
}

fn entries(table: &dyn TableLike) -> impl Iterator<Item = (&Key, &Item)> {
    table.iter().filter_map(|(name, _)| table.get_key_value(name))
}

struct Reader<'a> {
    text: &'a str,
    newlines: Vec<usize>,
    package: Package,
}

impl Reader<'_> {
    fn line(&self, span: Option<Range<usize>>) -> Option<usize> {
        span.map(|span| self.newlines.partition_point(|newline| *newline < span.start) + 1)
    }

    fn report(&mut self, key: &Key, problem: Diagnostic) {
        self.package.problems.push(problem.on_line(self.line(key.span())));
    }

    fn section(&mut self, key: &Key, item: &Item) {
        match (key.get(), item.as_str(), item.as_table_like()) {
            ("format", ..) => {}
            ("name", Some(name), _) => self.package.name = Some(name.to_owned()),
            ("description", Some(text), _) => self.package.description = Some(text.to_owned()),
            ("to_do", ..) => match serde_json::from_value(to_json(item)) {
                Ok(entries) => self.package.to_do = entries,
                Err(_) => self.report(key, Diagnostic::error("A package's to_do is a list of texts: [\"…\", \"…\"].")),
            },
            ("dialect", Some(dialect @ ("default" | "ssis")), _) => self.package.ssis_dialect = dialect == "ssis",
            ("dialect", ..) => self.report(key, Diagnostic::error("The dialect is \"default\" or \"ssis\".")),
            ("parameters", _, Some(table)) => entries(table).for_each(|(key, item)| self.parameter(key, item)),
            ("nodes", _, Some(table)) => entries(table).for_each(|(key, item)| self.node(key, item)),
            ("tests", _, Some(table)) => entries(table).for_each(|(key, item)| self.test(key, item)),
            ("layout", _, Some(table)) => entries(table).for_each(|(key, item)| self.position(key, item)),
            ("connections", _, Some(table)) => entries(table).for_each(|(key, item)| self.connection(key, item)),
            (name @ ("name" | "description"), ..) => {
                self.report(key, Diagnostic::error(format!("The {name} is text in quotes.")))
            }
            (name, ..) if SECTIONS.contains(&name) => {
                self.report(key, Diagnostic::error(format!("\"{name}\" is a section: write it as [{name}].")));
            }
            (name, ..) => {
                self.report(key, Diagnostic::error(format!("A package has no \"{name}\".{}", suggest(name, SECTIONS))));
            }
        }
    }

    fn parameter(&mut self, key: &Key, item: &Item) {
        let (name, table) = (key.get().to_owned(), item.as_table_like());
        let default = table.map_or(Some(item), |table| table.get("default")).and_then(Item::as_value);
        let Some((kind, text)) = default.and_then(|value| self.typed(value)) else {
            let message = format!(
                "The parameter \"{name}\" needs one {}: text, a number, true or false, or a date.",
                if table.is_some() { "default" } else { "value" }
            );
            return self.report(key, Diagnostic::error(message));
        };
        let mut asking = Asking::default();
        for (key, item) in table.into_iter().flat_map(entries) {
            if let Err(why) = self.ask(&mut asking, kind, key.get(), item) {
                self.report(key, Diagnostic::error(format!("The parameter \"{name}\" {why}")));
            }
        }
        self.package.parameters.push(Parameter { name, kind, text, asking, line: self.line(key.span()) })
    }

    fn typed(&self, value: &Value) -> Option<(ParameterKind, String)> {
        ParameterKind::read(value, value.span().and_then(|span| self.text.get(span)).unwrap_or_default())
    }

    /// Takes in one key of a parameter's table. An error goes on from the parameter's name.
    fn ask(&self, asking: &mut Asking, kind: ParameterKind, key: &str, item: &Item) -> Result<(), String> {
        match key {
            "default" => {}
            "description" => asking.description = Some(item.as_str().ok_or("takes its description in quotes.")?.into()),
            "choices" => {
                let choice = |value| self.typed(value).map(|(_, text)| text).filter(|text| kind.accepts(text));
                let choices = item.as_array().and_then(|values| values.iter().map(choice).collect());
                asking.choices = choices.ok_or("takes as choices a list of values of the type of its default.")?;
            }
            "pick" => {
                let pick = serde_json::from_value(to_json(item)).ok().filter(|_| kind == ParameterKind::Text);
                asking.pick = Some(pick.ok_or("can pick \"file\", \"new_file\" or \"folder\", if it is text.")?);
            }
            _ => {
                return Err(format!(
                    "has no \"{key}\".{}",
                    suggest(key, ["default", "description", "choices", "pick"])
                ));
            }
        }
        Ok(())
    }

    /// All that a table such as `[nodes.NAME]` holds.
    fn member(&mut self, sort: &str, key: &Key, item: &Item) -> Option<Node> {
        let name = key.get();
        let Some(table) = item.as_table_like() else {
            self.report(key, Diagnostic::error(format!("A {sort} is a section: write it as [{sort}s.{name}].")));
            return None;
        };
        let mut lines = HashMap::from_iter(self.line(key.span()).map(|line| (String::new(), line)));
        self.note_table("", table, &mut lines);
        Some(Node {
            name: name.to_owned(),
            kind: table.get("kind").and_then(Item::as_str).unwrap_or_default().to_owned(),
            properties: table.iter().map(|(key, item)| (key.to_owned(), item_in(item, self.text))).collect(),
            lines,
            ..Node::default()
        })
    }

    fn connection(&mut self, key: &Key, item: &Item) {
        let connection = self.member("connection", key, item);
        self.package.connections.extend(connection.map(|own| (own.name.clone(), own)));
    }

    fn test(&mut self, key: &Key, item: &Item) {
        let Some(stored) = self.member("test", key, item) else { return };
        let text = |item: &Item| Some(self.typed(item.as_value()?)?.1);
        let parameters = item.get("parameters").and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let test = Test::read(stored, parameters.map(|(name, item)| (name.to_owned(), text(item))).collect());
        Arc::make_mut(&mut self.package.tests).insert(test.name.clone(), test);
    }

    fn node(&mut self, key: &Key, item: &Item) {
        let Some(mut node) = self.member("node", key, item) else { return };
        node.properties.shift_remove("kind");
        if let Some(table) = item.as_table_like().filter(|_| NESTING.contains(&&*node.kind)) {
            let outer = std::mem::take(&mut self.package);
            for (key, item) in entries(table).filter(|(key, _)| ["nodes", "parameters"].contains(&key.get())) {
                node.properties.shift_remove(key.get());
                self.section(key, item);
            }
            node.body = Some(Arc::new(std::mem::replace(&mut self.package, outer)));
        }
        self.package.problems.extend(name_problem(&node.name).map(|problem| node.locate(Diagnostic::error(problem))));
        self.package.nodes.insert(node.name.clone(), node);
    }

    fn note_table(&self, path: &str, table: &dyn TableLike, lines: &mut HashMap<String, usize>) {
        for (key, item) in entries(table) {
            let path = if path.is_empty() { key.get().to_owned() } else { format!("{path}.{}", key.get()) };
            match item {
                Item::Table(table) => self.note_table(&path, table, lines),
                Item::ArrayOfTables(tables) => {
                    tables
                        .iter()
                        .enumerate()
                        .for_each(|(at, table)| self.note_table(&format!("{path}[{at}]"), table, lines));
                }
                Item::Value(value) => self.note_value(&path, value, lines),
                Item::None => {}
            }
            lines.extend(self.line(key.span()).map(|line| (path, line)));
        }
    }

    fn note_value(&self, path: &str, value: &Value, lines: &mut HashMap<String, usize>) {
        lines.extend(self.line(value.span()).map(|line| (path.to_owned(), line)));
        match value {
            Value::InlineTable(table) => self.note_table(path, table, lines),
            Value::Array(values) => {
                values
                    .iter()
                    .enumerate()
                    .for_each(|(at, value)| self.note_value(&format!("{path}[{at}]"), value, lines));
            }
            _ => {}
        }
    }

    fn position(&mut self, key: &Key, item: &Item) {
        const FARTHEST: f32 = 1e6;
        if key.get() == Flow::KEY {
            return match serde_json::from_value(to_json(item)) {
                Ok(flow) => self.package.flow = flow,
                Err(_) => self.report(key, Diagnostic::warning("\"canvas.flow\" is \"right\" or \"down\".")),
            };
        }
        if key.get().contains('.') && item.is_table_like() {
            return match serde_json::from_value::<Mark>(to_json(item)) {
                Ok(mark) => drop(self.package.marks.insert(key.get().to_owned(), mark)),
                Err(_) => {
                    let shapes = "a note, { text = …, at = [x, y] }, nor a group, { title = …, nodes = […] }";
                    self.report(key, Diagnostic::warning(format!("\"{}\" is neither {shapes}.", key.get())))
                }
            };
        }
        match serde_json::from_value::<[f32; 2]>(to_json(item)) {
            Ok(position) => {
                self.package
                    .layout
                    .insert(key.get().to_owned(), position.map(|along| along.clamp(-FARTHEST, FARTHEST)));
            }
            Err(_) => {
                self.report(key, Diagnostic::warning(format!("The position of \"{}\" is not [x, y].", key.get())))
            }
        }
    }
}
