//! The filters that a rewritten template calls, and those of Jinja's that must know of NULL and of exact numbers.

use std::sync::Arc;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, Rest, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::numbers::{absolute, calculate, compare, native, number, rounded, sorting};
use super::values::{Record, is_null, json, null, text};
use super::{Format, invalid};
use crate::values::decimal::Rounding;
use crate::values::nested::json_text;

type Filtered = Result<Value, Error>;

/// Fails for an unknown name, but not for NULL.
fn known(state: &mut State, value: Value) -> Filtered {
    if value.is_undefined() {
        state.format(value.clone())?;
    }
    Ok(value)
}

fn string(state: &mut State, value: Value) -> Filtered {
    if value.as_str().is_some() { Ok(value) } else { text(&known(state, value)?).map(Value::from) }
}

/// A lone element or value is a list of one, since XML cannot tell the two apart.
fn each(value: Value) -> Value {
    let is_element = value.downcast_object_ref::<Record>().is_some_and(|record| record.is_element);
    let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) && !is_element;
    if is_list || is_null(&value) { value } else { Value::from(vec![value]) }
}

fn entries(state: &mut State, list: Value) -> Result<Vec<Value>, Error> {
    let list = each(known(state, list)?);
    list.try_iter()?.map(|entry| state.consume_fuel(1).map(|()| entry)).collect()
}

/// The part of an entry that a filter's `attribute` names, if it names one.
fn part(state: &mut State, entry: &Value, path: Option<&str>) -> Filtered {
    let mut names = path.into_iter().flat_map(|path| path.trim().split('.'));
    let found = names.try_fold(entry.clone(), |outer, name| {
        name.parse().map_or_else(|_| outer.get_attr(name), |at| outer.get_item_by_index(at))
    })?;
    known(state, found).map_err(|_| invalid(format!("an entry has no \"{}\"", path.unwrap_or_default())))
}

fn parts(state: &mut State, list: Value, options: &Kwargs) -> Result<Vec<Value>, Error> {
    let path = options.get::<Option<&str>>("attribute")?;
    options.assert_all_used()?;
    entries(state, list)?.iter().map(|entry| part(state, entry, path)).collect()
}

/// The entries in order, each after what it is sorted by.
fn sorted(state: &mut State, list: Value, options: &Kwargs) -> Result<Vec<(Vec<Value>, Value)>, Error> {
    let flag = |name: &'static str| options.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let (paths, is_reversed, minds_case) =
        (options.get::<Option<&str>>("attribute")?, flag("reverse")?, flag("case_sensitive")?);
    options.assert_all_used()?;
    let paths: Vec<Option<&str>> = paths.map_or(vec![None], |paths| paths.split(',').map(Some).collect());
    let folded =
        |key: Value| key.as_str().filter(|_| !minds_case).map(|text| text.to_lowercase().into()).unwrap_or(key);
    let mut keyed = Vec::new();
    for entry in entries(state, list)? {
        let keys: Vec<Value> =
            paths.iter().map(|path| part(state, &entry, *path).map(folded)).collect::<Result<_, _>>()?;
        keyed.push((keys, entry));
    }
    keyed.sort_by(|(a, _), (b, _)| {
        let (a, b) = if is_reversed { (b, a) } else { (a, b) };
        a.iter().zip(b).map(|(a, b)| sorting(a, b)).find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    });
    Ok(keyed)
}

fn round(state: &mut State, value: Value, places: Option<i8>, method: Option<String>, options: Kwargs) -> Filtered {
    let (places, method) = (places.or(options.get("precision")?), method.or(options.get("method")?));
    options.assert_all_used()?;
    let rounding = match method.as_deref() {
        None | Some("common") => Rounding::HalfAway,
        Some("ceil") => Rounding::Up,
        Some("floor") => Rounding::Down,
        Some(_) => return Err(invalid("the method must be common, ceil or floor")),
    };
    rounded(&known(state, value)?, places.unwrap_or(0), rounding)
}

/// Those that [`super::rewrite`] puts in.
fn add_own(environment: &mut Environment<'static>) {
    environment.add_filter("_calculate", |state: &mut State, a: Value, sign: String, b: Value| -> Filtered {
        calculate(&known(state, a)?, &sign, &known(state, b)?)
    });
    environment.add_filter("_compare", |a: Value, sign: String, b: Value| compare(&a, &sign, &b));
    environment.add_filter("_each", each);
    environment.add_filter("_native", |value: Value| -> Filtered {
        let is_list = value.kind() == ValueKind::Seq;
        Ok(if is_list { value.try_iter()?.map(|entry| native(&entry)).collect() } else { native(&value) })
    });
    environment.add_filter("_in_quotes", |state: &mut State, value: Value| -> Filtered {
        let spelt = json_text(&text(&known(state, value)?)?);
        Ok(Value::from_safe_string(spelt[1..spelt.len() - 1].to_owned()))
    });
    environment.add_filter("_in_path", |state: &mut State, value: Value| -> Filtered {
        let is_blank = !value.is_safe() && text(&known(state, value.clone())?)?.is_empty();
        if is_blank {
            Err(invalid("a value in the path is NULL or empty, which would make it another address"))
        } else {
            Ok(value)
        }
    });
}

/// What `groupby` gives: a pair, whose parts also have names.
#[derive(Debug)]
struct Group([Value; 2]);

impl Object for Group {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let named = ["grouper", "list"].iter().position(|name| key.as_str() == Some(name));
        self.0.get(named.or(key.as_usize())?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(2)
    }
}

/// Jinja's own take NULL for an unknown name, or an unknown name for NULL.
fn add_for_attributes(environment: &mut Environment<'static>) {
    environment.add_filter("_map", minijinja::filters::map);
    environment.add_filter("map", |state: &mut State, list: Value, rest: Rest<Value>, options: Kwargs| -> Filtered {
        if rest.is_empty() && !options.has("default") && options.peek::<Value>("attribute")?.as_str().is_some() {
            return parts(state, list, &options).map(Value::from);
        }
        let options = options.args().next().is_some().then(|| options.clone().into());
        state.apply_filter("_map", &[list].into_iter().chain(rest.0).chain(options).collect::<Vec<_>>())
    });
    environment.add_filter("_groupby", minijinja::filters::groupby);
    environment.add_filter(
        "groupby",
        |state: &mut State, list: Value, path: Option<String>, options: Kwargs| -> Filtered {
            let path = path.map_or_else(|| options.get::<String>("attribute"), Ok)?;
            if options.has("default") {
                return state.apply_filter("_groupby", &[list, path.into(), options.into()]);
            }
            let minds_case = options.get::<Option<bool>>("case_sensitive")?.unwrap_or_default();
            options.assert_all_used()?;
            let order = Kwargs::from_iter([("attribute", Value::from(&path)), ("case_sensitive", minds_case.into())]);
            let all = sorted(state, list, &order)?;
            let groups = all.chunk_by(|(a, _), (b, _)| sorting(&a[0], &b[0]).is_eq()).map(|own| {
                let members = own.iter().map(|(_, entry)| entry.clone()).collect();
                Ok(Value::from_object(Group([part(state, &own[0].1, Some(&path))?, members])))
            });
            groups.collect()
        },
    );
    environment.add_filter("_selectattr", minijinja::filters::selectattr);
    environment.add_filter("_rejectattr", minijinja::filters::rejectattr);
    for name in ["selectattr", "rejectattr"] {
        environment.add_filter(name, move |state: &mut State, list: Value, rest: Rest<Value>| -> Filtered {
            let (all, word) = (entries(state, list)?, |at: usize| rest.get(at).and_then(Value::as_str));
            let may_lack = matches!(word(1), Some("defined" | "undefined" | "none"));
            if !may_lack && !all.is_empty() && all.iter().all(|entry| part(state, entry, word(0)).is_err()) {
                return Err(invalid(format!("no entry has \"{}\"", word(0).unwrap_or_default())));
            }
            state.apply_filter(&format!("_{name}"), &[all.into()].into_iter().chain(rest.0).collect::<Vec<_>>())
        });
    }
}

fn add_for_lists(environment: &mut Environment<'static>) {
    environment.add_filter("sum", |state: &mut State, list: Value, options: Kwargs| -> Filtered {
        let parts = parts(state, list, &options)?;
        parts.iter().filter(|own| !is_null(own)).try_fold(Value::from(0), |sum, own| calculate(&sum, "+", own))
    });
    environment.add_filter("sort", |state: &mut State, list: Value, options: Kwargs| -> Filtered {
        Ok(sorted(state, list, &options)?.into_iter().map(|(_, entry)| entry).collect())
    });
    for name in ["min", "max"] {
        environment.add_filter(name, move |state: &mut State, list: Value, options: Kwargs| -> Filtered {
            let mut all = sorted(state, list, &options)?.into_iter().filter(|(keys, _)| !is_null(&keys[0]));
            Ok(if name == "min" { all.next() } else { all.next_back() }.map_or_else(null, |(_, entry)| entry))
        });
    }
    environment.add_filter("_join", minijinja::filters::join);
    environment.add_filter(
        "join",
        |state: &mut State, list: Value, between: Option<Value>, options: Kwargs| -> Filtered {
            let texts =
                parts(state, list, &options)?.into_iter().map(|own| string(state, own)).collect::<Filtered>()?;
            state.apply_filter("_join", &[texts, between.unwrap_or_else(|| "".into())])
        },
    );
}

pub fn add(environment: &mut Environment<'static>, format: Format) {
    add_own(environment);
    add_for_lists(environment);
    add_for_attributes(environment);
    environment.add_filter("string", string);
    environment.add_filter("round", round);
    environment.add_filter("number", |state: &mut State, value: Value| -> Filtered { number(&known(state, value)?) });
    environment.add_filter("abs", |state: &mut State, value: Value| -> Filtered { absolute(&known(state, value)?) });
    environment.add_filter("int", |state: &mut State, value: Value| -> Filtered {
        rounded(&known(state, value)?, 0, Rounding::TowardZero)
    });
    environment.add_filter("float", |state: &mut State, value: Value| -> Filtered {
        calculate(&number(&known(state, value)?)?, "*", &Value::from(1.0))
    });
    environment.add_filter("_format", minijinja::filters::format);
    environment.add_filter("format", |state: &mut State, arguments: Rest<Value>| -> Filtered {
        state.apply_filter("_format", &arguments.iter().map(native).collect::<Vec<_>>())
    });
    environment.add_filter("tojson", move |state: &mut State, value: Value| -> Filtered {
        let json = json(&known(state, value)?)?;
        Ok(if format == Format::Json { Value::from_safe_string(json) } else { json.into() })
    });
    environment.add_filter("urlencode", |state: &mut State, value: Value| -> Filtered {
        Format::Form.escaped(&known(state, value)?).map(Value::from_safe_string)
    });
    environment.add_test("none", |value: Value| is_null(&value));
    environment.add_test("number", |value: Value| native(&value).is_number());
    let tests = ["== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge"];
    for names in tests.map(|names| names.split(' ').collect::<Vec<_>>()) {
        let sign = names[0];
        names.into_iter().for_each(|name| environment.add_test(name, move |a: Value, b: Value| compare(&a, sign, &b)));
    }
}
