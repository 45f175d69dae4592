//! Another program while it runs. Threads serve its pipes, so that neither side can block the other.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::diagnostic::Diagnostic;
use crate::flow::{Done, Space, locked};
use crate::paths::explain;
use crate::values::format::{counted, one_line};

const GLANCE: Duration = Duration::from_millis(20);
/// How long to listen after its end. What it has left running may keep its pipes open for good.
const GRACE: Duration = Duration::from_secs(1);
/// Of its standard error, so much is kept from the start, and at least so much from the end.
const KEPT_BYTES: usize = 64 << 10;

/// Values that no message may show.
#[derive(Clone, Default)]
pub struct Secrets(pub Vec<String>);

impl Secrets {
    pub fn hidden(&self, text: &str) -> String {
        let lines = self.0.iter().flat_map(|secret| secret.lines()).filter(|line| !line.trim().is_empty());
        lines.fold(text.to_owned(), |text, line| text.replace(line, "***"))
    }
}

/// All that it takes to start a program.
#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    /// What messages call it, and the property that they are about.
    pub name: String,
    pub property: &'static str,
    pub arguments: Vec<OsString>,
    /// What stands in for them on Windows, where each program cuts its line itself.
    pub line: Option<String>,
    pub folder: PathBuf,
    pub environment: Vec<(String, String)>,
    pub secrets: Secrets,
    /// In seconds. 0 is no limit.
    pub timeout: u32,
    pub space: Space,
}

/// Dropping it ends the program.
pub struct Child {
    pub launch: Launch,
    process: std::process::Child,
    input: Option<Sender<Vec<u8>>>,
    output: Receiver<Vec<u8>>,
    errors: (Arc<Mutex<Vec<u8>>>, JoinHandle<()>),
    since: Instant,
}

fn listen(
    pipe: Option<impl Read + Send + 'static>,
    mut take: impl FnMut(&[u8]) -> bool + Send + 'static,
) -> JoinHandle<()> {
    thread::spawn(move || {
        let (Some(mut pipe), mut room) = (pipe, vec![0; 64 << 10]) else { return };
        loop {
            match pipe.read(&mut room) {
                Ok(count) if count > 0 && take(&room[..count]) => {}
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    })
}

impl Launch {
    /// Without a file for its standard input, that is what [`Child::send`] is given.
    pub fn start(self, input: Option<File>) -> Done<Child> {
        let mut command = Command::new(&self.program);
        match &self {
            #[cfg(windows)]
            Self { line: Some(line), .. } => std::os::windows::process::CommandExt::raw_arg(&mut command, line),
            Self { arguments, .. } => command.args(arguments),
        };
        command.current_dir(&self.folder).envs(self.environment.iter().cloned());
        command.stdin(input.map_or_else(Stdio::piped, Stdio::from)).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Otherwise a console window would flash up.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000);
        let mut process = command.spawn().map_err(|error| {
            Diagnostic::error(format!("Cannot start {}: {}.", self.name, explain(&error))).at(self.property)
        })?;
        let ((input, to_write), (has_read, output)) = (mpsc::channel::<Vec<u8>>(), mpsc::sync_channel(16));
        if let Some(mut pipe) = process.stdin.take() {
            // A program need not read its input.
            thread::spawn(move || to_write.into_iter().try_for_each(|bytes| pipe.write_all(&bytes)));
        }
        listen(process.stdout.take(), move |bytes| has_read.send(bytes.to_vec()).is_ok());
        let errors = Arc::new(Mutex::new(Vec::new()));
        let kept = errors.clone();
        let listener = listen(process.stderr.take(), move |bytes| {
            keep_ends(&mut locked(&kept), bytes);
            true
        });
        Ok(Child {
            launch: self,
            process,
            input: Some(input),
            output,
            errors: (errors, listener),
            since: Instant::now(),
        })
    }
}

/// What is left out is whole lines, so that no half of a secret stays.
fn keep_ends(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend_from_slice(more);
    if kept.len() > 4 * KEPT_BYTES {
        let tail = kept.len() - KEPT_BYTES;
        let start = memchr::memrchr(b'\n', &kept[..KEPT_BYTES]).unwrap_or(0);
        let end = memchr::memchr(b'\n', &kept[tail..]).map_or(kept.len(), |at| tail + at);
        kept.splice(start..end, "\n…".bytes());
    }
}

impl Child {
    pub fn send(&self, bytes: Vec<u8>) {
        drop(self.input.as_ref().map(|input| input.send(bytes)));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Starts the time of its timeout anew.
    pub fn renew(&mut self) {
        self.since = Instant::now();
    }

    fn check_time(&self) -> Done<()> {
        let Launch { timeout, name, space, .. } = &self.launch;
        if *timeout > 0 && self.since.elapsed().as_secs() >= u64::from(*timeout) {
            let message = format!(
                "{name} took more than {}, and was ended. If it needs longer, raise timeout.{}",
                counted((*timeout).into(), "second"),
                last_words(&self.errors())
            );
            return Err(Diagnostic::error(message).at("timeout"));
        }
        space.check_stop()
    }

    /// More of its standard output, until that is closed or, unless `to_the_end`, the program itself has ended.
    pub fn read(&mut self, to_the_end: bool) -> Done<Option<Vec<u8>>> {
        let mut ended: Option<Instant> = None;
        while ended.is_none_or(|ended| to_the_end || ended.elapsed() < GRACE) {
            self.check_time()?;
            match self.output.recv_timeout(GLANCE) {
                Ok(bytes) => return Ok(Some(bytes)),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => ended = ended.or(self.status()?.map(|_| Instant::now())),
            }
        }
        Ok(None)
    }

    fn status(&mut self) -> Done<Option<ExitStatus>> {
        self.process.try_wait().map_err(Diagnostic::internal)
    }

    pub fn wait(&mut self) -> Done<ExitStatus> {
        let mut ended: Option<Instant> = None;
        loop {
            match self.status()? {
                Some(status)
                    if self.errors.1.is_finished() || ended.get_or_insert_with(Instant::now).elapsed() > GRACE =>
                {
                    return Ok(status);
                }
                Some(_) => {}
                None => self.check_time()?,
            }
            thread::sleep(GLANCE / 10);
        }
    }

    /// Its standard error so far, for messages.
    pub fn errors(&self) -> String {
        self.launch.secrets.hidden(&String::from_utf8_lossy(&locked(&self.errors.0)))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

/// As in "It ended with the exit code 3".
pub fn ending(status: ExitStatus) -> String {
    status
        .code()
        .map_or_else(|| format!("was ended from outside ({status})"), |code| format!("ended with the exit code {code}"))
}

/// A sentence with the last lines of what a program has said, if it has said anything.
pub fn last_words(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last: Vec<String> = lines[lines.len().saturating_sub(5)..].iter().map(|line| one_line(line, 300)).collect();
    if last.is_empty() { String::new() } else { format!(" It last said: {}", last.join(" | ")) }
}
