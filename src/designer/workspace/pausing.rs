//! Sets the package's pause, and keeps it in step with the edits.

use serde_json::json;

use super::Workspace;
use crate::designer::gestures::Spot;
use crate::designer::pause::Pause;
use crate::designer::trials::Subject;
use crate::package::Port;

const CONDITION: &str = "condition";

impl Workspace {
    /// The selected output or wire, or the wire into the selected target.
    pub fn port_to_pause(&self) -> Option<Port> {
        Spot::of(&self.plan, &self.selection).from
    }

    /// With no `condition`, it keeps the one that it had.
    pub fn pause_at(&mut self, port: Port, condition: Option<String>) {
        let before = self.pause.take().map(|pause| pause.condition);
        self.pause = Some(Pause::new(port, condition.or(before).unwrap_or_default()));
    }

    pub fn go_on(&mut self, context: &egui::Context) {
        self.keep_pause(context);
        self.pause.iter_mut().for_each(|pause| pause.go_on(&self.plan, &self.worker.session, context));
    }

    pub(super) fn keep_pause(&mut self, context: &egui::Context) {
        let exists = |port: &Port| self.board.cards.get(&port.node).is_some_and(|card| card.outputs.contains(port));
        let Some(mut pause) = self.pause.take().filter(|pause| exists(&pause.port)) else { return };
        if pause.start_over(self.revision) {
            let (mut draft, spot) = (self.draft(), Spot { from: Some(pause.port.clone()), ..Spot::default() });
            let filter = draft.add("pause", "filter", &json!({ CONDITION: pause.condition }), &spot).ok();
            pause.trials.subject = filter.map(|node| Subject { node, property: CONDITION.to_owned() });
            pause.tried = Some(draft.plan);
        }
        pause.receive(&self.worker.session, context);
        self.pause = Some(pause);
    }
}
