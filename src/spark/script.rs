//! The text of a job: its steps first, and below them the Python that they need.

use indexmap::IndexSet;

use super::spelling::{comment, indented, python, python_list};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../assets/spark/", $name, ".py")))),*] };
}

/// Each after those that it imports.
const MODULES: [(&str, &str); 7] =
    modules!["values", "moments", "conversions", "job", "files", "delimited", "databases"];

#[derive(Default)]
pub struct Script {
    pub parameters: Vec<String>,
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
        let (mut imports, mut bodies) = (IndexSet::new(), String::new());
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
        let mut imports = Vec::from_iter(imports);
        imports.sort_by_key(|line| (!line.contains("__future__"), line.starts_with("from"), *line));
        let steps = self.databases.iter().chain(&self.lines).cloned().collect::<Vec<_>>().join("\n");
        let run =
            call("run", [python(title), python(folder), python_list(self.parameters.clone()), "steps".to_owned()]);
        format!(
            "\"\"\"A Flumen package as a job for Spark 4.0 or later. Start it with spark-submit; --help lists its arguments.\n\n\
             Each node is one step, and later steps read it by its name. _row keeps the order that Flumen has the rows in.\n\
             \"\"\"\n\n{}\n\n\ndef main() -> None:\n{}\n\n\ndef steps(job: Job) -> None:\n{}\n\n\n\
             {bodies}if __name__ == \"__main__\":\n    main()\n",
            imports.join("\n"),
            indented(&run),
            indented(&steps),
        )
    }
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
