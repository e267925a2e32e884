"""Diagnostics, and proofs in the background."""

import asyncio
import os
from pathlib import Path

import pytest
from conftest import Start
from editor import ROOT, Editor, eventually
from lsprotocol import types
from pygls.exceptions import JsonRpcException

MEET = (ROOT / "tests/cases/single/meet.gdt").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_positions_are_right_in_any_script(start: Start, encoding: str, ending: str) -> None:
    text = (
        "\ufeff/* 🤖 */ const 限度: int = nope; agent Робот {\n"
        "  var 𠀀: 0..限度 = 0;\n"
        "  behaviour { /* 🎯é */ goal 到达: 𠀀 ≥ 1 ∧ ¬(𠀀 > 3) 𠀀 := 1; }\n}\n"
    )
    buffer = (await start(encoding=encoding)).open(text.replace("\n", ending))
    [error] = await buffer.diagnostics()
    assert (error.range, error.severity) == (buffer.range_of("|nope|"), 1)
    buffer.replace("|nope|", "3")
    assert await buffer.statuses() == ["✓ proved, NS"]
    assert [hint.position for hint in await buffer.hints()] == [buffer.at("到达||:")]
    declared = types.Location(buffer.id.uri, buffer.range_of("var |𠀀|"))
    assert await buffer.definition("¬(|𠀀|") == declared
    buffer.apply((await buffer.rename(buffer.at("var |𠀀|"), "ж"))[buffer.id.uri])
    assert "goal 到达: ж ≥ 1 ∧ ¬(ж > 3) ж := 1;" in buffer.text
    assert not await buffer.diagnostics()


@pytest.mark.parametrize("like", ["visual-studio-code", "neovim"])
async def test_each_goal_shows_its_status(start: Start, like: str) -> None:
    buffer = (await start(like=like)).open(MEET)
    assert await buffer.statuses() == ["✓ proved, NS", "✓ proved, may fail", "✓ proved, NS"]

    buffer.replace("position' == |estimate|", "0")
    assert await buffer.statuses() == ["nothing fails here"] * 2 + ["✗ 1 obligation failed"]
    [error] = await buffer.diagnostics()
    assert (error.code, error.range) == ("E0601", buffer.range_of("|lazy goal there|"))
    assert "goal `there` is satisfied" in error.message and "for example" in error.message

    buffer.replace("|agent| Seeker", "agnt")
    assert not await buffer.hints()
    assert all(error.code != "E0601" for error in await buffer.diagnostics())


async def test_an_editor_that_asks_once_gets_the_final_status(start: Start) -> None:
    editor = await start(like="helix")
    text = (ROOT / "tests/cases/single/countdown.gdt").read_text()
    buffer = editor.open(text.replace("decreases x", ""))
    assert [hint.label for hint in await buffer.hints()] == ["✓ proved, NS"]
    assert not await editor.open("agnt", "broken.gdt").hints()
    assert editor.refreshes == 0


async def test_a_held_request_blocks_nothing_and_is_always_answered(
    start: Start, tmp_path: Path
) -> None:
    editor = await start("--timeout=3600", like="helix", GDT_Z3=str(silent_solver(tmp_path)))
    buffer = editor.open(MEET)

    async def held(name: str) -> asyncio.Future[object]:
        asked = types.InlayHintParams(buffer.id, buffer.range_of("|agent|"))
        sent = editor.client.protocol.send_request("textDocument/inlayHint", asked, msg_id=name)
        answer = asyncio.wrap_future(sent)
        await buffer.hover("goal |met|")
        assert not answer.done()
        return answer

    cancelled, outdated = await held("first"), await held("second")
    editor.client.cancel_request(types.CancelParams("first"))
    with pytest.raises(JsonRpcException, match="cancelled"):
        await cancelled
    buffer.replace("do |go|", "went")
    assert not await outdated
    buffer.replace("do |went|", "go")
    last = await held("third")
    await editor.quit()
    assert await last is None


async def test_a_tree_that_no_proof_reaches_has_no_status(editor: Editor) -> None:
    unused = "tree t() { goal wrong: false skip; }\n"
    buffer = editor.open(unused + "agent A { behaviour { goal right: true skip; } }")
    await buffer.statuses()
    assert [hint.position.line for hint in await buffer.hints()] == [1]


async def test_what_only_guessing_proves_ends_as_proved(editor: Editor) -> None:
    text = (ROOT / "tests/cases/single/countdown.gdt").read_text()
    buffer = editor.open(text.replace("decreases x", ""))
    assert await buffer.statuses() == ["✓ proved, NS"]
    assert not await buffer.diagnostics()


async def test_hover_gives_context_gpf_and_label(editor: Editor) -> None:
    buffer = editor.open(MEET.replace("  action go", "  // One <b>jump</b>.\n  action go"))

    async def inferred() -> str | None:
        text = await buffer.hover("goal |located|")
        return text if "context  " in text else None

    text = await eventually(inferred)
    assert "context  position == 0 && estimate == 0 && !around" in text
    assert "gpf      estimate' == estimate && !around'" in text and "// may fail" in text
    assert "goal there  // NS" in await buffer.hover("|lazy| goal")
    text = await buffer.hover("do |go|")
    assert "action go { post position' == estimate; }" in text and r"\<b\>jump" in text


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def silent_solver(folder: Path) -> Path:
    """It never answers, and adds its process to the file `solvers`."""
    solver, log = folder / "z3", folder / "solvers"
    solver.write_text(
        '#!/bin/sh\ncase "$1" in *version) echo "Z3 version 5.5.0 - 64 bit"; exit;; esac\n'
        f"echo $$ >> '{log}'\nexec sleep 3600\n"
    )
    solver.chmod(0o755)
    log.touch()
    return solver


async def test_an_edit_and_the_end_each_cancel_a_proof(start: Start, tmp_path: Path) -> None:
    solver, log = silent_solver(tmp_path), tmp_path / "solvers"

    async def running() -> list[int]:
        return [process for process in map(int, log.read_text().split()) if is_running(process)]

    async def none_running() -> bool:
        return not await running()

    editor = await start("--timeout=3600", GDT_Z3=str(solver))
    buffer = editor.open(MEET)
    await eventually(running)
    assert "being inferred" in await buffer.hover("goal |met|")
    buffer.replace("do |go|", "went")
    assert "no action `went`" in (await buffer.diagnostics())[0].message
    await eventually(none_running)

    buffer.replace("do |went|", "go")
    await eventually(running)
    await editor.quit()
    assert await none_running()


async def test_without_a_solver_it_says_so_and_still_checks(start: Start) -> None:
    editor = await start(GDT_Z3="/no/such/z3")
    buffer = editor.open(MEET)

    async def told() -> list[types.ShowMessageParams]:
        return editor.client.messages

    assert "cannot prove" in (await eventually(told))[0].message
    assert not await buffer.hints()
    buffer.replace("do |go|", "went")
    assert await buffer.diagnostics()


async def test_an_importer_follows_an_unsaved_library(editor: Editor) -> None:
    (editor.folder / "my lib é.gdt").write_text("const TOP: int = 3;\n")
    main = editor.open('\nimport "my lib é.gdt";\nagent A { behaviour { goal g: TOP > 0 skip; } }')
    assert await main.statuses() == ["✓ proved, NS"]
    library = editor.open_file(editor.folder / "my lib é.gdt")
    library.replace("|3|", "three")
    [error] = await main.diagnostics()
    assert error.range.start.line == 1 and "é.gdt:1: there is no name `three`" in error.message
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(library.id))
    assert not await main.diagnostics()
