"""Run these from the checkout, as in `python -m benchmarks.compare`; docs/performance.md has the results."""
