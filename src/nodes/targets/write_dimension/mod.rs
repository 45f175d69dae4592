mod load;
mod settings;
mod statements;
mod stored;

use std::sync::{Arc, Mutex};

use crate::database::{Access, Link};
use crate::expression::Formula;
use crate::flow::{Done, locked};
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::{Fresh, Slot, Target};
use crate::nodes::support::database::not_run;
use crate::nodes::{DatabaseUse, Outcome, Role};
use load::{Load, Purpose};
use settings::WriteDimension;
use stored::{Dimension, Versions};

const SURROGATE: &str = "#surrogate";
const CHANGE: &str = "#change";

inventory::submit!(Declaration {
    name: "write_dimension",
    title: "Write Dimension",
    group: Group::Targets,
    icon: "CUBE",
    aliases: &["Slowly Changing Dimension Wizard"],
    search_words: "scd slowly changing type 1 2 history warehouse surrogate key inferred late arriving database",
    inputs: Input::ONE,
    settings: Settings::of::<WriteDimension>(),
    not_needed: &[],
    examples: &[Example {
        about: "A has moved, B has a new phone, and C is new.",
        given: &["id,phone,city\nA,p1,Rome\nB,p9,Lima\nC,p3,Kyiv"],
        settings: "connection = \"dw\"\ntable = \"customer\"\nkey = [\"id\"]\nchanging = [\"phone\"]\nhistorical = [\"city\"]\nsurrogate_key = \"number\"\n\
                   valid_from = \"since\"\nvalid_to = \"until\"\nas_of = \"(DT_DBDATE)'2025-03-02'\"\nafter = [\"fill\"]\n\n[nodes.fill]\nkind = \"execute_sql\"\nconnection = \"dw\"\n\
                   statement = \"\"\"\ncreate table customer (number integer primary key, id text, phone text, city text, since date, until date);\n\
                   insert into customer values (1, 'A', 'p1', 'Oslo', '2025-03-01', null), (2, 'B', 'p2', 'Lima', '2025-03-01', null)\"\"\"\n\n\
                   [nodes.stored]\nkind = \"read_database\"\nconnection = \"dw\"\ntable = \"customer\"\nafter = [\"example\"]\n\n[connections.dw]\npath = \"dw.db\"",
        gives: &[
            (MAIN, "id,phone,city,number,change\nA,p1,Rome,3,historical\nB,p9,Lima,2,changing\nC,p3,Kyiv,4,new"),
            (
                "/stored",
                "number,id,phone,city,since,until\n1,A,p1,Oslo,2025-03-01,2025-03-02\n2,B,p9,Lima,2025-03-01,\n3,A,p1,Rome,2025-03-02,\n4,C,p3,Kyiv,2025-03-02,"
            )
        ],
    }],
});

impl WriteDimension {
    /// The input's columns that the settings name.
    fn listed(&self, context: &mut Context, input: &Schema) -> Vec<(Field, Purpose, &'static str)> {
        let lists = [
            (&self.key, Purpose::Key, "key"),
            (&self.changing, Purpose::Changing, "changing"),
            (&self.historical, Purpose::Historical, "historical"),
            (&self.fixed, Purpose::Fixed, "fixed"),
        ];
        let mut listed = Vec::<(Field, Purpose, &str)>::new();
        for (names, purpose, property) in lists.into_iter().take(if self.infer { 1 } else { 4 }) {
            for field in context.columns(input, names, property).fields() {
                if listed.iter().any(|(known, ..)| known.name == field.name) {
                    context
                        .refuse(property, format!("\"{}\" is a key or another kind of attribute already.", field.name));
                }
                listed.push((field.clone(), purpose, property));
            }
        }
        listed
    }

    fn as_of(&self, context: &mut Context, input: &Schema) -> Formula {
        let formula =
            context.formula(input, self.as_of.as_ref().unwrap_or(&Expression("GETDATE()".to_owned())), "as_of", Ok);
        if !formula.kind().has_date() && !matches!(formula.kind(), Type::Empty | Type::Text { .. }) {
            context.report_types("as_of", format!("This must be a date, but it is {}.", formula.kind()));
        }
        if self.close_missing && !formula.columns().is_empty() {
            context.refuse("as_of", "A member that has vanished has no row to give this a value. Use a parameter.");
        }
        formula
    }

    /// The columns of the table. `rows` are its input, with the surrogate key. `dated` are the columns of `as_of`.
    fn explain(&self, context: &mut Context, rows: &Rows, input: &Schema, dated: &[String]) {
        let is_written = |name: &&str| !self.infer || self.key.iter().any(|key| **key == **name);
        let mut schema: Schema = input.names().filter(is_written).map(|name| Field::new(name, Type::Empty)).collect();
        let moment = [columns_of(rows, dated), vec![Basis::Setting("as_of".to_owned())]].concat();
        let change = working_of(rows, [CHANGE.into()]);
        let own = [
            (&self.surrogate_key, working_of(rows, [SURROGATE.into()])),
            (&self.valid_from, moment.clone()),
            (&self.valid_to, moment),
            (&self.current_flag, change.clone()),
            (&self.inferred_flag, change),
        ];
        let mut making = Making::of(&[rows]);
        for (name, bases) in own.into_iter().filter_map(|(name, bases)| Some((name.as_deref()?, bases))) {
            schema.set(Field::new(name, Type::Empty));
            making.set(physical_name(name), How::Computed, bases);
        }
        let written = Stream::empty(schema);
        context.explain(&written.frame, making);
        context.tell(|told| told.written = Some(written));
    }

    fn open(
        &self,
        context: &mut Context,
        link: &Arc<Link>,
        listed: &[(Field, Purpose, &str)],
        moment: Type,
    ) -> Done<Target> {
        let moment = if moment.has_date() { moment } else { Type::DATETIME };
        let flag = if self.current_value.is_some() { Type::TEXT } else { Type::Boolean };
        let own = |name: &Option<TableColumn>, kind| name.as_deref().map(|name| Field::new(name, kind));
        let after = [
            own(&self.valid_from, moment),
            own(&self.valid_to, moment),
            own(&self.current_flag, flag),
            own(&self.inferred_flag, Type::Boolean),
        ];
        let fields =
            own(&self.surrogate_key, Type::INTEGER).into_iter().chain(listed.iter().map(|(field, ..)| field.clone()));
        let fresh: Schema = fields.chain(after.into_iter().flatten()).collect();
        let may_make =
            !self.infer || !link.can_write() && context.around.neighbours.change_database_before(context.around.name);
        let (key, index) =
            (Vec::from_iter(self.surrogate_key.as_deref()), self.key.iter().map(|name| &**name).collect());
        Target::open(context, link, &self.table, may_make.then_some(Fresh { schema: fresh, key, index }))
    }

    fn load(
        &self,
        context: &mut Context,
        link: Arc<Link>,
        input: &Schema,
        listed: Vec<(Field, Purpose, &str)>,
        as_of: Formula,
    ) -> Done<Load> {
        let target = self.open(context, &link, &listed, as_of.kind())?;
        let versions = Versions::new(self, &target)?;
        let mut slots = Vec::new();
        for (field, purpose, property) in &listed {
            let column = target.column(&field.name, property)?;
            if column.holds == crate::database::Holds::Foreign {
                context.refuse(
                    property,
                    format!("Flumen cannot compare values of {}, which \"{}\" holds.", column.declared, column.name),
                );
            }
            slots.push((Slot::new(context, field, &column, target.dialect, property), *purpose));
        }
        for (field, column) in input.fields().zip(target.find(input.names())).filter(|_| !self.infer) {
            let is_free = |column: &&crate::database::Column| {
                slots.iter().all(|(slot, _)| slot.column != **column) && !versions.has(column)
            };
            let slot = column.filter(is_free).map(|column| Slot::new(context, field, column, target.dialect, "table"));
            slots.extend(slot.map(|slot| (slot, Purpose::Other)));
        }
        let dimension =
            link.with("table", |driver| Dimension::read(driver, &target, &slots, &versions, link.can_write()))?;
        let Self { infer, update_history, handling, .. } = *self;
        Ok(Load {
            link,
            target,
            slots,
            versions,
            dimension,
            as_of,
            is_dated_by_run: self.as_of.is_none(),
            infer,
            update_history,
            handling,
            counts: Default::default(),
        })
    }
}

impl Step for WriteDimension {
    fn summary(&self) -> String {
        if self.infer { format!("keys from {}", &*self.table) } else { self.table.0.clone() }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::errors(self.handling.redirects())]
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::new(&self.connection, Role::Writes)
    }

    fn needs_all_of(&self, _: &str) -> bool {
        self.close_missing
    }

    fn use_of_name(&self, _: &str) -> NameUse {
        NameUse::AsValue
    }

    fn gap(&self) -> Option<Diagnostic> {
        let has_versions = self.valid_to.is_some() || self.current_flag.is_some();
        first_gap([
            (
                (!self.historical.is_empty() || self.close_missing) && !has_versions,
                "valid_to",
                "To close a version, the table needs this column or a current flag.",
            ),
            (
                self.infer && self.inferred_flag.is_none(),
                "inferred_flag",
                "Choose the column that marks an inferred member.",
            ),
            (self.open_end.is_some() && self.valid_to.is_none(), "open_end", "There is no valid_to to hold it."),
            (
                self.current_value.is_some() != self.expired_value.is_some(),
                "expired_value",
                "Give both of the flag's values.",
            ),
            (
                self.current_value.is_some() && self.current_flag.is_none(),
                "current_value",
                "There is no current_flag to hold it.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (listed, as_of) = (self.listed(context, &input.schema), self.as_of(context, &input.schema));
        let dated = as_of.columns();
        let keys = columns_of(&input.frame, self.key.iter().map(|name| &**name));
        let compared = columns_of(&input.frame, listed.iter().map(|(field, ..)| &field.name));
        let making =
            Making::default().computing([SURROGATE, CHANGE].map(Into::into), compared).decided(How::Match, keys);
        let load = context
            .link(&self.connection)
            .map(|link| self.load(context, link, &input.schema, listed, as_of))
            .transpose()?;
        let blames = load
            .iter()
            .flat_map(|load| &load.slots)
            .map(|(slot, _)| Blame::column(&slot.field.name, "table", Some(self.handling)));
        let step = RowStep {
            reads: input.schema.names().map(str::to_owned).collect(),
            gives: vec![(SURROGATE.into(), Type::INTEGER), (CHANGE.into(), Type::TEXT)],
            blames: blames.chain([Blame::row("table", Some(self.handling))]).collect(),
            pace: Pace::InOrder,
            making,
            ..RowStep::default()
        };
        let (access, load) = (load.as_ref().map(|load| load.link.access), Arc::new(Mutex::new(load)));
        let (own, closes) = (load.clone(), self.close_missing && !self.infer);
        let frame = step.apply_or_fail(context, &input, move |batch| match &mut *locked(&own) {
            Some(load) => load.write(batch),
            None => Ok((
                vec![Values::nulls(Type::INTEGER, batch.height()), Values::nulls(Type::TEXT, batch.height())],
                Vec::new(),
            )),
        });
        self.explain(context, &frame, &input.schema, &dated);
        let own = load.clone();
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || {
            locked(&own).iter_mut().try_for_each(|load| load.finish(closes))?;
            Ok(Vec::from_iter((access == Some(Access::Read)).then(not_run)))
        })));
        context
            .lowered
            .outcomes
            .push(Outcome::BeforeCommit(Box::new(move || Ok(locked(&load).iter().map(Load::account).collect()))));
        let mut schema = input.schema;
        let surrogate = self.surrogate_key.as_deref().map(|name| (SURROGATE, name, Type::INTEGER));
        let added = surrogate.into_iter().chain((!self.infer).then_some((CHANGE, "change", Type::TEXT)));
        let frame = frame.with(
            added.map(|(working, name, kind)| plain_column(working).alias(physical_name(&schema.add(name, kind)))),
        );
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
