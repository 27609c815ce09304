class BenchError(Exception):
    """Ends the run. Its text is for the person who started it."""
