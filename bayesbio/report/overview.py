"""What `run`, `compare` and a notebook show of some fits, in order."""

from collections.abc import Sequence

from ..analysis.findings import Findings
from . import checks
from .blocks import Block, Text
from .effects import asked_blocks
from .estimates import estimate_tables
from .extras import extra_blocks
from .labels import Labels, alias_definitions
from .regression import default_prior_warnings, headers


def warnings(labels: Labels) -> list[Text]:
    return [*(Text(text, "bad") for text in labels.alarms), *(Text(text, "caution") for text in labels.caveats)]


def prior_legend(labels: Labels) -> list[Text]:
    return [Text(definition) for definition in alias_definitions(labels.aliases)]


def overview(
    findings: Findings, *, hpd: bool = False, priors: bool = False, monitored: int = 500
) -> list[Sequence[Block]]:
    """Paragraphs of blocks. The verdicts come last, where a terminal leaves them in view."""
    labels = Labels(findings)
    questions = dict.fromkeys(fit.problem.question for fit in findings.fits if fit.problem.question)
    convergence = checks.convergence_table(labels)
    opening = [
        Text(labels.title),
        *map(Text, questions),
        *headers(labels),
        *prior_legend(labels),
        *checks.improper_priors(labels),
    ]
    paragraphs: list[Sequence[Block]] = [
        [*opening, *warnings(labels)],
        *([table] for table in estimate_tables(labels, ["HPD" if hpd else "equal-tailed"], monitored=monitored)),
        *([block] for block in asked_blocks(labels, hpd=hpd)),
        *([block] for block in extra_blocks(labels)),
        *([block] for block in (checks.prior_blocks(labels) if priors else ())),
        *([[convergence], [checks.cost_table(labels)]] if convergence else []),
        [*checks.methods(labels)],
        [*checks.convergence_verdicts(labels), *checks.agreement_verdicts(labels), *default_prior_warnings(labels)],
    ]
    return [paragraph for paragraph in paragraphs if paragraph]
