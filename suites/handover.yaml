# What an agent that takes over needs to know. Copy this file and pass its path to --suite.
kind: handover
name: handover
description: >-
  What an agent that takes over needs to know: questions about the session, or without any, what was typed,
  replied and planned. Nothing is planted.

# With questions and no model: the evidence is looked for at the cut, and again this many steps after it.
later_steps: [4, 9, 16, 25]

# With neither: how many requests of a session are probed, and how many messages of each kind in one.
cuts_per_session: 6
probes_per_kind: 8
