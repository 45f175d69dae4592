use super::log::Log;
use super::program::{Conduct, Program};
use super::scripting::Value;
use crate::diagnostic::Severity;
use crate::expression::Gift;
use crate::nodes::prelude::*;
use crate::nodes::{Outcome, Reach};
use crate::values::{Scalar, Table};

/// Runs a program once, and waits for its end. Order it with `after`. It gives one row, with the exit code and what
/// the program wrote. Only a run starts it, and no rollback takes back what it does.
#[derive(Deserialize, JsonSchema)]
struct RunProgram {
    #[serde(flatten)]
    program: Program,
    #[serde(flatten)]
    conduct: Conduct,
    /// The parameter that gets the exit code.
    #[schemars(title = "Exit code goes to", extend("section" = "Results", "vendor" = ["ExecValueVariable"]))]
    exit_code_to: Option<ParameterName>,
    /// The parameter that gets its standard output, without the last line end.
    #[schemars(title = "Output goes to", extend("section" = "Results", "vendor" = ["StandardOutputVariable"]))]
    output_to: Option<ParameterName>,
    /// The parameter that gets its standard error.
    #[schemars(title = "Error output goes to", extend("section" = "Results", "vendor" = ["StandardErrorVariable"]))]
    error_output_to: Option<ParameterName>,
}

inventory::submit!(Declaration {
    name: "run_program",
    title: "Run Program",
    group: Group::Code,
    icon: "TERMINAL",
    aliases: &["Execute Process Task"],
    search_words: "command process execute exe shell batch external tool",
    inputs: &[],
    settings: Settings::of::<RunProgram>(),
    not_needed: &[
        (&["RequireFullFileName"], "A program that is not there always fails the node."),
        (&["TerminateProcessAfterTimeOut"], "A program that takes too long is always ended."),
        (&["WindowStyle"], "The program gets no window."),
    ],
    examples: &[Example {
        about: "A run gives the row `0,2 words,`. A preview starts nothing, and so has no row.",
        given: &[],
        settings: "program = \"python3\"\narguments = [\"-c\", \"print(len(input().split()), 'words')\"]\ninput_text = \"good morning\"",
        gives: &[(MAIN, "exit_code,output,error_output")],
    }],
});

const MOST_BYTES: usize = 16 << 20;

fn without_last_line_end(text: &str) -> Value {
    Value::text(text.strip_suffix('\n').map_or(text, |text| text.strip_suffix('\r').unwrap_or(text)))
}

/// The output as a value, or why it can be none.
fn output_text(bytes: &[u8], encoding: &'static encoding_rs::Encoding) -> Result<Value, String> {
    match encoding.decode(bytes) {
        _ if bytes.len() > MOST_BYTES => {
            Err(format!("is longer than {} MB. Read it with a Read Program", MOST_BYTES >> 20))
        }
        (_, used, true) => Err(format!("is not {} text. Set encoding", used.name())),
        (text, ..) => Ok(without_last_line_end(&text)),
    }
}

impl Step for RunProgram {
    fn summary(&self) -> String {
        self.program.summary()
    }

    fn reach(&self) -> Option<Reach> {
        Some(Reach::Program)
    }

    fn acts(&self) -> bool {
        true
    }

    fn secrets(&self) -> Vec<&str> {
        self.conduct.starting.secrets()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let columns = [("exit_code", Type::INTEGER), ("output", Type::TEXT), ("error_output", Type::TEXT)];
        let schema: Schema = columns.into_iter().map(|(name, kind)| Field::new(name, kind)).collect();
        let takers = [
            ("exit_code_to", &self.exit_code_to),
            ("output_to", &self.output_to),
            ("error_output_to", &self.error_output_to),
        ];
        let takers = takers.map(|(property, name)| {
            let name = name.as_ref()?;
            Some((property, name, context.starting_value(name, property)?.kind))
        });
        let (encoding, is_run) = (encoding(&self.conduct.encoding, "encoding")?, context.around.is_run);
        let launch = (is_run || context.is_check()).then(|| self.program.launch(context, &self.conduct)).flatten();
        let Some(launch) = launch.filter(|_| is_run && !context.is_check() && !context.has_errors()) else {
            if !context.is_check() {
                context.report(Diagnostic::note("A preview changes nothing, so only a run starts the program."));
            }
            context.unused_output(MAIN, schema);
            return Ok(());
        };
        let (mut child, mut bytes) = (self.conduct.start(context, launch)?, Vec::new());
        while let Some(more) = child.read(false)? {
            bytes.extend(more.into_iter().take((MOST_BYTES + 1).saturating_sub(bytes.len())));
        }
        let code = self.conduct.verdict(&mut child, &bytes)?;
        let output = output_text(&bytes, encoding).or_else(|why| match self.output_to {
            Some(_) => Err(Diagnostic::error(format!("The program's output {why}.")).at("output_to")),
            None => {
                context
                    .report(Diagnostic::warning(format!("The column \"output\" is NULL, because the output {why}.")));
                Ok(Value::default())
            }
        })?;
        let mut log = Log::default();
        log.add(Severity::Note, &child.launch.secrets.hidden(output.scalar.text()));
        log.add(Severity::Note, &child.errors());
        log.messages().into_iter().for_each(|message| context.report(message));
        let values =
            [Value { scalar: Scalar::from(code), kind: Type::INTEGER }, output, without_last_line_end(&child.errors())];
        for ((property, name, kind), value) in
            takers.into_iter().zip(&values).filter_map(|(taker, value)| Some((taker?, value)))
        {
            let value = value
                .for_parameter(name, kind)
                .map_err(|why| Diagnostic::error(format!("{}.", child.launch.secrets.hidden(&why))).at(property))?;
            let gift = Gift::Parameter(name.0.clone(), value);
            context.lowered.outcomes.push(Outcome::Gift(Box::new(|| Ok(gift))));
        }
        let row = values.iter().zip(columns).map(|(value, (_, kind))| value.scalar.column(kind));
        context.output(MAIN, Stream::of(Table::of_columns(schema, row.collect::<PolarsResult<_>>()?)?));
        Ok(())
    }
}
