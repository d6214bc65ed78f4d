"""Draws each step's samples and feeds them to the losses of `model/ucc_model/graph/losses.py`."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ucc_model.arrays import Sparse, edge_matrix, item_degrees, user_degrees
from ucc_model.graph import losses
from ucc_model.graph.adjacency import Adjacency, EdgeList
from ucc_model.graph.augmentation import weak_graph
from ucc_model.graph.hardware import Hardware
from ucc_model.graph.kernels import directions
from ucc_model.graph.lightgcn import LightGCN
from ucc_trainer.fitting.distributed import Ranks
from ucc_trainer.fitting.settings import Settings

WEAK_VIEWS = 4
USER_BLOCK = 128


class Objective:
    """Eq. 9 on the whole graph. Samples come from NumPy, so every device draws the same."""

    def __init__(
        self,
        observed: Sparse,
        strong: Sparse,
        settings: Settings,
        hardware: Hardware,
        rng: np.random.Generator,
        ranks: Ranks,
    ) -> None:
        self._observed, self._settings = observed, settings
        self._hardware, self._rng, self._ranks = hardware, rng, ranks
        self._users, self._items = observed.shape
        self._strong = self._network(strong)
        views = WEAK_VIEWS if settings.mu else 0
        self._weak = [self._network(weak_graph(observed, settings.rho, rng)) for _ in range(views)]

        degrees = user_degrees(observed)
        self._edge_users = np.repeat(np.arange(self._users), degrees)
        weighted = observed.copy()
        weighted.data *= degrees[self._edge_users] ** (settings.activity_power - 1)
        self._edge_weights = weighted.data
        self._positives = Adjacency(weighted, hardware, power=0)
        self._activity = self._on_device(weighted.sum(axis=1))
        popularity = item_degrees(observed)
        odds = np.where(popularity > 0, popularity.astype(float) ** settings.negative_power, 0)
        self._negative_odds = odds / odds.sum()

    def __call__(self, table: Tensor, step: int) -> Tensor:
        """`table` has this rank's columns. The ranks' results add up to the loss."""
        whole = self._ranks.all_columns
        vectors = whole(self._strong(table))
        unit = directions(vectors)
        match self._settings.loss:
            case "softmax":
                recommendation = self._softmax(unit)
            case "squared":
                recommendation = self._squared(vectors, table)
            case _:
                recommendation = self._bpr(vectors, whole(table))
        if not self._weak:
            return recommendation
        weak = directions(whole(self._weak[step % WEAK_VIEWS](table)))
        if self._settings.against == "weak":  # as SGL does
            unit = directions(whole(self._weak[(step + 1) % WEAK_VIEWS](table)))
        sides = [self._users, self._items]
        user_side, item_side = map(self._consistency, weak.split(sides), unit.split(sides))
        return losses.total_loss(recommendation, user_side + item_side, self._settings.mu)

    def _consistency(self, weak: Tensor, strong: Tensor) -> Tensor:
        blocks, share = self._ranks.own_samples(
            self._random_blocks(len(weak), self._settings.block)
        )
        return share * losses.consistency_loss(
            weak, strong, blocks, self._settings.tau, self._hardware.dense
        )

    def _softmax(self, unit: Tensor) -> Tensor:
        # One set of negatives for everyone fails, so each block of users has its own.
        blocks = self._random_blocks(self._users, USER_BLOCK)
        shape = len(blocks), self._settings.negatives
        counts = self._rng.multinomial(shape[0] * shape[1], self._negative_odds)
        negatives = self._rng.permutation(np.repeat(np.arange(self._items), counts))
        own_blocks, share = self._ranks.own_samples(blocks)
        own_negatives, _ = self._ranks.own_samples(self._on_device(negatives).view(shape))
        # This loss is a mean over edges, so a rank's share goes by its users' activity.
        by_activity = self._activity[own_blocks].sum() / self._activity[blocks].sum()
        return (share if own_blocks is blocks else by_activity) * losses.softmax_loss(
            unit,
            self._positives,
            self._activity,
            own_blocks,
            own_negatives,
            self._settings.temperature,
            self._hardware.dense,
        )

    def _squared(self, vectors: Tensor, table: Tensor) -> Tensor:
        error = losses.squared_loss(vectors, *self._own_edges)
        return (error + self._settings.ridge * table.square().sum()) / self._observed.nnz

    @cached_property
    def _own_edges(self) -> tuple[slice, EdgeList, Tensor]:
        """This rank's users, their edges, and each edge's confidence."""
        users = self._ranks.own_rows(self._users)
        own = (users.start <= self._edge_users) & (self._edge_users < users.stop)
        edges = edge_matrix(
            self._edge_users[own], self._observed.indices[own], self._observed.shape
        )
        weights = self._edge_weights[own] / self._edge_weights.mean()
        confidence = self._on_device(self._settings.confidence * weights)
        return users, EdgeList(edges, self._hardware.device), confidence

    def _bpr(self, vectors: Tensor, table: Tensor) -> Tensor:
        pairs = self._draw_edges()
        unseen = self._rng.integers(self._items, size=len(pairs[0]))
        clashes = np.flatnonzero(np.asarray(self._observed[pairs[0], unseen]))
        unseen[clashes] = self._rng.integers(self._items, size=len(clashes))
        triples = self._on_device(np.vstack([pairs, unseen + self._users]))
        triples, share = self._ranks.own_samples(triples, dim=1)
        return share * losses.bpr_loss(vectors, table, triples, self._settings.l2)

    def _draw_edges(self) -> np.ndarray:
        """(2, batch) node rows, in user order so that gathering them is fast."""
        edges, batch = self._observed.nnz, self._settings.batch
        drawn = (
            np.arange(edges) if edges <= batch else np.sort(self._rng.integers(edges, size=batch))
        )
        return np.stack([self._edge_users[drawn], self._observed.indices[drawn] + self._users])

    def _random_blocks(self, nodes: int, size: int) -> Tensor:
        """Equal blocks that cover the nodes. A few nodes come twice to fill the last."""
        count = max(1, nodes // size)
        order = self._rng.permutation(nodes)
        return self._on_device(np.concatenate([order, order[: -nodes % count]])).view(count, -1)

    def _network(self, edges: Sparse) -> LightGCN:
        return LightGCN(Adjacency(edges, self._hardware), self._settings.layers, self._settings.ego)

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._hardware.device)
