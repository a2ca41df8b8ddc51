"""Backs up and restores the other members' homes along with the owner's. Each has backup files of its own."""

from pathlib import Path

from gateway.app.gateway import Gateway
from gateway.base.errors import RecuerdaError, StorageError
from gateway.base.home import MEMBERS, backup_folder_name


def back_up_members(owner: Gateway) -> list[str]:
    """Returns the members' names. One member's failure does not stop the others' backups."""
    done, failed = [], []
    for gateway in owner.household.gateways()[1:]:
        try:
            gateway.backups.recover()
            gateway.backups.back_up()
            done.append(gateway.members.me.name)
        except RecuerdaError as error:
            failed.append(f"For {gateway.members.me.name}: {error}")
    if failed:
        raise StorageError(" ".join(["Your own backup was made.", *failed]))
    return done


def restore_members(owner: Gateway, folder: Path | None) -> dict[str, str]:
    """Restores each member whose home has no backup, and so may be new. Returns any problem by name."""
    problems = {}
    for gateway in owner.household.gateways()[1:]:
        if not gateway.backups.latest():
            own = folder and _folder_of(gateway.home.member, folder)
            problems[name := gateway.members.me.name] = ""
            try:
                gateway.backups.restore(own)
            except RecuerdaError as error:
                problems[name] = str(error)
    return problems


def _folder_of(member_id: str, owners: Path) -> Path:
    """Finds a member's backups, given the owner's: those in the second folder, in an old home, or from a command."""
    places = owners / backup_folder_name(member_id), owners.resolve().parent / MEMBERS / member_id / owners.name
    return next((each for each in places if each.is_dir()), owners)
