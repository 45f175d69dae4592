//! A PowerShell command that registers a task. It gives the task as XML, because `schtasks /TR` takes only
//! 261 characters and `New-ScheduledTaskTrigger` has no monthly trigger.

use chrono::{Timelike, Weekday};

use super::{Repeat, Schedule};
use crate::formats::xml;

const NAMESPACE: &str = "http://schemas.microsoft.com/windows/2004/02/mit/task";
/// These two are in UTF-16 units.
const LONGEST_PROGRAM: usize = 260;
const LONGEST_COMMAND: usize = 32_766;
const MONTHS: &str =
    "<January/><February/><March/><April/><May/><June/><July/><August/><September/><October/><November/><December/>";

impl Schedule {
    /// The error says why Task Scheduler cannot run it.
    pub fn task_entry(&self) -> Result<String, String> {
        let program = format!("\"{}\"", self.program);
        let arguments = self.arguments().iter().map(|text| argument(text)).collect::<Vec<_>>().join(" ");
        let length = |text: &str| text.encode_utf16().count();
        if length(&program) > LONGEST_PROGRAM || self.program.contains(['"', '%']) {
            return Err(format!(
                "Task Scheduler cannot start a program whose path has % or \" in it, or more than {} characters. Move Flumen to another folder.",
                LONGEST_PROGRAM - 2
            ));
        }
        if length(&program) + 1 + length(&arguments) > LONGEST_COMMAND {
            return Err("The command is too long for Windows. Make long values the package's defaults.".to_owned());
        }
        // Line breaks are escaped too, so nothing of the user's can start a line and end PowerShell's text.
        let [program, arguments] = [program, arguments].map(|text| {
            xml::escaped(&text).map(|text| text.replace("&quot;", "\"")).map_err(|sign| {
                format!("A path or a value holds the character U+{:04X}, which a task cannot hold.", u32::from(sign))
            })
        });
        Ok(format!(
            "{}Register-ScheduledTask -TaskName '{}' -Xml @'
<Task version=\"1.3\" xmlns=\"{NAMESPACE}\">
  <Actions><Exec>
    <Command>{}</Command>
    <Arguments>{}</Arguments>
  </Exec></Actions>
  <Triggers>{}</Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
  </Settings>
</Task>
'@
",
            self.reminder(),
            self.task_name(),
            program?,
            arguments?,
            self.trigger()
        ))
    }

    /// A task's name is that of a file too, so it has only the safest characters.
    fn task_name(&self) -> String {
        let file = self.package.rsplit(['\\', '/']).next().unwrap_or_default();
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let safe = stem.chars().take(100).map(|sign| if sign.is_alphanumeric() || sign == '-' { sign } else { '_' });
        format!("Flumen {}", String::from_iter(safe))
    }

    fn trigger(&self) -> String {
        let start = |hour: u32, minute: u32| {
            format!("<StartBoundary>{}T{hour:02}:{minute:02}:00</StartBoundary>", self.start.date())
        };
        let every = |minutes: u8, first: u32| {
            let repetition = format!("<Repetition><Interval>PT{minutes}M</Interval></Repetition>");
            format!("<TimeTrigger>\n    {}\n    {repetition}\n  </TimeTrigger>", start(0, first))
        };
        let on = |unit: &str, days: String| {
            let (start, days) =
                (start(self.start.hour(), self.start.minute()), format!("<ScheduleBy{unit}>{days}</ScheduleBy{unit}>"));
            format!("<CalendarTrigger>\n    {start}\n    {days}\n  </CalendarTrigger>")
        };
        let weekly = |days: &[Weekday]| {
            let days: String = days.iter().map(|day| format!("<{}/>", day_name(*day))).collect();
            on("Week", format!("<WeeksInterval>1</WeeksInterval><DaysOfWeek>{days}</DaysOfWeek>"))
        };
        match self.repeat {
            Repeat::Minutes(step) => every(step, 0),
            Repeat::Hourly => every(60, self.start.minute()),
            Repeat::Daily => on("Day", "<DaysInterval>1</DaysInterval>".to_owned()),
            Repeat::Weekdays => weekly(&WEEK[..5]),
            Repeat::Weekly(day) => weekly(&[day]),
            Repeat::Monthly(day) => {
                on("Month", format!("<DaysOfMonth><Day>{day}</Day></DaysOfMonth><Months>{MONTHS}</Months>"))
            }
        }
    }
}

pub const WEEK: [Weekday; 7] =
    [Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri, Weekday::Sat, Weekday::Sun];

pub fn day_name(day: Weekday) -> &'static str {
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"][day.num_days_from_monday() as usize]
}

/// One argument, by the rules that Windows programs split their command line by.
///
/// Task Scheduler replaces `%NAME%` and `$(Arg0)`, and has no escape for them. So these signs stand outside the
/// quotes, which makes the quotes part of any name between them.
fn argument(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|sign| sign.is_ascii_alphanumeric() || "_-./:=,@+\\".contains(sign)) {
        return text.to_owned();
    }
    let (mut spelt, mut backslashes) = ("\"".to_owned(), 0);
    for sign in text.chars() {
        // Backslashes count as escapes only before a quote.
        let doubled = "\\".repeat(if matches!(sign, '"' | '%' | '$') { backslashes } else { 0 });
        match sign {
            '"' => spelt += &format!("{doubled}\\\""),
            '%' | '$' => spelt += &format!("{doubled}\"{sign}\""),
            other => spelt.push(other),
        }
        backslashes = if sign == '\\' { backslashes + 1 } else { 0 };
    }
    format!("{spelt}{}\"", "\\".repeat(backslashes))
}
