"""The intermediate representation: immutable statements in index notation."""
