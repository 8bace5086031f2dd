"""Finding a column by a name that is spelt a little differently."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

# What pandas and R call a column that had no name.
UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")


def fold(name: str) -> str:
    """Case, width, numpy's leading # and the choice of space, dot or underscore do not count."""
    plain = unicodedata.normalize("NFKC", name).strip().removeprefix("# ")
    return re.sub(r"[\s._]+", "_", plain.casefold())


def _without_r_prefix(folded: str) -> str:
    """R puts an X before a name that starts with a digit."""
    return re.sub(r"^x(?=\d)", "", folded)


class Names:
    """An exact name wins. A looser spelling counts only where it fits a single name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)

    @cached_property
    def _loose(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        folded, unprefixed = defaultdict(list), defaultdict(list)
        for name in self._exact:
            folded[fold(name)].append(name)
            unprefixed[_without_r_prefix(fold(name))].append(name)
        return folded, unprefixed

    def find(self, *spellings: str) -> str | None:
        """The name that the first fitting spelling stands for."""
        for spelling in spellings:
            if spelling in self._exact:
                return spelling
            (folded, unprefixed), key = self._loose, fold(spelling)
            fits = folded.get(key) or unprefixed.get(_without_r_prefix(key), [])
            if len(fits) == 1:
                return fits[0]
        return None


def pair_names(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each name's counterpart among the others, using none of those twice."""
    names, unused = list(names), set(others)
    pairs = {name: name for name in names if name in unused}
    unused -= pairs.keys()
    candidates = Names(unused)
    for name in names:
        if name not in pairs and (other := candidates.find(name)) in unused:
            pairs[name] = other
            unused.remove(other)
    return {name: pairs[name] for name in names if name in pairs}
