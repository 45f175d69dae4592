//! X12, EDIFACT and HL7 v2, read and written.

use flumen::edi::{Delimiters, Document, Heading, Segment, Standard, Writer, acknowledgments};
use proptest::prelude::*;

use crate::support::*;

const ISA: &str =
    "ISA*00*          *00*          *ZZ*SHOP           *01*MILL           *240105*0930*^*00501*000000042*0*P*:~";
const ORDERS: &str = "GS*PO*S*M*20240105*0930*7*X*005010~ST*850*0001~BEG*00*SA*A-17~N1*BT*Head office~N1*ST*Depot~\
    PO1*1*4*EA*9.5~PID*F****Bolt^Screw:M8~PO1*2*10*EA*0.25~CTT*2~SE*9*0001~\
    ST*850*0002~BEG*00*SA*A-18~PO1*1*1*EA*3~SE*4*0002~GE*2*7~IEA*1*000000042~";
const INVOICE: &str = "UNA:+.? 'UNB+UNOC:3+MILL:14+SHOP+240105:0930+9'UNH+1+INVOIC:D:96A:UN'FTX+AAI+++1?+1 is 2?: O?'Neil??'UNS'UNT+4+1'UNZ+1+9'";
const RESULTS: &str = "MSH|^~\\&|LAB|A|WARD|B|20240105||ORU^R01|77|P|2.5\rPID|1||42~43^^^X&Y||Okafor^Ada||\"\"\r\
    OBR|1|first\rOBX|1|ST|K||a\\F\\b\\E\\\rOBR|2|second\rOBX|1|ST|N||c\r";

fn parsing(text: impl AsRef<[u8]>, settings: &str) -> Folder {
    let parts = [
        table("rows", "f\na.edi"),
        node("it", "edi_parse", &format!("input = 'rows'; column = 'f'; folder = 'in'; {settings}")),
    ];
    Folder::with(&parts).file("in/a.edi", text)
}

/// The rows without their header, and without the file and the document that they start with.
fn bare(folder: &Folder, port: &str) -> String {
    folder.rows(port).lines().skip(1).map(|row| row.trim_start_matches("a.edi,1,")).collect::<Vec<_>>().join(" | ")
}

fn lines(paths: &[&str], start: &str) -> String {
    let columns = paths.iter().zip(1..).map(|(path, at)| format!("{{ name = 'c{at}', path = '{path}' }}"));
    format!("tables = [{{ name = 't', {start} columns = [{}] }}]", columns.collect::<Vec<_>>().join(", "))
}

#[test]
fn tables_pick_values_by_loop_and_path() {
    let orders = ISA.to_owned() + ORDERS;
    let folder =
        parsing(&orders, &lines(&["/BEG-3", "/N1[1=ST]-2", "po1-2", "PID-5(2).2", "/ISA-6", "BEG-3"], "loop = 'PO1',"));
    assert_eq!(bare(&folder, "it.t"), "1,7,A-17,Depot,4,M8,SHOP, | 1,9,A-17,Depot,10,,SHOP, | 2,14,A-18,,1,,SHOP,");
    assert_eq!(
        bare(&folder, "it.messages"),
        "1,X12,005010,850,SHOP,MILL,0001,000000042,true | 2,X12,005010,850,SHOP,MILL,0002,000000042,true"
    );
    assert_eq!(bare(&parsing(INVOICE, &lines(&["FTX-4", "UNB-2.2"], "")), "it.t"), "1,2,1+1 is 2: O'Neil?,14");
    let folder =
        parsing(RESULTS, &lines(&["../OBR-2", "OBX-5", "/PID-3(2).4.2", "/PID-7", "/MSH-9.2"], "loop = 'OBX',"));
    assert_eq!(bare(&folder, "it.t"), "1,4,first,a|b\\,Y,\"\",R01 | 1,6,second,c,Y,\"\",R01");
    assert_mentions(&parsing(INVOICE, &lines(&["FTX4"], "loop = 'x',")).problems(), &["is no path", "is no segment"]);
}

#[test]
fn line_ends_marks_and_other_delimiters_change_nothing() {
    let orders = ISA.to_owned() + ORDERS;
    let wrapped = orders.as_bytes().chunks(80).collect::<Vec<_>>().join(&b"\r\n"[..]);
    let others =
        [format!("\u{feff}{}\u{1a}", orders.replace('~', "~\r\n")), orders.replace('~', "\r\n").replace('*', "|")];
    let elements = |text: &[u8]| parsing(text, "").rows("it.elements");
    for other in others.map(String::into_bytes).into_iter().chain([wrapped]) {
        assert_eq!(elements(&other), elements(orders.as_bytes()));
    }
    assert_eq!(
        elements(format!("\u{b}{}\u{1c}\r", RESULTS.replace('\r', "\r\n")).as_bytes()),
        elements(RESULTS.as_bytes())
    );
    assert_eq!(elements(&INVOICE.as_bytes()[9..]), elements(INVOICE.as_bytes()));
}

#[test]
fn an_invalid_message_fails_the_run_or_stays_out_of_the_tables() {
    let (orders, table) = (ISA.to_owned() + &*ORDERS.replace("SE*9", "SE*8"), lines(&["BEG-3"], ""));
    assert_mentions(
        &parsing(&orders, "").failure(),
        &["Row 1", "at segment 11, SE counts \"8\" segments, but there are 9", "a.edi"],
    );
    let folder = parsing(&orders, &format!("on_error = 'redirect'; {table}"));
    assert_eq!(bare(&folder, "it.t"), "2,12,A-18");
    assert_mentions(&folder.rows("it.errors"), &["f,message,segment,ErrorCode", "\na.edi,1,11,3,f,"]);
    assert!(!folder.rows("it.elements").contains("A-17") && folder.rows("it.messages").contains("false"));
    assert_eq!(bare(&parsing(&orders, &format!("on_error = 'ignore'; {table}")), "it.t"), "1,3,A-17 | 2,12,A-18");
    let typed = "tables = [{ name = 't', loop = 'PO1', columns = [{ name = 'price', path = 'PO1-4', type = 'decimal(5,1)' }] }]";
    assert_mentions(&parsing(ISA.to_owned() + ORDERS, typed).failure(), &["column \"price\"", "0.25", "segment = 9"]);
}

#[test]
fn each_flaw_of_an_envelope_is_named() {
    let orders = ISA.to_owned() + ORDERS;
    let flaws = [
        (orders.replace("GE*2*7", "GE*2*8"), "GE has the control number \"8\", but its GS has \"7\""),
        (orders.replace("IEA*1", "IEA*2"), "IEA counts \"2\" groups"),
        (orders[..orders.len() - 20].to_owned(), "ISA has no IEA"),
        (orders.replace("GS*PO*S*M*20240105*0930*7*X*005010~", ""), "ST is not inside a GS"),
        (ISA[..60].to_owned(), "16 elements"),
        (INVOICE.replace("UNZ+1", "UNZ+3"), "UNZ counts \"3\""),
        (format!("BHS|^~\\&\r{RESULTS}BTS|2\r"), "BTS counts \"2\" messages"),
        (RESULTS.replace("OBR|2", "a broken line"), "is no tag"),
        ("id,name".to_owned(), "not X12, EDIFACT or HL7"),
    ];
    for (text, words) in flaws {
        let document = Document::read(&text);
        assert!(document.problems.iter().any(|problem| problem.reason.contains(words)), "{words}");
        assert!(document.messages.iter().all(|message| !message.is_valid), "{words}");
    }
}

#[test]
fn acknowledgments_say_which_messages_were_taken() {
    let answer = |text: &str| {
        let answers = acknowledgments(&Document::read(text), chrono::NaiveDateTime::default());
        let text = answers.into_iter().collect::<Result<String, _>>().unwrap();
        let own = Document::read(&text);
        assert!(own.problems.is_empty() && acknowledgments(&own, chrono::NaiveDateTime::default()).is_empty());
        text
    };
    assert_eq!(
        answer(&(ISA.to_owned() + &*ORDERS.replace("SE*9", "SE*8"))),
        "ISA*00*          *00*          *01*MILL           *ZZ*SHOP           *700101*0000*^*00501*000000042*0*P*:~\
         GS*FA*M*S*19700101*0000*7*X*005010~ST*997*0001~AK1*PO*7~AK2*850*0001~AK5*R~AK2*850*0002~AK5*A~AK9*P*2*2*1~\
         SE*8*0001~GE*1*7~IEA*1*000000042~"
    );
    assert_eq!(
        answer(INVOICE),
        "UNA:+.? 'UNB+UNOC:3+SHOP+MILL:14+700101:0000+9'UNH+1+CONTRL:D:3:UN'UCI+9+MILL:14+SHOP+7'\
         UCM+1+INVOIC:D:96A:UN+7'UNT+4+1'UNZ+1+9'"
    );
    assert_eq!(answer(RESULTS), "MSH|^~\\&|WARD|B|LAB|A|19700101000000||ACK^R01^ACK|77|P|2.5\rMSA|AA|77\r");
}

#[test]
fn writing_the_elements_gives_the_document_back() {
    let batch = format!("FHS|^~\\&|LAB\rBHS|^~\\&\r{RESULTS}{RESULTS}BTS|2\rFTS|1\r");
    for (standard, text) in [("x12", &*format!("{ISA}{ORDERS}{ISA}{ORDERS}")), ("edifact", INVOICE), ("hl7", &batch)] {
        let others =
            node("text", "edi_write", &format!("input = 'it.elements'; standard = '{standard}'; group_by = ['f']"))
                + &*node(
                    "file",
                    "export_column",
                    "input = 'text'; folder = 'out'; columns = [{ data = 'text', path = 'f' }]",
                );
        let folder = parsing(text, &others);
        folder.run();
        assert_eq!(folder.read("out/a.edi"), text);
    }
}

#[test]
fn a_message_is_written_whole_or_not_at_all() {
    let rows = table("rows", "message,segment,tag,element,value\n1,1,BEG,1,a\n1,2,N1,2,A*B\n2,2,CTT,1,c\n2,1,BEG,1,b");
    let writing = |settings: &str| {
        let settings = format!("input = 'rows'; standard = 'x12'; message_type = '850'; receiver = 'B'; {settings}");
        Folder::with(&[rows.clone(), node("it", "edi_write", &settings)])
    };
    assert_mentions(&writing("sender = 'A'").failure(), &["Row 2", "in N1-2, \"A*B\" holds the delimiter *"]);
    let folder = writing("sender = 'A'; on_error = 'redirect'");
    assert!(folder.rows("it").ends_with("~ST*850*0001~BEG*b~CTT*c~SE*4*0001~GE*1*1~IEA*1*000000001~"));
    assert_eq!(folder.rows("it.errors").lines().count(), 1 + 2);
    assert_mentions(&writing("delimiters = '|^:~'").failure(), &["ISA-6 has no value. Set sender"]);
    assert_mentions(&writing("delimiters = '|^:~'; sender = 'A name that is too long'").failure(), &["does not fit"]);
    assert_mentions(&writing("delimiters = '**:~'").problems(), &["not all different"]);
}

fn segments(standard: Standard) -> impl Strategy<Value = Vec<Segment>> {
    let (text, most) = match standard {
        Standard::X12 => ("[a é+'?|\\\\]{1,5}", [3, 2]),
        Standard::Edifact => ("[a é+:'?*.]{1,5}", [2, 2]),
        Standard::Hl7 => ("[aX0 é|^~\\\\&\"\r\n\u{1c}]{0,5}", [3, 3]),
    };
    let values = prop::collection::btree_map([1..5u32, 1..most[0], 1..4u32, 1..most[1]], text, 0..6);
    prop::collection::vec(
        ("Z[A-Z][0-9]", values).prop_map(|(tag, values)| Segment { tag, values: values.into_iter().collect() }),
        0..4,
    )
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn what_is_written_is_read_back(
        (standard, messages) in prop::sample::select(vec![Standard::X12, Standard::Edifact, Standard::Hl7])
            .prop_flat_map(|standard| (Just(standard), prop::collection::vec(segments(standard), 1..4))),
        line_breaks: bool,
    ) {
        let heading = Heading { message_type: Some("850".into()), parties: ["A", "B"].map(|own| Some(own.into())), ..Heading::default() };
        let mut writer = Writer::new(Delimiters::new(standard, Delimiters::usual(standard)).unwrap(), &heading, line_breaks);
        messages.iter().for_each(|message| writer.message(message.clone()).unwrap());
        let document = Document::read(&writer.finish().unwrap());
        let own = |range: std::ops::Range<usize>| document.segments[range].iter().filter(|own| own.tag.starts_with('Z')).cloned().collect();
        prop_assert!(document.problems.is_empty());
        prop_assert_eq!(document.messages.iter().map(|message| own(message.segments.clone())).collect::<Vec<Vec<_>>>(), messages);
    }

    #[test]
    fn a_damaged_document_keeps_its_messages_in_order(which in 0usize..3, at in 0usize..400, cut in 0usize..9, new in "[*~:+'|^\r?AISé]{0,3}") {
        let mut text = [&(ISA.to_owned() + ORDERS), INVOICE, RESULTS][which].to_owned();
        let at = at % text.len();
        text.replace_range(at..text.len().min(at + cut), &new);
        let document = Document::read(&text);
        acknowledgments(&document, chrono::NaiveDateTime::default());
        let ends = document.messages.iter().flat_map(|message| [message.segments.start, message.segments.end]);
        prop_assert!(ends.chain([document.segments.len()]).is_sorted());
    }
}

#[test]
fn a_header_among_the_rows_keeps_its_delimiters() {
    let orders = (ISA.to_owned() + ORDERS).replace(':', ">").replace('^', "!").replace("Depot", "Dock 3: ^rear");
    for (standard, text) in [("x12", orders), ("hl7", RESULTS.replace('|', "#").replace('^', "$"))] {
        let parts = [
            table("rows", "f\na.edi"),
            node("read", "edi_parse", "input = 'rows'; column = 'f'; folder = 'in'"),
            node("it", "edi_write", &format!("input = 'read.elements'; standard = '{standard}'")),
        ];
        assert_eq!(crate::hierarchies::texts(&Folder::with(&parts).file("in/a.edi", &text), "it"), [text]);
    }
}
