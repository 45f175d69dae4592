//! Cleansing, parsing, rules, survivors, addresses and terms.

use flumen::text::english::clauses;
use flumen::text::person::Person;
use flumen::text::phrases::Phrases;
use flumen::text::postal::{Address, key};
use proptest::prelude::*;

use crate::support::*;

/// The rows of a node, without the header, and only in some columns.
#[track_caller]
fn result(kind: &str, rows: &str, settings: &str, columns: &str) -> String {
    let (settings, second) = settings.split_once(" || ").unwrap_or((settings, "x"));
    let folder = Folder::with(&[
        table("rows", &rows.replace(" | ", "\n")),
        table("second", &second.replace(" | ", "\n")),
        node("it", kind, &format!("input = 'rows'; {settings}")),
        node("some", "select", &format!("input = 'it'; keep = {:?}", columns.split(' ').collect::<Vec<_>>())),
    ]);
    folder
        .preview("some")
        .map_or_else(|errors| errors, |rows| csv(&rows.table).lines().skip(1).collect::<Vec<_>>().join(" | "))
}

#[test]
fn each_step_of_a_cleanse() {
    let cases = [
        ("'title'", "o'neill's anne-marie 2nd", "O'Neill's Anne-Marie 2nd"),
        ("'sentence'", "HELLO a.b. IT costs 1.5 euro", "Hello a.b. It costs 1.5 euro"),
        ("'title'", "mccoy ßeta", "McCoy Sseta"),
        ("{ action = 'remove', find = 'pattern', pattern = '\\d\\d', scope = 'end' }", "ab 12345", "ab 123"),
        ("{ action = 'replace', find = 'pattern', pattern = 'b', with = '<$0 $x>' }", "abc", "a<b $x>c"),
        (
            "{ action = 'remove', find = 'phone' }",
            "01.02.2024 or 02134-1234 or 020 7946 0011",
            "01.02.2024 or 02134-1234 or",
        ),
        ("'toggle'", "aB", "Ab"),
        ("{ action = 'remove', values = ['the', 'ltd'] }", "The Theatre ltd Group Ltd", "Theatre Group"),
        ("{ action = 'remove', values = ['n/a'], scope = 'whole' }", "N/A | an n/a", " | an n/a"),
        ("{ action = 'remove', values = ['s'] }", "John's s", "John's"),
        ("{ action = 'replace', values = ['st'], with = 'Saint', scope = 'start' }", "St John St", "Saint John St"),
        ("{ action = 'replace', values = ['a'], with = 'a a' }", "a", "a a"),
        ("{ action = 'replace', find = 'pattern', pattern = 'usd', with = '$5' }", "usd", "$5"),
        ("{ action = 'replace', find = 'pattern', pattern = '(\\d+)k', with = '$1k$$' }", "5k", "5k$"),
        ("{ action = 'replace', find = 'dictionary', dictionary = 'v' }", "new  york CITY and new york", "NYC and NY"),
    ];
    for (step, given, wanted) in cases {
        let settings = format!(
            "dictionaries = ['second']; columns = ['t']; steps = [{step}] || v,a | NY,New York | NYC,New York City"
        );
        assert_eq!(result("cleanse", &format!("t | {given}"), &settings, "t"), wanted, "{step}");
    }
    let torn = "dictionaries = ['second']; columns = ['t']; steps = [{ action = 'replace', find = 'dictionary', dictionary = 'v' }] || v,a | Street,st | Saint,st";
    assert_mentions(&result("cleanse", "t | st", torn, "t"), &["\"st\" stands for both \"Street\" and \"Saint\""]);
}

#[test]
fn names_come_apart_as_people_write_them() {
    let cases = [
        ("Okafor, Dr. Joy A.", "Dr.|Joy|A.|Okafor||"),
        ("Martin Luther King, Jr.", "|Martin|Luther|King|Jr.|"),
        ("Berg, Anna van den", "|Anna||van den Berg||"),
        ("Robert \"Bob\" de la Cruz III", "|Robert||de la Cruz|III|Bob"),
        ("M.S. Dhoni", "|M.S.||Dhoni||"),
        ("Al Gore", "|Al||Gore||"),
        ("Mr van Dijk", "Mr|||van Dijk||"),
        ("Mrs Lord", "Mrs|||Lord||"),
        ("Ann & Bob Lee", ""),
    ];
    for (name, parts) in cases {
        assert_eq!(
            Person::read(name, false)
                .map(|own| own.parts().map(|(_, words)| words.join(" ")).join("|"))
                .unwrap_or_default(),
            parts
        );
    }
}

#[test]
fn parse_loses_no_text() {
    let steps = "column = 't'; steps = [{ find = 'pattern', pattern = '\\d+(kg|g)', columns = ['w'] }, { find = 'number', columns = ['n'] }]";
    assert_eq!(result("parse", "t | flour 500g .5 M.S.", steps, "w n Unparsed"), "500g,.5,flour M.S.");
}

#[test]
fn each_test_of_a_decision_table() {
    let rows = "n,t,d | 5,a,2024-01-31 | 10,\"a, b\",2024-02-01 | ,RED, | 20.5,,2025-01-01";
    let cases = [
        ("n = 5", "y n n n"),
        ("n = '5..10'", "y y n n"),
        ("n = '< 6, > 20'", "y n n y"),
        ("n = 'not 5, 10'", "n n y y"),
        ("t = '\"a, b\"'", "n y n n"),
        ("t = 'blank, in [colour]'", "n n y y"),
        ("t = 'not blank', n = '-'", "y y y n"),
        ("t = 'a*, *ED'", "y y y n"),
        ("d = '>= 2024-02-01'", "n y n y"),
    ];
    let decided = |when: &str| {
        let tables = format!(
            "tables = [{{ name = 'a', rules = [{{ when = {{ {when} }}, then = 1 }}] }}, {{ name = 'b', otherwise = 'n', rules = [{{ when = {{ a = 1 }}, then = 'y' }}] }}]"
        );
        result("rule_specification", rows, &format!("dictionaries = ['second']; {tables} || colour | red"), "b")
            .replace(" | ", " ")
    };
    cases.into_iter().for_each(|(when, wanted)| assert_eq!(decided(when), wanted, "{when}"));
    assert_mentions(&decided("n = '> 1,000'"), &["without commas", "tables[0].rules[0].when.n"]);
    assert_mentions(&decided("n = '> 10, < 20'"), &["holds for every value"]);
    assert_mentions(&decided("n = '20..10'"), &["lower end"]);
    let loose = "tables = [{ name = 'r', rules = [{ when = { zip = '10000..19999', at = '2024-02-01..2024-02-29' }, then = 'y' }] }]";
    assert_eq!(
        result(
            "rule_specification",
            "zip,at | 150,2024-02-29 10:00 | 1015 CJ,2024-02-29 10:00 | 12000,2024-02-29 10:00",
            loose,
            "r"
        ),
        " |  | y"
    );
    assert_mentions(&decided("n = 'many'"), &["\"many\""]);
    let codes = "tables = [{ name = 'r', otherwise = 'NA', rules = [{ when = { n = 5 }, then = 1 }] }]";
    assert_eq!(result("rule_specification", "n | 5 | 6", codes, "r"), "1 | NA");
}

#[test]
fn each_way_to_choose_a_survivor() {
    let rows = "k,name,city,phone | 1,Jo,Leeds, | 1,Josephine-Ann,, | 1,Jo,Leeds,555 | 1,Jon,York,556";
    let survivor = |settings: &str, columns| {
        result("consolidation", rows, &format!("group_by = ['k']; output_mode = 'survivor'; {settings}"), columns)
    };
    for (rule, wanted) in
        [("most_data", "Josephine-Ann,"), ("most_filled", "Jon,556"), ("modal_exact", "Jo,555"), ("first", "Jo,")]
    {
        assert_eq!(survivor(&format!("row = '{rule}'"), "name phone"), wanted, "{rule}");
    }
    let strategies = [
        ("most_frequent", "Jo,"),
        ("most_frequent_non_blank", "Jo,555"),
        ("longest", "Josephine-Ann,555"),
        ("shortest", "Jo,555"),
        ("maximum", "Josephine-Ann,556"),
        ("minimum", "Jo,555"),
        ("average", "Jo,555.5"),
        ("first_non_blank", "Jo,555"),
        ("highest_row_id", "Jon,556"),
    ];
    for (strategy, wanted) in strategies {
        let columns = format!(
            "columns = [{{ column = 'name', strategy = '{strategy}' }}, {{ column = 'phone', strategy = '{strategy}' }}]"
        );
        assert_eq!(survivor(&columns, "name phone"), wanted, "{strategy}");
    }
    let blanks = "group_by = ['k']; columns = [{ column = 'v', strategy = 'last_non_blank' }, { column = 'n', strategy = 'average' }]";
    assert_eq!(
        result("consolidation", "k,v,n | b,x,1 | a,y,1 | b,\" \",2", blanks, "k v n"),
        "b,x,1 | b, ,2 | b,x,1.5 | a,y,1 | a,y,1"
    );
}

#[test]
fn an_address_is_verified_only_by_a_reference_row() {
    let reference = "street,numbers,city,postcode | Main Street,1-99,Alton,09901 | Elm Street,,Alton,09901 | Elm Street,,Alton,09903 | 10th Avenue,,Alton,09901";
    let cases = [
        ("12 main st alton 09901-1234", "Verified,"),
        ("12 Main Street, Altn", "Corrected,City Postcode"),
        ("12 Main Stret, Alton, 09902", "NotFound,"),
        ("12 Main Street, Alton, 09902", "Corrected,Postcode"),
        ("3 Elm St, Alton", "Ambiguous,"),
        ("12 Main Rd, Alton", "NotFound,"),
        ("12 N Main St, Alton, 09901", "NotFound,"),
        ("12 Pain Street, Alton, 09901", "NotFound,"),
        ("5/100 Main Street, Alton, 09901", "NotFound,"),
        ("12 Tenth Ave, Old Town, Alton, 09901", "Corrected,Street"),
        ("12 Oak St, Alton, 09901", "NotFound,"),
        ("12 11th Ave, Alton, 09901", "NotFound,"),
        ("Main Street, Alton, 09901", "NotFound,"),
        ("12 Main Street", "NotFound,"),
    ];
    for (line, wanted) in cases {
        let settings = format!("reference = 'second'; lines = ['a'] || {reference}");
        assert_eq!(result("verifier", &format!("a | \"{line}\""), &settings, "Status Changed"), wanted, "{line}");
    }
    let houses = "reference = 'second'; lines = ['a'] || Street,City | 12A Main St,Alton | 14 Main St,Alton";
    assert_eq!(
        result("verifier", "a | 12a main street alton | 12 main street alton", houses, "Status"),
        "Verified | NotFound"
    );
    let tidied = [
        (
            "Acme Ltd, Flat 2, 45 orchard rd, BRISTOL, bs15th, UK",
            "Acme Ltd, 45 Orchard Road, Flat 2, Bristol, BS1 5TH, GB",
        ),
        ("Hauptstr. 5, 10115 Berlin, Deutschland", "Hauptstraße 5, 10115 Berlin, DE"),
        (
            "10000 N Main St Apt 4b, Springfield, IL 62704",
            "10000 North Main Street, Apartment 4B, Springfield, IL 62704",
        ),
        ("5 St Johns Rd, Los Angeles, CA", "5 St Johns Road, Los Angeles, CA"),
        ("Acme 2000 Ltd, Apt 4, 1600 Route Rd, Santa Fe", "Acme 2000 Ltd, 1600 Route Road, Apartment 4, Santa Fe"),
        ("12 bis rue de Rivoli, F-75001 Paris", "12 bis rue de Rivoli, Paris, F-75001"),
        ("PO Box 123, Austin TX 73301", "PO Box 123, Austin, TX 73301"),
    ];
    for (line, wanted) in tidied {
        assert_eq!(
            result("verifier", &format!("a | \"{line}\""), "lines = ['a']", "Address Status"),
            format!("\"{wanted}\",NotChecked")
        );
    }
}

#[test]
fn terms_follow_the_rules_of_ssis() {
    let text = "t | Data mining tools find the stories. The read-only file of A.B.C. has a date/time. The bicycle's mice crash Microsoft Windows.";
    let terms = |settings: &str| {
        result("term_extraction", text, &format!("column = 't'; min_frequency = 1; {settings}"), "Term")
            .replace(" | ", ",")
    };
    assert_eq!(terms(""), "data,mining,tool,story,file,ABC,date,time,bicycle,mouse,Microsoft,Windows");
    assert_eq!(
        terms("terms = 'phrases'; exclusions = 'second' || x | data"),
        "read-only file,bicycle mouse,Microsoft Windows"
    );
    let found = |terms: &str| {
        result(
            "term_lookup",
            "t | Windows 7 Professional. A box, two boxes; TCP/IP".replace(',', "").as_str(),
            &format!("reference = 'second'; column = 't'; term_column = 'w' || w | {terms}"),
            "Term Frequency",
        )
    };
    assert_eq!(found("Windows 7 Professional | Windows | box | tcp/ip"), "Windows,1 | box,2 | tcp/ip,1");
    assert_eq!(found("box | boxes | professional a"), "box,1 | boxes,1");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_name_loses_no_word(words in prop::collection::vec("Dr|van|Jr|Ann|Lee|,|é", 0..6), family_first: bool) {
        let text = words.join(" ");
        if let Some(person) = Person::read(&text, family_first) {
            prop_assert_eq!(person.parts().iter().map(|(_, words)| words.len()).sum::<usize>(), words.iter().filter(|word| *word != ",").count());
        }
    }

    #[test]
    fn an_address_loses_no_word(words in prop::collection::vec("12|4b|99901|Ünï|Flat|#|Road|Alton|XY|,|,", 0..9)) {
        let mut address = Address::default();
        address.read_lines(&words.join(" "));
        address.split_street();
        address.standardise(&Phrases::new(false));
        let tidy = key(&address.formatted());
        prop_assert!(words.iter().all(|word| tidy.contains(&key(word))), "{}", address.formatted());
    }

    #[test]
    fn any_text_has_clauses_of_whole_words(text in "[aS1.'’ \n,+é-]{0,12}") {
        let letters = |text: &str| text.chars().filter(|sign| "a1é".contains(*sign)).count();
        let words: Vec<String> = clauses(&text).into_iter().flat_map(|(_, words)| words).collect();
        prop_assert!(letters(&words.concat()) == letters(&text) && words.iter().all(|word| !word.is_empty()));
    }
}
