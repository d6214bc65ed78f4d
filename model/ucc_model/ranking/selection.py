"""Picks and scores a few item rows out of many, for the signals."""

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.compiled import compiled


@compiled
def best_allowed(rows: Rows, scores: Floats, allowed: Mask, k: int) -> Rows:
    """The k allowed `rows` with the largest `scores` beside them, best first."""
    best, best_scores, count = np.empty(k, np.int64), np.empty(k), 0
    for at in range(len(rows) if k else 0):
        if (count == k and scores[at] <= best_scores[k - 1]) or not allowed[rows[at]]:
            continue
        place, count = min(count, k - 1), min(count + 1, k)
        while place and best_scores[place - 1] < scores[at]:
            best[place], best_scores[place] = best[place - 1], best_scores[place - 1]
            place -= 1
        best[place], best_scores[place] = rows[at], scores[at]
    return best[:count]


@compiled
def first_allowed(rows: Rows, allowed: Mask, k: int) -> Rows:
    """The first k allowed `rows`."""
    found, count = np.empty(k, np.int64), 0
    for row in rows:
        if count == k:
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
def distinct(rows: Rows, marks: Mask) -> Rows:
    """Each row once, in the order given. `marks` is all False, before and after."""
    found, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        if not marks[row]:
            marks[row], found[count] = True, row
            count += 1
    marks[found[:count]] = False
    return found[:count]


@compiled
def inner_products(vectors: Floats, rows: Rows, query: Floats) -> Floats:
    """Of those rows with the query. A row that has no vector gives 0."""
    products = np.zeros(len(rows), np.float32)
    for at in range(len(rows)):
        if 0 <= rows[at] < len(vectors):
            vector, total = vectors[rows[at]], np.float32(0)
            for column in range(len(query)):
                total += vector[column] * query[column]
            products[at] = total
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
    return total / np.float32(max(np.sqrt((total * total).sum()), 1e-12))
