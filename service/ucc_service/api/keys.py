"""Who may read and who may write. Keys are compared in constant time and never logged."""

import hmac
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Keys:
    admin: str = field(repr=False)
    read: str | None = field(default=None, repr=False)

    def may_write(self, authorization: bytes) -> bool:
        return _is_bearer_of(authorization, self.admin)

    def may_read(self, authorization: bytes) -> bool:
        return (
            not self.read
            or _is_bearer_of(authorization, self.read)
            or self.may_write(authorization)
        )


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(), wanted.encode())


def _is_bearer_of(authorization: bytes, key: str) -> bool:
    scheme, _, token = authorization.partition(b" ")
    return scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), key.encode())
