"""Finds the real files that tests can read."""

from io_ovmesh.files.suffixes import suffix_of

SUFFIXES = (".mesh", ".mesh.xml", ".skeleton", ".skeleton.xml")


def ogre_files(corpus, suffix="*"):
    paths = sorted(path for path in corpus.rglob("*") if suffix_of(path) in (SUFFIXES if suffix == "*" else (suffix,)))
    return [path for path in paths if b"_v1.00]" not in path.read_bytes()[:40]]


def encoding_of(path):
    return next((name for name in ("gbk", "cp1251", "latin1") if name in path.name), "utf-8")
