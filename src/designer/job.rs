//! Work off the drawing thread. Dropping a job stops it, so a late answer is never seen.

use std::sync::mpsc;
use std::time::Duration;

use crate::engine::{self, Control};

/// While someone types, work waits this long for the next key.
pub const PAUSE: Duration = Duration::from_millis(80);

pub struct Job<T>(Option<(Control, mpsc::Receiver<T>)>);

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Job<T> {
    /// `work` may answer any number of times.
    pub fn start(context: &egui::Context, work: impl FnOnce(&dyn Fn(T), &Control) + Send + 'static) -> Self {
        let (control, (answers, inbox), context) = (Control::default(), mpsc::channel(), context.clone());
        let own = control.clone();
        engine::spawn(move || {
            work(&|answer| answers.send(answer).into_iter().for_each(|()| context.request_repaint()), &own);
            drop(answers);
            if !own.is_stopped() {
                context.request_repaint();
            }
        });
        Self(Some((control, inbox)))
    }

    /// The answers since the last call.
    pub fn answers(&mut self) -> Vec<T> {
        let mut answers = Vec::new();
        while let Some((_, inbox)) = &self.0 {
            match inbox.try_recv() {
                Ok(answer) => answers.push(answer),
                Err(mpsc::TryRecvError::Disconnected) => self.0 = None,
                Err(mpsc::TryRecvError::Empty) => break,
            }
        }
        answers
    }

    pub fn is_busy(&self) -> bool {
        self.0.is_some()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        if let Some((control, _)) = &self.0 {
            control.stop();
        }
    }
}
