//! Real exports against scikit-learn and onnxruntime: `.ci/models cargo test models::references -- --ignored`.

use std::path::PathBuf;

use serde_json::Value as Json;

use crate::support::*;

fn place(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FLUMEN_MODELS").expect("run this through .ci/models")).join(name)
}

fn rows(folder: &Folder) -> Vec<serde_json::Map<String, Json>> {
    let outcome = folder.flumen(&["preview", PACKAGE, "it", "--all", "--format", "json"]);
    serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{}", outcome.err))
}

#[test]
#[ignore = "needs .ci/models"]
fn predictions_are_those_of_scikit_learn() {
    let models = flumen::paths::files_in(&place("predictions"), "onnx");
    assert!(models.len() > 20);
    for model in models {
        let [given, wanted] = ["csv", "json"].map(|own| std::fs::read_to_string(model.with_extension(own)).unwrap());
        let (columns, wanted): (Vec<&str>, Vec<Vec<Json>>) =
            (given.lines().next().unwrap().split(',').collect(), serde_json::from_str(&wanted).unwrap());
        let settings = format!("input = 'rows'; model = {model:?}; columns = {columns:?}; pass_nulls = true");
        let got = rows(&Folder::with(&[table("rows", given.trim()), node("it", "predict", &settings)]));
        let (name, mut worst) = (flumen::paths::name(&model), 0f64);
        assert!(got.len() == wanted.len() && got[0].len() >= columns.len() + wanted[0].len(), "{name}");
        for (got, wanted) in got.iter().zip(&wanted).flat_map(|(got, own)| got.values().skip(columns.len()).zip(own)) {
            match got.as_f64().zip(wanted.as_f64()) {
                Some((got, wanted)) => worst = worst.max((got - wanted).abs() / wanted.abs().max(1.0)),
                None => assert_eq!(got, wanted, "{name}"),
            }
        }
        println!("{name}: {worst:.1e}");
        // An export holds its weights in 32 bits.
        assert!(worst < 1e-5, "{name}: {worst}");
    }
}

#[test]
#[ignore = "needs .ci/models"]
fn embeddings_are_those_of_onnxruntime() {
    let got = rows(&Folder::with(&[
        node("rows", "read_json", &format!("path = {:?}", place("embeddings/texts.json"))),
        node(
            "it",
            "vector_embedding",
            &format!("input = 'rows'; column = 'text'; model = {:?}", place("embeddings/onnx/model.onnx")),
        ),
    ]));
    assert_eq!(got.len(), 5);
    for row in got {
        let [own, wanted] =
            ["vector", "expected"].map(|name| serde_json::from_value::<Vec<f64>>(row[name].clone()).unwrap());
        let cosine: f64 = own.iter().zip(&wanted).map(|(own, wanted)| own * wanted).sum();
        let worst = own.iter().zip(&wanted).map(|(own, wanted)| (own - wanted).abs()).fold(0.0, f64::max);
        println!("cosine {cosine:.9}, largest difference {worst:.1e}");
        assert!(own.len() == 384 && (0.999..1.001).contains(&cosine), "{}: {cosine}", row["text"]);
    }
}
