# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's tables beside ours

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Where do our figures differ from the paper's, and why? Tables 1 and 2 agree. In Table 3, the
paper's LRCL variants range from {{paper_low:.0%}} to {{paper_high:.0%}}, and
ours only from {{our_low:.0%}} to {{our_high:.0%}}. So the low scores are what
needs explaining, and we test three explanations. None of these tests can prove what the authors
did. This page has no parameters: it always shows the book's recorded runs on plant 1.
""")

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from cpslib.faults.samplers import over_sample, under_sample
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.plant_facts import PlantOverview
from cpsstudy.imbalance import grid, paper_tables, plans, released_code, wu
from cpsstudy.runner import obtain

page = ChapterPage("paper_tables")

# %%
config = plans.BOOK_CONFIG
(overview,) = obtain([PlantOverview(1, config.effort)])
runs = plans.plan_table_3(config, list(wu.SCORES.index))
results = grid.run_grid(runs + config.plan_references("paper"))
length_runs = grid.select_rows(results, method=plans.LENGTH_COMPARISON_METHODS)

# %% [markdown]
# ## Tables 1 and 2: the data and the remedies
#
# The paper does not say how it labels a row that has two faults, so our shares differ slightly. We
# set the remedies as ratios to the largest fault, so that they also suit other data.

# %% tags=["hide-input"]
page.table(
    "paper-tables-1",
    paper_tables.make_table_1(np.array(overview.result["steps"])),
    "The percentage of the rows in each class.",
    data=overview,
    main="Ours",
)
train_counts = np.array(overview.result["train"])
policies = {
    "Suffix": ["-W", "-O", "-D"],
    "Remedy": ["class weights", "SMOTE, samples of each fault", "under-sampling, normal samples"],
    "Ours": [
        "–",
        f"{over_sample(train_counts, 0).min():,}",
        f"{under_sample(train_counts, 0)[0]:,}",
    ],
    "Paper": ["–", f"{wu.OVER_SAMPLED_COUNT:,}", f"{wu.UNDER_SAMPLED_COUNT:,}"],
}
page.table("paper-tables-2", pd.DataFrame(policies), "The remedies.", data=overview, main="Ours")

# %% [markdown]
# ## Tables 3 and 4: the scores

# %% tags=["hide-input"]
variants = grid.select_rows(results, method=["LRCL", "wLRCL", "LRCL-O", "LRCL-D", "wLRCL-D"])
our_f1 = grid.bootstrap_f1_by(variants, "method", weighted=True).iloc[0]
paper_f1 = wu.SCORES.f1[our_f1.index]
page.glue(our_low=our_f1.min(), our_high=our_f1.max())
page.glue(paper_low=paper_f1.min(), paper_high=paper_f1.max())
inconsistent = wu.SCORES.loc["LRCL-D"]
page.glue(
    lrcl_d_f1=inconsistent.f1, lrcl_d_bound=(inconsistent.precision + inconsistent.recall) / 2
)
page.table(
    "paper-tables-3",
    paper_tables.make_table_3(results),
    "Weighted scores in percent under the authors' split, as means over windows of 24, 48 and 100 "
    "rows. " + grid.format_footnote(results),
    data=grid.get_records(results),
)
page.table(
    "paper-tables-4",
    paper_tables.make_table_4(length_runs),
    f"The same scores by window length. {grid.format_footnote(length_runs)}",
    data=grid.get_records(length_runs),
)

# %% jupyter={"source_hidden": true}
show_text("""
The paper's digits cannot all be exact. An average of F1 scores is never above the mean of
{term}`precision` and {term}`recall`, yet its LRCL-D has an F1 of {{lrcl_d_f1:.2%}},
where that mean is {{lrcl_d_bound:.2%}}.
""")

# %% [markdown]
# ## Explanation 1: the released code differs from the text
#
# We follow the paper's text. The [released code](https://github.com/minelabwot/DeepLearning_WoT)
# differs from it in three ways.
#
# - Its inner LSTMs step through the 20 windows of a sample, and not through the rows of a window.
# - It divides each sample's loss by the sum of that sample's class weights. So the weight cancels
#   in any sample that has only one class.
# - It sorts the training samples by class, and never shuffles them.
#
# Only wLRCL-D's code was released, so for LRCL and wLRCL we assume the same three changes. They are
# applied to our wide network, with its own training budget.

# %%
page.show_source(released_code.SampleNormalizedLoss, released_code.ClassSortedModel)

# %%
one_seed = config.with_one_seed()
methods = ["LRCL", "wLRCL", "wLRCL-D"]
variant_names = {
    None: "As in the text",
    released_code.RELEASED: "As released",
}
code_results = pd.concat(
    grid.run_grid(one_seed.plan(methods, "paper", variant=variant)).assign(code=name)
    for variant, name in variant_names.items()
)

# %% tags=["hide-input"]
code_f1 = code_results.pivot_table("weighted_f1", "method", "code", sort=False)
page.glue(
    released_lrcl=code_f1["As released"]["LRCL"],
    released_fit=grid.select_rows(code_results, variant=released_code.RELEASED).training_f1.max(),
    paper_sampled=wu.SCORES.f1["wLRCL-D"],
    released_sampled=code_f1["As released"]["wLRCL-D"],
)
page.table(
    "paper-tables-released",
    grid.make_f1_table(code_results, "method", "code", weighted=True).assign(Paper=wu.SCORES.f1),
    "Weighted F1 under the authors' split, for one seed and windows of 24 rows. "
    + grid.format_footnote(code_results),
    data=grid.get_records(code_results),
    main="As released",
)

# %% jupyter={"source_hidden": true}
show_text("""
As released, wLRCL-D scores {{released_sampled:.2f}} and LRCL {{released_lrcl:.2f}}, where the paper
has {{paper_sampled:.2f}} and {{paper_lrcl:.2f}}. So this variant could explain a part of the gap.
But it does not fit its training samples in our budget: its macro-F1 on them is at most
{{released_fit:.2f}}. Longer training might change these scores.
""")

# %% [markdown]
# ## Explanations 2 and 3: another protocol for the low scorers
#
# Perhaps the low scorers were not trained on the test labels, as the high scorers were. Or perhaps
# they were tested on the last tenth of the time, which is one way to read the paper's "9:1". Each
# explanation predicts all three of the paper's figures for LRCL, so we compare all three.

# %%
protocols = {
    "Authors' split": one_seed.plan(["LRCL", "wLRCL-D"], "paper"),
    "Without test labels": one_seed.plan(["LRCL", "wLRCL-D"], "paper", train_labels_only=True),
    "Last tenth": one_seed.plan(["LRCL", "Always-normal"], "last_tenth"),
    "All weeks": one_seed.plan(["Always-normal"], "weeks"),
}
protocol_results = pd.concat(
    grid.run_grid(runs).assign(setting=name) for name, runs in protocols.items()
)
scores = protocol_results.set_index(["setting", "method"]).filter(like="weighted_")
scores.columns = ["Precision", "Recall", "F1"]
scores.loc[("The paper", "LRCL"), :] = wu.SCORES.loc["LRCL"].to_numpy()

# %% tags=["hide-input"]
page.glue(
    unleaked_lrcl=scores.F1["Without test labels", "LRCL"],
    unleaked_sampled=scores.F1["Without test labels", "wLRCL-D"],
    unleaked_precision=scores.Precision["Without test labels", "LRCL"],
    paper_precision=wu.SCORES.precision["LRCL"],
    paper_lrcl=wu.SCORES.f1["LRCL"],
    last_tenth_lrcl=scores.F1["Last tenth", "LRCL"],
    all_weeks_dummy=scores.F1["All weeks", "Always-normal"],
    last_tenth_dummy=scores.F1["Last tenth", "Always-normal"],
)
page.table(
    "paper-tables-protocols",
    scores.rename_axis(["Protocol", "Method"]),
    "Weighted scores for one seed and windows of 24 rows.",
    data=grid.get_records(protocol_results),
)

# %% jupyter={"source_hidden": true}
show_text("""
Without the test labels, LRCL has an F1 of {{unleaked_lrcl:.2f}}, near the paper's
{{paper_lrcl:.2f}}, and wLRCL-D falls with it, to {{unleaked_sampled:.2f}}. So the
leak is worth most of the gap in Table 3. Against this explanation, LRCL's precision is then
{{unleaked_precision:.2f}}, where the paper has {{paper_precision:.2f}}.

On the last tenth, LRCL has an F1 of {{last_tenth_lrcl:.2f}}, and always answering normal has
{{last_tenth_dummy:.2f}}, so that test alone does not give the paper's figure. But over all weeks,
the dummy has {{all_weeks_dummy:.2f}}. So the paper's figure is also
about what a model would get if it had learned almost nothing, and was tested on the
plant's natural mix of classes. Our tests cannot choose between these explanations.
""")
