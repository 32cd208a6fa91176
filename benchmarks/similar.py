"""`songpost search`: how often it finds the query's species, and its cost on millions of windows."""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.support import import_birdnet
from monitor.audio.decode import read_audio
from monitor.models.bundle import Bundle
from monitor.models.embeddings import for_storing, normalised, unit
from monitor.search.embedder import Embedder
from monitor.search.index import Index, centre_of
from monitor.store import embeddings, stations, surveys
from monitor.store.database import FILE, Store, reading
from monitor.store.embeddings import WindowSource
from tests.support import CORPUS, SONGPOST, corpus_rows, songpost, synthetic_song, write

QUERIES_A_SPECIES = 5
WIDTH = 1024
KINDS = 500  # of sound, in the synthetic store
WINDOWS_A_FILE = 20  # a minute
WINDOWS_AT_ONCE = 500
RECALL_QUERIES = 10


def accuracy(bundle, folder):
    """The share of the first three recordings of test.csv that are the query's species."""
    species_of = {
        row["path"].name: row["scientific_name"] for row in corpus_rows("species/test.csv")
    }
    with (folder / "sites.csv").open("w") as file:
        csv.writer(file).writerows(
            [("site", "folder", "latitude", "longitude"), ("all", ".", "", "")]
        )
    flags = ["--model", bundle.folder, "--sites", folder / "sites.csv", "--workers", 1]
    songpost("survey", CORPUS / "species/test", "--data-dir", folder / "survey", *flags)
    listed = (CORPUS / "species/listed.txt").read_text()
    rows = [row for row in corpus_rows("species/train.csv") if row["scientific_name"] in listed]
    embedder = Embedder(bundle)
    asked = Counter()
    right = []
    with reading(folder / "survey") as db:
        index = Index(db, embeddings.space_of(bundle), WIDTH)
        for row in np.random.default_rng(0).permutation(rows):
            name = row["scientific_name"]
            asked[name] += 1
            if asked[name] <= QUERIES_A_SPECIES:
                hits = index.similar(embedder.embed_query(read_audio(row["path"])), 20)
                first = list(dict.fromkeys(Path(hit.window.path).name for hit in hits))[:3]
                right += [species_of[file] == name for file in first]
    print(f"{np.mean(right):.1%} are the query's species, over {len(right) // 3} queries")


class Soundscape:
    """Each window is one kind of sound, at some strength, over two backgrounds."""

    def __init__(self):
        self._rng = np.random.default_rng(0)
        self._kinds = self._sparse(KINDS)
        self._backgrounds = self._sparse(5000)

    def _sparse(self, count):
        return np.maximum(self._rng.normal(size=(count, WIDTH)), 0).astype(np.float32) ** 2

    def windows(self, count):
        vectors = self._rng.choice(self._kinds, count) * self._rng.uniform(
            0.3, 3, (count, 1)
        ).astype(np.float32)
        for _ in range(2):
            vectors += self._rng.choice(self._backgrounds, count)
        return normalised(vectors)


def shell_cost(*arguments):
    began_s = time.perf_counter()
    process = subprocess.Popen([*SONGPOST, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    cpu_s = usage.ru_utime + usage.ru_stime
    return (
        f"{time.perf_counter() - began_s:.1f} s, {cpu_s:.1f} CPU s, {usage.ru_maxrss / 1000:.0f} MB"
    )


def scale(bundle, folder, sizes):
    """Recall is the share of an exact search's first ten that the sketches lead to."""
    soundscape = Soundscape()
    centre = centre_of(soundscape.windows(1000))
    directions = unit(soundscape.windows(RECALL_QUERIES) - centre)
    exact = np.zeros((RECALL_QUERIES, max(sizes)), np.float32)
    space = embeddings.space_of(bundle)
    source = WindowSource(space.name, "site", "site")
    query = write(folder / "query.wav", synthetic_song())
    for begin, size in zip([0, *sizes], sizes, strict=False):
        with Store(folder / "large") as store:
            for first in range(begin, size, 100 * WINDOWS_AT_ONCE):
                with store.transaction() as db:
                    surveys.add_station(
                        db, "site", "site", "Site", stations.find_or_add(db, "site").zone
                    )
                    embeddings.use_space(db, space)
                    for at in range(
                        first, min(first + 100 * WINDOWS_AT_ONCE, size), WINDOWS_AT_ONCE
                    ):
                        vectors = soundscape.windows(WINDOWS_AT_ONCE)
                        exact[:, at : at + WINDOWS_AT_ONCE] = directions @ unit(vectors - centre).T
                        stored = for_storing(range(3 * at, 3 * (at + WINDOWS_AT_ONCE), 3), vectors)
                        for place in range(0, WINDOWS_AT_ONCE, WINDOWS_A_FILE):
                            embeddings.replace(db, source, stored[place : place + WINDOWS_A_FILE])
        with reading(folder / "large") as db:
            index = Index(db, space, WIDTH)
            found = []
            for direction, scores in zip(directions, exact[:, :size], strict=True):
                candidates = {each.offset_s // 3 for each in index.candidates(direction).windows}
                found += [place in candidates for place in np.argpartition(scores, -10)[-10:]]
        size_bytes = (folder / "large" / FILE).stat().st_size
        cost = shell_cost("search", query, "--data-dir", folder / "large")
        print(
            f"{size:,} windows of {size_bytes / size:.0f} bytes: {cost}, recall {np.mean(found):.2f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "scale"])
    parser.add_argument("--windows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        import_birdnet(folder / "birdnet")
        bundle = Bundle.load(folder / "birdnet")
        if given.part == "accuracy":
            accuracy(bundle, folder)
        else:
            scale(bundle, folder, given.windows)


if __name__ == "__main__":
    main()
