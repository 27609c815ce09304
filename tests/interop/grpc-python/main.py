"""Runs every test at once, each on a thread: they spend their time waiting for the broker."""

import faulthandler
import re
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A client that gets no settings from the broker waits for ever.
TIMEOUT_S = 120


def flatten(suite):
    for each in suite:
        yield from flatten(each) if isinstance(each, unittest.TestSuite) else [each]


def passes(test):
    result, start = unittest.TestResult(), time.monotonic()
    test.run(result)
    verdict = "PASS" if result.wasSuccessful() else "FAIL"
    traces = "".join(trace for _, trace in result.errors + result.failures)
    sys.stdout.write(f"{verdict}: {test.id()} ({time.monotonic() - start:.1f} s)\n{traces}")
    sys.stdout.flush()
    return result.wasSuccessful()


def main(pattern=""):
    faulthandler.dump_traceback_later(TIMEOUT_S, exit=True)
    found = unittest.defaultTestLoader.discover(str(Path(__file__).parent))
    tests = [test for test in flatten(found) if re.search(pattern, test.id())]
    if not tests:
        sys.exit(f'no test matches "{pattern}"')
    with ThreadPoolExecutor(len(tests)) as pool:
        passed = sum(pool.map(passes, tests))
    print(f"{passed} of {len(tests)} tests passed")
    sys.exit(0 if passed == len(tests) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
