"""From a formula's terms to the statements of an ordinary model."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul

import numpy as np

from ...errors import InputError, unknown
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import ROW_LABELS, Inputs
from ...model.ir.annotations import Annotation, Ratio, Regression, Role
from ...model.ir.correlated import conditional_normal
from ...model.ir.expressions import Expr, Ref
from ...model.ir.statements import ROW, Draw
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from .areal import AREA, AREAL, area_column, areal_effect
from .coding import Coding, codings
from .coefficient_priors import centre_prior, vague_prior, weak_prior
from .defaults import (
    SD_WIDTH,
    WEAK_WIDTH,
    centred_scales,
    coefficient_bounds,
    four_digits,
    log_crude_rate,
    log_odds,
    predictor_scale,
    random_effect_bounds,
    round_up,
    widened,
)
from .families import FAMILIES, INVERSE_LINKS, ratio_of
from .outcomes import require_binary, require_family
from .syntax import Node, names_in, renamed
from .terms import Terms, expand, is_grouped
from .variables import Variables, halved_sum, labelled, slug
from .wording import Phrases, column_labels, is_interaction, plain

MAX_CORRELATED_EFFECTS = 5
MAX_DESIGN = 50_000_000


@dataclass(frozen=True)
class Formula:
    """A parsed formula, with the options that were given beside it."""

    name: str
    outcome: str
    trials: Node | None
    right: Node
    family: str
    link: str
    priors: Mapping[str, Dist]
    coefficients: Dist | None
    vague: bool = False
    family_stated: bool = True

    @property
    def weakly_informative(self) -> bool:
        """Whether the default priors are. Otherwise they are vague."""
        return self.link != "identity" and not self.vague


@dataclass(frozen=True)
class Block:
    """One term's columns in the design matrix."""

    name: str  # empty for the intercept
    title: str
    columns: Term
    spans_constant: bool = False
    is_column: bool = False  # whether the term is just a column of the data
    words: tuple[str, ...] = ()  # for each column
    is_interaction: bool = False
    has_ratios: bool = False  # whether each coefficient is a difference in the predictor that a reader can name

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(dim for dim in self.columns.dims if dim != ROW)

    def column(self, labels: tuple[str, ...], words: str) -> Block:
        """The single column that has these labels."""
        if not labels:
            return self
        return Block(
            "_".join((self.name, *labels)), " ".join((self.title, *labels)), self.columns[:, *labels], words=(words,)
        )


def _groupings(node: Node) -> list[tuple[str, ...]]:
    products = expand(node).products
    if not products or any(variable.kind != "name" for product in products for variable in product):
        raise InputError(f"After | come the columns that label the groups, as g, a:b or a/b; not {node}.")
    return [tuple(variable.value for variable in product) for product in products]


class Builder:
    """Declares a formula's model in `model`: fixed effects, smooths, spatial and random effects, then the outcome."""

    def __init__(self, formula: Formula, inputs: Inputs | None, stretch: float = 1) -> None:
        """`stretch` multiplies the outcome's spread, which sets the scales of the default priors."""
        self.formula = formula
        self.inputs = inputs
        self.model = Model(formula.name)
        self.centre, self.spread = 0.0, 1.0
        self._log_odds = 0.0
        self._offset_spread = 0.0
        self.group_counts: dict[str, int] = {}
        self._with_default_priors: set[str] = set()
        self.relative_truths: list[float] = []  # each parameter's largest true value, over the scale of its default
        has_row_labels = ROW_LABELS in inputs.labels if inputs else ROW in labelled(formula.right)
        right = renamed(formula.right, ROW, ROW_LABELS) if has_row_labels else formula.right
        terms = expand(right)
        grouped = [term for term, *_ in terms.products if is_grouped(term)]
        offsets = [term for term, *_ in terms.products if term.calls("offset")]
        smooths = [term for term, *_ in terms.products if term.calls("s")]
        areal = [term for term, *_ in terms.products if term.calls(*AREAL)]
        groups = {name for term in grouped for names in _groupings(term.parts[1]) for name in names}
        groups.update(map(area_column, areal))
        self._groups_by_row = ROW in groups
        self._has_random_slopes = False
        names = {formula.outcome, *names_in(right), *(names_in(formula.trials) if formula.trials else ())}
        self.variables = Variables(self.model, inputs, groups - {ROW} | set(labelled(right)), names)
        self.trials = self.variables.number(formula.trials) if formula.trials else None
        offset = halved_sum([self.variables.number(term) for term in offsets])
        fixed = terms.minus(Terms(tuple((term,) for term in (*grouped, *offsets, *smooths, *areal))))
        blocks = self._blocks(fixed, right, drop_repeats=not formula.coefficients)
        blocks += [
            Block(
                slug(term),
                f"the linear part of {term}",
                self.variables.columns(term)[:, 0],
                words=(f"{plain(term)}, linear part",),
            )
            for term in smooths
        ]
        if inputs:
            self._find_scale(inputs, offset)
        self.spread *= stretch
        # Without a constant among the fixed effects, the other terms must carry the outcome's level as well.
        self._spans_constant = any(block.spans_constant for block in blocks)
        level = 0 if self._spans_constant else self.centre + self._log_odds
        self.effect_scale = widened(self.spread, math.hypot(self.spread, level))
        parts = [
            *self._fixed_effects(blocks),
            *map(self._smooth, smooths),
            *(areal_effect(self, term) for term in areal),
        ]
        parts += [
            part
            for term in grouped
            for names in _groupings(term.parts[1])
            for part in self._random_effects(term, names)
        ]
        self._without_offset = halved_sum(parts)
        self._finish(self._without_offset + offset)
        statements = tuple(
            replace(s, default=True) if isinstance(s, Draw) and s.target.name in self._with_default_priors else s
            for s in self.model.declaration.statements
        )
        self.model.declaration = replace(
            self.model.declaration, statements=statements, regressions=(self._regression(),)
        )

    def _regression(self) -> Regression:
        formula = self.formula
        return Regression(formula.outcome, formula.family, formula.link, tuple(self.group_counts.items()))

    @property
    def _ratio(self) -> Ratio:
        return ratio_of(self.formula.family, self.formula.link)

    def annotate(self, name: str, annotation: Annotation) -> None:
        self.model.declaration = self.model.declaration.annotated(name, annotation)

    @property
    def undecided(self) -> set[str]:
        """The columns that may hold numbers or labels, and `row` if the data may or may not have it."""
        columns = {
            variable.name for variable in self.model.declaration.variables if variable.role == "data" and variable.dims
        }
        return columns - self.variables.in_arithmetic | ({ROW_LABELS} if self._groups_by_row else set())

    def _find_scale(self, inputs: Inputs, offset: Term) -> None:
        name = self.formula.outcome
        family = FAMILIES[self.formula.family]
        shift = self.variables.values(offset, "The offset")
        if inputs.values[name].size != len(shift):
            raise InputError(f"{name} must have one value in each of the {len(shift)} rows.")
        outcome = inputs.values[name].ravel()
        if not self.formula.family_stated:
            require_family(name, outcome)
        if self.formula.family == "binomial" and self.trials is None:
            require_binary(name, outcome)
        with np.errstate(all="ignore"):
            self.centre, self.spread = predictor_scale(family.scale(outcome), shift, self.formula.link)
        if self.formula.link == "log" and self.formula.weakly_informative:
            self.centre = log_crude_rate(outcome, shift)
        elif self.formula.weakly_informative:
            self.centre = -float(shift.mean())
        if self.formula.link != "identity":  # the other terms may have to undo the offset
            self._offset_spread = float(shift.std())
            self.spread = widened(self.spread, self._offset_spread)
        if self.formula.link not in ("identity", "log"):
            trials = np.ones(len(shift)) if self.trials is None else self.variables.values(self.trials, "The trials")
            self._log_odds = log_odds(outcome, trials)

    @property
    def _has_outcomes(self) -> bool:
        return self.inputs is not None and bool(np.isfinite(self.inputs.values[self.formula.outcome]).any())

    def largest_truth(self, name: str, mean: float = 0, variance: str = "") -> float | None:
        """How far from `mean` a simulated trial puts a parameter. The priors of a proportion need no outcome."""
        truths = (self.inputs and self.formula.link in ("identity", "log") and self.inputs.truths) or {}
        if variance in truths:
            return math.sqrt(truths[variance].max())
        return float(abs(truths[name] - mean).max()) if name in truths else None

    @property
    def stretch_for_truths(self) -> float:
        """About how many times more the outcomes of a simulated trial vary than the default priors suppose."""
        stretch = math.hypot(*self.relative_truths) if self.formula.link == "identity" else 1
        return widened(1, stretch) if self._has_outcomes else stretch or 1

    def _finish(self, predictor: Term) -> None:
        formula = self.formula
        family = FAMILIES[self.formula.family]
        if self.model.declaration.variable(formula.outcome):
            raise InputError(f"{formula.outcome} is the outcome, so it cannot also stand on the right of the formula.")
        read_last = (self._new_name("eta"), self._new_name("mu"), formula.outcome)
        if formula.link != "identity":
            predictor = self.model.derive(
                self._new_name("eta"), predictor, description="linear predictor", reported=False
            )
        mu = self.model.derive(self._new_name("mu"), INVERSE_LINKS[formula.link](predictor), description=family.meaning)
        if formula.link == "log" and AREA in self.model.declaration.labels:
            self.model.derive(self._new_name("risk"), fn.exp(self._without_offset), description="relative risk")
        self.model.observe(formula.outcome, family.likelihood(mu, self))
        declaration = self.model.declaration  # the many effects come after the few parameters that describe them
        reordered = sorted(
            declaration.statements, key=lambda statement: statement.target.name in (*self.effects, *read_last)
        )
        self.model.declaration = replace(declaration, statements=tuple(reordered))
        if not any(variable.role == "parameter" for variable in declaration.variables):
            raise InputError("The formula leaves nothing to estimate.")
        self._check_prior_names()

    def _check_prior_names(self) -> None:
        if self._has_random_slopes and not self.inputs:
            return  # those of a factor are named after its levels, which only the data give
        parameters = [variable.name for variable in self.model.declaration.variables if variable.role == "parameter"]
        if unknown_names := [name for name in self.formula.priors if name not in parameters]:
            raise unknown("parameter", unknown_names[0], parameters)

    @property
    def effects(self) -> set[str]:
        variables = self.model.declaration.variables
        return {v.name for v in variables if v.annotation and v.annotation.role == "group effect"}

    def _new_name(self, name: str) -> str:
        return self.variables.new_name(name)

    def parameter(
        self, name: str, default: Dist, description: str, dims: Sequence[str] = (), *, about: Annotation
    ) -> Term:
        name = self._new_name(name)
        prior = self.formula.priors.get(name, default)
        if not (self.inputs or dims) and isinstance(prior, Dist) and (prior.batch_dims() or prior.rank):
            prior = default  # until the data make the parameter an array too
        parameter = self.model.parameter(name, prior, dims=dims, description=description)
        self.annotate(name, about)
        if prior is default and prior is not self.formula.coefficients and about.role != "group effect":
            self._with_default_priors.add(name)
        return parameter

    def sd(self, name: str, variance: str, scale: float, of: str, words: str, group: str = "") -> Term:
        """The variance is the parameter if it is given a prior. `of` and `words` say what varies."""
        about_sd, about_variance = (
            Annotation("scale", (f"{kind} of {words}",), group=group) for kind in ("SD", "variance")
        )
        truth = self.largest_truth(self._new_name(name), variance=variance) or 0
        self.relative_truths.append(truth / scale)
        tidy = four_digits if self.formula.weakly_informative else round_up
        default = dist.HalfNormal(sd=tidy(SD_WIDTH * widened(scale, truth)))
        if variance not in self.formula.priors:
            return self.parameter(name, default, f"SD of {of}", about=about_sd)
        standard_deviation = fn.sqrt(self.parameter(variance, default, f"variance of {of}", about=about_variance))
        sd = self.model.derive(name := self._new_name(name), standard_deviation, description=f"SD of {of}")
        self.annotate(name, about_sd)
        return sd

    def residual_sd(self) -> Term:
        scale = self.effect_scale
        name = self._new_name("sigma")
        truth = self.largest_truth(name, variance="sigma2")
        if self.inputs and self.inputs.truths is not None and truth is None and not self._has_outcomes:
            raise InputError(
                f"{self.formula.outcome} has no values, so nothing gives the default priors a scale. Give true values, "
                f'as --truth {name}=VALUE, or a prior to draw from, as --prior "{name} ~ HalfNormal(sd=VALUE)".'
            )
        if self.inputs and self.formula.link != "identity":
            outcome = self.inputs.values[self.formula.outcome]
            mean, scale = predictor_scale(outcome, np.zeros(outcome.shape), "identity")
            if self._offset_spread or not self._spans_constant:  # the fit can then be worse than the outcome's mean
                scale = widened(scale, math.hypot(scale, mean))
            scale = scale if self._has_outcomes else truth or scale
        return self.sd("sigma", "sigma2", scale, "the residuals", "the residuals")

    def _blocks(self, terms: Terms, source: Node, *, drop_repeats: bool = False) -> list[Block]:
        blocks = [Block("", "intercept", as_term(1), spans_constant=True, words=("intercept",))] * bool(terms.intercept)
        for coding in codings(terms, source, self.variables.has_levels):
            product = coding.product
            parts = {
                node: self.variables.columns(
                    node, every_level=node in coding.every_level, centred=node in coding.centred
                )
                for node in product
            }
            name = "_".join(map(slug, product))
            title = ":".join(map(str, product))
            columns = reduce(mul, parts.values())
            if drop_repeats and coding.repeated:
                columns = self._without_repeats(name, columns, parts, coding)
            is_column = len(product) == 1 and product[0].kind == "name" and product[0].value == name
            block = Block(name, title, columns, coding.spans_constant, is_column)
            phrases = self.variables.phrases
            is_level = coding.spans_constant and not (drop_repeats and coding.repeated)
            blocks.append(
                replace(
                    block,
                    words=column_labels(parts, block.dims, phrases),
                    is_interaction=is_interaction(parts, phrases),
                    has_ratios=not is_level and self.variables.basis_dims.isdisjoint(block.dims),
                )
            )
        return blocks

    def _without_repeats(self, name: str, columns: Term, parts: Mapping[Node, Term], coding: Coding) -> Term:
        """The cells that earlier terms do not span, along one dimension with labels such as `low:female`."""
        factors = {part.dims[1]: node for node, part in parts.items() if node in coding.every_level}
        labels = self.model.declaration.labels
        references = self.variables.reference_places
        if (count := math.prod(len(labels[dim]) for dim in factors)) * self.variables.rows > MAX_DESIGN:
            raise InputError(f"{':'.join(map(str, parts))} has {count:,} columns, which is too many for a design.")
        every_cell = itertools.product(*(range(len(labels[dim])) for dim in factors))
        cells = [
            cell
            for cell in (dict(zip(factors, places, strict=True)) for places in every_cell)
            if frozenset(factors[dim] for dim in cell if cell[dim] != references[dim]) not in coding.repeated
        ]
        position = self.variables.dimension(
            f"{name}_cell", [":".join(labels[dim][place] for dim, place in cell.items()) for cell in cells]
        )
        phrases = self.variables.phrases
        texts = [" and ".join(phrases[dim].texts[place] for dim, place in cell.items()) for cell in cells]
        if coding.repeated == {frozenset()} and len(factors) == len(parts):
            self.variables.references[position.dims[0]] = ":".join(labels[dim][references[dim]] for dim in factors)
            texts = [f"{text} (vs {' and '.join(labels[dim][references[dim]] for dim in factors)})" for text in texts]
        phrases[position.dims[0]] = Phrases(tuple(texts), selects_rows=True)
        places = {dim: as_term([cell[dim] for cell in cells])[position] for dim in factors}
        return columns[tuple(places.get(dim, slice(None)) for dim in columns.dims)]

    def _labels(self, block: Block) -> list[tuple[str, ...]]:
        return list(itertools.product(*(self.model.declaration.labels[dim] for dim in block.dims)))

    def _fixed_effects(self, blocks: Sequence[Block]) -> Iterator[Term]:
        of_columns = {block.name for block in blocks if block.is_column}  # these win their names from other terms
        columns, bounds = self._design(blocks)
        weak = self.formula.weakly_informative and not self.formula.coefficients
        constant = next((place for place, block in enumerate(blocks) if block.spans_constant), None)
        if weak and columns and constant is not None:
            bounds = centred_scales(columns, bounds, constant)
        names = []
        terms = []
        for block, bound in zip(blocks, bounds, strict=True):
            name = f"beta_{block.name}" if block.name else "intercept"
            names.append(name := self._new_name(name + "_2" * (block.name in of_columns and not block.is_column)))
            prior = weak_prior(self, name, block, bound) if weak else vague_prior(self, name, block, bound, blocks)
            role: Role = "coefficient" if block.name else "intercept"
            about = Annotation(
                role, block.words, self._ratio if block.has_ratios else "", block.title, block.is_interaction
            )
            beta = self.parameter(
                name, self.formula.coefficients or prior, self._description(block), block.dims, about=about
            )
            terms.append(fn.sum(beta * block.columns, block.dims) if block.name else beta)
        if weak and constant is not None and names[constant] in self._with_default_priors:
            centre_prior(
                self, names[constant], dict(zip(names, columns, strict=False)), dict(zip(names, bounds, strict=True))
            )
        yield from terms

    @property
    def level_width(self) -> float:
        """A very rare outcome, or a very common one, must not be pulled towards one half."""
        return abs(self._log_odds) if abs(self._log_odds) > 2 * WEAK_WIDTH else WEAK_WIDTH

    def _description(self, block: Block) -> str:
        """Nothing, if the name says it all."""
        references = ", ".join(self.variables.references[dim] for dim in block.dims if dim in self.variables.references)
        if references:
            return f"against {references}"
        return f"coefficient of {block.title}" if block.name not in ("", block.title) else ""

    def _design(self, blocks: Sequence[Block]) -> tuple[list[Array], list[Array]]:
        """Each block's columns, and the `coefficient_bounds` of those. Until there are data there are no columns."""
        ones = [np.ones(1)] * len(blocks)
        if not (self.inputs and blocks):
            return [], ones
        names = [[ElementKey.spell(b.title, labels) for labels in self._labels(b)] for b in blocks]
        rows = self.inputs.values[self.formula.outcome].size
        widths = [len(block_names) for block_names in names]
        if rows * sum(widths) > MAX_DESIGN:
            widest = blocks[widths.index(max(widths))].title
            raise InputError(
                f"The formula has {sum(widths):,} columns of {rows:,} rows, and the limit is {MAX_DESIGN:,} numbers. "
                f"{widest} has {max(widths):,}; many levels are better written as (1 | {widest})."
            )
        design = np.hstack([self.variables.values(block.columns, block.title).reshape(rows, -1) for block in blocks])
        if self.formula.coefficients:
            return [], ones
        bounds = coefficient_bounds(design, [name for block_names in names for name in block_names])
        ends = np.cumsum(widths)[:-1]
        return np.split(design, ends, axis=1), np.split(bounds, ends)

    def _smooth(self, node: Node) -> Term:
        basis = self.variables.columns(node)
        name = slug(node)
        position = self.variables.dimension(f"{name}_penalised", self.model.declaration.labels[basis.dims[1]][:-1])
        words = f"the penalised coefficients of {node}"
        sd = self.sd(f"sd_{name}", f"var_{name}", self.spread, words, words)
        about = Annotation("group effect", (words,), term=str(node))
        b = self.parameter(
            f"b_{name}", dist.Normal(mean=0, sd=sd), f"coefficient of {node}", position.dims, about=about
        )
        return fn.sum(b * basis[:, position + 1], position.dims)

    def _random_effects(self, node: Node, groups: tuple[str, ...]) -> Iterator[Term]:
        """Each effect is normal given those before it, so the engines see only scalar hierarchies."""
        terms = expand(node.parts[0])
        group = "_".join(slug(Node("name", text=name)) for name in groups)
        for term, *_ in terms.products:
            if is_grouped(term) or term.calls("offset", "s"):
                raise InputError(f"{term} cannot vary between groups.")
        if not (terms.intercept or terms.products):
            raise InputError(f"Nothing varies between the groups in {node}.")
        self._has_random_slopes |= bool(terms.products)
        codes = {name: self.model.position() if name == ROW else self.variables.column(name) for name in groups}
        dims = self._identifying_columns(codes)
        blocks = self._blocks(terms, node.parts[0])
        effects = [
            block.column(*column) for block in blocks for column in zip(self._labels(block), block.words, strict=True)
        ]
        title = ":".join(groups).replace(ROW_LABELS, ROW)
        if self.inputs:
            columns = [self.variables.values(group_codes, name) for name, group_codes in codes.items()]
            self.group_counts[title] = len(np.unique(np.column_stack(columns), axis=0))
        correlation = self._correlation(group, title, effects) if node.operators == ("|",) else None
        earlier: list[Expr] = []
        sds: list[Expr] = []
        scales = self._effect_scales(effects, correlated=correlation is not None)
        for effect, scale in zip(effects, scales, strict=True):
            name = slug(Node("name", text=f"{group} {effect.name}"))
            words = f"{effect.words[0] + ' slopes' if effect.name else 'intercepts'} by {title}"
            sd = self.sd(f"sd_{name}", f"var_{name}", scale, f"b_{name}", words, title)
            about = Annotation("group effect", (words,), term=effect.title, group=title)
            description = f"random {f'slope of {effect.title}' if effect.name else 'intercept'} for each {title}"
            sds.append(sd.expr)
            mean, conditional_sd = as_term(0), sd
            if correlation and earlier:
                given_earlier = conditional_normal(earlier, sds, correlation, len(effects))
                mean, conditional_sd = Term(given_earlier[0], dims), Term(given_earlier[1])
            b = self.parameter(f"b_{name}", dist.Normal(mean=mean, sd=conditional_sd), description, dims, about=about)
            earlier.append(b.expr)
            yield b[tuple(codes[name] for name in dims)] * effect.columns

    def _identifying_columns(self, codes: Mapping[str, Term]) -> tuple[str, ...]:
        """The columns that identify a group.

        One column alone, if it names every group: patients numbered across centres need no effect in the others.
        """
        if not self.inputs or len(codes) < 2:
            return tuple(codes)
        columns = {name: self.variables.values(group_codes, name) for name, group_codes in codes.items()}
        count = len(np.unique(np.column_stack(list(columns.values())), axis=0))
        return next(((name,) for name in reversed(columns) if len(np.unique(columns[name])) == count), tuple(codes))

    def _effect_scales(self, effects: Sequence[Block], *, correlated: bool) -> list[float]:
        """Correlated effects can be large and yet cancel, as an intercept and the slope of a calendar year do."""
        if not self.inputs:
            return [self.effect_scale] * len(effects)
        design = np.column_stack([self.variables.values(effect.columns, effect.title) for effect in effects])
        usual = [1 / float(column.std() if np.ptp(column) else abs(column[0]) or 1) for column in design.T]
        needed = random_effect_bounds(design).tolist() if correlated else usual
        return [self.effect_scale * scale for scale in map(widened, usual, needed)]

    def _correlation(self, group: str, title: str, effects: Sequence[Block]) -> Ref | None:
        """The correlation of two effects, or the correlation matrix of more. Its prior is uniform."""
        if (size := len(effects)) < 2:
            return None
        if size > MAX_CORRELATED_EFFECTS:
            raise InputError(
                f"At most {MAX_CORRELATED_EFFECTS} effects of {group} can be correlated. Write || for none."
            )
        name = f"cor_{group}"
        description = f"correlation of the effects of {group}"
        pairs = [f"correlation of {a.words[0]} and {b.words[0]} by {title}" for a in effects for b in effects]
        about = Annotation("correlation", (pairs[1],) if size == 2 else tuple(pairs), group=title)
        if size == 2:
            cor = self.parameter(name, dist.Uniform(lower=-1, upper=1), description, about=about)
        else:
            (dim,) = self.variables.dimension(f"{group}_effect", [effect.title for effect in effects]).dims
            cor = self.parameter(name, dist.LKJ(size=size, eta=1), description, (dim, dim), about=about)
        assert isinstance(cor.expr, Ref)
        return Ref(cor.expr.name)
