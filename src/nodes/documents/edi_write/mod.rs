mod gathering;

use crate::edi::{Delimiters, Heading, Standard};
use crate::nodes::prelude::*;
use crate::nodes::support::multiplying::beside;
use crate::values::calendar;
use gathering::Gatherer;

/// Makes X12, EDIFACT or HL7 v2 text of rows like EDI Parse's `elements`: `segment`, `tag`, `element` and `value`, and
/// if they are needed `message`, `repetition`, `component` and `subcomponent`. It adds the envelopes, with their counts
/// and control numbers. This is the serializer of Data Services and B2B; EDI Parse is their parser.
#[derive(Deserialize, JsonSchema)]
struct EdiWrite {
    /// The syntax to write.
    #[schemars(extend("vendor" = ["Service Name"]))]
    standard: Standard,
    /// Each set of values in these columns gets a document. With none, all rows make one.
    #[serde(default)]
    #[schemars(title = "A document for each")]
    group_by: Vec<ColumnName>,
    /// Such as `850`, `ORDERS` or `ADT^A01`. Like each setting of the envelope, it outranks a header among the rows.
    #[schemars(extend("placeholder" = "As in the rows"))]
    message_type: Option<String>,
    /// The partner who sends.
    #[schemars(extend("placeholder" = "As in the rows"))]
    sender: Option<String>,
    /// The partner who receives.
    #[schemars(extend("placeholder" = "As in the rows"))]
    receiver: Option<String>,
    /// A column with each document's control number, such as one from a Sequence that goes on from run to run. A partner
    /// refuses a number that it has had before. With none, it is as in the rows, or counts from 1.
    #[schemars(title = "Control number in")]
    control_number: Option<ColumnName>,
    /// If neither this nor the rows say, it is `005010`, `D:96A:UN` or `2.5`.
    #[schemars(extend("section" = "Envelope", "placeholder" = "Automatic"))]
    version: Option<String>,
    /// What sort of name the sender's is, such as `01` or `14`. In X12 it is otherwise `ZZ`.
    #[schemars(extend("section" = "Envelope", "when" = ["standard", "x12", "edifact"], "placeholder" = "Automatic"))]
    sender_qualifier: Option<String>,
    /// What sort of name the receiver's is.
    #[schemars(extend("section" = "Envelope", "when" = ["standard", "x12", "edifact"], "placeholder" = "Automatic"))]
    receiver_qualifier: Option<String>,
    /// GS-1, such as `PO`. It is known for the usual types of message.
    #[schemars(title = "Functional ID", extend("section" = "Envelope", "when" = ["standard", "x12"], "placeholder" = "Automatic"))]
    functional_id: Option<String>,
    /// The date and time in the headers. If neither this nor the rows say, it is the start of the run.
    #[schemars(extend("section" = "Envelope", "placeholder" = "The start of the run"))]
    sent_at: Option<Literal>,
    /// Marks the documents as a test.
    #[serde(default)]
    #[schemars(title = "It is a test", extend("section" = "Envelope"))]
    test: bool,
    /// The marks, in the order in which ISA, UNA or MSH names them. If this is not set, they are those of a header
    /// among the rows, or else `*^:~`, `:+.? '` or `|^~\&`.
    #[schemars(extend("section" = "Spelling", "placeholder" = "The usual ones"))]
    delimiters: Option<String>,
    /// Adds a line feed after each segment.
    #[serde(default)]
    #[schemars(title = "A line for each segment", extend("section" = "Spelling"))]
    line_breaks: bool,
    /// The name of the new column.
    #[serde(default = "text")]
    #[schemars(title = "Document goes to", extend("vendor" = ["outputBuffer"], "advanced" = true))]
    name: String,
    /// What happens to a message with a row that cannot be written. It is never written in part.
    #[serde(default)]
    #[schemars(title = "If a message fails", extend("vendor" = ["ErrorRowDisposition"]))]
    on_error: Disposition,
}

default_texts!(text: String = "text");

/// The columns that it reads, each with whether it must be there.
const SOUGHT: [(&str, bool); 8] = [
    ("message", false),
    ("segment", true),
    ("tag", true),
    ("element", true),
    ("repetition", false),
    ("component", false),
    ("subcomponent", false),
    ("value", true),
];

inventory::submit!(Declaration {
    name: "edi_write",
    title: "EDI Write",
    group: Group::Documents,
    icon: "PAPER_PLANE_RIGHT",
    aliases: &["Data Services"],
    search_words: "b2b serializer x12 edifact hl7 hipaa message segment partner envelope build generate",
    inputs: Input::ONE,
    settings: Settings::of::<EdiWrite>(),
    not_needed: &[
        (
            &["Input Type", "inputBuffer"],
            "It takes rows, not XML. To read a message from a text or a file, use EDI Parse."
        ),
        (&["Output Type"], "The document is a column. Export Column saves each as a file."),
        (&["Status Tracing Level"], "Why a message cannot be written is always in errors."),
    ],
    examples: &[Example {
        about: "The envelope is added, and the plus sign in a value is released.",
        given: &["segment,tag,element,value\n1,BGM,1,220\n1,BGM,2,A+7"],
        settings: "standard = \"edifact\"\nmessage_type = \"ORDERS\"\nsender = \"SHOP\"\nreceiver = \"MILL\"\n\
                   sent_at = \"2024-01-05 09:30:00\"",
        gives: &[(
            MAIN,
            "text\nUNA:+.? 'UNB+UNOC:3+SHOP+MILL+240105:0930+1'UNH+1+ORDERS:D:96A:UN'BGM+220+A?+7'UNT+3+1'UNZ+1+1'"
        )],
    }],
});

impl EdiWrite {
    fn heading(&self, context: &Context) -> Result<Heading, Diagnostic> {
        let moment = |own: &Literal| Ok::<_, Diagnostic>(own.read(Type::DATETIME, "sent_at")?.first()?.digits() as i64);
        Ok(Heading {
            message_type: self.message_type.clone(),
            version: self.version.clone(),
            parties: [self.sender.clone(), self.receiver.clone()],
            qualifiers: [self.sender_qualifier.clone(), self.receiver_qualifier.clone()],
            functional_id: self.functional_id.clone(),
            is_test: self.test,
            sent_at: self.sent_at.as_ref().map(moment).transpose()?.map(calendar::from_micros),
            now: calendar::from_micros(context.around.scope.cast_rules().now),
            ..Heading::default()
        })
    }
}

impl Step for EdiWrite {
    fn summary(&self) -> String {
        format!("{} {}", self.standard.name(), self.message_type.as_deref().unwrap_or_default()).trim_end().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::errors(self.on_error == Disposition::Redirect)]
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        if SOUGHT.iter().any(|(name, _)| name.eq_ignore_ascii_case(column)) { NameUse::Sought } else { NameUse::Plain }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const TEXT: &str = "#text";
        let input = context.input("input");
        let keys = context.columns(&input.schema, &self.group_by, "group_by");
        let lacking = SOUGHT.iter().filter(|(name, is_needed)| *is_needed && input.schema.get_alike(name).is_none());
        if let Some(names) = Some(listed(lacking.map(|(name, _)| *name))).filter(|names| !names.is_empty()) {
            context.refuse("input", format!("The input lacks these columns: {names}. A Select can rename others."));
        }
        let spelt = self.delimiters.as_deref().unwrap_or(Delimiters::usual(self.standard));
        let gatherer = Gatherer {
            delimiters: Delimiters::new(self.standard, spelt)
                .map_err(|why| Diagnostic::error(format!("This cannot be used: {why}.")).at("delimiters"))?,
            adopts_delimiters: self.delimiters.is_none(),
            heading: self.heading(context)?,
            line_breaks: self.line_breaks,
            keys: keys.fields().cloned().collect(),
            columns: SOUGHT.map(|(name, _)| input.schema.get_alike(name).cloned()),
            control: self.control_number.as_ref().map(|name| context.column(&input.schema, name, "control_number")),
            blames_whole_messages: self.on_error != Disposition::Fail,
        };
        let reads = gatherer.columns.iter().flatten().chain(&gatherer.keys).chain(&gatherer.control);
        let step = RowStep {
            reads: reads.map(|field| field.name.clone()).collect(),
            gives: vec![(TEXT.into(), Type::TEXT)],
            blames: vec![Blame::row("input", Some(OnError { on_error: self.on_error }.handling()))],
            pace: Pace::AtOnce,
            ..RowStep::default()
        };
        let frame = step.apply(context, &input, move |all| gatherer.run(all)).filter(plain_column(TEXT).is_not_null());
        context.output(MAIN, beside(&frame, keys, [(TEXT.into(), &*self.name, Type::TEXT)]));
        Ok(())
    }
}
