"""Rules, results and verdicts: frozen values, with no input or output."""
