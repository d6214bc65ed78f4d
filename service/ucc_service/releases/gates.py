"""Whether a new model may replace the live one."""

from ucc_model.bundle.model import BASELINES, SERVED, Manifest

SMALLEST_LEAD = 0.9


def too_weak(new: Manifest, live: Manifest) -> str | None:
    """Clearly worse means that the confidence intervals do not meet."""
    if not new.recall:
        return None
    value, _, high = served_recall(new)
    popular, popular_low, _ = new.recall["popularity"]
    if high < popular_low:
        return f"Its Recall@20 of {value:.4f} is clearly below the popular list's {popular:.4f}."
    if not live.recall or live.protocol != new.protocol:
        return None
    # Recall moves with the data, so models are compared by their lead over the baselines.
    live_value, live_low, _ = served_recall(live)
    if high * _baseline(live) < SMALLEST_LEAD * live_low * _baseline(new):
        return (
            f"Its Recall@20 is {value:.4f} where the best baseline has {_baseline(new):.4f}. "
            f"That is clearly below the live model's {live_value:.4f} to {_baseline(live):.4f}."
        )
    return None


def served_recall(manifest: Manifest) -> list[float]:
    return manifest.recall[SERVED]


def _baseline(manifest: Manifest) -> float:
    return max(manifest.recall[name][0] for name in BASELINES if name in manifest.recall)
