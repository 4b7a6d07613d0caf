"""A page on which a person plays against agents. docs/watching.md describes it."""
