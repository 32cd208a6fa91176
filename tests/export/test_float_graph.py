"""The rewrites that export makes in a graph."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from export.float_graph import float_graph
from monitor.models.bundle import Graph
from monitor.models.onnx_session import OnnxSession


def operators_if_unchanged(network, folder):
    """The graph's operators. Fails unless it gives the network's results."""
    maps = torch.randn(1, 6, 5, 7)
    model = float_graph(network, [maps.numpy()])
    onnx.save(model, folder / "a.onnx")
    ours = OnnxSession(folder, Graph(name="a", file="a.onnx")).run([maps.numpy()])
    np.testing.assert_allclose(ours, network(maps).detach(), atol=1e-5)
    return [node.op_type for node in model.graph.node]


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
    assert operators_if_unchanged(network, tmp_path).count("AveragePool") == pools_left


class Nested(nn.Module):
    """Three concatenations inside a fourth. Only the first can be merged with it."""

    def forward(self, maps):
        alike = torch.cat([maps.sin(), maps.cos()], dim=1)
        other_axis = torch.cat([maps[:, :, 2:], maps[:, :, :2]], dim=2)
        read_twice = torch.cat([maps.exp(), maps.tanh()], dim=1)
        parts = [maps, alike, other_axis, read_twice, read_twice.abs()]
        return torch.cat(parts, dim=1).flatten(1)


def test_a_concatenation_that_only_feeds_one_like_it_is_merged(tmp_path):
    torch.manual_seed(0)
    assert operators_if_unchanged(Nested(), tmp_path).count("Concat") == 3
