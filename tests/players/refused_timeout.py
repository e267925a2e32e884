"""A time-out whose cancellation a lock refuses: prints what the agents then do."""

import importlib
from typing import Any

a, b, design, interface = (
    importlib.import_module(f"late.{name}") for name in ["a", "b", "design", "interface"]
)
granted: set[str] = set()


class Arbiter:
    def choose(self, choice: Any) -> int:
        return int(choice.suggested)

    def lock(self, request: Any) -> bool:
        is_free = not request.all() & granted
        granted.update(request.all() if is_free else [])
        return is_free

    def unlock(self, variables: frozenset[str]) -> None:
        granted.difference_update(variables)


parameters, arbiter = design.Parameters(), Arbiter()
env = design.Environment.new(parameters)
first, second = a.Controller.new(parameters), b.Controller.new(parameters)
second.step(env, arbiter)
while not isinstance(step := first.step(env, 0, arbiter), interface.Perform):
    pass
first.report(env, a.Succeeded(), arbiter)
print(
    "stuck:",
    type(first.step(env, 2000, arbiter)).__name__,
    type(second.step(env, arbiter)).__name__,
)
first.finish(step.action.ticket, a.Succeeded())
for _ in range(5):
    steps = first.step(env, 2000, arbiter), second.step(env, arbiter)
print("at last:", *(type(it).__name__ for it in steps))
