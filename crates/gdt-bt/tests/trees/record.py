"""Records random trees on BehaviorTree.CPP itself, in the form of the .jsonl files here.

Usage: record.py COUNT SEED. It needs the engine's bindings: pip install behaviortreepy==0.1.4
"""

import itertools
import json
import os
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any
from xml.sax.saxutils import quoteattr

import behaviortreepy as bt  # type: ignore[import-not-found]

TICKS = 10
STATUS = {"S": bt.NodeStatus.SUCCESS, "F": bt.NodeStatus.FAILURE, "R": bt.NodeStatus.RUNNING}
CONTROLS = [
    "Sequence",
    "Fallback",
    "AsyncSequence",
    "AsyncFallback",
    "SequenceWithMemory",
    "ReactiveSequence",
    "ReactiveFallback",
]
DECORATORS = ["Inverter", "ForceSuccess", "ForceFailure", "KeepRunningUntilFailure"]


class Generator:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.leaves: dict[str, str] = {}
        self.subtrees: list[str] = []

    def test(self) -> str:
        pick = self.rng.choice
        plain = f"{pick('xy')} {pick(['==', '!=', '<', '>='])} {pick('012y')}"
        others = [
            f"{plain} {pick(['&&', '||'])} s == 'a'",
            f"!({plain})",
            f"n > {pick([1, 3, 70])}",
            "0 < x <= y",
            "u == 1",
        ]
        return self.rng.choices([plain, *others], [20, 4, 4, 4, 2, 0.3])[0]

    def effect(self) -> str:
        key = self.rng.choice("xy")
        usual = [
            f"{key} := {self.rng.choice('012')}",
            f"{key} = 2 - {key}",
            "n += 1",
            "n := n * 3 + 1",
            "u := 1",
        ]
        usual += ["s := s == 'a' ? 'b' : 'a'", "x := y; y := 1", "x == 0 ? (y := 2) : (y := 0)"]
        return self.rng.choices([*usual, "u = 1", "x /= 2"], [8] * len(usual) + [1, 1])[0]

    def element(self, tag: str, children: list[str], **ports: object) -> str:
        for name in ["_skipIf", "_while", "_successIf", "_failureIf"]:
            if self.rng.random() < (0.1 if name in ("_skipIf", "_while") else 0.03):
                ports[name] = self.test()
        for name in ["_onSuccess", "_onFailure", "_post", "_onHalted"]:
            if self.rng.random() < 0.07:
                ports[name] = self.effect()
        attributes = "".join(f" {name}={quoteattr(str(value))}" for name, value in ports.items())
        return (
            f"<{tag}{attributes}>{''.join(children)}</{tag}>"
            if children
            else f"<{tag}{attributes}/>"
        )

    def leaf(self, is_condition: bool) -> str:
        name = f"{'C' if is_condition else 'L'}{len(self.leaves)}"
        self.leaves[name] = "".join(
            self.rng.choices("SF" if is_condition else "SSFRR", k=self.rng.randint(1, 5))
        )
        return self.element(name, [])

    def node(self, depth: int, is_condition: bool = False) -> str:
        """An action of the bindings repeats its answer until reset, so no condition is one."""
        pick, element = self.rng.choice, self.element

        def below(count: int) -> list[str]:
            return [self.node(depth - 1) for _ in range(count)]

        def subtree() -> str:
            self.subtrees.append(self.node(depth - 1))
            shared: dict[str, object] = pick(
                [{"_autoremap": "true"}, {"x": "{x}", "y": "{=}", "n": "{@n}", "s": "a"}]
            )
            return element("SubTree", [], ID=f"Sub{len(self.subtrees) - 1}", **shared)

        leaves: list[Callable[[], str]] = [lambda: self.leaf(is_condition)] * 8 + [
            lambda: element("Script", [], code=self.effect()),
            lambda: element("ScriptCondition", [], code=self.test()),
            lambda: element("SetBlackboard", [], output_key="t", value=pick("ab")),
            lambda: element("WasEntryUpdated", [], entry="{x}"),
        ]
        parents: list[Callable[[], str]] = [
            lambda: element(pick(CONTROLS), below(pick([1, 2, 2, 3])))
        ] * 8 + [
            lambda: element(pick(DECORATORS), below(1)),
            lambda: element(
                pick(["IfThenElse", "WhileDoElse"]),
                [self.node(depth - 1, True), *below(pick([1, 2]))],
            ),
            lambda: element(
                "Parallel",
                below(3),
                success_count=pick([1, 2, -1, -2, "{y}"]),
                failure_count=pick([1, 2, -1]),
            ),
            lambda: element("ParallelAll", below(2), max_failures=pick([0, 1, 2, -1])),
            lambda: element("Repeat", below(1), num_cycles=pick([0, 2, -1, "{y}"])),
            lambda: element("RetryUntilSuccessful", below(1), num_attempts=pick([0, 2, -1, "{y}"])),
            lambda: element("RunOnce", below(1), then_skip=pick(["true", "false"])),
            lambda: element(
                "Precondition",
                below(1),
                **{"if": self.test(), "else": pick(["SKIPPED", "RUNNING", "FAILURE"])},
            ),
            lambda: element(
                "Switch2",
                below(3),
                variable=pick(["{x}", "{s}", "{t}"]),
                case_1=pick(["1", "b"]),
                case_2=pick(["0", "{x}"]),
            ),
            lambda: element(
                "LoopInt",
                below(1),
                queue="2;0;1",
                value="{y}",
                if_empty=pick(["SUCCESS", "SKIPPED"]),
            ),
            lambda: element(pick(["SkipUnlessUpdated", "WaitValueUpdate"]), below(1), entry="{y}"),
            subtree,
        ]
        return pick(leaves if depth == 0 or self.rng.random() < 0.15 else parents)()

    def document(self) -> str:
        start = "<RunOnce><Script code=\"x := 0; y := 1; n := 0; s := 'a'\"/></RunOnce>"
        trees = [("Main", f"<Sequence>{start}{self.node(3)}</Sequence>")]
        trees += [(f"Sub{number}", root) for number, root in enumerate(self.subtrees)]
        body = "".join(f'<BehaviorTree ID="{name}">{root}</BehaviorTree>' for name, root in trees)
        return f'<root BTCPP_format="4" main_tree_to_execute="Main">{body}</root>'


def record(xml: str, leaves: dict[str, str]) -> list[dict[str, Any]]:
    factory = bt.BehaviorTreeFactory()
    events: list[str] = []

    def register(name: str, letters: Iterator[str]) -> None:
        def tick(_: object) -> bt.NodeStatus:
            events.append(f"{name}:{next(letters)}")
            return STATUS[events[-1][-1]]

        if name.startswith("C"):
            factory.register_simple_condition(name, tick)
        else:
            factory.register_simple_stateful_action(
                name, tick, tick, lambda _: events.append(f"{name}:halt")
            )

    for name, letters in leaves.items():
        register(name, itertools.cycle(letters))
    tree = factory.create_tree_from_text(xml)
    RECORDED.append(tree)
    ticks: list[dict[str, Any]] = []
    while len(ticks) < TICKS and (not ticks or ticks[-1]["status"] != "THROWS"):
        try:
            status = tree.tick_exactly_once().name
        except RuntimeError:
            status = "THROWS"
        ticks.append({"events": events.copy(), "status": status})
        events.clear()
    return ticks


# A tree that is dropped halts its nodes, and a script that throws then would end the process.
RECORDED: list[bt.Tree] = []

if __name__ == "__main__":
    rng = random.Random(int(sys.argv[2]))
    for _ in range(int(sys.argv[1])):
        generator = Generator(rng)
        xml = generator.document()
        print(
            json.dumps(
                {"xml": xml, "leaves": generator.leaves, "ticks": record(xml, generator.leaves)},
                separators=(",", ":"),
            ),
            flush=True,
        )
    os._exit(0)
