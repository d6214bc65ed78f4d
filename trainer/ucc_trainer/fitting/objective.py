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
from ucc_trainer.fitting.sampling import Deck
from ucc_trainer.fitting.settings import Settings

WEAK_VIEWS = 4
USER_BLOCK = 128


class Objective:
    """Eq. 9 on the whole graph. A step copies nothing to the device, and reads nothing back."""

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
        self._all_users, self._all_items = map(self._deck, observed.shape)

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
        decks = self._all_users, self._all_items
        user_side, item_side = map(self._consistency, weak.split(sides), unit.split(sides), decks)
        return losses.total_loss(recommendation, user_side + item_side, self._settings.mu)

    def _consistency(self, weak: Tensor, strong: Tensor, nodes: Deck) -> Tensor:
        blocks, share = self._ranks.own_samples(nodes.blocks(self._settings.block))
        return share * losses.consistency_loss(
            weak, strong, blocks, self._settings.tau, self._hardware.dense
        )

    def _softmax(self, unit: Tensor) -> Tensor:
        # One set of negatives for everyone fails, so each block of users has its own.
        blocks = self._all_users.blocks(USER_BLOCK)
        negatives = self._negatives.draw(len(blocks) * self._settings.negatives)
        own_blocks, share = self._ranks.own_samples(blocks)
        own_negatives, _ = self._ranks.own_samples(negatives.view(len(blocks), -1))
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

    @cached_property
    def _negatives(self) -> Deck:
        """With a place for each edge, even the rarest item is among them."""
        popularity = item_degrees(self._observed).astype(float)
        odds = np.where(popularity > 0, popularity**self._settings.negative_power, 0)
        return Deck.weighted(odds, self._observed.nnz, self._rng, self._hardware.device)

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
        """Edges come in user order, so that gathering their vectors is fast."""
        keys, all_edges = self._edge_keys
        drawn = keys[all_edges.draw(min(len(keys), self._settings.batch)).sort().values]
        users, seen = drawn // self._items, drawn % self._items
        unseen, second_try = (self._any_item.draw(len(users)) for _ in range(2))
        wanted = users * self._items + unseen
        clashes = keys[torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)] == wanted
        unseen = torch.where(clashes, second_try, unseen)
        triples = torch.stack([users, seen + self._users, unseen + self._users])
        triples, share = self._ranks.own_samples(triples, dim=1)
        return share * losses.bpr_loss(vectors, table, triples, self._settings.l2)

    @cached_property
    def _edge_keys(self) -> tuple[Tensor, Deck]:
        """Each edge as one number, in order, and a deck of their places."""
        keys = np.sort(self._edge_users * self._items + self._observed.indices)
        return self._on_device(keys), self._deck(len(keys))

    @cached_property
    def _any_item(self) -> Deck:
        equal_odds = np.ones(self._items)
        return Deck.weighted(equal_odds, self._observed.nnz, self._rng, self._hardware.device)

    def _deck(self, count: int) -> Deck:
        return Deck(np.arange(count), self._rng, self._hardware.device)

    def _network(self, edges: Sparse) -> LightGCN:
        return LightGCN(Adjacency(edges, self._hardware), self._settings.layers, self._settings.ego)

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._hardware.device)
