"""What export changes in a graph."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from export.float_graph import float_graph
from monitor.models.bundle import Graph
from monitor.models.sessions import OnnxSession


@pytest.mark.parametrize(
    ("pool", "mix", "pools_left"),
    [
        (nn.AvgPool2d(3, 1, 1), {"kernel_size": 1}, 0),
        (nn.AvgPool2d(3, 1, 1), {"kernel_size": 1, "bias": False}, 0),
        (nn.AvgPool2d(3, 1, 1, count_include_pad=False), {"kernel_size": 1}, 1),
        (nn.AvgPool2d(3, 2, 1), {"kernel_size": 1}, 1),
        (nn.AvgPool2d(3, 1, 1), {"kernel_size": 3}, 1),
    ],
)
def test_a_mean_is_taken_late_only_where_that_changes_nothing(tmp_path, pool, mix, pools_left):
    torch.manual_seed(0)
    network = nn.Sequential(pool, nn.Conv2d(6, 2, **mix), nn.Flatten())
    maps = torch.randn(1, 6, 5, 7)
    onnx.save(float_graph(network, [maps.numpy()]), tmp_path / "a.onnx")
    kinds = [node.op_type for node in onnx.load(tmp_path / "a.onnx").graph.node]
    assert kinds.count("AveragePool") == pools_left
    ours = OnnxSession(tmp_path, Graph(name="a", file="a.onnx")).run([maps.numpy()])
    np.testing.assert_allclose(ours, network(maps).detach(), atol=1e-5)
