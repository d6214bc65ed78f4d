"""Picks and scores a few item rows out of many, for the signals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.compiled import compiled


@compiled
def best_allowed(rows: Rows, scores: Floats, allowed: Mask, k: int, bar: float) -> Rows:
    """The k allowed `rows` with the largest `scores` beside them, best first, all above `bar`."""
    best, best_scores, count = np.empty(k, np.int64), np.empty(k), 0
    for at in range(len(rows) if k else 0):
        score = scores[at]
        if score <= bar or not allowed[rows[at]]:
            continue
        place, count = min(count, k - 1), min(count + 1, k)
        while place and best_scores[place - 1] < score:
            best[place], best_scores[place] = best[place - 1], best_scores[place - 1]
            place -= 1
        best[place], best_scores[place] = rows[at], score
        if count == k:
            bar = best_scores[k - 1]
    return best[:count]


@compiled
def first_allowed(rows: Rows, allowed: Mask, k: int) -> Rows:
    """The first k allowed `rows`. They may end in padding, which is negative."""
    found, count = np.empty(k, np.int64), 0
    for row in rows:
        if count == k or row < 0:
            break
        if allowed[row]:
            found[count] = row
            count += 1
    return found[:count]


@compiled
def first_scored(rows: Rows, scores: Floats, allowed: Mask, k: int) -> tuple[Rows, Floats]:
    """The first k allowed `rows` and their scores. Those that score -inf are padding."""
    most = min(k, len(rows))
    found, found_scores, count = np.empty(most, np.int64), np.empty(most, scores.dtype), 0
    for at, row in enumerate(rows):
        if count == most:
            break
        if allowed[row] and scores[at] > -np.inf:
            found[count], found_scores[count] = row, scores[at]
            count += 1
    return found[:count], found_scores[:count]


@compiled
def without(mask: Mask, parts: tuple[Rows, ...]) -> Mask:
    """A copy of the mask, with the rows of all the parts switched off."""
    rest = mask.copy()
    for rows in parts:
        for row in rows:
            rest[row] = False
    return rest


@compiled
def only(rows: Rows, mask: Mask) -> tuple[Mask, Rows]:
    """Those of the rows that the mask has: as a new mask, and once each in order."""
    kept = np.zeros(len(mask), np.bool_)
    found, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        if mask[row] and not kept[row]:
            kept[row], found[count] = True, row
            count += 1
    return kept, np.sort(found[:count])


@compiled
def distinct(rows: Rows, marks: Mask) -> Rows:
    """Each row once, in the order given. `marks` is all False, before and after."""
    found, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        if not marks[row]:
            marks[row], found[count] = True, row
            count += 1
    for row in found[:count]:
        marks[row] = False
    return found[:count]


@compiled
def dot(first: Floats, second: Floats) -> float:
    """For other compiled loops. A call to BLAS costs more than a product this short."""
    total = np.float32(0)
    for column in range(len(first)):
        total += first[column] * second[column]
    return total  # type: ignore[return-value]


@compiled
def normalise(vector: Floats) -> bool:
    """In place, to length one. False if it is zero."""
    length = np.sqrt(dot(vector, vector))
    if not length:
        return False
    for column in range(len(vector)):
        vector[column] /= length
    return True


@compiled
def inner_products(vectors: NDArray[Any], rows: Rows, query: Floats) -> Floats:
    """Of those rows with the query. A row that has no vector gives 0."""
    products = np.zeros(len(rows), np.float32)
    for at, row in enumerate(rows):
        if 0 <= row < len(vectors):
            products[at] = dot(vectors[row], query)
    return products


@compiled
def mean_direction(vectors: Floats, rows: Rows, weights: Floats) -> Floats:
    """The weighted sum of those rows, at length one. A row that has no vector adds nothing."""
    total = np.zeros(vectors.shape[1], np.float32)
    for at in range(len(rows)):
        if weights[at] and 0 <= rows[at] < len(vectors):
            vector, weight = vectors[rows[at]], weights[at]
            for column in range(len(total)):
                total[column] += weight * vector[column]
    normalise(total)
    return total
