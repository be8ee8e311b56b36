"""The files that a preview may read: those that manifests name, and backgrounds sent from the page."""

import re
from hashlib import sha256
from pathlib import PurePath

from deployments.review.listing import Listing
from deployments.review.result import StoredResult
from matting_core.errors import InputError
from matting_core.settings import PICTURE_SUFFIXES
from tasks.options import Options, named_files
from tasks.storage.place import Place

MOST_BYTES = 64 * 2**20


def known_backgrounds(result: StoredResult, listing: Listing) -> list[str]:
    """The files that were sent for this result, then those that any listed result was made with."""
    sent = [str(_folder(result) / name) for name in sorted(_folder(result).files(deep=False))]
    used = [file for it in listing.backgrounds() for file in named_files({"background": it})]
    return list(dict.fromkeys(sent + used))


def check_files_are_known(options: Options, result: StoredResult, listing: Listing) -> None:
    if unknown := set(named_files(options.given())) - set(named_files(result.options)):
        for file in unknown - set(known_backgrounds(result, listing)):
            raise InputError(f"{file} cannot be previewed, as no result was made with it. It can be rendered")


def store_background(result: StoredResult, name: str, data: bytes) -> Place:
    """Keep a picture beside the result, where workers can read it. No other picture has the same name."""
    path = PurePath(name)
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{name} is not a picture: give one of {', '.join(sorted(PICTURE_SUFFIXES))}")
    stem = re.sub(r"\W+", "-", path.stem)[:60]
    place = _folder(result) / f"{stem}-{sha256(data).hexdigest()[:8]}{path.suffix.lower()}"
    if not place.stat():  # writing it again would make it another version
        place.write(data)
    return place


def _folder(result: StoredResult) -> Place:
    return result.job.destination / f"{result.job.stem}_backgrounds"
