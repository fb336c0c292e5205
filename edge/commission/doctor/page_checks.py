"""What the operator's page may change, and what it has changed."""

from collections.abc import Iterator
from pathlib import Path

from edge.commission.doctor.finding import Finding
from edge.errors import InputError
from edge.node.page.saved_edits import read_edits
from edge.node.settings import NodeSettings
from edge.web.password import is_needed, stored_hash


def check_page(settings: NodeSettings) -> Iterator[Finding]:
    page, state = settings.page, Path(settings.state)
    if page.enabled and is_needed(page.host, page.names) and stored_hash(state) is None:
        seen = "it is open to the network and has no password, so it can change nothing"
        yield Finding("warning", "page", seen, "Run `sudo sawline password`.")
    try:
        edits = [f"{subject.kind} {subject.name}".strip() for subject in read_edits(state)]
    except InputError as error:
        yield Finding("FAULT", "page", str(error), "If the cause is a missing right, run the doctor with sudo.")
    else:
        if edits:
            yield Finding("ok", "page", f"changed on the page: {', '.join(edits)}")
