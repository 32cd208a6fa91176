"""Whether the device computes what the CPU does: the starter's graphs, and training's gradients."""

import numpy as np

from benchmarks.gpu.bench import Row
from monitor.audio.decode import Block
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model, sigmoid
from monitor.models.onnx_session import OnnxSession
from monitor.models.sessions import open_session
from monitor.pipeline.device import LOGIT_TOLERANCE, self_test
from monitor.pipeline.features import Features
from monitor.pipeline.intervals import Origin, WindowPlan
from monitor.pipeline.recordings import cut
from tests.support.audio import SYNTHETIC_SPECIES, synthetic_song

SCORE_TOLERANCE = 0.06  # of each window's worst score, on average, as export allows
GRADIENT_TOLERANCE = 0.05  # relative; rounding flips a few of a deep network's ReLUs


def graphs(bench):
    """Each graph that a GPU runs, beside the CPU's own. Without a GPU, the CPU runs both."""
    bundle = Bundle.load(STARTER)
    model = Model(bundle, bench.device)
    window_plan = WindowPlan.of(bundle.manifest.entries, bundle.manifest.interval_s)
    wave = np.concatenate([synthetic_song(species) for species in SYNTHETIC_SPECIES])
    intervals = list(cut([Block(wave[:, None], 48_000)], Origin("", ""), window_plan))
    if bench.on_gpu:
        yield Row("GPU", gpu_name())
        worst = max(self_test(model, window_plan).values())
        yield Row(
            "Self-test, with the GPU's front end",
            f"logits within {worst:.3f} of the CPU's",
            worst <= LOGIT_TOLERANCE,
        )
    for entry in bundle.manifest.entries:
        grid = window_plan.grid(entry)
        windows = [own for each in intervals for own in each.heard_by(entry, each.windows[grid])]
        inputs = [Features().inputs(entry.front_end, windows)]
        for_gpu = entry.model_copy(update={"file": entry.gpu_file or entry.file})
        if bench.on_gpu and entry != bundle.manifest.speech:
            session = model.session(entry)
        else:
            session = open_session(STARTER, for_gpu, model.provider)
        expected = sigmoid(OnnxSession(STARTER, entry).run(inputs))
        error = float(np.abs(sigmoid(session.run(inputs)) - expected).max(axis=1).mean())
        yield Row(f"Graph {entry.name}", f"scores within {error:.4f}", error <= SCORE_TOLERANCE)


def gpu_name():
    import cupy

    return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()


def _gradient(run, member, batches, device, memory_format):
    """Of the last batch. A GPU records its step on the first, and replays it for the last."""
    import torch

    from train.engine.batches import Batch
    from train.engine.ranks import Rank
    from train.engine.step import Learner

    torch.manual_seed(0)
    network = run.network(member, None).to(device, memory_format=memory_format)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Dropout):  # each device has its own generator
            layer.p = 0
        if isinstance(layer, torch.nn.BatchNorm2d):  # as they start, they magnify rounding
            torch.nn.init.constant_(layer.bias, 1.5)
    learner = Learner(run, member, network, Rank(device))
    learner.mixed_precision = False
    for batch in batches:
        inputs = [tensor.to(device) for tensor in batch.inputs]
        learner.learn(Batch(inputs, batch.targets.to(device), [], []))
    return torch.cat([own.grad.cpu().double().ravel() for own in network.parameters()])


def gradients(bench):
    """The step as training takes it, though in float32, beside the CPU's in the plain layout."""
    import torch

    from benchmarks.gpu.recipes import KINDS, kind_tree, plan_of
    from train.engine.batches import Batches
    from train.run import Run

    torch.backends.cudnn.conv.fp32_precision = "ieee"
    torch.backends.cudnn.rnn.fp32_precision = "ieee"
    torch.set_num_threads(min(torch.get_num_threads(), 4))
    cpu = torch.device("cpu")
    trees = [kind_tree(kind, small=bench.small) for kind in KINDS]
    run = Run(bench.folder / "gradients", plan_of(bench, trees))
    for kind, member in zip(KINDS, run.plan.recipe.members, strict=True):
        maker = Batches(run, member, run.trains_on(member), cpu)
        batches = [maker.make(4, np.random.default_rng(seed)) for seed in (0, 1)]
        expected = _gradient(run, member, batches[-1:], cpu, torch.contiguous_format)
        ours = _gradient(run, member, batches, torch.device(bench.device), torch.channels_last)
        error = float((ours - expected).norm() / expected.norm())
        yield Row(f"Gradients of {kind}", f"within {error:.2%}", error <= GRADIENT_TOLERANCE)
