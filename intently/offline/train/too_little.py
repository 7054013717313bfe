class TooLittleData(Exception):
    """The log is too small for one model. The message says what it lacks; the others train."""
