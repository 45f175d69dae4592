//! For and Foreach loops.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::Head;
use crate::dtsx::Tried;
use crate::dtsx::converter::Converter;
use crate::dtsx::draft::{Given, Level, Node, Unit, table_field};
use crate::dtsx::expressions::{enclosed, literal, split_assignment};
use crate::dtsx::markup::{Markup, class_name};
use crate::dtsx::parameters::read;
use crate::dtsx::types::Holds;
use crate::formats::xml::Element;
use crate::values::pattern;

/// SSIS has no limit, but a loop that never ends should not go unnoticed.
const MOST_PASSES: u32 = 10_000_000;
const ENUMERATOR: &str = "ForEachEnumerator";

/// The place in each item, and the variable that gets what is there.
fn mappings(task: &Element) -> Vec<(i64, &str)> {
    let all = task.items("ForEachVariableMapping").into_iter();
    all.filter_map(|own| Some((own.number("ValueIndex"), own.setting("VariableName")?))).collect()
}

/// Puts the node that sets the loop's variables before all others of a pass.
pub fn start_with(level: &mut Level, mut first: Node) {
    first.name = level.claim(&first.name);
    let is_free = |unit: &&mut Unit| {
        unit.nodes
            .first()
            .is_some_and(|node| crate::package::ORDERING.iter().all(|list| !node.settings.contains_key(*list)))
    };
    level.units.iter_mut().filter(is_free).for_each(|unit| unit.wait("after", first.name.clone().into()));
    let top = level.units.iter().filter_map(|unit| unit.spot).min_by(|a, b| a[1].total_cmp(&b[1]));
    level.units.insert(0, Unit { spot: top.map(|[x, y]| [x, y - 80.0]), ..Unit::of(first) });
}

impl<'a> Converter<'a> {
    pub(super) fn assignment(&mut self, text: &str) -> Tried<Json> {
        let (variable, value) =
            split_assignment(text).ok_or_else(|| format!("{} assigns to no variable.", text.trim()))?;
        Ok(json!({ "parameter": self.assigned(variable)?, "expression": self.expression(value)? }))
    }

    pub(super) fn for_loop(&mut self, task: &Element, name: &str) -> Tried<Node> {
        let condition = self.condition(task.setting("EvalExpression").ok_or("It has no EvalExpression.")?)?;
        // An expression that assigns nothing does nothing.
        let mut assigning =
            |name| task.setting(name).filter(|text| split_assignment(text).is_some()).map(|text| self.assignment(text));
        let (start, next) = (assigning("InitExpression").transpose()?, assigning("AssignExpression").transpose()?);
        let (start, next) = (Vec::from_iter(start), Vec::from_iter(next));
        Ok(Node::new(
            name,
            "while_loop",
            json!({ "start": start, "condition": condition, "next": next, "most_passes": MOST_PASSES }),
        ))
    }

    pub(super) fn foreach_loop(&mut self, task: &'a Element, name: &str, level: &mut Level) -> Tried<Head> {
        let enumerator = task.child(ENUMERATOR).ok_or("It was never given anything to go through.")?;
        self.computed
            .extend(enumerator.property_expressions().into_iter().map(|(name, text)| (name.to_lowercase(), text)));
        let parts = enumerator.descendants();
        let class = class_name(enumerator.setting("CreationName").unwrap_or_default());
        match parts.iter().map(|own| own.local()).find(|own| own.starts_with("FE")).unwrap_or(class) {
            "FEFEProperty" | "ForEachFileEnumerator" => self.over_files(task, &parts, name),
            "FEEADO" => {
                let rows = parts.iter().find(|own| own.local() == "FEEADO").ok_or("It names no variable.")?;
                if rows.get("EnumType").is_some_and(|own| own == "EnumerateAllTables") {
                    return Err("It goes through tables, not rows.".to_owned());
                }
                let variable = rows.get("VarName").unwrap_or_default();
                let columns = self.loop_over_recordset(variable, name)?;
                self.over_rows(task, name, None, columns.as_deref())
            }
            "FEIEItems" | "FEIEItem" => {
                let items = parts.iter().filter(|own| own.local() == "FEIEItem");
                let quoted = |value: &Element| table_field(value.get("Value").unwrap_or_default());
                let rows: Vec<Vec<String>> =
                    items.map(|item| item.all("FEIEItemValue").map(quoted).collect()).collect();
                let columns: Vec<String> =
                    (0..rows.iter().map(Vec::len).max().unwrap_or(1)).map(|at| format!("Column {at}")).collect();
                let data: Vec<String> = [&columns].into_iter().chain(&rows).map(|row| row.join(",")).collect();
                let types: Json = columns.iter().map(|column| (column.clone(), "text")).collect();
                let source = Node::new(
                    &level.claim(&format!("{name} items")),
                    "table",
                    json!({ "data": data.join("\n"), "types": types }),
                );
                self.over_rows(task, name, Some(source), Some(&columns))
            }
            _ => Err(format!(
                "Flumen has nothing like its {}. Put a source in place of this node.",
                super::in_words(class)
            )),
        }
    }

    /// A loop whose items come from a node that is yet to be replaced.
    pub(super) fn foreach_stand_in(&mut self, task: &Element, name: &str, reason: &str, level: &mut Level) -> Head {
        let columns: Vec<String> = (0..=mappings(task).iter().map(|(at, _)| *at).max().unwrap_or(0).min(1000))
            .map(|at| format!("Column {at}"))
            .collect();
        let own = level.claim(&format!("{name} items"));
        let mut source = self.unconverted(&own, "Foreach enumerator", task.child(ENUMERATOR).unwrap_or(task), reason);
        let typed: Vec<Json> = columns.iter().map(|column| json!({ "name": column, "type": "text" })).collect();
        source.set(json!({ "outputs": [{ "name": "items", "columns": typed }] }));
        let plain = (vec![Node::new(name, "for_each_row", json!({ "input": own, "columns": columns }))], None);
        let (mut nodes, first) = self.over_rows(task, name, None, Some(&columns)).unwrap_or(plain);
        nodes.iter_mut().for_each(|node| node.set(json!({ "input": own })));
        nodes.insert(0, source);
        (nodes, first)
    }

    fn setter(&mut self, values: Vec<(&str, String)>) -> Tried<Option<Node>> {
        let entry = |(variable, value): (&str, String)| {
            Ok(json!({ "parameter": self.assigned(variable)?, "expression": value }))
        };
        let values: Vec<Json> = values.into_iter().map(entry).collect::<Tried<_>>()?;
        Ok((!values.is_empty()).then(|| Node::new("Set variables", "set_parameter", json!({ "values": values }))))
    }

    /// `names` are those of the columns, where they are known.
    fn over_rows(&mut self, task: &Element, name: &str, source: Option<Node>, names: Option<&[String]>) -> Tried<Head> {
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        let mut mapped = mappings(task);
        if mapped.iter().any(|(at, _)| *at < 0 || names.is_some_and(|names| *at as usize >= names.len())) {
            return Err("It maps a variable to a whole row, or to a column that its rows lack.".to_owned());
        }
        let count = mapped.len();
        mapped.extend((count == 0).then_some((0, "")));
        for (at, variable) in mapped {
            let parameter = self.parameters.unused_name(&format!("column_{at}"));
            let entry = match names {
                Some(names) => json!({ "column": names.get(at as usize), "parameter": parameter }),
                None => json!({ "position": at + 1, "parameter": parameter }),
            };
            columns.extend((!columns.contains(&entry)).then_some(entry));
            let value = match (read(&parameter), self.holds(variable)) {
                (value, Holds::Text) if source.is_none() => format!(r#"ISNULL({value}) ? "" : (DT_WSTR,4000){value}"#),
                (value, _) => value,
            };
            values.extend((count > 0).then_some((variable, value)));
        }
        let each = Node::new(
            name,
            "for_each_row",
            json!({ "input": source.as_ref().map(|node| &node.name), "columns": columns }),
        );
        Ok((source.into_iter().chain([each]).collect(), self.setter(values)?))
    }

    fn over_files(&mut self, task: &Element, parts: &[&Element], name: &str) -> Tried<Head> {
        let stored = |key: &str| parts.iter().find_map(|own| own.get(key)).unwrap_or_default();
        let folder = match self.computed("Directory")? {
            Some(folder) => enclosed(&folder),
            None => read(&self.parameters.declare_text(&format!("{name}_folder"), stored("Folder"), Some("folder"))),
        };
        let between = if crate::dtsx::markup::is_true(stored("Recurse")) { "/**/" } else { "/" };
        // To Windows, *.* is any name, with a dot or not.
        let spec = match stored("FileSpec") {
            "" | "*.*" => "*",
            // It also matches the short name of a file, which ends in three letters.
            "*.xls" => "*.xls*",
            spec => spec,
        };
        let path = match self.computed("FileSpec")? {
            Some(spec) => format!("{folder} + \"{between}\" + {}", enclosed(&spec)),
            None => format!("{folder} + {}", literal(&format!("{between}{spec}"))),
        };
        let mut each = Node::new(name, "for_each_file", json!({}));
        each.give("path", Given::Computed(path));
        let value = match stored("FileNameRetrievalType") {
            "1" => "@file_name".to_owned(),
            "2" => "@file_stem".to_owned(),
            _ if !self.looks_for_backslashes() => "@file".to_owned(),
            _ if between == "/" => format!(r#"{folder} + (RIGHT({folder}, 1) == "\\" ? "" : "\\") + @file_name"#),
            _ => r#"REPLACE(@file, "/", "\\")"#.to_owned(),
        };
        let values = mappings(task).into_iter().map(|(_, variable)| (variable, value.clone())).collect();
        Ok((vec![each], self.setter(values)?))
    }

    /// Whether an expression takes a path apart as Windows spells it.
    fn looks_for_backslashes(&self) -> bool {
        static SEARCH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?is)(?:FINDSTRING|TOKEN|REPLACE).*"\\\\""#));
        let texts = self
            .package
            .descendants()
            .into_iter()
            .flat_map(|own| [&*own.text, own.get("Expression").unwrap_or_default()]);
        texts.filter(|text| text.contains('@')).any(|text| SEARCH.is_match(text))
    }
}
