"""What the readers and writers of both engines share."""
