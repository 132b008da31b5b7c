"""Node groups that turn linear colours into the sRGB that Ogre blends, and back."""

from typing import Any

import bpy

SRGB_KNEE, LINEAR_KNEE = 0.04045, 0.04045 / 12.92
"""Where the straight part of the sRGB curve ends."""


def srgb_group(to_linear: bool) -> Any:
    """Returns the file's group for one direction, and makes it if there is none."""
    name = "Ogre sRGB to Linear" if to_linear else "Ogre Linear to sRGB"
    groups: Any = bpy.data.node_groups
    return groups.get((name, None)) or _build_group(name, to_linear)


def _build_group(name: str, to_linear: bool) -> Any:
    tree: Any = bpy.data.node_groups.new(name, "ShaderNodeTree")  # type: ignore[arg-type]
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Color", in_out=side, socket_type="NodeSocketColor")

    def add(kind: str, *values: Any, operation: str = "") -> Any:
        node = tree.nodes.new(kind)
        node.location = 200 * len(tree.nodes), 0
        if operation:
            node.operation = operation
        for socket, value in zip(node.inputs, values, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, socket)
            else:
                socket.default_value = (value,) * 3 if socket.type == "VECTOR" else value
        return next(iter(node.outputs), None)

    def compute(operation: str, *values: Any) -> Any:
        return add("ShaderNodeVectorMath", *values, operation=operation)

    # Nodes cannot branch per channel, so the curve is held at the knee, and the straight part adds what lies below.
    colour, knee = add("NodeGroupInput"), SRGB_KNEE if to_linear else LINEAR_KNEE
    upper = compute("MAXIMUM", colour, knee)
    if to_linear:
        curve = add("ShaderNodeGamma", compute("MULTIPLY_ADD", upper, 1 / 1.055, 0.055 / 1.055), 2.4)
    else:
        curve = compute("MULTIPLY_ADD", add("ShaderNodeGamma", upper, 1 / 2.4), 1.055, -0.055)
    below = compute("SUBTRACT", colour, upper)
    add("NodeGroupOutput", compute("MULTIPLY_ADD", below, 1 / 12.92 if to_linear else 12.92, curve))
    return tree
