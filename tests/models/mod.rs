//! Predict, Chunking and Vector Embedding. `tiny.py` made the models in `files/models`.

mod endpoints;
mod references;

use flumen::engine::{Control, Session};
use flumen::models::chunks::Method;
use proptest::prelude::*;

use crate::support::*;

/// A node `it` after some rows, with the tiny models in the folder `m`.
fn with_models(kind: &str, rows: &str, settings: &str) -> Folder {
    let folder = Folder::with(&[table("rows", rows), node("it", kind, &format!("input = 'rows'; {settings}"))]);
    for entry in std::fs::read_dir(project().join("tests/files/models")).unwrap().map(Result::unwrap) {
        folder.write(&format!("m/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
    }
    folder
}

fn predicting(model: &str, rows: &str, settings: &str) -> Folder {
    with_models("predict", rows, &format!("model = 'm/{model}.onnx'; {settings}"))
}

#[test]
fn a_classifier_gives_its_label_and_a_probability_for_each_class() {
    let rows = "a,b\n5,true\n5.5,false\n,true";
    let folder = predicting("tree", rows, "columns = ['a', 'b']");
    let header = "a,b,prediction,probability_stay,probability_leave";
    assert_eq!(folder.rows("it"), format!("{header}\n5,true,stay,0.75,0.25\n5.5,false,leave,0,1\n,true,,,"));
    assert_mentions(&folder.said("it"), &["1 row had a NULL feature"]);
    assert!(
        predicting("tree", rows, "columns = ['a', 'b']; pass_nulls = true").rows("it").ends_with(",true,leave,0,1")
    );
}

#[test]
fn inputs_take_the_columns_of_their_names_and_only_the_bad_rows_fail() {
    let rows = format!("rooms,region\n{}2,east\n2.5,south\n3,south", "1,north\n".repeat(200));
    let folder = predicting("named", &rows, "on_error = 'redirect'");
    let good = folder.rows("it");
    assert!(good.lines().count() == 202 && good.ends_with("1,north,11\n3,south,23"), "{good}");
    assert_mentions(&folder.rows("it.errors"), &["not trained on the category \"\"east\"\"", "2.5,south,"]);
    assert_mentions(&predicting("named", &rows, "").failure(), &["Row 201", "region = \"east\""]);
}

#[test]
fn an_input_takes_a_column_that_is_spelt_otherwise_only_if_there_is_one() {
    assert_eq!(predicting("named", "Rooms,REGION\n1,north", "").rows("it"), "Rooms,REGION,prediction\n1,north,11");
    assert_mentions(
        &predicting("named", "Rooms,ROOMS,region\n1,2,north", "").problems(),
        &["no column fits \"rooms\""],
    );
}

#[test]
fn a_check_says_what_is_wrong_with_a_model() {
    let problems =
        |model, settings| predicting(model, "a,b,t\n1,2,x", settings).file("m/pickle.onnx", b"\x80\x04\x95").problems();
    assert_mentions(&problems("unknown", "columns = ['a', 'b']"), &["lacks these of its operators: DictVectorizer"]);
    assert_mentions(&problems("gone", "columns = ['a']"), &["m/gone.onnx is not there", "skl2onnx"]);
    assert_mentions(&problems("pickle", "columns = ['a']"), &["not an ONNX file"]);
    assert_mentions(&problems("line", "columns = ['a']"), &["takes 2 values in \"x\", and columns names 1"]);
    assert_mentions(&problems("line", ""), &["Fill in \"Features\""]);
    assert_mentions(&problems("line", "columns = ['a', 't']"), &["a number as feature 2, but \"t\" is text"]);
}

#[test]
fn a_model_reads_weights_from_its_own_folder_only() {
    let weights = [2f32, 3.0].map(f32::to_le_bytes).concat();
    let folder = |model| predicting(model, "a,b\n1,10", "columns = ['a', 'b']").file("weights.bin", &weights);
    assert_eq!(folder("beside").file("m/weights.bin", &weights).rows("it"), "a,b,prediction\n1,10,32");
    assert_mentions(&folder("outside").problems(), &["inside the model directory"]);
    #[cfg(unix)]
    {
        let linked = folder("beside");
        std::os::unix::fs::symlink(linked.path("weights.bin"), linked.path("m/weights.bin")).unwrap();
        assert_mentions(&linked.problems(), &["outside the model directory"]);
    }
}

#[test]
fn a_model_is_loaded_again_only_when_its_file_changes() {
    let (folder, session) = (predicting("line", "a,b\n1,1", "columns = ['a', 'b']"), Session::trusted());
    let preview = || folder.preview_in(&session, "it", None, &Control::default()).map(|own| csv(&own.table));
    assert_eq!(preview().unwrap(), "a,b,prediction\n1,1,6");
    let (path, old) = (folder.path("m/line.onnx"), std::fs::metadata(folder.path("m/line.onnx")).unwrap());
    folder.write("m/line.onnx", vec![0xFF; old.len() as usize]);
    let set_time = |time| std::fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    set_time(old.modified().unwrap());
    assert!(preview().is_ok());
    set_time(std::time::SystemTime::UNIX_EPOCH);
    assert_mentions(&preview().unwrap_err(), &["not an ONNX file"]);
}

#[test]
fn a_vector_is_the_mean_of_its_tokens_at_length_one() {
    let embedding = |settings: &str| {
        with_models(
            "vector_embedding",
            "t\nreddish\n\" \"\nblue",
            &format!("column = 't'; model = 'm/words.onnx'; {settings}"),
        )
    };
    assert_eq!(embedding("").rows("it"), "t,vector\nreddish,\"[0.6,0.8]\"\n ,\nblue,\"[0.0,0.0]\"");
    assert_mentions(&embedding("pooling = 'first'").rows("it"), &["reddish,\"[1.0,0.0]\""]);
    let cut = embedding("max_tokens = 1");
    assert_mentions(&(cut.rows("it") + &*cut.said("it")), &["[1.0,0.0]", "In 1 row, only the first 1 tokens count"]);
    let other = embedding("tokenizer = 'other.json'");
    assert_mentions(&other.problems(), &["other.json is not there"]);
    other.write("other.json", other.read("m/tokenizer.json").replace("\"##dish\":2", "\"##dish\":1"));
    assert_mentions(&other.rows("it"), &["reddish,\"[1.0,0.0]\""]);
    let wrong = with_models("vector_embedding", "t\na", "column = 't'; model = 'm/line.onnx'");
    assert_mentions(&wrong.problems(), &["no sentence model"]);
}

#[test]
fn lexical_vectors_are_closer_for_like_spelling() {
    let cosine = |one, other| {
        let [one, other] = [one, other].map(|text| flumen::models::lexical::vector(text, 384));
        one.iter().zip(other).map(|(one, other)| one * other).sum::<f32>()
    };
    assert!((cosine("Late invoice", "late  INVOICE!") - 1.0).abs() < 1e-6);
    assert!(cosine("late invoices", "the invoice is late") > 0.4 && cosine("late invoices", "green bicycle") < 0.2);
}

fn chunks(method: &Method, text: &str, size: usize, overlap: usize) -> Vec<String> {
    method.cut(text, size, overlap).into_iter().map(|span| text[span].to_owned()).collect()
}

#[test]
fn each_method_cuts_where_it_says() {
    let text = "Dr. J. Okafor came\nlate. Why? Bring:\n1. a pen\nB) ink\n- red\n- blue\n\nDone";
    let sentences = ["Dr. J. Okafor came\nlate.", "Why?", "Bring:", "1. a pen", "B) ink\n- red\n- blue", "Done"];
    assert_eq!(chunks(&Method::Sentences, text, 1, 0), sentences);
    assert_eq!(chunks(&Method::Characters, " ab cd éfghijk l", 5, 0), ["ab cd", "éfghi", "jk l"]);
    assert_eq!(chunks(&Method::Characters, "ab cd ef gh", 5, 2), ["ab cd", "cd ef", "ef gh"]);
    assert_eq!(chunks(&Method::Paragraphs, "a b\n\nc d e f", 8, 0), ["a b", "c d e f"]);
    assert_eq!(chunks(&Method::Markdown, "# A\n\nb\n\n# C\n\nd e", 12, 0), ["# A\n\nb", "# C\n\nd e"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn chunks_lose_nothing_and_keep_to_their_size(text in "[ab é.\n#1]{0,60}", size in 1usize..12, overlap in 0usize..12) {
        for (at, method) in [Method::Characters, Method::Paragraphs, Method::Markdown, Method::Words, Method::Sentences].iter().enumerate() {
            let spans = method.cut(&text, size, overlap % size);
            let mut letters = text.char_indices().filter(|(_, sign)| !sign.is_whitespace());
            prop_assert!(letters.all(|(byte, _)| spans.iter().any(|span| span.contains(&byte))), "{at}");
            prop_assert!(spans.is_sorted_by_key(|span| span.start), "{at}");
            prop_assert!(at > 2 || spans.iter().all(|span| text[span.clone()].chars().count() <= size), "{at}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_damaged_model_is_no_fault_in_flumen(at in 0usize..600, byte: u8) {
        let folder = predicting("tree", "a,b\n1,2", "columns = ['a', 'b']");
        let mut bytes = std::fs::read(folder.path("m/tree.onnx")).unwrap();
        bytes[at] = byte;
        let said = folder.file("m/tree.onnx", bytes).said("it");
        prop_assert!(!said.contains("fault in Flumen"), "{said}");
    }
}
