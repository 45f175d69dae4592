use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::nodes::support::hierarchy::{Level, Levels, PickedColumn, Sampler};
use crate::nodes::support::requests::{Call, Results, Sending};
use crate::nodes::support::service::Service;
use crate::nodes::support::templating::{Portion, Variables};

/// Calls a REST or SOAP service for each row, and adds what it answers. A preview asks about a few rows, and sends
/// nothing that writes.
#[derive(Deserialize, JsonSchema)]
struct HttpRequest {
    #[serde(flatten)]
    call: Call,
    /// The request changes nothing though it is no GET, as a search or a SOAP query. A preview then sends it too, and
    /// it is tried again after a failure.
    #[serde(default)]
    #[schemars(title = "It only reads, even as a POST")]
    only_reads: bool,
    /// The fields to take from a JSON or XML answer. One without a type is text. With none, the whole answer goes to
    /// the column `body`.
    #[serde(default)]
    #[schemars(title = "Take from the answer", extend("vendor" = ["Response Mapping"], "editor" = "tree"))]
    columns: Vec<PickedColumn>,
    /// The name of the column for the HTTP status. If it is empty, there is none.
    #[serde(default = "status")]
    #[schemars(title = "Status goes to", extend("advanced" = true))]
    status_column: String,
    /// The name of a column for the whole answer.
    #[schemars(title = "Answer goes to", extend("advanced" = true, "placeholder" = "body, while no field is taken"))]
    body_column: Option<String>,
    /// Statuses other than 2xx that are no error, such as 404. The fields of such an answer are NULL.
    #[serde(default)]
    #[schemars(title = "Statuses that are no error", extend("advanced" = true))]
    accept_statuses: Vec<u32>,
    #[serde(flatten)]
    on_error: OnError,
    #[serde(flatten)]
    service: Service,
    /// A request that writes is tried again too. The service may then get it twice.
    #[serde(default)]
    #[schemars(title = "Try writes again", extend("section" = "Limits", "when" = ["only_reads", false]))]
    retry_writes: bool,
    /// The most requests that a preview of all rows may make. With more rows, it refuses.
    #[serde(default = "preview_limit")]
    #[schemars(title = "Most requests in a preview", extend("section" = "Limits", "advanced" = true))]
    preview_limit: u32,
}

default_texts!(status: String = "status");

fn preview_limit() -> u32 {
    500
}

inventory::submit!(Declaration {
    name: "http_request",
    title: "HTTP Request",
    group: Group::Services,
    icon: "GLOBE",
    aliases: &["Web Services"],
    search_words: "rest api soap call url get post web service enrich",
    inputs: Input::ONE,
    settings: Settings::of::<HttpRequest>(),
    not_needed: &[
        (&["Connection", "Business Service", "WSDL"], "The address and the envelope are written out. No WSDL is read."),
        (&["Fault Group"], "A Fault is a row error, and leaves by errors with its code and reason."),
    ],
    examples: &[Example {
        about: "The rate of each currency. Without test_answer, the service is asked.",
        given: &["currency\nCHF"],
        settings: "url = \"https://service.example/rates/{{ currency }}\"\n\
                   columns = [{ path = \"quote.rate\", name = \"rate\", type = \"decimal(9,4)\" }]\n\
                   test_answer = '{\"quote\": {\"rate\": 1.0625}}'",
        gives: &[(MAIN, "currency,status,rate\nCHF,200,1.0625")],
    }],
});

impl HttpRequest {
    fn writes(&self) -> bool {
        !self.only_reads && !self.call.method(None).is_safe()
    }
}

impl Step for HttpRequest {
    fn summary(&self) -> String {
        self.call.summary(None)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn gap(&self) -> Option<Diagnostic> {
        self.call.gap().or_else(|| self.service.gap())
    }

    fn secrets(&self) -> Vec<&str> {
        self.service.secrets()
    }

    fn reach(&self) -> Option<Reach> {
        self.call.reach()
    }

    fn acts(&self) -> bool {
        self.writes()
    }

    fn may_read(&self, parameter: &str) -> bool {
        self.call.may_read(parameter)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        self.call.use_of_name(column, None)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let mut variables = Variables::new(context, &context.input("input").schema, Portion::Row);
        let level = Some(Level::new(context, None, &self.columns, "")).filter(|level| !level.picks.is_empty());
        let Some(caller) = self.call.caller(context, &mut variables, self.service.for_requests(self.writes()), None)
        else {
            return Ok(());
        };
        let results = Results {
            status: Some(self.status_column.clone()).filter(|name| !name.is_empty()),
            body: self.body_column.clone().or_else(|| level.is_none().then(|| "body".to_owned())),
            picked: level.map(|level| Levels(vec![level]).watch(context)),
            accepted: self.accept_statuses.clone(),
            sampler: Sampler::of(context),
        };
        let sending = Sending {
            caller,
            variables,
            writes: self.writes(),
            can_repeat: self.only_reads || self.retry_writes,
            rows_per_request: 1,
            preview_limit: self.preview_limit,
            on_error: self.on_error,
            results,
        };
        sending.lower(context)
    }
}
