"""Which of a table's columns hold the scores, and which class each stands for."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing
from toprank.cli.readers.base import Table
from toprank.cli.tables.columns import first_numbers, is_plainly_an_id, kind_of, number, position
from toprank.cli.tables.stems import Family, class_families, other_family
from toprank.cli.tables.suspects import are_probabilities, refusal

_OF_CLASS_0 = re.compile(r"\D+0\D*")
_SAY_WHICH = "name them with --score-columns 'STEM*', or pass --keep-columns if every column is a class"


@dataclass(frozen=True)
class ScoreColumns:
    columns: list[int]
    names: list[str] | None = None  # to show
    classes: list[str] | None = None  # to look the labels up in; None where those count the columns
    unnamed: list[int] = field(default_factory=list)  # the columns that no label, number or flag vouches for


@dataclass(frozen=True)
class Known:
    """What the labels and the flags say about the classes."""

    labels: set[Any]  # the distinct ones, each as text and, where it is one, as a number
    classes: list[str] | None
    key: str | None = None
    patterns: tuple[str, ...] = ()
    keep_columns: bool = False

    def names_a_class(self, name: str) -> bool:
        return name in self.labels or number(name) in self.labels


def score_columns(table: Table, free: list[int], known: Known) -> ScoreColumns:
    """`free` lists the columns that have no other role."""
    columns = candidates(table, free, known)
    if len(columns) == 1:
        if _OF_CLASS_0.fullmatch(name := table.names[columns[0]]) and known.key is None and known.labels:
            raise InputError(
                f"{table.path}: a lone column is read as the score of class 1, but {name!r} names class 0; "
                f"save class 1's, or pass --key {name!r} if that is what it holds"
            )
        return ScoreColumns(columns)
    is_settled = bool(known.patterns or known.keep_columns)
    if not table.has_header:
        return ScoreColumns(columns, unnamed=[] if is_settled else columns)
    names = in_labels_case({column: table.names[column] for column in columns}, known.labels)
    for name, times in Counter(names.values()).items():
        if times > 1 and known.names_a_class(name):
            raise InputError(f"{table.path}: it has more than one column {name!r}; rename them")
    family = family_in(table, names, known, is_settled)
    if family is None:
        return ScoreColumns(columns, [*names.values()], [*names.values()], [] if is_settled else columns)

    numbers = [number(part) for part in family.values()]
    check_left_out(table, family, [column for column in columns if column not in family])
    if family != names and None not in numbers and len(set(numbers)) == len(numbers):
        return numbered(table, family, known)
    unnamed = [] if is_settled else [column for column, part in family.items() if not known.names_a_class(part)]
    for column in unnamed:
        if known.classes and any(map(known.classes.__contains__, family.values())):
            raise refusal(table, column, "is not one of --classes")
        if number(family[column]) is None and 2 * numbers.count(None) < len(numbers):
            raise refusal(table, column, "may be no class: the others are numbered")
    parts = [*family.values()]
    return ScoreColumns([*family], parts, parts, [column for column in unnamed if number(family[column]) is None])


def candidates(table: Table, free: list[int], known: Known) -> list[int]:
    if known.key is not None:
        return [position(table, known.key)]
    if known.patterns:
        return sorted({column for pattern in known.patterns for column in matching(table, free, pattern)})
    kinds = {column: kind_of(table, column) for column in free}
    columns = [
        column
        for column in free
        if known.keep_columns
        or (table.names[column] in known.labels and table.has_header)
        or not (is_plainly_an_id(table, column) or kinds[column] == "text")
    ]
    lists = [table.names[column] for column in columns if kinds[column] == "lists"]
    if len(lists) > 1 or (lists and sum(kinds[column] == "fractions" for column in columns) > 1):
        raise InputError(
            f"{table.path}: the scores could be its list column {lists[0]!r}, or others; "
            f"pass --key {lists[0]!r} or --drop-column {lists[0]!r}"
        )
    if not columns:
        raise InputError(
            f"{table.path}: no column of numbers is left to hold the scores, among {listing(table.names)}; "
            "if one holds predicted classes, pass --prediction-column"
        )
    return [position(table, lists[0])] if lists else columns


def in_labels_case(names: dict[int, str], labels: set[Any]) -> dict[int, str]:
    """A header may be in another case than the labels, where case tells no two names or labels apart."""
    texts = [label for label in labels if isinstance(label, str)]
    spelling = {label.casefold(): label for label in texts}
    if len(spelling) < len(texts) or len({name.casefold() for name in names.values()}) < len(names):
        return names
    return {column: spelling.get(name.casefold(), name) for column, name in names.items()}


def matching(table: Table, free: list[int], pattern: str) -> list[int]:
    """Only * is special, since names such as logit[3] hold brackets."""
    regex = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL)
    if not (found := [column for column in free if regex.fullmatch(table.names[column])]):
        raise InputError(f"{table.path}: --score-columns {pattern!r} names none of its columns, {listing(table.names)}")
    return found


def family_in(table: Table, names: dict[int, str], known: Known, is_settled: bool) -> Family | None:
    """The columns whose names hold classes, each with its class. None where the names tell nothing."""
    if any(map(known.names_a_class, names.values())):
        return names
    families = class_families(names, known.labels)
    if is_settled:
        return next((family for family in families if len(family) == len(names)), None)
    if len(families) > 1:
        firsts = [names[min(family)] for family in families]
        raise InputError(f"{table.path}: the scores could be the columns like any of {listing(firsts)}; {_SAY_WHICH}")
    if families:
        return families[0]
    if 0 < len(family := other_family(names)) < len(names):
        others = [name for column, name in names.items() if column not in family]
        raise InputError(
            f"{table.path}: the scores could be the columns like {names[min(family)]!r} alone, "
            f"or {listing(others)} too; {_SAY_WHICH}"
        )
    return None


def check_left_out(table: Table, family: Family, others: list[int]) -> None:
    """Asks where the probabilities seem to lie, wholly or in part, outside the family."""

    def sum_to_1(columns: list[int]) -> bool:
        return len(columns) > 1 and are_probabilities([np.array(first_numbers(table, column)) for column in columns])

    if others and not sum_to_1([*family]) and (sum_to_1(others) or sum_to_1([*family, *others])):
        names = listing([table.names[column] for column in others])
        raise InputError(
            f"{table.path}: the scores could be the columns like {table.names[min(family)]!r}, "
            f"but the rows sum to 1 with {names}; {_SAY_WHICH}"
        )


def numbered(table: Table, family: Family, known: Known) -> ScoreColumns:
    """For names such as prob_0, prob_1, prob_10, prob_2. Numbers that count the classes put them in order."""
    numbers: dict[int, Any] = {column: number(part) for column, part in family.items()}
    in_order = sorted(family, key=numbers.__getitem__)
    first, n_classes = numbers[in_order[0]], len(family)
    are_counted = first in (0, 1) and set(numbers.values()) == set(range(int(first), int(first) + n_classes))
    columns = in_order if are_counted and known.classes != [*family.values()] else [*family]
    parts = [family[column] for column in columns]
    labels_count_from_0 = first == 1 and are_counted and 0 in known.labels
    if are_counted and first == 1 and not known.classes and are_ambiguous(known, n_classes):
        raise InputError(
            f"{table.path}: its columns count from 1, but the labels show neither 0 nor {n_classes}, so they could "
            f"count from either; pass --classes with 0 to {n_classes - 1}, or with 1 to {n_classes}"
        )
    # Such as n01440764, where the number is part of a name.
    are_names = columns == in_order and first > n_classes and not any(map(known.names_a_class, parts))
    if labels_count_from_0 or are_names:
        return ScoreColumns(columns, [table.names[column] for column in columns])
    strays = [] if are_counted else [column for column in columns if not known.names_a_class(family[column])]
    return ScoreColumns(columns, parts, parts, [] if known.patterns or known.keep_columns else strays)


def are_ambiguous(known: Known, n_classes: int) -> bool:
    return known.labels.isdisjoint({0, n_classes}) and not known.labels.isdisjoint(range(1, n_classes))
