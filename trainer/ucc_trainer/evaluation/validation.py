"""Fits on the earlier part of the events, and learns and judges the ranker on the rest."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ucc_model.arrays import Floats
from ucc_model.bundle.model import SERVED, Data, Model
from ucc_model.data.effects import Effects
from ucc_model.data.seen import SeenRules
from ucc_model.data.text import TextIndex
from ucc_model.ranking.ranker import Ranker
from ucc_model.ranking.recommender import Recommender
from ucc_trainer.assembly import student_model, text_index, with_fast_index, with_signals
from ucc_trainer.cold.content import with_content
from ucc_trainer.evaluation.answers import answers, score_answers
from ucc_trainer.evaluation.evidence import Evidence, gather_evidence
from ucc_trainer.evaluation.split import EXTRA, REPLAY, START, Question, Script
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.pipeline import Pipeline
from ucc_trainer.ranking.bonuses import with_bonuses
from ucc_trainer.ranking.examples import Example, collect_examples, ranker_job, repeat_ranker_job
from ucc_trainer.ranking.type_weights import learn_type_weights

TRIAL_QUESTIONS = 2500
FEWEST_EXAMPLES, AMPLE_EXAMPLES = 20, 6000
"""With that many to learn from, the reported questions would add too little for a second fit."""


@dataclass(frozen=True)
class Validation:
    data: Data
    """With only the events before the script's."""
    script: Script
    pipeline: Pipeline
    effects: Effects
    seen_rules: SeenRules

    @property
    def has_clock(self) -> bool:
        return self.script.protocol == REPLAY

    def try_vectors(self, fitted: Fitted) -> Floats:
        """Each trial question's recall by the inner product alone."""
        found = answers(self._by_inner_product(fitted), self.script, self._trial_questions)
        return np.array([each.recall(SERVED) for each in found])

    def learn_and_judge(
        self, teacher: Fitted, student: Fitted, settings: Settings
    ) -> tuple[Model, Evidence]:
        """A model whose ranker, signals and type weights are the ones to serve, and its report."""
        graph, questions = self.pipeline.graph, self.script.questions
        alone = student_model(self.data, graph, student, self._text)
        alone = with_fast_index(with_content(alone, turns_vectors=settings.ranker))
        unreported = [question for question in questions if not question.is_reported]
        model = replace(
            alone,
            has_clock=self.has_clock,
            type_weights=learn_type_weights(alone, graph, unreported),
        )
        model = with_signals(model, graph)
        recommender = self._recommender(model)
        examples = collect_examples(recommender, self.script) if settings.ranker else []
        learnt = [each for each in examples if not each.question.is_reported]
        has_ranker = len(learnt) >= FEWEST_EXAMPLES
        if has_ranker:
            model = replace(model, ranker=self._learn(learnt, recommender.features))

        reported = [each for each in questions if each.is_reported or not has_ranker]
        reported = [each for each in reported if each.kind != EXTRA]
        evidence = gather_evidence(self._recommender(model), self.script, reported)
        if evidence.scores:
            scores, plain = dict(evidence.scores), [q for q in reported if q.kind == START]
            by_student, served = scores.pop("student"), scores.pop(SERVED)
            by_teacher = self._by_inner_product(teacher)
            found = list(answers(by_teacher, self.script, plain))
            scores["teacher"] = score_answers(by_teacher, found)
            evidence = replace(
                evidence, scores=scores | {settings.stage: by_student, SERVED: served}
            )
        if has_ranker and len(learnt) < AMPLE_EXAMPLES:
            model = replace(model, ranker=self._learn(examples, recommender.features))
        if self.has_clock and (
            job := repeat_ranker_job(examples, recommender.features, self.pipeline.seed)
        ):
            model = replace(model, repeat_ranker=self.pipeline.fitter.fit_ranker(job))
        return model if has_ranker else alone, evidence

    def _learn(self, examples: list[Example], features: list[str]) -> Ranker:
        job = ranker_job(examples, features, self.pipeline.seed, self.has_clock)
        return with_bonuses(self.pipeline.fitter.fit_ranker(job), examples, self.has_clock)

    def _by_inner_product(self, fitted: Fitted) -> Recommender:
        model = student_model(self._of_asked_users, self.pipeline.graph, fitted, self._text)
        return self._recommender(with_fast_index(model))

    def _recommender(self, model: Model) -> Recommender:
        return Recommender(model, effects=self.effects, seen_rules=self.seen_rules)

    @cached_property
    def _of_asked_users(self) -> Data:
        """The inner product needs nobody else's history, and loading it all would take long."""
        events, asked = self.data.events, {each.user_id for each in self.script.questions}
        is_asked = np.array([user_id in asked for user_id in events.user_ids])
        return replace(self.data, events=events.take(is_asked[events.user]))

    @cached_property
    def _text(self) -> TextIndex:
        return text_index(self.data, self.pipeline.graph)

    @cached_property
    def _trial_questions(self) -> list[Question]:
        """None that the report scores, and none whose list the vectors cannot change."""
        known = set(self.pipeline.graph.user_ids)
        usable = [
            each
            for each in self.script.questions
            if not each.is_reported
            and each.kind != EXTRA
            and (each.user_id in known or each.basket)
        ]
        return usable[:: 1 + len(usable) // TRIAL_QUESTIONS]
