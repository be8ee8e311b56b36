"""Read a render's outputs back, beside its source, as display-referred layers."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import Encoding, to_depth, view
from matting_core.media.panels import Layer, Layers, Size
from matting_core.media.probe import probe
from matting_core.media.read import Picture, read
from matting_core.media.source import Source
from matting_core.media.yuv import resized
from matting_core.settings import Settings

READING_OPTIONS = ("fps", "input_transfer", "input_range")  # those that say how a source is read
LAYOUT_OPTIONS = ("canvas", "scale", "position")  # with any of these, the composite does not line up with it

# The outputs that can give each layer, the truest first. A foreground also gives the alpha.
_OUTPUTS: dict[Layer, tuple[str, ...]] = {
    "foreground": ("foreground.mov", "foreground.png", "png", "exr", "foreground.webm"),
    "alpha": ("alpha.mkv", "alpha.png", "alpha.mp4", "trimap.mkv", "trimap.png"),
    "composite": ("composite.png", "composite.mov", "composite.mp4", "review.mp4"),
}


@dataclass(frozen=True)
class Track:
    """A file that a layer is read from."""

    file: Source
    clip: Clip
    encoding: Encoding
    first: int  # its frame that is the render's first
    size: Size  # stored pixels, without the row or column that makes a side even

    @property
    def displayed(self) -> Size:
        return round(self.size[0] * self.clip.displayed_width / self.clip.width), self.size[1]


@dataclass(frozen=True)
class Rendered:
    """The files of one result. Frames are counted from its first."""

    tracks: dict[Layer, Track]
    frames: int
    colour_from: Layer | None  # what stands in for the foreground if no output has it

    @property
    def timing(self) -> Track:
        """The track that gives the times and the sound: the source, if it is there."""
        return next(iter(self.tracks.values()))

    def sizes(self, longest: int | None = None) -> dict[Layer, Size]:
        """Each layer's displayed size, reduced so that no side is above `longest`."""
        sizes = {layer: track.displayed for layer, track in self.tracks.items()}
        if matte := sizes.get("foreground") or sizes.get("alpha"):
            sizes |= {"alpha": matte, "foreground": matte} if self.colour_from else {"alpha": matte}
        for layer, (width, height) in sizes.items():
            scale = min(longest / max(width, height), 1) if longest else 1
            sizes[layer] = max(round(scale * width), 1), max(round(scale * height), 1)
        return sizes

    def layers(self, frames: range, longest: int | None = None) -> Generator[Layers, None, None]:
        sizes = self.sizes(longest)
        with ExitStack() as stack:
            readers = [
                stack.enter_context(
                    closing(read(it.file, it.clip, [range(it.first + frames.start, it.first + frames.stop)]))
                )
                for it in self.tracks.values()
            ]
            for pictures in zip(*readers, strict=True):
                layers = Layers()
                for (layer, track), picture in zip(self.tracks.items(), pictures, strict=True):
                    layers |= _shown(layer, track, picture, sizes[layer])
                if self.colour_from:
                    layers["foreground"] = layers[self.colour_from]
                yield layers


def open_rendered(
    source: Source | None,
    outputs: Mapping[str, Source],
    frames: range,
    size: Size,
    settings: Settings,
) -> Rendered:
    """Probe what is needed to show `frames` of a source of `size` stored pixels. `outputs` are by kind."""
    tracks: dict[Layer, Track] = {}
    if source:
        clip = probe(source, settings)
        tracks["source"] = Track(source, clip, clip.encoding, frames.start, size)
    for layer, kinds in _OUTPUTS.items():
        kind = next((kind for kind in kinds if kind in outputs), None)
        if not kind or (layer == "alpha" and "foreground" in tracks):
            continue
        clip = probe(outputs[kind], Settings(fps=settings.fps))
        if clip.frames < len(frames):
            raise InputError(f"{clip.name} has only {clip.frames} of its {len(frames)} frames")
        padded = (clip.width, clip.height) == (size[0] + size[0] % 2, size[1] + size[1] % 2)
        track = Track(outputs[kind], clip, clip.encoding, 0, size if padded else (clip.width, clip.height))
        if layer != "alpha" and source:
            track = replace(track, encoding=_encoding(kind, clip.encoding, tracks["source"].encoding))
        tracks[layer] = track
    if not tracks.keys() - {"source"}:
        raise InputError("none of the result's outputs is there any more")
    matte = tracks.get("foreground") or tracks.get("alpha")
    choices: tuple[Layer, ...] = (
        ("foreground", "source") if settings.laid_out else ("foreground", "composite", "source")
    )
    fitting = (it for it in choices if matte and it in tracks and tracks[it].displayed == matte.displayed)
    return Rendered(tracks, len(frames), next(fitting, None))


def _encoding(kind: str, tagged: Encoding, source: Encoding) -> Encoding:
    """What an output's values mean. No tag names a camera's log curve or gamut, so the source is asked."""
    if kind == "exr":
        return replace(tagged, gamut=source.gamut)
    return source if source.wide and kind not in ("foreground.webm", "review.mp4") else tagged


def _shown(layer: Layer, track: Track, picture: Picture, size: Size) -> Layers:
    def fitted(pixels: np.ndarray) -> np.ndarray:
        return resized(pixels[: track.size[1], : track.size[0]], size, cv2.INTER_AREA)

    whole = picture.frame.shape[1::-1] == track.size
    reduced = whole and size != track.size  # so YUV need only be converted once it is small
    rgb = resized(picture.frame, size, cv2.INTER_AREA) if reduced else fitted(picture.rgb)
    if layer == "alpha":
        return {"alpha": to_depth(cv2.extractChannel(rgb, 1), np.uint8)}
    layers: Layers = {layer: to_depth(view(rgb, track.encoding), np.uint8)}
    if layer == "foreground":
        opaque = np.full(size[::-1], 255, np.uint8)
        layers["alpha"] = opaque if picture.alpha is None else to_depth(fitted(picture.alpha), np.uint8)
    return layers
