"""Where files are found, how they are written safely, and the record of what was written."""
