//! The answer that says which messages were taken: a 997, a CONTRL or an ACK.
//! It has the control numbers of what it answers, which are new to that partner each time.

use chrono::NaiveDateTime;

use super::{Document, GROUP, Heading, INTERCHANGE, Message, Segment, Standard, Writer};
use crate::formats::Reason;

fn in_same(level: usize) -> impl Fn(&&Message, &&Message) -> bool {
    move |one, other| one.around[level] == other.around[level]
}

fn functional(document: &Document, messages: &[&Message], writer: &mut Writer) -> Result<(), Reason> {
    let [isa, ..] = document.headers(messages[0]);
    let moves = [(7, 5), (8, 6), (5, 7), (6, 8), (12, 12), (13, 13), (15, 15)];
    writer.envelope(Segment::new("ISA", &[]).taking(isa, &moves))?;
    for group in messages.chunk_by(in_same(GROUP)) {
        let [_, gs, _] = document.headers(group[0]);
        let version = gs.get(8).get(..6).unwrap_or_default();
        writer.envelope(Segment::new("GS", &["FA", gs.get(3), gs.get(2), "", "", gs.get(6), "", version]))?;
        let mut segments = vec![Segment::new("ST", &["997"]), Segment::new("AK1", &[gs.get(1), gs.get(6)])];
        for message in group {
            segments
                .push(Segment::new("AK2", &[]).taking(&document.segments[message.segments.start], &[(1, 1), (2, 2)]));
            segments.push(Segment::new("AK5", &[if message.is_valid { "A" } else { "R" }]));
        }
        let taken = group.iter().filter(|message| message.is_valid).count();
        let verdict = [(taken == group.len(), "A"), (taken > 0, "P")].iter().find(|own| own.0).map_or("R", |own| own.1);
        let all = group.len().to_string();
        segments.push(Segment::new("AK9", &[verdict, &all, &all, &taken.to_string()]));
        writer.message(segments)?;
    }
    Ok(())
}

fn control(document: &Document, messages: &[&Message], writer: &mut Writer) -> Result<(), Reason> {
    let ([unb, ..], is_taken) = (document.headers(messages[0]), messages.iter().any(|message| message.is_valid));
    let action = |is_taken| if is_taken { "7" } else { "4" };
    let about = |tag, header, is_taken| {
        Segment::new(tag, &["", "", "", action(is_taken)]).taking(header, &[(5, 1), (2, 2), (3, 3)])
    };
    writer.envelope(Segment::new("UNB", &[]).taking(unb, &[(1, 1), (3, 2), (2, 3), (5, 5), (11, 11)]))?;
    let mut segments = vec![Segment::new("UNH", &[]), about("UCI", unb, is_taken)];
    let version = if unb.part(1, 2) >= "4" { ["4", "1"] } else { ["D", "3"] };
    ["CONTRL"].into_iter().chain(version).zip(1..).for_each(|(part, at)| segments[0].set(2, at, part));
    for group in messages.chunk_by(in_same(GROUP)).filter(|_| is_taken) {
        segments.extend(group[0].around[GROUP].map(|at| about("UCF", &document.segments[at], true)));
        segments.extend(group.iter().map(|message| {
            Segment::new("UCM", &["", "", action(message.is_valid)])
                .taking(&document.segments[message.segments.start], &[(1, 1), (2, 2)])
        }));
    }
    writer.message(segments)
}

fn general(document: &Document, message: &Message, writer: &mut Writer) -> Result<(), Reason> {
    let msh = &document.segments[message.segments.start];
    let mut header =
        Segment::new("MSH", &[]).taking(msh, &[(5, 3), (6, 4), (3, 5), (4, 6), (10, 10), (11, 11), (12, 12)]);
    ["ACK", msh.part(9, 2), "ACK"].into_iter().zip(1..).for_each(|(part, at)| header.set(9, at, part));
    writer.message(vec![header, Segment::new("MSA", &[if message.is_valid { "AA" } else { "AR" }, msh.get(10)])])
}

/// One for each interchange, or in HL7 for each message. An acknowledgment gets none.
pub fn acknowledgments(document: &Document, now: NaiveDateTime) -> Vec<Result<String, Reason>> {
    let (heading, standard) = (Heading { now, ..Heading::default() }, document.standard);
    let is_answer = |message: &&Message| {
        matches!(document.describe(message)[1].split('^').next(), Some("997" | "999" | "CONTRL" | "ACK"))
    };
    let messages: Vec<&Message> = document.messages.iter().filter(|message| !is_answer(message)).collect();
    let each = messages.chunk_by(|one, other| standard != Some(Standard::Hl7) && in_same(INTERCHANGE)(one, other));
    let answer = |messages: &[&Message]| {
        let mut writer = Writer::new(messages[0].delimiters, &heading, false);
        match messages[0].delimiters.standard {
            Standard::X12 => functional(document, messages, &mut writer),
            Standard::Edifact => control(document, messages, &mut writer),
            Standard::Hl7 => general(document, messages[0], &mut writer),
        }?;
        writer.finish()
    };
    each.map(answer).collect()
}
