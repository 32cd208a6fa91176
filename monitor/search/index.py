"""The stored windows that are nearest to a sound."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from usearch.index import MetricKind, search

from monitor.audio.samples import Floats
from monitor.models.embeddings import SKETCH_BYTES, sketches, unit, unpacked
from monitor.models.model import taught_logits
from monitor.search.embedder import Embedded
from monitor.search.moments import Hit, Moment, best_moments
from monitor.store import embeddings
from monitor.store.database import Db
from monitor.store.embeddings import BLOCK_WINDOWS, SiteSpan, Space, Window

CANDIDATES = 4000  # whose vectors are read, out of all the sketches
MOST_CANDIDATES = 32_000
CANDIDATES_A_HIT = 20
CENTRE_SAMPLE = 1000
CENTRE_DOUBT = 100  # windows. The mean of fewer may be the very sound that is sought
UNNAMED_WEIGHT = 0.25  # of a window that the model has no name for, beside one that it is sure of
FEEDBACK_WINDOWS = 10
FEEDBACK_WEIGHT = 2.0


class Candidates(NamedTuple):
    windows: list[Window]
    vectors: Floats  # (windows, width)
    are_all: bool  # no window in the spans is missing


def centre_of(vectors: Floats) -> Floats:
    """(width,): what all sounds have in common, which says nothing about any of them."""
    return np.asarray(vectors.sum(axis=0) / (len(vectors) + CENTRE_DOUBT), np.float32)


class Index:
    """The windows of one space, at some sites and times; by default all."""

    def __init__(
        self, db: Db, space: Space, width: int, spans: Sequence[SiteSpan] | None = None
    ) -> None:
        self._db = db
        self.space = space
        self._width = width
        if spans is None:
            sites = embeddings.site_zones(db, space.name)
            spans = [SiteSpan(site, -math.inf, math.inf) for site in sites]
        self._spans = {span.site: span for span in spans}
        sample = embeddings.sample(db, space.name, CENTRE_SAMPLE)
        self._centre = centre_of(unpacked([each.vector for each in sample], width))

    def _nearest_ids(self, direction: Floats, count: int) -> list[int]:
        """By the bits in which sketches differ. A few blocks are held at a time."""
        wanted = sketches(direction[None])[0]
        ids = np.zeros(0, np.int64)
        distances = np.zeros(0, np.float32)
        for span in self._spans.values():
            for some in embeddings.blocks(self._db, self.space.name, span):
                block_ids, contents = zip(*some, strict=True)
                rows = np.frombuffer(b"".join(contents), np.uint8).reshape(-1, SKETCH_BYTES)
                most = min(count, len(rows))
                found = search(rows, wanted, most, MetricKind.Hamming, exact=True, threads=1)
                places = found.keys.astype(np.int64)
                firsts = np.cumsum([0, *map(len, contents)]) // SKETCH_BYTES
                blocks = np.searchsorted(firsts, places, side="right") - 1
                own_ids = np.array(block_ids)[blocks] * BLOCK_WINDOWS + places - firsts[blocks]
                ids = np.concatenate([ids, own_ids])
                distances = np.concatenate([distances, found.distances])
                kept = np.lexsort((ids, distances))[:count]
                ids, distances = ids[kept], distances[kept]
        return list(ids.tolist())

    def candidates(self, direction: Floats, count: int = CANDIDATES) -> Candidates:
        ids = self._nearest_ids(direction, count)
        windows = [
            each
            for each in embeddings.windows(self._db, ids)
            if self._spans[each.site].begin_s <= each.time_s < self._spans[each.site].end_s
        ]
        vectors = unpacked([each.vector for each in windows], self._width)
        return Candidates(windows, vectors, len(ids) < count)

    def centred(self, vectors: Floats) -> Floats:
        return unit(vectors - self._centre)

    def direction_of(self, query: Embedded) -> Floats:
        """(width,): the mean of a clip's windows, each weighed by how much sound it holds."""
        weights = np.sqrt(query.salience) * (query.top_scores + UNNAMED_WEIGHT)
        return unit(weights @ self.centred(query.vectors))

    def similarities(self, direction: Floats, vectors: Floats) -> Floats:
        """Cosines, once the query has moved towards its best matches, which share its sound but
        not its background."""
        centred = self.centred(vectors)
        first = centred @ direction
        best = np.argsort(-first)[:FEEDBACK_WINDOWS]
        feedback = np.square(np.maximum(first[best], 0)) @ centred[best] / FEEDBACK_WINDOWS
        return np.asarray(centred @ unit(direction + FEEDBACK_WEIGHT * feedback))

    def similar(self, query: Embedded, top: int, known: Iterable[Moment] = ()) -> list[Hit]:
        """The best first, but for moments that are `known` already."""
        direction = self.direction_of(query)
        known = list(known)
        count = max(CANDIDATES, CANDIDATES_A_HIT * top)
        while True:
            windows, vectors, are_all = self.candidates(direction, count)
            scores = self.similarities(direction, vectors)
            hits = best_moments(windows, scores, top, known)
            if len(hits) == top or are_all or count >= MOST_CANDIDATES:
                return hits
            count = MOST_CANDIDATES

    def least_sure(
        self, layer: Floats, examples: Floats, top: int, known: Iterable[Moment]
    ) -> list[Hit]:
        """Of the windows near some examples, those whose logit under `layer` is nearest to 0."""
        windows, vectors, _ = self.candidates(unit(self.centred(examples).sum(axis=0)))
        doubts = np.exp(-np.abs(taught_logits(layer[None], vectors)[:, 0]))
        return best_moments(windows, doubts, top, known)
