"""Tasks that outgrow a budget, in which something from the start matters at the end: `--tasks bundled:long`."""
