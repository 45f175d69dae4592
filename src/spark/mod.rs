//! A package as a PySpark job, with one Spark SQL step for each node.
//!
//! What would not give Flumen's result is refused by its name. The Python that the steps need is in `assets/spark`.

mod expression;
mod faults;
mod kinds;
mod level;
mod node;
mod script;
mod select;
mod settings;
mod spelling;

use std::collections::{HashMap, HashSet};

use crate::diagnostic::Diagnostic;
use crate::engine::{self, Checked, Control, Plan, Planned, Session};
use crate::package::Port;
use crate::spelling::free_name;
use level::Level;
use node::{Node, Rows};
use script::Script;
use spelling::python;

type Translated<T> = Result<T, Diagnostic>;

fn cannot(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("The export to Spark has no faithful translation of {what}."))
}

/// It reads each source file, and asks each database that is read, to settle their columns.
pub fn export(plan: &Plan, session: &Session) -> Result<String, Vec<Diagnostic>> {
    let refusals =
        Vec::from_iter(plan.working().filter_map(|planned| Some(planned.node.locate(kinds::refusal(planned)?))));
    if !refusals.is_empty() {
        return Err(refusals);
    }
    // What cannot be read is reported by the check, or when its node is translated.
    for source in plan.working().filter(|planned| planned.wires.is_empty() && !planned.files(false).is_empty()) {
        let _ = engine::settle(plan, source.name(), session, &Control::default());
    }
    let checked = engine::check(plan, session);
    if checked.has_errors() {
        return Err(engine::discreet_problems(plan, &checked).into_iter().filter(Diagnostic::is_error).collect());
    }
    let mut export = Export::new(plan, &checked, session);
    let refusals =
        Vec::from_iter(plan.working().filter_map(|planned| Some(planned.node.locate(export.node(planned).err()?))));
    if !refusals.is_empty() {
        return Err(refusals);
    }
    if export.script.is_empty() {
        return Err(vec![Diagnostic::error("The package has no node that would run.")]);
    }
    let folder = crate::paths::real(&plan.folder);
    let folder = url::Url::from_directory_path(&folder).map_or(folder.display().to_string(), |url| {
        percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().into_owned()
    });
    Ok(export.script.text(&plan.scope.package_name, &folder))
}

struct Export<'a> {
    plan: &'a Plan,
    checked: &'a Checked,
    session: &'a Session,
    script: Script,
    /// The markers of each level, by the node that holds it.
    markers: HashMap<Option<&'a str>, HashMap<String, String>>,
    /// The names of views and markers that are taken, in small letters.
    words: HashSet<String>,
    wired: HashSet<&'a Port>,
    rows: HashMap<Port, Rows>,
}

impl<'a> Export<'a> {
    fn new(plan: &'a Plan, checked: &'a Checked, session: &'a Session) -> Self {
        let wired = plan.working().flat_map(|planned| planned.live_wires().map(|wire| &wire.from)).collect();
        let (script, markers, words, rows) = Default::default();
        let mut export = Self { plan, checked, session, script, markers, words, wired, rows };
        let parameters = &plan.package.parameters;
        let markers = parameters.iter().map(|own| (own.name.clone(), export.free_word(&format!(":{}", own.name))));
        let level = Level::new(&plan.scope, markers.collect());
        export.script.parameters = parameters.iter().filter_map(|own| level.declaration(own)).collect();
        export.markers.insert(None, level.markers);
        export.script.targets = plan.working().flat_map(|own| own.files(true)).map(|(_, path)| python(path)).collect();
        export
    }

    /// Markers, whose names start with a colon here, cannot be mistaken for views.
    fn free_word(&mut self, name: &str) -> String {
        let (sort, name) = name.split_at(name.starts_with(':').into());
        let word =
            free_name(&spelling::word(name), |word| self.words.contains(&format!("{sort}{word}").to_lowercase()));
        self.words.insert(format!("{sort}{word}").to_lowercase());
        word
    }

    fn node(&mut self, planned: &'a Planned) -> Translated<()> {
        // After a refusal, the columns are not known.
        let inputs: Option<Vec<_>> =
            planned.live_wires().map(|wire| Some((wire.input, self.rows.get(&wire.from)?.clone()))).collect();
        let Some((inputs, markers)) = inputs.zip(self.markers.get(&planned.container())) else { return Ok(()) };
        let level = Level::new(planned.scope(), markers.clone());
        let description = Some(&planned.common.description).filter(|text| !text.is_empty());
        let about = description.map(|text| format!(": {text}")).unwrap_or_default();
        self.script.heading(&format!("{} ({}){about}", planned.name(), planned.node.kind));
        let view = self.free_word(planned.name().trim_start_matches(':'));
        kinds::translate(&mut Node::new(self, planned, &level, view, inputs))
    }
}
