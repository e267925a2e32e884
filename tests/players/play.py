"""Plays the interpreter's runs, in `runs.json`, to the Python controllers in `python/`.

A run does not say which thread steps, or what the host must report. So each possibility is tried,
and all that fit are kept. The calls of one way through each run go to `calls`, and all that came of
them to `expected`. `glue` writes the programs that give those calls to C and to Rust.
"""

import dataclasses
import enum
import itertools
import json
import random
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glue import Agent, Package, write_programs

NEW, RESTORE, REQUEST, EXPIRE, FINISH, STEP, REPORT = range(7)
VERBS = ["suspend", "resume", "abort"]
ANSWERS = ["Perform", "Continue", "Wait", "WaitUntil", "Refused", "Finished"]
MOST_TIMERS = 12


def cells(value: Any) -> list[int]:
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    return [it for part in value for it in cells(part)] if isinstance(value, list) else [int(value)]


def filled(shape: Any, values: Iterator[int]) -> Any:
    """A value like this one, with these cells."""
    if isinstance(shape, list):
        return [filled(cell, values) for cell in shape]
    if isinstance(shape, (int, enum.Enum)):
        return type(shape)(next(values))
    fields = dataclasses.fields(shape)
    return type(shape)(*(filled(getattr(shape, field.name), values) for field in fields))


def words(*parts: Any) -> str:
    return "".join(f"{part} " for part in parts)


class Player:
    """One member's controller, the calls so far, and what came of them. It is its own arbiter."""

    def __init__(self, package: Package, agent: Agent, slot: int, member: Any) -> None:
        self.package, self.agent, self.slot, self.id = package, agent, slot, member["id"]
        self.calls = self.said = ""
        self.held: frozenset[str] = frozenset()
        self.choices: list[Any] = []
        self.threads: list[int] = []
        self.offered: list[Any] = []
        self.ranks: list[int] = []
        self.counts: list[int] = []
        self.identity = [package.params, *([] if self.id is None else [self.id])]
        initial = [filled(agent.initial, iter(member["initial"]))] if agent.initial else []
        self.controller = agent.module.Controller.new(*self.identity, *initial)
        self.note([NEW, self.id or 0, *member["initial"]], [])

    def fork(self) -> "Player":
        other = object.__new__(Player)
        other.__dict__.update(self.__dict__, controller=self.controller.copy())
        return other

    def note(self, call: list[int], result: list[int]) -> None:
        self.calls += words(self.package.number, self.agent.number, self.slot, *call) + "\n"
        self.said += words(*result) + self.controller.save().hex() + "\n"

    def covered(self, names: list[str]) -> frozenset[str]:
        """The locks of these variables and cells: a variable's, and those of its cells."""
        return frozenset(
            it for it in self.package.variables if it in names or it.split("[")[0] in names
        )

    def mask(self, locks: Any) -> int:
        return sum(1 << self.package.variables.index(name) for name in locks)

    def choose(self, choice: Any) -> int:
        options = list(choice.options())
        self.said += words("choose", int(choice.kind), choice.line, choice.suggested, *options)
        if choice.kind.name == "THREAD":
            rank = [*self.threads, *[0] * 9][len(self.counts)]
            self.counts.append(choice.count)
        else:
            taken = [*self.choices, *[[options[0]]] * 9][len(self.offered)][0]
            rank = options.index(taken) if taken in options else 0
            self.offered.append([taken, options])
        self.ranks.append(rank)
        return rank

    def lock(self, request: Any) -> bool:
        self.said += words("lock", self.mask(request.lock), self.mask(request.write))
        return bool(request.all().isdisjoint(self.held))

    def unlock(self, variables: Any) -> None:
        self.said += words("unlock", self.mask(variables))

    def tolerates(self, breach: Any) -> bool:
        raise AssertionError(f"a right design has no breach: {breach}")

    def log(self) -> "Player":
        return self

    def write(self, text: str) -> None:
        self.said += text

    def restore(self) -> None:
        saved = self.controller.save()
        self.controller = self.agent.module.Controller.restore(*self.identity, saved)
        self.note([RESTORE, self.id or 0, *saved], [])

    def request(self, verb: str, goal: Any) -> bool:
        is_heard = bool(getattr(self.controller, verb)(goal))
        self.note([REQUEST, VERBS.index(verb), int(goal)], [int(is_heard)])
        return is_heard

    def encoded(self, outcome: Any) -> list[int]:
        return [[type(it) for it in self.agent.outcomes].index(type(outcome)), *cells(outcome)]

    def step(self, env: Any, line: Any, threads: list[int]) -> Any:
        self.held, self.choices, self.threads = self.covered(line["held"]), line["choices"], threads
        self.offered, self.ranks, self.counts = [], [], []
        step = self.controller.step(env, *[0][: self.agent.is_timed], self)
        result = [ANSWERS.index(type(step).__name__)]
        if hasattr(step, "action"):
            result += [self.agent.actions.index(type(step.action)), *cells(step.action)]
        elif hasattr(step, "ending") or hasattr(step, "time"):
            result += cells(step)
        call = [STEP, *line["sensed"], self.mask(self.held), len(self.ranks), *self.ranks]
        self.note(call, [*result, *cells(env), self.mask(self.controller.locks())])
        return step

    def outcomes(self, succeeded: bool, line: Any) -> Iterator[Any]:
        """All whose values are among those that the step leaves."""
        values = sorted({0, *line["env"], *line["own"]})
        for shape in self.agent.outcomes:
            if type(shape).__name__.endswith(("Succeeded", "Success")) == succeeded:
                for chosen in itertools.product(values, repeat=len(cells(shape))):
                    try:
                        outcome = filled(shape, iter(chosen))
                    except ValueError:
                        continue
                    if cells(outcome) == list(chosen):
                        yield outcome


def prepared(player: Player, line: Any) -> Iterator[Player]:
    """Each way for the host to bring the step about."""
    agent, verb = player.agent, line.get("request")
    if verb == "resume":
        for goal in agent.goals:
            player.request(verb, goal)
    forks = [player]
    if verb in ("suspend", "abort"):
        forks = [fork for goal in agent.goals if (fork := player.fork()).request(verb, goal)]
    if "ends" in line:
        env, forks = filled(player.package.env, iter(line["sensed"])), []
        for ticket in player.controller.tickets():
            for outcome in player.outcomes(line["ends"], line):
                if player.controller.allows_end(env, ticket, outcome):
                    forks.append(fork := player.fork())
                    is_taken = fork.controller.finish(ticket, outcome)
                    fork.note([FINISH, ticket, *fork.encoded(outcome)], [int(is_taken)])
    for fork in forks:
        for timer in range(MOST_TIMERS) if line.get("expires") else [-1]:
            timed = fork.fork()
            if agent.is_timed:
                timed.controller.expire(timer)
                timed.note([EXPIRE, timer], [])
            yield timed


def stepped(player: Player, line: Any) -> Iterator[tuple[Player, Any, Any]]:
    """Each choice of threads, with its answer and the environment afterwards."""
    pending: list[list[int]] = [[]]
    while pending:
        threads, fork = pending.pop(), player.fork()
        env = filled(player.package.env, iter(line["sensed"]))
        step = fork.step(env, line, threads)
        for at in range(len(threads), len(fork.counts)):
            before = [*threads, *[0] * (at - len(threads))]
            pending += [[*before, rank] for rank in range(1, fork.counts[at])]
        yield fork, step, env


def reported(player: Player, env: Any, line: Any, restores: bool) -> Iterator[tuple[Player, Any]]:
    if restores:
        player.restore()
    for outcome in player.outcomes(line["action"]["succeeded"], line):
        if player.controller.allows(env, outcome):
            fork, later = player.fork(), env.copy()
            fork.controller.report(later, outcome, fork)
            fork.note([REPORT, *cells(env), *fork.encoded(outcome)], cells(later))
            yield fork, later


def is_expected(player: Player, step: Any, line: Any) -> bool:
    answer = step.ending.name if hasattr(step, "ending") else type(step).__name__
    is_refused = "Refused" in line["answers"]
    if answer not in line["answers"] or (not is_refused and player.offered != line["choices"]):
        return False
    if answer != "Perform":
        return True
    name, arguments = line["action"]["name"], line["action"]["arguments"]
    given = cells(step.action)[hasattr(step.action, "ticket") :]
    kind = type(step.action).__name__.lower()
    return bool(kind.startswith(name.replace(" ", "")) and given[: len(arguments)] == arguments)


def successors(player: Player, line: Any, restores: bool, seen: list[str]) -> Iterator[Player]:
    for ready in prepared(player, line):
        if restores:
            ready.restore()
        for fork, step, env in stepped(ready, line):
            seen.append(f"{step}, {env}, {fork.controller}, offered {fork.offered}")
            if not is_expected(fork, step, line):
                continue
            is_action = hasattr(step, "action")
            for last, later in reported(fork, env, line, restores) if is_action else [(fork, env)]:
                found = [cells(later), cells(last.controller.variables), last.controller.locks()]
                if found == [line["env"], line["own"], player.covered(line["locks"])]:
                    yield last


def play(package: Package, run: Any, chance: random.Random) -> list[Player]:
    team = [
        [Player(package, package.agents[member["agent"]], slot, member)]
        for slot, member in enumerate(run["members"])
    ]
    for number, line in enumerate(run["steps"]):
        seen: list[str] = []
        restores = chance.random() < 0.3
        kept: dict[bytes, Player] = {}
        for player in team[line["member"]]:
            kept |= {it.controller.save(): it for it in successors(player, line, restores, seen)}
        if not kept:
            before = "\n".join(map(json.dumps, run["steps"][max(0, number - 6) : number + 1]))
            raise AssertionError(f"no step is the last of\n{before}\nof\n" + "\n".join(seen[:6]))
        team[line["member"]] = list(kept.values())
    return [candidates[0] for candidates in team]


def main() -> None:
    designs, packages = json.loads(Path("runs.json").read_text()), []
    chance, steps = random.Random(1), 0
    with Path("calls").open("w") as calls, Path("expected").open("w") as expected:
        for number, design in enumerate(designs):
            sys.path.append(f"python/d{number}")
            names = {member["agent"] for run in design["runs"] for member in run["members"]}
            samples = runpy.run_path(f"python/d{number}/examples/simulate.py")
            packages.append(Package(number, sorted(names), samples))
            calls.write(f"{number} -1\n")
            expected.write(f"design {number}\n")
            for run in design["runs"]:
                try:
                    players = play(packages[-1], run, chance)
                except Exception as error:
                    error.add_note(design["text"])
                    raise
                calls.writelines(player.calls for player in players)
                expected.writelines(player.said for player in players)
                steps += len(run["steps"])
    write_programs(packages)
    print(steps)


if __name__ == "__main__":
    main()
