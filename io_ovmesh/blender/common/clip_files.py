"""What an armature and its actions keep of the `.ANIMATION` file that listed their clips."""

from dataclasses import dataclass, field

from .metadata import CUSTOM_PROPERTY, Metadata

CLIP_LIST_SUFFIX = ".animation"


@dataclass
class ClipListMetadata(Metadata):
    """On an armature."""

    PROPERTY = CUSTOM_PROPERTY

    name: str = ""
    content: str = ""
    """The file, in base64; empty where the clip files were found without one."""


@dataclass
class ClipFileMetadata(Metadata):
    """On an action, and so on its copies too."""

    PROPERTY = CUSTOM_PROPERTY

    file: str = ""
    """As the list names it."""
    action: str = ""
    """The name that it goes out under, unless it was renamed or is a copy."""
    clip: str = ""
    """Its name in the file."""
    path: str = ""
    digest: str = ""
    events: list[tuple[str, float]] = field(default_factory=list)
    """The name and frame of each that was imported."""
    written: list[tuple[str, float]] = field(default_factory=list)
    """Those that exports have changed since."""
