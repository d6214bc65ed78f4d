"""Exports mean what their shop meant. Where a file leaves it open, the advice settles it."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.harness import QUICK, ucc
from ucc.cli import app
from ucc_model.data.effects import Effects
from ucc_model.data.events import GUEST, Event, merge
from ucc_model.data.standing import is_liked
from ucc_model.errors import UserError
from ucc_trainer.reading.files import ReadOptions, read_interactions, read_items_file

EXPORTS = Path(__file__).parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
ADVICE = r"""(--[a-z-]+) ("(?:\\.|[^"])*"|[a-z=]*'[^']*'|\S*[^\s.,])"""


@pytest.fixture
def inspect(tmp_path):
    def run(*arguments):
        arguments = ["inspect", f"--home={tmp_path / 'home'}", *map(str, arguments)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


@pytest.fixture
def save(tmp_path):
    def write(lines, name="export"):
        """Rows are parted by ` / `."""
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(lines.replace(" / ", "\n") + "\n", encoding="utf-8")
        return path

    return write


def following_advice(inspect, *arguments):
    try:
        return json.loads(inspect(*arguments, "--json"))
    except UserError as error:
        advice = shlex.split(re.search(ADVICE, str(error))[0])
    return json.loads(inspect(*arguments, *advice, "--json"))


def liked(events):
    standing = events.take(is_liked(events, Effects()))
    return " ".join(sorted({f"{event.user_id}:{event.item_id}" for event in standing}))


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda each: each["file"])
def test_each_sample_export_gives_its_result(inspect, expected):
    arguments = [EXPORTS / expected["file"]]
    if "catalogue_for" in expected:
        arguments = [
            EXPORTS / expected["catalogue_for"],
            "--rating-scale=1-10",
            "--items",
            *arguments,
        ]
    if expected["may_ask"]:
        found = following_advice(inspect, *arguments)
    else:
        found = json.loads(inspect(*arguments, "--json"))
    if "catalogue_for" in expected:
        counts = [found["catalogue"][name] for name in ("items", "titles", "with interactions")]
        assert counts == [expected["recommendable"]] * 3
    else:
        counts = [found[name] for name in ("liked_users", "liked_items", "liked")]
        assert counts == [expected["users"], expected["items"], expected["liked"]]


def test_texts_belong_to_the_product():
    def texts(name):
        return read_interactions(EXPORTS / name, ReadOptions()).catalogue

    def variant(name):
        found = read_items_file(EXPORTS / name, ReadOptions()).catalogue
        return found.titles["HW-101"], found.categories["HW-101"]

    assert not texts("amazon_2023_reviews.jsonl").titles
    assert not texts("shopify_orders_tags.csv").categories
    assert variant("shopify_products.csv") == ("Fern mug", ["Home & Garden > Kitchen & Dining"])
    assert variant("shopify_products_no_category.csv")[1] == ["Kitchen", "gift", "handmade"]
    assert variant("woo_products.csv") == ("Moss bowl", ["House > Kitchen", "Gifts"])


MEANINGS = {
    "a failed order takes back no other": (
        "user,sku,status / u,a,paid / u,a,failed / u,b,refunded / u,c,partially_refunded",
        "u:a u:c",
    ),
    "nor does the refund of a void line": (
        "order_id,user,sku,qty,status / 1,u,a,1,paid / 2,u,a,1,refunded / 2,u,a,-1,refunded",
        "u:a",
    ),
    "a credit note is a return": (
        "order_id,user,sku,qty,status / 1,u,a,1,paid / 1,u,b,12, / 2,u,a,-1,refunded / 2,u,b,-1,",
        "u:b",
    ),
    "a line's own status": ("order_id,user,sku,status / 1,u,a,sent / 1,u,b,Canceled", "u:a"),
    "paid and then cancelled": (
        "order_id,user,sku,cancelled_at / 1,u,a, / 2,u,b,2024-01-02",
        "u:a",
    ),
    "an order on its first row only": (
        "order_id,user,status,sku / 1,u,paid,a / ,,,b / 2,v,voided,a / ,,,c",
        "u:a u:b",
    ),
    "refunded units": ("user,sku,qty_ordered,qty_refunded / u,a,2,1 / u,b,2.0000,2.0000", "u:a"),
    "a line's id": ("user,item_id,sku / u,1,a / v,2,a / v,3,b", "u:a v:a v:b"),
    "a line's number": ("order_id,user,item_no,sku / 1,u,1,a / 1,u,2,b / 2,v,1,b", "u:a u:b v:b"),
    "a postcode": ("user,Postcode (Billing),sku / u,N1,a / u,N1,b", "u:a u:b"),
    "a line's id where nothing repeats": ("order_id,user,item_id,sku / 1,u,901,a", "u:a"),
    "words for a rating": ("user,sku,feedback / u,a,positive / u,b,negative", "u:a"),
    "placeholders": ("user,item / u,a / u,NA / u,undefined / v,(not set) / null,a", ":a u:NA u:a"),
    "customer 0": ("customer_id,sku / 0,a / 0,b / 41,a / 42,b", "41:a 42:b :a :b"),
    "user 0": ("user_id,item_id / 0,a / 0,b / 1,a", "0:a 0:b 1:a"),
    "signing in": ("user_id,anonymous_id,sku / ,x,a / u,x,b / ,y,a", "u:a u:b y:a"),
    "a type by its values": ("user,sku,what / u,a,like / u,b,Thumbs Down / u,c,view", "u:a u:c"),
    "a rating by another name": ("user,sku,overall / u,a,5.0 / u,b,1.0", "u:a"),
    "a flag": ("user,sku,liked / u,a,True / u,b,False", "u:a"),
    "a label that is no rating": ("user,sku,label / u,a,Decca / u,b,1", "u:a u:b"),
    "shown and not clicked": ("user,sku,is_click / u,a,1 / u,a,0 / u,b,0", "u:a"),
    "one item or a list of them": (
        '{"userId": "u", "properties": {"product_id": "a"}} / '
        '{"userId": "u", "properties": {"products": [{"product_id": "b"}, {"product_id": "c"}]}}',
        "u:a u:b u:c",
    ),
    "a reply with orders in it": (
        '{"orders": [{"id": 1, "customer": {"id": 7}, "line_items": [{"id": 5, "sku": "a"}]}, '
        '{"id": 2, "customer": {"id": 7}, "status": "failed", "line_items": [{"sku": "b"}]}]}',
        "7:a",
    ),
}


@pytest.mark.parametrize("case", MEANINGS)
def test_what_is_liked(save, case):
    content, expected = MEANINGS[case]
    assert liked(read_interactions(save(content), ReadOptions()).events) == expected


def test_guests_and_returns_keep_their_order_time_and_quantity(save):
    path = save("InvoiceNo,CustomerID,sku,qty,ts / 1,,a,2,1700000000 / 2,u,a,3, / C3,u,a,(1),")
    assert list(read_interactions(path, ReadOptions()).events) == [
        Event(GUEST, "a", "interaction", 1_700_000_000, "1", 2),
        Event("u", "a", "interaction", 0, "2", 3),
        Event("u", "a", "return", 0, "C3", 1),
    ]


def test_a_later_export_cancels_an_order_of_an_earlier_one(save):
    exports = "1,u,a,paid / 2,u,b,paid / 3,u,b,paid", "1,u,a,cancelled / 3,u,b,refunded"
    paths = (save(f"order_id,user,sku,status / {rows}") for rows in exports)
    assert liked(merge([read_interactions(path, ReadOptions()).events for path in paths])) == "u:b"


@pytest.mark.parametrize(
    ("content", "cause", "outcome"),
    [
        ("user,product_id,sku / u,1,a / u,1,b", "could each be the item", {"items": 1}),
        ("user,sku / u,a / u, / v, / w,", "Only 1 of 4 rows", None),
        ("user,sku / u,a / ,a / ,b", "2 of 3 rows have no 'user'", None),
        ("user,sku / 0,a / 0,b / 0,c / 1,a", "--guest-id 0", {"guest_events": 3}),
        ("user,sku,rating / u,a,-1 / u,b,9 / u,c,2", "not rated", {"liked": 2}),
        ("user,sku,rating / u,a,1 / u,b,2 / u,c,60", "count", {"liked": 3}),
        ("user,item 1,item 2 / u,a,b / v,a,", "--query", {"liked": 3}),
        (
            "user,sku,Order Date / u,a,2024-01-01 09:00 CST",
            "zone",
            {"last_time": "2024-01-01 15:00"},
        ),
    ],
)
def test_what_the_file_leaves_open_is_asked(inspect, save, content, cause, outcome):
    with pytest.raises(UserError, match=cause):
        inspect(save(content))
    if outcome:
        assert outcome.items() <= following_advice(inspect, save(content)).items()


def test_a_separator_and_a_query(inspect, save):
    path = save("who~what~ok / u~a~1 / u~b~0")
    query = "SELECT who AS user_id, what AS item_id FROM file WHERE ok = '1'"
    assert json.loads(inspect(path, "--separator=~", "--query", query, "--json"))["liked"] == 1
    with pytest.raises(UserError, match=r"--query failed.*'who', 'what'"):
        inspect(path, "--separator=~", "--query", "SELECT nothing FROM file")


def test_a_folder_holds_the_parts_of_one_table(save, tmp_path):
    save("user,sku / u,a / u,b", "parts/event=purchase/1.csv")
    save("sku,user / b,u", "parts/event=return/1.csv")
    save("Notes", "parts/README.txt")
    assert liked(read_interactions(tmp_path / "parts", ReadOptions()).events) == "u:a"
    save(f"user,sku / u,a / u,{'x' * 300}", "parts/event=view/1.csv")
    with pytest.raises(UserError, match=r"Row 3 of event=view/1\.csv"):
        read_interactions(tmp_path / "parts", ReadOptions())
    save("user,sku,rating / u,a,1", "parts/ratings.csv")
    with pytest.raises(UserError, match="different columns"):
        read_interactions(tmp_path / "parts", ReadOptions())


@pytest.mark.parametrize(
    ("content", "listed"),
    [
        ("id,availability / a,in stock / b,out_of_stock / c,preorder", "ac"),
        ("sku,stock / a,3 / b,0 / c,", "ac"),
        ("sku,stock / a,0 / b,0", "ab"),
        ("sku,stock,In stock? / a,0,1 / b,5,0", "a"),
        ("sku,qty,Inventory Policy / a,0,continue / b,0,deny / c,1,deny", "ac"),
        ("handle,sku,qty,status / x,a,0,active / x,b,1, / y,c,1,draft / y,d,1,", "b"),
        ("ID,SKU,Published,Parent / 1,a,1, / 2,b,-1, / 3,c,1,id:2 / 4,d,1,a", "ad"),
        ("id,name,published / a,A,1.00 / b,B,-1.0 / c,C,0.00 / Total,,", "a"),
        ("sku,product_online / a,1 / b,2 / b,", "a"),
    ],
)
def test_what_cannot_be_bought_is_not_listed(save, content, listed):
    assert read_items_file(save(content), ReadOptions()).catalogue.listed == list(listed)


def test_a_comma_parts_categories_only_where_it_joins_them(save):
    def categories(content):
        return read_items_file(save(content), ReadOptions()).catalogue.categories["a"]

    assert categories('id,category / a,"Food, Drink" / b,Toys') == ["Food, Drink"]
    assert categories('id,category / a,"Food, Drink" / b,Drink') == ["Food", "Drink"]
    assert categories('id,categories / a,"Food, Drink" / b,x|y') == ["Food, Drink"]
    assert categories('{"id": "a", "categories": ["Food, Drink"]}') == ["Food, Drink"]


def test_inspect_shows_what_it_understood(inspect):
    shown = inspect(EXPORTS / "cart_removals.csv", "--items", EXPORTS / "woo_products.csv")
    for line in [
        "18 purchase (like), 4 remove_from_cart (undo)",
        "category_id, brand, price, user_session",
        "user '1', item '100', purchase, 2025-03-13 09:00",
        "4 rows of '104': 'Birch spoon'",
        "8 of the interactions' 8 items",
        "2 withdrawn or out of stock",
    ]:
        assert line in shown
    alone = inspect("--items", EXPORTS / "woo_products.csv")
    assert "'HW-100', 'Fern mug'" in alone
    assert inspect(EXPORTS / "woo_products.csv") == alone


def test_inspect_counts_under_the_homes_types_and_makes_no_home(inspect, save, tmp_path):
    path = save("user,sku,event / u,a,view / u,b,purchase")
    assert json.loads(inspect(path, "--json"))["liked"] == 2
    assert not (tmp_path / "home").exists()
    CliRunner().invoke(app, ["types", "view=ignore", f"--home={tmp_path / 'home'}"])
    assert json.loads(inspect(path, "--json"))["liked"] == 1


def test_options_that_worked_are_used_again_for_the_same_columns(inspect, save, tmp_path):
    def found(content, *options):
        return json.loads(inspect(save(content), *options, "--json"))

    rows = " / ".join(f"u{user},{item},01/02/2024,x" for user in range(3) for item in "ab")
    files = save(f"who,sku,date,note / {rows}"), "--items", save("code,name / a,A / b,B", "items")
    options = "--user-column=who", "--date-order=dmy", "--items-column=item=code"
    ucc("train", *files, *options, *QUICK, "--home", tmp_path / "home")
    assert json.loads(inspect(*files, "--json"))["catalogue"]["with interactions"] == 2
    held_out = save("who,sku,date / u9,a,05/06/2024")
    assert (
        json.loads(ucc("evaluate", held_out, "--json", "--home", tmp_path / "home").stdout)["users"]
        == 1
    )
    later = "who,sku,date,user_id / u,a,03/04/2024,v"
    assert found(later)["first_time"] == "2024-04-03 00:00"
    overruled = found(later, "--date-order=mdy")
    assert (overruled["first_time"], overruled["columns"]["user"]) == ("2024-03-04 00:00", "who")
    assert found("user_id,sku,date / u,a,01/13/2024")["first_time"] == "2024-01-13 00:00"
    assert found(later, "--afresh", "--time-column=none")["columns"]["user"] == "user_id"
