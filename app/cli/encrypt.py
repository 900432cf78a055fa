"""`voiceid encrypt`"""

from contextlib import closing

from app.cli.local import load_settings
from app.cli.output import progress, say
from app.errors import AppError, Problem


def encrypt() -> None:
    """Encrypt the data with VOICEID_ENCRYPTION_KEY, or change to that key.

    Give the present key in VOICEID_OLD_ENCRYPTION_KEY. If it is interrupted, run it again.
    """
    settings = load_settings()
    if not settings.encryption_key:
        raise AppError(
            Problem.INVALID_SETTING,
            "Set VOICEID_ENCRYPTION_KEY to a new key, as from `openssl rand -base64 32`, and keep "
            "a copy: without it, the data is lost.",
        )
    from app.storage import rekeying
    from app.storage.schema import open_database

    key, old_key = settings.encryption_key.get_secret_value(), settings.old_encryption_key
    database = open_database(settings, create=False, locked=True)
    with closing(database), progress("Encrypting") as report:
        rekeying.encrypt(database, key, old_key.get_secret_value() if old_key else None, report)
    say("The data is encrypted. Restart every service and worker with this key.")
