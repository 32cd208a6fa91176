"""Average pooling that avoids the fault in CUDA's gradients, and changes no value."""

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from train.models.pooling import SafeAveragePooling


class FaultyCalls(TorchDispatchMode):
    """Counts the poolings that are both padded and channels-last."""

    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is torch.ops.aten.avg_pool2d.default and any(args[3] if args[3:] else ()):
            self.count += not args[0].is_contiguous()
        return func(*args, **(kwargs or {}))


def pooled(pool, maps):
    with FaultyCalls() as calls:
        output = pool(maps)
    return calls.count, output, torch.autograd.grad(output.square().sum(), maps)


@pytest.mark.parametrize(
    "pool",
    [
        lambda maps: nn.functional.avg_pool2d(maps, kernel_size=3, stride=1, padding=1),
        nn.AvgPool2d((3, 5), 2, (1, 2)),
        nn.AvgPool2d(3, 1, 1, count_include_pad=False),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    ],
)
def test_the_faulty_case_is_never_called_and_the_results_are_the_same(pool):
    torch.manual_seed(0)
    maps = torch.randn(2, 4, 8, 9).contiguous(memory_format=torch.channels_last).requires_grad_()
    faulty, *expected = pooled(pool, maps)
    with SafeAveragePooling():
        still_faulty, *ours = pooled(pool, maps)
    assert (faulty, still_faulty) == (1, 0)
    torch.testing.assert_close(ours, expected)
