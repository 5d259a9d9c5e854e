"""The exceptions. Each is an `Error`, and also the built-in exception that fits, if one does."""


class Error(Exception):
    """A failure. Its message names the file, the place inside it, the offset and the cause."""

    file: str | None = None
    """The file, or `package!member`."""
    offset: int | None = None
    """The offset in the file or, inside something compressed, in the inflated data."""


class FileError(Error, OSError):
    """The operating system refused a read or a write."""


class NotFoundError(FileError, FileNotFoundError):
    """There is no such file."""


class FormatError(Error):
    """The input is cut short, or breaks the rules of its format."""


class ChecksumError(FormatError):
    """The input does not match its own hash or checksum."""


class UnsupportedError(Error):
    """The input may be valid, but this version cannot handle it."""


class LimitError(Error):
    """The input is past one of the stated limits."""


class ArgumentError(Error, ValueError):
    """An argument makes no sense, such as a misspelt target ID."""


class NoMatchError(Error, LookupError):
    """The input has no code for a GPU that was asked for."""


class UnreadCodeWarning(UserWarning):
    """A file gave no rows, as its GPU code is in kpack archives."""
