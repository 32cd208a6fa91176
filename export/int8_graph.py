"""From a float32 graph to an int8 one for a CPU: a small file that points into a file of weights."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnx.external_data_helper import set_external_data
from onnxruntime import quantization

from export.float_graph import INPUTS, MEAN_KERNEL_SUFFIX, quietly
from monitor.audio.samples import Floats
from monitor.models.onnx_session import CPU

INTEGER_OPS = ["Conv", "Gemm", "Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"]
ERRORS_ONLY = 3  # ONNX Runtime's level of logging


class _WindowReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Gives the quantiser one window at a time."""

    def __init__(self, inputs: Sequence[Floats]) -> None:
        self._windows = zip(*inputs, strict=True)

    def get_next(self) -> dict[str, Floats] | None:
        window = next(self._windows, None)
        if window is None:
            return None
        return {name: array[None] for name, array in zip(INPUTS, window, strict=False)}


def _is_learnt_weight(tensor: TensorProto) -> bool:
    is_int8_matrix = tensor.data_type == TensorProto.INT8 and len(tensor.dims) > 1
    return is_int8_matrix and MEAN_KERNEL_SUFFIX not in tensor.name


def write_int8_graph(source: Path, inputs: Sequence[Floats], path: Path, weights: str) -> None:
    """Quantise the graph at `source` to `path`, with its weights beside it in the file `weights`.

    Activations get the ranges that they have on `inputs`. Weights take 7 bits, since 8 overflow
    on a CPU without VNNI.
    """
    with quietly(), tempfile.TemporaryDirectory() as scratch:
        quantised = Path(scratch, "quantised.onnx")
        quantization.quantize_static(
            source,
            quantised,
            _WindowReader(inputs),
            op_types_to_quantize=INTEGER_OPS,
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
        )
        model = onnx.load(quantised)
    for tensor in filter(_is_learnt_weight, model.graph.initializer):
        as_raw_bytes = numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name)
        tensor.CopyFrom(as_raw_bytes)  # only those can be stored in another file
        set_external_data(tensor, weights)
    onnx.save(model, path)


def fuse(source: Path, fused: Path) -> None:
    """Fuse an int8 graph's operators once, as ONNX Runtime would on any CPU at every load.

    The two files must be in one folder, since they share the file of weights.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(fused)
    options.log_severity_level = ERRORS_ONLY
    onnxruntime.InferenceSession(source, options, [CPU])
