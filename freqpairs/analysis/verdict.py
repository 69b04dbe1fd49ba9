"""Which ranking of `evaluate` won, in a sentence."""

from collections.abc import Mapping
from typing import NamedTuple

from freqpairs.errors import counted, in_words
from freqpairs.summary import Summary

BEST_SELLERS = "best_sellers"
RECENT_BEST_SELLERS = "recent_best_sellers"
_BASELINES = {BEST_SELLERS: "best-sellers", RECENT_BEST_SELLERS: "recent best-sellers"}


class Standing(NamedTuple):
    """How the rankings stand against the baselines."""

    leaders: list[str]  # several, if they tie
    baseline: str  # the better one
    is_clear: bool  # whether the leaders won


def standing(hit_rates: Mapping[str, float], margins: Mapping[str, float | None]) -> Standing:
    """A ranking wins only if its lead over the better baseline is beyond its margin."""
    baseline = max((name for name in _BASELINES if name in hit_rates), key=hit_rates.__getitem__)
    leads = {name: rate - hit_rates[baseline] for name, rate in hit_rates.items() if name not in _BASELINES}
    clear_leads = {
        name: lead for name, lead in leads.items() if (margin := margins[name]) is not None and lead > margin
    }
    candidates = clear_leads or leads
    lead = max(candidates.values())
    return Standing([name for name in candidates if candidates[name] == lead], baseline, bool(clear_leads))


def recorded_margins(summary: Summary) -> Mapping[str, float | None]:
    """The margins of all segments together. Releases up to 0.2.0 recorded none."""
    holdout = summary.holdout or {}
    margins: Mapping[str, float | None] = holdout.get("margins", dict.fromkeys(holdout["hit_rates"], 0.0))
    return margins


def verdict(summary: Summary) -> str:
    """The verdict on all segments together."""
    holdout = summary.holdout or {}
    margins = recorded_margins(summary)
    return verdict_on(holdout["hit_rates"], margins, holdout["scored_baskets"], filled="fill" in summary.options)


def verdict_on(
    hit_rates: Mapping[str, float], margins: Mapping[str, float | None], scored_baskets: int, *, filled: bool
) -> str:
    """Put the standing of these scores in a sentence."""
    leaders, baseline, is_clear = standing(hit_rates, margins)
    rate, baseline_rate = _told_apart(hit_rates[leaders[0]], hit_rates[baseline])
    names, rival = in_words(leaders), _BASELINES[baseline]
    basis = counted(scored_baskets, "held-out basket")
    margin = margins[leaders[0]]
    if is_clear:
        won = "won" if len(leaders) == 1 else "tied for first"
        sentence = f"{names} {won}, with a hit rate of {rate} against {baseline_rate} for {rival}, on {basis}"
        return f"{sentence} (margin: {100 * margin:.1f} points)" if margin else sentence
    if hit_rates[leaders[0]] > hit_rates[baseline]:
        doubt = (
            "one basket proves nothing" if margin is None else f"that is within the margin of {100 * margin:.1f} points"
        )
        return (
            f"there is no clear winner: {names} led {rival} with a hit rate of {rate} against {baseline_rate}, on "
            f"{basis}, but {doubt}. A larger --holdout narrows the margin"
        )
    advice = "" if filled else ". Try --fill popular"
    return (
        f"no ranking beat {rival}, with their hit rate of {baseline_rate} on {basis}; {names} came closest, with "
        f"{rate}{advice}"
    )


def _told_apart(rate: float, other: float) -> tuple[str, str]:
    """Two percentages, with as many digits as it takes to tell them apart."""
    digits = next((digits for digits in range(1, 7) if f"{rate:.{digits}%}" != f"{other:.{digits}%}"), 1)
    return f"{rate:.{digits}%}", f"{other:.{digits}%}"
