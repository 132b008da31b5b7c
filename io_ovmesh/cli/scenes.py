"""What `ovmesh info` and `ovmesh check` say of scenes."""
