//! A request from first try to last, and many of them side by side.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::pace::{Pace, TICK, back_off, retry_after};
use super::wire::{Breakdown, Wire};
use super::{Credential, Failure, Method, Request, Response, Route, shown};
use crate::flow::{Space, locked};
use crate::values::format::{grouped, one_line, squeezed};

const MOST_REDIRECTS: usize = 10;
/// A service that asks for a longer pause is not tried again.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Options {
    pub credential: Credential,
    pub route: Route,
    /// For each try.
    pub timeout: Duration,
    pub retries: u32,
    pub concurrency: usize,
    pub per_minute: Option<u32>,
    pub most_megabytes: u32,
}

pub struct Client {
    options: Options,
    wire: Wire,
    pace: Pace,
    space: Space,
    /// Held while a list is worked on, so that two batches together keep to the concurrency.
    turn: Mutex<()>,
}

impl Client {
    /// It reaches nothing until it sends.
    pub fn new(options: Options, space: &Space) -> Self {
        let wire = Wire::new(&options.route, options.timeout, options.most_megabytes, options.concurrency);
        Self { pace: Pace::new(options.per_minute), options, wire, space: space.clone(), turn: Mutex::default() }
    }

    /// Does `work`, which sends, for each number below `count`, several at a time. The results are in order.
    /// None is begun after one that `is_last`, or once the run is stopped, so there may be fewer than `count`.
    pub fn each<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> T + Sync,
        is_last: impl Fn(&T) -> bool + Sync,
    ) -> Vec<T> {
        let _turn = locked(&self.turn);
        let (next, has_ended, done) = (AtomicUsize::new(0), AtomicBool::new(false), Mutex::new(Vec::new()));
        let worker = || {
            while !has_ended.load(Ordering::Relaxed) && !self.space.is_stopped() {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(result) = (at < count).then(|| work(at)) else { return };
                has_ended.fetch_or(is_last(&result), Ordering::Relaxed);
                locked(&done).push((at, result));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.options.concurrency.min(count) {
                // If the system has no thread to spare, the others do its share.
                drop(std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, worker));
            }
            worker();
        });
        let mut done = std::mem::take(&mut *locked(&done));
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// As `send`, but any status other than 2xx is a failure.
    pub fn call(&self, request: &Request) -> Result<Response, Failure> {
        let response = self.send(request)?;
        if response.is_success() { Ok(response) } else { Err(self.refusal(&response, None)) }
    }

    /// The last answer, whatever its status, after all redirects and retries.
    pub fn send(&self, request: &Request) -> Result<Response, Failure> {
        let mut request = request.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.with_retries(&request)?;
            let link = response.header("location").filter(|_| matches!(response.status, 301..=303 | 307 | 308));
            let Some(link) = link else { return Ok(response) };
            if response.status == 303 {
                (request.method, request.body, request.can_repeat) = (Method::GET, None, true);
                request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
            }
            // After 301 and 302, a browser would drop the body, and so the write would be lost unseen.
            let keeps_sense = request.method.is_safe() || response.status >= 307 && request.stays_home(link);
            let next = request.following(&response.url, link).and_then(|next| match keeps_sense {
                true => Ok(next),
                false => Err(format!("it leads to {}, so set the address to that", shown(&next.url))),
            });
            match next {
                Ok(next) => request = next,
                Err(why) => {
                    response.remark = format!(". The redirect was not followed: {why}");
                    return Ok(response);
                }
            }
        }
        Err(self.failure(&format!("{} redirects more than {MOST_REDIRECTS} times", shown(&request.url))))
    }

    /// An answer as a failure. It quotes `complaint`, or else the start of the body.
    pub fn refusal(&self, response: &Response, complaint: Option<&str>) -> Failure {
        let body = String::from_utf8_lossy(&response.body[..response.body.len().min(1 << 16)]);
        let words = squeezed(&self.without_secret(complaint.unwrap_or(&body)));
        let said = if words.is_empty() { words } else { format!(". It says: {}", one_line(&words, 300)) };
        let start = format!("{} answered {}{}", shown(&response.url), response.status_in_words(), response.remark);
        Failure { status: Some(response.status), message: self.without_secret(&start) + &*said }
    }

    /// For any words of the service's that go into a message.
    pub fn without_secret(&self, text: &str) -> String {
        self.options.credential.spellings().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    fn failure(&self, message: &str) -> Failure {
        Failure { status: None, message: self.without_secret(message) }
    }

    fn with_retries(&self, request: &Request) -> Result<Response, Failure> {
        let (signed, mut tries, mut earliest) = (self.signed(request), 0, Instant::now());
        loop {
            let result = self.pace.wait(earliest, &self.space).then(|| self.exchange(&signed)).flatten();
            let result = result.ok_or_else(|| self.failure("it was stopped"))?;
            tries += 1;
            let (may_pass, is_unsent) = match &result {
                Ok(response) if response.status == 500 => (!request.is_soap, false),
                Ok(response) => (matches!(response.status, 408 | 429 | 502..=504 | 506..), false),
                Err(breakdown) => (breakdown.may_pass, breakdown.is_unsent),
            };
            let pause = result
                .as_ref()
                .ok()
                .filter(|_| may_pass)
                .and_then(|response| retry_after(response.header("retry-after")?, chrono::Utc::now()));
            pause.iter().filter(|pause| **pause <= LONGEST_PAUSE).for_each(|pause| self.pace.pause(*pause));
            let remark = match pause.filter(|pause| *pause > LONGEST_PAUSE) {
                _ if !may_pass => String::new(),
                _ if !request.can_repeat && !is_unsent => {
                    ". It may have taken effect, so it was not sent again".to_owned()
                }
                Some(pause) => format!(", and asks for a pause of {} s, which is too long", grouped(pause.as_secs())),
                None if tries <= self.options.retries.into() => {
                    earliest = Instant::now() + pause.unwrap_or_else(|| back_off(tries as u32));
                    continue;
                }
                None if tries > 1 => format!(" in the last of {} tries", grouped(tries)),
                None => String::new(),
            };
            return match result {
                Ok(response) => Ok(Response { url: request.url.clone(), remark, ..response }),
                Err(breakdown) => Err(self.failure(&(breakdown.reason + &*remark))),
            };
        }
    }

    /// With the credential. Another site gets neither that nor any header that could hold one.
    fn signed(&self, request: &Request) -> Request {
        let mut signed = request.clone();
        if !request.is_at_home() {
            signed.headers.retain(|(name, _)| name.eq_ignore_ascii_case("accept"));
        } else if let Credential::Query { name, key } = &self.options.credential {
            super::set_parameter(&mut signed.url, name, key);
        } else if let Some(header) = self.options.credential.header() {
            signed.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(&header.0));
            signed.headers.push(header);
        }
        signed
    }

    /// On a thread of its own, so that a stop need not wait for a slow server. `None` if it was stopped.
    fn exchange(&self, request: &Request) -> Option<Result<Response, Breakdown>> {
        let ((answer, inbox), wire, own) = (mpsc::channel(), self.wire.clone(), request.clone());
        if std::thread::Builder::new().spawn(move || drop(answer.send(wire.exchange(&own)))).is_err() {
            return Some(self.wire.exchange(request));
        }
        loop {
            match inbox.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if !self.space.is_stopped() => {}
                result => return result.ok(),
            }
        }
    }
}
