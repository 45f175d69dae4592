use crate::database::kept::Ledger;
use crate::expression::ROW;
use crate::formats::state::{Change, SEQUENCES, StateFile};
use crate::nodes::prelude::*;
use crate::nodes::{Counter, CounterUse, Outcome};
use crate::paths;
use crate::values::compute;

/// Numbers the rows. The next run goes on where the last one that succeeded stopped; a preview uses up no number.
#[derive(Deserialize, JsonSchema)]
struct Sequence {
    /// The name of the new column.
    #[serde(default = "key")]
    #[schemars(title = "Numbers go to", extend("vendor" = ["NEXTVAL"]))]
    name: String,
    /// The first number of the first run. If it is raised past the counter, the numbers skip ahead to it.
    #[serde(default = "one::<i64>")]
    #[schemars(extend("vendor" = ["Initial Value"]))]
    start: i64,
    /// What is added for each row. It can be negative.
    #[serde(default = "one::<i64>")]
    #[schemars(extend("vendor" = ["Increment By"]))]
    increment: i64,
    /// Every run starts at `start`, and nothing is stored.
    #[serde(default)]
    #[schemars(title = "Start afresh in each run", extend("vendor" = ["Reset"]))]
    reset: bool,
    /// The furthest number. A row past it fails the run, unless the numbers cycle.
    #[schemars(extend("vendor" = ["End Value"], "advanced" = true, "placeholder" = "None"))]
    end: Option<i64>,
    /// Past the end, the numbers begin again.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Cycle"], "advanced" = true))]
    cycle: bool,
    /// Where they begin again.
    #[schemars(extend("vendor" = ["Cycle Start Value"], "when" = ["cycle", true], "placeholder" = "At the start"))]
    cycle_start: Option<i64>,
    /// Adds a second column of this name, with the number plus the increment.
    #[schemars(title = "Next number goes to", extend("vendor" = ["CURRVAL"], "advanced" = true, "placeholder" = "No column"))]
    next_name: Option<String>,
    /// The input's own columns are left out.
    #[serde(default)]
    #[schemars(title = "Only the numbers", extend("vendor" = ["Disable Incoming Fields"], "advanced" = true))]
    only_numbers: bool,
    /// The name that the last number is stored under.
    #[schemars(extend("vendor" = ["Shared Sequence"], "advanced" = true, "when" = ["reset", false], "placeholder" = "The node's name"))]
    counter: Option<String>,
    /// A file for the counter, which several packages can share. Without one, it is the package's own `.state` file.
    #[schemars(title = "Shared file", extend("vendor" = ["Use Shared Sequence"], "advanced" = true, "when" = ["reset", false], "placeholder" = "None"))]
    file: Option<FileToKeep>,
}

/// Follows the stored number of a counter that goes down.
const DOWNWARDS: &str = " downwards";

default_texts!(key: String = "key");

inventory::submit!(Declaration {
    name: "sequence",
    title: "Sequence",
    group: Group::Columns,
    icon: "LIST_NUMBERS",
    aliases: &["Sequence", "Sequence Generator"],
    search_words: "row number index record id surrogate key counter identity autonumber",
    inputs: Input::ONE,
    settings: Settings::of::<Sequence>(),
    not_needed: &[(
        &["Number of Cached Values"],
        "The counter is stored once, when the run commits, so there are no gaps to trade for speed."
    )],
    examples: &[
        Example {
            about: "The next run would start at 120.",
            given: &["name\nAna\nBo"],
            settings: "start = 100\nincrement = 10",
            gives: &[(MAIN, "name,key\nAna,100\nBo,110")],
        },
        Example {
            about: "Past 7, the numbers begin again at 1.",
            given: &["x\na\nb\nc\nd\ne"],
            settings: "start = 3\nincrement = 2\nend = 7\ncycle = true\ncycle_start = 1\nreset = true",
            gives: &[(MAIN, "x,key\na,3\nb,5\nc,7\nd,1\ne,3")],
        }
    ],
});

#[derive(Clone, Copy)]
struct Numbers {
    first: i128,
    increment: i128,
    end: i128,
    again: Option<i128>,
}

impl Numbers {
    /// How many numbers there are from this one to the end.
    fn count_from(self, number: i128) -> i128 {
        if (self.end - number) * self.increment.signum() < 0 { 0 } else { (self.end - number) / self.increment + 1 }
    }

    fn of_row(self, row: i128) -> Option<i128> {
        match row - self.count_from(self.first) {
            ..0 => Some(self.first + row * self.increment),
            past => self.again.map(|again| again + past % self.count_from(again) * self.increment),
        }
    }
}

impl Sequence {
    fn numbers(&self) -> Numbers {
        let end = self.end.unwrap_or(if self.increment < 0 { i64::MIN } else { i64::MAX });
        let again = self.cycle.then(|| self.cycle_start.unwrap_or(self.start).into());
        Numbers { first: self.start.into(), increment: self.increment.into(), end: end.into(), again }
    }

    /// Goes on from the stored counter, and has it advanced by the rows that `rows` counts.
    fn resume(&self, context: &mut Context, rows: Counter) -> Result<Numbers, Diagnostic> {
        let (mut numbers, around) = (self.numbers(), &context.around);
        let (file, name) = match &self.file {
            Some(path) => (paths::folder_of(around.home).join(&**path), self.counter.clone().unwrap_or_default()),
            None => (around.keeping.state_file.clone(), around.keeping.name(around.name, self.counter.as_deref())),
        };
        let stored = StateFile::read(&file).map_err(|message| Diagnostic::error(message).at("file"))?;
        let is_own = |change: &&Change| (&change.file, change.table, &change.name) == (&file, SEQUENCES, &name);
        let last_pass = around.changes.iter().map(|(_, change)| change).rfind(is_own).map(|change| change.new.clone());
        let goes_on = last_pass.is_some();
        let old = last_pass.or(stored.get(SEQUENCES, &name).map(str::to_owned));
        let mark = if self.increment < 0 { DOWNWARDS } else { "" };
        // The database commits first, so after a failure its counter can be ahead of the file's.
        let owner =
            self.file.as_ref().map_or_else(|| context.around.scope.package_name.clone(), |_| paths::name(&file));
        let ledger = Ledger::recall(context.keepers(), &owner, SEQUENCES)?;
        let reach = |text: &str| {
            text.trim_end_matches(DOWNWARDS).parse::<i128>().map_or(i128::MAX, |last| last * numbers.increment.signum())
        };
        let in_databases = ledger.values(&name).map(|(connection, text)| (format!("\"{connection}\""), text));
        let all = in_databases.chain(old.iter().map(|text| (paths::name(&file), text)));
        // Where numbers cycle, the furthest is not the latest.
        let found =
            all.reduce(|first, other| if !self.cycle && reach(other.1) >= reach(first.1) { other } else { first });
        if let Some((place, stored)) = found {
            let text = stored.trim_end_matches(DOWNWARDS);
            if stored[text.len()..] != *mark {
                let message = format!(
                    "The counter \"{name}\" has gone the other way so far, so numbers would come twice. Name another counter."
                );
                return Err(Diagnostic::error(message).at("increment"));
            }
            let misfit =
                |_| Diagnostic::error(format!("The counter \"{name}\" in {place} is \"{text}\", not a whole number."));
            let next = i128::from(text.parse::<i64>().map_err(misfit)?) + numbers.increment;
            let is_skipped = !self.cycle && (numbers.first - next) * numbers.increment.signum() > 0;
            numbers.first = if is_skipped { numbers.first } else { next };
            let message = format!("The last run stopped at {text}, which {place} holds.");
            context.lowered.problems.extend((!goes_on).then(|| Diagnostic::note(message).at("start")));
        }
        let new = move || Some(numbers.of_row(rows.get().checked_sub(1)?.into())?.to_string() + mark);
        // At once, in case the run commits early.
        let (own, own_name) = (new.clone(), name.clone());
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || {
            own().map_or(Ok(()), |new| ledger.store(&own_name, &new)).map(|()| Vec::new())
        })));
        context
            .lowered
            .outcomes
            .push(Outcome::Change(Box::new(move || Some(Change { file, table: SEQUENCES, name, old, new: new()? }))));
        Ok(numbers)
    }
}

impl Step for Sequence {
    fn summary(&self) -> String {
        format!("{} from {}{}", self.name, self.start, if self.reset { "" } else { ", kept" })
    }

    fn counter(&self) -> Option<CounterUse<'_>> {
        (!self.reset).then_some(CounterUse { file: self.file.as_deref(), name: self.counter.as_deref() })
    }

    fn gap(&self) -> Option<Diagnostic> {
        let numbers = self.numbers();
        let is_past_end = |number| self.increment != 0 && numbers.count_from(number) == 0;
        first_gap([
            (self.increment == 0, "increment", "The increment cannot be 0."),
            (is_past_end(numbers.first), "end", "The start lies past the end."),
            (numbers.again.is_some_and(is_past_end), "cycle_start", "This lies past the end."),
            (self.cycle && self.end.is_none(), "end", "Give the number after which the cycle begins again."),
            (
                self.file.is_some() && self.counter.is_none() && !self.reset,
                "counter",
                "Name the counter, so that other packages can share it.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, rows) = (context.input("input"), Counter::default());
        let numbers = if self.reset { self.numbers() } else { self.resume(context, rows.clone())? };
        let (mut schema, mut step) =
            (if self.only_numbers { Schema::default() } else { input.schema.clone() }, RowStep::default());
        for name in std::iter::once(&self.name).chain(&self.next_name) {
            let name = schema.add(name, Type::INTEGER);
            step.gives.push((physical_name(&name), Type::INTEGER));
            step.blames.push(Blame::column(&name, "end", None));
        }
        let count = step.gives.len() as i128;
        let frame = step.apply(context, &input, move |batch| {
            rows.add(batch.height());
            let ended = || {
                Fault::new(
                    code::SEQUENCE_ENDED,
                    format!("the sequence has ended at {}. Raise end, or set cycle", numbers.end),
                )
            };
            RowFault::of_columns((0..count).map(|ahead| {
                compute(Type::INTEGER, batch.column(ROW)?.idx()?.iter(), |row| {
                    let number = numbers
                        .of_row(row.into())
                        .and_then(|number| i64::try_from(number + ahead * numbers.increment).ok());
                    Ok(number.ok_or_else(ended)?)
                })
            }))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
