class TrialError(Exception):
    """Fails a trial for a reason that is not in its history, such as a crash."""
