"""Every setting, declared once and resolved once.

A setting is a field of a class in `options.py`, `monitor.py` or `schema.py`:

    persist: bool = flag("Store the run in history.", RUNS)

That line makes the option `--persist`, the variable `DQ_PERSIST`, the key `persist` of dq.yml, the keyword `persist` and
the line in `--help` and in the reference. `resolver.py` decides which of them wins.
"""
