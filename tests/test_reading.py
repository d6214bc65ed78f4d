"""A file as people save it reads as the clean one does, or is refused with the cause."""

import gzip
import io
import json
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
import xlsxwriter

from tests.harness import DATA, ucc
from ucc_model.errors import UserError
from ucc_trainer.reading import documents, sources
from ucc_trainer.reading.files import ReadOptions, read_interactions, read_items_file

ROWS = [
    ("007", "café", datetime(2024, 1, 31, 15, 4, tzinfo=UTC)),
    ("7", "1e3", datetime(2024, 2, 1, 0, 30, tzinfo=UTC)),
    ("NA", "a/b", datetime(2024, 12, 5, 12, 0, tzinfo=UTC)),
]
EXPECTED = [(user, item, moment.timestamp()) for user, item, moment in ROWS]
HEADER = ["user_id", "item_id", "timestamp"]


@pytest.fixture
def read(tmp_path):
    def reader(content, **options):
        path = tmp_path / "export"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_interactions(path, ReadOptions(**options))

    return reader


def entries(export):
    return [(event.user_id, event.item_id, event.time) for event in export.events]


def text(separator=",", header=HEADER, written=lambda at: f"{at:%Y-%m-%d %H:%M}", end="\n"):
    lines = [header, *((user, item, written(moment)) for user, item, moment in ROWS)]
    return "".join(separator.join(line) + end for line in lines)


def parquet():
    file = io.BytesIO()
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(file)
    return file.getvalue()


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(
        file, {"default_date_format": "dd/mm/yy", "remove_timezone": True}
    ) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file.getvalue()


FORMS = {
    "clean": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces around": text(" , "),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "blank rows": text(end="\n\n,,\n"),
    "trailing separators": text(end=",\n"),
    "title rows": "Orders, by user,,\nsep=;\n\n" + text(),
    "footer": text() + "3 rows\n",
    "header again": text() + ",".join(HEADER),
    "other names": text(header=["Customer ID", "STOCKCODE", "InvoiceDate"]),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "cp1252": text().encode("cp1252"),
    "double colons": text("::"),
    "spaces": text(" ", written=datetime.isoformat),
    "quotes after spaces": text(", ").replace("1e3", '"1e3"'),
    "date and time apart": text(
        header=[*HEADER[:2], "date,time"], written=lambda at: f"{at:%F,%R}"
    ),
    "gzip": gzip.compress(text().encode()),
    "parquet": parquet(),
    "xlsx": workbook([["Notes"]], [["Orders"], [], HEADER, *ROWS]),
    "json lines": "\n".join(
        json.dumps(dict(zip(HEADER, row, strict=True))) for row in EXPECTED
    ).replace('"7"', "7"),
    "seconds": text(written=lambda at: f"{at.timestamp():.0f}"),
    "milliseconds": text(written=lambda at: f"{at.timestamp():.0f}000"),
    "nanoseconds": text(written=lambda at: f"{at.timestamp():.0f}000000000"),
    "excel days": text(written=lambda at: str(at.timestamp() / 86400 + 25569)),
    "zone": text(written=lambda at: at.astimezone(timezone(-timedelta(hours=5.5))).isoformat()),
    **{
        zone: text(written=lambda at, z=zone, h=hours: f"{at + timedelta(hours=h):%F %R} {z}")
        for zone, hours in {"PST": -8, "AEST": 10, "EST": -5, "GMT+1": 1, "ACST": 9.5}.items()
    },
    **{
        form: text(";", written=lambda at, form=form: at.strftime(form))
        for form in [
            "%Y-%m-%dT%H:%M:%S.000Z",
            "%Y%m%d%H%M%S",
            "%m/%d/%Y %I:%M %p",
            "%d/%m/%y %H:%M",
            "%d.%m.%Y %H:%M",
            "%Y-%m-%d %H.%M",
            "%Y%m%dT%H%M%SZ",
            "%b %d, %Y at %I:%M %p",
            "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
            "%d-%b-%y %H:%M",
            "%B %d, %Y %I:%M%p",
            "%a, %d %b %Y %H:%M:%S GMT",
            "%d/%b/%Y:%H:%M:%S +0000",
            "%m/%d/%Y\u00a0%I:%M\u202f%p",
        ]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(read, form):
    assert [(*row[:2], round(row[2])) for row in entries(read(FORMS[form]))] == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("user_id,item_id\n", "no usable rows"),
        ("a,b\n1,2\n", "--user-column"),
        ("user_id,customer_id,item_id\n1,2,3\n", "'user_id' and 'customer_id'"),
        ("user_id,item_id\n1,2\n1,2,3\n", "Row 3 has 3 fields"),
        ('user_id,item_id\n1,2\n1,"3\n2,4\n', "Row 3 has a quote"),
        ("user_id,item_id,date\n1,2,01/02/2024\n", "--date-order dmy or mdy"),
        ("user_id,item_id,date\n1,2,24-01-15\n", "--date-order dmy or ymd"),
        ("user_id,item_id,date\n1,2,13/02/2024\n1,3,02/13/2024\n", "not the same throughout"),
        ("user_id,item_id,date\n1,2,2024-01-01\n1,3,soon\n", "Row 3: the time 'soon'"),
        ("user_id,item_id,date\n1,2,2024-02-30\n", "Row 2"),
        ("user_id,item_id,date\n1,2,Tue Jan 2 08:26:00 2024\n", "not a date"),
        ('{"user_id": 1, "item_id": 2}\n7', "Row 2 is not a JSON object"),
        ("user_id,item_id,rating\n1,2,good\n", "not a number"),
        ("user_id,item_id,rating\n1,2,inf\n", "not a number"),
        ("user_id,item_id\n1,4.00638E+12\n", "rounded by a spreadsheet"),
        (f"user_id,item_id\n1,{'x' * 257}\n", "limit of 256"),
        ("1\t10\t5\t881250949\n1\t11\t3\t881250950\n", "not a LightGCN list"),
        ('{"user_id": 1, "item_id": 2}\n{"user_id": 1', "Row 2"),
        ('[\n  {"user_id": 1, "item_id": 2},', "cut short"),
        *(
            (f"user_id;item_id;date\n1;2;2024-01-01 {clock}\n", "Row 2: the time")
            for clock in ["25:99", "25:00", "10:75", "10:00:99", "14:00 AM", "10:00 Mars"]
        ),
        ("user_id,item_id\n1,2\n".encode("utf-16-le"), "not text"),
        (gzip.compress(text().encode())[:-12], "Cannot read"),
        (parquet()[:-20], "not a whole Parquet"),
        (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "could each be meant"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "binary",
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_a_json_line_may_bring_a_new_key_and_half_an_emoji(read):
    lines = ['{"user_id": 1, "item_id": 2, "page": {}}', *["{}"] * 2 * documents.CHUNK_ROWS]
    last = '{"item_id": 3, "user_id": 1, "title": "Tea \\ud83c"}'
    assert read("\n".join([*lines, last])).catalogue.titles == {"3": "Tea \\ud83c"}
    with pytest.raises(UserError, match=f"Row {len(lines) + 1}: the time"):
        read("\n".join([*lines, last.replace("title", "date")]))


def test_blank_times_leave_the_others_as_they_are(read):
    for written in ("1704067200", "45292", "20240101", "1 Jan 2024"):
        export = read(f"user_id,item_id,date\n1,2,{written}\n1,3,\n1,4,NA\n")
        assert export.events.time.tolist() == [1704067200, 0, 0]


def test_options_settle_what_is_ambiguous(read):
    content = "user_id,customer_id,thing,date\n1,2,3,01/02/2024\n"
    export = read(content, columns={"user": "Customer_ID", "item": "thing"}, date_order="dmy")
    assert entries(export) == [("2", "3", datetime(2024, 2, 1, tzinfo=UTC).timestamp())]


def test_the_size_limit_holds_for_gzip_too(read, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    for content in (b"a" * 1001, gzip.compress(b"a" * 1001)):
        with pytest.raises(UserError, match="over the limit"):
            read(content)


def test_guests_and_returns_are_kept_and_repeats_counted(read):
    export = read(
        "CustomerID;sku;Quantity;Description\n"
        '17850.0;a;1;24" screen\n17850.0;a;0,5;\n;a;1;\n12.0;b;-2;\n12.0;b;(1);\n12.0;;1;\n'
    )
    assert export.summary.skipped_by_reason == {"no user": 1, "no item": 1, "returns": 2}
    assert (export.summary.interactions, export.summary.repeat_share) == (1, 0.5)
    assert export.events.user_ids == ["17850", "12", ""]
    assert export.catalogue.titles == {"a": '24" screen'}


@pytest.mark.parametrize(
    ("ratings", "liked"),
    [
        ("0,5 2,5 3 5", "0011"),
        ("4 5", "11"),
        ("5 6 10", "011"),
        ("0 1", "01"),
        ("-1 1", "01"),
        ("1 1", "11"),
        ("1 NaN n/a 5", "0111"),
        pytest.param("1 " + "5 " * 2000 + "1 1 99", "0" + "1" * 2000 + "001", id="stray"),
    ],
)
def test_a_low_rating_is_seen_but_not_liked(read, ratings, liked):
    rows = "".join(f"u;{item};{rating}\n" for item, rating in enumerate(ratings.split()))
    assert [event.type != "dislike" for event in read("user;item;rating\n" + rows).events] == [
        c == "1" for c in liked
    ]


def test_lightgcn_lists_keep_their_order(read):
    assert entries(read("0 5 3\n1\n2 9 \n")) == [("0", "5", 0), ("0", "3", 0), ("2", "9", 0)]


@pytest.mark.parametrize("title", ["玻璃花瓶", "お茶", "Crème 🍮"])
def test_a_few_words_of_any_script_stay_as_they_are(read, title):
    rows = "".join(f'{number},b,24" screen\n' for number in range(200))
    assert read(f"user_id,item_id,title\n1,a,{title}\n{rows}").catalogue.titles["a"] == title


def test_a_large_file_is_read_in_place_and_a_late_fault_is_found(read):
    rows = "user_id,item_id,note\n" + f"1,a,{'x' * 100}\n" * 11_000
    assert entries(read(rows + '2,"b,c",\n'))[-1] == ("2", "b,c", 0)
    assert entries(read((rows + "2,é,\n").encode("cp1252")))[-1] == ("2", "é", 0)
    with pytest.raises(UserError, match="Row 11002 has 4 fields"):
        read(rows + "2,b,c,d\n")


def far_cell():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write_row("A1", HEADER)
        book.worksheets()[0].write("XFD1048576", "x")
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (far_cell, "column XFD and row 1048576"),
        (lambda: '{"a":' * 100_000, "nested deeper"),
        (lambda: "[" * 100_000, "nested deeper"),
        (lambda: '{"a":' * 50 + "1" + "}" * 50, "nested deeper"),
        (lambda: "<a>" + "<b>" * 5000 + "</b>" * 5000 + "<b><c/></b></a>", "nested deeper"),
        (lambda: b"user_id,item_id\n1," + b"x" * (sources.MAX_LINE + 1), "line over the limit"),
        (lambda: gzip.compress(b"1,2\n" * 2**20) * 1000, "200 times its size"),
    ],
)
def test_a_hostile_file_is_refused(read, make, cause):
    with pytest.raises(UserError, match=cause):
        read(make())


def test_an_items_file(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text('Catalogue\nID;Name;Description;Genres\n007;"Two\nlines";long;a | b|\n8;;;\n')
    found = read_items_file(path, ReadOptions()).catalogue
    assert (found.listed, found.titles) == (["007", "8"], {"007": "Two\nlines"})
    assert found.categories == {"007": ["a", "b"]}


@pytest.mark.skipif(not (DATA / "online-retail").exists(), reason="set UCC_DATA to the public data")
def test_a_real_shops_export():
    found = json.loads(ucc("inspect", DATA / "online-retail" / "orders.csv.gz", "--json").stdout)
    assert (found["users"], found["items"], found["interactions"]) == (4339, 3665, 266_802)
    assert found["skipped_by_reason"] == {"no user": 135_080, "returns": 8905}
