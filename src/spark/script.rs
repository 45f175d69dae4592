//! The text of a job: its steps first, and below them the Python that they need.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::spelling::{comment, indented, python, python_list};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../assets/spark/", $name, ".py")))),*] };
}

/// Each after those that it imports.
const MODULES: [(&str, &str); 8] =
    modules!["values", "computing", "moments", "conversions", "job", "files", "delimited", "databases"];

#[derive(Default)]
pub struct Script {
    pub parameters: Vec<String>,
    /// The files that a folder or a pattern leaves out.
    pub targets: Vec<String>,
    /// The definition of each database.
    pub databases: IndexSet<String>,
    pub reads_csv: bool,
    lines: Vec<String>,
}

impl Script {
    pub fn is_empty(&self) -> bool {
        self.lines.iter().all(|line| line.is_empty() || line.starts_with('#'))
    }

    pub fn heading(&mut self, text: &str) {
        self.lines.extend((!self.lines.is_empty()).then(String::new));
        self.lines.push(comment(text));
    }

    pub fn call(&mut self, function: &str, arguments: impl IntoIterator<Item = String>) {
        self.lines.push(call(function, arguments));
    }

    pub fn text(&self, title: &str, folder: &str) -> String {
        let is_needed = |name: &str| match name {
            "delimited" => self.reads_csv,
            "databases" => !self.databases.is_empty(),
            _ => true,
        };
        let (mut imports, mut bodies) = (BTreeSet::new(), String::new());
        for (_, source) in MODULES.iter().filter(|(name, _)| is_needed(name)) {
            let mut lines = source.lines().peekable();
            let about = lines.next().unwrap_or_default().trim_matches('"');
            while let Some(line) = lines.next_if(|line| {
                ["from ", "import ", "    ", ")"].iter().any(|start| line.starts_with(start)) || line.is_empty()
            }) {
                let is_own = MODULES.iter().any(|(name, _)| line.starts_with(&format!("from {name} ")));
                imports.extend((line.starts_with(char::is_alphabetic) && !is_own).then_some(line));
            }
            bodies += &format!("# ---- {about}\n\n{}\n\n\n", Vec::from_iter(lines).join("\n"));
        }
        let steps = self.databases.iter().chain(&self.lines).cloned().collect::<Vec<_>>().join("\n");
        let [parameters, targets] = [&self.parameters, &self.targets].map(|own| python_list(own.clone()));
        let named =
            [("title", python(title)), ("folder", python(folder)), ("parameters", parameters), ("targets", targets)];
        let run = call("run", ["steps".to_owned()].into_iter().chain(named.map(|(name, own)| format!("{name}={own}"))));
        format!(
            "\"\"\"A Flumen package as a job for Spark 4.0 or later. Start it with spark-submit; --help lists its arguments.\n\n\
             Each node is one step, and later steps read it by its name. _row keeps the order that Flumen has the rows in.\n\
             \"\"\"\n\n{}\n\n\ndef main() -> None:\n{}\n\n\ndef steps(job: Job) -> None:\n{}\n\n\n\
             {bodies}if __name__ == \"__main__\":\n    main()\n",
            merged(imports),
            indented(&run),
            indented(&steps),
        )
    }
}

/// One line for each module.
fn merged(imports: BTreeSet<&str>) -> String {
    let (mut names, mut lines) = (BTreeMap::<_, BTreeSet<_>>::new(), Vec::new());
    for line in imports {
        match line.split("  #").next().and_then(|code| code.split_once(" import ")) {
            Some((module, own)) => names.entry(module).or_default().extend(own.split(", ")),
            None => lines.push(line.to_owned()),
        }
    }
    lines.extend(names.into_iter().map(|(module, own)| format!("{module} import {}", Vec::from_iter(own).join(", "))));
    lines.sort_by_key(|line| !line.contains("__future__"));
    lines.join("\n")
}

pub fn call(function: &str, arguments: impl IntoIterator<Item = String>) -> String {
    let arguments = Vec::from_iter(arguments);
    let line = format!("{function}({})", arguments.join(", "));
    if line.len() < 110 && !line.contains('\n') {
        line
    } else {
        format!("{function}(\n{},\n)", indented(&arguments.join(",\n")))
    }
}

pub fn dictionary(entries: impl IntoIterator<Item = (String, String)>) -> String {
    let entries = Vec::from_iter(entries.into_iter().map(|(key, value)| format!("{}: {value},", python(&key))));
    format!("{{\n{}\n}}", indented(&entries.join("\n")))
}
