"""How each experiment stands, as `GET /results` and the dashboard show it."""

from collections.abc import Mapping

from ucc_service.api.result_schemas import ExperimentResult, VariantResult
from ucc_service.results.experiments import Experiment
from ucc_service.results.lift import Sample, lift
from ucc_service.results.totals import MEASURES, samples_of
from ucc_service.store.reader import Reader

_NO_USERS = dict.fromkeys(MEASURES, Sample())


def verdicts(reader: Reader, experiments: Mapping[str, Experiment]) -> list[ExperimentResult]:
    """`experiments` is by the scenario's name."""
    return [
        ExperimentResult(
            scenario=name, id=each.id, goal=each.goal, variants=_variants(reader, each)
        )
        for name, each in sorted(experiments.items())
    ]


def _variants(reader: Reader, experiment: Experiment) -> list[VariantResult]:
    by_variant, goal = samples_of(reader, experiment.id), experiment.goal
    control, *others = experiment.variants
    baseline = by_variant.get(control.name, _NO_USERS)[goal]
    found = []
    for variant in experiment.variants:
        samples = by_variant.get(variant.name, _NO_USERS)
        result = VariantResult(
            name=variant.name,
            share=variant.share,
            users=samples[goal].users,
            clicks=round(samples["clicks"].total),
            purchases=round(samples["purchases"].total),
            value=round(samples["value"].total, 6),
        )
        if variant is not control:
            compared = lift(baseline, samples[goal], comparisons=len(others))
            result.verdict, result.lift, result.low, result.high = compared
        found.append(result)
    return found
