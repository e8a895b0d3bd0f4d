"""The move kernels, compared with a brute-force enumeration of rules."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import forestrules as fr
from forestrules.core.rules.conditions import Op
from forestrules.core.selection.distil.best_models import SizeBudget
from forestrules.core.selection.distil.binned_dataset import pack_bodies, unpack_body
from forestrules.core.selection.distil.binning import IS_MISSING
from forestrules.core.selection.distil.forward_selection import ForwardSelector
from forestrules.core.selection.distil.moves.beam import Residuals, search_beam
from forestrules.core.selection.distil.moves.moves import NEW_RULE, Moves
from forestrules.core.selection.distil.penalties import measure_bodies
from forestrules.core.selection.distil.preparation import prepare_search
from forestrules.core.selection.options import Options
from forestrules.core.selection.problem import SelectionProblem

TASKS = "binary", "multiclass", "regression"


def prepare_small_search(task, seed, **options):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 5, (400, 2)), columns=["a", "b"], dtype=float)
    frame["colour"] = rng.choice(["red", "green", "blue"], 400)
    effects = rng.normal(size=(5, 3))
    signal = effects[frame.a.astype(int), 0] + 1.5 * (frame.b > 1) * (frame.colour == "red") + rng.normal(size=400)
    frame.loc[rng.random(400) < 0.1, "b"] = np.nan
    cuts = np.quantile(signal, [0.5] if task == "binary" else [0.3, 0.7])
    data = fr.load_data(
        frame.assign(y=signal if task == "regression" else np.array([*"pqr"])[np.digitize(signal, cuts)])
    )
    options = Options(slopes=task != "regression", **options)
    return prepare_search(SelectionProblem.create(fr.train_forest(data, trees=5), data, options), options)


def list_tests(dataset):
    """List every threshold, every single label, their complements, and `is missing`."""
    tests = []
    for column, (width, label_count) in enumerate(zip(dataset.widths.tolist(), dataset.n_listable, strict=True)):
        masks = [(2 << cut) - 1 for cut in range(width - 1)] if label_count < 0 else [1 << i for i in range(width)]
        tests += [(column, mask) for mask in (*masks, *(~mask & (1 << width) - 1 for mask in masks), IS_MISSING)]
    return tests


def match_body(dataset, body):
    return np.all([mask >> dataset.by_column[column].astype(int) & 1 for column, mask in body], axis=0)


@pytest.mark.parametrize("seed", range(4))
def test_exhaustive_beam_gives_the_brute_force_gains(seed):
    dataset, rng = prepare_small_search("binary", seed)[0].dataset, np.random.default_rng(seed)
    descent, hessian = rng.normal(size=len(dataset.by_row)), rng.random(len(dataset.by_row))
    penalties, tests = rng.random(3) / 10, list_tests(dataset)

    def compute_gain(body):
        is_matched = match_body(dataset, body)
        first, second = descent[is_matched].sum(), hessian[is_matched].sum()
        gain = first * abs(first) / (2 * (second * (1 - second / hessian.sum()) + 1 + 0.25 * abs(first)))
        return gain - sum(penalties[column] for column, _ in body)

    rows, residuals = np.arange(len(descent), dtype=np.uint32), Residuals(descent, hessian, hessian.sum(), 1.0, 0.25)
    packed, gains = search_beam(dataset, penalties, np.zeros(3, np.int64), rows, residuals, np.array([3, 9, 27]))
    bodies = list(map(unpack_body, packed))
    assert gains == pytest.approx(list(map(compute_gain, bodies))) and max(map(len, bodies)) == 3
    for body in bodies:  # the last test is the best on its column, also where histograms were subtracted
        parent_count = match_body(dataset, body[:-1]).sum() if len(body) > 1 else len(rows)
        alternatives = [(*body[:-1], test) for test in tests if test[0] == body[-1][0]]
        alternatives = [other for other in alternatives if 0 < match_body(dataset, other).sum() < parent_count]
        assert compute_gain(body) == pytest.approx(max(map(compute_gain, alternatives)))


@pytest.mark.parametrize(("task", "seed"), list(product(TASKS, range(3))))
@pytest.mark.parametrize(("max_conditions", "tolerance"), [(1, 0.001), (2, 0.2)])  # the beam prunes longer rules
def test_step_matches_the_best_rule_by_brute_force(task, seed, max_conditions, tolerance):
    search, model = prepare_small_search(task, seed, max_conditions=max_conditions)
    selector = ForwardSelector(search, model, SizeBudget(True, search.penalties.base))
    selector.step()
    before, tests, pool = selector.current, list_tests(search.dataset), search.candidates
    bodies = [body for length in range(max_conditions) for body in combinations(tests, length + 1)]
    rules = {pool.get_candidate(body, head) for body in bodies for head in range(pool.sample.n_heads)} - {None}
    min_cost = min(
        selector.records.measure_model(before.model.replace_rule(None, rule))[1]
        for rule in rules
        if not pool.is_duplicate(rule, before.model.rules)
    )
    selector.step()
    assert len(rules) > 15 and selector.records.best[2].cost <= min_cost + tolerance * abs(before.cost - min_cost)


@pytest.mark.parametrize(("task", "seed"), list(product(TASKS, range(2))))
def test_estimated_gains_match_refitted_gains(task, seed):
    search, model = prepare_small_search(task, seed)
    selector = ForwardSelector(search, model, SizeBudget(counts_rules=False))
    for _ in range(2):
        selector.step()
    model, errors = selector.latest, []
    moves = Moves.concatenate(
        [*search.propose_rules(model, 0), *search.propose_rules(model, 1), *search.propose_revisions(model, 0)]
    )
    for body, head, replaced, gain, *_ in zip(*moves, strict=True):
        if gain > 0.5 and (rule := search.candidates.get_candidate(unpack_body(body), int(head))):
            refitted = model.replace_rule(None if replaced == NEW_RULE else replaced, rule)
            errors.append(abs(gain / (model.loss - refitted.loss) - 1))
    assert len(errors) > 3 and np.median(errors) < (0.05 if task == "regression" else 0.3)


def test_kernel_counts_conditions_as_they_are_printed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"all_listed": rng.choice([*"abcde"], 300), "y": rng.choice(["p", "q"], 300)})
    frame.insert(0, "some_rare", np.append(["x", "z"], rng.choice([*"abcd"], 298)))
    data = fr.load_data(frame)
    search, _ = prepare_search(SelectionProblem.create(fr.train_forest(data, trees=5), data), Options())
    tests, penalties = list(product(range(2), range(1, 31))), search.penalties._replace(condition=np.zeros(2))
    ones, conditions = np.ones(len(tests)), list(map(search.candidates.condition, tests))
    sizes, totals = measure_bodies(
        search.dataset, penalties, np.zeros(2), pack_bodies([(test,) for test in tests], 2), ones, ones
    )
    assert sizes.tolist() == [condition.size for condition in conditions]
    assert totals == pytest.approx([penalties.negation * c.size * (c.op is Op.NOT_IN) for c in conditions])
