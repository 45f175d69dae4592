"""Exports models into a folder, each with rows and the answers that scikit-learn or onnxruntime gives for them."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from tokenizers import Tokenizer

ROWS = 300
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "The invoice is overdue.",
    "Payment has not arrived yet",
    "Größe 42, naïve café, 東京 🙂",
    "x",
    "The parcel left the depot on Monday and was signed for on Friday. " * 12,
]


def predictions(folder: Path) -> None:
    """Each model is fitted to one half of the rows, and asked about the other."""
    chance = np.random.default_rng(7)
    numbers = chance.normal(size=(2 * ROWS, 4)).round(3).astype(np.float32)
    amount = numbers @ [3.0, -2.0, 0.5, 0.0] + numbers[:, 0] * numbers[:, 1] + 10
    flag = (amount > 10).astype(np.int64)
    grade = np.array(["low", "middle", "high"])[np.digitize(amount, [8, 12])]
    gappy = np.where(chance.random(numbers.shape) < 0.1, np.nan, numbers).astype(np.float32)
    mixed = pd.DataFrame({"a": gappy[:, 0], "b": numbers[:, 1], "size": chance.integers(1, 4, 2 * ROWS)})
    mixed["region"] = chance.choice(["north", "south", "west"], 2 * ROWS).astype(object)
    mixed["plan"] = chance.choice(["free", "paid"], 2 * ROWS).astype(object)

    def prepared(encoder: Any, model: Any) -> Any:
        scaled = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
        steps = (scaled, ["a", "b"]), (encoder, ["region", "plan"]), (preprocessing.OneHotEncoder(), ["size"])
        return make_pipeline(make_column_transformer(*steps), model)

    few = {"n_estimators": 20, "random_state": 0}
    cases = {
        "linear": (linear_model.LinearRegression(), numbers, amount),
        "linear_double": (linear_model.Ridge(), numbers.astype(np.float64), amount),
        "linear_two_targets": (linear_model.LinearRegression(), numbers, np.c_[amount, -amount]),
        "forest": (ensemble.RandomForestRegressor(**few), numbers, amount),
        "boosting": (ensemble.GradientBoostingRegressor(**few), numbers, amount),
        "network": (MLPRegressor(hidden_layer_sizes=(8,), random_state=0), numbers, amount),
        "vectors": (svm.SVR(), numbers, amount),
        "components": (make_pipeline(preprocessing.MinMaxScaler(), PCA(3), linear_model.Lasso(0.01)), numbers, amount),
        "imputed": (make_pipeline(SimpleImputer(), preprocessing.Normalizer(), linear_model.Ridge()), gappy, amount),
        "binarised": (make_pipeline(preprocessing.Binarizer(), linear_model.Ridge()), numbers, amount),
        "ordinal": (prepared(preprocessing.OrdinalEncoder(), linear_model.Ridge()), mixed, amount),
        "one_hot": (prepared(preprocessing.OneHotEncoder(), ensemble.RandomForestClassifier(**few)), mixed, grade),
        "logistic_two": (linear_model.LogisticRegression(), numbers, flag),
        "logistic_three": (linear_model.LogisticRegression(), numbers, grade),
        "tree_two": (DecisionTreeClassifier(max_depth=4, random_state=0), numbers, flag),
        "forest_two": (ensemble.RandomForestClassifier(**few), numbers, flag),
        "forest_three": (ensemble.ExtraTreesClassifier(**few), numbers, grade),
        "boosting_two": (ensemble.GradientBoostingClassifier(**few), numbers, flag),
        "boosting_three": (ensemble.GradientBoostingClassifier(**few), numbers, grade),
        "margin_two": (svm.LinearSVC(), numbers, flag),
        "ridge_three": (linear_model.RidgeClassifier(), numbers, grade),
        "vectors_two": (svm.SVC(), numbers, flag),
        "vectors_three": (svm.SVC(kernel="poly"), numbers, grade),
        "chances_two": (svm.SVC(probability=True, random_state=0), numbers, flag),
        "chances_three": (svm.SVC(probability=True, random_state=0), numbers, grade),
        "histograms": (ensemble.HistGradientBoostingRegressor(max_iter=20), gappy, amount),
        "histograms_two": (ensemble.HistGradientBoostingClassifier(max_iter=20), numbers, flag),
        "adaptive": (ensemble.AdaBoostClassifier(**few), numbers, grade),
        "neighbours": (KNeighborsRegressor(), numbers, amount),
        "squares": (make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()), numbers, amount),
        "clusters": (KMeans(3, random_state=0), numbers, flag),
        "outliers": (ensemble.IsolationForest(**few), numbers, flag),
        "bayes": (GaussianNB(), numbers, flag),
        "network_three": (MLPClassifier(hidden_layer_sizes=(8,), alpha=1, random_state=0), numbers, grade),
    }
    for name, (model, rows, target) in cases.items():
        model.fit(rows[:ROWS], target[:ROWS])
        exported = to_onnx(model, rows[:1], target_opset={"": 18, "ai.onnx.ml": 3})
        (folder / f"{name}.onnx").write_bytes(exported.SerializeToString())
        asked = rows[ROWS:]
        pd.DataFrame(asked).rename(columns=str).to_csv(folder / f"{name}.csv", index=False)
        answers = pd.DataFrame(model.predict(asked))
        if hasattr(model, "predict_proba"):
            answers = pd.concat([answers, pd.DataFrame(model.predict_proba(asked))], axis=1)
        (folder / f"{name}.json").write_text(json.dumps(answers.astype(object).to_numpy().tolist()))


def embeddings(folder: Path) -> None:
    """The mean of the token vectors under the attention mask, scaled to length 1."""
    model, words = (
        hf_hub_download(SENTENCE_MODEL, name, local_dir=folder) for name in ["onnx/model.onnx", "tokenizer.json"]
    )
    session, encodings = onnxruntime.InferenceSession(model), Tokenizer.from_file(words).encode_batch(TEXTS)
    ids, mask = np.array([own.ids for own in encodings]), np.array([own.attention_mask for own in encodings])
    tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
    sums = (tokens * mask[:, :, None]).sum(axis=1)
    vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    rows = [{"text": text, "expected": vector} for text, vector in zip(TEXTS, vectors.tolist(), strict=True)]
    (folder / "texts.json").write_text(json.dumps(rows))


if __name__ == "__main__":
    # How well the models fit does not matter here.
    warnings.simplefilter("ignore")
    for make in [predictions, embeddings]:
        place = Path(sys.argv[1]) / make.__name__
        place.mkdir(parents=True, exist_ok=True)
        make(place)
