"""Items' typed attributes, descriptions and vectors: from a file, over HTTP, and in a bundle."""

from dataclasses import replace
from pathlib import Path

import pytest

from ucc.commands.training_input import gather_catalogue
from ucc_model.bundle.files import read_bundle, write_bundle
from ucc_model.data.catalogue import Catalogue
from ucc_model.errors import UserError
from ucc_service.store.records import ItemField
from ucc_trainer.reading.files import ReadOptions, read_items_file

EXPORTS = Path(__file__).parent / "exports"
ITEMS = """item_id,title,description,price,weight,zip,organic,released,regions,brand,vector
a,Mug,Holds tea,"$1,299.50","0,5",01067,Yes,2026-03-01,US|EU,"Acme, Inc.","[1, 2.5]"
b,Jug,,12.00 USD,NA,10115,no,,US,Bolt,0 -1e-1
"""


def read(tmp_path, text):
    (tmp_path / "items.csv").write_text(text)
    return read_items_file(tmp_path / "items.csv", ReadOptions()).catalogue


def test_a_columns_cells_tell_its_type(tmp_path):
    catalogue = read(tmp_path, ITEMS)
    assert catalogue.attributes.of("a") == {
        **{"price": 1299.5, "weight": 0.5, "zip": "01067", "organic": True},
        **{"released": "2026-03-01", "regions": ["US", "EU"], "brand": "Acme, Inc."},
    }
    assert catalogue.attributes.of("b") == {
        **{"price": 12, "zip": "10115", "organic": False, "regions": ["US"], "brand": "Bolt"}
    }
    assert catalogue.descriptions == {"a": "Holds tea"}
    assert catalogue.vectors["b"] == pytest.approx([0, -0.1])
    with pytest.raises(UserError, match="vector '0 x' is not a list of numbers"):
        read(tmp_path, ITEMS.replace("-1e-1", "x"))


def test_variants_share_a_group(tmp_path):
    shopify = read_items_file(EXPORTS / "shopify_products.csv", ReadOptions()).catalogue.attributes
    assert shopify.of("HW-100")["item_group_id"] == shopify.of("HW-101")["item_group_id"]
    assert shopify.of("HW-101")["Vendor"] == "Hearthworks"
    rows = "item_id,title,parent_id\np,Mug,\ns,,p\nl,,p\nx,Jug,0\ny,Cup,gone\nz,Cup,gone\n"
    attributes = read(tmp_path, rows).attributes
    groups = [attributes.of(item).get("item_group_id") for item in "pslxyz"]
    assert groups == ["p", "p", "p", None, "gone", "gone"]


def test_a_bundle_keeps_the_file_with_the_edits_over_it(trained, tmp_path):
    edits = [("a", "attributes.price", 3), ("b", "attributes.brand", None), ("c", "vector", [4, 2])]
    fields = [ItemField(*edit) for edit in [*edits, ("c", "attributes.stock", 7)]]
    catalogue = gather_catalogue(Catalogue(), Catalogue(), read(tmp_path, ITEMS), fields)
    model = read_bundle(next((trained / "models").glob("2*")))
    write_bundle(tmp_path, replace(model, data=replace(model.data, catalogue=catalogue)), {})
    kept = read_bundle(tmp_path / model.version).data.catalogue
    assert kept.attributes.of("a")["price"] == 3 and "brand" not in kept.attributes.of("b")
    assert kept.attributes.of("c") == {"stock": 7} and kept.descriptions == {"a": "Holds tea"}
    assert kept.vectors["a"].tolist() == [1, 2.5] and kept.vectors["c"].tolist() == [4, 2]


def test_a_patch_sets_only_what_it_names_and_keeps_to_each_type(http):
    def patch(**fields):
        return http.patch("/items/rustic-teapot", json=fields)

    patch(attributes={"depth": 3, "uses": ["tea"], "fragile": True}, vector=[1, 2])
    item = patch(attributes={"depth": 4.5, "uses": None}, description="Round").json()
    assert item["attributes"].items() >= {"depth": 4.5, "fragile": True}.items()
    assert "uses" not in item["attributes"] and item["description"] == "Round"
    for name, value in [("depth", "4"), ("fragile", 1), ("Depth", 1), ("a<b", 1), ("x", {})]:
        refused = patch(title="Changed", attributes={name: value})
        assert refused.status_code == 422 and name in refused.text
    assert patch(vector=[1, 2, 3]).status_code == 422
    assert http.get("/items/rustic-teapot").json() == item
