"""How soon the language server answers an edit of mars.gdt. Usage: lsp.py GDT"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types
from measure import Table, machine
from pygls.lsp.client import LanguageClient

MARS = Path(__file__).parents[1] / "tests/cases/team/mars.gdt"
EDITS = 15


async def measure(gdt: str, cache: str) -> int:
    client, text = LanguageClient("bench", "1"), MARS.read_text()
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()

    def receive(parameters: types.PublishDiagnosticsParams) -> None:
        published.put_nowait(parameters)

    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(receive)
    await client.start_io(gdt, "lsp", env={**os.environ, "GDT_CACHE_DIR": cache})
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    opened = types.TextDocumentItem(MARS.as_uri(), "gdt", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(opened))

    async def wait(edited: Callable[[int], str], replies: int, is_right: bool) -> float:
        """The median time from an edit to the last of so many lists of diagnostics for it."""
        times = []
        for _ in range(EDITS):
            opened.version += 1
            document = types.VersionedTextDocumentIdentifier(version=opened.version, uri=opened.uri)
            whole = types.TextDocumentContentChangeWholeDocument(edited(opened.version))
            assert whole.text != text
            began, seen = time.perf_counter(), 0
            client.text_document_did_change(types.DidChangeTextDocumentParams(document, [whole]))
            while seen < replies:
                reply = await published.get()
                seen += reply.version == opened.version
            times.append(1000 * (time.perf_counter() - began))
            assert is_right == (not reply.diagnostics), reply.diagnostics
        return statistics.median(times)

    # Each edit has a number of its own, so that the cache has not seen the queries that it changes.
    def widened(number: int) -> str:
        return text.replace("decreases 2 - slips", f"decreases {2 + number} - slips")

    def broken(number: int) -> str:
        return text.replace("decreases 2 - slips", f"decreases slips - {number}")

    def ill_typed(number: int) -> str:
        return text.replace("decreases 2 - slips", f"decreases {number} - carrying")

    table = Table()
    for name, edit, replies, is_right, most in [
        ("A type error is shown", ill_typed, 1, False, 50),
        ("A right edit is proved", widened, 2, True, 500),
        ("A wrong edit's failed obligations are shown", broken, 2, False, 500),
    ]:
        figure = await wait(edit, replies, is_right)
        table.row(name, f"{figure:.0f} ms", f"within {most} ms", figure <= most)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]
    return table.misses


if __name__ == "__main__":
    print(f"{machine()}; the median of {EDITS} edits\n")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(min(1, asyncio.run(measure(sys.argv[1], folder))))
