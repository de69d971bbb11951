from rich import box
from rich.console import Console
from rich.table import Table


def print_table(heads, rows):
    table = Table(*heads, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=120).print(table)
