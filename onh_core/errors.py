"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file or option cannot be used. The message names it, what was found, what was expected and the next step."""


def input_error_in(error: BaseException | None) -> InputError | None:
    """The input error behind an exception, which MONAI wraps once for each transform and config item on its way."""
    while error is not None and not isinstance(error, InputError):
        error = error.__cause__
    return error
