//! Files, and tables that are typed into the package. A file's layout and types are those that it has at the export.

use serde_json::Value as Json;

use crate::diagnostic::Diagnostic;
use crate::engine::{self, Control, Planned, Preview, PreviewRequest};
use crate::formats::listing::{extension_of, has_wildcards};
use crate::formats::text::unescaped;
use crate::nodes::{ERRORS, MAIN};
use crate::package::Port;
use crate::spark::expression::date_order;
use crate::spark::node::Node;
use crate::spark::script::call;
use crate::spark::select::ROW;
use crate::spark::spelling::{
    column, indented, inner_name, literal, python, python_list, python_sql, python_tuple, sql_type,
};
use crate::spark::{Translated, cannot};
use crate::values::{Field, Schema, Type, Values};

/// Flumen would show such a source what a target is about to write.
pub fn refuse_after_target(node: &Node) -> Translated<()> {
    let plan = node.export.plan;
    let writes = |planned: &Planned| planned.writes_database() || !planned.files(true).is_empty();
    match plan.before(node.planned.name()).into_iter().filter(|name| writes(&plan.nodes[*name])).min() {
        Some(target) => Err(cannot(format!("a source that comes after the target \"{target}\"")).at("after")),
        None => Ok(()),
    }
}

pub fn previewed(node: &Node, sample: Option<usize>) -> Translated<Preview> {
    let request =
        PreviewRequest { port: Port::new(node.planned.name(), MAIN), sample, most_rows: usize::MAX, remember: false };
    let preview =
        engine::preview(node.export.plan, node.export.checked, &request, node.export.session, &Control::default());
    preview.map_err(|problems| problems.into_iter().find(Diagnostic::is_error).unwrap_or_else(unknown_columns))
}

fn unknown_columns() -> Diagnostic {
    Diagnostic::error("The export needs its columns, and cannot look at it here. Give it a sample of the data.")
}

/// The columns of a source's files, once it is sure that Spark can read those.
fn file_columns(node: &Node, unreadable: &[&str]) -> Translated<Schema> {
    refuse_after_target(node)?;
    let checked = node.export.checked;
    let files = checked.inspections.get(node.planned.name()).into_iter().flat_map(|found| &found.files);
    let path = node.settings.text("path");
    if node.level.scope.is_ssis() && (has_wildcards(path) || node.export.plan.folder.join(path).is_dir()) {
        return Err(node.settings.refusal("path", "a folder or a pattern in the SSIS dialect"));
    }
    for path in files.map(String::as_str).chain(node.settings.texts("path")) {
        if unreadable.contains(&&*extension_of(path)) {
            return Err(node.settings.refusal("path", format!("a .{} file", extension_of(path))));
        }
        if std::path::Path::new(path).parent().is_some_and(|folder| folder.to_string_lossy().contains('*'))
            || path.contains("**")
        {
            return Err(node.settings.refusal("path", "a pattern for folders"));
        }
    }
    match checked.columns.get(&Port::new(node.planned.name(), MAIN)) {
        Some(columns) => Ok(columns.schema.clone()),
        None => Ok(previewed(node, Some(10_000))?.table.schema),
    }
}

pub fn typed(field: &Field) -> Translated<String> {
    let advice = "Pin it to text in the source's types";
    sql_type(field.kind).map_err(|_| cannot(format!("the type {}, which \"{}\" has. {advice}", field.kind, field.name)))
}

/// Each column as it is stored, as the SQL calls it, and its type there.
pub fn column_list(schema: &Schema) -> Translated<String> {
    let each = schema.fields().map(|field| Ok(python_tuple([&*field.name, &inner_name(&field.name), &typed(field)?])));
    Ok(format!("columns={}", python_list(each.collect::<Translated<Vec<_>>>()?)))
}

/// What a source's settings say, or else what its files have shown.
struct Layout<'n, 'a> {
    node: &'n Node<'n, 'a>,
    detected: &'a [(&'static str, Json)],
}

impl Layout<'_, '_> {
    fn get(&self, name: &str) -> Option<&Json> {
        self.node.settings.get(name).or_else(|| Some(&self.detected.iter().find(|(own, _)| *own == name)?.1))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    fn refuse_unless(&self, name: &str, is_known: impl Fn(&Json) -> bool) -> Translated<()> {
        let unknown = self.get(name).filter(|value| !is_known(value));
        unknown.map_or(Ok(()), |value| {
            Err(self.node.settings.refusal(name, format!("a file that needs {name} = {value}")))
        })
    }

    fn column(&self, field: &Field) -> Translated<String> {
        let (settings, kind) = (&self.node.settings, field.kind);
        let (handling, is_pinned) = (settings.handling_of(&field.name), settings.entry("types", &field.name).is_some());
        let order = field.read_in.first().map(|order| date_order(*order)).or(self.text("date_order"));
        let mark = field.read_with_comma.then_some(",").or(self.text("decimal_mark"));
        let named = [
            ("on_error", Some(handling.on_error).filter(|own| *own != "fail" && is_pinned)),
            ("on_truncation", Some(handling.on_truncation).filter(|own| *own != "fail" && is_pinned)),
            ("date_order", order.filter(|_| kind.has_date())),
            ("decimal_mark", mark.filter(|_| kind.is_number())),
            ("alias", Some(&*inner_name(&field.name)).filter(|alias| *alias != field.name)),
        ]
        .map(|(name, value)| Some(format!("{name}={}", python(value?))));
        let guessed = (!is_pinned && !kind.is_text()).then(|| "is_guessed=True".to_owned());
        let parts = [python(&field.name), python(&kind.to_string()), python(&typed(field)?)];
        Ok(format!(
            "Column({})",
            Vec::from_iter(parts.into_iter().chain(guessed).chain(named.into_iter().flatten())).join(", ")
        ))
    }

    fn python(&self, schema: &Schema) -> Translated<String> {
        self.refuse_unless("format", |format| format == "delimited")?;
        self.refuse_unless("escape", |escape| escape == "none" || escape.as_str() == self.text("quote"))?;
        self.refuse_unless("quote", |quote| quote == "none" || quote == "\"" || quote == "'")?;
        self.refuse_unless("header_rows", |rows| rows == 1)?;
        self.refuse_unless("skip_footer", |rows| rows == 0)?;
        self.refuse_unless("delimiter", |own| own.as_str().is_some_and(|own| unescaped(own).chars().count() == 1))?;
        let (settings, name) = (&self.node.settings, self.node.planned.name());
        let mut said = self.node.export.checked.problems.iter().filter(|problem| problem.node.as_deref() == Some(name));
        if said.any(|problem| problem.property.as_deref() == Some("skip_data_rows")) {
            return Err(settings.refusal("skip_data_rows", "a file with a line below its header"));
        }
        let unlike = |name: &str| settings.refusal(name, format!("files that differ in {name}"));
        let needed = |name: &str| self.get(name).ok_or_else(|| unlike(name));
        let (delimiter, quote) =
            (unescaped(needed("delimiter")?.as_str().unwrap_or_default()), self.text("quote").unwrap_or("\""));
        let (keeps_all, is_narrow) = (settings.flag("keep_all_rows"), schema.fields().len() == 1);
        if keeps_all && settings.get("skip_lines").is_none() && needed("skip_lines")? != 0 {
            return Err(settings.refusal("keep_all_rows", "titles that are kept as rows"));
        }
        let (nulls, on_error) = (settings.texts("null_values"), settings.on_error().on_error);
        let arguments = [
            (true, python_list(schema.fields().map(|field| self.column(field)).collect::<Translated<Vec<_>>>()?)),
            (delimiter != ",", format!("delimiter={}", python(&delimiter))),
            (quote != "\"", format!("quote={}", python(quote.trim_start_matches("none")))),
            (needed("header")? == false, "header=False".to_owned()),
            (needed("skip_lines")? != 0, format!("skip_lines={}", needed("skip_lines")?)),
            (self.get("trim").is_some_and(|trim| trim == true), "trim=True".to_owned()),
            (!nulls.is_empty(), format!("null_values={}", python_tuple(nulls))),
            (keeps_all || is_narrow || settings.flag("keep_empty_rows"), "keep_empty_rows=True".to_owned()),
            (keeps_all || is_narrow, "keep_repeated_headers=True".to_owned()),
            (keeps_all || settings.get("skip_footer").is_some(), "keep_last_rows=True".to_owned()),
            (on_error != "fail", format!("on_error={}", python(on_error))),
        ];
        Ok(call("Layout", arguments.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, argument)| argument)))
    }
}

pub fn read_csv(node: &mut Node) -> Translated<()> {
    let schema = file_columns(node, &["zip"])?;
    let detected = node.export.checked.inspections.get(node.planned.name()).ok_or_else(unknown_columns)?;
    let layout = Layout { node, detected: &detected.detected }.python(&schema)?;
    let errors = node.is_wired(ERRORS).then(|| node.view_of(ERRORS));
    let arguments = [node.computed("path")?, layout]
        .into_iter()
        .chain(errors.iter().map(|view| format!("errors={}", python(view))));
    node.call("read_csv", arguments);
    node.export.script.reads_csv = true;
    let reason = ["ErrorFile", "ErrorLine", "ErrorRow", "ErrorCode", "ErrorColumn", "ErrorMessage"];
    let reason = reason.map(|name| {
        Field::new(name, if matches!(name, "ErrorLine" | "ErrorCode") { Type::INTEGER } else { Type::TEXT })
    });
    errors.map_or(Ok(()), |view| node.give(ERRORS, view, reason.into_iter().collect()))?;
    node.give(MAIN, node.view.clone(), schema)
}

pub fn read_parquet(node: &mut Node) -> Translated<()> {
    let schema = file_columns(node, &["arrow", "feather", "ipc", "arrows", "zip"])?;
    if let Some(field) = schema.fields().find(|field| matches!(field.kind, Type::Time(_))) {
        return Err(cannot(format!("the type time, which \"{}\" has in Parquet", field.name)));
    }
    if node.is_wired(ERRORS) {
        return Err(cannot("the output errors of a Parquet source"));
    }
    node.call("read_parquet", [node.computed("path")?, column_list(&schema)?]);
    node.give(MAIN, node.view.clone(), schema)
}

pub fn table(node: &mut Node) -> Translated<()> {
    let table = previewed(node, None)?.table;
    let columns = table.schema.fields().map(|field| typed(field).and_then(|_| Ok(table.values(field)?)));
    let columns = columns.collect::<Translated<Vec<_>>>()?;
    // A row of NULLs gives an empty table its types.
    let row = |at: usize| {
        let cell = |own: &Values| match at < table.height() {
            true => literal(&Values { series: own.series.slice(at as i64, 1), kind: own.kind }),
            false => literal(&Values::nulls(own.kind, 1)),
        };
        Ok(format!("({}, array({at}L))", columns.iter().map(cell).collect::<Translated<Vec<_>>>()?.join(", ")))
    };
    let rows = (0..table.height().max(1)).map(row).collect::<Translated<Vec<_>>>()?.join(",\n");
    let names = Vec::from_iter(table.schema.names().map(column)).join(", ");
    let limit = if table.height() == 0 { " LIMIT 0" } else { "" };
    let sql = format!("SELECT * FROM VALUES\n{}\nAS _rows ({names}, {ROW}){limit}", indented(&rows));
    node.export.script.call("job.step", [python(&node.view), python_sql(&sql)]);
    node.give(MAIN, node.view.clone(), table.schema)
}
