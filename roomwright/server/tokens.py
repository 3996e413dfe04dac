"""The users of a shared server: a text file with a name and the digest of a bearer token on each line."""

import hashlib
import re
import secrets
from pathlib import Path

from roomwright.errors import Refusal, nearest
from roomwright.store.atomic import write_atomically

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")  # it names a folder, on file systems that may ignore case
LINE = re.compile(rf"({NAME.pattern})\s+([0-9a-f]{{64}})")


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens:
    """The file is read on every use, so a token that is issued or revoked takes effect at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def digests(self) -> dict[str, str]:
        found = {}
        for number, line in enumerate(self.path.read_text("utf-8-sig", "replace").splitlines(), 1):
            if match := LINE.fullmatch(line.strip()):
                found[match[1]] = match[2]
            elif line.strip():
                raise Refusal(f"{self.path}, line {number}: it is not a line that `roomwright token` wrote.")
        return found

    def holder(self, token: str) -> str | None:
        digest = _digest(token)
        return next((name for name, known in self.digests().items() if secrets.compare_digest(known, digest)), None)

    def _save(self, digests: dict[str, str]) -> None:
        write_atomically(self.path, "".join(f"{name} {digest}\n" for name, digest in digests.items()).encode())

    def issue(self, name: str) -> str:
        """A new token for a user, in place of any earlier one. Only its digest is kept."""
        if not NAME.fullmatch(name):
            raise Refusal("A user's name is up to 64 small letters, digits, _ and -.")
        token = f"rw_{secrets.token_urlsafe(32)}"
        self._save((self.digests() if self.path.exists() else {}) | {name: _digest(token)})
        return token

    def revoke(self, name: str) -> None:
        digests = self.digests()
        if digests.pop(name, None) is None:
            raise Refusal(f"There is no user {name!r}. {nearest(name, digests)}")
        self._save(digests)
