"""The guard on every output: none may replace an input, a store, or another kind of file.

Files are told apart by what they are on the disk, so a link or another spelling changes nothing.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from monitor.audio.files import SUFFIXES as AUDIO_SUFFIXES
from monitor.audio.files import printable
from monitor.common.errors import UsageError
from monitor.common.files import is_litter, real_path

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".svg", ".pdf", ".eps")
SNIFFED_BYTES = 4096

Inputs = Iterable[Path | str | None]


def _identity(path: Path | str) -> tuple[int, int] | None:
    """The same under each of a file's names. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - an archive has too many names to make paths of
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _by_identity(inputs: Inputs) -> dict[tuple[int, int], Path | str]:
    return {identity: path for path in inputs if path and (identity := _identity(path))}


def _data_folder_of(path: Path) -> Path | None:
    """The data folder of whose store or clips this real path is a part, or would be."""
    from monitor.store.database import FILE

    if path.name.casefold() in (FILE, f"{FILE}-wal", f"{FILE}-shm", f"{FILE}-journal"):
        return path.parent
    for part in (path, *path.parents):
        if part.name.casefold() in ("clips", "lock") and (part.parent / FILE).exists():
            return part.parent
    return None


def is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(SNIFFED_BYTES)


def _harm_of_writing(
    path: Path, is_same_kind: Callable[[Path], bool], *, is_image: bool
) -> str | None:
    """Why this real path may not be written, whatever the command reads."""
    from monitor.models.bundle import CREDITS, MANIFEST

    if folder := _data_folder_of(path):
        return f"is a part of the store in {folder}"
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return "has the name of a recording"
    if path.is_dir():
        return "is a folder"
    if is_image and path.suffix.lower() not in IMAGE_SUFFIXES:
        return "is not the name of an image, such as sheet.png"
    if not path.exists():
        return None
    if not path.is_file():
        return "is a device"
    if path.name in (MANIFEST, CREDITS) and any(path.parent.glob("*.onnx")):
        return "is a part of a model bundle"
    if path.name == "run.json" and any(path.parent.glob("*/*.pt")):
        return "is a part of a training run"
    if not os.access(path, os.W_OK):
        return "is read-only"
    if not is_image and not is_same_kind(path):
        return "is another kind of file, which would be lost"
    return None


def _refusal(flag: str, path: Path, harm: str) -> UsageError:
    return UsageError(f"{flag} {path} {harm}; choose another")


def check_files(
    outputs: Mapping[str, Path | Sequence[Path] | None],
    inputs: Inputs = (),
    *,
    is_image: bool = False,
    is_same_kind: Callable[[Path], bool] = is_text,
) -> None:
    """Refuse any file that may not be written. `outputs` are by flag, and are text by default.

    An earlier file of the same kind may be replaced, and a terminal or a pipe written to.
    """
    read = _by_identity(inputs)
    flags_by_path: dict[Path, str] = {}
    for flag, given in outputs.items():
        for path in [given] if isinstance(given, Path) else given or ():
            if path.is_char_device() or path.is_fifo():
                continue
            real = real_path(path)
            if (identity := _identity(real)) in read:
                raise _refusal(flag, path, f"would replace the input {read[identity]}")
            if harm := _harm_of_writing(real, is_same_kind, is_image=is_image):
                raise _refusal(flag, path, harm)
            if flags_by_path.setdefault(real, flag) != flag:
                raise _refusal(flag, path, f"is also the file of {flags_by_path[real]}")


def check_folder(
    flag: str, folder: Path, inputs: Inputs = (), *, is_replaced: bool = False
) -> None:
    """Refuse a folder to write into that is a file, an input, or a part of a store.

    One that `is_replaced` whole may not hold an input either.
    """
    real = real_path(folder)
    if data_folder := _data_folder_of(real):
        raise _refusal(flag, folder, f"is a part of the store in {data_folder}")
    identity = _identity(real)
    if identity is None:
        return
    if not real.is_dir():
        raise _refusal(flag, folder, "is a file, where a folder is needed")
    for path in filter(None, inputs):
        real_input = real_path(Path(path))
        holders = (real_input, *real_input.parents) if is_replaced else (real_input,)
        if identity in map(_identity, holders):
            raise _refusal(flag, folder, f"would replace the input {path}")


def check_bundle(out: Path, inputs: Inputs) -> None:
    """Refuse an `--out` for a bundle that holds an input, or anything but an earlier bundle."""
    from monitor.models.staging import check_replaceable

    name = real_path(out).name
    if printable(name) != name:
        raise _refusal("--out", out, "cannot be a bundle's name, which must be UTF-8")
    check_folder("--out", out, inputs, is_replaced=True)
    check_replaceable(out)


def check_own_folder(folder: Path, marker: str, patterns: Iterable[str]) -> None:
    """Refuse a working folder, which is deleted afterwards, unless Songpost made all that it holds.

    It is Songpost's if it has the file `marker`, and every other name matches one of `patterns`.
    """
    if not os.path.lexists(folder):
        return
    if folder.is_dir() and not folder.is_symlink():
        own = (marker, *patterns)
        names = [path.name for path in folder.iterdir() if not is_litter(path)]
        is_marked = marker in names or not names
        if is_marked and all(any(fnmatchcase(name, each) for each in own) for name in names):
            return
    raise UsageError(
        f"{folder} is needed as a working folder, but has your own files; "
        "rename it, or choose another output"
    )
