//! What keeps a script inside Flumen, and ends one that runs away.
//!
//! Rhai's own limits of size measure a list or a map whole at each use, so that filling one takes quadratic time.
//! Here the variables are measured only now and then: memory cannot grow much without time passing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rhai::{Array, Blob, Dynamic, Engine, EvalAltResult, ImmutableString, OptimizationLevel, Position};

use super::values::Res;
use crate::flow::{Space, locked};
use crate::values::nested::MOST_LEVELS;

pub const MOST_BYTES: usize = 256 << 20;
pub const MOST_CALLS: usize = 64;
const PAUSE: Duration = Duration::from_micros(200);

/// What matters for reading a script.
pub fn set_grammar(engine: &mut Engine) {
    engine.set_optimization_level(OptimizationLevel::None).set_max_expr_depths(200, 200);
    for word in ["import", "export", "eval", "this"] {
        engine.disable_symbol(word);
    }
}

fn within(bytes: usize) -> Res<()> {
    if bytes > MOST_BYTES {
        Err(EvalAltResult::ErrorDataTooLarge(String::new(), Position::NONE).into())
    } else {
        Ok(())
    }
}

/// Adds about the memory that a value takes.
fn measure(value: &Dynamic, depth: usize, total: &mut usize) -> Res<()> {
    *total += size_of::<Dynamic>();
    within(if depth > MOST_LEVELS { usize::MAX } else { *total })?;
    if value.is_locked() || value.is_int() {
        return Ok(());
    }
    if let Ok(list) = value.as_array_ref() {
        return list.iter().try_for_each(|entry| measure(entry, depth + 1, total));
    }
    if let Ok(map) = value.as_map_ref() {
        return map.iter().try_for_each(|(name, entry)| {
            *total += size_of::<String>() + name.len();
            measure(entry, depth + 1, total)
        });
    }
    *total += value.as_immutable_string_ref().map_or(0, |text| text.len())
        + value.as_blob_ref().map_or(0, |bytes| bytes.len());
    within(*total)
}

fn length(count: i64, bytes_each: usize) -> Res<usize> {
    let count = usize::try_from(count).unwrap_or(0);
    within(count.saturating_mul(bytes_each)).map(|()| count)
}

fn pad(text: &mut ImmutableString, wanted: i64, filler: &str) -> Res<()> {
    let missing = length(wanted, 4)?.saturating_sub(text.chars().count());
    *text = text.chars().chain(filler.chars().cycle().take(missing)).collect::<String>().into();
    Ok(())
}

fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Res<()> {
    within(text.matches(old).count().saturating_mul(new.len()))?;
    *text = text.replace(old, new).into();
    Ok(())
}

/// The functions that could take any amount of memory or time in one step.
fn bound_functions(engine: &mut Engine) {
    engine.register_fn("pad", pad);
    engine.register_fn("pad", |text: &mut ImmutableString, wanted: i64, filler: char| {
        pad(text, wanted, &filler.to_string())
    });
    engine.register_fn("pad", |list: &mut Array, wanted: i64, filler: Dynamic| -> Res<()> {
        let mut each = 0;
        measure(&filler, 0, &mut each)?;
        length(wanted, each).map(|wanted| list.resize(wanted.max(list.len()), filler))
    });
    engine.register_fn("pad", |bytes: &mut Blob, wanted: i64, filler: i64| {
        length(wanted, 1).map(|wanted| bytes.resize(wanted.max(bytes.len()), filler as u8))
    });
    engine.register_fn("blob", |count: i64| length(count, 1).map(|count| vec![0_u8; count]));
    engine.register_fn("blob", |count: i64, filler: i64| length(count, 1).map(|count| vec![filler as u8; count]));
    engine.register_fn("replace", replace);
    engine.register_fn("replace", |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, &old.to_string(), new)
    });
    engine.register_fn("sleep", |_: i64| -> Res<()> { Err("a script cannot sleep".into()) });
    engine.register_fn("sleep", |_: f64| -> Res<()> { Err("a script cannot sleep".into()) });
}

pub fn confine(engine: &mut Engine, steps: u32, space: Space) {
    set_grammar(engine);
    engine.set_module_resolver(rhai::module_resolvers::DummyModuleResolver);
    engine.set_max_operations(steps.into()).set_max_call_levels(MOST_CALLS);
    engine.on_progress(move |_| space.is_stopped().then_some(Dynamic::UNIT));
    let due = Mutex::new(Instant::now());
    #[allow(deprecated, reason = "Rhai marks so what may change in a later version")]
    engine.on_var(move |name, _, context| {
        // A list that doubles would outgrow the pauses.
        let length = context
            .scope()
            .get(name)
            .filter(|own| !own.is_shared())
            .and_then(|own| Some(own.as_array_ref().ok()?.len()));
        within(length.unwrap_or(0) * size_of::<Dynamic>())?;
        let (now, mut total, mut due) = (Instant::now(), 0, locked(&due));
        if now >= *due {
            context.scope().iter_raw().try_for_each(|(_, _, value)| measure(value, 0, &mut total))?;
            *due = Instant::now() + PAUSE + 8 * now.elapsed();
        }
        Ok(None)
    });
    bound_functions(engine);
}
