"""Backs up a running node, restores the backup, and reads what a broker then serves from it."""

import shutil

from .checker import missing_from_backup
from .clients import read_log
from .cluster import Cluster, CommandError
from .configuration import ARCHIVE, restored_file
from .errors import TrialError
from .history import Backup, History
from .network import CLIENTS
from .remoting import CallError
from .server import Server

_RESTORED = "restored"
_RESTORED_ARCHIVE = "restored.archive"


async def _back_up(cluster: Cluster, node: str) -> str:
    """Returns the folder. A node keeps to one, so that later backups copy only what is new."""
    folder = f"{node}.backup"
    command = ("store", "backup", "-c", f"{node}.toml", "--to", folder)
    try:
        await cluster.keel(*command)
    except CommandError as error:
        # A store that has been wiped or has lost its tail may not replace its earlier backup.
        if "Back up to a new folder" not in str(error):
            raise
        shutil.rmtree(cluster.folder / folder)
        await cluster.keel(*command)
    return folder


async def back_up_and_restore(cluster: Cluster, node: str, history: History,
                              shares_archive: bool) -> None:
    """Adds the result to the history, for the checker to judge.

    The restored broker uses the live replicas' archive, or one that only the backup has filled.
    """
    backup = Backup(node, events_before=len(history.events))
    folder = await _back_up(cluster, node)

    file = f"{_RESTORED}.toml"
    archive = ARCHIVE if shares_archive else _RESTORED_ARCHIVE
    lines = restored_file(cluster.setup, _RESTORED, archive)
    (cluster.folder / file).write_text("\n".join([*lines, ""]))
    await cluster.keel("store", "restore", folder, "-c", file)
    broker = Server(_RESTORED, [str(cluster.setup.keel), "serve", "-c", file], cluster.folder,
                    host=CLIENTS)
    await broker.revive()

    async def read() -> None:
        broker.check()
        try:
            backup.log = await read_log(CLIENTS)
        except CallError as error:
            raise TrialError(str(error)) from error
        # The delayed messages come when they are due.
        if missing := next(missing_from_backup(history, backup), None):
            raise TrialError(missing)

    history.backups.append(backup)
    await cluster.expect_success(f"the restored backup of {node} to be whole", read)
    broker.wipe()
    if cluster.setup.has_archive and not shares_archive:
        shutil.rmtree(cluster.folder / _RESTORED_ARCHIVE)
