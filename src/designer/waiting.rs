//! What is made from the whole package while a dialog holds up all edits: a test, or an export.

use std::time::Instant;

use super::app::Designer;
use super::dialogs::Dialog;
use super::exports::Format;
use super::job::Job;
use super::results::Tab;
use crate::diagnostic::Diagnostic;
use crate::engine::testing::{self, Kept};
use crate::engine::{self, Control};

pub struct Waiting {
    pub heading: &'static str,
    pub started: Instant,
    job: Job<Made>,
}

pub enum Made {
    Test(Result<Kept, Vec<Diagnostic>>),
    Export(Format, Result<String, Vec<Diagnostic>>),
}

impl Designer {
    /// `wrap` says what the result of the `work` is.
    pub(super) fn wait_for<T>(
        &mut self,
        heading: &'static str,
        context: &egui::Context,
        work: impl FnOnce(&Control) -> Result<T, Vec<Diagnostic>> + Send + 'static,
        wrap: impl FnOnce(Result<T, Vec<Diagnostic>>) -> Made + Send + 'static,
    ) {
        let job = Job::start(context, move |answer, control| {
            answer(wrap(engine::guarded(|| Ok(work(control))).unwrap_or_else(|error| Err(vec![error]))))
        });
        self.dialog = Some(Dialog::Waiting(Waiting { heading, started: Instant::now(), job }));
    }

    /// Takes in the result once it is there.
    pub(super) fn go_on_waiting(&mut self, context: &egui::Context) {
        let Some(Dialog::Waiting(Waiting { job, .. })) = &mut self.dialog else { return };
        let Some(made) = job.answers().pop() else { return };
        self.dialog = None;
        match made {
            Made::Test(Ok(kept)) if kept.caution.is_some() => self.dialog = Some(Dialog::Caution(kept.into())),
            Made::Test(Ok(kept)) => self.add_test(kept),
            Made::Test(Err(errors)) => {
                let placed = |Diagnostic { node, message, .. }| match node {
                    Some(node) => format!("{node}: {message}"),
                    None => message,
                };
                let why: Vec<String> = errors.into_iter().take(5).map(placed).collect();
                self.dialog = Some(Dialog::Trouble("The preview cannot be kept as a test", why.join("\n")));
            }
            Made::Export(format, result) => self.take_export(format, result, context),
        }
    }

    pub(super) fn keep_test(&mut self, context: &egui::Context) {
        let Some((workspace, port)) = self.workspace().and_then(|own| Some((own, own.previewed_port()?))) else {
            return;
        };
        let (plan, session) = (workspace.plan.clone(), workspace.worker.session.clone());
        let work = move |control: &Control| {
            testing::keep(&plan, &engine::check(plan.informed(session.trusted), &session), &port, &session, control)
        };
        self.wait_for("Making the test…", context, work, Made::Test);
    }

    pub(super) fn add_test(&mut self, Kept { name, edit, summary, .. }: Kept) {
        let Some(editor) = &mut self.editor else { return };
        if editor.workspace.change(|draft| draft.apply_to_whole(&[edit])) {
            editor.workspace.notice = Some(Diagnostic::note(summary));
            editor.results.show_tab(Tab::Tests);
            editor.results.test = Some(name);
        }
    }
}
