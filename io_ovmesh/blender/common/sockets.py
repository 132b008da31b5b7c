"""Follows links upstream, through reroutes, muted nodes, menus and groups."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from . import compat

MAX_STEPS = 1_000


class Socket(NamedTuple):
    """`groups` are the group nodes that were entered on the way to it."""

    socket: Any
    groups: tuple[Any, ...] = ()

    @property
    def node(self) -> Any:
        return self.socket.node

    @property
    def kind(self) -> str:
        """The type of the node that this output belongs to; empty for an input that nothing feeds."""
        return self.node.type if self.socket.is_output else ""

    def input(self, key: int | str) -> "Socket":
        """Returns what feeds an input of this socket's node. Numbers count the inputs that are shown."""
        inputs = self.node.inputs
        shown = [socket for socket in inputs if socket.enabled][key] if isinstance(key, int) else inputs[key]
        return source_of(shown, self.groups)

    def inputs(self) -> "list[Socket]":
        return [source_of(socket, self.groups) for socket in self.node.inputs if socket.enabled] if self.kind else []

    def upstream(self) -> "Iterator[Socket]":
        """Returns every output that this one depends on, itself and the nearest first."""
        queue, seen = [self], {self}
        for current in queue:
            if current.kind:
                yield current
            fresh = [source for source in dict.fromkeys(current.inputs()) if source not in seen]
            queue += fresh
            seen.update(fresh)


def source_of(socket: Any, groups: tuple[Any, ...] = ()) -> Socket:
    """Returns the output that feeds an input, or the input whose own value counts."""
    for _ in range(MAX_STEPS):
        link = next((link for link in socket.links if link.is_valid and not link.is_muted), None)
        if link is None:
            break
        node, output = link.from_node, link.from_socket
        if node.mute or node.type == "REROUTE":
            passed = [inner.from_socket for inner in node.internal_links if inner.to_socket == output]
            onward = node.inputs[0] if node.type == "REROUTE" else next(iter(passed), None)
        elif node.type == "GROUP":
            ends = (n for n in (node.node_tree.nodes if node.node_tree else ()) if n.type == "GROUP_OUTPUT")
            onward = _counterpart(next((end for end in ends if end.is_active_output), None), output)
            groups = (*groups, node) if onward else groups
        elif node.type == "MENU_SWITCH" and (chosen := _chosen_by_menu(node, output, groups)):
            onward = chosen
        elif node.type == "GROUP_INPUT" and groups:
            onward, groups = _counterpart(groups[-1], output), groups[:-1]
        else:
            return Socket(output, groups)
        if onward is None:
            break
        socket = onward
    return Socket(socket, groups)


def surface_input_of(material: Any, engine: str = "") -> Socket | None:
    """Returns the Surface of the Material Output that an engine, by default the scene's, shows, or else of any other.

    A material with no output of its own shows one that lies in a group.
    """
    is_cycles = (engine or str(bpy.context.scene and bpy.context.scene.render.engine)) == "CYCLES"
    first, second = ("CYCLES", "EEVEE") if is_cycles else ("EEVEE", "CYCLES")
    trees: dict[Any, tuple[Any, ...]] = {tree: ()} if (tree := compat.shader_tree(material)) else {}
    for tree in (queue := list(trees)):
        if (output := tree.get_output_node(first) or tree.get_output_node(second)) and "Surface" in output.inputs:
            return Socket(output.inputs["Surface"], trees[tree])
        for node in (node for node in tree.nodes if node.type == "GROUP" and node.node_tree and not node.mute):
            if node.node_tree not in trees:
                trees[node.node_tree] = (*trees[tree], node)
                queue.append(node.node_tree)
    return None


def shown_sources(material: Any) -> list[Socket]:
    """Returns every output that has a say in a material's surface or displacement."""
    output = surface_input_of(material)
    return [found for name in ("Surface", "Displacement") if output for found in output.input(name).upstream()]


def _chosen_by_menu(node: Any, output: Any, groups: tuple[Any, ...]) -> Any:
    """Returns the input that a Menu Switch passes to an output; None if that is not plain."""
    if output != node.outputs[0] or (menu := source_of(node.inputs[0], groups)).kind:
        return None
    return next((socket for socket in node.inputs[1:] if socket.name == menu.socket.default_value), None)


def _counterpart(node: Any, output: Any) -> Any:
    return next((socket for socket in (node.inputs if node else ()) if socket.identifier == output.identifier), None)
