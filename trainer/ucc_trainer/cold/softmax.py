"""Learns a few weights from lists of candidates, of which some were taken."""

import numpy as np
from scipy.optimize import minimize

from ucc_model.arrays import Floats

STEPS = 30


def fit_softmax(table: Floats, gains: Floats, usual: Floats, firmness: float) -> Floats:
    """The weights under which a softmax over each list best predicts what was taken.

    Args:
        table: (lists, candidates, features).
        gains: (lists, candidates), above 0 where the candidate was taken.
        usual: The weights to stay near where the lists say little.
        firmness: One over the variance that is expected around `usual`.
    """
    flat, totals = table.reshape(-1, len(usual)), gains.sum(axis=1, keepdims=True)
    # Equal spreads, or the search would crawl along the features that vary least.
    spreads = np.sqrt(table[:100].var(axis=1).sum(axis=0) + firmness)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        change = scaled / spreads
        scores = (flat @ (usual + change).astype(np.float32)).reshape(gains.shape)
        scores -= scores.max(axis=1, keepdims=True, initial=-np.inf)
        odds = np.exp(scores)
        sums = odds.sum(axis=1, keepdims=True)
        value = (totals * np.log(sums)).sum(dtype=float) - (gains * scores).sum(dtype=float)
        slope = (odds * (totals / sums) - gains).ravel() @ flat + firmness * change
        return value + firmness * float(change @ change) / 2, slope / spreads

    options = {"maxfun": STEPS, "ftol": 1e-6}
    found = minimize(loss, np.zeros(len(usual)), jac=True, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    weights: Floats = (usual + found.x / spreads).astype(np.float32)
    return weights
