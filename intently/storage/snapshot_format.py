"""A snapshot on disk: a manifest, and one .npy file for each array, named by its place."""

import json
import logging
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import datetime
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_type_hints

import numpy as np

from intently.core.auto import ranker
from intently.core.errors import UserError, check_format
from intently.core.serving import Snapshot
from intently.core.snapshot.mapping import mapped
from intently.core.snapshot.models import Models, Trees
from intently.core.snapshot.summary import SelfCheck, Summary
from intently.storage import snapshot_format_1
from intently.storage.files import checksum_of, sync

log = logging.getLogger("intently")

FORMAT = 2
MANIFEST = "manifest.json"
_RANKER = "ranker."


class Manifest(Summary):
    format: int = FORMAT
    created: datetime
    values: dict[str, Any]  # the parts of the models that are not arrays
    checksums: dict[str, str]

    @property
    def ranker_files(self) -> list[str]:
        return [name for name in self.checksums if name.startswith(_RANKER)]


def write(folder: Path, models: Models, summary: Summary, created: datetime) -> None:
    values, checksums = {}, {}
    for place, part in parts_of(models):
        if isinstance(part, np.ndarray):
            path = folder / f"{place}.npy"
            np.save(path, np.ascontiguousarray(part), allow_pickle=False)
            sync(path)
            checksums[path.name] = checksum_of(path)
        else:
            values[place] = part
    manifest = Manifest(**dict(summary), created=created, values=values, checksums=checksums)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    sync(folder / MANIFEST)
    sync(folder)


def read_manifest(folder: Path) -> Manifest:
    try:
        found = json.loads((folder / MANIFEST).read_bytes())
        if found["format"] != 1:  # which `read` converts
            check_format(f"Snapshot {folder.name}", found["format"], FORMAT)
        return Manifest.model_validate(found)
    except (OSError, ValueError, LookupError, TypeError):
        raise _damaged(folder, MANIFEST) from None


def as_served(folder: Path, manifest: Manifest) -> Manifest:
    """The manifest, saying "blend" if this release cannot use the ranker. Reads `ranker_files`."""
    try:
        trees = _assemble(Trees, _read_parts(folder, manifest, manifest.ranker_files), _RANKER)
    except KeyError:  # it has no ranker
        return manifest
    if missing := ranker.missing_features(trees):
        return manifest.model_copy(update={"auto": SelfCheck.outdated(missing)})
    return manifest


def read(folder: Path) -> Snapshot:
    """Check every file, and map the arrays so that processes share their pages.

    Parts that this release does not know are ignored, and a model that the manifest does not list
    whole is left out.
    """
    manifest = read_manifest(folder)
    parts = _read_parts(folder, manifest, manifest.checksums)
    try:
        current = snapshot_format_1.converted(parts) if manifest.format == 1 else parts
        models = _assemble(Models, current)
    except KeyError as lacking:
        raise UserError(
            f"Snapshot {folder.name} lacks {lacking}, which this release needs. "
            "Train again, or promote another snapshot."
        ) from None
    if models.ranker and (missing := ranker.missing_features(models.ranker)):
        log.warning(
            "The ranker of snapshot %s needs features that this release lacks: %s. "
            "`auto` uses the fixed blend until the next training.",
            folder.name,
            ", ".join(missing),
        )
    return Snapshot(folder.name, replace(models, ranker=ranker.resolved(models.ranker)))


def parts_of(model: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """Each array or plain value, under its dotted place."""
    parts = []
    for field in fields(model):
        place, part = prefix + field.name, getattr(model, field.name)
        parts += parts_of(part, f"{place}.") if is_dataclass(part) else [(place, part)]
    return parts


def _read_parts(folder: Path, manifest: Manifest, names: Iterable[str]) -> dict[str, Any]:
    """The manifest's values and the arrays of these files, under their places."""
    parts = dict(manifest.values)
    for name in names:
        path = folder / name
        try:
            if checksum_of(path) != manifest.checksums[name]:
                raise _damaged(folder, name)
            if path.suffix == ".npy":
                parts[path.stem] = mapped(str(path))
        except OSError:
            raise _damaged(folder, name) from None
    return parts


def _assemble(model: Any, parts: dict[str, Any], prefix: str = "") -> Any:
    """A field that `parts` cannot fill gets its default. Without one, its place is a KeyError."""
    values, hints = {}, get_type_hints(model)
    for field in fields(model):
        place, hint = prefix + field.name, hints[field.name]
        inner = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        nested = is_dataclass(inner) and place not in parts
        try:
            values[field.name] = _assemble(inner, parts, f"{place}.") if nested else parts[place]
        except KeyError as lacking:
            if field.default is MISSING and field.default_factory is MISSING:
                raise
            if any(one.startswith(f"{place}.") for one in parts):
                log.warning("A snapshot lacks %s, so it serves without %r.", lacking, place)
    return model(**values)


def _damaged(folder: Path, name: str) -> UserError:
    return UserError(
        f"Snapshot {folder.name} is damaged or half copied: {name} is missing or altered. "
        "Train again, or promote another snapshot."
    )
