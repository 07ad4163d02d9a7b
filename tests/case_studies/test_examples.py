"""Every example of the book and the notes has a command, or a reason why not."""

import shlex
from collections import Counter

import pytest

import bayesbio as bb
from bayesbio.cli import app
from bayesbio.registry.resolve import subject_of

NUMBERED = {"I": 12, "II": 4, "III": 16, "IV": 8, "V": 10, "VI": 10, "VII": 9, "IX": 22, "X": 27, "XI": 13}
OTHERS = """
    sec-3.8.2 sec-3.8.3 ex-3.18 ex-5.15 ex-7.8 sec-8.1.1 sec-8.1.4 sec-8.2.1 sec-8.2.2 12.1.2 12.2a 12.2b 12.3a 12.3b
    12.3c 13.1.3.1a 13.1.3.1b 13.2.2.1a 13.2.2.1b 13.2.3.1a 13.2.3.1b 14.2.1 14.3.1a 14.3.1b 14.3.2 15.1.2a 15.1.2b
    15.1.3.1a 15.1.3.1b 15.2 15.4.2 16.2.4 16.2.5.2a 16.2.5.2b 16.3.1.1 16.3.1.2
"""
NOTES = """
    alpha-particles water-pipes tumours side-effect-elicitation side-effect babies tonsils aircraft exercise-1
    exercise-2 exercise-3 side-effect-slope-prior babies-smoke-coding tuition-data-missing exercise-1-indices
    software-name text-damage
"""
EXAMPLES = [f"{chapter}.{number + 1}" for chapter, count in NUMBERED.items() for number in range(count)]
EXAMPLES += [*OTHERS.split(), *(f"notes:{name}" for name in NOTES.split())]
COMMANDS = {example: command for case in bb.cases() for example, command in case.examples.items()}


def test_each_example_belongs_to_one_case():
    assert Counter(example for case in bb.cases() for example in {*case.examples, *case.omitted}) == Counter(EXAMPLES)


def test_those_are_the_examples_of_the_catalogue(book_data):
    import yaml

    if not (files := sorted((book_data.parent / "catalogue").glob("*.yaml"))):
        pytest.skip("there is no catalogue beside the book's data")
    ids = []
    for path in files:
        entries, prefix = yaml.safe_load(path.read_text("utf-8")), "notes:" * (path.stem == "farrow")
        ids += [f"{prefix}{entry['id']}" for entry in entries["examples"] + entries.get("inconsistencies", [])]
    assert sorted(ids) == sorted(EXAMPLES)


@pytest.mark.parametrize("example", COMMANDS)
def test_the_command_is_well_formed(example):
    if not (command := COMMANDS[example]).startswith("bayesbio "):
        assert compile(command, example, "exec").co_names
        return
    name, *words = shlex.split(command)[1:]
    arguments = app.parse_args([name, *words], exit_on_error=False)[1].args
    assert all(subject_of(model).name for model in arguments if isinstance(model, str))
