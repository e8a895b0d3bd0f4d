"""Cross-fitted boosting of shallow oblivious trees with random thresholds: the low-variance half of the teacher.

One model is trained without each fold. Their out-of-fold scores stop the training and measure the noise of the labels.
"""

from typing import NamedTuple

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.fitting.losses import Loss, compute_loss_terms, evaluate_loss
from forestrules.core.selection.distil import config
from forestrules.core.selection.distil.binned_dataset import BinnedDataset
from forestrules.core.selection.distil.binning import IS_MISSING, MISSING_BIN


class BoostedScores(NamedTuple):
    mean: Floats  # (outputs, rows of the dataset) over the models of all folds
    out_of_fold: Floats  # (outputs, training rows)
    out_of_fold_loss: float


def fit_boosted_scores(
    dataset: BinnedDataset, loss: Loss, targets: Floats, intercepts: Floats, folds: Ints, rng: np.random.Generator
) -> BoostedScores:
    """Train on the first rows of `dataset`, which have `targets` and `folds`, and score all of its rows."""
    n_training, n_folds = len(folds), int(folds.max()) + 1
    scores = np.tile(intercepts[:, np.newaxis], (n_folds, 1, len(dataset.by_row)))
    fold_targets = [targets * (folds != fold) for fold in range(n_folds)]
    has_weight = targets[: loss.output_count] > 0  # ordered by first row, so that the order of labels has no effect
    occurring_outputs = sorted(np.flatnonzero(has_weight.any(axis=1)), key=lambda output: has_weight[output].argmax())

    def evaluate_scores() -> BoostedScores:
        out_of_fold = scores[folds, :, np.arange(n_training)].T
        return BoostedScores(
            scores.mean(axis=0), out_of_fold, float(compute_loss_terms(loss, out_of_fold, targets).values.sum())
        )

    best, stale_count = evaluate_scores(), 0
    null_loss = best.out_of_fold_loss
    for _ in range(min(config.MAX_CHECKS, config.MAX_ROW_CHECKS // n_training)):
        learning_rate = min(config.LEARNING_RATE * (null_loss / best.out_of_fold_loss) ** 2, config.MAX_LEARNING_RATE)
        for fold in range(n_folds):
            rows = rng.permutation(np.flatnonzero(folds != fold))[: config.SPLIT_ROWS].astype(np.uint32)
            outputs = rng.choice(occurring_outputs, config.ROUNDS_PER_CHECK)
            columns, masks = _draw_tests(dataset, n_training, rng)
            _add_trees(
                loss.kind,
                dataset.by_column,
                fold_targets[fold],
                rows,
                outputs,
                columns,
                masks,
                learning_rate,
                config.LEAF_RIDGE,
                scores[fold],
            )
        current = evaluate_scores()
        best, stale_count = (
            (current, 0) if current.out_of_fold_loss < best.out_of_fold_loss else (best, stale_count + 1)
        )
        if stale_count == config.MAX_STALE_CHECKS or best.out_of_fold_loss < config.MIN_NOISE * null_loss:
            break
    return best


def _draw_tests(dataset: BinnedDataset, n_training: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw the columns and masks, (trees, levels, candidates), from which each level of each tree takes its test."""
    depth = config.MIN_TREE_DEPTH + int(np.searchsorted(config.DEEPER_TREE_ROWS, n_training))
    shape = config.ROUNDS_PER_CHECK, depth, min(config.SPLIT_CANDIDATES, 2 * len(dataset.widths))
    columns = rng.integers(len(dataset.widths), size=shape)
    is_missing = dataset.by_column[columns, rng.integers(n_training, size=shape)] == MISSING_BIN
    bins = rng.integers(np.maximum(1, dataset.widths[columns] - (is_numeric := dataset.n_listable[columns] < 0)))
    return columns, np.where(is_missing, IS_MISSING, np.where(is_numeric, (2 << bins) - 1, 1 << bins))


@kernel
def _add_trees(
    kind: int,
    bins: Ints,
    targets: Floats,
    split_rows: Ints,
    outputs: Ints,
    columns: Ints,
    masks: Ints,
    learning_rate: float,
    ridge: float,
    scores: Floats,
) -> None:
    """Add trees to `scores`. A tree's tests are chosen on `split_rows` for one output, and its leaves fit all."""
    rows, leaves = np.empty(targets.shape[1], np.uint32), np.empty(bins.shape[1], np.uint32)
    for row in range(len(rows)):
        rows[row] = row
    training_scores, n_leaves = np.empty((len(scores), len(rows))), 1 << columns.shape[1]
    for tree in range(len(columns)):
        for output in range(len(scores)):
            for row in range(len(rows)):
                training_scores[output, row] = scores[output, row]
        _, gradient, hessian, coupling = evaluate_loss(kind, training_scores, targets, rows)
        for output in range(len(scores)):
            for row in range(len(rows)):
                hessian[output, row] -= coupling[output, row] * coupling[output, row]
        leaves[:] = 0
        for level in range(columns.shape[1]):
            best_gain, best = -1.0, 0
            for candidate in range(columns.shape[2]):
                column_bins, mask = bins[columns[tree, level, candidate]], masks[tree, level, candidate]
                sums, output, gain = np.zeros((n_leaves, 2)), outputs[tree], 0.0
                for row in split_rows:
                    leaf = np.uint64(2 * np.int64(leaves[row]) + (mask >> np.int64(column_bins[row]) & 1))
                    sums[leaf, 0] += gradient[np.uint64(output), row]
                    sums[leaf, 1] += hessian[np.uint64(output), row]
                for index in range(n_leaves):
                    gain += sums[index, 0] * sums[index, 0] / (sums[index, 1] + ridge)
                if gain > best_gain * (1 + 1e-9):
                    best_gain, best = gain, candidate
            column_bins, mask = bins[columns[tree, level, best]], masks[tree, level, best]
            for row in range(len(leaves)):
                leaves[row] = 2 * np.int64(leaves[row]) + (mask >> np.int64(column_bins[row]) & 1)
        for output in range(len(scores)):
            sums = np.zeros((n_leaves, 2))
            for row in range(len(rows)):
                sums[leaves[row], 0] += gradient[output, row]
                sums[leaves[row], 1] += hessian[output, row]
            for index in range(n_leaves):
                sums[index, 0] *= -learning_rate / (sums[index, 1] + ridge)
            for row in range(len(leaves)):
                scores[output, row] += sums[leaves[row], 0]
