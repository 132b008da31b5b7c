"""The engine preview: the interleaved vertex buffer, drawn through gpu."""
