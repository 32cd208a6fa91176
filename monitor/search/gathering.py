"""Gathering the examples to teach from, out of files and stores."""

from collections.abc import Iterable
from pathlib import Path

from monitor.search import example_store
from monitor.search.classifier import Example
from monitor.search.clips import Clip, embedded, standard_background
from monitor.search.embedder import Embedder
from monitor.search.new_labels import NewLabels
from monitor.store import examples
from monitor.store.database import Db
from monitor.store.examples import Mark


class ExampleSet:
    """It always has the standard background."""

    def __init__(self, embedder: Embedder, labels: NewLabels) -> None:
        self._embedder = embedder
        self._labels = labels
        self._space = embedder.bundle.embedding_space
        self.examples: list[Example] = embedded(embedder, standard_background())
        self.width = self.examples[0].vectors.shape[1]

    def add_clips(self, clips: Iterable[Clip]) -> None:
        self.examples += embedded(self._embedder, clips)

    def add_marks(self, marks: list[Mark]) -> None:
        self.examples += example_store.marked_examples(marks, self.width, self._labels)

    def add_judgements(self, db: Db, folder: Path) -> None:
        """A store's reviews, and the hits that were marked in its dashboard."""
        self.add_clips(example_store.reviewed_clips(db, folder, self._labels))
        self.add_marks(examples.marks(db, self._space))

    def add_background(self, db: Db, folder: Path) -> None:
        self.examples += example_store.stored_background(db, self._space, self.width)
        self.add_clips(example_store.background_clips(db, folder))
