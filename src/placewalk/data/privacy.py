"""The three classes of venue: private (homes and refuges), sensitive (a visit says something of the visitor), ordinary.

The venue table decides where it says. Otherwise the category and the name do, by the words in `words/privacy.toml`.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from placewalk.arrays import Mask
from placewalk.data.categories import TRAITS, kinds_of, loose_labels_of, steps_of
from placewalk.data.words.phrases import Phrases, Words, shipped_list, words_of
from placewalk.errors import InputError, suggest

SMALLEST_GROUP = 3  # Fewer people than this can be told apart.
WORDS_VARIABLE = "PLACEWALK_PRIVACY_WORDS"
_HOME_NAME_VISITORS = 10
_NEVER = 2**62  # No number of visitors makes such a venue public.
_CLASSES = ("private", "sensitive")
_GROUP_KEYS = ("source", "phrases", "alone", "except", "names", "always_names")

# Patterns for names run on lower case, in Python for one venue and in polars for a table.
_NO_MATCH = r"[^\s\S]"
_HOME_NAME = (
    r"^\W*((my|our|the|new|old)\s+)*(home|house|apartment|apt|flat|crib|pad|place|room|bed|couch)\W*$"
    r"|\bhome\W*$|^home\s*[-(,@:]|\bhome sweet\b|^(my|our)\s+(\w+\s+)?(house|flat|crib|pad|place|room|bedroom)\b"
    r"|(['’]s|s['’])\s+(house|room|(\w+\s+)?(home|flat|crib|pad|place|loft|condo))\b"
    r"|\b(apt|apartment|residence|dorm|mi casa|casa de|chez moi|chez nous|zuhause|wohnung|hjemme|thuis)\b"
    r"|自宅|我家|우리집"
)


class PrivacyClass(NamedTuple):
    """Says how a venue is guarded. One that is neither private nor sensitive is ordinary."""

    private: bool
    sensitive: bool


class _NameSigns(NamedTuple):
    """Says which lists of words a name matches."""

    home_like: Any
    private: Any
    always_private: Any
    sensitive: Any
    always_sensitive: Any


class _Words:
    """Holds the groups of one or more word files, ready for matching."""

    def __init__(self, *files: dict[str, Any]) -> None:
        def listed(guard: str, key: str) -> list[str]:
            return _items(group.get(key, "") for file in files for group in file.get(guard, {}).values())

        fillers = _items(file.get("fillers", "") for file in files)
        self._phrases, self._alone = {}, {}
        for guard in _CLASSES:
            self._phrases[guard] = _flagged(listed(guard, "phrases"), but=listed(guard, "except"))
            self._alone[guard] = _flagged(listed(guard, "alone"), but=fillers)
        self._classes_of = lru_cache(maxsize=1 << 16)(self._classes_in_label)
        self.business_attributes = _items(file.get("business_attributes", "") for file in files)
        self.harmless_in_names = _any_of(listed("private", "except") + listed("sensitive", "except"))
        by_class = [_any_of(listed(guard, key)) for guard in _CLASSES for key in ("names", "always_names")]
        self.name_patterns = _NameSigns(_HOME_NAME, *by_class)

    def in_category(self, category: str | None) -> set[str]:
        """Returns the classes that any step of any label has a word of."""
        return set().union(*map(self._classes_of, loose_labels_of(category)))

    def _classes_in_label(self, label: str) -> set[str]:
        return {guard for step in steps_of(label) for guard in _CLASSES if self._in_step(guard, step)}

    def _in_step(self, guard: str, step: Words) -> bool:
        if any(counts for counts, _ in self._phrases[guard].find(step)):
            return True
        found = list(self._alone[guard].find(step))
        return any(counts for counts, _ in found) and sum(length for _, length in found) == len(step)

    def in_name(self, name: str | None) -> _NameSigns:
        """Returns the signs in one name."""
        text = re.sub(self.harmless_in_names, " ", (name or "").lower())
        return _NameSigns._make(bool(text and re.search(pattern, text)) for pattern in self.name_patterns)

    def in_names(self, names: pl.Series) -> list[pl.Series]:
        """Returns a column for each of the signs."""
        texts = names.fill_null("").str.to_lowercase().str.replace_all(self.harmless_in_names, " ")
        return [texts.str.contains(pattern).alias(sign) for sign, pattern in self.name_patterns._asdict().items()]

    def business_pattern(self) -> str:
        """Returns a pattern that finds an attribute of a business among the keys of a JSON object."""
        keys = "|".join(re.escape(json.dumps(key)) for key in self.business_attributes)
        return rf"({keys})\s*:"


def _items(lists: Iterable[str]) -> list[str]:
    return [" ".join(item.split()) for text in lists for item in text.split(",") if item.strip()]


def _flagged(phrases: list[str], but: list[str]) -> Phrases[tuple[bool, int]]:
    """Returns a matcher that yields, for each phrase found, whether it counts and how many words it has."""
    entries = [(phrase, False) for phrase in but] + [(phrase, True) for phrase in phrases]
    return Phrases((phrase, (counts, len(words_of(phrase)))) for phrase, counts in entries)


def _any_of(phrases: list[str]) -> str:
    escaped = (re.escape(phrase.lower()).replace("\\ ", " ").replace("'", "['’]") for phrase in phrases)
    return rf"\b({'|'.join(escaped)})s?\b" if phrases else _NO_MATCH


def _words() -> _Words:
    return _words_with(os.environ.get(WORDS_VARIABLE) or None)


@lru_cache(maxsize=4)
def _words_with(path: str | None) -> _Words:
    return _Words(shipped_list("privacy"), *([_own_words(path)] if path else []))


def _own_words(path: str) -> dict[str, Any]:
    """Reads a user's word file. A mistake in it is an error, since an ignored word would leave a venue exposed."""
    problem = f"Cannot use {path}, which {WORDS_VARIABLE} names:"
    try:
        file = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{problem} {error}") from None
    for guard, groups in file.items():
        if guard not in _CLASSES:
            raise InputError(f"{problem} there is no class {guard!r}. {suggest(guard, _CLASSES)}")
        if not isinstance(groups, dict) or not all(isinstance(group, dict) for group in groups.values()):
            raise InputError(f"{problem} put the words in a group, such as [{guard}.ours].")
        for key, value in (entry for group in groups.values() for entry in group.items()):
            if key not in _GROUP_KEYS:
                raise InputError(f"{problem} a group has no list {key!r}. {suggest(key, _GROUP_KEYS)}")
            if not isinstance(value, str):
                raise InputError(f'{problem} write {key} as one text, such as "first, second".')
    return file


@lru_cache(maxsize=1 << 16)
def _rule(words: _Words, category: str | None, name: _NameSigns, is_business: bool) -> tuple[int, bool]:
    """Returns the established visitors that a venue needs in order to be public, and whether it is sensitive."""
    kinds, classes = kinds_of(category), words.in_category(category)
    known_open = bool(kinds) and TRAITS[kinds[0]].public
    sensitive = "sensitive" in classes or name.always_sensitive or (name.sensitive and not known_open)
    if "private" in classes or name.always_private or (name.private and not known_open):
        return _NEVER, sensitive
    if known_open:
        return 0, sensitive
    if name.home_like:
        return _HOME_NAME_VISITORS, sensitive
    return (0 if is_business else SMALLEST_GROUP), sensitive


def privacy_class(
    category: str | None = None,
    name: str | None = None,
    visitors: int = 0,
    *,
    public: bool | None = None,
    sensitive: bool | None = None,
    hours: str | None = None,
    attributes: str | None = None,
) -> PrivacyClass:
    """Returns the class of one venue, from its row of the venue table and its number of established `visitors`.

    >>> privacy_class("Housing Development", visitors=50), privacy_class("Gay Bar")
    (PrivacyClass(private=True, sensitive=False), PrivacyClass(private=False, sensitive=True))
    """
    words = _words()
    is_business = bool(hours or (attributes and re.search(words.business_pattern(), attributes)))
    needed, by_words = _rule(words, category, words.in_name(name), is_business)
    return PrivacyClass(
        private=visitors < needed if public is None else not public,
        sensitive=by_words if sensitive is None else sensitive,
    )


def privacy_classes(venues: pl.DataFrame) -> tuple[Mask, Mask]:
    """Returns `privacy_class` as two masks, for a venue table that has a column `established_visitors`."""
    needed, by_words = _rules(_words(), venues)
    private = (~venues["public"]).fill_null(venues["established_visitors"] < needed)
    return private.to_numpy(writable=True), venues["sensitive"].fill_null(by_words).to_numpy(writable=True)


def with_own_words_declared(venues: pl.DataFrame) -> pl.DataFrame:
    """Writes what the user's own word file guards into `public` and `sensitive`, so that it holds without that file."""
    if (words := _words()) is (shipped := _words_with(None)):
        return venues
    (needed, sensitive), (needed_anyway, sensitive_anyway) = _rules(words, venues), _rules(shipped, venues)
    return venues.with_columns(
        pl.col("public").fill_null(pl.when(needed > needed_anyway).then(False)),
        pl.col("sensitive").fill_null(pl.when(sensitive & ~sensitive_anyway).then(True)),
    )


def _rules(words: _Words, venues: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Returns `_rule` for each row. It is called once for each distinct combination of its arguments."""
    has_business_attribute = pl.col("attributes").str.contains(words.business_pattern())
    is_business = ((pl.col("hours") != "") | has_business_attribute).fill_null(False)
    facts = venues.select("category", is_business=is_business).hstack(words.in_names(venues["name"]))
    distinct = facts.unique()
    results = [_rule(words, category, _NameSigns(*signs), business) for category, business, *signs in distinct.rows()]
    answers = distinct.hstack(pl.DataFrame(results, {"needed": pl.Int64, "guarded": pl.Boolean}, orient="row"))
    found = facts.join(answers, facts.columns, how="left", nulls_equal=True, maintain_order="left")
    return found["needed"], found["guarded"]
