# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Eight claims about faults, judged

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Which claims of {cite:t}`wu2018` hold on {{data_name}}? {{tally}}
""")

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
methods = [
    "XGBoost",
    "Easy-SMT",
    "CNN-D",
    "DeepConvLSTM-D",
    "LRCL",
    "wLRCL",
    "LRCL-O",
    "LRCL-D",
    "wLRCL-D",
]  # type: list[str] Methods to compare
window_lengths = [24, 48, 100]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from cpsstudy.chapter_page import ChapterPage
from cpsstudy.claims import show_claims
from cpsstudy.experiments.plant_facts import PlantOneShares
from cpsstudy.imbalance import grid, plans, wu, wu_claims
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("fault_claims", **read_parameters(globals()))

# %% [markdown]
# ## The verdicts

# %% jupyter={"source_hidden": true}
show_text("""
We ask two questions about each claim. Does it **replicate** under the authors' own split? And
does it **hold on unseen data**, that is, on {{held_out}}? Both use the same rule, and
the paper's measure, weighted F1. {doc}`/book/ledger` explains how a rule gives an answer.
{{comparison_note}}
""")

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
results = grid.run_grid(wu_claims.plan_claim_runs(config, [*methods, "wLRCL-D"]))
(class_counts,) = obtain([PlantOneShares()])

claims = [wu_claims.judge_class_fractions(np.array(class_counts.result["steps"]))]
claims += [wu_claims.judge_claim(number, results, config) for number in wu_claims.RULES]

# %% tags=["hide-input"]
headline_runs = grid.select_rows(results, run=config.plan(["wLRCL-D"], "paper", "weeks"))
headline = {
    protocol: grid.estimate_f1(runs, weighted=True)
    for protocol, runs in headline_runs.groupby("protocol")
}
page.glue_json(claim_2={"reported": wu.HEADLINE_F1, **headline})
page.glue(**{f"claim_2_{protocol}": f1.value for protocol, f1 in headline.items()})
page.glue(claim_2_reported=wu.HEADLINE_F1, data_name=data.name, held_out=data.held_out)
page.glue(comparison_note=plans.describe_compared_folds(config))
show_claims(page, "fault-claims-verdicts", claims, [class_counts, *grid.get_records(results)])

# %% [markdown]
# ## The figures behind each answer

# %% jupyter={"source_hidden": true}
show_text("""
A point is 0.01, and brackets hold 90% intervals. A rank correlation is 1 if two rankings are the
same, and near 0 if they are unrelated. Claim 1 is checked in {doc}`data_and_method`.
""")

# %% tags=["hide-input"]
for claim in claims[1:]:
    rule = wu_claims.RULES[claim.number]
    rows = [
        {
            "Question": question,
            "Answer": str(answer.verdict),
            "Experiment": answer.experiment,
            "Figures": "; ".join(answer.measurements) or "–",
        }
        for question, answer in claim.answers.items()
    ]
    records = grid.get_records(grid.select_rows(results, method=rule.methods))
    page.table(
        f"fault-claim-{claim.number}",
        pd.DataFrame(rows),
        f"Claim {claim.number}: {claim.title}. The paper's figures: {claim.reported} "
        f"Our rule: {rule.rule}",
        data=records or "none, since this run lacks the claim's methods",
        main="Answer",
    )

# %% [markdown]
# ## The rules in code
#
# `f1` has a column for each method. Its first row has the scores, and the other rows have the
# [random draws](first_run.ipynb#how-to-read-the-scores) that give the interval.

# %%
page.show_source(
    wu_claims.measure_lead,
    wu_claims.measure_ranking,
    wu_claims.measure_recall_gains,
    wu_claims.measure_length_sensitivity,
)
