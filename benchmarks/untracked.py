"""`ucc`, with lists' ids and all counting for results taken out. `results.py` compares with it."""

from ucc.cli import main
from ucc_service.results.counts import Counts
from ucc_service.results.tracker import Tracker

if __name__ == "__main__":
    Tracker.track = lambda *_: ""
    Counts.add_request = lambda *_: None
    main()
