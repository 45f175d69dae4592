//! The tasks that become one node each.

use serde_json::{Map, json};

use crate::database::ole_db::Pairs;
use crate::dtsx::Tried;
use crate::dtsx::connections::{FILE, FOLDER, NEW_FILE};
use crate::dtsx::converter::Converter;
use crate::dtsx::draft::{Given, Node};
use crate::dtsx::expressions::enclosed;
use crate::dtsx::markup::{Markup, is_true};
use crate::dtsx::parameters::{Origin, read};
use crate::dtsx::project::converted_name;
use crate::formats::listing::base_name;
use crate::formats::xml::Element;

/// By the element that holds their settings, since that is the same in every version.
const TITLES: [(&str, &str); 7] = [
    ("SqlTaskData", "Execute SQL Task"),
    ("ExecutePackageTask", "Execute Package Task"),
    ("FileSystemData", "File System Task"),
    ("ExecuteProcessData", "Execute Process Task"),
    ("SendMailTaskData", "Send Mail Task"),
    ("ExpressionTask", "Expression Task"),
    ("ScriptProject", "Script Task"),
];

/// A maintenance task has the settings of an Execute SQL Task too.
fn is_maintenance(task: &Element) -> bool {
    task.setting("ExecutableType").is_some_and(|class| class.contains("Maintenance") && !class.contains("TSQLExecute"))
}

pub fn title(task: &Element) -> Option<&'static str> {
    let data = task.data().filter(|_| !is_maintenance(task))?;
    TITLES.iter().find(|(element, _)| *element == data.local()).map(|(_, title)| *title)
}

/// Whether Flumen has a kind for such tasks.
pub fn is_known(title: &str) -> bool {
    TITLES.iter().any(|(_, own)| own.starts_with(title) && *own != "Script Task")
}

/// Whether it is one of these tasks, and was only ever dropped on the canvas.
pub fn is_blank(task: &Element, title: &str) -> bool {
    let has_settings = task.data().is_some_and(|data| data.tag.data().next().is_some() || !data.children.is_empty());
    let is_known = is_known(title);
    let is_blank_loop = title.starts_with("For ") && task.setting("EvalExpression").is_none()
        || title.starts_with("Foreach ") && task.child("ForEachEnumerator").is_none();
    (is_known && !has_settings || is_blank_loop) && task.property_expressions().is_empty()
}

fn is_windows_path(text: &str) -> bool {
    text.starts_with("\\\\") || text.get(1..3) == Some(":\\")
}

impl Converter<'_> {
    pub(super) fn plain_task(&mut self, task: &Element, name: &str, title: &str) -> Tried<Node> {
        let data = task.data().filter(|_| !is_maintenance(task));
        match data.map(|data| (data.local(), data)) {
            Some(("SqlTaskData", data)) => self.execute_sql(data, name),
            Some(("ExecutePackageTask", data)) => self.execute_package(data, name),
            Some(("FileSystemData", data)) => self.file_system(data, name),
            Some(("ExecuteProcessData", data)) => self.execute_process(data, name),
            Some(("SendMailTaskData", data)) => self.send_mail(data, name),
            Some(("ExpressionTask", data)) if data.setting("Expression").is_some_and(|text| !text.contains('=')) => {
                Ok(Node::new(name, super::GROUP, json!({ "description": data.setting("Expression") })))
            }
            Some(("ExpressionTask", data)) => {
                let value = self.assignment(data.setting("Expression").ok_or("It has no expression.")?)?;
                Ok(Node::new(name, "set_parameter", json!({ "values": [value] })))
            }
            _ if title.contains("Script") => {
                Err("Flumen runs no C# or Visual Basic. A Set Parameter, a File Task or a Python node may do its work."
                    .to_owned())
            }
            _ => Err(format!("Flumen has no kind for the {title}. A Run Program may do its work.")),
        }
    }

    /// A stored path becomes a parameter.
    fn path_setting(&mut self, property: &str, stored: Option<&str>, wanted: &str, pick: &str) -> Tried<Option<Given>> {
        Ok(match self.given(property, stored)? {
            Some(Given::Text(path)) if is_windows_path(&path) => {
                Some(Given::Computed(read(&self.parameters.declare_text(wanted, &path, Some(pick)))))
            }
            other => other,
        })
    }

    fn execute_package(&mut self, data: &Element, name: &str) -> Tried<Node> {
        let text_of =
            |element: &Element, name: &str| element.child(name).map_or(String::new(), |own| own.text.trim().to_owned());
        let (mut file, mut computed) = (text_of(data, "PackageName"), self.computed("PackageName")?);
        if !is_true(&text_of(data, "UseProjectReference"))
            && (file.is_empty() || !text_of(data, "Connection").is_empty())
        {
            let manager = self.manager(&text_of(data, "Connection"), None)?;
            if manager.sort() == "FILE" {
                (file, computed) = (manager.text().to_owned(), self.manager_expression(&manager, "ConnectionString")?);
            }
        }
        // Only its name counts, since the packages of a project are converted into one folder.
        let mut node = Node::new(name, "run_package", json!({}));
        match computed.as_deref().map(enclosed) {
            Some(path) => {
                file = self.starting_text(&path).unwrap_or(file);
                let last = format!(r#"TOKEN({path}, "\\/", TOKENCOUNT({path}, "\\/"))"#);
                node.give("package", Given::Computed(format!(r#"REPLACE({last}, ".dtsx", "") + ".flumen""#)));
            }
            None if file.is_empty() => return Err("It names no package.".to_owned()),
            None => node.give("package", Given::Text(converted_name(&file))),
        }
        let file = converted_name(&file).replace(".flumen", ".dtsx");
        let (interface, mut arguments) = (self.interface_of(&file), Map::new());
        if interface.is_none() {
            self.remark(format!("{} is not in this project. Import it into the same folder.", base_name(&file)));
        }
        for (origin, parameter) in interface.iter().flat_map(|all| all.iter()) {
            let value = match origin {
                Origin::Undeclared(variable, true) => {
                    return Err(format!(
                        "{file} sets {variable} of its caller, but a package hands no value back here. Put its nodes into a group."
                    ));
                }
                Origin::Shared(variable) | Origin::Undeclared(variable, _)
                    if self.find_variable(variable, usize::MAX).is_some() =>
                {
                    self.variable(variable).ok()
                }
                Origin::Undeclared(variable, _) if !variable.starts_with('$') => {
                    self.remark(format!(
                        "{file} reads {variable}, which this package does not have either. Pass it in parameters."
                    ));
                    None
                }
                Origin::Path(manager) => self.shared_path(manager),
                _ => None,
            };
            arguments.extend(value.map(|value| (parameter.clone(), value.into())));
        }
        for assignment in data.all("ParameterAssignment") {
            let own = text_of(assignment, "ParameterName");
            let known = interface.as_ref().and_then(|all| all.get(&Origin::Argument(own.clone())).cloned());
            let value = self.variable(&text_of(assignment, "BindedVariableOrParameterName"))?;
            if known.is_none() && interface.is_some() {
                self.remark(format!("{file} has no parameter {own}, so that is not passed."));
                continue;
            }
            // Without a bracket, a constant would be taken for plain text.
            arguments
                .insert(known.unwrap_or(own), if value.contains('@') { value } else { format!("({value})") }.into());
        }
        node.set(json!({ "parameters": arguments }));
        Ok(node)
    }

    /// The path in a variable, or in a file connection. With it goes whether that is known to be a folder's.
    fn file_operand(&mut self, data: &Element, side: &str, pick: &str) -> Tried<(Given, bool)> {
        let written = data.setting(&format!("Task{side}Path")).ok_or(format!("It has no {}.", side.to_lowercase()))?;
        if data.is(&format!("TaskIs{side}Variable")) {
            return Ok((Given::Computed(self.variable(written)?), false));
        }
        let manager = self.manager(written, None)?;
        let is_folder = manager.settings().is_some_and(|own| own.number("FileUsageType") >= 2);
        Ok((Given::Computed(self.path(&manager, if is_folder { FOLDER } else { pick })?), is_folder))
    }

    fn file_system(&mut self, data: &Element, name: &str) -> Tried<Node> {
        let (operation, target) = match data.setting("TaskOperationType").unwrap_or("CopyFile") {
            "CopyFile" => ("copy", Some("to")),
            "MoveFile" => ("move", Some("folder")),
            "RenameFile" => ("move", Some("to")),
            "DeleteFile" => ("delete", None),
            "CreateDirectory" => ("create_folder", None),
            "DeleteDirectory" => ("delete_folder", None),
            "DeleteDirectoryContent" => ("empty_folder", None),
            "CopyDirectory" => ("copy_folder", Some("folder")),
            "MoveDirectory" => ("move_folder", Some("folder")),
            "SetAttributes" => {
                self.remark("Flumen sets no attributes of files, so it does nothing here.");
                return Ok(Node::new(name, super::GROUP, json!({})));
            }
            other => return Err(format!("A File Task has no operation like {other}.")),
        };
        let replaces = data.is("TaskOverwriteDestFile") && (target.is_some() || operation == "create_folder");
        let mut node =
            Node::new(name, "file_task", json!({ "operation": operation, "if_exists": replaces.then_some("replace") }));
        node.give(
            "path",
            self.file_operand(data, "Source", if operation.ends_with("_folder") { FOLDER } else { FILE })?.0,
        );
        if let Some(target) = target {
            let (path, is_folder) =
                self.file_operand(data, "Destination", if target == "to" { NEW_FILE } else { FOLDER })?;
            node.give(if is_folder { "folder" } else { target }, path);
        }
        Ok(node)
    }

    fn execute_process(&mut self, data: &Element, name: &str) -> Tried<Node> {
        let success = data.number("SuccessValue");
        let settings =
            json!({ "timeout": data.number("TimeOut").max(0), "exit_codes": (success != 0).then_some([success]) });
        let mut node = Node::new(name, "run_program", settings);
        let program = self.path_setting("Executable", data.setting("Executable"), &format!("{name}_program"), FILE)?;
        node.give("program", program.ok_or("It names no program.")?);
        node.give("command_line", self.given("Arguments", data.setting("Arguments"))?);
        node.give(
            "folder",
            self.path_setting("WorkingDirectory", data.setting("WorkingDirectory"), &format!("{name}_folder"), FOLDER)?,
        );
        let input = data.setting("StandardInputVariable").map(|variable| self.variable(variable)).transpose()?;
        node.give("input_text", input.map(Given::Computed));
        for (setting, property) in
            [("StandardOutputVariable", "output_to"), ("StandardErrorVariable", "error_output_to")]
        {
            node.give(
                property,
                data.setting(setting).map(|variable| self.assigned(variable)).transpose()?.map(Given::Text),
            );
        }
        self.remark("The program sees what this run writes only if it is the last step. Check that it and the paths in its arguments exist here.");
        if data.setting("FailTaskIfReturnCodeIsNotSuccessValue").is_some_and(|own| !is_true(own)) {
            self.remark("SSIS takes any exit code for success. List in exit_codes those that can come.");
        }
        Ok(node)
    }

    fn send_mail(&mut self, data: &Element, name: &str) -> Tried<Node> {
        let manager = self.manager(data.setting("SMTPServer").unwrap_or_default(), None)?;
        let pairs = Pairs::of(manager.text());
        let has = |key: &str| pairs.get(&[key]).is_some_and(is_true);
        let security = if has("enablessl") { "starttls" } else { "none" };
        let settings = json!({ "security": security, "port": 25, "important": data.get("Priority") == Some("High"), "quote_failure": false });
        let mut node = Node::new(name, "send_mail", settings);
        node.give("server", self.mail_server(&manager)?);
        for (property, setting) in [("to", "To"), ("cc", "CC"), ("bcc", "BCC"), ("from", "From")] {
            node.give(property, self.given(&format!("{setting}Line"), data.setting(setting))?);
        }
        node.give("subject", self.given("Subject", data.setting("Subject").or(Some("(no subject)")))?);
        let body = match (data.get("MessageSourceType"), data.setting("MessageSource")) {
            (Some("Variable" | "2"), Some(variable)) => Some(Given::Computed(self.variable(variable)?)),
            (Some("FileConnection" | "1"), Some(file)) => {
                let file = self.manager(file, None)?;
                self.remark("Its text is in a file, which is attached in place of being the body.");
                node.give("attachments[0]", Given::Computed(self.path(&file, FILE)?));
                node.push("attachments", "".into());
                None
            }
            (_, text) => self.given("MessageSource", text)?,
        };
        node.give("body", body);
        let listed = data.children.iter().filter_map(|own| own.get("FileName")).chain(data.setting("FileAttachments"));
        let mut stored: Vec<&str> = listed.flat_map(|list| list.split('|')).collect();
        if let Some(list) = self.computed("FileAttachments")?.as_deref().map(enclosed) {
            let each = format!(r#"{list} == "" ? "[]" : "['''" + REPLACE({list}, "|", "''', '''") + "''']""#);
            node.give("attachments", Given::Computed(each));
            stored.clear();
        }
        for path in stored {
            let file = read(&self.parameters.declare_text(&format!("{name}_attachment"), path, Some(FILE)));
            let at = node.settings.get("attachments").and_then(|all| all.as_array()).map_or(0, Vec::len);
            node.push("attachments", "".into());
            node.give(&format!("attachments[{at}]"), Given::Computed(file));
        }
        self.remark("The mail leaves once the run has committed or failed, not at its turn.");
        if has("usewindowsauthentication") {
            self.remark("SSIS signs in with the Windows account. Give user and password_env.");
        }
        Ok(node)
    }
}
