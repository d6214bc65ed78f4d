"""Simulated experiments with a known answer. The tests and the benchmark both run them."""

import numpy as np

from ucc_service.results.lift import Sample, lift

DAYS, CLICK_RATE = 28, 0.05


def daily_lifts(seed, users, true_lift):
    """Yields the lift after each day, for two variants of `users` each.

    Users differ widely in how often they come back and in how readily they click, so their clicks
    are far from independent. On average a user is served 0.3 lists a day and clicks on 5% of them.
    """
    rng, shape = np.random.default_rng(seed), (2, users)
    lists_a_day = 0.3 * rng.lognormal(-0.5, 1, shape)
    readiness = CLICK_RATE * rng.gamma(0.8, 1 / 0.8, shape) * np.array([[1], [1 + true_lift]])
    lists, clicks = np.zeros(shape), np.zeros(shape)
    for _ in range(DAYS):
        today = rng.poisson(lists_a_day)
        lists += today
        clicks += rng.poisson(today * readiness)
        totals = (clicks[variant][lists[variant] > 0] for variant in range(2))
        yield lift(*map(sample_of, totals))


def sample_of(totals):
    totals = np.asarray(totals, float)
    return Sample(len(totals), np.count_nonzero(totals), totals.sum(), (totals**2).sum())


def first_call(lifts):
    """The verdict and the day of an operator who stops as soon as there is a difference."""
    calls = ((each.verdict, day) for day, each in enumerate(lifts, 1))
    return next((call for call in calls if call[0] in ("better", "worse")), (None, DAYS))
