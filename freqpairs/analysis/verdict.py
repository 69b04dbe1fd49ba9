"""Which ranking of `evaluate` won, in a sentence."""

from freqpairs.errors import counted, in_words
from freqpairs.summary import Summary

BEST_SELLERS = "best_sellers"


def verdict(summary: Summary) -> str:
    """It goes by the hit rates over all segments."""
    holdout = summary.holdout or {}
    rates = dict(holdout["hit_rates"])
    baseline = rates.pop(BEST_SELLERS)
    best = max(rates.values())
    winners = [name for name, rate in rates.items() if rate == best]
    # It shows as many digits as it takes to tell the two apart.
    digits = next((digits for digits in range(1, 7) if f"{best:.{digits}%}" != f"{baseline:.{digits}%}"), 1)
    best_rate, baseline_rate = f"{best:.{digits}%}", f"{baseline:.{digits}%}"
    basis = counted(holdout["scored_baskets"], "held-out basket")
    if best > baseline:
        won = "won" if len(winners) == 1 else "tied for first"
        return (
            f"{in_words(winners)} {won}, with a hit rate of {best_rate} against {baseline_rate} for best-sellers, "
            f"on {basis}"
        )
    advice = "" if summary.options.get("fill") else ". Try --fill popular"
    return (
        f"no ranking beat best-sellers, with their hit rate of {baseline_rate} on {basis}; {in_words(winners)} came "
        f"closest, with {best_rate}{advice}"
    )
