use crate::nodes::prelude::*;

/// Applies the members as they are today to a slowly changing dimension, and makes its table if that is missing. Each row
/// goes on with its surrogate key and `change`: new, changing, historical, inferred or unchanged. A key that arrives
/// a second time is a row error.
#[derive(Deserialize, JsonSchema)]
pub struct WriteDimension {
    /// The database of the dimension.
    #[schemars(extend("vendor" = ["Connection"]))]
    pub connection: ConnectionName,
    /// The dimension's table. The input's columns go to those of the same names. One that is not listed here is
    /// written with each new row if the table has it, and is never compared.
    pub table: Relation,
    /// The columns that identify a member.
    #[schemars(title = "Business key")]
    pub key: Vec<ColumnName>,
    /// Attributes that are overwritten.
    #[serde(default)]
    #[schemars(title = "Changing attributes (type 1)", extend("when" = ["infer", false]))]
    pub changing: Vec<ColumnName>,
    /// Attributes whose change closes the current version and starts another. One that began at the same moment is
    /// overwritten.
    #[serde(default)]
    #[schemars(title = "Historical attributes (type 2)", extend("when" = ["infer", false]))]
    pub historical: Vec<ColumnName>,
    /// Attributes whose change is a row error.
    #[serde(default)]
    #[schemars(title = "Fixed attributes", extend("advanced" = true, "when" = ["infer", false]))]
    pub fixed: Vec<ColumnName>,
    /// The table's column that numbers the versions. A new one gets the highest number so far, plus 1.
    #[schemars(extend("placeholder" = "None"))]
    pub surrogate_key: Option<TableColumn>,
    /// The table's column for the start of a version.
    #[schemars(extend("placeholder" = "None"))]
    pub valid_from: Option<TableColumn>,
    /// The table's column for its end, which is the start of the next. It is NULL in the current version.
    #[schemars(extend("placeholder" = "None"))]
    pub valid_to: Option<TableColumn>,
    /// When the changes take effect, such as `@night` or a column. One before the start of the current version is a row error.
    #[schemars(title = "As of", extend("placeholder" = "The start of the run"))]
    pub as_of: Option<Expression>,
    /// Closes the current version of each member that the input lacks, but for inferred ones. An input without any
    /// rows is then an error.
    #[serde(default)]
    #[schemars(title = "Close members that have vanished", extend("when" = ["infer", false]))]
    pub close_missing: bool,
    /// The table's column that is true in the current version.
    #[schemars(extend("section" = "Flags and inferred members", "placeholder" = "None"))]
    pub current_flag: Option<TableColumn>,
    /// The table's column that is true for a member that is only a placeholder. When its row arrives, it is overwritten.
    #[schemars(extend("section" = "Flags and inferred members", "placeholder" = "None"))]
    pub inferred_flag: Option<TableColumn>,
    /// The input holds facts, not members. Each row gets the surrogate key of its member's current version, and
    /// a member that is missing is inserted as inferred. Keys may repeat, and only they are written.
    #[serde(default)]
    #[schemars(title = "Only find keys, and infer missing members", extend("section" = "Flags and inferred members"))]
    pub infer: bool,
    /// What `valid_to` holds in the current version, in place of NULL.
    #[schemars(extend("advanced" = true, "placeholder" = "NULL, or such as 9999-12-31"))]
    pub open_end: Option<Literal>,
    /// What `current_flag` holds in the current version.
    #[schemars(extend("advanced" = true, "placeholder" = "true, or such as Y"))]
    pub current_value: Option<Literal>,
    /// What it holds in the others.
    #[schemars(extend("advanced" = true, "placeholder" = "false, or such as N"))]
    pub expired_value: Option<Literal>,
    /// A changing attribute is overwritten in the closed versions too.
    #[serde(default)]
    #[schemars(title = "Update expired versions too", extend("advanced" = true, "when" = ["infer", false]))]
    pub update_history: bool,
    #[serde(flatten)]
    pub handling: Handling,
}
