"""Tell what Matteflow itself wrote under a swept folder, so that no result is taken for footage."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress

from matting_core.errors import InputError
from matting_core.pipeline.naming import split_name
from tasks.job import SCRATCH_PREFIX
from tasks.results.manifest import MANIFEST_SUFFIX, Result
from tasks.results.publish import COMMIT
from tasks.results.versions import VERSION_FOLDER
from tasks.storage.place import Place, in_parallel

_SHEET = re.compile(r"(?s).*_subjects_[0-9]+\.jpg")  # of `matteflow subjects`
_UPLOADS = "_backgrounds"  # the review page keeps them in a folder beside the manifest


def own_files(root: Place, names: Collection[str], files: Collection[str]) -> set[str]:
    """Those of `names` that belong to a result. `files` is the whole listing of `root`."""
    folders = {posixpath.dirname(name) for name in names}  # a frame's folder is the output
    own = {name for name in names if _SHEET.fullmatch(name)}
    own |= {
        it for it in folders if it.endswith(_UPLOADS) and it.removesuffix(_UPLOADS) + MANIFEST_SUFFIX in files
    }
    beside: dict[str, list[str]] = {}  # by manifest, the paths that are named as its outputs would be
    for path in (*names, *folders):
        folder, name = posixpath.split(path)
        if not (parts := split_name(name)):
            continue
        is_version = VERSION_FOLDER.fullmatch("/".join(folder.split("/")[-2:]))
        if is_version or posixpath.join(folder, f"{SCRATCH_PREFIX}{parts[0]}", COMMIT) in files:
            own.add(path)
        elif (manifest := posixpath.join(folder, f"{parts[0]}{MANIFEST_SUFFIX}")) in files:
            beside.setdefault(manifest, []).append(path)

    def listed_in(manifest: str) -> list[str]:
        """All of them, if the manifest cannot be read."""
        with suppress(InputError, OSError):
            if result := Result.load(root / manifest):
                return [it for it in beside[manifest] if posixpath.basename(it) in result.outputs.values()]
        return beside[manifest]

    own.update(*in_parallel(listed_in, beside))
    return {name for name in names if name in own or posixpath.dirname(name) in own}
