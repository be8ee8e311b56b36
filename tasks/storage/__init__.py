"""Files on this machine and objects in S3, behind one small interface."""

import os
import re
from pathlib import Path

from matting_core.errors import InputError
from matting_core.parsing import unquote
from tasks.storage.local import LocalPlace
from tasks.storage.place import Place, check_text


def locate(text: str, credentials: str = "") -> Place:
    """The place that a user's path or s3:// URL names. `credentials` is the name of a block."""
    if not (text := unquote(check_text(text))):
        raise InputError("a path is empty: give a local path or an s3:// URL")
    if not (match := re.match(r"(?i)([a-z][a-z0-9+]+)(:[/\\]{1,2}|(?<=^s3)(:|;?//))", text)):
        return LocalPlace(Path(os.path.abspath(os.path.expanduser(text))))
    if match[1].lower() != "s3":
        raise InputError(f"{match[1]}:// is not supported: give a local path or an s3:// URL")
    from tasks.storage.s3 import account
    from tasks.storage.s3_place import S3Place

    bucket, _, key = text[match.end() :].partition("/")
    if match[2] != "://" or not re.fullmatch(r"[\w.-]+", bucket):
        raise InputError("an S3 URL must read s3://BUCKET/KEY, with two slashes and no credentials in it")
    return S3Place(bucket, key.rstrip("/"), account(credentials))
