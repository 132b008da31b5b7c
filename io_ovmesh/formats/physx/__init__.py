"""PhysX 2.8 `NXUSTREAM2` XML, in which Kenshi keeps what is solid."""
