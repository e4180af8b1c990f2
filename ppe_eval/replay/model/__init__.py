"""The model level of a replay: whether a model answers and obeys, given what a strategy kept."""
