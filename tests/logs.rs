//! The Structure Parser, and the models that it proposes.

use std::io::Write;

use proptest::prelude::*;

use crate::support::*;

const APPLICATION: &str = "2024-01-05 09:30:00,125 INFO [main] Started in 4 s\n2024-01-05 09:30:01,000 ERROR [pool 1] It failed\n\
    \tat Main.run(Main.java:7)\n\n2024-01-05 09:30:02,500 WARN [main] Slow\n";

fn reading(text: impl AsRef<[u8]>, settings: &str) -> Folder {
    Folder::with(&[node("it", "structure_parser", &format!("path = 'a.log'; {settings}"))]).file("a.log", text)
}

/// The node once the proposal of a check has been pasted into it.
fn detected(text: &str) -> Folder {
    let folder = reading(text, "");
    let problems = folder.problems();
    let (_, proposal) = problems.split_once("paste this into the node:\n").unwrap();
    folder.write(PACKAGE, folder.read(PACKAGE) + proposal);
    assert_eq!(folder.problems(), "", "{proposal}");
    folder
}

#[test]
fn a_proposal_reads_its_sample() {
    let cases = [
        (
            "10.0.0.1 - ada [05/Jan/2024:09:30:00 +0100] \"GET /a?b=1 HTTP/1.1\" 200 512 \"-\" \"curl \\\"8\\\"\"\n\
             ::1 - - [05/Jan/2024:09:30:01 +0100] \"\\x16\" 400 -",
            "client,identity,user,time,method,request,protocol,odd_request,status,bytes,referrer,agent,rest\n\
             10.0.0.1,,ada,2024-01-05 09:30:00+01:00,GET,/a?b=1,HTTP/1.1,,200,512,,\"curl \\\"\"8\\\"\"\",\n\
             ::1,,,2024-01-05 09:30:01+01:00,,,,\\x16,400,,,,",
        ),
        (
            "Jan  5 09:30:00 web sshd[41]: Accepted key\n<34>1 2024-01-05T09:30:01Z db su - ID7 [a b=\"c\"] Failed",
            "priority,time,host,program,pid,message,message_id,data\n,Jan  5 09:30:00,web,sshd,41,Accepted key,,\n\
             34,2024-01-05T09:30:01Z,db,su,,Failed,ID7,\"[a b=\"\"c\"\"]\"",
        ),
        (
            "{\"id\":\"7\",\"user\":{\"age\":36}}\n{\"id\":\"8\",\"paid\":1.50}",
            "id,user.age,paid,rest\n7,36,,\n8,,1.50,",
        ),
        ("id=007 note=\"too \\\"slow\\\"\" ms=4\nid=008 ms=-", "id,note,ms,rest\n007,\"too \"\"slow\"\"\",4,\n008,,,"),
        ("name|day\n\"a|b\"|2024-01-05\nc|2024-01-06", "name,day\na|b,2024-01-05\nc,2024-01-06"),
        ("NAME       QTY\nRed bolt     4\nWashers    120", "NAME,QTY\nRed bolt,4\nWashers,120"),
        ("10.0.0.1 GET 35\n10.0.0.2 POST 120", "ip,word,number\n10.0.0.1,GET,35\n10.0.0.2,POST,120"),
        (
            APPLICATION,
            "time,level,label,message\n2024-01-05 09:30:00.125,INFO,main,Started in 4 s\n\
             2024-01-05 09:30:01,ERROR,pool 1,\"It failed\n\tat Main.run(Main.java:7)\"\n2024-01-05 09:30:02.500,WARN,main,Slow",
        ),
    ];
    for (text, rows) in cases {
        assert_eq!(detected(text).rows("it"), rows);
    }
    assert_eq!(detected(cases[2].0).types("it"), "text integer decimal(18,2) json");
    assert_eq!(detected(APPLICATION).types("it"), "datetime text text text");
}

#[test]
fn with_no_model_a_preview_shows_the_lines_and_a_run_fails() {
    let folder = Folder::with(&[
        table("rows", "id,t\n1,a=1 b=2"),
        node("it", "structure_parser", "input = 'rows'; column = 't'"),
    ]);
    assert_mentions(&folder.problems(), &["no model yet"]);
    assert_eq!(folder.rows("it"), "id,text\n1,a=1 b=2");
    assert_mentions(&folder.flumen(&["preview", PACKAGE, "it"]).err, &["\nlayout = \"key_value\""]);
    assert_mentions(&folder.failure(), &["layout = \"key_value\""]);
    assert_mentions(&reading(APPLICATION, "").failure(), &["record_start = "]);
}

#[test]
fn what_does_not_fit_is_kept_with_its_line() {
    let folder =
        reading("a,1\n\nb,1.5\nc\n\"d,2\n", "layout = 'delimited'; columns = ['t', { name = 'n', type = 'integer' }]");
    assert_eq!(folder.rows("it"), "t,n\na,1");
    let words =
        ["file,line,text,reason", "a.log,3,\"b,1.5\",\"In n,", "a.log,4,c,\"It has 1 field, not 2.\"", "a.log,5,"];
    assert_mentions(&folder.rows("it.unidentified"), &words);
    assert_mentions(&folder.said("it"), &["3 records did not fit the model"]);
    let keyed = reading("a=1 b=2 a=3", "layout = 'key_value'; columns = ['a']");
    assert_eq!(keyed.rows("it"), "a,rest\n1,\"{\"\"b\"\":\"\"2\"\",\"\"a\"\":\"\"3\"\"}\"");
}

#[test]
fn the_first_pattern_that_fits_a_whole_record_counts() {
    let patterns =
        "layout = 'pattern'; patterns = ['%{INT:n:int}|#%{INT:n}', '(?<word>\\w+) %{INT:n}', '%{WORD:other}']";
    assert_eq!(reading("1\n#2\nab 3\nab\nab 3 c", patterns).rows("it"), "n,word,other\n1,,\n2,,\n3,ab,\n,,ab");
    let problems = |pattern: &str| reading("", &format!("layout = 'pattern'; patterns = ['{pattern}']")).problems();
    assert_mentions(&problems("%{NUMBR:n}"), &["no grok pattern NUMBR", "NUMBER"]);
    assert_mentions(&problems("(?<a>"), &["no regular expression"]);
    assert_mentions(&problems("%{INT}"), &["No pattern names a column"]);
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let folder = detected(APPLICATION);
    let (rows, mut packed) =
        (folder.rows("it"), flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    packed.write_all(APPLICATION.as_bytes()).unwrap();
    let windows = format!("\u{feff}{}", APPLICATION.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide, packed.finish().unwrap(), APPLICATION.replace('\n', "\r").into()] {
        folder.write("a.log", bytes);
        assert_eq!(folder.rows("it"), rows);
    }
    folder.write("a.log", b"ok\ncaf\xe9\n");
    assert_mentions(&folder.failure(), &["line 2", "encoding"]);
}

#[test]
fn a_sample_of_a_long_file_says_that_it_is_one() {
    let folder = reading("a=1\n".repeat(50), "layout = 'key_value'");
    let sample = folder.preview_in(&flumen::engine::Session::trusted(), "it", Some(10), &Default::default()).unwrap();
    assert!(sample.sampled && sample.table.height() == 10 && folder.run().rows("it") == Some(50));
}

#[cfg(feature = "gui")]
#[test]
fn detect_fills_in_a_model_that_can_be_edited() {
    let folder = reading(APPLICATION, "");
    let mut window = crate::window::Window::at(&folder, "it");
    window.click("Detect");
    assert_mentions(
        &window.text(),
        &["layout = \"pattern\"", "%{LOGLEVEL:level}", "record_start", "type = \"datetime\""],
    );
    window.save();
    assert!(folder.rows("it").starts_with("time,level,label,message\n") && !window.mentions("no model yet"));
    window.fill("Patterns 1", "%{NOTSPACE:time} %{GREEDYDATA:others}");
    assert_mentions(&window.setting("it", "patterns"), &["others"]);
    window.click("Start again");
    assert!(window.shows("Detect") && !window.text().contains("pattern"));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_proposal_is_sound_and_loses_no_line(lines in prop::collection::vec("[ab1 =,;\"\\[\\]%{}é.@-]{0,12}[a1]", 1..6)) {
        let folder = detected(&lines.join("\n"));
        let report = folder.run();
        let headings = u64::from(shown(&report.messages).contains("only named the columns"));
        prop_assert_eq!(report.rows("it").unwrap() + report.rows("it.unidentified").unwrap() + headings, lines.len() as u64);
    }
}
