"""Matching a store's embeddings with a bundle that makes the same kind."""

from contextlib import suppress

from monitor.common.errors import SongpostError, UsageError
from monitor.common.text import first_few
from monitor.models.bundle import Bundle, find_bundle
from monitor.store import embeddings
from monitor.store.database import Db
from monitor.store.embeddings import Space


def stored_spaces(db: Db) -> list[Space]:
    spaces = embeddings.spaces(db)
    if not spaces:
        raise UsageError(
            "this store has no embeddings; `songpost survey` stores them, "
            "and so does a station with `embeddings: true` in its settings"
        )
    return spaces


def space_for(db: Db, bundle: Bundle) -> Space:
    spaces = stored_spaces(db)
    for space in spaces:
        if space.name == bundle.embedding_space:
            return space
    makers = first_few([space.model for space in spaces])
    raise UsageError(
        f"the store's embeddings are from another model, {makers}, and cannot be compared with "
        f"those of {bundle.folder}; use that model, or survey again with this one"
    )


def bundle_for(db: Db, usual_model: str) -> Bundle:
    """One that makes the store's latest embeddings: where it was, installed, or the usual model."""
    space = stored_spaces(db)[0]
    for name in (space.bundle, space.model, usual_model):
        with suppress(SongpostError):
            bundle = Bundle.load(find_bundle(name))
            if bundle.embedding_space == space.name:
                return bundle
    raise UsageError(
        f"the store's embeddings are from the model {space.model}, which is no longer at "
        f"{space.bundle}; say where it is with --model"
    )
