"""Runs the statements that it is given in DuckDB, and prints a line of JSON for each: its rows and its seconds."""

import json
import sys
import time

import duckdb


def main(statements: list[str]) -> None:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for statement in statements:
        started = time.perf_counter()
        rows = database.execute(statement).fetchall()
        print(json.dumps({"rows": rows, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(sys.argv[1:])
