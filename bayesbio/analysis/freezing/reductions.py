"""Tells a statistic of the fitted data from a sum, maximum or other reduction that is worked out anew."""

from ...model.ir.expressions import Call, Expr, Over, Ref, free_indexes, names_read, walk
from .changes import Changes
from .dimensions import Dimension, bare_indexes, references
from .roles import Roles
from .scope import Scope, is_pair, reads_at

EQUALITIES = ("equal", "equals")


class Reductions:
    """Classifies reductions. Give it the statements of the posterior before those that are only reported."""

    def __init__(self, roles: Roles, changes: Changes) -> None:
        self.roles = roles
        self.dimensions = roles.dimensions
        self.changes = changes
        self._frozen_subjects: set[str] = set()

    def dimension(self, terms: Over) -> Dimension | None:
        return self.dimensions.of_loop(terms.loops[0], terms.body)

    def is_statistic(self, terms: Over, scope: Scope) -> bool:
        if not self._is_across_fit(terms, scope):
            return False
        if (subject := self._subject(terms)) is None:
            return True
        if scope.target.name in self.roles.in_posterior:
            self._frozen_subjects.add(subject)
        # A sum of squared residuals, or the rank of a group's effect, describes all the outcomes or groups that
        # there are. But if the model is centred on such a statistic, what undoes the centring must use the same one.
        return subject in self._frozen_subjects

    def _subject(self, terms: Over) -> str | None:
        names = names_read(terms)
        if names & self.roles.from_outcomes:
            return "outcomes"
        is_data = all(name in self.roles.fitted.constants for name in names)
        return None if is_data or self.dimension(terms) in self.dimensions.rows else "group effects"

    def _is_across_fit(self, terms: Over, scope: Scope) -> bool:
        """Whether it runs across the rows or the groups, rather than within one of them."""
        dimensions = self.dimensions
        dimension = self.dimension(terms)
        (loop,) = terms.loops
        rows = scope.over(dimensions.rows) & free_indexes(terms)
        ends = loop.start, loop.stop
        if any(bare_indexes(end) & scope.over([dimension]) for end in ends):
            return False  # a running total
        effects = names_read(terms) & self.roles.drawn - self.roles.fitted.constants.arrays.keys()
        if effects and bare_indexes(terms.body) & (scope.over([dimension]) - {loop.index}):
            return False  # the same, with weights that follow from the positions, as in a moving average
        if (
            self.changes.replicates
            and self.roles.outcomes & names_read(terms)
            and dimension not in dimensions.of_outcomes
        ):
            return not free_indexes(*ends)  # the total of a multinomial outcome
        reads = [ref for ref, _ in references(terms.body)]
        if dimension in dimensions.rows:
            # Each row may give a range of its own, or a weight for each of the other new rows.
            weighted = any(is_pair(ref, {loop.index}, rows) and ref.name not in self.roles.reads for ref in reads)
            return not weighted and not any(reads_at(end, rows) for end in ends)
        if rows:
            return dimension in dimensions.of_outcomes and self.keeps_record(terms)
        groups = scope.over(dimensions.replaced) - {loop.index}  # `sum(w[j, ])` belongs to group j alone
        return dimension in dimensions.replaced and not any(is_pair(ref, {loop.index}, groups) for ref in reads)

    def keeps_record(self, expr: Expr) -> bool:
        """In a table of subjects by visits, a subject who keeps an effect also keeps the mean of the fitted visits."""
        roles = self.roles
        is_data = all(name in roles.fitted.constants and name not in roles.outcomes for name in names_read(expr))
        return is_data and self.changes.replaces_records and roles.subjects_keep_effects

    def membership(self, terms: Over) -> Expr | None:
        """The test by which a statistic picks the rows of one group, if the new data have new groups."""
        for node in walk(terms.body):
            if isinstance(node, Call) and node.function in EQUALITIES:
                for column, group in (node.args, node.args[::-1]):
                    is_column = isinstance(column, Ref) and column.name in self.changes.with_new_groups
                    is_group = free_indexes(group) and free_indexes(group) <= free_indexes(terms)
                    if is_column and is_group and free_indexes(column) == {terms.loops[0].index}:
                        return node
        return None
