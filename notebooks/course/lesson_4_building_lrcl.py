# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. Building LRCL
#
# LRCL (long-term recurrent convolutional LSTM) is the neural network with which [Wu et
# al.](https://doi.org/10.3390/s18041096) classify faults. It has three stages: convolutions that
# find short shapes, a memory that sums up each window, and a second memory that runs across
# windows. Why so many? We will build a small one layer by layer, train it in seconds, and take a
# part away to see what it was for.
#
# **You will learn to**
#
# - follow the data's shape through every layer;
# - compute a convolution, one step of a memory cell and a weighted loss by hand;
# - find out what a layer adds, by training without it.
#
# **Time:** about 45 minutes. **You need:** lessons 2 and 3, and the idea of gradient descent. You
# will read PyTorch, but write only NumPy.

# %% tags=["parameters"]
seed = 0  # type: int Another seed simulates other data

# %% tags=["hide-input"]
# Set-up
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from cpslib.faults.scores import confusion, per_class
from cpslib.study.charts import flow_chart
from cpslib.study.course.checks import lesson_4 as check
from cpslib.study.page import Page
from cpslib.study.style import BLACK, BLUE, CLASS_COLOURS, GREY, RED, WIDTH

page = Page("lesson_4_building_lrcl")
DATA = "a simulated valve"
torch.set_num_threads(1)  # more would only slow a network this small


def shade_faults(axes: plt.Axes, labels: np.ndarray) -> None:
    """Mark the true faults behind a trace."""
    seconds = np.arange(len(labels)) / RATE
    transform = axes.get_xaxis_transform()
    for fault in (1, 2):
        style = {
            "color": CLASS_COLOURS[fault],
            "alpha": 0.3,
            "linewidth": 0,
            "label": FAULTS[fault],
        }
        axes.fill_between(seconds, 0, 1, labels == fault, transform=transform, **style)
    axes.set_xlim(0, seconds[-1])


# %% [markdown]
# ## Faults that no single row shows
#
# A simulated valve reports its pressure and its motor's current ten times a second. It has two
# faults. In **chatter** the current takes on a rhythm, with no change in its level or spread. When
# the valve is **stuck**, there is one knock (a spike in pressure) as it jams and another as it
# comes free. Between them it looks normal.

# %%
from cpslib.study.course.valve import FAULTS, RATE, SENSORS, simulate_valve

readings, labels = simulate_valve(30_000, seed)
test_readings, test_labels = simulate_valve(10_000, seed + 1000)

# %% tags=["hide-input"]
# Plot a segment of the test record that has both faults
first_row = max(
    range(50, 9000, 5),
    key=lambda row: min(np.bincount(test_labels[row + 20 : row + 180], minlength=3)),
)
plotted_rows = slice(first_row, first_row + 200)
figure, panels = plt.subplots(2, figsize=(WIDTH, 3.4), sharex=True)
for axes, sensor, values in zip(panels, SENSORS, test_readings[plotted_rows].T, strict=True):
    axes.plot(np.arange(200) / RATE, values, color=BLACK, linewidth=0.8)
    shade_faults(axes, test_labels[plotted_rows])
    axes.set_ylabel(f"{sensor.capitalize()}\n(standardised)")
axes.set_xlabel("Time (s)")
figure.align_ylabels()
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "valve",
    figure,
    "To see chatter takes a few rows. To see that the valve is still stuck takes a memory of a "
    "knock some seconds ago.",
    alt="Two noisy traces. The current oscillates in one episode; spikes bracket the other.",
    data=DATA,
)

# %% [markdown]
# ## The input: windows of rows, samples of windows
#
# LRCL's input is a **sample**: 20 consecutive windows. It gives a label to each of them. Our
# windows have 12 rows and a step of 2, so a sample covers five seconds.

# %%
from cpslib.faults.windows import samples

length = 12
step = 2
X = torch.tensor(samples(readings, length, step))
y = torch.tensor(samples(labels, length, step)[:, :, -1])  # the last row's
print("samples, windows, rows, sensors:", tuple(X.shape))

# %% [markdown]
# ## Layer 1: convolutions find shapes
#
# A **kernel** is a short list of weights that slides along a signal. At each position, multiply it
# by the rows under it and add up. A **ReLU** (rectified linear unit) sets negative sums to 0. The
# result, a **feature map**, is high wherever the signal looks like the kernel.
#
# ### Exercise 1: slide a kernel
#
# Use only the positions where the whole kernel fits, and do not reverse it.
#
# <details><summary>Hint</summary>
#
# A kernel of 3 fits a signal of 5 in three positions. `a @ b` multiplies two vectors and adds up.
#
# </details>


# %% tags=["exercise"]
def feature_map(signal: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The ReLU of the kernel's sum at each position."""
    # BEGIN SOLUTION
    size = len(kernel)
    positions = range(len(signal) - size + 1)
    sums = [signal[start : start + size] @ kernel for start in positions]
    return np.maximum(sums, 0)
    # END SOLUTION


# %%
if check.feature_map(feature_map):
    kernel = np.array([1.0, 0, -1, 0, 1])  # one cycle in four rows
    responses = np.asarray(feature_map(readings[:, 1], kernel))
    for fault, name in enumerate(FAULTS):
        print(f"{name:8} mean response {responses[labels[4:] == fault].mean():.2f}")

# %% [markdown]
# ### Learnt kernels
#
# We chose that kernel by hand. A network learns its own. LRCL has two such layers, with kernels of
# 5 rows by 1 sensor, so the sensors are not mixed yet. Let us send one sample through them.

# %%
filters = 4  # kernels in a layer


def make_convolutions() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, filters, (5, 1)), nn.BatchNorm2d(filters), nn.ReLU()),
        *(nn.Conv2d(filters, filters, (5, 1)), nn.BatchNorm2d(filters), nn.ReLU()),
    )


maps = make_convolutions()(X[0].unsqueeze(1))  # each window, as a 12 × 2 image
print("windows, filters, rows left, sensors:", tuple(maps.shape))

# %% [markdown]
# Each layer costs four rows. `BatchNorm2d` keeps the maps at a steady scale, which speeds training.
#
# ## Layer 2: an inner LSTM reads each window
#
# An **LSTM** (long short-term memory) reads a sequence step by step, and keeps a memory, its *cell*
# $c$. From the input and its last output it computes four numbers. The sigmoid function $\sigma$
# squashes three of them into *gates* between 0 and 1:
#
# - the forget gate $\sigma(f)$ is the fraction of the old cell that is kept;
# - the write gate $\sigma(w)$ is how much of the fourth number, $\tanh(g)$, is added to it;
# - the read gate $\sigma(r)$ is how much of the new cell is given out.
#
# $$c_\text{new} = \sigma(f)\,c + \sigma(w) \tanh(g)$$
#
# $$\text{output} = \sigma(r) \tanh(c_\text{new})$$
#
# ### Exercise 2: one step of an LSTM
#
# Write those two lines for an LSTM with one cell.
#
# <details><summary>Hint</summary>
#
# The sigmoid of `x` is `1 / (1 + np.exp(-x))`.
#
# </details>


# %% tags=["exercise"]
def lstm_step(c: float, f: float, w: float, g: float, r: float) -> tuple:
    """The new cell, and the output."""
    # BEGIN SOLUTION
    keep, write, read = 1 / (1 + np.exp(-np.array([f, w, r])))
    c = keep * c + write * np.tanh(g)
    return c, read * np.tanh(c)
    # END SOLUTION


# %%
if check.lstm_step(lstm_step):
    for f in (0, 2, 5):
        c = 1.0  # the cell has stored a knock
        for _ in range(20):
            c, _ = lstm_step(c, f, -10, 0, 0)
        print(f"f = {f}: after 20 steps the cell holds {c:.2f}")

# %% [markdown]
# With its forget gate held open, a cell keeps a knock for a long time. Training has to find that.
#
# ### From a window to a code
#
# The inner LSTM runs over the rows that are left in a window, and sees all the maps of all the
# sensors at each. A window's **code** is the inner LSTM's outputs for all its rows, joined into one
# vector.

# %%
rows_left = maps.shape[2]
feature_count = filters * len(SENSORS)
by_row = maps.transpose(1, 2).flatten(2)
outputs, _ = nn.LSTM(feature_count, 16, batch_first=True)(by_row)
codes = outputs.flatten(1)
print("windows, rows left, features:", tuple(by_row.shape))
print("windows, numbers in a code:  ", tuple(codes.shape))

# %% [markdown]
# ## Layer 3: an outer LSTM reads the windows
#
# So far each window is on its own. The **outer LSTM** runs over a sample's 20 codes, so that what
# one window saw can reach the later ones. A linear layer then gives each window a score for each
# class.

# %% tags=["hide-input"]
# Draw the network
boxes = {
    "A sample": (0, 0, f"20 windows of\n{length} rows × 2 sensors", GREY),
    "Convolutions": (1, 0, f"20 × {rows_left} rows left\n× {feature_count} features", BLUE),
    "Inner LSTM": (2, 0, f"20 codes of\n{codes.shape[1]} numbers", BLUE),
    "Outer LSTM": (2, 1, "20 states of\n32 numbers", RED),
    "Linear layer": (1, 1, "20 × 3 scores", BLUE),
    "Softmax": (0, 1, "20 × 3 probabilities", GREY),
}
page.figure(
    "plan",
    flow_chart(boxes, [(source, target, "") for source, target in pairwise(boxes)]),
    "Each box says what comes out of it. Only the outer LSTM lets one window inform another.",
    alt="A sample passes through convolutions, two LSTMs, a linear layer and a softmax.",
    data="none, a diagram",
)

# %% [markdown]
# Here it is in code, with a switch to leave the outer LSTM out.


# %%
class SmallLRCL(nn.Module):
    def __init__(self, outer: bool) -> None:
        super().__init__()
        self.convolutions = make_convolutions()
        self.inner = nn.LSTM(feature_count, 16, batch_first=True)
        self.outer = nn.LSTM(16 * rows_left, 32, batch_first=True) if outer else None
        self.output = nn.Linear(32 if outer else 16 * rows_left, len(FAULTS))

    def forward(self, batch: Tensor) -> Tensor:
        windows = batch.flatten(0, 1).unsqueeze(1)  # of all samples
        maps = self.convolutions(windows)
        codes, _ = self.inner(maps.transpose(1, 2).flatten(2))
        codes = codes.reshape(len(batch), 20, -1)  # by sample again
        if self.outer:
            codes, _ = self.outer(codes)
        return self.output(codes)


print("samples, windows, classes:", tuple(SmallLRCL(True)(X[:8]).shape))

# %% [markdown]
# ## The loss: where the “w” comes from
#
# The **softmax** function turns a window's scores into probabilities that add up to 1. The window's
# **loss** is $-\log p$, where $p$ is the probability of its true class. In wLRCL, that is
# multiplied by the true class's weight from lesson 3, and then averaged over the windows.
#
# ### Exercise 3: the weighted loss
#
# Start from the probabilities, and use the natural logarithm.
#
# <details><summary>Hint</summary>
#
# `p[np.arange(len(labels)), labels]` picks one number from each row.
#
# </details>


# %% tags=["exercise"]
def weighted_loss(p: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """`p` is windows by classes, and `weights` has one for each class."""
    # BEGIN SOLUTION
    true_class_p = p[np.arange(len(labels)), labels]
    return np.mean(weights[labels] * -np.log(true_class_p))
    # END SOLUTION


# %%
if check.weighted_loss(weighted_loss):
    weights = len(labels) / np.bincount(labels)
    strategies = {"sure of normal": [0.9, 0.05, 0.05], "undecided": [1 / 3] * 3}
    for name, p in strategies.items():
        predicted = np.tile(p, (len(labels), 1))
        plain_loss = weighted_loss(predicted, labels, np.ones(3))
        weighted = weighted_loss(predicted, labels, weights)
        print(f"always {name:15} plain {plain_loss:.2f}   weighted {weighted:.2f}")

# %% [markdown]
# The plain loss prefers a model that always predicts normal. Under the weighted loss, that model
# does worse than an undecided one.
#
# ## Train it, with and without
#
# Each update draws 16 samples, computes the loss, and moves every weight a little in the direction
# that lowers the loss.

# %%
from cpslib.faults.losses import InverseFrequency


def train_network(outer: bool, weighted: bool = True) -> tuple[nn.Module, list[float]]:
    torch.manual_seed(seed)
    network = SmallLRCL(outer)
    history = []
    loss_function = InverseFrequency(np.bincount(labels)) if weighted else nn.CrossEntropyLoss()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    for batch in torch.randint(len(X), (300, 16)):
        loss = loss_function(network(X[batch]).flatten(0, 1), y[batch].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        history.append(loss.item())
    return network.eval(), history


trained = {"No outer LSTM": train_network(False), "Whole LRCL": train_network(True)}

# %% [markdown]
# We test on another record. As in use, only each sample's last window counts: it is the present.

# %%
X_test = torch.tensor(samples(test_readings, length, step))
y_true = samples(test_labels, length, step)[:, -1, -1]


def predict_probabilities(network: nn.Module) -> np.ndarray:
    with torch.no_grad():
        return network(X_test)[:, -1].softmax(dim=1).numpy()


probabilities = {name: predict_probabilities(network) for name, (network, _) in trained.items()}
f1 = {name: per_class(confusion(y_true, p.argmax(axis=1), 3)) for name, p in probabilities.items()}

# %% tags=["hide-input"]
# Plot the training losses and the test scores
figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3))
for (name, (_, history)), colour in zip(trained.items(), [GREY, RED], strict=True):
    left.plot(pd.Series(history).rolling(20).mean(), color=colour, label=name)
left.set(xlabel="Update", ylabel="Training loss, mean of 20", ylim=(0, None))
pd.DataFrame(f1, FAULTS).plot.bar(ax=right, color=[GREY, RED], width=0.85, rot=0, legend=False)
for bars in right.containers:
    right.bar_label(bars, fmt="%.2f", padding=2, fontsize=9.5)
right.set(xlabel="Class", ylabel="F1 on the test record", ylim=(0, 1.08))
figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "ablation",
    figure,
    "Both networks learn chatter. The stuck valve needs the outer LSTM.",
    alt="Two falling loss curves, and F1 by class. The widest gap is for the stuck valve.",
    data=DATA,
)

# %% [markdown]
# Training without a part, to see what it adds, is an **ablation**. The scores say that the outer
# LSTM matters. The probabilities through time show why.

# %% tags=["hide-input"]
# Plot both networks' belief that the valve is stuck
ends = samples(np.arange(len(test_labels)), length, step)[:, -1, -1]
figure, panels = plt.subplots(3, figsize=(WIDTH, 4.2), sharex=True)
panels[0].plot(np.arange(200) / RATE, test_readings[plotted_rows, 0], color=BLACK, linewidth=0.8)
panels[0].set_ylabel("Pressure\n(standardised)")
for axes, (name, p), colour in zip(panels[1:], probabilities.items(), [BLACK, RED], strict=True):
    axes.plot((ends - first_row) / RATE, p[:, 2], color=colour)
    axes.set(title=name, ylabel="Probability\nof stuck", ylim=(-0.05, 1.05))
for axes in panels:
    shade_faults(axes, test_labels[plotted_rows])
axes.set_xlabel("Time (s)")
figure.align_ylabels()
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    "memory",
    figure,
    "Without the outer LSTM, the network is sure only while the knock is inside its window. With "
    "it, the belief lasts through the episode.",
    alt="After a spike in pressure, one probability soon falls back and the other stays high.",
    data=DATA,
)

# %% [markdown]
# We made this valve to suit LRCL. A longer window, or a column that holds the time since the last
# knock, could do the same work. *Set `length` to 48 and run again. Is the outer LSTM still needed?*
#
# ## The real one
#
# The paper's network has the same plan, with two inner and two outer LSTMs, and far wider layers.
# Here it is for a plant with 48 sensors and 7 classes.

# %%
from cpslib.faults.networks import LRCL
from cpslib.faults.task import EFFORTS, Settings

paper_network = LRCL(48, 7, Settings(window_length=24, effort=EFFORTS["paper"]))
for name, module in [*paper_network.named_children(), ("all of ours", SmallLRCL(True))]:
    print(f"{name:13}{sum(p.numel() for p in module.parameters()):10,} weights")

# %% [markdown]
# ## Quiz
#
# **1.** What is the shortest window that two convolutions with kernels of 5 can take?
#
# - **a.** 5 rows.
# - **b.** 9 rows.
# - **c.** 10 rows.

# %% [markdown] tags=["answer"]
# **b.** Each layer takes away 4 rows, and one must be left: 4 + 4 + 1.

# %% [markdown]
# **2.** The valve stays stuck for a minute. What does our trained network say in the second half?
#
# - **a.** Stuck, since its cell remembers the knock.
# - **b.** Chatter.
# - **c.** Normal.

# %% [markdown] tags=["answer"]
# **c.** The LSTMs start afresh with each sample, which covers five seconds. Nothing older can reach
# the output, however well the network is trained.

# %% [markdown]
# **3.** The loss covers all 20 windows of a sample. Why does that make a shuffled split of samples
# even worse than in lesson 2?
#
# - **a.** A test sample's own label is trained on, as a window of a neighbouring sample.
# - **b.** The batches are too small.
# - **c.** The class weights are wrong.

# %% [markdown] tags=["answer"]
# **a.** Each window belongs to 20 samples. If any of them is in the training set, the network is
# taught the very window and label that it will be tested on.

# %% [markdown]
# ## Recap
#
# - Convolutions find short shapes, the inner LSTM sums up a window, and the outer LSTM carries
#   information from window to window.
# - The “w” is a class weight in the loss. It is no part of the network.
# - An ablation tells you whether a part helps *on your data*.
#
# **On real data:** the book's chapter {doc}`../imbalance/data_and_method` sets out the full
# network, and {doc}`../imbalance/what_works` tries it against boosted trees on unseen weeks.
