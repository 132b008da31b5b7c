"""The checksum by which a later export knows its own files. It is stored with users' work, so it must not change."""

import hashlib


def digest(*parts: bytes | memoryview) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()[:32]
