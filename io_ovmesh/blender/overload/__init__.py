"""To and from Overload projects."""
