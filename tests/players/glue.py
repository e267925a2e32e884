"""Writes the programs that give `play.py`'s calls to the C and the Rust controllers.

It learns a design's types from its Python package, and spells them by the rules of the manual.
"""

import dataclasses
import enum
import importlib
import json
import re
import shutil
import typing
from pathlib import Path
from typing import Any


class Agent:
    def __init__(self, package: "Package", number: int, name: str, samples: Any) -> None:
        self.number, self.name = number, snake(name)
        self.module: Any = importlib.import_module(f"d{package.number}.{self.name}")
        chance, draw = samples["Random"](0), f"draw_{self.name}"
        self.initial = samples.get(f"{draw}_initial", lambda _: None)(chance)
        drawn = [samples[f"{draw}_outcome"](chance) for _ in range(2000)]
        self.outcomes = list({type(it): it for it in drawn}.values())
        classes = [it for it in vars(self.module).values() if isinstance(it, type)]
        self.actions = [it for it in classes if self.module.Action in it.__bases__]
        self.goals = list(getattr(self.module, "Goal", []))
        self.is_timed = hasattr(self.module.Controller, "expire")
        self.is_long = hasattr(self.module.Controller, "finish")
        self.is_family = hasattr(self.module.Controller, "ids")


class Package:
    def __init__(self, number: int, agents: list[str], samples: Any) -> None:
        module = importlib.import_module(f"d{number}")
        self.number, self.params = number, module.Parameters()
        self.env = module.Environment.unchecked(self.params)
        self.variables: list[str] = importlib.import_module(f"d{number}.support").LOCKS
        self.agents = {name: Agent(self, at, name, samples) for at, name in enumerate(agents)}
        self.enums = [it for it in vars(module).values() if isinstance(it, enum.EnumType)]
        self.enums = [it for it in self.enums if not it.__name__.endswith(("Kind", "Error"))]
        self.enums.remove(module.Ending)


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def fields(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]


def variant(outcome: Any) -> str:
    return type(outcome).__name__.replace("Success", "Succeeded").replace("Failure", "Failed")


def taken_in_rust(path: str, record: Any) -> str:
    return path + " { " + "".join(f"{name}: Cells::take(), " for name in fields(record)) + "}"


def put_in_rust(prefix: str, record: Any) -> str:
    return "".join(f"{prefix}{name}.put(); " for name in fields(record))


def rust(package: Package) -> str:
    name = f"d{package.number}"
    text = f'pub mod {name} {{ include!("{name}/{name}.rs"); }}\n'
    text += f"design!({name}, {json.dumps(package.variables)});\n"
    enums = {f"{name}::{it.__name__}" for it in package.enums}
    environment = taken_in_rust("Environment", package.env)
    text += f"fn {name}(agent: i64) {{ use {name}::*; match agent {{\n"
    for agent in package.agents.values():
        outcomes = actions = ""
        for at, it in enumerate(agent.outcomes):
            report = f"({taken_in_rust(type(it).__name__, it)})" if fields(it) else ""
            outcomes += f"{at} => Outcome::{variant(it)}{report}, "
        for at, it in enumerate(agent.actions):
            put = put_in_rust("", it)
            pattern = f"Action::{it.__name__} {{ {', '.join(fields(it))} }}"
            actions += f"{pattern} => {{ {at}i64.put(); {put} }} "
            for hint in typing.get_type_hints(it).values():
                if isinstance(hint, enum.EnumType) and hint.__module__ == agent.module.__name__:
                    enums.add(f"{name}::{agent.name}::{hint.__name__}")
        text += f"""{agent.number} => {{ use {name}::{agent.name}::*; serve! {{
            ids: [{"id" if agent.is_family else ""}],
            initial: [{taken_in_rust("Initial", agent.initial) if agent.initial else ""}],
            goals: [{"Goal" if agent.goals else ""}],
            now: [{"0" if agent.is_timed else ""}],
            long: [{"finish" if agent.is_long else ""}],
            env: {environment}, |env: &Environment| {{ {put_in_rust("env.", package.env)} }},
            outcome: match next() {{ {outcomes} _ => panic!() }},
            action: |action: Action| match action {{ {actions} }},
        }} }}\n"""
    return text + "_ => panic!() } }\n" + "".join(f"cells!({it});\n" for it in enums)


def each_in_c(macro: str, path: str, record: Any) -> str:
    """The macro is given each field, and its first cell."""
    hints = typing.get_type_hints(record if isinstance(record, type) else type(record))
    first = {name: "[0]" * str(hint).count("list[") for name, hint in hints.items()}
    return "".join(f"{macro}({path}{it}, {path}{it}{first[it]}); " for it in fields(record))


def c(package: Package) -> str:
    name = f"d{package.number}"
    text = f'#include "{name}/src/{name}.c"\n#define PKG(word) {name}_##word\n'
    text += f"#define DEFAULTS {name.upper()}_PARAMETERS_DEFAULT\n"
    text += f"#define TAKE_ENV {each_in_c('TAKE', 'env.', package.env)}\n"
    text += f"#define PUT_ENV {each_in_c('PUT', 'env.', package.env)}\n"
    text += '#include "arbiter.h"\n'
    header = Path(f"c/{name}/include/{name}.h").read_text()

    def spelt(prefix: str, camel: str) -> str:
        """`Act12` may be `act12` or `act1_2`."""
        found = re.search(rf"\b{prefix}_({'_?'.join(camel)}) ?[,=\n]", header, re.I)
        assert found, camel
        return found[1].lower()

    for agent in package.agents.values():
        prefix, outcomes, actions = f"{name}_{agent.name}", "", ""
        for at, it in enumerate(agent.outcomes):
            word = spelt(f"{prefix}_outcome", variant(it))
            kind = f"{prefix}_outcome_{word}".upper()
            report = each_in_c("TAKE", f"outcome.as.{word}.", it)
            outcomes += f"if (variant == {at}) {{ outcome.kind = {kind}; {report} }} "
        for at, it in enumerate(agent.actions):
            word = spelt(f"{prefix}_action", it.__name__)
            kind = f"{prefix}_action_{word}".upper()
            put = each_in_c("PUT", f"step.action.as.{word}.", it)
            actions += f"if (step.action.kind == {kind}) {{ put({at}); {put} }} "
        macros = {
            "AGT(word)": f"{prefix}_##word",
            "SAVED_BYTES": f"{prefix.upper()}_SAVED_BYTES",
            "TAKE_OUTCOME": outcomes,
            "PUT_ACTION": actions,
            "ID": "id, " if agent.is_family else "",
            "NOW": "0, " if agent.is_timed else "",
        }
        flags = {"GOALS": agent.goals, "TIMED": agent.is_timed, "LONG": agent.is_long}
        macros |= {flag: "" for flag, holds in flags.items() if holds}
        if agent.initial:
            macros["TAKE_INITIAL"] = each_in_c("TAKE", "initial.", agent.initial)
        text += "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
        text += '#include "serve.h"\n'
        text += "".join(f"#undef {macro.split('(')[0]}\n" for macro in macros)
    calls = [
        f"if (agent == {it.number}) {name}_{it.name}_serve(); " for it in package.agents.values()
    ]
    return text + f"void {name}(int64_t agent) {{ (void)agent; {''.join(calls)} }}\n"


def write_programs(packages: list[Package]) -> None:
    here, names = Path(__file__).parent, [f"d{package.number}" for package in packages]
    main = (here / "serve.rs").read_text() + "".join(map(rust, packages))
    Path("rust/main.rs").write_text(main + f"const DESIGNS: &[fn(i64)] = &[{', '.join(names)}];\n")
    for name, package in zip(names, packages, strict=True):
        Path(f"c/{name}.c").write_text(c(package))
    for header in ["arbiter.h", "serve.h"]:
        shutil.copy(here / header, "c")
    table = "".join(f"void {name}(int64_t);\n" for name in names)
    table += f"static void (*const designs[])(int64_t) = {{{', '.join(names)}}};\n"
    Path("c/main.c").write_text((here / "main.c").read_text().replace("// DESIGNS\n", table))
