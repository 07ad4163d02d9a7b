"""After an engine has run: checks that its chains saw the whole posterior, and carries draws to what they missed."""
