"""Makes the objects of a scene."""
