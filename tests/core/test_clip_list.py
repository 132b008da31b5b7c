"""Torchlight's .ANIMATION file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh.formats.ogre.clip_list import ClipList, Event, events_of, set_events
from io_ovmesh.model.errors import OvmeshError
from support.torchlight import LIST, encoded

STOCK = [Event("HIT", 10.88), Event("PLAYSOUND", 3)]
events = st.lists(st.builds(Event, st.sampled_from(["HIT", "PLAYSOUND", "STEP"]), st.integers(0, 12)), max_size=6)


def events_in(listed):
    return list(events_of(listed.find("BEND.SKELETON")).values())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n\n"])
def test_a_list_is_read_and_kept_however_it_was_saved(encoding, ending):
    listed = ClipList(content := LIST.replace("\n", ending).encode(encoding))
    assert events_in(listed) == STOCK
    assert listed.to_bytes() == content
    listed.add("Sit.skeleton")
    assert ClipList(listed.to_bytes()).entries[-1].get("FILE") == "Sit.skeleton"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encoded(LIST.replace("\t\t[/KEY]\n", "", 1)), r"line 19.*\[KEY\] is still open"),
        (encoded(LIST[:-15]), r"ends before \[/ANIMATIONS\]"),
        (encoded(LIST)[:-1], "not Unicode"),
        (b"", r"one \[ANIMATIONS\] section"),
        (b"[A]\n" * 5000, "sections inside each other"),
    ],
    ids=["unclosed key", "cut off", "half a letter", "empty", "deep"],
)
def test_a_broken_list_is_refused(content, message):
    with pytest.raises(OvmeshError, match=message):
        ClipList(content)


@given(edits=st.lists(events, min_size=1, max_size=4))
def test_after_any_edits_the_file_has_the_events_of_the_last(edits):
    listed, written = ClipList(encoded(LIST)), []
    for wanted in edits:
        written += set_events(listed.find("Bend.skeleton"), wanted, 0.5, STOCK, written)
        listed = ClipList(listed.to_bytes())
        assert sorted((name, round(frame)) for name, frame in events_in(listed)) == sorted(wanted)
        assert not set_events(listed.find("Bend.skeleton"), wanted, 0.5, STOCK, written)


def test_what_someone_else_has_changed_stays():
    theirs = LIST.replace("FRAME:10.88", "FRAME:20").replace("NAME:PLAYSOUND", "NAME:FOOTSTEP")
    listed = ClipList(encoded(theirs))
    assert not set_events(listed.find("Bend.skeleton"), [Event("HIT", 11), Event("PLAYSOUND", 3)], 0.5, STOCK)
    assert listed.to_bytes() == encoded(theirs)
