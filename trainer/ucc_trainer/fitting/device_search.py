"""Generation's search for each item's most certain users, exactly and on the device."""

import torch
from torch import Tensor

from ucc_model.graph.generation import CertainUsers, UserSearch

# Scores at a time: what stays near a CPU's cache, and what keeps a GPU busy.
BLOCK_CELLS = {"cpu": 2**22, "cuda": 2**28}
DEPTH = 32


def search_on_device(search: UserSearch, device: torch.device) -> CertainUsers:
    items, users = (torch.as_tensor(each, device=device) for each in (search.items, search.users))
    known_items, known_users = torch.as_tensor(search.known_pairs(), device=device)
    step, found = max(1, BLOCK_CELLS[device.type] // len(users)), []
    for first in range(0, len(items), step):
        certainties = items[first : first + step] @ users.T
        if not search.keeps_sign:
            certainties.abs_()
        known = slice(*search.known.indptr[[first, min(first + step, len(items))]].tolist())
        certainties[known_items[known] - first, known_users[known]] = -torch.inf
        found.append(_largest(certainties, search.count))
    values, columns = (torch.cat(each).cpu().numpy() for each in zip(*found, strict=True))
    return CertainUsers(columns, values)


def _largest(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's k largest scores and their columns, by stripes as in `arrays.top_columns`."""
    stripes, columns = scores.shape[1] // DEPTH, torch.arange(scores.shape[1], device=scores.device)
    if stripes <= k:
        return scores.topk(k)
    maxima = scores[:, : stripes * DEPTH].unflatten(1, (DEPTH, stripes)).amax(1)
    striped = maxima.topk(k).indices[:, :, None] + stripes * columns[:DEPTH]
    columns = torch.hstack([striped.flatten(1), columns[stripes * DEPTH :].expand(len(scores), -1)])
    values, kept = scores.gather(1, columns).topk(k)
    return values, columns.gather(1, kept)
