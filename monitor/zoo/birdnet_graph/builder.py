"""Building an ONNX graph a node at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from monitor.models.onnx_session import BATCH_SIZE_KEY
from monitor.models.runtime import EMBEDDING

INPUT = "wave"
CPU_BATCH_SIZE = 4  # these windows share one pass over the last layer's 26 MB
OPSET = 17
IR_VERSION = 8


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._precision: type[np.floating] = np.float32

    def _weight(self, value: Any) -> str:
        array = np.array(value, order="C")
        if array.dtype.kind == "f":
            array = array.astype(self._precision)
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(array, name))
        return name

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is a name or a value."""
        names = [given if isinstance(given, str) else self._weight(given) for given in inputs]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def cast(self, name: str, precision: type[np.floating]) -> str:
        """Later nodes get their weights in this precision too."""
        self._precision = precision
        return self.node("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(precision)))

    def model(self, samples: int, output: str, labels: int, embedding: str) -> onnx.ModelProto:
        wave = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", samples])
        scores = helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", labels])
        self._nodes.append(helper.make_node("Cast", [embedding], [EMBEDDING], to=TensorProto.FLOAT))
        vectors = helper.make_tensor_value_info(EMBEDDING, TensorProto.FLOAT, ["batch", None])
        graph = helper.make_graph(self._nodes, "birdnet", [wave], [scores, vectors], self._weights)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        helper.set_model_props(model, {BATCH_SIZE_KEY: str(CPU_BATCH_SIZE)})
        return model
