//! Converts one package, and holds what its tasks and components share meanwhile.

use std::rc::Rc;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::json;

use super::connections::Connections;
use super::control::{Event, Recordsets};
use super::draft::{Draft, Given, Node, UNCONVERTED, Unit};
use super::layout::Layout;
use super::locale::Locale;
use super::markup::Markup;
use super::parameters::{Interface, Origin, Parameters};
use super::project::{ENCRYPTED, Parsed, Project};
use super::secrets::Secrets;
use super::variables::Variable;
use super::{Converted, Item, Status, Tried, verify};
use crate::formats::xml::Element;
use crate::package::MOST_NODES;
use crate::values::pattern;

const MOST_CALLERS: usize = 32;
/// Each may need a group around it, and a package takes 32.
const DEEPEST: usize = 16;
/// Properties that change nothing in a result.
const IDLE: [&str; 14] = [
    "name",
    "description",
    "delayvalidation",
    "defaultbuffermaxrows",
    "defaultbuffersize",
    "enginethreads",
    "timeout",
    "commandtimeout",
    "loggingmode",
    "buffertempstoragepath",
    "blobtempstoragepath",
    "bypassprepare",
    "maxconcurrentexecutables",
    "fastloadmaxinsertcommitsize",
];

/// A container or a task that is being converted.
pub struct Step<'a> {
    pub element: &'a Element,
    /// Its node, and before that any group around that.
    pub names: Vec<String>,
}

pub struct Converter<'a> {
    pub project: &'a Project,
    text: &'a str,
    pub package: &'a Element,
    pub layout: Layout,
    pub secrets: Secrets,
    pub parameters: Parameters,
    pub connections: Connections,
    pub recordsets: Recordsets,
    /// Those in sight, the outermost first.
    pub variables: Vec<Variable>,
    /// How many of them are in sight everywhere.
    pub package_variables: usize,
    pub trail: Vec<Step<'a>>,
    pub event: Option<Event<'a>>,
    pub locale: Locale,
    /// What can differ in the task or component at hand.
    pub remarks: Vec<String>,
    /// Its property expressions that are not used yet, by their names in small letters.
    pub computed: IndexMap<String, &'a str>,
    notes: Vec<String>,
}

fn depth(container: &Element) -> usize {
    let inner = container.items("Executable").into_iter().chain(container.items("EventHandler"));
    inner.map(|own| 1 + depth(own)).max().unwrap_or(0)
}

fn check(root: &Element) -> Tried<()> {
    let is_cipher =
        root.is("Encrypted") || root.child("EncryptedData").is_some() && root.items("Executable").is_empty();
    let parts = root.descendants().into_iter().filter(|own| ["Executable", "component"].contains(&own.local()));
    match root.local() {
        "Executable" if is_cipher || root.children.is_empty() && root.text.trim().len() > 40 => {
            Err(ENCRYPTED.to_owned())
        }
        "Executable" if parts.count() > MOST_NODES => {
            Err(format!("it is too large: the limit is {MOST_NODES} tasks and components"))
        }
        "Executable" if depth(root) > DEEPEST => {
            Err(format!("it is too large: the limit is {DEEPEST} containers in each other"))
        }
        "Executable" => Ok(()),
        other => Err(format!("it is no SSIS package, since it starts with <{other}>")),
    }
}

pub fn convert(project: &Project, name: &str) -> Tried<(Converted, Interface)> {
    let whole = || {
        let Parsed { text, root } = project.read(name)?;
        check(&root)?;
        let mut converter = Converter::new(project, &text, &root);
        let mut draft = converter.draft(name);
        verify::verify(&mut draft)?;
        let mut items = Vec::new();
        draft.level.each_unit("", &mut |prefix, unit| {
            unit.item.iter_mut().for_each(|item| item.note = converter.secrets.hide_all(&item.note));
            items.extend(unit.item.clone().map(|item| Item { node: format!("{prefix}{}", unit.name), ..item }));
        });
        let document = verify::document(&draft)?;
        Ok((Converted { document, items, notes: draft.to_do }, converter.parameters.interface))
    };
    whole().map_err(|why: String| format!("Cannot import {}: {why}.", project.source_of(name)))
}

impl<'a> Converter<'a> {
    fn new(project: &'a Project, text: &'a str, package: &'a Element) -> Self {
        let mut secrets = Secrets::default();
        project.managers.iter().chain([package]).for_each(|root| secrets.learn_from(root));
        Self {
            project,
            text,
            package,
            layout: Layout::of(package),
            secrets,
            parameters: Parameters::default(),
            connections: Connections::default(),
            recordsets: Recordsets::default(),
            variables: Vec::new(),
            package_variables: 0,
            trail: Vec::new(),
            event: None,
            locale: Locale::ENGLISH.or_id(package.number("LocaleID")),
            remarks: Vec::new(),
            computed: IndexMap::new(),
            notes: project.problems.clone(),
        }
    }

    fn draft(&mut self, file: &str) -> Draft {
        let package = self.package;
        self.declare_parameters(package);
        self.declare_variables(package);
        self.package_variables = self.variables.len();
        self.read_configurations();
        let mut level = self.whole_package();
        level.annotations.extend(self.layout.take_strays());
        std::mem::take(&mut self.recordsets).wire(&mut level);
        self.hide_secrets(&mut level);
        if self.layout.is_damaged {
            self.note("Some of the drawing could not be read, so positions or annotations may be missing.");
        }
        if !package.items("LogProvider").is_empty() {
            self.note("SSIS's log providers were left out. To keep a log, run with --report.");
        }
        if package.number("CheckpointUsage") > 0 {
            self.note("There are no checkpoints: a run that fails changes nothing, and the next starts afresh.");
        }
        Draft {
            name: package.setting("ObjectName").unwrap_or(file).to_owned(),
            description: package.setting("Description").map(|text| self.secrets.hide_all(text)),
            to_do: self.notes.iter().map(|note| self.secrets.hide_all(note)).collect(),
            parameters: self.parameters.lines.clone(),
            connections: std::mem::take(&mut self.connections.databases),
            level,
        }
    }

    /// Values from outside are not read. Only a caller's variable has its like here.
    fn read_configurations(&mut self) {
        for own in self.package.items("Configuration") {
            let [source, target] =
                ["ConfigurationString", "ConfigurationVariable"].map(|name| own.setting(name).unwrap_or_default());
            let variable = target.split_once("Variables[").and_then(|(_, rest)| rest.split_once(']'));
            match variable.and_then(|(name, _)| self.find_variable(name, usize::MAX)) {
                Some(at) if own.number("ConfigurationType") == 0 => {
                    let parameter = self.parameter_of(at);
                    self.parameters.interface.insert(Origin::Shared(source.to_owned()), parameter);
                }
                _ => self.note(format!(
                    "The configuration \"{}\" ({source}) can set values from outside in SSIS. It was not read: check the parameters and connections.",
                    own.title()
                )),
            }
        }
    }

    /// What the package of this name takes from its caller, if the project has it.
    pub fn interface_of(&self, package: &str) -> Option<Rc<Interface>> {
        let (name, known) = (self.project.name_of(package)?, &self.project.interfaces);
        let callers = known.borrow().values().filter(|own| own.is_none()).count();
        if callers < MOST_CALLERS && !known.borrow().contains_key(name) {
            known.borrow_mut().insert(name.to_owned(), None);
            let interface = convert(self.project, name).map(|(_, interface)| interface).unwrap_or_default();
            known.borrow_mut().insert(name.to_owned(), Some(interface.into()));
        }
        known.borrow().get(name)?.clone()
    }

    pub fn remark(&mut self, remark: impl Into<String>) {
        self.remarks.push(remark.into());
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        self.notes.extend((!self.notes.contains(&note)).then_some(note));
    }

    /// The expression that sets this property of the task or component at hand.
    pub fn computed(&mut self, property: &str) -> Tried<Option<String>> {
        self.computed.shift_remove(&property.to_lowercase()).map(|text| self.expression(text)).transpose()
    }

    pub fn given(&mut self, property: &str, stored: Option<&str>) -> Tried<Option<Given>> {
        Ok(self.computed(property)?.map(Given::Computed).or(stored.map(|text| Given::Text(text.to_owned()))))
    }

    /// The report's entry for the task or component at hand, with all that was remarked since the last.
    pub fn item(&mut self, name: &str, component: &str, refusal: Option<&str>) -> Item {
        let (mut item, computed) = (Item::new(name, component), std::mem::take(&mut self.computed));
        for (property, text) in computed.iter().filter(|(property, _)| !IDLE.contains(&property.as_str())) {
            self.remark(format!("SSIS computes its {property} as {}. Here that keeps its stored value.", text.trim()));
        }
        let remarks = std::mem::take(&mut self.remarks);
        match refusal {
            Some(reason) => item.remark(Status::Manual, reason),
            None => remarks.iter().for_each(|remark| item.remark(Status::Approximate, remark)),
        }
        item
    }

    /// The node for what cannot be converted. It keeps a script's own code, and then the XML without compiled code.
    pub fn unconverted(&self, name: &str, component: &str, element: &Element, reason: &str) -> Node {
        let is_code = |own: &Element| own.text.contains("lass ScriptMain");
        let is_left_out = |own: &&Element| {
            let is_compiled = own.local() == "BinaryItem" || own.get("name") == Some("BinaryCode");
            is_compiled || is_code(own) || own.local() == "EncryptedData" || own.is("Sensitive")
        };
        let code =
            element.descendants().into_iter().filter(|own| is_code(own)).map(|own| format!("{}\n\n", own.text.trim()));
        let (code, mut original, mut at) = (code.collect::<String>(), String::new(), element.extent().start);
        for part in element.descendants().into_iter().skip(1).filter(is_left_out).map(Element::extent) {
            if part.start >= at {
                original.push_str(self.text.get(at..part.start).unwrap_or_default());
                at = part.end;
            }
        }
        original.push_str(self.text.get(at..element.extent().end).unwrap_or_default());
        let before = self.text.get(..element.extent().start).unwrap_or_default();
        let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        let original = (code + &*original.replace(&format!("\n{indent}"), "\n")).replace("\r\n", "\n");
        Node::new(name, UNCONVERTED, json!({ "component": component, "reason": reason, "original": original }))
    }

    /// SSIS fills in a description of its own, which says nothing of this package.
    pub fn describe(unit: &mut Unit, element: &Element) {
        static STOCK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"^(?:[\w .]+ (?:Task|Container|Source|Destination)$|Creates new column values|Converts data from one|Sorts input data",
                "|Joins additional columns|Routes data rows|Combines? (?:rows from|two sorted)|Distributes every input|Aggregates data",
                "|Counts the rows|Runs an SQL statement for each|Updates a slowly|Defines a repeating workflow|Writes data to a cache)"
            ))
        });
        let is_stock = |text: &str| {
            let maker = element.setting("contactInfo").unwrap_or_default();
            STOCK.is_match(text) || element.title().starts_with(text) || maker.starts_with(text)
        };
        let description =
            element.setting("Description").or(element.setting("description")).filter(|text| !is_stock(text));
        unit.main().into_iter().for_each(|node| node.set(json!({ "description": description })));
    }
}
