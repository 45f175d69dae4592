use polars::prelude::{IdxCa, IntoColumn};

use crate::expression::ROW;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::group_numbers;
use crate::nodes::support::templating::{Portion, Variables, render, use_of_name};
use crate::nodes::support::whole_text::save;
use crate::templates;
use crate::values::format::quoted;
use crate::values::groups::{Members, first_rows};
use crate::values::keys::Comparison;
use crate::values::{Table, compute};

/// Fills in a Jinja template for each row, for each group, or once for all rows. Values are escaped for the format,
/// and NULL prints nothing.
#[derive(Deserialize, JsonSchema)]
struct Template {
    /// Text in which `{{ name }}` stands for a column, `{{ row['unit price'] }}` for one with any name, and
    /// `{{ parameters.name }}` for a parameter. For several rows, go through `rows`.
    #[schemars(extend("vendor" = ["Template"], "editor" = "template", "placeholder" = "Dear {{ name }},"))]
    template: Lines,
    /// What the text is, which decides how values are escaped.
    #[serde(default)]
    format: Format,
    /// How many texts are made.
    #[serde(default)]
    #[schemars(title = "One text for")]
    per: Per,
    /// The columns that make a group. They are variables beside `rows`.
    #[serde(default)]
    #[schemars(extend("when" = ["per", "group"]))]
    group_by: Vec<ColumnName>,
    /// A file to write the text to, in UTF-8.
    #[schemars(title = "Save as", extend("when" = ["per", "all"], "placeholder" = "No file"))]
    path: Option<FileToWrite>,
    /// Columns of text that hold JSON or XML, and are trees in the template. Lists and structs always are.
    #[serde(default)]
    #[schemars(title = "Read as JSON or XML", extend("vendor" = ["Format Type"]))]
    parse: Vec<ColumnName>,
    /// The name of the new column.
    #[serde(default = "text")]
    #[schemars(title = "Result goes to")]
    name: String,
    #[serde(flatten)]
    on_error: OnError,
}

default_texts!(text: String = "text");

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// The signs of markup are escaped.
    #[default]
    #[schemars(title = "HTML")]
    Html,
    /// Line breaks are escaped too, and a character that XML cannot hold is a row error.
    #[schemars(title = "XML")]
    Xml,
    /// A value is written as JSON, or as part of a text if it stands between quotes. The result must be JSON.
    #[schemars(title = "JSON")]
    Json,
    /// Nothing is escaped.
    #[schemars(title = "Plain text")]
    Text,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Per {
    /// The text is a further column of the row.
    #[default]
    #[schemars(title = "Each row")]
    Row,
    /// A row for each group, with its keys and its text.
    #[schemars(title = "Each group")]
    Group,
    /// One row, with nothing but the text.
    #[schemars(title = "All rows")]
    All,
}

inventory::submit!(Declaration {
    name: "template",
    title: "Template",
    group: Group::Documents,
    icon: "ARTICLE",
    aliases: &["Velocity"],
    search_words: "jinja render text html letter report mail merge format",
    inputs: Input::ONE,
    settings: Settings::of::<Template>(),
    not_needed: &[
        (&["Variable Name", "Input Field"], "Every column is a variable of its own name."),
        (&["Input Type"], "An Import Column loads files into a column."),
        (&["$function.call"], "A Derived Column calls functions and lookups, and the template reads its columns."),
    ],
    examples: &[
        Example {
            about: "Values are escaped, and numbers stay exact.",
            given: &["item,qty,price\nSalt & pepper,3,1.10"],
            settings: "template = \"<b>{{ item }}</b>: {{ qty * price }}\"",
            gives: &[(MAIN, "item,qty,price,text\nSalt & pepper,3,1.10,<b>Salt &amp; pepper</b>: 3.30")],
        },
        Example {
            about: "One line for each team.",
            given: &["team,name\nred,Ana\nblue,Bo\nred,Cy"],
            settings: "template = \"{{ team }}:{% for r in rows %} {{ r.name }}{% endfor %}\"\nformat = \"text\"\n\
                       per = \"group\"\ngroup_by = [\"team\"]",
            gives: &[(MAIN, "team,text\nred,red: Ana Cy\nblue,blue: Bo")],
        },
    ],
});

/// A row for each group, with its keys, and the rows of the table that are in each.
fn groups(table: &Table, keys: Schema) -> PolarsResult<(Stream, Members)> {
    let exact: Vec<_> = keys.fields().map(|field| (field.clone(), Comparison::default())).collect();
    let numbers = group_numbers(table, &exact, false)?;
    let firsts = if exact.is_empty() { vec![0] } else { first_rows(&numbers) };
    let firsts = IdxCa::from_vec("#first".into(), firsts);
    let columns =
        keys.fields().map(|field| Ok(table.values(field)?.gather(&firsts)?.into_column(physical_name(&field.name))));
    let columns = columns.chain([Ok(firsts.clone().into_column())]).collect::<PolarsResult<_>>()?;
    let frame = Rows::of(DataFrame::new(firsts.len(), columns)?);
    Ok((Stream { frame, schema: keys }, Members::new(&numbers, firsts.len())))
}

impl Step for Template {
    fn summary(&self) -> String {
        self.template.trim_start().lines().next().unwrap_or_default().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn holds(&self, _: &str) -> bool {
        self.per != Per::Row
    }

    fn gap(&self) -> Option<Diagnostic> {
        let lacks_keys = self.per == Per::Group && self.group_by.is_empty();
        first_gap([(lacks_keys, "group_by", "Fill in \"Group by\": the columns that make a group.")])
    }

    fn may_read(&self, parameter: &str) -> bool {
        crate::nodes::support::templating::may_read(std::iter::once(&*self.template), parameter)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        use_of_name(std::iter::once(&*self.template), column)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let keys =
            context.columns(&input.schema, if self.per == Per::Group { &self.group_by } else { &[] }, "group_by");
        let portion = if self.per == Per::Row { Portion::Row } else { Portion::Rows(keys.clone()) };
        let mut variables = Variables::new(context, &input.schema, portion);
        variables.parsed = context.columns(&input.schema, &self.parse, "parse");
        for field in variables
            .parsed
            .fields()
            .filter(|own| !own.kind.is_text() && !own.kind.is_nested() && own.kind != Type::Empty)
        {
            context.report_types("parse", format!("{} is {}, and not text.", quoted(&field.name), field.kind));
        }
        let format = match self.format {
            Format::Html => templates::Format::Html,
            Format::Xml => templates::Format::Xml,
            Format::Json => templates::Format::Json,
            Format::Text => templates::Format::Text,
        };
        let template = variables.compile(context, &self.template, format, "template");
        let Some(template) = template.filter(|_| !context.has_errors()) else { return Ok(()) };
        let all = input.frame.clone();
        let bases = [columns_of(&all, variables.reads()), vec![Basis::Setting(String::new())]].concat();
        let (rows, grouped) = match self.per {
            Per::Row => (input, None),
            _ => {
                let mut table = context.table("input")?;
                table.frame.rechunk_mut();
                let (rows, members) = groups(&table, keys)?;
                context.explain(
                    &rows.frame,
                    Making::of(&[&all]).decided(How::Group, columns_of(&all, rows.schema.names())),
                );
                (rows, Some((table.frame, members)))
            }
        };
        let (mut schema, space) = (rows.schema.clone(), context.around.space.clone());
        let name = physical_name(&schema.add(&self.name, Type::TEXT));
        let step = RowStep {
            reads: variables.reads(),
            gives: vec![(name.clone(), Type::TEXT)],
            making: Making::default().computing([name], bases),
            blames: vec![Blame::row("template", Some(self.on_error.handling()))],
            ..RowStep::default()
        };
        let frame = step.apply_or_fail(context, &rows, move |batch| {
            let feed = variables.of(grouped.as_ref().map_or(batch, |(all, _)| all))?;
            let numbers = batch.column(ROW)?.idx()?.iter().enumerate().take_while(|_| !space.is_stopped());
            let texts = compute(Type::TEXT, numbers.map(|(row, number)| Some((row, number?))), |(row, number)| {
                let given = match &grouped {
                    Some((_, members)) => feed.variables(members.of(number as usize).iter().map(|row| *row as usize)),
                    None => feed.variables([row]),
                };
                Ok(render(&template, &given?)?)
            });
            space.check_stop()?;
            Ok(RowFault::of_columns(std::iter::once(texts))?)
        });
        let stream = Stream::new(frame, schema);
        save(context, &stream, self.path.as_ref().filter(|_| self.per == Per::All));
        context.output(MAIN, stream);
        Ok(())
    }
}
