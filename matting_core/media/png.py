"""Add chunks to an encoded PNG. PyAV cannot pass them to its encoder, and Pillow has no 16-bit colour."""

import zlib

_HEADER_BYTES = 33  # the signature and IHDR


def with_chunks(png: bytes, chunks: dict[bytes, bytes]) -> bytes:
    added = b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
        for kind, body in chunks.items()
    )
    return png[:_HEADER_BYTES] + added + png[_HEADER_BYTES:] if added else png
