//! Connection managers. A file's becomes a parameter, and a database's a connection.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::json;

use super::Tried;
use super::converter::Converter;
use super::draft::{Given, Node};
use super::expressions::{enclosed, literal};
use super::markup::Markup;
use super::parameters::{Origin, read};
use super::secrets::Secrets;
use crate::database::ole_db::Pairs;
use crate::formats::xml::Element;
use crate::spelling::free_name;
use crate::values::pattern;

pub const FILE: &str = "file";
pub const NEW_FILE: &str = "new_file";
pub const FOLDER: &str = "folder";
const DRIVER_NOTE: &str = "names a driver that Flumen had to guess. Check its connection_string.";

#[derive(Clone)]
pub struct Manager<'a> {
    pub name: String,
    /// None if its file is missing.
    pub element: Option<&'a Element>,
    is_shared: bool,
}

impl<'a> Manager<'a> {
    /// Such as `FLATFILE` or `ADO.NET`.
    pub fn sort(&self) -> String {
        let written = self.element.and_then(|own| own.setting("CreationName")).unwrap_or_default();
        written.split(':').next().unwrap_or_default().to_uppercase()
    }

    pub fn settings(&self) -> Option<&'a Element> {
        self.element?.data()
    }

    pub fn text(&self) -> &'a str {
        self.settings().and_then(|own| own.setting("ConnectionString")).unwrap_or_default()
    }

    pub fn is_excel(&self) -> bool {
        self.sort() == "EXCEL"
            || Pairs::of(self.text())
                .get(&["extended properties"])
                .is_some_and(|own| own.to_lowercase().contains("excel"))
    }

    fn computed(&self, property: &str) -> Option<&'a str> {
        self.element?.property_expressions().get(property).copied()
    }
}

#[derive(Default)]
pub struct Connections {
    /// By the names of their managers.
    parameters: IndexMap<String, String>,
    names: IndexMap<String, String>,
    pub databases: IndexMap<String, Node>,
    /// The sheets that a statement has dropped, each after the name of its workbook's manager.
    pub dropped: Vec<(String, String)>,
}

/// What a connection string that an expression builds has for one key.
fn part_of(expression: &str, key: &str) -> String {
    static SPELT_OUT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?is)^"[^"]*?(Data Source|SmtpServer)\s*=([^;?]*);"#));
    match SPELT_OUT.captures(expression) {
        Some(found) if found[2].matches('"').count() % 2 == 0 => {
            format!("\"{}\"", &found[2]).trim_start_matches("\"\" + ").trim_end_matches(" + \"\"").to_owned()
        }
        _ => {
            let (whole, key) = (enclosed(expression), format!("{key}=").to_uppercase());
            format!(
                "TOKEN(SUBSTRING({whole}, FINDSTRING(UPPER({whole}), \"{key}\", 1) + {}, 4000), \";\", 1)",
                key.len()
            )
        }
    }
}

/// What is left of a password in a variable's value.
static HIDDEN_PAIR: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)\b(?:password|pwd)\s*=\s*["']?\*\*\*["']?"#));

/// An expression for a connection string, without the part that adds the password.
fn without_password(expression: &str) -> String {
    static JOINED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i)\b(?:password|pwd)\s*=\s*"\s*\+\s*(?:@\w+|@\[[^\]]+\])"#));
    JOINED.replace_all(&Secrets::hide_assigned(expression), "\"").into_owned()
}

impl<'a> Converter<'a> {
    fn managers(&self) -> impl Iterator<Item = Manager<'a>> + use<'a> {
        let own = self.package.items("ConnectionManager").into_iter().map(|element| (element, false));
        let all = own.chain(self.project.managers.iter().map(|element| (element, true)));
        all.map(|(element, is_shared)| Manager { name: element.title().to_owned(), element: Some(element), is_shared })
    }

    /// By its id, its path or its name.
    pub fn manager(&mut self, written: &str, path: Option<&str>) -> Tried<Manager<'a>> {
        let id = written.trim().trim_end_matches(":external").trim_end_matches(":invalid");
        let name_in = |path: &str| Some(path.split_once("ConnectionManagers[")?.1.strip_suffix(']')?.to_owned());
        let name = name_in(id).or(path.and_then(name_in));
        let has_id = |own: &Manager| {
            own.element.is_some_and(|own| {
                own.key() == id || own.setting("DTSID").is_some_and(|own| own.eq_ignore_ascii_case(id))
            })
        };
        let has_name = |own: &Manager| own.name == name.as_deref().unwrap_or(id);
        if let Some(found) = self.managers().find(has_id).or_else(|| self.managers().find(has_name)) {
            return Ok(found);
        }
        if id.is_empty() {
            return Err("No connection was chosen for it.".to_owned());
        }
        // A task knows a shared connection by its id alone, but a component may also know the name.
        let components = self.package.descendants().into_iter();
        let mut namesakes =
            components.filter(|own| own.get("connectionManagerID").is_some_and(|own| own.starts_with(id)));
        let name = name.or_else(|| namesakes.find_map(|own| name_in(own.get("connectionManagerRefId")?)));
        let name = name.unwrap_or_else(|| {
            format!("missing {}", id.trim_matches(['{', '}']).split('-').next().unwrap_or_default())
        });
        self.remark(format!(
            "The connection \"{name}\" is neither in the package nor in a .conmgr file beside it. Fill it in."
        ));
        Ok(Manager { name, element: None, is_shared: true })
    }

    /// One of a manager's property expressions. Those see only the package's own variables.
    pub fn manager_expression(&mut self, manager: &Manager, property: &str) -> Tried<Option<String>> {
        let Some(text) = manager.computed(property) else { return Ok(None) };
        let inner = self.variables.split_off(self.package_variables.min(self.variables.len()));
        let expression = self.expression(text);
        self.variables.extend(inner);
        expression.map(Some)
    }

    fn remark_on_others(&mut self, manager: &Manager, handled: &[&str]) {
        let all = manager.element.map(Markup::property_expressions).unwrap_or_default();
        for name in all
            .keys()
            .filter(|name| !handled.contains(&name.as_str()) && !["Name", "Description"].contains(&name.as_str()))
        {
            self.remark(format!(
                "SSIS computes {name} of the connection \"{}\". Here it keeps its stored value.",
                manager.name
            ));
        }
    }

    fn manager_parameter(&mut self, manager: &Manager, value: &str, pick: Option<&str>) -> String {
        if !self.connections.parameters.contains_key(&manager.name) {
            let name = self.parameters.declare_text(&manager.name, value, pick);
            self.parameters
                .interface
                .extend(manager.is_shared.then(|| (Origin::Path(manager.name.clone()), name.clone())));
            self.connections.parameters.insert(manager.name.clone(), name);
        }
        read(&self.connections.parameters[&manager.name])
    }

    /// An expression for the path of a file, a folder or a workbook.
    pub fn path(&mut self, manager: &Manager, pick: &str) -> Tried<String> {
        self.remark_on_others(manager, &["ConnectionString", "ExcelFilePath", "ServerName"]);
        let whole = self.manager_expression(manager, "ConnectionString")?;
        if !manager.is_excel() {
            return Ok(whole.unwrap_or_else(|| self.manager_parameter(manager, manager.text(), Some(pick))));
        }
        let file =
            self.manager_expression(manager, "ExcelFilePath")?.or(self.manager_expression(manager, "ServerName")?);
        let stored = Pairs::of(manager.text());
        let stored = stored.get(&["data source"]).unwrap_or_default();
        let computed = file.or(whole.map(|whole| part_of(&whole, "Data Source")));
        Ok(computed.unwrap_or_else(|| self.manager_parameter(manager, stored, Some(pick))))
    }

    /// This package's parameter for one of the project's files, so that those that it runs get the same.
    pub fn shared_path(&mut self, name: &str) -> Option<String> {
        let manager = self.managers().find(|own| own.is_shared && own.name == name)?;
        if manager.sort() == "SMTP" {
            self.mail_server(&manager).ok().map(|own| own.expression())
        } else {
            self.path(&manager, FILE).ok()
        }
    }

    pub fn mail_server(&mut self, manager: &Manager) -> Tried<Given> {
        self.remark_on_others(manager, &["ConnectionString", "SmtpServer"]);
        let whole = self.manager_expression(manager, "ConnectionString")?.map(|whole| part_of(&whole, "SmtpServer"));
        let computed = self.manager_expression(manager, "SmtpServer")?.or(whole);
        let stored = Pairs::of(manager.text());
        let stored = stored.get(&["smtpserver"]).unwrap_or("localhost");
        Ok(Given::Computed(computed.unwrap_or_else(|| self.manager_parameter(manager, stored, None))))
    }

    /// The name of a database's connection.
    pub fn database(&mut self, manager: &Manager) -> Tried<String> {
        let (sort, mut pairs) = (manager.sort(), Pairs::of(manager.text()));
        let is_text = pairs.get(&["extended properties"]).is_some_and(|own| own.to_lowercase().starts_with("text"));
        if manager.is_excel() || is_text || !["OLEDB", "ADO.NET", "ADO", "ODBC", "SQLMOBILE", ""].contains(&&*sort) {
            return Err(format!("It sends SQL to \"{}\", which is no database that Flumen can reach.", manager.name));
        }
        self.remark_on_others(
            manager,
            &["ConnectionString", "ServerName", "InitialCatalog", "UserName", "Password", "RetainSameConnection"],
        );
        let [whole, server, catalog, user] = ["ConnectionString", "ServerName", "InitialCatalog", "UserName"]
            .map(|name| self.manager_expression(manager, name));
        let (mut whole, server, catalog, user) = (whole?.as_deref().map(without_password), server?, catalog?, user?);
        let starts_as = whole.as_deref().and_then(|whole| self.starting_text(whole)).filter(|text| !text.is_empty());
        if let Some(text) = starts_as {
            pairs = Pairs::of(&text);
            whole = match HIDDEN_PAIR.find(&text) {
                _ if !pairs.has_password() => whole,
                Some(pair) => whole.map(|whole| format!("REPLACE({whole}, {}, \"\")", literal(pair.as_str()))),
                None => {
                    self.remark(format!(
                        "SSIS computes the connection \"{}\" with its password. Here it is fixed, without that.",
                        manager.name
                    ));
                    None
                }
            };
        }
        if let Some(name) = self.connections.names.get(&manager.name) {
            return Ok(name.clone());
        }
        let name = free_name(manager.name.trim(), |name| self.connections.databases.contains_key(name));
        let class = manager.element.and_then(|own| own.setting("CreationName")).unwrap_or_default();
        let (odbc, is_guess) = pairs.for_odbc(class);
        if is_guess && manager.element.is_some() {
            self.note(format!("The connection \"{name}\" {DRIVER_NOTE}"));
        }
        let has_user = pairs.user().is_some() || user.is_some();
        let variable: String = name.chars().map(|sign| if sign.is_ascii_alphanumeric() { sign } else { '_' }).collect();
        let variable = format!("{}_PASSWORD", variable.trim_matches('_').to_uppercase());
        let needs_password = has_user && !pairs.is_windows_login();
        if needs_password {
            self.note(format!(
                "The connection \"{name}\" takes its password from the environment variable {variable}."
            ));
        }
        let mut node = Node::new(
            &name,
            "",
            json!({
                "kind": "odbc",
                "connection_string": manager.element.map(|_| &odbc),
                "windows_login": pairs.is_windows_login().then_some(true),
                "user": pairs.user().filter(|_| needs_password),
                "password_env": needs_password.then_some(variable),
            }),
        );
        let parts = [("Server", server), ("Database", catalog)].into_iter().filter_map(|(key, own)| Some((key, own?)));
        let parts: Vec<_> = parts.collect();
        if !parts.is_empty() {
            let fixed = Pairs::of(&odbc).without(&parts.iter().map(|(key, _)| *key).collect::<Vec<_>>());
            let computed = parts.iter().map(|(key, own)| format!(" + \";{key}=\" + {}", enclosed(own)));
            whole = Some(std::iter::once(literal(&fixed)).chain(computed).collect());
        }
        node.give("connection_string", whole.map(Given::Computed));
        node.give("user", user.filter(|_| needs_password).map(Given::Computed));
        self.connections.names.insert(manager.name.clone(), name.clone());
        self.connections.databases.insert(name.clone(), node);
        Ok(name)
    }
}
