"""Tell glibc's allocator what to do with the memory of frames that are done."""

import ctypes
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX, _ARENA_MAX = -1, -2, -4, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Keep freed memory in the process from now on, since faulting it in again for each frame is slow."""
    if _libc:
        _libc.mallopt(_MMAP_MAX, 0)  # or a block over 32 MB, such as a 4K frame, would be mapped afresh
        _libc.mallopt(_TRIM_THRESHOLD, 2**30)
        _libc.mallopt(_TOP_PAD, 2**26)
        _libc.mallopt(_ARENA_MAX, 1)  # only the first arena can be made to hand all of it back


def release_memory() -> None:
    """Return freed memory to the system now. It soon comes to hundreds of megabytes."""
    if _libc:
        _libc.malloc_trim(0)
