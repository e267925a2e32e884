"""Designs of any size for the proof benchmark. Each one is right."""

from collections.abc import Callable, Iterable


def walker(number: int, start: int) -> str:
    return f"""agent Walker{number} {{
  var x, y: int = {start};
  var tx, ty: int;
  init tx >= {start} && ty >= {start};
  action east {{ post x' == x + 1; }}
  action north {{ post y' == y + 1; }}
  behaviour {{
    lazy ns goal arrived: x == tx && y == ty
      iter
        decreases (tx - x) + (ty - y)
        invariant {start} <= x <= tx && {start} <= y <= ty
      {{
        case {{
          x < tx => do east;
          x >= tx && y < ty => do north;
        }}
      }}
  }}
}}
"""


def walks(count: int, edited: bool = False) -> str:
    """Grid walks that each start elsewhere, so that no two share a proof."""
    moved = count // 2 if edited else None
    return "".join(walker(n, count if n == moved else n) for n in range(count))


def why3_walks(count: int) -> str:
    """The same loops, contracts, invariants and variants as `walks`, in WhyML."""
    functions = (
        f"""  let walker{start} (tx ty: int) : (end_x: int, end_y: int)
    requires {{ tx >= {start} /\\ ty >= {start} }}
    ensures {{ end_x = tx /\\ end_y = ty }}
  =
    let ref x = {start} in
    let ref y = {start} in
    while x <> tx || y <> ty do
      variant {{ (tx - x) + (ty - y) }}
      invariant {{ {start} <= x <= tx /\\ {start} <= y <= ty }}
      if x < tx then x <- x + 1
      else if y < ty then y <- y + 1
    done;
    (x, y)
"""
        for start in range(count)
    )
    return f"module Walks\n  use int.Int\n{''.join(functions)}end\n"


def agent(declarations: str, goal: str, steps: Iterable[str]) -> str:
    plan = "".join(f"      {step}\n" for step in steps)
    behaviour = f"  behaviour {{\n    {goal} seq_and {{\n{plan}    }}\n  }}\n"
    return f"agent Worker {{\n  {declarations}\n{behaviour}}}\n"


def counting_actions(length: int) -> str:
    """Each precondition depends on all the steps before it."""
    return agent(
        "var x: int; init x >= 0; action add(k: int) { pre x >= k; post x' == x + 1; }",
        f"ns goal done: x >= {length}",
        (f"do add({k});" for k in range(length)),
    )


def chained_goals(length: int) -> str:
    """Each goal starts from the satisfaction condition of the one before."""
    return agent(
        "var x: int = 0; action add { post x' == x + 1; }",
        f"ns goal done: x == {length}",
        (f"ns goal at{k}: x == {k + 1} do add;" for k in range(length)),
    )


def failing_actions(length: int) -> str:
    """Each step may fail, and leaves only a bound on the state."""
    return agent(
        "var x: nat = 0; action add(k: int) { pre x >= k; post x' > x; gpf true; }",
        f"goal done: x >= {length}",
        (f"do add({k});" for k in range(length)),
    )


def sensed_branches(length: int) -> str:
    """Each step branches on a variable that the world changes between steps."""
    return "environment { var wet: bool; }\n" + agent(
        "var x: nat = 0; action add(k: int) { post x' == x + k; }",
        f"ns goal done: x >= {length}",
        (
            f"ns goal at{k}: x > {k} case {{ wet => do add(1); else => do add(2); }}"
            for k in range(length)
        ),
    )


SEQUENCES: dict[str, Callable[[int], str]] = {
    "actions": counting_actions,
    "goals": chained_goals,
    "actions that may fail": failing_actions,
    "branches on the world": sensed_branches,
}

MOVES = """
  action step_x(to: int) { pre x != to; post x' == if x < to then x + 1 else x - 1; }
  action step_y(to: int) { pre y != to; post y' == if y < to then y + 1 else y - 1; }
"""


def journey(suffix: str, tx: str, ty: str) -> str:
    now, later = f"abs(x - {tx}) + abs(y - {ty})", f"abs(x' - {tx}) + abs(y' - {ty})"
    return f"""lazy ns goal there{suffix}: x == {tx} && y == {ty}
        iter decreases {now} {{
          ns goal closer{suffix}: {later} < {now}
            case {{ x != {tx} => do step_x({tx}); y != {ty} => do step_y({ty}); }}
        }}"""


def tour(stops: int, as_tree: bool) -> str:
    """A journey to each stop in turn: by uses of one tree, or by written-out copies of it."""
    places = [(str(3 * k + 1), str(7 * k % 31)) for k in range(stops)]
    goal = f"ns goal done: x == {places[-1][0]} && y == {places[-1][1]}"
    if not as_tree:
        copies = (journey(str(k), tx, ty) for k, (tx, ty) in enumerate(places))
        return agent(f"var x, y: int;{MOVES}", goal, copies)
    body = journey("", "tx", "ty")
    tree = f"tree go(var x: int, var y: int, tx: int, ty: int) {{{MOVES}  {body}\n}}\n"
    return tree + agent("var x, y: int;", goal, (f"use go(x, y, {a}, {b});" for a, b in places))
