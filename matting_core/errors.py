"""The one exception that users are meant to read."""


class InputError(Exception):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class Unavailable(InputError):
    """This machine lacks a device or a model. It says nothing about the footage."""
