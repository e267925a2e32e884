"""Starts `gdt lsp` under pytest-lsp, a client that is built on pygls."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import pytest
from editor import Editor
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

Start = Callable[..., Awaitable[Editor]]


def like_helix() -> types.ClientCapabilities:
    """It cannot be told to ask for hints again."""
    hints = types.InlayHintWorkspaceClientCapabilities(refresh_support=False)
    return types.ClientCapabilities(workspace=types.WorkspaceClientCapabilities(inlay_hint=hints))


@pytest.fixture
async def start(tmp_path: Path) -> AsyncIterator[Start]:
    """Starts servers, and at the end sees that each shuts down as the protocol says."""
    editors: list[Editor] = []

    async def one(
        *flags: str, like: str = "visual-studio-code", encoding: str = "utf-16", **env: str
    ) -> Editor:
        client = make_test_lsp_client()
        capabilities = like_helix() if like == "helix" else client_capabilities(like)
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        editor = Editor(client, tmp_path, encoding)
        env = {**os.environ, "GDT_CACHE_DIR": str(tmp_path / "cache"), **env}
        await client.start_io(os.environ["GDT"], "lsp", *flags, env=env)
        greeting = await client.initialize_session(types.InitializeParams(capabilities))
        assert greeting.capabilities.position_encoding == encoding
        editors.append(editor)
        return editor

    yield one
    for editor in editors:
        if not editor.client.stopped:
            await editor.quit()


@pytest.fixture
async def editor(start: Start) -> Editor:
    return await start()
