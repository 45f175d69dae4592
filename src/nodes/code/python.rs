use super::child::Launch;
use super::program::Starting;
use super::scripting::exchange::{Exchange, Wrapper};
use super::scripting::{NOT_NEEDED, Parts, Scripted};
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::Language;

/// Runs Python code on the rows, in your own interpreter and with its packages. Variables keep their values from
/// row to row. A preview runs it too.
#[derive(Deserialize, JsonSchema)]
struct Python {
    #[serde(flatten)]
    parts: Parts,
    /// Python 3.9 or later: its name, or its path from the package, such as `.venv/bin/python`.
    #[schemars(extend("section" = "How it is started", "placeholder" = "The one that is installed"))]
    interpreter: Option<String>,
    #[serde(flatten)]
    starting: Starting,
}

inventory::submit!(Declaration {
    name: "python",
    title: "Python",
    group: Group::Code,
    icon: "FILE_PY",
    aliases: &["Python"],
    search_words: "code script custom program interpreter py",
    inputs: &[Input::new("input", "The rows to work on. A script that is a source needs none.")],
    settings: Settings::of::<Python>(),
    not_needed: NOT_NEEDED,
    examples: &[
        Example {
            about: "Decimals are exact, and NULL is None.",
            given: &["item,price\nnut,0.10\nbolt,\nscrew,0.20"],
            settings: "start = \"total = 0\"\nrow = '''\ntotal += row[\"price\"] or 0\nrow[\"so_far\"] = total\n'''\n\
                       columns = [{ name = \"so_far\", type = \"decimal(9,2)\" }]",
            gives: &[(MAIN, "item,price,so_far\nnut,0.10,0.10\nbolt,,0.10\nscrew,0.20,0.30")],
        },
        Example {
            about: "A source emits its rows at the start.",
            given: &[""],
            settings: "start = '''\nimport calendar\nfor month in (1, 2):\n    emit({\"month\": month, \"days\": calendar.monthrange(2024, month)[1]})\n'''\n\
                       columns = [{ name = \"month\", type = \"integer\" }, { name = \"days\", type = \"integer\" }]",
            gives: &[(MAIN, "month,days\n1,31\n2,29")],
        },
    ],
});

impl Scripted for Python {
    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn starting(&self) -> Option<&Starting> {
        Some(&self.starting)
    }

    fn lower_script(&self, context: &mut Context) -> Result<(), Diagnostic> {
        // On Windows, `python` may be no more than a link to the store.
        let usual = if cfg!(windows) { ["py", "python"] } else { ["python3", "python"] };
        let programs = self.interpreter.as_deref().map_or(usual.to_vec(), |own| vec![own]);
        let lack = format!(
            "There is no \"{}\" here. Install Python 3.9 or later, or set interpreter to its path.",
            programs[0]
        );
        let launch = self.starting.launch(context, &programs, "interpreter", &lack);
        // Importing a module of the user's must leave no file behind.
        let launch = launch.map(|launch| Launch { arguments: vec!["-B".into()], ..launch });
        let text = include_str!("../../../assets/scripting/wrapper.py").to_owned();
        let wrapper = Wrapper { file_name: "flumen_wrapper.py", text, takes_code: true, diagnose: |_, _| None };
        self.parts.lower(context, Language::Python, self.parts.listing(), move |contract, host| {
            Exchange::start(launch.as_ref(), &wrapper, contract, host)
        })
    }
}
