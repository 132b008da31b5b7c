"""The ovmesh command line: a short module per verb."""
