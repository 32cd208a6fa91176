"""Which windows have their embeddings stored, and that asking for them changes no result."""

import numpy as np
import pytest

from monitor.audio.decode import Block
from monitor.models.bundle import STARTER, Bundle
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Origin
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from tests import toys
from tests.support import synthetic_song


def scored(wave, rate_hz, *, eager=False, **settings):
    analyser = Analyser(Settings(**settings))
    origin = Origin("test", "test")
    intervals = cut([Block(wave[:, None].copy(), rate_hz)], origin, analyser.window_plan)
    return list(analyser.scored(intervals, eager=eager))


def offsets_s(items):
    return [each.offset_s for item in items for each in item.embeddings]


@pytest.fixture
def published(tmp_path):
    members = [toys.entry(tmp_path, "only", [1, 0], window_s=3.0, pooling="max")]
    gates = [toys.entry(tmp_path, "gate", [1])]
    return toys.bundle(tmp_path, members, gates=gates, gate_threshold=0.1)


def test_only_exhaustive_includes_what_the_gate_skips(toy):
    wave = toys.hum(0.6, 0.01, 0.6)
    assert offsets_s(scored(wave, 8000, model=toy)) == []
    assert offsets_s(scored(wave, 8000, model=toy, embeddings=True)) == [0, 10]
    assert offsets_s(scored(wave, 8000, model=toy, embeddings=True, exhaustive=True)) == [0, 5, 10]


@pytest.mark.parametrize("overlap_s", [0, 1.5, 2.9])
def test_overlap_and_a_last_scrap_add_no_windows(published, overlap_s):
    items = scored(
        toys.hum(0.6, seconds=12.2), 8000, model=published, embeddings=True, overlap_s=overlap_s
    )
    assert offsets_s(items) == [0, 3, 6, 9]


def test_the_starter_scores_alike_with_embeddings_whatever_the_batch():
    wave = np.concatenate([synthetic_song(take=take) for take in range(3)])
    plain = scored(wave, 48_000, min_confidence=0)
    together = scored(wave, 48_000, min_confidence=0, embeddings=True)
    singly = scored(wave, 48_000, min_confidence=0, embeddings=True, eager=True)
    assert np.array_equal(*([item.confidence for item in each] for each in (plain, together)))
    assert [item.embeddings for item in together] == [item.embeddings for item in singly]
    assert len({item.embeddings[0].vector for item in together}) == 3


def test_audio_from_outside_the_models_region_is_embedded():
    (item,) = scored(synthetic_song(), 48_000, embeddings=True, latitude=-30, longitude=140)
    assert (len(item.embeddings), item.member_scores) == (1, [])


def test_a_manifest_that_names_no_embedding_is_written_as_before():
    assert not {"taught", "embedding"} & set(
        Bundle.load(STARTER).manifest.model_dump_json().split('"')
    )
