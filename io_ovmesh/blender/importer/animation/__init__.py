"""Makes armatures and their actions."""
