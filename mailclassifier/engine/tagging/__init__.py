"""Features to probabilities, with the rules and corrections that come before them."""
