"""Table 15.3 of Lesaffre & Lawson (2012), for the constant hazard.

The Weibull row and Table 15.4 come from a posterior that does not converge at the default settings.
"""

from bayesbio import Computed, Erratum, Workbench

_WHY = "From JAGS on the same model."
_JAGS_ERROR = 3  # of its DIC
_TABLE = {
    ("dic", "root_cd4"): ("6115", None),
    ("p_dic", "root_cd4"): ("545.8", "553"),
    ("dic", "Surv"): ("1665", "1559"),
    ("p_dic", "Surv"): ("82.5", "23"),
    ("dic", ""): ("7780", "7667"),
    ("p_dic", ""): ("628.3", "576"),
}


def _share(criterion: str, outcome: str, printed: str, right: str | None) -> Computed:
    def compute(bench: Workbench) -> tuple[float, float]:
        shares, error = bench.once("shares", lambda: (bench.fit().residuals(), bench.fit().criteria()["dic_mcse"]))
        total = shares.loc[shares.index.str.startswith(outcome), criterion].sum()
        return total, error * (1 if criterion == "dic" else 0.5) * (1 if right else 2**0.5)

    part = {"root_cd4": "of the counts", "Surv": "of the deaths", "": "in all"}[outcome]
    title = f"{'DIC' if criterion == 'dic' else 'pD'} {part}"
    erratum = Erratum(right, _WHY) if right else None
    return Computed("15.4.2", title, printed, compute, erratum=erratum, slack=_JAGS_ERROR if right else 0)


FIGURES = [_share(*key, *numbers) for key, numbers in _TABLE.items()]
