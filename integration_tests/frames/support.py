"""The three kinds of frame in one process, behind the few things that tests ask of them."""

import pandas
import polars
import pyarrow

KINDS = ["pandas", "polars", "arrow"]


def frame_of(kind, table):
    """From an Arrow table. pandas gets its usual types, except that whole numbers with a null stay whole."""
    if kind != "pandas":
        return polars.from_arrow(table) if kind == "polars" else table
    whole = {pyarrow.int32(): pandas.Int32Dtype(), pyarrow.int64(): pandas.Int64Dtype()}
    return table.to_pandas(types_mapper=whole.get)


def column(frame, name):
    values = frame[name]
    return values.to_pylist() if isinstance(frame, pyarrow.Table | pyarrow.RecordBatch) else values.to_list()


def by_id(report):
    return {result.rule_id: result for result in report.results}


def rule(kind, field=None, **parameters):
    return {"type": kind, **({"field": field} if field else {}), **parameters}
