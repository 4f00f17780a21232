import os
import re

from xdist.scheduler import LoadFileScheduling

# A key that a macro mistypes is then an error, and not silently false. It must be set before any macro is compiled.
os.environ["DQ_STRICT_MACROS"] = "1"

# The Makefile gives jemalloc to pytest's workers. The programs that they start run as they do for a user.
if "PYTEST_XDIST_WORKER" in os.environ and "libjemalloc" in os.environ.get("LD_PRELOAD", ""):
    del os.environ["LD_PRELOAD"]
    os.environ.pop("MALLOC_CONF", None)


class ByJvmOrFile(LoadFileScheduling):
    """Gives one worker all the tests on Spark, and one all those on Trino, so that each JVM starts and warms up once."""

    def _split_scope(self, nodeid):
        engine = re.search(r"(?:/test_|_on_|\[|-)(spark|trino)(?:\b|_)", nodeid)
        return engine[1] if engine else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return ByJvmOrFile(config, log) if config.getvalue("dist") == "loadfile" else None
