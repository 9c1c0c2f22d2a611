class Error(RuntimeError):
    """A failure of weir. The message gives the cause, and `status` the C name, such as "WEIR_ERR_CONFIG"."""

    __module__ = "weir"

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, Error) and error.status == "WEIR_ERR_NO_MEMORY"
