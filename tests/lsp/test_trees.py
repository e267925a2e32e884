"""Behaviour trees in the editor."""

from conftest import Start

TREE = """<root BTCPP_format="4"><BehaviorTree ID="Main">
  <RoundRobin><Spin/><BackUp/></RoundRobin>
</BehaviorTree></root>"""


async def test_findings_follow_the_edits(start: Start) -> None:
    buffer = (await start()).open(TREE, "tree.xml")
    [finding] = await buffer.diagnostics()
    assert (finding.code, finding.range) == ("W1206", buffer.range_of("<|BackUp|"))
    assert "tick 1: Spin:F BackUp:S -> FAILURE" in finding.message

    buffer.replace("<RoundRobin||>", ' wrap_around="true"')
    assert not await buffer.diagnostics()


async def test_other_xml_is_left_alone(start: Start) -> None:
    buffer = (await start()).open("<package><name>robot</name></package>", "package.xml")
    assert not await buffer.diagnostics()
