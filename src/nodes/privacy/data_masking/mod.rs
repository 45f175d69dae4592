//! Data Masking. Its kernel is given no user's columns to name, so that a failure shows no value.

mod method;
mod settings;
mod substitution;

use polars::prelude::{ChunkFullNull, IdxCa};

use crate::expression::ROW;
use crate::masking::amounts::plain_text;
use crate::masking::{Chance, Key};
use crate::nodes::prelude::*;
use crate::nodes::support::dictionaries::{DICTIONARIES, WITH_DICTIONARIES};
use crate::nodes::{CacheUse, ERRORS};
use crate::values::format::Cells;
use crate::values::{Collector, Computed, Scalar};
use method::Method;
use settings::{DataMasking, Mask, Technique};

inventory::submit!(Declaration {
    name: "data_masking",
    title: "Data Masking",
    group: Group::Privacy,
    icon: "MASK_HAPPY",
    aliases: &["Data Masking"],
    search_words: "anonymise anonymize pseudonymise obfuscate scramble fake test data personal gdpr pii",
    inputs: &[WITH_DICTIONARIES[0], Input { help: "Tables of your own substitutes.", ..WITH_DICTIONARIES[1] }],
    settings: Settings::of::<DataMasking>(),
    not_needed: &[
        (
            &["Optimize Dictionary Usage", "Order By"],
            "A dictionary is held in memory, and put in order by its own values."
        ),
        (&["Preprocessing Expression", "Postprocessing Expression"], "Put a Derived Column before or after this node."),
    ],
    examples: &[Example {
        about: "Each row takes a city of its own country, and the postcode follows it.",
        given: &[
            "country,city,postcode,notes\nNO,Bodø,8006,owes us\nPE,Cusco,08002,",
            "land,town,code\nNO,Oslo,0150\nPE,Lima,15001"
        ],
        settings: "columns = [\n    { column = \"city\", technique = \"substitution\", dictionary = \"town\", matching = [{ left = \"country\", right = \"land\" }] },\n    \
                   { column = \"postcode\", technique = \"dependent\", follows = \"city\", dictionary = \"code\" },\n    \
                   { column = \"notes\", technique = \"nullify\" },\n]",
        gives: &[(MAIN, "country,city,postcode,notes\nNO,Oslo,0150,\nPE,Lima,15001,")],
    }],
});

/// One column's mask, ready to run.
struct Masking {
    field: Field,
    method: Method,
    key: Key,
    is_repeatable: bool,
}

/// What a mask has made of a batch.
struct Done {
    computed: Computed,
    /// The dictionary rows that it has chosen.
    chosen: Option<IdxCa>,
}

impl Masking {
    /// What its results follow from, for lineage. It has the place `at` among `all`.
    fn bases(&self, at: usize, input: &Rows, all: &[Self]) -> Vec<Basis> {
        let above = match &self.method {
            Method::Nullify if self.field.kind != Type::Empty => return Vec::new(),
            Method::Dependent { follows, .. } => std::slice::from_ref(follows),
            Method::Email { names, .. } => names,
            _ => &[],
        };
        let mut bases = columns_of(input, self.method.reads().into_iter().chain([&self.field]).map(|own| &own.name));
        bases.extend(above.iter().map(|other| Basis::Output(all[*other].field.name.clone())));
        bases.push(Basis::Setting(format!("columns[{at}]")));
        bases
    }

    /// The text that decides a value's result. It is the same in every type that holds the value.
    fn seed(&self, cells: &Cells, row: usize) -> Option<String> {
        plain_text(cells, row).map(|text| match self.method {
            Method::Email { .. } => text.trim().to_lowercase(),
            Method::Ssn => text.replace([' ', '-'], ""),
            _ => text,
        })
    }

    /// `each` is given a row, its value, its seed and its chance. What is blank stays so.
    fn by_row<T>(
        &self,
        batch: &DataFrame,
        mut each: impl FnMut(usize, Scalar, &str, &mut Chance) -> T,
    ) -> PolarsResult<Vec<Option<T>>> {
        let (cells, numbers) = (Cells::new(&Values::of(batch, &self.field)?)?, batch.column(ROW)?.idx()?);
        let one = |(row, number): (usize, u32)| {
            let seed = self.seed(&cells, row).filter(|seed| !seed.trim().is_empty())?;
            let draws = match self.is_repeatable {
                true => self.key.draws(&[b"value", seed.as_bytes()]),
                false => self.key.draws(&[b"row", self.field.name.as_bytes(), &number.to_be_bytes(), seed.as_bytes()]),
            };
            Some(each(
                row,
                cells.scalar(row),
                &seed,
                &mut Chance { draws, is_one_to_one: self.is_repeatable && self.method.can_be_one_to_one() },
            ))
        };
        Ok(numbers.into_no_null_iter().enumerate().map(one).collect())
    }

    fn run(&self, batch: &DataFrame, above: &[Done]) -> PolarsResult<Done> {
        let (kind, own) = (self.method.result(self.field.kind), Values::of(batch, &self.field)?);
        let unfit = |why| Fault::new(code::CANNOT_MASK, format!("the value cannot be masked, because {why}"));
        let faults = |results: Vec<Option<&'static str>>| {
            results.into_iter().enumerate().filter_map(|(row, why)| Some((row, unfit(why?)))).collect()
        };
        match &self.method {
            Method::Nullify => Ok(Done { computed: Values::nulls(kind, batch.height()).into(), chosen: None }),
            Method::Dependent { follows, values } => {
                let rows = above[*follows]
                    .chosen
                    .clone()
                    .unwrap_or_else(|| IdxCa::full_null(PlSmallStr::EMPTY, batch.height()));
                let is_filled: Vec<bool> = own.blanks()?.into_iter().map(|is_blank| !is_blank).collect();
                let lost = rows.iter().zip(&is_filled).map(|(row, is_filled)| {
                    (row.is_none() && *is_filled).then_some("the column that it follows has no substitute")
                });
                Ok(Done {
                    computed: Computed {
                        values: values.gather(&rows)?.only_where(&is_filled)?,
                        faults: faults(lost.collect()),
                    },
                    chosen: None,
                })
            }
            Method::Substitute(substitutes) => {
                let groups = substitutes.groups(batch)?;
                let picks =
                    self.by_row(batch, |row, _, seed, chance| substitutes.pick(groups[row], seed, &mut chance.draws))?;
                let rows: IdxCa = picks.iter().map(|pick| (*pick)?.ok()).collect();
                let mut values = substitutes.values.gather(&rows)?;
                if values.kind.is_text() && own.kind.is_text() {
                    values = values.or_else(&picks.iter().map(Option::is_some).collect(), &own)?;
                }
                Ok(Done {
                    computed: Computed { values, faults: faults(picks.iter().map(|pick| (*pick)?.err()).collect()) },
                    chosen: Some(rows),
                })
            }
            method => {
                let (mut mask, cells) = (method.masker(self.field.kind, above)?, Cells::new(&own)?);
                let (results, mut values) = (
                    self.by_row(batch, |row, value, seed, chance| mask(row, &value, seed, chance))?,
                    Collector::new(kind, batch.height()),
                );
                for (row, result) in results.iter().enumerate() {
                    let blank = if kind.is_text() && own.kind.is_text() { cells.scalar(row) } else { Scalar::Null };
                    values.push(result.as_ref().map_or(&blank, |result| result.as_ref().unwrap_or(&Scalar::Null)));
                }
                let faults = faults(results.into_iter().map(|result| result?.err()).collect());
                Ok(Done { computed: Computed { values: values.finish()?, faults }, chosen: None })
            }
        }
    }
}

impl DataMasking {
    fn has_unique(&self) -> bool {
        self.columns.iter().any(|mask| mask.unique && mask.technique == Technique::Substitution)
    }

    fn maskings(&self, context: &mut Context, schema: &Schema) -> Result<Vec<Masking>, Diagnostic> {
        let (secret, mut all) = (self.secret.bytes(context), Vec::<Masking>::new());
        for (at, mask) in self.columns.iter().enumerate() {
            let (Mask { column, technique, repeatable, domain, .. }, property) = (mask, format!("columns[{at}]"));
            let field = context.column(schema, column, &format!("{property}.column"));
            if all.iter().any(|other| other.field.name == field.name) {
                context.refuse(&property, format!("\"{}\" is masked already.", field.name));
            }
            let is_bound = *technique == Technique::Key || mask.unique;
            match repeatable {
                Some(false) if is_bound => {
                    context.refuse(&format!("{property}.repeatable"), "This is always repeatable.")
                }
                Some(true) => self.secret.require(context, "Repeatable masking"),
                _ if *technique == Technique::Key => self.secret.require(context, "The technique key"),
                _ => {}
            }
            let is_repeatable = is_bound || repeatable.unwrap_or(*technique != Technique::Random);
            let method = Method::new(context, mask, (schema, &field), &all, &property)?;
            all.push(Masking { field, method, key: Key::new(&secret, domain), is_repeatable });
        }
        Ok(all)
    }
}

impl Step for DataMasking {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|mask| &*mask.column))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), OnError { on_error: self.on_error }.output()]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == DICTIONARIES
    }

    fn holds(&self, input: &str) -> bool {
        input == DICTIONARIES || self.has_unique()
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == DICTIONARIES
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        Some(CacheUse { path: self.pairs_file.as_ref()?, input: "input", refresh: true, is_dynamic: true })
    }

    fn secrets(&self) -> Vec<&str> {
        Vec::from_iter(self.secret.secret_env.as_deref())
    }

    fn hides_values(&self) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let mut maskings = self.maskings(context, &input.schema)?;
        match &self.pairs_file {
            Some(_) if !self.has_unique() => {
                context.refuse("pairs_file", "No column has a unique substitution to remember.")
            }
            Some(_) => self.secret.require(context, "A file of pairs"),
            None => {}
        }
        if self.has_unique() && !context.has_errors() {
            substitution::pair_off(context, &mut maskings, self.pairs_file.as_deref())?;
        }
        let (mut schema, mut step) = (input.schema.clone(), RowStep::default());
        for (at, Masking { field, method, .. }) in maskings.iter().enumerate() {
            schema.set(Field::new(&field.name, method.result(field.kind)));
            step.making.set(physical_name(&field.name), How::Computed, maskings[at].bases(at, &input.frame, &maskings));
            step.reads_working
                .extend(method.reads().into_iter().chain([field]).map(|field| physical_name(&field.name)));
            step.gives.push((physical_name(&field.name), method.result(field.kind)));
            step.blames.push(Blame::column(
                &field.name,
                &format!("columns[{at}]"),
                Some(OnError { on_error: self.on_error }.handling()),
            ));
        }
        let nulls: Vec<Calc> = maskings
            .iter()
            .map(|Masking { field, .. }| Calc::null(field.kind.polars()).alias(physical_name(&field.name)))
            .collect();
        let frame = step.apply(context, &input, move |batch| {
            let mut done = Vec::new();
            maskings.iter().try_for_each(|masking| masking.run(batch, &done).map(|own| done.push(own)))?;
            RowFault::of_columns(done.into_iter().map(|own| Ok(own.computed)))
        });
        let errors = context.lowered.outputs.iter_mut().filter(|(name, _)| name == ERRORS);
        errors.for_each(|(_, errors)| errors.frame = errors.frame.with(nulls.clone()));
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
