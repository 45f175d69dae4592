//! The Lookup. Plain keys are a join; ranges, calls and a dynamic cache need the reference in hand.

mod called;
mod database;
mod dynamic;
mod index;
mod reference;
mod results;
mod settings;

use crate::flow::{self, Pairing};
use crate::nodes::prelude::*;
use crate::nodes::support::matching::{self, Key, Keys};
use crate::nodes::support::pairing::route_misses;
use crate::nodes::{CacheUse, DatabaseUse, Role};
use crate::values::keys::Comparison;
use database::Asker;
use index::{Index, Question};
use results::{MATCHES, Results};
use settings::{Caching, Lookup, NoMatch, Several};

const NO_MATCH: &str = "no_match";
const CACHE: &str = "cache";
const REFERENCE: &str = "reference";
const INPUT_ROW: &str = "#input_row";

inventory::submit!(Declaration {
    name: "lookup",
    title: "Lookup",
    group: Group::Combine,
    icon: "LIST_MAGNIFYING_GLASS",
    aliases: &["Lookup", "Dynamic Lookup", "Unconnected Lookup"],
    search_words: "vlookup xlookup enrich reference find match range band between persistent cache lkp database sql",
    inputs: &[
        Input::new("input", "The rows to add columns to. An unconnected lookup has none."),
        Input::new(REFERENCE, "The table to look in. A cache file or a database can take its place.")
    ],
    settings: Settings::of::<Lookup>(),
    not_needed: &[
        (
            &["Null Ordering"],
            "NULL is neither high nor low in a range: it matches nothing, unless the range is open_ended."
        ),
        (
            &[
                "ReferenceMetaDataXML",
                "DefaultCodePage",
                "Use a local file for metadata",
                "Datetime Format",
                "Decimal Separator",
                "Thousand Separator"
            ],
            "A database brings its own columns, and a file is read by the nodes before the wire."
        ),
        (&["SqlCommandParam", "ParameterMap"], "The query for some keys follows from the keys."),
        (&["Pre-build Lookup Cache"], "A full cache is always read before the first row."),
        (&["Synchronize"], "A lookup writes to no source. Wire its output cache, or its inserts, to a target."),
    ],
    examples: &[
        Example {
            about: "Orders of unknown customers are set apart.",
            given: &["order,customer\n1,007\n2,099", "customer,region\n007,South"],
            settings: "on = [\"customer\"]\ncolumns = [\"region\"]\nno_match = \"redirect\"",
            gives: &[(MAIN, "order,customer,region\n1,007,South"), (NO_MATCH, "order,customer\n2,099")],
        },
        Example {
            about: "Each amount gets the last band that it reaches.",
            given: &["amount\n150\n20\n-1", "from,band\n0,low\n100,high"],
            settings: "ranges = [{ left = \"amount\", is = \">=\", right = \"from\" }]\nmultiple_matches = \"last\"\ncolumns = [\"band\"]",
            gives: &[(MAIN, "amount,band\n150,high\n20,low\n-1,")],
        },
        Example {
            about: "A dynamic cache gives a new customer a key, and finds it again in the next row.",
            given: &["customer,city\nA,Oslo\nB,Lima\nB,Kyiv", "key,customer,city\n7,A,Oslo"],
            settings: "on = [\"customer\"]\ndynamic = true\ninsert_else_update = true\n\
                       columns = [{ column = \"key\", generated = true }, { column = \"city\", replace = true }]",
            gives: &[
                (MAIN, "customer,city,key,NewLookupRow\nA,Oslo,7,0\nB,Lima,8,1\nB,Kyiv,8,2"),
                (CACHE, "key,customer,city\n7,A,Oslo\n8,B,Kyiv")
            ],
        },
        Example {
            about: "An expression calls an unconnected lookup, and only where it needs to.",
            given: &["", "currency,rate\nUSD,0.9"],
            settings: "unconnected = true\non = [\"currency\"]\nno_match = \"error\"\n\n[nodes.paid]\nkind = \"table\"\n\
                       data = '''\namount,in\n10,USD\n5,EUR\n'''\n\n[nodes.euros]\nkind = \"derived_column\"\ninput = \"paid\"\n\
                       columns = [{ name = \"euros\", expression = \"[in] = 'EUR' ? amount : amount * :LKP.example([in])\" }]",
            gives: &[("/euros", "amount,in,euros\n10,USD,9.0\n5,EUR,5.0")],
        },
    ],
});

inventory::submit!(Preset { title: "Dynamic Lookup", kind: "lookup", settings: "{ dynamic = true }" });
inventory::submit!(Preset { title: "Unconnected Lookup", kind: "lookup", settings: "{ unconnected = true }" });

impl Lookup {
    fn question(&self, context: &mut Context, schemas: [&Schema; 2]) -> Question {
        let keys = Key::all(context, &self.on, schemas, "on");
        let range = |(at, range): (usize, &settings::Range)| {
            (
                Key::new(context, [&range.left, &range.right], schemas, &format!("ranges[{at}]")),
                range.is,
                range.open_ended,
            )
        };
        let ranges = self.ranges.iter().enumerate().map(range).collect();
        Question { keys, ranges, nulls_equal: self.nulls_equal, several: self.multiple_matches }
    }

    /// The input, with the working columns of `results` from a join.
    fn joined(&self, input: &Stream, reference: Stream, keys: &Keys, results: &Results) -> Rows {
        let values = results.columns.iter().map(|added| column(&added.field.name).alias(added.working.clone()));
        let several = match self.multiple_matches {
            Several::All => flow::Several::All,
            Several::First | Several::Refuse => flow::Several::First,
            Several::Last => flow::Several::Last,
            Several::Error => flow::Several::FirstOfDifferent,
        };
        let pairing = Pairing { keeps_left: true, several, matches: Some(MATCHES.into()), ..keys.pairing() };
        input.frame.joined(&reference.frame.select(values.chain(keys.right.clone())), pairing)
    }

    fn lower_in_flow(&self, context: &mut Context, reference: Stream, asker: Option<Asker>) -> Result<(), Diagnostic> {
        let mut input = context.input("input");
        let question = self.question(context, [&input.schema, &reference.schema]);
        let results = Results::new(self, context, &reference.schema)?;
        let (mut schema, mut step) = (input.schema.clone(), results.step(self));
        step.gives = results.columns.iter().map(|added| (added.place_in(&mut schema), added.kind())).collect();
        step.reads = question.arguments().names().map(str::to_owned).collect();
        step.numbered_by = (self.multiple_matches == Several::All).then_some(INPUT_ROW);
        step.numbered_by.into_iter().for_each(|name| input.frame = input.frame.numbered(name));
        let frame = if let Some(asker) = asker.filter(|_| !context.has_errors()) {
            asker.look_up(&input.frame, question, results.clone())
        } else if self.ranges.is_empty() || context.has_errors() {
            self.joined(&input, reference, &Keys::new(question.keys, self.nulls_equal), &results)
        } else {
            let sides = [&input.frame, &reference.frame];
            let mut making = Making::of(&sides).decided(How::Match, Key::bases(question.pairs(), sides));
            for added in &results.columns {
                making.set(added.working.clone(), How::Copied, columns_of(&reference.frame, [&added.field.name]));
            }
            let index = Index::new(question, context.collect(reference)?, results.clone())?;
            let mut layout = input.frame.layout().as_ref().clone();
            layout.extend(results.working_fields());
            let frame = input.frame.reshaped(layout, move |batch| index.look_up(batch));
            context.explain(&frame, making);
            frame
        };
        for (added, (name, _)) in results.columns.iter().zip(&step.gives) {
            step.making.set(name.clone(), added.how(), working_of(&frame, [added.working.clone()]));
        }
        let frame =
            step.apply(context, &Stream { frame, schema: input.schema.clone() }, move |batch| results.finish(batch));
        let redirect = (NO_MATCH, self.no_match == NoMatch::Redirect);
        let frame =
            route_misses(context, frame, plain_column(MATCHES).is_null(), redirect, input.schema.clone(), "no_match");
        context.unused_output(CACHE, input.schema.clone());
        context.output(MAIN, results::named(frame, schema));
        Ok(())
    }
}

impl Step for Lookup {
    fn summary(&self) -> String {
        let added = listed(self.columns.iter().flatten().map(|added| &*added.column));
        let by = match self.ranges.first().filter(|_| self.on.is_empty()) {
            Some(range) => format!("by {}", &*range.left),
            None => matching::summary(&self.on),
        };
        format!("{}{added} {by}", if self.unconnected { ":LKP " } else { "" }).trim().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        let outputs = vec![
            Output::new(MAIN),
            Output::only_if(
                NO_MATCH,
                self.no_match == NoMatch::Redirect && !self.changes.dynamic,
                "no_match = \"redirect\"",
            ),
            Output::only_if(CACHE, self.changes.dynamic, "dynamic = true"),
            Output::errors(self.on_error == Disposition::Redirect),
        ];
        if self.unconnected { Vec::new() } else { outputs }
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == REFERENCE
    }

    fn holds(&self, input: &str) -> bool {
        input == REFERENCE && (self.unconnected || self.changes.dynamic || !self.ranges.is_empty())
    }

    fn can_do_without(&self, input: &str) -> bool {
        if input == REFERENCE {
            self.cache_file.is_some() || self.database.connection.is_some()
        } else {
            self.unconnected
        }
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        DatabaseUse::new(self.database.connection.as_deref()?, Role::Reads)
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        self.cache_file.as_deref().map(|path| CacheUse {
            path,
            input: REFERENCE,
            refresh: self.recache,
            is_dynamic: self.changes.dynamic,
        })
    }

    fn gap(&self) -> Option<Diagnostic> {
        let (dynamic, is_cached) = (self.changes.dynamic, self.cache_file.is_some());
        let (database, asks) = (&self.database, self.database.caching != Caching::Full);
        let (is_connected, sources) = (
            database.connection.is_some(),
            usize::from(database.table.is_some()) + usize::from(database.query.is_some()),
        );
        let is_plain =
            !self.on.is_empty() && self.on.iter().all(|pair| Comparison::from(pair.flags) == Comparison::default());
        let needs_all =
            dynamic || self.unconnected || self.reference_filter.is_some() || !self.order_by.is_empty() || !is_plain;
        let gaps = [
            (is_connected && sources != 1, "table", "Choose a table, or else write a query."),
            (
                !is_connected && (sources > 0 || asks || !database.types.is_empty() || !database.parameters.is_empty()),
                "connection",
                "Choose the database to look in.",
            ),
            (
                is_connected && is_cached,
                "cache_file",
                "To keep a table in a cache file, wire a Read Database to the reference.",
            ),
            (
                asks && needs_all,
                "caching",
                "Only a full cache can be dynamic, unconnected, filtered or ordered, or do without a key that matches exactly.",
            ),
            (
                self.on.is_empty() && (self.ranges.is_empty() || dynamic),
                "on",
                "Fill in \"Match on\": the columns that must be equal.",
            ),
            (self.recache && !is_cached, "recache", "There is no cache file to replace."),
            (self.unconnected && dynamic, "unconnected", "A dynamic cache needs rows to pass through it."),
            (
                self.unconnected && self.multiple_matches == Several::All,
                "multiple_matches",
                "A call gives one value, so it cannot take all matches.",
            ),
            (
                self.unconnected && self.no_match == NoMatch::Redirect,
                "no_match",
                "A call has no rows to send anywhere.",
            ),
            (
                dynamic && is_cached && self.reference_filter.is_some(),
                "reference_filter",
                "The cache file would lose the other rows. Use a Filter before the lookup.",
            ),
        ];
        first_gap(gaps)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let whole = match self.database.connection.as_deref() {
            None => self.whole_reference(context)?,
            Some(_) if context.inputs.contains_key(REFERENCE) => {
                return Err(
                    Diagnostic::error("It looks in a database. Remove this wire, or the connection.").at(REFERENCE)
                );
            }
            Some(connection) => match self.query(context, connection)? {
                None => match self.declared_reference().filter(|_| context.is_check()) {
                    Some(schema) => context.outside_reference(schema),
                    None if context.explains() => self.supposed_reference(context),
                    None => return Ok(()),
                },
                Some(query) if self.database.caching == Caching::Full => self.read_whole(context, query)?,
                Some(query) => {
                    let (schema, asker) = self.asker(context, query)?;
                    return self.lower_in_flow(context, Stream::empty(schema), Some(asker));
                }
            },
        };
        let reference = self.narrow(context, whole.clone());
        match (self.unconnected, self.changes.dynamic) {
            (true, _) => self.lower_for_calls(context, reference),
            (_, true) => self.lower_dynamic(context, whole, reference),
            _ => self.lower_in_flow(context, reference, None),
        }
    }
}
