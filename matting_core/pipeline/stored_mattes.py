"""Keep mattes in the store, before any control, so that another render need not make them again."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

from matting_core.matte.packing import Packed, pack, unpack
from matting_core.media.transfer import upload
from matting_core.pipeline.matting import ClipMatter, RawMatte
from matting_core.tracking.store import Store, mattes_name, read_arrays, write_arrays

BLOCK = 48  # frames in a file


def is_worth_storing(matter: ClipMatter) -> bool:
    """A key at `fast` is made about as quickly as it is read back, and deep mattes would be large."""
    dear = matter.settings.quality == "best" or any(shot.kept for shot in matter.shots)
    return dear and matter.store.lasting and not matter.clip.deep and matter.clip.frames > 1


def stored_mattes(matter: ClipMatter, frames: range) -> Generator[RawMatte, None, None]:
    """As `matter.mattes`. They are read from the store for as long as it has them, and made from there on."""
    with closing(matter.decode(frames)) as decoded:
        for block in _blocks(frames):
            if (found := _read(matter.store, _name(matter, block))) is None:
                break
            for index, packed, (picture, shown) in zip(block, found, decoded, strict=False):
                yield RawMatte(index, picture, unpack(packed, *upload([shown], matter.engine.device)))
        else:
            return
    missing = range(block.start, frames.stop)
    with closing(matter.mattes(missing)) as made:
        for block in _blocks(missing):
            arrays: Packed = {}
            for raw in islice(made, len(block)):
                arrays |= {f"{raw.number}.{key}": array for key, array in pack(raw.matte).items()}
                if raw.number == block[-1]:
                    write_arrays(matter.store, _name(matter, block), arrays, compress=False)
                yield raw


def _blocks(frames: range) -> Iterator[range]:
    return (frames[start : start + BLOCK] for start in range(0, len(frames), BLOCK))


def _name(matter: ClipMatter, block: range) -> str:
    return f"{mattes_name(matter.settings.despill)}{block.start}-{block.stop}"


def _read(store: Store, name: str) -> list[Packed] | None:
    if (arrays := read_arrays(store, name)) is None:
        return None
    mattes: dict[str, Packed] = {}
    for full_name, array in arrays.items():
        number, key = full_name.split(".")
        mattes.setdefault(number, {})[key] = array
    return list(mattes.values())
