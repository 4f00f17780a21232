"""Does what a page of the manual says, block by block, as its reader would."""

import io
import os
import re
import shlex
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import duckdb

from tests.support import ROOT, dq_run, environment, invoke_dbt, run


def page(name):
    return (ROOT / name).read_text()


def section(text, title):
    return text.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def command_lines(block):
    return block.replace("\\\n", " ").splitlines()


def on_duckdb(path):
    def query(sql):
        with duckdb.connect(path) as database:
            return database.execute(sql).fetchall()

    return query


@dataclass
class Reader:
    folder: Path
    variables: dict = field(default_factory=dict)
    query: Any = None
    """Runs a block of SQL, and gives its rows."""
    dq_run: Any = dq_run
    names: dict = field(default_factory=dict)
    """Those that the page's Python has defined, or takes for granted."""
    printed: str = ""

    def follow(self, text):
        """Gives the exit status of each command, and the number of rows of each query.

        A block that starts with a comment such as `# dq.yml` is saved as that file. Each line of a block of text must
        be in what was last printed, but for gaps written as `...`. Blocks of the kind `console` install dq, which test_install.py does.
        """
        outcomes = []
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if named := re.match(r"# (\S+\.\w+)\n", block):
                (self.folder / named[1]).parent.mkdir(exist_ok=True)
                (self.folder / named[1]).write_text(block)
            elif language == "sh":
                outcomes += [self._command(line) for line in command_lines(block)]
            elif language == "sql":
                rows = self.query(block) or []
                self.printed = " ".join(str(cell) for row in rows for cell in row)
                outcomes.append(len(rows))
            elif language == "python":
                self._python(block)
            elif language == "text":
                printed = " ".join(self.printed.split())
                parts = re.split(r"\n|\.\.\.", block)
                missing = [part for part in parts if " ".join(part.split()) not in printed]
                assert missing == [], self.printed
        return outcomes

    def _command(self, line):
        line = re.sub(r"\$(\w+)", lambda found: self.variables[found[1]], line)
        program, *words = shlex.split(line, comments=True)
        if program == "dq-run":
            done = self.dq_run(*words, cwd=self.folder, env=self.variables)
        elif program == "dbt":
            done = invoke_dbt(words, self.folder, environment(self.variables))
        else:
            done = run(program, *words, cwd=self.folder, env=self.variables)
        self.printed = done.out + done.err
        return done.status

    def _python(self, code):
        with (
            chdir(self.folder),
            patch.dict(os.environ, environment(self.variables), clear=True),
            redirect_stdout(io.StringIO()) as out,
        ):
            exec(code, self.names)
        self.printed = out.getvalue()
