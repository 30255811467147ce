"""Columns whose names have a stem in common, such as prob_cat and prob_dog, or P(0) and P(1)."""

import itertools
import re
from collections import defaultdict
from collections.abc import Container

Family = dict[int, str]  # by column, the part of its name that varies

# A word, a number or a separator. A hyphen is a sign unless it follows a word or a number.
_TOKEN = re.compile(r"[^\W\d_]+|(?:(?<![^\W_])-)?\d+(?:\.\d+)?|.", re.DOTALL)
_NUMBER = re.compile(r"-?\d+(\.\d+)?|true|false", re.IGNORECASE)
_SCORE_WORD = re.compile(r"prob|logit|score|pred|class|conf|^p\b|^p_", re.IGNORECASE)
_MAX_STEM_TOKENS = 8  # at each end


def by_stem(names: dict[int, str]) -> dict[tuple[str, str], Family]:
    """Every (prefix, suffix) that two or more names share."""
    families: dict[tuple[str, str], Family] = defaultdict(dict)
    for column, name in names.items():
        cuts = [0, *(token.end() for token in _TOKEN.finditer(name))]
        for start, end in itertools.product(cuts[:_MAX_STEM_TOKENS], cuts[-_MAX_STEM_TOKENS:]):
            if start < end:
                families[name[:start], name[end:]][column] = name[start:end]
    return {stem: family for stem, family in families.items() if len(family) > 1}


def class_families(names: dict[int, str], labels: Container[str]) -> list[Family]:
    """The families in which what varies is numbers or labels, less those that are a part of another."""

    def n_classes(family: Family) -> int:
        n_numbers = sum(bool(_NUMBER.fullmatch(part)) for part in family.values())
        n_labels = sum(part in labels and not _NUMBER.fullmatch(part) for part in family.values())
        return n_labels + n_numbers if n_labels or n_numbers > 1 else 0

    largest: list[Family] = []
    covered: set[int] = set()
    for family in sorted(filter(n_classes, by_stem(names).values()), key=lambda one: (-n_classes(one), len(one))):
        if covered.isdisjoint(family):
            largest.append(family)
            covered.update(family)
    return largest


def other_family(names: dict[int, str]) -> Family:
    """The largest family that looks like scores, whatever varies in it; or an empty one."""
    likely = (
        family
        for stem, family in by_stem(names).items()
        if any(stem) and (2 * len(family) > len(names) or _SCORE_WORD.search("".join(stem)))
    )
    return max(likely, key=len, default={})
