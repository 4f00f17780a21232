"""PgBouncer in transaction mode, in front of a test's PostgreSQL database."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import port_for

from tests.support import ROOT, absent

_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = {pool_size}
log_connections = 0
log_disconnections = 0
"""


@contextmanager
def behind_pgbouncer(database, pool_size):
    """Yields the database's URL through the pooler. It refuses root, so root uses `nobody`."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(ROOT / ".tools/pgbouncer/bin")])
    program, port = (
        shutil.which("pgbouncer", path=folders) or absent("PgBouncer is not installed"),
        port_for.get_port(None),
    )
    account = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="dq-pgbouncer-") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users.txt").write_text('"dq" ""\n')
        Path(folder, "pool.ini").write_text(
            _SETTINGS.format(server=database.target["port"], port=port, pool_size=pool_size)
        )
        with subprocess.Popen(
            [program, "pool.ini"], cwd=folder, stderr=subprocess.PIPE, text=True, **account
        ) as process:
            try:
                assert any("process up" in line for line in process.stderr), "PgBouncer did not start"
                yield database.url.replace(f":{database.target['port']}/", f":{port}/")
            finally:
                process.kill()
