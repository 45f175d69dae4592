//! Reads a script, gives it its calls, and words its errors.

use std::sync::{Arc, Mutex};

use rhai::{AST, Dynamic, Engine, EvalAltResult, ImmutableString, Map, NativeCallContext, ParseError, Position, Scope};

use super::values::{self, Res, Row, cells_of, dynamic, line_of};
use super::{decimals, limits, rewriting};
use crate::diagnostic::{Diagnostic, Severity};
use crate::flow::{Done, locked};
use crate::nodes::MAIN;
use crate::nodes::code::scripting::{Cell, Contract, Failure, Host, Interpreter, Listing, Origin};
use crate::nodes::support::code_text::line_at;
use crate::spelling::suggest;
use crate::values::format::{Cells, grouped};
use crate::values::{Fault, code};

const MOST_LINES: usize = 50_000;

/// Ends a part, whatever it tries to catch.
#[derive(Clone)]
enum Halt {
    Part(Fault),
    Run(Diagnostic),
}

impl Halt {
    fn raise<T>(self, call: &NativeCallContext) -> Res<T> {
        Err(EvalAltResult::ErrorTerminated(Dynamic::from(self), call.call_position()).into())
    }
}

/// What a script has as `parameters`.
#[derive(Clone)]
struct Parameters(Arc<Contract>);

impl Parameters {
    fn get(&mut self, name: &str) -> Res<Dynamic> {
        let known = &self.0.parameters;
        let found = known.iter().find(|(own, _)| own == name).map(|(_, value)| dynamic(&value.scalar, value.kind));
        let advice = || suggest(name, known.iter().map(|(own, _)| own.as_str()));
        Ok(found.ok_or_else(|| format!("to read @{name}, add it to parameters.{}", advice()))?)
    }
}

fn compile(engine: &Engine, scope: &Scope, code: &str, listing: &Listing) -> Done<AST> {
    engine.compile_with_scope(scope, rewriting::rewritten(code)).map_err(|ParseError(why, place)| {
        listing.error(place.line().unwrap_or(0), &format!("The script cannot be read: {why}"))
    })
}

/// Each part, with the functions of all. Its lines are numbered as in the listing.
fn compile_parts(engine: &Engine, listing: &Listing) -> Done<Vec<AST>> {
    let each = listing
        .parts
        .iter()
        .map(|part| compile(engine, &Scope::new(), &("\n".repeat(part.offset) + &*part.code), listing));
    let parts = each.collect::<Done<Vec<_>>>()?;
    let functions = parts.iter().fold(AST::empty(), |all, part| all.merge(&part.clone_functions_only()));
    Ok(parts.iter().map(|part| functions.merge(part)).collect())
}

/// Finds mistakes of grammar, and variables that nothing declares.
pub fn check(listing: &Listing) -> Done<()> {
    if listing.text.lines().count() > MOST_LINES {
        return Err(
            Diagnostic::error(format!("A script can have at most {} lines.", grouped(MOST_LINES as u64))).at("row")
        );
    }
    for part in &listing.parts {
        if let Some((at, name)) = rewriting::missing_result(&part.code) {
            let why = format!(
                "{name} changes its value in place, and has no result. Make it a statement, as in x.{name}(…);"
            );
            return Err(listing.error(part.offset + line_at(&part.code, at), &(why + " and then use x")));
        }
    }
    let (mut engine, mut scope) = (Engine::new_raw(), Scope::new());
    limits::set_grammar(&mut engine);
    scope.push("row", ()).push("parameters", ()).push("is_preview", ());
    stacker::maybe_grow(16 << 20, 32 << 20, || {
        // A function's name is a value, also above its definition.
        compile_parts(&engine, listing)?[0].iter_functions().for_each(|function| _ = scope.push(function.name, ()));
        let whole: Vec<&str> = listing.parts.iter().map(|part| &*part.code).collect();
        compile(engine.set_strict_variables(true), &scope, &whole.join("\n;"), listing).map(drop)
    })
}

pub struct Running {
    contract: Arc<Contract>,
    calls: Calls,
    engine: Engine,
    scope: Scope<'static>,
    /// `start`, `row` and `finish`.
    parts: Vec<AST>,
    cells: Arc<[Cells]>,
}

#[derive(Clone)]
struct Calls {
    host: Arc<Mutex<Host>>,
    /// The output that the current row goes to by itself, and the line that said so.
    destination: Arc<Mutex<(ImmutableString, usize)>>,
}

impl Calls {
    /// The outer error is the script's own, and the inner one ends the run.
    fn emit(&self, output: &str, given: &Dynamic, line: usize) -> Res<Done<()>> {
        let mut host = locked(&self.host);
        if let Some(row) = given.read_lock::<Row>() {
            let origin = if host.is_at(&row.cells, row.at) { Origin::Current } else { Origin::Kept };
            return Ok(host.emit(output, origin, row.cells(origin == Origin::Kept, line)?, line));
        }
        let map = given.as_map_ref().map_err(|_| "emit takes row, or a map such as #{ name: \"Ana\" }")?;
        Ok(host.emit(output, Origin::Made, cells_of(&map, line)?, line))
    }

    fn evaluate(&self, call: &NativeCallContext, text: &str, cells: Vec<Cell>) -> Res<Dynamic> {
        let values: Vec<_> = cells.into_iter().map(|cell| (cell.column.to_owned(), cell.value)).collect();
        match locked(&self.host).evaluator.evaluate(text, &values) {
            Ok(value) => Ok(dynamic(&value.scalar, value.kind)),
            Err(fault) if fault.is_abort() => Halt::Part(fault).raise(call),
            Err(fault) => Err(fault.message.into()),
        }
    }

    fn register(&self, engine: &mut Engine, contract: &Arc<Contract>) {
        type Call<'a> = NativeCallContext<'a>;
        let or_halt = |done: Done<()>, call: &Call| done.or_else(|problem| Halt::Run(problem).raise(call));
        let own = self.clone();
        engine
            .register_fn("emit", move |call: Call, row: Dynamic| or_halt(own.emit(MAIN, &row, line_of(&call))?, &call));
        let own = self.clone();
        engine.register_fn("emit", move |call: Call, output: &str, row: Dynamic| {
            or_halt(own.emit(output, &row, line_of(&call))?, &call)
        });
        let (own, is_passive) = (self.clone(), contract.is_passive);
        engine.register_fn("send_to", move |call: Call, output: ImmutableString| {
            *locked(&own.destination) = (output, line_of(&call));
            if is_passive {
                Ok(())
            } else {
                Halt::Part(Fault::new(code::ABORTED, "only emitted rows go on here, so use emit")).raise(&call)
            }
        });
        let own = self.clone();
        engine.register_fn("write_line", move |call: Call, text: Dynamic| {
            or_halt(locked(&own.host).write_line(&values::value(&text)?.shown(), line_of(&call)), &call)
        });
        let own = self.clone();
        engine.register_fn("set_parameter", move |call: Call, name: &str, new: Dynamic| {
            or_halt(locked(&own.host).set_parameter(name, &values::value(&new)?, line_of(&call)), &call)
        });
        let own = self.clone();
        engine.register_fn("evaluate", move |call: Call, text: &str| own.evaluate(&call, text, Vec::new()));
        let own = self.clone();
        engine.register_fn("evaluate", move |call: Call, text: &str, row: Row| {
            own.evaluate(&call, text, row.cells(true, 0)?)
        });
        let own = self.clone();
        engine.register_fn("evaluate", move |call: Call, text: &str, map: Map| {
            own.evaluate(&call, text, cells_of(&map, 0)?)
        });
        for (name, code) in [("reject", code::RAISED), ("fail", code::ABORTED)] {
            engine.register_fn(name, move |call: Call, why: &str| Halt::Part(Fault::new(code, why)).raise::<()>(&call));
        }
        for (name, severity) in [("log", Severity::Note), ("warn", Severity::Warning)] {
            let contract = contract.clone();
            // Only for text, since `log` of a number is its logarithm.
            engine.register_fn(name, move |text: &str| locked(&contract.log).add(severity, text));
        }
        let (printed, debugged) = (contract.clone(), contract.clone());
        engine.on_print(move |text| locked(&printed.log).add(Severity::Note, text));
        engine.on_debug(move |text, _, _| locked(&debugged.log).add(Severity::Note, text));
        engine.register_type_with_name::<Parameters>("parameters").register_indexer_get(Parameters::get);
        engine.register_get("tag", |parameters: &mut Parameters| parameters.get("tag"));
    }
}

/// That of the innermost call that knows its own.
fn place_of(error: &EvalAltResult) -> Position {
    match error {
        EvalAltResult::ErrorInFunctionCall(_, _, inner, _) if !place_of(inner).is_none() => place_of(inner),
        other => other.position(),
    }
}

impl Running {
    pub fn new(contract: &Arc<Contract>, host: Arc<Mutex<Host>>, steps: u32) -> Done<Self> {
        let (mut engine, mut scope, calls) = (Engine::new(), Scope::new(), Calls { host, destination: Arc::default() });
        limits::confine(&mut engine, steps, contract.space.clone());
        decimals::register(&mut engine);
        values::register(&mut engine);
        calls.register(&mut engine, contract);
        scope.push("parameters", Parameters(contract.clone())).push_constant("is_preview", contract.is_preview);
        let parts = compile_parts(&engine, &contract.listing)?;
        Ok(Self { contract: contract.clone(), calls, engine, scope, parts, cells: Arc::new([]) })
    }

    fn failure(&self, error: &EvalAltResult) -> Done<Option<Failure>> {
        use EvalAltResult::*;
        self.contract.space.check_stop()?;
        let (limit, failed) =
            (|why: String| Fault::new(code::ABORTED, why), |why: String| Fault::new(code::FUNCTION_FAILED, why));
        let fault = match error.unwrap_inner() {
            ErrorTerminated(halt, _) => match halt.clone().try_cast::<Halt>() {
                Some(Halt::Part(fault)) => fault,
                Some(Halt::Run(problem)) => return Err(problem),
                None => limit("it was stopped".to_owned()),
            },
            ErrorTooManyOperations(_) => limit(format!(
                "it took more than {} steps. If it is in no endless loop, raise max_steps",
                grouped(self.engine.max_operations())
            )),
            ErrorStackOverflow(_) => {
                limit(format!("its functions call each other more than {} deep", limits::MOST_CALLS))
            }
            ErrorDataTooLarge(..) => limit(format!(
                "its values take more than {} MB, or lie too deep within each other",
                limits::MOST_BYTES >> 20
            )),
            ErrorMismatchDataType(wanted, given, _) => {
                failed(format!("{wanted} is needed here, not {}", self.engine.map_type_name(given)))
            }
            ErrorRuntime(thrown, _) => failed(thrown.to_string()),
            ErrorFunctionNotFound(call, _) if call.contains("(()") || call.contains(" ())") => {
                failed(format!("a value is NULL in {call}. Test it with == (), or give it a default with ??"))
            }
            other => {
                let (text, place) = (other.to_string(), format!(" ({})", other.position()));
                failed(text.strip_suffix(&place).unwrap_or(&text).to_owned())
            }
        };
        Ok(Some(Failure { fault, line: place_of(error).line().unwrap_or(0) }))
    }
}

impl Interpreter for Running {
    fn part(&mut self, name: &'static str) -> Done<Option<Failure>> {
        let part = &self.parts[if name == "start" { 0 } else { 2 }];
        self.engine.run_ast_with_scope(&mut self.scope, part).map_or_else(|error| self.failure(&error), |()| Ok(None))
    }

    fn batch(&mut self, cells: Arc<[Cells]>, _: usize) {
        self.cells = cells;
    }

    fn row(&mut self, at: usize) -> Done<Option<Failure>> {
        let kept = self.scope.len();
        self.scope
            .push("row", Row { contract: self.contract.clone(), cells: self.cells.clone(), at, changes: Vec::new() });
        let ran = self.engine.run_ast_with_scope(&mut self.scope, &self.parts[1]);
        let row = self.scope.rewind(kept + 1).get_mut("row").map(Dynamic::take).unwrap_or_default();
        self.scope.rewind(kept);
        let (output, line) = std::mem::take(&mut *locked(&self.calls.destination));
        match ran
            .and_then(|()| if self.contract.is_passive { self.calls.emit(&output, &row, line) } else { Ok(Ok(())) })
        {
            Ok(done) => done.map(|()| None),
            Err(error) => self.failure(&error),
        }
    }
}
