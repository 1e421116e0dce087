# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. From k-means to IKASL
#
# A stream never ends, so a detector cannot keep its rows. IKASL (incremental knowledge acquisition
# and self-learning) keeps a few points that stand for them, and watches those points move. It is
# the detector of [Jayaratne et al.](https://doi.org/10.1007/s44163-021-00007-z), and we will reach
# it in three steps.
#
# **You will learn to**
#
# - update k-means one row at a time;
# - explain how a self-organising map learns, and when a growing one adds nodes;
# - measure the distance between two summaries, and read IKASL's alarms from it.
#
# **Time:** about 45 minutes. **You need:** lesson 5, and Euclidean distance. On the first run, a
# few cells pause while numba compiles them.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np

from cpslib.study.course.checks import lesson_6 as check
from cpslib.study.drift.charts import distance_chart, legend_above
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, ORANGE, WIDTH

page = Page("lesson_6_growing_maps")
DATA = "a simulated machine"


def make_three_panels(titles: list[str], row_sets: list[np.ndarray]) -> tuple:
    """A figure with some rows in grey in each panel."""
    figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.85), sharex=True, sharey=True)
    for axes, title, rows in zip(panels, titles, row_sets, strict=True):
        axes.scatter(*rows.T, 7, "#bbbbbb", linewidth=0)
        axes.set(title=title, xlabel="Speed (scaled)", xlim=(0, 1), ylim=(0, 1), aspect="equal")
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    panels[0].set_ylabel("Load (scaled)")
    return figure, panels


def draw_map(axes: plt.Axes, weights: np.ndarray, lattice: np.ndarray) -> None:
    """The nodes, with a line between neighbours on the lattice."""
    for pair in np.argwhere(np.triu(np.abs(lattice[:, None] - lattice).sum(axis=2) == 1)):
        axes.plot(*weights[pair].T, "o-", color=BLUE, markersize=3.5, linewidth=0.8)


# %% [markdown]
# ## Step 1: k-means, one row at a time
#
# Our machine reports its speed and its load, both scaled to lie between 0 and 1. It switches among
# three modes, so its rows form three clusters.

# %%
rng = np.random.default_rng(seed)
usual_modes = np.array([[0.2, 0.2], [0.78, 0.3], [0.25, 0.78]])


def simulate_machine(modes: np.ndarray, rows: int) -> np.ndarray:
    return rng.normal(rng.choice(modes, rows), 0.06).clip(0, 1)


rows = simulate_machine(usual_modes, 300)

# %% [markdown]
# **k-means** summarises rows by $k$ points, called *centres*. It usually goes over its data many
# times, but **online k-means** sees each row once. The nearest centre *wins* the row, and moves
# just far enough to stay the mean of all that it has won.
#
# ### Exercise 1: move the winner
#
# `counts` says how many rows each centre stood for before this one. Return all the centres.
#
# <details><summary>Hint</summary>
#
# The mean of 3 numbers is 10, and a fourth number is 18. What is the new mean, and what part of the
# way from 10 to 18 is that?
#
# </details>


# %% tags=["exercise"]
def kmeans_step(
    centres: np.ndarray,
    counts: np.ndarray,
    row: np.ndarray,
) -> np.ndarray:
    """The centres after one more row."""
    # BEGIN SOLUTION
    winner = np.linalg.norm(centres - row, axis=1).argmin()
    moved = centres.copy()
    moved[winner] += (row - centres[winner]) / (counts[winner] + 1)
    return moved
    # END SOLUTION


# %%
if check.kmeans_step(kmeans_step):
    for count in (1, 10, 1000):
        after = kmeans_step(np.zeros((1, 2)), np.array([count]), np.array([1.0, 0]))
        print(f"with a count of {count:4}, a centre goes {after[0][0]:.1%} of the way")

# %% [markdown]
# An old centre hardly moves, so it could not follow a drift. Therefore IKASL starts the counts
# afresh in each window. Here is the library's version, for three values of $k$.

# %%
from cpslib.drift.kmeans import online_kmeans

no_centres = np.empty((0, 2))
summaries = {k: online_kmeans(rows, no_centres, k) for k in (2, 3, 10)}

# %% tags=["hide-input"]
# Plot the centres
figure, panels = make_three_panels([f"k = {k}" for k in summaries], [rows] * 3)
for axes, (centres, _, counts) in zip(panels, summaries.values(), strict=True):
    axes.scatter(*centres.T, 1.3 * counts, ORANGE, edgecolor=BLACK, linewidth=0.6)
page.figure(
    "kmeans",
    figure,
    "One pass over the grey rows. A disc's area is its fraction of them. Too few centres leave one "
    "between clusters, and even the right number can, after a bad start. Too many do no harm.",
    alt="Three clusters, summarised by two, three and ten discs.",
    data=DATA,
)

# %% [markdown]
# ## Step 2: a map
#
# A **self-organising map** calls its centres *nodes*, and ties them together. Each node has two
# positions: a fixed position on a square grid, the *lattice*, and a position among the data, its
# *weight*. When a node wins a row, its neighbours on the lattice are pulled toward the row too. A
# node at distance $d$ from the winner on the lattice gets the fraction
#
# $$h = \exp\left(-\frac{d^2}{2\,\text{radius}^2}\right)$$
#
# of the winner's pull, where the radius says how far the pull reaches. So the lattice spreads over
# the data like a net.
#
# ### Exercise 2: the neighbourhood
#
# `lattice` has each node's position, such as `[2, 0]`, and `winner` is a node's index.
#
# <details><summary>Hint</summary>
#
# The winner's own fraction should be 1. No loop is needed: subtract one row from the whole array.
#
# </details>


# %% tags=["exercise"]
def neighbourhood(lattice: np.ndarray, winner: int, radius: float) -> np.ndarray:
    """The fraction h of each node."""
    # BEGIN SOLUTION
    squared = np.sum((lattice - lattice[winner]) ** 2, axis=1)
    return np.exp(-squared / (2 * radius**2))
    # END SOLUTION


# %% tags=["hide-input"]
# Train a map of 5 by 5 nodes with a neighbourhood function, and plot it
def train_and_plot(neighbourhood: Callable) -> None:
    lattice = np.argwhere(np.ones((5, 5)))
    weights = np.random.default_rng(seed).random((25, 2))
    plotted_steps = [0, 30, len(rows) - 1]
    figure, panels = make_three_panels(["At the start", "After 30 rows", "At the end"], [rows] * 3)
    for index, radius in enumerate(np.geomspace(2.5, 0.4, len(rows))):
        if index in plotted_steps:
            draw_map(panels[plotted_steps.index(index)], weights, lattice)
        winner = np.linalg.norm(weights - rows[index], axis=1).argmin()
        pulls = np.reshape(neighbourhood(lattice, winner, radius), (-1, 1))
        weights = weights + 0.3 * pulls * (rows[index] - weights)
    page.figure(
        "som",
        figure,
        "A map trained with that function. A wide radius untangles it, and a shrinking one lets "
        "the nodes settle. Lines join neighbours on the lattice.",
        alt="A tangled net draws together, and then spreads in order over three clusters.",
        data=DATA,
    )


# %%
if check.neighbourhood(neighbourhood):
    train_and_plot(neighbourhood)

# %% [markdown]
# ### Let it grow
#
# We still had to choose the number of nodes. A **growing map** (GSOM) starts with four. Each node
# adds up its distances to the rows that it wins. When that error passes a *growth threshold*, new
# nodes fill the free positions beside it. The threshold follows from the number of columns, $D$,
# and a setting between 0 and 1 called the *spread factor*:
#
# $$\text{threshold} = -D \ln(\text{spread factor}).$$
#
# *Will a spread factor near 1 give a small map or a large one?*

# %%
from cpslib.drift.gsom import grow_map

maps = {}
for spread_factor in (0.001, 0.3, 0.83):
    weights, lattice, _ = grow_map(rows[:100], rows[:4], spread_factor, 4)
    maps[f"Factor {spread_factor}\n{len(weights)} nodes"] = weights, lattice

# %% tags=["hide-input"]
# Plot the three maps
figure, panels = make_three_panels(list(maps), [rows[:100]] * 3)
for axes, grown_map in zip(panels, maps.values(), strict=True):
    draw_map(axes, *grown_map)
page.figure(
    "gsom",
    figure,
    "The same rows under three spread factors. A higher factor means a lower threshold, and so a "
    "larger map.",
    alt="Three nets over the same clusters, with more and more nodes.",
    data=DATA,
)

# %% [markdown]
# ## Step 3: a layer for each window
#
# IKASL chains the two. For each window:
#
# 1. Online k-means reduces the rows to a few centres.
# 2. Each node of the last window starts a small map, which grows over the centres nearest to it.
# 3. The nodes that win enough rows are kept, and form the window's **layer**. An old node that wins
#    nothing is forgotten.
#
# Let us give it a stream in which one mode moves away, and later comes back.

# %%
from cpslib import IKASLDetector
from cpslib.study.experiments.ikasl_run import all_layers

moved = np.array([usual_modes[0], usual_modes[1], [0.85, 0.85]])
stream = np.vstack([simulate_machine(modes, 1500) for modes in (usual_modes, moved, usual_modes)])

detector = IKASLDetector(window=100)
layers = all_layers(detector, stream)
print(len(stream), "rows became", len(layers), "layers")

# %% tags=["hide-input"]
# Plot the layers around the change
plotted_layers = {"Layer 13": layers[13], "Layer 14": layers[14], "Layer 15: changed": layers[15]}
row_sets = [stream[layer.start : layer.stop] for layer in plotted_layers.values()]
figure, panels = make_three_panels(list(plotted_layers), row_sets)
for axes, layer in zip(panels, plotted_layers.values(), strict=True):
    axes.scatter(*layer.means.T, 400 * layer.hits, BLUE, edgecolor="white", linewidth=0.6)
page.figure(
    "layers",
    figure,
    "Three layers in a row. Each node is drawn at the mean of its rows, with its fraction of them "
    "as its area. The nodes move a little even when nothing has changed.",
    alt="Discs on three clusters. In the last panel, one cluster and its discs are far away.",
    data=DATA,
)

# %% [markdown]
# Two layers need not have the same number of nodes, so we cannot compare them node by node. The
# paper leaves the method open. By default, cpslib compares layers $A$ and $B$ by their **energy
# distance**:
#
# $$2\,m(A, B) - m(A, A) - m(B, B)$$
#
# Here $m(A, B)$ is the mean distance from a node of $A$ to a node of $B$, with each pair
# weighted by the product of the two nodes' fractions of the rows.
#
# ### Exercise 3: the distance between two layers
#
# Use Euclidean distances. A layer against itself should give 0.
#
# <details><summary>Hint</summary>
#
# Write $m$ as a small function of its own. `cdist(a, b)` gives the distance for every pair,
# and `np.outer` the weight of every pair.
#
# </details>

# %% tags=["exercise"]
from scipy.spatial.distance import cdist


def energy_distance(
    a: np.ndarray, a_fractions: np.ndarray, b: np.ndarray, b_fractions: np.ndarray
) -> float:
    """`a` and `b` have a node in each row. Each layer's fractions add up to 1."""
    # BEGIN SOLUTION
    between = a_fractions @ cdist(a, b) @ b_fractions
    within_a = a_fractions @ cdist(a, a) @ a_fractions
    within_b = b_fractions @ cdist(b, b) @ b_fractions
    return 2 * between - within_a - within_b
    # END SOLUTION


# %%
if check.energy_distance(energy_distance):
    a = layers[14]
    for index, when in {13: "just before", 15: "changed", 35: "returned"}.items():
        distance = energy_distance(a.means, a.hits, layers[index].means, layers[index].hits)
        print(f"layer 14 to layer {index} ({when}): {distance:.3f}")

# %% [markdown]
# ## From distances to alarms
#
# IKASL measures each layer against the one before. A **drift** is a rise of that distance above a
# threshold, followed by a fall. If the new layer is close to one that was stored for an earlier
# concept, as you just saw for layer 35, the drift is reported as reoccurring, and otherwise as
# abrupt. So a **reoccurring** drift returns to a stored concept, and an **abrupt** one leads to a
# new concept.

# %%
for event in detector.events:
    print(f"row {event.detected_at}: {event.kind}, concept {event.concept}")

# %% tags=["hide-input"]
# Plot the distances and the alarms
from cpslib.study.experiments.ikasl_run import trace

figure, axes = plt.subplots(figsize=(WIDTH, 2.9))
distance_chart(axes, trace(layers, detector.events), [1500, 3000])
axes.set_xlabel("Row")
legend_above(figure, axes)
page.figure(
    "alarms",
    figure,
    "The distance between consecutive layers. An alarm waits for the fall, so it comes after the "
    "peak. The threshold is learnt anew in each concept.",
    alt="A low line with two sharp peaks, each followed by an alarm.",
    data=DATA,
)

# %% [markdown]
# *Now move the third mode only a little: change `[0.85, 0.85]` to `[0.45, 0.8]`. Is it still found?
# How far must it move to stand out from the noise in the nodes?*
#
# ## Quiz
#
# **1.** Why must the columns be scaled before k-means and the map?
#
# - **a.** To save memory.
# - **b.** To remove the drift.
# - **c.** Or else the column with the largest numbers decides every distance.

# %% [markdown] tags=["answer"]
# **c.** A pressure in pascals would drown a flow in litres. The growth threshold also assumes
# columns between 0 and 1.

# %% [markdown]
# **2.** A mode creeps to its new position over a hundred windows. What does IKASL do?
#
# - **a.** Its nodes follow the mode, and it raises no alarm.
# - **b.** It reports a gradual drift.
# - **c.** It raises a hundred alarms.

# %% [markdown] tags=["answer"]
# **a.** It compares each layer with the one before, so it has the blind spot of `from_previous` in
# lesson 5. Adapting to a change is not the same as noticing it.

# %% [markdown]
# **3.** The machine keeps its three modes and their fractions, but switches among them twice as
# fast. Will IKASL notice?
#
# - **a.** Yes, as an abrupt drift.
# - **b.** Hardly: a layer says where the rows were, and not in which order.
# - **c.** Yes, with a higher spread factor.

# %% [markdown] tags=["answer"]
# **b.** To see a rhythm, give it a column that holds one, such as the change from the row before.

# %% [markdown]
# ## Recap
#
# - Online k-means summarises a window in one pass, and a growing map finds its own size.
# - Each layer grows out of the last one, and forgets what no longer occurs.
# - A peak in the distance between layers is a drift. Stored layers tell whether it is a return.
#
# **On real data:** the book's chapter {doc}`../drift/activity` runs IKASL on people's movements.
# {doc}`../drift/ikasl` says which details are the paper's and which are our inference.
