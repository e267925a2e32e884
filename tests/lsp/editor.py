"""What a person does in an editor, in terms of the client's messages."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.workspace import PositionCodec, TextDocument
from pytest_lsp import LanguageClient

ROOT = Path(__file__).parents[2]
PATIENCE = 120
T = TypeVar("T")


async def eventually(look: Callable[[], Awaitable[T | None]]) -> T:
    async with asyncio.timeout(PATIENCE):
        while not (found := await look()):
            await asyncio.sleep(0.02)
    return found


class Buffer:
    """An open file. pygls, and not gdt, counts its columns and applies its edits."""

    def __init__(self, editor: "Editor", uri: str, text: str) -> None:
        self.editor, self.client, self.version = editor, editor.client, 1
        self.id = types.TextDocumentIdentifier(uri)
        self.codec = PositionCodec(editor.encoding)
        self.document = TextDocument(self.id.uri, text, position_codec=self.codec)

    @property
    def text(self) -> str:
        return self.document.source

    def range_of(self, marked: str) -> types.Range:
        """The place of the part of `marked` that is between its two bars."""
        before, part, after = marked.split("|")
        start = self.text.index(before + part + after) + len(before)

        def position(offset: int) -> types.Position:
            lines = self.text[:offset].split("\n")
            column = len(lines[-1].encode(f"{self.editor.encoding}-le".replace("8-le", "8")))
            return types.Position(len(lines) - 1, column * 8 // int(self.editor.encoding[4:]))

        return types.Range(position(start), position(start + len(part)))

    def at(self, marked: str) -> types.Position:
        return self.range_of(marked).start

    def replace(self, marked: str, text: str) -> None:
        self.apply([types.TextEdit(self.range_of(marked), text)])

    def apply(self, edits: Sequence[types.TextEdit]) -> None:
        changes = [types.TextDocumentContentChangePartial(e.range, e.new_text) for e in edits][::-1]
        for change in changes:
            self.document.apply_change(change)
        self.version += 1
        changed = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.id.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(changed, changes))

    async def hints(self) -> list[types.InlayHint]:
        whole = types.Range(types.Position(0, 0), types.Position(10_000, 0))
        asked = types.InlayHintParams(self.id, whole)
        return list(await self.client.text_document_inlay_hint_async(asked) or [])

    async def statuses(self) -> list[str]:
        """The goals' labels, once the proof has ended."""

        async def look() -> list[str] | None:
            labels = [str(hint.label) for hint in await self.hints()]
            return None if "… not proved yet" in labels else labels

        return await eventually(look)

    async def diagnostics(self) -> Sequence[types.Diagnostic]:
        """The server checks every edit before it answers a request."""
        await self.hints()
        return self.client.diagnostics[self.id.uri]

    async def hover(self, marked: str) -> str:
        asked = types.HoverParams(self.id, self.at(marked))
        found = await self.client.text_document_hover_async(asked)
        assert found and isinstance(found.contents, types.MarkupContent)
        return found.contents.value

    async def definition(self, marked: str) -> object:
        asked = types.DefinitionParams(self.id, self.at(marked))
        return await self.client.text_document_definition_async(asked)

    async def rename(self, place: types.Position, name: str) -> dict[str, Sequence[types.TextEdit]]:
        asked = types.RenameParams(self.id, place, name)
        edit = await self.client.text_document_rename_async(asked)
        assert edit and edit.changes
        return dict(edit.changes)

    async def completions(self, marked: str) -> list[str]:
        asked = types.CompletionParams(self.id, self.at(marked))
        found = await self.client.text_document_completion_async(asked)
        assert isinstance(found, Sequence)
        return [item.label for item in found]


class Editor:
    def __init__(self, client: LanguageClient, folder: Path, encoding: str) -> None:
        self.client, self.folder, self.encoding = client, folder, encoding
        self.refreshes = 0

        def refresh(_parameters: None) -> None:
            self.refreshes += 1

        client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)(refresh)

    def open(self, text: str, name: str | Path = "design.gdt", escaped: bool = True) -> Buffer:
        path = self.folder / name
        buffer = Buffer(self, path.as_uri() if escaped else f"file://{path}", text)
        opened = types.TextDocumentItem(buffer.id.uri, "gdt", buffer.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(opened))
        return buffer

    def open_file(self, path: Path) -> Buffer:
        return self.open(path.read_text(), path)

    async def quit(self) -> None:
        async with asyncio.timeout(PATIENCE):
            await self.client.shutdown_session()
            await self.client.stop()  # type: ignore[no-untyped-call]
        process = self.client._server
        assert process and process.returncode == 0
