"""Average pooling whose gradients are right on CUDA.

In torch 2.11, `avg_pool2d` with padding gives wrong gradients for channels-last input on CUDA,
and says nothing (pytorch#188344). InceptionV3 pools so in every block, through a function call
that no module can replace.
"""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def _average_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = (),
    padding: int | tuple[int, ...] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """As `avg_pool2d`, but never both padded and channels-last."""
    rows, columns = (padding, padding) if isinstance(padding, int) else (padding[0], padding[-1])
    if rows or columns:
        if count_include_pad and not ceil_mode:
            input = functional.pad(input, (columns, columns, rows, rows))
            padding = 0
        else:  # here the padding is more than zeros
            input = input.contiguous()
    return functional.avg_pool2d(
        input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


class SafeAveragePooling(TorchFunctionMode):
    """A context in which every `avg_pool2d` avoids the fault."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is functional.avg_pool2d:
            func = _average_pool
        return func(*args, **(kwargs or {}))
