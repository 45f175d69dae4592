use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::nodes::support::requests::{Call, Results, Sending};
use crate::nodes::support::service::Service;
use crate::nodes::support::templating::{Portion, Variables};

/// Sends rows to a web service, one by one or in batches, as JSON unless you write a body. It starts only in a run,
/// once all its rows have arrived. What it has sent stays sent, even if the run then fails.
#[derive(Deserialize, JsonSchema)]
struct WriteHttp {
    #[serde(flatten)]
    call: Call,
    /// How many rows go in one request. With more than 1, the templates have `rows` in place of the columns, and a
    /// request that fails is an error for each of its rows.
    #[serde(default = "one::<u32>")]
    #[schemars(title = "Rows in a request")]
    batch_size: u32,
    #[serde(flatten)]
    on_error: OnError,
    #[serde(flatten)]
    service: Service,
    /// A request that fails is tried again. The service may then get it twice.
    #[serde(default)]
    #[schemars(title = "Try writes again", extend("section" = "Limits"))]
    retry_writes: bool,
}

inventory::submit!(Declaration {
    name: "write_http",
    title: "Write to Service",
    group: Group::Targets,
    icon: "CLOUD_ARROW_UP",
    aliases: &[],
    search_words: "http rest api soap post put send upload webhook url",
    inputs: Input::ONE,
    settings: Settings::of::<WriteHttp>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each row replaces one customer, and goes on once that is done. Without test_answer, it is really sent.",
        given: &["id,name\n7,Ana"],
        settings: "url = \"https://service.example/customers/{{ id }}\"\nmethod = \"PUT\"\n\
                   body = '{\"name\": {{ name }}}'\ntest_answer = \"OK\"",
        gives: &[(MAIN, "id,name\n7,Ana")],
    }],
});

/// The row as an object, or the batch as a list of them.
const USUAL_BODY: Option<&str> = Some("{{ _whole }}");

impl Step for WriteHttp {
    fn summary(&self) -> String {
        self.call.summary(USUAL_BODY)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn gap(&self) -> Option<Diagnostic> {
        let own = first_gap([(self.batch_size == 0, "batch_size", "This must be at least 1.")]);
        own.or_else(|| self.call.gap()).or_else(|| self.service.gap())
    }

    fn secrets(&self) -> Vec<&str> {
        self.service.secrets()
    }

    fn reach(&self) -> Option<Reach> {
        self.call.reach()
    }

    fn acts(&self) -> bool {
        true
    }

    fn may_read(&self, parameter: &str) -> bool {
        self.call.may_read(parameter)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        self.call.use_of_name(column, USUAL_BODY)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let portion = if self.batch_size > 1 { Portion::Rows(Schema::default()) } else { Portion::Row };
        let mut variables = Variables::new(context, &context.input("input").schema, portion);
        let Some(caller) = self.call.caller(context, &mut variables, self.service.for_requests(true), USUAL_BODY)
        else {
            return Ok(());
        };
        context.explain_written(&context.input("input").frame, variables.reads().iter().map(|name| (&**name, &**name)));
        let sending = Sending {
            caller,
            variables,
            writes: true,
            can_repeat: self.retry_writes,
            rows_per_request: self.batch_size.max(1) as usize,
            preview_limit: 0,
            on_error: self.on_error,
            results: Results::default(),
        };
        sending.lower(context)
    }
}
