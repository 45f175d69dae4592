mod settings;
mod writer;

use std::sync::Arc;

use crate::database::{Access, Link};
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::{Fresh, Slot, Target};
use crate::nodes::support::database::not_run;
use crate::nodes::{DatabaseUse, Outcome, Role};
use settings::{Mode, WriteDatabase};
use writer::{Action, Counts, Writer};

inventory::submit!(Declaration {
    name: "write_database",
    title: "Write Database",
    group: Group::Targets,
    icon: "HARD_DRIVES",
    aliases: &[
        "OLE DB Destination",
        "ODBC Destination",
        "ADO NET Destination",
        "SQL Server Destination",
        "Update Strategy"
    ],
    search_words: "sql table insert update upsert merge delete load bulk copy sqlite postgresql server oracle odbc",
    inputs: Input::ONE,
    settings: Settings::of::<WriteDatabase>(),
    not_needed: &[
        (
            &["AccessMode", "Bulk Load", "FastLoadOptions"],
            "Inserts always take the quickest way that still checks constraints and fires triggers."
        ),
        (
            &["FastLoadKeepNulls", "FastLoadKeepIdentity"],
            "A column that is written gets its value, NULL too. One that is left out gets its default."
        ),
        (&["CommandTimeout"], "The connection has a timeout."),
        (&["Forward Rejected Rows"], "A row that is marked as rejected is a row error."),
        (
            &["Pre SQL", "Post SQL", "Update Override"],
            "Execute SQL and SQL Command run any statement, in the same transaction."
        ),
    ],
    examples: &[Example {
        about: "The last change to a key wins.",
        given: &["item,count\nbolt,4\nnut,1\nbolt,7"],
        settings: "connection = \"shop\"\ntable = \"stock\"\nmode = \"upsert\"\nkey = [\"item\"]\n\n[nodes.stored]\nkind = \"read_database\"\n\
                   connection = \"shop\"\nquery = \"select * from stock order by item\"\nafter = [\"example\"]\n\n[connections.shop]\npath = \"shop.db\"",
        gives: &[("/stored", "item,count\nbolt,7\nnut,1")],
    }],
});

const CDC_COLUMNS: [&str; 2] = ["TS_OPERATION", "TS_TIMESTAMP"];

/// The input's columns that the settings name.
struct Chosen {
    /// Each with the name of the table's column.
    written: Vec<(Field, String)>,
    key: Schema,
    operation: Option<Field>,
    commit_by: Option<Field>,
}

impl WriteDatabase {
    fn choose(&self, context: &mut Context, input: &Schema) -> Chosen {
        let operation = (self.mode == Mode::ByColumn).then(|| {
            context.column(
                input,
                self.operation.as_ref().unwrap_or(&ColumnName(CDC_COLUMNS[0].to_owned())),
                "operation",
            )
        });
        let mapped =
            self.columns.iter().enumerate().map(|(at, own)| {
                (context.column(input, &own.column, &format!("columns[{at}].column")), own.to.0.clone())
            });
        let mut written: Vec<(Field, String)> = mapped.collect();
        if written.is_empty() {
            written.extend(input.fields().map(|field| (field.clone(), field.name.clone())));
        }
        let key = context.columns(input, &self.key, "key");
        written.extend(
            key.fields()
                .filter(|field| written.iter().all(|(own, _)| own.name != field.name))
                .map(|field| (field.clone(), field.name.clone()))
                .collect::<Vec<_>>(),
        );
        Chosen {
            written,
            key,
            operation,
            commit_by: self.commit_by.as_ref().map(|name| context.column(input, name, "commit_by")),
        }
    }

    fn explain(&self, context: &mut Context, input: &Rows, chosen: &Chosen) {
        context.decided_by(How::Match, columns_of(input, chosen.key.names()));
        context.decided_by(How::Filter, columns_of(input, chosen.operation.iter().map(|field| &field.name)));
        context.decided_by(How::Group, columns_of(input, chosen.commit_by.iter().map(|field| &field.name)));
        if !self.columns.is_empty() {
            context.explain_written(input, chosen.written.iter().map(|(field, name)| (&*field.name, &**name)));
        }
    }

    /// A column that only steers is written if the table has it, and a new table does not get it.
    fn only_steers(&self, chosen: &Chosen, name: &str) -> bool {
        let steering = chosen.operation.iter().chain(&chosen.commit_by).map(|field| field.name.as_str());
        let is_of_log = self.mode == Mode::ByColumn && (CDC_COLUMNS.contains(&name) || name.starts_with("__$"));
        self.columns.is_empty()
            && chosen.key.get(name).is_none()
            && (is_of_log || steering.into_iter().any(|own| own == name))
    }

    fn target(&self, context: &mut Context, link: &Arc<Link>, chosen: &Chosen) -> Result<Target, Diagnostic> {
        let kept = chosen
            .written
            .iter()
            .filter(|(field, _)| chosen.commit_by.as_ref() == Some(field) || !self.only_steers(chosen, &field.name));
        let fresh: Schema = kept.map(|(field, name)| Field::new(name, field.kind)).collect();
        let key: Vec<&str> = chosen
            .key
            .names()
            .filter_map(|name| Some(&*chosen.written.iter().find(|(own, _)| own.name == name)?.1))
            .collect();
        // In a preview an earlier node may not have made it yet.
        let inserts = !matches!(self.mode, Mode::Update | Mode::Delete)
            || !link.can_write() && context.around.neighbours.change_database_before(context.around.name);
        let target = Target::open(
            context,
            link,
            &self.table,
            inserts.then_some(Fresh { schema: fresh, key, index: Vec::new() }),
        )?;
        match self.mode == Mode::Create && !target.is_new {
            true => Err(Diagnostic::error(format!(
                "The table \"{}\" exists. Append to it, or replace its rows.",
                &*self.table
            ))
            .at("mode")),
            false => Ok(target),
        }
    }

    fn writer(&self, context: &mut Context, link: Arc<Link>, mut chosen: Chosen) -> Result<Writer, Diagnostic> {
        let target = self.target(context, &link, &chosen)?;
        let needs_key = !matches!(self.mode, Mode::Append | Mode::Create | Mode::Replace);
        let found = target.find(chosen.written.iter().map(|(_, name)| name.as_str()));
        if needs_key && chosen.key.fields().len() == 0 {
            let primary =
                if target.is_new { Vec::new() } else { link.with("key", |driver| driver.primary_key(&target.name))? };
            let field = |name: &String| {
                Some(chosen.written[found.iter().position(|own| own.is_some_and(|own| own.name == *name))?].0.clone())
            };
            let key = primary.iter().map(field).collect::<Option<Schema>>().filter(|_| !primary.is_empty());
            chosen.key = key.ok_or_else(|| {
                Diagnostic::error(
                    "Choose the columns that find a row. The table has no primary key among the input's columns.",
                )
                .at("key")
            })?;
        }
        let mut slots = Vec::<Slot>::new();
        for ((field, name), column) in chosen.written.iter().zip(found) {
            match column {
                _ if self.mode == Mode::Delete && chosen.key.get(&field.name).is_none() => {}
                Some(column) if slots.iter().any(|slot| slot.column == *column) => {
                    context.refuse("columns", format!("Two columns go to \"{name}\"."))
                }
                Some(column) => slots.push(Slot::new(context, field, column, target.dialect, "columns")),
                None if self.only_steers(&chosen, &field.name) => {}
                None => context.report(
                    target.lacks(name, " To leave it out or rename it, list the columns to write.").at("columns"),
                ),
            }
        }
        let is_key: Vec<bool> =
            slots.iter().map(|slot| needs_key && chosen.key.get(&slot.field.name).is_some()).collect();
        let mut counts = Counts::default();
        if link.can_write() && !target.is_new && !context.has_errors() {
            let (from, mut key) =
                (target.name.sql(target.dialect), slots.iter().zip(&is_key).filter(|(_, is_key)| **is_key));
            link.with("key", |driver| key.try_for_each(|(slot, _)| driver.check_spelling(&from, &[], &slot.column)))?;
            if self.mode == Mode::Replace {
                counts.deleted = link.with("mode", |driver| driver.empty_table(&target.name))? as usize;
            }
        }
        let action = match self.mode {
            Mode::Update => Action::Update,
            Mode::Upsert => Action::Upsert,
            Mode::Delete => Action::Delete,
            _ => Action::Insert,
        };
        let (Chosen { operation, commit_by, .. }, counts, open) = (chosen, counts.into(), Default::default());
        let Self { update_as, fail_unmatched, handling, .. } = *self;
        Ok(Writer {
            link,
            table: target.name,
            slots,
            is_key,
            action,
            operation,
            update_as,
            fail_unmatched,
            commit_by,
            handling,
            counts,
            open,
        })
    }
}

impl Step for WriteDatabase {
    fn summary(&self) -> String {
        if self.table.is_empty() {
            String::new()
        } else {
            format!("{} {}", choice_name(self.mode).replace("by_column", "change"), &*self.table)
        }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::errors(self.handling.redirects())]
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::new(&self.connection, Role::Writes)
    }

    /// The counters that feed it are then stored before its first commit.
    fn holds(&self, _: &str) -> bool {
        self.commit_by.is_some()
    }

    fn use_of_name(&self, _: &str) -> NameUse {
        if self.columns.is_empty() { NameUse::AsValue } else { NameUse::Plain }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let chosen = self.choose(context, &input.schema);
        self.explain(context, &input.frame, &chosen);
        let written = columns_of(&input.frame, chosen.written.iter().map(|(field, _)| &field.name));
        let writer = context.link(&self.connection).map(|link| self.writer(context, link, chosen)).transpose()?;
        let Some(writer) = writer.map(Arc::new) else {
            context.explain_errors(&input, How::Computed, written);
            context.output(MAIN, input);
            return Ok(());
        };
        let (own, access) = (writer.clone(), writer.link.access);
        let blames = writer.slots.iter().map(|slot| Blame::column(&slot.field.name, "table", Some(self.handling)));
        let step = RowStep {
            reads: input.schema.names().map(str::to_owned).collect(),
            blames: blames.chain([Blame::row("table", Some(self.handling))]).collect(),
            pace: Pace::InOrder,
            ..RowStep::default()
        };
        let frame = step.apply_or_fail(context, &input, move |batch| Ok((Vec::new(), own.write(batch)?)));
        context.output(MAIN, Stream::new(frame, input.schema));
        context.lowered.outcomes.push(match access {
            Access::Write => Outcome::BeforeCommit(Box::new(move || writer.finish().map(|()| writer.account()))),
            Access::Rehearse => Outcome::Last(Box::new(move || Ok(writer.account().split_off(1)))),
            Access::Read => Outcome::Last(Box::new(|| Ok(vec![not_run()]))),
        });
        Ok(())
    }
}
