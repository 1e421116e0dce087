"""Jayaratne et al., section 5.2: drifts in a home's use of electricity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cpslib.datasets import household
from cpslib.datasets.download import DataSource
from cpslib.drift.events import DriftEvent
from cpslib.study.experiments.ikasl_run import all_layers, trace
from cpsstudy.drift.jayaratne import SUNDAY, SUNDAY_DRIFTS
from cpsstudy.experiments.ikasl_run import IKASLRun
from cpsstudy.records import Result

METERS = list(household.SUB_METERS)
MINUTES_PER_WEEK = 7 * 24 * 60
# A concept's letter in the calendar. A space is an hour without data.
LOAD_TYPES = {"q": "quiet", "o": "unmetered loads"}
LOAD_TYPES |= dict(zip("123", household.SUB_METERS.values(), strict=True))
MAX_IDLE_KILOWATTS = 0.6


@dataclass(frozen=True)
class _OnHousehold(IKASLRun):
    tolerance = 60  # minutes: the paper reads its times off hourly plots

    def sources(self) -> list[DataSource]:
        return [household.SOURCE]

    def data(self) -> str:
        return "the household power data, as in the paper"


@dataclass(frozen=True)
class EnergyWeek(_OnHousehold):
    """Fig. 10 and Table 4: the first week, and the paper's Sunday within it."""

    def seconds(self) -> float:
        return 2.0

    def compute(self) -> Result:
        table = household.load_household(MINUTES_PER_WEEK)
        detector = self.make_detector()
        layers = all_layers(detector, table)
        return {
            "start": str(table.index[0]),
            "trace": trace(layers, detector.events),
            "shares": [
                {name: round(event.features[n], 3) for n, name in enumerate(table)}
                for event in detector.events
            ],
            "hourly": table.loc[SUNDAY, METERS].resample("h").sum().to_dict("list"),
            "matches": match_sunday_drifts(
                detector.events, table, pd.Timestamp(SUNDAY), self.tolerance
            ),
        }


@dataclass(frozen=True)
class EnergyYears(_OnHousehold):
    """All four years: which concept holds in each hour, and when drifts come."""

    def seconds(self) -> float:
        return 30.0

    def compute(self) -> Result:
        table = household.load_household()
        events = self.make_detector().update_many(table.to_numpy())
        concepts = assign_concepts(events, table)
        hourly_concepts = concepts[table.index.minute == 30]
        calendar = hourly_concepts.map(find_dominant_load(table.groupby(concepts).median())).fillna(
            " "
        )

        onsets = table.index[np.maximum.accumulate([0, *(event.onset for event in events)])[1:]]
        days = table.index.normalize().unique()[1:-1]  # complete days only
        by_day = pd.Series(events, dtype=object).groupby(onsets.normalize()).agg(list)
        matches = [
            match_sunday_drifts(by_day.get(day, []), table, day, self.tolerance) for day in days
        ]
        agreement_counts = [sum(match["agrees"] for match in day.values()) for day in matches]
        return {
            "rows": len(table),
            "events": len(events),
            "reoccurring": sum(event.kind == "reoccurring" for event in events),
            "concepts": concepts.nunique(),
            "first_hour": str(hourly_concepts.index[0].floor("h")),
            "calendar": "".join(calendar),
            "drifts_by_hour": np.bincount(onsets.hour, minlength=24) / len(days),
            "days_matching": np.bincount(agreement_counts, minlength=len(SUNDAY_DRIFTS) + 1),
        }


def assign_concepts(events: list[DriftEvent], table: pd.DataFrame) -> pd.Series:
    """Return each minute's concept, which holds from one onset to the next, or NaN if no data."""
    starts = np.maximum.accumulate([0, *(event.onset for event in events)])
    concepts = np.repeat([0, *(e.concept for e in events)], np.diff([*starts, len(table)]))
    return pd.Series(concepts, table.index).where(table.notna().any(axis=1))


def find_dominant_load(concept_medians: pd.DataFrame) -> pd.Series:
    """Return each concept's largest load as a key of LOAD_TYPES, or "q" if the home is idle."""
    loads = concept_medians[METERS].set_axis(list("123"), axis="columns")
    loads["o"] = concept_medians.Global_active_power * 1000 / 60 - loads.sum(axis="columns")
    return loads.idxmax(axis="columns").where(
        concept_medians.Global_active_power >= MAX_IDLE_KILOWATTS, "q"
    )


def match_sunday_drifts(
    events: list[DriftEvent], table: pd.DataFrame, day: pd.Timestamp, tolerance: int
) -> Result:
    """Match each of the paper's times on `day` to the nearest onset within `tolerance` rows.

    It agrees if, of the three sub-meters, one that the paper names has the largest attribution.
    """
    result = {}
    for name, (time, expected_meters) in SUNDAY_DRIFTS.items():
        row = (day + pd.Timedelta(f"{time}:00") - table.index[0]) // pd.Timedelta(minutes=1)
        offsets = [abs(event.onset - row) for event in events]
        event = None
        meter = None
        if offsets and min(offsets) <= tolerance:
            event = events[np.argmin(offsets)]
            attributions = [event.features[table.columns.get_loc(column)] for column in METERS]
            meter = int(np.argmax(attributions)) + 1 if max(attributions) > 0 else None
        result[name] = {
            "onset": event and event.onset,
            "meter": meter,
            "agrees": meter in expected_meters,
        }
    return result
