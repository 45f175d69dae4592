//! One node while it is translated: its inputs, and how its SELECT becomes a step with outputs.

use super::expression::Translator;
use super::level::Level;
use super::script::{call, dictionary};
use super::select::{ROW, Select, aliased, all, bare, item};
use super::settings::{Handling, Settings};
use super::spelling::{column, python, python_sql, sql_type};
use super::{Export, Translated, cannot};
use crate::engine::Planned;
use crate::nodes::{ERRORS, MAIN};
use crate::package::Port;
use crate::values::{Field, Schema, Type};

/// The rows on a wire.
#[derive(Clone)]
pub struct Rows {
    pub view: String,
    pub schema: Schema,
    /// A sort comes before them, so a target must keep their order.
    pub is_sorted: bool,
}

/// Columns, each with the SQL of its values.
#[derive(Clone, Default)]
pub struct Columns {
    pub schema: Schema,
    values: Vec<String>,
}

impl Columns {
    pub fn of(schema: &Schema) -> Self {
        Self { schema: schema.clone(), values: schema.names().map(column).collect() }
    }

    /// Replaces the column of that name, or adds one.
    pub fn set(&mut self, name: &str, kind: Type, sql: String) {
        match self.schema.position(name) {
            Some(at) => self.values[at] = sql,
            None => self.values.push(sql),
        }
        self.schema.set(Field::new(name, kind));
    }

    /// Adds a column, as `name_2` if the name is taken, and returns the name that it got.
    pub fn add(&mut self, name: &str, kind: Type, sql: String) -> String {
        self.values.push(sql);
        self.schema.add(name, kind)
    }

    pub fn value(&self, name: &str) -> &str {
        self.schema.position(name).map_or("NULL", |at| &self.values[at])
    }

    pub fn items(&self) -> Vec<String> {
        self.schema.names().zip(&self.values).map(|(name, sql)| item(sql, name)).collect()
    }
}

/// Some of the rows of a step.
#[derive(Clone)]
pub struct Outlet {
    name: String,
    columns: Columns,
    condition: String,
    row: String,
    /// Further items, for a later step of the same node.
    working: Vec<String>,
}

impl Outlet {
    pub fn new(name: &str, columns: Columns) -> Self {
        Self { name: name.to_owned(), columns, condition: "true".to_owned(), row: ROW.to_owned(), working: Vec::new() }
    }

    /// With all working values.
    pub fn whole() -> Self {
        Self::new(MAIN, Columns::default()).with_working(["*"]).ordered_by("")
    }

    pub fn with_working<'w>(self, items: impl IntoIterator<Item = &'w str>) -> Self {
        Self { working: items.into_iter().map(str::to_owned).collect(), ..self }
    }

    pub fn when(self, condition: impl Into<String>) -> Self {
        Self { condition: condition.into(), ..self }
    }

    pub fn ordered_by(self, row: impl Into<String>) -> Self {
        Self { row: row.into(), ..self }
    }

    /// A WHERE cannot read the values that its own SELECT names, and must not hide a row that fails.
    fn needs_named(&self, select: &Select, marks: &[String]) -> bool {
        self.row.is_empty() || self.condition != "true" && (select.has_named() || !marks.is_empty())
    }

    fn select(&self, from: &Select, more: &[String]) -> String {
        let row = Vec::from_iter((!self.row.is_empty()).then(|| aliased(&self.row, ROW)));
        let items = [self.columns.items(), self.working.clone(), row, more.to_vec()].concat();
        let clause = if self.condition == "true" { String::new() } else { format!("WHERE {}", bare(&self.condition)) };
        from.finish(&items, &clause)
    }
}

pub struct Node<'n, 'a> {
    pub export: &'n mut Export<'a>,
    pub planned: &'a Planned,
    pub level: &'n Level,
    pub settings: Settings<'a>,
    /// The name of its step.
    pub view: String,
    pub inputs: Vec<(&'static str, Rows)>,
    pub is_sorted: bool,
    /// It moves rows between executors, so its result is worth keeping.
    pub is_costly: bool,
    /// The views of the rows that earlier steps of it have redirected.
    errors: Vec<Rows>,
}

impl<'n, 'a> Node<'n, 'a> {
    pub fn new(
        export: &'n mut Export<'a>,
        planned: &'a Planned,
        level: &'n Level,
        view: String,
        inputs: Vec<(&'static str, Rows)>,
    ) -> Self {
        let settings = Settings::new(&planned.settings, planned.kind.map_or(&[], |kind| kind.properties()));
        let is_sorted = inputs.iter().any(|(_, rows)| rows.is_sorted);
        Self { export, planned, level, settings, view, inputs, is_sorted, is_costly: false, errors: Vec::new() }
    }

    pub fn input(&self, name: &str) -> Translated<Rows> {
        let found = self.inputs.iter().find(|(own, _)| *own == name);
        found.map(|(_, rows)| rows.clone()).ok_or_else(|| cannot("a node without this wire").at(name))
    }

    pub fn translator(&self, rows: &Rows) -> Translator<'n> {
        Translator::new(self.level, Select::from(&rows.view), &rows.schema)
    }

    pub fn is_wired(&self, output: &str) -> bool {
        self.export.wired.contains(&Port::new(self.planned.name(), output))
    }

    pub fn call(&mut self, function: &str, arguments: impl IntoIterator<Item = String>) {
        self.export.script.call(function, ["job".to_owned(), python(&self.view)].into_iter().chain(arguments));
    }

    /// A view's name for one of its outputs, or for a step on the way.
    pub fn view_of(&mut self, part: &str) -> String {
        if part == MAIN { self.view.clone() } else { self.export.free_word(&format!("{}_{part}", self.view)) }
    }

    /// Makes a view known as one of its outputs. The check has derived the same columns, or else this is no translation.
    pub fn give(&mut self, output: &str, view: String, schema: Schema) -> Translated<()> {
        let port = Port::new(self.planned.name(), output);
        for field in schema.fields() {
            sql_type(field.kind)
                .map_err(|_| cannot(format!("the type {}, which \"{}\" has", field.kind, field.name)))?;
        }
        if let Some(known) = self.export.checked.columns.get(&port) {
            let is_alike =
                |own: &Field, other: &Field| own.name == other.name && own.kind.polars() == other.kind.polars();
            let mut own = schema.fields();
            if let Some(other) = known.schema.fields().find(|other| own.next().is_none_or(|own| !is_alike(own, other)))
            {
                return Err(cannot(format!("the column \"{}\". Spell its name as its source does", other.name)));
            }
        }
        self.export.rows.insert(port, Rows { view, schema, is_sorted: self.is_sorted });
        Ok(())
    }

    /// Writes the node's step. `errors` are the columns that a redirected row shows.
    pub fn finish(&mut self, translator: Translator, errors: Columns, mut outlets: Vec<Outlet>) -> Translated<()> {
        let (first, is_end) = (outlets[0].name.clone(), outlets.iter().all(|outlet| !self.is_wired(&outlet.name)));
        outlets.retain(|outlet| self.is_wired(&outlet.name) || is_end && outlet.name == first);
        let views = Vec::from_iter(outlets.iter().map(|outlet| (self.view_of(&outlet.name), outlet.clone())));
        self.step(&self.view.clone(), translator, Some(errors), &views);
        views.into_iter().try_for_each(|(view, outlet)| self.give(&outlet.name, view, outlet.columns.schema))?;
        self.unite_errors()
    }

    /// As `finish`, for a node that has a step for each output.
    pub fn finish_one(
        &mut self,
        output: &str,
        translator: Translator,
        errors: Columns,
        columns: Columns,
    ) -> Translated<()> {
        let (view, schema) = (self.view_of(output), columns.schema.clone());
        self.step(&view, translator, Some(errors), &[(view.clone(), Outlet::new(output, columns))]);
        self.give(output, view, schema)
    }

    /// Writes a step on the way, and gives the rows of its `good` outlet. The `others` are outputs of the node.
    pub fn prepare(
        &mut self,
        part: &str,
        translator: Translator,
        errors: Option<Columns>,
        good: Outlet,
        mut others: Vec<Outlet>,
    ) -> Translated<Rows> {
        let (view, schema) = (self.view_of(part), good.columns.schema.clone());
        others.retain(|outlet| self.is_wired(&outlet.name));
        let others = Vec::from_iter(others.into_iter().map(|outlet| (self.view_of(&outlet.name), outlet)));
        self.step(&view, translator, errors, &[vec![(view.clone(), good)], others.clone()].concat());
        others.into_iter().try_for_each(|(view, outlet)| self.give(&outlet.name, view, outlet.columns.schema))?;
        Ok(Rows { view, schema, is_sorted: self.is_sorted })
    }

    fn step(&mut self, name: &str, translator: Translator, errors: Option<Columns>, views: &[(String, Outlet)]) {
        let Translator { mut select, mut verdict, .. } = translator;
        let reason = verdict.reason();
        // One step is enough to give the output its columns.
        let errors = errors.filter(|_| self.is_wired(ERRORS) && (reason.is_some() || self.errors.is_empty()));
        let is_heard = errors.is_some();
        if reason.is_some() && !is_heard {
            verdict.note("left by errors, which has no wire".to_owned(), "(_reason IS NOT NULL)".to_owned());
        }
        let failure = verdict.failure().map(|sql| aliased(&sql, "_failure"));
        let marks = Vec::from_iter(reason.iter().map(|sql| aliased(sql, "_reason")).chain(failure));
        let notes =
            Vec::from_iter(verdict.notes().iter().map(|(what, condition)| match condition.contains("_reason") {
                true => (what.clone(), python(bare(condition))),
                false => (what.clone(), python(&select.name_always(condition))),
            }));
        let mut arguments = vec![python(name)];
        match views {
            [(view, only)] if view == name && reason.is_none() && !is_heard && !only.needs_named(&select, &marks) => {
                arguments.push(python_sql(&only.select(&select, &marks)));
            }
            _ => {
                arguments.push(python_sql(&select.finish(&[vec!["*".to_owned()], marks].concat(), "")));
                let is_good = reason.as_ref().map(|_| "_reason IS NULL".to_owned());
                let good = |outlet: &Outlet| {
                    outlet.clone().when(all(is_good.clone().into_iter().chain([outlet.condition.clone()])))
                };
                let mut views = Vec::from_iter(views.iter().map(|(view, outlet)| (view.clone(), good(outlet))));
                if let Some(mut errors) = errors {
                    let parts = [
                        ("ErrorCode", Type::INTEGER, "code"),
                        ("ErrorColumn", Type::TEXT, "place"),
                        ("ErrorMessage", Type::TEXT, "message"),
                    ];
                    for (name, kind, part) in parts {
                        let none = format!("CAST(NULL AS {})", if kind == Type::TEXT { "STRING" } else { "BIGINT" });
                        errors.add(name, kind, reason.as_ref().map_or(none, |_| format!("_reason.{part}")));
                    }
                    let (view, is_bad) =
                        (self.view_of(ERRORS), if reason.is_some() { "_reason IS NOT NULL" } else { "false" });
                    self.errors.push(Rows {
                        view: view.clone(),
                        schema: errors.schema.clone(),
                        is_sorted: self.is_sorted,
                    });
                    views.push((view, Outlet::new(ERRORS, errors).when(is_bad)));
                }
                let outputs = views
                    .into_iter()
                    .map(|(view, outlet)| (view, python_sql(&outlet.select(&Select::from(name), &[]))));
                arguments.push(format!("outputs={}", dictionary(outputs)));
            }
        }
        arguments.extend((!notes.is_empty()).then(|| format!("notes={}", dictionary(notes))));
        arguments.extend(self.is_costly.then(|| "keep=True".to_owned()));
        self.export.script.call("job.step", arguments);
    }

    /// One output of the errors of all its steps. The first says which columns it has.
    pub fn unite_errors(&mut self) -> Translated<()> {
        let parts = std::mem::take(&mut self.errors);
        let Some(first) = parts.first() else { return Ok(()) };
        if parts.len() > 1 {
            let each = parts.iter().enumerate().map(|(at, part)| {
                let row = format!("concat(array({at}L), {ROW})");
                Outlet::new(ERRORS, Columns::of(&part.schema)).ordered_by(row).select(&Select::from(&part.view), &[])
            });
            let sql = Vec::from_iter(each).join("\nUNION ALL\n");
            self.export.script.call("job.step", [python(&first.view), python_sql(&sql)]);
        }
        self.give(ERRORS, first.view.clone(), first.schema.clone())
    }

    /// The Python for a path, which an expression may compute from parameters.
    pub fn computed(&self, name: &str) -> Translated<String> {
        let expression = self.planned.common.expressions.get(name).filter(|text| self.varies(text));
        match (expression, &self.settings.texts(name)[..]) {
            (Some(_), _) if self.is_in_mapplet() => {
                Err(cannot("a path in a mapplet that follows parameters").at(format!("expressions.{name}")))
            }
            (Some(text), _) => self
                .value_of(text, Type::Empty)
                .map(|(value, _)| value + if self.level.scope.is_ssis() { r#".replace("\\", "/")"# } else { "" })
                .map_err(|refusal| refusal.at(format!("expressions.{name}"))),
            (None, [only]) => Ok(python(only)),
            (None, _) => Err(self.settings.refusal(name, "a list of paths. Use a folder, a pattern or a Union All")),
        }
    }

    fn is_in_mapplet(&self) -> bool {
        let holder = |planned: &&'a Planned| self.export.plan.nodes.get(planned.container()?);
        std::iter::successors(holder(&self.planned), holder).any(|planned| planned.settings.get("package").is_some())
    }

    pub fn varies(&self, expression: &str) -> bool {
        crate::expression::parse(expression, self.level.scope.dialect).is_ok_and(|syntax| self.level.varies(&syntax))
    }

    /// The Python for the text of an expression without columns, and its type. It must fit `kind`, unless that is empty.
    pub fn value_of(&self, expression: &str, kind: Type) -> Translated<(String, Type)> {
        let from = format!("(SELECT array(0L) AS {ROW})");
        let mut translator = Translator::new(self.level, Select::from(from), &Schema::default());
        let value = translator.expression(expression)?;
        let value = if kind == Type::Empty { value } else { translator.conformed(value, kind)? };
        let value = translator.judged(value, None, Handling::FAIL);
        let mut items = vec![aliased(&translator.shown(&value), "value"), ROW.to_owned()];
        items.extend(translator.verdict.failure().map(|sql| aliased(&sql, "_failure")));
        let sql = python_sql(&translator.select.finish(&items, ""));
        Ok((call("job.value", [python(&self.view), sql]), value.kind))
    }
}
