//! What a `[tests.NAME]` says: the rows that stand in for some nodes, and those that others should give.

use serde_json::{Map, Value as Json};

use super::{Node, Port};
use crate::diagnostic::Diagnostic;
use crate::spelling::suggest;

pub(super) const GIVEN: &str = "given";
pub(super) const EXPECT: &str = "expect";

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub name: String,
    pub description: Option<String>,
    /// Each as it would be typed after `--set`.
    pub parameters: Vec<(String, String)>,
    /// What the clock says.
    pub now: Option<String>,
    /// Scripts in other languages may be started.
    pub runs_scripts: bool,
    pub given: Vec<Given>,
    pub expect: Vec<Expected>,
    /// They hold up this test, and no run.
    pub problems: Vec<Diagnostic>,
    stored: Node,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub port: Port,
    pub data: String,
    pub types: Map<String, Json>,
}

#[derive(Clone, Debug)]
pub struct Expected {
    pub port: Port,
    pub data: String,
    pub types: Map<String, Json>,
    pub any_order: bool,
    /// The columns that `data` leaves out may hold anything.
    pub some_columns: bool,
    /// A part of the error that should come in place of rows.
    pub fails: Option<String>,
}

impl Given {
    pub fn property(&self) -> String {
        format!("{GIVEN}.{}", self.port)
    }
}

impl Expected {
    pub fn property(&self) -> String {
        format!("{EXPECT}.{}", self.port)
    }
}

impl Test {
    /// Makes a message about this test, on the line of its property.
    pub fn locate(&self, problem: Diagnostic) -> Diagnostic {
        let message = format!("In the test \"{}\": {}", self.name, problem.message);
        Diagnostic { node: None, message, ..self.stored.locate(problem) }
    }

    /// A parameter has no text if its value is none that a parameter takes.
    pub(super) fn read(stored: Node, parameters: Vec<(String, Option<String>)>) -> Self {
        let mut problems = Vec::new();
        let mut keys =
            Keys { table: &stored.properties, path: String::new(), known: Vec::new(), problems: &mut problems };
        let (description, now, runs_scripts) = (keys.text("description"), keys.text("now"), keys.flag("run_scripts"));
        let [_, given, expect] = ["parameters", GIVEN, EXPECT].map(|key| keys.section(key));
        keys.refuse_others(|_| None);
        if expect.is_empty() && problems.is_empty() {
            let message = "It expects nothing. Under expect, name a node and the rows that it should give.";
            problems.push(Diagnostic::error(message));
        }
        for (name, _) in parameters.iter().filter(|(_, text)| text.is_none()) {
            let message = "A parameter takes one value: text, a number, true or false, or a date.";
            problems.push(Diagnostic::error(message).at(format!("parameters.{name}")));
        }
        let mut test = Self {
            name: stored.name.clone(),
            description,
            now,
            runs_scripts,
            parameters: parameters.into_iter().filter_map(|(name, text)| Some((name, text?))).collect(),
            given: entries(GIVEN, &given, &mut problems, given_rows),
            expect: entries(EXPECT, &expect, &mut problems, expected_rows),
            stored,
            problems: Vec::new(),
        };
        test.problems = problems.into_iter().map(|problem| test.locate(problem)).collect();
        test
    }
}

fn given_rows(port: Port, keys: &mut Keys) -> Result<Given, &'static str> {
    let (data, types) = (keys.text("data"), keys.section("types"));
    Ok(Given { port, types, data: data.ok_or("It needs data: the rows, with the names of the columns above them.")? })
}

fn expected_rows(port: Port, keys: &mut Keys) -> Result<Expected, &'static str> {
    let (data, types, fails) = (keys.text("data"), keys.section("types"), keys.text("fails"));
    let (any_order, some_columns) = (keys.flag("any_order"), keys.flag("some_columns"));
    match &fails {
        Some(part) if part.trim().is_empty() => Err("Under fails, write a part of the error that should come."),
        Some(_) if keys.table.len() > 1 => Err("What fails gives no rows, so fails stands alone."),
        None if data.is_none() => Err("It needs data, the rows that should come, or fails, a part of the error."),
        _ => Ok(Expected { port, data: data.unwrap_or_default(), types, any_order, some_columns, fails }),
    }
}

/// Text by itself stands for a table with that `data`.
fn entries<T>(
    section: &str,
    all: &Map<String, Json>,
    problems: &mut Vec<Diagnostic>,
    read: fn(Port, &mut Keys) -> Result<T, &'static str>,
) -> Vec<T> {
    let entry = |(port, value): (&String, &Json)| {
        let table = value.as_object().cloned().unwrap_or_else(|| Map::from_iter([("data".to_owned(), value.clone())]));
        let (path, earlier) = (format!("{section}.{port}"), problems.len());
        let mut keys = Keys { table: &table, path: format!("{path}."), known: Vec::new(), problems };
        let entry = read(Port::parse(port), &mut keys);
        keys.refuse_others(|key| {
            (table.len() == 1).then(|| format!(" If it is an output, write \"{port}.{key}\" in quotes."))
        });
        let is_sound = problems.len() == earlier;
        entry.map_err(|lack| problems.extend(is_sound.then(|| Diagnostic::error(lack).at(path)))).ok()
    };
    all.iter().filter_map(entry).collect()
}

/// Takes the keys of one table, and remembers which there can be.
struct Keys<'a> {
    table: &'a Map<String, Json>,
    path: String,
    known: Vec<&'static str>,
    problems: &'a mut Vec<Diagnostic>,
}

impl Keys<'_> {
    fn take<T>(&mut self, key: &'static str, form: &str, read: impl Fn(&Json) -> Option<T>) -> Option<T> {
        self.known.push(key);
        let value = read(self.table.get(key)?);
        let misfit = || Diagnostic::error(format!("\"{key}\" is {form}.")).at(format!("{}{key}", self.path));
        self.problems.extend(value.is_none().then(misfit));
        value
    }

    fn text(&mut self, key: &'static str) -> Option<String> {
        self.take(key, "text in quotes", |value| value.as_str().map(str::to_owned))
    }

    fn flag(&mut self, key: &'static str) -> bool {
        self.take(key, "true or false", Json::as_bool).unwrap_or_default()
    }

    fn section(&mut self, key: &'static str) -> Map<String, Json> {
        self.take(key, "a table: { name = … }", |value| value.as_object().cloned()).unwrap_or_default()
    }

    fn refuse_others(self, hint: impl Fn(&str) -> Option<String>) {
        for key in self.table.keys().filter(|key| !self.known.contains(&key.as_str())) {
            let (advice, hint) = (suggest(key, self.known.iter().copied()), hint(key).unwrap_or_default());
            let problem = Diagnostic::error(format!("There is no key \"{key}\".{advice}{hint}"));
            self.problems.push(problem.at(format!("{}{key}", self.path)));
        }
    }
}
