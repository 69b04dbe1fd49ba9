"""The counting itself. Nothing here knows about files, command-line options or which backend it runs on.

- `rows` is the input. `timeline` and `regroup` turn it into whole baskets, which `split` can part in two or mark.
- `blocks` packs the baskets, and takes their `census`.
- `items` is stage 1, and gives the `frequent` items.
- `pair_stage` is stage 2, and gives batches of `pairs`. It follows a `plan`, and may be pruned by a `bitmap`.
- `engine` ties these together, and `top` runs it in rounds to find the commonest pairs.
"""
