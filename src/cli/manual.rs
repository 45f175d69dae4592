//! The reference pages, in Markdown. `flumen nodes KIND` prints a part of them, and a test keeps `docs` equal to them.

use crate::expression::functions::{EXAMPLE_ROWS, GROUPS, Sight};
use crate::nodes::{Common, DIFFERENCES_EVERYWHERE, Kind, NOT_NEEDED_ANYWHERE, Property, Shape, catalogue};
use crate::package::Port;

const GENERATED: &str = "<!-- Generated from the source. To refresh it: UPDATE_DOCS=1 cargo test reference_pages -->";

pub fn nodes_page() -> String {
    let kinds: String = catalogue().iter().map(|each| format!("\n{}", kind(each))).collect();
    format!(
        "# Kinds of node\n\n{GENERATED}\n\nAny node can have these properties:\n\n{}\nNo kind needs these properties of SSIS and Informatica, unless it lists them:\n\n{}{kinds}",
        list(&Common::properties()),
        reasons(NOT_NEEDED_ANYWHERE)
    )
}

pub fn vendors_page() -> String {
    let mut page = format!(
        "# Coming from SSIS or Informatica\n\n{GENERATED}\n\n`flumen nodes NAME` and the palette find a kind by each name below. \
        `flumen nodes --json` has the same facts.\nThey rest on the vendors' public documentation, not on runs of their products.\n\n## Everywhere\n\n"
    );
    page.extend(DIFFERENCES_EVERYWHERE.iter().map(|text| format!("- {text}\n")));
    page += &format!(
        "\nAny node has these properties: {}\n\nNo kind needs these:\n\n{}",
        vendor_names(&Common::properties()),
        reasons(NOT_NEEDED_ANYWHERE)
    );
    let kinds: Vec<&Kind> = catalogue().iter().filter(|kind| !kind.aliases.is_empty()).collect();
    let mut names: Vec<_> =
        kinds.iter().flat_map(|kind| kind.aliases.iter().map(move |alias| (*alias, kind))).collect();
    names.sort_by_key(|(alias, _)| alias.to_lowercase());
    page += "\n## By name\n\n| There | Here |\n|---|---|\n";
    page.extend(names.iter().map(|(alias, kind)| format!("| {alias} | [`{0}`](#{0}) |\n", kind.name)));
    for kind in kinds {
        page += &format!(
            "\n## {}\n\n**{}.** {}\n",
            kind.name,
            kind.aliases.join(", "),
            kind.difference().unwrap_or_default()
        );
        page.extend(
            Some(vendor_names(kind.properties()))
                .filter(|all| !all.is_empty())
                .map(|all| format!("\nProperties: {all}\n")),
        );
        page.extend((!kind.not_needed.is_empty()).then(|| format!("\nNot needed:\n\n{}", reasons(kind.not_needed))));
    }
    page
}

/// As one sentence: what the vendors call each property, and what it is here.
fn vendor_names(properties: &[Property]) -> String {
    let named = flattened(properties).into_iter().filter(|(_, property)| !property.vendor_names.is_empty());
    let each: Vec<String> =
        named.map(|(name, property)| format!("{} → `{name}`", property.vendor_names.join(", "))).collect();
    if each.is_empty() { String::new() } else { each.join("; ") + "." }
}

pub fn functions_page() -> String {
    let mut page =
        format!("# Functions\n\n{GENERATED}\n\nA NULL argument gives NULL, unless the function says otherwise.\n");
    let rows = EXAMPLE_ROWS.map(|x| x.to_string()).join(", ");
    for group in GROUPS {
        let given = match group.sight {
            Sight::OneRow => None,
            Sight::OtherRows => Some(format!(" In the examples, `x` is {rows}, the order is by `x`, and `@p` is 15.")),
            Sight::Groups => Some(format!(" In the examples, `x` is {rows}.")),
        };
        let about = format!("{}{}\n\n", group.about, given.unwrap_or_default());
        page +=
            &format!("\n## {}\n\n{}| Function | Gives | Examples |\n|---|---|---|\n", group.title, about.trim_start());
        for function in group.functions() {
            let others: String = function.names().skip(1).map(|name| format!("<br>or `{name}`")).collect();
            let examples: Vec<String> =
                function.examples().map(|(text, result)| format!("`{text}` is `{result}`")).collect();
            page += &format!(
                "| `{}`{others} | {} | {} |\n",
                function.signature(function.name()),
                function.help,
                examples.join("<br>")
            );
        }
    }
    page
}

pub fn kind(kind: &Kind) -> String {
    let mut text = format!("## {} (`{}`)\n\n{}\n", kind.title, kind.name, kind.help);
    if !kind.aliases.is_empty() {
        text += &format!(
            "\nIn SSIS and Informatica: {}. {}\n",
            kind.aliases.join(", "),
            kind.difference().unwrap_or_default()
        );
    }
    text += "\n";
    text.extend(kind.inputs.iter().map(|input| {
        format!("- `{}` ({}): {}\n", input.name, if input.many { "wires" } else { "a wire" }, input.help)
    }));
    text += &list(kind.properties());
    if !kind.not_needed.is_empty() {
        text += "\nVendor properties that are not needed:\n\n";
        text += &reasons(kind.not_needed);
    }
    for example in kind.examples {
        text += &format!("\nExample. {}\n\n```toml\n{}```\n", example.about, kind.example_package(example));
        let file =
            example.given.iter().filter(|_| kind.inputs.is_empty()).map(|rows| (example.file().to_owned(), *rows));
        let outputs = example.gives.iter().map(|(output, rows)| (example_port(output), *rows));
        text.extend(file.chain(outputs).map(|(name, rows)| format!("\n`{name}`:\n\n```\n{rows}\n```\n")));
    }
    text
}

fn reasons(not_needed: &[(&[&str], &str)]) -> String {
    not_needed.iter().map(|(names, reason)| format!("- {}: {reason}\n", names.join(", "))).collect()
}

pub fn example_port(output: &str) -> String {
    output.strip_prefix('/').map_or_else(|| Port::new("example", output).to_string(), str::to_owned)
}

pub fn first_sentence(text: &str) -> &str {
    text.find(". ").map_or(text, |end| &text[..=end])
}

/// Every property, with those inside lists and tables as `outer.inner`.
pub fn flattened(properties: &[Property]) -> Vec<(String, &Property)> {
    let mut all = Vec::new();
    for property in properties {
        all.push((property.name.clone(), property));
        all.extend(
            flattened(property.shape.properties())
                .into_iter()
                .map(|(name, inner)| (format!("{}.{name}", property.name), inner)),
        );
    }
    all
}

fn list(properties: &[Property]) -> String {
    let mut text = String::new();
    for (name, property) in flattened(properties) {
        let indent = "  ".repeat(name.matches('.').count());
        let default = match &property.default {
            _ if property.required => ", required".to_owned(),
            Some(default) if !default.is_array() && !default.is_object() && default != "" => {
                format!(", default `{default}`")
            }
            _ => String::new(),
        };
        let vendor = if property.vendor_names.is_empty() {
            String::new()
        } else {
            format!(" *({})*", property.vendor_names.join(", "))
        };
        let (shape, choices) = match &property.shape {
            Shape::Choice(choices) => ("a choice".to_owned(), &choices[..]),
            Shape::List(inner) if let Shape::Choice(choices) = &**inner => {
                ("a list of choices".to_owned(), &choices[..])
            }
            other => (other.describe(), &[][..]),
        };
        let when = property.when.as_ref().map(|when| format!(", if {}", when.describe())).unwrap_or_default();
        text += &format!("{indent}- `{}` ({shape}{default}{when}): {}{vendor}\n", property.name, property.help);
        text.extend(choices.iter().map(|choice| format!("{indent}  - `\"{}\"`: {}\n", choice.value, choice.help)));
    }
    text
}
