"""Hands recorded requests to a receiver's own code, and prints what it made of them as JSON.

usage: receivers.py webhooks|sentry|postgres|clickhouse REQUESTS.json
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

SQL = Path(__file__).parents[2] / "deploy/sql"


def webhooks(requests):
    from standardwebhooks import Webhook

    verifier = Webhook(os.environ["SECRET"])
    return sorted({verifier.verify(it["body"], it["headers"])["type"] for it in requests})


def sentry(requests):
    from sentry_relay.processing import StoreNormalizer

    parts = set()
    for request in requests:
        payload = request["body"].split("\n")[2]
        event = StoreNormalizer(project_id=1).normalize_event(raw_event=payload)
        assert not event.get("errors"), event["errors"]
        assert '"err"' not in json.dumps(event.get("_meta")), event["_meta"]
        parts |= event.keys() & {"breadcrumbs", "exception", "logentry"}
    return sorted(parts)


def postgres(requests):
    """Runs the statement that PostgREST's manual describes for each request, and then all of them again.

    It does so in Supabase's role, which has only the rights that the schema grants.
    """
    schema, tables = (SQL / "postgres.sql").read_text(), set()
    script = [schema, "CREATE ROLE service_role BYPASSRLS;", schema, "SET ROLE service_role;"]
    for request in requests * 2:
        url = urlsplit(request["uri"])
        table, rows = url.path.strip("/"), json.loads(request["body"])
        assert all(row.keys() == rows[0].keys() for row in rows)
        columns = ", ".join(rows[0])
        update = "UPDATE SET " + ", ".join(f"{name} = EXCLUDED.{name}" for name in rows[0])
        script.append(
            f"INSERT INTO {table} ({columns}) SELECT {columns}"
            f" FROM json_populate_recordset(NULL::{table}, $body${request['body']}$body$)"
            f" ON CONFLICT ({parse_qs(url.query)['on_conflict'][0]})"
            f" DO {update if 'merge' in request['headers']['prefer'] else 'NOTHING'};"
        )
        tables.add(table)
    counts = ", ".join(f"'{table}', (SELECT count(*) FROM {table})" for table in tables)
    script.append(f"SELECT json_build_object({counts});")
    psql = ["pg_virtualenv", "-t", "-i", "-EUTF8", "psql", "--quiet", "--tuples-only", "--set=ON_ERROR_STOP=1"]
    output = subprocess.run(psql, input="\n".join(script), text=True, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(next(line for line in output.splitlines() if "{" in line))


def clickhouse(requests):
    """Runs each insert twice. A column that the table lacks is an error here."""
    from chdb.session import Session

    session, tables = Session(), set()
    session.query("CREATE DATABASE games; USE games")
    session.query((SQL / "clickhouse.sql").read_text())
    session.query("SYSTEM STOP MERGES")
    for request in requests * 2:
        parameters = parse_qs(urlsplit(request["uri"]).query)
        head, tail = parameters["query"][0].split(" FORMAT ")
        token = parameters["insert_deduplication_token"][0]
        settings = f"insert_deduplication_token = '{token}', input_format_skip_unknown_fields = 0"
        session.query(f"{head} SETTINGS {settings} FORMAT {tail}\n{request['body']}")
        tables.add(head.split()[-1])

    # Only revisions wait for a merge.
    revised = {"matches", "telemetry_runs", "telemetry_sessions"}
    queries = {table: f"SELECT count() FROM {table} {'FINAL' if table in revised else ''}" for table in tables}
    return {table: int(str(session.query(query))) for table, query in queries.items()}


if __name__ == "__main__":
    check = {it.__name__: it for it in (webhooks, sentry, postgres, clickhouse)}[sys.argv[1]]
    print(json.dumps(check(json.loads(Path(sys.argv[2]).read_text()))))
