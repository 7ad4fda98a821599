USAGE = 2
INPUT = 3


class Error(Exception):
    """Any failure. Its text has the cause and the remedy, and exit_code is the command's."""

    __module__ = "voxseg"

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


class SegmentationWarning(UserWarning):
    """What the command would log as a warning."""

    __module__ = "voxseg"
