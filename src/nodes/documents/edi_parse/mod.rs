mod tables;

use crate::edi::{Document, Message, acknowledgments};
use crate::flow::Space;
use crate::nodes::prelude::*;
use crate::nodes::support::multiplying::{NewRows, added, beside, multiplied};
use crate::nodes::support::texts::TextSource;
use crate::values::{Scalar, calendar};

/// Reads X12, EDIFACT and HL7 v2, and checks their syntax and envelopes. It gives the `messages`, all their `elements`,
/// and tables of your own. This is the parser of B2B and Data Services; EDI Write is their serializer.
#[derive(Deserialize, JsonSchema)]
struct EdiParse {
    /// The column that holds each document, or its path.
    #[schemars(title = "Document in", extend("vendor" = ["inputBuffer"]))]
    column: ColumnName,
    #[serde(flatten)]
    source: TextSource,
    /// Further outputs, each with a row for every message or loop, and columns that are picked by their paths.
    #[serde(default)]
    tables: Vec<tables::Table>,
    /// Adds the output `acknowledgments`, with the `text` of a 997, CONTRL or ACK that says which messages are valid.
    #[serde(default)]
    #[schemars(title = "Make acknowledgments", extend("vendor" = ["Acknowledgments"]))]
    acknowledge: bool,
    /// What happens to a message with a problem. One that is sent to `errors` is in `messages`, but in no other output.
    #[serde(default)]
    #[schemars(title = "If a message is invalid", extend("vendor" = ["ErrorRowDisposition"]))]
    on_error: Disposition,
}

const MESSAGES: &str = "messages";
const ELEMENTS: &str = "elements";
const ACKNOWLEDGMENTS: &str = "acknowledgments";
/// Working columns.
const TEXT: &str = "#text";
const REASON: &str = "#reason";
const DOCUMENT: &str = "#document";

inventory::submit!(Declaration {
    name: "edi_parse",
    title: "EDI Parse",
    group: Group::Documents,
    icon: "HANDSHAKE",
    aliases: &["B2B"],
    search_words: "data services parser x12 edifact hl7 hipaa message segment partner acknowledgment 997 contrl ack read",
    inputs: Input::ONE,
    settings: Settings::of::<EdiParse>(),
    not_needed: &[
        (&["Service Name"], "The standard, version and type are read from each document."),
        (&["Status Tracing Level"], "Whether a message is valid is always in messages, and why not in errors."),
    ],
    examples: &[Example {
        about: "A row for each result of an HL7 message, with the patient's name from above it.",
        given: &[
            "text\n\"MSH|^~\\&|LAB||WARD||20240105||ORU^R01|77|P|2.5\nPID|1||42||Okafor^Ada\nOBX|1|NM|GLU||5.4\nOBX|2|NM|K||4.1\""
        ],
        settings: "column = \"text\"\n\n[[nodes.example.tables]]\nname = \"results\"\nloop = \"OBX\"\ncolumns = [\n    \
                   { name = \"patient\", path = \"/PID-5.1\" },\n    { name = \"test\", path = \"OBX-3\" },\n    \
                   { name = \"value\", path = \"OBX-5\", type = \"decimal(5,1)\" },\n]",
        gives: &[
            (
                MESSAGES,
                "document,message,standard,version,type,sender,receiver,control_number,interchange,valid\n\
                 1,1,HL7,2.5,ORU^R01,LAB,WARD,77,,true"
            ),
            ("results", "document,message,segment,patient,test,value\n1,1,3,Okafor,GLU,5.4\n1,1,4,Okafor,K,4.1"),
        ],
    }],
});

/// The rows whose texts are to be parsed. Each output does that for itself, which is quicker than keeping the segments.
struct Documents {
    frame: Rows,
    /// The columns that every output starts with, before `document`.
    kept: Schema,
    keeps_invalid: bool,
    space: Space,
}

/// A position as the user counts it.
fn number(at: impl Into<Option<usize>>) -> Scalar<'static> {
    at.into().map(|at| at + 1).into()
}

impl Documents {
    fn each(
        &self,
        gives: Vec<(PlSmallStr, Type)>,
        take: impl Fn(&Document, &mut dyn FnMut(&[Scalar])) + Send + Sync + 'static,
    ) -> Rows {
        let space = self.space.clone();
        multiplied(&self.frame, TEXT.into(), gives, move |batch, new| {
            for (row, text) in batch.column(TEXT)?.str()?.iter().enumerate() {
                space.check_stop()?;
                take(&Document::read(text.unwrap_or_default()), &mut |values| {
                    new.push(row, values.iter().map(Scalar::borrowed))
                });
            }
            Ok(())
        })
    }

    /// The kept columns, the document's number, and then these.
    fn stream<'a>(&self, frame: &Rows, columns: impl IntoIterator<Item = (PlSmallStr, &'a str, Type)>) -> Stream {
        beside(frame, self.kept.clone(), std::iter::once((DOCUMENT.into(), "document", Type::INTEGER)).chain(columns))
    }

    fn output(
        &self,
        columns: &[(&str, Type)],
        take: impl Fn(&Document, &mut dyn FnMut(&[Scalar])) + Send + Sync + 'static,
    ) -> Stream {
        let working = |name: &str| PlSmallStr::from(format!("#edi {name}"));
        let frame = self.each(columns.iter().map(|(name, kind)| (working(name), *kind)).collect(), take);
        self.stream(&frame, columns.iter().map(|(name, kind)| (working(name), *name, *kind)))
    }

    fn messages(&self) -> Stream {
        let texts = ["standard", "version", "type", "sender", "receiver", "control_number", "interchange"];
        let columns =
            [&[("message", Type::INTEGER)], &texts.map(|name| (name, Type::TEXT))[..], &[("valid", Type::Boolean)]];
        self.output(&columns.concat(), |document, push| {
            for (at, message) in document.messages.iter().enumerate() {
                let texts = document.describe(message).map(|text| Some(text).filter(|text| !text.is_empty()).into());
                push(
                    &[
                        &[number(at), document.standard.map(|own| own.name()).into()],
                        &texts[..],
                        &[message.is_valid.into()],
                    ]
                    .concat(),
                );
            }
        })
    }

    fn elements(&self) -> Stream {
        let names = ["message", "segment", "tag", "element", "repetition", "component", "subcomponent", "value"];
        let columns =
            names.map(|name| (name, if matches!(name, "tag" | "value") { Type::TEXT } else { Type::INTEGER }));
        let keeps_invalid = self.keeps_invalid;
        self.output(&columns, move |document, push| {
            for (at, segment) in document.segments.iter().enumerate() {
                let next = document.messages.partition_point(|message| message.segments.end <= at);
                let message: Option<&Message> = document.messages.get(next).filter(|own| own.segments.contains(&at));
                if !keeps_invalid && message.is_some_and(|own| !own.is_valid) {
                    continue;
                }
                let start = || [number(message.map(|_| next)), number(at), Scalar::from(&*segment.tag)];
                if segment.values.is_empty() {
                    push(&start());
                }
                for (place, text) in &segment.values {
                    let ([message, segment, tag], [element, again, part, least]) = (start(), place.map(Scalar::from));
                    push(&[message, segment, tag, element, again, part, least, Scalar::from(&**text)]);
                }
            }
        })
    }
}

impl EdiParse {
    fn handling(&self) -> Option<Handling> {
        Some(OnError { on_error: self.on_error }.handling())
    }

    /// Loads the texts, and rules on their problems. Returns the rows that have a text, and the columns of `errors`.
    fn screened(&self, context: &mut Context, field: &Field) -> Result<(Rows, Schema), Diagnostic> {
        let (input, texts) = (context.input("input"), self.source.reader(context, field)?);
        let (mut schema, space) = (input.schema.clone(), context.around.space.clone());
        let mut gives = added(&mut schema, [("message", Type::INTEGER), ("segment", Type::INTEGER)]);
        gives.extend([REASON, TEXT].map(|name| (name.into(), Type::TEXT)));
        let blanks = context.tally(|rows| Diagnostic::note(format!("{} had no document.", counted(rows, "row"))));
        let (now, acknowledges) = (calendar::from_micros(context.around.scope.cast_rules().now), self.acknowledge);
        let problem = |new: &mut NewRows, row, [message, segment]: [Option<usize>; 2], reason: String| {
            let place = segment.map(|at| format!("at segment {}, ", at + 1)).unwrap_or_default();
            new.push(row, [number(message), number(segment), (place + &*reason).into()]);
        };
        let frame =
            multiplied(&input.frame.numbered(DOCUMENT), physical_name(&field.name), gives, move |batch, new| {
                for (row, cell) in texts.cells(batch)?.texts()?.iter().enumerate() {
                    space.check_stop()?;
                    match cell.map(|cell| texts.load(cell)).transpose() {
                        Ok(Some(text)) if !text.trim().is_empty() => {
                            let document = Document::read(&text);
                            let answers = if acknowledges { acknowledgments(&document, now) } else { Vec::new() };
                            document
                                .problems
                                .into_iter()
                                .for_each(|own| problem(new, row, [own.message, own.segment], own.reason));
                            for why in answers.into_iter().filter_map(Result::err) {
                                problem(new, row, [None; 2], format!("its envelope is too poor to acknowledge: {why}"));
                            }
                            new.push(row, [Scalar::Null, Scalar::Null, Scalar::Null, text.into()]);
                        }
                        Ok(_) => blanks.add(1),
                        Err(fault) => problem(new, row, [None; 2], fault.message),
                    }
                }
                Ok(())
            });
        let step = RowStep {
            reads: vec![field.name.clone()],
            reads_working: vec![REASON.into()],
            blames: vec![Blame::column(&field.name, "column", self.handling())],
            numbered_by: Some(DOCUMENT),
            ..RowStep::default()
        };
        let frame = step.apply(context, &Stream { frame, schema: schema.clone() }, |batch| {
            let reasons = batch.column(REASON)?.str()?.iter().enumerate();
            let faults = reasons.filter_map(|(row, why)| Some((row, Fault::new(code::MALFORMED_ROW, why?))));
            Ok((Vec::new(), RowFault::all(faults.collect(), 0).collect()))
        });
        let from_one = |rows: &polars::prelude::Column| Ok(rows.cast(&Type::INTEGER.polars())? + 1);
        let numbers = plain_column(DOCUMENT).map(Type::INTEGER.polars(), from_one).alias(DOCUMENT);
        let frame = frame.filter(plain_column(TEXT).is_not_null());
        Ok((frame.with([plain_column(DOCUMENT).alias(tables::INPUT_ROW)]).with([numbers]), schema))
    }
}

impl Step for EdiParse {
    fn summary(&self) -> String {
        listed(
            std::iter::once(&*self.column)
                .filter(|_| self.tables.is_empty())
                .chain(self.tables.iter().map(|own| &*own.name)),
        )
    }

    fn outputs(&self) -> Vec<Output> {
        let tables = self.tables.iter().filter(|table| !table.name.is_empty()).map(|table| Output::new(&table.name));
        let last = [
            Output::only_if(ACKNOWLEDGMENTS, self.acknowledge, "acknowledge = true"),
            Output::errors(self.on_error == Disposition::Redirect),
        ];
        [MESSAGES, ELEMENTS].map(Output::new).into_iter().chain(tables).chain(last).collect()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let field = context.column(&input.schema, &self.column, "column");
        let (frame, error_columns) = self.screened(context, &field)?;
        let documents = Documents {
            frame,
            kept: self.source.kept(&input.schema, &field),
            keeps_invalid: self.on_error == Disposition::Ignore,
            space: context.around.space.clone(),
        };
        context.output(MESSAGES, documents.messages());
        context.output(ELEMENTS, documents.elements());
        for (at, table) in self.tables.iter().enumerate() {
            table.lower(context, &format!("tables[{at}]"), &documents, &error_columns, self.handling());
        }
        let now = calendar::from_micros(context.around.scope.cast_rules().now);
        let answers = documents.output(&[("text", Type::TEXT)], move |document, push| {
            acknowledgments(document, now).into_iter().flatten().for_each(|text| push(&[text.into()]));
        });
        match self.acknowledge {
            true => context.output(ACKNOWLEDGMENTS, answers),
            false => context.unused_output(ACKNOWLEDGMENTS, answers.schema),
        }
        context.unite_errors();
        Ok(())
    }
}
