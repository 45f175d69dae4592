use std::io::Write;
use std::sync::Arc;

use super::child::Child;
use super::log::Log;
use super::program::{Conduct, Program};
use crate::diagnostic::Severity;
use crate::flow::Done;
use crate::formats::records::{Options, Stopped};
use crate::formats::text::Text;
use crate::formats::{Part, Reason, Source, Spool, csv, json};
use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{Added, Errors, Piece, Reading, Spelling, Types};

/// Starts a program, and reads rows from its standard output as a file reader would. A preview starts it too, so it
/// should change nothing. No row goes on unless the program succeeds.
#[derive(Deserialize, JsonSchema)]
struct ReadProgram {
    #[serde(flatten)]
    program: Program,
    /// What the program writes.
    #[serde(default)]
    #[schemars(title = "It writes")]
    format: Format,
    /// What stands between fields: one or more characters, or `\t` for a tab.
    #[schemars(extend("offers" = SEPARATORS, "when" = ["format", "csv"]))]
    delimiter: Option<String>,
    /// The first row holds the names of the columns.
    #[schemars(title = "First row has column names", extend("when" = ["format", "csv"], "placeholder" = "Automatic"))]
    header: Option<bool>,
    #[serde(flatten)]
    types: Types,
    #[serde(flatten)]
    conduct: Conduct,
    /// The most that it may write, in megabytes. Its output waits in a temporary file.
    #[serde(default = "ten_gigabytes")]
    #[schemars(title = "Most megabytes", extend("section" = "How it is started", "advanced" = true))]
    max_megabytes: u32,
    #[serde(flatten)]
    spelling: Spelling,
    #[serde(flatten)]
    errors: Errors,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// Delimited text.
    #[default]
    #[schemars(title = "CSV")]
    Csv,
    /// One object on each line, or one document.
    #[schemars(title = "JSON")]
    Json,
    /// Each line is a row, with the one column `line`.
    #[schemars(title = "Lines of text")]
    Lines,
}

fn ten_gigabytes() -> u32 {
    10_000
}

inventory::submit!(Declaration {
    name: "read_program",
    title: "Read Program",
    group: Group::Sources,
    icon: "APP_WINDOW",
    aliases: &[],
    search_words: "command source process execute standard output stdout pipe external tool",
    inputs: &[],
    settings: Settings::of::<ReadProgram>(),
    not_needed: &[],
    examples: &[Example {
        about: "The types are found as in a file.",
        given: &[],
        settings: "program = \"python3\"\narguments = [\"-c\", \"print('code;net'); print('007;19.90')\"]",
        gives: &[(MAIN, "code,net\n007,19.90")],
    }],
});

const PLACE: &str = "The program's output";

fn unreadable(why: Reason) -> Diagnostic {
    Diagnostic::error(format!("Cannot read the program's output: {}.", why.trim_end_matches('.'))).at("program")
}

impl ReadProgram {
    fn output(&self, child: &mut Child, spool: &Spool) -> Done<Source> {
        let mut copy = |out: &mut dyn Write| {
            let mut room = u64::from(self.max_megabytes) << 20;
            while let Some(bytes) = child.read(true)? {
                room = room.checked_sub(bytes.len() as u64).ok_or_else(|| {
                    let message = format!(
                        "The program wrote more than {} MB, and was ended. If that is meant, raise max_megabytes.",
                        self.max_megabytes
                    );
                    Diagnostic::error(message).at("max_megabytes")
                })?;
                out.write_all(&bytes).map_err(|error| unreadable(error.to_string()))?;
            }
            self.conduct.verdict(child, &[])
        };
        let (source, ended) = spool.add(|out| Ok(copy(out))).map_err(unreadable)?;
        ended.map(|_| source)
    }

    fn survey(
        &self,
        text: Text,
        delimiters: Vec<String>,
        spool: &Spool,
        stopped: Stopped,
    ) -> Result<Arc<dyn Part>, Reason> {
        let options = self.spelling.options(&self.types, Some(&self.errors));
        let (layout, options) = match self.format {
            Format::Json => {
                let wanted = json::Wanted { layout: None, is_named_lines: false, rows: None, flatten: false };
                return Ok(Arc::new(json::tape(&text, &wanted, spool, stopped)?.survey(&options, stopped)?));
            }
            Format::Csv => {
                (csv::Layout { delimiters, ..csv::Layout::default() }, Options { header: self.header, ..options })
            }
            Format::Lines => {
                let format = Some(csv::Format::RaggedRight);
                let mut options = Options { names: vec!["line".to_owned()], ..options.nothing_aside(false) };
                options.types.extend((!self.types.types.contains_key("line")).then(|| ("line".to_owned(), Type::TEXT)));
                (csv::Layout { format, widths: vec![0], trim: Some(false), ..csv::Layout::default() }, options)
            }
        };
        Ok(Arc::new(csv::survey(text, &layout, &options, None, stopped)?))
    }
}

impl Step for ReadProgram {
    fn summary(&self) -> String {
        self.program.summary()
    }

    fn outputs(&self) -> Vec<Output> {
        self.errors.outputs()
    }

    fn reach(&self) -> Option<Reach> {
        Some(Reach::Program)
    }

    fn secrets(&self) -> Vec<&str> {
        self.conduct.starting.secrets()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let encoding = encoding(&self.conduct.encoding, "encoding")?;
        let delimiters =
            self.delimiter.iter().map(|setting| delimiter(setting, "\"", "delimiter")).collect::<Done<_>>()?;
        let launch = self.program.launch(context, &self.conduct);
        let Some(launch) = launch.filter(|_| !context.is_check() && !context.has_errors()) else { return Ok(()) };
        let (mut child, spool, space) = (self.conduct.start(context, launch)?, Spool::default(), context.around.space);
        let text = Text::decode(self.output(&mut child, &spool)?, encoding, None, &spool);
        let part =
            text.and_then(|text| self.survey(text, delimiters, &spool, &|| space.is_stopped())).map_err(unreadable)?;
        let mut log = Log::default();
        log.add(Severity::Note, &child.errors());
        log.messages().into_iter().chain(part.findings().remarks.clone()).for_each(|message| context.report(message));
        let pieces = vec![Piece { path: PLACE.to_owned(), name: child.launch.name.clone(), sheet: None, part }];
        let (types, errors) = (&self.types, Some(&self.errors));
        Reading { pieces, property: "program", types, added: Added::default(), errors, allows_mismatch: false }
            .lower(context)
    }
}
