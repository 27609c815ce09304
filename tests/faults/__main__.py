"""Shares the faults among seeds, runs a trial for each, and reports."""

import asyncio
import itertools
import math
import os
import pickle
import random
import shutil
import signal
import sys
import tempfile
import time
import unittest
from dataclasses import replace
from pathlib import Path
from statistics import median

from . import checker_test, network
from .checker import Violation
from .configuration import Setup, Storage
from .nemesis import KINDS, Blow, Fault, plan
from .options import MAX_FAULTS_PER_SEED, Options, parse
from .order import Order, Outcome
from .upgrade import plan_upgrade

_EXAMPLES_PER_RULE = 3
_RULES_FOR_PLANTED_BUG = {"lost", "uncommitted", "unrecalled", "undecided", "locked twice",
                          "reverted"}


def _order(options: Options, seed: int, count: int) -> Order:
    dice = random.Random(seed)
    setup = Setup(options.build / "bin/keel", Storage.draw(dice), has_tls=seed % 4 != 0,
                  has_archive=seed % 3 == 0)
    faults = list(itertools.islice(plan(dice, options.kinds), count))
    folder = Path(tempfile.mkdtemp(prefix=f"seed-{seed}-", dir=options.dir))
    return Order(seed, setup, faults, folder)


async def _try(order: Order) -> Outcome:
    print(f"seed {order.seed}: {order.setup}", file=sys.stderr)
    trial = await asyncio.create_subprocess_exec(
        *network.PRIVATE, sys.executable, "-B", "-m", "faults.trial",
        stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[1], start_new_session=True,
        env=os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"},  # For nft.
    )
    try:
        output, _ = await trial.communicate(pickle.dumps(order))
    except asyncio.CancelledError:
        trial.kill()
        await trial.communicate()
        shutil.rmtree(order.folder, ignore_errors=True)  # Its servers may still be dying.
        raise
    if trial.returncode != 0:
        reason = "the trial broke off; see above. It needs user namespaces, veth and nftables"
        return Outcome(violations=[Violation("failed", reason)])
    outcome: Outcome = pickle.loads(output)
    return outcome


def _print_violations(violations: list[Violation]) -> None:
    for rule, group in itertools.groupby(violations, lambda violation: violation.rule):
        details = [violation.detail for violation in group]
        print(f"  {rule} ({len(details)}):", *details[:_EXAMPLES_PER_RULE], sep="\n    ")


async def _try_and_report(order: Order, command: str) -> Outcome:
    outcome = await _try(order)
    if outcome.violations:
        print(f"seed {order.seed} FAILED. Its logs, stores and history are in {order.folder}")
        _print_violations(outcome.violations)
        print(f"  Again: {command}", flush=True)
    else:
        shutil.rmtree(order.folder)
    return outcome


def _totals(outcomes: list[Outcome]) -> str:
    return (f"{sum(each.acknowledged for each in outcomes):,} messages acknowledged, "
            f"{sum(each.forwarded for each in outcomes):,} of them forwarded, "
            f"{sum(each.delivered for each in outcomes):,} delivered, "
            f"{sum(each.changes for each in outcomes):,} other changes acknowledged, "
            f"{sum(each.archived_objects for each in outcomes):,} objects archived, "
            f"{sum(each.backups for each in outcomes)} backups restored")


async def _run_seed(options: Options, seed: int, count: int, jobs: asyncio.Semaphore) -> Outcome:
    kinds = "" if options.kinds == list(KINDS) else f" --kinds {','.join(options.kinds)}"
    async with jobs:
        return await _try_and_report(_order(options, seed, count),
                                     f"./dev faults --seed {seed} --faults {count}{kinds}")


async def _run_all(options: Options) -> bool:
    began = time.monotonic()
    turns = math.ceil(options.faults / (options.jobs * MAX_FAULTS_PER_SEED))
    seeds = min(options.faults, turns * options.jobs)
    jobs = asyncio.Semaphore(options.jobs)
    counts = [len(range(index, options.faults, seeds)) for index in range(seeds)]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(_run_seed(options, seed, count, jobs))
                 for seed, count in enumerate(counts, start=options.seed)]
    outcomes = [task.result() for task in tasks]

    print(f"{sum(each.faults for each in outcomes)} faults in {time.monotonic() - began:.0f} s: "
          + _totals(outcomes))
    if times := [seconds for each in outcomes for seconds in each.failover_seconds]:
        print(f"From a leader's kill to a routed one that takes a send, {len(times)} times: "
              f"median {median(times):.2f} s ({min(times):.2f} - {max(times):.2f})")
    failed = sum(bool(each.violations) for each in outcomes)
    print(f"Seeds {options.seed} to {options.seed + seeds - 1}: "
          + (f"{failed} FAILED" if failed else "no violation"))
    return not failed


async def _upgrade(options: Options, old_build: Path) -> bool:
    outcomes = []
    for has_failover in (True, False):
        order = _order(options, options.seed, 0)
        setup = replace(order.setup, has_tls=False, has_archive=False, has_failover=has_failover,
                        old_keel=old_build / "bin/keel")
        outcomes.append(await _try_and_report(
            replace(order, setup=setup, faults=plan_upgrade(setup)),
            f"./dev upgrade --seed {options.seed}"))
    failed = sum(bool(each.violations) for each in outcomes)
    print(_totals(outcomes))
    print("Two upgrades:", f"{failed} FAILED" if failed else "no violation")
    return not failed


async def _self_test(options: Options) -> bool:
    tests = unittest.defaultTestLoader.loadTestsFromModule(checker_test)
    if not unittest.TextTestRunner().run(tests).wasSuccessful():
        return False

    # A leader that is cut off acknowledges and delivers what its successor never gets.
    fault = Fault([Blow("depose", rank=0, chance=0, seconds=0)], list(network.HOSTS))
    order = _order(options, options.seed, 0)
    setup = replace(order.setup, has_archive=False,
                    library=str(options.build / "tests/lib/early_ack.so"))
    order = replace(order, setup=setup, faults=[fault])
    violations = (await _try(order)).violations
    _print_violations(violations)
    if silent := _RULES_FOR_PLANTED_BUG - {violation.rule for violation in violations}:
        print(f"FAILED: these rules missed the planted bug: {', '.join(sorted(silent))}. "
              f"The logs are in {order.folder}")
        return False
    shutil.rmtree(order.folder)
    print("The checker caught the planted bug, which acknowledges before replicating.")
    return True


async def _main(options: Options) -> bool:
    # As a cancellation, a signal removes the stores on its way out.
    task = asyncio.current_task()

    def interrupt() -> None:
        if task and not task.cancelling():
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    options.dir.mkdir(parents=True, exist_ok=True)
    if options.upgrade_from:
        return await _upgrade(options, options.upgrade_from)
    return await (_self_test if options.self_test else _run_all)(options)


if __name__ == "__main__":
    try:
        sys.exit(0 if asyncio.run(_main(parse())) else 1)
    except OSError as error:
        sys.exit(f"./dev faults: {error}")
    except asyncio.CancelledError:
        sys.exit(130)
