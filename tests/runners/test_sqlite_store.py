import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from jobflow import Flow, job, run_locally
from maggma.stores import MemoryStore

from jobflow_chromo.runners.folder import STORE_FILE, load_campaign, open_store
from jobflow_chromo.runners.sqlite_store import SQLiteStore
from jobflow_chromo.schemas.errors import InputError

DOCUMENTS = [
    {"uuid": f"u{n % 4}", "index": n // 4, "output": {"n": n, "odd": n % 2, "text": "'; --"}}
    for n in range(10)
]


@pytest.fixture
def stores():
    pair = SQLiteStore("db"), MemoryStore(key="uuid")
    for store in pair:
        store.connect()
        store.update([dict(document) for document in DOCUMENTS], key=["uuid", "index"])
        store.update({"uuid": "u1", "index": 0, "output": {"n": 99, "odd": 1}}, ["uuid", "index"])
        store.remove_docs({"output.n": 2})
    return pair


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"criteria": {"uuid": "u1"}},
        {"criteria": {"uuid": "u1", "index": 1}},
        {"criteria": {"uuid": {"$in": ["u0", "u2", "u0", "none"]}}},
        {"criteria": {"uuid": {"$in": ["u0", "u2"], "$ne": "u0"}}},
        {"criteria": {"output.n": {"$gt": 4}, "output.text": "'; --"}},
        {"properties": ["output.n", "uuid"], "skip": 2, "limit": 3},
    ],
)
def test_queries_agree_with_maggmas_own_store(stores, query):
    ours, theirs = (
        [
            {key: value for key, value in document.items() if key != "_id"}
            for document in store.query(**query, sort={"output.odd": 1, "output.n": -1})
        ]
        for store in stores
    )
    assert ours == theirs != []


def test_counts_and_groups(stores):
    store = stores[0]
    assert (store.count(), store.count({"output.odd": 1})) == (9, 5)
    assert [(key, len(group)) for key, group in store.groupby("output.odd")] == [
        ({"output": {"odd": 0}}, 4),
        ({"output": {"odd": 1}}, 5),
    ]


@job(data=True)
def weights():
    return b"\x00\xff" * 9_000_000


@job
def measure(blob):
    return len(blob)


def test_a_job_can_keep_large_outputs_in_the_data_store():
    flow = Flow([first := weights(), second := measure(first.output)])
    with open_store(".") as store:
        run_locally(flow, store=store, log=False, ensure_success=True)
        assert store.get_output(second.uuid) == 18_000_000
        assert store.additional_stores["data"].count() == 1


WRITER = """
from jobflow_chromo.runners.sqlite_store import SQLiteStore
store = SQLiteStore("db")
for n in range(100_000):
    store.update({"uuid": str(n), "text": "x" * 50_000})
    print(n, flush=True)
"""


def test_a_killed_writer_loses_nothing_that_it_had_stored():
    with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE, text=True) as p:
        written = [p.stdout.readline() for _ in range(30)]
        p.kill()
        written += p.stdout.readlines()
    stored = {document["uuid"] for document in SQLiteStore("db").query()}
    assert stored >= {line.strip() for line in written}


def test_the_file_carries_a_format_version_and_a_later_one_is_refused():
    open_store(".").close()
    with closing(sqlite3.connect(STORE_FILE)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match=r"format version 99.*upgrade"):
        load_campaign(".")


def test_another_kind_of_file_is_refused_and_left_alone(tmp_path):
    (tmp_path / STORE_FILE).write_text("notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        load_campaign(".")
    assert (tmp_path / STORE_FILE).read_text() == "notes " * 100
