"""Each assignment can be solved from its text and its data file alone, and only by its owner.

The solutions below use other code than the answer keys do, as a student's would.
"""

import io
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cpscli.course.assignments.release import WEEKS, make_assignment

SENSORS = ["vibration", "temperature", "flow", "pressure"]


def find_numbers(text):
    return [int(number) for number in re.findall(r"\b\d+", text)]


def compute_macro_f1(y_true, y_pred):
    return metrics.f1_score(y_true, y_pred, average="macro")


def predict_unlabelled(features, y):
    model = LinearDiscriminantAnalysis().fit(features[: len(y)], y)
    return model.predict_proba(features[len(y) :])


def solve_week_1(data, introduction, numbers):
    y = data.label.dropna().to_numpy()
    vendor = data.vendor.dropna().to_numpy()
    (fault,) = numbers[0]
    yield metrics.precision_recall_fscore_support(y == fault, vendor == fault, average="binary")[:2]
    yield compute_macro_f1(y, vendor), compute_macro_f1(y, 0 * y)
    period, _, _, lag = numbers[2]
    y_test = y[period::period]
    y_pred = y[period - lag :: period][: len(y_test)]
    yield np.mean(y_test == y_pred), compute_macro_f1(y_test, y_pred)
    *weeks, _, gap = numbers[3]
    is_kept = np.ones(len(y), dtype=bool)
    for week in weeks:
        is_kept[max(672 * week - gap, 0) : 672 * (week + 1) + gap] = False
    yield is_kept.sum(), (y[is_kept] > 0).sum()
    yield predict_unlabelled(data[SENSORS].rolling(5, min_periods=1).mean(), y).argmax(axis=1)


def solve_week_2(data, introduction, numbers):
    *_, kept_percent, _, miss_cost = find_numbers(introduction)
    y = data.label.dropna()
    risk = data.risk.dropna()
    yield 1 / y.value_counts(normalize=True).sort_index()
    yield metrics.roc_auc_score(y == 2, risk), metrics.average_precision_score(y == 2, risk)
    has_alarm = risk / (1 - risk) * kept_percent / 100 > 1 / miss_cost
    _, false_alarms, misses, _ = metrics.confusion_matrix(y == 2, has_alarm).ravel()
    yield 1 / (1 + miss_cost), 1000 * (false_alarms + miss_cost * misses) / len(y)
    _, window_count, length, step, kernel_size, hidden_size = numbers[3]
    feature_map = np.ones(length)
    for _ in range(2):
        feature_map = np.correlate(feature_map, np.ones(kernel_size))
    yield range(0, 10**4, step)[window_count - 1] + length, len(feature_map) * hidden_size
    features = data[SENSORS].rolling(5, min_periods=1).mean()
    yield predict_unlabelled(features, y == 2)[:, 1] > 1 / (1 + miss_cost)


def locate_step(series):
    """Return the size and the row of the largest step in a series' mean, by its CUSUM."""
    rows = np.arange(200, len(series) - 200)
    cusum = np.abs(np.cumsum(series - series.mean()))[rows] / np.sqrt(rows * (len(series) - rows))
    return cusum.max() / series.std(), rows[cusum.argmax()]


def solve_week_3(data, introduction, numbers):
    values = data.to_numpy()
    window = numbers[0][0]
    yield [ks_2samp(column[:window], column[-window:]).statistic for column in values.T]
    clusters = [[row] for row in values[:3, :2]]
    for row in values[3 : numbers[1][-3] + 1, :2]:
        min(clusters, key=lambda rows: np.linalg.norm(np.mean(rows, axis=0) - row)).append(row)
    yield [np.mean(rows, axis=0) for rows in clusters]
    node_count = numbers[2][0]
    signs = np.repeat([1, -1], node_count) / node_count
    nodes = np.vstack([values[:node_count], values[-node_count:]])
    yield -signs @ metrics.pairwise_distances(nodes) @ signs
    differences = np.diff(values, axis=0)
    pairs = np.transpose(np.triu_indices(values.shape[1], 1)).tolist()
    for series_by_columns in (
        {(index,): column for index, column in enumerate(values.T)},
        {(index,): abs(column) for index, column in enumerate(differences.T)},
        {tuple(pair): differences[:, pair].prod(axis=1) for pair in pairs},
    ):
        steps = {columns: locate_step(series) for columns, series in series_by_columns.items()}
        columns = max(steps, key=steps.get)
        yield steps[columns][1], *columns


def solve_week_4(data, introduction, numbers):
    labelled = data.dropna()
    tolerance = numbers[0][1]
    alarms = np.flatnonzero(labelled.alarm)
    changes = np.flatnonzero(np.diff(labelled.duty)) + 1
    delays = []
    for lags in alarms - changes[:, None]:
        delays += [lag for lag in lags if -tolerance / 4 <= lag <= tolerance][:1]
    yield 2 * len(delays) / (len(alarms) + len(changes)), np.mean(delays)
    warm_start = numbers[1][0]
    p = labelled.error.expanding().mean()
    s = np.sqrt(p * (1 - p) / (p.index + 1))
    best_row = warm_start
    for row in p.index[warm_start:]:
        best_row = min(row, best_row, key=lambda index: p[index] + s[index])
        if p[row] + s[row] > p[best_row] + 3 * s[best_row]:
            break
    yield row, p[row]
    counts = pd.get_dummies(labelled.label).rolling(numbers[2][0]).sum().dropna()
    yield (counts == 0).mean()[1:]
    means = data[SENSORS].rolling(5, min_periods=1).mean()
    deviations = means - means.rolling(200, min_periods=1).median()
    yield predict_unlabelled(deviations, labelled.label).argmax(axis=1)


SOLVERS = {1: solve_week_1, 2: solve_week_2, 3: solve_week_3, 4: solve_week_4}


@cache
def draw_assignment(week, student, seed=b"secret"):
    return make_assignment(seed, week, student)


@cache
def solve_assignment(week, student):
    assignment = draw_assignment(week, student)
    data = pd.read_csv(io.StringIO(assignment.data.to_csv(index=False)))
    numbers = [find_numbers(question.text) for question in assignment.questions]
    answers = SOLVERS[week](data, assignment.introduction, numbers)
    return [np.asarray(answer, dtype=float).ravel() for answer in answers]


def mark_assignment(assignment, answers):
    pairs = zip(assignment.questions, answers, strict=True)
    return [question.mark(answer)[0] for question, answer in pairs]


@pytest.mark.parametrize("student", ["ada", "bob"])
@pytest.mark.parametrize("week", WEEKS)
def test_independent_solution_earns_all_ten_points(week, student):
    assignment = draw_assignment(week, student)
    points = mark_assignment(assignment, solve_assignment(week, student))
    assert points == [question.points for question in assignment.questions]
    assert sum(points) == 10


@pytest.mark.parametrize(("student", "seed"), [("bob", b"secret"), ("ada", b"another secret")])
@pytest.mark.parametrize("week", WEEKS)
def test_answers_for_another_student_or_seed_earn_nothing(week, student, seed):
    assignment = draw_assignment(week, student, seed)
    assert not any(mark_assignment(assignment, solve_assignment(week, "ada")))


@pytest.mark.parametrize("week", [1, 2, 4])
def test_data_file_has_only_sensors_in_the_rows_to_predict(week):
    assignment = draw_assignment(week, "ada")
    withheld_rows = assignment.data[-len(assignment.questions[-1].expected) :]
    assert list(withheld_rows.dropna(axis=1, how="all")) == SENSORS


def test_week_4_model_on_raw_readings_earns_nothing():
    assignment = draw_assignment(4, "ada")
    labels = assignment.data.label.dropna().to_numpy(int)
    y_pred = predict_unlabelled(assignment.data[SENSORS], labels).argmax(axis=1)
    assert assignment.questions[-1].mark(y_pred)[0] == 0
