# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How IKASL sees a drift

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
How can a detector tell that a stream has changed, when nobody labels its rows? {term}`IKASL`, the
method of {cite:t}`jayaratne2021`, cuts the stream into windows of rows. It sums up each window as
a few typical points, called *nodes*. One window's nodes are a *layer*. When a layer lies much
farther from the one before than usual, the stream has changed: there was a {term}`drift`.
""")

# %% tags=["parameters"]
window = None  # type: int|str|None Rows in a window; by default 50
distance = "euclidean"  # type: str Node distance: euclidean, heom, mahalanobis or hellinger

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from cpslib.drift.layers import NO_PARENT
from cpslib.study.charts import flow_chart
from cpslib.study.drift.charts import distance_chart, legend_above
from cpslib.study.experiments.ikasl_run import all_layers, trace
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, ORANGE, WIDTH
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.drift.ikasl_constants import tabulate_constants
from cpsstudy.parameters import read_parameters

page = ChapterPage("ikasl", **read_parameters(globals()))
SIMULATED = "simulated clusters in two columns"

# %% [markdown]
# ## A worked case

# %% jupyter={"source_hidden": true}
show_text("""
Our stream has two columns, and its rows fall in three clusters. After 12 windows one cluster
moves away, and after 12 more it returns. Each of the two arrangements is a {term}`concept`.
""")

# %%
import numpy as np

from cpslib import IKASLDetector

detector = IKASLDetector(window or 50, distance)
window_length = detector.next_window
centres = np.array([[[0, 0], [5, 3], [1, 6]], [[0, 0], [5, 3], [22, 16]]])
concept = np.repeat([0, 1, 0], 12 * window_length)
rng = np.random.default_rng(0)
rows = rng.normal(centres[concept, rng.integers(3, size=len(concept))], 0.6)

layers = []
rising = []
while (start := detector.rows_seen) + detector.next_window <= len(rows):
    for event in detector.update_many(rows[start : start + detector.next_window]):
        print(f"row {event.detected_at}: {event.kind}, concept {event.concept}")
    layers.append(detector.layers[-1])
    rising.append(detector.rising)

# %% tags=["hide-input"]
change = next(n for n, layer in enumerate(layers) if layer.stop > 12 * window_length)


def plot_worked_case() -> plt.Figure:
    figure, panels = plt.subplot_mosaic("abc;ddd", figsize=(WIDTH, 4.9))
    for name, number in zip("abc", range(change - 1, change + 2), strict=True):
        axes = panels[name]
        layer = layers[number]
        axes.scatter(*rows[layer.start : layer.stop].T, 8, GREY, linewidth=0)
        colours = np.where(layer.parents == NO_PARENT, ORANGE, BLUE)
        axes.scatter(*layer.nodes.T, 400 * layer.hits, colours, alpha=0.7, edgecolor=BLACK)
        axes.set(xlim=(-4, 26), ylim=(-4, 20), xlabel="Column 0")
        axes.set_title(f"Window {number + 1}\ndistance {layer.distance:.3f}")
    panels["a"].set_ylabel("Column 1")
    distance_chart(
        panels["d"], trace(layers, detector.events), [12 * window_length, 24 * window_length]
    )
    panels["d"].set_xlabel("Row")
    legend_above(figure, panels["d"])
    return figure


page.figure(
    "ikasl-worked-case",
    plot_worked_case(),
    "Above, three windows in a row: grey dots are rows, and discs are nodes, larger if they stand "
    "for more rows. An orange node began a new map. Below, each layer's distance from the last.",
    alt="Nodes on three clusters, one of which moves. Below, two sharp peaks in distance.",
    data=SIMULATED,
)

# %% [markdown]
# When the cluster moves, a node appears there, and the distance jumps. The next window looks the
# same, so the distance falls again. A rise and a fall like this raises an alarm. The paper calls a
# drift *abrupt* if its concept is new, and *reoccurring* if it returns to a known one.
#
# ## One iteration

# %% jupyter={"source_hidden": true}
show_text("""
The paper names three functions: online learning, incremental and decremental learning, and drift
detection. The division into seven steps is ours. The paper gives no constants, and we found no
code for it. For the maps, we took the defaults of a public IKASL from the authors' research
centre {cite:p}`selflearning`, which has no drift detection.
""")

# %% tags=["hide-input"]
figure = flow_chart(
    {
        "1  Online k-means": (0, 0, "one pass, starting\nfrom the last nodes", BLUE),
        "2  Growing maps": (1, 0, "one from each node\nwith a centre near it", BLUE),
        "3, 4  A new layer": (2, 0, "keep busy nodes,\nforget idle ones", BLUE),
        "5  Distance": (2, 1, "from the\nlayer before", GREEN),
        "6  Drift?": (1, 1, "a large rise,\nthen a fall", GREEN),
        "7  Seen before?": (0, 1, "reoccurring\nor abrupt", GREEN),
    },
    [
        ("1  Online k-means", "2  Growing maps", "centres"),
        ("2  Growing maps", "3, 4  A new layer", "maps"),
        ("3, 4  A new layer", "5  Distance", "nodes"),
        ("5  Distance", "6  Drift?", ""),
        ("6  Drift?", "7  Seen before?", "yes"),
    ],
)
page.figure(
    "jayaratne-fig-2",
    figure,
    "The algorithm. Blue steps learn, and green ones detect. The numbering is ours.",
    alt="Seven steps, from online k-means through growing maps to the kind of drift.",
    data="none, a diagram",
)

# %% jupyter={"source_hidden": true}
show_text("""
1. **Find ten cluster centres,** by one pass of k-means over the rows, with each column scaled
   from 0 to 1. The last layer's nodes are the first guesses.
2. **Grow maps** {cite:p}`alahakoon2000`. A map is a net of nodes. Each centre pulls the nearest
   node and its neighbours toward itself, and the net adds nodes where it fits badly. [Lesson
   6](../course/lesson_6_growing_maps.ipynb) shows a map growing.
3. **Generalise** the nodes that stand for enough rows, by blending each with its neighbours.
   These *generalised nodes* are the new layer.
4. **Forget** each old node that had no centre near it.
5. **Measure the distance** to the last layer. The paper does not say how to combine the distances
   between nodes into one, a choice called the *linkage*.
6. **Look for a rise and a fall** in that distance.
7. **Name the drift.** It is reoccurring if the new layer is close to the layers stored for a past
   concept.
""")

# %% [markdown]
# ## Two rules

# %% jupyter={"source_hidden": true}
show_text("""
The book runs the last three steps in two ways.

**The paper's rule** follows its text. The distance is the mean distance from a generalised node
to the nearest one in the other layer (*nearest linkage*). Any peak above a fixed threshold is a
drift. It suits long windows, but someone must choose the threshold. The paper does not say when
a drift is reoccurring. We say so if the new layer is nearer to a stored one than the height of
the peak, a test that we chose on six subjects of {term}`HAPT`.
""")

# %%
from cpslib.drift.ikasl import IKASLSettings

settings = IKASLSettings(linkage="nearest", peak_threshold=0.08)
paper_detector = IKASLDetector(window or 50, distance, settings)
paper_layers = all_layers(paper_detector, rows)

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(WIDTH, 2.6))
paper_trace = trace(paper_layers, paper_detector.events)
distance_chart(axes, paper_trace, [12 * window_length, 24 * window_length])
axes.set_xlabel("Row")
legend_above(figure, axes)
page.figure(
    "ikasl-paper-rule",
    figure,
    f"The paper's rule on the same stream, with a threshold of {settings.peak_threshold}, "
    "picked by eye. "
    f"Alarms raised: {len(paper_detector.events)}.",
    alt="A trace of distances with a flat threshold, and alarms after the peaks above it.",
    data=SIMULATED,
)

# %% [markdown]
# **Our rule** is the default, and the worked case used it. It needs no threshold, but a concept
# must last about five windows. Its distance compares the rows that the nodes stand for: twice the
# mean distance across the two layers, less the mean distance within each (*energy linkage*). Its
# threshold follows the concept's recent distances. After the fall, it also tests for *persistence*:
# the new layer must still be far from the layers before the rise. We designed it on simulated
# streams, recordings of walks, and the same six subjects.
#
# ## Every constant
#
# None of these values is in the paper. A later chapter measures [what each part is
# worth](activity.ipynb#what-each-part-is-worth).

# %% tags=["hide-input"]
page.table(
    "ikasl-constants",
    tabulate_constants(),
    "The constants and thresholds of IKASLDetector, read from its code. The null distance is the "
    "distance that sampling noise alone would give.",
    data="none, the code's constants",
)

# %% [markdown]
# ## Step through it
#
# Even within one concept, nodes split and are forgotten. A drift must stand out from that noise.
# This is the worked case again, with our rule.

# %% tags=["hide-input"]
alarms = {event.detected_at: f"{event.kind}, concept {event.concept}" for event in detector.events}
iterations = [
    {
        "start": layer.start,
        "stop": layer.stop,
        "rows": rows[layer.start : layer.stop : max(window_length // 50, 1)].round(1).tolist(),
        "nodes": layer.nodes.round(2).tolist(),
        "hits": layer.hits.round(3).tolist(),
        "parents": layer.parents.tolist(),
        "distance": None if np.isnan(layer.distance) else layer.distance,
        "threshold": None if np.isnan(layer.threshold) else layer.threshold,
        "rising": is_rising,
        "alarm": alarms.get(layer.stop - 1),
    }
    for layer, is_rising in zip(layers, rising, strict=True)
]
page.show_explorer(
    "explore-ikasl",
    {"iterations": iterations, "first": change},
    plot_worked_case(),
    "Each window's rows (grey) and nodes, and its place in the stream.",
    alt="The rows and nodes of three windows: before, at and after the first change.",
    data=SIMULATED,
)

# %% [markdown]
# ## The loop around the detector
#
# A trained model gets worse when its stream drifts. Its errors would show that, but labels often
# come days late. So the paper lets the detector say when to retrain, as
# [`ClosedLoop`](/book/closed_loop.md) does.

# %% tags=["hide-input"]
figure = flow_chart(
    {
        "Memory": (0, 0, "recent rows, and\nlabels as they come", GREY),
        "Unsupervised": (1, 0, "IKASL: a layer\nfor each window", BLUE),
        "Drift detection": (2, 0, "abrupt or\nreoccurring", BLUE),
        "Supervised": (2, 1, "retrain the model, or\nreuse the concept's", ORANGE),
        "Loss estimation": (1, 1, "predictions against\nthe late labels", ORANGE),
        "Late labels": (0, 1, "hours or days\nafter their rows", GREY),
    },
    [
        ("Memory", "Unsupervised", "rows"),
        ("Unsupervised", "Drift detection", "nodes"),
        ("Drift detection", "Supervised", "alarm"),
        ("Supervised", "Loss estimation", ""),
        ("Loss estimation", "Supervised", "verify"),
        ("Late labels", "Loss estimation", ""),
        ("Late labels", "Memory", ""),
    ],
)
page.figure(
    "jayaratne-fig-1",
    figure,
    "The closed loop. The blue path needs no labels. We drew it from the paper's text.",
    alt="Memory feeds unsupervised learning and drift detection, which alert a supervised model.",
    data="none, a diagram",
)

# %% [markdown]
# ## What it cannot see
#
# - **Rhythm.** A layer describes which values occur, and not their sequence. Two vibrations that
#   differ only in speed look alike.
# - **Slow drift.** Each layer is compared only with the last.
# - **Short concepts.** The paper's rule needs two windows between drifts, and ours about five.
# - **A few columns among very many.** Every column adds its noise to the one distance.
#
# These follow from the design. They need not be why it errs on a given data set: for that, see [the
# ablation and its control](activity.ipynb#what-each-part-is-worth).
