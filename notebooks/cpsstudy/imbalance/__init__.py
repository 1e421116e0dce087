"""What the chapters on faults share: plants, grids, scores and the paper's figures."""

from cpsstudy.own import CLASSIFIERS

if CLASSIFIERS:  # here, so that every process that trains a model knows them
    from cpsstudy.own_methods import register_classifiers

    register_classifiers(CLASSIFIERS)
