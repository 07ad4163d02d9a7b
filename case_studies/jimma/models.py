"""Each model is a formula, and one of the longitudinal building blocks."""

import bayesbio as bb

GROWTH = "weight ~ sqrt(month) + girl + mother_age + (1 + sqrt(month) | child)"


def growth() -> bb.Model:
    return bb.formula(GROWTH)


def incomplete() -> bb.Model:
    from bayesbio.fields import longitudinal

    return longitudinal.with_missing_covariate(GROWTH, "mother_age")


def selection(current: float | None = None) -> bb.Model:
    from bayesbio.fields import longitudinal

    return longitudinal.with_dropout(bb.formula(GROWTH, vague=True), "month", current=current, given="sqrt(month)")


def clinic() -> bb.Model:
    from bayesbio.fields import survival

    return survival.model("Surv(start, stop, visited) ~ underweight + (1 | child)", vague=True)
