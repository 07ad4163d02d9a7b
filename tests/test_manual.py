"""The manual's examples run, and its generated pages are up to date."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesbio as bb

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    path.stem: blocks
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (blocks := re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.S))
}


def the_reader_s_objects():
    """Simulated stand-ins for the files and names that some examples take the reader to have."""
    rng, patient, week = np.random.default_rng(0), np.arange(240) // 4, np.arange(240) % 4
    level, slope, end = (each[patient] for each in (*rng.normal(size=(2, 60)), rng.uniform(0.5, 6, 60).round(2)))
    score = 10 + 2 * level + (1 + 0.5 * slope) * week + rng.normal(size=240)
    visits = pd.DataFrame({"patient": patient, "week": week, "month": week, "score": score, "cd4": score})
    visits = visits.assign(arm=patient % 2, time=end, followed=end, death=1 * (patient % 3 > 0))[week < end]
    for name in ("visits.csv", "trial.csv"):
        visits.to_csv(name, index=False)
    frame = pd.DataFrame(rng.normal(size=(80, 4)), columns=["y", "age", "sex", "bmi"]).assign(centre=np.arange(80) % 3)
    colon = {"etype": 1, "rx": np.resize(["Obs", "Lev", "Lev+5FU"], 240), "age": rng.uniform(30, 80, 240)}
    colon |= {name: rng.integers(2, size=240) for name in ("status", "sex", "node4")}
    pd.DataFrame(colon).to_csv("colon.csv")
    chains = bb.fit("osteoporosis", seed=0)
    return {"bb": bb, "visits": visits, "frame": frame, "new": frame[:3], "b0": chains["beta0"], "b1": chains["beta1"]}


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == [], "run docs/generate.py"


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = the_reader_s_objects()
    for example in EXAMPLES[page]:
        exec(example, names)
    assert [name for name, thing in names.items() if isinstance(thing, bb.Comparison) and thing.agree is False] == []
