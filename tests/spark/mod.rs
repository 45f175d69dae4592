//! What the export to Spark prints and refuses. `compare.py` runs its jobs on a real Spark.

use flumen::engine::Session;
use proptest::prelude::*;

use crate::support::*;

const ROWS: &str = "id,name,amount\n1,a,2.50\n2,b,0";

fn exported(parts: &[String]) -> Result<String, String> {
    let folder = Folder::with(parts).file("in.csv", ROWS).file("more/in.csv", format!("Our stock\n\n{ROWS}"));
    flumen::spark::export(&folder.plan(), &Session::trusted()).map_err(|refusals| shown(&refusals))
}

fn between(kind: &str, settings: &str) -> Vec<String> {
    vec![
        node("rows", "read_csv", "path = 'in.csv'"),
        node("middle", kind, &format!("input = 'rows'; {settings}")),
        node("out", "write_csv", "input = 'middle'; path = 'out.csv'"),
    ]
}

fn steps(job: &str) -> &str {
    job.split_once("def steps(").unwrap().1.split_once("\n# ---- ").unwrap().0
}

#[test]
fn each_node_is_a_named_step_and_each_parameter_an_argument() {
    let parameters = "[parameters]\nleast = 1.50\n".to_owned();
    let folder = Folder::with(&[vec![parameters], between("filter", "condition = 'amount > @least'")].concat());
    let Outcome { code, out, err } = folder.clone().file("in.csv", ROWS).flumen(&["export", PACKAGE, "--to", "spark"]);
    assert_eq!((code, &*err), (0, ""));
    assert_mentions(&out, &[r#"Parameter("least", "least", "decimal(18,2)", "1.50")"#]);
    assert_mentions(steps(&out), &["# rows (read_csv)", "# middle (filter)", "FROM rows", ":least", "FROM middle"]);
    assert_eq!(folder.names(), ["in.csv", PACKAGE]);
}

#[test]
fn a_refusal_prints_no_job_and_names_each_node() {
    let parts = [between("transpose", ""), vec![node("book", "write_excel", "input = 'rows'; path = 'a.xlsx'")]];
    let folder = Folder::with(&parts.concat()).file("in.csv", ROWS);
    let Outcome { code, out, err } = folder.flumen(&["export", PACKAGE, "--to", "spark"]);
    assert_eq!((code, &*out), (1, ""));
    assert_mentions(&err, &["middle", "the kind transpose", "book", "the kind write_excel"]);
}

#[test]
fn settings_and_functions_are_refused_by_name() {
    let derived = |expression: &str| format!("columns = [{{ name = 'x', expression = '''{expression} ''' }}]");
    for (kind, settings, words) in [
        ("derived_column", derived("SOUNDEX(name)"), "the function SOUNDEX"),
        ("derived_column", derived("RAND() + id"), "the function RAND"),
        ("derived_column", derived("v") + "; variables = [{ name = 'v', expression = 'v + id' }]", "setting variables"),
        (
            "derived_column",
            derived("%OPR_SUM[%m%]%") + "; macros = [{ name = 'm', of_type = 'number' }]",
            "a fold of macros",
        ),
        ("sort", "by = [{ column = 'name', ignore_accents = true }]".to_owned(), "ignore_accents"),
    ] {
        assert_mentions(&exported(&between(kind, &settings)).unwrap_err(), &["middle", "no faithful", words]);
    }
}

#[test]
fn files_that_spark_would_read_otherwise_are_refused() {
    let ssis = "dialect = 'ssis'\n".to_owned();
    assert_mentions(&exported(&[ssis, node("rows", "read_csv", "path = 'more'")]).unwrap_err(), &["a folder"]);
    assert_mentions(&exported(&[node("rows", "read_csv", "path = '*/in.csv'")]).unwrap_err(), &["for folders"]);
    let titled = node("rows", "read_csv", "path = 'more/in.csv'; keep_all_rows = true");
    assert_mentions(&exported(&[titled]).unwrap_err(), &["titles that are kept as rows"]);
    let again = node("again", "read_csv", "path = 'more/in.csv'; after = ['out']");
    let parts = [between("multicast", ""), vec![again]].concat();
    assert_mentions(&exported(&parts).unwrap_err(), &["comes after the target \"out\""]);
}

#[test]
fn a_job_names_the_variable_of_a_password_and_not_its_value() {
    let connection = "[connections.db]\nkind = 'postgresql'\ndatabase = 'a'\nuser = 'b'\npassword_env = 'WORD'\n";
    let target = node("out", "write_database", "input = 'rows'; connection = 'db'; table = 'sales'");
    let folder = Folder::with(&[connection.to_owned(), table("rows", ROWS), target]);
    let job = folder.command(&["export", PACKAGE, "--to", "spark"]).env("WORD", "s3cret").output().unwrap().stdout;
    let job = String::from_utf8(job).unwrap();
    assert_mentions(&job, &["password_env=\"WORD\"", "jdbc:postgresql://localhost:5432/a"]);
    assert!(!job.contains("s3cret"));
}

/// Python's text without its comments and literals, and the SQL in its raw literals without its own.
fn code_of(steps: &str) -> String {
    let python = r#"(?s)r"""((?:\\.|[^\\"])*)"""|r"((?:\\.|[^\\"\n])*)"|"(?:\\.|[^\\"\n])*"|#[^\n\r]*"#;
    let sql = regex::Regex::new(r"(?s)'(?:\\.|[^\\'])*'|`[^`]*`").unwrap();
    let inner = |found: &regex::Captures| {
        found.get(1).or(found.get(2)).map_or(String::new(), |own| sql.replace_all(own.as_str(), "").into_owned())
    };
    regex::Regex::new(python).unwrap().replace_all(steps, inner).split_whitespace().collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn names_and_values_stay_text(signs in "[\"'`\\\\\n\r#:;{}$%é a-]{1,8}") {
        let job = |own: &str| {
            let text = serde_json::Value::from(format!("x y{own}z")).to_string();
            let literal = serde_json::Value::from(format!("name & '{}'", own.replace('\'', "''"))).to_string();
            let settings = format!("description = {text}\ncolumns = [{{ name = {text}, expression = {literal} }}]");
            let middle = format!("[nodes.middle]\nkind = 'derived_column'\ninput = 'rows'\n{settings}\n");
            let out = node("out", "write_csv", "input = 'middle'; path = 'out.csv'");
            exported(&[table("rows", ROWS), middle, out]).unwrap()
        };
        let bare = |job: String| code_of(steps(&job)).replace(",)", ")");
        prop_assert_eq!(bare(job(&signs)), bare(job("plain")));
    }
}
