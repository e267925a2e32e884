"""Definition, rename, completion, outline and formatting."""

import re
from collections.abc import Sequence

import pytest
from editor import ROOT, Editor
from lsprotocol import types
from pygls.exceptions import JsonRpcException

DESIGN = """\
const TOP: int = 3;
record Pose { x, y: 0..TOP }

tree raise_to(var x: 0..TOP, TOP2: int) {
  goal high: x >= 0 skip;
}

agent Lift {
  var x: 0..TOP = 0;
  var at: Pose = Pose { x: 0, y: 0 };
  action high(n: 0..TOP) { pre forall i: 0..1 :: i <= n + 1; post x' == n; }
  behaviour {
    goal high: x == at.x
      seq_and { use raise_to(x, 1); do high(at.x); }
  }
}

agent Door {
  var open: bool = false;
  behaviour { seq_and { open := true; await true from Lift.high; } }
}
"""


@pytest.mark.parametrize(
    ("mention", "declaration"),
    [
        ("high: |x| >= 0", "(var |x|"),
        ("high: |x| == at", "  var |x|"),
        ("== at.|x|", "Pose { |x|, y"),
        ("do |high|", "action |high|"),
        ("Lift.|high|", "    goal |high|: x =="),
        ("from |Lift|", "agent |Lift|"),
        ("use |raise_to|", "tree |raise_to|"),
        (":: |i|", "forall |i|"),
        ("at: |Pose|", "record |Pose|"),
    ],
)
async def test_definition(editor: Editor, mention: str, declaration: str) -> None:
    buffer = editor.open(DESIGN)
    assert await buffer.definition(mention) == types.Location(
        buffer.id.uri, buffer.range_of(declaration)
    )


async def test_rename_leaves_namesakes_alone(editor: Editor) -> None:
    buffer = editor.open(DESIGN)
    buffer.apply((await buffer.rename(buffer.at("  var |x|"), "floor"))[buffer.id.uri])
    expected = DESIGN
    for old in ["  var x", "post x", "high: x ==", "raise_to(x,"]:
        expected = expected.replace(old, old.replace("x", "floor"))
    assert buffer.text == expected


async def test_rename_tells_fields_of_one_name_apart(editor: Editor) -> None:
    marked = """
        record Pose { #: int }
        record Size { x: int }
        record Box { at: Pose, size: Size }
        def origin = Pose { #: 0 };
        message tell seen(p: Pose, x: int) where p.# >= x;
        agent A {
          sends seen; receives seen;
          var boxes: array[0..1] of Box = Box { at: origin, size: Size { x: 1 } };
          invariant boxes[0].at.# <= boxes[1].size.x + origin.# + A.seen.p.# + A.seen.x;
          behaviour tell { send seen(origin, 0) to A; }
          behaviour { on seen(q, x); boxes[0].at.# := (if x > 0 then q else origin).#; }
        }
        property p: always A.boxes[0].at.# >= A.boxes[0].size.x;
    """
    buffer = editor.open(marked.replace("#", "x"))
    buffer.apply((await buffer.rename(buffer.at("record Pose { |x|"), "east"))[buffer.id.uri])
    assert buffer.text == marked.replace("#", "east")
    assert await buffer.definition("size.|x|") == types.Location(
        buffer.id.uri, buffer.range_of("record Size { |x|")
    )


async def test_a_text_with_errors_still_has_definitions(editor: Editor) -> None:
    buffer = editor.open(DESIGN.replace("open := true;", "open := (;").replace("x >= 0", "y"))
    declared = types.Location(buffer.id.uri, buffer.range_of("Pose { |x|, y"))
    assert await buffer.definition("== at.|x|") == declared


async def test_a_uri_may_hold_what_editors_leave_unescaped(editor: Editor) -> None:
    folder = editor.folder / "[draft]^|"
    folder.mkdir()
    (folder / "lib.gdt").write_text("const TOP: int = 3;\n")
    text = 'import "lib.gdt"; agent A { behaviour { goal g: TOP > 0 skip; } }'
    buffer = editor.open(text, folder / "main.gdt", escaped=False)
    assert "[draft]" in buffer.id.uri and await buffer.statuses() == ["✓ proved, NS"]
    assert set(await buffer.rename(buffer.at("|TOP|"), "LAST")) == {
        buffer.id.uri,
        (folder / "lib.gdt").as_uri(),
    }
    buffer.replace("|TOP|", "nope")
    assert "no name `nope`" in (await buffer.diagnostics())[0].message


@pytest.mark.parametrize(
    ("place", "name", "why"),
    [
        ("  var |x|", "at", "declared twice"),
        ("  var |x|", "a b", "not a name"),
        ("forall |i|", "n", "mean something else"),
        ("|forall| i", "each", "nothing here"),
    ],
)
async def test_rename_never_changes_the_meaning(
    editor: Editor, place: str, name: str, why: str
) -> None:
    buffer = editor.open(DESIGN)
    with pytest.raises(JsonRpcException, match=why):
        await buffer.rename(buffer.at(place), name)


async def test_rename_crosses_imports_both_ways(editor: Editor) -> None:
    path = editor.folder / "lib.gdt"
    path.write_text("const TOP: int = 3;\n")
    main = editor.open('import "lib.gdt";\nconst NEXT: int = TOP + 1;\n')
    from_main = await main.rename(main.at("|TOP|"), "LAST")
    assert set(from_main) == {main.id.uri, path.as_uri()}
    library = editor.open_file(path)
    assert await library.rename(library.at("|TOP|"), "LAST") == from_main


async def test_every_name_in_the_examples_can_be_renamed(editor: Editor) -> None:
    """The server checks the result, so it refuses if it has missed a mention."""
    renamed = 0
    for path in sorted([*ROOT.glob("examples/*.gdt"), *ROOT.glob("tests/designs/*.gdt")]):
        buffer, done = editor.open_file(path), set[str]()
        for line, text in enumerate(buffer.text.splitlines()):
            for word in re.finditer(r"\w+", text.partition("//")[0] if text.isascii() else ""):
                place = types.Position(line, word.start())
                asked = types.DefinitionParams(buffer.id, place)
                declared = await editor.client.text_document_definition_async(asked)
                if declared and str(declared) not in done:
                    done.add(str(declared))
                    await buffer.rename(place, "renamed_")
        renamed += len(done)
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(buffer.id))
    assert renamed > 200


async def test_completion_fits_the_place_in_an_unfinished_text(editor: Editor) -> None:
    buffer = editor.open(DESIGN)
    names = await buffer.completions("post ||x'")
    assert {"n", "x", "at", "TOP", "forall"} <= set(names) and not {"open", "i"} & set(names)
    assert await buffer.completions("Lift.||high") == ["high"]
    buffer.replace("do |high(at.x);|", "")
    assert await buffer.completions("do || }") == ["high"]
    buffer.replace("|do  |}", "x := at. ")
    assert await buffer.completions("at.|| }") == ["x", "y"]
    buffer.replace("x := |at. |}", "a")
    assert "at" in await buffer.completions("x := a||}")
    buffer.replace("||const", "// do ")
    assert await buffer.completions("// do ||") == []


async def test_outline(editor: Editor) -> None:
    def sketch(symbols: Sequence[object] | None) -> str:
        nested = [symbol for symbol in symbols or [] if isinstance(symbol, types.DocumentSymbol)]
        return " ".join(f"{it.name}({sketch(it.children)})".removesuffix("()") for it in nested)

    asked = types.DocumentSymbolParams(editor.open(DESIGN).id)
    symbols = await editor.client.text_document_document_symbol_async(asked)
    assert sketch(symbols) == "TOP Pose(x y) raise_to(x high) Lift(x at high high) Door(open)"


async def test_formatting_leaves_a_broken_text_alone(editor: Editor) -> None:
    buffer = editor.open("const   É:int=3 ; // 🤖")
    asked = types.DocumentFormattingParams(buffer.id, types.FormattingOptions(8, False))
    buffer.apply(await editor.client.text_document_formatting_async(asked) or [])
    assert buffer.text.startswith("const É: int = 3;") and buffer.text.endswith("// 🤖\n")
    buffer.replace("= |3|", "  (")
    assert not await editor.client.text_document_formatting_async(asked)


async def test_any_prefix_of_a_design_gets_answers(editor: Editor) -> None:
    buffer = editor.open("")
    for start in range(0, len(DESIGN), 7):
        end = types.Position(10_000, 0)
        lines = buffer.text.split("\n")
        last = types.Position(len(lines) - 1, len(lines[-1]))
        buffer.apply([types.TextEdit(types.Range(last, last), DESIGN[start : start + 7])])
        await editor.client.text_document_completion_async(types.CompletionParams(buffer.id, end))
        await editor.client.text_document_hover_async(types.HoverParams(buffer.id, last))
    assert buffer.text == DESIGN and await buffer.statuses()
