"""Reader errors with fields from which a caller can build a different message."""

from string.templatelib import Template

from ..utils.errors import InputError


class ColumnNotFoundError(InputError):
    """A file lacks `column`. `hint` suggests similar headers and layout parameters."""

    def __init__(self, message: str | Template, column: object = None, hint: str = "") -> None:
        super().__init__(message)
        self.column, self.hint = column, hint


class NonNumericCellError(InputError):
    """A numeric column contains text. `cause` gives the location and value of the cell."""

    def __init__(self, message: str | Template, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause
