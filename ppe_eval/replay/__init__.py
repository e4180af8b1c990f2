"""Replays sessions under strategies and scores them. `run` drives the pipeline, which is, in order:

corpus       finds the sessions
plan         checks the settings, and loads the suites that they name
stage        has a suite plant its `probes` in a session
loop         replays it under each suite, budget and strategy, step by step
scoring      scores the probes at each step, and counts them into `rows`
cells        adds the rows of all sessions up
comparisons  tests the reference strategy against its rivals
scoreboard   makes the results, which `guards` judge
"""
