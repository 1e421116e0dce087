# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The same question on other data

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Is the leak a quirk of one building? {{plants_answer}} {{benchmarks_answer}}
""")

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
methods = ["wLRCL-D", "CNN-D", "XGBoost"]  # type: list[str] Methods to compare
window_lengths = [24]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper
seeds = None  # type: list[int]|None Training seeds; by default three, or one at quick effort

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.study.style import PROTOCOL_COLOURS, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.imbalance import charts, grid, plans
from cpsstudy.imbalance.fault_data import BENCHMARKS, FaultData
from cpsstudy.parameters import read_parameters

page = ChapterPage("four_data_sets", **read_parameters(globals()))

# %% [markdown]
# ## Twelve plants
#
# The contest has other buildings with the same signals and fault codes. On each we run
# [`FaultRun.compute`](first_run.ipynb#one-experiment) under the authors' split and on one fold of
# held-out weeks, for wLRCL-D, the baseline, and a dummy. The dummy copies the label of the nearest
# training window, so its score shows what a split gives away. These are always the book's recorded
# runs.

# %%
plant_results = grid.run_grid(plans.plan_plants(plans.BOOK_CONFIG))
plant_scores = plant_results.pivot_table("macro_f1", "plant", ["method", "protocol"])

# %% tags=["hide-input"]
mean_f1 = plant_scores.mean()
network_scores = plant_scores["wLRCL-D"]
baseline_lead = plant_scores[BASELINE_METHOD].weeks - network_scores.weeks
page.glue(
    plants_answer=f"On {len(plant_scores)} plants, wLRCL-D has a mean macro-F1 of "
    f"{mean_f1['wLRCL-D', 'paper']:.2f} under the authors' split, and "
    f"{mean_f1['wLRCL-D', 'weeks']:.2f} on held-out weeks. The authors' split gives the higher "
    f"score on {(network_scores.paper > network_scores.weeks).sum()} of them. On held-out weeks "
    f"the baseline has {mean_f1[BASELINE_METHOD, 'weeks']:.2f}, and leads wLRCL-D on "
    f"{(baseline_lead > 0).sum()} plants."
)
colours = {"Authors' split": PROTOCOL_COLOURS["paper"], "Held-out weeks": PROTOCOL_COLOURS["weeks"]}
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 4.8), sharey=True)
for axes, (name, runs) in zip(panels, plant_results.groupby("method", sort=False), strict=True):
    charts.plot_f1_intervals(axes, runs, "split", colours, rows="data")
    normal_scores = grid.select_rows(runs, protocol="weeks").dummy_f1
    axes.plot(normal_scores, range(len(normal_scores)), "k|", label="Always normal, held out")
    axes.set_title(name)
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "twelve-plants",
    figure,
    "Macro-F1 on each plant, from one training. The lines are 90% intervals over test weeks.",
    alt="Three panels, one for each method, with two dots for each of twelve plants.",
    data=grid.get_records(plant_results),
)

# %% [markdown]
# ## Four data sets

# %% jupyter={"source_hidden": true}
show_text("""
A **run** is one unbroken recording of a machine, and no window reaches from one run into another.
{doc}`/book/data` says who made each set. They are small, so they get the compact network.

| Data | What it is | Faults | Held out |
|---|---|---|---|
| Plant 31 | a real building's air conditioning | 4 | every fourth week |
| SKAB | a real pump rig, in 35 runs | 7 | a third of the runs |
| Hydraulic rig | a real rig with a leaking pump, in 3 runs | 2 | one run |
| TEP | the **simulated** Tennessee Eastman chemical plant | 21 | a second run of each class |

To add your own files, name them, their label column, and any column that tells machines apart:

```sh
cpslib build --only four_data_sets -p dataset=pumps.csv -p label=state -p group=pump
```
""")

# %%
data = FaultData(plant, dataset, label, group)
config = plans.GridConfig(data, window_lengths, step, effort, seeds)
runs = plans.plan_benchmarks(config, methods)
if dataset not in BENCHMARKS and data not in (plans.BOOK_CONFIG.data, *plans.BENCHMARK_DATA):
    runs += config.plan(
        [*plans.add_own_methods(methods), *grid.DUMMIES], "random", "paper", "weeks"
    )
results = grid.run_grid(runs)
results.loc[results.protocol == "weeks", "split"] = "Held out"
trained = results[~results.method.isin(grid.DUMMIES)]
mean_scores = trained.pivot_table("macro_f1", ["data", "method"], "protocol", sort=False)

# %% tags=["hide-input"]
dummy_runs = grid.select_rows(results, method="Nearest-in-time", protocol="random")
page.glue(
    dummy_mean=dummy_runs.groupby("data").macro_f1.mean().mean(),
    benchmarks_answer=f"On {results.data.nunique()} data sets, the models' mean macro-F1 is "
    f"{mean_scores.random.mean():.2f} under a random split, {mean_scores.paper.mean():.2f} under "
    f"the authors' split, and {mean_scores.weeks.mean():.2f} on held-out data.",
)
colours = dict(zip(results.split, results.protocol.map(PROTOCOL_COLOURS), strict=True))
height = 0.42 * results.method.nunique() + 0.8
figure, panels = charts.create_panels(results.data.nunique(), height, sharey=True)
for axes, (name, runs) in zip(panels, results.groupby("data", sort=False), strict=True):
    charts.plot_f1_intervals(axes, runs, "split", colours)
    axes.set_title(name)
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    "four-data-sets",
    figure,
    "Macro-F1 under each split, with 90% intervals. The last two rows of each panel are dummies.",
    alt="A panel for each data set. In each, three dots for each method, one for each split.",
    data=grid.get_records(results),
)
page.table(
    "four-data-sets-scores",
    grid.make_f1_table(trained, ["data", "method"], "split"),
    f"The models' macro-F1 in figures. {grid.format_footnote(results)}",
    data=grid.get_records(results),
    main="Held out",
)

# %% jupyter={"source_hidden": true}
show_text("""
Under a random split, the dummy that copies the nearest training label averages
{{dummy_mean:.2f}}, so that split hardly tests a model at all. Held-out runs also bring
new conditions, as real use does. The rig is tested with its cooler in a state that training never
showed, and one of SKAB's faults occurs in only one run.
""")
