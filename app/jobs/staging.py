"""Setting out the files that a job declared, so that its process needs no way to the others."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from app.competitions.catalog import Catalog
from app.storage import Folder
from app.tables.stored import StoredTable


def staged(catalog: Catalog, tables: Iterable[str], digests: Iterable[str], place: Path) -> Catalog:
    """The catalog, with a folder of its own at `place` that has links to just these files."""
    folder = Folder(place)
    place.mkdir(exist_ok=True)
    of_tables = (catalog.tables[name].digest for name in tables if name in catalog.tables)
    for digest in {*of_tables, *digests}:
        # A job can do without a cache that has gone, and says so itself if it lacks anything else.
        with suppress(FileNotFoundError):
            _link_or_copy(catalog.folder.fetch(digest), place / digest)
    moved = {
        name: StoredTable(folder.file(each.digest), each.info)
        for name, each in catalog.tables.items()
    }
    return replace(catalog, folder=folder, tables=moved)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except FileExistsError:
        pass
    except OSError:  # Some volumes, such as those shared from Windows, have no hard links.
        source.copy(target)
