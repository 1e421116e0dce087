import pytest

from cpslib.datasets.sea import INPUTS, generate_sea


def test_generate_sea_follows_thresholds_with_label_noise():
    table = generate_sea(repeats=2, concept_rows=5000)
    assert table.concept[::5000].tolist() == [0, 1, 2, 3] * 2
    rule = table.x1 + table.x2 <= table.concept.map({0: 8, 1: 9, 2: 7, 3: 9.5})
    agreement = (rule == table.label).groupby(table.concept).mean()
    assert agreement.tolist() == pytest.approx([0.9] * 4, abs=0.01)
    assert table.groupby("concept")[INPUTS].mean().to_numpy() == pytest.approx(5, abs=0.1)


def test_generate_sea_is_seeded_and_validates_arguments():
    assert generate_sea(concept_rows=9, seed=3).equals(generate_sea(concept_rows=9, seed=3))
    with pytest.raises(ValueError, match="repeats"):
        generate_sea(repeats=0)
    with pytest.raises(ValueError, match="noise"):
        generate_sea(noise=10)
