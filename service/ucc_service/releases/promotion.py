"""Which bundle is live: publishing, promotion, rollback and pruning."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ucc_model.bundle.files import DamagedBundleError, list_bundles, read_bundle
from ucc_model.bundle.model import Manifest
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import gates
from ucc_service.releases.imports import Import
from ucc_service.runtime.refresh import place_all_waiting
from ucc_service.runtime.state import load_state, read_bundles, require_release, whole_release
from ucc_service.store.records import Record, Refusal, Release
from ucc_service.store.store import Store

KEPT_MODELS = 5
COPY = "-items-"
"""In the version of a bundle that is another one with a newer catalogue."""
HELD = "A rollback holds until `ucc promote`."


@dataclass(frozen=True)
class ModelStatus:
    manifest: Manifest
    status: str
    reason: str

    @property
    def recall(self) -> float | None:
        return gates.served_recall(self.manifest)[0] if self.manifest.recall else None


def publish(home: Home, store: Store, new: Manifest, imported: Import) -> str | None:
    """Makes a freshly written bundle live, or returns the reason why not."""
    with home.lock("release"):
        stored = store.release()
        old, live = _serving(home, stored)
        if stored is None or old is None or live is None:
            _switch(home, store, stored, Release(new.version, new.version))
            return None
        reason = imported.refusal or gates.too_weak(new, live)
        if not reason and not (old.held and old.model == stored.model):
            replaced = _with_replaced(old, imported.drops_history, imported.replaces_catalogue)
            release = Release(new.version, new.version, _with_live(home, old), replaced=replaced)
            _switch(home, store, stored, release)
            return None
        refusals = [Refusal(new.version, reason)] if reason else []
        if imported.refusal or imported.drops_history:
            store.append(refusals or [stored])  # either way the next training gets a later position
        else:
            # What a file only adds to the history is sound even so, and must not be lost.
            catalogue = old.bundles[2] if imported.replaces_catalogue else ""
            _switch(
                home, store, stored, replace(old, data=new.version, catalogue=catalogue), refusals
            )
        return reason or HELD


def publish_catalogue(home: Home, store: Store, version: str) -> None:
    """Serves a freshly written bundle's catalogue, with the live model and history."""
    with home.lock("release"):
        old = require_release(home, store)
        _switch(home, store, old, replace(old, catalogue=version))
        replaced = (each for parts in old.replaced.values() for each in parts.values())
        if COPY in old.catalogue and old.catalogue not in {
            old.model,
            old.data,
            *old.earlier,
            *replaced,
        }:
            _remove(home, [old.catalogue])


def promote(home: Home, store: Store, version: str | None) -> str:
    """Makes a model live whatever the gates said: the newest, unless one is named."""
    with home.lock("release"):
        stored, versions = store.release(), list(_manifests(home))
        version = version or next(reversed(versions), None)
        if version is None or version not in versions:
            raise UserError(f"There is no model {version or 'yet'}. See `ucc models`.")
        new = Release(version, version)
        if old := _serving(home, stored)[0]:
            earlier = [each for each in _with_live(home, old) if each != version]
            if versions.index(version) < versions.index(old.data):
                new = replace(old, model=version, earlier=earlier, held=False)
            else:
                replaced = _with_replaced(old, version != old.data, version != old.bundles[2])
                new = replace(new, earlier=earlier, replaced=replaced)
        _switch(home, store, stored, new)
        return version


def rollback(home: Home, store: Store, leaving: str | None = None) -> str:
    """With `leaving`, only if that model is the live one."""
    with home.lock("release"):
        old = require_release(home, store)
        if leaving not in (None, old.model):
            raise UserError(f"Model {leaving} is no longer live, so nothing was rolled back.")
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
    model, replaced = earlier.pop(), release.replaced
    _, data, catalogue = release.bundles
    parts = {"data": data, "catalogue": catalogue} | replaced.get(model, {})
    whole = {each for each in set(parts.values()) if each == model or _is_whole(home, each)}
    data, catalogue = (each if each in whole else model for each in parts.values())
    still_replaced = {
        each: {part: version for part, version in replaced[each].items() if version != parts[part]}
        for each in earlier
        if each in replaced
    }
    catalogue = "" if catalogue == data else catalogue
    return Release(model, data, earlier, True, catalogue, still_replaced)


def prune(home: Home, store: Store, keep: int = KEPT_MODELS) -> list[str]:
    """Keeps the newest `keep` bundles, the live ones, and those that a rollback needs."""
    with home.lock("release"):
        release, versions = require_release(home, store), list(_manifests(home))
        spared = {*release.bundles, *versions[::-1][:keep]}
        for previous in release.earlier[-1:]:
            spared |= {previous, *release.replaced.get(previous, {}).values()}
        dropped = [version for version in versions if version not in spared]
        _remove(home, dropped)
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
        elif version == release.catalogue:
            found.append(ModelStatus(manifest, "kept", "It holds the live catalogue."))
        elif version in refusals:
            found.append(ModelStatus(manifest, "refused", refusals[version]))
        else:
            found.append(ModelStatus(manifest, "kept", ""))
    return found


def _switch(
    home: Home, store: Store, old: Release | None, new: Release, also: Sequence[Record] = ()
) -> None:
    """Refreshed items are placed in the new model's space before it serves."""
    new = replace(
        new, replaced={key: new.replaced[key] for key in new.earlier if new.replaced.get(key)}
    )
    state = load_state(store, *read_bundles(home, new))
    placements = place_all_waiting(state)
    with store.writing() as writer:
        if writer.release() != old:
            raise UserError("The live model changed meanwhile. See `ucc models`, and try again.")
        state.apply(writer.changes(state.position))
        placements += place_all_waiting(state)
        writer.append([*placements, *also, new])


def _remove(home: Home, versions: list[str]) -> None:
    trash = home.models / ".trash"
    for version in versions:
        trash.mkdir(exist_ok=True)
        (home.models / version).rename(trash / version)  # so that none is ever half there
    shutil.rmtree(trash, ignore_errors=True)


def _serving(home: Home, release: Release | None) -> tuple[Release | None, Manifest | None]:
    """What a worker would serve, which passes over damaged bundles, and its model's manifest."""
    if release is not None:
        with suppress(DamagedBundleError):
            whole, model, _ = whole_release(home, release)
            return whole, model.data.manifest
    return None, None


def _with_replaced(old: Release, history: bool, catalogue: bool) -> dict[str, dict[str, str]]:
    """`Release.replaced` for the next release, which replaces those parts of this one."""
    _, data, with_catalogue = old.bundles
    parts = ({"data": data} if history else {}) | (
        {"catalogue": with_catalogue} if catalogue else {}
    )
    return {model: parts | old.replaced.get(model, {}) for model in [*old.earlier, old.model]}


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
