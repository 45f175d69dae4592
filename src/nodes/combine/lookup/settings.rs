use crate::nodes::prelude::*;
use crate::nodes::support::matching::KeyPair;
use crate::nodes::support::ordering::SortKey;

/// Adds columns to each row from the reference row that has the same key, or whose range it falls in.
#[derive(Deserialize, JsonSchema)]
pub struct Lookup {
    #[serde(flatten)]
    pub database: InDatabase,
    /// The columns that must be equal.
    #[serde(default)]
    #[schemars(title = "Match on", extend("vendor" = ["Lookup Condition", "Condition"]))]
    pub on: Vec<KeyPair>,
    /// Further comparisons that must all hold, such as `day >= valid_from` and `day < valid_to`.
    #[serde(default)]
    #[schemars(title = "Match by range", extend("vendor" = ["Operator"], "when" = ["dynamic", false]))]
    pub ranges: Vec<Range>,
    /// The reference's columns to add. If this is not set, all but its keys are added. A dynamic cache sets only these.
    #[schemars(title = "Add columns", extend("of" = "second", "vendor" = ["CopyFromReferenceColumn", "Return Fields"]))]
    pub columns: Option<Vec<Added>>,
    /// What happens to a row that has no match.
    #[serde(default)]
    #[schemars(title = "If nothing matches", extend("vendor" = ["NoMatchBehavior"], "when" = ["dynamic", false]))]
    pub no_match: NoMatch,
    /// What happens when several reference rows match.
    #[serde(default)]
    #[schemars(title = "If several match", extend("vendor" = ["Multiple Matches"], "when" = ["dynamic", false]))]
    pub multiple_matches: Several,
    /// The order of the reference that first and last go by. With none, its own.
    #[serde(default)]
    #[schemars(title = "In the order of", extend("of" = "second", "vendor" = ["ORDER BY"], "when" = ["multiple_matches", "first", "last", "all"]))]
    pub order_by: Vec<SortKey>,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("advanced" = true))]
    pub nulls_equal: bool,
    /// What happens to a row that fails. If it is ignored, the added columns are NULL.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"], "when" = ["unconnected", false]))]
    pub on_error: Disposition,
    /// Only the reference rows for which this is true are looked in.
    #[schemars(title = "Only reference rows where", extend("of" = "second", "vendor" = ["Source Filter"], "advanced" = true))]
    pub reference_filter: Option<Expression>,
    /// Goes before the name of each added column that is given no name of its own.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Field Name Conflict Resolution"], "advanced" = true, "when" = ["unconnected", false]))]
    pub prefix: String,
    /// With no reference wired, a Cache Transform's file to look in. With one, a file that keeps the reference between runs:
    /// the nodes before it run again only when their settings change, the file is gone, or `recache` is set.
    #[schemars(extend("vendor" = ["Persistent", "File Name Prefix", "ConnectionType"], "section" = "Cache file", "placeholder" = "None"))]
    pub cache_file: Option<FileToKeep>,
    /// Reads the reference again, and replaces the cache file.
    #[serde(default)]
    #[schemars(title = "Read the reference again", extend("vendor" = ["Re-cache"], "section" = "Cache file"))]
    pub recache: bool,
    /// The node has no input. Any expression can call it as `:LKP.node(a, b)`, with a value for each different name
    /// on the left of `on` and `ranges`, and gets its one added column.
    #[serde(default)]
    #[schemars(title = "Call it from expressions", extend("vendor" = ["Unconnected Lookup"], "section" = "Unconnected"))]
    pub unconnected: bool,
    #[serde(flatten)]
    pub changes: Dynamic,
}

#[derive(Deserialize, JsonSchema)]
pub struct InDatabase {
    /// The database to look in, in place of a wired reference.
    #[schemars(extend("vendor" = ["Connection"], "section" = "Or look in a database", "placeholder" = "None"))]
    pub connection: Option<ConnectionName>,
    /// Its table or view.
    #[schemars(extend("vendor" = ["Lookup Object", "Source Type"], "section" = "Or look in a database", "placeholder" = "None"))]
    pub table: Option<Relation>,
    /// One statement, in place of a table. Write `?` for each value.
    #[schemars(title = "Or a query", extend("vendor" = ["SqlCommand", "SQL Override"], "section" = "Or look in a database"))]
    pub query: Option<Sql>,
    /// The value of each `?`, as an expression such as `@region`.
    #[serde(default)]
    #[schemars(title = "Values for ?", extend("of" = "nothing", "section" = "Or look in a database"))]
    pub parameters: Vec<Expression>,
    /// How much of it to read. Keys compare by Flumen's rules in each case, so the results are the same.
    #[serde(default)]
    #[schemars(extend("vendor" = ["CacheType", "Caching Enabled"], "section" = "Or look in a database"))]
    pub caching: Caching,
    /// The most megabytes to remember. Past that, the oldest answers go.
    #[serde(default = "cache_size")]
    #[schemars(title = "Cache size in MB", extend("vendor" = ["MaxMemoryUsage", "MaxMemoryUsage64"], "section" = "Or look in a database", "when" = ["caching", "partial"]))]
    pub cache_size: u32,
    /// Types for some of its columns, in place of the database's.
    #[serde(default)]
    #[schemars(title = "Pinned types", extend("of" = "second", "section" = "Or look in a database", "advanced" = true))]
    pub types: IndexMap<String, TypeName>,
}

fn cache_size() -> u32 {
    25
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Caching {
    /// Read all of it once.
    #[default]
    Full,
    /// Ask for the keys that arrive, and remember the answers, misses too.
    Partial,
    /// Ask for the keys of each batch of rows, and remember nothing.
    None,
}

#[derive(Deserialize, JsonSchema)]
pub struct Dynamic {
    /// The reference changes as rows pass: a new key is inserted, and later rows find it. The output `cache` has the
    /// reference as it ends up.
    #[serde(default)]
    #[schemars(title = "Insert and update as rows pass", extend("vendor" = ["Dynamic Lookup Cache"], "section" = "Dynamic cache"))]
    pub dynamic: bool,
    /// A row whose key is there already updates it.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Insert Else Update"], "section" = "Dynamic cache", "when" = ["dynamic", true]))]
    pub insert_else_update: bool,
    /// Which rows are updates. Such a row changes the row of its key, and inserts none.
    #[schemars(title = "Rows that are updates", extend("vendor" = ["Row Type"], "section" = "Dynamic cache", "when" = ["dynamic", true], "placeholder" = "None"))]
    pub is_update: Option<Expression>,
    /// An update whose key is missing is inserted.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Update Else Insert"], "section" = "Dynamic cache", "when" = ["dynamic", true]))]
    pub update_else_insert: bool,
    /// What must be true for an update to be made. `cached.price` reads the reference's column `price`.
    #[schemars(title = "Update only if", extend("vendor" = ["Update Condition"], "section" = "Dynamic cache", "when" = ["dynamic", true], "placeholder" = "Always, or such as price > cached.price"))]
    pub update_condition: Option<Expression>,
    /// The added columns show the values from before the change, and NULL for an insert.
    #[serde(default)]
    #[schemars(title = "Show the old values", extend("vendor" = ["Output Old Value On Update"], "section" = "Dynamic cache", "when" = ["dynamic", true]))]
    pub old_values: bool,
    /// The column that says what the row did: 0 nothing, 1 an insert, 2 an update.
    #[serde(default = "new_lookup_row")]
    #[schemars(title = "Name of the outcome", extend("vendor" = ["NewLookupRow"], "section" = "Dynamic cache", "when" = ["dynamic", true]))]
    pub outcome_name: String,
}

default_texts!(new_lookup_row: String = "NewLookupRow");

#[derive(Deserialize, JsonSchema)]
pub struct Range {
    /// The column of the input.
    #[schemars(title = "Column")]
    pub left: ColumnName,
    /// How it must compare. Text goes by the dictionary.
    pub is: Test,
    /// The column of the reference.
    #[schemars(title = "Reference", extend("of" = "second"))]
    pub right: ColumnName,
    /// NULL in the reference means that there is no limit. Otherwise such a row matches nothing.
    #[serde(default)]
    #[schemars(title = "NULL means no limit", extend("own_line" = true))]
    pub open_ended: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum Test {
    /// At least.
    #[serde(rename = ">=")]
    AtLeast,
    /// More than.
    #[serde(rename = ">")]
    Greater,
    /// At most.
    #[serde(rename = "<=")]
    AtMost,
    /// Less than.
    #[serde(rename = "<")]
    Less,
    /// Other than.
    #[serde(rename = "!=")]
    Unequal,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct Added {
    /// The column of the reference.
    pub column: ColumnName,
    /// Its name in the result. A name that is taken gets `_2`.
    #[schemars(title = "As", extend("when" = ["/unconnected", false]))]
    pub name: Option<String>,
    /// It takes the place of the input's column of that name.
    #[serde(default)]
    #[schemars(title = "Replace the input's column", extend("advanced" = true, "when" = ["/unconnected", false]))]
    pub replace: bool,
    /// Its value in a row that has no match.
    #[schemars(extend("vendor" = ["Default Value"], "advanced" = true, "placeholder" = "NULL", "when" = ["/dynamic", false]))]
    pub default: Option<Literal>,
    /// The input's column that inserts and updates it. If this is not set, the one of the same name.
    #[schemars(title = "Set from", extend("of" = "first", "vendor" = ["Associated Field"], "own_line" = true, "when" = ["/dynamic", true], "placeholder" = "The same name"))]
    pub from: Option<ColumnName>,
    /// An insert gives it the largest number so far, plus 1.
    #[serde(default)]
    #[schemars(title = "Generate a key", extend("vendor" = ["Sequence-ID"], "own_line" = true, "when" = ["/dynamic", true]))]
    pub generated: bool,
    /// A change in this column alone is no update.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Ignore in Comparison"], "advanced" = true, "when" = ["/dynamic", true]))]
    pub ignore_in_comparison: bool,
    /// NULL in the input leaves the value as it is.
    #[serde(default)]
    #[schemars(title = "Ignore NULL in updates", extend("vendor" = ["Ignore Null Inputs"], "advanced" = true, "when" = ["/dynamic", true]))]
    pub ignore_null: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoMatch {
    /// The row stays, with NULL or the default in the added columns.
    #[default]
    #[schemars(title = "Keep the row")]
    Keep,
    /// The row leaves by `no_match`.
    #[schemars(title = "Send to no_match")]
    Redirect,
    /// It is a row error.
    #[schemars(title = "The row fails")]
    Error,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Several {
    /// It is a row error, unless the matches agree in all added columns.
    #[default]
    #[schemars(title = "Fail if they differ")]
    Error,
    /// It is a row error, even if they agree. Informatica calls it Report Error.
    #[schemars(title = "Always fail")]
    Refuse,
    /// The first one counts. This serves for Informatica's Any Row too.
    #[schemars(title = "Take the first")]
    First,
    /// The last one counts.
    #[schemars(title = "Take the last")]
    Last,
    /// The row is repeated for each.
    #[schemars(title = "One row for each")]
    All,
}
