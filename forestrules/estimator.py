"""A rule set as a scikit-learn estimator, for pipelines and grid searches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from forestrules.core.data.inference import parse_table
from forestrules.core.data.roles import read_weights
from forestrules.core.data.statistics import find_blank_columns, refuse_blank_columns
from forestrules.core.data.table import Column
from forestrules.core.declaration import get_options
from forestrules.core.errors import get_registered
from forestrules.core.selection.options import Options
from forestrules.core.trees.ensemble import TrainingConfig
from forestrules.workflows.loading import screen_columns
from forestrules.workflows.new_forests import build_weka_config, choose_forest_options
from forestrules.workflows.paths import select_public_path
from forestrules.workflows.public import Forest, publish
from forestrules.workflows.splits import DataSplit

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
except ModuleNotFoundError as error:
    raise ImportError("The estimators need scikit-learn; install forestrules[sklearn].") from error
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import FLOAT_DTYPES, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from forestrules.core.arrays import Floats
from forestrules.core.data import cells
from forestrules.core.data.dataset import Dataset
from forestrules.core.data.floats import widen_floats
from forestrules.core.data.frequencies import expand_counts
from forestrules.core.data.label_types import infer_label_type
from forestrules.core.data.schema import Attribute, generate_matrix_names, make_nominal
from forestrules.core.errors import InputError
from forestrules.readers.conversion import convert_to_frame, is_data_frame
from forestrules.readers.frames import read_frame
from forestrules.readers.models import sklearn_forests
from forestrules.readers.models.columns import choose_target_name
from forestrules.readers.models.sklearn_trees import require_trees
from forestrules.workflows.settings import Settings


class RuleSetEstimator(BaseEstimator):  # type: ignore[misc]
    """Trains a forest, and predicts with a few rules selected from it.

    Parameters
    ----------
    n_rules : int or str, default="auto"
        The size, as `rules` is in `forestrules.simplify`.
    method, loss, heuristic : str, optional
        As in `forestrules.simplify`.
    options : dict, optional
        Any other keywords of `forestrules.simplify`.
    forest : scikit-learn forest, optional
        It is cloned and fitted. By default Weka's RandomForest is trained, which also takes frames with columns of
        labels and dates.
    trees : int, optional
        The size of Weka's forest; by default 100, or on many rows fewer.
    forest_options : str, default=""
        Its other options, as on Weka's command line.
    keep : list of str, default=()
        ID-like columns of a frame that Weka's forest is to use all the same.
    random_state : int, RandomState or None, default=1
        Seeds the method, and the forest unless that has a seed of its own.

    Attributes
    ----------
    rules_ : RuleSet
        The rules that predict.
    path_ : RulePath
        The path that they were taken from.
    forest_ : Forest
    """

    def __init__(
        self,
        n_rules: int | str = "auto",
        *,
        method: str | None = None,
        loss: Any = None,
        heuristic: str | None = None,
        options: Mapping[str, Any] | None = None,
        forest: Any = None,
        trees: int | None = None,
        forest_options: str = "",
        keep: Sequence[str] = (),
        random_state: Any = 1,
    ) -> None:
        self.n_rules = n_rules
        self.method = method
        self.loss = loss
        self.heuristic = heuristic
        self.options = options
        self.forest = forest
        self.trees = trees
        self.forest_options = forest_options
        self.keep = keep
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Select the rules. `groups` has a label for each row; rows with one label are not counted as
        separate evidence."""
        settings, data = self._build_settings(), self._attach_target(self._build_dataset(X, reset=True), y)
        if sample_weight is not None:
            column = Column(Attribute("sample_weight"), _validate_per_row(sample_weight, data).astype(float))
            data = replace(data, weights=read_weights(column, "The data", data.row_numbers))
        if groups is not None:
            data = replace(data, groups=pd.factorize(_validate_per_row(groups, data), use_na_sentinel=False)[0])
        data = expand_counts(data) if settings.weights_count_rows else data
        split = DataSplit(screen_columns(data.take_training_rows()))
        threads = getattr(self.forest, "n_jobs", None) or 1
        problem = split.build_problem(
            partial(self._build_training_config, split.data, settings), settings, threads=threads
        )
        self.forest_, self.path_ = publish(problem.forest, Forest), select_public_path(problem, settings)
        self.rules_ = self.path_.at(settings.size_on_path)
        return self

    def _build_dataset(self, X: Any, *, reset: bool) -> Dataset:
        """Columns are matched by position, as in scikit-learn, which also checks a frame's column names."""
        X = convert_to_frame(X) if is_data_frame(X) else X
        is_frame = isinstance(X, pd.DataFrame)
        has_labels = is_frame and self.forest is None and not all(dtype.kind in "iuf" for dtype in X.dtypes)
        matrix = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=has_labels,
            accept_sparse="csr",
            dtype=FLOAT_DTYPES,
            ensure_all_finite=False,
        )
        if is_frame and not has_labels:  # column by column, since one matrix would hide which are float32
            X = pd.DataFrame(
                {
                    index: series.array if series.dtype.kind == "f" else matrix[:, index].astype(float)
                    for index, (_, series) in enumerate(X.items())
                }
            )
        is_named = hasattr(self, "feature_names_in_")
        names = (
            [cells.clean_text(name) for name in self.feature_names_in_]
            if is_named
            else generate_matrix_names(self.n_features_in_)
        )
        table = parse_table(read_frame(X if is_frame else matrix, names=names))
        return table.keep_columns(self.keep if is_named and self.forest is None else names)

    def _match_rows(self, X: Any) -> Dataset:
        """Match `X` to the rules' schema.

        Only a tested column with no value at all is refused, since a cross-validation fold may be mostly missing.
        """
        schema, tested_indices = self.rules_.schema, self.rules_.antecedents.attributes
        rows = self._build_dataset(X, reset=False).match_schema(schema, tested_indices, classes=False)
        missing_fractions = find_blank_columns(schema, tested_indices, rows.columns)
        refuse_blank_columns({name: fraction for name, fraction in missing_fractions.items() if fraction == 1}, "X")
        return rows

    def _attach_target(self, table: Dataset, y: Any) -> Dataset:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        name, y = getattr(y, "name", None), column_or_1d(y, warn=True)
        check_consistent_length(table.y, y)
        if not isinstance(name, str) or not name or name in table.schema.names:
            name = choose_target_name(table.schema.names)
        return self._encode_target(table, name, y)

    def _encode_target(self, table: Dataset, name: str, y: Any) -> Dataset:
        raise NotImplementedError

    def _build_settings(self) -> Settings:
        state = self.random_state
        seed = (
            int(state) % 2**31 if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31 - 1)
        )
        for name in self.options or ():
            get_registered(get_options(Options), name, "option")
        parameters = {name: getattr(self, name) for name in ("method", "loss", "heuristic", "trees", "forest_options")}
        specified = {"rules": self.n_rules, "seed": seed, **parameters, **(self.options or {})}
        return Settings.from_specified(specified, model=self.forest is not None)

    def _build_training_config(self, data: Dataset, settings: Settings) -> TrainingConfig:
        if self.forest is None:
            return build_weka_config(settings, choose_forest_options(data, settings))
        require_trees(self.forest)
        classes = () if data.schema.is_regression else tuple(self.classes_.tolist())
        return sklearn_forests.SklearnTrainingConfig(clone(self.forest), data.schema, classes, seed=settings.seed)


class RuleSetClassifier(ClassifierMixin, RuleSetEstimator):  # type: ignore[misc]
    __doc__ = RuleSetEstimator.__doc__

    def predict_proba(self, X: Any) -> Floats:
        """Return class probabilities. The winner of a tie is raised by one ULP, so that the argmax equals `predict`."""
        check_is_fitted(self)
        probabilities = self.rules_.apply_link(self.rules_.scores(self._match_rows(X)))
        order = self.rules_.tie_order
        winners = order[probabilities[:, order].argmax(axis=1)]
        tied = np.flatnonzero(probabilities.argmax(axis=1) != winners)
        probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.classes_[self.rules_.predict_codes(self._match_rows(X))]

    def _encode_target(self, table: Dataset, name: str, y: Any) -> Dataset:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; rules need rows of two or more classes.")
        target = make_nominal(name, *map(cells.format_cell, self.classes_.tolist()))
        target = replace(target, label_type=infer_label_type(self.classes_.tolist()))
        return replace(table, schema=replace(table.schema, target=target), y=codes.astype(np.int32))


class RuleSetRegressor(RegressorMixin, RuleSetEstimator):  # type: ignore[misc]
    __doc__ = RuleSetEstimator.__doc__

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.rules_.scores(self._match_rows(X))[:, 0]

    def _encode_target(self, table: Dataset, name: str, y: Any) -> Dataset:
        target_values = widen_floats(
            check_array(y, ensure_2d=False, dtype=FLOAT_DTYPES, ensure_min_samples=2, input_name="y")
        )
        schema = replace(table.schema, target=Attribute(name))
        return replace(table, schema=schema, y=np.zeros(len(table), np.int32), target_values=target_values)


def _validate_per_row(values: Any, data: Dataset) -> Any:
    values = np.asarray(values)
    if values.shape != (len(data),):
        raise InputError(
            f"sample_weight and groups need one value for each of the {len(data):,} rows, not the shape {values.shape}."
        )
    return values
