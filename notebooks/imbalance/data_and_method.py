# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The data and the method
#
# What does wLRCL-D see, and what does it do with it? It sees 20 overlapping windows of sensor
# readings, sums up each one, and names a class from the 20 summaries. Most faults are rare, so two
# remedies keep the network from always answering "normal". It is shown less normal data (the D in
# its name), and an error on a rare class costs it more (the w).

# %% tags=["parameters"]
plant = 1  # type: int|str PHM 2015 plant number, or "simulated"
dataset = None  # type: str|None skab, hydraulic, tep or the path of your own data; replaces plant
label = None  # type: str|None Column of classes in your own dataset
group = None  # type: str|None Column of machines or runs in your own dataset
window_lengths = [24]  # type: list[int] Rows in a window
step = 2  # type: int Rows between windows
effort = "full"  # type: str Training budget: quick, standard, full or paper

# %% tags=["hide-input"]
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from cpslib.datasets.plant import label_steps
from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.losses import InverseFrequency
from cpslib.faults.networks import LRCL
from cpslib.faults.samplers import OVER_RATIO, UNDER_RATIO, over_sample, under_sample
from cpslib.faults.splits import make_split
from cpslib.faults.task import EFFORTS, Settings
from cpslib.faults.windows import compute_sample_span, sliding_windows
from cpslib.formatting import join_words
from cpslib.study.charts import flow_chart
from cpslib.study.style import BLACK, BLUE, CLASS_COLOURS, ORANGE, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.experiments.plant_facts import PlantOneShares, PlantOverview
from cpsstudy.imbalance import grid, paper_tables, plants, wu
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.parameters import read_parameters, validate_parameters
from cpsstudy.runner import obtain

page = ChapterPage("data_and_method", **read_parameters(globals()))
validate_parameters({"methods": ["wLRCL-D"], "window_lengths": window_lengths})
overview, shares = obtain([PlantOverview(plant, effort), PlantOneShares()])
facts = overview.result
length = window_lengths[0]
page.glue(
    plant_name=plants.get_plant_name(plant), rows=facts["shape"][0], channels=facts["shape"][1]
)

# %% [markdown]
# ## A plant

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
A plant has several air conditioners, called **components**. Its data has three parts: eight
signals for each component, the power drawn by each zone of the building, and a log of faults. The
model reads only the signals: {{channels:d}} columns and {{rows:,d}} rows for
{{plant_name}}.
""")

# %% tags=["hide-input"]
hourly = pd.DataFrame(facts["hourly"]).rename(lambda hour: hour / 24)
zones = hourly.filter(like="zone")
figure, panels = plt.subplots(3, figsize=(WIDTH, 5.4), sharex=True)
hourly.iloc[:, :2].div(10).set_axis(["S1, zone air", "S2, supply air"], axis=1).plot(ax=panels[0])
panels[0].set(title="One component: two of its eight signals", ylabel="°F")
panels[0].legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.97), fontsize=9)
panels[1].set(title="Zones" if zones.size else "Zones (the simulated plant has none)")
panels[1].plot(zones)
panels[1].set_ylabel("Power, as logged")
for code, spans in facts["events"].items():
    bars = [(start / 96, (stop - start) / 96) for start, stop in spans]
    panels[2].broken_barh(bars, (int(code) - 0.4, 0.8), color=CLASS_COLOURS[int(code)])
absent_codes = [code for code in range(1, 7) if not facts["steps"][code]]
note = (
    f" * No row of this plant has the class {join_words(absent_codes, 'or')}: "
    "the log has no such event, or another fault overwrites it by the rule below."
    if absent_codes
    else ""
)
panels[2].set_yticks(range(1, 7), [f"{code}{'*' * (code in absent_codes)}" for code in range(1, 7)])
panels[2].set(title="The log of faults", ylabel="Code", ylim=(0.4, 6.6))
panels[2].set(xlabel=f"Days from {facts['week_starts']}", xlim=(0, 7))
page.figure(
    "wu-fig-4",
    figure,
    f"One week, as hourly means. The signals' names and units are our inference.{note}",
    alt="Three panels over a week: two temperatures, zone power, and bars for the fault events.",
    data=overview,
)

# %% [markdown]
# Faults overlap, but the paper gives each row one class, and does not say how. We get its share of
# each class with this rule: round the log to 15 minutes, and let a later line overwrite an earlier
# one.

# %%
page.show_source(label_steps, PlantOneShares.compute)

# %%
table_1 = paper_tables.make_table_1(np.array(shares.result["steps"]))
table_1["Episodes"] = shares.result["runs"]

# %% tags=["hide-input"]
if plant != 1:
    table_1[FaultData(plant).title] = 100 * np.divide(facts["steps"], facts["shape"][0])
page.glue(rare_runs=shares.result["runs"][4])
page.table(
    "wu-table-1",
    table_1,
    "The percentage of plant 1's rows in each class, by our count and in the paper. The largest "
    f"difference is {(table_1.Ours - table_1.Paper).abs().max():.2f} points.",
    data=[shares, overview],
    main="Ours",
)

# %% jupyter={"source_hidden": true}
show_text("""
An **episode** is an unbroken stretch of one class. Plant 1's rarest fault has just
{{rare_runs:d}}, so any score for it rests on a handful of events.
""")

# %% [markdown]
# ## Windows and samples
#
# A window takes the class of its last row. The next window starts `step` rows later. A **sample**,
# which is what the network reads, is 20 consecutive windows.

# %%
example_plant = simulate_plant(rows=max(2000, 10 * compute_sample_span(length, step)))
X = example_plant.readings.to_numpy()
y = example_plant.labels
window_labels = y[length - 1 :: step]
sample_labels = sliding_windows(window_labels, 20)

# %% tags=["hide-input"]
gaps = sliding_windows(np.isnan(X[:, 1]), compute_sample_span(length, step), step).any(axis=1)
class_counts = np.array([len(set(labels)) for labels in sample_labels])
first = int(np.argmax(class_counts * ~gaps))  # a sample with several classes and no missing reading
rows = first * step + np.arange(compute_sample_span(length, step))
figure, (top, bottom) = plt.subplots(2, figsize=(WIDTH, 4.4), sharex=True, height_ratios=[1, 1.6])
top.plot(rows, X[rows, 1] / 10, color=BLACK)
top.set(title="A signal", ylabel="Supply air, °F")
for index, code in enumerate(window_labels[first : first + 20]):
    start = (first + index) * step
    bottom.barh(index + 1, length, left=start - 0.5, color=CLASS_COLOURS[code], alpha=0.45)
    bottom.barh(index + 1, 1, left=start + length - 1.5, color=CLASS_COLOURS[code])
for code in np.unique(window_labels[first : first + 20]):
    bottom.plot([], [], "s", color=CLASS_COLOURS[code], label=grid.CLASS_NAMES[code])
bottom.set(title="One sample", xlabel="Row (15 minutes each)", ylabel="Window", ylim=(21, 0))
bottom.set_yticks([1, 10, 20])
bottom.legend(loc="lower left", fontsize=9)
page.figure(
    "wu-fig-1",
    figure,
    f"Twenty windows of {length} rows, {step} apart, make one sample. Training uses all twenty "
    "labels, and the test only the last.",
    alt="A temperature curve above a staircase of twenty overlapping bars, coloured by class.",
    data="simulated plant",
)

# %% [markdown]
# ## Three remedies for rare classes
#
# The paper marks each remedy with a letter.
#
# - **Under-sampling** (-D) trains on only some of the normal samples.
# - **SMOTE** (-O, for over-sampling) makes up new samples of a rare fault, each by blending two
#   similar real ones.
# - **Class weights** (w) make an error cost more, the rarer its class is.

# %% tags=["hide-input"]
stages = {
    "1. Segment": "scale the signals,\ncut into windows",
    "2. Balance": "fewer normal, or\nmore faulty samples",
    "3. Train": "rare classes\ncount for more",
    "4. Predict": "a class for each\ntest sample",
}
figure = flow_chart(
    {title: (index, 0, text, BLUE) for index, (title, text) in enumerate(stages.items())},
    [(source, target, "") for source, target in pairwise(stages)],
)
page.figure(
    "wu-fig-2",
    figure,
    "Where the remedies act. They never touch the test samples.",
    alt="Four boxes joined by arrows: segment, balance, train and predict.",
    data="none, a diagram",
)

# %%
data = FaultData(plant, dataset, label, group)
if dataset:
    user_data = data.load(effort)
    names = user_data.classes
    channels = user_data.X.shape[1]
    counts = np.bincount(user_data.y[make_split("paper", user_data.y).train], minlength=len(names))
else:  # from the record, so that this page needs no download
    names = grid.CLASS_NAMES
    channels = facts["shape"][1]
    counts = np.array(facts["train"])

under_sampled_counts = under_sample(counts, normal=0)
over_sampled_counts = over_sample(counts, normal=0)
weights = InverseFrequency(under_sampled_counts).weights.numpy()  # equation 8

# %% tags=["hide-input"]
policies = pd.DataFrame(
    {
        "Class": names,
        "Samples": counts,
        "After -D": under_sampled_counts,
        "After -O": over_sampled_counts,
        "Weight": np.where(counts, InverseFrequency(counts).weights.numpy(), np.nan),
        "Weight after -D": np.where(counts, weights, np.nan),
    }
)
page.table(
    "wu-table-2",
    policies,
    f"What each remedy does to the training samples. The paper cuts normal to "
    f"{wu.UNDER_SAMPLED_COUNT:,} (-D) and raises faults to {wu.OVER_SAMPLED_COUNT:,} (-O). On its "
    f"plant those are {UNDER_RATIO} and "
    f"{OVER_RATIO} times the largest fault, and we keep these ratios.",
    data=data.description if dataset else overview,
    digits=1,
)

# %% [markdown]
# ## The network

# %% jupyter={"source_hidden": true}
show_text("""
LRCL stands for long-term recurrent convolutional LSTM. It works in three stages.

1. **Convolutions** slide small learned filters along each signal, and pick out shapes such as a
   step or a peak.
2. The **inner** {term}`LSTM`, a network with a memory, reads those shapes through one window, and
   sums the window up as a vector.
3. The **outer** LSTM reads a sample's 20 vectors, and so sees how things develop.

The authors' network takes about a day to train on one processor core. The book trains a smaller
one, which we call **wide** (`effort=full`): it still fits plant 1, and takes a few minutes. Quick
reruns use a **compact** one. {doc}`/book/limits` lists how their training differs.
""")


# %% tags=["hide-input"]
def list_layer_shapes(size: str) -> list[str]:
    """Return the output shape of each layer for one sample, read from a live network."""
    network = LRCL(channels, len(counts), Settings(length, step, EFFORTS[size])).eval()
    window, sample = (
        torch.zeros(1, rows, channels) for rows in (length, compute_sample_span(length, step))
    )
    sample_starts = torch.arange(1)
    shapes = [
        window.shape[1:],
        network.convolutions[0](window[None]).shape[1:],
        network.convolutions(window[None]).shape[1:],
        network.apply_inner_lstm(network.inner_lstm, network.convolve(window)).shape[2:],
        network.compute_features(sample, sample_starts).shape[2:],
        network(sample, sample_starts).shape[2:],
    ]
    parameter_count = sum(weights.numel() for weights in network.parameters())
    return [" × ".join(map(str, shape)) for shape in shapes] + [f"{parameter_count:,}"]


layers = ["One window", "Convolution 5 × 1", "Convolution 5 × 1", "Two inner LSTMs"]
layers += ["Two outer LSTMs, over 20 windows", "A probability for each class"]
figure, axes = plt.subplots(figsize=(WIDTH, 4))
for index, text in enumerate(layers):
    edge = ORANGE if index > 3 else BLUE
    axes.add_patch(plt.Rectangle((0, index - 0.3), 0.5, 0.6, facecolor=edge, alpha=0.2))
    axes.text(0.25, index, text, ha="center", va="center")
    if index:
        axes.annotate("", (0.25, index - 0.3), (0.25, index - 0.7), arrowprops={"arrowstyle": "->"})
axes.text(0.25, 6, "Parameters", ha="center", va="center")
for x, title, size in [
    (0.61, "Authors'", "paper"),
    (0.78, "Wide", "full"),
    (0.94, "Compact", "standard"),
]:
    axes.text(x, -0.8, title, ha="center", va="center", weight="bold")
    for index, shape in enumerate(list_layer_shapes(size)):
        axes.text(x, index, shape, ha="center", va="center", fontsize=9)
axes.set(xlim=(-0.01, 1.02), ylim=(6.4, -1.1))
axes.axis("off")
page.figure(
    "wu-fig-3",
    figure,
    "LRCL, with each layer's output shape. The blue layers work inside one window, and the orange "
    "ones across a sample.",
    alt="Six stacked layers from a window to the classes, with tensor shapes at three sizes.",
    data="none, shapes read from the live network",
)
