"""Lets a path parameter hold any id. Starlette's `path` type stops at a newline."""

from starlette.convertors import PathConvertor, register_url_convertor


class _IdConvertor(PathConvertor):
    regex = "(?s:.+)"


register_url_convertor("id", _IdConvertor())
USER_ID, ITEM_ID = "{user_id:id}", "{item_id:id}"
