"""DotScene files."""
