//! What a tick in the tree of fields does to a node's `columns` and `outputs`.

use serde_json::{Value as Json, json};

use crate::formats::tree::{Path, Step};
use crate::package::name_problem;
use crate::spelling::free_name;

/// A field of the documents, by the names that lead to it from the top.
pub struct Field<'a> {
    pub names: &'a [&'a str],
    /// For each name, whether it is that of a list.
    pub lists: &'a [bool],
}

/// The settings as they are stored.
#[derive(Clone)]
pub struct Picks {
    /// The names that lead to the rows of the main output.
    pub rows: Vec<String>,
    pub columns: Vec<Json>,
    /// `None` for a kind with only one output.
    pub outputs: Option<Vec<Json>>,
}

/// The names in a path, if it has nothing else but `[*]`.
pub fn names_in(path: &str) -> Option<Vec<String>> {
    let mut path = Path::parse(path).ok()?;
    path.steps.retain(|step| *step != Step::Entries);
    Some(path.names()?.into_iter().map(str::to_owned).collect())
}

fn leads_to(start: &[String], names: &[&str]) -> bool {
    start.len() <= names.len() && start.iter().zip(names).all(|(own, name)| own == name)
}

fn is_at(column: &Json, path: &Path) -> bool {
    let bare = |mut path: Path| {
        path.steps.retain(|step| *step != Step::Entries);
        path
    };
    let stored = column.as_str().or(column["path"].as_str()).and_then(|text| Path::parse(text).ok());
    stored.map(bare) == Some(bare(path.clone()))
}

impl Picks {
    /// The names that lead from the top to the rows of each further output.
    fn places(&self) -> Vec<Option<Vec<String>>> {
        let (outputs, mut places) = (self.outputs.as_deref().unwrap_or_default(), Vec::<Option<Vec<String>>>::new());
        for output in outputs {
            let parent = outputs[..places.len()].iter().position(|own| output.get("parent") == Some(&own["name"]));
            let start = parent.map_or(Some(self.rows.clone()), |parent| places[parent].clone());
            let own = output["rows"].as_str().or(output["name"].as_str()).and_then(names_in);
            places.push(start.zip(own).map(|(start, own)| [start, own].concat()));
        }
        places
    }

    /// The innermost output that the field lies in, or `None` for the main one, and the names that lead to its rows.
    fn holder(&self, field: &Field) -> (Option<usize>, Vec<String>) {
        let places = self.places().into_iter().enumerate().filter_map(|(at, place)| Some((Some(at), place?)));
        let around = places.filter(|(_, place)| leads_to(place, field.names)).max_by_key(|(_, place)| place.len());
        around.unwrap_or((None, self.rows.clone()))
    }

    /// From a row at `start`. One that goes through a list gives all its values.
    fn path(start: &[String], field: &Field) -> Path {
        let shared = start.iter().zip(field.names).take_while(|(own, name)| own == *name).count();
        let steps = field.names.iter().zip(field.lists).skip(shared).flat_map(|(name, is_list)| {
            std::iter::once(Step::Name((*name).to_owned())).chain(is_list.then_some(Step::Entries))
        });
        Path { ups: start.len() - shared, steps: steps.collect(), wants_name: false }
    }

    fn columns_of(&self, output: Option<usize>) -> Vec<Json> {
        let stored = output.zip(self.outputs.as_ref()).map(|(at, outputs)| outputs[at]["columns"].as_array());
        stored.unwrap_or(Some(&self.columns)).cloned().unwrap_or_default()
    }

    fn set_columns(&mut self, output: Option<usize>, columns: Vec<Json>) {
        match output.zip(self.outputs.as_mut()) {
            Some((at, outputs)) => outputs[at]["columns"] = columns.into(),
            None => self.columns = columns,
        }
    }

    pub fn has(&self, field: &Field) -> bool {
        let (output, start) = self.holder(field);
        self.columns_of(output).iter().any(|column| is_at(column, &Self::path(&start, field)))
    }

    /// Each list on the way gets an output, if the kind has such. `kind` is the type to store for one value.
    pub fn add(&mut self, field: &Field, kind: Option<String>) {
        let (mut output, mut start) = self.holder(field);
        for end in (start.len() + 1..=field.names.len()).filter(|end| field.lists[end - 1]) {
            let Some(outputs) = self.outputs.as_mut().filter(|_| leads_to(&start, field.names)) else { break };
            let wished = Some(field.names[end - 1]).filter(|name| name_problem(name).is_none()).unwrap_or("items");
            let name = free_name(wished, |name| name == "errors" || outputs.iter().any(|own| own["name"] == name));
            let rows = Path::of_names(field.names[start.len()..end].iter().copied()).to_string();
            let mut new = json!({ "name": name });
            if rows != name {
                new["rows"] = rows.into();
            }
            output.into_iter().for_each(|parent| new["parent"] = outputs[parent]["name"].clone());
            outputs.push(new);
            (output, start) =
                (Some(outputs.len() - 1), field.names[..end].iter().map(|name| (*name).to_owned()).collect());
        }
        let (path, mut columns) = (Self::path(&start, field), self.columns_of(output));
        let kind = kind.map(|kind| if path.steps.contains(&Step::Entries) { "json".to_owned() } else { kind });
        let kind = kind.filter(|kind| kind != "text");
        columns.push(kind.map_or(json!(path.to_string()), |kind| json!({ "path": path.to_string(), "type": kind })));
        self.set_columns(output, columns);
    }

    /// An output goes with its last column, unless another lies within it. Returns the name of one that has gone.
    pub fn remove(&mut self, field: &Field) -> Option<String> {
        let (output, start) = self.holder(field);
        let mut columns = self.columns_of(output);
        columns.retain(|column| !is_at(column, &Self::path(&start, field)));
        let is_empty = columns.is_empty();
        self.set_columns(output, columns);
        let (at, outputs) = output.zip(self.outputs.as_mut()).filter(|_| is_empty)?;
        let is_needed = outputs.iter().any(|own| own.get("parent") == Some(&outputs[at]["name"]));
        (!is_needed).then(|| outputs.remove(at))?["name"].as_str().map(str::to_owned)
    }
}
