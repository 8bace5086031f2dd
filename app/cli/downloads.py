"""Telling which of a competition's downloads is which table, by their names."""

import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.errors import InvalidInputError, quote, quote_some
from app.tables.names import fold
from app.tables.preview import preview
from leadline.hosting import TableName

_LABELS = "(labels?|targets?|outcomes?|y)"
_FEATURES = "(data|set|dataset|features|values|x)*"
_SUBMISSION = "(submissions?|submit|sub|entry|solution)"
_SAMPLE = "(sample|example|format|template|gender)"
# They are in the order of upload, since `train` may need the two before it for its targets. Each
# has a pattern for the letters of its usual names, and one for names like `train_v2`.
_NAMES: dict[TableName, tuple[str, str | None]] = {
    "sample_submission": (
        f"{_SAMPLE}{_SUBMISSION}|{_SUBMISSION}{_SAMPLE}",
        ".*(submission|samplesolution|benchmark).*",
    ),
    "train_labels": (
        f"(train(ing)?(set)?)?{_LABELS}|{_LABELS}train",
        "(?=.*train).*(label|target|outcome).*",
    ),
    "train": (f"x?train(ing)?{_FEATURES}", ".*train.*"),
    "test": (f"x?test(ing)?{_FEATURES}|unlabell?ed", ".*test.*"),
    "events": ("events?|bids", None),
    "solution": ("solution", None),
}
_HOLDS_ANSWERS = re.compile(r"label|target|outcome|solution|answer|truth|^ytest|testy$")
_ENDINGS = re.compile(r"(\.(csv|tsv|txt|parquet|xlsx|gz|zip))+$", re.IGNORECASE)
_PACKING = re.compile(r"(\.(gz|zip))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Download:
    name: str
    tables: dict[TableName, Path]
    passed_over: list[str]


@contextmanager
def opened(place: Path, given: Mapping[str, str]) -> Iterator[Download]:
    """Open a folder, a zip, or a folder that holds one zip. `given` names some tables' files."""
    if unknown := given.keys() - _NAMES.keys():
        raise InvalidInputError(
            f"There is no table {quote(min(unknown))}. Choose among {', '.join(_NAMES)}."
        )
    name, beside = place.resolve().name if place.is_dir() else place.stem, list[Path]()
    if place.is_dir():
        files = _files_in(place)
        zips = [path for path in files if path.suffix == ".zip"]
        if len(zips) != 1 or given.get("test") in _by_name(files) or _candidates(files, "test"):
            yield _sorted(name, files, given)
            return
        (place,), beside = zips, [path for path in files if path not in zips]
        # Kaggle names the zip after the competition, and a browser names it anything.
        name = place.stem if "-" in place.stem else name
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(place) as archive:
                members = [each for each in archive.namelist() if _is_visible(Path(each))]
                unread = [each for each in members if not _ENDINGS.search(each)]
                archive.extractall(folder, set(members) - set(unread))
        except zipfile.BadZipFile as error:
            raise InvalidInputError(f"{place} is not a folder or a whole zip.") from error
        found = _sorted(name, _files_in(Path(folder)) + beside, given)
        others = [Path(each).name for each in unread if not each.endswith("/")]
        yield Download(name, found.tables, found.passed_over + others)


def _is_visible(path: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)


def _files_in(folder: Path) -> list[Path]:
    """List its files, and those of the nearest folders below it if it has no test table."""
    files: list[Path] = []
    for pattern in ("*", "*/*", "*/*/*"):
        found = (path for path in folder.glob(pattern) if _is_visible(path.relative_to(folder)))
        files += sorted(filter(Path.is_file, found))
        if _candidates(files, "test") or any(path.suffix == ".zip" for path in files):
            break
    return files


def _by_name(files: list[Path]) -> dict[str, Path]:
    return {path.name: path for path in reversed(files)}


def _letters(path: Path) -> str:
    stem, endings = _ENDINGS.subn("", path.name)
    return re.sub(r"[\W_]", "", stem).lower() if endings else ""


def _candidates(files: list[Path], table: TableName) -> list[Path]:
    """Find the files with a usual name for the table, or else those with a name like one."""
    usual, similar = _NAMES[table]
    found = [path for path in files if re.fullmatch(usual, _letters(path))]
    if not found and similar:
        found = [path for path in files if re.fullmatch(similar, _letters(path))]
        if table in ("train", "test"):
            found = [path for path in found if not _HOLDS_ANSWERS.search(_letters(path))]
    # An archive beside the file that came out of it is the same table.
    unpacked = {_letters(path) for path in found if not _PACKING.search(path.name)}
    return [
        path for path in found if not (_PACKING.search(path.name) and _letters(path) in unpacked)
    ]


def _sorted(name: str, files: list[Path], given: Mapping[str, str]) -> Download:
    chosen = {table: _given_file(file, files) for table, file in given.items()}
    free = [path for path in files if path not in chosen.values()]
    found = {
        table: [chosen[table]] if table in chosen else _candidates(free, table) for table in _NAMES
    }
    _narrow(found)
    for table, paths in found.items():
        if len(paths) > 1:
            raise InvalidInputError(
                f"Each of {quote_some([path.name for path in paths])} could be `{table}`."
                f" Choose one with --table {table}=FILE."
            )
    if not found["test"]:
        raise InvalidInputError(
            f"{quote(name)} has no file such as test.csv. Name it with --table test=FILE."
        )
    tables = {table: paths[0] for table, paths in found.items() if paths}
    return Download(name, tables, [path.name for path in files if path not in tables.values()])


def _given_file(file: str, files: list[Path]) -> Path:
    path = _by_name(files).get(file, Path(file))
    if not path.is_file():
        raise InvalidInputError(f"There is no file {quote(file)} here or among the downloads.")
    return next((each for each in files if each.samefile(path)), path)


def _narrow(found: dict[TableName, list[Path]]) -> None:
    """Keep, of several files, the one with the sample's targets, and the test file to match."""
    if not found["train"]:
        found["train"], found["train_labels"] = found["train_labels"], []
    for table in ("train_labels", "train"):
        if len(found[table]) > 1 and len(found["sample_submission"]) == 1:
            wanted = set(map(fold, list(preview(found["sample_submission"][0]))[1:]))
            labelled = [path for path in found[table] if wanted & set(map(fold, preview(path)))]
            found[table] = labelled or found[table]
    if len(found["test"]) > 1 and len(found["train"]) == 1:
        twin = re.sub("train(ing)?", "test", _letters(found["train"][0]))
        found["test"] = [path for path in found["test"] if _letters(path) == twin] or found["test"]
