import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from cpscli.diagnosis.evaluation import DUMMY_METHODS, Diagnosis, FoldSplit, fit_and_predict_fold
from cpscli.diagnosis.labelled_data import LabelledData
from cpscli.diagnosis.reliability import assess_faults, check_for_leak, describe_fault
from cpscli.diagnosis.signals import find_changed_signals
from cpslib import FaultClassifier
from cpslib.datasets.simulated_pump import simulate_pump
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.container import Table


def parse_output(result):
    return pd.read_csv(io.StringIO(result.stdout))


def make_data(values, labels, groups=None):
    names = [f"x{column}" for column in range(values.shape[1])]
    groups = None if groups is None else pd.Categorical(groups)
    labels = pd.Categorical(labels)
    table = Table(names, values, np.arange(len(values)), None, labels, groups)
    return LabelledData(table, labels.value_counts().argmax())


def cross_validate(data, *methods, include_random_split=False):
    diagnosis = Diagnosis.prepare(data, FaultClassifier(window_length=2, effort="quick"))
    diagnosis.methods = [*methods, *DUMMY_METHODS]
    diagnosis.cross_validate(include_random_split)
    return diagnosis


@pytest.mark.slow
def test_diagnose_saves_a_model_that_predicts(run_cli, pump):
    names = {"leak": "=1+1", "hot bearing": "<b>hot</b> $x^$"}
    options = ["--label", "FAULT ", "--save", "model", "--report", "r.html"]
    frame = pump[:2000].replace(names).assign(ticket=(pump.fault != "normal") * 7)
    result = run_cli("diagnose", frame, *options)
    scores = parse_output(result)
    assert list(scores.columns[:2]) == ["method", "macro_f1"]
    assert list(scores.method) == ["Pooled-trees", "XGBoost", "Rolling-XGBoost", *DUMMY_METHODS]
    assert scores.macro_f1[0] > 0.65 and scores.macro_f1[3:].max() < 0.35
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;hot" in page and "would have claimed" in page
    assert page.index("missed in") < page.index("gives the label away") < page.index("macro-F1")

    new = simulate_pump(1500, seed=1)
    predictions = parse_output(run_cli("predict", "model", new, "--probabilities"))
    y_true = new.fault.replace(names | {"leak": "'=1+1"})
    assert f1_score(y_true, predictions.label, labels=y_true.unique(), average="macro") > 0.65
    assert list(predictions.time) == list(new.time.astype(str))
    np.testing.assert_allclose(predictions.iloc[:, 2:].sum(axis=1), 1, atol=1e-3)
    dead = parse_output(run_cli("predict", "model", new.assign(pressure=np.nan))).label[9:]
    assert "normal" not in set(dead) and names["hot bearing"] in set(dead)
    assert "'=1+1" not in set(dead)  # a leak shows in the pressure
    cold = new.assign(temperature=np.nan, vibration=np.nan)
    assert set(parse_output(run_cli("predict", "model", cold)).label[9:]) <= {"unknown", "'=1+1"}
    assert "normal" in set(
        parse_output(run_cli("predict", "model", new.assign(flow=np.nan))).label[9:]
    )
    other = new.drop(columns="fault").assign(extra=1).rename(columns=str.upper).iloc[::-1, ::-1]
    assert list(parse_output(run_cli("predict", "model", other)).label) == list(predictions.label)


def test_assess_faults_gives_each_verdict():
    rng = np.random.default_rng(0)
    episode, age = np.divmod(np.arange(4000), 100)
    y = np.where(age < 80, "ok", np.array(["plain", "faint", "hidden"])[episode % 3])
    y[(episode == 20) & (age >= 80)] = "once"
    values = rng.normal(size=(len(y), 3))
    values[:, 0] += 8 * (y == "plain")
    values[:, 1] += 8 * (y == "faint") * (episode % 2)  # it shows in every other episode
    values[:, 2] += 8 * (y == "once")
    faults = assess_faults(cross_validate(make_data(values, y), "Rolling-XGBoost"))
    assert faults.verdict.to_dict() == {
        "plain": "trust it",
        "faint": "weak",
        "hidden": "cannot see it",
        "once": "too few episodes",
    }
    assert faults.signals[["plain", "faint", "hidden"]].tolist() == [["x0"], ["x1"], []]
    assert faults.loc["plain", ["caught", "episodes", "median_delay"]].tolist() == [14, 14, 0]
    assert faults.unknown_fraction["once"] > 0.9 and faults.unknown_fraction["hidden"] < 0.05
    assert (
        "(30% are called unknown)"
        in describe_fault("x", faults.assign(unknown_fraction=0.3).loc["faint"])[1]
    )


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("parts", ["ab", "aab", "aaba", "abc", "aaabaaac", "bbbca"])
def test_folds_without_a_class_still_give_verdicts(parts, grouped):
    labels = np.repeat(list(parts), 60)
    values = np.random.default_rng(0).normal(size=(len(labels), 2)) + 9 * (labels != "a")[:, None]
    data = make_data(values, labels, np.arange(len(labels)) // 60 if grouped else None)
    faults = assess_faults(cross_validate(replace(data, normal=0), "Rolling-XGBoost"))
    assert faults.verdict.to_dict() == dict.fromkeys(set(parts) - {"a"}, "too few episodes")


@pytest.mark.parametrize("run_length", [60, 500])
def test_unrelated_labels_score_near_chance(run_length):
    rng = np.random.default_rng(run_length)
    labels = np.repeat(rng.choice(list("abc"), 15_000 // run_length), run_length)
    data = make_data(rng.normal(size=(len(labels), 3)).cumsum(axis=0), labels)
    diagnosis = cross_validate(data, "XGBoost", include_random_split=True)
    assert diagnosis.compute_scores().macro_f1.max() < 0.42
    assert "not clearly above" in diagnosis.describe_comparison()
    shuffled = diagnosis.random_split_confusions["Nearest-in-time"]
    assert shuffled.trace() / shuffled.sum() > 0.95


def test_undetected_class_bounds_the_interval(pump):
    data = make_data(pump[["flow"]].to_numpy(), np.where(pump.index // 30 == 50, "rare", "normal"))
    assert cross_validate(data).compute_scores().macro_f1_high.max() <= 0.5


def test_episode_across_batches_is_not_split(pump):
    labels = np.repeat(np.random.default_rng(0).choice(list("abc"), 20), 120)
    batches = [f"b{row // 20}" for row in range(len(labels))]
    table = make_data(pump[["flow"]].to_numpy()[: len(labels)], labels, batches).table
    table = table.take(np.argsort(table.groups.codes, kind="stable"))
    diagnosis = Diagnosis.prepare(LabelledData(table), FaultClassifier())
    folds = diagnosis.folds.folds[np.argsort(table.file_positions)]
    assert not np.diff(folds)[labels[1:] == labels[:-1]].any()
    assert diagnosis.summarize_classes().episodes.sum() == 1 + (labels[1:] != labels[:-1]).sum()
    by_class = make_data(table.values, np.repeat(["a", "b"], 1200), np.arange(2400) // 100)
    assert Diagnosis.prepare(by_class, FaultClassifier()).summarize_classes().is_sufficient.all()


def test_episode_across_files_keeps_them_together(tmp_path, pump):
    middle = pump.index[pump.fault != "normal"][5]
    starts = [0, middle, *range(360, 4000, 240)]
    for number, part in pump.groupby(np.searchsorted(starts, pump.index, "right")):
        part.to_csv(tmp_path / f"{number}.csv", index=False)
    pump[:300].drop(columns="fault").to_csv(tmp_path / "unlabelled.csv", index=False)
    data = LabelledData.read(tmp_path, ReaderOptions(label="fault"))
    blocks = Diagnosis.prepare(data, FaultClassifier()).folds.blocks
    by_file = pd.Series(blocks).groupby(data.table.files.codes).unique()
    assert [*map(list, by_file)] == [[0], *([block] for block in range(len(starts)))]


def test_fold_does_not_read_test_rows(pump):
    values, train_mask = pump[:400].select_dtypes(float).to_numpy(), np.arange(400) // 100 != 1
    data = make_data(values, pump.fault[:400])
    other = make_data(np.where(train_mask[:, None], values, 1e3), pump.fault[:400])
    first, second = (
        fit_and_predict_fold(each, FaultClassifier(), FoldSplit(y, train_mask, ~train_mask))
        .model.stream()
        .update_arrays(values)
        for each, y in [(data, data.y), (other, np.where(train_mask, data.y, 0))]
    )
    np.testing.assert_array_equal(first[1], second[1])


def test_leak_is_kept_only_if_named(tmp_path, pump):
    pump.assign(order=np.where(pump.fault == "normal", np.nan, 1)).to_csv(tmp_path / "a.csv")
    assert "order" not in LabelledData.read(tmp_path, ReaderOptions(label="fault")).table.names
    named = LabelledData.read(tmp_path, ReaderOptions(label="fault", columns=["flow,order"]))
    assert named.table.names == ["flow", "order"]


def test_unbounded_counter_is_differenced_but_not_wear(tmp_path, pump):
    pump.assign(meter=pump.flow.cumsum(), wear=(pump.index % 800) ** 2).to_csv(tmp_path / "a.csv")
    assert LabelledData.read(tmp_path, ReaderOptions(label="fault")).counters == ("meter",)


@pytest.mark.parametrize("options", [["--healthy"], ["--label", "fault"]])
def test_healthy_rows_alone_train_a_model(run_cli, pump, options):
    healthy = pump[:1300].query("fault == 'normal'").drop(columns="time")
    assert (
        parse_output(run_cli("diagnose", healthy, *options, "--save", "model")).unknown_share[0]
        <= 0.02
    )
    new = healthy.assign(pressure=healthy.pressure.mask(np.arange(len(healthy)) >= 800, 1.0))
    labels = parse_output(run_cli("predict", "model", new)).label
    assert (labels[:800] == "normal").mean() > 0.98 and (labels[800:] == "unknown").all()


@pytest.mark.parametrize(
    ("rows", "options", "error"),
    [
        (slice(None), [], "Give either --label"),
        (slice(None), ["--label", "fualt"], "no label column 'fualt'"),
        (slice(30), ["--label", "fault"], "a single class, 'normal'"),
        (slice(None), ["--label", "fault", "--normal", "fine"], "no class 'fine'"),
        (slice(40, 110), ["--label", "fault"], "Too short to judge"),
        (slice(None), ["--label", "flow"], "the limit is 30"),
        (slice(None), ["--label", "fault", "--method", "x"], "Unknown method 'x'"),
        (slice(None), ["--label", "fault", "--save", "data.csv"], "overwrite the input"),
        (slice(None), ["--label", "fault", "--save", "a", "--report", "a"], "overwrite"),
    ],
)
def test_diagnose_refuses_invalid_arguments(run_cli, pump, rows, options, error):
    run_cli("diagnose", pump[rows], *options, error=error)


@pytest.mark.parametrize(
    ("transform", "options", "error"),
    [
        (lambda f: f.assign(fault=f.fault.where(f.fault == "leak")), [], "Blank means unknown"),
        (lambda f: f.assign(fault=f.fault.where(f.fault != "normal")), [], "--blank normal"),
        (lambda f: f.assign(fault=np.where(f.index // 100 % 2, "A", "B")), [], "with --normal"),
        (lambda f: f.assign(g=1), ["--group", "g"], "one group"),
        (lambda f: f.assign(unit=[1, 2] * 2000, time=f.time[::2].repeat(2).array), [], "--group"),
        (lambda f: f[:3].join(pd.DataFrame(np.ones((3, 300))).add_prefix("c")), [], "limit is 250"),
    ],
    ids=["one fault", "blank normal", "equal classes", "one group", "interleaved", "too wide"],
)
def test_diagnose_refuses_unsuitable_tables(run_cli, pump, transform, options, error):
    run_cli("diagnose", transform(pump), "--label", "fault", *options, error=error)


def test_blank_option_labels_the_normal_rows(tmp_path, pump):
    pump.assign(fault=pump.fault.where(pump.fault != "normal")).to_csv(tmp_path / "a.csv")
    data = LabelledData.read(tmp_path, ReaderOptions(label="fault"), blank="normal")
    assert list(data.table.labels) == list(pump.fault)
    assert data.classes[data.normal] == "normal"


@pytest.mark.parametrize("faults", [["leak"], ["leak", "wear"]])
def test_noisy_copy_of_label_is_not_trusted(faults):
    episode, age = np.divmod(np.arange(1200), 100)
    labels = np.where(age < 80, "ok", np.array(faults)[episode % len(faults)])
    values = np.random.default_rng(0).normal(size=(len(labels), 2))
    values[:, 1] += 7 * (labels == "leak") + 14 * (labels == "wear")
    diagnosis = cross_validate(make_data(values, labels), "Rolling-XGBoost")
    leak_check = check_for_leak(diagnosis)
    assert leak_check.columns == ["x1"]
    assert set(assess_faults(diagnosis, leak_check).verdict) == {"check for a leak"}
    assert leak_check.diagnosis.compute_scores().macro_f1[0] < 0.55
    assert "Without 'x1', Rolling-XGBoost gets a macro-F1 of 0." in leak_check.describe()


def test_find_changed_signals_names_redundant_and_noisy_signals():
    is_fault = np.arange(3000) % 150 >= 120
    values = np.random.default_rng(0).normal(size=(3000, 5))
    values[:, :2] += np.outer(is_fault, [3, -2])
    values[:, 2] *= 1 + 4 * is_fault
    values[:, 3] = values[:, 3].cumsum() + 50 * (np.arange(3000) > 1400)  # unrelated drift
    data = make_data(values, np.where(is_fault, "fault", "ok"))
    assert find_changed_signals(data, data.classes.index("fault")) == ["x0", "x1", "x2"]
