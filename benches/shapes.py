"""Right designs that grow along one axis each, for the growth benchmark."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

MOWER = Path(__file__).resolve().parent.parent / "examples/mower.gdt"


def lines(parts: Iterable[str]) -> str:
    return "".join(f"{part}\n" for part in parts)


def names(prefix: str, count: int) -> str:
    return ", ".join(f"{prefix}{k}" for k in range(count))


def levels(count: int) -> str:
    """Levels of priority. Each has a job at its own place, and those above may suspend it."""
    jobs = lines(
        f"""  var done{k}: bool = false;
  action work{k} {{ pre at == {k}; post done{k}'; }}
  behaviour level{k} {{
    priority {k};
    trigger asked{k} && !done{k} from world;
    suspendable ns goal job{k}: done{k}
      on resume {{ do go({k}); }}
      seq_and {{ do go({k}); do work{k}; }}
  }}"""
        for k in range(count)
    )
    return f"""environment {{ var {names("asked", count)}: bool; }}
agent Robot {{
  var at: 0..{count} = 0;
  action go(place: 0..{count}) {{ post at' == place; }}
{jobs}}}
"""


def guards(count: int) -> str:
    """Arms of a `react`, each with a long action, under an emergency stop that has a bound."""
    arms = lines(
        f"      alarm{k} => seq_and {{ do drive({k}); await !alarm{k} from world; }}"
        for k in range(count)
    )
    return f"""environment {{ var estop, {names("alarm", count)}: bool; }}
agent Mower {{
  var blade, rolling: bool = false;
  respond estop => !blade && !rolling within 4 steps;
  long action drive(to: nat) {{
    pre !estop; during !blade; start rolling'; post !rolling'; cancel !rolling';
  }}
  long action cut {{ pre !estop; start blade'; post !blade'; cancel !blade'; }}
  behaviour {{
    trigger true;
    react {{
      estop => await !estop from world;
{arms}
      else => do cut;
    }}
  }}
}}"""


def message_kinds(count: int) -> str:
    """Kinds of message. One agent sends each once, and another has a handler for each."""
    kinds = range(count)
    return f"""{lines(f"message tell kind{k}(value: 0..3) where value != 3;" for k in kinds)}
agent Sender {{
  sends {names("kind", count)};
  behaviour {{ seq_and {{
{lines(f"    send kind{k}(1) to Receiver;" for k in kinds)}  }} }}
}}
agent Receiver {{
  receives {names("kind", count)};
  var latest: 0..2 = 0;
{lines(f"  behaviour take{k} {{ on kind{k}(value); latest := value; }}" for k in kinds)}}}
"""


def bare_mower() -> str:
    return re.sub(r"//.*", "", MOWER.read_text())


def mowers(count: int) -> str:
    """Copies of the mower example, each with a lawn and weather of its own."""
    top_level = r"\b(STRIPS|FULL|DOCK|Place|Strip|raining|cut|Mower)\b"
    return lines(re.sub(top_level, rf"\g<1>{k}", bare_mower()) for k in range(count))


def mower_counters(count: int) -> str:
    """The mower example, with counters that each cut adds to and nothing reads."""
    counting = "".join(f"counter{k}' == counter{k} + 1 && " for k in range(count))
    declared = f"agent Mower {{ var {names('counter', count)}: nat = 0;"
    text = bare_mower().replace("agent Mower {", declared)
    return text.replace("post cut'", f"post {counting}cut'")


def set_size(count: int) -> str:
    """Elements of a set, whose size a counter follows."""
    return f"""type Slot = 1..{count};
agent Store {{
  var full: set of Slot = {{}};
  var stored: 0..{count} = 0;
  invariant stored == size(full);
  action fill(slot: Slot) {{ pre !(slot in full); post full'[slot] && stored' == stored + 1; }}
  behaviour {{
    trigger stored < {count};
    pick slot: Slot where !(slot in full) {{ do fill(slot); }}
  }}
}}
"""


def square(side: int) -> str:
    """The side of a grid, a constant, that two nested loops sweep."""
    rows_done = "(forall x: 1..row - 1, y: Side :: !dirty[x, y])"
    return f"""type Side = 1..{side};
environment {{ shared dirty: array[Side, Side] of bool; }}
agent Sweeper {{
  action sweep(x, y: Side) {{ post !dirty'[x, y]; }}
  behaviour {{
    ns goal swept: forall x: Side, y: Side :: !dirty[x, y]
      for row in 1..{side} invariant {rows_done} {{
        for column in 1..{side}
          invariant {rows_done} && forall y: 1..column - 1 :: !dirty[row, y]
        {{
          if dirty[row, column] {{ do sweep(row, column); }}
        }}
      }}
  }}
}}
"""


def case_width(count: int) -> str:
    """Arms of one `case`, each a transition of a state machine."""
    actions = lines(
        f"  action leave{k} {{ pre mode == mode{k}; "
        f"post mode' == mode{(k + 1) % count} && moves' == moves + 1; }}"
        for k in range(count)
    )
    arms = lines(f"      mode == mode{k} => do leave{k};" for k in range(count))
    return f"""enum Mode {{ {names("mode", count)} }}
agent Machine {{
  var mode: Mode = mode0;
  var moves: nat = 0;
{actions}  behaviour {{
    trigger moves < 5;
    ns goal moved: moves' > moves case {{
{arms}    }}
  }}
}}
"""


def sensors(count: int) -> str:
    """Sensors with an invariant each, read one after the other for their peak."""
    declared = lines(f"  var s{k}: 0..100; invariant s{k} <= 90;" for k in range(count))
    reads = lines(f"    if s{k} > peak {{ peak := s{k}; }}" for k in range(count))
    return f"""environment {{
{declared}}}
agent Meter {{
  var peak: 0..90 = 0;
  behaviour {{ seq_and {{
{reads}  }} }}
}}
"""


def pipeline(count: int) -> str:
    """Agents in a row, each of which waits until the one before it is done."""
    flags = lines(f"  shared done{k}: bool = false; stable done{k};" for k in range(count))
    waits = ["", *(f"await done{k}; " for k in range(count - 1))]
    stages = lines(
        f"agent Stage{k} {{ behaviour {{ "
        f"ns goal passed: done{k} seq_and {{ {wait}done{k} := true; }} }} }}"
        for k, wait in enumerate(waits)
    )
    return f"environment {{\n{flags}}}\n{stages}"


def lock_sharers(count: int) -> str:
    """Agents that each use one resource under its lock."""
    users = lines(
        f"""agent User{k} {{
  action enter {{ pre !in_use; post in_use'; }}
  action leave {{ post !in_use'; }}
  behaviour {{ seq_and sync in_use {{ do enter; do leave; }} }}
}}"""
        for k in range(count)
    )
    return f"environment {{ shared in_use: bool = false; }}\n{users}"


# Each with the size at which it has its target.
SHAPES: dict[Callable[[int], str], int] = {
    levels: 30,
    guards: 30,
    message_kinds: 50,
    mowers: 10,
    mower_counters: 20,
    set_size: 100,
    square: 128,
    case_width: 1000,
    sensors: 1000,
    pipeline: 300,
    lock_sharers: 200,
}
