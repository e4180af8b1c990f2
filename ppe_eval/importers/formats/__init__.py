"""One file a log format. `log_format.py` finds them and says what each must provide."""
