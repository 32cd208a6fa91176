"""Replaying an archive on a Ray cluster. Every node must see the files and the bundle at the same paths."""

import logging
import os
from collections.abc import Iterator
from typing import Any

from monitor.common.errors import SongpostError
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay, Task
from monitor.replay.shards import analyse_shard, spread

RETRIES = 5  # of a shard whose worker was killed
TOKEN_ADVICE = (
    "start it with RAY_AUTH_MODE=token, and give its token here in RAY_AUTH_TOKEN or "
    "~/.ray/auth_token. RAY_AUTH_MODE=disabled joins a cluster that has none, and runs anyone's code"
)


def _join(address: str) -> None:
    """With a token, unless the user has chosen otherwise. Ray reads both variables as it loads."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_AUTH_MODE"] = os.environ.get("RAY_AUTH_MODE") or "token"
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise SongpostError(
            f"the token of the Ray cluster at {address} is missing or wrong; {TOKEN_ADVICE}"
        ) from None
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise SongpostError(
            f"cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}"
        ) from None


class ClusterReplay(Replay):
    def __init__(self, analyser: Analyser, names: list[str], address: str) -> None:
        super().__init__(analyser, names)
        _join(address)

    def run[T](self, task: Task[T]) -> Iterator[T]:
        import ray

        resources = ray.cluster_resources()
        gpus = 0.25 if resources.get("GPU") and self.analyser.settings.device != "cpu" else 0
        # Without max_calls=0, Ray ends a GPU's worker after each shard, and CUDA starts afresh.
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RETRIES, max_calls=0)
        function: Any = remote(analyse_shard)
        try:
            yield from spread(
                self,
                task,
                lambda shard: function.remote(shard).future().result,
                int(resources.get("CPU", 1)),
                workers=1,
            )
        except ray.exceptions.RayError as error:
            raise SongpostError(
                f"the cluster failed: {str(error).strip().splitlines()[-1]}"
            ) from None
