"""Sends the same requests to Keel and to Apache's servers, and compares the answers.

Every difference must be in the manual's list, and every entry of that list must still be one.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import accounts
import administration
import consuming
import grpc_calls
import lite_topics
import name_server
import producing
from compare import MANUAL, compare, explains, listed_differences, served_requests
from servers import ADMIN, start_apache, start_keel
from session import Session

REMOTING = (*administration.SCENARIOS, *producing.SCENARIOS, *consuming.SCENARIOS,
            *name_server.SCENARIOS, *accounts.SCENARIOS)
GRPC = (*grpc_calls.SCENARIOS, *lite_topics.SCENARIOS)


def take_notes(server, has_users):
    """One set of notes for each kind of header."""
    server.await_ready()
    notes = []
    for is_binary in (False, True):
        session = Session(server, is_binary, ADMIN if has_users else None)
        for scenario in REMOTING + (() if is_binary else GRPC):
            scenario(session)
        session.close()
        notes.append(session.notes)
    return notes


def run_both(folder, has_users):
    servers = [start(folder / f"{name}{'-with-users' if has_users else ''}", has_users)
               for name, start in (("apache", start_apache), ("keel", start_keel))]
    try:
        with ThreadPoolExecutor() as threads:
            return list(zip(*threads.map(take_notes, servers, [has_users] * 2)))
    finally:
        for server in servers:
            server.stop()


def main():
    with ThreadPoolExecutor() as threads:
        runs = sum(threads.map(run_both, [Path(sys.argv[1])] * 2, (False, True)), [])
    found = [difference for pair in runs for difference in compare(*pair)]
    listed = listed_differences()

    unlisted = {(one.request, f"{one.case}: {one.name}"): one.detail for one in reversed(found)
                if not any(explains(entry, one) for entry in listed)}
    problems = [f"{request} `{name}`: {detail}" for (request, name), detail in unlisted.items()]
    problems += [f"{entry[0]} `{entry[1]}` is listed, but does not differ" for entry in listed
                 if not any(explains(entry, one) for one in found)]
    asked = {request for apache, _ in runs for request, _ in apache}
    problems += [f"{request} is served, but not compared" for request in served_requests() - asked]

    print(f"Compared {sum(len(apache) for apache, _ in runs)} answers to {len(asked)} requests.")
    if problems:
        print(*sorted(problems), sep="\n")
        sys.exit(f"Fix these {len(problems)} problems in Keel, or in {MANUAL}.")


if __name__ == "__main__":
    main()
