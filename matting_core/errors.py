"""The exceptions that users are meant to read."""


class InputError(Exception):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class BadFile(InputError):
    """A file's own bytes are damaged, of an unknown kind or past a limit, so it fails on every machine."""


class Unavailable(InputError):
    """This machine lacks a device, a model or a program. It says nothing about the footage."""
