"""Give a finished Matroska file its display size, which PyAV has no way to pass to the muxer."""

import re
from pathlib import Path

# As the track's title this takes 14 bytes of the header, which the two display elements then take over.
PLACEHOLDER = "displaysize"

_TRACK = re.compile(
    b"\x53\x6e\x8b" + PLACEHOLDER.encode() + rb"(.*?)\xe0([\x80-\xf0])(?=\xb0[\x81\x82])", re.DOTALL
)


def set_display_size(path: Path, width: int, height: int) -> None:
    """The video track must be titled PLACEHOLDER, and the file written without checksums."""
    with path.open("r+b") as file:
        head = file.read(4096)
        track = _TRACK.search(head)
        assert track, "the muxer wrote no video track with the placeholder"
        size = track[2][0] - 0x80
        video = head[track.end() :][:size].replace(b"\x54\xb2\x81\x04", b"\x54\xb2\x81\x00")  # unit: pixels
        video += b"\x54\xb0\x84" + width.to_bytes(4) + b"\x54\xba\x84" + height.to_bytes(4)
        file.seek(track.start())
        file.write(track[1] + bytes([0xE0, 0x80 + len(video)]) + video)
