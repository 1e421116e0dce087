# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A home's day and year

# %% jupyter={"source_hidden": true}
from cpsstudy.chapter_text import show_text

show_text("""
Can a detector with no labels follow a home's day? {{energy_answer}}
{cite:t}`jayaratne2021` name four drifts on Sunday 17 December 2006, each with the appliances
behind it. On the same data, IKASL with [our rule](ikasl.ipynb#two-rules) finds
{{energy_agreeing}} of them. The data has no labels from which to choose a threshold for
the paper's rule.

The paper calls these data industrial, but they come from one home, whose meter [Hebrail and
Berard](https://doi.org/10.24432/C58K54) read every minute. Three of the seven columns are
*sub-meters*, which each measure a few appliances. The *global* columns measure the whole home.
""")

# %% tags=["parameters"]
window = None  # type: int|str|None Rows in a window; by default 12
distance = "euclidean"  # type: str Node distance: euclidean, heom, mahalanobis or hellinger

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cpslib.datasets.household import SUB_METERS
from cpslib.study.charts import flow_chart
from cpslib.study.drift.charts import KIND_MARKERS, distance_chart, legend_above
from cpslib.study.experiments.ikasl_run import RecordedEvent, unpack_events
from cpslib.study.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, SKY, WIDTH, YELLOW
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.drift.jayaratne import SUNDAY, SUNDAY_DRIFTS
from cpsstudy.drift.jayaratne_claims import make_sunday_claim
from cpsstudy.experiments import energy
from cpsstudy.experiments.energy import LOAD_TYPES, EnergyWeek, EnergyYears
from cpsstudy.parameters import read_parameters
from cpsstudy.runner import obtain

page = ChapterPage("energy", **read_parameters(globals()))
LOAD_COLOURS = {"q": "#e8e8e8", "o": ORANGE, "1": BLACK, "2": PINK, "3": SKY}
MINUTES_PER_DAY = 24 * 60

figure = flow_chart(
    {
        "Smart meter": (0, 0, "seven readings\neach minute", GREY),
        "IKASL": (1, 0, "a layer of nodes\nfor each window", BLUE),
        "Drift detection": (2, 0, "a rise in distance,\nthen a fall", BLUE),
        "Concepts": (2, 1, "each drift opens a new\none or returns to one", GREEN),
        "Daily pattern": (1, 1, "concepts by\nhour of the day", ORANGE),
        "Monthly pattern": (0, 1, "those days\nthrough the year", ORANGE),
    },
    [
        ("Smart meter", "IKASL", "rows"),
        ("IKASL", "Drift detection", "layers"),
        ("Drift detection", "Concepts", "events"),
        ("Concepts", "Daily pattern", ""),
        ("Daily pattern", "Monthly pattern", ""),
    ],
)
page.figure(
    "jayaratne-fig-9",
    figure,
    "Drifts cut the stream into concepts, whose timing gives the daily and monthly patterns. We "
    "drew this from the paper's text.",
    alt="Six boxes lead from a smart meter through IKASL and drift detection to patterns.",
    data="none, a diagram",
)

# %% [markdown]
# ## One week, and one Sunday
#
# The detector sees all seven columns, but not the time. For each drift it estimates the *onset*,
# the row where the change began, and each column's share of the change. A drift matches one of the
# paper's if it is within an hour of it, and led by a sub-meter that the paper names.

# %% tags=["hide-input"]
page.show_source(energy.EnergyWeek.compute, energy.match_sunday_drifts)

# %%
week, years = obtain(
    [EnergyWeek.from_parameters(window, distance), EnergyYears.from_parameters(window, distance)]
)
start = pd.Timestamp(week.result["start"])
matches = week.result["matches"]
drifts = pd.DataFrame(unpack_events(week.result["trace"]["events"]), columns=RecordedEvent._fields)
drifts["time"] = start + pd.to_timedelta(drifts.onset, "min")
drifts["attributions"] = week.result["shares"]
sunday = drifts[drifts.time.dt.normalize() == SUNDAY]


# %% tags=["hide-input"]
def compute_sunday_hour(time: pd.Timestamp) -> float:
    return (time - pd.Timestamp(SUNDAY)) / pd.Timedelta(hours=1)


figure, (top, *panels) = plt.subplots(4, figsize=(WIDTH, 7.2), height_ratios=[1.7, 1, 1, 1])
distance_chart(top, week.result["trace"])
midnight = -compute_sunday_hour(start) * 60
top.axvspan(midnight, midnight + MINUTES_PER_DAY, color=YELLOW, alpha=0.25, linewidth=0)
ticks = midnight + MINUTES_PER_DAY * np.arange(7)
top.set_xticks(ticks, (start + pd.to_timedelta(ticks, "min")).strftime("%a %d"))
top.set(title="a  The first week, with Sunday shaded", xlabel="December 2006, ticks at midnight")
legend_above(figure, top)

for meter, (axes, (column, room)) in enumerate(zip(panels, SUB_METERS.items(), strict=True), 1):
    hourly = week.result["hourly"][column]
    axes.bar(np.arange(24) + 0.5, hourly, 0.92, color=LOAD_COLOURS[str(meter)], alpha=0.6)
    for drift in sunday.itertuples():
        _, colour = KIND_MARKERS[drift.kind]
        axes.axvline(compute_sunday_hour(drift.time), color=colour, linewidth=1.3)
    for time, meters in SUNDAY_DRIFTS.values():
        if meter in meters:
            hour = compute_sunday_hour(pd.Timestamp(f"{SUNDAY} {time}"))
            axes.plot(hour, 1.2 * max(hourly), "D", color=BLACK, markersize=5)
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3), ylim=(0, 1.38 * max(hourly)), ylabel="Wh")
    axes.set_title(f"{'bcd'[meter - 1]}  Sub-meter {meter}: {room}")
panels[-1].set_xlabel("Hour on Sunday 17 December")
handles = [
    Line2D([], [], color=colour, label=f"onset of our {kind} drift")
    for kind, (_, colour) in KIND_MARKERS.items()
]
handles.append(Line2D([], [], color=BLACK, marker="D", ls="", ms=5, label="the paper's drift"))
figure.legend(handles=handles, loc="outside lower center", ncols=3, columnspacing=1.2)
page.figure(
    "jayaratne-fig-10",
    figure,
    "Drifts over a week (a), and Sunday's hourly energy by sub-meter (b to d). Lines mark where "
    "our drifts begin, and diamonds the paper's.",
    alt="A week of distances with alarms, above three bar charts of Sunday's hourly energy.",
    data=week,
)

rows = []
names_by_onset = {match["onset"]: name for name, match in matches.items()}
for drift in sunday.itertuples():
    column = max(drift.attributions, key=drift.attributions.get)
    cause = column.replace("_metering", "-meter").replace("_", " ").lower()
    ours = {
        "Our onset": f"{drift.time:%H:%M}",
        "Led by": f"{cause}, {drift.attributions[column]:.0%}",
    }
    rows.append({"at": ours["Our onset"], "name": names_by_onset.get(drift.onset)} | ours)
for name in SUNDAY_DRIFTS.keys() - {row["name"] for row in rows}:
    rows.append({"at": SUNDAY_DRIFTS[name][0], "name": name})
for row in rows:
    if name := row["name"]:
        time, meters = SUNDAY_DRIFTS[name]
        row["The paper"] = f"{time}, sub-meter {', '.join(map(str, meters))}"
        row["Matched"] = "yes" if matches[name]["agrees"] else "no"
table = pd.DataFrame(sorted(rows, key=lambda row: row["at"]))
page.table(
    "jayaratne-table-4",
    table.reindex(columns=["The paper", "Our onset", "Led by", "Matched"]),
    "Sunday's drifts, the paper's beside ours. "
    + make_sunday_claim(week).format_caption("jayaratne-table-4"),
    data=week,
    main="Matched",
)
match_count = sum(match["agrees"] for match in matches.values())
days_matching = np.array(years.result["days_matching"])
page.glue(
    energy_answer=["Not at this setting.", "In part.", "In part.", "Largely.", "Yes."][match_count],
    energy_agreeing=match_count,
    energy_per_day=years.result["events"] / years.result["rows"] * MINUTES_PER_DAY,
    energy_returning=years.result["reoccurring"] / max(years.result["events"], 1),
    energy_chance=days_matching[match_count:].sum() / days_matching.sum(),
    energy_concepts=years.result["concepts"],
    energy_quiet=energy.MAX_IDLE_KILOWATTS,
)

# %% jupyter={"source_hidden": true}
show_text("""
Could the matches be luck? The paper's times and sub-meters match at least as well on
{{energy_chance:.1%}} of the days in four years. Nothing was tuned to this Sunday.
""")

# %% [markdown]
# ## Four years as a calendar

# %% jupyter={"source_hidden": true}
show_text("""
The detector raises {{energy_per_day:.1f}} alarms a day, and calls
{{energy_returning:.0%}} of them reoccurring. It finds {{energy_concepts:,}}
concepts in all. We colour each by the appliances that draw
most power in it, or grey if the home draws under {{energy_quiet}} kW.
""")

# %% tags=["hide-input"]
page.show_source(energy.assign_concepts, energy.find_dominant_load)

# %% tags=["hide-input"]
letters = list(years.result["calendar"])
hours = pd.date_range(years.result["first_hour"], periods=len(letters), freq="h")
load = pd.Series(letters, hours)
codes = load.map({letter: n for n, letter in enumerate(LOAD_TYPES)})
grid = codes.groupby([hours.hour, hours.normalize()]).first().unstack()
colours = ListedColormap([LOAD_COLOURS[letter] for letter in LOAD_TYPES])
handles = [Patch(color=LOAD_COLOURS[letter], label=name) for letter, name in LOAD_TYPES.items()]

figure, panels = plt.subplots(4, figsize=(WIDTH, 6.4), sharex=True)
for axes, year in zip(panels, range(2007, 2011), strict=True):
    days = grid.reindex(columns=pd.date_range(f"{year}-01-01", periods=365))
    extent = (0, 365, 24, 0)
    axes.imshow(days, colours, vmin=0, vmax=4, aspect="auto", extent=extent, interpolation="none")
    axes.set(yticks=[0, 6, 12, 18, 24], ylabel=f"Hour, {year}")
months = pd.date_range("2007", periods=12, freq="MS")
panels[-1].set_xticks(months.day_of_year - 1, months.strftime("%b"))
figure.legend(handles=handles, loc="outside upper center", ncols=3)
page.figure(
    "energy-calendar",
    figure,
    "The concept in force at each hour of 2007 to 2010, by its main load. White has no data.",
    alt="Four strips, one for each year, with days across, hours down and a colour for each load.",
    data=years,
)

# %% [markdown]
# Read down for a day and across for a year. A horizontal band is a habit. A vertical stripe is a
# day with one concept throughout, because the home was empty or the detector missed the change.
