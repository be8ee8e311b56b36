"""Tell the footage under a swept folder from everything else that lies there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import compress

from matting_core.errors import InputError
from matting_core.media.sequence import longest_run
from matting_core.settings import CLIP_SUFFIXES, PICTURE_SUFFIXES
from tasks.options import Options, SweepOptions, named_files
from tasks.storage import locate
from tasks.storage.pinned import Pinned
from tasks.storage.place import Place, in_parallel
from tasks.sweep.own_files import own_files
from tasks.sweep.sidecars import Sidecars

FEWEST_UNPADDED = 10  # frames, if their numbers are as short as those of `wall1.jpg` and `wall2.jpg`
_FROM_A_CAMERA = re.compile(r"(IMG[_E]*|_MG_|_?DSC[_FN]?|DJI_|GOPR|PXL_|P)[0-9_]+\.(?i:jpe?g|hei[cf])")
# The brand of an AVIF sequence, or a WebP's extended header, in whose first byte the bit 2 means animation.
_ANIMATED = re.compile(
    rb"(?s).{4}ftypavis|RIFF.{4}WEBPVP8X.{4}[%s]" % re.escape(bytes(n for n in range(64) if n & 2))
)
_SYSTEM_FOLDERS = {
    "__MACOSX",
    "@eaDir",
    "$RECYCLE.BIN",
    "#recycle",
    "System Volume Information",
    "lost+found",
    "THMBNL",  # a Sony card's numbered thumbnails
}
_NAMED = "an option or a sidecar names it"
_STILL = "stills need --stills; 'matteflow run' takes any folder of frames"
_OTHER_FOOTAGE = {
    "a sweep does not take this ending; try 'matteflow run'": {".3gp", ".3g2", ".f4v", ".gif", ".m2t", ".qt"},
    "this format cannot be read; convert it first": {
        *(".ari", ".arx", ".braw", ".cine", ".crm", ".dng", ".nev", ".r3d"),
        *(".h264", ".h265", ".hevc", ".insv", ".m2v", ".y4m"),
    },
}


class Footage:
    """One listing of a swept folder, sorted out. Every name is a path below that folder."""

    def __init__(self, root: Place, destination: Place, options: Options, sweep: SweepOptions) -> None:
        self.root, listing = root, root.listing()
        self.files = listing.files
        files, odd_files, unlisted, links = (self._visible(names, destination) for names in listing)
        movies = [name for name in files if _suffix(name) in CLIP_SUFFIXES]
        self._pictures = _by_folder(name for name in files if _suffix(name) in PICTURE_SUFFIXES)
        sizes = dict.fromkeys(odd_files, 0) | {name: entry.size for name, entry in self.files.items()}
        self.sidecars = Sidecars(root, sizes, [*movies, *self._pictures])
        sequences, stills, unwanted = self._sort_pictures(movies, sweep)
        animated = self._animated(unwanted)
        stills, unwanted = stills + animated, sorted({*unwanted} - {*animated})
        self.sidecars.read_for(stills)

        named = self._named(options)
        not_plates = named - self._named(options, "clean_plate")  # that may be one of the clip's own frames
        named |= {folder for folder, frames in sequences.items() if not not_plates.isdisjoint(frames)}
        loose = [name for name in stills if posixpath.dirname(name) not in named]
        self.clips = sorted(name for name in (*movies, *sequences, *loose) if name not in named)

        faults = listing.odd_files | listing.unlisted
        failed = [*(name for name in odd_files if _suffix(name) in CLIP_SUFFIXES), *unlisted]
        self.unreadable = {name: faults[name] for name in failed}
        others = {
            name: why for name in files for why, ends in _OTHER_FOOTAGE.items() if _suffix(name) in ends
        }
        others |= dict.fromkeys(unwanted, _STILL)
        self.not_taken = (
            _grouped(
                {name: why for name, why in others.items() if not {name, posixpath.dirname(name)} & named}
            )
            | {name: _NAMED for name in (*movies, *sequences) if name in named}
            | {name: faults[name] for name in odd_files if name not in self.unreadable}
            | dict.fromkeys(links, "a sweep does not follow a link to a folder")
        )

    def pinned(self, clip: str) -> Pinned:
        """A movie, still or folder of frames, as it was listed."""
        if clip in self.files:
            return Pinned(self.root / clip, self.files[clip])
        return Pinned(
            self.root / clip, {posixpath.basename(it): self.files[it] for it in self._pictures[clip]}
        )

    def version(self, clip: str) -> str:
        """Empty for what could not be listed."""
        with suppress(KeyError, InputError):
            return self.pinned(clip).version
        return ""

    def _visible(self, names: Iterable[str], destination: Place) -> list[str]:
        """The names that are neither hidden nor results."""
        inner = destination.within(self.root)
        shown = {
            name for name in names if not (_is_hidden(name) or (inner and f"{name}/".startswith(f"{inner}/")))
        }
        return sorted(shown - own_files(self.root, shown, self.files))

    def _sort_pictures(
        self, movies: list[str], sweep: SweepOptions
    ) -> tuple[dict[str, list[str]], list[str], list[str]]:
        """The folders of frames with their frames, the stills that were asked for, and the other stills."""
        sequences, stills, unwanted = {}, list[str](), list[str]()
        posters = {posixpath.splitext(movie)[0] for movie in movies}  # take001.jpg beside take001.mov
        for folder, names in self._pictures.items():
            wanted = self.sidecars.sweep_options_for(folder, sweep)
            pictures = [name for name in names if not _is_mask(name)]
            own = [name for name in pictures if posixpath.splitext(name)[0] not in posters]
            if folder and not wanted.no_sequences and (frames := _frames_among(own)):
                sequences[folder] = [f"{folder}/{frame}" for frame in frames]
            else:
                (stills if wanted.stills else unwanted).extend(pictures)
        return sequences, stills, unwanted

    def _animated(self, pictures: list[str]) -> list[str]:
        """Those that are movies under a picture's ending, as their first bytes tell."""

        def is_animated(name: str) -> bool:
            with suppress(InputError, OSError), (self.root / name).open(self.files[name]) as file:
                return bool(_ANIMATED.match(file.read(24)))
            return False

        names = [name for name in pictures if _suffix(name) in (".webp", ".avif")]
        return list(compress(names, in_parallel(is_animated, names)))

    def _named(self, options: Options, option: str = "") -> set[str]:
        """The files and folders that the options and the sidecars name, or that one option in them does."""
        given = {name: value for name, value in options.given().items() if option in ("", name)}
        places = [
            *map(locate, named_files(given)),
            *(self.root / name for name in self.sidecars.named(option)),
        ]
        followed = (place.within(self.root) for place in places)  # to where links point
        return self.sidecars.named(option).union(filter(None, followed))


def _frames_among(pictures: list[str]) -> list[str]:
    """The file names of a clip's frames; none if the pictures look like stills that happen to be numbered."""
    run = longest_run(posixpath.basename(name) for name in pictures)
    if len(run) < 2 or (len(run) < FEWEST_UNPADDED and len(run[0].digits) < 3):
        return []
    return [] if _FROM_A_CAMERA.fullmatch(str(run[0])) else list(map(str, run))


def _grouped(reasons: dict[str, str]) -> dict[str, str]:
    """One entry for each folder and reason."""
    groups = defaultdict[tuple[str, str], list[str]](list)
    for name, reason in sorted(reasons.items()):
        groups[posixpath.dirname(name), reason].append(name)
    return {
        first + f" and {len(rest)} more beside it" * bool(rest): reason
        for (_, reason), (first, *rest) in groups.items()
    }


def _by_folder(names: Iterable[str]) -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for name in names:
        folders.setdefault(posixpath.dirname(name), []).append(name)
    return folders


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _is_mask(name: str) -> bool:
    return name.lower().endswith(".mask.png")


def _is_hidden(name: str) -> bool:
    """A key with `..` in it is not hidden but wrong, and is left in to be reported."""
    return any(
        (part.startswith(".") and part.strip(".")) or part in _SYSTEM_FOLDERS for part in name.split("/")
    )
