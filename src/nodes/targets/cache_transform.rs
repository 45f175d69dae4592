use crate::nodes::prelude::*;
use crate::nodes::support::caching::store;
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::pairing::remark_on_keys;
use crate::nodes::support::repeats::{IS_FIRST, with_firsts};
use crate::nodes::support::totalling::Groups;

/// Stores the rows in a file, with their exact types, for any number of Lookups in this or other packages to read.
/// All rows pass on. The file is replaced only when the whole run has succeeded.
#[derive(Deserialize, JsonSchema)]
struct CacheTransform {
    /// The file to write, such as `customers.cache`. A Lookup names it as its `cache_file`.
    #[schemars(title = "File", extend("vendor" = ["Connectionmanager"]))]
    path: FileToWrite,
    /// Only the first row for each value of these columns is stored, and a warning names the others.
    /// With none, all rows are.
    #[serde(default)]
    #[schemars(title = "One row for each", extend("vendor" = ["IndexPosition"]))]
    key: Vec<GroupKey>,
    /// The columns to store. With none, all are.
    #[serde(default)]
    #[schemars(title = "Store", extend("vendor" = ["InputColumns"]))]
    columns: Vec<Stored>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Stored {
    /// The column of the input.
    column: ColumnName,
    /// Its name in the cache.
    #[schemars(title = "As", extend("vendor" = ["CacheColumnName"]))]
    name: Option<String>,
}

inventory::submit!(Declaration {
    name: "cache_transform",
    title: "Cache Transform",
    group: Group::Targets,
    icon: "ARCHIVE",
    aliases: &["Cache Transform"],
    search_words: "store reference caw reuse connection manager",
    inputs: Input::ONE,
    settings: Settings::of::<CacheTransform>(),
    not_needed: &[(&["AvailableInputColumns"], "The wire says which columns there are.")],
    examples: &[Example {
        about: "A lookup in the same package waits for the cache by itself.",
        given: &["code,name\n007,Ana\n008,Bo"],
        settings: "path = \"names.cache\"\nkey = [\"code\"]\n\n[nodes.orders]\nkind = \"table\"\ndata = '''\ncode\n008\n'''\n\n\
                   [nodes.named]\nkind = \"lookup\"\ninput = \"orders\"\ncache_file = \"names.cache\"\non = [\"code\"]",
        gives: &[("/named", "code,name\n008,Bo")],
    }],
});

impl Step for CacheTransform {
    fn summary(&self) -> String {
        file_name(&self.path)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let keys = Groups::new(context, &self.key, &input.schema, "key");
        let (mut schema, mut columns) = (Schema::default(), Vec::new());
        // A cache without its key could not be looked in.
        let unlisted = keys.schema.fields().filter(|key| self.columns.iter().all(|stored| *stored.column != key.name));
        let mut fields: Vec<_> = if self.columns.is_empty() {
            input.schema.fields().cloned().collect::<Vec<_>>()
        } else {
            unlisted.cloned().collect()
        }
        .into_iter()
        .map(|field| (field, None))
        .collect();
        for (at, stored) in self.columns.iter().enumerate() {
            fields.push((
                context.column(&input.schema, &stored.column, &format!("columns[{at}].column")),
                stored.name.as_ref(),
            ));
        }
        for (field, name) in fields {
            columns
                .push(column(&field.name).alias(physical_name(&schema.add_like(name.unwrap_or(&field.name), &field))));
        }
        if !self.columns.is_empty() {
            context.tell(|told| {
                told.written = Some(Stream { frame: input.frame.select(columns.clone()), schema: schema.clone() })
            });
        }
        context.decided_by(How::Match, columns_of(&input.frame, keys.schema.names()));
        if !context.around.writes {
            context.output(MAIN, input);
            return Ok(());
        }
        let mut rows = input.frame.clone();
        if !keys.keys.is_empty() {
            rows = with_firsts(&rows, keys.keys, IS_FIRST, false);
            let left_out = |rows, keys| {
                Diagnostic::warning(format!(
                    "The cache leaves out {} whose key came before: {keys}.",
                    counted(rows, "row")
                ))
                .at("key")
            };
            rows = remark_on_keys(context, rows, plain_column(IS_FIRST).is_false(), keys.schema.clone(), left_out)
                .filter(plain_column(IS_FIRST));
        }
        store(context, Stream { frame: rows.select(columns), schema }, &self.path, None, "path");
        context.output(MAIN, input);
        Ok(())
    }
}
