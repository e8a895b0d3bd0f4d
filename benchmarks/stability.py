"""How often rules recur when the rows or the seed change, beside their AUC, for `distil`, SIRUS and EBM.

python -m benchmarks.stability [DATA...] [--methods distil SIRUS EBM] [--seed N]

DATA is a public data set's name, or a file with one of two classes in its last column.
"""

import argparse
import warnings
from collections import defaultdict
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import forestrules as fr
from benchmarks.common import measure_cpu_time, print_table
from benchmarks.data import CLASSIFICATION, get_title, load_dataset
from benchmarks.peer_models import build_encoder
from forestrules.core.rules.similarity import MIN_JACCARD_INDEX

POOL_ROWS, RARE_POOL_ROWS, RARE_FRACTION = 1250, 3750, 0.05  # the second if a class is below that fraction
TEST_ROWS, SAMPLE_COUNT, SEEDS = 6000, 4, (1, 2, 3)


class FittedModel(NamedTuple):
    probabilities: np.ndarray  # (test rows,) of the second class
    size: int  # conditions; for EBM, the cells of its score tables
    is_raised: np.ndarray | None = None  # (rules, test rows) the side of each rule that favours the second class
    conflicts: np.ndarray | None = None  # (rules,) whether its points oppose its lift on the training rows


def fit_distil(train: fr.Dataset, test: fr.Dataset, seed: int) -> dict[str, FittedModel]:
    def describe_rules(rules: fr.RuleSet) -> FittedModel:
        raises = (rules.heads == 1)[:, np.newaxis]
        in_test, in_train = ((rules.coverage(rows).toarray().T != 0) == raises for rows in (test, train))
        conflicts = in_train @ (train.y - train.y.mean()) < 0
        return FittedModel(rules.predict_proba(test)[:, 1], rules.n_conditions, in_test, conflicts)

    path = fr.select(fr.train_forest(train, seed=seed, threads=1), train, seed=seed)
    sizes = {"distil default": None, "distil 10": 10, "distil 20": 20}
    return {title: describe_rules(path.at(conditions=size)) for title, size in sizes.items()}


def fit_sirus(train: fr.Dataset, test: fr.Dataset, seed: int) -> dict[str, FittedModel]:
    from sirus import SirusClassifier

    encode = build_encoder(train)
    model, x = (
        SirusClassifier(num_rules=10, num_trees=1000, random_state=seed).fit(encode(train), train.y),
        encode(test),
    )
    is_raised = [
        np.all([(x[:, split.feature] < split.value) == (split.op == "<") for split in rule.conditions], axis=0)
        == (rule.output_in > rule.output_out)
        for rule in model.rules_
    ]
    size = sum(len(rule.conditions) for rule in model.rules_)
    return {"SIRUS": FittedModel(model.predict_proba(x)[:, 1], size, np.array(is_raised))}


def fit_ebm(train: fr.Dataset, test: fr.Dataset, seed: int) -> dict[str, FittedModel]:
    from interpret.glassbox import ExplainableBoostingClassifier

    types = ["nominal" if attribute.is_nominal else "continuous" for attribute in train.schema.attributes]
    model = ExplainableBoostingClassifier(feature_types=types, n_jobs=1, random_state=seed).fit(
        train.columns.T, train.y
    )
    size = sum(np.count_nonzero(weights) for weights in model.bin_weights_)
    return {"EBM": FittedModel(model.predict_proba(test.columns.T)[:, 1], size)}


METHODS = {"distil": fit_distil, "SIRUS": fit_sirus, "EBM": fit_ebm}


def compute_stability(models: list[FittedModel]) -> float:
    """Return the percentage of one model's rules that recur in another, as a mean over the ordered pairs."""
    if models[0].is_raised is None:
        return np.nan

    def compute_recurrence(first: np.ndarray, second: np.ndarray) -> float:
        recurs = []
        for is_raised in first:
            side = is_raised.mean() <= 0.5  # the smaller side is compared
            rows, other_rows = is_raised == side, second == side
            intersections, unions = (other_rows & rows).sum(axis=1), (other_rows | rows).sum(axis=1)
            recurs.append((intersections >= MIN_JACCARD_INDEX * unions.clip(min=1)).any())
        return np.mean(recurs or [0])

    return 100 * np.mean([compute_recurrence(*pair) for pair in permutations([model.is_raised for model in models], 2)])


def measure_dataset(data: fr.Dataset, method: str, seed: int) -> dict[str, dict[str, float]]:
    """Return the metrics of each model that `method` gives. Any two samples share three quarters of their rows."""
    order = np.random.RandomState(seed).permutation(len(data))
    pool_size = RARE_POOL_ROWS if data.class_weights.min() < RARE_FRACTION * len(data) else POOL_ROWS
    pool, test = order[:pool_size], data.take(order[pool_size:][:TEST_ROWS])
    samples = [data.take(np.delete(pool, slice(index, None, SAMPLE_COUNT + 1))) for index in range(SAMPLE_COUNT)]
    fit = METHODS[method]
    by_sample, seconds = zip(*(measure_cpu_time(partial(fit, rows, test, SEEDS[0])) for rows in samples), strict=True)
    by_seed = [by_sample[0], *(fit(samples[0], test, other) for other in SEEDS[1:] if method != "EBM")]
    metrics = {}
    for title in by_sample[0]:
        models, seeded_models = ([fitted[title] for fitted in fits] for fits in (by_sample, by_seed))
        conflicts = [model.conflicts for model in models if model.conflicts is not None]
        metrics[title] = {
            "AUC": 100 * np.mean([roc_auc_score(test.y, model.probabilities) for model in models]),
            "stability": compute_stability(models),
            "seed stability": compute_stability(seeded_models),
            "sign conflicts": 100 * np.concatenate(conflicts).mean() if conflicts else np.nan,
            "size": np.mean([model.size for model in models]),
            "CPU seconds": np.median(seconds),
        }
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="*", default=[name for name, shape in CLASSIFICATION.items() if shape[2] == 2])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seed", type=int, default=0, help="of the row order")
    arguments, results = parser.parse_args(), defaultdict(dict)
    warnings.simplefilter("ignore")
    for name in arguments.data:
        data = load_dataset(name, "classification")
        for method in arguments.methods:
            for title, metrics in measure_dataset(data, method, arguments.seed).items():
                results[title][get_title(name)] = metrics
    frames = {title: pd.DataFrame(by_task) for title, by_task in results.items()}
    means = pd.DataFrame({title: frame.mean(axis=1) for title, frame in frames.items()})
    print_table(
        ["method", *means.index],
        ([title, *(f"{value:.1f}".replace("nan", "") for value in values)] for title, values in means.items()),
    )
    print_table(
        ["AUC / stability", *frames],
        (
            [
                task,
                *(
                    "{AUC:.1f} / {stability:.0f}".format(**frame[task]).removesuffix(" / nan")
                    for frame in frames.values()
                ),
            ]
            for task in map(get_title, arguments.data)
        ),
    )


if __name__ == "__main__":
    main()
