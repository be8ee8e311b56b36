"""One source with its options and destination, and what an earlier result leaves of it to do."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, Literal, Self

import matting_core
from matting_core.errors import InputError
from matting_core.media.sequence import longest_run
from matting_core.pipeline.naming import choose_outputs, shot_name
from matting_core.settings import BACKGROUND_OUTPUTS, COMPOSITE_OPTIONS, Output, Settings, whole_output
from tasks.options import Machine, Options, map_files, named_files
from tasks.results.manifest import MANIFEST_SUFFIX, Recipe, Result
from tasks.storage import locate
from tasks.storage.local import LocalPlace
from tasks.storage.pinned import Pinned, digest
from tasks.storage.place import Place

SCRATCH_PREFIX = ".matteflow-"


@cache
def engine() -> str:
    """The release and a digest of its source, weights and codecs. Chunks of two engines are never joined."""
    packages = Path(matting_core.__file__).parent, Path(__file__).parent
    return f"{version('matteflow')}+{digest(version('av'), *map(_digest_package, packages))[:8]}"


def _digest_package(folder: Path) -> str:
    """The same wherever the package lies, and whichever line ends its checkout has."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    code = {name: path.read_text("utf-8") for name, path in files.items() if name.endswith(".py")}
    weights = [name for name in sorted(files) if name.endswith(".safetensors")]
    return digest(code, [sha256(files[name].read_bytes()).hexdigest() for name in weights])


@dataclass(frozen=True)
class Job:
    """One clip to render, with the versions of its files pinned."""

    source: Pinned
    destination: Place
    options: Options
    inputs: dict[str, Pinned]  # the files that the options name
    machine: Machine
    made_by: Literal["run", "sweep"]
    overwrite: bool
    max_versions: int | None = None  # of the earlier results to keep; None for all
    whole_clip: Place | None = None  # the folder of the whole clip's result, if this part is beside it
    named_for_folder: bool = False  # as earlier releases named the outputs of every folder of frames

    @classmethod
    def for_run(
        cls, source: str, destination: str, options: Options, machine: Machine, overwrite: bool
    ) -> Self:
        """Check the options, and pin the present version of every file that the run will read."""
        options.settings(Path)
        footage = Pinned.now(locate(source, machine.credentials))
        inputs = pin_inputs(options, machine)
        return cls(footage, locate_folder(destination, machine), options, inputs, machine, "run", overwrite)

    @cached_property
    def stem(self) -> str:
        """What the outputs are named for."""
        if not self.source.is_dir():
            return PurePath(self.source.name).stem
        if self.named_for_folder or not (frames := longest_run(file.name for file in self.source.iterdir())):
            return self.source.name
        return shot_name(PurePath(str(self.source)).parent.name, self.source.name, frames[0].prefix)

    @property
    def name(self) -> str:
        """The name shown in progress and reports: a file's own, or the shot's for a folder of frames."""
        return self.stem if self.source.is_dir() else self.source.name

    @property
    def manifest(self) -> Place:
        return self.destination / f"{self.stem}{MANIFEST_SUFFIX}"

    @property
    def failure(self) -> Place:
        return self.destination / f"{self.stem}_failed.json"

    @property
    def scratch(self) -> Place:
        return self.destination / f"{SCRATCH_PREFIX}{self.stem}"

    @property
    def chunks(self) -> Place:
        """Where finished chunks are kept. Whatever could change a pixel changes this place."""
        return self.scratch / "chunks" / digest(self.recipe.model_dump(), self.options.outputs, engine())

    @property
    def keeps_versions(self) -> bool:
        """Whether a result that this job replaces is kept as an earlier version."""
        return not self.overwrite and self.max_versions != 0

    @property
    def relative_source(self) -> str:
        """The way from the destination to the source, which stays the same if both are moved together."""
        source, start = (f"/{place}".replace("\\", "/") for place in (self.source, self.destination))
        return posixpath.relpath(source, start)

    @property
    def identified(self) -> dict[str, Any]:
        """The options that were given, with each file's identity in place of its path."""
        return map_files(self.options.given(), lambda name: _identify(self.inputs[name]))

    @cached_property
    def recipe(self) -> Recipe:
        values = self.identified
        values.pop("outputs", None)
        curve = [values.pop("background_transfer")] if "background_transfer" in values else []
        look = [(name, values.pop(name)) for name in COMPOSITE_OPTIONS if name in values]
        background = digest(values.pop("background", ""), *curve, *look)
        return Recipe(source=_identify(self.source), matte=digest(values), background=background)

    def locations(self, names: Iterable[str]) -> list[str]:
        """The full paths or URLs of names below the destination."""
        return [str(self.destination / name) for name in names]

    def settings(self, folder: Path) -> Settings:
        """The core's settings, with any remote files that they name fetched into `folder`."""
        paths = {name: file.fetch(folder / digest(name)) for name, file in self.inputs.items()}
        return self.options.settings(paths.__getitem__, self.machine)

    def verify(self) -> None:
        """Fail if anything that the render reads is no longer the version it began with."""
        for file in (self.source, *self.inputs.values()):
            file.verify()

    def wanted(self, still: bool) -> tuple[Output, ...]:
        """The outputs that the options ask for."""
        return choose_outputs(self.options.settings(Path), still)

    def reusable(self, earlier: Result | None) -> dict[str, str]:
        """The outputs of an earlier result that can stand beside this job's."""
        if earlier is None or (self.overwrite and earlier.engine != engine()):
            return {}
        if (earlier.recipe.source, earlier.recipe.matte) != (self.recipe.source, self.recipe.matte):
            return {}
        composites = set(self.wanted(earlier.still)) & set(BACKGROUND_OUTPUTS)
        if composites and earlier.recipe.background != self.recipe.background:
            return {kind: name for kind, name in earlier.outputs.items() if kind not in BACKGROUND_OUTPUTS}
        return earlier.outputs

    def reason_to_skip(self, earlier: Result | None, exists: Callable[[str], bool] = bool) -> str | None:
        """Why there is nothing to render, if so. `exists` tells whether an output is still there."""
        if earlier is None:
            return None
        reusable = self.reusable(earlier)
        wanted = self.wanted(earlier.still)
        objects = [kind for kind in earlier.outputs if whole_output(kind) in wanted]
        if all(kind in reusable and exists(reusable[kind]) for kind in {*wanted, *objects}):
            return "up to date"
        if self.made_by == "run" or self.overwrite:
            return None
        frames = self.options.settings(Path).frames
        by_hand = earlier.made_by == "run" and earlier.recipe.source == self.recipe.source
        return "redone by hand" if by_hand and (earlier.whole or _covers(earlier.frames, frames)) else None

    def beside(self, earlier: Result | None) -> Self | None:
        """This job in a subfolder of its own, if it renders part of a clip that `earlier` has whole."""
        if not (earlier and earlier.whole and self.options.frames):
            return None
        if not (frames := self.options.settings(Path).frames) or _covers(frames, earlier.frames):
            return None
        folder = self.destination / f"{self.stem}_frames_{frames[0]}-{frames[1]}"
        return replace(self, destination=folder, whole_clip=self.destination)

    def keeping_its_name(self, result_of: Callable[[Self], Result | None]) -> Self:
        """This job, but named for its folder of frames if that has a result under the folder's name."""
        former = replace(self, named_for_folder=True)
        earlier = result_of(former) if former.stem != self.stem else None
        return former if earlier and self._is_source_of(earlier) else self

    def _is_source_of(self, earlier: Result) -> bool:
        """Footage is the same if it has the same version, wherever it lies, or if it lies where it did."""
        return (
            earlier.recipe.source == self.recipe.source
            or earlier.source == str(self.source)
            or earlier.relative_source == self.relative_source
            or LocalPlace(Path(earlier.source)).within(self.source.place) == ""  # one may link to the other
        )

    def check_same_footage(self, earlier: Result | None) -> None:
        """Fail if `earlier` is the result of other footage with the same name."""
        if earlier and not self.overwrite and not self._is_source_of(earlier):
            raise InputError(
                f"{self.destination} holds the result of {earlier.source}, not of {self.source}; "
                "choose another destination, or --overwrite deletes it"
            )

    def check_may_replace(self, earlier: Result | None) -> None:
        """Fail if `earlier` is in the way: only a sweep replaces a different result unasked."""
        self.check_same_footage(earlier)
        if (
            earlier
            and self.made_by == "run"
            and not self.overwrite
            and self.reusable(earlier) != earlier.outputs
        ):
            cause = "other options" if earlier.recipe.source == self.recipe.source else "an earlier source"
            raise InputError(
                f"{self.manifest} holds a result made from {cause}; "
                "--overwrite replaces it, and --revise also keeps it as an earlier version"
            )


def _identify(file: Pinned) -> str:
    return digest(file.name, file.version)


def _covers(outer: tuple[int, int], inner: tuple[int, int] | None) -> bool:
    """Whether one inclusive range of frames holds another. None stands for a whole clip of unknown length."""
    return inner is not None and outer[0] <= inner[0] and inner[1] <= outer[1]


def pin_inputs(options: Options, machine: Machine) -> dict[str, Pinned]:
    """The present version of each file that the options name."""
    names = named_files(options.given())
    return {name: Pinned.now(locate(name, machine.credentials), name == options.weights) for name in names}


def locate_folder(destination: str, machine: Machine) -> Place:
    place = locate(destination, machine.credentials)
    if (path := place.local()) and path.is_file():
        raise InputError(f"{place} is a file; the destination must be a folder")
    return place
