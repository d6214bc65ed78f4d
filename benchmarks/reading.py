"""Times a large CSV beside bare Polars, the other formats, and the refusal of hostile files.

Run: python -m benchmarks.reading [ROWS]
"""

import gzip
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import xlsxwriter

from tests.harness import UCC
from ucc_trainer.reading.files import ReadOptions, read_interactions

RUNS = 3
MEMORY_CAP = 1_500_000_000
FORMS = {"epoch": "%s", "ISO": "%Y-%m-%d %H:%M:%S"}


def write_orders(path, rows, form):
    """A user for every 20 rows, in no order, and an item for every 100, some far more popular."""
    random = np.random.default_rng(0)
    columns = {
        "user_id": random.integers(0, rows // 20, rows),
        "item_id": (random.random(rows) ** 3 * (rows // 100)).astype(int),
        "timestamp": np.sort(random.integers(1_600_000_000, 1_700_000_000, rows)),
    }
    pl.LazyFrame(columns).select(
        user_id=pl.format("u{}", "user_id"),
        item_id=pl.format("SKU-{}", "item_id"),
        timestamp=pl.from_epoch("timestamp").dt.strftime(FORMS[form]),
    ).sink_csv(path)


def bare(path, form, id_type=pl.String):
    text = pl.col("timestamp")
    moment = text.cast(pl.Int64) if form == "epoch" else text.str.to_datetime(FORMS[form])
    frame = pl.read_csv(path, infer_schema=False)
    return frame.select(pl.col("user_id", "item_id").cast(id_type), moment)


READERS = {
    "Polars, ids left as text": bare,
    "Polars, ids as categoricals": lambda path, form: bare(path, form, pl.Categorical),
    "UCC": lambda path, _: read_interactions(path, ReadOptions()),
}


def time_here(reader, path, form):
    """Prints one reading's seconds, CPU seconds and peak MB. A small one loads the code first."""
    small = Path(path).with_name("small.csv")
    write_orders(small, 1000, form)
    READERS[reader](small, form)
    began, cpu_began = time.perf_counter(), time.process_time()
    READERS[reader](Path(path), form)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu_began
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
    print(seconds, cpu, int(peak.split()[0]) * 1024 / 1e6)


def compare(folder, rows):
    for form in FORMS:
        write_orders(path := folder / "orders.csv", rows, form)
        runs = {reader: [] for reader in READERS}
        for _ in range(RUNS):
            for reader in READERS:
                command = [sys.executable, "-m", "benchmarks.reading", reader, path, form]
                runs[reader].append([*map(float, subprocess.check_output(command).split())])
        for reader, measured in runs.items():
            seconds, cpu, peak = np.min(measured, axis=0)
            print(
                f"| {form} | {reader} | {seconds:.2f} s | {cpu:.2f} s | {peak:,.0f} MB |",
                flush=True,
            )


def time_formats(folder, rows):
    write_orders(source := folder / "orders.csv", rows, "epoch")
    frame = pl.read_csv(source)
    dated = frame.with_columns(pl.from_epoch("timestamp").dt.strftime("%d/%m/%Y %H:%M"))
    numbers = frame.select(pl.col("user_id", "item_id").str.extract(r"(\d+)"))
    lines = numbers.group_by("user_id").agg(pl.col("item_id").str.join(" "))
    writers = {
        "CSV": frame.write_csv,
        "CSV with day-first dates": dated.write_csv,
        "CSV in UTF-16": lambda path: path.write_bytes(frame.write_csv().encode("utf-16")),
        "CSV, gzip": lambda path: path.write_bytes(gzip.compress(source.read_bytes(), 1)),
        "Parquet": frame.write_parquet,
        "JSON Lines": frame.write_ndjson,
        "LightGCN lists": lambda path: path.write_text("\n".join(map(" ".join, lines.rows()))),
    }
    for name, write in writers.items():
        write(path := folder / "export")
        began = time.process_time()
        read_interactions(path, ReadOptions())
        print(f"| {name} | {time.process_time() - began:.1f} s |", flush=True)


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["user_id", "item_id"])
        sheet.write("XFD1048576", "x")


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("orders.csv", "w", force_zip64=True) as member,
    ):
        for _ in range(3 * 2**10):
            member.write(b"1,2\n" * 2**18)


HOSTILE = {
    "A cell at XFD1048576": far_cell,
    "JSON, a million levels deep": lambda path: path.write_text('{"a":' * 10**6),
    "A line of 400 MiB": lambda path: path.write_bytes(b"user_id,item_id\n1," + b"x" * 400 * 2**20),
    "3 GiB in gzip": lambda path: path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 192),
    "3 GiB in a zip": zip_bomb,
}


def refuse(folder):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    for name, write in HOSTILE.items():
        write(path := folder / "hostile")
        began = time.perf_counter()
        command = [*UCC, "inspect", path, "--home", folder / "home"]
        done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
        assert done.returncode == 1 and done.stderr.startswith("Error:"), done.stderr
        cause = done.stderr.partition("hostile: ")[2].strip()
        print(f"| {name} | {time.perf_counter() - began:.1f} s | {cause} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 4:
        time_here(*sys.argv[1:])
    else:
        with TemporaryDirectory(prefix="ucc-benchmark-") as scratch:
            rows = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
            compare(Path(scratch), rows)
            time_formats(Path(scratch), rows // 10)
            refuse(Path(scratch))
