"""The part of an emitter that PyMC and NumPyro share: steps as the body of a Python function."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar

from bayesbio.model.ir.expressions import Const, Expr, names_read
from bayesbio.model.ir.statements import Distribution
from bayesbio.model.lowering.program import (
    Allocate,
    Assign,
    Loops,
    Observe,
    Program,
    Repeat,
    Sample,
    Score,
    Simulate,
    Step,
    Store,
)
from bayesbio.model.tables.densities import family_of

from .arrays import ArrayPrinter
from .helpers import expressions_of, functions_used
from .names import Names, identifier


def indented(lines: Iterable[str]) -> list[str]:
    return ["    " + line if line else line for line in lines]


class PythonEmitter(ABC):
    library: ClassVar[str]  # the array module's name in the source
    header: ClassVar[str]
    functions: ClassVar[Mapping[str, str]]
    distributions: ClassVar[Mapping[str, str]]
    definitions: ClassVar[Mapping[str, str]]  # source that is included if the program uses the name

    def __init__(self, program: Program, names: Names) -> None:
        self.program, self.names = program, names
        self.printer = ArrayPrinter(program, names.__getitem__, self.library, self.functions)

    def source(self) -> str:
        body = self.lines(self.program.steps)
        arguments = [self.names[name] for name in self.program.inputs]
        if self.program.afterwards or self.program.omitted:
            arguments.append("quantities=False")
            body += [
                "",
                "if quantities:  # what follows from each draw of the parameters",
                *indented(self._afterwards()),
            ]
        signature = ", ".join(["*", *arguments] if arguments else [])
        if len(signature) > 90:
            signature = "\n" + textwrap.fill(signature, 100, initial_indent="    ", subsequent_indent="    ") + ",\n"
        code = [*self._helpers(), "\n".join(self.function(signature, body))]
        extras = [text for name, text in self.definitions.items() if any(f"{name}(" in part for part in code)]
        return "\n\n\n".join(textwrap.dedent(part).strip() for part in (self.header, *extras, *code)) + "\n"

    def _afterwards(self) -> list[str]:
        program = self.program
        lines = self.lines(step for step in program.afterwards if step not in program.steps)
        drawn = {step.name for step in program.steps + program.afterwards if isinstance(step, Sample | Simulate)}
        lines += [self.record(self.names[name]) for name in program.outputs if name not in drawn]
        lines += [f"# {identifier(name)} is left out: this engine cannot draw it." for name in program.omitted]
        return lines if any(not line.startswith("#") for line in lines) else [*lines, "pass"]

    def _helpers(self) -> list[str]:
        printer = ArrayPrinter(self.program, identifier, self.library, self.functions)
        definitions = ((row, row.definition) for row in functions_used(self.program) if row.definition is not None)
        return [
            f"def {row.name}({', '.join(map(identifier, row.parameters))}):\n    return {printer.aligned(body, ())}"
            for row, body in definitions
        ]

    def lines(self, steps: Iterable[Step]) -> list[str]:
        return [line for step in steps for line in self._step(step)]

    def _step(self, step: Step) -> list[str]:
        printer = self.printer
        match step:
            case Assign(name, loops, expr, event):
                return [
                    f"{self.names[name]} = {printer.aligned(expr, loops) if event else printer.filled(expr, loops)}"
                ]
            case Allocate(name):
                return [f"{self.names[name]} = {self.library}.zeros({printer.shape(self.program.shapes[name])})"]
            case Store(target, loops, expr):
                subscripts, axes = printer.subscripts(target, loops)
                ordered = tuple(sorted(loops, key=lambda loop: axes.index(loop.index) if loop.index in axes else -1))
                return [self.store(self.names[target.name], subscripts or "[...]", printer.aligned(expr, ordered))]
            case Repeat():
                return self._recurrence(step)
            case Sample(name, loops, event, _, _, _, None):
                return [f"{self.names[name]} = {self.flat(step)}"]
            case Sample(name, loops, event, distribution=Distribution() as native) | Simulate(
                name, loops, event, native
            ):
                return [
                    f"{self.names[name]} = {self.sample(self.names[name], self._spelt(native, loops), loops, event)}"
                ]
            case Observe(name, loops, value, distribution):
                site = self.names.new(name if name not in self.names.of else f"{name}_observed")
                return [self.observe(site, self._spelt(distribution, loops), value, loops)]
            case Score(name, loops, expr, _):
                site = self.names.new(name if name not in self.names.of else f"{name}_observed")
                terms = printer.filled(expr, loops)
                terms = self.functions.get("literal", "{}").format(terms) if isinstance(expr, Const) else terms
                return [self.score(site, f"{self.library}.sum({terms})" if loops else terms)]
        raise TypeError(step)

    def _recurrence(self, step: Repeat) -> list[str]:
        self.printer.turns[step.loop.index] = turn = self.names.new("turn")
        state = list(dict.fromkeys(part.target.name for part in step.body if isinstance(part, Store)))
        local_names = {*state, *(part.name for part in step.body if isinstance(part, Assign))}
        read = (
            names_read(*(expr for part in step.body for expr in expressions_of(part)))
            - local_names
            - self.program.inputs.keys()
        )
        changed, fixed = ([self.names[name] for name in names] for names in (state, sorted(read)))
        function, body = self.names.new(f"advance_{changed[0]}"), self.lines(step.body)
        del self.printer.turns[step.loop.index]
        return self.repeat(function, turn, changed, fixed, self.printer.size(step.loop.stop), body)

    def _spelt(self, distribution: Distribution, loops: Loops) -> str:
        arguments = {keyword: self.printer.aligned(expr, loops) for keyword, expr in distribution.arguments.items()}
        return self.distributions[family_of(distribution).key].format(**arguments)

    @abstractmethod
    def function(self, signature: str, body: list[str]) -> list[str]: ...

    @abstractmethod
    def store(self, name: str, subscripts: str, value: str) -> str: ...

    @abstractmethod
    def repeat(
        self, function: str, turn: str, state: list[str], fixed: list[str], count: str, body: list[str]
    ) -> list[str]: ...

    @abstractmethod
    def flat(self, step: Sample) -> str: ...

    @abstractmethod
    def sample(self, site: str, distribution: str, loops: Loops, event: Loops) -> str: ...

    @abstractmethod
    def observe(self, site: str, distribution: str, value: Expr, loops: Loops) -> str: ...

    @abstractmethod
    def score(self, site: str, total: str) -> str: ...

    @abstractmethod
    def record(self, name: str) -> str: ...
