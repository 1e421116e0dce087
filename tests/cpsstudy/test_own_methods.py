import pytest
from imblearn.under_sampling import TomekLinks
from sklearn.naive_bayes import GaussianNB
from torch import nn

from cpslib.faults import methods
from cpslib.faults.methods import Method, make_model
from cpslib.faults.task import Settings
from cpsstudy import own_methods
from cpsstudy.own_methods import describe_inputs, register_classifiers


@pytest.fixture(autouse=True)
def use_copy_of_methods(monkeypatch):
    table = dict(methods.METHODS)
    monkeypatch.setattr(methods, "METHODS", table)
    monkeypatch.setattr(own_methods, "METHODS", table)


def test_describe_inputs_names_only_methods_that_ignore_the_window():
    register_classifiers({"Bare": GaussianNB, "Windowed": Method(GaussianNB(), inputs="window")})
    caption = describe_inputs(["XGBoost", "Bare", "Windowed", "Always-normal"])
    assert caption == "Bare reads features of the last 96 rows, whatever the window length."
    assert make_model("Windowed", Settings(20)).context == 20


def test_own_network_accepts_an_imbalanced_learn_sampler():
    sampler = TomekLinks()
    register_classifiers({"Mine": Method(lambda *sizes: nn.Flatten(), sampler)})
    assert make_model("Mine", Settings()).sampler is sampler


@pytest.mark.parametrize("classifier", [TomekLinks(), nn.Linear(2, 2), 3])
def test_register_classifiers_rejects_other_objects(classifier):
    with pytest.raises(ValueError, match=r"In own.py, 'Mine': method must be"):
        register_classifiers({"Mine": classifier})
