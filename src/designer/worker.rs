//! Checks and previews off the drawing thread. Only the latest question is answered.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::engine::{self, Checked, Control, Plan, Preview, PreviewRequest, Session};
use crate::package::{Diagnostic, Port};
use crate::values::Schema;

/// While someone types, a preview waits this long for the next key.
pub const PAUSE: Duration = Duration::from_millis(80);

pub struct Previewed {
    /// What stands in the way of the rows that were asked for.
    pub errors: Vec<Diagnostic>,
    /// Those rows, or while there are errors, the rows that go into the node.
    pub rows: Option<(Port, Preview)>,
}

fn preview(
    plan: &Plan,
    checked: &Checked,
    request: &PreviewRequest,
    session: &Session,
    control: &Control,
) -> Previewed {
    let of = |port: &Port| {
        let request = PreviewRequest { port: port.clone(), ..request.clone() };
        engine::preview(plan, checked, &request, session, control).map(|preview| (request.port, preview))
    };
    match of(&request.port) {
        Ok(rows) => Previewed { errors: Vec::new(), rows: Some(rows) },
        Err(errors) => {
            let is_own = errors.iter().all(|error| error.node.as_ref() == Some(&request.port.node));
            let input = plan.nodes[&request.port.node].wires.first().filter(|_| is_own && !control.is_stopped());
            Previewed { errors, rows: input.and_then(|wire| of(&wire.from).ok()) }
        }
    }
}

enum Answer {
    Checked(Checked),
    Previewed(Port, Previewed),
    Seen(Port, Schema),
}

#[derive(Default)]
pub struct Worker {
    pub session: Arc<Session>,
    /// These stay until the next answers replace them, so that nothing flickers.
    pub checked: Checked,
    pub previewed: Option<(Port, Arc<Previewed>)>,
    /// The columns that previews have shown at the ports of which a check knows none.
    seen: HashMap<Port, Schema>,
    question: Option<(Control, mpsc::Receiver<Answer>)>,
}

impl Worker {
    pub fn ask(&mut self, plan: Arc<Plan>, request: Option<PreviewRequest>, context: &egui::Context) {
        self.cancel();
        let (answers, inbox) = mpsc::channel();
        let (control, session, context) = (Control::default(), self.session.clone(), context.clone());
        self.question = Some((control.clone(), inbox));
        engine::spawn(move || {
            let checked = engine::check(&plan, &session);
            let _ = answers.send(Answer::Checked(checked.clone()));
            context.request_repaint();
            std::thread::sleep(PAUSE);
            if let Some(request) = request.filter(|_| !control.is_stopped()) {
                let previewed = preview(&plan, &checked, &request, &session, &control);
                // Reading a whole file settles types that were only guessed.
                if (request.sample.is_none() || !checked.in_doubt.is_empty()) && !control.is_stopped() {
                    let _ = answers.send(Answer::Checked(engine::check(&plan, &session)));
                }
                let _ = answers.send(Answer::Previewed(request.port.clone(), previewed));
                context.request_repaint();
                // Columns that come from the data, as a pivot's do, are known only from their rows.
                let inputs = plan.nodes[&request.port.node].wires.iter().map(|wire| wire.from.clone());
                for port in inputs.filter(|port| !checked.columns.contains_key(port)) {
                    let request = PreviewRequest { port, ..request.clone() };
                    if let Ok(rows) = engine::preview(&plan, &checked, &request, &session, &control) {
                        let _ = answers.send(Answer::Seen(request.port, rows.table.schema));
                    }
                }
            }
            drop(answers);
            context.request_repaint();
        });
    }

    pub fn receive(&mut self) {
        while let Some((_, inbox)) = &self.question {
            match inbox.try_recv() {
                Ok(Answer::Checked(checked)) => self.checked = checked,
                Ok(Answer::Previewed(port, previewed)) => {
                    self.seen
                        .extend(previewed.rows.iter().map(|(port, rows)| (port.clone(), rows.table.schema.clone())));
                    self.previewed = Some((port, Arc::new(previewed)));
                }
                Ok(Answer::Seen(port, schema)) => drop(self.seen.insert(port, schema)),
                Err(mpsc::TryRecvError::Disconnected) => self.question = None,
                Err(mpsc::TryRecvError::Empty) => break,
            }
        }
    }

    pub fn columns(&self, port: &Port) -> Option<&Schema> {
        self.checked.columns.get(port).map(|columns| &columns.schema).or_else(|| self.seen.get(port))
    }

    pub fn is_busy(&self) -> bool {
        self.question.is_some()
    }

    fn cancel(&mut self) {
        if let Some((control, _)) = self.question.take() {
            control.stop();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.cancel();
    }
}
