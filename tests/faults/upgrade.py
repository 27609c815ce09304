"""The steps of an upgrade from release 0.1.0, in the order of docs/upgrading.md."""

from .configuration import Setup
from .nemesis import Blow, Fault
from .network import HOSTS, NAMESERVERS

_DOWN_SECONDS = 1.0


def plan_upgrade(setup: Setup) -> list[Fault]:
    followers_first = [*range(1, len(setup.nodes)), 0]
    blows = [Blow("upgrade-nameserver", 0, 0, _DOWN_SECONDS) for _ in NAMESERVERS]
    blows += (Blow("upgrade", rank, 0, _DOWN_SECONDS) for rank in followers_first)
    # A log that both releases have written must be fit to be copied whole, and to lead again.
    blows += [Blow("wipe", 1, 0, 0), Blow("kill", 0, 0, 4.0), Blow("backup", 1, 0, 0)]
    return [Fault([blow], list(HOSTS)) for blow in blows]
