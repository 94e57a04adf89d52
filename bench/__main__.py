import sys
from importlib import import_module

from threadpoolctl import threadpool_limits

from dfest_cli.reporting.table import to_markdown

PARTS = ["search", "families", "unseen", "peers", "analyst", "advice", "audit", "exact", "scale"]

for part in sys.argv[1:] or PARTS:
    module = import_module(f"bench.{part}")
    with threadpool_limits(1):
        for table in module.tables():
            print(to_markdown([table]), flush=True)
