"""Who may read and who may write. Keys are compared in constant time and never logged."""

import hmac
from dataclasses import dataclass, field
from enum import Enum, auto


class Access(Enum):
    OPEN = auto()
    READ = auto()
    """The read key or the admin key, if there is a read key."""
    ADMIN = auto()


@dataclass(frozen=True)
class Keys:
    admin: str = field(repr=False)
    read: str | None = field(default=None, repr=False)

    def guards(self, access: Access) -> bool:
        return access is Access.ADMIN or (access is Access.READ and self.read is not None)

    def allow(self, access: Access, authorization: bytes) -> bool:
        """Whether this Authorization header opens a guarded route."""
        scheme, _, token = authorization.partition(b" ")
        keys = [self.admin, self.read] if access is Access.READ else [self.admin]
        return scheme.lower() == b"bearer" and any(
            hmac.compare_digest(token.strip(), key.encode()) for key in keys if key
        )


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(), wanted.encode())
