"""Short searches on the labels, which tell how much of them a few rules explain."""

import math

from forestrules.core.fitting.objective import compute_penalty
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.best_models import SizeBudget
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.model import Model
from forestrules.core.selection.distil.moves.search import MoveSearch


def fit_pilot_model(search: MoveSearch, model: Model) -> tuple[Model, int]:
    """Return a model whose residuals give the noise and the outliers of a regression, and its condition count."""
    for pin in search.candidates.build_pinned():
        model = model.replace_rule(None, pin)
    selector = ForwardSelector(search, model, SizeBudget(False, 0, math.inf))
    for _ in range(config.MAX_PILOT_STEPS):
        if not selector.step() or selector.rate < search.penalties.base:
            break
        model = selector.latest
    return model, sum(rule.n_conditions for rule in model.rules)


def estimate_rule_loss(search: MoveSearch, model: Model) -> float:
    """Estimate the loss on new rows of the best very short rule set."""
    selector = ForwardSelector(search, model, SizeBudget(counts_rules=False))
    for _ in range(config.N_PROBE_STEPS):
        selector.step()
    return min(
        record.loss
        - compute_penalty(record.parameters, model.output_count, model.objective.ridge)[0]
        + config.OPTIMISM * size
        for size, record in selector.records.best.items()
    )
