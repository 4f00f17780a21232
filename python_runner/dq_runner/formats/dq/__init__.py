"""dq's own format: the `tables` of a dq.yml, or a list of entries from a Python program."""

from dq_runner.formats.source import Format

FORMAT = Format("dq", "dq.yml", f"{__name__}.tables", ("tables", "rule_sets"))
