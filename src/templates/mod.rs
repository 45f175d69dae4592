//! Jinja templates in which values stay data and numbers stay exact. minijinja runs them.

mod escape;
mod filters;
mod numbers;
mod rewrite;
mod values;

use std::collections::BTreeSet;
use std::ops::Range;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};

pub use escape::Format;
pub use minijinja::Value;
pub use rewrite::Uses;
pub use values::{of_cell, of_tree, record};

use crate::flow::Space;
use crate::values::format::{one_line, quoted};

const NAME: &str = "template";
/// The steps that one text may take. Each 64 bytes that it makes count as a step too.
const FUEL: u64 = 1_000_000;
const FUEL_PER_BYTE: u64 = 20;
const DEEPEST_CALLS: usize = 120;

/// What is wrong with a template itself.
pub struct Flaw {
    pub message: String,
    pub span: Option<Range<usize>>,
}

pub struct Template {
    environment: Environment<'static>,
    source: String,
    format: Format,
    /// The variables that it reads and does not set.
    pub names: BTreeSet<String>,
    pub uses: Uses,
}

/// minijinja follows a template's nesting by recursion.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(4 << 20, 16 << 20, work)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

fn complaint(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "it takes too long or makes too much text, so it was cut off".to_owned(),
        (ErrorKind::UndefinedError, detail) => {
            format!("{}. If it may be missing, add | default('')", detail.unwrap_or("a name is unknown"))
        }
        (ErrorKind::InvalidOperation | ErrorKind::SyntaxError, Some(detail)) => detail.to_owned(),
        (kind, detail) => format!("{kind}{}", detail.map(|detail| format!(": {detail}")).unwrap_or_default()),
    }
}

impl Template {
    pub fn compile(source: &str, format: Format, space: &Space) -> Result<Self, Flaw> {
        with_stack(|| {
            let flaw = |error: Error, is_as_written: bool| Flaw {
                message: format!("Line {} is not sound Jinja: {}.", error.line().unwrap_or(1), complaint(&error)),
                span: error.range().filter(|span| is_as_written && source.get(span.clone()).is_some()),
            };
            let mut environment = Self::environment(format, space.clone()).map_err(|error| flaw(error, false))?;
            environment.add_template_owned(NAME, source.to_owned()).map_err(|error| flaw(error, true))?;
            let names = environment.get_template(NAME).iter().flat_map(|own| own.undeclared_variables(false)).collect();
            let (rewritten, uses) = rewrite::rewritten(source, format);
            environment.add_template_owned(NAME, rewritten).map_err(|error| flaw(error, false))?;
            let exists = |name: &&String| environment.empty_state().perform_test("filter", &[Value::from(*name)]);
            if let Some(name) = uses.filters.iter().find(|name| matches!(exists(name), Ok(false))) {
                return Err(Flaw { message: format!("There is no filter {}.", quoted(name)), span: None });
            }
            Ok(Self { environment, source: source.to_owned(), format, names, uses })
        })
    }

    fn environment(format: Format, space: Space) -> Result<Environment<'static>, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_recursion_limit(DEEPEST_CALLS);
        environment.set_fuel(Some(FUEL));
        environment.set_auto_escape_callback(move |_| match format {
            Format::Text | Format::Header => AutoEscape::None,
            _ => AutoEscape::Custom(NAME.into()),
        });
        environment.set_formatter(move |out, state, value| match state.auto_escape() {
            _ if space.is_stopped() => Err(invalid("it was stopped")),
            AutoEscape::Custom(_) if !value.is_safe() => Ok(out.write_str(&format.escaped(value)?)?),
            AutoEscape::Html if !value.is_safe() => Ok(out.write_str(&Format::Html.escaped(value)?)?),
            AutoEscape::Json if !value.is_safe() => Ok(out.write_str(&values::json(value)?)?),
            _ => Ok(out.write_str(&values::text(value)?)?),
        });
        filters::add(&mut environment, format);
        Ok(environment)
    }

    /// Whether Jinja itself has this name, as it has `range`.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.environment.globals().any(|(own, _)| own == name)
    }

    /// `bytes` is the size of the values, since more of them may take more work. The error is a reason.
    pub fn render(&self, variables: Value, bytes: usize) -> Result<String, String> {
        let extra = Some(FUEL_PER_BYTE * bytes as u64).filter(|extra| *extra > FUEL / 10);
        let larger = extra.map(|extra| {
            let mut environment = self.environment.clone();
            environment.set_fuel(Some(FUEL + extra));
            environment
        });
        let text = with_stack(|| larger.as_ref().unwrap_or(&self.environment).get_template(NAME)?.render(variables));
        let text = text.map_err(|error| {
            let number = error.line().unwrap_or(1);
            let line = self.source.lines().nth(number.saturating_sub(1)).unwrap_or_default();
            format!("line {number} of the template, `{}`, fails: {}", one_line(line.trim(), 100), complaint(&error))
        })?;
        self.format.check(&text).map(|()| text)
    }
}

/// Whether a template would give another text if this column had another name.
pub fn depends_on(source: &str, column: &str) -> bool {
    Template::compile(source, Format::Text, &Space::default()).is_ok_and(|Template { names, uses, .. }| {
        let takes_whole_rows =
            uses.fields.is_empty() && ["row", "rows", "_whole"].iter().any(|name| names.contains(*name));
        takes_whole_rows || uses.words.contains(column)
    })
}

/// The tag that prints a column of the row.
pub fn reference(column: &str) -> String {
    let plain = format!("{{{{ {column} }}}}");
    let is_name =
        Template::compile(&plain, Format::Text, &Space::default()).is_ok_and(|own| own.names.contains(column));
    if is_name { plain } else { format!("{{{{ row[{}] }}}}", crate::values::nested::json_text(column)) }
}
