"""CPU time to load large files, beside pandas. Run it with `python tests/data/time_reading.py`."""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from bayesbio.data import load
from bayesbio.model.inputs import Need


def seconds(action):
    return min(timeit.repeat(action, timer=time.process_time, number=1, repeat=3))


def main(path):
    rng = np.random.default_rng(1)
    rows = 1_000_000
    frame = pd.DataFrame(
        {
            "patient": np.char.add("p", rng.integers(5000, size=rows).astype(str)),
            "month": rng.integers(12, size=rows),
            "x": rng.normal(size=rows).round(6),
            "y": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows).round(6)),
        }
    )
    needs = [Need("patient", "group"), Need("month"), Need("x"), Need("y")]
    for title, options in {"CSV": {}, "quoted CSV, as R writes it": {"quoting": 2, "na_rep": "NA"}}.items():
        frame.to_csv(path, index=False, **options)
        ours, theirs = seconds(lambda: load([path], needs)), seconds(lambda: pd.read_csv(path))
        print(f"{title}, {rows:,} rows: {ours:.2f} s; pandas.read_csv {theirs:.2f} s")
    values = [("NA" if np.isnan(value) else str(value)) for value in frame["y"][:200_000]]
    texts = {
        "BUGS list": f"list(y = c({', '.join(values)}))",
        "R dump": f"y <- c({'L, '.join(map(str, frame['month'][:200_000]))}L)",
        "BUGS rectangular": "\n".join(["y[]", *values, "END"]),
    }
    for title, text in texts.items():
        path.write_text(text)
        print(f"{title}, {len(values):,} values: {seconds(lambda: load([path], [Need('y')])):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "data.txt")
