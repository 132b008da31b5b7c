"""Adds shader nodes to a tree."""

from typing import Any

import bpy


class NodeBuilder:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def add_node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Adds a `ShaderNodeKIND`, and feeds its first inputs with outputs or values."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        node.select = False
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip((socket for socket in node.inputs if socket.enabled), inputs, strict=False):
            self.feed(socket, value)
        return node

    def feed(self, socket: Any, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value
