# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Nine claims about drift, judged

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Which claims of {cite:t}`jayaratne2021` hold? {{tally}} The main claim is the fifth, of
an "accuracy" above {{main_paper:.0%}} in detecting changes of activity. With the paper's
algorithm and scoring, we get an {term}`F1` of {{main_ours:.2f}} on
{{main_data}}. {doc}`/book/ledger` gives each rule, and links to the evidence.

We have the paper's text, but not its figures, its tables' numbers or its code. By default we also
have [only some of its sensors](activity.ipynb#the-data). So "no" means that a claim failed with
our implementation and these data. It does not show that the paper's own figures are wrong.
""")

# %% tags=["parameters"]
dataset = "pamap2-wrist"  # type: str Activity data: pamap2-wrist, pamap2 or hapt
window = None  # type: int|str|None Rows in a window; by default each chapter's own
distance = "euclidean"  # type: str Node distance: euclidean, heom, mahalanobis or hellinger

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from cpslib.study.style import BLUE, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.claims import Verdict, show_claims
from cpsstudy.drift import activity_study, jayaratne, jayaratne_claims
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import estimate_f1, tabulate_dummy_outcomes
from cpsstudy.experiments.energy import EnergyWeek
from cpsstudy.experiments.ikasl_choices import Ramps
from cpsstudy.experiments.ikasl_readings import ALTERNATIVE_SETTINGS, Reading
from cpsstudy.experiments.sea import SeaDrifts, SeaFile, SeaLoop
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("drift_claims", **read_parameters(globals()))

# %% [markdown]
# ## The verdicts
#
# Claims 5 to 7 use [the paper's rule](ikasl.ipynb#two-rules) for a drift. The others use ours,
# which needs no labels to set its threshold.

# %%
records = obtain(
    [
        SeaFile.from_parameters(window, distance),
        SeaDrifts.from_parameters(window, distance),
        SeaLoop.from_parameters(window, distance),
        SeaLoop.from_parameters(window, distance, uneven=True),
        SeaDrifts.from_parameters(window, distance, repeats=3, with_label=True),
        EnergyWeek.from_parameters(window, distance),
        Ramps.from_parameters(window, distance),
    ]
)
published, generated, even, uneven, repeated, week, ramps = records
activity = activity_study.obtain_activity_records(dataset, window, distance)
claims = [
    jayaratne_claims.make_sea_claim(published, generated),
    jayaratne_claims.make_retraining_claim(even, uneven),
    jayaratne_claims.make_repeats_claim(repeated),
    jayaratne_claims.make_delay_claim(),
    *jayaratne_claims.make_activity_claims(activity),
    jayaratne_claims.make_sunday_claim(week),
    jayaratne_claims.make_gradual_claim(ramps),
]

# %% tags=["hide-input"]
show_claims(page, "drift-verdicts", claims, [*records, *activity])
f1 = estimate_f1(activity_study.tabulate_mapped_outcomes(activity.events))
scoring = Scoring("onset", activity.events.experiment.tolerance)
dummy_f1 = estimate_f1(tabulate_dummy_outcomes(activity.events.result["recordings"], scoring))
main_claim = {"paper": jayaratne.ACTIVITY_BASELINE, "ours": f1.value, "dummy": dummy_f1.value}
page.glue_json(main_claim=main_claim | {"low": f1.low, "high": f1.high})
page.glue(**{f"main_{name}": value for name, value in main_claim.items()})
page.glue(main_data=activity.events.experiment.data())

# %% [markdown]
# ## Would other settings help?
#
# We change [our choices](ikasl.ipynb#every-constant) one at a time, and measure four claims again.
# (For the activity data, see [the ablation](activity.ipynb#what-each-part-is-worth).) Between nodes
# we use the Euclidean distance. The paper also allows the *Mahalanobis* distance, which discounts
# the directions in which a concept varies anyway, and the *Hellinger* distance, which compares
# spreads too.

# %%
alternatives = obtain([Reading(**fields) for fields in ALTERNATIVE_SETTINGS.values()])
setting_names = pd.Index(ALTERNATIVE_SETTINGS, name="Setting")
results = pd.DataFrame([record.result for record in alternatives], setting_names)

# %% tags=["hide-input"]
MARKS = {Verdict.YES: " ✓", Verdict.TOO_CLOSE: " ?"}
page.table(
    "drift-readings",
    results.map(lambda cell: cell["headline"] + MARKS.get(cell["verdict"], "")),
    "Each claim's main figure under each setting, by the claim's number. A tick means that its "
    "rule is met, and a question mark that it is too close to call. These do not change the "
    "verdicts, which rest on one experiment each.",
    data=alternatives,
)

# %% [markdown]
# ## How slow is gradual?
#
# The authors say themselves that their method misses gradual drift: a change that is spread over
# many windows never stands out in any one.

# %% tags=["hide-input"]
page.show_source(Ramps.compute)

# %% tags=["hide-input"]
lengths = [str(windows or "at once") for windows in ramps.result["windows"]]
figure, axes = plt.subplots(figsize=(WIDTH, 2.6))
bars = axes.bar(lengths, ramps.result["found"], color=BLUE)
axes.bar_label(bars, fmt="{:.0%}")
axes.set(xlabel="Windows that the change takes", ylabel="Fraction found", ylim=(0, 1.12))
axes.yaxis.set_major_formatter("{x:.0%}")
page.figure(
    "drift-ramps",
    figure,
    f"Two columns of ten rise by three standard deviations, in {ramps.experiment.streams} streams "
    "for each bar. " + claims[-1].format_caption("drift-ramps"),
    alt="Bars of the fraction of changes found, from a sudden one to one that takes 100 windows.",
    data=ramps,
)

# %% [markdown]
# ## The rules in code
#
# `judge_at_least` and `judge_at_most` give "too close to call" if an interval lies on both sides of
# the threshold. `combine_verdicts` gives "partly" if one condition is met and another fails.

# %%
page.show_source(
    jayaratne_claims.judge_sea_file,
    jayaratne_claims.judge_sea_streams,
    jayaratne_claims.judge_retraining,
    jayaratne_claims.judge_repeats,
    jayaratne_claims.judge_activity_scores,
    jayaratne_claims.judge_descents,
    jayaratne_claims.judge_returns_to_stairs,
    jayaratne_claims.judge_clusters,
    jayaratne_claims.judge_sunday,
    jayaratne_claims.judge_ramps,
)
