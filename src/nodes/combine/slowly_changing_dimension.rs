use polars::prelude::{BooleanChunked, ChunkFull};

use crate::flow::{Pairing, Several};
use crate::nodes::prelude::*;
use crate::nodes::support::conditions::narrowed;
use crate::nodes::support::matching::{self, Key, KeyPair, Keys};
use crate::nodes::support::pairing::{of_right, remark_on_keys, right_name, right_rows};
use crate::nodes::support::repeats::{IS_FIRST, with_firsts};

/// Compares each row with the current version of its member in a dimension, and routes it by what changed.
/// A fixed attribute counts first, then a historical one. NULL equals NULL. It writes nothing: Write Dimension does it all in one step.
#[derive(Deserialize, JsonSchema)]
struct SlowlyChangingDimension {
    /// The columns that identify a member. A row with NULL there fails.
    #[schemars(title = "Business key", extend("vendor" = ["ColumnType"]))]
    key: Vec<KeyPair>,
    /// What is true of a member's current row in the dimension, such as `valid_to IS NULL`.
    #[schemars(title = "Current rows", extend("of" = "second", "vendor" = ["CurrentRowWhere"], "placeholder" = "All, or such as valid_to IS NULL"))]
    current_row: Option<Expression>,
    /// Attributes that are overwritten. A change leaves by `changing`.
    #[serde(default)]
    #[schemars(title = "Changing attributes (type 1)", extend("vendor" = ["Changing Attribute"]))]
    changing: Vec<KeyPair>,
    /// Attributes whose history is kept. A change leaves by `historical`.
    #[serde(default)]
    #[schemars(title = "Historical attributes (type 2)", extend("vendor" = ["Historical Attribute"]))]
    historical: Vec<KeyPair>,
    /// Attributes that should never change. A change leaves by `fixed`.
    #[serde(default)]
    #[schemars(title = "Fixed attributes", extend("vendor" = ["Fixed Attribute"]))]
    fixed: Vec<KeyPair>,
    /// Columns of the current row to add to every output, such as its surrogate key.
    #[serde(default)]
    #[schemars(title = "Add from the dimension", extend("of" = "second"))]
    add: Vec<ColumnName>,
    /// How to know a member that is only a placeholder so far. Its row leaves by `inferred`.
    #[schemars(title = "Inferred members", extend("vendor" = ["EnableInferredMember"], "placeholder" = "There are none"))]
    inferred: Option<Inferred>,
    /// The dimension's column that is true for an inferred member.
    #[schemars(title = "Flag column", extend("of" = "second", "vendor" = ["InferredMemberIndicator"], "when" = ["inferred", "flag"]))]
    inferred_flag: Option<ColumnName>,
    /// A row with both kinds of change leaves by `changing` too, so that expired versions can be updated.
    #[serde(default)]
    #[schemars(title = "Update expired versions too", extend("vendor" = ["UpdateChangingAttributeHistory"], "advanced" = true))]
    update_history: bool,
    /// A changed fixed attribute is a row error.
    #[serde(default)]
    #[schemars(title = "Fail if a fixed attribute changed", extend("vendor" = ["FailOnFixedAttributeChange"], "advanced" = true))]
    fail_on_fixed: bool,
    /// A key that the dimension lacks is a row error.
    #[serde(default)]
    #[schemars(title = "Fail on a new member", extend("vendor" = ["FailOnLookupFailure"], "advanced" = true))]
    fail_on_new: bool,
    /// Every row leaves by `new`, as in a first load.
    #[serde(default)]
    #[schemars(title = "Treat every row as new", extend("vendor" = ["IncomingRowChangeType"], "advanced" = true))]
    all_new: bool,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Inferred {
    /// All its attributes are NULL in the dimension.
    #[schemars(title = "All attributes are NULL")]
    AllNull,
    /// The column `inferred_flag` is true.
    #[schemars(title = "A flag is true")]
    Flag,
}

const ROUTES: [&str; 6] = ["new", "changing", "historical", "fixed", "inferred", "unchanged"];
const VERSIONS: &str = "#versions";

inventory::submit!(Declaration {
    name: "slowly_changing_dimension",
    title: "Slowly Changing Dimension",
    group: Group::Combine,
    icon: "CLOCK_CLOCKWISE",
    aliases: &["Slowly Changing Dimension"],
    search_words: "scd type 1 2 history warehouse versions changes",
    inputs: &[
        Input::new("input", "The members as they are today."),
        Input::new("dimension", "The dimension as it is stored.")
    ],
    settings: Settings::of::<SlowlyChangingDimension>(),
    not_needed: &[(&["SQLCommand"], "The dimension is a wire, which brings its own columns.")],
    examples: &[Example {
        about: "A has moved, B has a new phone, and C is new.",
        given: &[
            "id,phone,city\nA,p1,Rome\nB,p9,Lima\nC,p3,Kyiv",
            "row,id,phone,city,current\n1,A,p1,Rome,false\n2,A,p1,Oslo,true\n3,B,p2,Lima,true"
        ],
        settings: "key = [\"id\"]\ncurrent_row = \"current\"\nchanging = [\"phone\"]\nhistorical = [\"city\"]\nadd = [\"row\"]",
        gives: &[
            ("historical", "id,phone,city,row\nA,p1,Rome,2"),
            ("changing", "id,phone,city,row\nB,p9,Lima,3"),
            ("new", "id,phone,city,row\nC,p3,Kyiv,")
        ],
    }],
});

/// What decides a row's outputs, once it stands beside its member's current row.
struct Rules {
    key: Vec<Key>,
    /// Changing, historical and fixed.
    attributes: [Vec<Key>; 3],
    inferred: Option<Inferred>,
    flag: Option<Field>,
    update_history: bool,
    fail_on_fixed: bool,
    fail_on_new: bool,
    all_new: bool,
}

const BLAMED: [&str; 4] = ["key", "current_row", "fail_on_new", "fail_on_fixed"];

impl Rules {
    fn route(&self, batch: &DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let nobody = BooleanChunked::full(PlSmallStr::EMPTY, false, batch.height());
        let any = |keys: &[Key], test: &dyn Fn(&Key) -> PolarsResult<BooleanChunked>| {
            keys.iter().try_fold(nobody.clone(), |any, key| PolarsResult::Ok(any | test(key)?))
        };
        let differs = |key: &Key| key.differs(Values::of(batch, &key.left)?, of_right(batch, &key.right)?);
        let [changing, historical, fixed] = [0, 1, 2].map(|at| any(&self.attributes[at], &differs));
        let (changing, historical, fixed) = (changing?, historical?, fixed?);
        let is_inferred = match (&self.flag, self.inferred) {
            (Some(flag), _) if flag.kind == Type::Boolean => {
                crate::expression::is_true(of_right(batch, flag)?.booleans()?)?
            }
            (_, Some(Inferred::AllNull)) => {
                !any(&self.attributes.concat(), &|key| Ok(of_right(batch, &key.right)?.series.is_not_null()))?
            }
            _ => nobody.clone(),
        };
        let has_null_key = any(&self.key, &|key| Ok(Values::of(batch, &key.left)?.series.is_null()))?;
        let versions = batch.column(VERSIONS)?.idx()?;
        let is_new = if self.all_new { !&nobody } else { versions.is_null() };
        let inferred = !&is_new & is_inferred;
        let compared = !&is_new & !&inferred;
        let (fixed, open) = (&compared & &fixed, &compared & &!&fixed);
        let unchanged = &open & &!(&changing | &historical);
        let changing = &open & &if self.update_history { changing } else { changing & !&historical };
        let fault = |row: usize| {
            let is = |flags: &BooleanChunked| flags.get(row) == Some(true);
            let (blame, code, message) = match versions.get(row) {
                _ if is(&has_null_key) => (0, code::NULL_KEY, "the business key is NULL".to_owned()),
                Some(count @ 2..) if !self.all_new => (
                    1,
                    code::MATCHES_DISAGREE,
                    format!("the dimension has {count} current rows for this key (current_row says which is current)"),
                ),
                None if self.fail_on_new => (2, code::NO_MATCH, "the dimension has no such member".to_owned()),
                _ if self.fail_on_fixed && is(&fixed) => {
                    (3, code::FIXED_ATTRIBUTE_CHANGED, "a fixed attribute has changed".to_owned())
                }
                _ => return None,
            };
            Some(RowFault { row, blame, fault: Fault::new(code, message) })
        };
        let faults = (0..batch.height()).filter_map(fault).collect();
        Ok((
            [is_new, changing, open & historical, fixed, inferred, unchanged].map(Values::from_booleans).into(),
            faults,
        ))
    }
}

impl SlowlyChangingDimension {
    fn rules(&self, context: &mut Context, schemas: [&Schema; 2]) -> Rules {
        let lists = [(&self.changing, "changing"), (&self.historical, "historical"), (&self.fixed, "fixed")];
        let mut named: Vec<&ColumnName> = self.key.iter().map(|pair| &pair.left).collect();
        for (property, at, pair) in lists
            .iter()
            .flat_map(|(pairs, property)| pairs.iter().enumerate().map(move |(at, pair)| (property, at, pair)))
        {
            if named.contains(&&pair.left) {
                context.refuse(
                    &format!("{property}[{at}]"),
                    format!("\"{}\" is a key or another kind of attribute already.", &*pair.left),
                );
            }
            named.push(&pair.left);
        }
        let flag = self.inferred_flag.as_ref().filter(|_| self.inferred == Some(Inferred::Flag));
        let flag = flag.map(|name| context.column(schemas[1], name, "inferred_flag"));
        if let Some(flag) = flag.as_ref().filter(|flag| !matches!(flag.kind, Type::Boolean | Type::Empty)) {
            context.report_types(
                "inferred_flag",
                format!("The flag must be true or false, but \"{}\" is {}.", flag.name, flag.kind),
            );
        }
        let Self { inferred, update_history, fail_on_fixed, fail_on_new, all_new, .. } = *self;
        let attributes = lists.map(|(pairs, property)| Key::all(context, pairs, schemas, property));
        Rules {
            key: Key::all(context, &self.key, schemas, "key"),
            attributes,
            inferred,
            flag,
            update_history,
            fail_on_fixed,
            fail_on_new,
            all_new,
        }
    }
}

fn warn_of_repeats(context: &mut Context, rows: Rows, keys: &Keys) -> Rows {
    let rows = with_firsts(&rows, keys.left.clone(), IS_FIRST, false);
    let is_repeat = plain_column(IS_FIRST).is_false().and(keys.can_match(&keys.left_fields()));
    remark_on_keys(context, rows, is_repeat, keys.left_fields(), |rows, keys| {
        let message = format!(
            "The input has {} whose key came before: {keys}. Each is compared with the dimension as it was, \
             so a member can get two current rows. A Distinct can keep the last.",
            counted(rows, "row")
        );
        Diagnostic::warning(message).at("key")
    })
}

impl Step for SlowlyChangingDimension {
    fn summary(&self) -> String {
        matching::summary(&self.key)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new("new"),
            Output::only_if("changing", !self.changing.is_empty(), "changing attributes"),
            Output::only_if("historical", !self.historical.is_empty(), "historical attributes"),
            Output::only_if("fixed", !self.fixed.is_empty(), "fixed attributes"),
            Output::only_if("inferred", self.inferred.is_some(), "inferred set"),
            Output::new("unchanged"),
            self.on_error.output(),
        ]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "dimension"
    }

    fn gap(&self) -> Option<Diagnostic> {
        if self.changing.is_empty() && self.historical.is_empty() && self.fixed.is_empty() {
            return Some(Diagnostic::error("Add a changing, historical or fixed attribute to compare.").at("changing"));
        }
        let lacks_flag = self.inferred == Some(Inferred::Flag) && self.inferred_flag.is_none();
        lacks_flag.then(|| Diagnostic::error("Choose the column that marks an inferred member.").at("inferred_flag"))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, dimension) = (context.input("input"), context.input("dimension"));
        let dimension = narrowed(context, dimension, self.current_row.as_ref(), "current_row");
        let rules = self.rules(context, [&input.schema, &dimension.schema]);
        let (keys, added) = (Keys::new(rules.key.clone(), false), context.columns(&dimension.schema, &self.add, "add"));
        let attributes = rules.attributes.iter().flatten();
        let used: Schema =
            attributes.clone().map(|key| &key.right).chain(&rules.flag).chain(added.fields()).cloned().collect();
        let working: Vec<PlSmallStr> = used.names().map(right_name).collect();
        let members = right_rows(&Stream { schema: used, ..dimension }, &keys.right);
        let pairing =
            Pairing { keeps_left: true, several: Several::First, matches: Some(VERSIONS.into()), ..keys.pairing() };
        let frame = input.frame.joined(&members, pairing);
        let frame = warn_of_repeats(context, frame, &keys);
        let takes = |route: &str| PlSmallStr::from(format!("#takes_{route}"));
        let step = RowStep {
            reads: rules.key.iter().chain(attributes).map(|key| key.left.name.clone()).collect(),
            reads_working: working.into_iter().chain([VERSIONS.into()]).collect(),
            gives: ROUTES.map(|route| (takes(route), Type::Boolean)).into(),
            blames: BLAMED.map(|property| Blame::row(property, Some(self.on_error.handling()))).into(),
            ..RowStep::default()
        };
        let mut schema = input.schema.clone();
        let frame = step.apply(context, &Stream { frame, ..input }, move |batch| rules.route(batch));
        let added = added.fields().map(|field| {
            plain_column(right_name(&field.name)).alias(physical_name(&schema.add_like(&field.name, field)))
        });
        let frame = frame.with(added);
        context.deal(frame, ROUTES.map(|route| (route, plain_column(takes(route)))).into(), &schema);
        Ok(())
    }
}
