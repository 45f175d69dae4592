use regex::Regex;

use crate::nodes::prelude::*;
use crate::nodes::support::column_set::ColumnSet;

/// Keeps, drops, orders and renames columns.
#[derive(Deserialize, JsonSchema)]
struct Select {
    /// The columns to keep, in this order. With none, all are kept.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Include"], "editor" = "checklist"))]
    keep: Vec<ColumnName>,
    /// The columns to leave out.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Exclude"], "editor" = "checklist"))]
    drop: Vec<ColumnName>,
    /// New names for some of the columns that are left.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Rename"], "editor" = "checklist"))]
    rename: IndexMap<String, String>,
    /// Rules that choose and rename the columns that are left, in this order. They take in new columns by themselves.
    /// If the first rule includes, they start from no column, and otherwise from all.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Field Rules"], "section" = "Rules by name, type or pattern"))]
    rules: Vec<Rule>,
}

#[derive(Deserialize, JsonSchema)]
struct Rule {
    /// What happens to the columns that the rule finds.
    #[schemars(extend("vendor" = ["Operator"]))]
    action: Action,
    #[serde(flatten)]
    set: ColumnSet,
    /// Their new names. `$0` is the old name, and `$1` what the first brackets of the pattern matched,
    /// so `old_$0` adds a prefix.
    #[schemars(title = "Rename to", extend("vendor" = ["Bulk Rename"], "own_line" = true, "when" = ["action", "include", "rename"], "placeholder" = "The same, or such as old_$0"))]
    rename: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// They are kept.
    Include,
    /// They are left out.
    Exclude,
    /// Those that are kept so far get new names.
    Rename,
}

inventory::submit!(Declaration {
    name: crate::nodes::SELECT,
    title: "Select Columns",
    group: Group::Columns,
    icon: "COLUMNS",
    aliases: &["Field Rules"],
    search_words: "choose keep drop remove rename reorder project prefix suffix pattern bulk",
    inputs: Input::ONE,
    settings: Settings::of::<Select>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "Two columns, in a new order and one with a new name.",
            given: &["id,name,score\n1,Ana,7"],
            settings: "keep = [\"score\", \"id\"]\nrename = { id = \"Player\" }",
            gives: &[(MAIN, "score,Player\n7,1")],
        },
        Example {
            about: "A rule drops a column, and another takes the suffix off all that have it.",
            given: &["id,a_raw,b_raw,tmp\n1,2,3,4"],
            settings: "rules = [\n    { action = \"exclude\", columns = [\"tmp\"] },\n    { action = \"include\", pattern = \"(.*)_raw\", rename = \"$1\" },\n]",
            gives: &[(MAIN, "id,a,b\n1,2,3")],
        }
    ],
});

impl Rule {
    fn new_name(&self, pattern: Option<&Regex>, old: &str) -> Result<Option<String>, String> {
        let Some(template) = &self.rename else { return Ok(None) };
        let found = pattern.and_then(|pattern| pattern.captures(old));
        let (mut name, mut letters) = (String::new(), template.chars().peekable());
        while let Some(letter) = letters.next() {
            match letters
                .next_if(|next| letter == '$' && (next.is_ascii_digit() || *next == '$'))
                .and_then(|next| next.to_digit(10))
            {
                None => name.push(letter),
                Some(0) => name += old,
                Some(group) => {
                    let found = found.as_ref().filter(|found| (group as usize) < found.len());
                    let found = found
                        .ok_or_else(|| format!("The pattern has no brackets for ${group}. The whole name is $0."))?;
                    name += found.get(group as usize).map_or("", |part| part.as_str());
                }
            }
        }
        if name.is_empty() { Err(format!("\"{old}\" would be left with no name.")) } else { Ok(Some(name)) }
    }
}

impl Select {
    /// The columns that the rules leave, each with its new name.
    fn apply_rules(&self, context: &mut Context, columns: &Schema) -> Result<IndexMap<String, String>, Diagnostic> {
        let starts_full = self.rules.first().is_none_or(|first| first.action != Action::Include);
        let mut kept: IndexMap<_, _> =
            columns.names().filter(|_| starts_full).map(|name| (name.to_owned(), name.to_owned())).collect();
        for (at, rule) in self.rules.iter().enumerate() {
            let property = format!("rules[{at}]");
            let (found, pattern) =
                (rule.set.resolve(context, columns, &property), rule.set.pattern(context, &property));
            if found.is_empty() {
                context.report(Diagnostic::warning("This rule finds no column.").at(&property));
            }
            for Field { name, .. } in found {
                match rule.action {
                    Action::Exclude => drop(kept.shift_remove(&name)),
                    Action::Include => drop(kept.entry(name.clone()).or_insert(name.clone())),
                    Action::Rename => {}
                }
                if let Some(current) = kept.get_mut(&name) {
                    let new = rule
                        .new_name(pattern.as_ref(), &name)
                        .map_err(|why| Diagnostic::error(why).at(format!("{property}.rename")))?;
                    new.into_iter().for_each(|new| *current = new);
                }
            }
        }
        Ok(kept)
    }
}

impl Step for Select {
    fn summary(&self) -> String {
        match (&self.keep[..], &self.drop[..]) {
            ([], []) if !self.rules.is_empty() => counted(self.rules.len() as u64, "rule"),
            ([], []) => self.rename.iter().map(|(old, new)| format!("{old} as {new}")).collect::<Vec<_>>().join(", "),
            ([], dropped) => format!("without {}", listed_columns(dropped)),
            (kept, _) => listed_columns(kept),
        }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (kept, dropped) =
            (context.columns(&input.schema, &self.keep, "keep"), context.columns(&input.schema, &self.drop, "drop"));
        let kept = if self.keep.is_empty() { &input.schema } else { &kept };
        let kept: Schema = kept.fields().filter(|field| dropped.get(&field.name).is_none()).cloned().collect();
        let names = self.apply_rules(context, &kept)?;
        let kept: Schema = names.keys().filter_map(|name| kept.get(name)).cloned().collect();
        if names.is_empty() {
            return Err(Diagnostic::error("No column is left. Keep at least one.").at(if self.rules.is_empty() {
                "drop"
            } else {
                "rules"
            }));
        }
        for (old, new) in &self.rename {
            let property = format!("rename.{old}");
            if input.schema.get(old).is_some() && kept.get(old).is_none() {
                context.report(
                    Diagnostic::error(format!("\"{old}\" is not kept, so it cannot be renamed.")).at(&property),
                );
            } else if new.is_empty() {
                context.report(Diagnostic::error(format!("The new name of \"{old}\" is not set yet.")).at(&property));
            }
            context.column(&input.schema, &ColumnName(old.clone()), &property);
        }
        let (mut schema, mut columns) = (Schema::default(), Vec::new());
        for field in kept.fields() {
            let name = self.rename.get(&field.name).filter(|new| !new.is_empty()).unwrap_or(&names[&field.name]);
            if schema.get(name).is_some() {
                context.report(
                    Diagnostic::error(format!("Two columns would be called \"{name}\". Rename or drop one."))
                        .at("rename"),
                );
            }
            columns.push(column(&field.name).alias(physical_name(&schema.add_like(name, field))));
        }
        context.output(MAIN, Stream { frame: input.frame.select(columns), schema });
        Ok(())
    }
}
