"""The nine claims of Jayaratne et al., each with the functions that give its two answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from scipy.stats import binomtest

from cpslib.datasets import sea
from cpslib.drift.scoring import score
from cpslib.formatting import join_words
from cpslib.study.experiments.ikasl_run import unpack_events
from cpsstudy.claims import Answer, Claim, Verdict, combine_verdicts, judge_at_least, judge_at_most
from cpsstudy.drift import jayaratne, outcome_tables
from cpsstudy.drift.activity_study import ActivityRecords, tabulate_mapped_outcomes
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import bootstrap_mean, estimate_f1, tabulate_sea_outcomes
from cpsstudy.estimates import Estimate
from cpsstudy.experiments.sea import NEVER, ON_DRIFT, PUBLISHED_FILE
from cpsstudy.records import Record

MIN_SCORE = jayaratne.ACTIVITY_BASELINE  # the paper's only stated level, which we use on SEA too
STAIRS = ("upstairs", "downstairs")
NO_PAMAP2 = Answer.not_testable("This run did not use PAMAP2.")


def judge_sea_file(published: Record) -> Answer:
    events = unpack_events(published.result[PUBLISHED_FILE]["inputs"]["events"])
    changes = [concept * sea.CONCEPT_ROWS for concept in range(1, len(sea.THRESHOLDS))]
    result = score([event.detected_at for event in events], changes, published.experiment.tolerance)
    return Answer(
        judge_at_least(Estimate(result.f1), MIN_SCORE),
        "IKASL with our rule on the published SEA file, without the label.",
        f"F1 is at least {MIN_SCORE}.",
        [f"F1: {result.f1:.2f}", f"changes found: {result.found} of {len(changes)}"],
        "jayaratne-fig-3",
    )


def judge_sea_streams(drifts: Record) -> Answer:
    f1 = estimate_f1(tabulate_sea_outcomes(drifts))
    return Answer(
        judge_at_least(f1, MIN_SCORE),
        "IKASL with our rule on 20 newly generated SEA streams, without the label.",
        f"F1 is at least {MIN_SCORE}.",
        [f"F1: {f1:.2f}"],
        "jayaratne-fig-3",
    )


def judge_retraining(loop: Record) -> Answer:
    gains = pd.Series(loop.result[ON_DRIFT]["accuracy"]) - loop.result[NEVER]["accuracy"]
    gain = bootstrap_mean(gains, gains.index.to_series())
    concepts = "12 concepts of uneven length" if loop.experiment.uneven else "SEA's four concepts"
    return Answer(
        judge_at_least(gain, np.finfo(float).eps),
        f"20 streams of {concepts}. The detector sees the label, since it finds no drift without.",
        "Accuracy is higher with retraining at each alarm than without retraining.",
        [f"gain in accuracy: {gain:+.3f}"],
        "sea-policies" if loop.experiment.uneven else "jayaratne-fig-4",
    )


def judge_repeats(drifts: Record) -> Answer:
    outcomes = tabulate_sea_outcomes(drifts)
    f1 = estimate_f1(outcomes)
    returns = outcomes[outcomes.true_kind == "reoccurring"]
    recognised = bootstrap_mean(returns.same_concept, returns.user)
    return Answer(
        judge_at_least(f1, MIN_SCORE),
        "IKASL with our rule on 20 newly generated streams of SEA × 3, with the label.",
        f"F1 is at least {MIN_SCORE}.",
        [f"F1: {f1:.2f}", f"returns recognised: {recognised:.0%}"],
        "jayaratne-fig-6",
    )


def judge_activity_scores(events: Record, evidence: str) -> Answer:
    samples = outcome_tables.sample_outcome_scores(tabulate_mapped_outcomes(events))
    precision, recall, f1 = (Estimate.from_samples(samples[name]) for name in samples)
    return Answer(
        combine_verdicts(*(judge_at_least(each, MIN_SCORE) for each in (precision, recall, f1))),
        f"The paper's rule, with drifts mapped to the labels, on {events.experiment.data()}.",
        f"Precision, recall and F1 are each at least {MIN_SCORE}. That the paper's “accuracy” "
        "means these three, which it defines just before, is our inference.",
        [f"F1: {f1:.2f}", f"precision: {precision:.2f}", f"recall: {recall:.2f}"],
        evidence,
    )


def judge_descents(example: Record) -> Answer:
    scoring = Scoring.from_window(example.result["window"])
    outcomes = outcome_tables.tabulate_recordings([example.result["recording"]], scoring)
    descents = outcomes[(outcomes["from"] == "upstairs") & (outcomes.to == "downstairs")]
    is_reoccurring = descents.reported_kind == "reoccurring"
    return Answer(
        combine_verdicts(*(Verdict.YES if each else Verdict.NO for each in is_reoccurring)),
        f"The paper's rule on {example.experiment.data()}. The paper does not name its subject.",
        "Each change from going upstairs to going downstairs is found, and called reoccurring.",
        [
            f"called reoccurring: {is_reoccurring.sum()} of {len(descents)}",
            f"found: {descents.reported_kind.count()} of {len(descents)}",
        ],
        "jayaratne-table-2",
    )


def judge_returns_to_stairs(events: Record) -> Answer:
    outcomes = tabulate_mapped_outcomes(events)
    returns = outcomes[outcomes.to.isin(STAIRS) & (outcomes.true_kind == "reoccurring")]
    recognised = bootstrap_mean(returns.reported_kind == "reoccurring", returns.user)
    new = outcomes[outcomes.true_kind == "abrupt"]
    mistaken = bootstrap_mean(new.reported_kind == "reoccurring", new.user)
    return Answer(
        judge_at_least(recognised, 0.5),
        f"The paper's rule, with drifts mapped to the labels, on {events.experiment.data()}.",
        "At least half of the returns to the stairs are found, and called reoccurring.",
        [
            f"returns recognised: {recognised:.0%}",
            f"new activities called reoccurring: {mistaken:.0%}",
        ],
        "activity-hapt",
    )


def judge_clusters(neighbours: Record) -> Answer:
    agreement = outcome_tables.estimate_neighbour_agreement(neighbours)
    return Answer(
        combine_verdicts(
            judge_at_least(agreement["nodes_activity"], 0.75),
            judge_at_least(agreement["nodes_intensity"], 0.9),
        ),
        f"The nodes learned from {neighbours.experiment.data()}. Raw rows are the baseline.",
        "At least 75% of the nodes have the same activity as their nearest neighbour from "
        "another time, and 90% the same intensity.",
        [
            f"{points}, same {aspect}: {agreement[f'{points}_{aspect}']:.0%}"
            for points in ("nodes", "rows")
            for aspect in ("activity", "intensity")
        ],
        "activity-neighbours",
    )


def judge_sunday(week: Record) -> Answer:
    agreements = [match["agrees"] for match in week.result["matches"].values()]
    return Answer(
        combine_verdicts(*(Verdict.YES if each else Verdict.NO for each in agreements)),
        "IKASL with our rule on the paper's own household data, for the same Sunday.",
        "Each of the four drifts has one of ours within an hour, led by a sub-meter that it names.",
        [f"drifts matched: {sum(agreements)} of {len(agreements)}"],
        "jayaratne-table-4",
    )


def judge_ramps(ramps: Record) -> Answer:
    fractions = pd.Series(ramps.result["found"], ramps.result["windows"])

    def estimate_fraction(selected: pd.Series) -> Estimate:
        trial_count = ramps.experiment.streams * len(selected)
        test = binomtest(round(selected.mean() * trial_count), trial_count)
        return Estimate(test.statistic, *test.proportion_ci(0.9))

    gradual = estimate_fraction(fractions.loc[20:])
    abrupt = estimate_fraction(fractions.loc[[0]])
    return Answer(
        judge_at_most(gradual, 0.5) if abrupt.value > 0.9 else Verdict.NOT_TESTABLE,
        "IKASL with our rule on simulated ramps.",
        "At most half of the changes that take 20 to 100 windows raise an alarm. The test counts "
        "only if over 90% of abrupt changes of the same size do.",
        [f"gradual changes found: {gradual:.0%}", f"abrupt ones: {abrupt:.0%}"],
        "drift-ramps",
    )


def make_sea_claim(published: Record, generated: Record) -> Claim:
    return Claim(
        1,
        "SEA's drifts are found without labels",
        "Abrupt concept drifts were detected at timestamps 2, 9, 16 and 26",
        "Section 4.1",
        "Four drifts, on a stream with three changes.",
        judge_sea_file(published),
        judge_sea_streams(generated),
    )


def make_retraining_claim(even: Record, uneven: Record) -> Claim:
    return Claim(
        2,
        "Retraining at each drift improves accuracy",
        "The accuracy of the algorithm improves as the algorithm was re-trained",
        "Section 4.1",
        "A figure; the text gives no number.",
        judge_retraining(even),
        judge_retraining(uneven),
    )


def make_repeats_claim(repeated: Record) -> Claim:
    answer = judge_repeats(repeated)
    return Claim(
        3,
        "The drifts are found when SEA's concepts repeat",
        "A total of twelve (four concepts repeated three times) concept drifts were identified",
        "Section 4.2",
        f"{len(jayaratne.REPEATED_SEA_DRIFTS)} drifts, on a stream with 11 changes.",
        answer,
        replace(answer, experiment="The same streams, which played no part in any setting."),
    )


def make_delay_claim() -> Claim:
    answer = Answer.not_testable(
        "The paper's window lasts as long as its code takes to run. We have neither that code nor "
        "the numbers of its Table 1, so any window that we imitate it with is our own invention."
    )
    return Claim(
        4,
        "A reoccurring concept is detected sooner each time",
        "time taken to detect a reoccurring concept drift reduces",
        "Section 4.2",
        "A table; the text gives no number.",
        answer,
        Answer.not_testable("For the same reason."),
    )


def make_activity_claims(records: ActivityRecords) -> list[Claim]:
    """Return claims 5 to 7. They replicate on PAMAP2, and HAPT is their unseen data."""
    on_pamap2 = records.uses_pamap2
    return [
        Claim(
            5,
            "Changes of activity are detected with an accuracy above 90%",
            "accuracy has significantly improved above the baseline performance of 90%",
            "Section 5.1",
            "Above 90%, for nine subjects. We have not seen the numbers of its Table 3.",
            judge_activity_scores(records.events, "jayaratne-table-3") if on_pamap2 else NO_PAMAP2,
            judge_activity_scores(records.hapt_events, "activity-hapt"),
        ),
        Claim(
            6,
            "A return to the stairs is recognised",
            "CD6 and CD8 were identified as reoccurring concept drifts",
            "Section 5.1",
            "Two drifts of one subject, both from going upstairs to going downstairs.",
            judge_descents(records.example) if on_pamap2 else NO_PAMAP2,
            judge_returns_to_stairs(records.hapt_events),
        ),
        Claim(
            7,
            "The nodes cluster by activity",
            "Generalization nodes mapped to an activity are clustered together",
            "Section 5.1",
            "A figure; the text gives no number.",
            judge_clusters(records.example) if on_pamap2 else NO_PAMAP2,
            judge_clusters(records.hapt_neighbours),
        ),
    ]


def make_sunday_claim(week: Record) -> Claim:
    return Claim(
        8,
        "Four drifts on one Sunday match the appliances in use",
        "10.30 a.m. and 2.30 p.m. have been detected as CD3 and CD4",
        "Section 5.2",
        f"Drifts at {join_words(time for time, _ in jayaratne.SUNDAY_DRIFTS.values())}.",
        judge_sunday(week),
        Answer.not_testable("The data has no labels, and the paper names drifts on one day only."),
    )


def make_gradual_claim(ramps: Record) -> Claim:
    return Claim(
        9,
        "Gradual drift is not detected",
        "The algorithm proposed in the paper cannot detect gradual concept drifts",
        "Section 5.1",
        "A limitation that the authors state.",
        Answer.not_testable("The paper reports no experiment on it."),
        judge_ramps(ramps),
    )
