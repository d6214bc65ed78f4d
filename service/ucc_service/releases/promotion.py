"""Which bundle is live: publishing, promotion, rollback and pruning."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ucc_model.bundle.files import DamagedBundleError, list_bundles, read_bundle
from ucc_model.bundle.model import Manifest
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import gates
from ucc_service.runtime.refresh import place_all_waiting
from ucc_service.runtime.state import load_state, read_bundles, require_release
from ucc_service.store.records import Record, Refusal, Release
from ucc_service.store.store import Store

KEPT_MODELS = 5
HELD = "A rollback holds until `ucc promote`."


@dataclass(frozen=True)
class ModelStatus:
    manifest: Manifest
    status: str
    reason: str

    @property
    def recall(self) -> float | None:
        return gates.served_recall(self.manifest)[0] if self.manifest.recall else None


def publish(home: Home, store: Store, new: Manifest) -> str | None:
    """Makes a freshly written bundle live, or returns the reason why not."""
    with home.lock("release"):
        old = store.release()
        if old is None or not _is_whole(home, old.model):
            _switch(home, store, old, Release(new.version, new.version))
            return None
        manifests = _manifests(home)
        stored = manifests.get(old.data, manifests[old.model])
        if reason := gates.cut_off(new, stored):
            store.append([Refusal(new.version, reason)])
            return reason
        reason = gates.too_weak(new, manifests[old.model])
        if reason or old.held:
            # The history is sound even so, and an --append must not be lost.
            refusals = [Refusal(new.version, reason)] if reason else []
            _switch(home, store, old, replace(old, data=new.version), refusals)
            return reason or HELD
        _switch(home, store, old, Release(new.version, new.version, _with_live(home, old)))
        return None


def promote(home: Home, store: Store, version: str | None) -> str:
    """Makes a model live whatever the gates said: the newest, unless one is named."""
    with home.lock("release"):
        old, manifests = store.release(), _manifests(home)
        version = version or next(reversed(manifests), None)
        if version not in manifests:
            raise UserError(f"There is no model {version or 'yet'}. See `ucc models`.")
        if old is None:
            new = Release(version, version)
        else:
            data = [each for each in manifests if each in (old.data, version)][-1]
            new = Release(
                version, data, [each for each in _with_live(home, old) if each != version]
            )
        _switch(home, store, old, new)
        return version


def rollback(home: Home, store: Store) -> str:
    with home.lock("release"):
        old = require_release(home, store)
        if (new := previous_release(home, old)) is None:
            raise UserError("There is no whole earlier model to roll back to.")
        _switch(home, store, old, new)
        return new.model


def previous_release(home: Home, release: Release) -> Release | None:
    """What a rollback would make live: the latest earlier model that is whole."""
    earlier = _with_live(home, release, live=False)
    while earlier and not _is_whole(home, earlier[-1]):
        earlier.pop()
    if not earlier:
        return None
    data = release.data if _is_whole(home, release.data) else earlier[-1]
    return Release(earlier[-1], data, earlier[:-1], held=True)


def prune(home: Home, store: Store, keep: int = KEPT_MODELS) -> list[str]:
    """Keeps the newest `keep` bundles, the live and the previous one. Compacts the log."""
    with home.lock("release"):
        release, versions = require_release(home, store), list(_manifests(home))
        spared = {release.model, release.data, *release.earlier[-1:], *versions[::-1][:keep]}
        dropped = [version for version in versions if version not in spared]
        trash = home.models / ".trash"
        for version in dropped:
            trash.mkdir(exist_ok=True)
            (home.models / version).rename(trash / version)  # so that none is ever half there
        shutil.rmtree(trash, ignore_errors=True)
        with store.writing(scrub=True) as writer:
            writer.drop_placements_except(release.model)
        return dropped


def model_statuses(home: Home, store: Store) -> list[ModelStatus]:
    """Newest first."""
    with store.reading() as reader:
        release = reader.release() or Release("", "")
        refusals = {each.model: each.reason for each in reader.records(Refusal)}
    found = []
    for version, manifest in reversed(_manifests(home).items()):
        if version == release.model:
            found.append(ModelStatus(manifest, "live", HELD if release.held else ""))
        elif version in release.earlier[-1:]:
            found.append(ModelStatus(manifest, "previous", ""))
        elif version in refusals:
            found.append(ModelStatus(manifest, "refused", refusals[version]))
        else:
            found.append(ModelStatus(manifest, "kept", ""))
    return found


def _switch(
    home: Home, store: Store, old: Release | None, new: Release, also: Sequence[Record] = ()
) -> None:
    """Refreshed items are placed in the new model's space before it serves."""
    state = load_state(store, *read_bundles(home, new))
    placements = place_all_waiting(state)
    with store.writing() as writer:
        if writer.release() != old:
            raise UserError("The live model changed meanwhile. See `ucc models`, and try again.")
        state.apply(writer.changes(state.position))
        placements += place_all_waiting(state)
        writer.append([*placements, *also, new])


def _with_live(home: Home, release: Release, live: bool = True) -> list[str]:
    """The models that have been live and are still on disk, latest last."""
    versions = [*release.earlier, release.model] if live else release.earlier
    return [version for version in versions if (home.models / version).exists()]


def _manifests(home: Home) -> dict[str, Manifest]:
    return {manifest.version: manifest for manifest in list_bundles(home.models)}


def _is_whole(home: Home, version: str) -> bool:
    try:
        read_bundle(home.models / version)
    except DamagedBundleError:
        return False
    return True
