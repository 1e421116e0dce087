# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The two papers together

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
One paper classifies faults, and the other says when a model needs retraining. On
{{real_name}}, a model that is never retrained has a macro-F1 of
{{real_never:.2f}}. Retrained every two weeks, it has {{real_timed:.2f}}. Does a
drift detector choose better moments than such a timer? {{answer}}.

This chapter's default plant is 31, which is short enough to retrain on many times.
""")

# %% tags=["parameters"]
plant = 31  # type: int|str PHM 2015 plant, or simulated; 31 is short enough to retrain on

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from cpslib.formatting import join_words
from cpslib.study.style import GREY, WIDTH, colour
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.retraining import Retraining
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.seed_scores import SeedScores
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("closed_loop", **read_parameters(globals()))

# %% [markdown]
# ## The loop

# %% jupyter={"source_hidden": true}
show_text("""
We replay a plant's data in order. `FaultClassifier()` learns from the first four weeks, and then
labels each row as it comes. The true labels arrive a day late. A *policy* says when to train
again on all rows so far: never, on a timer, or a day after a detector's alarm. With the option
`recall`, a {term}`concept` that returns gets its old model back, unless the late labels show that
model to be worse.

We add a simulated plant that is made to suit a detector: every 31 days its weather and settings
change sharply. [The manual](../../book/closed_loop.md) shows such a loop on your own data.
""")

# %% tags=["hide-input"]
page.show_source(Retraining.compute)

# %%
timers = {"Never": {}} | {f"Every {n} weeks": {"every": n} for n in (8, 4, 2)}
detectors = {
    "IKASLDetector": {"detector": "IKASLDetector"},
    "ConceptTracker": {"detector": "ConceptTracker"},
    "ConceptTracker, recall": {"detector": "ConceptTracker", "recall": True},
}
policies = timers | detectors
plants_by_key = {"real": plant, "simulated": "simulated"}
runs = obtain(
    [
        Retraining(plant_id, **options)
        for plant_id in plants_by_key.values()
        for options in policies.values()
    ]
)
record_iterator = iter(runs)
results = {
    key: {name: SeedScores([next(record_iterator)]) for name in policies} for key in plants_by_key
}


def count_retrainings(model: SeedScores) -> int:
    return len(model.records[0].result["trained"]) - 1


def find_nearest_timer(models: dict[str, SeedScores], name: str) -> str:
    """Return the timer that retrains about as often as the policy `name`."""
    return min(
        timers,
        key=lambda timer: abs(count_retrainings(models[timer]) - count_retrainings(models[name])),
    )


# The rule: a detector must beat its timer, by a gain whose 90% interval excludes zero.
clear_gains = [
    f"{name} on {plants.get_plant_name(plants_by_key[key])}"
    for key, models in results.items()
    for name in detectors
    if models[name].describe_difference(models[find_nearest_timer(models, name)])
    == "clearly ahead of"
]

# %% tags=["hide-input"]
titles = {
    key: plants.get_plant_name(plant_id).removeprefix("the ").capitalize()
    for key, plant_id in plants_by_key.items()
}
page.glue(real_name=plants.get_plant_name(plant))
real_scores = results["real"]
page.glue(real_never=real_scores["Never"].f1, real_timed=real_scores["Every 2 weeks"].f1)
comparison_count = len(plants_by_key) * len(detectors)
answer = (
    f"Clearly so in {len(clear_gains)} of {comparison_count} comparisons: {join_words(clear_gains)}"
    if clear_gains
    else ""
)
page.glue(answer=answer or "Not clearly, on a real or a simulated plant")

# %% [markdown]
# ## Score against the number of retrainings
#
# More retrainings give fresher models, so we judge each detector against the timer that retrains
# about as often. It is *clearly* better if the 90% interval of its gain lies above zero.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.9))
for axes, (key, models) in zip(panels, results.items(), strict=True):
    timer_points = [(count_retrainings(models[name]), models[name].f1) for name in timers]
    axes.plot(*zip(*timer_points, strict=True), "o-", color=GREY, label="Never, and timers")
    for (name, options), marker in zip(detectors.items(), "sD^", strict=True):
        model = models[name]
        marker_colour = colour(options["detector"])
        axes.vlines(
            count_retrainings(model), model.low, model.high, color=marker_colour, linewidth=1
        )
        fill = "white" if "recall" in options else marker_colour
        style = {"color": marker_colour, "markerfacecolor": fill, "markersize": 7, "label": name}
        axes.plot(count_retrainings(model), model.f1, marker, **style)
    axes.set(title=titles[key], xlabel="Retrainings")
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)
    axes.grid(axis="y")
panels[0].set_ylabel("Macro-F1")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "loop-scores",
    figure,
    "Macro-F1 over all rows after the first four weeks. A detector helps only if it lies above "
    "the grey line. Bars are 90% intervals.",
    alt="Macro-F1 against the number of retrainings, for timers and detectors, on two plants.",
    data=runs,
)
for key, models in results.items():
    page.table(
        f"loop-{key}",
        pd.DataFrame(
            {"Policy": name, "Retrainings": count_retrainings(model), "Macro-F1": str(model)}
            | {
                "Gain on the nearest timer": model.format_difference(
                    models[find_nearest_timer(models, name)]
                )
                if name in detectors
                else "–"
            }
            for name, model in models.items()
        ),
        f"{titles[key]}; one seed. Brackets hold 90% intervals.",
        data=[model.records[0] for model in models.values()],
    )

# %% [markdown]
# A detector can see that the readings have changed. It cannot see that a rare fault now has enough
# examples to be learned, while a timer collects that gain without looking. So use a detector where
# conditions change sharply and training is costly, and a timer where the model is short of
# examples. `ClosedLoop` takes both at once.
