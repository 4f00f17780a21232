"""Runs fakesnow's server on the port in the first argument. It is started with the Python of fakesnow's own environment."""

import re
import sys
import time

import uvicorn
from fakesnow import transforms
from fakesnow.cursor import FakeSnowflakeCursor
from fakesnow.server import ServerError, app
from snowflake.connector.errors import ProgrammingError

plain_execute = FakeSnowflakeCursor.execute


def execute(cursor, command, *arguments, **named):
    """Adds system$wait, minds the letter case of a quoted table, and reports any failure as an error in the SQL."""
    if table := re.search(r'from (?:"\w+"\.)*"([a-z_][a-z_0-9]*)"', command):
        raise ProgrammingError(msg=f"Object '{table[1]}' does not exist or not authorized.", errno=2003)
    if wait := re.search(r"select system\$wait\(cast\(1000 \* ([\d.]+)", command):
        time.sleep(float(wait[1]))
        command = "select 'waited'"
    try:
        return plain_execute(cursor, command, *arguments, **named)
    except ProgrammingError:
        raise
    except Exception as error:
        raise ProgrammingError(msg=str(error), errno=1) from error


FakeSnowflakeCursor.execute = execute
# It would add up decimals as floats, which Snowflake does not.
transforms.numeric_agg_implicit_cast = lambda expression: expression
# The client would try again for ever after the status 500.
ServerError.__init__ = lambda error, status_code, code, message, init=ServerError.__init__: init(
    error, 200, code, message
)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
