"""What a number looks like in text. The patterns suit both Python's `re` and Arrow's functions."""

# Examples are 7, -0.5, .5, 7. and 1e-3.
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Arrow's functions search within a text, so they need this form to match all of it.
ONLY_A_NUMBER = f"^{NUMBER}$"
