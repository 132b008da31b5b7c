"""Names are bytes to Ogre. These turn them into text and back without loss."""

import re

from ...model.errors import OvmeshError, legible
from ...model.report import Report

ENCODING_ADVICE = "set name_encoding (--name-encoding), for example to gbk, cp1251 or latin-1"
UNDECODED = re.compile("[\ud800-\udfff]")


def decode_name(raw: bytes, encoding: str, report: Report) -> str:
    name = raw.decode(encoding, "surrogateescape")
    if UNDECODED.search(name):
        report.warn(f"Names that are not {encoding} keep their bytes; to read them, {ENCODING_ADVICE}", name)
    return name


def encode_name(name: str, encoding: str) -> bytes:
    if "\n" in name or name.endswith("\r"):
        raise OvmeshError(f"the name '{legible(name)}' holds a line break, which ends a name in Ogre's files")
    try:
        return name.encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        raise OvmeshError(f"the name '{legible(name)}' cannot be written in {encoding}; {ENCODING_ADVICE}") from error
