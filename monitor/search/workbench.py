"""Finding, marking and teaching a sound in one store, as the dashboard does it."""

import re
import threading
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from monitor.audio.decode import Block
from monitor.common.errors import UsageError
from monitor.common.text import tidy
from monitor.models.bundle import Bundle
from monitor.models.embeddings import unpacked
from monitor.search.classifier import Figures
from monitor.search.embedder import Embedder, NoSound
from monitor.search.gathering import ExampleSet
from monitor.search.index import Index
from monitor.search.moments import Hit, Moment
from monitor.search.new_labels import NewLabels
from monitor.search.stored_models import bundle_for, space_for
from monitor.search.teaching import FEWEST_EXAMPLES, fit_labels, write_taught
from monitor.store import embeddings, examples
from monitor.store.database import Store
from monitor.store.examples import Mark

MODELS = "models"  # in the data folder
SUFFIX = "-taught"


class Taught(NamedTuple):
    sound: str  # as it is spelt in the bundle
    bundle: Bundle
    figures: list[Figures]  # of every sound that has been marked
    unsure: list[Hit]


class Workbench:
    """The model is loaded when it is first needed. One search or one fit runs at a time."""

    def __init__(self, store: Store, usual_model: str) -> None:
        self._store = store
        self._usual_model = usual_model
        self._lock = threading.Lock()

    @cached_property
    def _embedder(self) -> Embedder:
        with closing(self._store.reader()) as db:
            return Embedder(bundle_for(db, self._usual_model))

    def similar(self, clip: Block, top: int) -> list[Hit]:
        with self._lock, closing(self._store.reader()) as db:
            try:
                query = self._embedder.embed_query(clip)
            except NoSound as error:
                raise UsageError(f"This clip {error}, so it has no sound to search for.") from None
            space = space_for(db, self._embedder.bundle)
            return Index(db, space, query.vectors.shape[1]).similar(query, top)

    def _save(
        self, sound: str, marked: Mapping[int, bool], labels: NewLabels
    ) -> tuple[str, list[Mark]]:
        """Gives the sound as it was first spelt, and all the marks that there now are."""
        space = self._embedder.bundle.embedding_space
        with self._store.transaction() as db:
            labels.of(mark.sound for mark in examples.marks(db, space))
            labels.check(tidy(sound))
            (sound,) = labels.of([sound])
            windows = embeddings.windows(db, marked, space)
            if len(windows) < len(marked):
                raise UsageError("These moments have been analysed again since; search once more.")
            new = (
                Mark(sound, each.origin, each.offset_s, marked[each.id], each.vector)
                for each in windows
            )
            examples.save_marks(db, space, new)
            every = examples.marks(db, space)
            if sum(mark.is_right for mark in every if mark.sound == sound) < FEWEST_EXAMPLES:
                raise UsageError(
                    f"Mark at least {FEWEST_EXAMPLES} moments as right, and ten if you can."
                )
        return sound, every

    def teach(self, sound: str, marked: Mapping[int, bool], top: int) -> Taught:
        """`marked` says, by window, whether each is the sound. Every marked sound is taught."""
        folder = self._store.folder
        with self._lock, closing(self._store.reader()) as db:
            base = Bundle.load(self._embedder.bundle.folder)  # it may be the one that is replaced
            space = space_for(db, base)
            labels = NewLabels(base.manifest)
            sound, marks = self._save(sound, marked, labels)
            gathered = ExampleSet(self._embedder, labels)
            gathered.add_marks(marks)
            gathered.add_background(db, folder)
            fitted = {
                each.figures.label: each
                for each in fit_labels(labels.to_teach(), gathered.examples)
            }
            name = base.manifest.name.removesuffix(SUFFIX) + SUFFIX
            out = folder / MODELS / re.sub(r"[^\w.-]+", "-", name)
            bundle = write_taught(base, list(fitted.values()), out, name)
            own = [mark for mark in marks if mark.sound == sound]
            right = unpacked([mark.vector for mark in own if mark.is_right], gathered.width)
            judged = [Moment(mark.origin, mark.offset_s, mark.offset_s) for mark in own]
            index = Index(db, space, gathered.width)
            unsure = index.least_sure(fitted[sound].layer, right, top, judged)
        return Taught(sound, bundle, [each.figures for each in fitted.values()], unsure)
