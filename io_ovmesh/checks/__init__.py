"""What would break or mislead an engine: for `ovmesh check`, the API and every export."""
