//! The package as a web page, or as a Spark job.

use std::path::Path;

use super::app::Designer;
use super::path_question::Purpose;
use super::results::Tab;
use super::waiting::Made;
use crate::diagnostic::Diagnostic;
use crate::engine::{self, Control, Plan, Session};
use crate::{lineage, paths, replacing, spark};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Page,
    Spark,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Page => "html",
            Self::Spark => "py",
        }
    }
}

impl Designer {
    /// It is made before a file is asked for, since it may be refused.
    pub(super) fn export(&mut self, format: Format, context: &egui::Context) {
        let Some(workspace) = self.workspace() else { return };
        let (package, file) = (workspace.document().whole().clone(), workspace.plan.file.clone());
        let Session { trusted, passwords, .. } = &*workspace.worker.session;
        // As a command would make it: from the defaults, and with nothing frozen or supposed.
        let session = Session { trusted: *trusted, passwords: passwords.clone(), ..Session::default() };
        let work = move |_: &Control| {
            let plan = Plan::new(package, file, &[]);
            let plan = if session.trusted { plan.trusted() } else { plan };
            match format {
                Format::Page => Ok(lineage::page(&plan, &engine::check(&plan, &session))),
                Format::Spark => spark::export(&plan, &session),
            }
        };
        self.wait_for("Exporting the package…", context, work, move |result| Made::Export(format, result));
    }

    pub(super) fn take_export(
        &mut self,
        format: Format,
        result: Result<String, Vec<Diagnostic>>,
        context: &egui::Context,
    ) {
        let Some(results) = self.editor.as_mut().map(|editor| &mut editor.results) else { return };
        match result {
            Ok(text) => {
                results.refusals = None;
                self.ask_for_path(Purpose::Export(format, text), context);
            }
            Err(refusals) => {
                results.refusals = Some((format, refusals));
                results.show_tab(Tab::Refusals);
            }
        }
    }
}

/// Returns what to say of it.
pub fn write(text: &str, path: &Path) -> Diagnostic {
    match replacing::replace(path, text.as_bytes()) {
        Ok(()) => Diagnostic::note(format!("Exported the package to {}.", path.display())),
        Err(error) => Diagnostic::error(paths::cannot_write(&path.to_string_lossy(), &error)),
    }
}
