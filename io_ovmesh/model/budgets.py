"""Limits on the work that a few bytes of a file can ask for. docs/formats.md lists them."""

from .animation import PoseTrack
from .errors import OvmeshError
from .mesh import Mesh

MAX_UNSTORED_INDICES = 1_000_000
MAX_UNSTORED_INFLUENCES = 4_000_000
PER_BYTE = 2
INDICES_PER_LIST = 16  # Even an empty list takes time.


def require_within(limit: int, count: float, what: str, advice: str = "") -> None:
    """Raises if `count` is over the limit. `what` says what was counted, in the plural."""
    if not count <= limit:
        raise OvmeshError(f"{count:,.0f} {what}; the limit is {limit:,}" + (f". {advice}" if advice else ""))


def limit_expansion(mesh: Mesh, file_size: int) -> None:
    """Raises where a mesh means far more than its file stores."""
    drawn = sum(len(submesh.indices) or len(mesh.geometry_of(submesh)) for submesh in mesh.submeshes)
    drawn += sum(len(indices) + INDICES_PER_LIST for lod in mesh.lods for indices in lod.indices)
    what = "indices are drawn, since submeshes without indices or levels of detail repeat the same data"
    require_within(MAX_UNSTORED_INDICES + PER_BYTE * file_size, drawn, what)
    tracks = (track for clip in mesh.clips for track in clip.tracks if isinstance(track, PoseTrack))
    influences = sum(len(t.keys) * len({pose for key in t.keys for pose, _ in key.influences}) for t in tracks)
    require_within(MAX_UNSTORED_INFLUENCES + PER_BYTE * file_size, influences, "influences of poses at keys")
