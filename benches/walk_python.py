"""The grid walk in Python: by a generated controller, and by py_trees' smallest tree for it."""

import dataclasses
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence


@dataclasses.dataclass
class Robot:
    target: int
    x: int = 0
    y: int = 0

    def has_arrived(self) -> bool:
        return self.x == self.y == self.target

    def right(self, _agent: object = None) -> None:
        self.x += 1

    def up(self, _agent: object = None) -> None:
        self.y += 1


class Leaf(Behaviour):
    """A condition gives a truth value. A move gives `None`, and lasts for its tick."""

    def __init__(self, work: Callable[[], bool | None]) -> None:
        super().__init__(work.__name__)
        self.work = work

    def update(self) -> Status:
        holds = self.work()
        return Status.RUNNING if holds is None else Status.SUCCESS if holds else Status.FAILURE


def by_py_trees(robot: Robot) -> None:
    right = Sequence("right", False, [Leaf(lambda: robot.x < robot.target), Leaf(robot.right)])
    tree = Selector("walk", False, [Leaf(robot.has_arrived), right, Leaf(robot.up)])
    while tree.status != Status.SUCCESS:
        tree.tick_once()


def by_controller(robot: Robot) -> None:
    grid: Any = importlib.import_module("grid")
    moves = {"right": staticmethod(robot.right), "up": staticmethod(robot.up)}
    host = type("Motors", (grid.walker.Actions,), moves)()
    walker = grid.walker.Controller.new(grid.Parameters(robot.target, robot.target))
    env = grid.Environment()
    while not isinstance(walker.advance(env, host), grid.Finished):
        pass


def microseconds(size: int = 5000, runs: int = 9) -> list[float]:
    """Of CPU, for one action of each. They take turns, so that a change in load meets both."""

    def once(walk: Callable[[Robot], None]) -> float:
        robot, start = Robot(size), time.process_time()
        walk(robot)
        assert robot.has_arrived()
        return (time.process_time() - start) * 1e6 / (2 * size)

    rounds = [(once(by_py_trees), once(by_controller)) for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
