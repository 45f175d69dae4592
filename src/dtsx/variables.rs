//! SSIS's variables and parameters. All become parameters of the package, since one keeps its value while its scope
//! is left.

use super::Tried;
use super::converter::Converter;
use super::markup::Markup;
use super::parameters::Origin;
use super::secrets::Secrets;
use super::types::Holds;
use crate::formats::xml::Element;
use crate::values::format::squeezed;

const PACKAGE: &str = "$Package";
const PROJECT: &str = "$Project";

#[derive(Clone)]
pub struct Variable {
    space: String,
    pub name: String,
    id: String,
    pub holds: Holds,
    /// None for one that holds an object or is computed, and for a project's until it is read.
    pub parameter: Option<String>,
    /// It is computed anew at each read.
    pub expression: Option<String>,
    stored: String,
    description: Option<String>,
    is_secret: bool,
    /// How many of the variables in sight its expression can see.
    pub sight: usize,
}

impl Variable {
    fn of(element: &Element, space: &str, holds: Holds, stored: &str) -> Self {
        Self {
            space: space.to_owned(),
            name: element.setting("ObjectName").or(element.get("Name")).unwrap_or_default().to_owned(),
            id: element.setting("DTSID").or(element.setting("ID")).unwrap_or_default().to_owned(),
            holds,
            parameter: None,
            expression: None,
            stored: stored.to_owned(),
            description: element.setting("Description").map(str::to_owned),
            is_secret: element.is("Sensitive"),
            sight: 0,
        }
    }

    fn full_name(&self) -> String {
        format!("{}::{}", self.space, self.name)
    }

    fn answers_to(&self, written: &str) -> bool {
        // A parameter is referred to by its id with the second group inverted.
        let id = |text: &str| {
            let groups = text.split('-').enumerate().filter(|(at, _)| *at != 1);
            groups.map(|(_, group)| group.to_uppercase()).collect::<String>()
        };
        match written.split_once("::") {
            Some((space, name)) => self.name == name && self.space == space,
            None => self.name == written || written.starts_with('{') && id(&self.id) == id(written),
        }
    }
}

impl Converter<'_> {
    /// Brings the parameters of the project and the package into sight.
    pub fn declare_parameters(&mut self, package: &Element) {
        for own in self.project.parameters.iter().flat_map(|all| all.items("Parameter")) {
            let holds = Holds::of_project_parameter(own.number("DataType"));
            self.admit(Variable::of(own, PROJECT, holds, own.setting("Value").unwrap_or_default()));
        }
        for own in package.items("PackageParameter") {
            let holds = Holds::of_variable(own.number("DataType"));
            let at = self.admit(Variable::of(own, PACKAGE, holds, own.setting("ParameterValue").unwrap_or_default()));
            let parameter = self.parameter_of(at);
            self.parameters.interface.insert(Origin::Argument(own.title().to_owned()), parameter.clone());
            if own.is("Required") {
                self.note(format!("SSIS requires a value for @{parameter} at each run. Here it has a default."));
            }
        }
    }

    /// Brings the variables of a task or a container into sight. The caller truncates `variables` when it leaves that.
    pub fn declare_variables(&mut self, owner: &Element) {
        let mut all = owner.items("Variable");
        all.retain(|own| own.setting("Namespace") != Some("System"));
        let sight = self.variables.len() + all.len();
        for own in all {
            let value = own.child("VariableValue");
            let holds = Holds::of_variable(value.map_or(8, |value| value.number("DataType")));
            let space = own.setting("Namespace").unwrap_or("User");
            let mut variable =
                Variable { sight, ..Variable::of(own, space, holds, value.map_or("", |value| &value.text)) };
            // One that reads itself keeps what is stored.
            let itself = format!("@[{}]", variable.full_name());
            let expression =
                own.setting("Expression").filter(|text| own.is("EvaluateAsExpression") && text.trim() != itself);
            variable.expression = expression.map(str::to_owned);
            let at = self.admit(variable);
            match &self.variables[at].expression {
                Some(text) => {
                    let text = squeezed(&self.secrets.hide_all(text));
                    let comment = format!("# {} is written out wherever it is read: {text}", own.title());
                    self.parameters.lines.push(comment.replace(char::is_control, " "));
                }
                None if holds != Holds::Object => drop(self.parameter_of(at)),
                None => {}
            }
        }
    }

    fn admit(&mut self, mut variable: Variable) -> usize {
        variable.is_secret |= variable.holds == Holds::Text && self.secrets.is_held_by(&variable.name);
        if variable.is_secret {
            self.secrets.learn(&std::mem::take(&mut variable.stored));
            variable.expression.take_if(|text| !text.contains('@'));
        }
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// The parameter of a variable, which is made at the first call.
    pub fn parameter_of(&mut self, at: usize) -> String {
        let variable = self.variables[at].clone();
        if let Some(parameter) = variable.parameter {
            return parameter;
        }
        let (holds, stored) = (variable.holds, Secrets::hide_assigned(&variable.stored));
        let default = holds.spell(&stored);
        let description = variable.description.as_deref().map(|text| self.secrets.hide_all(text));
        let spelt = default.clone().or(holds.spell("")).unwrap_or_default();
        let name = self.parameters.declare(&variable.name, holds, &spelt, &[("description", description.as_deref())]);
        if variable.is_secret || stored != variable.stored {
            self.note(format!("@{name} held a password, which was not copied. Give it at each run, if it is needed."));
        } else if default.is_none() {
            self.note(format!("@{name} had the value \"{stored}\", which its type cannot hold here. Set its default."));
        }
        if variable.space == PROJECT {
            self.parameters.interface.insert(Origin::Shared(variable.full_name()), name.clone());
        }
        self.variables[at].parameter = Some(name.clone());
        name
    }

    /// The innermost of the first `sight` variables that has this name or id.
    pub fn find_variable(&self, written: &str, sight: usize) -> Option<usize> {
        self.variables[..sight.min(self.variables.len())].iter().rposition(|own| own.answers_to(written.trim()))
    }

    /// A parameter for a name that the package does not declare. It may be its caller's, or its missing project's.
    pub fn undeclared(&mut self, written: &str) -> String {
        let origin = Origin::Undeclared(written.to_owned(), false);
        let name = self.parameters.interface.get(&origin).cloned().unwrap_or_else(|| {
            let name = self.parameters.declare_text(written.rsplit("::").next().unwrap_or_default(), "", None);
            self.parameters.interface.insert(origin, name.clone());
            self.parameters.untyped.insert(name.clone(), self.parameters.lines.len() - 1);
            name
        });
        let place = if written.starts_with(PROJECT) {
            "Project.params is missing or lacks"
        } else {
            "The package does not declare"
        };
        self.remark(format!("{place} {written}. Give the parameter {name} its default, and check its type."));
        name
    }

    /// The parameter that a task sets.
    pub fn assigned(&mut self, written: &str) -> Tried<String> {
        let written = written.trim().trim_start_matches('@').trim_start_matches('[').trim_end_matches(']');
        let Some(at) = self.find_variable(written, usize::MAX) else {
            if written.is_empty() {
                return Err("It names no variable.".to_owned());
            }
            let parameter = self.undeclared(written);
            self.parameters.interface.insert(Origin::Undeclared(written.to_owned(), true), parameter.clone());
            return Ok(parameter);
        };
        if self.variables[at].expression.is_some() {
            self.remark(format!("{written} is computed by an expression, so nothing reads the value that this sets."));
        }
        if self.variables[at].holds == Holds::Object {
            self.remark(format!("{written} is an Object in SSIS, and text here."));
        }
        Ok(self.parameter_of(at))
    }

    pub fn holds(&self, written: &str) -> Holds {
        self.find_variable(written, usize::MAX).map_or(Holds::Text, |at| self.variables[at].holds)
    }
}
