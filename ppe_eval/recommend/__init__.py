"""Which setting to use: the rule that picks one, and a search of the user's own sessions for it."""
