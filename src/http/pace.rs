//! When the next request may go.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDateTime, Utc};

use crate::flow::{Space, locked};

/// How soon a wait notices that the run has been stopped.
pub const TICK: Duration = Duration::from_millis(25);

/// One for all requests of a node, so that a service which asks for a pause gets it from all of them.
pub struct Pace {
    interval: Duration,
    next: Mutex<Instant>,
}

impl Pace {
    pub fn new(per_minute: Option<u32>) -> Self {
        let interval = per_minute.and_then(|count| Duration::from_secs(60).checked_div(count)).unwrap_or_default();
        Self { interval, next: Mutex::new(Instant::now()) }
    }

    pub fn pause(&self, time: Duration) {
        let mut next = locked(&self.next);
        *next = (*next).max(Instant::now() + time);
    }

    /// Returns when it is this request's turn, and no sooner than `earliest`. Returns false if the run is stopped first.
    pub fn wait(&self, earliest: Instant, space: &Space) -> bool {
        while !space.is_stopped() {
            let (mut next, now) = (locked(&self.next), Instant::now());
            let left = (*next).max(earliest).saturating_duration_since(now);
            if left.is_zero() {
                *next = now + self.interval;
                return true;
            }
            drop(next);
            std::thread::sleep(left.min(TICK));
        }
        false
    }
}

/// The wait before a further try, where the service names none. It doubles from a quarter of a second.
pub fn back_off(tries: u32) -> Duration {
    Duration::from_millis(250 << tries.saturating_sub(1).min(7))
}

/// `Retry-After` is a number of seconds, or a date in one of HTTP's three forms.
pub fn retry_after(header: &str, now: DateTime<Utc>) -> Option<Duration> {
    let header = header.trim();
    if !header.is_empty() && header.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(header.parse().unwrap_or(u64::MAX)));
    }
    let forms = ["%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"];
    let date = forms.iter().find_map(|form| NaiveDateTime::parse_from_str(header, form).ok())?;
    Some((date.and_utc() - now).to_std().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = DateTime::parse_from_rfc3339("1994-11-06T08:49:30Z").unwrap().to_utc();
        let seconds = |header| retry_after(header, now).map(|time| time.as_secs());
        for header in
            [" 7", "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"]
        {
            assert_eq!(seconds(header), Some(7), "{header}");
        }
        assert_eq!(["Sat, 05 Nov 1994 08:49:37 GMT", "soon", "-1"].map(seconds), [Some(0), None, None]);
    }
}
