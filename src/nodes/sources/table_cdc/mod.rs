mod snapshot;
mod triggers;

use crate::database::{FAULT, faults_in};
use crate::nodes::prelude::*;
use crate::nodes::support::date_replacements::DateReplacements;
use crate::nodes::{DatabaseUse, Role};
use crate::values::convert::Rules;
use crate::values::written::{DateFormat, Spelling};

/// Gives the rows that were inserted, updated or deleted since the last run that succeeded, with `TS_OPERATION`
/// (`I`, `U` or `D`) and `TS_TIMESTAMP`. It reads a log that triggers fill, or compares any input with a snapshot.
#[derive(Deserialize, JsonSchema)]
struct TableCdc {
    /// The SQLite or PostgreSQL database of the table.
    #[schemars(extend("vendor" = ["Connection"], "placeholder" = "None: compare the input"))]
    connection: Option<ConnectionName>,
    /// The table to watch. It needs a primary key.
    #[schemars(extend("vendor" = ["Table"], "placeholder" = "None"))]
    table: Option<Relation>,
    /// What the run may do to the log table and the triggers.
    #[serde(default)]
    #[schemars(title = "Log and triggers", extend("vendor" = ["Delete CDC Resources"]))]
    log: Log,
    /// The first run gives the whole table as inserts. Otherwise it gives nothing.
    #[serde(default = "yes")]
    #[schemars(title = "Give all rows on the first run", extend("vendor" = ["Extract Table on First Run"]))]
    first_load: bool,
    /// Gives only the sum of each key's changes. Set this when a CDC Splitter feeds several targets, since those do not
    /// keep the order between inserts, updates and deletes.
    #[serde(default)]
    #[schemars(title = "Only the net change of each key")]
    net: bool,
    /// The table's columns to give. With none, all.
    #[serde(default)]
    #[schemars(title = "Only these columns", extend("vendor" = ["Columns"], "section" = "Fewer rows and columns"))]
    columns: Vec<TableColumn>,
    /// A condition in SQL that a changed row must meet. Write `?` for each value.
    #[serde(rename = "where")]
    #[schemars(title = "Only rows where", extend("vendor" = ["WHERE Clause"], "section" = "Fewer rows and columns", "placeholder" = "region = ?"))]
    filter: Option<Sql>,
    /// The value of each `?`, as an expression such as `@region`.
    #[serde(default)]
    #[schemars(title = "Values for ?", extend("of" = "nothing", "vendor" = ["Variables"], "section" = "Fewer rows and columns"))]
    parameters: Vec<Expression>,
    /// The file that keeps the input as the last run saw it.
    #[schemars(title = "Snapshot file", extend("section" = "Or compare the input", "placeholder" = "Such as orders.snapshot"))]
    snapshot: Option<FileToKeep>,
    /// The input's columns that identify a row.
    #[serde(default)]
    #[schemars(extend("section" = "Or compare the input"))]
    key: Vec<ColumnName>,
    /// The columns that hold dates as `YYYYMMDD`. They become dates.
    #[serde(default)]
    #[schemars(title = "Dates as YYYYMMDD", extend("vendor" = ["ConvertsDates"], "section" = "Impossible dates"))]
    date_columns: Vec<ColumnName>,
    #[serde(flatten)]
    replacements: DateReplacements,
    /// How to name the columns. A description is the column's comment, or else its name.
    #[serde(default)]
    #[schemars(extend("vendor" = ["ColumnNameStyle"], "advanced" = true))]
    column_names: Naming,
    /// The name of this reader of the table. Each has a log of its own.
    #[schemars(extend("advanced" = true, "placeholder" = "The package's name"))]
    watch: Option<String>,
    /// What happens to a row with an impossible date, or a value that does not fit its column's type.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"]))]
    on_error: Disposition,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Log {
    /// Only read the log and clear it. It is an error if there is none.
    #[default]
    #[schemars(title = "Use them")]
    Use,
    /// Make them if they are missing. That run is the first.
    #[schemars(title = "Make them if missing")]
    Create,
    /// Remove them, with any changes that were not read, and give no rows.
    #[schemars(title = "Remove them")]
    Remove,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Naming {
    /// `QTY`.
    #[default]
    Code,
    /// With the table: `T1~QTY`.
    PrefixedCode,
    /// With the description: `QTY_Amount`.
    CodeAndText,
    /// `Amount_QTY`.
    TextAndCode,
}

const OPERATION: &str = "TS_OPERATION";
const TIMESTAMP: &str = "TS_TIMESTAMP";
/// The same while they stand beside the table's own columns.
const OWN_OPERATION: &str = "#operation";
const OWN_TIME: &str = "#time";
const MOMENT: Type = Type::DatetimeOffset(None);

/// Rows with the working columns [`OWN_OPERATION`] and [`OWN_TIME`].
struct Changes {
    rows: Stream,
    /// Each column's name and its comment.
    comments: Vec<Vec<String>>,
    /// The columns of the query, if the rows say which of those could not be read.
    fetched: Option<Schema>,
}

inventory::submit!(Declaration {
    name: "table_cdc",
    title: "Table CDC",
    group: Group::Database,
    icon: "BINOCULARS",
    aliases: &["Table CDC", "CDC Source"],
    search_words: "change data capture delta triggers snapshot incremental sap log",
    inputs: &[Input::new("input", "The rows to compare with a snapshot. A watched table needs none.")],
    settings: Settings::of::<TableCdc>(),
    not_needed: &[
        (&["Log Size Limit"], "The log has no limit but the database's room."),
        (
            &["Package Size", "Extract in Background Job", "Background Job Timeout"],
            "Rows are always fetched in batches, and there is no connection to SAP."
        ),
        (&["UseLegacyDateConversion"], "Dates have one rule, and no value is replaced unless a replacement is set."),
    ],
    examples: &[Example {
        about: "In the first run, every row is an insert.",
        given: &["id,due\n1,20240229\n2,99991399"],
        settings: "snapshot = \"orders.snapshot\"\nkey = [\"id\"]\ndate_columns = [\"due\"]\nmax_date = 2099-12-31\n\n\
                   [nodes.plain]\nkind = \"select\"\ninput = \"example\"\nkeep = [\"id\", \"due\", \"TS_OPERATION\"]",
        gives: &[("/plain", "id,due,TS_OPERATION\n1,2024-02-29,I\n2,2099-12-31,I")],
    }],
});

/// The moment of the run, for rows that have no time of their own.
fn now() -> Calc {
    Calc::constant(crate::values::calendar::pack_offset(chrono::Utc::now().timestamp_micros(), 0)).alias(OWN_TIME)
}

impl TableCdc {
    /// Names the columns, adds its own two, and converts the dates.
    fn present(
        &self,
        context: &mut Context,
        Changes { rows, comments, fetched }: Changes,
    ) -> Result<Stream, Diagnostic> {
        let (mut schema, table) = (Schema::default(), self.table.as_deref().unwrap_or(context.around.name));
        let own = [(OPERATION, OWN_OPERATION, Type::TEXT), (TIMESTAMP, OWN_TIME, MOMENT)];
        let mut names = IndexMap::new();
        for field in rows.schema.fields() {
            let (code, text) =
                (&field.name, comments.iter().find(|own| own[0] == field.name).map_or(&field.name, |own| &own[1]));
            let name = match self.column_names {
                Naming::Code => code.clone(),
                Naming::PrefixedCode => format!("{table}~{code}"),
                Naming::CodeAndText => format!("{code}_{text}"),
                Naming::TextAndCode => format!("{text}_{code}"),
            };
            let name = crate::spelling::free_name(&name, |name| {
                schema.get(name).is_some() || [OPERATION, TIMESTAMP].contains(&name)
            });
            names.insert(code.as_str(), schema.add_like(&name, field));
        }
        let columns = names.iter().map(|(code, name)| column(code).alias(physical_name(name)));
        let columns: Vec<Calc> = columns
            .chain(own.map(|(name, working, kind)| plain_column(working).alias(physical_name(&schema.add(name, kind)))))
            .collect();
        let unread: Vec<PlSmallStr> = fetched.iter().map(|_| FAULT.into()).collect();
        let (named, mut step, mut dates) = (
            Stream {
                frame: rows.frame.select(columns.into_iter().chain(unread.iter().cloned().map(plain_column))),
                schema: schema.clone(),
            },
            RowStep::default(),
            Vec::new(),
        );
        for (at, code) in self.date_columns.iter().enumerate() {
            let mut field = context.column(&rows.schema, code, &format!("date_columns[{at}]"));
            field.name = names.get(&**code).cloned().unwrap_or(field.name);
            schema.set(Field::new(&field.name, Type::Date));
            step.making.set(physical_name(&field.name), How::Computed, columns_of(&named.frame, [&field.name]));
            step.reads.push(field.name.clone());
            step.gives.push((physical_name(&field.name), Type::Date));
            step.blames.push(Blame::column(
                &field.name,
                "invalid_date",
                Some(OnError { on_error: self.on_error }.handling()),
            ));
            dates.push((self.replacements.replacer(context, &field.name)?, field));
        }
        let spelling = Spelling {
            date_formats: vec![DateFormat::new("YYYYMMDD").map_err(Diagnostic::internal)?],
            ..Spelling::default()
        };
        step.reads.extend(named.schema.names().map(str::to_owned));
        step.reads_working = unread;
        step.blames.push(Blame::row("table", Some(OnError { on_error: self.on_error }.handling())));
        let frame = step.apply(context, &named, move |batch| {
            let (values, mut faults) = RowFault::of_columns(dates.iter().map(|(replacer, field)| {
                let values = Values::of(batch, field)?;
                let read = spelling.convert(&values, Type::Date, Rules::LOSSLESS)?;
                replacer.as_ref().map_or(Ok(read.clone()), |replacer| replacer.mend(&values, read))
            }))?;
            if let Some(fetched) = &fetched {
                faults.extend(faults_in(batch)?.into_iter().map(|(row, at, Fault { code, message })| {
                    let message = format!("in \"{}\", {message}", fetched.names().nth(at).unwrap_or_default());
                    RowFault { row, blame: dates.len(), fault: Fault::new(code, message) }
                }));
            }
            Ok((values, faults))
        });
        Ok(Stream::new(frame, schema))
    }
}

impl Step for TableCdc {
    fn summary(&self) -> String {
        self.table.as_deref().map(str::to_owned).or(self.snapshot.as_deref().map(file_name)).unwrap_or_default()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::errors(self.on_error == Disposition::Redirect)]
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::new(self.connection.as_deref()?, Role::Capture)
    }

    fn reads_only_news(&self) -> bool {
        true
    }

    /// The snapshot knows its columns by their names.
    fn use_of_name(&self, _: &str) -> NameUse {
        NameUse::AsValue
    }

    fn can_do_without(&self, _: &str) -> bool {
        self.connection.is_some()
    }

    fn needs_all_of(&self, _: &str) -> bool {
        true
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn gap(&self) -> Option<Diagnostic> {
        let watches = self.connection.is_some();
        let is_for_triggers = self.table.is_some()
            || self.filter.is_some()
            || !self.columns.is_empty()
            || self.watch.is_some()
            || self.log != Log::Use;
        first_gap([
            (watches && self.table.is_none(), "table", "Choose the table to watch."),
            (
                watches && (self.snapshot.is_some() || !self.key.is_empty()),
                "snapshot",
                "A watched table has a log and its primary key, and needs no snapshot or key.",
            ),
            (
                !watches && (is_for_triggers || self.snapshot.is_none()),
                "connection",
                "Fill in the connection of a table to watch. Or wire an input, and give a snapshot file and a key.",
            ),
            (!watches && self.key.is_empty(), "key", "Choose the columns that identify a row."),
            (
                self.filter.is_none() && !self.parameters.is_empty(),
                "parameters",
                "There is no condition that takes values.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let changes = match self.connection.as_deref() {
            Some(_) if context.inputs.contains_key("input") => {
                return Err(Diagnostic::error("A watched table takes no input. Remove this wire.").at("input"));
            }
            Some(connection) => self.logged(context, connection)?,
            None => Some(self.compared(context)?),
        };
        let Some(changes) = changes else { return Ok(()) };
        let rows = self.present(context, changes)?;
        context.output(MAIN, rows);
        Ok(())
    }
}
