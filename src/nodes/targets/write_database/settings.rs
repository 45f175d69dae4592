use crate::nodes::prelude::*;

/// Writes rows to a table, in their order, and passes them on. Nothing is rounded or cut to fit: that is a row error,
/// and so is a row that the database rejects. A row whose error is ignored is not written.
#[derive(Deserialize, JsonSchema)]
pub struct WriteDatabase {
    /// The database to write to.
    #[schemars(extend("vendor" = ["Connection"]))]
    pub connection: ConnectionName,
    /// Such as `orders` or `sales.orders`. If it is missing, a mode that inserts makes it.
    #[schemars(extend("vendor" = ["OpenRowset", "Create Target"]))]
    pub table: Relation,
    /// What to do with each row.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Operation", "Truncate Target"]))]
    pub mode: Mode,
    /// The column that says what to do: `insert`, `update`, `upsert`, `delete` or `reject`; `I`, `U` or `D`; or 0 to 3,
    /// as `DD_INSERT` to `DD_REJECT`. One named `__$operation` has the numbers of CDC Splitter.
    #[schemars(title = "Operation column", extend("vendor" = ["Data Driven Condition"], "when" = ["mode", "by_column"], "placeholder" = "TS_OPERATION"))]
    pub operation: Option<ColumnName>,
    /// What a row that is marked as an update does.
    #[serde(default)]
    #[schemars(title = "An update", extend("vendor" = ["Update Mode"], "when" = ["mode", "by_column"]))]
    pub update_as: UpdateAs,
    /// The input's columns that find a row to update or delete. With none, those of the table's primary key.
    /// A new table gets them as its primary key.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Update Columns"]))]
    pub key: Vec<ColumnName>,
    /// The columns to write. With none, all, each to the table's column of its name. The table's others get their defaults.
    #[serde(default)]
    #[schemars(title = "Only these columns", extend("vendor" = ["Field Mapping"]))]
    pub columns: Vec<Mapping>,
    /// An update or a delete that finds no row is a row error. Otherwise such rows are counted in a warning.
    #[serde(default)]
    #[schemars(title = "Fail if no row matches", extend("when" = ["mode", "update", "delete", "by_column"]))]
    pub fail_unmatched: bool,
    /// Commits whenever this column changes, as that of a Transaction Control does. All that the run has done on
    /// the connection so far then stays, even if it fails later.
    #[schemars(title = "Commit for each", extend("vendor" = ["Commit per Transaction", "FastLoadMaxInsertCommitSize"], "advanced" = true, "placeholder" = "Only when the run succeeds"))]
    pub commit_by: Option<ColumnName>,
    #[serde(flatten)]
    pub handling: Handling,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Insert it.
    #[default]
    Append,
    /// Make the table, which must not exist yet, and insert.
    Create,
    /// Delete all the table's rows, and insert. The table keeps its columns, indexes and rights.
    Replace,
    /// Update the rows that have its key.
    Update,
    /// Update them, or insert if there is none.
    #[schemars(title = "Update or insert")]
    Upsert,
    /// Delete the rows that have its key.
    Delete,
    /// What its column `operation` says.
    #[schemars(title = "As a column says")]
    ByColumn,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UpdateAs {
    /// It updates. A row that is missing is not made.
    #[default]
    #[schemars(title = "Updates")]
    Update,
    /// It inserts.
    #[schemars(title = "Inserts")]
    Insert,
    /// It updates or inserts, and so does a row that is marked as an insert. Changes can then be applied twice.
    #[schemars(title = "Updates or inserts")]
    Upsert,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column", "to"]))]
pub struct Mapping {
    /// The column of the input.
    pub column: ColumnName,
    /// The column of the table.
    #[schemars(title = "Goes to")]
    pub to: TableColumn,
}
