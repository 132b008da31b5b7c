"""A model as Torchlight has them: a skeleton without clips, a file for each clip, and a list of those."""

from dataclasses import replace

from support import samples

LIST = """\
[ANIMATIONS]
\t[ANIMATION]
\t\t<STRING>FILE:leg.skeleton
\t[/ANIMATION]
\t[ANIMATION]
\t\t<STRING>FILE:Bend.skeleton
\t\t<FLOAT>DURATION:1.27
\t\t[KEY]
\t\t\t<STRING>NAME:HIT
\t\t\t<FLOAT>FRAME:10.88
\t\t[/KEY]
\t\t[KEY]
\t\t\t<STRING>NAME:PLAYSOUND
\t\t\t<FLOAT>FRAME:3
\t\t\t<STRING>SOUND:Épée
\t\t\t[BONEOFFSET]
\t\t\t\t<FLOAT>X:1
\t\t\t[/BONEOFFSET]
\t\t[/KEY]
\t[/ANIMATION]
\t[ANIMATION]
\t\t<STRING>FILE:Hop.skeleton
\t[/ANIMATION]
[/ANIMATIONS]
"""


def encoded(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le")


def write_model(folder):
    """Returns the mesh's path. One clip file has another bind pose, and calls its clip otherwise."""
    folder.mkdir(parents=True, exist_ok=True)
    rig, other = samples.skeleton(), samples.skeleton()
    other.bones[1].rotation = samples.turn((0, 0, 1), 0.7)
    other.bones[1].position = samples.floats([0, 0.6, 0])
    samples.write(replace(other, clips=other.clips[:1]), folder / "BEND.SKELETON")
    samples.write(replace(rig, clips=[replace(rig.clips[1], name="Take 1")]), folder / "HOP.SKELETON")
    (folder / "LEG.ANIMATION").write_bytes(encoded(LIST))
    return samples.write_rig(folder, rig=replace(rig, clips=[]))
