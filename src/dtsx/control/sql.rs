//! The Execute SQL Task.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use crate::database::Dialect;
use crate::database::sql::count_marks;
use crate::dtsx::Tried;
use crate::dtsx::connections::{FILE, Manager};
use crate::dtsx::converter::Converter;
use crate::dtsx::draft::{Given, Node};
use crate::dtsx::markup::Markup;
use crate::dtsx::types::Holds;
use crate::formats::xml::Element;
use crate::values::pattern;

/// A value that the statement takes or gives.
struct Binding<'a> {
    name: &'a str,
    variable: &'a str,
    direction: &'a str,
}

impl Binding<'_> {
    fn is_input(&self) -> bool {
        self.direction == "Input"
    }

    fn is_named(&self) -> bool {
        self.name.parse::<u32>().is_err()
    }
}

fn bindings(data: &Element) -> Vec<Binding<'_>> {
    let mut all: Vec<Binding> = data
        .all("ParameterBinding")
        .map(|own| Binding {
            name: own.get("ParameterName").unwrap_or_default().trim(),
            variable: own.get("DtsVariableName").unwrap_or_default(),
            direction: own.get("ParameterDirection").unwrap_or("Input"),
        })
        .collect();
    if !all.iter().any(Binding::is_named) {
        all.sort_by_key(|own| own.name.parse::<u32>().unwrap_or_default());
    }
    all
}

/// What ADO.NET sends for the name of a procedure.
fn call(procedure: &str, bindings: &[Binding]) -> String {
    let (results, arguments): (Vec<_>, Vec<_>) = bindings.iter().partition(|own| own.direction == "ReturnValue");
    let named = |own: &Binding| format!("@{}", own.name.trim_start_matches('@'));
    let result: String = results.iter().take(1).map(|own| format!("{} = ", named(own))).collect();
    let argument =
        |own: &&Binding| format!("{0}\u{0} = {0}{1}", named(own), if own.is_input() { "" } else { " OUTPUT" });
    format!("EXEC {result}{} {}", procedure.trim(), arguments.iter().map(argument).collect::<Vec<_>>().join(", "))
}

/// The statement with a `?` for each input and a variable for each output, and the binding of each `?`.
fn with_marks(statement: &str, bindings: &[Binding]) -> (String, Vec<usize>) {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)'[^']*'|"[^"]*"|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|\?|@+\w+\x00?"#));
    let has_marks = PIECE.find_iter(statement).any(|piece| piece.as_str() == "?");
    let (mut inputs, mut marks) = (Vec::new(), 0..bindings.len());
    let replace = |found: &Captures| {
        let is_it = |own: &Binding| {
            found[0].strip_prefix('@').is_some_and(|name| name.eq_ignore_ascii_case(own.name.trim_start_matches('@')))
        };
        match if has_marks {
            (&found[0] == "?").then(|| marks.next()).flatten()
        } else {
            bindings.iter().position(is_it)
        } {
            Some(at) if bindings[at].is_input() => {
                inputs.push(at);
                "?".to_owned()
            }
            Some(at) => format!("@output_{at}"),
            None => found[0].replace('\0', ""),
        }
    };
    (PIECE.replace_all(statement, replace).into_owned(), inputs)
}

impl Converter<'_> {
    /// SSIS keeps the values for `?` when a statement no longer has any.
    pub fn has_marks(&self, statement: &Given) -> bool {
        let text = match statement {
            Given::Text(text) => Some(text.clone()),
            Given::Computed(expression) => self.starting_text(expression).filter(|text| !text.trim().is_empty()),
        };
        text.is_none_or(|text| count_marks(&text, Dialect::SqlServer) > 0)
    }

    /// The wizard makes a sheet before it fills it, and authors drop the old one before that.
    fn on_workbook(&mut self, manager: &Manager, statement: &str, name: &str) -> Tried<Node> {
        static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?is)^\s*(create|drop)\s+table\s+(`[^`]+`|\[[^\]]+\]|[\w$]+)\s*(?:\(.*\))?[\s;]*$")
        });
        static GO: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*go\s*$"));
        for part in GO.split(statement).filter(|part| !part.trim().is_empty()) {
            let found = STATEMENT.captures(part).ok_or("It sends SQL to a workbook. Use Write Excel and SQL Query.")?;
            let sheet = (manager.name.clone(), found[2].trim_matches(['`', '[', ']', '$']).to_owned());
            self.connections.dropped.extend(found[1].eq_ignore_ascii_case("drop").then_some(sheet));
        }
        self.remark(
            "It does nothing here: the destination after it makes the sheet, or replaces one that was dropped.",
        );
        Ok(Node::new(name, super::GROUP, json!({ "description": statement })))
    }

    pub(super) fn execute_sql(&mut self, data: &Element, name: &str) -> Tried<Node> {
        let manager = self.manager(data.get("Connection").unwrap_or_default(), None)?;
        if manager.is_excel() {
            return self.on_workbook(&manager, data.get("SqlStatementSource").unwrap_or_default(), name);
        }
        let mut node = Node::new(name, "execute_sql", json!({ "connection": self.database(&manager)? }));
        let (stored, bindings) = (data.get("SqlStatementSource").unwrap_or_default(), bindings(data));
        let statement = match data.get("SqlStmtSourceType") {
            Some("FileConnection") => {
                let file = self.manager(stored, None)?;
                node.give("statement_file", Given::Computed(self.path(&file, FILE)?));
                None
            }
            Some("Variable") => Some(Given::Computed(self.variable(stored)?)),
            _ => Some(
                self.given("SqlStatementSource", Some(stored).filter(|text| !text.trim().is_empty()))?
                    .ok_or("It has no statement.")?,
            ),
        };
        let mut results = self.results(data, name)?;
        let (statement, inputs) = match statement {
            Some(Given::Text(text)) => {
                let text = if data.is("IsStoredProc") { call(&text, &bindings) } else { text };
                let (text, inputs) = with_marks(&text.replace("\r\n", "\n"), &bindings);
                (Some(Given::Text(self.with_outputs(text, &bindings, &mut results)?)), inputs)
            }
            _ if data.is("IsStoredProc")
                || bindings.iter().any(|own| !own.is_input() || own.is_named() && manager.sort() == "ADO.NET") =>
            {
                return Err("Its statement is known only in a run, and has named or output parameters.".to_owned());
            }
            Some(computed) if !self.has_marks(&computed) => (Some(computed), Vec::new()),
            other => (other, (0..bindings.len()).collect()),
        };
        node.give("statement", statement);
        let values: Vec<String> =
            inputs.into_iter().map(|at| self.variable(bindings[at].variable)).collect::<Tried<_>>()?;
        node.set(json!({ "parameters": values, "results": results }));
        Ok(node)
    }

    fn results(&mut self, data: &Element, node: &str) -> Tried<Vec<Json>> {
        let mut results = Vec::new();
        for binding in data.all("ResultBinding") {
            let [column, variable] =
                ["ResultName", "DtsVariableName"].map(|name| binding.get(name).unwrap_or_default().trim());
            match (data.get("ResultType").unwrap_or_default(), column.parse::<u32>()) {
                ("ResultSetType_Rowset", _) => self.fill_recordset(variable, node, None),
                ("ResultSetType_XML", _) => return Err("Flumen takes no result as XML.".to_owned()),
                ("ResultSetType_SingleRow", Ok(at)) => {
                    results.push(json!({ "parameter": self.assigned(variable)?, "position": at.saturating_add(1) }))
                }
                ("ResultSetType_SingleRow", _) => results
                    .push(json!({ "parameter": self.assigned(variable)?, "column": column.trim_matches(['[', ']']) })),
                _ => {}
            }
        }
        Ok(results)
    }

    /// Every `?` is an input here, so the batch declares its outputs and selects them at its end.
    fn with_outputs(&mut self, statement: String, bindings: &[Binding], results: &mut Vec<Json>) -> Tried<String> {
        let outputs: Vec<_> = bindings
            .iter()
            .enumerate()
            .filter(|(at, own)| !own.is_input() && statement.contains(&format!("@output_{at}")))
            .collect();
        if outputs.is_empty() {
            return Ok(statement);
        }
        if !results.is_empty() {
            return Err("It takes both a result row and output parameters. Select them all in one row.".to_owned());
        }
        let (mut names, mut declarations) = (Vec::new(), Vec::new());
        for (at, Binding { variable, .. }) in outputs {
            let kind = match self.holds(variable) {
                Holds::Text | Holds::Object => "nvarchar(max)",
                Holds::Integer => "bigint",
                Holds::Decimal => "decimal(28,10)",
                Holds::Float => "float",
                Holds::Boolean => "bit",
                Holds::Datetime => "datetime2(3)",
            };
            names.push(format!("@output_{at}"));
            declarations.push(format!("@output_{at} {kind}"));
            results.push(self.assigned(variable)?.into());
        }
        self.remark(
            "Its output parameters are selected at the end. That works on SQL Server, if nothing before gives rows.",
        );
        Ok(format!(
            "SET NOCOUNT ON;\nDECLARE {};\n{}\n;SELECT {}",
            declarations.join(", "),
            statement.trim(),
            names.join(", ")
        ))
    }
}
