"""Writes the models in tests/files/models, which are small enough to work out by hand."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

FOLDER = Path(__file__).parent.parent / "files" / "models"
FLOAT, INTEGER, TEXT = TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING


def operator(name: str, inputs: str, outputs: str, **attributes: Any) -> Any:
    return helper.make_node(name, inputs.split(), outputs.split(), domain="ai.onnx.ml", **attributes)


def save(name: str, nodes: list[Any], inputs: dict[str, tuple[int, list[Any]]], constants: list[Any]) -> None:
    """The outputs are what no node reads."""
    read = {own for node in nodes for own in node.input}
    outputs = [helper.make_empty_tensor_value_info(own) for node in nodes for own in node.output if own not in read]
    declared = [helper.make_tensor_value_info(own, *kind) for own, kind in inputs.items()]
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(helper.make_graph(nodes, name, declared, outputs, constants), opset_imports=versions)
    (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())


def stored_in(location: str) -> Any:
    weights = TensorProto(name="w", data_type=FLOAT, dims=[2, 1], data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value=location)
    return weights


def main() -> None:
    pair: dict[str, tuple[int, list[Any]]] = {"x": (FLOAT, [None, 2])}
    # 2 a + 3 b + 1
    save("line", [operator("LinearRegressor", "x", "y", coefficients=[2.0, 3.0], intercepts=[1.0])], pair, [])
    tree = operator(
        "TreeEnsembleClassifier",
        "filled",
        "label scores",
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0, 0, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_values=[5.0, 0.0, 0.0],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0, 0],
        class_nodeids=[1, 2],
        class_ids=[0, 0],
        class_weights=[0.25, 1.0],
        classlabels_strings=["stay", "leave"],
    )
    filling = operator("Imputer", "x", "filled", imputed_value_floats=[9.0], replaced_value_float=float("nan"))
    pairing = operator("ZipMap", "scores", "chances", classlabels_strings=["stay", "leave"])
    save("tree", [filling, tree, pairing], pair, [])
    # 10 in the north or 20 in the south, and 1 for each room
    nodes = [
        operator("OneHotEncoder", "region", "hot", cats_strings=["north", "south"], zeros=0),
        helper.make_node("Cast", ["rooms"], ["count"], to=FLOAT),
        operator("FeatureVectorizer", "hot count", "all", inputdimensions=[2, 1]),
        operator("LinearRegressor", "all", "y", coefficients=[10.0, 20.0, 1.0]),
    ]
    save("named", nodes, {"region": (TEXT, [None, 1]), "rooms": (INTEGER, [None, 1])}, [])
    save("unknown", [operator("DictVectorizer", "x", "y")], pair, [])
    for name, location in [("beside", "weights.bin"), ("outside", "../weights.bin")]:
        save(name, [helper.make_node("MatMul", ["x", "w"], ["y"])], pair, [stored_in(location)])
    table = numpy_helper.from_array(np.array([[0, 0], [3, 0], [0, 4]], np.float32), "table")
    lookup = helper.make_node("Gather", ["table", "input_ids"], ["tokens"])
    save("words", [lookup], {"input_ids": (INTEGER, ["texts", "length"])}, [table])
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "red": 1, "##dish": 2}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(FOLDER / "tokenizer.json"), pretty=False)


if __name__ == "__main__":
    main()
