"""Makes Prefect's server wait for SQLite's write lock, where it would otherwise answer 503."""

from typing import Any

from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import provide_database_interface, set_database_config


class _ImmediateTransactions(AioSqliteConfiguration):
    """Takes the write lock when a transaction begins.

    A transaction that reads first, as Submit's does, fails at once if another writes in between. Prefect's
    own client then tries again, but the UI does not.
    """

    def begin_transaction(self, session: Any, with_for_update: bool = False) -> Any:
        return super().begin_transaction(session, with_for_update=True)


def queue_sqlite_writers() -> None:
    config = provide_database_interface().database_config
    if isinstance(config, AioSqliteConfiguration):
        set_database_config(_ImmediateTransactions(config.connection_url))
