//! Scores, the index, and what the kinds that use them make of rows.

use flumen::fuzzy::{Index, Measure, Record, Rule, Searcher};
use flumen::values::random::draw;
use proptest::prelude::*;

use crate::support::*;

const MEASURES: [Measure; 11] = {
    use Measure::*;
    [Fuzzy, Person, Company, Address, Phone, Email, Exact, JaroWinkler, Edit, TokenSet, Phonetic]
};

fn record(text: &str) -> Record<'_> {
    Record { block: 0, texts: vec![Some(text)] }
}

fn score(measure: Measure, a: &str, b: &str) -> f32 {
    let index = Index::new(&[Rule::new(measure, 1.0)], &[record(a), record(b)]);
    Searcher::new(&index, false).ask(&record(a)).scores(1).0
}

/// One column of a port, with spaces between the values.
fn column(folder: &Folder, port: &str, name: &str) -> String {
    let table = folder.preview(port).unwrap().table;
    let cells = &table.cells().unwrap()[table.schema.position(name).unwrap()];
    (0..table.height()).map(|row| cells.text(row).unwrap_or("-".to_owned())).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_same_thing_scores_high_and_another_low() {
    use Measure::*;
    let same = [
        (Fuzzy, "Müller & Söhne", "MULLER SOHNE"),
        (Fuzzy, "Ｓｔｒａßｅ", "strasse"),
        (Fuzzy, "McDonald’s", "McDonalds"),
        (Fuzzy, "Sha Tin Hospital", "Shatin Hospital"),
        (Fuzzy, "Henry VIII", "Henry 8"),
        (Fuzzy, "Smith, John", "John Smith"),
        (Fuzzy, "Northgate Timbr Supplies", "Northgate Timber Supplies"),
        (Person, "Dr. Liz O'Brien", "OBRIEN, Elizabeth"),
        (Person, "John F. Kennedy", "John Kennedy"),
        (Company, "Acme Intl. S.A.", "ACME International SA"),
        (Company, "Acme Tools Ltd", "Acme Tools"),
        (Address, "12 N Main St, Apt 4", "12 North Main Street #4"),
        (Phone, "+44 (0)20 7946 0011", "020-7946-0011 ext. 5"),
        (Email, "Ann <Ann+shop@Example.org>", "ann@example.org"),
        (Fuzzy, "Warfarin 5.0 mg", "Warfarin 5mg"),
        (Fuzzy, "Dose .5 of 1,000", "Dose 0,5 of 1000"),
        (Person, "Catherine Lee", "Mrs Kathryn Lee"),
        (Address, "Flat 2, 45 Orchard Road", "45 Orchard Rd Apt 2"),
        (Phonetic, "Stephen Smyth", "Steven Smith"),
        (TokenSet, "b a a", "a b"),
    ];
    same.into_iter().for_each(|(measure, a, b)| assert!(score(measure, a, b) >= 0.85, "{a}: {}", score(measure, a, b)));
    let different = [
        (Fuzzy, "Store 12", "Store 13"),
        (Fuzzy, "Henry VII", "Henry VIII"),
        (Fuzzy, "Warfarin 5.0 mg", "Warfarin 0.5 mg"),
        (Fuzzy, "Cola 15L", "Cola 1.5L"),
        (Person, "Mr J Smith", "Mrs J Smith"),
        (Person, "Paul Lee", "Paula Lee"),
        (Address, "12 Main St Apt 4", "4 Main St Apt 12"),
        (Fuzzy, "C++", "C"),
        (Person, "Mei Tanaka", "Kenji Tanaka"),
        (Person, "Tom Berg Jr", "Tom Berg Sr"),
        (Address, "12 Main Street", "14 Main Street"),
        (Address, "10012 Main Street", "10013 Main Street"),
        (Phone, "020 7946 0011", "0161 946 0011"),
        (Phone, "000 000 0000", "000 000 0000"),
        (Email, "jsmith1@example.org", "jsmith2@example.org"),
        (Email, "none", "none"),
    ];
    different
        .into_iter()
        .for_each(|(measure, a, b)| assert!(score(measure, a, b) < 0.7, "{a}: {}", score(measure, a, b)));
    assert!(score(Fuzzy, "Bolt M8 x 20", "Bolt M20 x 8") < 0.8);
    assert_eq!(score(JaroWinkler, "martha", "marhta"), 0.9611);
    assert_eq!(score(Edit, "kitten", "sitting"), 0.5714);
}

#[test]
fn a_rare_word_outweighs_common_ones_and_a_rival_halves_the_confidence() {
    let others: String = (0..30).map(|number| format!("\n{number},Ward{number} General Hospital")).collect();
    let folder = Folder::with(&[
        table("typed", "name\nZarnow General Hospital\ntwin\nTwin\nFBI"),
        table("known", &format!("id,name\nA,Zarnow Clinic\nB,TWIN\nC,Twin\nD,Federal Bureau of Investigation{others}")),
        node("found", "fuzzy_lookup", "input = 'typed'; reference = 'known'; on = ['name']"),
    ]);
    assert_eq!(column(&folder, "found", "id"), "A B C D");
    assert_mentions(&column(&folder, "found", "_Confidence"), &[" 0.5 0.5 "]);
}

/// Of two or three words, some of them far more common than others.
fn made_up(number: u64) -> String {
    let word = |at: u64| {
        let id = (draw(1, 3 * number + at).powi(3) * 1500.0) as u64;
        let letter = |at: u64| {
            let letters: &[u8] = if at.is_multiple_of(2) { b"bcdfghklmnprstvz" } else { b"aeiou" };
            char::from(letters[(draw(2, 16 * id + at) * letters.len() as f64) as usize])
        };
        (0..5 + id % 4).map(letter).collect::<String>()
    };
    (0..2 + number % 2).map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_index_finds_what_scoring_every_pair_finds() {
    let spoilt = |number: u64| {
        let mut name = made_up(number * 13);
        name.remove(number as usize % name.len());
        name
    };
    let lines =
        |names: &mut dyn Iterator<Item = String>| names.fold("name".to_owned(), |text, name| text + "\n" + &*name);
    let lookup = "input = 'typed'; reference = 'known'; on = ['name']";
    let folder = Folder::with(&[
        table("typed", &lines(&mut (0..150).map(spoilt))),
        table("known", &lines(&mut (0..1800).map(made_up))),
        node("quick", "fuzzy_lookup", lookup),
        node("all", "fuzzy_lookup", &format!("{lookup}; exhaustive = true")),
    ]);
    let [quick, all] = ["quick", "all"].map(|port| column(&folder, port, "_Similarity"));
    assert!(quick.split(' ').zip(all.split(' ')).filter(|(a, b)| a != b).count() <= 1, "{quick}\n{all}");
}

#[test]
fn a_record_of_nothing_but_common_words_is_found() {
    let names: Vec<String> = (0..4096)
        .map(|number: u32| {
            (0..6)
                .map(|at| {
                    format!(
                        "w{}{} ",
                        char::from(b'a' + at as u8),
                        ["x", "yy", "zzz", "qqqq"][(number >> (2 * at) & 3) as usize]
                    )
                })
                .collect()
        })
        .collect();
    let records: Vec<Record> = names.iter().map(|name| record(name)).collect();
    let index = Index::new(&[Rule::new(Measure::Fuzzy, 1.0)], &records);
    let mut searcher = Searcher::new(&index, false);
    (0..4096).step_by(97).for_each(|at| assert_eq!(searcher.ask(&records[at]).best(1)[0].record as usize, at));
}

#[test]
fn a_stored_index_follows_its_reference_and_serves_without_one() {
    let lookup = |wire: &str| {
        node("found", "fuzzy_lookup", &format!("input = 'typed'; {wire}; on = ['name']; index_file = 'names.index'"))
    };
    let folder = Folder::with(&[
        table("typed", "name\nHarbor"),
        node("known", "read_csv", "path = 'known.csv'"),
        lookup("reference = 'known'"),
    ]);
    folder.write("known.csv", "code,name\n1,Harbour\n2,Hill\n");
    assert_eq!((column(&folder, "found", "code"), folder.path("names.index").exists()), ("1".to_owned(), false));
    assert_eq!(shown(&folder.run().messages), "");
    let first = std::fs::read(folder.path("names.index")).unwrap();
    assert_mentions(&shown(&folder.run().messages), &["still fits"]);
    assert_eq!(first, std::fs::read(folder.path("names.index")).unwrap());
    folder.write("known.csv", "code,name\n7,Hill\n8,Harbour\n");
    assert_eq!(column(&folder, "found", "code"), "8");
    folder.run();
    folder.write("known.csv", "code,name\n7,Hill\n9,Harbour\n");
    folder.run();
    folder.write(PACKAGE, format!("format = 1\n{}{}", table("typed", "name\nHarbor"), lookup("")));
    assert_eq!(column(&folder, "found", "code"), "9");
    std::fs::remove_file(folder.path("names.index")).unwrap();
    assert_mentions(&folder.problems(), &["names.index does not exist yet"]);
}

fn people(rows: &str, settings: &str, decisions: &str) -> Folder {
    let parts = [
        node("rows", "read_csv", "path = 'rows.csv'"),
        node("decided", "read_csv", "path = 'review.csv'"),
        node("it", "deduplicate", &format!("input = 'rows'; decisions = 'decided'; id = 'id'; {settings}")),
        node("review", "write_csv", "input = 'it.review'; path = 'review.csv'"),
    ];
    Folder::with(&parts)
        .file("rows.csv", format!("{rows}\n"))
        .file("review.csv", format!("id_1,id_2,decision\n{decisions}"))
}

const CHAIN: &str = "id,n\n30,aaaaaaaaaa\n20,aaaaaaaaab\n10,aaaaaaaabb\n40,zzz\n50,\n60,";
const BY_EDITS: &str = "columns = [{ column = 'n', measure = 'edit' }]";

#[test]
fn links_chain_but_a_group_needs_its_own_leader() {
    let folder = people(CHAIN, BY_EDITS, "");
    let columns = ["ClusterId", "ClusterSize", "DriverId", "DriverScore", "LinkId", "LinkScore"]
        .map(|name| column(&folder, "it", &format!("Out_{name}")));
    assert_eq!(
        columns,
        [
            "1 1 1 2 3 4",
            "3 3 3 1 1 1",
            "10 10 10 40 50 60",
            "0.8 0.9 1 1 1 1",
            "20 30 20 40 50 60",
            "0.9 0.9 0.9 1 1 1"
        ]
    );
    let groups = Folder::with(&[
        table("rows", CHAIN),
        node("it", "fuzzy_grouping", &format!("input = 'rows'; {BY_EDITS}; min_similarity = 0.85")),
    ]);
    assert_eq!(column(&groups, "it", "_key_out"), "1 1 3 4 5 6");
}

#[test]
fn decisions_override_scores_and_outlive_the_file_that_holds_them() {
    let folder = people(CHAIN, BY_EDITS, "10,30,Never\n40,50,yes\n98,99,no\n10,20,\n");
    for _ in 0..2 {
        assert_eq!(column(&folder, "it", "Out_ClusterId"), "1 1 2 3 3 4");
        assert_mentions(&shown(&folder.run().messages), &["1 decision named an id"]);
        assert_mentions(&folder.read("review.csv"), &["10,30,never,0.8,false", "40,50,match", "98,99,never,,"]);
    }
    let copies = people("id,n\n1,a\n2,a\n3,a", BY_EDITS, "1,2,never\n1,3,never\n");
    assert_eq!(column(&copies, "it", "Out_ClusterId"), "1 2 2");
    assert_mentions(
        &people(CHAIN, BY_EDITS, "10,40,match\n40,50,match\n50,10,never\n").failure(),
        &["50 and 10 never match"],
    );
    assert_mentions(&people(CHAIN, BY_EDITS, "10,40,perhaps\n").failure(), &["Row 1 of the decisions", "\"perhaps\""]);
    assert_mentions(&people("id,n\n1,a\n1,b", BY_EDITS, "").failure(), &["Rows 1 and 2 both have the id"]);
}

#[test]
fn a_row_with_blanks_does_not_join_two_people() {
    let rows = "id,name,mail\n1,John Smith,john@a.org\n2,John Smith,smith@b.org\n3,John Smith,\n4,Ann Lee,ann@c.org\n5,Ann Lee,";
    let folder =
        people(rows, "columns = [{ column = 'name', measure = 'person' }, { column = 'mail', measure = 'email' }]", "");
    assert_eq!(column(&folder, "it", "Out_ClusterId"), "1 2 3 4 4");
    assert_eq!([column(&folder, "it.review", "id_1"), column(&folder, "it.review", "id_2")], ["1 2", "3 3"]);
}

#[test]
fn initials_placeholders_and_a_shared_city_join_no_strangers() {
    let settings =
        "columns = [{ column = 'name', measure = 'person' }, { column = 'phone', measure = 'phone' }, 'city']";
    let rows = "id,name,phone,city\n1,Trevor Yu,555 0101,York\n2,T. Yu,555 0101,York\n3,Thomas Yu,555 0101,York\n\
        4,Ann Lee,,Leeds\n5,,555 0199,Leeds\n6,Unknown,,Bath\n7,Unknown,,Bath\n8,Bo Li,555 0177,n/a\n9,Bo Li,555 0177,Hull";
    let folder = people(rows, settings, "");
    assert_eq!(column(&folder, "it", "Out_ClusterId"), "1 2 3 4 5 6 7 8 8");
    assert_mentions(&folder.rows("it.review"), &["\n4,5,,1,false", "\n1,2,", "\n2,3,"]);
    std::fs::remove_file(folder.path("review.csv")).unwrap();
    assert_mentions(&folder.problems(), &["writes it only after this node"]);
}

#[test]
fn the_very_same_text_wins_among_many_that_tie() {
    let known = format!("id,name{}\nlast,ACME", "\nearly,Acme".repeat(200));
    let folder = Folder::with(&[
        table("typed", "name\nACME"),
        table("known", &known),
        node("it", "fuzzy_lookup", "input = 'typed'; reference = 'known'; on = ['name']"),
    ]);
    assert_eq!(column(&folder, "it", "id"), "last");
}

#[test]
fn cluster_ids_survive_new_rows_splits_merges_and_absence() {
    let folder = people("id,n", &format!("{BY_EDITS}; cluster_file = 'ids.parquet'"), "");
    let nights = [
        ("1,a\n2,a\n3,a\n4,b\n5,c", "1 1 1 2 3"),
        ("9,z\n5,c\n4,b\n3,a\n2,a\n1,x", "4 3 2 1 1 5"),
        ("1,a\n2,a\n3,a\n9,z", "1 1 1 4"),
        ("7,new\n5,c", "6 3"),
    ];
    for (rows, ids) in nights {
        folder.write("rows.csv", format!("id,n\n{rows}\n"));
        assert_eq!(column(&folder, "it", "Out_ClusterId"), ids);
        folder.run();
        assert_eq!(column(&folder, "it", "Out_ClusterId"), ids);
    }
}

#[test]
fn many_spellings_of_one_name_are_one_group() {
    let name = "northgate timber supplies";
    let slips = (0..name.len())
        .flat_map(|at| ["x", "q", "z"].map(|letter| format!("\n{}{letter}{}", &name[..at], &name[at..])));
    let others: String = (0..200).map(|number| format!("\n{}", made_up(number))).collect();
    let rows = format!("n{}\n{name}\n{name}{others}", slips.collect::<String>());
    let folder = Folder::with(&[table("rows", &rows), node("it", "fuzzy_grouping", "input = 'rows'; columns = ['n']")]);
    assert!(column(&folder, "it", "_key_out").starts_with(&"76 ".repeat(77)), "{}", column(&folder, "it", "_key_out"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_texts_score_from_0_to_1_and_1_with_themselves(a in "[ a-c1I'(@.é李\u{301}İ+-]{0,9}", b in "[ a-c1I'(@.é李\u{301}İ+-]{0,9}", measure in prop::sample::select(&MEASURES[..])) {
        let (there, itself) = (score(measure, &a, &b), score(measure, &a, &a));
        prop_assert!((0.0..=1.0).contains(&there) && (itself == 1.0 || itself == 0.0 && there == 0.0), "{} {}", there, itself);
        prop_assert_eq!(there == 1.0, score(measure, &b, &a) == 1.0);
    }
}
