"""Copy a campaign from one store to another."""

import re
from itertools import batched
from typing import Any

from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.jobs.cache import calculation_name
from jobflow_chromo.jobs.ledger import Ledger

_AT_ONCE = 500


def copy_campaign(source: Ledger, target: Ledger) -> None:
    """Copy its documents, its calculations, and the states of its space and unfinished work."""
    own = {"uuid": {"$regex": f"^{re.escape(source.prefix)}"}}
    names = sorted({document["uuid"] for document in source.store.docs_store.query(own, ["uuid"])})
    target.store.ensure_index("uuid")
    generation, state = source.checkpoint()
    if state:
        target.set_checkpoint(generation, state)
    for some in batched(names, _AT_ONCE, strict=False):
        documents = _read(source, list(some))
        logs = [one["output"] for one in documents if "archive" in one["output"]]
        calculations = {calculation_name(log["calculation"]) for log in logs}
        finished = _read(source, list(calculations))
        for name in calculations - {one["uuid"] for one in finished}:
            if state := Blob(source.store, name).read():
                Blob(target.store, name).write(state)
        for one in documents:
            one["uuid"] = target.prefix + one["uuid"].removeprefix(source.prefix)
        target.store.docs_store.update([*finished, *documents], ["uuid", "index"])


def _read(ledger: Ledger, names: list[str]) -> list[dict[str, Any]]:
    fields = ["uuid", "index", "output"]
    found = ledger.store.docs_store.query({"uuid": {"$in": names}})
    return [{name: document[name] for name in fields} for document in found]
