"""What `ovmesh info` and `ovmesh check` say of materials."""

from collections.abc import Iterator

from ..model.mesh import Mesh
from .findings import Finding, Surroundings


def material_findings(mesh: Mesh, around: Surroundings) -> Iterator[Finding]:
    yield from ()
