import numpy as np
import pandas as pd

from cpsstudy.estimates import Estimate, bootstrap_totals


def test_estimate_from_samples_takes_first_value_and_central_interval():
    assert f"{Estimate.from_samples([7, *range(-50, 51)]):+.0f}" == "+7 (−45 to +45)"
    assert f"{Estimate(0.5, 0.25, 0.75):.0%}" == "50% (25%–75%)"
    assert f"{Estimate.from_samples([0.5]):.1f}" == "0.5"
    assert f"{Estimate.from_samples([np.nan, np.nan]):.1f}" == "undefined"


def test_bootstrap_totals_resamples_whole_groups():
    totals = bootstrap_totals(pd.DataFrame({"x": [1, 2, 10]}), ["a", "a", "b"]).x
    assert totals[0] == 13
    assert set(totals) == {6, 13, 20}
