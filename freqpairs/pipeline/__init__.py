"""The steps that the commands are made of, in the order of a run.

`opening` opens the input, `counting` runs the two stages, `selecting` keeps the wanted rows, `summarizing` makes the
answer, and `publishing` puts it in place. `restarting` chooses the backend, and is the only place where a run starts
again.
"""
