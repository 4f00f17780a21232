"""Runs statements on an older Spark, whose own Python starts this. They come and go as pickles, over the socket in the argument."""

import sys
from multiprocessing.connection import Connection

from pyspark.sql import SparkSession

link = Connection(int(sys.argv[1]))
session = SparkSession.builder.config(map=link.recv()).getOrCreate()
while statement := link.recv():
    try:
        frame = session.sql(statement)
        link.send(([tuple(row) for row in frame.collect()], frame.dtypes))
    except Exception as error:
        link.send(str(error))
session.stop()
