"""What exports call their columns. All that is known of vendors' names is in these tables.

Each role has ranks of patterns, best first, for names in lower case without punctuation.
"""

import re
import unicodedata
from functools import lru_cache

_KEY = "(id|no|nr|num|number|code|key|uuid)"
_USER = "(user|customer|cust|client|member|buyer|shopper|reader|reviewer|subscriber)"
_ITEM = (
    "(item|product|prod|article|movie|book|track|song|video|content|post|game|business|stock"
    "|anime|recipe|news)"
)
_LINE = "(lineitem|orderitem|orderline|line)"
_QUANTITY = "(quantity|qty)"
_UNDONE = "(cancell?ed|refunded|returned|voided)"

VISITOR = f"userpseudoid|(anonymous|anon|(full)?visitor|device|cookie|distinct){_KEY}|visitor"
EMAIL = f"({_USER}|billing|contact)?email(address)?"
SESSION = f"(user)?session{_KEY}?"
ITEM_ID = f"(?!postcode)(lineitem)?{_ITEM}{_KEY}s?|iid"
SKU = f"({_LINE}|product|item|variant)?sku{_KEY}?s?"
BARCODE = "(variant|variation)id|(variant)?(ean|upc|gtin|barcode)|parentasin|isbn1[03]"
ITEM_TITLE = f"({_ITEM}|{_LINE})(title|name)"
CATEGORY = f"({_ITEM}|main)?categor(y|ies)(name|code|path|l?[0-9])?|genres?"
CLICKED = "(is|was|has)?(click|clicked|clk)"

# These names often mean something else, so the column's values must bear them out.
MAYBE_ORDER = "name|number|id"
MAYBE_TITLE = "title|name|description"
MAYBE_RATING = (
    "score|label|(is)?liked?|vote|votedup|thumbs?(up)?|(is)?recommended"
    f"|feedback|sentiment|{CLICKED}"
)

INTERACTION_ROLES = {
    "user": [
        f"{_USER}unique{_KEY}",
        f"{_USER}(user)?{_KEY}|uid",
        f"{_USER}|accountid|profileid|householdkey",
        VISITOR,
        EMAIL,
        "username",
        SESSION,
    ],
    "item": [ITEM_ID, SKU, "asin|isbn", f"{_ITEM}s?", BARCODE, "artistid|appid"],
    "time": [
        "(event|unix)?timestamp(ms|utc)?|ts|epoch|unix(review)?time",
        "(order|invoice|purchase|event|transaction|review|sale)(date|datetime)|createdat|datetime"
        "|datecreated|tdat",
        "date|day|created|(order|purchase|event|action|click)time|(ordered|purchased|viewed|paid)at",
        "time",
        "(occurred|placed|processed|sent|rated|played)(at|on)|createdon"
        "|(original|order|(order)?purchase)timestamp",
    ],
    "type": [
        "(event|interaction|action|behaviou?r)(type|name)?|(feedback|activity)type",
        "type|transactiontype",
    ],
    "rating": [
        f"({_ITEM}|{_USER}|star|review|overall)?ratings?(value)?|stars|overall|reviewscore",
        MAYBE_RATING,
    ],
    "quantity": [f"({_LINE}|item|order|product)?{_QUANTITY}(ordered|purchased)?", "units"],
    "order": [
        f"(order|invoice|transaction|basket|receipt){_KEY}|(order)?incrementid",
        "order(name|ref|reference)?|invoice|amazonorderid",
        MAYBE_ORDER,
    ],
    "status": [
        f"(order|(display)?financial|payment|fulfill?ment|transaction|item|{_LINE})?(status|state)"
        f"|(is)?{_UNDONE}|(cancell?ed|voided|returned)(at|on|date)|cancell?(ation)?date"
    ],
    "undone": [f"(item)?({_QUANTITY}{_UNDONE}|{_UNDONE}{_QUANTITY})"],
    "title": [ITEM_TITLE, "title", f"{_ITEM}description", "description", "name"],
    "categories": [CATEGORY, f"producttype|{_ITEM}tags", "categoryid", "tags"],
}

STOCK_COUNT = f"(variant)?(stock|inventory)({_QUANTITY}|level|count)?|{_QUANTITY}(available)?"
ITEM_ROLES = {
    "item": [ITEM_ID, SKU, "asin|isbn", _ITEM, "id", BARCODE, "artistid|appid|handle"],
    "title": [f"title|{ITEM_TITLE}", "name", f"{_ITEM}?description", "comment"],
    "categories": [CATEGORY, f"{_ITEM}?(type|tags)", "categoryid"],
    "status": [
        "(product|item|post)?status|(catalog)?visibility(incatalog)?|productonline"
        "|(is)?(published|active|enabled|visible|hidden|archived|draft|deleted|disabled|discontinued)"
    ],
    "stock": ["availability|stockstatus|(is)?(instock|outofstock|available|soldout)", STOCK_COUNT],
    "backorders": ["(variant)?inventorypolicy|(allow)?backorders(allowed)?|continueselling.*"],
    "tracked": ["(variant)?inventory(tracker|management)|managestock|trackinventory"],
    "group": ["(url)?handle|itemgroupid", "productid"],
    "parent": ["parent(id|sku)?|variantof"],
    "description": [f"({_ITEM}|long|full)?description|body(html)?", "shortdescription|summary"],
    "vector": [f"({_ITEM}|text|image)?(vector|embeddings?)"],
}

NEGATIVE_FLAG = "(is)?(hidden|archived|draft|deleted|disabled|discontinued|outofstock|soldout)"
REVIEW_TEXT = "text|body|comment|review(text|body|content)?|helpfulvotes?"
NUMBERED_ITEM = f"({_LINE}|{_ITEM}|sku)(id)?[0-9]+"
_WRAPPER = f"property|data|attribute|payload|ecommerce|param|node|order|variant|{_LINE}|{_ITEM}"


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(2**14)
def is_named(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, spelling) for spelling in _spellings(name))


@lru_cache(2**12)
def _spellings(name: str) -> set[str]:
    """`Email (Billing)` is also `email`, `rating:float` `rating`, and `items.id` `itemid`.

    A nested name stands by itself only under a wrapper: `device.category` is no category.
    """
    bare = re.sub(r"\s*[(\[].*|:[a-z_]+$|\.\$\w+$", "", unicodedata.normalize("NFKC", name))
    *parents, leaf = map(plain, bare.split("."))
    found = {plain(name), plain(bare)}
    if parents:
        parent = re.sub("ies$", "y", parents[-1]).removesuffix("s")
        found.add(parent + leaf)
        if re.fullmatch(_WRAPPER, parent) or re.fullmatch(".+id", leaf):
            found.add(leaf)
    return found
