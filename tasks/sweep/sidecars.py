"""Options that sit beside the footage: `matteflow.toml`, `<clip>.toml` and `<clip>.mask.png`."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from matting_core.errors import InputError
from matting_core.parsing import shorten
from matting_core.settings import OPTIONS
from tasks.options import FOLDER_OPTIONS, Options, SweepOptions, map_files, named_files, prefer_file
from tasks.storage import locate
from tasks.storage.place import Place, in_parallel

FOLDER_SIDECAR = "matteflow.toml"
MAX_BYTES = 2**20
MAX_PATH = 4096
# A huge name or number, or a key of many dotted parts. tomllib takes quadratic time on them, or crashes.
_TOO_LONG = re.compile(r"""\b\w{1025}|(\.[ \t]*+([\w-]++|"(\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){16}""")
# A value in quotes, or one that lacks them; without a hint's `FRAME:`.
_VALUE = re.compile(r"""(?<=['"])(?:\d++:)?+([^'"\n]++)|(?<=[=:])([^'"\n=:#\[]++)""")


class Sidecars:
    """The sidecars of some clips in a swept folder. A faulty one fails only the clips that it applies to."""

    def __init__(self, root: Place, sizes: dict[str, int], clips: Iterable[str]) -> None:
        self.root, self._sizes = root, sizes
        # Windows ignores case, and Notepad adds .txt to a name unless told not to.
        self._spellings: dict[str, list[str]] = {}
        for name in sizes:
            folder, file = posixpath.split(name)
            plain = re.sub(r"\.toml\.txt$", ".toml", file.lower())
            self._spellings.setdefault(posixpath.join(folder, plain), []).append(name)
        self._values: dict[str, dict[str, Any] | InputError] = {}
        self._texts: dict[str, str] = {}
        self.read_for(clips)

    def read_for(self, clips: Iterable[str]) -> None:
        """Read the sidecars of more clips, or folders."""
        names = {
            name for clip in clips for group in self._layers(clip) for name in group
        } - self._values.keys()
        self._values |= zip(names, in_parallel(self._read, names), strict=True)

    def options_for(self, clip: str, command: Options) -> Options:
        """The clip's options. Its own sidecar overrides its folders', which override the command's."""
        values, sources = command.given(), []
        for group in self._layers(clip):
            name = _only(group)
            try:
                layer, _ = self._checked(name)
                layer = map_files(layer, partial(self._locate, name))
            except InputError as error:
                raise type(error)(f"{name}: {error}") from None
            values = _overlay(values, layer)
            sources.append(name)
        if masks := self._beside(clip, ".mask.png"):
            values = _with_first_mask(values, self._locate("", _only(masks)))
        elif not sources:
            return command
        try:
            return Options.parse(values)
        except InputError as error:
            raise InputError(f"{', '.join(sources)}: {error}") from None

    def sweep_options_for(self, folder: str, command: SweepOptions) -> SweepOptions:
        """What to take of a folder's pictures. A faulty sidecar fails what is taken, in `options_for`."""
        values = command.model_dump()
        for group in self._layers(folder):
            with suppress(InputError):
                values |= self._checked(_only(group))[1]
        return SweepOptions(**values)

    def named(self, option: str = "") -> set[str]:
        """The files that any sidecar names, or that its `option` does."""
        found = set()
        for name, values in self._values.items():
            if not option:
                files = self._maybe_files(name)
            else:
                files = named_files({option: values.get(option)}) if isinstance(values, dict) else []
            for file in files:
                with suppress(InputError):
                    found.add(self._resolve(name, file))
        return found

    def _maybe_files(self, name: str) -> list[str]:
        """A slip must not make a mask footage, so any value that cannot be understood may name a file."""
        if isinstance(values := self._values[name], InputError):
            return ["".join(groups).strip() for groups in _VALUE.findall(self._texts.get(name, ""))]
        misspelt = [value for key, value in values.items() if key not in (*OPTIONS, *FOLDER_OPTIONS)]
        texts = [item for value in misspelt for item in OPTIONS["mask"].items(value) if isinstance(item, str)]
        return named_files(values) + named_files({"mask": texts})

    def _checked(self, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """A sidecar's options of a render, and those of a sweep."""
        if isinstance(values := self._values[name], InputError):
            raise values
        render = {key: value for key, value in values.items() if key not in FOLDER_OPTIONS}
        sweep = {key: value for key, value in values.items() if key in FOLDER_OPTIONS}
        Options.model_validate(render)
        SweepOptions.model_validate(sweep)
        return render, sweep

    def _layers(self, clip: str) -> list[list[str]]:
        """The clip's sidecars, from the top folder down. Each is a list of the files that could be it."""
        folders = [
            *reversed(PurePosixPath(clip).parents),
            PurePosixPath(clip),
        ]  # it may be a folder of frames
        groups = [self._spellings.get(str(folder / FOLDER_SIDECAR), []) for folder in folders]
        return [group for group in (*groups, self._beside(clip, ".toml")) if group]

    def _beside(self, clip: str, suffix: str) -> list[str]:
        """`take1.mov.toml` and `take1.toml` both belong to `take1.mov`."""
        folder, file = posixpath.split(clip)
        names = {file.lower() + suffix, posixpath.splitext(file)[0].lower() + suffix} - {FOLDER_SIDECAR}
        return sorted(
            found for name in names for found in self._spellings.get(posixpath.join(folder, name), [])
        )

    def _read(self, name: str) -> dict[str, Any] | InputError:
        try:
            if self._sizes[name] > MAX_BYTES:
                raise InputError("a sidecar may hold at most 1 MB")
            data = (self.root / self._resolve("", name)).read() or b""
            text = data.decode(json.detect_encoding(data))  # UTF-8 or UTF-16, by its byte-order mark
            self._texts[name] = text
            if match := _TOO_LONG.search(text):
                line = text.count("\n", 0, match.start()) + 1
                raise InputError(f"line {line} has a name or number that is too long for any option")
            values = tomllib.loads(text)
        except UnicodeDecodeError:
            return InputError("its text cannot be read; save it as UTF-8")
        except RecursionError:
            return InputError("its brackets are nested too deeply")
        except tomllib.TOMLDecodeError as error:
            return InputError(f"{error}; write name = value, with text and paths in 'single quotes'")
        except OSError as error:
            return InputError(error.strerror)
        except InputError as error:
            return error
        options = {re.sub("[- ]", "_", key.lower().lstrip("-")): value for key, value in values.items()}
        if len(options) < len(values):
            return InputError("an option is given twice, in two spellings")
        options = prefer_file(
            options, lambda file: self._exists(posixpath.join(posixpath.dirname(name), file))
        )
        return options if options.pop("format", 1) == 1 else InputError("its format needs a newer Matteflow")

    def _locate(self, sidecar: str, file: str) -> str:
        return str(self.root / self._resolve(sidecar, file))

    def _exists(self, path: str) -> bool:
        return any(f"{name}/".startswith(f"{path}/") for name in self._sizes)

    def _resolve(self, sidecar: str, file: str) -> str:
        """A file that a sidecar names, as a path below the swept folder. Nothing else can be reached."""
        if len(file) > MAX_PATH:
            raise InputError(f"{shorten(file)} is too long for a path")
        if sidecar and re.search(r"[\0-\x1f]", file):
            raise InputError(f"{file!r} has a backslash that TOML took for an escape; use 'single quotes'")
        path = file.replace("\\", "/") if sidecar else file
        if sidecar and re.match(r"/|[a-zA-Z]:/|\w+://", path):
            relative = locate(path).within(self.root) or ".."
        else:
            relative = posixpath.normpath(posixpath.join(posixpath.dirname(sidecar), path))
        relative = relative.rstrip()  # as Options will, so that the path checked is the path used
        if {".", ".."} & set(relative.split("/")) or not (self.root / relative).within(self.root):
            raise InputError(f"{file!r} is outside the swept folder, and a sidecar cannot reach it")
        return relative


def _only(names: list[str]) -> str:
    if len(names) > 1:
        raise InputError(f"{' and '.join(names)} both apply; keep one")
    return names[0]


def _with_first_mask(values: dict[str, Any], file: str) -> dict[str, Any]:
    """The options with `file` as the mask of frame 0, in place of any mask or trimap on that frame."""
    masks, trimaps = (
        [hint for hint in OPTIONS[name].items(values.get(name)) if OPTIONS[name].parse(hint)[0][0] > 0]
        for name in ("mask", "trimap")
    )
    return values | {"mask": [file, *masks], "trimap": trimaps}


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Merge two sets of options. A mask or a trimap in `over` replaces both of those in `under`."""
    cleared: dict[str, Any] = {"mask": [], "trimap": []} if over.keys() & {"mask", "trimap"} else {}
    return under | cleared | over
