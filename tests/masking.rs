//! What masking keeps, what it never shows, and that its results do not change.

use std::collections::HashSet;

use flumen::masking::characters::Pattern;
use flumen::masking::{Chance, Key};
use proptest::prelude::*;

use crate::support::*;

const SECRET: &str = "correct horse battery staple";

fn masking(rows: &str, settings: &str) -> Folder {
    Folder::with(&[
        node("rows", "read_csv", "path = 'rows.csv'"),
        node("it", "data_masking", &format!("input = 'rows'; secret_env = 'MASK_SECRET'; {settings}")),
    ])
    .file("rows.csv", format!("{rows}\n"))
}

/// All that a command prints, with the secret set.
fn printed(folder: &Folder, secret: &str, arguments: &[&str]) -> String {
    let output = folder.command(arguments).env("MASK_SECRET", secret).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// The masked rows without their header.
fn masked(folder: &Folder, secret: &str) -> Vec<String> {
    printed(folder, secret, &["preview", PACKAGE, "it", "--all", "--format", "csv"])
        .lines()
        .skip(1)
        .map(str::to_owned)
        .collect()
}

fn each(values: impl Iterator<Item = String>, mask: &str) -> Vec<(String, String)> {
    let values: Vec<String> = values.collect();
    let results = masked(
        &masking(&format!("v\n{}", values.join("\n")), &format!("columns = [{{ column = 'v', {mask} }}]")),
        SECRET,
    );
    assert_eq!(results.len(), values.len(), "{results:?}");
    values.into_iter().zip(results).collect()
}

#[track_caller]
fn assert_one_to_one(pairs: &[(String, String)]) {
    assert_eq!(pairs.iter().map(|pair| &pair.1).collect::<HashSet<_>>().len(), pairs.len());
    pairs.iter().for_each(|(value, result)| assert_ne!(value, result));
}

#[test]
fn the_results_of_a_secret_never_change() {
    let cases = [
        ("key", "José O'Neil-7"),
        ("key", "李伟"),
        ("key", "42"),
        ("key", "-1234567.5"),
        ("key", "2024-02-29 10:11:12.5"),
        ("random', repeatable = true, blur = '30 days", "2024-02-29"),
        ("random', repeatable = true, min = '3', max = '9", "Ann"),
        ("email", "ann@example.org"),
        ("phone", "+44 20 7946 0011"),
        ("credit_card", "4111 1111 1111 1111"),
        ("ip_address", "10.1.2.3"),
        ("ssn", "123-45-6789"),
        ("sin", "046 454 286"),
        ("url", "ftp://example.org/a"),
        ("substitution', list = 'full_names", "Ann Lee"),
        ("substitution', list = 'cities", "Oslo"),
        ("substitution', list = 'streets", "1 High St"),
        ("substitution', list = 'companies", "Acme"),
    ];
    let names: Vec<String> = (0..cases.len()).map(|at| format!("c{at}")).collect();
    let columns = names
        .iter()
        .zip(cases)
        .map(|(name, (technique, _))| format!("{{ column = '{name}', technique = '{technique}' }}"));
    let rows = format!("{}\n{}", names.join(","), cases.map(|(_, value)| value).join(","));
    let folder = masking(&rows, &format!("columns = [{}]", columns.collect::<Vec<_>>().join(", ")));
    let [pinned, other] = [SECRET, "another secret of some length"].map(|secret| masked(&folder, secret).concat());
    assert_eq!(
        pinned,
        "Yftê E'Izrf-5,礿亽,69,-8890943.7,1932-04-22 15:38:46.900,2024-02-02,Maqe,ovqrygqqrkqaxy@example.com,+06 92 9382 5534,\
         3728 1318 4605 7477,136.119.27.236,946-27-2797,082 240 367,https://example.com/fqpvqpwlvkxxys,Pablo Hansen,Seville,\
         176 Bridge Close,Fraser Motors"
    );
    assert!(pinned.split(',').zip(other.split(',')).all(|(a, b)| a != b), "{other}");
}

#[test]
fn keys_stay_keys_of_the_same_shape() {
    let numbers = each((-120..1200).map(|number| number.to_string()), "technique = 'key'");
    assert_one_to_one(&numbers);
    assert!(
        numbers
            .iter()
            .all(|(value, result)| value.len() == result.len() && value.starts_with('-') == result.starts_with('-'))
    );
    assert_one_to_one(&each((0..1500).map(|cents| format!("{}.{:02}", cents / 100, cents % 100)), "technique = 'key'"));
    assert_one_to_one(&each((0..300).map(|number| format!("{number:08}")), "technique = 'key'"));
    assert_one_to_one(&each((0..20).map(|less| (i64::MAX - less).to_string()), "technique = 'key'"));
    assert_one_to_one(&each(
        (1..300).map(|micros| format!("1899-12-31 00:00:0{}.{:06}", micros % 2, micros * 50)),
        "technique = 'key'",
    ));
    assert_one_to_one(&each(["+", "-", "!?", "€"].map(str::to_owned).into_iter(), "technique = 'key'"));
    assert_one_to_one(&each((0..255).map(|host| format!("192.168.0.{host}")), "technique = 'ip_address'"));
}

#[test]
fn a_value_is_masked_alike_in_every_column_and_type() {
    let rows = "a,b,c,d,e\n1042,1042,1042.00,2024-03-01,2024-03-01 00:00:00\n7,007,0.50,2024-03-02,2024-03-02 10:00:00";
    let first = masked(&masking(rows, "columns = ['a', 'b', 'c', 'd', 'e']"), SECRET).remove(0);
    let [a, b, c, d, e] = first.split(',').collect::<Vec<_>>()[..] else { panic!("{first}") };
    assert_eq!([b, c, e], [a, &format!("{a}.00"), &format!("{d} 00:00:00")]);
}

#[test]
fn a_narrow_type_or_text_changes_no_key() {
    let cases = [
        ("DT_UI1", (100..256).step_by(7).map(|own: i64| own.to_string()).collect::<Vec<_>>()),
        ("DT_I2", (-32768..32767).step_by(2111).map(|own: i64| own.to_string()).collect()),
        ("DT_I4", (0..20).map(|own| (2_000_000_000 + own).to_string()).collect()),
        ("integer", (0..20).map(|less| (i64::MAX - less).to_string()).collect()),
        ("decimal(2,2)", (1..99).step_by(3).map(|cents| format!("0.{cents:02}")).collect()),
        ("decimal(5,2)", (0..30).map(|own| format!("1{own:02}.50")).collect()),
    ];
    for (kind, values) in cases {
        let rows: String = values.iter().map(|value| format!("\n{value},{value}")).collect();
        let folder = masking(&format!("a,b{rows}"), "columns = ['a', 'b']");
        folder.write(
            PACKAGE,
            folder.read(PACKAGE).replace("'rows.csv'", &format!("'rows.csv'\ntypes = {{ a = '{kind}', b = 'text' }}")),
        );
        let results = masked(&folder, SECRET);
        assert!(
            results.len() == values.len() && results.iter().all(|row| row.split_once(',').is_some_and(|(a, b)| a == b)),
            "{kind}: {results:?}"
        );
    }
    let shape = |text: &str| {
        text.chars().map(|sign| [sign.is_uppercase(), sign.is_lowercase(), sign.is_numeric()]).collect::<Vec<_>>()
    };
    let texts = ["Łukasz Żółć", "Nguyễn Ạ", "１２３Ａａ", "٠١٢٣", "Ωμέγα Иван"];
    each(texts.map(str::to_owned).into_iter(), "technique = 'key'")
        .iter()
        .for_each(|(text, result)| assert_eq!(shape(text), shape(result), "{result}"));
    assert!(
        each(["1.5e308", "1.1e308"].map(str::to_owned).into_iter(), "technique = 'key'")
            .iter()
            .all(|(_, result)| !result.contains("inf"))
    );
}

#[test]
fn special_formats_stay_valid() {
    let passes_luhn = |text: &str| {
        let digits = text.chars().rev().filter_map(|sign| sign.to_digit(10)).enumerate();
        digits
            .map(|(at, digit)| if at % 2 == 1 { [0, 2, 4, 6, 8, 1, 3, 5, 7, 9][digit as usize] } else { digit })
            .sum::<u32>()
            % 10
            == 0
    };
    let cards = each(
        (0..1000).map(|end| format!("4111-1111-1111-1{end:03}")).filter(|card| passes_luhn(card)),
        "technique = 'credit_card'",
    );
    assert_one_to_one(&cards);
    assert!(cards.iter().all(|(_, card)| passes_luhn(card) && card.len() == 19 && !card.starts_with("4111-11")));
    let ids = each((0..100).map(|end| format!("123-45-67{end:02}")), "technique = 'ssn'");
    assert!(
        ids.iter().all(|(_, id)| id.starts_with('9') && ("01"..="49").contains(&&id[4..6]) && !id.ends_with("0000"))
    );
    let hosts = each(
        ["10.9.8.7", "172.20.1.1", "200.1.1.1"].map(str::to_owned).into_iter(),
        "technique = 'ip_address', keep_prefix = true",
    );
    let firsts: Vec<u8> = hosts.iter().map(|(_, host)| host.split('.').next().unwrap().parse().unwrap()).collect();
    assert!(matches!(firsts[..], [10, 172, 192..=223]), "{hosts:?}");
    let blurred = each((0..200).map(|_| "200.00".to_owned()), "technique = 'random', blur = '10%'");
    assert!(blurred.iter().all(|(value, result)| value != result && ("180.00"..="220.00").contains(&&**result)));
    assert!(blurred.iter().collect::<HashSet<_>>().len() > 150);
}

#[test]
fn unique_substitutes_are_kept_for_other_tables() {
    let settings = "pairs_file = 'pairs.parquet'; columns = [{ column = 'v', technique = 'substitution', list = 'cities', unique = true }]";
    let towns = |numbers: &mut dyn Iterator<Item = u32>| {
        numbers.fold("v".to_owned(), |rows, number| format!("{rows}\nTown {number}"))
    };
    let folder = masking(&towns(&mut (0..60)), settings);
    let first = masked(&folder, SECRET);
    assert_mentions(&printed(&folder, SECRET, &["run", PACKAGE]), &["succeeded"]);
    folder.write("rows.csv", towns(&mut (0..80).rev()) + "\n");
    let second: Vec<String> = masked(&folder, SECRET).into_iter().rev().collect();
    assert_eq!((&second[..60], second.iter().collect::<HashSet<_>>().len()), (&first[..], 80));
    let stored = printed(&folder, SECRET, &["preview", "pairs.parquet", "--all"]);
    assert!(stored.contains("substitute") && !stored.contains("Town") && !stored.contains(&first[0]), "{stored}");
}

#[test]
fn no_error_row_message_or_report_shows_a_value() {
    let rows = "Export for Quill\n\nname,card,n\nQuill,4111111111111111,1\nQuill,4111111111111112,7654321\nQuill,4111111111111111,1,Quill\nPrinted by Quill";
    let mask = "columns = ['name', 'n', { column = 'card', technique = 'credit_card' }]";
    let earlier = [
        ("multicast", ""),
        ("data_conversion", "columns = [{ column = 'name', type = 'date' }]"),
        ("derived_column", "columns = [{ name = 'x', expression = 'n * n * n * n' }]"),
        ("lookup", "reference = 'rows'; on = ['name']"),
        ("assert", "unique = ['name']"),
        ("deduplicate", "id = 'name'; columns = ['n']"),
    ];
    for ((kind, settings), handling) in
        earlier.into_iter().flat_map(|own| ["fail", "redirect", "ignore"].map(|handling| (own, handling)))
    {
        let folder = Folder::with(&[
            node("rows", "read_csv", &format!("path = 'rows.csv'; on_error = '{handling}'")),
            node("before", kind, &format!("input = 'rows'; {settings}")),
            node(
                "beside",
                "filter",
                if kind == "multicast" {
                    "input = 'rows'; condition = '(DT_I4)name > 1'"
                } else {
                    "input = 'rows'; condition = 'TRUE'"
                },
            ),
            node(
                "it",
                "data_masking",
                &format!(
                    "input = 'before'; secret_env = 'MASK_SECRET'; on_error = '{}'; {mask}",
                    if handling == "ignore" { "fail" } else { handling }
                ),
            ),
        ])
        .file("rows.csv", format!("{rows}\n"));
        assert_eq!(folder.flumen(&["check", PACKAGE]).err.matches("no property").count(), 0, "{kind}");
        let commands: [&[&str]; 3] = [
            &["check", PACKAGE],
            &["run", PACKAGE, "--report", "report.json"],
            &["preview", PACKAGE, "it.errors", "--all"],
        ];
        let all = commands.map(|command| printed(&folder, SECRET, command)).concat() + &*folder.read("report.json");
        assert!(["Quill", "41111111", "7654321", SECRET].iter().all(|value| !all.contains(value)), "{all}");
    }
}

#[test]
fn a_missing_secret_stops_the_run_and_is_not_repeated() {
    let folder = masking("v\na", "columns = ['v']");
    assert_mentions(&folder.problems(), &["warning", "Set the environment variable MASK_SECRET"]);
    assert_mentions(&folder.failure(), &["MASK_SECRET"]);
    let with = |settings: &str| {
        Folder::with(&[
            table("rows", "v\nsome long value"),
            node("it", "data_masking", &format!("input = 'rows'; {settings}")),
        ])
    };
    assert_mentions(&with("columns = ['v']").problems(), &["The technique key needs a secret"]);
    let pasted = with("columns = ['v']; secret_env = 'hunter 2!'").problems();
    assert!(pasted.contains("not the secret") && !pasted.contains("hunter"));
    let afresh = with("columns = [{ column = 'v', technique = 'random' }]");
    assert_ne!(afresh.rows("it"), afresh.rows("it"));
}

#[test]
fn a_policy_closes_what_it_does_not_open() {
    let policy = "\u{feff}roles = ['guest']\r\n[[rules]]\r\nroles = ['boss']\r\nclass = 'pay'\r\nprotection = 'keep'\r\n[[rules]]\r\nallow_rows = '100 / pay > 1'\r\n";
    let of = |role: &str, pay: &str| {
        let settings =
            format!("input = 'rows'; role = '{role}'; classes = {{ pay = 'pay' }}; policy_file = 'policy.toml'");
        Folder::with(&[table("rows", &format!("n,pay\n{pay}")), node("it", "access_policy", &settings)])
            .file("policy.toml", policy)
    };
    assert_eq!(of("Boss", "1,50\n2,500\n3,").rows("it"), "n,pay\n1,50");
    let guest = of("guest", "1,50\n2,500\n3,");
    assert_eq!([guest.rows("it"), guest.rows("it.denied")], ["n,pay\n1,", "Row\n2\n3"]);
    assert_mentions(&of("bos", "1,5").failure(), &["Did you mean \"boss\"?"]);
    assert!(of("guest", "1,0").failure().ends_with("Row 1: the condition for rows cannot be computed."));
    let broken = [
        ("[[rules]]\nclas = 'x'", "Did you mean \"class\"?"),
        ("a\nb", "line 1 is not valid TOML"),
        ("format = 2", "a newer Flumen"),
    ];
    broken
        .into_iter()
        .for_each(|(text, words)| assert_mentions(&of("boss", "1,5").file("policy.toml", text).problems(), &[words]));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_key_changes_any_text_within_its_layout(a in "[a-cZ09 .éЖ李😀ก]{0,3}[a-z]{6}", b in "[a-cZ09 .éЖ李😀ก]{0,3}") {
        let (key, pattern, b) = (Key::new(b"secret", ""), Pattern::default(), format!("{b}{}", &a[a.len() - 6..]));
        let mask = |text: &str| pattern.masker().mask(text, &mut Chance { draws: key.draws(&[]), is_one_to_one: true }, |_| true).unwrap();
        let shape = |text: &str| text.chars().map(|sign| if " .".contains(sign) { sign } else if sign.is_ascii_digit() { '9' } else if sign.is_ascii() { 'a' } else { 'é' }).collect::<String>();
        prop_assert!(mask(&a) != a && shape(&mask(&a)) == shape(&a), "{}", mask(&a));
        prop_assert_eq!(mask(&a) == mask(&b), a == b);
    }
}
